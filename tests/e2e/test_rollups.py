"""Minute, hour and day tables, against the same aggregates over the readings."""

import itertools
import json
import random
import time
from datetime import UTC, datetime, timedelta

import pytest

from hub import wait_until

SPRING = datetime(2025, 3, 29, 20, tzinfo=UTC)  # London's clocks go forward five hours later
FIELDS = {"t": "float", "k": "int", "lat": "float", "lon": "float", "e": {"kind": "counter"}}

RISES = """
    SELECT *, CASE WHEN base IS NULL THEN 0 WHEN e >= base THEN e - base
                   WHEN e < base / 10 THEN e ELSE 0 END AS rise
    FROM (SELECT *, CASE WHEN one = 0 AND two > 0 AND e >= two / 10 THEN two ELSE one END AS base
          FROM (SELECT *, lag(e) OVER w AS one, lag(e, 2) OVER w AS two FROM {stream}
                WINDOW w AS (PARTITION BY device, e IS NULL ORDER BY ts, _position)))"""


def aggregate(stream, tier, zone):
    """What a rollup must be, worked out from the readings by SQL alone."""
    bucket = f"date_trunc('{tier}', ts)"
    if tier == "day":
        bucket = f"date_trunc('day', ts AT TIME ZONE '{zone}') AT TIME ZONE '{zone}'"

    def last(field, condition):
        return f"last({field} ORDER BY ts, _position) FILTER ({condition} IS NOT NULL)"

    columns = [
        f"count({f}), sum({f}), min({f}), max({f}), avg({f}), {last(f, f)}" for f in FIELDS
    ] + ["sum(rise) FILTER (e IS NOT NULL)", last("lat", "lat + lon"), last("lon", "lat + lon")]
    return (
        f"SELECT {bucket}, device, count(*), {', '.join(columns)}"
        f" FROM ({RISES.format(stream=stream)}) GROUP BY 1, 2 ORDER BY 1, 2"
    )


def check_rollups(hub, stream, zone):
    for tier in ["minute", "hour", "day"]:
        expected = hub.sql(aggregate(stream, tier, zone))
        actual = hub.sql(f"FROM {stream}_{tier} ORDER BY ts, device")
        assert len(actual) == len(expected) > 0
        for got, wanted in zip(actual, expected, strict=True):
            assert got == pytest.approx(wanted, abs=1e-6), tier


def random_readings(generator, count):
    for _ in range(count):
        step = generator.choice([7, 600, 3 * 3600])
        when = SPRING + timedelta(seconds=step * generator.randrange(40))
        reading = {
            "t": round(generator.uniform(-5, 30), 2),
            "k": generator.randrange(-9, 9),
            "lat": generator.uniform(50, 60),
            "lon": generator.uniform(-5, 5),
            "e": generator.choice([0, 0, 3, 90, 100, 110.5, 2000]),
        }
        kept = {name: value for name, value in reading.items() if generator.random() < 0.8}
        yield {"ts": when.isoformat(), "device": generator.choice("abc"), **kept}


@pytest.mark.parametrize("zone", ["UTC", "Europe/London", "Asia/Kathmandu"])
def test_rollups_equal_the_aggregates_of_the_readings(hub, zone):
    generator = random.Random(zone)
    hub.declare("s", time={"zone": zone}, fields=FIELDS)
    for event in [None, hub.flush, None, hub.crash_and_restart, hub.flush, hub.restart, None]:
        hub.post("s", list(random_readings(generator, 60)))
        if event:
            event()
        check_rollups(hub, "s", zone)


def test_rollups_follow_a_new_zone_and_a_new_counter(hub):
    generator = random.Random(1)
    hub.declare("s", fields=FIELDS | {"e": "float"})
    hub.post("s", list(random_readings(generator, 200)))
    hub.declare("s", time={"zone": "America/New_York"}, fields=FIELDS)
    hub.post("s", list(random_readings(generator, 50)))
    check_rollups(hub, "s", "America/New_York")
    hub.restart()
    check_rollups(hub, "s", "America/New_York")


def test_days_begin_at_local_midnight_whatever_their_length(shared_hub):
    shared_hub.declare("local", time={"zone": "Europe/London"})
    start = datetime(2025, 3, 29, tzinfo=UTC)
    hours = [*range(71), *range(210 * 24 - 1, 213 * 24)]
    shared_hub.post("local", [{"ts": (start + timedelta(hours=n)).isoformat()} for n in hours])
    assert shared_hub.sql("SELECT ts, n FROM local_day ORDER BY ts") == [
        ["2025-03-29T00:00:00Z", 24],
        ["2025-03-30T00:00:00Z", 23],
        ["2025-03-30T23:00:00Z", 24],
        ["2025-10-24T23:00:00Z", 24],
        ["2025-10-25T23:00:00Z", 25],
        ["2025-10-27T00:00:00Z", 24],
    ]


