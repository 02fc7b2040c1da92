"""Erasing a subject: nothing of theirs stays in any file or reply, and all of others' does."""

import json
import threading

import pytest

from deals import FIELDS, Party, unique
from erasing import (
    COUNTS,
    MOVED,
    NUMBER,
    WORD,
    assert_no_trace,
    counts,
    erase,
    heard,
    hold_files,
    in_background,
    others,
    receipts,
    rejected,
    reprocess,
    rows,
    send,
    theirs,
)
from homes import Estate
from hub import Hub, wait_until, weir
from traces import files_with
from wire import Client, Socket, publish_properties


@pytest.fixture
def estate(new_hub):
    return Estate(new_hub.start("--flush", "1h"))


def test_a_former_tenant_leaves_no_trace_and_the_others_lose_nothing(estate):
    hub, stream = estate.hub, estate.stream
    leaver = estate.consent(estate.house("a", until=MOVED), "temp", "mode")
    estate.consent(estate.house("a", start=MOVED), "temp", "mode")
    estate.consent(estate.house("b"), "temp", "mode")
    study = estate.agree()
    send(estate, ("a", theirs(1)), ("a", theirs(1)), ("b", others(1)), ("a", others(1, 2)))
    estate.post("a", theirs(2, unknown=WORD), others(2, 2), theirs(3, energy="much"))
    hub.flush()
    path = f"/v1/streams/{stream}/readings?device=a"
    csv = f"ts,temp,mode\n2026-01-04T10:00:00Z,{NUMBER},{WORD}\n"
    estate.provider.succeed("POST", path, csv, Content_Type="text/csv")
    line = f'{stream},device=a temp={NUMBER},mode="{WORD}" 1767866400'
    estate.provider.succeed("POST", "/write?db=homes&precision=s", line)
    broken = [json.dumps(reading)[:-1] for reading in (theirs(5), others(5, 2))]
    send(estate, ("a", broken[0]), ("a", broken[1]), ("b", "{"))
    send(estate, ("a", theirs(6)), ("b", others(6)), retain=True)
    hub.restart()  # whose checkpoint copies the retained messages
    send(estate, ("a", theirs(7)))
    assert estate.consumer.sql(f"SELECT count(*) FROM {study} WHERE mode = '{WORD}'") == [[6]]
    hub.query(f"SELEC '{WORD}' FROM {stream}")
    not_theirs = f"device = 'b' OR ts >= '{MOVED}'"
    tables = ("", "_minute", "_hour", "_day")
    kept = [rows(estate, table, not_theirs) for table in tables]
    replay = [text for text in heard(estate, "$replay/all/") if WORD not in text]
    for value in (WORD, NUMBER):
        places = " ".join(files_with(hub, value))
        assert all(place in places for place in ("log/0", "part-", "_delta_log", "_rollups"))

    before = rows(estate)
    rehearsed = erase(estate, leaver, dry_run=True)
    assert (rehearsed["dry_run"], rows(estate), receipts(estate, leaver)) == (True, before, [])
    estate.provider.succeed("GET", estate.consent_path(leaver))
    receipt = erase(estate, leaver)
    assert counts(receipt) == counts(rehearsed)
    assert [receipt[key] for key in COUNTS[:5]] == [6, 9, 2, 18, 1]
    assert (receipt["state"], receipt["by"]) == ("done", estate.provider.name)
    assert (estate.consumer.name, study) in [
        (each["party"], each.get("contract")) for each in receipt["recipients"]
    ]
    assert estate.provider.request("GET", estate.consent_path(leaver)).status == 404

    for step in (lambda: None, hub.crash_and_restart, lambda: reprocess(estate)):
        step()
        assert_no_trace(estate)
        assert [rows(estate, table) for table in tables] == kept
        assert rejected(estate) == sorted([broken[1], "{"])
        assert heard(estate, "$replay/all/") == replay
        assert heard(estate) == [json.dumps(others(6))]
        assert receipts(estate, leaver) == [receipt]
    estate.consent(leaver, "temp", "mode")
    assert estate.consumer.sql(f"SELECT count(*) FROM {study}") == [[4]]
    with Client(hub, estate.consumer.login) as client:
        client.subscribe(f"$replay/all/$weir/feed/{study}/#")
        assert [json.loads(client.receive().payload)["mode"] for _ in range(4)] == ["eco"] * 4
    weir("audit", "verify", "--data", hub.data)
    assert estate.provider.sql("SELECT resource FROM audit WHERE action = 'erased'") == [
        [f"subject/{leaver}"]
    ]


