"""Negotiating contracts over HTTP and with the command line."""

import json
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from deals import FIELDS, Deal, Party, from_now, unique
from hub import PATIENCE, wait_until, weir

PRICE = {"amount": 3, "currency": "EUR", "per": "month"}
ALL_TERMS = {
    "devices": ["flat1", "flat2"],
    "fields": ["temp", "energy"],
    "where": "temp > 20",
    "resolution": "raw",
    "pseudonymise": True,
    "purpose": "research",
    "period": {"from": "2087-01-01T00:00:00Z", "until": "2088-01-01T00:00:00Z"},
    "history": "all",
    "rights": {"derivation": True, "collection": True, "reproduction": False, "commercial": False},
    "price": PRICE,
    "quality": {
        "completeness": 98,
        "conformity": 98.5,
        "availability": 98,
        "age": "10s",
        "currency": "12s",
        "window": "1h",
        "clock": "reading",
        "sample": {"for": "1m", "every": "10m"},
        "metrics": {"warm": {"value": "temp > 18", "min": 90}},
    },
    "purchasing": {"termination": "automatic", "shipping": "automatic", "refund": "none"},
    "legal": {"warranty": "none", "indemnity": "no", "liability": "none", "jurisdiction": "Vienna"},
}


@pytest.fixture
def deal(shared_hub):
    return Deal(shared_hub)


@pytest.fixture(scope="module")
def shared_deal(shared_hub):
    return Deal(shared_hub)


def refused(reply, status, words):
    assert (reply.status, words in reply.detail) == (status, True), reply.detail


def standing(status):
    return status["state"], status["revision"], status.get("awaiting")


def outcomes(party, name):
    items = party.succeed("GET", f"/v1/contracts/{name}/revisions").json["items"]
    return [(item["by"], item["outcome"]) for item in items]


def delete(party, kinds, name):
    return party.request("DELETE", f"/v1/{kinds}/{name}")


def admin_of(hub):
    return Party(hub, "admin", hub.token)


def notices(party, count):
    """The first that were ever sent to the party."""
    topic = f"$replay/all/$weir/events/{party.name}"
    command = party.hub.mosquitto("mosquitto_sub", "-t", topic, "-C", str(count), login=party.login)
    output = subprocess.run(command, capture_output=True, check=True, timeout=PATIENCE).stdout
    return [json.loads(line) for line in output.splitlines()]


def test_offer_counter_offer_and_acceptance(deal):
    provider, consumer, name = deal.provider, deal.consumer, unique("study")
    opened = consumer.put(name, **deal.terms())
    assert (opened.status, standing(opened.json["status"])) == (201, ("proposed", 1, provider.name))
    countered = provider.put(name, **deal.terms(price=PRICE))
    assert countered.status == 200
    assert standing(countered.json["status"]) == ("proposed", 2, consumer.name)

    refused(consumer.attempt("accept", name, revision=1), 409, "stale")
    refused(consumer.attempt("accept", name), 400, "status.revision")
    assert provider.do("accept", name, revision=2)["state"] == "proposed"
    assert standing(consumer.do("accept", name, revision=2)) == ("active", 2, None)
    assert standing(consumer.do("accept", name, revision=2)) == ("active", 2, None)
    assert outcomes(consumer, name) == [(consumer.name, "countered"), (provider.name, "accepted")]


