"""Watches on one hub."""

import json
from contextlib import ExitStack

import pytest

from computing import apply, put, wait_for_rows
from deals import Deal, Party, unique
from hub import wait_until
from trail import entries, pick
from watching import put_watch, report_of, wait_for_report, watch
from wire import Client, Socket


@pytest.fixture
def party(shared_hub):
    return Party.add(shared_hub, "depot")


class Watch:
    """One of a party's. Its topic lies under the party's name, unless it is the hub's own."""

    def __init__(self, party, metric, topic="#", **keys):
        self.party, self.name = party, unique("watch")
        if topic:
            keys["topic"] = topic if topic[0] == "$" else f"{party.name}/{topic}"
        self.keys = {"metric": metric} | keys
        self.first = self.change()

    def change(self, **keys):
        self.keys |= keys
        return watch(self.party.hub, self.name, self.party.token, **self.keys)

    def reaches(self, value):
        return wait_for_report(self.party.hub, self.name, value, self.party.token)

    def history(self, count):
        wait_for_rows(self.party.hub, self.name, count, self.party.token)
        return self.party.sql(f"SELECT low, high FROM {self.name} ORDER BY _position")


def publisher(party, topic, reading=None):
    client = Socket(party.hub, party.login)
    assert client.publish(f"{party.name}/{topic}", [reading or {"n": 1}]) == [0]
    return client


def deny(party, **keys):
    name = unique("policy")
    party.succeed("PUT", f"/v1/policies/{name}", {"effect": "deny"} | keys)
    return name


def test_publishers_are_counted_as_they_come_and_go(party):
    with publisher(party, "c1/temp", {"confidence": 0.9}), publisher(party, "c1/door"):
        everyone = Watch(party, "publishers", "+/temp")
        sure = Watch(party, "publishers", "+/temp", where="confidence >= 0.75")
        assert pick([everyone.first], "low", "high", "complete", "hubs", "unreachable") == [
            (1, 1, True, 1, 0)
        ]
        with publisher(party, "c2/temp", {"confidence": 0.5}):
            everyone.reaches(2)
    everyone.reaches(0)
    assert sure.history(2) == [[1, 1], [0, 0]]


def test_subscribers_count_once_each(party):
    listeners = Watch(party, "subscribers", "+/temp")
    with Socket(party.hub, party.login) as one, Socket(party.hub, party.login) as other:
        for topic in ("c1/temp", "#"):
            one.subscribe(f"{party.name}/{topic}", 0)
        other.subscribe(f"{party.name}/c1/door", 0)
        listeners.reaches(1)
    assert listeners.history(3) == [[0, 0], [1, 1], [0, 0]]


def test_rates_rise_and_fall_back(party):
    sent, delivered = (
        Watch(party, each, window="1s") for each in ("publish_rate", "delivery_rate")
    )

    def has_risen(rate):
        sensor.publish(f"{party.name}/a", [{}])
        return report_of(party.hub, rate.name, party.token)["high"] > 0

    with publisher(party, "a") as sensor, Socket(party.hub, party.login) as reader:
        wait_until(lambda: has_risen(sent))
        assert delivered.history(1) == [[0, 0]]
        reader.subscribe(f"{party.name}/a", 0)
        wait_until(lambda: has_risen(delivered))
    sent.reaches(0)
    delivered.reaches(0)


def test_readings_are_summed_counted_and_bounded(party):
    stream = unique("boxes")
    party.hub.declare(stream, party.token, topic=f"{party.name}/{{device}}")
    least = Watch(party, "min", value="temp")
    assert least.history(1) == [[None, None]]
    for device, temp in [("a", 9), ("b", 2), ("a", 4.5)]:
        party.hub.publish(f"{party.name}/{device}", {"temp": temp}, login=party.login)
    least.reaches(2)
    Watch(party, "max", f"$weir/stream/{stream}/#", value="temp").reaches(4.5)
    Watch(party, "sum", value="temp * 2").reaches(13)
    Watch(party, "count").reaches(2)
    Watch(party, "count", where="temp > 3").reaches(1)
    assert party.sql(f"FROM {least.name}_rejects") == []