def test_a_message_with_several_peoples_readings_keeps_the_others(estate):
    estate.declare(topic=estate.topic("gateway"), device="id")
    subject = estate.house("a")
    mixed = [theirs(1, id="a"), others(1, id="b"), theirs(2, id="a"), others(2, id="b", temp="x")]
    csv = ["id,ts,temp,mode", f"a,2026-01-03T10:00:00Z,1,{WORD}", "b,2026-01-03T10:00:00Z,2,eco"]
    payloads = [
        mixed,
        "\n".join(map(json.dumps, [others(4, id="b"), theirs(4, id="a")])),
        "\n".join(csv),
        {"id": "a", "readings": [theirs(5), theirs(6, energy="much")]},
        f'{{"mode": "{WORD}", !, "id": "a"}}',
        '{!, "id": "ab"}',
    ]
    send(estate, *(("gateway", payload) for payload in payloads))
    kept = rows(estate, where="device = 'b'")
    assert len(kept) == 3
    receipt = erase(estate, subject)
    assert [receipt[key] for key in COUNTS[:3]] == [5, 5, 2]
    assert heard(estate, "$replay/all/") == [
        json.dumps(mixed[1::2]),
        json.dumps(others(4, id="b")),
        "\n".join(csv[::2]),
        payloads[-1],
    ]
    reprocess(estate)
    assert_no_trace(estate)
    assert rows(estate) == kept
    assert rejected(estate) == sorted([json.dumps(mixed[3]), payloads[-1]])


def test_a_message_that_cannot_be_cut_goes_and_the_others_rows_and_rejects_stay(estate):
    estate.declare(topic=estate.topic("gateway"), device="bn")
    pack = [
        {"bn": "a/", "n": "mode", "vs": WORD},
        {"bn": "b/", "n": "temp", "v": 1},
        {"bn": "c/", "n": "temp", "vs": "warm"},
    ]
    send(estate, ("gateway", pack), ("gateway", pack[1:2]))
    kept = [rows(estate, where="device = 'b'"), rejected(estate)]
    assert list(map(len, kept)) == [2, 1]
    erase(estate, estate.house("a"))
    reprocess(estate)
    assert_no_trace(estate)
    assert [rows(estate), rejected(estate)] == kept


def test_messages_are_found_although_the_stream_has_changed(estate):
    estate.declare(topic=estate.topic("gateway"), device="id")
    subject = estate.house("a")
    send(estate, ("gateway", [theirs(1, id="a"), others(1, id="b")]))
    estate.declare(topic=estate.topic("old/{device}"))
    send(estate, ("old/a", theirs(2)), ("old/a", theirs(2)), ("old/a", WORD + "{"))
    send(estate, ("old/b", others(2)))
    estate.declare(topic=estate.topic("new/{device}/{field}"))
    send(estate, ("new/a/mode", WORD), ("new/b/mode", "eco"))
    kept = rows(estate, where="device = 'b'")
    assert erase(estate, subject)["messages"] == 5
    reprocess(estate)
    assert_no_trace(estate)
    assert (rows(estate), len(kept)) == (kept, 3)


def test_rejects_and_duplicates_from_a_former_gateway_go(estate):
    estate.declare(topic=estate.topic("old"), device="id")
    subject = estate.house("a")
    kept = [json.dumps(others(1, id="b", energy="x")), '{!, "id": "b"}']
    gone = [theirs(1, id="a", energy="x"), *[theirs(2, id="a")] * 2, f'{{!{WORD}, "id": "a"}}']
    send(estate, *(("old", payload) for payload in gone + kept))
    estate.declare(topic=estate.topic("new"), device="id")
    erase(estate, subject)
    assert_no_trace(estate)
    assert (rejected(estate), heard(estate, "$replay/all/")) == (sorted(kept), kept)


