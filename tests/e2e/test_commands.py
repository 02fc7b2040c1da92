import json
import re
import shlex
import socket
import subprocess
import sys

import pytest

from hub import ANY_PORTS, PATIENCE, REPOSITORY, WEIR, wait_until, weir

COMMANDS = [
    "serve",
    "apply",
    "get",
    "delete",
    "token",
    "mosquitto",
    "sql",
    "tail",
    "flush",
    "demo",
    "bench",
    "schema",
    "why",
    "search",
]
HEAT = REPOSITORY / "examples" / "heat.yaml"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example_and_is_in_the_manual(command):
    assert re.search(rf"^  {command} ", weir("--help").stdout, re.M)
    text = weir(command, "--help").stdout
    assert f"weir {command}" in text.split("Example:")[1]
    manual = "".join(page.read_text() for page in (REPOSITORY / "docs").glob("*.md"))
    assert [flag for flag in re.findall(r"--[a-z-]+", text) if flag not in manual] == []


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["nonsense"],
        ["sql"],
        ["sql", "SELECT", "1"],
        ["sql", "SELECT 1", "--format", "xml"],
        ["apply"],
        ["why"],
        ["why", "a", "--format", "xml"],
        ["schema"],
        ["get", "gadgets"],
        ["delete", "gadget", "x"],
        ["mosquitto", "estate"],
        ["mosquitto", "estate", "--acl", "acl"],
        ["tail", "s", "--count", "few"],
        ["bench", "--messages", "0"],
        ["serve", "--wrong"],
        ["serve", "--data"],
        ["serve", "--sync", "sometimes"],
        ["serve", "--mqtt", "1883"],
    ],
    ids=" ".join,
)
def test_wrong_usage_exits_2(tmp_path, words):
    assert "--help" in weir(*words, status=2, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def test_without_a_hub_commands_say_so(tmp_path):
    assert "no hub is running" in weir("sql", "SELECT 1", status=1, cwd=tmp_path).stderr


def test_a_second_hub_on_the_same_directory_is_refused(shared_hub):
    assert "another hub" in weir("serve", "--data", shared_hub.data, *ANY_PORTS, status=1).stderr
    assert shared_hub.run("sql", "-- a comment\nSELECT 1 AS one").stdout.split() == [
        "one",
        "---",
        "1",
    ]


def test_the_hub_is_found_by_flags_or_environment(shared_hub, tmp_path):
    url, token = f"http://127.0.0.1:{shared_hub.http_port}", shared_hub.token
    weir("flush", "--url", url, "--token", token, cwd=tmp_path)
    weir("flush", env={"WEIR_URL": url, "WEIR_TOKEN": token}, cwd=tmp_path)
    weir("flush", env={"WEIR_DATA": str(shared_hub.data)}, cwd=tmp_path)
    assert "not valid" in shared_hub.run("flush", "--token", "wrong", status=1).stderr


def test_the_example_from_apply_to_delete(hub):
    assert hub.run("apply", "-f", HEAT).stdout == "party estate created\nstream heat created\n"
    login = ("estate", hub.run("token", "estate").stdout.strip())
    hub.publish("estate/heat/flat1", {"ts": "2027-07-05 08:00:00", "flowTemp": 61.5}, login=login)
    answer = hub.run(
        "sql", "-", "--token", login[1], "--format", "csv", input="SELECT ts, flow_temp FROM heat"
    )
    assert answer.stdout == "ts,flow_temp\n2027-07-05T07:00:00Z,61.5\n"
    assert re.search(
        r"heat +estate +estate/heat/{device} +false +1 +0", hub.run("get", "streams").stdout
    )

    before = json.loads(hub.run("get", "stream", "heat", "--format", "json").stdout)
    hub.run("apply", "-f", "-", input=hub.run("get", "stream", "heat").stdout)
    assert json.loads(hub.run("get", "stream", "heat", "--format", "json").stdout) == before
    hub.run("delete", "stream", "heat")
    assert 'no stream "heat"' in hub.run("get", "stream", "heat", status=1).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_directory_applies_in_any_order_and_as_windows_saves_it(shared_hub, tmp_path, encoding):
    name = encoding.replace("-", "")
    stream = f"kind: stream\r\nname: {name}\r\nowner: {name}\r\nfields:\r\n  größe: int\r\n"
    (tmp_path / "a.YML").write_bytes(stream.encode(encoding))
    (tmp_path / "b.json").write_bytes(
        json.dumps({"kind": "party", "name": name}, indent="\t").encode(encoding)
    )
    (tmp_path / "notes.txt").write_text("not a document")
    shared_hub.run("apply", "-f", tmp_path)
    assert shared_hub.sql(f"SELECT größe FROM {name}") == []


def test_a_wrong_document_is_named_by_file_and_line(shared_hub, tmp_path):
    path = tmp_path / "wrong.yaml"
    path.write_text("kind: party\nname: fine\n---\nkind: stream\nname: s\nfields: {t: {mni: 0}}\n")
    message = shared_hub.run("apply", "-f", path, status=1).stderr
    assert 'wrong.yaml:4: stream "s": field "t": unknown key "mni" (did you mean "min"?)' in message


def test_tables_spell_out_control_characters(shared_hub):
    text = shared_hub.run("sql", "SELECT chr(27) || '[2J' AS text, NULL AS no").stdout
    assert text.splitlines()[2].split() == ["\\x1b[2J", "NULL"]


def test_tail_prints_the_latest_and_then_follows(shared_hub):
    shared_hub.post("followed", [{"n": n} for n in range(5)])
    command = [WEIR, "tail", "followed", "--data", shared_hub.data, "--last", "2", "--count", "5"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as tail:
        lines = [tail.stdout.readline() for _ in range(2)]
        shared_hub.post("followed", [{"n": n} for n in range(5, 9)])
        lines += tail.communicate(timeout=PATIENCE)[0].splitlines()
    assert [json.loads(line)["n"] for line in lines] == [3, 4, 5, 6, 7]


def test_bench_sends_valid_readings_and_counts_them(hub):
    result = json.loads(hub.run("bench", "--messages", "5001", "--format", "json", "--keep").stdout)
    assert (result["messages"], result["counted_in_sql"]) == (5001, True)
    assert 150 < result["payload_bytes"] < 170
    assert (hub.metric("readings_stored_total"), hub.metric("readings_rejected_total")) == (5001, 0)
    [stream] = [item["name"] for item in hub.succeed("GET", "/v1/streams").json["items"]]
    assert hub.value(
        f"SELECT count(DISTINCT temperature) > 100 AND count(DISTINCT device) = 16 FROM {stream}"
    )


def test_the_lines_that_the_demo_prints_work_when_pasted(new_hub):
    hub = new_hub.start(command="demo")
    wait_until(lambda: "Ctrl-C" in hub.output)
    publish, ask, _ = re.findall(r"^  (.+)$", hub.output, re.M)
    assert (shlex.split(publish)[0], shlex.split(ask)[1]) == ("mosquitto_pub", "sql")
    pasted = subprocess.run(
        f"{publish} && {ask}", shell=True, capture_output=True, text=True, cwd="/"
    )
    assert re.search(r"kitchen +1 +21.5", pasted.stdout), pasted.stderr
    assert "workshop" in pasted.stdout


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = weir("serve", "--mqtt", address, "--http", "127.0.0.1:0", status=1, cwd=tmp_path)
    assert f"--mqtt: cannot listen on {address}" in result.stderr


def test_the_include_check_refuses_reaching_up(tmp_path):
    (tmp_path / "log").mkdir()
    (tmp_path / "log" / "a.c").write_text('#include "base/fs.h"\n#include "lake/lake.h"\n')
    command = [sys.executable, REPOSITORY / "scripts" / "check_includes.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert "a.c:2: lake/lake.h reaches up" in result.stderr


def test_apply_warns_of_a_stream_that_a_party_cuts_off(hub):
    hub.run("apply", "-f", HEAT)
    result = hub.run("apply", "-f", "-", input="kind: party\nname: estate\ntopics: [other/#]")
    assert 'the stream "heat" gets no messages' in result.stderr
    assert "gets no messages" in hub.run("get", "stream", "heat").stdout
    assert hub.run("apply", "-f", HEAT).stderr == ""
    listing = hub.run("get", "streams", "--format", "json").stdout
    assert hub.run("apply", "-f", "-", input=listing).stdout == "stream heat applied\n"
