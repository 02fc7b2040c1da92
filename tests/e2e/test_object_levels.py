"""What each party may have of another's bucket."""

import hashlib
import os
import signal
from http.client import IncompleteRead
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from buckets import Bucket, descendants_named, finish, spools
from hub import wait_until, weir
from trail import entries, pick

ORIGINAL = b"SECRET: the original\n"
TAG = hashlib.sha256(ORIGINAL).hexdigest()
MASK = {
    "parameters": {"hide": "", "mark": "x"},
    "script": '#!/bin/sh\nsed "s/${PARAM_HIDE:-^$}/$PARAM_MARK/"\n'
    "echo set masked=yes >&3; echo set inner=SECRET >&3",
}
FAIL = {"script": "#!/bin/sh\ntee /dev/fd/2; exit 77"}
COPY = {"script": "#!/bin/sh\ncat"}
LIMITED = {
    "storlet": "mask",
    "parameters": {"hide": "SECRET"},
    "choose": ["mark"],
    "meta": ["Site", "masked"],
}
BEYOND_BUFFERS = 24 << 20  # more than a connection holds unread
MASKED = b"x: the original\n"


@pytest.fixture(scope="module")
def tokens(shared_hub):
    names = ("city", "police", "press", "camera", "nobody")
    tokens = SimpleNamespace(**{name: shared_hub.add_party(name) for name in names})
    for name, storlet in (("mask", MASK), ("fail", FAIL), ("copy", COPY), ("private", COPY)):
        shared_hub.succeed("PUT", f"/v1/storlets/{name}", storlet, tokens.city)
    shared_hub.succeed("PUT", "/v1/storlets/press_copy", COPY, tokens.press)
    shared_hub.succeed("PUT", "/v1/storlets/police_copy", COPY, tokens.police)
    return tokens


@pytest.fixture
def bucket(shared_hub, tokens):
    access = {"police": "raw", "press": LIMITED, "nobody": "none"}
    bucket = Bucket(shared_hub, tokens.city, access=access, writers=["camera"], storlets=["copy"])
    bucket.put("a", ORIGINAL, X_Meta_Site="north", X_Meta_Suspect="SECRET")
    return bucket


def assert_tells_nothing(reply):
    whole = str(reply.headers) + reply.body.decode()
    assert "SECRET" not in whole
    assert TAG not in whole


def test_each_level(bucket, tokens):
    def statuses(token):
        requests = [("GET", "a"), ("GET", "absent"), ("PUT", "b", b"x"), ("DELETE", "b")]
        replies = [bucket.request(*request, token=token) for request in requests]
        document = bucket.hub.request("GET", f"/v1/buckets/{bucket.name}", token=token)
        return [reply.status for reply in (*replies, bucket.list(token=token), document)]

    assert statuses(tokens.city) == [200, 404, 201, 204, 200, 200]
    assert statuses(tokens.police) == [200, 404, 403, 403, 200, 404]
    assert statuses(tokens.press) == [200, 404, 403, 403, 200, 404]
    assert statuses(tokens.camera) == [403, 403, 201, 204, 403, 404]
    assert statuses(tokens.nobody) == [404] * 6


def test_a_limited_party_has_only_the_storlets_output(bucket, tokens):
    def ask(method="GET", **options):
        reply = bucket.request(method, "a", token=tokens.press, **options)
        assert_tells_nothing(reply)
        return reply

    assert ask().body == ask(query="storlet=mask").body == MASKED
    assert ask(query="mark=y").body == b"y: the original\n"
    assert ask(Range="bytes=0-5").body == MASKED[:6]
    assert ask(Range=f"bytes={len(MASKED)}-").headers["Content-Range"] == f"bytes */{len(MASKED)}"
    head = ask("HEAD").headers
    assert (head["Content-Length"], head["Last-Modified"]) == (str(len(MASKED)), None)
    assert (head["X-Meta-Site"], head["X-Meta-Masked"]) == ("north", "yes")
    for tag in (f'"{TAG}"', '"wrong"'):
        assert ask(If_None_Match=tag).status == 200
        assert ask(If_Match=tag).status == 412
        assert ask(If_Range=tag, Range="bytes=1-").body == MASKED
    for query in ("storlet=copy", "storlet=press_copy", "storlet=", "hide=", "HIDE=", "hide"):
        assert ask(query=query).status == 403
    assert ask(query="storlet=mask&storlet=copy").status == 400
    assert ask("PUT", body=b"x", If_Match=f'"{TAG}"').status == 403
    [item] = bucket.list(token=tokens.press).json["items"]
    assert (sorted(item), item["meta"]) == (
        ["bucket", "key", "media_type", "meta"],
        {"site": "north"},
    )
    assert bucket.get("a").headers["X-Meta-Masked"] is None