def test_a_former_topic_is_not_taken_for_that_of_a_device_with_the_name_of_its_block(estate):
    estate.declare(topic=estate.topic("+/{device}"))
    subject, kept = estate.house("1"), [json.dumps(others(1)), "{"]
    send(estate, ("1/1", theirs(1)), ("2/1", "{" + WORD), ("1/2", kept[0]), ("1/2", kept[1]))
    estate.declare(topic=estate.topic("new/place/{device}"))
    erase(estate, subject)
    assert_no_trace(estate)
    assert (rejected(estate), heard(estate, "$replay/all/")) == (kept[1:], kept)


def test_user_properties_go_at_each_qos_and_from_an_empty_message(estate):
    estate.house("a", until=MOVED)
    subject, marked = estate.house("a", start=MOVED), publish_properties(UserProperty=("k", WORD))
    send(estate, ("a", others(1)), retain=True)
    with Client(estate.hub, estate.provider.login, name="meter", keeps=True) as client:
        for qos, payload in enumerate(["{}", b"\xff\xfe" + WORD.encode(), "[]"]):
            client.publish(estate.topic("a"), payload, qos, properties=marked)
        client.publish(estate.topic("a"), "", retain=True, properties=marked)
    assert erase(estate, subject)["messages"] == 4
    estate.hub.crash_and_restart()
    assert_no_trace(estate)
    assert (heard(estate), len(rows(estate))) == ([], 1)


def test_a_message_goes_although_keep_has_removed_its_row(estate):
    send(estate, ("a", theirs(1)), ("b", others(1)))
    estate.hub.flush()
    estate.declare(keep={"raw": "1h"})
    wait_until(lambda: rows(estate) == [], "the rows to expire")
    kept = rows(estate, "_day", "device = 'b'")
    receipt = erase(estate, estate.house("a"))
    assert (receipt["readings"], receipt["messages"]) == (0, 1)
    assert_no_trace(estate)
    assert (rows(estate, "_day"), len(kept)) == (kept, 1)


def test_what_came_before_the_stream_was_declared_goes_too(estate):
    estate.stream = unique("later")
    send(estate, ("a", theirs(1)), ("b", others(1)))
    automatic = f"SELECT device FROM {estate.provider.name}"
    assert len(estate.provider.sql(automatic)) == 2
    estate.declare()
    assert erase(estate, estate.house("a"))["readings"] == 1
    assert estate.provider.sql(automatic) == [[f"{estate.stream}/b"]]
    assert files_with(estate.hub, WORD, NUMBER) == set()


def test_so_does_what_the_automatic_stream_rejected(estate):
    estate.stream = unique("later")
    send(estate, ("a", "{" + WORD), ("b", "{"))
    automatic = f"SELECT payload FROM {estate.provider.name}_rejects"
    assert len(estate.provider.sql(automatic)) == 2
    estate.declare()
    assert erase(estate, estate.house("a"))["rejects"] == 1
    assert estate.provider.sql(automatic) == [["{"]]
    assert files_with(estate.hub, WORD) == set()


def test_a_derived_stream_is_erased_and_its_owner_is_told(estate):
    consumer, copy = estate.consumer, unique("copy")
    subject = estate.consent(estate.house("a", until=MOVED), "temp", "mode")
    estate.consent(estate.house("b"), "temp", "mode")
    study = estate.agree(rights={"reproduction": True}, pseudonymise=True)
    send(estate, ("a", theirs(1)), ("b", others(1)))
    estate.hub.declare(copy, consumer.token, origin=study, fields=FIELDS)
    names = {}
    for device, time, mode in consumer.sql(f"SELECT device, ts, mode FROM {study}"):
        estate.hub.post(copy, [{"ts": time, "mode": mode}], device, consumer.token)
        names[mode] = device
    receipt = erase(estate, subject)
    assert {each["stream"]: each["readings"] for each in receipt["streams"]} == {
        copy: 1,
        estate.stream: 1,
    }
    assert consumer.sql(f"SELECT device FROM {copy}") == [[names["eco"]]]
    assert_no_trace(estate)
    with Client(estate.hub, consumer.login) as client:
        client.subscribe(f"$replay/all/$weir/events/{consumer.name}")
        while (notice := json.loads(client.receive().payload))["type"] != "erased":
            pass
    assert notice["contract"] == study
    assert notice["devices"] == [{"stream": estate.stream, "device": names[WORD], "until": MOVED}]
    assert subject not in str(notice)


