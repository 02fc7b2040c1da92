import collections
import contextlib
import itertools
import os
import random
import shutil
import sqlite3
import subprocess
import time

import pytest

import erasing
from deals import Deal
from homes import Estate
from hub import ANY_PORTS, wait_until, weir
from wire import Publisher, Socket

QUOTA_EXCEEDED = 0x97


def declare_streams(hub):
    for name in ["a", "b"]:
        hub.declare(name, topic=name + "/{device}", fields={"n": "int", "ok": {"min": 1}})


def start_publishers(hub, round_number):
    publishers = [Publisher(hub, f"{name}/{round_number}-{i}") for i, name in enumerate("aab")]
    wait_until(lambda: all(publisher.acknowledged for publisher in publishers))
    return publishers


def stored_numbers(hub):
    stored = collections.defaultdict(list)
    for name in ["a", "b"]:
        sql = f"""SELECT topic, list(n ORDER BY n) FROM (
                      SELECT '{name}/' || device AS topic, n FROM {name} UNION ALL
                      SELECT topic, (payload->>'n')::BIGINT FROM {name}_rejects) GROUP BY topic"""
        stored.update(hub.sql(sql))
    return stored


@pytest.mark.parametrize("flags", [["--flush", "20ms", "--log-size", "1MB"], ["--workers", "3"]])
def test_after_kill_9_under_load_each_acknowledged_message_is_there_once(new_hub, flags):
    hub = new_hub.start(*flags)
    declare_streams(hub)
    chance = random.Random(1)
    publishers = []
    for round_number in range(8):
        publishers += start_publishers(hub, round_number)
        time.sleep(chance.uniform(0, 0.25))
        hub.kill()
        for publisher in publishers:
            publisher.join()
        hub.start(*flags)

    stored = stored_numbers(hub)
    assert set(stored) == {publisher.topic for publisher in publishers}
    for publisher in publishers:
        numbers = stored[publisher.topic]
        assert numbers == list(range(len(numbers)))
        assert publisher.acknowledged <= len(numbers) <= publisher.sent
    assert "damaged" not in hub.output


def test_sigterm_under_load_leaves_everything_in_the_lake(hub):
    declare_streams(hub)
    publishers = start_publishers(hub, 0)
    hub.stop()
    shutil.rmtree(hub.data / "log")
    stored = stored_numbers(hub.start())
    for publisher in publishers:
        publisher.join()
        assert stored[publisher.topic][: publisher.acknowledged] == list(
            range(publisher.acknowledged)
        )


def start_with_fault(hub, call, occurrences):
    """strace makes some of each thread's calls on the log's first segment fail."""
    strace = ["strace", "-qq", "-D", "-f", "-o", "/dev/null", "-e", f"trace={call}"]
    if subprocess.run([*strace, "true"], capture_output=True).stderr:
        pytest.skip("processes cannot be traced here")
    fault = [
        "-P",
        hub.data / "log" / f"{1:020}.log",
        "-e",
        f"inject={call}:error=EIO:when={occurrences}",
    ]
    return hub.start(wrapper=[*strace, *fault])


def test_a_passing_read_error_loses_nothing(new_hub):
    hub = start_with_fault(new_hub, "pread64", "2..7")
    for n in range(3):
        hub.publish("a/b", {"n": n})
    assert hub.sql("SELECT n FROM a") == [[0], [1], [2]]
    assert "Input/output error" in hub.output
    hub.kill()  # LeakSanitizer cannot finish under strace


def test_no_sync_means_no_acknowledgement(new_hub):
    hub = start_with_fault(new_hub, "fdatasync", "3")
    with Socket(hub) as client:
        assert [client.publish("a/b", [{"n": n}]) for n in range(3)] == [[0], [0], [None]]
    with Socket(hub) as client:
        assert client.publish("a/b", [{"n": 3}]) == [0x80]
    assert hub.request("POST", "/v1/streams/a/readings", {}).status == 503
    assert hub.request("GET", "/healthz").status == 503
    assert hub.sql("SELECT n FROM a") == [[0], [1]]
    hub.crash_and_restart().publish("a/b", {"n": 4})
    assert hub.sql("SELECT n FROM a WHERE n <> 2") == [[0], [1], [4]]


def test_with_a_sync_interval_queries_still_see_all_that_was_acknowledged(new_hub):
    hub = new_hub.start("--sync", "1h")
    with Socket(hub) as client:
        assert [client.publish("a/b", [{"n": n}]) for n in range(50)] == [[0]] * 50
    assert hub.metric("log_syncs_total") == 0
    assert hub.value("SELECT count(*) FROM a") == 50


