import json
import re
from urllib.parse import quote

import pytest

from hub import wait_until
from wire import Client, Socket


def why(hub, topic, token=None):
    return hub.succeed("GET", f"/v1/why?topic={quote(topic)}", token=token).json


def receivers(hub, topic, token=None):
    return {
        (each["client"], each["filter"], each["qos"], each["connected"], each["group"])
        for each in why(hub, topic, token)["receivers"]
    }


def test_it_names_the_stream_the_device_and_the_latest_rejects(shared_hub):
    hub, topic = shared_hub, "heat/o'neil/now"
    hub.declare("heat", topic="heat/{device}/now", fields={"t": {"max": 10}})
    assert why(hub, topic)["last_stored"] is None
    hub.publish("heat/other/now", {"t": 99})
    hub.publish(topic, {"t": 1})
    hub.flush()
    for value in range(11, 18):
        hub.publish(topic, {"t": value})
    hub.publish("heat/other/now", {"t": 2})

    reply = why(hub, topic)
    assert (reply["owner"], reply["unclaimed"], reply["warnings"]) == ("admin", True, [])
    assert reply["stream"] == {
        "name": "heat",
        "exists": True,
        "automatic": False,
        "topic": "heat/{device}/now",
        "device": "o'neil",
        "device_from": None,
        "field": None,
    }
    assert reply["last_stored"]["received"] == hub.value("SELECT _received FROM heat WHERE t = 1")
    assert [json.loads(each["payload"])["t"] for each in reply["rejects"]] == [17, 16, 15, 14, 13]
    assert json.loads(hub.run("why", topic, "--format", "json").stdout) == reply
    text = hub.run("why", topic).stdout
    assert re.search(r"^Stream +heat, declared for heat/{device}/now\nDevice +o'neil$", text, re.M)
    assert 'field "t": 17 is above the maximum 10' in text


def test_it_foretells_an_automatic_stream_without_making_it(shared_hub):
    foretold = why(shared_hub, "My-Shed/door/1")["stream"]
    assert (foretold["name"], foretold["device"], foretold["exists"]) == (
        "my_shed",
        "door/1",
        False,
    )
    assert shared_hub.request("GET", "/v1/streams/my_shed").status == 404
    shared_hub.publish("My-Shed/door/1", {"open": True})
    assert why(shared_hub, "My-Shed/door/1")["stream"] == foretold | {"exists": True}


def test_a_device_in_the_payload_is_named_by_its_path(shared_hub):
    shared_hub.declare("gateway", topic="gateway/up", device="meter.id")
    shared_hub.publish("gateway/up", {"meter": {"id": "z"}})
    shared_hub.publish("gateway/up", {"meter": {"id": "m7"}})
    text = shared_hub.run("why", "gateway/up").stdout
    assert 'named by "meter.id"' in text
    assert re.search(r"Stored +last at \S+, for m7", text)


def test_a_field_in_the_topic_is_named(shared_hub):
    shared_hub.declare("esp", topic="esp/{device}/{field}")
    assert "Device     hall\nField      temp\n" in shared_hub.run("why", "esp/hall/temp").stdout


def test_it_says_when_no_stream_will_be_made(new_hub):
    hub = new_hub.start("--auto", "none")
    assert why(hub, "shed/door")["stream"] is None
    assert "--auto" in hub.run("why", "shed/door").stdout


def test_receivers_are_those_that_rights_allow_present_or_not(hub):
    token, topic = hub.add_party("farm", "farm/#"), "farm/barn"
    farm, other = ("farm", token), ("other", hub.add_party("other", "other/#"))
    terms = {"username": "pump", "subscribe": ["farm/pump"]}
    pump = ("pump", hub.succeed("POST", "/v1/parties/farm/tokens", terms).json["token"])
    with Socket(hub, farm, name="away") as away:
        away.subscribe("farm/+", 1)
    wait_until(lambda: not why(hub, topic)["receivers"][0]["connected"])
    with (
        Client(hub, farm, name="worker") as worker,
        Client(hub, name="operator") as operator,
        Client(hub, other, name="outsider") as outsider,
        Client(hub, pump, name="pump") as narrowed,
    ):
        for client in [operator, outsider, narrowed]:
            client.subscribe("#", 0)
        worker.subscribe("$share/crew/farm/#", 2)
        worker.subscribe("$weir/stream/farm/#", 0)
        worker.subscribe("farm/elsewhere")
        # Once it is owed a message, an absent session is left out of routing.
        worker.publish(topic, "12", retain=True)
        worker.publish("farm/shed", "1")
        own = {
            ("away", "farm/+", 1, False, None),
            ("worker", "$share/crew/farm/#", 2, True, "crew"),
            ("worker", "$weir/stream/farm/#", 0, True, None),
        }
        assert receivers(hub, topic, token) == own
        assert receivers(hub, topic) == own | {("operator", "#", 0, True, None)}
        assert ("pump", "#", 0, True, None) in receivers(hub, "farm/pump", token)
    assert why(hub, topic, token)["retained"]["bytes"] == 2
    assert why(hub, "farm/shed", token)["retained"] is None
    hub.restart()
    assert "farm/+, QoS 1: away (user farm), absent" in hub.run("why", topic).stdout
    with Socket(hub, farm, name="away") as back:
        assert [back.message()[1] for _ in range(2)] == [b"12", b"1"]


def test_many_receivers_are_counted_past_the_first_hundred(shared_hub):
    with Socket(shared_hub) as client:
        for group in range(103):
            client.subscribe(f"$share/{group}/crowd/#", 0)
        reply = why(shared_hub, "crowd/x")
    assert (len(reply["receivers"]), reply["more_receivers"]) == (100, 3)


def test_a_party_learns_nothing_of_other_topics_or_of_a_former_owner(shared_hub):
    hub = shared_hub
    first, second = hub.add_party("first", "plot/#"), hub.add_party("second", "second/#")
    with Client(hub, ("first", first)) as client:
        client.publish("plot/a", "1", retain=True)
        client.publish("plot/a", b"\xff\x00\x01")
    taken, free = (hub.request("GET", f"/v1/why?topic={t}", token=second) for t in ["plot/a", "x"])
    assert (taken.status, taken.detail) == (403, free.detail)

    hub.succeed("PUT", "/v1/parties/first", {"topics": []})
    hub.succeed("PUT", "/v1/parties/second", {"topics": ["plot/#"]})
    reply = why(hub, "plot/a", second)
    assert (reply["retained"], reply["last_stored"], reply["rejects"]) == (None, None, [])
    assert "first" not in json.dumps(reply)


@pytest.mark.parametrize("form", ["text", "json"])
def test_text_from_devices_cannot_drive_the_terminal(shared_hub, form):
    shared_hub.declare("loud", topic="loud/#", fields={"t": "float"})
    shared_hub.publish("loud/a", '{"t":\n"\u009b2J\u202e"}')
    shared_hub.publish("loud/a", "{\x1b[2J")
    text = shared_hub.run("why", "loud/a", "--format", form).stdout
    assert text.count("2J") >= 2
    assert text.isascii()
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("topic", ["a/#", "a/+/b", "", "$SYS/broker/uptime"])
def test_it_takes_one_ordinary_topic(shared_hub, topic):
    assert "give one topic" in shared_hub.run("why", topic, status=1).stderr
