"""What the audit trail is told of requests over HTTP."""

import json
from functools import partial

import pytest

from deals import Deal, Party, unique
from homes import Estate
from trail import entries, pick
from wire import Client

MARKER = "marker4711"


@pytest.fixture
def estate(shared_hub):
    estate = Estate(shared_hub)
    estate.post("a", {"energy": 1, "mode": MARKER})
    return estate


def since(party, act):
    """The entries that the party sees of what `act` does, but for its reading of them."""
    last = entries(party.hub, party.token)[-1]["entry"]
    act()
    found = entries(party.hub, party.token)
    return [each for each in found if each["entry"] > last and each["resource"] != "hub/audit"]


def test_changes_are_recorded_and_routine_requests_are_not(estate):
    provider, consumer, stream = estate.provider, estate.consumer, estate.stream
    study, subject = unique("study"), unique("resident")

    def act():
        estate.post("a", {"energy": 2})
        provider.succeed("GET", f"/v1/streams/{stream}")
        provider.succeed("GET", "/v1/offers")
        assert provider.request("GET", "/v1/streams/absent").status == 404
        estate.declare(personal=True, every="1m")
        assert provider.request("PUT", f"/v1/streams/{stream}", {"evry": 1}).status == 400
        provider.succeed("PUT", f"/v1/streams/{stream}/devices?device=a", {"room": 1})
        estate.propose(study, by=consumer)
        provider.accept(study)
        consumer.succeed("PUT", f"/v1/offers/{stream}/rating", {"stars": 4})
        estate.consent(estate.house("a", subject=subject), "temp")
        provider.succeed("POST", f"/v1/subjects/{subject}/link")
        estate.withdraw(subject)
        provider.succeed("DELETE", f"/v1/subjects/{subject}")
        token = provider.succeed("POST", f"/v1/parties/{provider.name}/tokens").json
        estate.hub.succeed("DELETE", f"/v1/tokens/{token['id']}")

    found = since(provider, act)
    assert pick(found, "party", "action", "resource", "outcome") == [
        (provider.name, "write", f"stream/{stream}", "ok"),
        (provider.name, "write", f"stream/{stream}", "failed"),
        (provider.name, "write", f"stream/{stream}", "ok"),
        (consumer.name, "write", f"contract/{study}", "ok"),
        (provider.name, "accept", f"contract/{study}", "ok"),
        (consumer.name, "rate", f"offer/{stream}", "ok"),
        *(
            (provider.name, action, f"subject/{subject}", "ok")
            for action in ("write", "consent", "link", "withdraw", "delete")
        ),
        (provider.name, "issue", f"party/{provider.name}", "ok"),
        ("admin", "revoke", f"party/{provider.name}", "ok"),
    ]
    assert pick(found[:1], "created", "changed") == [(False, ["every"])]
    assert pick(found[3:5], "streams", "purpose") == [([stream], estate.purpose)] * 2
    assert pick(found[7:10:2], "purpose", "fields") == [
        (estate.purpose, ["temp"]),
        (estate.purpose, None),
    ]
    assert found[-1]["id"] == found[-2]["id"]


def test_reads_of_readings_are_recorded_for_their_owner(estate):
    provider, consumer, stream = estate.provider, estate.consumer, estate.stream
    subject = estate.consent(estate.house("a"))
    study = estate.agree(rights={"reproduction": True})
    link = provider.succeed("POST", f"/v1/subjects/{subject}/link").json
    sql = f"SELECT * FROM {study} JOIN {study}_day USING (device)"

    def act():
        consumer.sql(sql)
        consumer.succeed("GET", f"/v1/contracts/{study}/export?stream={stream}")
        provider.succeed("POST", f"/v1/contracts/{study}/preview")
        estate.hub.succeed("GET", f"/v1/streams/{stream}/devices")
        estate.hub.succeed("GET", f"/v1/subjects/{subject}/readings", token=link["token"])
        provider.sql("SELECT 1")
        consumer.sql("SELECT 2")

    found = since(provider, act)
    assert pick(found, "party", "action", "resource", "sql") == [
        (consumer.name, "query", f"contract/{study}", sql),
        (consumer.name, "export", f"contract/{study}", None),
        (provider.name, "preview", f"contract/{study}", None),
        ("admin", "query", f"stream/{stream}", None),
        (f"subject/{subject}", "download", f"subject/{subject}", None),
        (provider.name, "query", "hub/sql", "SELECT 1"),
    ]
    assert (
        pick(found[:2], "streams", "purpose", "outcome") == [([stream], estate.purpose, "ok")] * 2
    )


