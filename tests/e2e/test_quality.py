"""Measuring contracts: the measures, windows and violations, and their trail through restarts."""

import json
import subprocess
import time
from datetime import datetime
from itertools import pairwise

import pytest

from deals import Deal, Party, from_now, unique
from hub import PATIENCE, wait_until

FIELDS = {
    "temp": {"type": "float", "from": "air.temp", "min": 0, "max": 100},
    "mode": {"type": "text", "values": ["eco", "comfort"]},
    "window": {"type": "bool", "optional": True},
}
PER_MESSAGE = {"amount": 1, "currency": "EUR", "per": "message"}


def reading(temp=20, **more):
    return {"air": {"temp": temp}, "mode": "eco"} | more


def ago(seconds):
    return round((time.time() - seconds) * 1000)


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def report(deal, name, query=""):
    return deal.consumer.succeed("GET", f"/v1/contracts/{name}/quality{query}").json


def totals(deal, name):
    return report(deal, name)["total"]["devices"]


def shares(measured):
    return [measured[key] for key in ("samples", "completeness", "conformity")]


def closed(deal, name, query=""):
    return [window for window in report(deal, name, query)["windows"] if not window["open"]]


def usage(deal, name):
    items = deal.consumer.succeed("GET", f"/v1/contracts/{name}/statements").json["items"]
    return sum(item["usage"]["messages"] for item in items)


def first_violation(party, prefix=""):
    topic = f"{prefix}$weir/events/{party.name}"
    command = party.hub.mosquitto("mosquitto_sub", "-t", topic, login=party.login)
    with subprocess.Popen([*command, "-W", str(PATIENCE)], stdout=subprocess.PIPE) as listener:
        notice = next(n for n in map(json.loads, listener.stdout) if n["type"] == "violation")
        listener.kill()
    return notice


@pytest.fixture
def deal(shared_hub):
    return Deal(shared_hub, fields=FIELDS)


def test_rejects_count_in_completeness_and_conformity(deal):
    deal.publish("before", reading())
    name = deal.agree()
    deal.publish("good", reading(), reading(window=True))
    deal.publish("high", reading(101))
    deal.publish("lacking", {"air": {}, "mode": "eco"}, reading(mode=None))
    deal.publish("both", {"mode": "party"})
    deal.publish("broken", '{"air":{"temp":20},"mode":"eco"', reading(), reading(), reading())
    assert {device: shares(measured) for device, measured in totals(deal, name).items()} == {
        "good": [2, 100, 100],
        "high": [1, 100, 0],
        "lacking": [2, 0, 100],
        "both": [1, 0, 0],
        "broken": [4, 75, 75],
    }
    [window] = report(deal, name)["windows"]
    assert window["open"] and window["devices"] == totals(deal, name)
    assert seconds(window["until"]) - seconds(window["from"]) == pytest.approx(3600)
    assert window["devices"]["good"]["availability"] is None


def test_a_blanked_value_fails_only_those_who_were_promised_it(deal):
    deal.declare(fields=FIELDS, invalid="blank")
    whole, modes = deal.agree(), deal.agree(fields=["mode"])
    deal.post("a", reading(101), reading("warm"), reading(), {"mode": "eco"})
    assert shares(totals(deal, whole)["a"]) == [4, 75, 50]
    assert shares(totals(deal, modes)["a"]) == [4, 100, 100]


def test_a_later_edit_of_the_stream_makes_no_violation_go_away(deal):
    temp = {"from": "air.temp", "unit": "degF", "convert": "degC"}
    deal.declare(fields=FIELDS | {"temp": temp | {"min": 32, "max": 212}})
    name = deal.agree()
    deal.declare(fields={"temp": temp, "mode": {"type": "text", "optional": True}})
    sent = [reading(32), reading(212), reading(213), reading(50, mode="party"), {"air.temp": 50}]
    assert deal.post("a", *sent)["stored"] == 5
    assert shares(totals(deal, name)["a"]) == [5, 80, 60]
    deal.provider.succeed("POST", f"/v1/streams/{deal.stream}/reprocess", {"since": "all"})
    assert shares(totals(deal, name)["a"]) == [5, 80, 60]