def test_a_limited_party_searches_only_by_what_it_is_shown(bucket, tokens):
    def find(condition, token):
        query = urlencode({"q": condition, "bucket": bucket.name})
        return bucket.hub.succeed("GET", f"/v1/search?{query}", token=token)

    for condition in ("suspect = 'SECRET'", f"_bytes = {len(ORIGINAL)}"):
        assert len(find(condition, tokens.police).json["items"]) == 1
        assert find(condition, tokens.press).json["items"] == []
    reply = find("site = 'north'", tokens.press)
    [item] = reply.json["items"]
    assert (item["meta"], len(ORIGINAL) in item.values()) == ({"site": "north"}, False)
    assert_tells_nothing(reply)


def test_only_raw_readers_learn_why_a_storlet_failed(bucket, tokens):
    bucket.change(access={"press": {"storlet": "fail"}, "police": "raw"})
    reply = bucket.get("a", token=tokens.press)
    assert (reply.status, "77" in reply.detail) == (400, False)
    assert_tells_nothing(reply)
    detail = bucket.get("a", query="storlet=fail", token=tokens.police).detail
    assert ("77" in detail, "SECRET" in detail) == (True, True)


def test_a_raw_reader_runs_its_own_storlets_and_those_of_the_bucket(bucket, tokens):
    for name, status in (
        ("police_copy", 200),
        ("copy", 200),
        ("private", 404),
        ("press_copy", 404),
    ):
        assert bucket.get("a", query=f"storlet={name}", token=tokens.police).status == status
    words = [f"{bucket.name}/a", "--storlet", "mask", "--param", "hide=the", "--param", "mark=a&"]
    result = weir("object", "get", "--data", bucket.hub.data, "--token", tokens.police, *words)
    assert result.stdout == "SECRET: athe original\n"


def test_a_storlet_on_write_decides_what_is_stored(bucket, tokens):
    bucket.change(
        on_write={"storlet": "mask", "parameters": {"hide": "SECRET"}}, writers=["camera"]
    )
    assert_tells_nothing(bucket.put("b", ORIGINAL, token=tokens.camera))
    stored = bucket.get("b")
    assert (stored.body, stored.headers["X-Meta-Masked"]) == (MASKED, "yes")
    assert stored.headers["ETag"] == f'"{hashlib.sha256(MASKED).hexdigest()}"'
    for query in ("storlet=copy", "hide=", "mark=y"):
        assert bucket.request("PUT", "b", ORIGINAL, query).status == 403
    bucket.change(on_write={"storlet": "fail"})
    assert bucket.request("PUT", "b", ORIGINAL).status == 400
    assert (bucket.get("b").body, spools(bucket.hub)) == (MASKED, [])


def test_a_writer_cannot_try_checksums(bucket, tokens):
    for method in ("PUT", "DELETE"):
        for header in ("If_Match", "If_None_Match"):
            options = {"token": tokens.camera, header: f'"{TAG}"'}
            assert bucket.request(method, "a", **options).status == 403
    assert bucket.request("PUT", "a", token=tokens.camera, If_None_Match="*").status == 412


def test_a_right_that_ends_during_an_upload_ends_the_upload(bucket, tokens):
    upload = bucket.begin("PUT", "a", tokens.camera, Content_Length=1)
    wait_until(lambda: spools(bucket.hub))
    bucket.change()
    upload.send(b"x")
    assert (finish(upload).status, bucket.get("a").body) == (404, ORIGINAL)


def test_grants_end_with_their_party(bucket):
    hub = bucket.hub
    hub.add_party("temp")
    bucket.change(access={"temp": "raw", "police": "raw"}, writers=["temp"])
    hub.succeed("DELETE", "/v1/parties/temp")
    successor = hub.add_party("temp")
    hub.crash_and_restart()
    assert bucket.get("a", token=successor).status == 404
    assert (bucket.document["access"], bucket.document["writers"]) == ({"police": "raw"}, [])


