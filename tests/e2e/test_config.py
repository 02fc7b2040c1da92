"""weir serve --config, and SIGHUP."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from doors import listen_flags
from hub import ANY_PORTS, ENVIRONMENT, PATIENCE, REPOSITORY, WEIR, children_of, wait_until, weir
from wire import Client, Socket

NOBODY = (None, None)


@pytest.fixture
def config(tmp_path):
    (tmp_path / "etc").mkdir()
    return tmp_path / "etc" / "weir.yaml"


def lets_in_anybody(hub):
    with Client(hub, NOBODY) as client:
        return client.result == 0


def test_every_flag_is_a_key(config):
    config.write_text("nonsense: 1")
    known = weir("serve", "--config", config, status=2).stderr.split("known here: ")[1]
    flags = re.findall(r"^  --([a-z-]+)", weir("serve", "--help").stdout, re.M)
    assert ["config", *known.splitlines()[0].split(", ")] == flags


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_are_relative_to_the_file_and_flags_win(new_hub, authority, config, encoding):
    identity = authority.issue("hub")
    (config.parent / "hub.pem").write_bytes(identity.certificate.read_bytes())
    text = (
        "# A hub\ndata: ignored\nmqtt: none\nwss: 127.0.0.1:0\nworkers: 1\nanonymous: true\n"
        f"tls-cert: hub.pem\ntls-key: {identity.key}\n"
    )
    config.write_text(text, encoding, newline="\r\n")
    hub = new_hub.start("--config", config)
    assert set(hub.ports) == {"mqtt", "wss", "http"}
    assert not (config.parent / "ignored").exists()
    assert lets_in_anybody(hub)


def test_json_may_name_the_data_directory(config, tmp_path):
    config.write_text(json.dumps({"data": "state", "anonymous": False}, indent="\t"))
    command = [WEIR, "serve", "--config", "etc/weir.yaml", *ANY_PORTS]
    with subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT, stderr=subprocess.PIPE) as hub:
        ready = next(line for line in hub.stderr if b"ready" in line)
        hub.terminate()
    assert ready.endswith(b"data in etc/state\n")
    assert (config.parent / "state" / "admin.token").exists()


def test_the_example_needs_only_its_certificate(tmp_path):
    example = REPOSITORY / "docs" / "serve.md"
    (tmp_path / "weir.yaml").write_text(example.read_text().split("```yaml")[1].split("```")[0])
    refusal = weir("serve", "--config", tmp_path / "weir.yaml", status=1).stderr
    assert f"{tmp_path}/tls/fullchain.pem" in refusal


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("anonymus: true", ': unknown key "anonymus" (did you mean "anonymous"?)'),
        ("tls_client_ca: a", ': unknown key "tls_client_ca" (did you mean "tls-client-ca"?)'),
        ("", ": it is empty"),
        ("\ufeff# settings\n", ": it is empty"),
        ("tls-client-ca:", ': "tls-client-ca" has no value'),
        ("config: other.yaml", ': unknown key "config"'),
        ("anonymous: yes", ': "anonymous" must be true or false, not text'),
        ("flush: soon", ': "flush": "soon" is not a duration'),
        ("workers: 99", ': "workers": 99 is too large'),
        ("max-keep-alive: 1d", ': "max-keep-alive": 1d is too large'),
        ("ws: 9001", ': "ws": "9001" is not HOST:PORT'),
        ("data: ''", ': "data": it is empty'),
        ("mqtt: none\nhttp: none", ': "mqtt": the hub would listen nowhere'),
        ("mqtts: 127.0.0.1:0", ': "mqtts": it needs --tls-cert and --tls-key'),
        ("tls-cert: a\ntls-key: b", ': "tls-cert": it applies only to --mqtts'),
        ("tls-client-ca: a", ': "tls-client-ca": it applies only to --mqtts and --wss'),
        ("tls-client-certs: required", ': "tls-client-certs": it needs --tls-client-ca'),
        ("tls-client-certs: maybe", ': "tls-client-certs": it must be optional or required'),
        ("tls-key: |\n -----BEGIN\n SECRET", ': "tls-key": it must be the path of a file'),
        ("flush: 1m\nflush: 2m", ':2: the key "flush" comes twice'),
        ("flush: 1m\nws: [::1]:9001", ":2: "),
        ("flush: 1m\n---\nworkers: 1", ":3: the settings must be one set of keys and values"),
        ("listener 1883\npassword SECRET", ": expected lines such as"),
    ],
)
def test_a_wrong_file_is_named_with_the_cause(config, text, message):
    config.write_text(text)
    refusal = weir("serve", "--config", config, status=2, cwd=config.parent).stderr
    assert f"{config}{message}" in refusal
    assert "SECRET" not in refusal
    assert list(config.parent.iterdir()) == [config]


def test_a_file_that_cannot_be_read_again_is_refused(config):
    assert "cannot open" in weir("serve", "--config", config, status=1, cwd=config.parent).stderr
    os.mkfifo(config)
    assert "ordinary file" in weir("serve", "--config", config, status=2, cwd=config.parent).stderr


def test_a_reload_is_all_or_nothing(new_hub, authority, config):
    files = authority.issue("hub")
    tls = f"mqtts: 127.0.0.1:0\ntls-cert: {files.certificate}\ntls-key: {files.key}\n"
    config.write_text(tls)
    hub = new_hub.start("--config", config)
    with Socket(hub) as established:
        for wrong, report in [
            (tls + "flush: soon", '"soon" is not a duration'),
            (tls + "tls-client-ca: absent.pem", "absent.pem"),
            ("", "--mqtts is open until a restart"),
        ]:
            config.write_text("anonymous: true\n" + wrong)
            reports = hub.reload()
            assert "the old settings hold" in reports and report in reports
            assert not lets_in_anybody(hub)

        config.write_text(tls + "anonymous: true\nflush: 5m\nmqtt: none\nlog-age: 7d")
        assert re.findall(r'"(.+)" needs a restart', hub.reload()) == ["flush"]
        with Client(hub, NOBODY) as stranger:
            assert stranger.result == 0
            config.write_text(tls)
            assert "needs a restart" not in hub.reload()
            stranger.endings.get(timeout=PATIENCE)
        assert established.publish("a/b", [{}]) == [0]


def test_a_reload_leaves_no_open_door_unguarded(new_hub, authority, config):
    files = authority.issue("hub")
    https = f"https: 127.0.0.1:0\ntls-cert: {files.certificate}\ntls-key: {files.key}\n"
    config.write_text(https + f"mqtts: 127.0.0.1:0\ntls-client-ca: {authority.path}")
    hub = new_hub.start("--config", config)
    config.write_text(https)
    assert "would lose --tls-client-ca" in hub.reload()


def test_a_reload_tries_certificates_that_only_a_restart_will_use(new_hub, config):
    config.write_text("{}")
    hub = new_hub.start("--config", config)
    config.write_text("anonymous: true\nmqtts: 127.0.0.1:0\ntls-cert: a.pem\ntls-key: a.pem")
    assert "the old settings hold" in hub.reload()
    assert not lets_in_anybody(hub)


def status_field(process, name):
    return re.search(rf"^{name}:\s+(.*)", Path(f"/proc/{process}/status").read_text(), re.M)[1]


def test_sighup_kills_neither_a_hub_that_is_starting_nor_its_workers(new_hub, authority):
    hub, files = new_hub, authority.issue("hub")
    hub.launch(*listen_flags("mqtts"), *files.flags)
    wait_until(lambda: hub.data.exists())
    while not (hub.data / "addresses.json").exists():
        hub.process.send_signal(signal.SIGHUP)
        assert hub.process.poll() is None
    hub.wait_until_ready()
    assert hub.value("SELECT 1") == 1
    [worker] = children_of(hub.process.pid)
    os.kill(worker, signal.SIGHUP)
    assert hub.value("SELECT 2") == 2
    assert status_field(worker, "State")[0] != "Z"
