"""Consent and erasure follow a person's readings into whatever is computed from them."""

import pytest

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
from traces import files_with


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


@pytest.mark.xfail(strict=True, reason="the engine does not set its sources' mixes_devices")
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
        found = {s["stream"]: (s["readings"], s["rejects"], s["messages"]) for s in result["streams"]}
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
        return readers(estate.provider.succeed("GET", f"/v1/subjects/{subject}/readers").json["items"])

    reader = (estate.consumer.name, study, ["compute"])
    assert reader in listed(latecomer)
    assert reader not in listed(refuser)
    assert reader in readers(erase(estate, latecomer)["recipients"])