def test_the_log_is_trimmed_only_behind_the_lake(new_hub):
    hub = new_hub.start("--log-size", "1MB", "--flush", "1h")
    with Socket(hub) as client:
        for _ in range(40):
            assert set(client.publish("a/b", [{"pad": "x" * 1000}] * 100)) == {0}
    hub.crash_and_restart()
    assert hub.metric("log_bytes") > 4_000_000
    hub.flush()
    wait_until(lambda: hub.metric("log_bytes") <= 1 << 20)
    assert hub.crash_and_restart().value("SELECT count(*) FROM a") == 4000


def test_a_damaged_log_is_reported_and_the_rest_is_kept(hub):
    for n in range(3):
        hub.publish("a/b", {"marker": f"message-{n}"})
    hub.kill()
    [segment] = hub.data.glob("log/*.log")
    segment.write_bytes(segment.read_bytes().replace(b"message-1", b"massage-1"))
    hub.start()
    assert hub.sql("SELECT marker FROM a") == [["message-0"], ["message-2"]]
    assert "positions 2 to 2" in hub.output
    [copy] = hub.data.glob("log/damaged/*")
    assert b"massage-1" in copy.read_bytes()


def test_a_missing_segment_is_reported(hub):
    hub.publish("a/b", {"n": 1})
    hub.kill()
    [segment] = hub.data.glob("log/*.log")
    hub.start().kill()
    segment.unlink()
    assert hub.start().metric("log_damaged_ranges_total") == 1
    assert "positions 1 to 1" in hub.output


def test_a_table_that_cannot_be_written_holds_up_no_other_and_can_be_deleted(hub):
    for name in ["broken", "sound"]:
        hub.publish(f"{name}/a", {"n": 1})
    hub.sql("FROM sound")
    (hub.data / "lake" / "broken").write_text("a file, where its directory should be")
    assert '"broken"' in hub.request("POST", "/v1/flush").detail
    assert list(hub.data.glob("lake/sound/*.parquet"))
    assert hub.value("SELECT count(*) FROM broken") == 1
    hub.succeed("DELETE", "/v1/streams/broken")
    assert {name[:5] for [name] in hub.crash_and_restart().sql("SHOW TABLES")} == {"sound"}


def test_files_that_cannot_be_removed_do_not_keep_their_streams_name(new_hub):
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    hub = new_hub.start(wrapper=as_a_user)
    hub.publish("x/a", {"n": 1})
    hub.flush()
    (hub.data / "lake" / "x").chmod(0o555)
    hub.publish("x/a", {"n": 2})
    hub.succeed("DELETE", "/v1/streams/x")
    hub.publish("x/a", {"n": 3})
    hub.flush()
    assert hub.sql("SELECT n FROM x") == [[3]]
    [remains] = hub.data.glob("lake/_deleted-*")
    remains.chmod(0o755)
    assert hub.crash_and_restart().sql("SELECT n FROM x") == [[3]]
    assert not remains.exists()


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def raise_catalogue_version(data):
    with contextlib.closing(sqlite3.connect(data / "catalog.db")) as database:
        database.execute("PRAGMA user_version = 6")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (raise_catalogue_version, "catalogue format 6"),
        (lambda data: (data / "lake" / "_weir_format").write_text("3\n"), "lake format 3"),
    ],
)
def test_a_newer_format_is_refused_untouched(hub, change, cause):
    hub.post("s", {"n": 1})
    hub.stop()
    change(hub.data)
    before = contents(hub.data)
    assert cause in weir("serve", "--data", hub.data, *ANY_PORTS, status=1).stderr
    assert contents(hub.data) == before


def test_a_lake_without_its_catalogue_is_left_alone(hub):
    hub.post("s", {"n": 1})
    hub.stop()
    (hub.data / "catalog.db").unlink()
    before = contents(hub.data / "lake")
    assert (
        "restore the catalog.db" in weir("serve", "--data", hub.data, *ANY_PORTS, status=1).stderr
    )
    assert contents(hub.data / "lake") == before


def fill(path):
    with contextlib.suppress(OSError), path.open("ab", buffering=0) as file:
        while file.write(bytes(1 << 20)):
            pass


