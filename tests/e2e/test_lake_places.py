"""The lake's suite on the hub's disk and in another directory. `make interop` has real stores."""

import json
import secrets
from contextlib import contextmanager

import pytest

from computing import apply, status_of
from copying import DERIVING, averaging, compute, values, wait_for_stall, wait_for_values
from erasing import WORD, in_background, others, receipts, theirs
from homes import Estate
from hub import ANY_PORTS, PATIENCE, wait_until, weir
from lake_suite import START, AnyLake, LakeInStore, closing_hubs, declare, everything, fill, refusal
from places import Disk, Mount, Silent
from watching import report_of, watch
from wire import Client

NOISY_READINGS = 20


def noise():
    return [{"noise": secrets.token_urlsafe(40_000)} for _ in range(NOISY_READINGS)]


class TestDisk(AnyLake):
    @pytest.fixture
    def place(self, tmp_path):
        yield from closing_hubs(Disk(tmp_path))


class TestMount(LakeInStore):
    @pytest.fixture
    def place(self, tmp_path):
        yield from closing_hubs(Mount(tmp_path))

    def test_a_lake_that_has_been_copied_is_followed_and_an_empty_place_is_not(self, place):
        hub = place.start_hub()
        declare(hub)
        fill(hub, 2)
        before = everything(hub)
        hub.stop()
        (place.directory / "empty").mkdir()
        assert "is not there" in refusal(hub, "--lake", f"file://{place.directory}/empty")
        url = place.copy()
        with place.outage():
            assert everything(hub.start("--lake", url)) == before

    def test_a_lake_that_was_taken_over_by_mistake_can_be_taken_back(self, place):
        hub = place.start_hub()
        assert "this hub begins one" in hub.output
        hub.post("s", {"v": 1})
        hub.flush()
        hub.post("s", {"v": 20})
        hub.kill()
        place.start_hub().stop()
        assert "--lake-reclaim" in refusal(hub, *place.flags())
        hub.start(*place.flags(), "--lake-reclaim").flush()
        assert place.select("s", "sum(v)") == [21]

    def test_deleting_a_stream_spares_another_lake_in_its_folder(self, place):
        hub = place.start_hub()
        fill(hub, 1, "north")
        fill(place.new_hub().start("--lake", f"{place.url}/north"), 1, "north")
        theirs = place.keys("north/north/") + place.keys("north/_weir/")
        hub.succeed("DELETE", "/v1/streams/north")
        hub.flush()
        assert place.keys("north/north/") + place.keys("north/_weir/") == theirs != []
        assert place.keys("north/_delta_log/") + place.keys("north/part-") == []

    def test_a_table_that_cannot_be_shipped_holds_up_no_object(self, place):
        hub = place.start_hub()
        place.write("sales/theirs", b"")
        hub.post("sales", {"v": 1})
        assert hub.request("POST", "/v1/flush").status == 503
        hub.succeed("PUT", "/v1/buckets/papers", {})
        hub.succeed("PUT", "/v1/objects/papers/a", "text")
        assert b"papers" in place.read("_weir/inventory.ndjson")

    def test_a_hub_with_data_of_its_own_takes_no_lake_over(self, place):
        place.start_hub().stop()
        assert "another hub's lake" in refusal(place.new_hub().start().stop(), *place.flags())

    def test_a_lost_file_is_reported_and_holds_up_nothing_else(self, place):
        hub = place.start_hub()
        declare(hub)
        fill(hub, 2)
        first = min(place.parquet_files("s"))
        (place.root / "s" / first).write_bytes(b"cut short")
        fill(hub.restart(), 1, start=2)
        assert f"{first} is listed, but" in hub.output
        assert hub.query("FROM s").status == 503
        assert hub.value("SELECT count(*) FROM s WHERE v > 0") == 6

    def test_a_rebuild_finishes_a_delta_log_that_was_cut_off(self, place):
        hub = place.start_hub()
        declare(hub)
        fill(hub, 3)
        hub.kill()
        (place.root / place.keys("s/_delta_log/")[-1]).unlink()
        assert place.select("s", "count(*)") == [6]
        place.start_hub().flush()
        assert place.select("s", "count(*)") == [9]

    def test_a_rebuild_that_fails_can_be_tried_again(self, place):
        hub = place.start_hub()
        declare(hub)
        fill(hub, 2)
        before = everything(hub)
        hub.stop()
        [key] = [key for key in place.keys("_weir/tables/") if key.endswith("head.ndjson")]
        head = place.read(key)
        place.write(key, head[:-20])
        new = place.new_hub()
        assert 'the table "s": it is damaged' in refusal(new, *place.flags())
        place.write(key, head)
        assert everything(new.start(*place.flags())) == before

    def test_a_stop_does_not_wait_for_it_and_stores_no_reading_twice(self, place):
        hub = place.start_hub()
        hub.declare("s", topic="s/{device}", fields={"v": "int"})
        counting = "function process(r, s) s.n = (s.n or 0) + 1; return {n = s.n} end"
        apply(hub, "process", "seen", input="s", lua=counting)
        for v in range(2):
            hub.publish("s/a", {"ts": START + v, "v": v})
            hub.flush()
        with place.outage():
            hub.publish("s/a", {"ts": START, "v": 0}, {"v": 7})
            wait_until(lambda: "until a late reading can be checked" in hub.output)
            assert hub.request("DELETE", "/v1/streams/s").status == 503
            # One who waits for the readings keeps the hub at work for a while after the signal.
            waiting = in_background(hub, "POST", "/v1/flush")
            hub.metric("store_failing")
            stop_unfinished(hub)
            waiting.join()
            hub.start(*hub.flags).publish("s/a", {"v": 8})
        wait_until(lambda: "into their tables again" in hub.output)
        assert hub.value("SELECT list(v ORDER BY v) FROM s") == [0, 1, 7, 8]
        hub.flush()
        assert hub.value("SELECT list(n ORDER BY n)::INT[] FROM seen") == [1, 2, 3, 4]

    def test_an_empty_mount_point_is_an_outage_and_not_a_loss(self, place):
        hub = place.start_hub()
        hub.declare("s", topic="s/{device}", fields={"v": "int"})
        for v in range(2):
            hub.publish("s/a", {"ts": START + v, "v": v})
            hub.flush()
        with place.outage():
            place.root.mkdir()
            hub.publish("s/a", {"ts": START, "v": 0})
            wait_until(lambda: "late reading" in hub.output or "stored twice" in hub.output)
        wait_until(lambda: "tables again" in hub.output or "stored twice" in hub.output)
        assert hub.value("SELECT count(*) FROM s") == 2

    def test_a_disk_that_fills_while_it_is_down_is_freed_again(self, small_disk, place):
        hub = place.new_hub()
        hub.data = small_disk / "data"
        hub.start("--lake", place.url, "--log-size", "1MB", "--flush", "100ms")
        hub.declare("s", topic="s/{device}", fields={"v": "int", "noise": "text"})
        hub.post("s", {"ts": START, "v": 0}, "a")
        hub.flush()
        count = 1
        with place.outage():
            while hub.request("POST", "/v1/streams/s/readings?device=a", noise()).status < 300:
                count += NOISY_READINGS
        wait_until(
            lambda: hub.request("POST", "/v1/streams/s/readings?device=b", {"v": 1}).status < 300
        )
        wait_until(lambda: hub.request("POST", "/v1/flush").status == 200)
        assert (
            count
            <= hub.value("SELECT count(*) FROM s WHERE device = 'a'")
            <= count + NOISY_READINGS
        )

    def test_readers_wait_for_it_and_are_told_nothing_of_it(self, place):
        estate = Estate(place.start_hub())
        hub, consumer = estate.hub, estate.consumer
        estate.consent(estate.house("a"), "temp")
        study = estate.agree(rights=DERIVING)
        output = compute(consumer, averaging(study))
        estate.provider.do("suspend", study)
        for day in range(1, 3):
            estate.post("a", others(day))
            hub.flush()
        hub.restart().flush()
        with place.outage():
            estate.provider.do("resume", study)
            wait_for_stall(consumer, output, "the lake's store")
            query = f"SELECT temp FROM {study}"
            apply(hub, "model", "levels", consumer.token, method="kmeans", query=query)
            told = [
                wait_until(lambda: status_of(hub, "model", "levels").get("fit_error")),
                status_of(hub, "process", output, consumer.token),
                hub.query(f"FROM {study}", consumer.token).detail,
                hub.query(f"FROM {study}_day", consumer.token).detail,
                estate.provider.request("POST", f"/v1/contracts/{study}/preview", {}).detail,
            ]
            for text in map(str, told):
                assert "s store: the hub" in text
                assert "file://" not in text
                assert ".parquet" not in text
            client = Client(hub, consumer.login)
            client.subscribe(f"$replay/all/$weir/feed/{study}/#")
            wait_until(lambda: "a subscriber waits" in hub.output)
        with client:
            assert [json.loads(client.receive().payload)["temp"] for _ in range(2)] == [21, 22]
        wait_for_values(consumer, output, [["a", 21], ["a", 22]])
        wait_until(lambda: "the lake's store" not in str(status_of(hub, "model", "levels")))

    def test_a_receipt_waits_until_it_has_nothing_of_the_subjects(self, place):
        estate = Estate(place.start_hub())
        hub, leaver = estate.hub, estate.house("a")
        estate.provider.succeed(
            "PUT", f"/v1/streams/{estate.stream}/devices?device=a", {"tenant": WORD}
        )
        estate.post("a", theirs(1))
        hub.flush()
        with place.outage():
            reply = estate.provider.request("POST", f"/v1/subjects/{leaver}/erase")
            assert (reply.status, "file://" in reply.detail) == (503, False)
        wait_until(lambda: receipts(estate, leaver)[0]["state"] == "done", "the receipt")
        hub.kill()
        assert place.keys_with(WORD) == set()

    def test_what_rested_on_a_contract_or_a_consent_is_closed_after_a_rebuild(self, place):
        estate = Estate(place.start_hub())
        old, provider, consumer = estate.hub, estate.provider, estate.consumer
        estate.define(mandatory=["temp", "average"], optional=[])
        estate.consent(estate.house("a"))
        study = estate.agree(rights=DERIVING)
        own = compute(provider, averaging(estate.stream))
        taken = compute(consumer, averaging(study))
        watch(old, "total", consumer.token, metric="sum", contract=study, value="temp")
        apply(
            old,
            "model",
            "levels",
            consumer.token,
            method="kmeans",
            query=f"SELECT temp FROM {study}",
        )
        deny = {"effect": "deny", "parties": consumer.name, "actions": "export"}
        provider.succeed("PUT", "/v1/policies/no_exports", deny)
        estate.post("a", others(1))
        wait_for_values(consumer, taken, [["a", 21]])
        old.flush()
        old.kill()

        hub = estate.hub = place.start_hub()
        for party in provider, consumer:
            token = hub.succeed("POST", f"/v1/parties/{party.name}/tokens").json["token"]
            party.hub, party.token = hub, token
        estate.post("a", others(2))
        wait_for_values(provider, own, [["a", 21], ["a", 22]])
        wait_for_stall(consumer, taken, study)
        assert consumer.request("POST", "/v1/sql", {"sql": f"FROM {study}"}).status >= 400
        assert report_of(hub, "total", consumer.token).get("high") in (None, 0)
        wait_until(lambda: "fit_error" in status_of(hub, "model", "levels"))
        assert provider.succeed("GET", "/v1/policies/no_exports").json["effect"] == "deny"
        assert provider.succeed("GET", f"/v1/streams/{own}").json["personal"]
        assert values(consumer, estate.agree(stream=own)) == []
        assert values(consumer, estate.agree(study, rights=DERIVING), "temp") == []
        assert ["a", 22] not in values(consumer, taken)