def test_an_imprecise_watch_reports_only_when_the_value_leaves_its_interval(party):
    exact, rough = Watch(party, "publishers"), Watch(party, "publishers", imprecision=3)
    with ExitStack() as stack:
        before = rough.first
        for count in range(1, 13):
            stack.enter_context(publisher(party, "a"))
            exact.reaches(count)
            now = rough.reaches(count)
            assert now["high"] - now["low"] <= 6
            assert now["updates"] - before["updates"] == (count > before["high"])
            before = now


def test_a_watch_is_changed_and_removed_while_it_runs(party):
    with publisher(party, "a"), publisher(party, "b"), Client(party.hub, party.login) as reader:
        each = Watch(party, "publishers", "a")
        assert each.change(topic=f"{party.name}/+")["high"] == 2
        reader.subscribe(f"$weir/watch/{each.name}")
        while (report := json.loads(reader.receive().payload))["high"] != 2:
            pass
        assert set(report) == {"low", "high", "ts", "complete", "hubs", "unreachable"}
        party.succeed("DELETE", f"/v1/watches/{each.name}")
        while reader.receive().payload:
            pass
    assert each.history(2) == [[1, 1], [2, 2]]
    each.change()
    party.succeed("DELETE", f"/v1/watches/{each.name}")
    party.succeed("DELETE", f"/v1/streams/{each.name}")


def test_a_watch_and_its_history_outlast_the_hub(hub):
    with Socket(hub) as sensor:
        sensor.publish("a", [{}])
        watch(hub, "sensors", metric="publishers", topic="a")
        wait_for_rows(hub, "sensors", 1)
        hub.crash_and_restart()
    wait_for_rows(hub, "sensors", 2)
    assert hub.sql("SELECT high FROM sensors ORDER BY ts") == [[1], [0]]
    hub.restart()
    with Socket(hub) as sensor:
        sensor.publish("a", [{}])
        wait_for_report(hub, "sensors", 1)
        assert (hub.metric("watches"), hub.metric("watches_incomplete")) == (1, 0)
        assert hub.run("get", "watches").stdout.splitlines()[2].split() == [
            *("sensors", "admin", "publishers", "a", "1", "1", "true")
        ]


def test_the_history_is_guarded_as_a_computations_outputs_are(party):
    hub, token, each = party.hub, party.token, Watch(party, "publishers")
    path = f"/v1/streams/{each.name}"
    assert "delete the watch first" in party.request("DELETE", path).detail
    assert party.request("PUT", path, {"topic": f"{party.name}/x"}).status == 409
    rule, posted = unique("rule"), unique("posted")
    apply(hub, "rule", rule, token, input=each.name, when="high < 3")
    assert put(hub, "rule", each.name, token, input=rule, when="true").status == 409
    hub.declare(posted, token)
    hub.post(posted, [{"high": 1}], token=token)
    for name in (rule, posted):
        assert put_watch(hub, name, token, **each.keys).status == 409


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"metric": None}, "metric"),
        ({"metric": "survey"}, "delivery_rate"),
        ({"topic": None}, 'needs a "topic"'),
        ({"topic": "a/#/b"}, "topic: "),
        ({"topic": "$SYS/#"}, "can be watched"),
        ({"topic": "$weir/#"}, "can be watched"),
        ({"topic": "$weir/feed/+/#"}, "one contract"),
        ({"contract": "c"}, "$weir/feed/c/"),
        ({"contract": "c", "topic": "$weir/feed/d/#"}, "$weir/feed/c/"),
        ({"contract": "c/#", "topic": None}, "contract: "),
        ({"where": "temp >"}, "where: "),
        ({"where": "1 + 1"}, "must be a condition"),
        ({"value": "temp"}, "only for the metrics"),
        ({"metric": "sum"}, 'needs a "value"'),
        ({"metric": "max", "value": "temp +"}, "value: "),
        ({"metric": "sum", "value": "'text'"}, "must be a number"),
        ({"imprecision": -1}, "imprecision"),
        ({"window": "999ms"}, "1s to 1h"),
        ({"window": "61m"}, "1s to 1h"),
        ({"window": "soon"}, "window: "),
    ],
)
def test_a_wrong_watch_is_refused(shared_hub, keys, words):
    reply = put_watch(shared_hub, "wrong", **{"metric": "publishers", "topic": "a"} | keys)
    assert (reply.status, words in reply.detail) == (400, True), reply.detail


