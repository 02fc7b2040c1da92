"""What holds of a lake wherever it is kept. A test class takes these in, and gives a `place`."""

import itertools
import json
import shutil
from contextlib import ExitStack

import pytest

from computing import apply, wait_for_rows
from deals import Deal
from erasing import MOVED, NUMBER, WORD, erase, others, theirs
from homes import Estate
from hub import ANY_PORTS, close, wait_until, weir
from wire import Client, Publisher

START = 1_767_225_600  # the first midnight of 2026


def closing_hubs(place):
    """The body of a fixture."""
    yield place
    with ExitStack() as stack:
        for hub in place.hubs:
            stack.callback(close, hub)


def fill(hub, flushes, stream="s", start=0):
    """A file for each day, with three devices' readings and a counter."""
    for day in range(start, start + flushes):
        hub.post(stream, [reading(day, device) for device in range(3)])
        hub.flush()


def reading(day, device):
    return {"ts": START + 86400 * day + device, "device": f"d{device}", "v": day, "kwh": 10 + day}


def declare(hub, stream="s"):
    hub.declare(stream, device="device", fields={"v": "int", "kwh": {"kind": "counter"}})


def everything(hub, stream="s"):
    tables = ["", "_rejects", "_minute", "_hour", "_day"]
    shown = [hub.sql(f"FROM {stream}{table} ORDER BY ALL") for table in tables]
    return [*shown, hub.succeed("GET", f"/v1/streams/{stream}/devices").json]


def refusal(hub, *flags):
    words = ["serve", "--data", hub.data, *ANY_PORTS, *flags]
    return weir(*words, status=1, env=hub.environment).stderr


