"""What all computations share: their streams, chains, changes, and crashes."""

import json
import random
import sqlite3
import time
from contextlib import closing

import pytest

from computing import apply, put, status_of
from hub import wait_until
from wire import Client, Publisher, Socket


def average(source, field="n", window=2):
    return {
        "input": source,
        "builtin": "moving_average",
        "with": {"field": field, "window": window},
    }


def averages(hub, stream, token=None):
    return [value for [value] in hub.sql(f"SELECT average FROM {stream} ORDER BY _position", token)]


def test_an_output_is_a_stream_with_its_inputs_device_and_time(shared_hub):
    hub = shared_hub
    hub.post("room", {"ts": "2026-01-01T00:00:00Z", "n": 100}, "a")
    assert apply(hub, "process", "smooth", **average("room"))["readings"] == 0
    assert hub.sql("SELECT average FROM smooth") == []
    with Client(hub) as one, Client(hub) as other:
        for client in (one, other):
            client.subscribe("$weir/stream/smooth/#")
        hub.post("room", [{"ts": f"2026-01-01T00:00:0{n}Z", "n": n} for n in (2, 4)], "a")
        expected = [
            {"ts": "2026-01-01T00:00:02Z", "device": "a", "average": 2},
            {"ts": "2026-01-01T00:00:04Z", "device": "a", "average": 3},
        ]
        for client in (one, other):
            assert [json.loads(client.receive().payload) for _ in expected] == expected
    assert hub.sql("SELECT n, average_max FROM smooth_minute") == [[2, 3]]
    status = status_of(hub, "process", "smooth")
    assert (status["state"], status["readings"], status["outputs"]) == ("live", 2, 2)
    assert "smooth" in hub.run("get", "processes").stdout


def test_equal_outputs_of_different_readings_are_all_kept(shared_hub):
    hub = shared_hub
    hub.declare("same", fields={"n": "float", "other": "int"})
    apply(hub, "process", "same_out", **average("same"))
    hub.declare("same_out", fields={"average": {"max": 5}})
    readings = [{"ts": 1700000000, "n": n, "other": i} for i, n in enumerate([1, 1, 1, 99, 99, 99])]
    hub.post("same", readings)
    assert averages(hub, "same_out") == [1, 1, 1]
    assert hub.value("SELECT count(*) FROM same_out_rejects") == 3


def test_a_chain_is_followed_and_a_cycle_is_refused(shared_hub):
    hub = shared_hub
    hub.declare("link0", fields={"average": "float"})
    for n in (1, 2, 3):
        apply(hub, "process", f"link{n}", **average(f"link{n - 1}", "average"))
    hub.post("link0", [{"average": 0}, {"average": 8}])
    assert averages(hub, "link3") == [0, 1]
    for source in ("link1", "link3"):
        reply = put(hub, "process", "link1", **average(source, "average"))
        assert (reply.status, "cycle" in reply.detail) == (400, True)


def test_names_and_streams_are_kept_for_it(shared_hub):
    hub = shared_hub
    hub.declare("taken", topic="taken/{device}", fields={"n": "float"})
    hub.declare("fed", fields={"n": "float"})
    assert put(hub, "process", "taken", **average("fed")).status == 409
    assert "reserved" in put(hub, "process", "a_hour", **average("fed")).detail
    assert 'no stream "absent"' in put(hub, "process", "lost", **average("absent")).detail
    assert hub.request("GET", "/v1/streams/lost").status == 404
    apply(hub, "process", "kept", **average("fed"))
    assert put(hub, "rule", "kept", input="fed", when="n > 1").status == 409
    assert hub.request("PUT", "/v1/streams/kept", {"topic": "kept/#"}).status == 409
    for stream in ("fed", "kept"):
        reply = hub.request("DELETE", f"/v1/streams/{stream}")
        assert (reply.status, "process" in reply.detail) == (409, True)

    hub.post("fed", {"n": 1})
    assert averages(hub, "kept") == [1]
    hub.succeed("DELETE", "/v1/processes/kept")
    hub.post("fed", {"n": 3})
    apply(hub, "process", "kept", **average("fed"))
    hub.post("fed", {"n": 5})
    assert averages(hub, "kept") == [1, 5]


def test_a_party_computes_only_on_its_own(shared_hub):
    hub = shared_hub
    ours, theirs = hub.add_party("ours"), hub.add_party("theirs")
    hub.declare("private", ours, fields={"n": "float"})
    reply = put(hub, "process", "peek", theirs, **average("private"))
    assert reply.detail == put(hub, "process", "peek", theirs, **average("nothing")).detail.replace(
        "nothing", "private"
    )
    apply(hub, "process", "own", ours, **average("private"))
    hub.post("private", {"n": 4}, token=ours)
    assert averages(hub, "own", ours) == [4]
    assert hub.request("GET", "/v1/processes/own", token=theirs).status == 404
    assert hub.query("FROM own", theirs).status != 200
    assert hub.request("DELETE", "/v1/parties/ours").status == 409


def test_a_change_holds_for_what_comes_after_it(shared_hub):
    hub = shared_hub
    for name in ("first", "second"):
        hub.declare(name, fields={"n": "float"})
    apply(hub, "process", "moved", **average("first", window=1))
    hub.post("first", {"n": 1})
    hub.post("second", {"n": 2})
    apply(hub, "process", "moved", **average("second", window=1))
    hub.post("first", {"n": 3})
    hub.post("second", {"n": 4})
    assert averages(hub, "moved") == [1, 4]


