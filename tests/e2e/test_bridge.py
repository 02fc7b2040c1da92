"""Links to a real Mosquitto."""

import contextlib
import socket
import subprocess

import pytest

from deals import unique
from hub import wait_until
from linking import ANONYMOUS, Proxy, link, payloads
from peer import Mosquitto
from wire import Client, publish_properties

OPEN = "allow_anonymous true\nmax_queued_messages 0\n"
DIALECTS = {
    "5": {},
    "3.1.1": {"version": "3.1.1"},
    "3.1.1 without the bridge bit": {"version": "3.1.1", "try_private": False},
}
each_dialect = pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path, OPEN) as broker:
        yield broker


@contextlib.contextmanager
def listening(broker, topics, login=ANONYMOUS):
    with Client(broker, login) as client:
        assert client.subscribe(topics) < 0x80
        yield client


def retain(broker, topic, payload):
    with Client(broker, ANONYMOUS) as client:
        client.publish(topic, payload, retain=True)


def stored_by_now(hub, broker, topics):
    """What the hub has logged once a later message of Mosquitto's has reached it."""
    topic = topics.replace("#", "end-of-mosquitto")
    with listening(hub, topic, None) as near, Client(broker, ANONYMOUS) as far:
        end = unique("end")
        far.publish(topic, end)
        near.payloads_until(end)
    return payloads(hub, topics)


@each_dialect
def test_messages_cross_both_ways_and_neither_echo_nor_loop(hub, mosquitto, dialect):
    made = link(hub, mosquitto, out=["home/#"], in_=["home/#", "home/+"], **dialect)
    assert made.status["protocol"] == f"MQTT {dialect.get('version', 5)}"
    with listening(mosquitto, "home/#") as far, listening(hub, "home/#", None) as near:
        for sender, payload, qos in ((near, "a", 1), (far, "b", 1), (near, "c", 0), (far, "d", 0)):
            sender.publish("home/lamp", payload, qos)
            assert near.receive().payload == far.receive().payload == payload.encode()
        # This is no echo, though it is like one.
        far.publish("home/lamp", "a")
        assert near.receive().payload == far.receive().payload == b"a"
    assert stored_by_now(hub, mosquitto, "home/#") == list("abcda")


def test_prefixes_properties_and_the_retain_flag_are_carried(hub, mosquitto):
    link(hub, mosquitto, out=["up/#"], in_=["down/#"], prefix="theirs", local_prefix="ours")
    said = publish_properties(UserProperty=("unit", "Cel"), ResponseTopic="reply")
    with listening(mosquitto, "theirs/up/#") as far, listening(hub, "ours/down/#", None) as near:
        far.publish("theirs/down/a", "1", retain=True, properties=said)
        message = near.receive()
        assert (message.topic, message.properties.json()) == ("ours/down/a", said.json())
        near.publish("ours/up/b", "2", retain=True, properties=said)
        message = far.receive()
        assert (message.topic, message.properties.ResponseTopic) == ("theirs/up/b", "reply")
        assert [name for name, _ in message.properties.UserProperty] == ["unit", "weir-origin"]
        for client, topic in ((near, "ours/down/a"), (far, "theirs/up/b")):
            client.subscribe(topic)
            assert client.receive().retain


@each_dialect
def test_a_retained_message_is_stored_once_for_each_time_it_is_published(hub, tmp_path, dialect):
    with Mosquitto(tmp_path, OPEN) as first, Proxy(first) as wire:
        retain(first, "home/same", "on")
        retain(first, "home/changed", "old")
        made = link(hub, wire, in_=["home/#"], **dialect)
        assert sorted(stored_by_now(hub, first, "home/#")) == ["old", "on"]
        wire.cut()
        made.down()
        wire.mend()
        made.connected()
        for restart in (hub.restart, hub.crash_and_restart):
            restart()
            made.connected()
        assert len(stored_by_now(hub, first, "home/#")) == 2
        retain(first, "home/same", "on")
        assert stored_by_now(hub, first, "home/#")[2:] == ["on"]

        # As one that has kept its retained messages, but not the session.
        with Mosquitto(tmp_path, OPEN) as second:
            retain(second, "home/same", "on")
            retain(second, "home/changed", "new")
            wire.cut()
            made.down()
            wire.target = second.mqtt_port
            wire.mend()
            made.connected().error("lost the link's session")
            assert stored_by_now(hub, second, "home/#")[3:] == ["new"]
            retain(second, "home/same", "on")
            assert stored_by_now(hub, second, "home/#")[4:] == ["on"]