def test_a_storlet_in_use_cannot_be_deleted(bucket, tokens):
    bucket.hub.succeed("PUT", "/v1/storlets/brief", COPY, tokens.city)
    bucket.change(access={"press": {"storlet": "brief"}})
    reply = bucket.hub.request("DELETE", "/v1/storlets/brief")
    assert (reply.status, bucket.name in reply.detail) == (409, True)
    bucket.change()
    bucket.hub.succeed("DELETE", "/v1/storlets/brief")


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"access": {"ghost": "raw"}}, 'no party "ghost"'),
        ({"writers": ["ghost"]}, 'no party "ghost"'),
        ({"writers": [1]}, "must be a name"),
        ({"access": {"press": "mask"}}, "raw, none, or {storlet: NAME}"),
        ({"access": {"press": {}}}, '"storlet" is missing'),
        ({"access": {"admin": "none"}}, "always read raw"),
        ({"access": {"press": {"storlet": "press_copy"}}}, 'has a storlet "press_copy"'),
        ({"on_write": {"storlet": "absent"}}, 'has a storlet "absent"'),
        ({"access": {"press": LIMITED}, "writers": ["press"]}, 'among the "writers"'),
        ({"access": {"press": LIMITED | {"choose": ["hide"]}}}, "is both in"),
        ({"on_write": {"storlet": "mask", "choose": ["hdie"]}}, 'no parameter "hdie"'),
        ({"meta": {"a": "colour"}}, "number, time, text, position"),
        ({"quota": "lots"}, "quota"),
    ],
)
def test_a_wrong_bucket_is_refused_with_its_cause(shared_hub, tokens, document, cause):
    reply = shared_hub.request("PUT", "/v1/buckets/wrong", document, tokens.city)
    assert (reply.status, cause in reply.detail) == (400, True), reply.body


def test_the_owners_policies_and_the_trail_cover_objects(bucket, tokens):
    resource = f"bucket/{bucket.name}"
    bucket.get("a", token=tokens.press)
    bucket.get("a", token=tokens.nobody)
    policy = {"effect": "deny", "parties": ["police", "camera"], "resources": [resource]}
    bucket.hub.succeed("PUT", "/v1/policies/shut", policy, tokens.city)
    assert bucket.get("a", token=tokens.police).status == 403
    assert bucket.list(token=tokens.police).status == 403
    assert bucket.request("PUT", "b", b"x", token=tokens.camera).status == 403
    found = entries(bucket.hub, tokens.city, resource=resource)
    assert pick(found[1:], "party", "action", "outcome", "key", "storlet") == [
        ("city", "write", "ok", "a", None),
        ("press", "download", "ok", "a", "mask"),
        ("nobody", "download", "refused", "a", None),
        ("police", "download", "refused", "a", None),
        ("police", "query", "refused", None, None),
        ("camera", "write", "refused", "b", None),
    ]


@pytest.mark.parametrize("ending", ["level", "policy", "party"])
def test_a_right_that_ends_during_a_download_cuts_it_short(shared_hub, tokens, ending):
    hub, name = shared_hub, f"reader_{ending}"
    token = hub.add_party(name)
    bucket = Bucket(hub, tokens.city, access={name: "raw"})
    bucket.put("a", bytes(BEYOND_BUFFERS))
    connections = [bucket.begin("GET", "a", reader) for reader in (token, tokens.city)]
    ended, kept = (connection.getresponse() for connection in connections)
    if ending == "level":
        bucket.change(access={name: {"storlet": "mask"}})
    elif ending == "policy":
        policy = {"effect": "deny", "parties": [name], "resources": [f"bucket/{bucket.name}"]}
        hub.succeed("PUT", "/v1/policies/ending", policy, tokens.city)
    else:
        hub.succeed("DELETE", f"/v1/parties/{name}")
    with pytest.raises(IncompleteRead):
        ended.read()
    assert len(kept.read()) == BEYOND_BUFFERS
    for connection in connections:
        connection.close()
    hub.succeed("DELETE", f"/v1/buckets/{bucket.name}")


@pytest.mark.parametrize("method", ["GET", "PUT"])
def test_a_right_that_ends_while_a_storlet_runs_ends_the_request(bucket, tokens, method):
    hub = bucket.hub
    held = {"script": "#!/bin/sh\nsleep 100; cat", "limits": {"time": "5m"}}
    hub.succeed("PUT", "/v1/storlets/held", held, tokens.city)
    use = {"storlet": "held"}
    bucket.change(access={"press": use}, writers=["camera"], on_write=use)
    request = bucket.begin(method, "a", tokens.press if method == "GET" else tokens.camera)
    [sleeper] = wait_until(lambda: list(descendants_named(hub.process.pid, "sleep")))
    bucket.change()
    os.kill(sleeper, signal.SIGTERM)
    assert (finish(request).status, bucket.get("a").body) == (404, ORIGINAL)
