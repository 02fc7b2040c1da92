"""Consent and erasure follow a person's readings into whatever is computed from them."""

import json

import pytest

from computing import apply, put, status_of, wait_for_rows
from copying import (
    DERIVING,
    attempt,
    averaging,
    compute,
    copying,
    mixing,
    stream_of,
    values,
    wait_for_stall,
    wait_for_values,
)
from deals import FIELDS, Deal, unique
from erasing import MOVED, NUMBER, WORD, erase, others, send, theirs
from homes import Estate
from hub import wait_until
from parquet import duckdb
from traces import files_with
from units import Unit
from wire import Client


@pytest.fixture
def estate(shared_hub):
    return Estate(shared_hub)


@pytest.fixture
def lone_estate(new_hub):
    return Estate(new_hub.start("--flush", "1h"))


def test_a_chain_is_shared_only_as_the_first_streams_subjects_consent(estate):
    owner = estate.provider
    estate.define(mandatory=["average"], optional=[])
    resident = estate.consent(estate.house("a", until=MOVED))
    estate.house("b")
    middle = compute(owner, copying(estate.stream))
    end = compute(owner, averaging(middle))
    estate.post("a", others(1), others(2, month=2))
    estate.post("b", others(3))
    wait_for_values(owner, end, [["a", 21], ["b", 23], ["a", 22]])
    study = estate.agree(stream=end)
    assert values(estate.consumer, study) == [["a", 21]]

    estate.declare(plain := unique("plain"), personal=None)
    compute(owner, averaging(plain), end)
    owner.succeed("DELETE", f"/v1/processes/{end}")
    owner.succeed("DELETE", f"/v1/processes/{middle}")
    owner.succeed("DELETE", f"/v1/streams/{middle}")
    owner.succeed("PUT", f"/v1/streams/{end}", {"fields": {"average": "float"}, "personal": False})
    assert stream_of(owner, end)["personal"]
    stand_in = {"devices": [{"stream": end, "device": "b"}]}
    owner.succeed("PUT", f"/v1/subjects/{(name := unique('stand_in'))}", stand_in)
    estate.consent(name)
    assert values(estate.consumer, study) == [["a", 21]]
    estate.withdraw(resident)
    assert values(estate.consumer, study) == []
    estate.consent(resident)
    assert values(estate.consumer, study) == [["a", 21]]


def test_every_way_to_a_shared_output_is_under_consent(estate, tmp_path):
    owner, consumer = estate.provider, estate.consumer
    estate.consent(estate.house("a"), "temp")
    estate.house("b")
    posing = """function process(reading)
        if reading.energy then error("no") end
        return {temp = reading.temp, mode = reading.mode, device = "a", _device = "a", Device = "a"}
    end"""
    output = compute(owner, {"input": estate.stream, "lua": posing})
    owner.succeed("PUT", f"/v1/streams/{output}", {"fields": {"temp": "float", "mode": "text"}})
    study = estate.agree(stream=output, rights={"reproduction": True})
    daily = estate.agree(stream=output, resolution="day")
    with Client(estate.hub, consumer.login) as client:
        client.subscribe(f"$weir/feed/{study}/#")
        client.subscribe(f"$weir/stream/{output}/#")
        estate.post("b", others(1), others(2, energy=1))
        estate.post("a", others(3))
        shown = json.loads(client.receive().payload)
    assert shown == {"ts": others(3)["ts"], "device": "a", "temp": 23}
    assert consumer.sql(f"SELECT device, temp, mode FROM {study}") == [["a", 23, None]]
    assert values(consumer, f"{daily}_day", "temp_max") == [["a", 23]]
    export = consumer.succeed("GET", f"/v1/contracts/{study}/export?stream={output}")
    (path := tmp_path / "part.parquet").write_bytes(export.body)
    assert duckdb(f"SELECT string_agg(concat(device, temp::INT, mode)) FROM '{path}'") == "a23"
    assert owner.sql(f"SELECT count(*) FROM {output}_rejects") == [[1]]
    for table in (output, f"{output}_rejects", f"{output}_day", f"{study}_rejects"):
        assert estate.hub.query(f"FROM {table}", consumer.token).status != 200


