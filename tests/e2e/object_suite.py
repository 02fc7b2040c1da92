"""Objects in the lake's store, whichever kind that is."""

import os

from buckets import Bucket, files_in, finish
from hub import wait_until

MB = 1 << 20


def everything(bucket):
    return [(item, bucket.get(item["key"]).body) for item in bucket.list().json["items"]]


def blobs(place):
    return [key for key in place.keys("_objects/") if not key.endswith(".json")]


class ObjectsInStore:
    def test_a_large_object_streams_from_the_store_and_outlasts_its_delete(self, place):
        hub = place.start_hub()
        bucket, piece = Bucket(hub), os.urandom(MB)
        bucket.put("big", piece * 4)
        assert bucket.get("big", Range=f"bytes=5-{3 * MB - 1}").body == (piece * 3)[5:]
        before = hub.peak_memory()
        bucket.put("big", (piece for _ in range(64)))
        connection = bucket.begin("GET", "big")
        reply = connection.getresponse()
        assert bucket.request("DELETE", "big").status == 204
        assert [reply.read(MB) == piece for _ in range(64)] == [True] * 64
        connection.close()
        assert hub.is_sanitized or hub.peak_memory() - before < 16 * MB
        wait_until(lambda: not place.keys("_objects/"))
        assert files_in(hub.data / "objects") == []

    def test_while_the_store_is_down_the_hub_starts_and_content_is_refused(self, place):
        hub = place.start_hub()
        bucket, doomed = Bucket(hub), Bucket(hub)
        bucket.put("a", b"old")
        doomed.put("a", b"doomed")
        with place.outage():
            hub.succeed("DELETE", f"/v1/buckets/{doomed.name}")
            hub.crash_and_restart()
            attempts = [bucket.begin(method, "a") for method in ("GET", "PUT", "DELETE")]
            assert [finish(attempt).status for attempt in attempts] == [503] * 3
            assert bucket.request("HEAD", "a").status == bucket.list().status == 200
        assert bucket.get("a").body == b"old"
        wait_until(lambda: len(place.keys("_objects/")) == 2)

    def test_a_new_hub_has_the_first_object_of_a_new_bucket(self, place):
        hub = place.start_hub()
        hub.flush()
        bucket = Bucket(hub)
        bucket.put("a", b"first")
        hub.kill()
        bucket.hub = place.start_hub()
        assert bucket.get("a").body == b"first"

    def test_earlier_objects_move_in_and_a_new_hub_has_them_all(self, place):
        hub = place.new_hub().start()
        hub.add_party("guest")
        hub.succeed("PUT", "/v1/storlets/shout", {"script": "#!/bin/sh\ntr a-z A-Z"})
        bucket = Bucket(hub, meta={"code": "text"}, access={"guest": {"storlet": "shout"}})
        for key in ("early", "größe/1", "replaced", "deleted"):
            bucket.put(key, key.encode(), X_Meta_Code="12", Content_Type="text/plain")
        bucket.put("empty", b"")
        before = everything(bucket)
        hub.stop().start(*place.flags())
        assert everything(bucket) == before
        wait_until(lambda: not files_in(hub.data / "objects"))
        assert (everything(bucket), len(blobs(place))) == (before, 5)

        # As if the hub had died before it removed what was replaced.
        stale = {key: place.read(key) for key in place.keys("_objects/")}
        [record] = (k for k in stale if k.endswith(".json") and b'"replaced"' in stale[k])
        bucket.put("replaced", b"new")
        for key in (record, record.removesuffix(".json")):
            place.write(key, stale[key])
        strays = {"_objects/999/a.json": stale[record], "_objects/999/b.json": b"{"}
        for key, content in strays.items():
            place.write(key, content)
        bucket.request("DELETE", "deleted")
        hub.flush()
        before = everything(bucket)

        successor = place.replace(hub)
        refused = bucket.request("DELETE", "early")
        assert (refused.status, place.url in refused.detail) == (503, False)
        assert "taken over" in hub.output
        bucket.hub = successor
        assert everything(bucket) == before
        guest = successor.succeed("POST", "/v1/parties/guest/tokens").json["token"]
        assert bucket.get("early", token=guest).body == b"EARLY"
        wait_until(lambda: len(blobs(place)) == 4)
        assert place.keys("_objects/999/") == sorted(strays)
