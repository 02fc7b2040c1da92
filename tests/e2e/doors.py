"""Streams of bytes through each of a hub's MQTT doors."""

import io
import os
import select
import socket
import socketserver
import struct
import threading
from contextlib import contextmanager

from hub import PATIENCE

DOORS = ["mqtt", "mqtts", "ws", "wss"]
TLS_DOORS = ["mqtts", "wss"]
WEBSOCKET_DOORS = ["ws", "wss"]
TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10
UPGRADE = (
    b"GET /any/path HTTP/1.1\r\nHost: hub\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n"
    b"Sec-WebSocket-Protocol: mqtt\r\n\r\n"
)


def listen_flags(*doors):
    return [word for door in doors for word in (f"--{door}", "127.0.0.1:0")]


def frame(opcode, payload):
    mask, size = os.urandom(4), len(payload)
    if size < 126:
        length = struct.pack("B", 0x80 | size)
    else:
        length = struct.pack(">BH", 0xFE, size) if size < 65536 else struct.pack(">BQ", 0xFF, size)
    masks = (mask * (size // 4 + 1))[:size]
    masked = (int.from_bytes(payload) ^ int.from_bytes(masks)).to_bytes(size)
    return bytes([0x80 | opcode]) + length + mask + masked


class WebSocket(io.RawIOBase):
    """With as much of a socket's interface as the tests use."""

    def __init__(self, carrier):
        self.carrier, self.rest = carrier, b""
        carrier.sendall(UPGRADE)
        reply = b""
        while not reply.endswith(b"\r\n\r\n"):
            reply += self.read_exactly(1)
        assert reply.startswith(b"HTTP/1.1 101 "), reply

    def read_exactly(self, count):
        data = b""
        while len(data) < count:
            if not (part := self.carrier.recv(count - len(data))):
                raise ConnectionError("the WebSocket ended with no close frame")
            data += part
        return data

    def receive_frame(self):
        first, length = self.read_exactly(2)
        if length >= 126:
            length = int.from_bytes(self.read_exactly(2 if length == 126 else 8))
        return first & 15, self.read_exactly(length)

    def readinto(self, buffer):
        if not self.rest:
            opcode, payload = self.receive_frame()
            self.rest = payload if opcode == BINARY else b""
        count = min(len(buffer), len(self.rest))
        buffer[:count], self.rest = self.rest[:count], self.rest[count:]
        return count

    def readable(self):
        return True

    def makefile(self, _):
        return io.BufferedReader(self)

    def sendall(self, data):
        self.carrier.sendall(frame(BINARY, data))

    def close(self):
        self.carrier.close()


def connect_bare(hub, door, tls=None, **options):
    """Through TLS if the door has it, but no further."""
    bare = socket.create_connection(("127.0.0.1", hub.ports[door]), PATIENCE)
    if door not in [*TLS_DOORS, "https"]:
        return bare
    return (tls or hub.tls).wrap_socket(bare, server_hostname="127.0.0.1", **options)


def connect(hub, door, tls=None):
    carrier = connect_bare(hub, door, tls)
    return WebSocket(carrier) if door in WEBSOCKET_DOORS else carrier


def carry(client, websocket):
    while True:
        is_buffered = hasattr(websocket.carrier, "pending") and websocket.carrier.pending()
        if not is_buffered and client in select.select([client, websocket.carrier], [], [])[0]:
            if not (data := client.recv(65536)):
                return
            websocket.sendall(data)
            continue
        opcode, payload = websocket.receive_frame()
        if opcode == CLOSE:
            return
        client.sendall(payload)


@contextmanager
def relay(hub, door):
    """Yields a plain port that leads to a WebSocket door, for clients that have no WebSocket."""

    def handle(client, *_):
        with connect(hub, door) as websocket:
            carry(client, websocket)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