def test_a_present_tenants_metadata_will_and_queued_messages_go(estate):
    hub, login = estate.hub, estate.provider.login
    former, present = estate.house("a", until=MOVED), estate.house("a", start=MOVED)
    path = f"/v1/streams/{estate.stream}/devices"
    estate.provider.succeed("PUT", f"{path}?device=a", {"tenant": WORD})
    with Client(hub, login, name="away", keeps=True) as away:
        away.subscribe(estate.topic("#"))
    send(estate, ("a", {"mode": WORD}), ("b", {"mode": "eco"}))
    with Client(hub, login, will=(estate.topic("a"), json.dumps({"mode": WORD}))):
        for subject, count in ((former, 0), (present, 1)):
            receipt = erase(estate, subject)
            assert [receipt[key] for key in ("metadata", "wills", "readings")] == [count] * 3
    with Client(hub, login, name="away", keeps=True) as away:
        assert json.loads(away.receive().payload) == {"mode": "eco"}
    assert_no_trace(estate)


@pytest.mark.parametrize(
    ("stage", "end"), [("stored", Hub.kill), ("rewritten", Hub.kill), ("stored", Hub.stop)]
)
def test_it_resumes_after_a_crash_or_a_stop(estate, stage, end):
    hub, subject = estate.hub, estate.house("a")
    for day in (1, 2, 3):
        send(estate, ("a", theirs(day)), ("b", others(day)), retain=True)
        estate.post("a", theirs(day, energy="much"))
        hub.flush()
    kept = rows(estate, where="device = 'b'")
    expected = counts(erase(estate, subject, dry_run=True))
    threads = [hold_files(estate)]
    threads.append(in_background(hub, "POST", f"/v1/subjects/{subject}/erase"))
    is_reached = {
        "stored": lambda: receipts(estate, subject),
        "rewritten": lambda: len(rows(estate)) == len(kept),
    }
    wait_until(is_reached[stage], "the erasure")
    if stage == "rewritten":
        path = f"/v1/streams/{estate.stream}/reprocess"
        assert "or erasing" in estate.provider.request("POST", path, {"since": "all"}).detail
    end(hub)
    for thread in threads:
        thread.join()
    hub.start(*hub.flags)
    wait_until(lambda: receipts(estate, subject)[0]["state"] == "done", "the receipt")
    assert [counts(each) for each in receipts(estate, subject)] == [expected]
    assert_no_trace(estate)
    assert rows(estate) == kept
    assert heard(estate) == [json.dumps(others(3))]


def test_it_outlasts_a_failure_and_its_subject(estate):
    hub, subject = estate.hub, estate.house("a")
    send(estate, ("a", theirs(1)), ("b", others(1)))
    hub.flush()
    [file] = (hub.data / "lake" / estate.stream).glob("*.parquet")
    aside = file.rename(hub.data.parent / "aside")
    reply = estate.provider.request("POST", f"/v1/subjects/{subject}/erase")
    assert (reply.status, "will go on by itself" in reply.detail) == (503, True)
    [waiting] = receipts(estate, subject)
    assert (waiting["state"], file.name in waiting["error"]) == ("under_way", True)
    estate.provider.succeed("DELETE", f"/v1/subjects/{subject}")
    aside.rename(file)
    recorded = "SELECT detail->>'readings' FROM audit WHERE action = 'erased'"
    assert wait_until(lambda: estate.provider.sql(recorded), "the erasure") == [["1"]]
    assert_no_trace(estate)
    assert len(rows(estate)) == 1


