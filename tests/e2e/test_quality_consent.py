"""Quality, statements and offers of personal streams tell only what people have consented to."""

import json
import sqlite3
import subprocess
import time
from contextlib import closing
from datetime import datetime

import pytest

from deals import from_now, unique
from homes import PURPOSE, Estate
from hub import PATIENCE, wait_until

FIELDS = {"energy": "float", "temp": {"type": "float", "max": 100}, "mode": "text"}
PER_MESSAGE = {"amount": 1, "currency": "EUR", "per": "message"}
MEANS = {"metrics": {"temp": {"value": "temp"}, "energy": {"value": "energy"}}}
THRIFTY = {"window": "200ms", "metrics": {"thrift": {"value": "energy", "max": 10}}}


def reading(energy=1, **more):
    return {"energy": energy, "temp": 20, "mode": "eco"} | more


def report(estate, name):
    return estate.consumer.succeed("GET", f"/v1/contracts/{name}/quality?limit=1000").json


def totals(estate, name):
    total = report(estate, name)["total"]
    assert "others" not in total
    return total["devices"]


def samples(estate, name):
    return {device: measured["samples"] for device, measured in totals(estate, name).items()}


def violations(estate, name):
    return [each for window in report(estate, name)["windows"] for each in window["violations"]]


def statements(estate, name):
    return estate.consumer.succeed("GET", f"/v1/contracts/{name}/statements").json["items"]


def usage(estate, name):
    return sum(item["usage"]["messages"] for item in statements(estate, name))


def listed(estate, name):
    return [each for item in statements(estate, name) for each in item["violations"]]


def culprits(found):
    return sorted(each["device"] for each in found)


def wait_for_a_window_after(estate, name, time_text):
    def has_closed():
        path = f"/v1/contracts/{name}/quality?from={time_text}"
        return len(estate.consumer.succeed("GET", path).json["windows"]) > 2

    wait_until(has_closed)


def count_holders(blobs, value):
    """How many have it as text, or as a metric's sum: a zigzagged varint of billionths."""
    number, packed = 2 * round(value * 1e9), bytearray()
    while number > 127:
        packed.append(number & 127 | 128)
        number >>= 7
    packed.append(number)
    return sum(packed in blob or str(value).encode() in blob for blob in blobs)


@pytest.fixture
def estate(shared_hub):
    return Estate(shared_hub, fields=FIELDS)


def test_only_readings_with_a_consenting_tenant_are_measured_and_billed(estate):
    estate.consent(estate.house("open"), "temp", "mode")
    estate.consent(estate.house("shy"))
    estate.consent(estate.house("gone", until=from_now(-60)), "temp", "mode")
    estate.house("closed")
    everyone = ["open", "shy", "gone", "closed", "empty"]
    terms = {"price": PER_MESSAGE, "quality": MEANS}
    names = [estate.agree(**terms), estate.agree(devices=everyone, **terms)]
    warm = estate.agree(where="temp > 10", **terms)
    for device in everyone:
        estate.publish(device, reading(4), reading(temp=101), {"energy": 2}, "broken")
    estate.post("gone", reading(9, ts=from_now(-120)))
    for name in names:
        measured = {
            device: [m["samples"], m["completeness"], m["conformity"], m["metrics"]]
            for device, m in totals(estate, name).items()
        }
        assert measured == {
            "open": [4, 50, 50, {"temp": 20, "energy": 3}],
            "shy": [4, 75, 75, {"temp": None, "energy": 3}],
            "gone": [1, 100, 100, {"temp": 20, "energy": 9}],
        }
        assert usage(estate, name) == 5 == estate.consumer.sql(f"SELECT count(*) FROM {name}")[0][0]
    assert usage(estate, warm) == 2


