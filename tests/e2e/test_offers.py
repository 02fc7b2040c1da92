"""Offering streams and finding them, over HTTP, MQTT and the command line."""

import json
import subprocess
from contextlib import ExitStack
from urllib.parse import urlencode

import paho.mqtt.client as paho
import pytest

from hub import PATIENCE, wait_until
from wire import Client, Socket, publish_properties

HEAT = {
    "topic": "estate/secret_topic/{device}",
    "every": "10s",
    "fields": {
        "flow_temp": {
            "from": "secretPath",
            "unit": "degF",
            "convert": "degC",
            "min": 32,
            "max": 212,
        },
        "energy": {"unit": "kWh", "kind": "counter"},
        "mode": {"values": ["eco", "comfort"], "optional": True},
        "open": "bool",
    },
    "offer": {
        "description": "Fernwärme meters, Тепло, 供暖温度",
        "tags": ["Energy", "district heating"],
        "price": {"amount": 2.5, "currency": "EUR", "per": "month"},
        "area": {"lat": 48.2, "lon": 16.37, "radius": "10km"},
        "accept": True,
    },
}
AIR = {"tags": ["energy", "air"], "area": {"south": 50, "west": -6, "north": 56, "east": 2}}


@pytest.fixture(scope="module")
def market(shared_hub):
    """estate offers heat and air, and has diary too; campus owns no topics."""
    hub = shared_hub
    hub.estate, hub.campus = hub.add_party("estate", "estate/#"), hub.add_party("campus")
    hub.declare("heat", hub.estate, **HEAT)
    hub.declare("air", hub.estate, offer=AIR)
    hub.declare("diary", hub.estate)
    hub.post("air", {"PM2.5": 3}, token=hub.estate)
    return hub


def search(hub, **parameters):
    return hub.request("GET", "/v1/offers?" + urlencode(parameters), token=hub.campus)


def names(reply):
    return [item["name"] for item in reply["items"]]


def ask(hub, topic, body, party="estate", reply_to=None):
    """By mosquitto_rr."""
    words = ["-t", topic, "-e", reply_to or f"$weir/events/{party}/answers", "-m"]
    words.append(body if isinstance(body, str) else json.dumps(body))
    command = hub.mosquitto("mosquitto_rr", *words, login=(party, getattr(hub, party)))
    done = subprocess.run(command, capture_output=True, check=True, timeout=PATIENCE)
    return json.loads(done.stdout)


def test_an_offer_describes_its_stream_and_shows_none_of_its_readings(market):
    for ts in ("2026-03-01T07:08:09Z", "2026-03-04T10:11:12Z"):
        reading = {"ts": ts, "secretPath": 98.6, "energy": 777123, "open": True}
        market.publish("estate/secret_topic/secret_flat", reading)
        reply = market.succeed("GET", "/v1/offers/heat", token=market.campus)
        market.flush()
    offer = reply.json
    assert search(market, q="fernwarme").json["items"][0].keys() == offer.keys()
    del offer["quality"]
    assert offer == HEAT["offer"] | {
        "name": "heat",
        "provider": "estate",
        "every": "10s",
        "fields": {
            "flow_temp": {"type": "float", "unit": "degC", "min": 0, "max": 100},
            "energy": {"type": "float", "unit": "kWh", "kind": "counter"},
            "mode": {"type": "text", "values": ["eco", "comfort"], "optional": True},
            "open": {"type": "bool"},
        },
        "period": {"from": "2026-03-01T00:00:00Z", "until": "2026-03-05T00:00:00Z"},
        "rating": {"average": None, "count": 0, "yours": None},
    }
    assert b"secret" not in reply.body and b"777123" not in reply.body
    assert market.request("GET", "/v1/streams/heat", token=market.campus).status == 404


def test_a_stream_with_no_offer_looks_like_none_at_all(market):
    hidden, absent = (
        market.request("GET", f"/v1/offers/{name}", token=market.campus)
        for name in ("diary", "dairy")
    )
    assert (hidden.status, hidden.detail.replace("diary", "dairy")) == (404, absent.detail)
    assert market.request("GET", "/v1/offers", token="").status == 401


@pytest.mark.parametrize(
    ("question", "found"),
    [
        ({}, ["air", "heat"]),
        ({"q": "", "tag": ""}, ["air", "heat"]),
        ({"q": "FERNWÄRME meter"}, ["heat"]),
        ({"q": "тепло"}, ["heat"]),
        ({"q": "温度"}, ["heat"]),
        ({"q": "flow temp"}, ["heat"]),
        ({"q": "PM2.5"}, ["air"]),
        ({"q": "air meters"}, []),
        ({"q": "secret"}, []),
        ({"q": "%"}, []),
        ({"tag": "ENERGY"}, ["air", "heat"]),
        ({"tag": "energy, district heating"}, ["heat"]),
        ({"tag": "district"}, []),
        ({"area": "51.5,0"}, ["air"]),
        ({"area": "48.15,17.1,50km"}, ["heat"]),
        ({"area": "48.15,17.1,40km"}, []),
        ({"area": "40,-10,60,20", "q": "air"}, ["air"]),
    ],
)
def test_search(market, question, found):
    assert names(search(market, **question).json) == found
    assert names(ask(market, "$weir/discover", question, "campus")) == found