def test_an_erasure_waits_for_room_on_the_disk(small_disk, new_hub):
    new_hub.data, ballast = small_disk / "data", small_disk / "ballast"
    estate = Estate(new_hub.start())
    subject = estate.house("a")
    erasing.send(estate, ("a", erasing.theirs(1)), ("b", erasing.others(1)), retain=True)
    kept = erasing.rows(estate, where="device = 'b'")
    new_hub.flush()
    fill(ballast)
    os.truncate(ballast, ballast.stat().st_size - (8 << 20))
    reply = estate.provider.request("POST", f"/v1/subjects/{subject}/erase")
    assert (reply.status, "will go on by itself" in reply.detail) == (503, True)
    new_hub.crash_and_restart()
    ballast.unlink()
    wait_until(lambda: erasing.receipts(estate, subject)[0]["state"] == "done", "the receipt")
    assert erasing.receipts(estate, subject)[0]["retained"] == 1
    erasing.assert_no_trace(estate)
    assert erasing.rows(estate) == kept


def test_a_really_full_disk(small_disk, new_hub):
    hub = new_hub
    hub.data = small_disk / "data"
    hub.start()
    hub.publish("a/b", {"pad": ""})
    hub.sql("FROM a")
    fill(small_disk / "ballast")
    with Socket(hub) as client:
        # The reserve lets the catalogue take a new stream, which this needs.
        assert client.publish("new/b", [{}]) == [0]
        assert hub.value("SELECT count(*) FROM new") == 1
        (small_disk / "ballast").unlink()
        wait_until(lambda: hub.request("GET", "/healthz").status == 200)
        reasons = []
        while QUOTA_EXCEEDED not in reasons:
            reasons += client.publish("a/b", [{"pad": "x" * 10000}] * 100)
    expected = 1 + reasons.count(0)
    assert set(reasons) == {0, QUOTA_EXCEEDED}
    assert hub.request("GET", "/healthz").status == 503
    assert hub.request("POST", "/v1/streams/a/readings", {}).status == 503
    assert hub.value("SELECT count(*) FROM a") == expected

    hub.kill()
    fill(small_disk / "ballast")
    hub.start()
    assert hub.value("SELECT count(*) FROM a") == expected

    subprocess.run(["mount", "-o", "remount,size=400m", small_disk], check=True)
    wait_until(lambda: hub.request("GET", "/healthz").status == 200)
    hub.publish("a/b", {"pad": ""})
    assert hub.restart().value("SELECT count(*) FROM a") == expected + 1


def test_quality_waits_out_a_full_disk(small_disk, new_hub):
    hub = new_hub
    hub.data = small_disk / "data"
    deal = Deal(hub.start(), every="1h")
    terms = {"devices": ["a", "mute"], "quality": {"availability": 50, "window": "200ms"}}
    name = deal.agree(**terms)
    deal.agree(name, **terms, price={"amount": 1, "currency": "EUR", "per": "message"})
    first = deal.consumer.succeed("GET", f"/v1/contracts/{name}/statements").json["items"][0]

    def trail():
        report = deal.consumer.succeed("GET", f"/v1/contracts/{name}/quality?limit=1000").json
        windows = report["windows"]
        assert all(one["until"] == other["from"] for one, other in itertools.pairwise(windows))
        samples = sum(window["devices"]["a"]["samples"] for window in windows)
        assert samples == report["total"]["devices"]["a"]["samples"]
        assert samples == hub.value(f"SELECT count(*) FROM {deal.stream}")
        return [window for window in windows if not window["open"]]

    def fill_until_saving_fails():
        before = len(hub.output)
        wait_until(lambda: fill(small_disk / "ballast") or "wait to be" in hub.output[before:])

    deal.post("a", {"temp": 1})
    stored = wait_until(trail)
    fill_until_saving_fails()
    deal.provider.request("POST", f"/v1/streams/{deal.stream}/readings?device=a", {"temp": 2})
    assert trail()[: len(stored)] == stored

    hub.kill()
    fill(small_disk / "ballast")
    hub.start()
    fill_until_saving_fails()
    unsaved = trail()
    assert unsaved[: len(stored)] == stored
    time.sleep(0.5)
    assert trail() == unsaved
    listed = deal.consumer.succeed("GET", f"/v1/contracts/{name}/statements").json
    assert listed["items"] == [first] and "full" in listed["delayed"]
    assert "open statement is left out" in deal.consumer.run("contract", "statements", name).stderr

    (small_disk / "ballast").unlink()
    wait_until(lambda: hub.request("GET", "/healthz").status == 200)
    deal.post("a", {"temp": 3})
    wait_until(lambda: len(trail()) > len(unsaved))
    deal.provider.do("terminate", name)
    hub.restart()
    windows = trail()
    assert windows[: len(unsaved)] == unsaved
    items = deal.consumer.succeed("GET", f"/v1/contracts/{name}/statements").json["items"]
    counted = sum(statement["violation_count"] for statement in items)
    assert counted == sum(window["violation_count"] for window in windows)