def test_a_crash_right_after_a_change_does_not_move_it(hub):
    for name in "ab":
        hub.declare(name, fields={"n": "float"})
    apply(hub, "process", "p", input="a", lua=COUNT_AND_SPLIT)
    for n, name in enumerate("bab"):
        hub.post(name, {"n": -1})
        apply(hub, "process", "p", input=name, lua=COUNT_AND_SPLIT)
        hub.crash_and_restart().post(name, {"n": n})
    assert hub.sql("SELECT n, seen FROM p WHERE seen > 0 ORDER BY 2") == [[0, 1], [1, 2], [2, 3]]


@pytest.mark.parametrize("stop", ["restart", "crash_and_restart"])
def test_state_outlasts_a_stop(hub, stop):
    hub.declare("s", fields={"n": "float"})
    apply(hub, "process", "p", **average("s", window=10))
    for n in (2, 4, 6):
        hub.post("s", {"n": n})
        getattr(hub, stop)()
    assert averages(hub, "p") == [2, 3, 4]


COUNT_AND_SPLIT = """
function process(reading, state)
  state.seen = (state.seen or 0) + 1
  if reading.ok == 3 then error("three") end
  if reading.ok == 5 then return nil end
  return {{n = reading.n, seen = state.seen}, {n = reading.n, seen = -state.seen}}
end"""


def expected_outputs(count):
    kept = [n for n in range(count) if n % 10 != 3]
    return [[n, sign * seen] for seen, n in enumerate(kept, 1) if n % 10 != 5 for sign in (1, -1)]


@pytest.mark.parametrize("flags", [["--flush", "50ms", "--log-size", "1MB"], []])
def test_kill_9_under_load_neither_loses_nor_doubles_an_output(new_hub, flags):
    hub = new_hub.start(*flags)
    hub.declare("s", topic="s/{device}", fields={"n": "int", "ok": "int"})
    apply(hub, "process", "p", input="s", lua=COUNT_AND_SPLIT)
    apply(hub, "process", "q", input="p", lua="function process(r) return r end")
    chance = random.Random(2)
    for round_number in range(5):
        publishers = [Publisher(hub, f"s/{round_number}-{i}", limit=8000) for i in range(2)]
        wait_until(lambda each=publishers: all(one.acknowledged for one in each))
        time.sleep(chance.uniform(0, 0.2))
        hub.kill()
        for publisher in publishers:
            publisher.join()
        hub.start(*flags)

    for name in "pq":
        wait_until(lambda name=name: status_of(hub, "process", name)["state"] == "live")
    for device, count in hub.sql("SELECT device, count(*) FROM s GROUP BY 1"):
        for name in "pq":
            sql = f"SELECT n, seen FROM {name} WHERE device = '{device}' ORDER BY _position"
            assert hub.sql(sql) == expected_outputs(count)
    failed = hub.value("SELECT count(*) FROM s WHERE ok = 3")
    assert hub.value("SELECT count(*) FROM p_rejects WHERE reason LIKE '%three%'") == failed


def test_the_log_is_trimmed_once_states_are_saved(new_hub):
    hub = new_hub.start("--log-size", "1MB", "--flush", "1h")
    hub.declare("s", topic="s/{device}", fields={"n": "float", "pad": "text"})
    apply(hub, "process", "p", **average("s"))
    with Socket(hub) as client:
        for _ in range(40):
            assert set(client.publish("s/a", [{"n": 1, "pad": "x" * 1000}] * 100)) == {0}
    hub.flush()
    hub.crash_and_restart()
    hub.post("s", {"n": 1})
    hub.flush()
    wait_until(lambda: hub.flush() or hub.metric("log_bytes") <= 1 << 20)
    assert hub.crash_and_restart().value("SELECT count(*) FROM p") == 4001


def test_reprocessing_an_output_leaves_it_as_it_was(hub):
    hub.declare("s", fields={"n": "float"})
    apply(hub, "process", "p", **average("s"))
    hub.post("s", [{"n": 2}, {"n": 4}])
    assert averages(hub, "p") == [2, 3]
    for stream in "sp":
        hub.run("reprocess", stream, "--since", "1h")
    assert averages(hub, "p") == [2, 3]


def test_a_catalogue_of_the_third_format_gains_computations(hub):
    hub.post("s", {"n": 1})
    hub.kill()
    with closing(sqlite3.connect(hub.data / "catalog.db")) as database:
        later = ("hub", "eras", "links", "relayed")
        for table in ("states", "computations", "computing", "webhooks", *later):
            database.execute(f"DROP TABLE {table}")
        database.execute("PRAGMA user_version = 3")
    apply(hub.start(), "process", "p", **average("s"))
    hub.post("s", {"n": 3})
    assert averages(hub.restart(), "p") == [3]
    assert hub.value("SELECT count(*) FROM s") == 2


def test_a_stream_with_readings_of_its_own_is_not_taken(hub):
    for name in ("live", "imported"):
        hub.declare(name)
        hub.post(name, [{"temp": 1}])
    refusal = put(hub, "rule", "imported", input="live", when="temp > 1")
    assert refusal.status == 409 and "readings that were not computed" in refusal.detail

    for _ in range(2):
        apply(hub, "rule", "warm", input="live", when="temp > 1", each=True)
        hub.post("live", [{"temp": 2}])
        hub.flush()
        hub.succeed("DELETE", "/v1/rules/warm")
    assert hub.value("SELECT count(*) FROM warm") == 2


def test_a_model_stays_while_a_rule_names_it(hub):
    hub.declare("live", fields={"temp": "float"})
    apply(hub, "model", "usual", method="kmeans", query="SELECT * FROM range(9)")
    apply(hub, "rule", "odd", input="live", when="temp > centre('usual', '2')")
    assert 'the rule "odd" uses it' in hub.request("DELETE", "/v1/models/usual").detail
    hub.succeed("DELETE", "/v1/rules/odd")
    hub.succeed("DELETE", "/v1/models/usual")