def test_a_watch_is_its_owners_alone(party):
    hub, other = party.hub, Party.add(party.hub, "rival")
    with publisher(party, "a"), publisher(other, "a"), Client(hub, other.login) as spy:
        spy.subscribe("$weir/#")
        ours = Watch(party, "publishers")
        ours.history(1)
        theirs = unique("watch")
        assert watch(hub, theirs, other.token, metric="publishers", topic="+/a")["high"] == 1
        spy.subscribe(f"$weir/watch/{ours.name}")
        other.succeed("DELETE", f"/v1/watches/{theirs}")
        while (message := spy.receive()).payload:
            assert ours.name not in message.topic
    assert other.request("GET", f"/v1/watches/{ours.name}").status == 404
    assert other.succeed("GET", "/v1/watches").json["items"] == []
    assert hub.query(f"FROM {ours.name}", other.token).status == 400
    for topic in (f"{party.name}/#", f"$weir/stream/{ours.name}/#"):
        reply = put_watch(hub, unique("watch"), other.token, metric="publishers", topic=topic)
        assert (reply.status, '"contract"' in reply.detail) == (403, True)


def test_a_watch_loses_the_topics_that_its_owner_does(party):
    with publisher(party, "a"):
        each = Watch(party, "publishers")
        party.hub.succeed("PUT", f"/v1/parties/{party.name}", {"topics": []})
        assert "no part" in each.reaches(0)["warnings"][0]


def test_policies_take_topics_and_streams_out_of_a_watch(party):
    hub, stream = party.hub, unique("vault")
    hub.declare(stream, party.token, topic=f"{party.name}/vault/{{device}}")
    with publisher(party, "a"), publisher(party, "b"), publisher(party, "vault/c"):
        heads, content = Watch(party, "publishers"), Watch(party, "publishers", where="n = 1")
        admins = unique("watch")
        assert watch(hub, admins, metric="publishers", topic=f"{party.name}/+/#")["high"] == 3
        deny(party, actions="query", resources=f"stream/{stream}")
        content.reaches(2)
        heads.reaches(3)
        policy = deny(party, actions="subscribe", resources="topic/+/a", parties=party.name)
        content.reaches(1)
        heads.reaches(2)
        wait_for_report(hub, admins, 3)
        reply = put_watch(hub, "no", party.token, metric="publishers", topic=f"{party.name}/a")
        assert (reply.status, policy in reply.detail) == (403, True)
        checked = {"metric": "count", "topic": f"$weir/stream/{stream}/#"}
        assert put_watch(hub, "no", party.token, **checked).status == 403
        party.succeed("DELETE", f"/v1/policies/{policy}")
        heads.reaches(3)


