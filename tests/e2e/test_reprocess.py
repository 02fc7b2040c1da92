"""Running logged messages through a corrected stream."""

import itertools
import json
import threading
import time
from datetime import UTC, datetime

from hub import wait_until

STRICT = {"topic": "rooms/{device}", "fields": {"t": {"from": "temp", "max": 30}}}
LENIENT = {"topic": "rooms/{device}", "fields": {"t": {"from": "temp", "min": 15}}}


def reprocess(hub, stream, since="all", token=None):
    return hub.request("POST", f"/v1/streams/{stream}/reprocess", {"since": since}, token)


def test_rejects_become_readings_and_readings_rejects(hub):
    hub.declare("rooms", **STRICT)
    resent = {"ts": 1700000000, "temp": 20}
    hub.publish("rooms/a", {"temp": 10}, resent, resent, {"temp": 40}, {"temp": 40})
    hub.post("rooms", {"temp": 50}, "b")
    hub.declare("rooms", **LENIENT)
    for replaced in (2, 4):
        said = hub.run("reprocess", "rooms", "--since", "1h").stdout
        assert said == (f"messages 6, stored 4 in place of {replaced}, duplicates 1, rejected 1\n")
        assert hub.sql("SELECT t FROM rooms ORDER BY _position") == [[20], [40], [40], [50]]
        assert hub.sql("SELECT payload FROM rooms_rejects") == [['{"temp": 10}']]
        assert hub.sql("SELECT sum(n), min(t_min), max(t_max) FROM rooms_day") == [[4, 20, 50]]
        hub.crash_and_restart()
    assert hub.post("rooms", resent, "a")["duplicates"] == 1


def test_only_messages_since_the_time_are_touched(hub):
    hub.declare("rooms", **STRICT)
    hub.publish("rooms/a", {"temp": 10}, {"temp": 41})
    since = datetime.now(UTC).isoformat()
    hub.publish("rooms/a", {"temp": 11}, {"temp": 42})
    hub.declare("rooms", **LENIENT)
    assert reprocess(hub, "rooms", since).json["messages"] == 2
    assert hub.sql("SELECT t FROM rooms ORDER BY t") == [[10], [42]]
    assert hub.sql("SELECT payload::JSON->>'temp' FROM rooms_rejects ORDER BY 1") == [
        ["11"],
        ["41"],
    ]


def test_a_new_stream_gets_the_past_of_its_topics_and_the_old_one_loses_nothing(hub):
    hub.publish("site/heat/a", {"Flow": 212}, "\x01")
    hub.publish("site/other", {"x": 1})
    hub.declare("heat", topic="site/heat/{device}", fields={"f": {"from": "Flow"}})
    assert reprocess(hub, "heat").json["stored"] == 1
    assert hub.sql("SELECT device, f FROM heat") == [["a", 212]]
    assert reprocess(hub, "site").json["messages"] == 1
    assert hub.value("SELECT count(*) FROM site WHERE flow = 212") == 1


def test_what_the_log_has_dropped_stays_as_it_was(new_hub):
    hub = new_hub.start("--log-size", "1MB")
    hub.declare("rooms", **STRICT)
    filler = "x" * 2000
    hub.publish("rooms/a", *({"temp": 10 + n % 2 * 30, "pad": filler} for n in range(2000)))
    hub.flush()
    wait_until(lambda: not list(hub.data.glob("log/*01.log")), "the log to be trimmed")
    hub.declare("rooms", **LENIENT)
    result = hub.run("reprocess", "rooms", "--since", "all")
    assert "the log goes back only to" in result.stderr
    kept, corrected = (hub.value(f"SELECT count(*) FROM rooms WHERE t = {t}") for t in (10, 40))
    assert kept > 0 and corrected > 0
    assert kept + corrected + hub.value("SELECT count(*) FROM rooms_rejects") == 2000


def test_readings_that_arrive_meanwhile_are_stored_once(hub):
    hub.publish("rooms/a", *({"n": n} for n in range(20000)))
    numbers = itertools.count(20000)
    done = threading.Event()

    def keep_posting():
        while not done.is_set():
            hub.post("rooms", [{"n": next(numbers)} for _ in range(20)])

    poster = threading.Thread(target=keep_posting)
    poster.start()
    try:
        statuses = [reprocess(hub, "rooms").status for _ in range(4)]
    finally:
        done.set()
        poster.join()
    total = next(numbers)
    assert statuses == [200] * 4
    assert hub.sql("SELECT count(*), count(DISTINCT n) FROM rooms") == [[total, total]]
    assert hub.value("SELECT sum(n) FROM rooms_hour") == total


