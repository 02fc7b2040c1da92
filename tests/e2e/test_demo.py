"""`weir demo`: its story, a second run, and stopping."""

import json
import re
import shutil
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from hub import ANY_PORTS, Hub, children_of, close, wait_until, weir

OPEN_ALERTS = "SELECT device FROM too_warm GROUP BY device HAVING arg_max(state, ts) = 'raised'"


def run_demo(hub):
    """Returns what this run has printed."""
    before = len(hub.output) if hub.output_path.exists() else 0
    hub.start(command="demo")
    wait_until(lambda: "Ctrl-C" in hub.output[before:] or hub.process.poll() is not None, "links")
    assert hub.process.poll() is None, hub.output
    return hub.output[before:]


def console_tokens(hub, output):
    return re.findall(rf"http://127\.0\.0\.1:{hub.http_port}/#token=(\S+)", output)


def get(hub, route, token=None):
    return hub.succeed("GET", f"/v1/{route}", token=token).json


def items(hub, route, token=None):
    return get(hub, route, token)["items"]


def depot_port(hub):
    addresses = json.loads((hub.data / "depot" / "addresses.json").read_text())
    return int(addresses["mqtt"].split(":")[1])


def wait_for_readings(hub, *streams):
    for stream in streams:
        count = f"SELECT count(*) FROM {stream}"
        before = hub.value(count)
        wait_until(lambda count=count, before=before: hub.value(count) > before, stream)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Its `at_first` has what was there as soon as the links had been printed."""
    directory = tmp_path_factory.mktemp("demo")
    hub = Hub(directory / "data", directory / "output")
    try:
        run_demo(hub)
        hub.at_first = {
            route: get(hub, route)
            for route in ["contracts/cold_chain/quality", "subjects/resident101/readers"]
        }
        yield hub
    finally:
        close(hub)


def test_the_links_sign_in_with_tokens_that_expire(demo):
    assert demo.output.startswith("\nWeir is running")
    assert demo.output.count("\n") < 25
    assert demo.token not in demo.output
    admin, carrier, insurer = console_tokens(demo, demo.output)
    expiring = [each["party"] for each in items(demo, "tokens", admin) if each.get("expires")]
    assert sorted(expiring) == ["admin", "carrier", "insurer"]
    assert {each["owner"] for each in items(demo, "streams", carrier)} == {"carrier"}
    assert {each["consumer"] for each in items(demo, "contracts", insurer)} == {"insurer"}
    [resident] = re.findall(rf"http://127\.0\.0\.1:{demo.http_port}/me#(\S+)", demo.output)
    answers = items(demo, "subjects/resident101/consents", resident)
    assert [each["state"] for each in answers] == ["given", "given"]


def test_trucks_have_a_shelf_life_alerts_and_rejects(demo):
    assert demo.sql(OPEN_ALERTS)
    assert demo.value("SELECT count(*) FROM too_warm WHERE state = 'cleared'") > 10
    assert demo.value("SELECT count(DISTINCT device) FROM shelf_life WHERE days_left > 0") == 8
    [[reason]] = demo.sql("SELECT DISTINCT reason FROM trucks_rejects")
    assert "below the minimum" in reason
    trucks = items(demo, "streams/trucks/devices")
    assert len(trucks) == 8
    assert all(each["location"] and each["metadata"]["route"] for each in trucks)
    wait_for_readings(demo, "trucks")


def test_streams_have_days_of_history_and_do_not_keep_it_for_ever(demo):
    streams = items(demo, "streams")
    assert all(each["keep"] for each in streams)
    fed = [each["name"] for each in streams if "topic" in each]
    assert len(fed) == 6
    for name in fed:
        assert demo.value(f"SELECT count(DISTINCT ts) FROM {name}_day") >= 6
    assert [each["name"] for each in streams if each["status"]["rejects"]] == ["trucks"]


def test_the_university_has_read_what_residents_allow(demo):
    assert len(items(demo, "subjects")) == 16
    shown = "SELECT count(DISTINCT device), count(DISTINCT device) FILTER (room_temp > 0)"
    assert demo.sql(f"{shown} FROM heat_study") == [[11, 6]]
    readers = demo.at_first["subjects/resident101/readers"]["items"]
    assert any(each["party"] == "university" and "query" in each["actions"] for each in readers)


def test_the_market_has_offers_and_a_counter_offer(demo):
    _, _, insurer = console_tokens(demo, demo.output)
    assert len(items(demo, "offers", insurer)) == 6
    assert items(demo, "recommendations", insurer)
    status = get(demo, "contracts/cargo_risk", insurer)["status"]
    assert (status["state"], status["revision"], status["awaiting"]) == ("proposed", 2, "insurer")


def test_a_contract_is_already_broken_and_is_still_measured(demo):
    first = demo.at_first["contracts/cold_chain/quality"]["windows"][0]
    broken = {"term": "availability", "device": "truck5", "promised": 90, "measured": 0}
    assert broken in first["violations"]

    def samples():
        return get(demo, "contracts/cold_chain/quality")["total"]["devices"]["truck1"]["samples"]

    before = samples()
    wait_until(lambda: samples() > before, "more samples")


def test_the_depot_is_linked_and_watched(demo):
    assert [each["name"] for each in get(demo, "topology")["hubs"]] == ["head_office", "depot"]
    topics = {each["topic"]: each for each in items(demo, "indicators/topics")}
    for topic in ["carrier/depot/freezer", "carrier/trucks/truck1"]:
        assert (topics[topic]["publishers"], topics[topic]["subscribers"]) == (1, 2)
    wait_for_readings(demo, "cold_stores", "message_rate")
    wait_until(lambda: get(demo, "watches/units_online")["status"]["hubs"] == 2, "both hubs")
    assert [each["watch"] for each in items(demo, "notes")] == ["units_online"]


def test_objects_can_be_found_by_their_metadata(demo):
    assert len(items(demo, "search?q=pallets%3E20")) == 2


def test_a_second_demo_in_the_directory_is_refused(demo):
    result = weir("demo", "--data", demo.data, *ANY_PORTS, status=1)
    assert f"another hub is already using {demo.data}:" in result.stderr


def test_a_second_run_undoes_nothing_and_repeats_nothing(new_hub):
    hub = new_hub
    admin, _, insurer = console_tokens(hub, run_demo(hub))
    hub.succeed("POST", "/v1/contracts/cargo_risk/accept", {"revision": 2}, insurer)
    hub.succeed("POST", "/v1/contracts/heat_study/terminate")
    hub.succeed("DELETE", "/v1/subjects/resident102/consents/heating_research")
    hub.succeed("POST", "/v1/subjects/resident101/erase")
    for route in ["subjects/resident101", "links/depot", "streams/rooms", "watches/message_rate"]:
        hub.succeed("DELETE", f"/v1/{route}")
    hub.succeed("PUT", "/v1/parties/city", {"topics": ["elsewhere/#"]})
    wait_for_readings(hub, "trucks")
    past = f"ts < '{(datetime.now(UTC) - timedelta(minutes=10)).isoformat()}'"
    history = f"SELECT device, count(*) FROM heat_meters WHERE {past} GROUP BY ALL ORDER BY ALL"
    meters, tokens = hub.sql(history), len(items(hub, "tokens"))
    assert len(meters) == 15
    hub.stop()

    output = run_demo(hub)
    assert "leaves out" not in output
    assert "/me#weir_link.resident102." in output
    assert "mosquitto_pub" not in output
    wait_for_readings(hub, "trucks")
    assert hub.sql(history) == meters
    assert hub.sql(OPEN_ALERTS)
    assert len(items(hub, "tokens")) <= tokens
    assert hub.request("GET", "/v1/streams", token=admin).status == 401
    assert get(hub, "contracts/cargo_risk")["status"]["state"] == "active"
    assert get(hub, "contracts/heat_study")["status"]["state"] == "ended"
    consent = "subjects/resident102/consents/heating_research"
    for route in [consent, "links/depot", "streams/rooms", "watches/message_rate"]:
        assert hub.request("GET", f"/v1/{route}").status == 404


def test_a_gap_is_filled_and_the_depot_is_found_on_another_port(new_hub):
    hub = new_hub
    run_demo(hub)
    port = depot_port(hub)
    hub.succeed("POST", "/v1/subjects/resident101/erase")
    hub.stop()
    # As if it had stopped an hour ago: only the erased meter lacks the readings since then.
    memory = json.loads((hub.data / "demo.json").read_text())
    memory["readings"]["until"] = (datetime.now(UTC) - timedelta(hours=1)).isoformat()
    (hub.data / "demo.json").write_text(json.dumps(memory))

    with socket.create_server(("127.0.0.1", port)):
        run_demo(hub)
        assert depot_port(hub) != port
        wait_for_readings(hub, "cold_stores")
    filled = "SELECT count(*) FROM heat_meters WHERE device = 'flat101' AND epoch(ts) % 360 = 0"
    assert 9 <= hub.value(filled) <= 11
    assert hub.value("SELECT count(*) - count(DISTINCT (device, ts)) FROM heat_meters") == 0


def test_it_joins_a_directory_that_is_in_use_and_replaces_nothing(hub):
    hub.declare("rooms", topic="demo/rooms/{device}", time={"from": "ts"})
    hub.post("rooms", {"ts": "2020-01-01T00:00:00Z", "temperature": 20}, "kitchen")
    hub.flush()
    hub.declare("weather", topic="garden/{device}")
    hub.stop()
    output = run_demo(hub)
    assert "the demo leaves out weather" in output
    assert len(console_tokens(hub, output)) == 3
    weather = get(hub, "streams/weather")
    assert (weather["topic"], weather["status"]["readings"]) == ("garden/{device}", 0)
    assert "offer" not in weather
    assert "keep" not in get(hub, "streams/rooms")
    assert hub.value("SELECT count(DISTINCT device) FROM rooms") == 5
    assert hub.sql(OPEN_ALERTS)


def test_stopping_leaves_nothing_behind_and_a_crash_harms_nothing(new_hub):
    hub = new_hub
    run_demo(hub)
    hub.kill()
    shutil.rmtree(hub.data / "depot")
    run_demo(hub)
    wait_for_readings(hub, "cold_stores")
    assert hub.value("SELECT count(*) - count(DISTINCT (device, ts)) FROM trucks") == 0
    children, port = list(children_of(hub.process.pid)), depot_port(hub)
    assert children
    printed = hub.output
    hub.stop()
    assert hub.output == printed
    assert not [each for each in children if Path(f"/proc/{each}").exists()]
    assert not list(hub.data.glob("**/addresses.json"))
    socket.create_server(("127.0.0.1", port)).close()


def test_it_runs_over_https_alone(new_hub, authority):
    ports = ["--mqtt", "127.0.0.1:0", "--http", "none", "--https", "127.0.0.1:0"]
    hub = new_hub.start(*authority.issue("hub").flags, command="demo", ports=ports)
    wait_until(lambda: "Ctrl-C" in hub.output, "links")
    assert hub.output.startswith("\nWeir is running")
    assert hub.output.count(f"https://127.0.0.1:{hub.ports['https']}/#token=") == 3
    assert f"https://127.0.0.1:{hub.ports['https']}/me#" in hub.output