@each_dialect
def test_an_outage_and_a_crash_lose_nothing(hub, mosquitto, dialect):
    numbers = [str(n) for n in range(2000)]
    with Proxy(mosquitto) as wire, listening(mosquitto, "up/#") as far:
        made = link(hub, wire, out=["up/#"], in_=["down/#"], **dialect)
        wire.cut()
        made.down()
        with Client(hub) as near:
            near.publish("up/a", "at QoS 0", 0)
            near.publish("up/a", "at QoS 1")
        hub.publish("up/a", *numbers, "last")
        for number in numbers[:100]:
            far.publish("down/a", number)
        hub.crash_and_restart()
        wire.mend()
        assert far.payloads_until("last") == ["at QoS 0", "at QoS 1", *numbers]
        assert stored_by_now(hub, mosquitto, "down/#") == numbers[:100]


@each_dialect
def test_removed_filters_and_deleted_links_leave_nothing_behind(hub, mosquitto, dialect):
    made = link(hub, mosquitto, in_=["home/old", "home/end-of-mosquitto"], **dialect)
    made.change(in_=["home/new", "home/end-of-mosquitto"]).connected()
    with Client(mosquitto, ANONYMOUS) as far:
        far.publish("home/old", "unwanted")
        far.publish("home/new", "wanted")
    assert stored_by_now(hub, mosquitto, "home/#") == ["wanted"]
    assert made.status["refused"] == 0
    made.delete()
    with Client(mosquitto, ANONYMOUS) as far:
        far.publish("home/new", "for no one")
    link(hub, mosquitto, in_=["home/#"], **dialect)
    assert stored_by_now(hub, mosquitto, "home/#") == ["wanted"]


class OldBroker(Proxy):
    """Makes a Mosquitto one that knows only some values of a CONNECT's version."""

    def __init__(self, far, levels, refusal):
        self.levels, self.refusal = levels, refusal
        super().__init__(far)

    def serve(self, near):
        start = near.recv(16, socket.MSG_PEEK | socket.MSG_WAITALL)
        if start.partition(b"MQTT")[2][:1] in self.levels:
            super().serve(near)
            return
        with near:
            near.recv(65536)
            near.sendall(self.refusal)


@pytest.mark.parametrize("refusal", [b"\x20\x02\x00\x01", b""], ids=["refusing", "hanging up"])
@pytest.mark.parametrize("levels", [[b"\x84", b"\x04"], [b"\x04"]], ids=["bridge bit", "plain"])
def test_a_broker_that_lacks_mqtt_5_is_spoken_to_as_it_can(hub, mosquitto, levels, refusal):
    with OldBroker(mosquitto, levels, refusal) as old, listening(mosquitto, "home/up") as far:
        made = link(hub, old, out=["home/up"], in_=["home/#"])
        assert made.status["protocol"] == "MQTT 3.1.1"
        hub.publish("home/up", "1")
        assert far.receive().payload == b"1"
        stored_by_now(hub, mosquitto, "home/#")
        hub.stop()
        far.publish("home/down", "2")
        hub.start()
        assert stored_by_now(hub, mosquitto, "home/#") == ["1", "2"]
        assert "last_error" not in made.status
        made.change(version=5).down()


def test_a_wrong_password_and_a_denied_topic_show_in_the_status(hub, tmp_path):
    subprocess.run(
        ["mosquitto_passwd", "-c", "-b", tmp_path / "users", "weir", "right"], check=True
    )
    (tmp_path / "acl").write_text("user weir\ntopic up/allowed\n")
    with Mosquitto(tmp_path, "password_file users\nacl_file acl") as broker:
        made = link(hub, broker, out=["up/#"], username="weir", password="wrong", wait=False)
        made.down().error("refused the connection: not authorised")
        with listening(broker, "up/allowed", ("weir", "right")) as far:
            hub.publish("up/denied", "1")
            hub.publish("up/allowed", "2")
            made.change(password="right")
            assert far.receive().payload == b"2"
            made.drained().error("refused a message: not authorised")


