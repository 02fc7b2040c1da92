"""Computing on what a contract shows, under policies, and sharing the outputs."""

import json

import pytest

from computing import apply, status_of
from copying import (
    DERIVING,
    PASSING_ON,
    attempt,
    averaging,
    compute,
    copying,
    stream_of,
    values,
    wait_for_stall,
    wait_for_values,
)
from deals import Deal, Party, unique
from erasing import others
from homes import Estate
from hub import wait_until
from wire import Client


@pytest.fixture
def deal(shared_hub):
    return Deal(shared_hub)


def agree(deal, name=None, **terms):
    return deal.agree(name, **{"history": "all", "rights": DERIVING} | terms)


def assert_refused(reply, status, words):
    assert reply.status == status
    assert words in reply.detail


def test_a_process_gets_just_what_the_contracts_table_has(deal):
    terms = {"devices": ["a", "b"], "fields": ["temp"], "where": "temp < 25", "pseudonymise": True}
    study = agree(deal, history="2026-01-02T00:00:00Z", **terms)
    copy = compute(deal.consumer, copying(study))
    deal.post("a", others(1), others(2, secret="x"), others(5), others(3))
    deal.post("b", others(4, energy=7))
    deal.post("c", others(2))
    shown = values(deal.consumer, study, "temp")
    assert [temp for _, temp in shown] == [22, 23, 24]
    wait_for_values(deal.consumer, copy, shown, "temp")
    assert not {"mode", "energy", "secret"} & set(
        stream_of(deal.consumer, copy)["status"]["fields"]
    )
    assert deal.consumer.sql(f"SELECT count(_extra) FROM {copy}") == [[0]]
    hidden = averaging(study) | {"with": {"field": "energy", "window": 1}}
    assert_refused(attempt(deal.consumer, hidden), 400, "energy")


def test_consent_is_applied_as_each_reading_is_read(shared_hub):
    estate = Estate(shared_hub)
    first = estate.consent(estate.house("a"), "temp")
    second = estate.house("b")
    copy = compute(estate.consumer, copying(agree(estate)))
    estate.post("a", others(1))
    estate.post("b", others(2))
    estate.post("a", others(3))
    wait_for_values(estate.consumer, copy, [["a", 21], ["a", 23]], "temp")
    estate.withdraw(first)
    estate.consent(second, "mode")
    estate.post("a", others(4))
    estate.post("b", others(5))
    wait_for_values(estate.consumer, copy, [["a", 21], ["a", 23], ["b", None]], "temp")
    assert values(estate.consumer, copy, "mode") == [["a", None], ["a", None], ["b", "eco"]]
    assert stream_of(estate.consumer, copy)["personal"]


def test_only_the_consumer_computes_and_only_with_the_right_to(deal):
    for study, status, words in (
        (agree(deal, rights={"reproduction": True}), 403, "does not allow derivation"),
        (agree(deal, resolution="hour"), 403, '"resolution" to raw'),
        (deal.propose(rights=DERIVING), 403, "not agreed"),
        (deal.stream, 400, "has no stream"),
    ):
        assert_refused(attempt(deal.consumer, averaging(study)), status, words)
    stranger = Party.add(deal.hub, "stranger")
    assert_refused(attempt(stranger, averaging(agree(deal))), 400, "has no stream")

    kept = unique("kept")
    deal.hub.declare(kept, deal.consumer.token, origin=agree(deal, rights={}))
    assert_refused(attempt(deal.consumer, averaging(kept)), 403, "does not allow derivation")
    model, query = unique("model"), f"SELECT count(*) FROM {kept}"
    apply(deal.hub, "model", model, deal.consumer.token, method="kmeans", query=query)
    failure = wait_until(lambda: status_of(deal.hub, "model", model).get("fit_error"))
    assert "does not allow derivation" in failure


