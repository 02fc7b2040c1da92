"""What the broker keeps in the log: sessions, retained messages, history."""

import json
import threading

import pytest

from hub import wait_until
from wire import VERSIONS, Client, Socket, packet, string


def numbers(first, end):
    return [str(n) for n in range(first, end)]


def fill_and_trim(hub):
    """Of a hub with a log of 1 MB: until all that it had is gone."""
    first = min((hub.data / "log").glob("*.log"))
    with Socket(hub) as client:
        for _ in range(20):
            client.publish("filler", [b"x" * 1000] * 100)
    hub.flush()
    wait_until(lambda: not first.exists() and hub.metric("log_bytes") <= 1 << 20)


@pytest.mark.parametrize("version", VERSIONS)
def test_subscriptions_queues_and_retained_messages_survive_kill_9(hub, version):
    with Client(hub, version=version, name="c", keeps=True) as client:
        assert client.subscribe("queue/#", 2) == 2
    with Client(hub) as publisher:
        publisher.publish("state", "on", retain=True)
        for n in range(20):
            publisher.publish("queue/a", n, qos=2)
    hub.crash_and_restart().publish("queue/b", 20)
    with Client(hub, version=version, name="c", keeps=True) as client:
        assert sorted(int(client.receive().payload) for _ in range(21)) == list(range(21))
        client.subscribe("state")
        message = client.receive()
    assert (message.payload, message.retain) == (b"on", True)


def test_both_halves_of_qos_2_go_on_after_kill_9(hub):
    message = string("once/a") + b"\0\7\0" + b'{"n":1}'
    with Socket(hub, name="to") as receiver, Socket(hub, name="from") as sender:
        receiver.subscribe("once/#", 2)
        sender.socket.sendall(packet(0x34, message))
        assert sender.receive() == (5, b"\0\7")
        identifier, _ = receiver.message()
        receiver.socket.sendall(packet(0x50, identifier))
        assert receiver.receive() == (6, identifier)
        hub.crash_and_restart()
    with Socket(hub, name="to") as receiver, Socket(hub, name="from") as sender:
        sender.socket.sendall(packet(0x3C, message) + packet(0x62, b"\0\7"))
        assert [sender.receive(), sender.receive()] == [(5, b"\0\7"), (7, b"\0\7")]
        assert receiver.receive() == (6, identifier)
        hub.publish("once/b", "next")
        assert receiver.message()[1] == b"next"
    assert hub.value("SELECT count(*) FROM once WHERE device = 'a'") == 1


def test_state_outlives_the_log_and_the_party_hears_of_the_gap(new_hub):
    hub = new_hub.start("--log-size", "1MB")
    login = ("site", hub.add_party("site", "site/#"))
    with Client(hub, login, name="slow", keeps=True) as client:
        client.subscribe("site/#")
        client.publish("site/state", "on", qos=0, retain=True)
    hub.publish("site/a", "lost")
    with Client(hub, login) as watcher:
        watcher.subscribe("$weir/events/site")
        fill_and_trim(hub)
        notice = json.loads(watcher.receive().payload)
    assert (notice["type"], notice["client"]) == ("gap", "slow")

    hub.crash_and_restart().publish("site/a", "kept")
    with Client(hub, login, name="slow", keeps=True) as client:
        assert client.receive().payload == b"kept"
        client.subscribe("site/state")
        assert client.receive().payload == b"on"


@pytest.mark.parametrize("before", [[], ["first"]])
def test_damage_to_the_log_is_a_gap_too(hub, before):
    with Socket(hub, name="away") as client:
        client.subscribe("a", 1)
    for payload in [*before, "doomed", "last"]:
        hub.publish("a", payload)
    [segment] = (hub.stop().data / "log").glob("*.log")
    with segment.open("r+b") as file:
        file.seek(file.read(1 << 20).index(b"doomed"))
        file.write(b"x")
    with Client(hub.start()) as watcher:
        watcher.subscribe("$weir/events/+")
        with Client(hub, name="away", keeps=True) as client:
            assert client.payloads_until("last") == before
        assert json.loads(watcher.receive().payload)["client"] == "away"


def test_every_will_follows_a_crash_however_many_there_are(hub):
    clients = [Client(hub, will=(f"wills/{n}", "x" * 60_000, 1)) for n in range(300)]
    hub.publish("sync", "")
    hub.crash_and_restart()
    for client in clients:
        client.paho.loop_stop()
    wait_until(lambda: hub.metric("mqtt_received_total") == len(clients))


def test_a_subscriber_that_stops_reading_holds_up_nobody_and_loses_nothing(hub):
    payloads = [b"%d " % n + b"x" * 50_000 for n in range(800)]
    with Socket(hub) as exact, Socket(hub) as lossy, Socket(hub) as publisher:
        exact.subscribe("big", 1)
        lossy.subscribe("big", 0)
        assert set(publisher.publish("big", payloads)) == {0}
        assert [exact.message()[1] for _ in payloads] == payloads
        lossy.socket.sendall(packet(0xC0, b""))
        received = sum(1 for _ in iter(lossy.receive, (13, b"")))
    assert 0 < hub.metric("mqtt_dropped_total") == len(payloads) - received


@pytest.mark.parametrize("qos", [0, 1])
def test_a_replay_joins_live_messages_with_no_gap_or_repeat(hub, qos):
    has_history = threading.Event()

    def publish():
        with Socket(hub) as publisher:
            for first in range(0, 12_000, 20):
                publisher.publish("seam/a", range(first, first + 20))
                if first == 4000:
                    has_history.set()
            publisher.publish("seam/a", [b"end"])

    publisher = threading.Thread(target=publish)
    publisher.start()
    with Client(hub) as client:
        has_history.wait()
        assert client.subscribe("$replay/1h/seam/#", qos) == qos
        assert client.payloads_until("end") == numbers(0, 12_000)
    publisher.join()


def test_a_group_keeps_its_queue_through_kill_9_and_shares_it_out(hub):
    for name in "ab":
        with Socket(hub, name=name) as member:
            member.subscribe("$share/workers/jobs", 1)
    hub.publish("jobs", *range(10))
    hub.crash_and_restart()
    with Socket(hub, name="a") as quitter:
        assert quitter.message()[1] == b"0"
    with Client(hub, name="b", keeps=True) as member:
        assert [member.receive().payload.decode() for _ in range(10)] == numbers(0, 10)


def test_a_subscriber_of_a_stream_catches_up_from_files_and_the_tail(hub):
    with Client(hub, name="c", keeps=True) as client:
        client.subscribe("$weir/stream/rooms/#")
    hub.post("rooms", [{"device": f"d{n % 3}", "n": n} for n in range(50)])
    hub.flush()
    hub.post("rooms", [{"n": n} for n in range(50, 60)])
    hub.crash_and_restart()
    with Client(hub, name="c", keeps=True) as client:
        hub.post("rooms", {"n": 60})
        assert [json.loads(client.receive().payload)["n"] for _ in range(61)] == list(range(61))
