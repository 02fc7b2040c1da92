"""What a feed and a rollup must not give away of people's readings."""

import json

import pytest

from homes import Estate
from wire import Client

MOVE = 1600000000


def listen(estate, topic):
    client = Client(estate.hub, estate.consumer.login)
    assert client.subscribe(topic) == 1
    return client


def receive(client, count):
    return [json.loads(client.receive().payload) for _ in range(count)]


def test_a_retained_reading_is_shown_only_as_its_own_tenant_allows(shared_hub):
    estate = Estate(shared_hub, time="ts")
    study = estate.agree()
    for flat in ("left", "replaced"):
        estate.consent(estate.house(flat, until="2020-09-13T12:26:40Z"), "temp")
    estate.consent(estate.house("private"))
    with Client(shared_hub, estate.provider.login) as meter:
        for flat, moment in [("left", MOVE - 1), ("replaced", MOVE), ("private", MOVE)]:
            payload = json.dumps({"ts": moment, "temp": 20, "energy": 5})
            meter.publish(estate.topic(flat), payload, retain=True)
    with listen(estate, f"$weir/feed/{study}/#") as client:
        greetings = receive(client, 2)
        estate.post("private", {"ts": MOVE + 1, "temp": 21, "energy": 6})
        greetings += receive(client, 1)
    assert greetings == [
        {"ts": "2020-09-13T12:26:39Z", "device": "left", "temp": 20, "energy": 5},
        {"ts": "2020-09-13T12:26:40Z", "device": "private", "energy": 5},
        {"ts": "2020-09-13T12:26:41Z", "device": "private", "energy": 6},
    ]


@pytest.mark.parametrize("flushes", [False, True])
def test_no_order_tells_the_names_behind_pseudonyms(shared_hub, flushes):
    estate = Estate(shared_hub, {"anonymised": ["device"]})
    estate.declare(personal=True, time="ts", topic=estate.topic("gateway"), device="device")
    flats = [f"flat{number:02}" for number in range(16)]
    for number, flat in enumerate(flats):
        # So that half of the buckets are stored, and half are cut.
        estate.consent(estate.house(flat, "2020-09-13T12:26:30Z" if number % 2 else None))
    study = estate.agree()
    orders = []
    with listen(estate, f"$weir/feed/{study}/#") as client:
        estate.publish("gateway", [{"ts": MOVE, "device": flat, "energy": 1} for flat in flats])
        orders.append([each["device"] for each in receive(client, len(flats))])
    if flushes:
        shared_hub.flush()
    with listen(estate, f"$replay/all/$weir/feed/{study}/#") as client:
        orders.append([each["device"] for each in receive(client, len(flats))])
    for table in (study, f"{study}_minute"):
        orders.append([device for [device] in estate.consumer.sql(f"SELECT device FROM {table}")])
    assert len(set(orders[0])) == len(flats)
    assert orders == [sorted(orders[0])] * len(orders)