def test_a_reply_has_every_term_and_can_be_put_back(shared_hub):
    deal = Deal(shared_hub, every="10s")
    name = deal.propose(**ALL_TERMS)
    reply = deal.consumer.get(name)
    heading = {"kind": "contract", "name": name, "owner": deal.provider.name}
    assert reply == heading | deal.terms(**ALL_TERMS) | {"status": reply["status"]}
    assert deal.consumer.put(name, **reply | {"purpose": "teaching"}).status == 200
    status = deal.provider.accept(name)
    assert (status["state"], status["starts"]) == ("active", "2087-01-01T00:00:00Z")
    assert status["fields"] == ["temp", "energy"]
    assert status["tables"] == [name, f"{name}_minute", f"{name}_hour", f"{name}_day"]
    assert status["feed"] == f"$weir/feed/{name}/#"


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"devcies": []}, 'did you mean "devices"'),
        ({"streams": ["a"], "stream": "a"}, "not both"),
        ({"consumer": "nobody"}, '"nobody" is not a party'),
        ({"owner": "admin"}, '"owner"'),
        ({"devices": []}, "1 to 10000"),
        ({"devices": [7]}, "quotes"),
        ({"devices": ["a", "a"]}, "twice"),
        ({"fields": ["tmp"]}, 'no field "tmp"; there are: temp, energy, mode'),
        ({"fields": ["energy"], "where": "temp > 1"}, '"temp" is not shared'),
        ({"where": "temp +"}, "where"),
        ({"where": "temp + 1"}, "condition"),
        ({"where": "_extra is null"}, "_extra"),
        ({"resolution": "week"}, "raw, minute, hour, day"),
        ({"period": {"until": "2020-01-01T00:00:00Z"}}, "past"),
        ({"period": {"from": "2099-01-02", "until": "2099-01-01"}}, "after"),
        ({"period": {"from": "soon"}}, "must be a time"),
        ({"history": "some"}, "all, none, or a time"),
        ({"rights": {"resale": True}}, "resale"),
        ({"price": PRICE | {"amount": -1}}, "negative"),
        ({"legal": {"warranty": "x" * 5000}}, "4096"),
        ({"quality": {"completeness": 101}}, "percentage"),
        ({"quality": {"age": 10}}, "needs a unit"),
        ({"quality": {"availability": 90}}, '"every"'),
        ({"quality": {"window": "1ms"}}, "100ms"),
        ({"resolution": "hour", "quality": {"window": "5m"}}, "finer"),
        ({"resolution": "hour", "quality": {"window": "90m"}}, "whole number of hours"),
        ({"resolution": "hour", "quality": {"sample": {"for": "1m", "every": "2h"}}}, "finer"),
        ({"quality": {"sample": {"for": "2m", "every": "1m"}}}, "longer"),
        ({"quality": {"metrics": {"age": {"value": "temp"}}}}, "built-in"),
        ({"quality": {"metrics": {"m": {"value": "mode"}}}}, "a number or a condition"),
        ({"fields": ["mode"], "quality": {"metrics": {"m": {"value": "temp"}}}}, "not shared"),
    ],
)
def test_bad_terms_are_refused_with_their_cause(shared_deal, terms, words):
    refused(shared_deal.provider.put("bad", **shared_deal.terms(**terms)), 400, words)
    assert shared_deal.provider.request("GET", "/v1/contracts/bad").status == 404


def test_applying_the_same_terms_again_changes_nothing(deal):
    provider, consumer = deal.provider, deal.consumer
    name = deal.propose(deal.propose(purpose="a"), purpose="a")
    assert standing(provider.status(name)) == ("proposed", 1, consumer.name)
    for party in (consumer, consumer, provider):
        deal.propose(name, by=party, purpose="a")
        assert standing(party.status(name)) == ("active", 1, None)

    deal.propose(name, by=consumer, purpose="b")
    deal.propose(name, by=provider, purpose="a")
    assert standing(provider.status(name)) == ("active", 2, provider.name)
    deal.propose(name, by=consumer, purpose="a")
    assert outcomes(provider, name)[1:] == [(consumer.name, "withdrawn")]

    provider.do("terminate", name)
    assert provider.put(name, **deal.terms(purpose="a")).json["status"]["state"] == "ended"
    refused(consumer.put(name, **deal.terms(purpose="b")), 409, "has ended")


def test_the_old_terms_hold_until_an_amendment_is_accepted(deal):
    provider, consumer = deal.provider, deal.consumer
    name = deal.agree(fields=["temp"])
    starts = consumer.status(name)["starts"]
    deal.propose(name, by=consumer, fields=["temp", "mode"])
    status = provider.status(name)
    assert standing(status) == ("active", 2, provider.name)
    assert status["agreed"]["terms"] == deal.terms(fields=["temp"])

    assert provider.do("reject", name, reason="no")["state"] == "active"
    assert consumer.get(name)["fields"] == ["temp"]
    refused(provider.attempt("accept", name, revision=2), 409, "no revision awaits")
    status = consumer.status(deal.agree(name, fields=["mode"]))
    assert (status["agreed_revision"], status["fields"], status["starts"]) == (3, ["mode"], starts)
    later = deal.terms(period={"from": from_now(3600)})
    refused(consumer.put(name, **later), 400, "it has begun")


