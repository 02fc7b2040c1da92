"""Real MinIO and real OpenStack Swift on loopback, each with a client that shares no code with
Weir's. A server that is stopped and started again keeps its port and its data."""

import getpass
import hashlib
import hmac
import http.client
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from hub import PATIENCE, REPOSITORY, Reply, wait_until

HOST = "127.0.0.1"


def program(name):
    places = [f".deps/{folder}" for folder in ["minio/bin", "memcached/usr/bin"]]
    path = os.pathsep.join([*(str(REPOSITORY / each) for each in places), os.environ["PATH"]])
    found = shutil.which(name, path=path)
    assert found, f"{name} is missing: run scripts/setup interop"
    return found


def free_ports(count):
    """Below those that the kernel hands out, so that none is taken while a server is stopped."""
    ports = []
    for port in random.SystemRandom().sample(range(20000, 32000), 1000):
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        ports.append(port)
        if len(ports) == count:
            return ports
    raise AssertionError("no port is free")


def expect(reply, *statuses):
    assert reply.status in statuses, (reply.status, reply.body)
    return reply


class Server:
    def __init__(self, directory, port_count):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.ports = free_ports(port_count)
        self.origin = f"http://{HOST}:{self.ports[0]}"
        self.processes = []

    def start(self):
        """Does nothing if it is running."""
        if not self.processes:
            self.launch()
            self.wait_for(self.is_ready)
        return self

    def stop(self):
        """Kills it."""
        while self.processes:
            process = self.processes.pop()
            process.kill()
            process.wait()
        return self

    def restart(self):
        return self.stop().start()

    def run(self, *words, **variables):
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.directory), **variables}
        with (self.directory / "output").open("a") as output:
            self.processes.append(
                subprocess.Popen(
                    list(map(str, words)), stdout=output, stderr=output, env=environment
                )
            )

    def wait_for(self, condition):
        def holds():
            is_running = all(process.poll() is None for process in self.processes)
            assert is_running, (self.directory / "output").read_text()
            try:
                return condition()
            except (OSError, http.client.HTTPException):
                return False

        wait_until(holds, type(self).__name__)

    def send(self, method, target, headers, body=b""):
        with closing(http.client.HTTPConnection(HOST, self.ports[0], PATIENCE)) as connection:
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def url(self, name):
        """For --lake. `name` is a container, and may go on with "/" and a prefix."""
        return f"{self.scheme}://{name}"

    def create(self, container, headers=None):
        expect(self.request("PUT", container, headers=headers), 200, 201)

    def write(self, container, key, body):
        expect(self.request("PUT", f"{container}/{key}", body=body), 200, 201)

    def read(self, container, key):
        return expect(self.request("GET", f"{container}/{key}"), 200).body

    def metadata(self, container, key):
        """An object's labels, with names in lower case, and still escaped."""
        headers = expect(self.request("HEAD", f"{container}/{key}"), 200).headers
        return {
            name.lower().removeprefix(self.label_prefix): value
            for name, value in headers.items()
            if name.lower().startswith(self.label_prefix)
        }


