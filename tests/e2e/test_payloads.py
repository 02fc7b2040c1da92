import base64
import json

import pytest

from hub import REPOSITORY, weir
from wire import Client, Socket

SAMPLES = REPOSITORY.parent / "shared" / "data" / "payloads.jsonl"
needs_samples = pytest.mark.skipif(not SAMPLES.exists(), reason="the sample payloads are not here")
ENVELOPES = {"senml", "telegraf"}


def send(hub, *messages):
    with Socket(hub) as client:
        for topic, payload in messages:
            payload = payload.encode() if isinstance(payload, str) else payload
            assert client.publish(topic, [payload]) == [0]


def send_samples(hub):
    samples = [json.loads(line) for line in SAMPLES.read_text().splitlines()]
    for sample in samples:
        send(
            hub,
            (sample["topic"], sample.get("payload") or base64.b64decode(sample["payload_base64"])),
        )
    return samples


def apply_examples(hub):
    for name in ["zigbee2mqtt", "tasmota", "esphome", "things-stack"]:
        hub.run("apply", "-f", REPOSITORY / "examples" / f"{name}.yaml")


def streams(hub):
    return {
        item["name"]: item["status"] for item in hub.succeed("GET", "/v1/streams").json["items"]
    }


def leaves(value):
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from leaves(inner)
    elif value is not None:
        yield value


def as_number(value):
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


@needs_samples
def test_samples_keep_their_values_with_no_configuration(hub):
    samples = send_samples(hub)
    for sample in samples:
        if "payload" not in sample or sample["source"] in ENVELOPES or sample["payload"] == "nan":
            continue
        level, device = sample["topic"].split("/", 1)
        rows = hub.sql(f"FROM {level.replace('-', '_')} WHERE device = '{device}'")
        sent = as_number(sample["payload"])
        if isinstance(sent, dict):
            sent = {key: sent[key] for key in sent.keys() - {"ts", "tst", "time"}}
        assert set(map(as_number, leaves(sent))) <= set(map(as_number, leaves(rows))), sample[
            "topic"
        ]

    status = streams(hub)
    assert {name: each["rejects"] for name, each in status.items() if each["rejects"]} == {
        "sensors": 1
    }
    assert not {"level", "message", "type", "value_0_type"} & set(status["zigbee2mqtt"]["fields"])
    assert hub.value("SELECT count(*) FROM zigbee2mqtt WHERE device = 'bridge/devices'") == 1
    expectations = {
        "SELECT energy_power_0, ts = _received FROM tele WHERE energy_total > 0": [[64, True]],
        "SELECT value FROM greenhouse": [[37.4], [None], [None]],
        "SELECT ts, devaddr FROM application": [["2025-03-14T09:30:44.106277Z", "00731845"]],
        "SELECT ts, lat FROM owntracks": [["2025-03-14T09:30:52Z", 57.048213]],
        "SELECT ts, temp, flow, running, mode FROM site ORDER BY ts": [
            ["2025-03-14T09:30:40Z", 30.9, None, None, None],
            ["2025-03-14T09:31:10Z", 31.2, 2.45, True, "auto"],
        ],
        "SELECT ts, name, fields_used_percent, _extra FROM telegraf ORDER BY ts, name": [
            ["2025-03-14T09:31:20Z", "modbus", None, None],
            ["2025-03-14T09:31:30Z", "mem", 61.07, None],
            ["2025-03-14T09:31:30Z", "net", None, {"fields": {"bytes_recv": 2**53 + 1}}],
        ],
        "SELECT ts, device_id, temperature FROM sensors": [["2025-03-14T09:31:40Z", "0042", -18.5]],
    }
    assert {sql: hub.sql(sql) for sql in expectations} == expectations