def test_a_query_is_recorded_for_the_tables_that_it_scans_however_it_names_them(estate):
    provider, stream = estate.provider, estate.stream
    halves = f"'{stream[:2]}' || '{stream[2:]}'"
    for sql, resource in [
        (f"SELECT 1 AS {stream}", "hub/sql"),
        (f"DESCRIBE {stream}", "hub/sql"),
        ("SHOW TABLES", "hub/sql"),
        (f"FROM query('FROM ' || {halves})", f"stream/{stream}"),
        ("FROM weir_scan(0)", f"stream/{stream}"),
    ]:
        assert pick(since(provider, partial(provider.sql, sql)), "resource") == [(resource,)], sql


def test_a_stream_that_a_posted_table_declares_is_recorded(estate):
    provider, stream = estate.provider, unique("table")
    path, table = f"/v1/streams/{stream}/readings", "ts,x\n2026-03-01T00:00:00Z,1\n"
    found = since(provider, lambda: provider.succeed("POST", path, table, Content_Type="text/csv"))
    assert pick(found, "action", "resource", "created") == [("write", f"stream/{stream}", True)]


def test_a_provider_is_not_shown_text_that_reads_anothers_tables(estate):
    consumer, study, own = estate.consumer, estate.agree(), unique("own")
    estate.hub.post(own, [{"x": 1}], token=consumer.token)
    sql = f"FROM {study} UNION ALL BY NAME FROM {own}"
    [seen] = since(estate.provider, lambda: consumer.sql(sql))
    assert (seen["resource"], seen["sql_withheld"]) == (f"contract/{study}", True)
    assert own not in json.dumps(seen)
    assert pick(entries(estate.hub, consumer.token, resource="hub/sql"), "sql") == [(sql,)]


def test_the_owner_sees_each_refusal(estate):
    hub, stream, study = estate.hub, estate.stream, estate.agree()
    stranger = Party.add(hub, "stranger")
    token = estate.provider.succeed("POST", f"/v1/parties/{estate.provider.name}/tokens").json

    def act():
        hub.request("GET", f"/v1/streams/{stream}", token="")
        stranger.request("GET", f"/v1/contracts/{study}")
        stranger.request("PUT", f"/v1/streams/{stream}", {})
        stranger.request("POST", f"/v1/streams/{stream}/readings", {"energy": 1})
        stranger.request("DELETE", f"/v1/tokens/{token['id']}")
        hub.query(f"FROM {stream}_hour", stranger.token)
        estate.consumer.request("GET", f"/v1/contracts/{study}/export")
        estate.provider.request("POST", f"/v1/streams/{stream}/reprocess", " " * 2000)

    found = since(estate.provider, act)
    assert {entry["outcome"] for entry in found} == {"refused"}
    assert pick(found, "party", "action", "resource", "status") == [
        (None, "read", f"stream/{stream}", 401),
        (stranger.name, "read", f"contract/{study}", 404),
        (stranger.name, "write", f"stream/{stream}", 409),
        (stranger.name, "publish", f"stream/{stream}", 409),
        (stranger.name, "revoke", "party/", 404),
        (stranger.name, "query", f"stream/{stream}", 400),
        (estate.consumer.name, "export", f"contract/{study}", 403),
        (estate.provider.name, "reprocess", f"stream/{stream}", 413),
    ]
    told = json.dumps(entries(hub, stranger.token))
    assert estate.purpose not in told
    assert estate.provider.name not in told


