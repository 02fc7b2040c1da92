"""Processes whose function is run by compute units."""

import json
import random
import time
from contextlib import ExitStack

import paho.mqtt.client as paho
import pytest

from computing import apply, put, status_of, wait_for_rows
from hub import wait_until
from units import Unit, double, listing, wait_for_backlog
from wire import Client, Socket, publish_properties

NUMBERS = {"n": {"type": "int"}}


def set_up(hub, token=None, stream="numbers", name="doubled", **document):
    hub.declare(stream, token, fields=NUMBERS)
    apply(hub, "process", name, token, input=stream, function="double", **document)


def post(hub, numbers, stream="numbers", token=None):
    hub.post(stream, [{"n": n} for n in numbers], "d", token)


def outputs(hub, count, column="n"):
    wait_for_rows(hub, "doubled", count)
    return [row[0] for row in hub.sql(f"SELECT {column} FROM doubled ORDER BY _position")]


def reasons(hub, count):
    wait_for_rows(hub, "doubled_rejects", count)
    return [row[0] for row in hub.sql("SELECT reason FROM doubled_rejects ORDER BY _received")]


def test_a_task_has_the_reading_and_its_result_keeps_the_device_and_time(hub):
    set_up(hub)
    ts = "2026-03-01T07:08:09Z"
    with Unit(hub, "u", version=paho.MQTTv311) as unit:
        hub.post("numbers", {"ts": ts, "n": 4}, "meter")
        task = unit.task()
        assert task == {
            "id": task["id"],
            "function": "double",
            "process": "doubled",
            "stream": "numbers",
            "reading": {"ts": ts, "device": "meter", "n": 4},
        }
        unit.answer(task, result={"twice": 8, "device": "other", "ts": 0}, error=None)
        wait_for_rows(hub, "doubled", 1)
    assert hub.sql("SELECT ts, device, twice FROM doubled") == [[ts, "meter", 8]]


def test_a_result_is_no_reading_or_one_or_many(hub):
    set_up(hub)
    results = [None, [], {"value": 1}, [{"value": 2}, {"value": 3}], 4]
    with Unit(hub, "u").serve(lambda reading: {"result": results[reading["n"]], "error": False}):
        post(hub, range(len(results)))
        assert outputs(hub, 4, "value") == [1, 2, 3, 4]


def test_subscribers_get_each_result_once_and_in_order_whichever_unit_is_first(hub):
    set_up(hub)
    count = 200
    pauses = random.Random(7).choices([0, 0.002, 0.03], k=count)

    def dawdle(reading):
        time.sleep(pauses[reading["n"]])
        return double(reading)

    with ExitStack() as stack:
        units = [stack.enter_context(Unit(hub, f"u{i}").serve(dawdle)) for i in range(4)]
        subscribers = [stack.enter_context(Client(hub)) for _ in range(2)]
        for subscriber in subscribers:
            subscriber.subscribe("$weir/stream/doubled/#")
        post(hub, range(count))
        for subscriber in subscribers:
            got = [json.loads(subscriber.receive().payload)["n"] for _ in range(count)]
            assert got == list(range(count))
    assert sorted(r["n"] for unit in units for r, _ in unit.served) == list(range(count))
    assert sum(bool(unit.served) for unit in units) > 1


def test_a_unit_that_is_killed_in_mid_task_loses_nothing(hub):
    set_up(hub, deadline="1h")
    with Unit(hub, "doomed") as doomed:
        post(hub, range(5))
        assert doomed.task()["reading"]["n"] == 0
        with Unit(hub, "heir").serve(double) as heir:
            wait_until(lambda: len(heir.served) == 4, "the later tasks")
            assert hub.value("SELECT count(*) FROM doubled") == 0
            doomed.die()
            assert outputs(hub, 5) == list(range(5))
            assert [unit["id"] for unit in listing(hub)["items"]] == ["heir"]


def test_a_missed_deadline_moves_the_task_and_the_late_answer_is_dropped(hub):
    set_up(hub, deadline="1s")
    with Unit(hub, "slow") as slow, Unit(hub, "quick") as quick:
        post(hub, [1])
        late, again = slow.task(), quick.task()
        assert late["reading"] == again["reading"]
        slow.answer(late, result={"n": -1})
        slow.answer(again, result={"n": -2})
        quick.answer(again, result={"n": 1})
        quick.answer(again, result={"n": -3})
        quick.serve(double)
        slow.serve(double)  # in case this test is itself late
        post(hub, [2])
        assert outputs(hub, 2) == [1, 2]
        assert listing(hub)["items"][0]["missed"] >= 1


