"""Applies watches, and reads what they report."""

from hub import wait_until


def put_watch(hub, name, token=None, **document):
    """Returns the reply, whatever its status."""
    return hub.request("PUT", f"/v1/watches/{name}", document, token)


def watch(hub, name, token=None, **document):
    """Returns its status."""
    reply = put_watch(hub, name, token, **document)
    assert reply.status < 300, reply.body
    return reply.json["status"]


def report_of(hub, name, token=None):
    return hub.succeed("GET", f"/v1/watches/{name}", token=token).json["status"]


def wait_for_report(hub, name, value, token=None, **others):
    """Until its interval holds the value, or is null for None, and its other keys are as given."""
    seen = {}

    def holds():
        seen.clear()
        seen.update(report_of(hub, name, token))
        if "low" not in seen or any(seen.get(key) != each for key, each in others.items()):
            return False
        if value is None or seen["low"] is None:
            return value is seen["low"]
        return seen["low"] <= value <= seen["high"]

    try:
        wait_until(holds)
    except AssertionError as error:
        raise AssertionError(f"{name} reports {seen}, not {value} with {others}") from error
    return seen
