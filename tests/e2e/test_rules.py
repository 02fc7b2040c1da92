"""Rules in a running hub. The unit tests have each function's cases."""

import json
import time

import pytest

from computing import apply, put, status_of, wait_for_rows
from endpoints import make_endpoints
from wire import Client

PAST = 1_700_000_000


@pytest.fixture
def endpoint():
    yield from make_endpoints()


def alerts(hub, rule, more=""):
    """Each one's time in seconds from PAST, its device, its state, and more columns."""
    columns = f"(epoch(ts) - {PAST})::INT, device, state{more}"
    return hub.sql(f"SELECT {columns} FROM {rule} ORDER BY _position")


def post_minutes(hub, stream, first, temps, device="t1"):
    readings = [{"ts": PAST + 60 * (first + i), "temp": temp} for i, temp in enumerate(temps)]
    hub.post(stream, readings, device)


def test_an_average_that_stays_high_is_raised_cleared_and_posted(hub, tmp_path, endpoint):
    hook = endpoint().open()
    document = tmp_path / "rule.yaml"
    document.write_text(
        "kind: stream\nname: trucks\ntopic: trucks/{device}\n---\n"
        "kind: rule\nname: too_warm\ninput: trucks\nwhen: avg(temp, 5m) > 8\nfor: 15m\n"
        f"clear: temp < 7\nnotify: ['{hook.url}']\n"
    )
    hub.run("apply", "-f", document)
    temps = [4] * 5 + [10] * 25 + [7.5] * 10 + [6]
    with Client(hub) as client:
        client.subscribe("$weir/stream/too_warm/#")
        post_minutes(hub, "trucks", 0, [4] * 5 + [10] * 12 + [4] * 24, "brief")
        hub.publish("trucks/t1", *({"ts": PAST + 60 * i, "temp": t} for i, t in enumerate(temps)))
        received = [json.loads(client.receive().payload)["state"] for _ in range(2)]
    assert received == ["raised", "cleared"]
    # The average passes 8 at minute 8, when four of its five readings are 10.
    assert alerts(hub, "too_warm") == [[23 * 60, "t1", "raised"], [40 * 60, "t1", "cleared"]]
    assert [hook.receive()["state"] for _ in range(2)] == received


@pytest.mark.parametrize("stop", ["restart", "crash_and_restart"])
def test_windows_for_and_what_is_raised_outlast_a_stop(hub, stop):
    hub.declare("s", fields={"temp": "float"})
    rule = {"when": "sum(temp, 3) > 5", "for": "2m", "fields": {"total": "sum(temp, 1h)"}}
    apply(hub, "rule", "r", input="s", **rule)
    for first, temps in [(0, [2, 2]), (2, [2, 2]), (4, [2, 2])]:
        post_minutes(hub, "s", first, temps)
        getattr(hub, stop)()
    post_minutes(hub, "s", 6, [2, 0])
    assert alerts(hub, "r", ", total") == [[240, "t1", "raised", 10], [420, "t1", "cleared", 14]]


def test_a_silence_is_raised_with_no_further_reading_and_cleared_by_one(shared_hub):
    hub = shared_hub
    hub.declare("beats", fields={"n": "int"})
    rule = {"when": "silent(200ms) and latest(n) = 1", "fields": {"n": "latest(n)"}}
    apply(hub, "rule", "quiet", input="beats", **rule)
    hub.post("beats", {"n": 1}, "a")
    wait_for_rows(hub, "quiet", 1)
    hub.post("beats", {"n": 2}, "a")
    rows = hub.sql(
        "SELECT state, historical, quiet.n, epoch_ms(quiet.ts) - epoch_ms(beats.ts)"
        " FROM quiet JOIN beats USING (device, n) ORDER BY quiet._position"
    )
    assert rows == [["raised", False, 1, 200], ["cleared", False, 2, 0]]


@pytest.mark.parametrize("stop", ["restart", "crash_and_restart"])
def test_a_silence_across_a_stop_is_raised_once(hub, stop):
    hub.declare("s", fields={"temp": "float"})
    apply(hub, "rule", "r", input="s", when="silent(500ms)", fields={"temp": "latest(temp)"})
    post_minutes(hub, "s", 0, [3], "before")
    wait_for_rows(hub, "r", 1)
    post_minutes(hub, "s", 0, [4], "during")
    getattr(hub, stop)()
    post_minutes(hub, "s", 0, [5], "later")
    wait_for_rows(hub, "r", 3)
    rows = hub.sql("SELECT device, temp FROM r ORDER BY _position")
    assert rows == [["before", 3], ["during", 4], ["later", 5]]