def test_a_task_that_always_fails_is_rejected_with_its_last_error(hub):
    set_up(hub)
    with Unit(hub, "u") as unit:
        post(hub, [1, 2])
        for attempt in range(3):
            task = unit.task()
            assert task["reading"]["n"] == 1
            unit.answer(task, error=f'no "luck" {attempt}')
        unit.answer(unit.task(), error={"code": 7})
        unit.answer(unit.task(), result={"n": 2})
        assert outputs(hub, 1) == [2]
    assert reasons(hub, 1) == ['no "luck" 2']
    assert json.loads(hub.value("SELECT payload FROM doubled_rejects"))["n"] == 1


def test_a_task_that_is_never_answered_or_kills_every_unit_is_rejected(hub):
    set_up(hub, deadline="20ms")
    with Unit(hub, "mute"):
        post(hub, [1])
        assert "deadline" in reasons(hub, 1)[0]
    wait_until(lambda: not listing(hub)["items"], "the unit to leave")
    apply(hub, "process", "doubled", input="numbers", function="double", deadline="1h")
    post(hub, [2])
    for _ in range(8):
        with Unit(hub, "frail") as unit:
            assert unit.task()["reading"]["n"] == 2
    assert "8 units left" in reasons(hub, 2)[1]


def test_tasks_wait_in_the_log_across_a_crash_and_each_result_comes_once(hub):
    set_up(hub)
    count = 5000  # more than a process holds in memory
    post(hub, range(count))
    wait_for_backlog(hub, count)
    with Unit(hub, "u") as unit:
        old = [unit.task()]
        for _ in range(3):
            unit.answer(old[-1], **double(old[-1]["reading"]))
            old.append(unit.task())
        wait_for_rows(hub, "doubled", 3)
        hub.crash_and_restart()
    wait_for_backlog(hub, count - 3)
    assert status_of(hub, "process", "doubled")["backlog"] == count - 3
    with Unit(hub, "u", concurrency=16) as unit:
        for task in old:
            unit.answer(task, result={"n": -1})
        unit.serve(double)
        assert outputs(hub, count) == list(range(count))
        wait_for_backlog(hub, 0)
    assert len(unit.served) == count - 3


def test_results_behind_an_unfinished_task_are_bounded(hub):
    set_up(hub, deadline="1h")
    with Unit(hub, "u", concurrency=2) as unit:
        post(hub, range(30))
        first = unit.task()
        for _ in range(17):
            unit.answer(unit.task(), result={"padding": " " * 1_000_000})
        [process] = listing(hub)["processes"]
        assert (process["running"], process["backlog"]) == (1, 30)
        unit.answer(first, result=None)
        unit.serve(lambda _: {"result": None})
        wait_for_backlog(hub, 0)


def test_a_party_has_only_its_own_tasks_and_sees_only_its_own_units(hub):
    estate, campus = (hub.add_party(name, f"{name}/#") for name in ("estate", "campus"))
    set_up(hub, estate)
    with Unit(hub, "u", login=("campus", campus)) as stranger, Unit(hub, "u") as admins:
        post(hub, [1], token=estate)
        wait_for_backlog(hub, 1, estate)
        with Unit(hub, "u", login=("estate", estate)) as own:
            task = own.task()
            stranger.answer(task, result={"n": -1})
            admins.answer(task, result={"n": -2})
            seen = {token: listing(hub, token) for token in (estate, campus, hub.token)}
            own.answer(task, result={"n": 1})
            assert outputs(hub, 1) == [1]
        assert stranger.has_had_no_task() and admins.has_had_no_task()

    def summary(token):
        units = [(unit["party"], unit["active"]) for unit in seen[token]["items"]]
        return units, seen[token]["backlog"], len(seen[token]["processes"])

    assert summary(estate) == ([("estate", True)], 1, 1)
    assert summary(campus) == ([("campus", False)], 0, 0)
    assert summary(hub.token) == ([("campus", False), ("admin", False), ("estate", True)], 1, 1)