def test_it_stands_still_while_it_may_not_read_and_then_catches_up(deal):
    study = agree(deal)
    output = compute(deal.consumer, averaging(study))
    deny = {"effect": "deny", "parties": deal.consumer.name, "actions": "query"}
    policy = f"/v1/policies/{(name := unique('no'))}"
    provider, expected = deal.provider, []
    for day, (stop, words, go_on) in enumerate(
        [
            (
                lambda: provider.do("suspend", study),
                "is suspended",
                lambda: provider.do("resume", study),
            ),
            (
                lambda: agree(deal, study, rights={}),
                "does not allow derivation",
                lambda: agree(deal, study),
            ),
            (
                lambda: provider.succeed(
                    "PUT", policy, deny | {"resources": f"stream/{deal.stream}"}
                ),
                f'the policy "{name}"',
                lambda: provider.succeed("DELETE", policy),
            ),
        ],
        start=1,
    ):
        stop()
        deal.post("a", others(day))
        wait_for_stall(deal.consumer, output, words)
        assert values(deal.consumer, output) == expected
        assert_refused(attempt(deal.consumer, averaging(study)), 403, words)
        go_on()
        expected.append(["a", 20 + day])
        wait_for_values(deal.consumer, output, expected)
    provider.do("terminate", study)
    deal.post("a", others(9))
    wait_for_stall(deal.consumer, output, "has ended")
    wait_until(lambda: status_of(deal.hub, "process", output)["state"] == "stalled")
    assert values(deal.consumer, output) == expected


def test_a_crash_while_it_may_not_read_costs_it_no_state(hub):
    deal = Deal(hub)
    study = agree(deal)
    output = compute(deal.consumer, averaging(study, window=10))
    deal.post("a", others(1))
    wait_for_values(deal.consumer, output, [["a", 21]])
    deal.provider.do("suspend", study)
    deal.post("a", others(3))
    hub.crash_and_restart()
    wait_for_stall(deal.consumer, output, "is suspended")
    assert values(deal.consumer, output) == [["a", 21]]
    deal.provider.do("resume", study)
    wait_for_values(deal.consumer, output, [["a", 21], ["a", 22]])


def test_it_follows_an_amendment_to_another_stream(deal):
    study = agree(deal)
    output = compute(deal.consumer, averaging(study))
    deal.post("a", others(1))
    wait_for_values(deal.consumer, output, [["a", 21]])
    deal.stream = deal.declare(unique("newer"))
    agree(deal, study)
    deal.post("a", others(2))
    wait_for_values(deal.consumer, output, [["a", 21], ["a", 22]])


def test_a_fit_goes_when_its_contract_ends(deal):
    study, model, token = agree(deal), unique("model"), deal.consumer.token
    deal.post("a", others(1), others(9))
    apply(deal.hub, "model", model, token, method="kmeans", query=f"SELECT temp FROM {study}")
    wait_until(lambda: "fitted" in status_of(deal.hub, "model", model, token))
    deal.provider.do("terminate", study)
    assert "fitted" not in status_of(deal.hub, "model", model, token)


def test_outputs_keep_the_contract_as_their_origin(deal):
    consumer = deal.consumer
    study = agree(deal)
    middle = compute(consumer, copying(study))
    end = compute(consumer, averaging(middle))
    consumer.succeed("DELETE", f"/v1/processes/{end}")
    third = Party.add(deal.hub, "third")
    for name in (middle, end):
        consumer.succeed("PUT", f"/v1/streams/{name}", {"keep": {"raw": "4000d"}})
        assert stream_of(consumer, name)["origin"] == study
        offering = consumer.request("PUT", f"/v1/streams/{name}", {"offer": {}})
        assert_refused(offering, 403, "reproduction")
        sharing = consumer.put(unique("on"), stream=name, consumer=third.name)
        assert_refused(sharing, 403, "reproduction")

    agree(deal, study, rights=PASSING_ON)
    consumer.succeed("PUT", f"/v1/streams/{end}", {"offer": {}})
    assert stream_of(consumer, end)["origin"] == study


