"""Statements. tests/unit/test_billing.c has the rules for periods of days and months."""

import json
import sqlite3
import time
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from decimal import Decimal

from deals import Deal, Party, from_now, unique
from hub import wait_until
from wire import Client

READING = {"temp": 20, "energy": 1, "mode": "eco"}
DAY = timedelta(days=1)


def price(amount, per, currency="EUR"):
    return {"amount": amount, "currency": currency, "per": per}


def statements(party, name, query=""):
    return party.succeed("GET", f"/v1/contracts/{name}/statements{query}").json["items"]


def summary(party, name):
    return [
        (each["usage"]["messages"], each["amount_due"], each["currency"], each["open"])
        for each in statements(party, name)
    ]


def agree_briefly(deal, **terms):
    """On a slow machine the period may be over before it is agreed: then a longer one is tried."""
    for seconds in 1.5, 6, 24:
        name = unique("brief")
        deal.provider.put(name, **deal.terms(period={"until": from_now(seconds)}, **terms))
        reply = deal.consumer.attempt("accept", name, revision=1)
        if reply.status == 200:
            return name
    raise AssertionError(reply.body)


@contextmanager
def notices(party):
    """Gives a function that waits for the party's next notice of a statement."""
    with Client(party.hub, party.login) as client:
        client.subscribe(f"$weir/events/{party.name}")
        received = iter(lambda: json.loads(client.receive().payload), None)
        yield lambda: next(each for each in received if each["type"] == "statement")


@contextmanager
def catalogue(hub):
    with closing(sqlite3.connect(hub.data / "catalog.db")) as connection, connection:
        yield connection


def test_termination_closes_the_statement_for_both_sides(shared_hub):
    deal = Deal(shared_hub)
    deal.post("a", READING)
    name = deal.propose(price=price(0.1, "message"), where="temp > 10", history="all")
    assert statements(deal.consumer, name) == []
    deal.consumer.accept(name)
    deal.post("a", READING, READING, READING | {"temp": 5}, READING)
    assert summary(deal.consumer, name) == [(3, "0.30", "EUR", True)]
    with notices(deal.provider) as to_provider, notices(deal.consumer) as to_consumer:
        status = deal.consumer.do("terminate", name)
        told = [to_provider(), to_consumer()]
    deal.post("a", READING)
    expected = {
        "contract": name,
        "number": 1,
        "provider": deal.provider.name,
        "consumer": deal.consumer.name,
        "from": status["starts"],
        "until": status["ends"],
        "suspended": False,
        "revision": 1,
        "price": price("0.10", "message"),
        "usage": {"messages": 3},
        "amount_due": "0.30",
        "currency": "EUR",
        "violation_count": 0,
    }
    assert all(notice.items() >= expected.items() for notice in told)
    for side in deal.provider, deal.consumer:
        assert statements(side, name) == [expected | {"open": False, "violations": []}]


def test_a_statement_closes_by_itself_with_its_violations(shared_hub):
    deal = Deal(shared_hub, every="100ms")
    with notices(deal.consumer) as next_statement:
        terms = {"devices": ["silent"], "quality": {"availability": 99, "window": "500ms"}}
        name = agree_briefly(deal, price=price(25, "period"), **terms)
        notice = next_statement()
    [statement] = statements(deal.provider, name)
    windows = deal.provider.succeed("GET", f"/v1/contracts/{name}/quality").json["windows"]
    assert (notice["amount_due"], statement["open"]) == ("25.00", False)
    assert statement["until"] == deal.provider.status(name)["ends"]
    assert len(statement["violations"]) == notice["violation_count"] > 0
    assert notice["violation_count"] == sum(len(each["violations"]) for each in windows)


def test_usage_keeps_the_price_at_which_it_arrived(shared_hub):
    deal = Deal(shared_hub)
    name = deal.agree(price=price("0.0015", "message"))
    deal.post("a", *[READING] * 7)
    deal.agree(name, price=price("0.0015", "message"), purpose="the same price")
    deal.propose(name, price=price(2, "megabyte", "USD"))
    deal.post("a", READING)
    with Client(shared_hub, deal.consumer.login) as client:
        deal.consumer.accept(name)
        client.subscribe(f"$weir/feed/{name}/b")
        deal.post("b", READING, READING)
        size = len(client.receive().payload) + len(client.receive().payload)
    deal.provider.do("suspend", name)
    deal.post("b", READING)
    first, second = statements(deal.consumer, name)
    assert (first["amount_due"], first["currency"], first["open"]) == ("0.012", "EUR", False)
    assert (second["from"], second["currency"], second["open"]) == (first["until"], "USD", True)
    assert second["usage"] == {"messages": 2, "bytes": size}
    assert Decimal(second["amount_due"]) == Decimal(2 * size) / 1_000_000
    assert statements(deal.consumer, name, "?first=2") == [second]