def test_outputs_become_personal_when_their_input_does(shared_hub):
    deal = Deal(shared_hub)
    end = compute(deal.provider, averaging(compute(deal.provider, copying(deal.stream))))
    deal.post("a", others(1))
    wait_for_values(deal.provider, end, [["a", 21]])
    study = deal.agree(stream=end, history="all")
    assert values(deal.consumer, study) == [["a", 21]]
    deal.declare(personal=True)
    assert stream_of(deal.provider, end)["personal"]
    assert values(deal.consumer, study) == []


@pytest.mark.parametrize("keys", [{"device": "mode"}, {"time": {"from": "temp"}}])
def test_an_output_cannot_be_given_another_device_or_time(estate, keys):
    output = compute(estate.provider, copying(estate.stream))
    estate.provider.succeed("DELETE", f"/v1/processes/{output}")
    reply = estate.provider.request("PUT", f"/v1/streams/{output}", keys)
    assert (reply.status, "device and time of their causes" in reply.detail) == (409, True)


def test_nothing_personal_is_computed_across_devices(estate):
    owner = estate.provider
    for party, source in (
        (owner, estate.stream),
        (owner, compute(owner, copying(estate.stream))),
        (estate.consumer, estate.agree(rights=DERIVING)),
    ):
        reply = attempt(party, mixing(party, source))
        assert (reply.status, "one person's values" in reply.detail) == (409, True)

    plain = estate.declare(unique("plain"), personal=None)
    middle = compute(owner, copying(plain))
    mixer = compute(owner, mixing(owner, middle))
    for reply in (
        owner.request("PUT", f"/v1/streams/{plain}", stream_of(owner, plain) | {"personal": True}),
        attempt(owner, copying(estate.stream), middle),
    ):
        assert (reply.status, f'the process "{mixer}"' in reply.detail) == (409, True)
    assert "personal" not in stream_of(owner, middle)


def test_a_consumer_cannot_keep_a_stream_from_becoming_personal(shared_hub):
    estate = Estate(shared_hub, personal=None)
    mixer = compute(estate.consumer, mixing(estate.consumer, estate.agree(rights=DERIVING)))
    estate.post("a", others(1))
    wait_for_values(estate.consumer, mixer, [["a", 21]], "temp")
    estate.declare(personal=True)
    estate.consent(estate.house("a"), "temp")
    estate.post("a", others(2))
    wait_for_stall(estate.consumer, mixer, "one person's values")
    assert values(estate.consumer, mixer, "temp") == [["a", 21]]


def test_no_rule_groups_personal_readings(estate):
    rule = {"input": estate.stream, "when": "avg(temp, 5) > 0", "group": "all"}
    reply = put(estate.hub, "rule", unique("rule"), estate.provider.token, **rule)
    assert (reply.status, "one person's values" in reply.detail) == (409, True)


def test_a_rule_loses_a_pooled_fit_as_soon_as_its_stream_is_personal(hub):
    deal = Deal(hub)
    owner = deal.provider
    deal.post("a", others(1), others(9))
    query = f"SELECT temp FROM {deal.stream}"
    apply(hub, "model", "levels", owner.token, method="kmeans", query=query)
    wait_until(lambda: "fitted" in status_of(hub, "model", "levels", owner.token))
    telling = {"when": "temp > 0", "each": True, "fields": {"top": "centre('levels', '2')"}}
    apply(hub, "rule", "tell", owner.token, input=deal.stream, **telling)
    deal.post("b", others(10))
    wait_for_values(owner, "tell", [["b", 29]], "top")
    deal.declare(personal=True)
    deal.post("b", others(11))
    wait_for_values(owner, "tell", [["b", 29], ["b", None]], "top")


