"""Buckets, and uploads that a test sends a piece at a time."""

import http.client
import itertools
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from hub import PATIENCE, Reply, children_of

NUMBERS = itertools.count()


class Bucket:
    def __init__(self, hub, token=None, **document):
        self.hub, self.token, self.name = hub, token, f"bucket{next(NUMBERS)}"
        self.change(**document)

    def change(self, **document):
        self.hub.succeed("PUT", f"/v1/buckets/{self.name}", document, self.token)

    @property
    def document(self):
        return self.hub.succeed("GET", f"/v1/buckets/{self.name}").json

    def path(self, key, query=""):
        return f"/v1/objects/{self.name}/{quote(key)}" + (query and f"?{query}")

    def request(self, method, key, body=None, query="", token=None, **headers):
        return self.hub.request(method, self.path(key, query), body, token or self.token, **headers)

    def put(self, key, body, **options):
        reply = self.request("PUT", key, body, **options)
        assert reply.status in (200, 201), reply.body
        return reply

    def get(self, key, **options):
        return self.request("GET", key, **options)

    def list(self, query="", token=None):
        return self.hub.request(
            "GET", f"/v1/objects/{self.name}?{query}", None, token or self.token
        )

    def begin(self, method, key, token=None, **headers):
        """Sends only the headers."""
        connection = http.client.HTTPConnection("127.0.0.1", self.hub.http_port, timeout=PATIENCE)
        connection.putrequest(method, self.path(key))
        connection.putheader("Authorization", f"Bearer {token or self.token or self.hub.token}")
        for name, value in headers.items():
            connection.putheader(name.replace("_", "-"), value)
        connection.endheaders()
        return connection


def finish(connection):
    try:
        reply = connection.getresponse()
        return Reply(reply.status, reply.headers, reply.read())
    finally:
        connection.close()


def files_in(directory):
    """Unlike rglob, os.walk bears with a folder that is removed meanwhile."""
    return [Path(folder, name) for folder, _, names in os.walk(directory) for name in names]


def spools(hub):
    return list((hub.data / "objects" / "spool").iterdir())


def descendants_named(parent, name):
    for child in children_of(parent):
        with suppress(FileNotFoundError, ProcessLookupError):
            if Path(f"/proc/{child}/comm").read_text().strip() == name:
                yield child
        yield from descendants_named(child, name)
