"""Objects with the lake in another directory. `make interop` has real stores."""

import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from buckets import Bucket
from hub import PATIENCE
from lake_suite import closing_hubs
from object_suite import ObjectsInStore
from places import Mount


class TestMount(ObjectsInStore):
    @pytest.fixture
    def place(self, tmp_path):
        yield from closing_hubs(Mount(tmp_path))


class SlowS3(BaseHTTPRequestHandler):
    """Sends a range too slowly for any test's patience, but never stalls."""

    protocol_version = "HTTP/1.1"

    def answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_PUT(self):
        self.server.kept[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(200)

    def do_DELETE(self):
        self.answer(204)

    def do_GET(self):
        body = self.server.kept.get(self.path)
        if "Range" in self.headers:
            self.trickle(len(body))
        elif "list-type" in self.path:
            self.answer(
                200, b"<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"
            )
        else:
            self.answer(200 if body else 404, body or b"<Error><Code>NoSuchKey</Code></Error>")

    def trickle(self, length):
        self.send_response(206)
        self.send_header("Content-Length", str(length))
        self.send_header("Content-Range", f"bytes 0-{length - 1}/{length}")
        self.end_headers()
        self.server.is_trickling.set()
        with suppress(ConnectionError):
            while not self.server.has_ended.wait(0.1):
                self.wfile.write(bytes(1024))

    def log_message(self, *_):
        pass


def test_a_slow_transfer_with_the_store_does_not_hold_up_a_stop(new_hub):
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowS3) as store:
        store.kept, store.is_trickling, store.has_ended = {}, threading.Event(), threading.Event()
        threading.Thread(target=store.serve_forever, args=[0.01]).start()
        try:
            new_hub.environment = {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{store.server_port}",
                "AWS_ACCESS_KEY_ID": "id",
                "AWS_SECRET_ACCESS_KEY": "secret",
            }
            bucket = Bucket(new_hub.start("--lake", "s3://lake"))
            bucket.put("a", bytes(2 << 20))
            with closing(bucket.begin("GET", "a")):
                assert store.is_trickling.wait(PATIENCE)
                new_hub.stop()
        finally:
            store.has_ended.set()
            store.shutdown()
