"""Compute units that a test drives, as paho clients."""

import json
import socket
import threading
import time

from hub import wait_until
from wire import Client


class Unit(Client):
    def __init__(self, hub, name, functions=("double",), login=None, concurrency=None, **options):
        super().__init__(hub, login, **options)
        self.paho.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.topic = f"$weir/units/{name}"
        self.thread = None
        self.served = []  # the reading of each task, and how many seconds it took
        self.subscribe(f"{self.topic}/tasks")
        self.publish(self.topic, json.dumps({"functions": functions, "concurrency": concurrency}))

    def __exit__(self, *_):
        if self.thread:
            self.messages.put(None)
            self.thread.join()
        super().__exit__()

    def task(self):
        return json.loads(self.receive().payload)

    def answer(self, task, **outcome):
        self.publish(f"{self.topic}/results", json.dumps({"id": task["id"], **outcome}))

    def die(self):
        """With no DISCONNECT, as when its process is killed."""
        self.paho.socket().shutdown(socket.SHUT_RDWR)

    def serve(self, function):
        """Answers each task from now on with the keys that the function gives for its reading."""

        def run():
            while message := self.messages.get():
                task = json.loads(message.payload)
                answer = json.dumps({"id": task["id"], **function(task["reading"])})
                self.served.append((task["reading"], time.monotonic() - message.timestamp))
                self.paho.publish(f"{self.topic}/results", answer)

        self.thread = threading.Thread(target=run)
        self.thread.start()
        return self

    def has_had_no_task(self):
        """An acknowledgement comes after all that the hub had sent before."""
        self.subscribe(f"{self.topic}/tasks")
        return self.messages.empty()


def double(reading):
    return {"result": {"n": reading["n"], "twice": 2 * reading["n"]}}


def listing(hub, token=None):
    return hub.succeed("GET", "/v1/units", token=token).json


def wait_for_backlog(hub, count, token=None):
    wait_until(lambda: listing(hub, token)["backlog"] == count, f"a backlog of {count}")
