"""Documents as people save them, and as the hub prints them."""

import json

import pytest

YAML = """\
kind: stream
name: saved
fields:
  größe: {type: float, from: "Größe", min: -0.5, max: 1200}
  mode:
    values: [eco, 'o''clock']
"""
FIELDS = {
    "größe": {"type": "float", "from": "Größe", "min": -0.5, "max": 1200},
    "mode": {"values": ["eco", "o'clock"]},
}
JSON = json.dumps(
    {"kind": "stream", "name": "saved", "fields": FIELDS}, indent="\t", ensure_ascii=False
)


def apply(hub, tmp_path, content, status=0):
    (tmp_path / "doc").write_bytes(content)
    return hub.run("apply", "-f", tmp_path / "doc", status=status)


@pytest.mark.parametrize("text", [YAML, JSON], ids=["yaml", "json"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_document_reads_the_same_however_it_was_saved(shared_hub, tmp_path, text, encoding):
    for saved in [text.replace("\n", "\r\n"), text.replace("\n", "\r"), f"```yaml\n{text}\n```\n"]:
        apply(shared_hub, tmp_path, saved.encode(encoding))
        assert shared_hub.succeed("GET", "/v1/streams/saved").json["fields"] == FIELDS


def test_words_may_be_in_any_case_and_json_objects_may_follow_each_other(shared_hub, tmp_path):
    lines = (
        '{"kind": "Party", "name": "p"}\n{"kind": "STREAM", "name": "s", "fields": {"n": "Int"}}'
    )
    apply(shared_hub, tmp_path, lines.encode())
    assert shared_hub.query("SELECT n FROM s").json["columns"][0]["type"] == "BIGINT"
    assert "doc:3:" in apply(shared_hub, tmp_path, f"{lines}\n{{}}".encode(), status=1).stderr


@pytest.mark.parametrize(
    ("text", "was", "now", "cause"),
    [
        (YAML, '"Größe"', "\u201cGröße\u201d", "doc:4: it has a curly quote"),
        (JSON, '"mode"', "\u201emode\u201c", "doc:11: it has a curly quote"),
        (YAML, "  mode", "\u00a0\u00a0mode", "doc:5: it has a no-break"),
        (YAML, "kind: ", "kind:\u00a0", "doc:1: it has a no-break"),
        (YAML, "  mode", "\tmode", "doc:5: it is indented with a tab"),
        (YAML, "-0.5", "-0,5", "doc:4: a number has a comma"),
        (JSON, "1200", "1,200", "doc:9: a number has a comma"),
        (YAML, "values: [eco, 'o''clock']", "min: 0,5", 'write "0,5" like -1200.5'),
        (YAML, "-0.5", "\u22120.5", '"min" must be a number'),
        (JSON, '"stream",', '"stream", // ours', "doc:2: neither JSON nor YAML has such comments"),
        (JSON, '{\n\t"kind', '// ours\n{\n"kind', "doc:1: neither JSON nor YAML"),
        (YAML, "kind", "Kind", 'write "kind", not "Kind"'),
        (YAML, "fields", "Fields", 'did you mean "fields"'),
        (JSON, '\t"name"', '\t// ours\n\t"name"', "doc:3: neither JSON nor YAML has such comments"),
    ],
    ids=lambda value: value[:12],
)
def test_a_slip_is_refused_with_its_cause(shared_hub, tmp_path, text, was, now, cause):
    assert cause in apply(shared_hub, tmp_path, text.replace(was, now).encode(), status=1).stderr


MESSAGES = [
    {"Time": "2026-01-31T09:30:00", "ENERGY": {"Power": 5}, "on": True, "": 1, "device": "x"},
    {"ENERGY": {"Power": "off"}, "energy_power": 2, "on": "yes", "true": "null", "list": [1, 2]},
    {"ENERGY": {"Power": {"max": 9}}, "\u201cq\u201d: #": "0042"},
]


def rows(hub, stream):
    return hub.sql(f"SELECT * EXCLUDE (ts, _received, _position), ts = _received FROM {stream}")


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_an_inferred_stream_is_the_same_after_it_is_printed_and_applied(shared_hub, form):
    hub, name, twin = shared_hub, f"printed_{form}", f"twin_{form}"
    for stream in [name, twin]:
        hub.publish(f"{stream}/a", *MESSAGES)
    printed = hub.run("get", "stream", name, "--format", form).stdout
    for stream in [name, twin]:
        hub.publish(f"{stream}/a", {"since": 1})
    hub.run("apply", "-f", "-", input=printed)
    for stream in [name, twin]:
        hub.publish(f"{stream}/a", *MESSAGES, {"later": 1})
    assert rows(hub, name) == rows(hub, twin)
    assert len(rows(hub, name)) == 8


def test_only_the_inferred_fields_that_are_edited_become_declared(shared_hub):
    hub = shared_hub
    hub.publish("edited/a", {"Air": {"temp": 20}, "level": 1, "n": 1})
    printed = hub.run("get", "stream", "edited").stdout
    assert "\n  air_temp: {type: float, from: Air.temp, inferred: true}\n" in printed
    edited = printed.replace("Air.temp,", "Air.temp, max: 50,").replace("n, inferred: true", "n")
    hub.run("apply", "-f", "-", input=edited)
    hub.publish("edited/a", {"Air": {"temp": 51}}, {"n": "many"}, {"level": "high", "new": 2})
    assert hub.sql("SELECT air_temp, level, new FROM edited") == [[20, 1, None], [None, None, 2]]
    assert hub.value("SELECT count(*) FROM edited_rejects") == 2

    document = hub.succeed("GET", "/v1/streams/edited").json
    assert document["fields"]["air_temp"] == {"type": "float", "from": "Air.temp", "max": 50}
    assert set(document["status"]["fields"]) == set(document["fields"])
    assert hub.succeed("PUT", "/v1/streams/edited", document).json == document
    hub.run("delete", "stream", "edited")
    hub.succeed("PUT", "/v1/streams/edited", document)
    assert hub.sql("SELECT air_temp, level, n, new FROM edited") == []


def test_editing_an_automatic_stream_warns_of_a_time_with_no_zone(shared_hub):
    shared_hub.publish("local/a", MESSAGES[0])
    printed = shared_hub.run("get", "stream", "local").stdout
    assert shared_hub.run("apply", "-f", "-", input=printed).stderr == ""
    assert "read as UTC" in shared_hub.run("apply", "-f", "-", input=printed + "every: 1m").stderr
    assert shared_hub.run("apply", "-f", "-", input=printed + "time: {zone: UTC}").stderr == ""
