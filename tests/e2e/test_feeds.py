"""$weir/feed/…, as a consumer's stock client sees it."""

import json
import subprocess

import pytest

from deals import Deal, Party, from_now, unique
from hub import PATIENCE, WEIR, wait_until
from wire import Client, Socket


def feed(contract, rest="#"):
    return f"$weir/feed/{contract}/{rest}"


def reading(client):
    return json.loads(client.receive().payload)


def temps(client, count):
    return [reading(client)["temp"] for _ in range(count)]


def report(deal, *values, device="a"):
    deal.post(device, *({"temp": value} for value in values))


def listen(deal, *filters, qos=1, **options):
    client = Client(deal.hub, deal.consumer.login, **options)
    for each in filters:
        assert client.subscribe(each, qos) == qos
    return client


def wait_until_all_have_left(hub):
    wait_until(lambda: hub.metric("mqtt_clients") == 0)


@pytest.fixture
def deal(shared_hub):
    return Deal(shared_hub)


@pytest.mark.parametrize("qos", [0, 1])
def test_a_feed_shows_what_the_view_does_to_one_who_subscribed_before_it_was_agreed(deal, qos):
    name = unique("study")
    with listen(deal, feed(name), qos=qos) as client:
        report(deal, 30)
        deal.agree(name, devices=["a", "b/c+"], fields=["temp"], where="temp > 20")
        report(deal, 31, device="hidden")
        deal.publish("a", {"temp": 10}, {"temp": 32, "mode": "eco", "secret": 1})
        message = client.receive()
        assert message.topic == feed(name, "a")
        assert json.loads(message.payload) | {"ts": 0} == {"ts": 0, "device": "a", "temp": 32}
        report(deal, 33, device="b/c%2B")
        assert client.receive().topic == feed(name, "b/c%2B")


def test_nobody_else_gets_a_feed_or_learns_of_it_and_nobody_publishes_there(deal):
    name = deal.agree()
    other = Deal(deal.hub)
    theirs = other.agree()
    with (
        Client(deal.hub) as admin,
        Client(deal.hub, deal.provider.login) as provider,
        listen(other, feed(name), feed("absent"), "$weir/feed/#") as stranger,
        listen(other, f"$replay/all/{feed(name)}", "$replay/all/$weir/feed/#") as replayer,
        listen(deal, "$weir/stream/#", feed(name)) as consumer,
    ):
        admin.subscribe(feed(name))
        provider.subscribe("$weir/feed/#")
        provider.subscribe(f"{deal.provider.name}/last")
        for login in (None, deal.provider.login, deal.consumer.login):
            with Socket(deal.hub, login) as forger:
                assert forger.publish(feed(name, "a"), [{"temp": 0}]) == [0x87]
        report(deal, 1)
        assert temps(admin, 1) == [1]
        assert consumer.receive().topic == feed(name, "a")
        assert consumer.subscribe(deal.topic("a")) == 0x87
        report(other, 2)
        assert stranger.receive().topic == replayer.receive().topic == feed(theirs, "a")
        provider.publish(f"{deal.provider.name}/last", "end")
        assert provider.receive().payload == b"end"


def test_a_credentials_own_filters_narrow_a_feed(deal):
    name = deal.agree()
    terms = {"username": unique("screen"), "subscribe": [feed(name, "b")]}
    path = f"/v1/parties/{deal.consumer.name}/tokens"
    login = (terms["username"], deal.hub.succeed("POST", path, terms).json["token"])
    report(deal, 1)
    report(deal, 2, device="b")
    with Client(deal.hub, login) as client:
        assert client.subscribe(f"$replay/all/{feed(name)}") == 1
        report(deal, 3)
        report(deal, 4, device="b")
        assert temps(client, 2) == [2, 4]


def test_a_pseudonymous_feed_knows_no_real_names(deal):
    first, second = (deal.agree(pseudonymise=True) for _ in range(2))
    with listen(deal, "$weir/feed/+/+") as client:
        report(deal, 1)
        messages = [client.receive() for _ in range(2)]
    names = {m.topic.split("/")[2]: json.loads(m.payload)["device"] for m in messages}
    assert {m.topic for m in messages} == {feed(*pair) for pair in names.items()}
    assert len({"a", *names.values()}) == 3
    for prefix, expected in [("$replay/all/", [1, 2]), ("", [2])]:
        with listen(
            deal, prefix + feed(first, "a"), prefix + feed(second, names[second])
        ) as client:
            deal.post("a", {"temp": 2})
            messages = [client.receive() for _ in expected]
        assert [json.loads(m.payload)["temp"] for m in messages] == expected
        assert {m.topic for m in messages} == {feed(second, names[second])}


