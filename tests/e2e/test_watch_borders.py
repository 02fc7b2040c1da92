"""What a watch must not show to a consumer, a linked hub or a third party."""

import pytest

from computing import apply, put
from deals import Deal, Party, unique
from homes import Estate
from hub import wait_until
from linking import link
from watching import put_watch, report_of, wait_for_report, watch
from wire import Socket

SEALED = "cannot be offered or shared"


def deny(hub, name, **keys):
    hub.succeed("PUT", f"/v1/policies/{name}", {"effect": "deny"} | keys)


@pytest.mark.parametrize("dialler", ["asker", "keeper"])
def test_a_far_hubs_policies_hold_for_watches_that_come_over_a_link(hubs, dialler):
    asker, keeper = hubs("asker", "keeper")
    party = {"topics": ["y/#", "z/#"], "link_hosts": ["127.0.0.1"]}
    keeper.succeed("PUT", "/v1/parties/yard", party)
    token = keeper.succeed("POST", "/v1/parties/yard/tokens", {}).json["token"]
    keeper.declare("vault", token, topic="y/vault/{device}")
    keeper.declare("shed", token, topic="y/shed/{device}")
    with Socket(keeper) as one, Socket(keeper) as other:
        one.publish("y/vault/a", [{"kg": 1}])
        other.publish("y/shed/a", [{"kg": 2}])
        other.publish("z/a", [{}])
        if dialler == "asker":
            link(asker, keeper, in_=["y/#"], out=["z/#"], username="yard", password=token)
        else:
            link(keeper, asker, out=["y/#"], in_=["z/#"], owner="yard")
        watch(asker, "total", metric="sum", topic="y/#", value="kg")
        watch(asker, "heads", metric="publishers", topic="y/#")
        watch(asker, "rivals", metric="publishers", topic="z/#")
        wait_for_report(asker, "rivals", 1, hubs=2)
        wait_for_report(asker, "total", 3, hubs=2)

        deny(keeper, "p", parties="yard", actions="query", resources="stream/vault")
        wait_for_report(asker, "total", 2, hubs=2)
        wait_for_report(asker, "heads", 2, hubs=2)
        deny(keeper, "p", parties="yard", actions="subscribe", resources="topic/z/#")
        wait_for_report(asker, "total", 3, hubs=2)
        wait_for_report(asker, "rivals", 0, complete=True)
        items = asker.succeed("GET", "/v1/indicators/topics").json["items"]
        assert [each["topic"] for each in items] == ["y/shed/a", "y/vault/a"]


@pytest.mark.parametrize("feeds", ["$weir/feed/study/#", "$weir/feed/#"])
def test_a_providers_policies_hold_for_a_watch_from_its_consumers_hub(hubs, feeds):
    theirs, ours = hubs("provider", "consumer")
    deal = Deal(theirs)
    deal.agree("study", history="all")
    deal.post("a", {"temp": 7})
    link(ours, theirs, in_=[feeds], username=deal.consumer.name, password=deal.consumer.token)
    watch(ours, "total", metric="sum", contract="study", value="temp")
    wait_for_report(ours, "total", 7)
    deny(theirs, "p", parties=deal.consumer.name, actions="query", resources="contract/study")
    wait_for_report(ours, "total", 0)
    theirs.succeed("DELETE", "/v1/policies/p")
    wait_for_report(ours, "total", 7)


def test_another_hub_cannot_try_a_clients_name(hubs):
    asker, keeper = hubs("asker", "keeper")
    link(asker, keeper, in_=["t/#"])
    with Socket(keeper) as sensor:
        sensor.publish("t/1", [{"n": 1}])
        for hub, count in [(keeper, 1), (asker, 0)]:
            watch(hub, "named", metric="publishers", topic="t/#", where="client IS NOT NULL")
            wait_for_report(hub, "named", count)
        assert report_of(asker, "named")["hubs"] == 2


def test_a_feeds_deliveries_tell_no_device_behind_a_pseudonym(shared_hub):
    deal = Estate(shared_hub)
    deal.consent(deal.house("flat7"), "temp")
    study, token = deal.agree(pseudonymise=True), deal.consumer.token
    guess, every = unique("guess"), unique("every")
    terms = {"metric": "delivery_rate", "contract": study, "window": "1s"}
    watch(shared_hub, guess, token, where="client LIKE '%flat7%'", **terms)
    watch(shared_hub, every, token, where="temp = 1", **terms)
    with Socket(shared_hub, deal.consumer.login) as reader:
        reader.subscribe(f"$weir/feed/{study}/#", 0)
        deal.post("flat7", {"temp": 1})
        wait_until(lambda: report_of(shared_hub, every, token)["updates"] > 1)
    assert report_of(shared_hub, guess, token)["updates"] == 1


def offer(party, stream):
    path = f"/v1/streams/{stream}"
    return party.request("PUT", path, party.succeed("GET", path).json | {"offer": {}})


def refuses(reply):
    return reply.status == 403 and SEALED in reply.detail


def test_a_history_of_content_or_of_a_contract_or_of_people_is_not_passed_on(shared_hub):
    estate = Estate(shared_hub)
    third = Party.add(shared_hub, "third")
    for party, keys in [
        (estate.provider, {"metric": "max", "value": "temp", "topic": estate.topic("a")}),
        (estate.provider, {"metric": "publishers", "topic": estate.topic("a")}),
        (estate.consumer, {"metric": "subscribers", "contract": estate.agree()}),
    ]:
        name, rule = unique("watch"), unique("rule")
        watch(shared_hub, name, party.token, **keys)
        apply(shared_hub, "rule", rule, party.token, input=name, when="high > 3")
        party.succeed("DELETE", f"/v1/watches/{name}")
        for stream in (name, rule):
            assert refuses(offer(party, stream))
            terms = {"stream": stream, "consumer": third.name}
            assert refuses(party.request("PUT", f"/v1/contracts/{unique('resale')}", terms))


@pytest.mark.parametrize("way", ["offer", "contract"])
def test_a_stream_that_is_passed_on_takes_in_no_such_history(shared_hub, way):
    deal = Deal(shared_hub)
    owner, token = deal.provider, deal.provider.token
    heads, most, rule = unique("heads"), unique("most"), unique("rule")
    content = {"metric": "max", "value": "temp", "topic": deal.topic("+")}
    watch(shared_hub, heads, token, metric="publishers", topic=deal.topic("+"))
    watch(shared_hub, most, token, **content)
    apply(shared_hub, "rule", rule, token, input=heads, when="high > 3")
    if way == "offer":
        assert offer(owner, rule).status == 200
    else:
        deal.agree(stream=rule)
    assert refuses(put_watch(shared_hub, heads, token, **content))
    assert refuses(put(shared_hub, "rule", rule, token, input=most, when="high > 3"))