def test_pages(market):
    first = search(market, limit=1).json
    second = search(market, limit=1, after=first["next"]).json
    assert (names(first), names(second), second["next"]) == (["air"], ["heat"], None)


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ({"limit": 0}, "from 1 to 1000"),
        ({"area": "here"}, "LAT,LON,RADIUS"),
        ({"q": "a" * 257}, "at most 256 bytes"),
        ({"tags": "air"}, "known here: q, tag"),
    ],
)
def test_a_wrong_search_is_refused(market, question, cause):
    reply = search(market, **question)
    problem = ask(market, "$weir/discover", question, "campus")
    assert reply.status == problem["status"] == 400
    assert cause in reply.detail and cause in problem["detail"]


@pytest.mark.parametrize(
    ("offer", "cause"),
    [
        ({"descripton": ""}, 'did you mean "description"'),
        ({"description": "a" * 4097}, "at most 4096 bytes"),
        ({"tags": ["a"] * 33}, "at most 32 tags"),
        ({"tags": ["a", 2]}, 'item 2 of "tags" is not text'),
        ({"tags": ["a,b"]}, "no comma"),
        ({"price": {"amount": -1, "currency": "EUR", "per": "day"}}, "not negative"),
        ({"area": {"lat": 1}}, '"lon" is missing'),
        ({"area": {}}, '"south"'),
        ({"accept": "yes"}, '"accept" must be'),
    ],
)
def test_a_wrong_offer_is_refused_alike_by_both_doors(market, offer, cause):
    reply = market.request("PUT", "/v1/streams/diary", {"offer": offer}, market.estate)
    assert reply.status == 400 and cause in reply.detail
    assert ask(market, "$weir/advertise", {"stream": "diary", "offer": offer}) == reply.json


def test_advertising_declares_changes_and_withdraws(market):
    request = {"stream": "wind", "offer": {"tags": ["weather"]}}
    assert ask(market, "$weir/advertise", request)["status"] == 404
    assert ask(market, "$weir/advertise", request | {"topic": "other/#"})["status"] == 403
    assert ask(market, "$weir/advertise", {"stream": "wind"})["status"] == 400
    assert ask(market, "$weir/advertise", "[")["status"] == 400
    declared = request | {"topic": "estate/wind/+", "fields": {"speed": "float"}}
    assert ask(market, "$weir/advertise", declared)["fields"] == {"speed": {"type": "float"}}
    assert ask(market, "$weir/advertise", request, "campus")["status"] == 404
    assert ask(market, "$weir/advertise", declared, "campus")["status"] == 409

    ask(market, "$weir/advertise", request | {"offer": {"description": "Gusts"}})
    offer = ask(market, "$weir/discover", {"stream": "wind"}, "campus")
    assert (offer["description"], offer["tags"], list(offer["fields"])) == ("Gusts", [], ["speed"])

    assert ask(market, "$weir/advertise", request | {"offer": None})["withdrawn"]
    assert market.request("GET", "/v1/offers/wind").status == 404
    assert market.succeed("GET", "/v1/streams/wind").json["topic"] == "estate/wind/+"


def test_an_answer_reaches_its_party_alone_and_leaves_no_trace(market):
    streams = names(market.succeed("GET", "/v1/streams").json)
    with Client(market) as admin, Client(market, ("estate", market.estate)) as asker:
        admin.subscribe("#")
        admin.subscribe("$weir/#")
        asker.subscribe("estate/answers")
        for qos in (0, 1, 2):
            asked = publish_properties(ResponseTopic="estate/answers", CorrelationData=bytes([qos]))
            asker.publish("$weir/discover", "", qos, properties=asked)
            answer = asker.receive()
            assert answer.properties.CorrelationData == bytes([qos])
            assert answer.properties.ContentType == "application/json"
            assert names(json.loads(answer.payload)) == ["air", "heat"]
        assert names(market.succeed("GET", "/v1/streams").json) == streams
        asker.subscribe("$replay/all/estate/answers")
        asker.publish("estate/answers", "last")
        assert admin.payloads_until("last") == asker.payloads_until("last") == []


def test_a_client_announces_a_topic_without_a_stream(market):
    def announce(**body):
        return ask(market, "$weir/advertise", body)

    assert announce(topic="estate/é", sample={"n": 1}) == {"topic": "estate/é", "announced": True}
    assert announce(topic="other/a")["status"] == 403
    assert '"smaple" is unknown' in announce(topic="estate/a", smaple=1)["detail"]
    assert '"stream"' in announce(topic="estate/a", offer={})["detail"]


