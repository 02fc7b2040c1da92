"""MQTT over TCP, TLS, WebSocket and both."""

import json
import os
import socket
import subprocess
import urllib.error
import urllib.request
from contextlib import nullcontext
from pathlib import Path

import pytest

import doors
from doors import DOORS, TLS_DOORS, WEBSOCKET_DOORS, frame, listen_flags
from hub import PATIENCE, REPOSITORY, wait_until
from wire import VERSIONS, Client, Socket, packet, string

QOS_LEVELS = [0, 1, 2]
TEXT = "héllo " * 12_000  # several TLS records, and the longest form of a frame's length

each_door = pytest.mark.parametrize("door", DOORS)
each_qos = pytest.mark.parametrize("qos", QOS_LEVELS)


@pytest.fixture
def quiet_hub(new_hub, authority):
    """A test's own, as reports are rationed."""
    return new_hub.start(*listen_flags("mqtts", "ws", "wss"), *authority.issue("hub").flags)


def mosquitto_way(hub, door):
    """Before 2.1 Mosquitto's clients have no WebSocket, so a relay adds that."""
    return doors.relay(hub, door) if door in WEBSOCKET_DOORS else nullcontext(hub.ports[door])


@each_door
@each_qos
def test_mosquittos_clients(secure_hub, authority, door, qos):
    with mosquitto_way(secure_hub, door) as port:
        common = ["-q", str(qos), "-t", f"mosquitto/{door}/{qos}"]
        common += ["--cafile", authority.path] if door == "mqtts" else []
        listen = secure_hub.mosquitto(
            "mosquitto_sub", *common, "-F", "%q %p", "-C", "1", "-W", "60", port=port
        )
        say = secure_hub.mosquitto("mosquitto_pub", *common, "-V", "5", "-m", "héllo", port=port)
        with subprocess.Popen(listen, stdout=subprocess.PIPE, text=True) as subscriber:
            while subscriber.poll() is None:  # until it has subscribed
                subprocess.run(say, check=True, timeout=PATIENCE)
            assert subscriber.stdout.read() == f"{qos} héllo\n"


@each_door
@each_qos
@pytest.mark.parametrize("version", VERSIONS)
def test_paho(secure_hub, door, qos, version):
    with Client(secure_hub, version=version, door=door) as client:
        assert client.subscribe("paho", qos) == qos
        client.publish("paho", TEXT, qos)
        message = client.receive()
    assert (message.qos, message.payload.decode()) == (qos, TEXT)


@each_door
@each_qos
def test_mqtt_js(secure_hub, authority, door, qos):
    options = {"username": "admin", "password": secure_hub.token, "ca": authority.path.read_text()}
    options["protocolVersion"] = 5 if qos % 2 else 4
    url = f"{door}://127.0.0.1:{secure_hub.ports[door]}/mqtt"
    script = Path(__file__).parent / "mqttjs" / "echo.js"
    result = subprocess.run(
        ["node", script, url, "js", str(qos), json.dumps(options)],
        input=TEXT,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        env=os.environ | {"NODE_PATH": str(REPOSITORY / ".deps" / "mqttjs" / "node_modules")},
    )
    assert (result.returncode, result.stdout) == (0, f"{qos} {TEXT}"), result.stderr


@each_door
def test_large_payloads_reach_a_reader_that_lags(secure_hub, door):
    """Together they are more than a socket holds, and none is read until all are acknowledged."""
    payloads = [os.urandom(size) for size in [3_500_000, 1, 65_536, 3_500_000, 3_500_000, 0]]
    topic = f"large/{door}"
    with Socket(secure_hub, door=door) as reader, Socket(secure_hub, door=door) as writer:
        reader.subscribe(topic, 1)
        assert set(writer.publish(topic, payloads)) == {0}
        bodies = [reader.receive()[1] for _ in payloads]
    assert [body[len(string(topic)) + 3 :] for body in bodies] == payloads


@pytest.mark.parametrize("door", DOORS[1:])
def test_a_burst_is_stored_though_the_layers_say_goodbye_right_after_it(secure_hub, door):
    messages = (packet(0x30, string(f"{door}_burst/a") + b'\0{"n":%d}' % n) for n in range(20_000))
    with Socket(secure_hub, door=door) as client:
        if door == "mqtts":
            client.socket.sendall(b"".join(messages))
            client.socket.unwrap()
        else:
            burst = frame(doors.BINARY, b"".join(messages))
            client.socket.carrier.sendall(burst + frame(doors.CLOSE, b"\x03\xe8"))
            assert client.socket.receive_frame() == (doors.CLOSE, b"\x03\xe8")
    count = f"SELECT count(*) FROM {door}_burst"
    wait_until(lambda: secure_hub.query(count).json.get("rows") == [[20_000]])


@each_door
def test_last_packets_reach_a_client_that_goes_on_sending(secure_hub, door):
    with Socket(secure_hub, door=door) as client:
        client.send("last/a", [b"1", b"2"])
        client.socket.sendall(b"\x30\xff\xff\xff\x7f")
        for _ in range(16):  # more than a socket holds, so the hub must be taking it
            client.socket.sendall(bytes(1_000_000))
        assert [client.acknowledgement(), client.acknowledgement()] == [0, 0]
        kind, body = client.receive()
        assert (kind, body[0]) == (14, 0x95)
        assert client.receive() is None