def test_a_reject_that_names_no_device_is_counted_apart(deal):
    deal.declare(topic=deal.topic("all"), device="id", fields=FIELDS)
    everything, one = deal.agree(), deal.agree(devices=["a"])
    deal.publish("all", reading(101, id="a"), reading(), "{")
    total = report(deal, everything)["total"]
    assert shares(total["devices"]["a"]) == [1, 100, 0] and len(total["devices"]) == 1
    assert shares(total["others"][deal.stream]) == [2, 50, 0]
    assert "others" not in report(deal, one)["total"]


def test_age_currency_metrics_and_usage(deal):
    metrics = {"mean": {"value": "temp"}, "hot": {"value": "temp > 35"}}
    terms = {"where": "temp > 10", "price": PER_MESSAGE, "quality": {"metrics": metrics}}
    name, no_history = deal.agree(history="all", **terms), deal.agree(**terms)
    began = time.time()
    twice = reading(30, ts=ago(100))
    deal.post("a", twice, twice, reading(40, ts=ago(200)), reading(5, ts=ago(400)))
    measured = totals(deal, name)["a"]
    slack = (time.time() - began) * 1000 + 1
    assert measured["samples"] == 4
    assert 0 <= measured["age_ms"] - 199_999 <= slack
    assert 0 <= measured["currency_ms"] - 233_332 <= slack + 1
    assert measured["metrics"] == {"mean": 35, "hot": 50}
    unseen = report(deal, no_history)["total"]["others"][deal.stream]
    assert unseen["samples"] == 4 and unseen["metrics"] == {"mean": None, "hot": None}
    assert (usage(deal, name), usage(deal, no_history)) == (2, 0)


@pytest.mark.parametrize("pseudonymise", [False, True])
def test_bytes_are_counted_as_on_the_feed(deal, pseudonymise):
    price = PER_MESSAGE | {"per": "megabyte"}
    name = deal.agree(fields=["temp", "window"], price=price, pseudonymise=pseudonymise)
    deal.post("a", *(reading(n / 3) for n in range(298)), reading(window=False), {"mode": "eco"})
    feed = ["-t", f"$replay/all/$weir/feed/{name}/#", "-C", "300", "-N"]
    command = deal.hub.mosquitto("mosquitto_sub", *feed, login=deal.consumer.login)
    sent = subprocess.run(command, capture_output=True, check=True, timeout=PATIENCE).stdout
    [statement] = deal.consumer.succeed("GET", f"/v1/contracts/{name}/statements").json["items"]
    assert statement["usage"] == {"messages": 300, "bytes": len(sent)}


def test_a_silent_device_goes_down_and_both_sides_hear_of_it(deal):
    deal.declare(fields=FIELDS, every="100ms")
    name = deal.agree(devices=["mute"], quality={"availability": 98, "window": "200ms"})
    for party in deal.provider, deal.consumer:
        notice = first_violation(party)
        broken = {"term": "availability", "device": "mute", "promised": 98, "measured": 0}
        assert notice["contract"] == name and notice["violations"] == [broken]
    deal.provider.do("terminate", name)
    windows = report(deal, name)["windows"]
    assert all(not window["open"] and window["violations"] == [broken] for window in windows)
    assert all(one["until"] == next_one["from"] for one, next_one in pairwise(windows))

    last = report(deal, name, "?limit=1")
    assert last["windows"] == windows[-1:]
    assert report(deal, name, f"?until={last['earlier']}")["windows"] == windows[:-1]
    assert report(deal, name, f"?from={last['earlier']}")["windows"] == windows[-1:]
    table = deal.consumer.run("contract", "quality", name).stdout.splitlines()
    assert table[-1].split()[2:] == ["availability", "mute", "98", "0"]
    assert f"{len(windows)} violations in {len(windows)} closed windows" in table
    as_json = deal.consumer.run("contract", "quality", name, "--format", "json").stdout
    assert json.loads(as_json)["windows"] == windows