def test_tls_to_mosquitto(hub, tmp_path, authority):
    own = authority.issue("mosquitto")
    with Mosquitto(tmp_path, f"{OPEN}certfile {own.certificate}\nkeyfile {own.key}") as broker:
        made = link(hub, broker, out=["up/#"], wait=False)
        made.down()
        url = f"mqtts://127.0.0.1:{broker.mqtt_port}"
        made.change(url=url, tls_ca=authority.path.read_text()).connected()
        hub.publish("up/a", "1")
        made.until(lambda status: status["sent"] == 1)


@pytest.mark.parametrize("limit", ["max_packet_size 1000", "message_size_limit 1000"])
def test_a_message_that_is_too_large_for_mosquitto_holds_up_no_other(hub, tmp_path, limit):
    settings = f"allow_anonymous true\n{limit}"
    with Mosquitto(tmp_path, settings) as broker, listening(broker, "up/#") as far:
        made = link(hub, broker, out=["up/#"])
        hub.publish("up/a", "x" * 2000, "small")
        assert far.receive().payload == b"small"
        made.drained().error("large")


def test_a_message_for_which_mosquitto_would_hang_up_holds_up_no_other(hub, mosquitto):
    made = link(hub, mosquitto, out=["up/#"])
    with listening(mosquitto, "up/#") as far, Client(hub) as near:
        near.publish("up/a\tb", "1")
        near.publish("up/a", "2", properties=publish_properties(UserProperty=("note", "a\nb")))
        near.publish("up/größe", "3", properties=publish_properties(CorrelationData=b"\n"))
        assert far.receive().payload == b"3"
    made.drained().error("control character")


def test_what_the_hub_cannot_take_holds_up_no_other(hub, mosquitto):
    made = link(hub, mosquitto, in_=["down/#"])
    with Client(mosquitto, ANONYMOUS) as far:
        far.publish("down/image", b"x" * 5_000_000)
        made.error("larger than 4 MB")
        far.publish("down" + "/deep" * 70, "1")
        made.error("levels")
        far.publish("down/a", "small")
    assert stored_by_now(hub, mosquitto, "down/#") == ["small"]
    assert made.status["refused"] == 2
    assert "is down" not in hub.output


def test_a_broker_without_qos_1_or_retained_messages_still_gets_all(hub, tmp_path):
    with Mosquitto(tmp_path, f"{OPEN}max_qos 0\nretain_available false") as broker:
        made = link(hub, broker, out=["up/#"])
        with listening(broker, "up/#") as far, Client(hub) as near:
            near.publish("up/a", "1", retain=True)
            assert far.receive().payload == b"1"
        assert "last_error" not in made.drained().status


def test_two_linked_hubs_that_bridge_one_broker_make_no_loop(hubs, mosquitto):
    a, b = hubs("a", "b")
    both_ways = {"out": ["ring/#"], "in_": ["ring/#"]}
    links = [link(a, b, "b", **both_ways), *(link(h, mosquitto, **both_ways) for h in (a, b))]
    with listening(mosquitto, "ring/#") as far:
        a.publish("ring/x", "1")
        message = far.receive()
        # A client that passes on the properties with a message of its own is still heard.
        far.publish("ring/x", "2", properties=message.properties)
        for hub in (a, b):
            wait_until(lambda hub=hub: hub.value("SELECT max(value) FROM ring") == 2)

    def is_quiet():
        before = [each.drained().status["sent"] for each in links]
        found = stored_by_now(a, mosquitto, "other/#")
        return before == [each.drained().status["sent"] for each in links] and not found

    link(a, mosquitto, "probe", in_=["other/#"])
    wait_until(is_quiet, "the ring to fall quiet")
    for hub in (a, b):
        stored = payloads(hub, "ring/#")
        assert stored.count("1") == 1
        assert stored.count("2") in (1, 2)


@each_dialect
def test_a_new_link_leaves_the_brokers_retained_messages_as_they_are(hub, mosquitto, dialect):
    retain(mosquitto, "home/lamp", "ON")
    made = link(hub, mosquitto, in_=["home/#"], **dialect)
    assert stored_by_now(hub, mosquitto, "home/#") == ["ON"]
    made.delete()
    retain(mosquitto, "home/lamp", "OFF")
    with listening(mosquitto, "home/#") as far:
        link(hub, mosquitto, "again", in_=["home/#"], out=["home/#"], **dialect)
        hub.publish("home/end", "end")
        assert far.payloads_until("end") == ["OFF"]
    assert sorted(stored_by_now(hub, mosquitto, "home/#")) == ["OFF", "ON", "end"]