def test_several_streams_lie_under_their_names_and_a_group_shares_them(deal):
    cold = deal.declare(unique("cold"))
    name = deal.agree(streams=[deal.stream, cold])
    group = f"$share/g/{feed(name)}"
    with listen(deal, group) as one, listen(deal, group) as other:
        report(deal, 1)
        deal.hub.post(cold, [{"temp": 2}], "b")
        topics = {one.receive().topic, other.receive().topic}
    assert topics == {feed(name, f"{deal.stream}/a"), feed(name, f"{cold}/b")}


def test_a_replay_has_the_agreed_history_from_files_and_the_tail_and_then_goes_on(deal):
    deal.post("a", {"ts": "2020-01-01T00:00:00Z", "temp": 1})
    deal.post("a", {"ts": "2021-01-01T00:00:00Z", "temp": 2})
    deal.hub.flush()
    report(deal, 3)
    contracts = [deal.agree(**terms) for terms in ({"history": "2020-06-01T00:00:00Z"}, {})]
    report(deal, 4)
    with (
        listen(deal, f"$replay/all/{feed(contracts[0])}", qos=0) as long,
        listen(deal, f"$replay/all/{feed(contracts[1])}") as short,
        listen(deal, f"$replay/{from_now(0)}/{feed(contracts[0])}") as recent,
    ):
        report(deal, 5)
        assert (temps(long, 4), temps(short, 2), temps(recent, 1)) == ([2, 3, 4, 5], [4, 5], [5])


def test_retained_readings_come_through_the_view(deal):
    with Client(deal.hub, deal.provider.login) as device:
        for topic, temp in [("a", 1), ("a", 2), ("cleared", 3), ("hidden", 4), ("b", -5)]:
            device.publish(deal.topic(topic), json.dumps({"temp": temp, "mode": "x"}), retain=True)
        deal.hub.flush()
        device.publish(deal.topic("c"), '{"temp": 6}', retain=True)
        device.publish(deal.topic("a"), '{"temp": 7}')
        device.publish(deal.topic("cleared"), "", retain=True)
    name = deal.agree(history="all", fields=["temp"], where="temp > 0 and device != 'hidden'")
    with listen(deal, feed(name)) as client, listen(deal, feed(deal.agree())) as without_history:
        messages = [client.receive() for _ in range(2)]
        report(deal, 8)
        messages.append(client.receive())
        assert temps(without_history, 1) == [8]
    assert [(json.loads(m.payload)["temp"], m.retain) for m in messages] == [(2, 1), (6, 1), (8, 0)]
    assert b"mode" not in messages[0].payload


@pytest.mark.parametrize("change", ["suspend", "terminate", "narrow"])
def test_a_change_holds_for_all_that_a_slow_consumer_is_still_owed(deal, change):
    """One that acknowledges nothing has no more than 4096 messages in flight."""
    name = deal.agree()
    witness = deal.agree(where="temp < 0")
    with Socket(deal.hub, deal.consumer.login) as slow:
        slow.subscribe("$weir/feed/#", 1)
        report(deal, *range(9000))
        identifiers = [slow.message()[0] for _ in range(4096)]
        if change == "narrow":
            deal.agree(name, where="temp >= 8998")
        else:
            deal.provider.do(change, name)
        report(deal, -1)
        slow.socket.sendall(b"".join(b"\x40\2" + each for each in identifiers))
        expected = [8998, 8999, -1] if change == "narrow" else [-1]
        assert [json.loads(slow.message()[1])["temp"] for _ in expected] == expected, witness


def test_a_queue_outlives_a_crash_and_is_judged_by_the_terms_of_the_return(hub):
    deal = Deal(hub)
    report(deal, 0)
    name, ended = deal.agree(history="all"), deal.agree()
    for session, prefix in [("plain", ""), ("replay", "$replay/all/")]:
        with Socket(hub, deal.consumer.login, name=session) as client:
            client.subscribe(prefix + "$weir/feed/#", 1)
    report(deal, 1, 2)
    hub.flush()
    report(deal, 3)
    hub.crash_and_restart()
    deal.agree(name, history="all", where="temp != 2")
    deal.provider.do("terminate", ended)
    for session, expected in [("plain", [1, 3, 4]), ("replay", [0, 1, 3, 4, 4])]:
        with listen(deal, name=session, keeps=True) as client:
            report(deal, 4)
            assert temps(client, len(expected)) == expected


def test_a_reading_is_rendered_once_for_each_view_that_is_listened_to(deal):
    def renderings_of(count):
        before = deal.hub.metric("feed_renderings_total")
        report(deal, *range(count))
        return deal.hub.metric("feed_renderings_total") - before

    alike = [deal.agree(**terms) for terms in ({}, {}, {"history": "all"})]
    other, absent, *_ = (deal.agree(fields=["temp"], where=f"temp < 10{n}") for n in range(6))
    with Socket(deal.hub, deal.consumer.login, name="away") as client:
        client.subscribe(feed(absent), 1)
    wait_until_all_have_left(deal.hub)
    assert renderings_of(10) == 0
    with listen(deal, *map(feed, alike)) as one, listen(deal, feed(alike[0])) as two:
        assert renderings_of(10) == 10
        assert (len(temps(one, 30)), len(temps(two, 10))) == (30, 10)
        two.subscribe(feed(other))
        assert renderings_of(10) == 20