def test_many_violations_make_one_notice_and_are_all_counted(deal):
    name = deal.agree(quality={"conformity": 100})
    deal.hub.post(deal.stream, [reading(101, device=f"d{n:03}") for n in range(150)])
    deal.provider.do("terminate", name)
    [window] = report(deal, name)["windows"]
    [statement] = deal.consumer.succeed("GET", f"/v1/contracts/{name}/statements").json["items"]
    assert window["violation_count"] == statement["violation_count"] == 150
    assert len(window["violations"]) == len(statement["violations"]) == 100
    notice = first_violation(deal.consumer, "$replay/all/")
    assert notice["violations"] == window["violations"][:20] and notice["violation_count"] == 150


def test_a_gateway_is_judged_by_its_readings_own_times(deal):
    deal.declare(fields=FIELDS, every="10ms")
    by_arrival, by_reading = deal.agree(), deal.agree(quality={"clock": "reading"})
    first = ago(0) + 1
    time.sleep(0.3)
    deal.post("a", *(reading(ts=first + 11 * step) for step in range(21)))
    assert totals(deal, by_reading)["a"]["availability"] == pytest.approx(100 / 1.1)
    wait_until(lambda: totals(deal, by_arrival)["a"]["availability"] < 50)


def test_reports_name_devices_only_as_the_view_does(deal):
    devices = [f"flat{number}" for number in range(8)]
    hidden, picked = deal.agree(devices=devices, pseudonymise=True), deal.agree(where="device='x'")
    for device in [*devices, "x"]:
        deal.post(device, reading())
    shown = [name for [name] in deal.consumer.sql(f"SELECT device FROM {hidden} ORDER BY 1")]
    assert list(totals(deal, hidden)) == shown and "flat" not in str(report(deal, hidden))
    assert list(totals(deal, picked)) == ["x"]
    path = f"/v1/contracts/{hidden}/quality"
    assert Party.add(deal.hub, "stranger").request("GET", path).status == 404
    assert "from 1 to 1000" in deal.consumer.request("GET", f"{path}?limit=0").detail
    assert "give a time" in deal.consumer.request("GET", f"{path}?from=noon").detail


def test_a_device_has_no_name_until_the_where_lets_it_through(deal):
    deal.agree(where="temp > 50")
    deal.post("before", reading(60))
    quality = {"conformity": 75, "metrics": {"mean": {"value": "temp"}}}
    name = deal.agree(where="temp > 50", quality=quality)
    deal.post("before", reading(), reading(), reading())
    deal.post("faulty", reading(101))
    assert totals(deal, name) == {}
    heading, _, row = deal.consumer.run("contract", "quality", name).stdout.splitlines()[:3]
    assert heading.endswith("mean") and row.startswith(f"(others of {deal.stream})")

    deal.post("hot", reading(), reading(60))
    deal.agree(name, where="temp > 50", quality=quality | {"completeness": 50})
    [window] = closed(deal, name)
    assert list(window["devices"]) == list(totals(deal, name)) == ["hot"]
    assert shares(window["devices"]["hot"]) == [2, 100, 100]
    assert shares(window["others"][deal.stream]) == [4, 100, 75]
    broken = {"term": "conformity", "device": None, "promised": 75, "measured": 0}
    assert window["violations"] == first_violation(deal.consumer, "$replay/all/")["violations"]
    assert window["violations"] == [broken]

    deal.agree(name, where="temp > 70")
    deal.post("hot", reading(60))
    deal.post("hotter", reading(80))
    assert list(totals(deal, name)) == ["hotter"]
    assert not any(f"'{word}'" in str(report(deal, name)) for word in ("before", "faulty", "hot"))


def test_an_amendment_that_keeps_the_where_forgets_no_device(deal):
    name = deal.agree(where="temp > 50", devices=["early", "paused", "cold"])
    deal.post("early", reading(60))
    deal.post("cold", reading())
    deal.provider.do("suspend", name)
    deal.post("paused", reading(60))
    deal.agree(name, where="temp > 50")
    assert list(totals(deal, name)) == ["early"]
    deal.provider.do("resume", name)
    deal.post("paused", reading())
    assert list(totals(deal, name)) == ["early", "paused"]


def test_a_preview_scores_devices_that_it_cannot_name(deal):
    deal.post("cold", reading(), reading(101))
    name = deal.propose(where="temp > 50", quality={"conformity": 90})
    shown = deal.provider.run("contract", "preview", name)
    assert "1 violation" in shown.stdout + shown.stderr


