"""Computations whose outputs show just what they were given."""

from computing import apply, put, status_of
from deals import unique
from hub import wait_until

DERIVING = {"derivation": True}
PASSING_ON = {"derivation": True, "reproduction": True}


def averaging(source, window=1):
    """With a window of 1, `average` is the input's `temp`."""
    return {
        "builtin": "moving_average",
        "input": source,
        "with": {"field": "temp", "window": window},
    }


def copying(source):
    return {"input": source, "lua": "function process(reading) return reading end"}


def mixing(party, source):
    """Fuses it with a new stream, whatever the devices."""
    party.hub.declare(other := unique("other"), party.token)
    lua = "function process(reading, state, latest, newest) return {temp = reading.temp} end"
    return {"input": [source, other], "lua": lua}


def compute(party, document, name=None):
    """Returns its name."""
    name = name or unique("out")
    apply(party.hub, "process", name, party.token, **document)
    return name


def attempt(party, document, name=None):
    """The reply, whatever it is."""
    return put(party.hub, "process", name or unique("out"), party.token, **document)


def stream_of(party, name):
    return party.succeed("GET", f"/v1/streams/{name}").json


def values(party, table, column="average"):
    return party.sql(f"SELECT device, {column} FROM {table} ORDER BY ts, device")


def wait_for_values(party, table, expected, column="average"):
    wait_until(lambda: len(party.sql(f"SELECT ts FROM {table}")) >= len(expected), table)
    assert values(party, table, column) == expected


def wait_for_stall(party, name, words):
    def warnings():
        return status_of(party.hub, "process", name, party.token).get("warnings", [])

    wait_until(lambda: any(words in warning for warning in warnings()), words)