def test_it_is_for_the_owner_and_needs_a_time(shared_hub):
    shared_hub.post("mine", {"n": 1})
    assert reprocess(shared_hub, "mine", token=shared_hub.add_party("other")).status == 404
    assert "a duration such as 12h" in reprocess(shared_hub, "mine", "lately").detail
    assert "--since" in shared_hub.run("reprocess", "mine", status=2).stderr


def test_a_reject_of_an_imported_row_is_kept_once(shared_hub):
    shared_hub.declare("checked", fields={"v": {"max": 1}})
    rows = [json.dumps({"_ts": f"2020-01-0{day}T00:00:00Z", "v": 5}) for day in (1, 2, 2)]
    for settle in (list, shared_hub.flush, list):
        assert shared_hub.post("checked", "\n".join([*rows, '{"v": 5}']))["rejected"] == 4
        settle()
    assert shared_hub.value("SELECT count(*) FROM checked_rejects") == 2 + 3


def test_it_takes_nothing_from_rollups_that_outlive_their_readings(hub):
    now = int(time.time())
    hub.post("s", [{"ts": now - 86400 * days, "v": 1} for days in (32, 31, 0)])
    hub.declare("s", keep="30d")
    wait_until(lambda: hub.value("SELECT count(*) FROM s") == 1)
    assert "so buckets that begin" in hub.run("reprocess", "s", "--since", "all").stderr
    counts = "SELECT count(*), (FROM s_rejects SELECT count(*)), (FROM s_day SELECT sum(n)) FROM s"
    assert hub.sql(counts) == [[1, 2, 3]]


def test_a_reading_that_was_too_old_stays_a_reject(hub):
    hub.declare("s", keep="30d", time="ts", fields={"e": {"kind": "counter"}})
    now = int(time.time())
    hub.post("s", [{"ts": 5, "e": 1}, {"ts": now, "e": 5000}, {"ts": now + 1, "e": 5001}])
    assert reprocess(hub, "s").json["rejected"] == 1
    assert hub.sql("SELECT sum(n), sum(e_delta) FROM s_day") == [[2, 1]]


def test_a_reading_that_has_expired_does_not_come_back(hub):
    hub.declare("s", keep="1s")
    hub.post("s", {"v": 1})
    wait_until(lambda: hub.value("SELECT count(*) FROM s") == 0)
    assert reprocess(hub, "s").json["expired"] == 1
    assert hub.sql("SELECT count(*), (SELECT sum(n) FROM s_minute) FROM s") == [[0, 1]]


def test_minutes_are_corrected_even_after_a_new_zone_with_a_short_keep(hub):
    hub.post("s", {"ts": int(time.time()) - 7200, "a": 1})
    hub.declare("s", keep="1h", fields={"v": {"from": "a"}})
    wait_until(lambda: hub.value("SELECT count(*) FROM s") == 0)
    zone = {"zone": "Asia/Kathmandu"}
    hub.declare("s", keep="1h", time=zone, fields={"v": {"from": "a"}})
    hub.post("s", {"a": 1, "b": 50})
    assert hub.value("SELECT max(v_max) FROM s_minute") == 1
    hub.declare("s", keep="1h", time=zone, fields={"v": {"from": "b"}})
    assert reprocess(hub, "s").status == 200
    assert hub.value("SELECT max(v_max) FROM s_minute") == 50
    assert hub.value("SELECT sum(n) FROM s_day") == 2


def test_imported_rows_keep_their_values_when_paths_change(hub, tmp_path):
    (tmp_path / "old.csv").write_text("Time,Temp\n2024-01-13,5\n2024-01-14,6\n")
    hub.declare("heat", fields={"temp": {"from": "mistaken"}})
    hub.run("import", "heat", tmp_path / "old.csv", "--device", "a")
    hub.declare("heat", topic="heat/{device}", fields={"temp": {"from": "flow.t"}})
    hub.publish("heat/a", {"flow": {"t": 7}, "temp": 99})
    assert reprocess(hub, "heat").json["stored"] == 3
    assert hub.sql("SELECT temp FROM heat ORDER BY ts") == [[5], [6], [7]]
    assert '{"temp":99}' in hub.run("why", "heat/a").stdout