@needs_samples
def test_the_examples_take_the_samples(hub):
    apply_examples(hub)
    send_samples(hub)
    assert [name for name, each in streams(hub).items() if each["rejects"]] == ["sensors"]
    expectations = {
        "SELECT ts, device, state FROM zigbee2mqtt WHERE power = 58": [
            ["2025-03-14T09:30:07Z", "workshop/bench plug", "ON"]
        ],
        "SELECT device, online FROM zigbee2mqtt_availability": [["cellar_climate", False]],
        "SELECT ts, ds18b20_2_temperature FROM tasmota WHERE temperature = 19.6": [
            ["2025-03-14T09:30:12Z", 38.1]
        ],
        "SELECT power, energy_power_1 FROM tasmota WHERE ts = _received": [[64, 0]],
        "SELECT device, avg(soil_moisture), max(roof_vent) FROM esphome GROUP BY ALL": [
            ["greenhouse", 37.4, "OFF"]
        ],
        "SELECT ts, device, rssi FROM things_stack": [
            ["2025-03-14T09:30:31.482913Z", "soil-probe-07", -97]
        ],
    }
    assert {sql: hub.sql(sql) for sql in expectations} == expectations


def test_the_examples_can_be_applied_after_the_first_messages(hub):
    send(hub, ("zigbee2mqtt/hall", {"temperature": 20, "linkquality": 100}))
    apply_examples(hub)
    assert hub.value("SELECT linkquality FROM zigbee2mqtt") == 100


def test_the_examples_map_each_layout_onto_common_fields(hub):
    apply_examples(hub)
    gateways = [{"gateway_ids": {"gateway_id": f"g{n}"}, "rssi": -80 - n} for n in range(9)]
    uplink = {"f_port": 1, "decoded_payload": {"level": 3}, "rx_metadata": gateways}
    send(
        hub,
        ("zigbee2mqtt/attic/fan", {"temperature": 18, "humidity": 250, "fan_mode": "low"}),
        ("zigbee2mqtt/porch/availability", "online"),
        ("zigbee2mqtt/bridge/state", "online"),
        ("zigbee2mqtt/porch/set", {"brightness": 9}),
        ("zigbee2mqtt/porch/get/state", "?"),
        ("tele/texas/SENSOR", {"DS18B20": {"Temperature": 68}, "TempUnit": "F"}),
        ("tele/shed/SENSOR", {"Time": "2024-07-01T12:00:00", "AM2301": {"Temperature": 25.5}}),
        ("tele/kettle/SENSOR", {"Time": "1970-01-01T00:00:09", "ENERGY": {"Power": 1900}}),
        ("stat/kettle/POWER", "OFF"),
        ("tele/kettle/LWT", "Online"),
        ("hall/sensor/lux/state", "nan"),
        ("hall/sensor/lux/state", "120.5"),
        ("hall/binary_sensor/motion/state", "ON"),
        (
            "v3/app@ttn/devices/tank/up",
            {"received_at": "2024-07-01T12:00:00Z", "uplink_message": uplink},
        ),
    )
    expectations = {
        "SELECT device, temperature, fan_mode, _extra FROM zigbee2mqtt": [
            ["attic/fan", 18, "low", {"humidity": 250}]
        ],
        "SELECT device, online FROM zigbee2mqtt_availability": [["porch", True]],
        "SELECT topic FROM tasmota_rejects": [["tele/texas/SENSOR"]],
        "SELECT state FROM zigbee2mqtt_bridge": [["online"]],
        "SELECT ts, device, temperature FROM tasmota WHERE ts < _received": [
            ["2024-07-01T10:00:00Z", "shed", 25.5]
        ],
        "SELECT device, power FROM tasmota WHERE ts = _received": [["kettle", 1900]],
        "SELECT is_on, online FROM tasmota_power, tasmota_availability": [[False, True]],
        "SELECT lux, motion FROM esphome": [[None, None], [120.5, None], [None, True]],
        "SELECT device, gateway, rssi, uplink_message_decoded_payload_level FROM things_stack": [
            ["tank", "g0", -80, 3]
        ],
    }
    assert {sql: hub.sql(sql) for sql in expectations} == expectations