def test_a_rejected_contract_can_be_proposed_again(deal):
    name = deal.propose()
    status = deal.consumer.do("reject", name, reason="too dear")
    assert (status["state"], status["reason"]) == ("rejected", "too dear")
    assert deal.consumer.attempt("accept", name, revision=1).status == 409
    refused(deal.provider.attempt("terminate", name), 409, "not been agreed")
    assert standing(deal.consumer.status(deal.agree(name))) == ("active", 2, None)


def test_only_the_side_that_suspended_may_resume(deal):
    provider, consumer, name = deal.provider, deal.consumer, deal.agree()
    assert provider.do("suspend", name, reason="unpaid")["suspended_by"] == [provider.name]
    refused(consumer.attempt("resume", name), 403, provider.name)
    consumer.do("suspend", name)
    assert consumer.do("resume", name)["state"] == "suspended"
    assert consumer.status(deal.agree(name, purpose="other"))["state"] == "suspended"
    assert provider.do("resume", name)["state"] == "active"
    assert consumer.do("terminate", name)["terminated_by"] == consumer.name
    refused(provider.attempt("resume", name), 409, "has ended")


def test_strangers_learn_nothing(deal):
    stranger, name = Party.add(deal.hub, "stranger"), deal.agree()
    hidden = deal.declare(unique("hidden"), offer=None)

    def answers(stream, contract):
        replies = [
            stranger.put("mine", stream=stream, consumer=stranger.name, fields=["nope"]),
            stranger.put("mine", streams=[deal.stream, stream], consumer=stranger.name),
            stranger.put("mine", stream=contract, consumer=stranger.name),
            stranger.request("GET", f"/v1/contracts/{contract}"),
            stranger.request("GET", f"/v1/contracts/{contract}/revisions"),
            stranger.attempt("accept", contract, revision=1),
            *(stranger.attempt(verb, contract) for verb in ("reject", "suspend", "terminate")),
            delete(stranger, "contracts", contract),
        ]
        return [(r.status, r.detail.replace(stream, "").replace(contract, "")) for r in replies]

    assert answers(hidden, name) == answers("absent", "lacking")
    assert {status for status, _ in answers(hidden, name)} == {404}
    assert stranger.succeed("GET", "/v1/contracts").json["items"] == []
    own = deal.terms(consumer=stranger.name)
    clashes = {stranger.put(n, **own).detail.replace(n, "") for n in (name, hidden)}
    assert clashes == {'contract "": the name is taken: choose another'}
    refused(stranger.put("mine", **deal.terms()), 403, f"consumer: {stranger.name}")


def test_a_counter_offer_does_not_reveal_a_stream_that_is_not_on_offer(shared_hub):
    deal = Deal(shared_hub, offer=None)
    name = deal.propose(fields=["temp"])
    for terms in ({}, {"fields": ["nope"]}, {"where": "energi > 1"}):
        assert b"energy" not in deal.consumer.put(name, **deal.terms(**terms)).body
    assert deal.provider.status(name)["fields"] == list(FIELDS)
    deal.provider.accept(name)
    assert deal.consumer.status(name)["fields"] == list(FIELDS)


def test_the_sides_cannot_change(deal):
    other, name = Deal(deal.hub), deal.agree()
    refused(deal.provider.put(name, **deal.terms(consumer=other.consumer.name)), 409, "consumer")
    refused(deal.consumer.put(name, **deal.terms(stream=other.stream)), 400, "one provider")
    both = deal.terms(streams=[deal.stream, other.stream])
    refused(deal.consumer.put(unique("study"), **both), 400, "one provider")


def test_a_party_contracts_with_itself(deal):
    name = deal.propose(consumer=deal.provider.name)
    assert deal.provider.accept(name)["state"] == "active"
    deal.provider.do("terminate", name)
    assert delete(deal.provider, "contracts", name).status == 204
    assert deal.hub.request("GET", f"/v1/contracts/{name}").status == 404


def test_admin_acts_for_others_but_does_not_accept_its_own_proposal(deal):
    admin = admin_of(deal.hub)
    name = deal.propose(by=admin)
    assert admin.status(name)["awaiting"] == deal.consumer.name
    assert admin.accept(name)["state"] == "active"
    assert admin.do("suspend", name)["suspended_by"] == [deal.provider.name]

    deal.hub.declare(own := unique("own"), fields=FIELDS)
    for terms in ({"stream": own}, {"consumer": "admin"}):
        assert admin.accept(deal.propose(by=admin, **terms))["state"] == "proposed"