class AnyLake:
    def test_what_is_flushed_is_a_delta_table_there_and_outlasts_the_log(self, place):
        hub = place.start_hub()
        declare(hub)
        fill(hub, 5)
        hub.post("s", {"device": "d0", "v": "much"})
        hub.flush()
        assert place.select("s", "count(*), sum(v)") == [15, 30]
        assert place.select("s_rejects", "count(*)") == [1]
        before = everything(hub)
        hub.kill()
        shutil.rmtree(hub.data / "log")
        assert everything(hub.start(*hub.flags)) == before
        assert hub.value("SELECT sum(kwh_delta) FROM s_day") == 12

    def test_a_tail_gets_there_by_age(self, place):
        place.start_hub("--flush", "50ms").publish("a/b", {"n": 1})
        wait_until(lambda: place.keys("a/_delta_log/00000000000000000000.json"))
        assert place.select("a", "sum(n)") == [1]

    def test_nothing_is_lost_when_the_store_and_the_hub_stop_under_load(self, place):
        hub = place.start_hub("--flush", "100ms", "--log-size", "1MB")
        hub.declare("a", topic="a/{device}", fields={"n": "int", "ok": {"min": 1}})
        publishers = [Publisher(hub, f"a/{n}", limit=10_000_000, pause=0.01) for n in range(2)]
        wait_until(lambda: place.keys("a/_delta_log/"), "the first commit")

        def let_run():
            goal = publishers[-1].acknowledged + 4000
            files = hub.metric("lake_files_written_total")
            wait_until(lambda: publishers[-1].acknowledged >= goal, "ingest")
            wait_until(lambda: hub.metric("lake_files_written_total") > files + 2, "files")

        with place.outage():
            let_run()
            hub.crash_and_restart()
            publishers.append(Publisher(hub, "a/later", limit=10_000_000, pause=0.01))
            let_run()
        let_run()
        hub.crash_and_restart()
        hub.flush()
        both = "SELECT 'a/' || device AS topic, n FROM a UNION ALL "
        both += "SELECT topic, (payload->>'n')::BIGINT FROM a_rejects"
        counts = "topic, [count(*), count(DISTINCT n), max(n) + 1]"
        stored = dict(hub.sql(f"SELECT {counts} FROM ({both}) GROUP BY topic"))
        for publisher in publishers:
            publisher.join()
            [count] = set(stored[publisher.topic])
            assert publisher.acknowledged <= count <= publisher.sent
        # A merge may come between reading the log and reading its files.
        hub.stop()
        theirs = place.select("a", "count(*), sum(n)")
        assert hub.start(*hub.flags).sql("SELECT count(*), sum(n) FROM a") == [theirs]

    def test_merged_files_take_the_place_of_small_ones(self, place):
        hub = place.start_hub()
        declare(hub)
        fill(hub, 34)
        wait_until(lambda: len(place.parquet_files("s")) < 10, "a merge")
        assert hub.sql("SELECT count(*), sum(v) FROM s") == [[102, 3 * sum(range(34))]]
        assert hub.value("SELECT sum(kwh_delta) FROM s_hour") == 99
        wait_until(lambda: place.keys("s/_delta_log/_last_checkpoint"), "a checkpoint")
        hub.stop()
        assert place.select("s", "count(*)") == [102]

    def test_late_readings_are_checked_against_old_files(self, place):
        hub = place.start_hub()
        declare(hub)
        fill(hub, 2)
        fill(hub, 2, start=3)
        hub.restart()
        reply = hub.post("s", [reading(0, 1), reading(2, 1)])
        assert (reply["stored"], reply["duplicates"]) == (1, 1)
        rises = "SELECT list(kwh_delta ORDER BY ts) FROM s_day WHERE device = 'd1' AND v_max > 0"
        assert hub.value(rises) == [1, 1, 1, 1]

    def test_a_consumer_reads_old_files_through_its_contract(self, place):
        deal = Deal(place.start_hub())
        for day in range(1, 5):
            deal.post("a", others(day))
            deal.post("b", others(day))
            deal.hub.flush()
        study = deal.agree(history="all", devices=["a"], fields=["temp"])
        assert deal.consumer.sql(f"SELECT count(*), sum(temp) FROM {study}") == [[4, 90]]
        days = f"SELECT sum(n), sum(temp_sum) FROM {study}_day WHERE device = 'a'"
        assert deal.consumer.sql(days) == [[4, 90]]

    def test_a_subscriber_that_was_away_is_served_from_old_files(self, place):
        hub = place.start_hub()
        declare(hub)
        with Client(hub, name="away", keeps=True) as client:
            client.subscribe("$weir/stream/s/#")
        fill(hub, 4)
        with Client(hub.restart(), name="away", keeps=True) as client:
            heard = [json.loads(client.receive().payload)["v"] for _ in range(12)]
        assert heard == sorted(3 * list(range(4)))

    def test_old_readings_expire(self, place):
        hub = place.start_hub()
        declare(hub)
        fill(hub, 2)
        fields = {"v": "int", "kwh": {"kind": "counter"}}
        hub.declare("s", device="device", fields=fields, keep={"raw": "1h"})
        wait_until(lambda: not place.parquet_files("s"), "retention")
        assert hub.sql("SELECT count(*), (SELECT sum(n) FROM s_day) FROM s") == [[0, 6]]

    def test_an_erasure_leaves_no_trace(self, place):
        estate = Estate(place.start_hub())
        leaver = estate.house("a", until=MOVED)
        for day in range(1, 13):
            estate.post("a", theirs(day))
            estate.post("b", others(day))
            estate.hub.flush()
        wait_until(lambda: place.keys(f"{estate.stream}/_delta_log/_last"), "a checkpoint")
        assert erase(estate, leaver)["readings"] == 12
        estate.hub.kill()
        assert place.keys_with(WORD, NUMBER) == set()
        assert place.select(estate.stream, "count(*), min(device)") == [12, "b"]

    def test_a_deleted_stream_gives_way_to_a_namesake(self, place):
        hub = place.start_hub()
        hub.post("s", {"word": WORD})
        hub.flush()
        with place.outage():
            hub.succeed("DELETE", "/v1/streams/s")
            hub.post("s", [{"v": 1}, {"v": 2}])
            hub.crash_and_restart()
        hub.flush()
        assert place.select("s", "count(*), sum(v)") == [2, 3]
        assert place.keys_with(WORD) == set()