def test_what_one_origin_cannot_say_is_refused(deal):
    consumer = deal.consumer
    first, second = agree(deal), agree(deal)
    assert_refused(attempt(consumer, copying([first, second])), 409, 'one "origin"')
    output = compute(consumer, averaging(first))
    assert_refused(attempt(consumer, averaging(second), output), 409, 'one "origin"')

    deal.hub.declare(own := unique("own"), consumer.token)
    middle = compute(consumer, copying(own))
    shared = compute(consumer, averaging(middle))
    third = Party.add(deal.hub, "third")
    consumer.succeed(
        "PUT", f"/v1/contracts/{(on := unique('on'))}", {"stream": shared, "consumer": third.name}
    )
    third.accept(on)
    assert_refused(attempt(consumer, copying(first), middle), 403, "reproduction")
    assert "origin" not in stream_of(consumer, middle)


def test_an_amendment_cannot_close_a_cycle(deal):
    deal.consumer = deal.provider
    study = agree(deal, rights=PASSING_ON)
    output = compute(deal.provider, copying(study))
    deal.provider.succeed("PUT", f"/v1/streams/{output}", {"fields": {"temp": "float"}})
    deal.propose(study, stream=output, rights=PASSING_ON)
    assert_refused(deal.provider.attempt("accept", study, revision=2), 409, "cycle")


def test_applying_is_judged_and_recorded_as_a_query(deal):
    study = agree(deal)
    output = compute(deal.consumer, averaging(study))
    campus = {
        "effect": "deny",
        "parties": deal.consumer.name,
        "actions": "read",
        "resources": f"contract/{study}",
        "unless": {"addresses": "127.0.0.0/8"},
    }
    deal.provider.succeed("PUT", f"/v1/policies/{(policy := unique('campus'))}", campus)
    assert deal.consumer.sql(f"SELECT count(*) FROM {study}") == [[0]]
    assert_refused(attempt(deal.consumer, averaging(study), refused := unique("out")), 403, policy)
    assert deal.provider.sql(
        f"SELECT party, detail->>'computation', outcome FROM audit WHERE action = 'query' "
        f"AND resource = 'contract/{study}' AND (detail->>'sql') IS NULL ORDER BY ts"
    ) == [
        [deal.consumer.name, f"process/{output}", "ok"],
        [deal.consumer.name, f"process/{refused}", "refused"],
    ]


def test_policies_hold_for_the_owner_and_can_name_computations(deal):
    owner = deal.provider
    output = compute(owner, averaging(deal.stream))
    frozen = {
        "effect": "deny",
        "actions": "delete",
        "resources": [f"process/{output}", "rule/*", "model/*"],
    }
    owner.succeed("PUT", f"/v1/policies/{(policy := unique('frozen'))}", frozen)
    assert_refused(owner.request("DELETE", f"/v1/processes/{output}"), 403, policy)

    blind = {
        "effect": "deny",
        "parties": owner.name,
        "actions": "query",
        "resources": f"stream/{deal.stream}",
    }
    owner.succeed("PUT", f"/v1/policies/{(policy := unique('blind'))}", blind)
    deal.post("a", others(1))
    wait_for_stall(owner, output, policy)
    assert values(owner, output) == []
    by_admin = averaging(deal.stream) | {"owner": owner.name}
    assert_refused(deal.hub.request("PUT", f"/v1/processes/{unique('out')}", by_admin), 403, policy)


def test_an_output_is_offered_and_shared_like_any_stream(deal):
    output = compute(deal.provider, averaging(deal.stream, window=2))
    offered = {"fields": {"average": "float"}, "offer": {"accept": {"history": "all"}}}
    deal.provider.succeed("PUT", f"/v1/streams/{output}", offered)
    offers = deal.consumer.succeed("GET", "/v1/offers").json["items"]
    assert output in [offer["name"] for offer in offers]
    study = deal.propose(by=deal.consumer, stream=output, history="all")
    with Client(deal.hub, deal.consumer.login) as client:
        client.subscribe(f"$weir/feed/{study}/#")
        deal.post("a", others(1), others(3))
        assert [json.loads(client.receive().payload)["average"] for _ in range(2)] == [21, 22]
    assert values(deal.consumer, study) == [["a", 21], ["a", 22]]