def test_an_agreed_revision_keeps_its_copy_of_the_stream(shared_hub):
    fields = {"Temp": {"unit": "degC", "max": 50, "from": "a.t"}}
    deal = Deal(shared_hub, fields=fields, every="10s", time={"zone": "Asia/Kolkata"})
    name = deal.agree()
    deal.declare(fields={"temp": {"max": 99}, "secret": "text"}, every="1h")
    deal.propose(name)
    assert deal.consumer.status(name)["schemas"][deal.stream] == {
        "fields": {"temp": {"type": "float", "unit": "degC", "max": 50}},
        "every": "10s",
        "zone": "Asia/Kolkata",
    }


def test_fields_that_came_before_agreement_are_shared_and_pointed_out(shared_hub):
    deal = Deal(shared_hub, fields=None)
    deal.post("a", {"temp": 1})
    name = deal.propose()
    assert 'unless it lists "fields"' in deal.provider.status(name)["warnings"][0]
    deal.publish("a", {"temp": 1, "Door": {"open": True}})
    status = deal.consumer.accept(name)
    assert status["fields"] == ["temp", "door_open"]
    assert "after it was proposed: door_open" in status["warnings"][0]
    assert notices(deal.provider, 2)[1]["added_fields"] == ["door_open"]


@pytest.mark.parametrize(
    "change", [{"every": "1h"}, {"fields": {"temp": "float"}}, {"fields": FIELDS | {"temp": "int"}}]
)
def test_terms_are_not_agreed_on_a_stream_that_changed_beneath_them(deal, change):
    name = deal.propose(by=deal.consumer, price=PRICE)
    deal.declare(**change)
    refused(deal.provider.attempt("accept", name, revision=1), 409, "apply the terms again")
    deal.propose(name, price=PRICE)
    assert standing(deal.consumer.status(name)) == ("proposed", 2, deal.consumer.name)
    assert deal.consumer.accept(name)["state"] == "active"


def test_deleting_a_proposal_does_not_put_other_terms_behind_its_number(deal):
    name = deal.propose()
    assert delete(deal.provider, "contracts", name).status == 204
    deal.propose(name, price=PRICE)
    refused(deal.consumer.attempt("accept", name, revision=1), 409, "stale")
    assert "--revision 2" in deal.consumer.run("contract", "accept", name, status=1).stderr


def test_nor_does_a_restart_a_change_of_roles_or_another_party(hub):
    deal, other = Deal(hub), Deal(hub)
    provider, consumer = deal.provider, deal.consumer
    consumer.succeed("PUT", "/v1/streams/diary", {"fields": FIELDS, "offer": {}})
    substitutes = {
        "dearer": (provider, deal.terms(price=PRICE)),
        "reversed": (provider, {"stream": "diary", "consumer": provider.name}),
        "taken_over": (other.provider, other.terms(consumer=consumer.name, price=PRICE)),
    }
    for name in substitutes:
        assert delete(provider, "contracts", deal.propose(name)).status == 204
    hub.crash_and_restart()
    for name, (party, terms) in substitutes.items():
        assert party.put(name, **terms).status == 201
        refused(consumer.attempt("accept", name, revision=1), 409, "stale")
    assert delete(provider, "contracts", "dearer").status == 204
    assert other.provider.status(other.propose("dearer"))["revision"] == 1


def test_of_an_acceptance_and_a_counter_offer_at_once_no_unseen_terms_are_agreed(deal):
    with ThreadPoolExecutor(2) as pool:
        for _ in range(10):
            name = deal.propose()
            accepting = pool.submit(deal.consumer.attempt, "accept", name, revision=1)
            pool.submit(deal.propose, name, price=PRICE).result()
            agreed = {200: 1, 409: None}[accepting.result().status]
            status = deal.consumer.status(name)
            assert (status.get("agreed_revision"), status["revision"]) == (agreed, 2)


def test_tables_and_streams_share_one_space_of_names(deal):
    provider, second = deal.provider, deal.declare(unique("air"), fields={"co2": "int"})
    name = deal.propose(streams=[deal.stream, second], fields=["temp", "co2"], resolution="day")
    table = f"{name}_{second}"
    assert provider.status(name)["tables"] == [f"{name}_{deal.stream}_day", f"{table}_day"]
    refused(provider.put(table, **deal.terms()), 409, "taken")
    refused(provider.put(second, **deal.terms()), 409, "taken")
    refused(provider.request("PUT", f"/v1/streams/{table}", {}), 409, "taken")
    refused(provider.request("POST", f"/v1/streams/{table}/readings", {"a": 1}), 409, "taken")
    refused(provider.put("study_hour", **deal.terms()), 400, "reserved")
    refused(provider.put("s" * 60, **deal.terms(streams=[second])), 400, "longer")

    deal.hub.publish(f"{table}/device", "1")
    assert deal.hub.value(f"SELECT value FROM {table}_2") == 1
    provider.do("reject", name)
    deal.declare(table)