def test_a_watch_on_a_contract_takes_only_topics_that_tell_no_names(shared_hub):
    deal = Deal(shared_hub)
    study = deal.agree(devices=["a"])
    for device in "ab":
        deal.publish(device, {"temp": 3})

    def attempt(topic):
        keys = {"metric": "sum", "value": "temp", "contract": study, "topic": topic}
        return put_watch(shared_hub, f"{study}_sum", deal.consumer.token, **keys)

    for topic in (None, "#", deal.topic("+"), f"$weir/feed/{study}/+"):
        assert attempt(topic).status < 300
        wait_for_report(shared_hub, f"{study}_sum", 3, deal.consumer.token)
    assert len({attempt(deal.topic(guess)).detail for guess in ("a", "b", "absent")}) == 1
    deny(deal.provider, resources=f"stream/{deal.stream}", parties=deal.consumer.name)
    wait_for_report(shared_hub, f"{study}_sum", 0, deal.consumer.token)


def test_a_coarse_contract_serves_no_metric_of_readings(shared_hub):
    deal = Deal(shared_hub)
    study = deal.agree(resolution="hour")
    for metric in ("count", "publishers", "publish_rate"):
        reply = put_watch(shared_hub, "no", deal.consumer.token, metric=metric, contract=study)
        assert "shows no single readings" in reply.detail
    Watch(deal.consumer, "subscribers", None, contract=study).reaches(0)


def test_a_watch_of_content_is_recorded_as_a_query(shared_hub):
    deal = Deal(shared_hub)
    provider, consumer, study = deal.provider, deal.consumer, deal.agree()
    Watch(provider, "publishers")
    own = Watch(provider, "max", value="temp")
    lent = unique("watch")
    watch(shared_hub, lent, owner=consumer.name, metric="count", contract=study)
    found = [each for each in entries(shared_hub, provider.token) if "computation" in each]
    assert sorted(pick(found, "party", "action", "resource", "computation")) == [
        ("admin", "query", f"contract/{study}", f"watch/{lent}"),
        (consumer.name, "query", f"contract/{study}", f"watch/{lent}"),
        (provider.name, "query", f"stream/{deal.stream}", f"watch/{own.name}"),
    ]


SHORTAGE = """
kind: rule
name: too_few
input: sensors_50
when: high < 3
for: {hold}
---
kind: watch
name: sensors_50
metric: publishers
topic: containers/50/+
"""


def alerts(hub, count):
    wait_for_rows(hub, "too_few", count)
    return [state for [state] in hub.sql("SELECT state FROM too_few ORDER BY ts")]


def add_sensors(hub, stack, count):
    for number in range(count):
        sensor = stack.enter_context(Socket(hub))
        sensor.publish(f"containers/50/s{number}", [{"temp": 4}])


@pytest.mark.parametrize("hold", ["", "200ms"])
def test_a_rule_tells_of_fewer_than_three_sensors_from_the_start(hub, hold):
    hub.run("apply", "-f", "-", input=SHORTAGE.format(hold=hold))
    assert alerts(hub, 1) == ["raised"]
    with ExitStack() as stack:
        add_sensors(hub, stack, 3)
        assert alerts(hub, 2) == ["raised", "cleared"]
    assert alerts(hub, 3) == ["raised", "cleared", "raised"]


def test_a_shortage_is_timed_from_its_first_report_and_a_short_one_passes(hub):
    hub.run("apply", "-f", "-", input=SHORTAGE.format(hold="1h"))
    apply(hub, "rule", "quick", input="sensors_50", when="high < 3", **{"for": "200ms"})
    with ExitStack() as stack:
        add_sensors(hub, stack, 3)
        wait_for_report(hub, "sensors_50", 3)
    wait_for_report(hub, "sensors_50", 0)
    began = wait_until(lambda: hub.value("SELECT max(ts) FROM sensors_50 WHERE high = 3"))
    since = f"ts > '{began}'"
    wait_until(lambda: hub.sql(f"FROM quick WHERE {since} AND state = 'raised'"))
    first = f"(SELECT min(ts) FROM sensors_50 WHERE {since})"
    assert hub.value(f"SELECT epoch_us(max(ts)) - epoch_us({first}) FROM quick") == 200_000
    assert hub.sql("FROM too_few") == []