def test_a_closed_client_cannot_go_on_sending_for_ever(secure_hub):
    with Socket(secure_hub) as client, pytest.raises(ConnectionError):
        for _ in range(200):
            client.socket.sendall(b"\xff" * 1_000_000)


def test_closed_clients_that_stay_give_way_to_new_ones(new_hub):
    hub = new_hub.start(wrapper=["prlimit", "--nofile=128:128"])
    crowd = []
    for _ in range(150):
        crowd.append(doors.connect(hub, "mqtt"))
        crowd[-1].sendall(b"\xff" * 5)
        assert crowd[-1].recv(1) == b""
    hub.publish("a/b", {"n": 1})
    for connection in crowd:
        connection.close()
    assert "no more MQTT connections" not in hub.output


@pytest.mark.parametrize("door", WEBSOCKET_DOORS)
def test_pings_are_answered_and_text_is_refused(secure_hub, door):
    with Socket(secure_hub, door=door) as client:
        client.socket.carrier.sendall(frame(doors.PING, b"there?") + frame(doors.TEXT, b"hi"))
        assert client.socket.receive_frame() == (doors.PONG, b"there?")
        assert client.socket.receive_frame() == (doors.CLOSE, (1003).to_bytes(2))


@pytest.mark.parametrize(
    ("door", "sent", "report"),
    [
        ("mqtt", b"\x16\3\1", "it seems to speak TLS"),
        ("mqtts", b"\x10\x0c\0\4MQTT\4\2\0\0\0\0", "takes only TLS: it sent plain MQTT"),
        ("wss", doors.UPGRADE, "in its TLS handshake: TLS failed: http request"),
        ("ws", b"\x10\x0c\0\4MQTT\4\2\0\0\0\0", "over WebSocket: it sent plain MQTT"),
        ("ws", b"\x16\3\1\2\0\1", "over WebSocket: it began a TLS handshake"),
        ("ws", b"GET /" + b"x" * 20_000, "the request is longer than 16 KB"),
    ],
    ids=["tls to mqtt", "mqtt to tls", "ws to wss", "mqtt to ws", "tls to ws", "endless request"],
)
def test_a_client_at_the_wrong_door_is_reported(quiet_hub, door, sent, report):
    with socket.create_connection(("127.0.0.1", quiet_hub.ports[door]), PATIENCE) as stranger:
        stranger.sendall(sent)
        stranger.makefile("rb").read()
    assert report in quiet_hub.output


def test_a_browser_is_told_what_the_port_is_for(secure_hub):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError) as refusal:
        direct.open(f"http://127.0.0.1:{secure_hub.ports['ws']}/", timeout=PATIENCE)
    assert refusal.value.code == 426
    assert b"only MQTT over WebSocket" in refusal.value.read()


def test_a_flood_of_bad_handshakes_is_not_a_flood_of_reports(new_hub):
    hub = new_hub.start(*listen_flags("ws"))
    for _ in range(300):
        with doors.connect_bare(hub, "ws") as stranger:
            stranger.sendall(b"?")
            stranger.recv(1)
    assert 10 <= hub.output.count("it sent no GET request") < 300


def test_every_open_door_is_in_the_addresses_and_no_other(secure_hub, new_hub):
    assert set(secure_hub.ports) == {*DOORS, "http", "https"}
    assert f"MQTT on wss://127.0.0.1:{secure_hub.ports['wss']}," in secure_hub.output
    hub = new_hub.start(*listen_flags("ws"), ports=["--mqtt", "none", "--http", "none"])
    assert list(hub.ports) == ["ws"]
    assert "neither --http nor --https" in hub.run("flush", status=1).stderr
    with Socket(hub, door="ws") as client:
        assert client.publish("a/b", [{}]) == [0]


@pytest.mark.parametrize("door", TLS_DOORS)
def test_a_client_that_distrusts_the_hub_is_reported(quiet_hub, other_authority, door):
    with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
        doors.connect(quiet_hub, door, other_authority.context())
    wait_until(lambda: "it broke off: tlsv1 alert unknown ca" in quiet_hub.output)


def test_one_that_pings_and_does_not_read_is_not_read_from(secure_hub):
    pings = frame(doors.PING, bytes(125)) * 8_000
    with Socket(secure_hub, door="ws") as client:
        carrier = client.socket.carrier
        carrier.settimeout(0.3)
        with pytest.raises(TimeoutError):
            for _ in range(200):  # far more than sockets hold
                carrier.sendall(pings)


def test_a_stop_says_goodbye_and_outlasts_a_client_that_stays(quiet_hub, authority):
    with Socket(quiet_hub, door="wss", tls=authority.context()) as client:
        quiet_hub.process.terminate()
        kind, body = client.receive()
        assert (kind, body[0]) == (14, 0x8B)
        assert client.socket.receive_frame() == (doors.CLOSE, b"\x03\xe8")
        assert quiet_hub.process.wait(PATIENCE) == 0