def test_an_erasure_reaches_outputs_their_rejects_and_states(lone_estate):
    estate = lone_estate
    hub, owner = estate.hub, estate.provider
    estate.define(anonymised=["device"])
    leaver = estate.consent(estate.house("a", until=MOVED), "temp", "mode")
    estate.consent(estate.house("b"), "temp", "mode")
    study = estate.agree(rights=DERIVING)
    keeping = """function process(reading, state)
        state.modes = (state.modes or "") .. reading.mode
        if reading.energy then error(reading.mode) end
        return {temp = reading.temp, modes = state.modes}
    end"""
    middle = compute(owner, {"input": estate.stream, "lua": keeping})
    end = compute(owner, averaging(middle, window=10))
    copy = compute(estate.consumer, copying(study))
    send(estate, ("a", theirs(1)), ("b", others(1)), ("a", theirs(2, energy=1)))
    wait_for_values(owner, end, [["a", NUMBER], ["b", 21]])
    assert len(values(estate.consumer, copy, "temp")) == 3
    hub.restart()
    send(estate, ("a", theirs(3)))
    assert len(values(owner, end)) == 3
    assert any(name.startswith("catalog") for name in files_with(hub, WORD))

    rehearsed = erase(estate, leaver, dry_run=True)
    send(estate, ("a", theirs(4)))
    assert values(owner, middle, "modes")[-1][1].count(WORD) >= 3
    receipt = erase(estate, leaver)
    for result, more in ((rehearsed, 0), (receipt, 1)):
        found = {
            s["stream"]: (s["readings"], s["rejects"], s["messages"]) for s in result["streams"]
        }
        assert [found[name] for name in (middle, end, copy)] == [
            (2 + more, 1, 3 + more),
            (2 + more, 0, 2 + more),
            (3 + more, 0, 3 + more),
        ]
    assert files_with(hub, WORD, NUMBER) == set()

    hub.crash_and_restart()
    send(estate, ("a", others(5, month=2)), ("b", others(3, month=2)))
    wait_for_values(owner, end, [["b", 21], ["b", 22], ["a", 25]])
    assert values(owner, middle, "modes") == [["b", "eco"], ["b", "ecoeco"], ["a", "eco"]]
    hub.restart()
    assert files_with(hub, WORD, NUMBER) == set()


def test_an_erasure_reaches_the_windows_of_rules(lone_estate):
    estate = lone_estate
    hub, owner = estate.hub, estate.provider
    leaver = estate.house("a", until=MOVED)
    fields = {"top": "max(temp, 10)", "first": "oldest(mode, 10)"}
    rule = {"input": estate.stream, "when": "temp > 0", "each": True, "fields": fields}
    apply(hub, "rule", "peak", owner.token, **rule)
    send(estate, ("a", theirs(1)), ("b", others(9)))
    wait_for_values(owner, "peak", [["a", NUMBER], ["b", 29]], "top")
    hub.restart()
    assert any(name.startswith("catalog") for name in files_with(hub, WORD))
    send(estate, ("a", theirs(10)), ("b", others(10, temp=1)))
    wait_for_rows(hub, "peak", 4)
    hub.crash_and_restart()

    erase(estate, leaver)
    assert files_with(hub, WORD, NUMBER) == set()
    hub.crash_and_restart()
    send(estate, ("a", others(1, month=2)), ("b", others(2, month=2)))
    wait_for_values(owner, "peak", [["b", 29], ["b", 29], ["a", 21], ["b", 29]], "top")
    hub.restart()
    assert files_with(hub, WORD, NUMBER) == set()


def fitted_devices(party, model):
    groups = status_of(party.hub, "model", model, party.token).get("groups", [])
    return sorted(group["device"] for group in groups)


def test_an_erasure_reaches_fits_and_forecasts(lone_estate):
    estate = lone_estate
    hub, owner, consumer = estate.hub, estate.provider, estate.consumer
    leaver = estate.consent(estate.house("a"), "temp")
    estate.consent(estate.house("b"), "temp")
    study = estate.agree(rights=DERIVING)
    estate.post("a", *[theirs(day, temp=NUMBER if day % 2 else 1) for day in range(1, 21)])
    estate.post("b", *map(others, range(1, 21)))
    clusters = {"method": "kmeans", "per": "device"}
    line = {"method": "regression", "input": estate.stream, "field": "temp", "ahead": "1d"}
    models = [
        (owner, "levels", estate.stream, clusters),
        (consumer, "bought", study, clusters),
        (owner, "soon", estate.stream, line),
    ]
    for party, name, table, keys in models:
        query = f"SELECT ts, device, temp FROM {table}"
        apply(hub, "model", name, party.token, query=query, min_rows=5, **keys)
        wait_until(lambda p=party, n=name: fitted_devices(p, n) == ["a", "b"], name)
    send(estate, ("a", theirs(21)), ("b", others(21)))
    wait_for_values(owner, "soon", [["a", NUMBER], ["b", 41]], "value")
    hub.restart()
    assert any(name.startswith("catalog") for name in files_with(hub, NUMBER))

    erase(estate, leaver)
    assert files_with(hub, WORD, NUMBER) == set()
    hub.crash_and_restart()
    for party, name, *_ in models:
        wait_until(lambda p=party, n=name: fitted_devices(p, n) == ["b"], name)
    assert values(owner, "soon", "value") == [["b", 41]]
    assert files_with(hub, WORD, NUMBER) == set()


