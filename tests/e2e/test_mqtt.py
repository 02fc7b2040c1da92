import json
import socket
import subprocess

import pytest

from hub import PATIENCE, wait_until
from peer import Mosquitto
from wire import VERSIONS, Client, Socket, publish_properties


@pytest.mark.parametrize("version", ["mqttv31", "mqttv311", "mqttv5"])
@pytest.mark.parametrize("qos", ["0", "1", "2"])
def test_mosquittos_clients_talk_through_it(shared_hub, version, qos):
    hub = shared_hub
    common = ["-V", version, "-q", qos]
    listen = hub.mosquitto("mosquitto_sub", *common, "-t", "m/+/t", "-v", "-C", "1", "-W", "60")
    with subprocess.Popen(listen, stdout=subprocess.PIPE, text=True) as subscriber:
        while subscriber.poll() is None:  # until it has subscribed
            for topic in ["m/a/other", "m/a/t"]:
                say = hub.mosquitto("mosquitto_pub", *common, "-t", topic, "-m", "héllo")
                subprocess.run(say, check=True, timeout=PATIENCE)
        assert subscriber.stdout.read() == "m/a/t héllo\n"


@pytest.mark.parametrize("version", VERSIONS)
def test_payloads_pass_byte_for_byte_and_in_order(shared_hub, version):
    payloads = [b"", bytes(range(256)), b"x" * 3_000_000, *(b"%d" % i for i in range(300))]
    with Client(shared_hub, version=version) as subscriber, Socket(shared_hub) as publisher:
        assert subscriber.subscribe("bytes/#") == 1
        assert set(publisher.publish("bytes/a", payloads)) == {0}
        assert [subscriber.receive().payload for _ in payloads] == payloads


def test_properties_pass_through(shared_hub):
    properties = publish_properties(UserProperty=[("a", "1"), ("a", "2")], ResponseTopic="back")
    with Client(shared_hub) as client:
        client.subscribe("properties")
        client.publish("properties", "{}", properties=properties)
        received = client.receive().properties
    assert (received.UserProperty, received.ResponseTopic) == ([("a", "1"), ("a", "2")], "back")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_will_follows_a_broken_connection(shared_hub, version):
    with (
        Client(shared_hub) as watcher,
        Client(shared_hub, None, version, ("will/d", "gone")) as dying,
    ):
        watcher.subscribe("will/#")
        dying.paho.socket().shutdown(socket.SHUT_RDWR)
        assert watcher.receive().payload == b"gone"


def test_a_silent_client_is_disconnected(shared_hub):
    with Socket(shared_hub, keep_alive=1) as client:
        kind, body = client.receive()
        assert (kind, body[0]) == (14, 0x8D)
        assert client.receive() is None


def test_a_longer_keep_alive_than_the_hubs_is_cut_short(new_hub):
    with Socket(new_hub.start("--max-keep-alive", "1s"), keep_alive=600) as client:
        kind, body = client.receive()
        assert (kind, body[0]) == (14, 0x8D)


def test_mosquittos_request_gets_its_response(shared_hub):
    ask = shared_hub.mosquitto("mosquitto_rr", "-t", "ask", "-e", "answer", "-m", "?", "-W", "60")
    with Client(shared_hub) as server:
        server.subscribe("ask")
        with subprocess.Popen(ask, stdout=subprocess.PIPE, text=True) as asker:
            server.publish(server.receive().properties.ResponseTopic, "42")
            assert asker.stdout.read() == "42\n"


def test_the_statistics_have_the_names_that_tools_look_for(hub):
    hub.publish("a/b", {}, {})
    with Client(hub) as client:
        client.subscribe("$SYS/#")
        figures = {m.topic: m.payload for m in (client.receive() for _ in range(16))}
    assert figures["$SYS/broker/publish/messages/received"] == b"2"
    assert figures["$SYS/broker/subscriptions/count"] == b"1"
    assert figures["$SYS/broker/version"].startswith(b"weir version ")


def test_a_topic_that_starts_with_a_dollar_is_stored_like_any_other(shared_hub):
    login = ("things", shared_hub.add_party("things", "$things/#"))
    shared_hub.publish("$things/lamp", {"n": 1}, login=login)
    assert shared_hub.sql("SELECT device, n FROM things", login[1]) == [["lamp", 1]]


@pytest.mark.parametrize("version", ["mqttv311", "mqttv50"])
def test_mosquitto_bridges_to_it_both_ways_with_no_echo(hub, tmp_path, version):
    settings = (
        f"allow_anonymous true\nconnection hub\naddress 127.0.0.1:{hub.mqtt_port}\n"
        f"remote_username admin\nremote_password {hub.token}\n"
        f"bridge_protocol_version {version}\ntopic both/# both 1"
    )
    with Mosquitto(tmp_path, settings) as mosquitto, Client(mosquitto, ("", "")) as far:
        wait_until(lambda: hub.metric("mqtt_subscriptions") == 1)
        with Client(hub) as near:
            for client in [far, near]:
                client.subscribe("both/#")
            for sender, payload in [(far, "up"), (near, "down"), (far, "end")]:
                sender.publish("both/a", payload)
                assert [c.receive().payload.decode() for c in [far, near]] == [payload] * 2


def test_garbage_closes_only_its_own_connection(shared_hub):
    with Socket(shared_hub) as good, Socket(shared_hub) as bad:
        bad.socket.sendall(b"\x30\xff\xff\xff\x7f")
        kind, body = bad.receive()
        assert (kind, body[0]) == (14, 0x95)
        assert good.publish("garbage/a", [{}]) == [0]


def test_all_of_a_burst_at_qos_0_is_stored_though_the_client_leaves(shared_hub):
    command = shared_hub.mosquitto("mosquitto_pub", "-t", "burst/a", "-l")
    lines = "".join(f'{{"n":{n}}}\n' for n in range(20000))
    subprocess.run(command, input=lines, text=True, check=True, timeout=PATIENCE)
    wait_until(lambda: shared_hub.query("SELECT count(*) FROM burst").json.get("rows") == [[20000]])


def test_checked_readings_are_published_under_weir_stream(shared_hub):
    hub = shared_hub
    hub.declare("live", topic="live/{device}", fields={"t": {"from": "Temp", "max": 50}})
    with Client(hub) as subscriber:
        assert subscriber.subscribe("$weir/stream/live/#") == 1
        first = {"ts": 1700000000, "Temp": 21.5, "other": 1}
        hub.publish("live/a", first, first, {"Temp": 99})
        hub.post("live", {"ts": 1700000001, "Temp": 3}, device="b%2Bc/d")
        messages = [subscriber.receive() for _ in range(2)]
    assert [(m.topic, json.loads(m.payload)) for m in messages] == [
        ("$weir/stream/live/a", {"ts": "2023-11-14T22:13:20Z", "device": "a", "t": 21.5}),
        ("$weir/stream/live/b%2Bc/d", {"ts": "2023-11-14T22:13:21Z", "device": "b+c/d", "t": 3}),
    ]


def test_too_many_connections_cannot_starve_the_log(new_hub):
    hub = new_hub.start(wrapper=["prlimit", "--nofile=128:128"])
    with Socket(hub) as early:
        crowd = [socket.create_connection(("127.0.0.1", hub.mqtt_port)) for _ in range(150)]
        wait_until(lambda: "no more MQTT connections" in hub.output)
        assert early.publish("a/b", [{"n": 1}]) == [0]
        hub.flush()
        for connection in crowd:
            connection.close()
    hub.publish("a/b", {"n": 2})
    assert hub.value("SELECT sum(n) FROM a") == 3
