import json

import pytest

from hub import weir

METER = {
    "type": "record",
    "name": "Meter",
    "namespace": "org.example",
    "fields": [
        {"name": "meterId", "type": "string"},
        {"name": "ts", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "mode", "type": {"type": "enum", "name": "Mode", "symbols": ["eco", "null"]}},
        {
            "name": "flow",
            "type": {
                "type": "record",
                "name": "Pipe",
                "fields": [{"name": "tempC", "type": ["null", "double"], "unit": "degC"}],
            },
        },
        {"name": "back", "type": ["null", "org.example.Pipe"]},
        {"name": "photo", "type": "bytes"},
    ],
}


def translate(schema, *flags, status=0):
    return weir("schema", "-", *flags, input=json.dumps(schema), status=status)


def declare(hub, name, schema):
    """Returns the notes."""
    result = translate(schema, "--name", name, "--topic", f"{name}/+")
    hub.run("apply", "-f", "-", input=result.stdout)
    return result.stderr


def test_an_avro_schema_reads_a_meter_that_sends_only_strings(shared_hub):
    assert "photo: not declared, because it is raw bytes" in declare(shared_hub, "meter", METER)
    reading = {"meterId": "007", "ts": "1769851800000", "mode": "null", "flow": {"tempC": "61.5"}}
    shared_hub.publish("meter/up", reading | {"back": None}, reading | {"mode": "boost"})
    assert shared_hub.sql("SELECT ts, device, mode, flow_tempc, back_tempc FROM meter") == [
        ["2026-01-31T09:30:00Z", "007", "null", 61.5, None]
    ]
    assert "allowed values" in shared_hub.value("SELECT reason FROM meter_rejects")


def test_unions_may_be_wrapped_as_avro_writes_them(shared_hub):
    declare(shared_hub, "wrapped", METER)
    back = {"org.example.Pipe": {"tempC": {"double": 40}}}
    shared_hub.publish("wrapped/up", {"meterId": "a", "flow": {"tempC": None}, "back": back})
    assert shared_hub.sql("SELECT flow_tempc, back_tempc, _extra FROM wrapped") == [
        [None, 40, None]
    ]


def test_a_schema_of_only_strings_still_gives_numbers(shared_hub):
    fields = [{"name": name, "type": "string"} for name in ["ts", "flowTemp", "state"]]
    declare(shared_hub, "strings", {"type": "record", "name": "S", "fields": fields})
    shared_hub.publish("strings/a", {"ts": "1769851800", "flowTemp": "61.5", "state": "on"})
    assert shared_hub.sql("SELECT ts, flowtemp, state FROM strings") == [
        ["2026-01-31T09:30:00Z", 61.5, "on"]
    ]


def test_a_json_schema_of_an_array_checks_each_item(shared_hub):
    item = {
        "required": ["at"],
        "properties": {
            "at": {"type": "string", "format": "date-time"},
            "air": {"properties": {"PM2.5": {"type": "number", "exclusiveMinimum": 0}}},
        },
    }
    declare(
        shared_hub, "air", {"type": "array", "items": {"$ref": "#/$defs/i"}, "$defs": {"i": item}}
    )
    at = "2026-01-31T09:30:00Z"
    shared_hub.publish("air/roof", [{"at": at, "air": {"PM2.5": value}} for value in [0, 0.1]])
    assert shared_hub.sql("SELECT ts, device, air_pm2_5 FROM air") == [[at, "roof", 0.1]]
    assert "below the minimum" in shared_hub.value("SELECT reason FROM air_rejects")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_schema_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = json.dumps(
        {"properties": {"größe": {"type": "number"}}}, indent="\t", ensure_ascii=False
    )
    path = tmp_path / "My Rooms.schema.json"
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert weir("schema", path).stdout == (
        "kind: stream\nname: my_rooms\n"
        "fields:\n  größe: {type: float, from: größe, optional: true}\n"
    )


def test_wrong_input_prints_no_document_and_cannot_drive_the_terminal():
    assert "if it is a message" in translate({"temp": 21.5}, status=1).stderr
    assert "--name" in translate(METER, "--name", "Not a name", status=2).stderr
    assert "topic" in translate(METER, "--topic", "a/#/b", status=1).stderr
    result = translate({"properties": {"\x1b[2J": {"type": "real"}}}, status=1)
    assert (result.stdout, "\x1b" in result.stderr) == ("", False)
    result = translate({"properties": {"\x1b[2J": {"type": "number", "not": {}}}}, "--name", "n")
    assert "\x1b" not in result.stdout + result.stderr