names = (f"meter{n}" for n in itertools.count())


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(
    ("values", "deltas"),
    [
        ([100, 103, 110], [0, 3, 7]),
        ([100, 4, 9], [0, 4, 5]),  # a reset
        ([100, 60, 65], [0, 0, 5]),  # another meter
        ([100, 0, 102], [0, 0, 2]),  # a failed read
        ([100, 0, 2], [0, 0, 2]),
        ([2**53, 2**53 + 1, 2**53 + 4], [0, 1, 3]),
    ],
)
def test_a_counters_delta(shared_hub, values, deltas, backwards):
    name = next(names)
    shared_hub.declare(name, fields={"e": {"type": "int", "kind": "counter"}})
    readings = [{"ts": 1700000000 + 3600 * n, "e": value} for n, value in enumerate(values)]
    for reading in reversed(readings) if backwards else readings:
        shared_hub.post(name, reading)
    rows = shared_hub.sql(f"SELECT e_delta, e_last FROM {name}_hour ORDER BY ts")
    assert rows == [list(pair) for pair in zip(deltas, values, strict=True)]


def test_a_filter_on_a_rollup_sees_whole_buckets(shared_hub):
    hub = shared_hub
    for day, device, value in [(0, "a", 1), (0, "a", 9), (1, "it's", 5), (300, "z", 7)]:
        hub.post("parts", {"ts": 1600000000 + day * 86400 + value, "device": device, "v": value})
        hub.flush()
    hub.post("parts", {"ts": 1600000005, "device": "a", "v": 2})
    assert hub.sql("SELECT device, n, v_avg FROM parts_day WHERE v_min = 1") == [["a", 3, 4]]
    assert hub.sql("SELECT n FROM parts_day WHERE v_max < 3") == []
    either = "SELECT sum(n) FROM parts_minute WHERE device = 'it''s' OR ts > '2021-01-01'"
    assert hub.value(either) == 2
    assert (
        hub.value("SELECT n FROM parts_day WHERE ts = '2020-09-13' AND device IN ('a', 'b')") == 3
    )
    reply = hub.query("SELECT v_last FROM parts_hour WHERE device = 'z'").json
    assert (reply["rows"], reply["stats"]["files_read"]) == ([[7]], 1)


def test_another_party_cannot_see_them(shared_hub):
    shared_hub.post("private", {"v": 1})
    token = shared_hub.add_party("outsider")
    assert shared_hub.query("FROM private_day", token).status == 400


def test_rollups_and_devices_outlive_their_readings(hub):
    fields = {"e": {"kind": "counter"}}
    hub.declare("s", fields=fields)
    now = int(time.time())
    old = [{"ts": now - 86400 * days, "e": 1000 - days} for days in (50, 45, 40)]
    hub.post("s", old, "gone")
    hub.post("s", [*old, {"ts": now, "e": 1000}], "here")
    hub.declare("s", fields=fields, keep={"raw": "30d", "minute": "48d"})
    wait_until(lambda: hub.value("SELECT count(*) FROM s") == 1)
    wait_until(lambda: len(list(hub.data.glob("lake/s/*.parquet"))) == 1)

    hub.restart()
    assert "too old" in hub.post("s", old[0], "here")["errors"][0]["reason"]
    hub.post("s", {"ts": now, "e": 1001}, "gone")
    totals = "SELECT device, sum(n), sum(e_delta) FROM s_{} GROUP BY 1 ORDER BY 1"
    assert hub.sql(totals.format("day")) == [["gone", 4, 51], ["here", 4, 50]]
    assert hub.sql(totals.format("minute")) == [["gone", 3, 51], ["here", 3, 50]]

    # Only the buckets that still have their readings can be made again.
    hub.declare("s", fields=fields, keep="30d", time={"zone": "Asia/Tokyo"})
    assert hub.sql(totals.format("day")) == [["gone", 4, 51], ["here", 4, 50]]


@pytest.mark.parametrize(
    ("keep", "cause"),
    [({"raw": 30}, "needs a unit"), ({"week": "1d"}, "week"), ("soon", "soon")],
)
def test_a_wrong_keep_is_refused(shared_hub, keep, cause):
    assert cause in shared_hub.request("PUT", "/v1/streams/k", json.dumps({"keep": keep})).detail


def test_each_device_has_the_location_that_it_sends(shared_hub):
    shared_hub.post("fleet", {"gps": {"lat": 1, "lon": 2}}, "a")
    shared_hub.post("fleet", {"latitude": 3, "lng": 4}, "b")
    assert shared_hub.sql("SELECT lat, lon FROM fleet_day ORDER BY device") == [[1, 2], [3, 4]]


def test_a_damaged_file_is_named_as_the_cause_and_can_expire(hub):
    for days in (100, 0):
        hub.post("s", {"ts": int(time.time()) - 86400 * days, "v": 1})
        hub.flush()
    (hub.data / "lake" / "s" / "part-0000000000.parquet").write_text("damaged")
    hub.declare("s", time={"zone": "Asia/Tokyo"})
    assert "cannot be made again" in hub.query("FROM s_day").detail
    assert "part-0000000000.parquet" in hub.output
    hub.declare("s", time={"zone": "Asia/Tokyo"}, keep="30d")
    assert hub.value("SELECT sum(n) FROM s_day") == 2


def test_readings_expire_without_waiting_for_a_flush(shared_hub):
    shared_hub.declare("brief", keep="1s")
    assert shared_hub.post("brief", {"v": 1})["stored"] == 1
    wait_until(lambda: shared_hub.value("SELECT count(*) FROM brief") == 0)
    assert shared_hub.value("SELECT v_last FROM brief_day") == 1