def test_no_entry_has_a_token_or_a_reading(estate):
    hub, token = estate.hub, estate.provider.token
    reply = hub.query(f"SELECT mode::INT FROM {estate.stream}", token)
    assert MARKER in reply.detail
    hub.request("POST", f"/write?p={token}x", f"heat mode={MARKER}", token="")
    for path in ("tokens", "streams", f"subjects/{estate.house('a')}/consents"):
        assert hub.request("DELETE", f"/v1/{path}/{token}").status == 404
    told = json.dumps(entries(hub))
    assert "::INT" in told
    assert MARKER not in told
    assert token[-20:] not in told
    assert token[5:25] not in told


def test_an_answered_query_is_on_record_after_a_crash(hub):
    deal = Deal(hub)
    deal.post("a", {"temp": 1})
    deal.provider.sql(f"FROM {deal.stream}")
    hub.crash_and_restart()
    assert pick(entries(hub, action="query"), "resource") == [(f"stream/{deal.stream}",)]


def test_a_change_over_mqtt_is_recorded_and_judged_too(estate):
    provider = estate.provider

    def advertise(tag):
        request = {"stream": estate.stream, "offer": {"tags": [tag]}}
        with Client(estate.hub, provider.login) as client:
            client.publish("$weir/advertise", json.dumps(request))

    [seen] = since(provider, lambda: advertise("first"))
    assert pick([seen], "action", "changed", "route") == [
        ("write", ["offer"], "PUBLISH $weir/advertise")
    ]
    policy = {"effect": "deny", "actions": "write", "resources": "stream/*"}
    provider.succeed("PUT", f"/v1/policies/{unique('rule')}", policy)
    advertise("second")
    assert provider.succeed("GET", f"/v1/offers/{estate.stream}").json["tags"] == ["first"]


def test_a_token_for_one_contract_reaches_nothing_else(estate):
    consumer, own = estate.consumer, unique("own")
    study, other = (estate.agree(rights={"reproduction": True}) for _ in range(2))
    estate.hub.post(own, [{"x": 1}], token=consumer.token)
    made = consumer.succeed("POST", f"/v1/parties/{consumer.name}/tokens", {"contract": study})
    reader = Party(estate.hub, consumer.name, made.json["token"])
    endings = ("", "_day", "_hour", "_minute")
    assert reader.sql("SHOW TABLES") == [[study + ending] for ending in endings]
    for table in (other, own, "audit"):
        assert estate.hub.query(f"FROM {table}", reader.token).status == 400
    reader.succeed("GET", f"/v1/contracts/{study}/export")
    assert reader.request("GET", f"/v1/contracts/{other}/export").status == 403


def test_a_query_that_read_and_then_met_a_limit_is_no_refusal(estate):
    """Its status can tell of a value, and refusals may be merely counted."""
    resident, study = estate.consent(estate.house("a")), estate.agree()
    sql = f"SELECT error('Out of Memory Error') FROM {study} WHERE energy = 1"
    found = since(estate.provider, lambda: estate.hub.query(sql, estate.consumer.token))
    assert pick(found, "resource", "status", "outcome") == [(f"contract/{study}", 413, "failed")]
    readers = estate.provider.succeed("GET", f"/v1/subjects/{resident}/readers").json["items"]
    assert [each["party"] for each in readers] == [estate.consumer.name]


def test_a_slip_in_a_tables_name_shows_its_owner_no_text_about_the_callers_own(estate):
    consumer, own = estate.consumer, unique("own")
    estate.hub.post(own, [{"x": 1}], token=consumer.token)
    sql = f"FROM {own} JOIN {estate.stream} USING (ts) WHERE x = 4711"
    [seen] = since(estate.provider, lambda: estate.hub.query(sql, consumer.token))
    assert (seen["outcome"], seen.get("sql"), seen.get("sql_withheld")) == ("refused", None, True)
    assert pick(entries(estate.hub, consumer.token, resource="hub/sql"), "sql") == [(sql,)]
