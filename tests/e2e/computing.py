"""Applies processes, rules and models, and reads what they give."""

from hub import wait_until

PLURALS = {"process": "processes", "rule": "rules", "model": "models"}


def put(hub, kind, name, token=None, **document):
    """Returns the reply, whatever its status."""
    return hub.request("PUT", f"/v1/{PLURALS[kind]}/{name}", document, token)


def apply(hub, kind, name, token=None, **document):
    """Returns the document's status."""
    reply = put(hub, kind, name, token, **document)
    assert reply.status < 300, reply.body
    return reply.json["status"]


def status_of(hub, kind, name, token=None):
    return hub.succeed("GET", f"/v1/{PLURALS[kind]}/{name}", token=token).json["status"]


def wait_for_rows(hub, table, count, token=None):
    wait_until(lambda: hub.value(f"SELECT count(*) FROM {table}", token) >= count, table)