def test_neither_side_deletes_what_the_other_needs(deal):
    provider, consumer, admin = deal.provider, deal.consumer, admin_of(deal.hub)
    name = deal.agree()
    refused(delete(provider, "streams", deal.stream), 409, f"weir contract terminate {name}")
    refused(delete(admin, "parties", consumer.name), 409, f"weir contract terminate {name}")
    refused(delete(consumer, "contracts", name), 409, "terminate it first")
    provider.do("terminate", name)

    assert delete(provider, "contracts", name).status == 204
    assert provider.request("GET", f"/v1/contracts/{name}").status == 404
    assert outcomes(consumer, name) == [(provider.name, "accepted")]
    assert delete(consumer, "contracts", name).status == 204
    assert admin.request("GET", f"/v1/contracts/{name}").status == 404
    deal.declare(name)


def test_a_proposal_keeps_no_stream_from_being_deleted(deal):
    name = deal.propose(by=deal.consumer)
    assert delete(deal.provider, "streams", deal.stream).status == 204
    deal.declare()
    refused(deal.provider.attempt("accept", name, revision=1), 409, "have changed")


def test_readings_are_passed_on_only_with_the_right_of_reproduction(deal):
    consumer, third, name = deal.consumer, Party.add(deal.hub, "third"), deal.agree()
    copy = unique("copy")

    def declare(party=consumer, **keys):
        return party.request("PUT", f"/v1/streams/{copy}", keys)

    refused(declare(third, origin=name), 400, "no agreed contract")
    refused(declare(origin=name, offer={}), 403, "reproduction")
    assert declare(origin=name).status == 201
    refused(declare(offer={}), 409, "must stay")
    for stream in (copy, name):
        refused(consumer.put("resale", stream=stream, consumer=third.name), 403, "reproduction")

    deal.agree(name, rights={"reproduction": True})
    assert declare(origin=name, offer={}).status == 200
    refused(consumer.put("resale", stream=name, consumer=third.name), 403, f"origin: {name}")
    assert consumer.put("resale", stream=copy, consumer=third.name).status == 201
    deal.agree(name)
    refused(third.attempt("accept", "resale", revision=1), 403, "reproduction")


ACCEPTED = {
    "fields": ["temp", "energy"],
    "resolution": "minute",
    "pseudonymise": True,
    "history": "2020-01-01T00:00:00Z",
    "period": {"until": "2099-01-01T00:00:00Z"},
    "rights": {"derivation": True},
    "quality": {"completeness": 90, "age": "10s"},
}


@pytest.fixture(scope="module")
def shop(shared_hub):
    return Deal(shared_hub, offer={"price": PRICE, "accept": ACCEPTED})


def buy(deal, name=None, **terms):
    name = deal.propose(name, by=deal.consumer, **terms)
    return name, deal.consumer.status(name)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"fields": ["temp"], "resolution": "day", "history": None, "rights": None, "quality": None},
        {"price": PRICE | {"amount": "3.01"}, "quality": {"completeness": 80, "age": "1m"}},
        {"period": {"from": "2021-01-01", "until": "2098-01-01"}},
    ],
)
def test_asking_no_more_and_paying_no_less_is_agreed_at_once(shop, change):
    _, status = buy(shop, **ACCEPTED | {"price": PRICE} | change)
    assert (status["state"], status["automatic"]) == ("active", True)