def test_pseudonyms_and_bytes_are_those_of_the_feed(shared_hub):
    estate = Estate(shared_hub, {"anonymised": ["device", "mode"]}, fields=FIELDS)
    estate.consent(estate.house("open"), "temp", "mode")
    estate.consent(estate.house("shy"))
    terms = {"price": PER_MESSAGE | {"per": "megabyte"}}
    terms["quality"] = {"metrics": {"eco": {"value": "mode = 'eco'"}}}
    names = [estate.agree(**terms), estate.agree(devices=["open", "shy"], **terms)]
    for device in "open", "shy", "empty":
        estate.post(device, *(reading(n / 3) for n in range(149)), {"energy": 1})
    for name in names:
        feed = ["-t", f"$replay/all/$weir/feed/{name}/#", "-C", "300", "-N"]
        command = estate.hub.mosquitto("mosquitto_sub", *feed, login=estate.consumer.login)
        sent = subprocess.run(command, capture_output=True, check=True, timeout=PATIENCE).stdout
        assert statements(estate, name)[0]["usage"] == {"messages": 300, "bytes": len(sent)}
        rows = estate.consumer.sql(f"SELECT device, count(mode) FROM {name} GROUP BY 1")
        measured = {device: m["metrics"]["eco"] for device, m in totals(estate, name).items()}
        assert measured == {device: 0 if modes else None for device, modes in rows}
        assert not {"open", "shy"} & set(measured)


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_withdrawal_takes_a_device_out_of_all_that_is_read_later(estate, has_ended):
    leaver, _ = (estate.consent(estate.house(device)) for device in ("leaver", "stayer"))
    name = estate.agree(price=PER_MESSAGE, quality=THRIFTY)
    estate.post("leaver", reading(777.25))
    estate.post("stayer", reading(11))
    if has_ended:
        estate.provider.do("terminate", name)
    wait_until(lambda: culprits(listed(estate, name)) == ["leaver", "stayer"])
    assert set(listed(estate, name)[0]) == {"from", "until", *violations(estate, name)[0]}

    estate.withdraw(leaver)
    told = json.dumps([report(estate, name), statements(estate, name)])
    assert "leaver" not in told and "777.25" not in told
    assert culprits(violations(estate, name)) == culprits(listed(estate, name)) == ["stayer"]
    assert [item["amount_due"] for item in statements(estate, name)] == ["2.00"]

    topic = f"$replay/all/$weir/events/{estate.consumer.name}"
    command = estate.hub.mosquitto("mosquitto_sub", "-t", topic, login=estate.consumer.login)
    with subprocess.Popen([*command, "-W", str(PATIENCE)], stdout=subprocess.PIPE) as listener:
        notice = next(n for n in map(json.loads, listener.stdout) if n["type"] == "violation")
        listener.kill()
    veiled = {"term": "thrift", "device": None, "promised": 10, "measured": None}
    assert notice["violations"][0] == veiled and notice | veiled == notice

    estate.consent(leaver)
    assert culprits(listed(estate, name)) == ["leaver", "stayer"]


def test_figures_follow_the_tenant_and_the_field(estate):
    moved = from_now(-60)
    earlier = estate.consent(estate.house("flat", until=moved), "temp")
    later = estate.consent(estate.house("flat", start=moved), "temp")
    name, plain = estate.agree(quality=MEANS), estate.agree(fields=["energy"])
    estate.post("flat", reading(1, ts=from_now(-120)), reading(3, temp=30))
    assert totals(estate, name)["flat"]["metrics"] == {"temp": 25, "energy": 2}
    estate.withdraw(earlier)
    assert totals(estate, name)["flat"]["metrics"] == {"temp": 30, "energy": 3}
    estate.consent(later)
    estate.post("flat", reading(5))
    assert totals(estate, name)["flat"]["metrics"] == {"temp": None, "energy": 5}
    assert samples(estate, plain) == {"flat": 2}


def test_a_withdrawal_takes_unlisted_violations_out_of_the_count_too(estate):
    people = {device: estate.consent(estate.house(device)) for device in "abcdefghijkl"}
    metrics = {f"thrift{i}": {"value": "energy", "max": 10} for i in range(10)}
    name = estate.agree(price=PER_MESSAGE, quality={"window": "1s", "metrics": metrics})
    for device in people:
        estate.post(device, reading(50))

    def count():
        return statements(estate, name)[0]["violation_count"]

    wait_until(lambda: count() == 120)
    estate.withdraw(people["l"])
    assert count() == 110


