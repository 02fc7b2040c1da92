"""Finding objects and lake files by their metadata."""

import json
from urllib.parse import urlencode

import pytest

from deals import Party, unique
from erasing import NUMBER, WORD, erase, others, theirs
from homes import Estate
from traces import files_with
from trail import entries, pick

PHOTOS = {
    "gate/1.jpg": {"Camera-Id": "gate", "faces": "2", "taken": "2027-01-31T08:00:00Z"},
    "gate/2.jpg": {"camera_id": "gate", "faces": "0", "taken": "2027-01-31T10:30:00+02:00"},
    "yard/1.jpg": {"CAMERA-ID": "007", "faces": "many", "place": "53.41,-2.98"},
    "fiji.jpg": {"camera-id": "it's", "place": "-17.7,179.9", "sim": "89014103211118510720"},
    "samoa.jpg": {"camera-id": "7", "place": "-13.8,-172.1", "done": "true"},
}


def ask(party, q, **more):
    return party.request("GET", "/v1/search?" + urlencode({"q": q} | more))


def find(party, q, **more):
    """The items of all pages."""
    items = []
    while True:
        reply = ask(party, q, **more)
        assert reply.status == 200, reply.body
        items += reply.json["items"]
        if reply.json["next"] is None:
            return items
        more["after"] = reply.json["next"]


def keys(party, q, **more):
    return sorted(item["key"] for item in find(party, q, **more))


def put(party, bucket, key, meta):
    headers = {f"X-Meta-{name}": value for name, value in meta.items()}
    party.succeed("PUT", f"/v1/objects/{bucket}/{key}", key, **headers)


def fill(party, photos=PHOTOS, **document):
    bucket = unique("photos")
    party.succeed("PUT", f"/v1/buckets/{bucket}", document)
    for key, meta in photos.items():
        put(party, bucket, key, meta)
    return bucket


def deny(owner, party, resource):
    policy = {"effect": "deny", "parties": party.name, "actions": "read", "resources": resource}
    owner.succeed("PUT", f"/v1/policies/{unique('not_them')}", policy)


@pytest.fixture
def owner(shared_hub):
    return Party.add(shared_hub, "owner")


@pytest.fixture
def guest(shared_hub):
    return Party.add(shared_hub, "guest")


def test_objects_are_found_by_each_kind_of_condition(owner):
    bucket = fill(owner)
    expected = {
        "Camera_Id = 'gate' and faces > 0": ["gate/1.jpg"],
        "faces < 1 or faces = 'many'": ["gate/2.jpg", "yard/1.jpg"],
        "not faces = 2": ["gate/2.jpg"],
        "faces is null": ["fiji.jpg", "samoa.jpg"],
        "camera_id = '007'": ["yard/1.jpg"],
        "camera_id = '7'": ["samoa.jpg"],
        "camera_id = '7.0' or faces > '1'": ["yard/1.jpg"],
        "taken like '2027-01-31T10%' or starts_with(faces, '2')": ["gate/1.jpg", "gate/2.jpg"],
        "length(camera_id) < 3": ["samoa.jpg"],
        "camera_id in (7, 'it''s')": ["fiji.jpg", "samoa.jpg"],
        "camera_id = 'x'' or 1 = 1 --'": [],
        "taken between '2027-01-31T08:15:00Z' and '2027-01-31T09:00:00Z'": ["gate/2.jpg"],
        "hour(taken) = 8": ["gate/1.jpg", "gate/2.jpg"],
        f"key like 'gate/%' and bucket = '{bucket}'": ["gate/1.jpg", "gate/2.jpg"],
        "within(place, 50, -5, 55, 0)": ["yard/1.jpg"],
        "within(place, -20, 170, -10, -170)": ["fiji.jpg", "samoa.jpg"],
        "done = true": ["samoa.jpg"],
        "_bytes = 8 and _modified > '2020-01-01'": ["fiji.jpg"],
    }
    assert {q: keys(owner, q) for q in expected} == expected
    meta = {"camera_id": "it's", "place": "-17.7,179.9", "sim": "89014103211118510720"}
    item = {"bucket": bucket, "key": "fiji.jpg", "meta": meta}
    assert ask(owner, "sim = '89014103211118510720'").json == {"items": [item], "next": None}


def test_pages_give_each_object_once_while_others_come_and_go(owner):
    photos = {f"{n:02}": {"n": str(n), "odd": str(n % 2)} for n in range(12)}
    first, second = fill(owner, photos), fill(owner, photos)
    q = "n < 6 or odd = 1"
    page = ask(owner, q, limit=4).json
    assert [item["meta"]["n"] for item in page["items"]] == [0, 1, 2, 3]
    bucket = page["items"][0]["bucket"]
    owner.succeed("DELETE", f"/v1/objects/{bucket}/03")
    put(owner, bucket, "early", {"n": "-1"})
    items = page["items"] + find(owner, q, limit=4, after=page["next"])
    wanted = [(each, f"{n:02}") for each in (first, second) for n in range(12) if n < 6 or n % 2]
    assert sorted((item["bucket"], item["key"]) for item in items) == sorted(wanted)
    assert keys(owner, "n < 0 or n = 3", bucket=bucket) == ["early"]
    assert "of this same search" in ask(owner, "n < 7", after=page["next"]).detail


