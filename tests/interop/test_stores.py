"""Weir's clients of S3 and Swift against the real servers."""

import subprocess
from pathlib import Path
from urllib.parse import unquote

from hub import PATIENCE, WEIR
from storing import CLEAN, Probe


def test_the_suite_that_every_store_must_pass(server):
    result = subprocess.run(
        [Path(WEIR).with_name("test_store")],
        env=CLEAN | server.environment | {"STORE_URL": server.url("conformance/a prefix/é=1")},
        capture_output=True,
        text=True,
        timeout=5 * PATIENCE,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert [name for name in server.containers() if name.startswith("conformance")] == []


def labels_of(server, container, key):
    return {unquote(name): unquote(text) for name, text in server.metadata(container, key).items()}


def test_another_client_reads_objects_and_their_labels(server):
    labels = {"min-flow_temp": "-1.5e+3", "min-flow-temp": " a  b\n", "max-Höhe 温": "東京 100%"}
    with Probe(server.url("labels/in"), server.environment) as probe:
        probe.do("prepare")
        probe.do("put", "a b/+%?#é", body="ours", labels={"long": "x" * 257} | labels)
        server.write("labels", "in/theirs + 1", b"theirs")
        server.write("labels", "inside", b"")
        assert sorted(probe.do("list").splitlines()) == ["a b/+%?#é", "theirs + 1"]
        assert probe.do("get", "theirs + 1") == "theirs"
    assert server.read("labels", "in/a b/+%?#é") == b"ours"
    assert labels_of(server, "labels", "in/a b/+%?#é") == labels


def test_the_last_labels_give_way(server):
    labels = {f"n{number}": f"value {number}" for number in range(500)}
    with Probe(server.url("crowded"), server.environment) as probe:
        probe.do("prepare")
        for key, least in [("short", 40), ("/".join(["é" * 100] * 5), 16)]:
            probe.do("put", key, labels=labels)
            kept = labels_of(server, "crowded", key)
            assert len(kept) >= least and kept == dict(list(labels.items())[: len(kept)])


def test_a_wrong_secret_is_refused_and_not_shown(server):
    variable = {"s3": "AWS_SECRET_ACCESS_KEY", "swift": "ST_KEY"}[server.scheme]
    with Probe(server.url("refused"), server.environment | {variable: "not-the-one"}) as probe:
        for verb, key in [("prepare", ""), ("put", "k"), ("get", "k"), ("list", "")]:
            message = probe.fail("io", verb, key, body="x" * (2 << 20))
            assert variable in message and "not-the-one" not in message
    assert "refused" not in server.containers()


def test_a_credential_that_may_make_no_container_uses_one_that_is_there(server):
    environment = server.guest_environment("granted")
    with Probe(server.url("granted/lake"), environment) as probe:
        probe.do("prepare")
        probe.do("put", "k", body="1")
        assert probe.do("list").split() == ["k"]
        probe.do("delete", "k")
    with Probe(server.url("ungranted"), environment) as probe:
        assert "403" in probe.fail("io", "prepare")
    assert "ungranted" not in server.containers()


def test_a_store_is_busy_while_its_server_is_down_and_then_goes_on(server):
    with Probe(server.url("outage"), server.environment) as probe:
        probe.do("prepare")
        probe.do("put", "before", body="1")
        server.stop()
        try:
            assert "Connection refused" in probe.fail("busy", "put", "during", body="2")
        finally:
            server.start()
        probe.do("put", "after", body="x" * (2 << 20))
        assert probe.do("get", "before") == "1"
        assert sorted(probe.do("list").split()) == ["after", "before"]