@pytest.mark.parametrize(
    "change",
    [
        {"price": None},
        {"price": PRICE | {"amount": 2.99}},
        {"price": PRICE | {"currency": "JPY"}},
        {"price": PRICE | {"per": "period"}},
        {"fields": None},
        {"fields": ["mode"]},
        {"devices": ["flat1"]},
        {"where": "temp > 20"},
        {"resolution": "raw"},
        {"pseudonymise": False},
        {"history": "all"},
        {"period": None},
        {"period": {"from": "2019-01-01", "until": "2098-01-01"}},
        {"rights": {"commercial": True}},
        {"purpose": "resale"},
        {"purchasing": {"refund": "full"}},
        {"legal": {"liability": "unlimited"}},
        {"quality": {"completeness": 91}},
        {"quality": {"age": "9s"}},
        {"quality": {"conformity": 1}},
        {"quality": {"window": "1m"}},
        {"quality": {"metrics": {"peek": {"value": "temp > 20"}}}},
    ],
)
def test_asking_more_is_left_to_the_provider_with_the_reason(shop, change):
    _, status = buy(shop, **ACCEPTED | {"price": PRICE} | change)
    assert status["state"] == "proposed"
    assert status["not_automatic"].startswith(f'"{next(iter(change))}"')
    assert ";" not in status["not_automatic"]


def test_an_offer_does_not_undo_what_the_provider_decided(shared_hub):
    deal = Deal(shared_hub, offer={"accept": True})
    assert "period" in buy(deal, period={"from": from_now(-60)})[1]["not_automatic"]
    assert "only the provider" in buy(deal, deal.agree(price=PRICE))[1]["not_automatic"]
    name, _ = buy(deal, fields=["temp"])
    assert buy(deal, name, fields=["mode"])[1]["agreed_revision"] == 2

    deal.provider.do("suspend", name)
    assert standing(buy(deal, name)[1]) == ("suspended", 3, deal.provider.name)
    deal.provider.do("terminate", name)
    again, status = buy(deal)
    assert "suspended or terminated" in status["not_automatic"]
    delete(deal.provider, "contracts", name)
    assert buy(deal, again)[1]["state"] == "active"


def test_an_offer_gives_no_field_that_came_while_a_proposal_waited(deal):
    name, _ = buy(deal)
    deal.declare(fields=FIELDS | {"secret": "text"}, offer={"accept": {"fields": list(FIELDS)}})
    assert '"fields"' in buy(deal, name)[1].get("not_automatic", "")
    assert buy(deal, name, fields=list(FIELDS))[1]["state"] == "active"


def test_an_offer_without_history_gives_none_by_a_late_start(shared_hub):
    deal = Deal(shared_hub, offer={"price": PRICE, "accept": True})
    terms = {"price": PRICE, "period": {"from": "2087-01-01T00:00:00Z"}}
    assert '"history"' in buy(deal, history=from_now(3600), **terms)[1].get("not_automatic", "")
    assert buy(deal, **terms)[1]["state"] == "active"


def test_an_offer_accepts_no_amendment_that_gets_past_readings_for_less(deal):
    def offer(price, **accept):
        deal.declare(offer={"price": price, "accept": accept})

    offer(by_use := PRICE | {"per": "message"})
    name, _ = buy(deal, devices=["absent"], price=by_use)
    assert "only the provider" in buy(deal, name, price=by_use)[1].get("not_automatic", "")

    offer(whole := PRICE | {"per": "period"})
    name, _ = buy(deal, price=whole)
    assert buy(deal, name, price=whole, fields=["temp"])[1]["agreed_revision"] == 2
    offer(less := whole | {"amount": 1}, resolution="day")
    assert buy(deal, name, price=less, resolution="day")[1]["agreed_revision"] == 2

    name, _ = buy(deal, price=less, resolution="day", period=(later := {"from": from_now(3600)}))
    assert buy(deal, name, price=whole, resolution="day", period=later)[1]["agreed_revision"] == 2


@pytest.mark.parametrize(
    ("accept", "words"),
    [({"fields": ["tmp"]}, "tmp"), ({"consumer": "x"}, "leave out"), ({"colour": 1}, "colour")],
)
def test_an_offers_terms_are_checked_with_its_stream(shared_deal, accept, words):
    document = {"fields": FIELDS, "offer": {"accept": accept}}
    reply = shared_deal.provider.request("PUT", "/v1/streams/unsound", document)
    refused(reply, 400, "offer: accept")
    refused(reply, 400, words)


def test_both_sides_are_told_of_each_step(deal):
    name = deal.agree()
    deal.propose(name, by=deal.consumer, purpose="more")
    for verb in ("reject", "suspend", "resume", "terminate"):
        deal.provider.do(verb, name, reason=f"to {verb}")
    types = "proposed accepted started proposed rejected suspended resumed ended".split()
    for party in (deal.provider, deal.consumer):
        told = notices(party, len(types))
        assert [(n["type"], n["contract"]) for n in told] == [(kind, name) for kind in types]
        assert (told[-1]["by"], told[-1]["reason"]) == (deal.provider.name, "to terminate")