def test_silence_is_a_violation_only_while_a_consenting_tenant_is_there(estate):
    estate.declare(fields=FIELDS, every="50ms", personal=True)
    devices = ["mute", "moved", "paused", "closed"]
    people = {device: estate.house(device) for device in devices}
    for device in devices[:3]:
        estate.consent(people[device])
    name = estate.agree(devices=devices, quality={"availability": 98, "window": "100ms"})
    for device in devices:
        estate.post(device, reading())
    left = from_now(0)
    wait_until(lambda: set(culprits(violations(estate, name))) == set(devices[:3]))
    estate.house("moved", until=left, subject=people["moved"])
    estate.withdraw(people["paused"])
    report(estate, name)
    estate.consent(people["paused"])
    resumed = from_now(0)
    wait_for_a_window_after(estate, name, resumed)

    def since(start):
        path = f"/v1/contracts/{name}/quality?limit=1000&from={start}"
        windows = estate.consumer.succeed("GET", path).json["windows"][1:]
        return {each["device"] for window in windows for each in window["violations"]}

    assert since(resumed) == {"mute"}
    assert "moved" not in since(left)
    blamed = [each["until"] for each in listed(estate, name) if each["device"] == "moved"]
    assert all(datetime.fromisoformat(until) <= datetime.fromisoformat(left) for until in blamed)
    assert samples(estate, name) == {"mute": 1, "moved": 1, "paused": 1}


def test_a_stream_becomes_personal_and_a_purpose_changes_under_a_contract(hub):
    estate = Estate(hub, fields=FIELDS, personal=False)
    name = estate.agree(price=PER_MESSAGE, quality=THRIFTY)
    estate.post("flat", reading(11))
    wait_until(lambda: culprits(listed(estate, name)) == ["flat"])

    estate.declare(fields=FIELDS, personal=True)
    estate.post("flat", reading())
    assert (samples(estate, name), violations(estate, name), listed(estate, name)) == ({}, [], [])
    resident = estate.consent(estate.house("flat"))
    estate.post("flat", reading(), reading())
    assert (samples(estate, name), usage(estate, name)) == ({"flat": 2}, 3)

    estate.define(anonymised=["device"])
    estate.post("flat", reading())
    assert (samples(estate, name), usage(estate, name)) == ({}, 3)
    hub.flush()
    estate.consent(resident)
    estate.post("flat", reading())
    hub.crash_and_restart()
    [[pseudonym]] = estate.consumer.sql(f"SELECT DISTINCT device FROM {name}")
    assert (samples(estate, name), usage(estate, name)) == ({pseudonym: 1}, 4)

    estate.provider.do("terminate", name)
    estate.provider.succeed("DELETE", f"/v1/subjects/{resident}")
    estate.declare(fields=FIELDS)
    hub.restart()
    assert "flat" not in json.dumps([report(estate, name), statements(estate, name)])


def test_changes_of_consent_and_crashes_disturb_no_count(hub):
    estate = Estate(hub, fields=FIELDS)
    estate.consent(estate.house("steady"))
    fickle = estate.house("fickle")
    name = estate.agree(price=PER_MESSAGE)
    [window] = report(estate, name)["windows"]
    steps = [hub.crash_and_restart, hub.flush, hub.crash_and_restart, hub.restart]
    for done, step in enumerate(steps, 1):
        estate.consent(fickle)
        estate.post("fickle", reading())
        assert usage(estate, name) == 2 * done - 1
        assert samples(estate, name)["fickle"] == done
        estate.withdraw(fickle)
        estate.post("steady", reading())
        step()
        assert (samples(estate, name), usage(estate, name)) == ({"steady": done}, 2 * done)
    assert [each["from"] for each in report(estate, name)["windows"]] == [window["from"]]


