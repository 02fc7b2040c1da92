"""Where a lake can be kept, each seen in the same way and without the hub's help."""

import json
import shutil
import signal
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from buckets import files_in
from deals import unique
from hub import Hub
from parquet import duckdb
from traces import contents, decoded

# So small that whatever is read must be fetched.
NO_CACHE = ("--lake-cache", "1KB", "--lake-grace", "1ms")


class Place:
    def __init__(self, directory):
        self.directory = directory
        self.environment = {}
        self.hubs = []

    def new_hub(self):
        """One with an empty data directory, not started."""
        name = f"hub {len(self.hubs)}"
        hub = Hub(self.directory / name, self.directory / f"{name}.output")
        hub.environment = self.environment
        self.hubs.append(hub)
        return hub

    def flags(self):
        return ("--lake", self.url, *NO_CACHE)

    def start_hub(self, *flags):
        return self.new_hub().start(*self.flags(), *flags)

    def replace(self, hub):
        """Starts a new hub while this one is frozen, and so does not hear it knock."""
        hub.process.send_signal(signal.SIGSTOP)
        try:
            return self.start_hub()
        finally:
            hub.process.send_signal(signal.SIGCONT)

    @contextmanager
    def outage(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def keys(self, folder=""):
        return sorted(key for key in self.all_keys() if key.startswith(folder))

    def parquet_files(self, table):
        return {key.split("/")[1] for key in self.keys(f"{table}/part-")}

    def delta_files(self, table):
        """The names of those that another engine would read."""
        files = set()
        for key in self.keys(f"{table}/_delta_log/"):
            lines = self.read(key).splitlines() if key.endswith(".json") else []
            for action in map(json.loads, lines):
                files -= {action.get("remove", {}).get("path")}
                files |= {action["add"]["path"]} if "add" in action else set()
        return files

    def select(self, table, columns):
        """One row of aggregates over the Delta table."""
        with tempfile.TemporaryDirectory() as copy:
            for name in self.delta_files(table):
                Path(copy, name).write_bytes(self.read(f"{table}/{name}"))
            source = f"read_parquet('{copy}/*', union_by_name = true)"
            return json.loads(duckdb(f"SELECT json_array({columns})::VARCHAR FROM {source}"))

    def contents(self):
        return {key: self.read(key) for key in self.all_keys()}

    def keys_with(self, *texts):
        files = self.contents()
        found = [*files.items(), *decoded(files)]
        return {key for key, content in found if any(str(t).encode() in content for t in texts)}


class Folder(Place):
    def all_keys(self):
        return [str(p.relative_to(self.root)) for p in files_in(self.root)]

    def read(self, key):
        return (self.root / key).read_bytes()


class Disk(Folder):
    """The hub's own, which has no outages."""

    @property
    def root(self):
        return self.hubs[0].data / "lake"

    def flags(self):
        return ()

    def stop(self):
        pass

    start = stop


class Mount(Folder):
    """Another directory, which is absent while it is down."""

    def __init__(self, directory):
        super().__init__(directory)
        self.root = directory / "mount"
        self.url = f"file://{self.root}"

    def stop(self):
        self.root.rename(self.directory / "unmounted")

    def start(self):
        (self.directory / "unmounted").rename(self.root)

    def write(self, key, content):
        (self.root / key).parent.mkdir(parents=True, exist_ok=True)
        (self.root / key).write_bytes(content)

    def stream_keys(self, stream):
        """In that stream's own container."""
        return sorted(contents(Path(f"{self.root}-{stream}")))

    def copy(self):
        shutil.copytree(self.root, self.directory / "copy")
        return f"file://{self.directory}/copy"


class Bucket(BaseHTTPRequestHandler):
    """As much of S3 as a lake needs."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.is_answering.wait()
        status, body = self.answer(self.server.objects, urlsplit(self.path), content)
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

    def answer(self, objects, url, content):
        key = unquote(url.path).removeprefix("/lake").removeprefix("/")
        if self.command == "PUT":
            objects[key] = content
        elif self.command == "DELETE":
            objects.pop(key, None)
        elif not key:
            [prefix] = parse_qs(url.query).get("prefix", [""])
            entries = "".join(
                f"<Contents><Key>{key}</Key><Size>{len(value)}</Size></Contents>"
                for key, value in objects.copy().items()
                if key and key.startswith(prefix)
            )
            page = f"<ListBucketResult>{entries}<IsTruncated>false</IsTruncated></ListBucketResult>"
            return 200, page.encode()
        elif key not in objects:
            return 404, b"<Error><Code>NoSuchKey</Code></Error>"
        return 200, objects[key] if self.command == "GET" else b""

    do_GET = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass


class Silent(Place):
    """A server on loopback that takes requests while it is down, and does not answer them."""

    url = "s3://lake"

    def __enter__(self):
        self.server = server = ThreadingHTTPServer(("127.0.0.1", 0), Bucket)
        server.objects, server.is_answering = {}, threading.Event()
        self.stop, self.start = server.is_answering.clear, server.is_answering.set
        self.environment = {
            "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{server.server_port}",
            "AWS_ACCESS_KEY_ID": "id",
            "AWS_SECRET_ACCESS_KEY": "secret",
        }
        server.socket.listen(64)
        self.start()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


class Container(Place):
    """A new one on a server, with the lake under a prefix."""

    PREFIX = "hubs/the lake/"

    def __init__(self, directory, server):
        super().__init__(directory)
        self.server, self.environment = server, server.environment
        self.name = unique("lake").replace("_", "-")
        self.url = server.url(f"{self.name}/{self.PREFIX}")
        self.stop, self.start = server.stop, server.start

    def all_keys(self):
        return [key.removeprefix(self.PREFIX) for key in self.server.keys(self.name)]

    def read(self, key):
        return self.server.read(self.name, self.PREFIX + key)

    def write(self, key, content):
        self.server.write(self.name, self.PREFIX + key, content)

    def metadata(self, key):
        return self.server.metadata(self.name, self.PREFIX + key)

    def stream_keys(self, stream):
        keys = self.server.keys(f"{self.name}-{stream}")
        return [key.removeprefix(self.PREFIX) for key in keys]