class MinIO(Server):
    scheme = "s3"
    label_prefix = "x-amz-meta-"
    user, secret = "weir-owner", "owner/secret+5d1e"

    def __init__(self, directory):
        super().__init__(directory, 1)
        self.environment = {
            "AWS_ENDPOINT_URL": self.origin,
            "AWS_ACCESS_KEY_ID": self.user,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_REGION": "us-east-1",
            # Empty, lest the user's own take precedence.
            "AWS_ENDPOINT_URL_S3": "",
            "AWS_SESSION_TOKEN": "",
        }

    def launch(self):
        self.run(
            *[program("minio"), "server", "--quiet", "--address", f"{HOST}:{self.ports[0]}"],
            self.directory / "data",
            MINIO_ROOT_USER=self.user,
            MINIO_ROOT_PASSWORD=self.secret,
            MINIO_BROWSER="off",
            MINIO_UPDATE="off",
            MINIO_CI_CD="on",  # any disk will do, and less memory
        )

    def is_ready(self):
        return self.request("GET", "").status == 200

    def request(self, method, path, query=None, body=b"", headers=None, service="s3"):
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        digest = hashlib.sha256(body).hexdigest()
        signed = {"host": f"{HOST}:{self.ports[0]}", "x-amz-content-sha256": digest}
        signed["x-amz-date"] = now
        path, query = quote(f"/{path}"), urlencode(sorted((query or {}).items()), quote_via=quote)
        lines = [f"{name}:{value}" for name, value in signed.items()]
        canonical = "\n".join([method, path, query, *lines, "", ";".join(signed), digest])
        scope = [now[:8], "us-east-1", service, "aws4_request"]
        summary = hashlib.sha256(canonical.encode()).hexdigest()
        key = f"AWS4{self.secret}".encode()
        for text in [*scope, "\n".join(["AWS4-HMAC-SHA256", now, "/".join(scope), summary])]:
            key = hmac.digest(key, text.encode(), "sha256")
        signed["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={self.user}/{'/'.join(scope)},"
            f"SignedHeaders={';'.join(signed)},Signature={key.hex()}"
        )
        return self.send(method, f"{path}?{query}", signed | (headers or {}), body)

    def containers(self):
        page = ElementTree.fromstring(expect(self.request("GET", ""), 200).body)
        return sorted(name.text for name in page.iterfind(".//{*}Bucket/{*}Name"))

    def keys(self, container):
        """Sorted. A container that is absent has none."""
        keys, query = [], {"list-type": "2"}
        while (reply := expect(self.request("GET", container, query), 200, 404)).status == 200:
            page = ElementTree.fromstring(reply.body)
            keys += [key.text for key in page.iterfind("{*}Contents/{*}Key")]
            if page.findtext("{*}IsTruncated") != "true":
                break
            query["continuation-token"] = page.findtext("{*}NextContinuationToken")
        return sorted(keys)

    def guest_environment(self, container):
        """Makes the container, and a credential that may use it but may make none."""
        self.create(container)
        actions = ["s3:ListBucket", "s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
        resources = [f"arn:aws:s3:::{container}", f"arn:aws:s3:::{container}/*"]
        statement = {"Effect": "Allow", "Action": actions, "Resource": resources}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        form = urlencode({"Action": "AssumeRole", "Version": "2011-06-15", "Policy": policy})
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        reply = self.request("POST", "", body=form.encode(), headers=headers, service="sts")
        granted = ElementTree.fromstring(expect(reply, 200).body)
        return self.environment | {
            "AWS_ACCESS_KEY_ID": granted.findtext(".//{*}AccessKeyId"),
            "AWS_SECRET_ACCESS_KEY": granted.findtext(".//{*}SecretAccessKey"),
            "AWS_SESSION_TOKEN": granted.findtext(".//{*}SessionToken"),
        }


class Swift(Server):
    """Stopping it also forgets its tokens."""

    scheme = "swift"
    label_prefix = "x-object-meta-"
    user, secret = "weir:owner", "owner-key-7f3a"

    def __init__(self, directory):
        super().__init__(directory, 5)
        self.token = None
        self.environment = {
            "ST_AUTH": f"{self.origin}/auth/v1.0",
            "ST_USER": self.user,
            "ST_KEY": self.secret,
        }

    def launch(self):
        cache = self.ports[-1]
        user = getpass.getuser()
        self.run(program("memcached"), "-l", HOST, "-p", cache, "-U", 0, "-t", 1, "-u", user)
        self.wait_for(lambda: socket.create_connection((HOST, cache)).close() is None)
        node = Path(__file__).with_name("swift_node.py")
        self.run(sys.executable, "-B", node, self.directory, *self.ports)

    def is_ready(self):
        reply = self.send(
            "GET", "/auth/v1.0", {"X-Auth-User": self.user, "X-Auth-Key": self.secret}
        )
        self.token = reply.headers["X-Auth-Token"]
        return reply.status == 200 and self.request("GET", "").status in (200, 204)

    def request(self, method, path, query=None, body=b"", headers=None):
        target = f"/v1/AUTH_weir/{quote(path)}?{urlencode(query or {})}"
        return self.send(method, target, {"X-Auth-Token": self.token} | (headers or {}), body)

    def containers(self):
        return self.keys("")

    def keys(self, container):
        """Sorted. A container that is absent has none."""
        keys = []
        while True:
            query = {"format": "json", "marker": keys[-1] if keys else ""}
            reply = expect(self.request("GET", container, query), 200, 404)
            if reply.status == 404 or not reply.json:
                return sorted(keys)
            keys += [entry["name"] for entry in reply.json]

    def guest_environment(self, container):
        """Makes the container, and a credential that may use it but may make none."""
        rights = {"X-Container-Read": "weir:guest", "X-Container-Write": "weir:guest"}
        self.create(container, rights)
        return self.environment | {"ST_USER": "weir:guest", "ST_KEY": "guest-key-91c4"}