@pytest.mark.parametrize(
    ("parameters", "status", "reason"),
    [
        ({"q": ""}, 400, 'give a condition in the parameter "q"'),
        ({"q": "faces >"}, 400, "q: column 8: expected a name or a value"),
        ({"q": "true", "limit": 1001}, 400, '"limit" must be from 1 to 1000'),
        ({"q": "true", "after": "ffzz0"}, 400, '"after" must be the "next"'),
        ({"q": "true", "page": 2}, 400, "the parameters are"),
        ({"q": "true", "bucket": "absent"}, 404, 'no bucket "absent"'),
        ({"q": f"{'+'.join(['abs(a*b*c)'] * 40)} in ({'1,' * 900}1)"}, 400, "too complex"),
    ],
)
def test_a_bad_search_is_refused_with_its_cause(owner, parameters, status, reason):
    reply = ask(owner, **parameters)
    assert reply.status == status
    assert reason in reply.detail


def test_a_party_finds_only_the_buckets_that_it_may_read(owner, guest):
    closed = fill(owner)
    dropped = fill(owner, writers=[guest.name])
    shared = fill(owner, access={guest.name: "raw"})
    assert pick(find(guest, "faces = 2"), "bucket") == [(shared,)]
    absent = ask(guest, "true", bucket="absent")
    for hidden in (closed, dropped):
        reply = ask(guest, "true", bucket=hidden)
        assert (reply.status, reply.detail.replace(hidden, "absent")) == (404, absent.detail)
    trail = pick(entries(owner.hub, party=guest.name, action="query"), "resource", "outcome")
    assert trail[:2] == [("hub/search", "ok"), (f"bucket/{shared}", "ok")]
    assert (f"bucket/{closed}", "refused") in trail

    after = ask(guest, "true", limit=1).json["next"]
    deny(owner, guest, f"bucket/{shared}")
    assert find(guest, "true") == find(guest, "true", after=after) == []
    assert ask(guest, "true", bucket=shared).status == 403
    deny(guest, guest, "hub/search")
    assert ask(guest, "true").status == 403


def test_hidden_items_are_missing_to_a_party_that_is_limited_to_a_storlet(owner, guest):
    storlet = unique("blank")
    owner.succeed("PUT", f"/v1/storlets/{storlet}", {"script": "#!/bin/sh\n"})
    access = {guest.name: {"storlet": storlet, "meta": ["camera-id"]}}
    bucket = fill(owner, access=access)
    item = {"bucket": bucket, "key": "yard/1.jpg", "meta": {"camera_id": "007"}}
    assert find(guest, "camera_id = '007'") == [item]
    on_earth = "within(place, -90, -180, 90, 180)"
    for q in ("faces = 2", "not faces = 2", "faces like '2%'", on_earth, "_bytes > 0"):
        assert keys(owner, q)
        assert ask(guest, q).json == {"items": [], "next": None}
    assert keys(guest, "faces is null") == sorted(PHOTOS)

    # Nor do the order and the cursors depend on them.
    q = "faces >= 0 or camera_id = 'gate'"
    before = ask(guest, q, limit=1).json
    put(owner, bucket, "gate/1.jpg", {"camera-id": "gate", "faces": "-5"})
    assert before["next"]
    assert ask(guest, q, limit=1).json == before


def test_the_command_follows_pages_up_to_its_limit(owner):
    bucket = fill(owner)
    table = owner.run("search", "faces = 'many'").stdout.splitlines()
    assert table[0].split() == ["bucket", "key", "meta"]
    assert table[2].split()[:2] == [bucket, "yard/1.jpg"]
    whole = owner.run("search", "true", "--bucket", bucket, "--format", "json")
    assert json.loads(whole.stdout) == {"items": find(owner, "true")}
    some = owner.run("search", "true", "--limit", "2", "--format", "ndjson")
    assert [json.loads(line) for line in some.stdout.splitlines()] == find(owner, "true")[:2]
    assert "raise --limit" in some.stderr
    assert "column 1" in owner.run("search", "faces", status=1).stderr


def test_lake_files_are_found_by_their_bounds_until_those_are_erased(new_hub):
    estate = Estate(new_hub.start("--flush", "1h"))
    hub, provider, stream = estate.hub, estate.provider, estate.stream
    leaver = estate.consent(estate.house("a"), "temp", "mode")
    estate.agree()
    estate.post("a", theirs(1))
    estate.post("b", others(2))
    hub.flush()
    estate.post("b", others(3, 3), others(5, 3))
    hub.flush()

    [hot] = find(provider, f"stream = '{stream}' and temp > 80")
    assert hot["bucket"] == "_lake"
    assert (hub.data / "lake" / hot["key"]).is_file()
    assert (hot["meta"]["stream"], hot["meta"]["rows"]) == (stream, 2)
    assert hot["meta"]["temp"] == {"min": 22, "max": NUMBER}
    assert hot["meta"]["mode"] == {"min": "eco", "max": WORD}
    counts = {
        "temp = 24": 2,
        "temp < 23": 1,
        "temp <= 23": 2,
        "not temp >= 22": 0,
        "temp = '24'": 0,
        "mode like 'z%'": 1,
        "ts >= '2026-03-04' and device = 'b'": 1,
        "abs(temp) > 80": 2,
        "abs(energy) > 0 or temp is null": 0,
        "stream = 'other'": 0,
        f"key = '{hot['key']}' and rows = 2": 1,
    }
    assert {q: len(find(provider, q, bucket="_lake", limit=1)) for q in counts} == counts
    assert hot in find(Party(hub, "admin", hub.token), "temp > 80")
    assert ask(estate.consumer, "true").json == {"items": [], "next": None}
    assert entries(hub, party=provider.name, action="query", resource=f"stream/{stream}")

    erase(estate, leaver)
    assert find(provider, f"temp > 80 or mode = '{WORD}'") == []
    assert find(provider, "temp = 22")
    assert files_with(hub, WORD, NUMBER) == set()
    deny(provider, provider, f"stream/{stream}")
    assert find(provider, "true") == []