def test_a_coarse_contract_tells_nothing_of_an_open_bucket(deal):
    name = deal.agree(resolution="day", history="all")
    deal.post("a", reading())
    assert totals(deal, name) == {}
    peephole = {"metrics": {"peep": {"value": "ts > '2026-01-01T00:00:01Z' and temp > 20"}}}
    refusal = deal.provider.put("peep", **deal.terms(resolution="day", quality=peephole))
    assert "cannot read ts" in refusal.detail
    deal.provider.do("terminate", name)
    assert report(deal, name) == {"total": {"devices": {}}, "windows": []}


def test_several_streams_are_told_apart(deal):
    other = deal.declare(unique("cold"), fields=FIELDS)
    name = deal.agree(streams=[deal.stream, other])
    deal.post("a", reading())
    deal.hub.post(other, [reading(101)], "a", deal.provider.token)
    assert {key: measured["conformity"] for key, measured in totals(deal, name).items()} == {
        f"{deal.stream}/a": 100,
        f"{other}/a": 0,
    }


def test_suspensions_are_not_measured_and_an_amendment_closes_the_window(deal):
    name = deal.agree(quality={"conformity": 90}, price=PER_MESSAGE)
    deal.post("a", reading(), reading(101))
    deal.provider.do("suspend", name)
    deal.post("a", reading(101), reading())
    assert usage(deal, name) == 1
    deal.provider.do("resume", name)
    assert usage(deal, name) == len(deal.consumer.sql(f"FROM {name}")) == 2
    deal.agree(name, quality={"conformity": 10}, price=PER_MESSAGE)
    deal.post("a", reading(), reading())
    old, new = report(deal, name)["windows"]
    assert old["violations"] == [
        {"term": "conformity", "device": "a", "promised": 90, "measured": 50}
    ]
    assert shares(new["devices"]["a"]) == [2, 100, 100] and new["from"] == old["until"]
    assert shares(totals(deal, name)["a"]) == [4, 100, 75]


def test_an_offer_shows_recent_quality_and_a_preview_scores_the_past(deal):
    deal.declare(fields=FIELDS, invalid="blank")
    deal.post("a%23b", reading(), reading(101))
    deal.hub.flush()
    deal.declare(fields=FIELDS)
    deal.post("a%23b", reading(101), {"mode": "eco"})
    deal.publish("c", "{")
    offer = deal.consumer.succeed("GET", f"/v1/offers/{deal.stream}").json
    assert shares(offer["quality"]) == [5, 60, 40]

    name = deal.propose(quality={"conformity": 40, "metrics": {"mean": {"value": "temp"}}})
    score = deal.provider.succeed("POST", f"/v1/contracts/{name}/preview").json["quality"]
    devices = score["total"]["devices"]
    assert shares(devices["a#b"]) == [4, 75, 50] and shares(devices["c"]) == [1, 0, 0]
    assert devices["a#b"]["metrics"] == {"mean": 20}
    assert score["violation_count"] == 1


def test_a_preview_of_many_devices_shows_few_windows(deal):
    deal.declare(fields={"n": "int"}, every="1s")
    deal.hub.post(deal.stream, [{"device": f"d{n}", "n": 1} for n in range(20_000)])
    time.sleep(0.8)
    name = deal.propose(quality={"window": "100ms"})
    score = deal.provider.succeed("POST", f"/v1/contracts/{name}/preview").json["quality"]
    assert 1 < len(score["windows"]) < 5 and score["earlier"] == score["windows"][0]["from"]
    assert len(score["total"]["devices"]) == 20_000


