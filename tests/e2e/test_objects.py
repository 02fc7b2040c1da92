"""Objects as their bucket's owner uses them."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from buckets import Bucket, files_in, finish, spools
from hub import wait_until, weir

MB = 1 << 20
DIGITS = b"0123456789"


@pytest.fixture
def bucket(shared_hub):
    return Bucket(shared_hub, meta={"taken": "time", "code": "text"})


def test_an_object_comes_back_with_its_type_and_metadata(bucket):
    meta = {"Taken": "2027-01-31 08:00", "Code": "12", "Flow-Temp": "21.5", "Note": ""}
    headers = {f"X-Meta-{name}": text for name, text in meta.items()}
    headers |= {"X-Meta-Site": "Zoë".encode(), "Content-Type": "text/html"}
    created = bucket.put("a/b.html", b"<script>", **headers)
    assert created.status == 201
    assert created.json["meta"] == {
        "taken": "2027-01-31 08:00",
        "code": "12",
        "flow_temp": 21.5,
        "note": "",
        "site": "Zoë",
    }
    for method, body in (("GET", b"<script>"), ("HEAD", b"")):
        reply = bucket.request(method, "a/b.html")
        assert (reply.status, reply.body, reply.headers["Content-Length"]) == (200, body, "8")
        assert {name: reply.headers[f"X-Meta-{name}"] for name in meta} == meta
        assert reply.headers["X-Meta-Site"].encode("latin-1").decode() == "Zoë"
        assert reply.headers["ETag"] == f'"{hashlib.sha256(b"<script>").hexdigest()}"'
        assert reply.headers["Content-Type"] == "text/html"
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert reply.headers["Content-Security-Policy"].startswith("sandbox;")

    assert bucket.put("a/b.html", b"").status == 200
    empty = bucket.get("a/b.html")
    assert (empty.body, empty.headers["X-Meta-Code"]) == (b"", None)
    assert empty.headers["Content-Type"] == "application/octet-stream"
    assert [bucket.request("DELETE", "a/b.html").status for _ in range(2)] == [204, 404]
    assert bucket.get("a/b.html").status == 404


def test_keys_are_any_text_and_are_listed_in_pages(bucket):
    keys = ["a", "a/", "a//b", "a/b", "a/b c+d%2F?#", "/x", "é" * 512, "日本/🙂", "'\"\\", "..."]
    for key in keys:
        bucket.put(key, key.encode())
    assert [bucket.get(key).body.decode() for key in keys] == keys
    first = bucket.list("prefix=a/&limit=2").json
    rest = bucket.list(f"prefix=a/&limit=2&after={first['next']}").json
    assert [item["key"] for item in first["items"] + rest["items"]] == keys[1:5]
    assert "next" not in rest
    assert bucket.document["status"] == {"objects": 10, "bytes": len("".join(keys).encode())}
    assert [bucket.list(query).status for query in ("limit=0", "limit=1001", "q=1")] == [400] * 3


@pytest.mark.parametrize(
    ("path", "headers", "status", "cause"),
    [
        ("", {}, 400, "from 1 to 1024 bytes"),
        ("k" * 1025, {}, 400, "from 1 to 1024 bytes"),
        ("a%00b", {}, 400, "not UTF-8"),
        ("a%0Ab", {}, 400, "control character"),
        ("a/%2E%2E/b", {}, 400, '".."'),
        ("a?level=1", {}, 400, "storlet="),
        ("a?storlet=absent", {}, 404, 'no storlet "absent"'),
        ("a", {"X-Meta-Taken": "soon"}, 400, "is not a time"),
        ("a", {"X-Meta-A-b": "1", "x-meta-a-B": "2"}, 400, "given twice"),
        ("a", {"X-Meta-Long": "x" * 1025}, 413, "1025 bytes"),
        ("a", {"Content-Type": "jpeg"}, 400, "Content-Type"),
        ("a", {"Content-Range": "bytes 0-0/9"}, 400, "put whole"),
        ("a", {"Content-Encoding": "gzip"}, 415, "as it is sent"),
    ],
    ids=range(13),
)
def test_a_wrong_upload_is_refused_with_its_cause(bucket, path, headers, status, cause):
    reply = bucket.hub.request("PUT", bucket.path("") + path, b"x", **headers)
    assert (reply.status, cause in reply.detail) == (status, True), reply.body
    assert (bucket.list().json, spools(bucket.hub)) == ({"items": []}, [])


@pytest.mark.parametrize(
    ("asked", "status", "body", "given"),
    [
        ("bytes=2-4", 206, b"234", "bytes 2-4/10"),
        ("bytes=7-", 206, b"789", "bytes 7-9/10"),
        ("bytes=-2", 206, b"89", "bytes 8-9/10"),
        ("bytes=-20", 206, DIGITS, "bytes 0-9/10"),
        ("bytes=9-" + "9" * 30, 206, b"9", "bytes 9-9/10"),
        ("bytes=10-", 416, None, "bytes */10"),
        ("bytes=-0", 416, None, "bytes */10"),
        *(
            (odd, 200, DIGITS, None)
            for odd in ("bytes=4-2", "bytes=0-1,4-5", "rows=1-2", "bytes=-")
        ),
    ],
)
def test_a_range(bucket, asked, status, body, given):
    bucket.put("a", DIGITS)
    reply = bucket.get("a", Range=asked)
    assert (reply.status, reply.headers["Content-Range"]) == (status, given)
    assert body in (None, reply.body)


def test_conditions(bucket):
    old = bucket.put("a", b"old", If_None_Match="*").headers["ETag"]
    assert bucket.request("PUT", "a", b"x", If_None_Match="*").status == 412
    assert bucket.get("a", If_None_Match=f'"other", W/{old}').status == 304
    new = bucket.put("a", b"new", If_Match=old).headers["ETag"]
    for method in ("PUT", "GET", "DELETE"):
        assert bucket.request(method, "a", If_Match=old).status == 412
    assert bucket.get("a", Range="bytes=1-", If_Range=old).body == b"new"
    assert bucket.get("a", Range="bytes=1-", If_Range=new).body == b"ew"


def test_a_quota_holds_for_announced_chunked_and_simultaneous_uploads(shared_hub):
    bucket = Bucket(shared_hub, quota="1KB")
    bucket.put("a", bytes(1000))
    for body in (bytes(25), iter([bytes(20), bytes(5)])):
        reply = bucket.request("PUT", "b", body)
        assert (reply.status, "quota of 1024 bytes" in reply.detail) == (413, True)
    slow = bucket.begin("PUT", "b", Content_Length=24)
    wait_until(lambda: spools(shared_hub))
    bucket.put("a", bytes(1024))
    slow.send(bytes(24))
    assert finish(slow).status == 413
    assert bucket.request("DELETE", "a").status == 204
    bucket.put("b", bytes(1024))


def test_a_refusal_does_not_wait_for_the_body(bucket):
    stranger = bucket.hub.add_party("stranger")
    asking = bucket.begin("PUT", "a", stranger, Content_Length=9, Expect="100-continue")
    assert finish(asking).status == 404
    assert "at most 5 GB" in finish(bucket.begin("PUT", "a", Content_Length=6 << 30)).detail


def test_hundreds_of_megabytes_pass_in_constant_memory_and_outlast_a_replace(hub):
    bucket, piece, digest = Bucket(hub), os.urandom(MB), hashlib.sha256()
    bucket.put("big", piece)
    before = hub.peak_memory()
    tag = bucket.put("big", (piece for _ in range(300))).headers["ETag"]
    connection = bucket.begin("GET", "big")
    reply = connection.getresponse()
    bucket.put("big", b"small")
    while part := reply.read(MB):
        assert part == piece
        digest.update(part)
    connection.close()
    assert (reply.headers["Content-Length"], f'"{digest.hexdigest()}"') == (str(300 * MB), tag)
    assert hub.is_sanitized or hub.peak_memory() - before < 8 * MB
    assert [path.read_bytes() for path in files_in(hub.data / "objects")] == [b"small"]


def test_simultaneous_writers_and_readers_only_meet_whole_objects(hub):
    bucket = Bucket(hub)

    def take_turn(number):
        bucket.put("a", bytes([number]) * 200_000, X_Meta_Number=str(number))
        reply = bucket.get("a")
        assert reply.body == bytes([int(reply.headers["X-Meta-Number"])]) * 200_000

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(take_turn, range(60)))
    wait_until(lambda: len(files_in(hub.data / "objects")) == 1)


def test_a_broken_upload_or_a_crash_leaves_the_old_object_and_nothing_else(hub):
    bucket = Bucket(hub)
    bucket.put("a", b"old")
    for end in (lambda upload: upload.close(), lambda _: hub.crash_and_restart()):
        upload = bucket.begin("PUT", "a", Content_Length=2 * MB)
        upload.send(bytes(MB))
        wait_until(lambda: any(path.stat().st_size for path in spools(hub)))
        end(upload)
        wait_until(lambda: not spools(hub))
        upload.close()
        assert (bucket.get("a").body, len(files_in(hub.data / "objects"))) == (b"old", 1)


def test_a_deleted_buckets_objects_go_and_never_pass_to_its_namesake(hub):
    bucket, other = Bucket(hub), Bucket(hub)
    other.put("a", b"kept")
    for end in (lambda: None, hub.crash_and_restart):
        for number in range(40):
            bucket.put(str(number), b"x")
        late = bucket.begin("PUT", "late", Content_Length=1)
        wait_until(lambda: spools(hub))
        hub.succeed("DELETE", f"/v1/buckets/{bucket.name}")
        bucket.change()
        late.send(b"x")
        assert finish(late).status == 404
        end()
        assert bucket.list().json == {"items": []}
        wait_until(lambda: len(os.listdir(hub.data / "objects")) == len(["spool", other]))
    assert other.get("a").body == b"kept"


def test_the_commands(bucket, tmp_path):
    def run(verb, *words, **options):
        return weir("object", verb, "--data", bucket.hub.data, *words, **options)

    name, source, copy = f"{bucket.name}/día 1/a?.JPG", tmp_path / "in", tmp_path / "out"
    source.write_bytes(os.urandom(3 * MB))
    meta = ["--meta", "where=53.41,-2.98", "--meta=note=a=b", "--meta", "blank="]
    assert run("put", name, source, *meta).stdout == f"object {name} created\n"
    assert "control character" in run("put", name, source, "--meta=a=b\nc", status=2).stderr
    assert "cannot read the input" in run("put", name, tmp_path, status=1).stderr
    run("put", f"{bucket.name}/piped", "-", "--type", "text/csv", input="a,b\n")
    assert run("get", f"{bucket.name}/piped").stdout == "a,b\n"
    copy.touch(0o600)
    run("get", name, copy)
    assert copy.stat().st_mode & 0o777 == 0o600
    [item] = map(json.loads, run("list", f"{bucket.name}/d", "--format=ndjson").stdout.splitlines())
    assert item["meta"] == {"where": "53.41,-2.98", "note": "a=b", "blank": ""}
    assert (item["media_type"], item["bytes"]) == ("image/jpeg", 3 * MB)
    assert "piped" in run("list", bucket.name).stdout
    run("delete", name)
    assert "no such object" in run("get", name, copy, status=1).stderr
    assert copy.read_bytes() == source.read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["in", "out"]
    assert "BUCKET/KEY" in run("get", bucket.name, status=2).stderr
