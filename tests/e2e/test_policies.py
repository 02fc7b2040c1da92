"""Policies that deny, or alert on, requests over HTTP."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from deals import Party, unique
from homes import Estate
from trail import ELSEWHERE, entries, pick, query_from_elsewhere
from wire import Client


@pytest.fixture
def estate(shared_hub):
    estate = Estate(shared_hub)
    estate.post("a", {"energy": 1})
    estate.resident = estate.consent(estate.house("a"))
    estate.study = estate.agree(rights={"reproduction": True})
    return estate


def rule(party, effect="deny", **keys):
    name = unique("rule")
    party.succeed("PUT", f"/v1/policies/{name}", {"effect": effect} | keys)
    return name


def count(party, table):
    return party.hub.query(f"SELECT count(*) FROM {table}", party.token)


def test_a_policy_on_a_stream_holds_for_every_way_to_its_readings(estate):
    provider, consumer, study = estate.provider, estate.consumer, estate.study
    reads = [
        (consumer, "GET", f"/v1/sql?q=from+{study}", None),
        (consumer, "GET", f"/v1/sql?q=from+{study}_hour", None),
        (consumer, "GET", f"/v1/contracts/{study}/export", None),
        (consumer, "GET", f"/v1/contracts/{study}/export?stream={estate.stream}", None),
        (provider, "GET", f"/v1/sql?q=from+{estate.stream}", None),
        (provider, "GET", f"/v1/sql?q=from+{estate.stream}_rejects", None),
        (provider, "GET", f"/v1/streams/{estate.stream}/devices", None),
        (provider, "GET", f"/v1/why?topic={estate.topic('a')}", None),
        (provider, "GET", f"/v1/subjects/{estate.resident}/readings", None),
        (provider, "POST", f"/v1/contracts/{study}/preview", None),
        (provider, "POST", "/v1/contracts/draft/preview", {"terms": estate.terms()}),
    ]
    name = rule(provider, actions="read", resources=f"stream/{estate.stream}")
    for party, *request in reads:
        reply = party.request(*request)
        assert (reply.status, f'policy "{name}"' in reply.detail) == (403, True), request
    assert provider.succeed("GET", "/v1/streams").json["items"] == []
    refused = entries(estate.hub, provider.token, outcome="refused")
    assert pick(refused, "party", "policy") == [(party.name, name) for party, *_ in reads]
    provider.succeed("DELETE", f"/v1/policies/{name}")
    for party, *request in reads:
        party.succeed(*request)


def test_a_denied_table_does_not_stop_other_queries(estate):
    other = estate.agree()
    rule(estate.provider, parties=estate.consumer.name, resources=f"contract/{estate.study}")
    assert count(estate.consumer, estate.study).status == 403
    sql = f"SELECT count(*), '{estate.study}' FROM {other}"
    assert estate.consumer.sql(sql) == [[1, estate.study]]
    tables = [name for [name] in estate.consumer.sql("SHOW TABLES")]
    assert other in tables
    assert estate.study not in tables
    assert count(estate.consumer, f"query_table('{estate.study}')").status == 403


def test_a_party_governs_only_its_own_and_admin_everything(estate):
    rule(Party.add(estate.hub, "bystander"))
    assert count(estate.consumer, estate.study).status == 200
    rule(estate.hub, parties=estate.consumer.name, actions="query")
    for table in (estate.study, "audit", "range(3)"):
        assert count(estate.consumer, table).status == 403
    assert count(estate.provider, estate.stream).status == 200


def test_only_from_one_network(estate):
    rule(estate.provider, parties=estate.consumer.name, unless={"addresses": f"{ELSEWHERE}/31"})
    assert count(estate.consumer, estate.study).status == 403
    assert query_from_elsewhere(estate.consumer, f"FROM {estate.study}").status == 200
    seen = entries(estate.hub, estate.provider.token, action="query", party=estate.consumer.name)
    assert [(entry["outcome"], entry["from"].split(":")[0]) for entry in seen] == [
        ("refused", "127.0.0.1"),
        ("ok", ELSEWHERE),
    ]


@pytest.mark.parametrize(("hours_off", "status"), [(9, 200), (0, 403)])
def test_only_at_some_hours_of_a_zone(estate, hours_off, status):
    middle = datetime.now(UTC) + timedelta(hours=hours_off)
    hours = "-".join(f"{middle + timedelta(hours=step):%H:%M}" for step in (-2, 2))
    rule(estate.provider, actions="query", zone="Asia/Tokyo", unless={"hours": hours})
    assert count(estate.consumer, estate.study).status == status


def test_no_policy_stops_a_withdrawal_a_termination_or_its_own_removal(estate):
    provider = estate.provider
    link = provider.succeed("POST", f"/v1/subjects/{estate.resident}/link").json
    resident = Party(estate.hub, estate.resident, link["token"])
    own = rule(provider)
    admins = rule(estate.hub, parties=f"subject/{estate.resident}")
    assert resident.request("PUT", estate.consent_path(estate.resident), {}).status == 403
    resident.succeed("DELETE", estate.consent_path(estate.resident))
    estate.consumer.do("terminate", estate.study)
    assert provider.request("GET", f"/v1/streams/{estate.stream}").status == 403
    assert [item["name"] for item in provider.succeed("GET", "/v1/policies").json["items"]] == [own]
    provider.succeed("DELETE", f"/v1/policies/{own}")
    estate.hub.succeed("DELETE", f"/v1/policies/{admins}")


def test_admin_cannot_be_locked_out_even_by_a_restart(hub):
    name = rule(hub)
    hub.restart()
    assert hub.query("SELECT 1").status == hub.request("GET", "/metrics").status == 403
    hub.succeed("GET", "/healthz")
    hub.run("delete", "policy", name)
    assert hub.value("SELECT 1") == 1


def test_a_policy_does_not_give_away_what_is_hidden(estate):
    stranger = Party.add(estate.hub, "stranger")
    rule(estate.provider, parties=stranger.name)
    assert stranger.request("GET", f"/v1/contracts/{estate.study}").status == 404
    assert count(stranger, estate.stream).status == count(stranger, estate.study).status == 400


def test_changes_are_judged_by_whoever_would_own_the_result(estate):
    rule(estate.provider, actions="write", parties=[estate.consumer.name, "admin"])
    assert estate.consumer.put(unique("study"), **estate.terms()).status == 403
    document = {"owner": estate.provider.name}
    assert estate.hub.request("PUT", f"/v1/streams/{unique('new')}", document).status == 403
    path = f"/v1/streams/{estate.stream}/readings"
    assert estate.hub.request("POST", path, {"energy": 2}).status == 403
    assert count(estate.provider, estate.stream).json["rows"] == [[1]]


def test_line_protocol_is_judged_by_each_of_its_streams(estate):
    provider = estate.provider
    rule(provider, actions="publish", unless={"resources": f"stream/{provider.name}_open*"})
    provider.succeed("POST", "/write", "open x=1")
    assert provider.request("POST", "/write", "open x=2\nshut x=3").status == 403
    assert provider.sql(f"SELECT x FROM {provider.name}_open") == [[1]]


def test_a_misspelt_policy_is_refused(estate):
    for keys, words in [
        ({"parties": ["nobody"]}, "no such party"),
        ({"actions": ["qeury"]}, "no such action"),
        ({"addresses": ["10.0.0"]}, "not an IP address"),
        ({"resources": [f"contract/{estate.study}"]}, "has no such contract"),
    ]:
        reply = estate.consumer.request("PUT", "/v1/policies/slip", {"effect": "deny"} | keys)
        assert (reply.status, words in reply.detail) == (400, True), reply.detail


def test_an_alert_lets_it_through_and_tells_the_owner(estate):
    provider, consumer = estate.provider, estate.consumer
    name = rule(provider, "alert", parties=consumer.name, actions="read")
    with Client(estate.hub, provider.login) as client:
        client.subscribe(f"$weir/events/{provider.name}")
        assert count(consumer, estate.study).json["rows"] == [[1]]
        consumer.get(estate.study)
        notices = []
        while len(notices) < 2:
            notice = json.loads(client.receive().payload)
            notices += [notice] if notice["type"] == "alert" else []
    resource = f"contract/{estate.study}"
    assert pick(notices, "policy", "party", "action", "resource", "count") == [
        (name, consumer.name, action, resource, 1) for action in ("query", "read")
    ]
    noted = entries(estate.hub, provider.token, party=consumer.name)[-2:]
    assert pick(noted, "action", "outcome", "alerts") == [
        (action, "ok", [name]) for action in ("query", "read")
    ]


def test_a_policy_on_a_derived_stream_holds_for_a_download(estate):
    provider, own, copy = estate.provider, unique("own"), unique("copy")
    provider.accept(estate.propose(own, consumer=provider.name))
    estate.hub.declare(copy, provider.token, origin=own)
    estate.hub.post(copy, [{"energy": 2}], "a", provider.token)
    path = f"/v1/subjects/{estate.resident}/readings"
    assert len(provider.succeed("GET", path).json["rows"]) == 2
    rule(provider, actions="download", resources=f"stream/{copy}")
    assert provider.request("GET", path).status == 403


def test_whoever_is_watched_is_not_shown_by_which_policy(estate):
    name, stranger = rule(estate.provider, "alert", actions="query"), Party.add(estate.hub, "other")
    for party, table in ((estate.consumer, estate.study), (stranger, estate.stream)):
        count(party, table)
        for viewer, alerts in ((party, None), (estate.provider, [name])):
            found = entries(estate.hub, viewer.token, party=party.name, action="query")
            assert (found[0].get("alerts"), table in found[0]["sql"]) == (alerts, True)
