"""Webhooks on loopback, each of which answers as a test tells it to."""

import json
import queue
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hub import PATIENCE

SECRET = "s3cret"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answer
        self.server.posts.put((self.path, self.headers, self.notice))
        with suppress(ConnectionError):
            answer(self)

    def reply(self, status, **headers):
        self.send_response(status)
        for name, value in ({"Content-Length": 0} | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


def accept(request):
    request.server.accepted.append(request.notice["id"])
    request.reply(200)


def fail(request):
    request.reply(503)


def hang(request):
    request.server.closed.wait(PATIENCE)
    request.close_connection = True


class Endpoint(ThreadingHTTPServer):
    """It has its port at once, but refuses connections until it is opened."""

    def __init__(self, answer, identity=None, host="127.0.0.1"):
        super().__init__((host, 0), Handler, bind_and_activate=False)
        self.answer, self.posts, self.accepted = answer, queue.Queue(), []
        self.closed, self.is_open, self.was_heard_out = threading.Event(), False, False
        self.socket.bind(self.server_address)
        scheme = "https" if identity else "http"
        self.origin = f"{scheme}://{host}:{self.socket.getsockname()[1]}"
        self.url = f"{self.origin}/{SECRET}?key={SECRET}"
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(identity.certificate, identity.key)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def open(self):
        self.server_activate()
        self.is_open = True
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def close(self):
        self.closed.set()
        if self.is_open:
            self.shutdown()
        self.server_close()

    def receive(self):
        return self.posts.get(timeout=PATIENCE)[2]


def make_endpoints():
    """The body of a fixture."""
    made = []

    def make(answer=accept, **options):
        made.append(Endpoint(answer, **options))
        return made[-1]

    yield make
    for server in made:
        server.close()
