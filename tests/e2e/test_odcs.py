"""Contracts in the Open Data Contract Standard. tests/interop checks them against its schema."""

import json
from contextlib import closing
from http.client import HTTPSConnection

import pytest
import yaml

from deals import Deal, Party, unique
from hub import PATIENCE
from samples import AWKWARD, STREAM, TERMS


@pytest.fixture(scope="module")
def deal(shared_hub):
    return Deal(shared_hub, **STREAM)


def export(party, name, **headers):
    """As a reader of YAML 1.1 takes it."""
    return yaml.safe_load(party.succeed("GET", f"/v1/contracts/{name}/odcs", **headers).body)


def custom(element):
    return {each["property"]: each["value"] for each in element.get("customProperties", [])}


def by_name(elements):
    return {each["name"]: each for each in elements}


def test_every_term_has_its_place(deal):
    name = deal.agree(**TERMS)
    document = export(deal.consumer, name)
    assert document == export(deal.provider, name)
    assert (document["name"], document["version"], document["status"]) == (name, "1.0.0", "active")
    assert document["description"] == {"purpose": "research"}
    assert document["price"] == {
        "priceAmount": 123456789.123456789,
        "priceCurrency": "EUR",
        "priceUnit": "month",
    }
    others = {key: value for key, value in TERMS.items() if key not in ("purpose", "price")}
    assert custom(document) == deal.terms(**others) | {
        "provider": deal.provider.name,
        "exactPriceAmount": "123456789.123456789",
        "rights": dict(derivation=True, collection=False, reproduction=False, commercial=False),
    }
    assert [(s["property"], s["value"], s.get("unit")) for s in document["slaProperties"]] == [
        ("availability", 97, "percent"),
        ("latency", 1500, "ms"),
        ("latency", 2, "min"),
        ("generalAvailability", deal.consumer.status(name)["starts"], None),
        ("endOfLife", TERMS["period"]["until"], None),
        ("frequency", 10, "s"),
    ]
    assert {q["name"]: q["implementation"] for q in document["schema"][0]["quality"]} == {
        "completeness": {"mustBeGreaterOrEqualTo": 98},
        "conformity": {"mustBeGreaterOrEqualTo": 99.5},
        "availability": {"mustBeGreaterOrEqualTo": 97},
        "age": {"mustBeLessOrEqualTo": 1500},
        "currency": {"mustBeLessOrEqualTo": 2},
        "warm": {"value": "flow_temp > 40", "mustBeGreaterOrEqualTo": 80},
    }
    sql, feed = document["servers"]
    assert sql["location"] == f"http://127.0.0.1:{deal.hub.http_port}/v1/sql"
    assert feed["stream"] == f"$weir/feed/{name}/#"


def test_columns_have_their_units_and_limits_as_stored(deal):
    readings, minutes, _, _ = export(deal.consumer, deal.agree(**TERMS))["schema"]
    columns, buckets = by_name(readings["properties"]), by_name(minutes["properties"])
    for column in columns["flow_temp"], buckets["flow_temp_avg"]:
        assert column["logicalTypeOptions"] == {"format": "f64", "minimum": 0, "maximum": 100}
        assert custom(column) == {"unit": "°C"}
    assert buckets["flow_temp_sum"]["logicalTypeOptions"] == {"format": "f64"}
    assert custom(buckets["flow_temp_count"]) == {}
    assert columns["energy"]["logicalTypeOptions"] == dict(format="f64", minimum=1e-9, maximum=1e30)
    assert custom(columns["energy"]) == {"unit": "kWh", "kind": "counter"}
    assert columns["mode"]["quality"][0]["arguments"] == {"validValues": ["on", "no", "1:30"]}
    assert [name for name, column in columns.items() if not column["required"]] == ["window"]


@pytest.mark.parametrize("resolution", ["raw", "hour"])
def test_the_tables_are_those_that_sql_gives(deal, resolution):
    other = deal.declare(unique("place"), fields={"lat": "float", "lon": "float"})
    name = deal.agree(streams=[deal.stream, other], resolution=resolution)
    tables = by_name(export(deal.consumer, name)["schema"])
    assert list(tables) == deal.consumer.status(name)["tables"]
    for table, described in tables.items():
        reply = deal.consumer.succeed("POST", "/v1/sql", {"sql": f"FROM {table}"}).json
        assert [(c["name"], c["physicalType"]) for c in described["properties"]] == [
            (c["name"], c["type"]) for c in reply["columns"]
        ]


def test_it_follows_the_negotiation_and_no_later_edit(shared_hub):
    deal = Deal(shared_hub)

    def state(name):
        document = export(deal.consumer, name)
        columns = list(by_name(document["schema"][0]["properties"]))
        return document["status"], document["version"], columns[2:]

    name = deal.propose(fields=["temp"])
    assert state(name) == ("proposed", "1.0.0", ["temp"])
    deal.consumer.do("reject", name)
    assert state(name) == ("rejected", "1.0.0", ["temp"])
    deal.agree(name)
    deal.declare(fields={"temp": "float", "secret": "text"})
    deal.propose(name, fields=["temp"])
    assert state(name) == ("active", "2.0.0", ["temp", "energy", "mode"])
    deal.provider.do("terminate", name)
    assert state(name) == ("retired", "2.0.0", ["temp", "energy", "mode"])


def test_it_shows_no_more_than_the_contract(deal):
    name = deal.agree(**TERMS)
    path = f"/v1/contracts/{name}/odcs"
    text = deal.consumer.succeed("GET", path).body.decode()
    assert not any(secret in text for secret in ("tenant", "raw.t1", deal.topic("")))
    assert Party.add(deal.hub, "stranger").request("GET", path).status == 404

    private = Deal(deal.hub, offer=None, every="10s")
    name = private.propose(fields=["temp"])
    private.propose(name, by=private.consumer)
    assert "schemas" not in private.consumer.status(name)
    assert not {"schema", "slaProperties"} & export(private.consumer, name).keys()
    assert {"schema", "slaProperties"} <= export(private.provider, name).keys()


def test_text_stays_text(deal):
    name = deal.propose(devices=AWKWARD, purpose="\n".join(AWKWARD))
    as_yaml = deal.consumer.run("contract", "odcs", name).stdout
    as_json = deal.consumer.run("contract", "odcs", name, "--format", "json").stdout
    assert yaml.safe_load(as_yaml) == json.loads(as_json) == export(deal.consumer, name)
    assert custom(json.loads(as_json))["devices"] == AWKWARD
    assert not set("\x1b\x7f\x9b\u202e") & set(as_yaml + as_json)


def test_an_odd_host_is_not_repeated(deal):
    servers = export(deal.consumer, deal.propose(), Host="a/b c")["servers"]
    assert [each["server"] for each in servers] == ["feed"]


def test_the_address_is_https_where_the_request_was(secure_hub):
    deal = Deal(secure_hub)
    port = secure_hub.ports["https"]
    connection = HTTPSConnection("127.0.0.1", port, timeout=PATIENCE, context=secure_hub.tls)
    with closing(connection):
        headers = {"Authorization": f"Bearer {deal.consumer.token}"}
        connection.request("GET", f"/v1/contracts/{deal.propose()}/odcs", headers=headers)
        servers = yaml.safe_load(connection.getresponse())["servers"]
    assert servers[0]["location"] == f"https://127.0.0.1:{port}/v1/sql"