def test_alerts_from_a_backlog_are_historical_and_its_gaps_are_silences(shared_hub):
    hub = shared_hub
    hub.declare("logged", fields={"temp": "float"})
    apply(hub, "rule", "trouble", input="logged", when="temp > 8 or silent(1h)")
    now = int(time.time())
    readings = [(now - 9000, 9), (now - 8000, 1), (now - 1000, 1), (now + 30, 9)]
    hub.post("logged", [{"ts": ts, "temp": temp} for ts, temp in readings], "t1")
    assert [
        [PAST + ts - now, *rest] for ts, _, *rest in alerts(hub, "trouble", ", historical")
    ] == [
        [-9000, "raised", True],
        [-8000, "cleared", True],
        [-4400, "raised", True],
        [-1000, "cleared", True],
        [30, "raised", False],
    ]


def test_a_rule_reads_several_inputs(shared_hub):
    hub = shared_hub
    hub.declare("holds", fields={"temp": "float"})
    hub.declare("doors", fields={"door": "text"})
    rule = {"when": "after(temp > 8, door = 'open', 10m)", "fields": {"door": "latest(door)"}}
    apply(hub, "rule", "let_in", input=["holds", "doors"], each=True, **rule)
    post_minutes(hub, "holds", 0, [9])
    hub.post("doors", [{"ts": PAST + 60, "door": "open"}, {"ts": PAST + 90, "door": "shut"}], "t1")
    post_minutes(hub, "holds", 2, [9], "t2")
    post_minutes(hub, "holds", 10, [1, 9, 9])
    assert alerts(hub, "let_in", ", door") == [[660, "t1", "raised", "shut"]]


def test_a_group_and_an_area_and_an_edit_that_keeps_the_window(shared_hub):
    hub = shared_hub
    hub.declare("vans", fields={"lat": "float", "lon": "float", "fleet": "text"})
    rule = {
        "input": "vans",
        "group": "fleet",
        "where": "inside('depot')",
        "areas": {"depot": {"lat": 53.41, "lon": -2.98, "radius": 250}},
    }
    apply(hub, "rule", "crowded", when="count(1h) > 9", **rule)
    for van, lat, fleet in [("a", 53.41, "red"), ("b", 53.42, "red"), ("c", 53.41, "blue")]:
        hub.post("vans", {"ts": PAST, "lat": lat, "lon": -2.98, "fleet": fleet}, van)
    apply(hub, "rule", "crowded", when="count(60m) = 2", **rule)
    hub.post("vans", {"ts": PAST + 1, "lat": 53.411, "lon": -2.98, "fleet": "red"}, "d")
    assert alerts(hub, "crowded", ', "group"') == [[1, "d", "raised", "red"]]
    assert status_of(hub, "rule", "crowded")["states"] == 2


def test_a_field_that_a_stream_may_yet_infer_is_a_warning(shared_hub):
    hub = shared_hub
    hub.post("young", {"ts": PAST, "temp": 1}, "t1")
    [warning] = apply(hub, "rule", "wet", input="young", when="rain > 1")["warnings"]
    assert 'unknown name "rain"' in warning
    hub.post("young", {"ts": PAST + 1, "rain": 2}, "t1")
    assert alerts(hub, "wet") == [[1, "t1", "raised"]]
    assert not status_of(hub, "rule", "wet").get("warnings")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"when": "tmep > 8"}, 'when: column 1: unknown name "tmep" (did you mean "temp"?)'),
        ({"when": "avg(door, 5m) > 8"}, 'argument 1 of "avg" must be a number, not text'),
        ({"when": "latest(door) > 8"}, "cannot compare"),
        ({"when": "temp"}, "when: it must be a condition"),
        ({"when": "temp > 8", "group": "site"}, '"site"'),
        ({"when": "temp > 8", "within": "5m"}, '"within"'),
        ({"when": "temp > centre('absent', '1')"}, 'no model "absent"'),
        ({"when": "temp > 8", "input": ["typed", "worded"]}, '"temp" is text in "worded"'),
        (
            {"when": "inside('x')", "areas": {"x": {"lat": 0, "lon": 0, "radius": 1}}},
            'finds no field "lat"',
        ),
    ],
)
def test_a_bad_rule_is_refused_with_the_cause_and_leaves_nothing(shared_hub, keys, cause):
    hub = shared_hub
    hub.declare("typed", fields={"temp": "float", "door": "text"})
    hub.declare("worded", fields={"temp": "text"})
    reply = put(hub, "rule", "bad", **{"input": "typed", **keys})
    assert reply.status == 400
    assert cause in reply.detail
    assert hub.request("GET", "/v1/streams/bad").status == 404