def test_a_closed_statement_outlasts_all_but_its_contract(hub):
    deal = Deal(hub)
    name = deal.agree(price=price(3, "month"), quality={"completeness": 100})
    deal.post("a", READING, {"temp": 1})
    deal.provider.do("terminate", name)
    [closed] = statements(deal.consumer, name)
    assert (closed["amount_due"], closed["violation_count"]) == ("3.00", 1)
    deal.provider.succeed("DELETE", f"/v1/streams/{deal.stream}")
    deal.provider.succeed("DELETE", f"/v1/contracts/{name}")
    hub.crash_and_restart()
    assert statements(deal.consumer, name) == [closed]

    deal.consumer.succeed("DELETE", f"/v1/contracts/{name}")
    deal.declare()
    deal.agree(name)
    assert summary(deal.consumer, name) == [(0, "0.00", None, True)]


def test_what_fell_due_while_the_hub_was_down_is_closed_at_the_start(hub):
    deal = Deal(hub)
    daily = deal.agree(price=price(2, "day"))
    deal.post("a", READING)
    short = agree_briefly(deal, price=price(5, "period"))
    ends = datetime.fromisoformat(deal.provider.status(short)["ends"])
    hub.kill()
    with catalogue(hub) as connection:
        connection.execute(
            "UPDATE accounts SET since = since - ?1, anchor = anchor - ?1"
            " WHERE contract = (SELECT id FROM documents WHERE kind = 'contract' AND name = ?2)",
            [3 * DAY // timedelta(microseconds=1), daily],
        )
    wait_until(lambda: time.time() > ends.timestamp())
    hub.start()
    deal.post("a", READING, READING)
    idle = (0, "2.00", "EUR", False)
    expected = [(1, "2.00", "EUR", False), idle, idle, (2, "2.00", "EUR", True)]
    assert summary(deal.consumer, daily) == expected
    for each in statements(deal.consumer, daily):
        assert datetime.fromisoformat(each["until"]) - datetime.fromisoformat(each["from"]) == DAY
    assert summary(deal.consumer, short) == [(0, "5.00", "EUR", False)]


def test_only_the_providers_suspension_waives_a_flat_price(hub):
    deal = Deal(hub)
    waived, owed = (deal.agree(price=price(2, "day")) for _ in range(2))
    deal.provider.do("suspend", waived)
    deal.consumer.do("suspend", owed)
    hub.stop()
    with catalogue(hub) as connection:
        connection.execute(
            "UPDATE accounts SET since = since - ?1, anchor = anchor - ?1",
            [2 * DAY // timedelta(microseconds=1)],
        )
    hub.start()
    deal.provider.do("resume", waived)
    deal.consumer.do("resume", owed)
    for name, amount in (waived, "0.00"), (owed, "2.00"):
        amounts = [each["amount_due"] for each in statements(deal.consumer, name)]
        assert amounts == ["2.00", amount, "2.00"]


def test_a_party_on_both_sides_is_told_once(shared_hub):
    deal = Deal(shared_hub)
    deal.consumer = deal.provider
    with notices(deal.provider) as next_statement:
        for name in deal.agree(), deal.agree():
            deal.provider.do("terminate", name)
            assert next_statement()["contract"] == name


def test_a_crash_between_an_amendment_and_its_settlement_loses_nothing(hub):
    deal = Deal(hub)
    name = deal.agree(price=price(1, "message"))
    deal.post("a", READING, READING)
    deal.agree(name, price=price(10, "message"))
    [closed, _] = statements(deal.consumer, name)
    hub.kill()
    with catalogue(hub) as connection:
        connection.execute("DELETE FROM statements")
        connection.execute(
            "UPDATE accounts SET number = 1, since = anchor, revision = 1, amount = amount / 10,"
            " messages = 0"
        )
    hub.start()
    deal.post("a", READING)
    assert statements(deal.consumer, name)[0] == closed
    assert summary(deal.consumer, name) == [(2, "2.00", "EUR", False), (1, "10.00", "EUR", True)]


def test_the_command_gathers_statements_that_fill_several_replies(hub):
    deal = Deal(hub)
    name = deal.agree(price=price(1, "message"))
    for amount in 2, 3, 4:
        deal.post("a", READING)
        deal.agree(name, price=price(amount, "message"))
    hub.stop()
    with catalogue(hub) as connection:
        connection.execute("UPDATE statements SET body = body || ?", [" " * 3_000_000])
    hub.start()
    reply = deal.consumer.succeed("GET", f"/v1/contracts/{name}/statements").json
    assert (len(reply["items"]), reply["next"]) == (2, 3)
    printed = deal.consumer.run("contract", "statements", name, "--format", "json").stdout
    assert json.loads(printed) == {
        "items": reply["items"] + statements(deal.consumer, name, "?first=3")
    }
    lines = deal.consumer.run("contract", "statements", name).stdout.splitlines()
    assert [line.split()[3:] for line in lines[-2:]] == [
        ["closed", "1", "3.00", "EUR", "0"],
        ["open", "0", "0.00", "EUR", "0"],
    ]


def test_statements_begin_with_the_contract_and_are_only_for_its_sides(shared_hub):
    deal = Deal(shared_hub)
    name = deal.agree(price=price(3, "month"), period={"from": from_now(3600)})
    path = f"/v1/contracts/{name}/statements"
    assert statements(deal.consumer, name) == []
    deal.consumer.do("terminate", name)
    assert statements(deal.consumer, name) == []
    assert Party.add(shared_hub, "stranger").request("GET", path).status == 404
    assert "first" in deal.consumer.request("GET", f"{path}?first=last").detail
