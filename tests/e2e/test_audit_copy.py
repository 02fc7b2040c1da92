"""The audit trail's copy off the machine."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from chain import add_parties, hash_of, rewrite, stored_entries
from endpoints import SECRET, Endpoint, fail, hang
from hub import ANY_PORTS, PATIENCE, wait_until, weir

RSYSLOG = """
global(workDirectory="{directory}")
module(load="imtcp")
input(type="imtcp" address="127.0.0.1" port="0" listenPortFileName="{directory}/port")
template(name="parts" type="string"
         string="%protocol-version% %syslogfacility% %syslogseverity% %app-name% %msgid% %msg%\\n")
action(type="omfile" file="{directory}/received" template="parts")
"""


def assert_is_whole_copy(records, hub):
    """Repeats aside, they are the stopped hub's entries in order, and prove their own hashes."""
    records = list({record["entry"]: record for record in records}.values())
    stored = [(entry["number"], entry["hash"].hex()) for entry in stored_entries(hub)]
    assert [(record["entry"], record["hash"]) for record in records] == stored
    for record in records:
        since = datetime.fromisoformat(record["ts"]) - datetime.fromtimestamp(0, UTC)
        entry = record | {
            "number": record["entry"],
            "time": since // timedelta(microseconds=1),
            "party": record["party_id"],
            "owner": record["owner_id"],
            "who": record["party"] or "",
            "address": record["from"] or "",
            "resource": record["resource"] or "",
        }
        assert hash_of(entry).hex() == record["hash"]


@pytest.fixture
def webhook():
    with contextlib.closing(Endpoint(fail)) as endpoint:
        yield endpoint


def take(request):
    request.server.accepted += request.notice
    request.reply(200)


def bound(kind):
    """It has its port at once, but over TCP refuses connections until it listens."""
    receiver = socket.socket(type=kind)
    receiver.bind(("127.0.0.1", 0))
    receiver.settimeout(PATIENCE)
    return receiver


def record_in(message):
    return json.loads(message.split(b" ", 7)[7])


def frames(listener):
    """The records of the next connection."""
    with listener.accept()[0] as connection, connection.makefile("rb") as stream:
        connection.settimeout(PATIENCE)
        while stream.peek():
            length = int(b"".join(iter(lambda: stream.read(1), b" ")))
            yield record_in(stream.read(length))


@pytest.fixture
def rsyslog(tmp_path):
    program = shutil.which("rsyslogd", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "rsyslogd is missing: run scripts/setup"
    (tmp_path / "rsyslog.conf").write_text(RSYSLOG.format(directory=tmp_path))
    command = [program, "-n", "-f", tmp_path / "rsyslog.conf", "-i", tmp_path / "pid"]
    with subprocess.Popen(command) as process:
        try:
            port = tmp_path / "port"
            yield wait_until(lambda: port.exists() and port.read_text()), tmp_path / "received"
        finally:
            process.kill()


def test_rsyslog_takes_each_entry_as_one_message(new_hub, rsyslog):
    port, received = rsyslog
    hub = new_hub.start("--audit-syslog", f"tcp://127.0.0.1:{port}")
    hub.post("s", {"n": 1})
    hub.sql("SELECT 'a secret' FROM s")
    assert hub.request("GET", "/v1/streams/a%0A9%20%3C0%3E%22%C3%A9", token="").status == 401
    hub.stop()
    wait_until(lambda: received.exists() and "hub.stop" in received.read_text())
    lines = [line.split(" ", 5) for line in received.read_text().splitlines()]
    records = [json.loads(line[5]) for line in lines]
    for line, record in zip(lines, records, strict=True):
        assert line[:5] == ["1", "13", "6" if record["outcome"] == "ok" else "4", "weir", "audit"]
    assert_is_whole_copy(records, hub)
    assert {"query", "read"} <= {record["action"] for record in records}
    assert "secret" not in received.read_text()


def test_syslog_over_udp(new_hub):
    with bound(socket.SOCK_DGRAM) as receiver:
        hub = new_hub.start("--audit-syslog", f"udp://127.0.0.1:{receiver.getsockname()[1]}")
        add_parties(hub, 3)
        messages = [receiver.recv(65536) for _ in range(4)]
        hub.stop()
        messages.append(receiver.recv(65536))
    assert all(message.startswith(b"<110>1 20") for message in messages)
    assert_is_whole_copy(map(record_in, messages), hub)


def test_syslog_over_tcp_loses_nothing_to_an_outage_or_a_crash(new_hub):
    with bound(socket.SOCK_STREAM) as listener:
        hub = new_hub.start("--audit-syslog", f"tcp://127.0.0.1:{listener.getsockname()[1]}")
        add_parties(hub, 3)
        assert hub.metric("audit_syslog_lag") == 4
        hub.crash_and_restart()
        listener.listen()
        with contextlib.closing(frames(listener)) as first:
            records = [next(first) for _ in range(5)]
        add_parties(hub, 3, "q")
        with contextlib.closing(frames(listener)) as second:
            while records[-1]["resource"] != "party/q2":
                records.append(next(second))
            hub.process.terminate()
            records += second
    assert_is_whole_copy(records, hub.stop())


def test_a_webhook_catches_up_in_order_and_a_restart_repeats_nothing(hub, webhook):
    hub.stop()
    rewrite(hub, stored_entries(hub) * 400)
    hub.start("--audit-webhook", webhook.open().url)
    assert webhook.receive()[0]["entry"] == webhook.receive()[0]["entry"] == 1
    assert hub.metric("audit_webhook_lag") >= 800 and hub.metric("audit_syslog_lag") == 0
    webhook.answer = take
    wait_until(lambda: hub.metric("audit_webhook_lag") == 0)
    hub.restart()
    add_parties(hub, 2)
    wait_until(lambda: webhook.accepted[-1]["resource"] == "party/p1")
    hub.stop()
    assert_is_whole_copy(webhook.accepted, hub)
    assert len(webhook.accepted) == len(stored_entries(hub))
    assert "it answered 503" in hub.output and SECRET not in hub.output
    assert SECRET.encode() not in (hub.data / "audit.db").read_bytes()

    known = "{entry}:{hash}".format(**webhook.accepted[-1])
    assert "intact" in weir("audit", "verify", "--data", hub.data, "--known", known).stdout


def test_a_silent_webhook_holds_nothing_up(new_hub, webhook):
    webhook.answer = hang
    hub = new_hub.start("--audit-webhook", webhook.open().url)
    webhook.receive()
    add_parties(hub, 3)
    hub.stop()
    webhook.answer = take
    hub.start(*hub.flags)
    wait_until(lambda: webhook.accepted)
    assert_is_whole_copy(webhook.accepted, hub.stop())


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--audit-syslog", "127.0.0.1:514", "tcp://HOST:PORT"),
        ("--audit-syslog", "tcp://127.0.0.1", "tcp://HOST:PORT"),
        ("--audit-syslog", "udp://127.0.0.1:0", "tcp://HOST:PORT"),
        ("--audit-webhook", "127.0.0.1/hook", "http://"),
        ("--audit-size", "1KB", "--audit-size"),
    ],
)
def test_slips_of_the_flags(tmp_path, flag, value, cause):
    assert cause in weir("serve", "--data", tmp_path, *ANY_PORTS, flag, value, status=2).stderr