def stop_unfinished(hub):
    process, hub.process = hub.process, None
    process.terminate()
    try:
        assert process.wait(PATIENCE) == 1
    finally:
        process.kill()
    assert "the next start will finish" in hub.output


def test_a_store_that_hangs_holds_up_no_query_stop_or_start(tmp_path):
    with Silent(tmp_path) as place, contextmanager(closing_hubs)(place):
        hub = place.start_hub("--sql-timeout", "3s")
        hub.declare("s", topic="s/{device}", fields={"v": "int"})
        for v in range(2):
            hub.publish("s/a", {"ts": START + v, "v": v})
            hub.flush()
        with place.outage():
            assert "slow to answer" in hub.query("FROM s").detail
            hub.publish("s/a", {"ts": START, "v": 0})
            stop_unfinished(hub)
            hub.start("--lake", place.url).publish("s/a", {"v": 2})
        wait_until(lambda: hub.request("POST", "/v1/flush").status == 200)
        assert hub.value("SELECT list(v ORDER BY v) FROM s") == [0, 1, 2]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--lake", "ftp://host/lake"], "s3://"),
        (["--lake-cache", "1GB"], "it needs --lake"),
        (["--lake-per-stream"], "it needs --lake"),
    ],
)
def test_wrong_flags_are_refused(tmp_path, flags, complaint):
    assert complaint in weir("serve", "--data", tmp_path, *ANY_PORTS, *flags, status=2).stderr
