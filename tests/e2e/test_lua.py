"""Processes that are written in Lua."""

import json
import os
import signal
from contextlib import suppress
from pathlib import Path

from computing import apply, put, status_of, wait_for_rows
from hub import children_of, wait_until

COUNTING = """
function process(reading, state)
  state.count = (state.count or 0) + 1
  return {double = reading.temp * 2, count = state.count}
end
"""


def at(second, **fields):
    return {"_ts": f"2025-01-01T00:00:{second:02}Z", **fields}


def workers_of(hub):
    found = []
    for child in children_of(hub.process.pid):
        with suppress(OSError):
            if Path(f"/proc/{child}/comm").read_text() == "weir-lua\n":
                found.append(child)
    return found


def state_of(pid):
    """R if it is running, and Z once it has ended."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    return "Z"


def test_outputs_have_the_device_and_time_of_their_reading(shared_hub):
    hub = shared_hub
    hub.declare("trucks")
    apply(hub, "process", "doubled", input="trucks", lua=COUNTING)
    apply(hub, "process", "copied", input="doubled", lua="function process(r) return r end")
    hub.post("trucks", [at(1, temp=1.5), at(2, other=1), at(3, temp=4)], device="t1")
    hub.post("trucks", [at(4, temp=-1)], device="t2")

    wait_for_rows(hub, "copied", 3)
    assert hub.sql('SELECT second(ts), device, "double", count FROM copied ORDER BY ts') == [
        [1, "t1", 3, 1],
        [3, "t1", 8, 2],
        [4, "t2", -2, 1],
    ]
    [[payload, reason]] = hub.sql("SELECT payload, reason FROM doubled_rejects")
    assert json.loads(payload)["other"] == 1
    assert reason == "line 4: attempt to perform arithmetic on a nil value (field 'temp')"


def test_code_that_cannot_work_is_refused(shared_hub):
    shared_hub.declare("idle")
    for lua, words in [
        ("function process(r)\n  return r +\nend", "line 3: unexpected symbol"),
        ("function proces(r) end", "function process(reading, state)"),
        ("function process(r) end" + " " * 70_000, "64 KB"),
    ]:
        reply = put(shared_hub, "process", "wrong", input="idle", lua=lua)
        assert reply.status == 400
        assert words in reply.detail


def test_rooms_are_fused_with_one_weather_station(shared_hub):
    hub = shared_hub
    lua = """
    function process(reading, state, latest, newest)
      if reading.stream == "rooms" and newest.weather then
        return {gap = reading.temp - newest.weather.temp, same = latest.weather ~= nil}
      end
    end"""
    hub.declare("rooms")
    hub.declare("weather")
    apply(hub, "process", "gap", input=["rooms", "weather"], lua=lua)
    hub.post("rooms", [at(1, temp=19)], device="hall")
    hub.post("weather", [at(3, temp=5), at(2, temp=99)], device="roof")
    hub.post("rooms", [at(4, temp=20)], device="hall")
    hub.post("rooms", [at(5, temp=7)], device="roof")
    wait_for_rows(hub, "gap", 2)
    assert hub.sql("SELECT device, gap, same FROM gap ORDER BY ts") == [
        ["hall", 15, False],
        ["roof", 2, True],
    ]


def test_state_survives_restarts_crashes_dead_workers_and_new_code(hub):
    def kill_worker():
        [worker] = workers_of(hub)
        os.kill(worker, signal.SIGKILL)

    def change_code():
        apply(hub, "process", "counted", input="trucks", lua=COUNTING.replace("* 2", "* 3"))

    hub.declare("trucks")
    apply(hub, "process", "counted", input="trucks", lua=COUNTING)
    for count, upset in enumerate([hub.restart, hub.crash_and_restart, kill_worker, change_code]):
        hub.post("trucks", [at(count, temp=1)])
        wait_for_rows(hub, "counted", count + 1)
        upset()
    hub.post("trucks", [at(9, temp=1)])
    wait_for_rows(hub, "counted", 5)
    rows = hub.sql('SELECT count, "double" FROM counted ORDER BY ts')
    assert rows == [[1, 2], [2, 2], [3, 2], [4, 2], [5, 3]]
    assert hub.value("SELECT count(*) FROM counted_rejects") == 0


def test_a_function_that_always_overruns_harms_nothing_else(hub):
    endless = "function process() while true do pcall(error) end end"
    hub.declare("trucks")
    for name in "stuck", "mended":
        apply(hub, "process", name, input="trucks", lua=endless, deadline="100ms")
    apply(hub, "process", "sound", input="trucks", lua=COUNTING)
    hub.post("trucks", [{"temp": i} for i in range(2000)])

    wait_until(lambda: status_of(hub, "process", "mended")["errors"] > 0, "a reject")
    apply(hub, "process", "mended", input="trucks", lua=COUNTING)
    wait_for_rows(hub, "sound", 2000)
    wait_for_rows(hub, "(SELECT 1 FROM mended UNION ALL SELECT 1 FROM mended_rejects)", 2000)
    assert hub.value("SELECT max(count) FROM mended") > 0
    assert hub.sql("SELECT DISTINCT reason FROM mended_rejects") == [
        ["the function was stopped at its deadline of 0.1 s"]
    ]
    assert hub.value("SELECT (SELECT count(*) FROM mended) + count(*) FROM mended_rejects") == 2000
    hub.stop()


def test_a_worker_is_confined_and_dies_with_the_hub(hub):
    lua = "function process(r) while r.spin do end return 1 end"
    hub.declare("trucks")
    apply(hub, "process", "spinner", input="trucks", lua=lua, deadline="10s")
    hub.post("trucks", [{"spin": False}])
    wait_for_rows(hub, "spinner", 1)
    [worker] = workers_of(hub)
    assert "\nSeccomp:\t2\n" in Path(f"/proc/{worker}/status").read_text()
    assert sorted(os.listdir(f"/proc/{worker}/fd")) == ["1", "2", "3"]
    assert b"PATH=" not in Path(f"/proc/{worker}/environ").read_bytes()

    hub.post("trucks", [{"spin": True}])
    wait_until(lambda: state_of(worker) == "R", "the loop")
    hub.kill()
    try:
        wait_until(lambda: state_of(worker) == "Z", "the worker's end")
    except AssertionError:
        os.kill(worker, signal.SIGKILL)
        raise


def test_no_returned_value_is_dropped_in_silence(shared_hub):
    hub = shared_hub
    hub.declare("choices")
    lua = """function process(r)
      if r.n == 1 then return {a = 1}, {a = 2} end
      if r.n == 2 then return nil, "not today" end
      return {a = 3}, nil
    end"""
    apply(hub, "process", "chosen", input="choices", lua=lua)
    hub.post("choices", [at(n, n=n) for n in (1, 2, 3)])

    assert hub.sql("SELECT a FROM chosen") == [[3]]
    [[refusal], [several]] = hub.sql("SELECT reason FROM chosen_rejects ORDER BY length(reason)")
    assert "returned 2 values" in several and "not today" in refusal