class LakeInStore(AnyLake):
    def test_a_query_fetches_only_what_it_needs_through_a_bounded_cache(self, place):
        hub = place.new_hub().start(
            "--lake", place.url, "--lake-cache", "16KB", "--merge-span", "1h"
        )
        hub.declare("s", fields={"v": "int"})
        for day in range(20):
            hub.post("s", [{"ts": START + 86400 * day + n, "v": n * n} for n in range(500)])
            hub.flush()
        hub.restart()
        hub.flush()
        days = itertools.cycle(range(1, 21))

        def count_fetches_for_a_day():
            one_day = f"SELECT count(*) FROM s WHERE ts::DATE = '2026-01-{next(days):02}'"
            before = hub.metric("store_fetches_total")
            assert hub.value(one_day) == hub.value(one_day) == 500
            return hub.metric("store_fetches_total") - before

        # A merge of rollups fetches files too.
        wait_until(lambda: count_fetches_for_a_day() == 1, "a query that fetches one file, once")
        assert hub.value("SELECT count(*) FROM s AS a JOIN s AS b USING (ts)") == 10_000
        hub.stop()
        held = sum(path.stat().st_size for path in hub.data.glob("lake/s/*.parquet"))
        stored = sum(len(place.read(f"s/{name}")) for name in place.parquet_files("s"))
        assert held <= 16 * 1024 < stored / 2

    def test_while_it_is_down_callers_are_told_and_the_rest_goes_on(self, place):
        hub = place.start_hub()
        declare(hub)
        fill(hub, 2)
        apply(
            hub, "process", "twice", input="s", lua="function process(r) return {w = 2 * r.v} end"
        )
        with place.outage():
            hub.post("s", reading(5, 0))
            wait_for_rows(hub, "twice", 1)
            for reply in hub.request("POST", "/v1/flush"), hub.query("FROM s"):
                assert reply.status == 503
                assert "the lake's store" in reply.detail
            assert hub.value("SELECT v FROM s WHERE ts > '2026-01-04'") == 5
            assert hub.metric("store_failing") == 1
            assert hub.metric("store_waiting_files") > 0
        wait_until(lambda: hub.metric("store_failing") == 0, "the hub to catch up by itself")
        assert place.select("s", "count(*)") == [7]
        wait_until(lambda: hub.metric("store_waiting_files") == 0)

    def test_a_late_reading_waits_for_it_in_the_log_and_holds_up_no_publisher(self, place):
        hub = place.start_hub()
        hub.declare("s", topic="s/{device}", fields={"v": "int"})
        for day in range(3):
            hub.publish("s/a", {"ts": START + 86400 * day, "v": day})
            hub.flush()
        with place.outage():
            hub.publish("s/a", {"ts": START, "v": 0})
            wait_until(lambda: "until a late reading can be checked" in hub.output)
            # More than the log lets the refinery fall behind by.
            hub.publish("s/b", *[{"v": n, "pad": "x" * 500_000} for n in range(80)])
        wait_until(lambda: "into their tables again" in hub.output)
        assert hub.sql("SELECT device, count(*) FROM s GROUP BY 1 ORDER BY 1") == [
            ["a", 3],
            ["b", 80],
        ]

    def test_a_new_hub_is_rebuilt_from_it_alone(self, place):
        old = place.start_hub("--merge-span", "1h")
        declare(old)
        fill(old, 12)
        old.succeed("PUT", "/v1/streams/s/devices?device=d1", {"room": "kitchen"})
        estate = Estate(old)
        leaver = estate.consent(estate.house("a"))
        estate.post("a", theirs(1))
        estate.agree()
        hook = "http://127.0.0.1:9/secret-hook"
        apply(old, "rule", "high", input="s", when="v > 50", notify=[hook])
        old.flush()
        before = everything(old)
        old.kill()
        assert place.keys_with("secret-hook", old.token) == set()

        hub = place.start_hub()
        assert everything(hub) == before
        assert hub.query("SELECT 1", estate.provider.token).status == 401
        assert hub.succeed("GET", "/v1/contracts").json["items"] == []
        stream = hub.succeed("GET", f"/v1/streams/{estate.stream}").json
        assert (stream["owner"], stream["personal"]) == (estate.provider.name, True)
        assert hub.post("s", [reading(3, 0), reading(60, 0)])["duplicates"] == 1
        wait_for_rows(hub, "high", 1)
        assert hub.value("SELECT arg_max(v, _position) FROM s") == 60
        assert hub.succeed("POST", f"/v1/subjects/{leaver}/erase").json["readings"] == 1
        hub.flush()
        hub.stop()
        assert place.select("s", "count(*)") == [37]
        assert "taken over" in refusal(old, *place.flags())

    def test_a_running_hub_keeps_its_lake_and_one_that_is_replaced_stops_writing(self, place):
        old = place.start_hub()
        old.post("s", {"v": 1})
        old.flush()
        assert "a running hub has that lake" in refusal(place.new_hub(), *place.flags())
        new = place.replace(old)
        old.post("s", {"v": 20})
        assert old.request("POST", "/v1/flush").status == 503
        assert "taken over" in old.output
        new.post("s", {"v": 300})
        new.flush()
        assert place.select("s", "sum(v)") == [301]

    def test_a_lake_moves_into_it_from_the_disk(self, place):
        hub = place.new_hub().start()
        declare(hub)
        fill(hub, 3)
        before = everything(hub)
        hub.stop().start(*place.flags()).flush()
        assert list(hub.data.glob("lake/s/*.parquet")) == []
        assert place.select("s", "count(*)") == [9]
        assert everything(hub) == before
        assert f"give --lake {place.url.rstrip('/')}" in refusal(hub.stop())

    def test_each_stream_can_have_a_container(self, place):
        hub = place.start_hub("--lake-per-stream")
        for stream in "heat", "wind":
            declare(hub, stream)
            fill(hub, 2, stream)
        before = everything(hub, "heat")
        assert place.keys() == place.keys("_weir/")
        assert {key.split("/")[0] for key in place.stream_keys("heat")} == {"heat", "_rollups"}
        hub.succeed("DELETE", "/v1/streams/wind")
        hub.flush()
        hub.kill()
        assert place.stream_keys("wind") == []
        assert everything(place.start_hub(), "heat") == before

    def test_a_replaced_file_stays_a_while_for_other_readers_unless_it_is_erased(self, place):
        estate = Estate(place.new_hub().start("--lake", place.url))
        leaver = estate.house("a")
        for day in range(1, 3):
            estate.post("a", theirs(day))
            estate.hub.flush()
        files = place.parquet_files(estate.stream)
        estate.declare(personal=True, keep={"raw": "1h"})
        wait_until(lambda: not place.delta_files(estate.stream), "retention")
        wait_until(lambda: not list(estate.hub.data.glob(f"lake/{estate.stream}/*.parquet")))
        estate.hub.flush()
        assert place.parquet_files(estate.stream) == files
        erase(estate, leaver)
        assert place.parquet_files(estate.stream) == set()

    def test_someone_elses_folder_is_left_alone(self, place):
        hub = place.start_hub()
        place.write("sales/part-0001.parquet", b"theirs")
        hub.post("sales", {"v": 1})
        hub.post("other", {"v": 2})
        assert hub.request("POST", "/v1/flush").status == 503
        assert "which this hub did not write" in hub.output
        assert place.select("other", "sum(v)") == [2]
        assert hub.value("SELECT v FROM sales") == 1
        hub.succeed("DELETE", "/v1/streams/sales")
        hub.flush()
        assert place.keys("sales/") == ["sales/part-0001.parquet"]

    @pytest.mark.parametrize("stream", ["s", "newer"])
    def test_an_old_copy_of_the_data_directory_changes_nothing(self, place, stream):
        hub = place.start_hub()
        hub.post("s", {"v": 1})
        copy = place.new_hub()
        shutil.copytree(hub.stop().data, copy.data)
        hub.start(*hub.flags).post(stream, {"v": 2})
        hub.stop()
        before = place.contents()
        copy.start(*place.flags()).post("s", {"v": 3})
        assert copy.request("POST", "/v1/flush").status == 503
        assert f'more of the table "{stream}" than the catalogue lists' in copy.output
        assert place.contents() == before