def test_with_no_response_topic_the_outcome_is_a_reason_code(market):
    offer, withdrawal = {"stream": "diary", "offer": {}}, {"stream": "diary", "offer": None}
    path = "/v1/parties/estate/tokens"
    device = market.succeed("POST", path, {"publish": ["estate/#"]}).json["token"]
    with Socket(market, ("estate", device)) as narrowed:
        assert narrowed.publish("$weir/advertise", [offer]) == [0x87]
    with Socket(market, ("campus", market.campus)) as stranger:
        assert stranger.publish("$weir/advertise", [offer]) == [0x87]
    assert market.request("GET", "/v1/offers/diary").status == 404
    with Socket(market, ("estate", market.estate)) as owner:
        requests = [withdrawal, b"{", b" " * 300_000, offer]
        assert owner.publish("$weir/advertise", requests) == [0, 0x99, 0x97, 0]
    assert market.request("GET", "/v1/offers/diary").status == 200
    words = ["-t", "$weir/advertise", "-m", json.dumps(offer | {"offer": {"tags": ["hasty"]}})]
    subprocess.run(market.mosquitto("mosquitto_pub", *words), check=True, timeout=PATIENCE)
    wait_until(lambda: names(search(market, tag="hasty").json), "a request at QoS 0")
    with Client(market, ("estate", market.estate), paho.MQTTv311) as old:
        old.publish("$weir/advertise", json.dumps(withdrawal))
    assert market.request("GET", "/v1/offers/diary").status == 404


def test_a_hub_that_stops_amid_requests_keeps_those_it_acknowledged(hub):
    with ExitStack() as stack:
        sockets = [stack.enter_context(Socket(hub)) for _ in range(8)]
        for i, socket in enumerate(sockets):
            requests = [
                {"stream": f"s{i}_{n}", "topic": f"s/{i}/{n}", "offer": {}} for n in range(50)
            ]
            socket.send("$weir/advertise", requests)
        assert [socket.acknowledgement() for socket in sockets] == [0] * 8
        hub.restart()
    kept = names(hub.succeed("GET", "/v1/offers?limit=1000").json)
    assert {f"s{i}_0" for i in range(8)} <= set(kept)


def test_a_new_offer_flushes_nothing_and_loses_nothing(hub):
    def files():
        return hub.succeed("GET", "/v1/streams/rain").json["status"]["files"]

    hub.declare("rain", topic="rain/+")
    hub.publish("rain/a", {"mm": 1})
    hub.declare("rain", topic="rain/+", offer={"description": "Gauges"})
    hub.publish("rain/a", {"mm": 2, "wet": True})
    assert files() == 0
    hub.crash_and_restart()
    assert hub.sql("SELECT mm, wet FROM rain ORDER BY mm") == [[1, None], [2, True]]
    assert list(hub.succeed("GET", "/v1/offers/rain").json["fields"]) == ["mm", "wet"]
    hub.declare("rain", topic="rain/#", offer={})
    assert files() == 1


def test_the_command_follows_pages_and_shows_others_text_safely(hub):
    words = "Roof \x1b[2J \u202e \x9b end"
    hub.declare("roof", offer={"description": words, "tags": ["\x07"]})
    hub.declare("rooftop", **{"offer": HEAT["offer"]})
    with Socket(hub) as provider:
        many = [{"stream": f"s{i}", "topic": f"s/{i}", "offer": {}} for i in range(101)]
        assert set(provider.publish("$weir/advertise", many)) == {0}

    def offers(*flags):
        return hub.run("offers", *flags).stdout

    assert len(json.loads(offers("--format", "json"))["items"]) == 103
    assert json.loads(offers("roof", "--format", "json"))["description"] == words
    assert "provider: admin" in offers("roof")
    assert "2.5 EUR/month" in offers("roof", "--format", "table")
    assert len(offers("--tag", "energy", "--area", "48.2,16.4", "meters").splitlines()) == 3
    for flags in (["roof"], ["roof", "end"], ["roof", "--format", "json"]):
        assert "end" in offers(*flags) and not set(offers(*flags)) & set("\x1b\u202e\x9b\x07")
    assert "LAT,LON" in hub.run("offers", "--area", "here", status=1).stderr
    hub.run("offers", "--recommended", "roof", status=2)
    assert "weir offers" in hub.run("get", "offers", status=2).stderr
    assert "weir get contracts" in hub.run("contract", "list", status=2).stderr


def test_a_watch_counts_an_advertiser_until_its_offer_is_withdrawn(hub):
    def reads(count):
        status = hub.succeed("GET", "/v1/watches/masts").json["status"]
        return status.get("low") == status.get("high") == count

    hub.succeed("PUT", "/v1/watches/masts", {"metric": "publishers", "topic": "wind/+"})
    with Socket(hub) as mast:
        offer = {"stream": "wind", "topic": "wind/{device}", "offer": {}}
        assert mast.publish("$weir/advertise", [offer]) == [0]
        wait_until(lambda: reads(1), "the advertiser to count")
        assert mast.publish("$weir/advertise", [offer | {"offer": None}]) == [0]
        wait_until(lambda: reads(0), "the withdrawal to count")