def test_contracts_start_and_end_by_themselves_and_outlast_their_parties(hub):
    deal = Deal(hub, offer={"accept": {}})
    gone = Deal(hub)
    old = gone.agree(pseudonymise=True)
    gone.consumer.do("terminate", old)
    assert delete(gone.provider, "streams", gone.stream).status == 204
    assert hub.request("DELETE", f"/v1/parties/{gone.provider.name}").status == 204
    before = gone.consumer.get(old)

    def buy_briefly():
        name = unique("brief")
        period = {"from": from_now(0.3), "until": from_now(0.6)}
        reply = deal.consumer.put(name, **deal.terms(period=period))
        return reply.status == 201 and reply.json["status"]["state"] == "active" and name

    def steps(count):
        told = notices(deal.consumer, count)
        return [n["type"] for n in told if n["contract"] == name and n["type"] != "statement"]

    for is_down in (False, True):
        name = wait_until(buy_briefly, "a proposal that comes in time")
        if is_down:
            hub.kill()
            time.sleep(0.6)
            hub.start()
        count = next(count for count in range(4, 100) if "ended" in steps(count))
        assert list(dict.fromkeys(steps(count))) == ["proposed", "accepted", "started", "ended"]
        assert deal.provider.status(name)["state"] == "ended"

    assert gone.consumer.get(old) == before
    replies = [
        hub.succeed("GET", f"/v1/contracts{path}").body for path in ("", f"/{old}/revisions")
    ]
    hub.stop()
    with sqlite3.connect(hub.data / "catalog.db") as catalogue:
        [[body]] = catalogue.execute("SELECT body FROM documents WHERE kind = 'contract' LIMIT 1")
    assert not any(json.loads(body)["key"].encode() in reply for reply in replies)


def test_terms_are_bounded_as_a_whole(deal):
    devices = [f"{number:0200}" for number in range(1400)]
    refused(deal.provider.put("large", **deal.terms(devices=devices)), 413, "256 KiB")


def test_the_command_line_negotiates(deal):
    provider, consumer, name = deal.provider, deal.consumer, unique("study")

    def apply(party, **terms):
        document = json.dumps({"kind": "contract", "name": name} | deal.terms(**terms))
        return party.run("apply", "-f", "-", input=document).stdout

    def run(party, verb, *words, **options):
        return party.run("contract", verb, name, *words, **options)

    assert apply(consumer) == f"contract {name} proposed, revision 1, awaiting {provider.name}\n"
    apply(provider, price=PRICE)
    apply(provider, price=PRICE | {"amount": 300}, purpose="\x1b[2J\u202e")
    hesitation = run(consumer, "accept", status=1)
    assert "  - price.amount: 3\n  + price.amount: 300\n" in hesitation.stdout
    assert "--revision 3" in hesitation.stderr
    assert "stale" in run(consumer, "accept", "--revision", "2", status=1).stderr

    edited = consumer.run("get", "contract", name).stdout.replace("amount: 300", "amount: 4")
    consumer.run("apply", "-f", "-", input=edited)
    assert run(provider, "accept").stdout == f"contract {name} active, revision 4\n"
    assert "active, revision 4; amendment proposed, revision 5, awaiting" in apply(provider)
    run(consumer, "accept", status=1)
    run(consumer, "reject", "--reason", "keep\nit")
    for verb, state in (("suspend", "suspended"), ("resume", "active"), ("terminate", "ended")):
        assert run(provider, verb).stdout == f"contract {name} {state}, revision 4\n"

    history = run(consumer, "revisions").stdout
    assert f"rejected by {consumer.name} at " in history
    assert "keep\\nit" in history
    assert not {"\x1b", "\u202e"} & set(history)
    assert len(json.loads(run(consumer, "revisions", "--format", "json").stdout)["items"]) == 5
    row = consumer.run("get", "contracts").stdout.splitlines()[-1].split()
    assert row == [name, provider.name, consumer.name, deal.stream, "ended", "5"]
    consumer.run("delete", "contract", name)
    assert "no contract" in run(consumer, "accept", status=1).stderr
    weir("contract", "accept", name, "--revision", "0", "--data", deal.hub.data, status=2)