def test_every_format_gives_the_same_reading_once_across_a_crash(hub):
    hub.declare("air", topic="air/{device}", time="time", fields={"t": "float", "h": "int"})
    formats = {
        "json": '{"time": 1700000000, "t": "21.5", "h": 40}',
        "senml": '[{"bt": 1700000000, "n": "t", "v": 21.5}, {"n": "h", "v": 40}]',
        "xml": '<air time="2023-11-14T22:13:20Z"><t>21.5</t><h>40</h></air>',
        "csv": "1700000000,21.5,40",
        "saved": "\ufeffH;T;time\r\n40;21,5;14.11.2023 22:13:20\r\n",
        "influx": "air t=21.5,h=40i 1700000000000000000",
    }
    for _ in range(2):
        send(hub, *((f"air/{name}", payload) for name, payload in formats.items()))
        assert hub.sql("SELECT device, ts, t, h FROM air ORDER BY _position") == [
            [name, "2023-11-14T22:13:20Z", 21.5, 40] for name in formats
        ]
        hub.crash_and_restart()


def test_numbers_that_follow_a_word_reach_the_rollups(hub):
    send(hub, ("node/status", "online"), ("node/t", "9"), ("node/t", "10"))
    document = hub.run("get", "stream", "node").stdout
    hub.run("apply", "-f", "-", input=document.replace(", inferred: true", ""))
    hub.crash_and_restart()
    send(hub, ("node/t", "11"))
    assert hub.value("SELECT sum(value_as_number_sum) FROM node_day") == 30


def test_senml_and_xml_can_be_posted(hub):
    hub.post("air", [{"bt": 1700000000, "n": "t", "u": "Cel", "v": 1}, {"n": "h", "v": 2}])
    hub.post("air", "<air ts='1700000000'>\n<t>3</t>\n</air>")
    assert hub.sql("SELECT ts, t, h, senml_t_u FROM air ORDER BY t") == [
        ["2023-11-14T22:13:20Z", 1, 2, "Cel"],
        ["2023-11-14T22:13:20Z", 3, None, None],
    ]
    assert "not XML" in hub.request("POST", "/v1/streams/air/readings", "<air>").detail


def test_a_reject_shows_its_own_line_and_an_empty_message_is_nothing(hub):
    send(hub, ("emptied/a", ""), ("lines/a", "m t=1\nm t=warm\nm t=2"), ("lines/a", ""))
    assert list(streams(hub)) == ["lines"]
    assert hub.sql("SELECT t FROM lines") == [[1], [2]]
    assert hub.sql("SELECT payload FROM lines_rejects") == [["m t=warm"]]


def test_auto_chooses_the_topics_that_are_stored_unasked(new_hub, tmp_path):
    hub = new_hub.start("--auto", "a/+/data, b/#")
    hub.declare("asked", topic="c/asked")
    messages = [(topic, "1") for topic in ["a/x/data", "a/x/set", "b/y", "c/asked", "c/other"]]
    with Client(hub) as listener:
        listener.subscribe("#")
        send(hub, *messages)
        assert [listener.receive().topic for _ in messages] == [topic for topic, _ in messages]
    stored = "SELECT device FROM (FROM a UNION ALL FROM b UNION ALL FROM asked) ORDER BY 1"
    assert hub.sql(stored) == [["default"], ["x/data"], ["y"]]

    (tmp_path / "weir.yaml").write_text("auto: none\n")
    hub.stop().start("--config", tmp_path / "weir.yaml")
    send(hub, *messages, ("none", "1"))
    assert hub.sql(stored) == [["default"], ["default"], ["x/data"], ["y"]]
    assert sorted(streams(hub)) == ["a", "asked", "b"]


@pytest.mark.parametrize("filters", ["a/#/b", "a,", "", "$SYS/#"])
def test_auto_refuses_what_is_no_filter(tmp_path, filters):
    assert "--auto" in weir("serve", "--data", tmp_path, "--auto", filters, status=2).stderr