def test_the_list_is_also_a_request_over_mqtt(hub):
    estate = hub.add_party("estate", "estate/#")
    login = ("estate", estate)
    with Unit(hub, "other"), Unit(hub, "u", ["f", "g"], login), Client(hub, login) as asker:
        asker.subscribe("estate/answers")

        def ask(body):
            answered = publish_properties(ResponseTopic="estate/answers")
            asker.publish("$weir/units", body, properties=answered)
            return json.loads(asker.receive().payload)

        reply = ask("")
        assert reply == listing(hub, estate)
        assert [(unit["id"], unit["functions"]) for unit in reply["items"]] == [("u", ["f", "g"])]
        assert "$weir/units/<id>" in ask('{"functions":["f"]}')["detail"]


def test_a_unit_gets_tasks_only_while_it_listens(hub):
    set_up(hub)
    with Unit(hub, "u") as unit:
        post(hub, [1])
        first = unit.task()
        unit.paho.unsubscribe(f"{unit.topic}/tasks")
        wait_until(lambda: not listing(hub)["items"][0]["listening"], "it to stop listening")
        assert listing(hub)["processes"][0]["running"] == 0
        unit.subscribe(f"{unit.topic}/tasks")
        assert unit.task()["reading"] == first["reading"]


def test_a_process_may_be_deleted_while_a_unit_holds_its_task(hub):
    set_up(hub)
    with Unit(hub, "u") as unit:
        post(hub, [1, 2])
        task = unit.task()
        hub.succeed("DELETE", "/v1/processes/doubled")
        wait_for_backlog(hub, 0)
        unit.answer(task, result={"n": 1})
        assert unit.has_had_no_task()
    assert hub.value("SELECT count(*) FROM doubled") == 0


@pytest.mark.parametrize(
    "registration",
    [
        b"{",
        ["f"],
        {},
        {"functions": []},
        {"functions": [1]},
        {"functions": ["f" * 129]},
        {"functions": ["f"] * 65},
        {"functions": ["f"], "concurrency": 0},
        {"functions": ["f"], "concurrency": 1.5},
        {"functions": ["f"], "concurrency": 65},
        {"functions": ["f"], "concurency": 2},
    ],
)
def test_a_wrong_registration_is_refused(shared_hub, registration):
    with Socket(shared_hub) as client:
        assert client.publish("$weir/units/u", [registration])[0] >= 0x80
        assert listing(shared_hub)["items"] == []


def test_a_wrong_answer_is_refused_or_fails_its_task(hub):
    set_up(hub)
    assert "1 to 128 bytes" in put(hub, "process", "p", input="numbers", function="").detail
    with Socket(hub) as client:
        client.subscribe("$weir/units/u/tasks", 0)
        assert client.publish("$weir/units/u", [{"functions": ["double"]}]) == [0]
        for wrong in (b"", b"[]", {"result": 1}, {"id": 1, "result": 1}):
            assert client.publish("$weir/units/u/results", [wrong])[0] >= 0x80
        unknown = [{"id": text, "result": 1} for text in ("", "-", "f" * 99)]
        assert client.publish("$weir/units/u/results", unknown) == [0, 0, 0]
    wait_until(lambda: not listing(hub)["items"], "the unit to leave")
    with Unit(hub, "u").serve(lambda _: {"reslut": 1}):
        post(hub, [1])
        assert 'neither "result" nor "error"' in reasons(hub, 1)[0]
    with Unit(hub, "u").serve(lambda _: {"result": " " * 2**20}):
        post(hub, [2])
        assert "at most 1 MB" in reasons(hub, 2)[1]


def test_a_party_has_only_so_many_units(hub):
    with ExitStack() as stack:
        clients = [stack.enter_context(Socket(hub)) for _ in range(5)]
        codes = [
            clients[i % 5].publish(f"$weir/units/u{i}", [{"functions": ["f"]}])[0]
            for i in range(257)
        ]
        assert codes == [0] * 256 + [0x97]


def test_a_process_warns_until_a_unit_has_its_function(hub):
    hub.declare("trucks")
    [warning] = apply(hub, "process", "shelf", input="trucks", function="shelf_life")["warnings"]
    assert "no unit has the function" in warning and 'write "builtin"' in warning

    with Unit(hub, "gpu1", functions=["shelf_life"]):
        wait_until(lambda: "warnings" not in status_of(hub, "process", "shelf"))
        assert hub.run("get", "units").stdout.splitlines()[-1].split()[:2] == ["gpu1", "admin"]
