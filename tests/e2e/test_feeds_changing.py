"""Feeds while consents change."""

import json
import threading

import pytest

from homes import Estate
from wire import Client, Socket

COUNT = 300


@pytest.fixture
def estate(secure_hub):
    estate = Estate(secure_hub)
    estate.consent(estate.house("steady"), "temp")
    return estate


def readings_until(client, energy):
    readings = [json.loads(client.receive().payload)]
    while readings[-1]["energy"] != energy:
        readings.append(json.loads(client.receive().payload))
    return readings


@pytest.mark.parametrize("anonymised", [[], ["device"]])
@pytest.mark.parametrize("qos", [0, 1])
def test_one_residents_changes_lose_and_double_nothing_of_anothers(estate, qos, anonymised):
    estate.define(anonymised=anonymised)
    estate.consent(estate.house("calm"), "temp")
    fickle = estate.house("fickle")
    feed = f"$weir/feed/{estate.agree()}/#"
    done = threading.Event()

    def waver():
        while not done.is_set():
            estate.consent(fickle, "temp")
            estate.consent(fickle)
            estate.withdraw(fickle)

    login = estate.consumer.login
    with (
        Client(estate.hub, login) as live,
        Client(estate.hub, login, door="wss") as shared,
        Client(estate.hub, login) as replay,
        Socket(estate.hub, estate.provider.login) as meters,
    ):
        assert live.subscribe(feed, qos) == shared.subscribe(f"$share/g/{feed}", qos) == qos
        wavering = threading.Thread(target=waver)
        wavering.start()
        try:
            for number in range(1, COUNT, 3):
                meters.publish(estate.topic("fickle"), [{"energy": -number, "temp": 1}])
                meters.publish(estate.topic("calm"), [[{"energy": number + i} for i in range(3)]])
                if number == COUNT // 2 + 1:
                    assert replay.subscribe(f"$replay/all/{feed}", qos) == qos
            for client in (live, shared, replay):
                energies = [each["energy"] for each in readings_until(client, COUNT)]
                assert [each for each in energies if each > 0] == list(range(1, COUNT + 1))
        finally:
            done.set()
            wavering.join()


def test_what_was_unacknowledged_or_queued_comes_again_only_as_consent_now_allows(estate):
    leaver = estate.consent(estate.house("leaver"), "temp")
    shy = estate.consent(estate.house("shy"), "temp")
    feed = f"$weir/feed/{estate.agree()}/#"

    def report(energy):
        for device in ("leaver", "shy", "steady"):
            estate.post(device, {"energy": energy, "temp": 20})

    with Socket(estate.hub, estate.consumer.login, name="logger") as silent:
        silent.subscribe(feed, 1)
        report(1)
        for _ in range(3):
            silent.message()
        report(2)
    estate.withdraw(leaver)
    estate.consent(shy)
    estate.post("steady", {"energy": 3})
    with Client(estate.hub, estate.consumer.login, name="logger", keeps=True) as client:
        readings = readings_until(client, 3)[:-1]
    assert [(each["device"], each.get("temp")) for each in readings] == [
        ("shy", None),
        ("steady", 20),
    ] * 2
