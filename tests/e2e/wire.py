"""Two ways to speak MQTT: paho, and a bare socket for exact control of what is in flight."""

import contextlib
import json
import queue
import struct
import threading
import time

import paho.mqtt.client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

import doors
from hub import PATIENCE

VERSIONS = [paho.MQTTv311, paho.MQTTv5]


def publish_properties(**values):
    properties = Properties(PacketTypes.PUBLISH)
    for name, value in values.items():
        setattr(properties, name, value)
    return properties


def number(code):
    return getattr(code, "value", code)


class Client:
    """paho, with its callbacks turned into calls that wait. An empty user name sends none."""

    def __init__(
        self,
        hub,
        login=None,
        version=paho.MQTTv5,
        will=None,
        door="mqtt",
        *,
        name="",
        keeps=False,
        tls=None,
    ):
        user, token = login or ("admin", hub.token)
        old_callbacks = (
            [paho.CallbackAPIVersion.VERSION1] if hasattr(paho, "CallbackAPIVersion") else []
        )
        transport = "websockets" if door in doors.WEBSOCKET_DOORS else "tcp"
        is_5 = version == paho.MQTTv5
        self.paho = paho.Client(
            *old_callbacks,
            name,
            None if is_5 else not keeps,
            protocol=version,
            transport=transport,
            reconnect_on_failure=False,
        )
        if door in doors.TLS_DOORS:
            self.paho.tls_set_context(tls or hub.tls)
        self.messages, self.replies, self.endings = queue.Queue(), queue.Queue(), queue.Queue()
        self.paho.on_message = lambda _, __, message: self.messages.put(message)
        self.paho.on_connect = lambda _, __, ___, code, *rest: self.replies.put(number(code))
        self.paho.on_subscribe = lambda _, __, ___, codes, *rest: self.replies.put(number(codes[0]))
        self.paho.on_disconnect = lambda _, __, code, *rest: self.endings.put(number(code))
        if user:
            self.paho.username_pw_set(user, token)
        if will:
            self.paho.will_set(*will)
        properties = Properties(PacketTypes.CONNECT)
        properties.SessionExpiryInterval = 3600 if keeps else 0
        terms = {"clean_start": not keeps, "properties": properties} if is_5 else {}
        self.paho.connect("127.0.0.1", hub.ports[door], **terms)
        self.paho.loop_start()
        self.result = self.replies.get(timeout=PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.paho.disconnect()
        self.paho.loop_stop()

    def subscribe(self, topic, qos=1):
        self.paho.subscribe(topic, qos)
        return self.replies.get(timeout=PATIENCE)

    def publish(self, topic, payload, qos=1, **options):
        sent = self.paho.publish(topic, payload, qos, **options)
        sent.wait_for_publish(PATIENCE)
        assert sent.is_published()

    def receive(self):
        return self.messages.get(timeout=PATIENCE)

    def payloads_until(self, last):
        return list(iter(lambda: self.receive().payload.decode(), last))

    def topics_until(self, last):
        """Leaves out each one's first level."""
        return list(iter(lambda: self.receive().topic.split("/", 1)[1], last))

    def is_closed_by_the_hub(self):
        return self.endings.get(timeout=PATIENCE) != 0


def string(text):
    return struct.pack(">H", len(text.encode())) + text.encode()


def packet(first_byte, body):
    header, length = bytearray([first_byte]), len(body)
    while length > 127:
        header.append(length & 127 | 128)
        length >>= 7
    return bytes(header) + bytes([length]) + body


class Socket:
    """An MQTT 5 connection with no library behind it. If it has a name, its session is kept."""

    def __init__(self, hub, login=None, keep_alive=0, door="mqtt", tls=None, name=""):
        user, token = login or ("admin", hub.token)
        self.socket = doors.connect(hub, door, tls)
        self.input = self.socket.makefile("rb")
        header = string("MQTT") + struct.pack(">BBH", 5, 0xC0 if name else 0xC2, keep_alive)
        header += b"\5\x11\xff\xff\xff\xff" if name else b"\0"
        self.socket.sendall(packet(0x10, header + string(name) + string(user) + string(token)))
        if not (reply := self.receive()):
            raise ConnectionError("the hub hung up")
        kind, body = reply
        assert (kind, body[1]) == (2, 0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.socket.close()

    def receive(self):
        """The type and body of a packet, or None at the end."""
        header = self.input.read(2)
        if len(header) < 2:
            return None
        digits = [header[1]]
        while digits[-1] > 127:
            digits += self.input.read(1) or b"\0"
        length = sum((digit & 127) << 7 * place for place, digit in enumerate(digits))
        body = self.input.read(length)
        return (header[0] >> 4, body) if len(body) == length else None

    def subscribe(self, topic, qos):
        self.socket.sendall(packet(0x82, b"\0\1\0" + string(topic) + bytes([qos])))
        assert self.receive() == (9, b"\0\1\0" + bytes([qos]))

    def message(self):
        """The packet identifier and payload of a PUBLISH at QoS 1 or 2 that has no properties."""
        kind, body = self.receive()
        assert kind == 3
        rest = body[2 + int.from_bytes(body[:2]) :]
        return rest[:2], rest[3:]

    def send(self, topic, payloads):
        """Publishes at QoS 1, with packet identifiers from 1."""
        encoded = (p if isinstance(p, bytes) else json.dumps(p).encode() for p in payloads)
        self.socket.sendall(
            b"".join(
                packet(0x32, string(topic) + struct.pack(">HB", index, 0) + payload)
                for index, payload in enumerate(encoded, 1)
            )
        )

    def acknowledgement(self):
        """The reason code of the next PUBACK, or None if the connection ends instead."""
        kind, body = self.receive() or (None, b"")
        return None if kind != 4 else body[2] if len(body) > 2 else 0

    def publish(self, topic, payloads):
        self.send(topic, payloads)
        return [self.acknowledgement() for _ in payloads]


class Publisher(threading.Thread):
    """Publishes numbered messages until the hub goes away, and notes which were acknowledged.

    They carry no time of their own, so that nothing but the log and the lake keeps them single.
    In every tenth `ok` is zero, for a check to reject.
    """

    WINDOW = 200

    def __init__(self, hub, topic, limit=200_000, pause=0):
        super().__init__()
        self.socket, self.topic, self.limit = Socket(hub), topic, limit
        self.pause = pause  # between windows
        self.sent = self.acknowledged = 0
        self.start()

    def run(self):
        with self.socket as client, contextlib.suppress(OSError):
            while self.sent == self.acknowledged and self.sent < self.limit:
                numbers = range(self.sent, self.sent + self.WINDOW)
                self.sent += self.WINDOW
                client.send(self.topic, [b'{"n":%d,"ok":%d}' % (n, n % 10) for n in numbers])
                while self.acknowledged < self.sent and client.acknowledgement() == 0:
                    self.acknowledged += 1
                time.sleep(self.pause)
