"""OpenStack Swift's proxy, account, container and object servers in one process, with one replica.

Usage: swift_node.py DIRECTORY PROXY ACCOUNT CONTAINER OBJECT MEMCACHED, all but the first ports.
Swift's own launchers want /etc/swift and a user of their own.
"""

import sys
from pathlib import Path

import eventlet
import eventlet.wsgi
from swift.common import utils, wsgi
from swift.common.ring import RingBuilder

HOST = "127.0.0.1"
STORAGE = ["account", "container", "object"]

# No updater runs, so a listing is right only if the servers wait for each other.
COMMON = """
[DEFAULT]
swift_dir = {directory}
devices = {directory}/devices
mount_check = false
fallocate_reserve = 0
conn_timeout = 30
node_timeout = 30
container_update_timeout = 30
log_udp_host = {host}
log_udp_port = {log_port}
"""
STORAGE_SERVER = """
[pipeline:main]
pipeline = server
[app:server]
use = egg:swift#{kind}
"""
PROXY_SERVER = """
[pipeline:main]
pipeline = catch_errors gatekeeper cache listing_formats tempauth server
[app:server]
use = egg:swift#proxy
account_autocreate = true
error_suppression_interval = 0
[filter:catch_errors]
use = egg:swift#catch_errors
[filter:gatekeeper]
use = egg:swift#gatekeeper
[filter:listing_formats]
use = egg:swift#listing_formats
[filter:cache]
use = egg:swift#memcache
memcache_servers = {host}:{memcached}
connect_timeout = 30
pool_timeout = 30
io_timeout = 30
[filter:tempauth]
use = egg:swift#tempauth
user_weir_owner = owner-key-7f3a .admin
user_weir_guest = guest-key-91c4
"""


def build_ring(path, port):
    builder = RingBuilder(part_power=2, replicas=1, min_part_hours=1)
    builder.add_dev(dict(region=1, zone=1, weight=1, device="disk", ip=HOST, port=port))
    builder.rebalance()
    builder.get_ring().save(str(path))


def serve(path, settings, port):
    path.write_text(settings)
    app = wsgi.loadapp(str(path))
    listener = eventlet.listen((HOST, port), reuse_port=False)
    options = {"protocol": wsgi.SwiftHttpProtocol, "capitalize_response_headers": False}
    return eventlet.spawn(eventlet.wsgi.server, listener, app, utils.NullLogger(), **options)


def main():
    directory = Path(sys.argv[1])
    proxy, *ports, memcached = map(int, sys.argv[2:])
    (directory / "devices" / "disk").mkdir(parents=True, exist_ok=True)
    (directory / "swift.conf").write_text("[swift-hash]\nswift_hash_path_suffix = weir\n")
    utils.set_swift_dir(str(directory))
    eventlet.hubs.use_hub(utils.get_hub())
    utils.eventlet_monkey_patch()
    # Swift logs only to syslog. This one is never read.
    log = eventlet.green.socket.socket(type=eventlet.green.socket.SOCK_DGRAM)
    log.bind((HOST, 0))
    common = COMMON.format(directory=directory, host=HOST, log_port=log.getsockname()[1])
    for kind, port in zip(STORAGE, ports, strict=True):
        build_ring(directory / f"{kind}.ring.gz", port)
        serve(directory / f"{kind}.conf", common + STORAGE_SERVER.format(kind=kind), port)
    settings = common + PROXY_SERVER.format(host=HOST, memcached=memcached)
    serve(directory / "proxy.conf", settings, proxy).wait()


if __name__ == "__main__":
    main()