def test_views_that_share_a_rendering_keep_their_own_rows_and_others_their_own_looks(deal):
    terms = [
        {"where": "temp < 3"},
        {"fields": ["temp"]},
        {"where": "temp > 1"},
        {"pseudonymise": True},
        {"devices": ["b"]},
        {"pseudonymise": True},
    ]
    names = [deal.agree(**each) for each in terms]
    before = deal.hub.metric("feed_renderings_total")
    with listen(deal, "$weir/feed/#") as client:
        for temp, device in enumerate("aba", 1):
            deal.post(device, {"temp": temp, "mode": "eco"})
        messages = [client.receive() for _ in range(14)]
    assert deal.hub.metric("feed_renderings_total") - before == 3 * 4
    for name in names:
        got = [json.loads(m.payload) for m in messages if m.topic.split("/")[2] == name]
        assert got == as_sql_shows(deal.consumer, name)


def as_sql_shows(party, table):
    reply = party.succeed("POST", "/v1/sql", {"sql": f"FROM {table} ORDER BY ts, device"}).json
    names = [column["name"] for column in reply["columns"]]
    return [
        {k: v for k, v in zip(names, row, strict=True) if v is not None} for row in reply["rows"]
    ]


@pytest.mark.parametrize(
    ("resolution", "terms"),
    [("minute", {}), ("hour", {"where": "temp != 3", "pseudonymise": True}), ("day", {})],
)
def test_replayed_buckets_are_those_of_sql(deal, resolution, terms):
    for device in "ab":
        times = (1600000000 + n * 17 * (n // 400 + 1) ** 2 for n in range(1500))
        deal.post(device, *({"ts": t, "temp": n % 7, "energy": n} for n, t in enumerate(times)))
        if device == "a":
            deal.hub.flush()
    name = deal.agree(resolution=resolution, history="all", **terms)
    expected = as_sql_shows(deal.consumer, f"{name}_{resolution}")
    assert len(expected) > 4
    with listen(deal, f"$replay/all/{feed(name)}") as client:
        got = [reading(client) for _ in expected]
    assert [each["ts"] for each in got] == [each["ts"] for each in expected]
    assert sorted(got, key=lambda each: (each["ts"], each["device"])) == expected


def test_buckets_go_out_when_the_minute_ends_and_late_ones_with_them(deal):
    """It takes up to a minute, for the hub has only the real clock."""
    plain = deal.agree(resolution="minute", history="all", fields=["temp"])
    veiled = deal.agree(resolution="minute", history="all", where="temp > 1", pseudonymise=True)
    with listen(deal, feed(plain)) as sure, listen(deal, feed(veiled), qos=0) as casual:
        deal.post("late", {"ts": 1600000000, "temp": 4})
        report(deal, 1, 2)
        for client, name in [(sure, plain), (casual, veiled)]:
            got = [json.loads(client.messages.get(timeout=60 + PATIENCE).payload) for _ in range(2)]
            assert got == as_sql_shows(deal.consumer, f"{name}_minute")


def tail(party, *words):
    command = [WEIR, "tail", *words, "--data", party.hub.data, "--token", party.token]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def test_tail_follows_a_contract_for_its_consumer(deal):
    name = deal.agree(fields=["temp"], where="temp != 5", history="all")
    deal.post("a", *({"ts": from_now(n - 60), "temp": n} for n in range(1, 4)))
    with tail(deal.consumer, name, "--last", "2", "--count", "5") as process:
        try:
            lines = [process.stdout.readline() for _ in range(2)]
            report(deal, 4, device="it's")
            lines.append(process.stdout.readline())
            deal.post("behind", {"ts": from_now(-20), "temp": 5}, {"ts": from_now(-10), "temp": 6})
            lines.append(process.stdout.readline())
            report(deal, 7)
            lines += process.communicate(timeout=PATIENCE)[0].splitlines()
        finally:
            process.kill()
    assert [json.loads(line)["temp"] for line in lines] == [2, 3, 4, 6, 7]
    assert set(json.loads(lines[0])) == {"ts", "device", "temp"}
    stranger = Party.add(deal.hub, "stranger")
    assert "no stream" in stranger.run("tail", name, status=1).stderr


def test_tail_gives_a_coarse_contracts_buckets(deal):
    deal.post("a", {"ts": 1600000000, "temp": 1}, {"ts": 1600000001, "temp": 2})
    name = deal.agree(resolution="hour", history="all")
    assert json.loads(deal.consumer.run("tail", name, "--count", "1").stdout)["temp_sum"] == 3