def test_an_offer_shows_its_first_readings_and_then_tells_no_arrivals(hub):
    deal = Deal(hub, fields=FIELDS, every="1h")

    def shown():
        return deal.consumer.succeed("GET", f"/v1/offers/{deal.stream}").json["quality"]

    name = deal.agree(resolution="hour")
    assert shown() == {"samples": 0} | dict.fromkeys(
        ["completeness", "conformity", "availability", "age_ms", "currency_ms"]
    )
    hour = time.time() // 3600
    deal.post("a", reading(), reading(101), reading(), {"mode": "eco"})
    first = shown()
    assert shares(first) == [4, 75, 75] and (first["availability"], first["age_ms"]) == (100, 0)
    deal.post("a", reading())
    time.sleep(1.1)
    later = [shown()]
    hub.restart()
    later.append(shown())
    assert later == [first, first] or time.time() // 3600 > hour
    deal.provider.do("terminate", name)
    wait_until(lambda: shown()["samples"] == 5)
    deal.declare(fields=FIELDS, offer=None)
    deal.post("a", reading())
    deal.declare(fields=FIELDS)
    assert shown()["samples"] == 0


def test_memory_is_bounded_and_one_stream_leaves_room_for_others(hub):
    deal, neighbour = Deal(hub, fields=FIELDS), Deal(hub, fields=FIELDS)
    watcher = deal.agree()
    hub.post(deal.stream, [reading(device=f"d{n}") for n in range(10_000)])
    metrics = {f"m{n}": {"value": f"temp + {n}"} for n in range(16)}
    heavy = {"quality": {"metrics": metrics}, "period": {"from": from_now(86400)}}
    names = [deal.agree(**heavy) for _ in range(39)]  # of 17 rows a device
    name = deal.propose(**heavy)
    refusal = deal.consumer.attempt("accept", name, revision=1)
    assert refusal.status == 413 and "no room to measure" in refusal.detail
    deal.agree(names[0], **heavy, purpose="amended")
    deal.agree(devices=["d1"], **heavy)
    neighbour.agree(**heavy)

    hub.restart()
    assert deal.consumer.attempt("accept", name, revision=1).status == 413
    deal.agree(names[0], **heavy, devices=["d1"])
    deal.consumer.accept(name)
    hub.post(deal.stream, [reading(device=f"e{n}") for n in range(6_000)])
    total = report(deal, watcher)["total"]
    assert len(total["devices"]) == pytest.approx(10_000_000 / (3 + 39 * 17), abs=2)
    assert len(total["devices"]) + total["others"][deal.stream]["samples"] == 16_000


def test_each_message_counts_once_through_restarts_and_crashes(hub):
    deal = Deal(hub, fields=FIELDS, every="1s")
    terms = {"history": "all", "price": PER_MESSAGE}
    names = [deal.agree(quality={"window": window}, **terms) for window in ("1h", "200ms")]
    first = ago(1000)
    steps = [hub.crash_and_restart, hub.flush, hub.crash_and_restart, hub.restart]
    for done, step in enumerate([*steps, hub.crash_and_restart], 1):
        twice = reading(ts=first + done)
        deal.post("a", twice, twice, reading(101), {"mode": "eco"})
        trail = closed(deal, names[1], "?limit=1000")
        step()
        for name in names:
            assert shares(totals(deal, name)["a"]) == [4 * done, 75, 75]
            assert usage(deal, name) == 2 * done
        assert closed(deal, names[1], "?limit=1000")[: len(trail)] == trail
    windows = report(deal, names[1], "?limit=1000")["windows"]
    assert sum(w["devices"].get("a", {}).get("samples", 0) for w in windows) == 20


def test_a_crash_under_load_loses_and_doubles_nothing(new_hub):
    hub = new_hub.start("--flush", "100ms")
    deal = Deal(hub, fields=FIELDS)
    name = deal.agree()
    lines = "".join(json.dumps(reading(number % 110)) + "\n" for number in range(500)).encode()
    command = hub.mosquitto(
        "mosquitto_pub", "-q", "1", "-l", "-t", deal.topic("a"), login=deal.provider.login
    )
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as sender:
        while hub.metric("lake_files_written_total") < 4:
            sender.stdin.write(lines)
            sender.stdin.flush()
            time.sleep(0.05)
        hub.kill()
        sender.kill()
    hub.start()
    stored, rejected = (
        hub.value(f"SELECT count(*) FROM {deal.stream}{end}") for end in ("", "_rejects")
    )
    measured = totals(deal, name)["a"]
    assert measured["samples"] == stored + rejected
    assert measured["conformity"] == pytest.approx(100 * stored / (stored + rejected))
