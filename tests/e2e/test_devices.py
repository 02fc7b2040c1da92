import json
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest


def route(stream, **parameters):
    query = "&".join(f"{name}={quote(str(value))}" for name, value in parameters.items())
    return f"/v1/streams/{stream}/devices" + (f"?{query}" if query else "")


def items(hub, stream, **parameters):
    return hub.succeed("GET", route(stream, **parameters)).json["items"]


def test_each_device_has_its_last_reading_place_and_metadata(hub):
    first, second, late = (f"2026-01-31T09:0{minute}:00Z" for minute in [1, 2, 0])
    hub.declare("vans", topic="vans/+", fields={"lat": "float", "lon": "float", "n": "int"})
    hub.publish("vans/b", {"ts": first, "lat": 51.5, "lon": -0.1}, {"ts": second, "n": 2**53 + 1})
    hub.flush()
    hub.publish("vans/b", {"ts": late, "lat": 1, "lon": 1})
    assert hub.request("PUT", route("vans", device="b"), {"driver": "Zoë"}).status == 201
    assert hub.request("PUT", route("vans", device="b"), {"seats": [3]}).status == 200
    hub.succeed("PUT", route("vans", device="a"), {"ordered": True})
    silent = {"last_seen": None, "last_reading": None, "location": None}
    expected = [
        {"device": "a", "metadata": {"ordered": True}} | silent,
        {
            "device": "b",
            "last_seen": hub.value("SELECT max(_received) FROM vans"),
            "last_reading": {"ts": second, "device": "b", "n": 2**53 + 1},
            "location": {"lat": 51.5, "lon": -0.1, "ts": first},
            "metadata": {"seats": [3]},
        },
    ]
    assert items(hub, "vans") == expected
    hub.crash_and_restart()
    assert [items(hub, "vans", device=name) for name in "ab"] == [[each] for each in expected]

    hub.succeed("PUT", route("vans", device="a"), {})
    assert hub.request("GET", route("vans", device="a")).status == 404
    hub.run("delete", "stream", "vans")
    hub.declare("vans")
    assert items(hub, "vans") == []


@pytest.mark.parametrize("limit", [1, 2, 3, 1000])
def test_pages_hold_each_device_once_in_order(shared_hub, limit):
    reported, noted = ["a", "a\0b", "a%00", "c+d/e", "é"], ["a", "a%", "b'", "b2", "b3", "温度"]
    shared_hub.post("paged", [{"device": name, "v": 1} for name in reported])
    for name in noted:
        shared_hub.succeed("PUT", route("paged", device=name), {"name": name})
    seen, after = [], {}
    while True:
        page = shared_hub.succeed("GET", route("paged", limit=limit, **after)).json
        assert 1 <= len(page["items"]) <= limit
        seen += [(each["device"], each["metadata"]) for each in page["items"]]
        if page["next"] is None:
            break
        after = {"after": page["next"]}
    names = sorted(set(reported + noted))
    assert seen == [(name, {"name": name} if name in noted else {}) for name in names]


def test_the_command_follows_pages_and_what_it_prints_can_be_applied(shared_hub):
    hub = shared_hub
    hub.post("many", [{"device": f"d{n:04}", "note": "\x1b[2J\x9b\0"} for n in range(1001)])
    document = "kind: device\nstream: many\nname: d1000\nmetadata: {floor: 2, by: '\u201cAl\u201d'}"
    assert hub.run("apply", "-f", "-", input=document).stdout == "device d1000 created\n"
    listed = json.loads(hub.run("get", "devices", "many", "--format", "json").stdout)["items"]
    assert (len(listed), listed[-1]["metadata"]["floor"]) == (1001, 2)
    for form in ["table", "yaml", "json"]:
        text = hub.run("get", "devices", "many", "d1000", "--format", form).stdout
        assert text.replace("\n", "").isprintable()

    printed = hub.run("get", "device", "many", "d1000").stdout
    hub.run("apply", "-f", "-", input=printed.replace("floor: 2", "floor: 3").split("status:")[0])
    assert items(hub, "many", device="d1000")[0]["metadata"] == {"floor": 3, "by": "\u201cAl\u201d"}
    too_long = document.replace("floor: 2", "sim: 89441000301641313004")
    assert "put it in quotes" in hub.run("apply", "-f", "-", input=too_long, status=1).stderr


@pytest.mark.parametrize(
    ("method", "query", "body", "status", "cause"),
    [
        ("GET", "limit=0", None, 400, "from 1 to 1000"),
        ("GET", "limit=1001", None, 400, "from 1 to 1000"),
        ("GET", "devise=a", None, 400, "the parameters are"),
        ("PUT", "", "{}", 400, '"device"'),
        ("PUT", "device=a", "[1]", 400, "JSON object"),
        ("PUT", "device=a", "", 400, "JSON object"),
        ("PUT", "device=a", json.dumps({"a": "x" * 4096}), 413, "4096 bytes"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_wrong_requests_name_the_cause(shared_hub, method, query, body, status, cause):
    shared_hub.declare("strict")
    reply = shared_hub.request(method, f"{route('strict')}?{query}", body)
    assert (reply.status, cause in reply.detail) == (status, True)


def test_only_the_owner_and_admin_reach_devices(shared_hub):
    own, other = shared_hub.add_party("own"), shared_hub.add_party("other")
    shared_hub.declare("private", own)
    path = route("private", device="a")
    shared_hub.succeed("PUT", path, {"a": 1}, own)
    assert shared_hub.request("PUT", path, {}, other).status == 404
    assert shared_hub.request("GET", path, None, other).status == 404
    assert items(shared_hub, "private")[0]["metadata"] == {"a": 1}


def test_a_party_has_metadata_for_a_bounded_number_of_devices(hub):
    hub.declare("full")
    hub.declare("next")
    hub.stop()
    with closing(sqlite3.connect(hub.data / "catalog.db")) as catalogue, catalogue:
        catalogue.executemany(
            """INSERT INTO devices SELECT id, ?, '{"a":1}' FROM documents WHERE name = 'full'""",
            [(f"d{n}",) for n in range(100_000)],
        )
    hub.start()
    assert hub.request("PUT", route("next", device="new"), {"a": 1}).status == 413
    assert hub.request("PUT", route("full", device="d1"), {"a": 2}).status == 200
    hub.succeed("PUT", route("full", device="d1"), {})
    assert hub.request("PUT", route("next", device="new"), {"a": 1}).status == 201