def test_a_model_that_stops_forecasting_keeps_no_readings(lone_estate):
    estate = lone_estate
    hub, owner = estate.hub, estate.provider
    leaver = estate.house("a")
    model = {"query": f"SELECT ts, device, temp FROM {estate.stream}", "field": "temp"}
    line = {"method": "regression", "input": estate.stream, "ahead": "1d"}
    apply(hub, "model", "soon", owner.token, **model, **line)
    send(estate, ("a", theirs(1)))
    wait_until(lambda: status_of(hub, "model", "soon")["states"] == 1)
    hub.restart()
    apply(hub, "model", "soon", owner.token, **model, method="kmeans", per="device")
    owner.succeed("DELETE", "/v1/streams/soon")
    erase(estate, leaver)
    assert files_with(hub, WORD, NUMBER) == set()


def test_an_erasure_within_a_message_costs_no_one_else_an_output(new_hub):
    estate = Estate(new_hub.start())
    hub, owner = estate.hub, estate.provider
    estate.declare(personal=True, topic=estate.topic("all"), device="mode")
    leaver = estate.house("a")
    output = compute(owner, {"input": estate.stream, "function": "double"})
    readings = [others(day, mode=device) for day, device in enumerate("ababb", start=1)]
    with Unit(hub, "u", login=owner.login) as unit:
        send(estate, ("all", readings))
        for _ in range(3):
            unit.answer(task := unit.task(), result={"temp": task["reading"]["temp"]})
        wait_for_rows(hub, output, 3)
    erase(estate, leaver)
    with Unit(hub, "u", login=owner.login).serve(lambda r: {"result": {"temp": r["temp"]}}):
        wait_for_values(owner, output, [["b", 22], ["b", 24], ["b", 25]], "temp")


def test_an_erasure_reaches_past_a_deleted_stream_and_an_ended_contract(lone_estate):
    estate = lone_estate
    owner, consumer = estate.provider, estate.consumer
    leaver = estate.consent(estate.house("a"), "temp")
    estate.consent(estate.house("b"), "temp")
    middle = compute(owner, copying(estate.stream))
    owner.succeed("PUT", f"/v1/streams/{middle}", {"fields": FIELDS})
    study = estate.agree(stream=middle, rights=DERIVING, pseudonymise=True)
    end = compute(consumer, averaging(study))
    estate.post("a", others(1))
    estate.post("b", others(2))
    assert [value for _, value in values(consumer, end)] == [21, 22]

    owner.do("terminate", study)
    owner.succeed("DELETE", f"/v1/processes/{middle}")
    owner.succeed("DELETE", f"/v1/streams/{middle}")
    estate.hub.restart()
    erase(estate, leaver)
    assert [value for _, value in values(consumer, end)] == [22]


def test_a_consumer_is_a_reader_also_of_those_who_consent_after_it_began(estate):
    refuser, latecomer = estate.house("a"), estate.house("b")
    study = estate.agree(rights=DERIVING)
    estate.hub.succeed(
        "PUT", f"/v1/processes/{unique('out')}", averaging(study) | {"owner": estate.consumer.name}
    )
    estate.consent(latecomer, "temp")

    def readers(items):
        return [(each["party"], each.get("contract"), each["actions"]) for each in items]

    def listed(subject):
        return readers(
            estate.provider.succeed("GET", f"/v1/subjects/{subject}/readers").json["items"]
        )

    reader = (estate.consumer.name, study, ["compute"])
    assert reader in listed(latecomer)
    assert reader not in listed(refuser)
    assert reader in readers(erase(estate, latecomer)["recipients"])