def test_an_offer_shows_its_purposes_and_nothing_from_readings(shared_hub):
    estate = Estate(shared_hub, fields=None, personal=False)
    secret = unique("secret")
    estate.post("flat", reading(**{secret: 1}))

    def find(path):
        return estate.consumer.succeed("GET", f"/v1/offers{path}").json

    offer = find(f"/{estate.stream}")
    assert offer["period"] and secret in offer["fields"] and "personal" not in offer
    assert find(f"?q={secret}")["items"]
    estate.declare(fields=None, personal=True)
    estate.consent(estate.house("flat"))
    Estate(shared_hub)  # another party's purpose
    offer = find(f"/{estate.stream}")
    assert (offer["period"], offer["quality"], offer["fields"]) == (None, None, {})
    [purpose] = offer["purposes"]
    assert offer["personal"] and purpose["name"] == estate.purpose
    assert purpose["text"] == PURPOSE["text"]
    assert not find(f"?q={secret}")["items"]


def test_an_offer_does_not_let_a_consumer_pick_anonymised_devices(shared_hub):
    estate = Estate(shared_hub, fields=FIELDS)
    accept = {"purpose": estate.purpose, "history": "all"}
    estate.declare(fields=FIELDS, personal=True, offer={"accept": accept})

    def state(**terms):
        return estate.consumer.status(estate.propose(by=estate.consumer, **terms))["state"]

    assert state(devices=["flat"]) == "active"
    estate.define(anonymised=["device"])
    assert (state(devices=["flat"]), state()) == ("proposed", "active")


def test_a_preview_scores_only_what_has_consent(estate):
    estate.consent(estate.house("shy"))
    estate.publish("empty", reading(temp=101), reading())
    started = time.time()
    estate.publish("shy", reading(4), reading(temp=101), "broken")
    name = estate.propose(quality=MEANS)
    score = estate.provider.succeed("POST", f"/v1/contracts/{name}/preview").json["quality"]
    [(device, measured)] = score["total"]["devices"].items()
    assert (device, measured["samples"]) == ("shy", 3)
    assert measured["metrics"] == {"temp": None, "energy": 4}
    assert datetime.fromisoformat(score["from"]).timestamp() >= started


def test_erasure_reaches_what_was_stored_before_and_under_consent(hub):
    marker, kept = 777.25, 555.75
    estate = Estate(hub, fields=FIELDS, personal=False)
    name = estate.agree(price=PER_MESSAGE, quality=THRIFTY)

    def report_and_wait():
        estate.post("leaver", reading(marker))
        estate.post("stayer", reading(kept))
        wait_until(lambda: culprits(listed(estate, name)) == ["leaver", "stayer"])

    report_and_wait()
    estate.agree(name, price=PER_MESSAGE | {"amount": 2}, quality=THRIFTY)  # closes a statement
    estate.declare(fields=FIELDS, personal=True)
    leaver, _ = (estate.consent(estate.house(device)) for device in ("leaver", "stayer"))
    report_and_wait()
    before = report(estate, name)["total"]["devices"]

    estate.provider.succeed("POST", f"/v1/subjects/{leaver}/erase?dry_run=true")
    assert totals(estate, name) == before
    estate.provider.succeed("POST", f"/v1/subjects/{leaver}/erase")
    hub.crash_and_restart()
    estate.consent(estate.house("leaver", subject=leaver))
    assert totals(estate, name) == {"stayer": before["stayer"]}
    assert culprits(violations(estate, name)) == culprits(listed(estate, name)) == ["stayer"]
    assert [item["amount_due"] for item in statements(estate, name)] == ["2.00", "4.00"]

    hub.stop()
    with closing(sqlite3.connect(hub.data / "catalog.db")) as catalog:
        for query, copies in [
            ("SELECT state FROM gauges UNION ALL SELECT state FROM assays", 2),
            ("SELECT card FROM windows", 2),
            ("SELECT CAST(listed AS BLOB) FROM violations", 2),
            ("SELECT CAST(body AS BLOB) FROM statements", 1),
        ]:
            blobs = [blob for (blob,) in catalog.execute(query)]
            assert (count_holders(blobs, marker), count_holders(blobs, kept)) == (0, copies), query
