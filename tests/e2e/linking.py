"""Several hubs, the links between them, and a wire that can be cut."""

import contextlib
import itertools
import math
import socket
import threading

from hub import Hub, wait_until
from wire import Socket

ANONYMOUS = ("", "")
ENDS = itertools.count(1)


def reserve_port():
    """A socket that holds a port, without listening, against all who ask for any free one."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


class SettledHub(Hub):
    """Its MQTT port outlasts a restart, so links find it again."""

    def __init__(self, directory, name):
        super().__init__(directory / name, directory / f"{name}.output")
        self.name = name
        self.holder = reserve_port()
        self.mqtt_port = self.holder.getsockname()[1]

    def launch(self, *flags, **options):
        ports = ["--mqtt", f"127.0.0.1:{self.mqtt_port}", "--http", "127.0.0.1:0"]
        super().launch(*flags, ports=[*ports, "--name", self.name], **options)


class Hubs:
    """What the fixture `hubs` gives: `a, b = hubs("a", "b")` starts two."""

    def __init__(self, directory):
        self.directory = directory
        self.all = []

    def __call__(self, *names, flags=()):
        started = [SettledHub(self.directory, name) for name in names]
        self.all += started
        for hub in started:
            hub.launch(*flags)
        return [hub.wait_until_ready() for hub in started]


class Proxy:
    """Passes TCP on to a hub or a Mosquitto, and counts the bytes. Links can take it for that."""

    def __init__(self, far):
        self.target = far.mqtt_port
        self.token = getattr(far, "token", None)
        self.server = socket.create_server(("127.0.0.1", 0))
        self.mqtt_port = self.server.getsockname()[1]
        self.lock = threading.Lock()
        self.sockets = set()
        self.is_cut = False
        self.bytes = self.connections = 0
        self.allowance = math.inf
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown(socket.SHUT_RDWR)
        self.server.close()
        self.cut()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self.server.accept()
                threading.Thread(target=self.serve, args=[near], daemon=True).start()

    def serve(self, near):
        with near, socket.socket() as far, contextlib.suppress(OSError):
            with self.lock:
                self.connections += 1
                if self.is_cut:
                    return
                far.connect(("127.0.0.1", self.target))
                self.sockets |= {near, far}
            back = threading.Thread(target=self.copy, args=[far, near], daemon=True)
            back.start()
            self.copy(near, far)
            back.join()

    def copy(self, source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                with self.lock:
                    data = data[: min(len(data), self.allowance)]
                    self.allowance -= len(data)
                    self.bytes += len(data)
                sink.sendall(data)
        with self.lock, contextlib.suppress(OSError):
            if self.is_cut or not self.is_mute:
                self.sockets.discard(sink)
                sink.shutdown(socket.SHUT_RDWR)

    def cut(self):
        """Breaks its connections, and hangs up on new ones."""
        with self.lock:
            self.is_cut = True
            for each in self.sockets:
                with contextlib.suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)

    def mute(self, after=0):
        """Once so many more bytes have passed it swallows all, and hang-ups too."""
        with self.lock:
            self.allowance = after

    @property
    def is_mute(self):
        return self.allowance == 0

    def mend(self, allowance=math.inf):
        """It falls mute again once that many bytes have passed."""
        if self.allowance < math.inf:
            self.cut()
        with self.lock:
            self.is_cut, self.allowance = False, allowance


class Link:
    def __init__(self, hub, name, token=None):
        self.hub, self.token = hub, token
        self.path = f"/v1/links/{name}"

    def get(self):
        return self.hub.succeed("GET", self.path, token=self.token).json

    @property
    def status(self):
        return self.get()["status"]

    def until(self, condition, what="the link"):
        """Returns the first status that meets the condition."""
        try:
            return wait_until(lambda: condition(status := self.status) and status, what)
        except AssertionError as failure:
            raise AssertionError(f"{failure}: {self.status}") from None

    def connected(self):
        self.until(lambda status: status["state"] == "connected", "the link to connect")
        return self

    def down(self):
        self.until(lambda status: status["state"] == "down", "the link to go down")
        return self

    def drained(self):
        self.until(lambda status: status["lag"] == 0, "the link to catch up")
        return self

    def received(self, count):
        """Since its hub started."""
        self.until(lambda status: status["received"] >= count, f"{count} messages")
        return self

    def error(self, words):
        """Waits for a last error that has them."""
        return self.until(lambda status: words in status.get("last_error", ""), words)["last_error"]

    def change(self, **keys):
        self.hub.succeed("PUT", self.path, self.get() | document_keys(keys), self.token)
        return self

    def delete(self):
        self.hub.succeed("DELETE", self.path, token=self.token)


def document_keys(keys):
    return {name.rstrip("_"): value for name, value in keys.items()}


def link(hub, far, name="far", *, token=None, wait=True, **keys):
    """Links to a hub, a proxy or a Mosquitto: as admin there, unless a password is given.

    `in` is written `in_`. It returns once the link is connected.
    """
    document = {"url": f"mqtt://127.0.0.1:{far.mqtt_port}"}
    if getattr(far, "token", None) and "password" not in keys:
        document |= {"username": "admin", "password": far.token}
    made = Link(hub, name, token)
    hub.succeed("PUT", made.path, document | document_keys(keys), token)
    return made.connected() if wait else made


def logged(hub, topics):
    """The topic and payload of each message in the log that matches, which is `<something>/#`."""
    end = topics.replace("#", f"end-{next(ENDS)}")
    with Socket(hub) as reader, Socket(hub) as writer:
        reader.subscribe(f"$replay/all/{topics}", 0)
        assert writer.publish(end, [b"end"]) == [0]
        found = []
        while True:
            body = reader.receive()[1]
            length = 2 + int.from_bytes(body[:2])
            topic, payload = body[2:length].decode(), body[length + 1 + body[length] :]
            if topic == end:
                return found
            if "/end-" not in topic:
                found.append((topic, payload.decode()))


def payloads(hub, topics):
    return [payload for _, payload in logged(hub, topics)]