def test_readings_that_come_meanwhile_are_in_both_log_and_lake_or_in_neither(estate):
    subject, done, sent = estate.house("a"), threading.Event(), []

    def publish():
        with Client(estate.hub, estate.provider.login) as client:
            while not done.is_set() and len(sent) < 5000:
                for device in "ab":
                    client.publish(estate.topic(device), json.dumps({"temp": len(sent)}))
                sent.append(len(sent))

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        wait_until(lambda: sent, "a reading")
        acknowledged = len(sent)
        erase(estate, subject)
    finally:
        done.set()
        thread.join()
    before = rows(estate)
    reprocess(estate)
    assert rows(estate) == before
    assert len(rows(estate, where="device = 'b'")) == len(sent)
    assert rows(estate, where=f"device = 'a' AND temp < {acknowledged}") == []


def test_a_flood_of_the_others_readings_loses_nothing_meanwhile(new_hub):
    estate = Estate(new_hub.start("--flush", "100ms"))
    subject, done, sent = estate.house("a", until=MOVED), threading.Event(), []
    send(estate, ("a", theirs(1, energy=-5)))

    def publish():
        with Socket(estate.hub, estate.provider.login) as client:
            while not done.is_set() and len(sent) < 100_000:
                batch = range(len(sent), len(sent) + 100)
                payloads = [{"ts": 1780000000 + index, "energy": 1 + index} for index in batch]
                sent.extend(client.publish(estate.topic("a"), payloads))

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        wait_until(lambda: sent, "a reading")
        assert erase(estate, subject)["readings"] == 1
    finally:
        done.set()
        thread.join()
    assert set(sent) == {0}
    assert estate.provider.sql(f"SELECT count(*) FROM {estate.stream}") == [[len(sent)]]
    for tier in ("minute", "hour", "day"):
        sums = f"SELECT sum(n), sum(energy_delta) FROM {estate.stream}_{tier}"
        assert estate.provider.sql(sums) == [[len(sent), len(sent) - 1]]


def test_who_may_ask_and_how_often(estate):
    hub, subject, neighbour = estate.hub, estate.house("a"), estate.house("b")
    send(estate, ("a", theirs(1)))
    path = f"/v1/subjects/{subject}/erase"
    assert estate.consumer.request("POST", path).status == 404
    for slip, body in (("?dryrun=true", None), ("?dry_run=yes", None), ("", {"dry_run": "true"})):
        assert estate.provider.request("POST", path + slip, body).status == 400
    token = estate.provider.succeed("POST", f"/v1/subjects/{subject}/link").json["token"]
    link = Party(hub, subject, token)
    assert link.request("POST", f"/v1/subjects/{neighbour}/erase").status in (403, 404)
    statuses = [link.request("POST", f"{path}?dry_run=true").status for _ in range(11)]
    assert (statuses, len(rows(estate))) == ([200] * 10 + [429], 1)
    assert [link.request("POST", path).status for _ in range(4)] == [200] * 3 + [429]
    listed = link.succeed("GET", f"/v1/subjects/{subject}/erasures").json["items"]
    assert [(each["by"], each["readings"]) for each in listed] == [
        ("subject", count) for count in (1, 0, 0)
    ]


def test_the_command_says_what_goes(estate):
    subject = estate.consent(estate.house("a"))
    study = estate.agree()
    send(estate, ("a", theirs(1)))
    estate.consumer.sql(f"FROM {study}")
    rehearsed = estate.provider.run("subject", "erase", subject, "--dry-run").stdout
    assert rehearsed.startswith(f"Would erase {subject}")
    erased = estate.provider.run("subject", "erase", subject).stdout
    assert f"{estate.stream}: readings 1, logged messages 1, buckets 3" in erased
    assert f"{estate.consumer.name}, under {study} (told)" in erased
    assert "no subject" in estate.provider.run("subject", "erase", "nobody", status=1).stderr
