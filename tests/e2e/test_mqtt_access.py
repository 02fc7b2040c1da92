"""What MQTT leaves in the audit trail, and how it keeps to policies."""

import json
import socket

import pytest

from deals import unique
from homes import Estate
from hub import wait_until
from wire import Client, Socket

NOT_AUTHORIZED = 0x87


@pytest.fixture
def estate(shared_hub):
    estate = Estate(shared_hub)
    estate.consent(estate.house("a"), "temp")
    return estate


def entries(party, where):
    return party.sql(f"SELECT party, action, outcome FROM audit WHERE {where} ORDER BY ts")


def rule(party, **policy):
    """Returns its path."""
    path = f"/v1/policies/{unique('rule')}"
    party.succeed("PUT", path, policy)
    return path


def test_the_provider_sees_who_listened_to_a_contract_and_from_where(estate):
    with Client(estate.hub, estate.consumer.login, name="logger") as client:
        assert client.subscribe("$weir/feed/#") == 1
        study = estate.agree()
        estate.post("a", {"energy": 1})
        client.receive()
    where = f"resource = 'contract/{study}' AND action LIKE '%subscribe'"
    expected = [[estate.consumer.name, action, "ok"] for action in ("subscribe", "unsubscribe")]
    wait_until(lambda: entries(estate.provider, where) == expected)
    detail = json.loads(estate.provider.sql(f"SELECT detail::text FROM audit WHERE {where}")[0][0])
    assert detail["from"].startswith("127.0.0.1")
    assert (detail["client"], detail["streams"]) == ("logger", [estate.stream])


def test_refusals_are_recorded_and_secrets_are_not(estate):
    provider, consumer = estate.provider, estate.consumer
    for login in ((provider.name, consumer.token), (consumer.token, "swapped")):
        with Client(estate.hub, login) as stranger:
            assert stranger.result == 0x86
    with Client(estate.hub, consumer.login) as client:
        assert client.subscribe(estate.topic("#")) == NOT_AUTHORIZED
    with Socket(estate.hub, consumer.login) as client:
        assert client.publish(estate.topic("a"), [{"energy": 1}]) == [NOT_AUTHORIZED]
    assert entries(provider, "outcome = 'refused'") == [
        [None, "connect", "refused"],
        [consumer.name, "subscribe", "refused"],
        [consumer.name, "publish", "refused"],
    ]
    assert consumer.token not in json.dumps(estate.hub.sql("SELECT * FROM audit"))


def test_a_failed_handshake_is_a_refusal(secure_hub):
    with socket.create_connection(("127.0.0.1", secure_hub.ports["mqtts"])) as stranger:
        stranger.sendall(b"this is not a hello")
        wait_until(
            lambda: entries(secure_hub, "action = 'connect'") == [[None, "connect", "refused"]]
        )


def test_a_new_policy_stops_a_feed_and_the_session_loses_nothing(estate):
    study = estate.agree()
    session = {"login": estate.consumer.login, "name": "logger", "keeps": True}
    with Client(estate.hub, **session) as client:
        assert client.subscribe(f"$weir/feed/{study}/#") == 1
        policy = rule(
            estate.provider,
            effect="deny",
            actions="read",
            resources=f"stream/{estate.stream}",
            addresses="127.0.0.0/8",
        )
        estate.post("a", {"energy": 1})
        assert client.is_closed_by_the_hub()
        assert client.messages.empty()
    with Client(estate.hub, **session) as client:
        assert client.result == NOT_AUTHORIZED
    estate.provider.succeed("DELETE", policy)
    with Client(estate.hub, **session) as client:
        assert json.loads(client.receive().payload)["energy"] == 1


def test_a_policy_on_a_stream_holds_for_its_topics_and_its_checked_readings(estate):
    rule(estate.provider, effect="deny", parties="admin", resources=f"stream/{estate.stream}")
    with Client(estate.hub) as admin:
        for each in ("#", f"$replay/all/{estate.topic('a')}", "$weir/stream/+/a"):
            assert admin.subscribe(each) == NOT_AUTHORIZED
        assert admin.subscribe(f"{estate.provider.name}/other/#") == 1
    with Socket(estate.hub) as admin:
        assert admin.publish(estate.topic("a"), [{"energy": 1}]) == [NOT_AUTHORIZED]


def test_an_alert_on_a_subscription_reaches_the_policys_owner(estate):
    study = estate.agree()
    rule(estate.provider, effect="alert", actions="subscribe", resources=f"contract/{study}")
    with (
        Client(estate.hub, estate.provider.login) as provider,
        Client(estate.hub, estate.consumer.login) as consumer,
    ):
        assert provider.subscribe(f"$weir/events/{estate.provider.name}") == 1
        assert consumer.subscribe("$weir/feed/#") == 1
        notices = iter(lambda: json.loads(provider.receive().payload), None)
        alert = next(each for each in notices if each["type"] == "alert")
        assert (alert["party"], alert["resource"]) == (estate.consumer.name, f"contract/{study}")
