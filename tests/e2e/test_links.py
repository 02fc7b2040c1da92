"""Links between Weirs."""

import json
import math
import socket
from types import SimpleNamespace

import pytest

from deals import Deal, unique
from doors import listen_flags
from homes import Estate
from hub import PATIENCE, wait_until
from linking import Link, Proxy, link, logged, payloads, reserve_port
from trail import entries
from wire import Client, Socket, publish_properties

SECRET = "correct horse battery"


@pytest.fixture
def pair(hubs):
    return hubs("depot", "office")


@pytest.fixture
def nowhere():
    """A port at which nothing listens."""
    with reserve_port() as holder:
        yield SimpleNamespace(mqtt_port=holder.getsockname()[1])


def test_messages_cross_both_ways_as_they_were_published_and_do_not_come_back(pair):
    depot, office = pair
    made = link(depot, office, out=["site/#"], in_=["site/#"])
    with Client(depot) as near, Client(office) as far:
        near.subscribe("site/order", 2)
        far.subscribe("site/door", 2)
        said = publish_properties(UserProperty=("weir", "mine"), ContentType="text/plain")
        near.publish("site/door", "open", 2, properties=said)
        message = far.receive()
        assert (message.payload, message.qos) == (b"open", 2)
        assert message.properties.json() == said.json()
        far.publish("site/order", "ten", 0)
        message = near.receive()
        assert (message.payload, message.qos) == (b"ten", 0)
    status = made.drained().status
    assert (status["protocol"], status["hub"]) == ("Weir", "office")
    assert (status["sent"], status["received"], status["repeated"]) == (1, 1, 0)
    assert "last_error" not in status
    assert payloads(depot, "site/#") == payloads(office, "site/#") == ["open", "ten"]


def test_prefixes_rename_topics_both_ways(pair):
    depot, office = pair
    made = link(depot, office, out=["up/#"], in_=["down/+"], prefix="depots/7", local_prefix="my/")
    depot.publish("up/unprefixed", "0")
    depot.publish("my/up/a", "1")
    office.publish("down/unprefixed", "0")
    office.publish("depots/7/down/b", "2")
    made.received(1).drained()
    assert sorted(logged(office, "depots/#")) == [("depots/7/down/b", "2"), ("depots/7/up/a", "1")]
    assert sorted(logged(depot, "my/#")) == [("my/down/b", "2"), ("my/up/a", "1")]
    assert made.status["sent"] == made.status["received"] == 1


def test_a_message_that_a_prefix_leaves_no_topic_is_refused_and_holds_up_no_other(pair):
    depot, office = pair
    made = link(depot, office, out=["#"], in_=["#"], prefix="far", local_prefix="near")
    depot.publish("near", "no name without its prefix")
    made.error("no valid topic")
    office.publish("far", "nor has this")
    assert 'refused a message on "far"' in made.error("no filter")
    depot.publish("near/a", "1")
    office.publish("far/b", "2")
    made.received(1).drained()
    assert ("far/a", "1") in logged(office, "far/#")
    assert ("near/b", "2") in logged(depot, "near/#")


def test_an_outage_loses_nothing_whatever_its_qos_and_is_reported_once(pair):
    depot, office = pair
    with Proxy(office) as wire, Client(depot) as near, Client(office) as far:
        made = link(depot, wire, out=["up/#"], in_=["down/#"])
        wire.cut()
        made.down()
        for client, topic in ((near, "up/a"), (far, "down/a")):
            for qos in (0, 1, 2):
                client.publish(topic, str(qos), qos)
        status = made.until(lambda status: status["lag"] == 3)
        assert status["last_error_at"] >= status["since"]
        tried = wire.connections
        wait_until(lambda: wire.connections >= tried + 2)
        wire.mend()
        made.received(3).drained()
        assert payloads(office, "up/#") == payloads(depot, "down/#") == ["0", "1", "2"]
        wait_until(lambda: depot.output.count('"far" is connected') == 2)
        assert depot.output.count("is down") == 1, depot.output


def test_a_far_end_that_falls_silent_is_given_up_and_dialled_again(pair):
    depot, office = pair
    with Proxy(office) as wire:
        made = link(depot, wire, out=["up/#"], keep_alive="1s")
        wire.mute()
        depot.publish("up/a", "1")
        wait_until(lambda: "stopped answering" in depot.output)
        wire.mend()
        made.drained()
    assert payloads(office, "up/#") == ["1"]


def test_retained_messages_cross_once_and_stay_retained(pair):
    depot, office = pair
    with Client(depot) as near, Client(office) as far:
        near.publish("up/state", "on", retain=True)
        far.publish("down/state", "off", retain=True)
    made = link(depot, office, out=["up/#"], in_=["down/#"])
    made.received(1).until(lambda status: status["sent"] == 1)
    for hub in pair:
        hub.restart()
        made.connected()
    depot.publish("up/later", "1")
    office.publish("down/later", "2")
    made.received(1).drained()
    for hub, topic, expected in ((office, "up", ["on", "1"]), (depot, "down", ["off", "2"])):
        with Client(hub) as client:
            client.subscribe(f"{topic}/state")
            assert client.receive().retain
        assert payloads(hub, f"{topic}/#") == expected


def test_the_largest_message_crosses_both_ways_at_once(pair):
    depot, office = pair
    made = link(depot, office, out=["up/#"], in_=["down/#"])
    large = [bytes([letter]) * (4 * 1024 * 1024 - 32) for letter in b"abc"]
    with Socket(depot) as near, Socket(office) as far:
        near.send("up/a", large)
        far.send("down/a", large)
        made.received(3).until(lambda status: status["sent"] == 3)
    assert payloads(office, "up/#") == payloads(depot, "down/#") == [p.decode() for p in large]


def publish_numbers(hub, numbers):
    with Socket(hub) as client:
        for start in range(0, len(numbers), 5000):
            batch = [b"%d" % n for n in numbers[start : start + 5000]]
            assert set(client.publish("count/a", batch)) == {0}


def lag_of(hub):
    """Of its one link, whichever end has dialled."""
    links, peers = (hub.succeed("GET", f"/v1/{what}").json["items"] for what in ("links", "peers"))
    return (links[0]["status"] if links else peers[0])["lag"]


@pytest.mark.parametrize("dialler", ["sender", "receiver"])
def test_100_000_messages_arrive_once_and_in_order_through_cuts_and_crashes(hubs, dialler):
    sender, receiver = hubs("sender", "receiver")
    sends = dialler == "sender"
    with Proxy(receiver if sends else sender) as wire:
        filters = {"out" if sends else "in_": ["count/#"]}
        link(sender if sends else receiver, wire, **filters)
        numbers = range(100_000)
        query = "SELECT count(*), count(DISTINCT value) FROM count"
        mishaps = [wire.cut, receiver.crash_and_restart, sender.crash_and_restart]
        rounds = [(mishap, allowance) for allowance in (300_000, math.inf) for mishap in mishaps]
        for index, (mishap, allowance) in enumerate(rounds):
            # A wire that falls mute is sure to be struck with messages and their replies on it.
            batch = numbers[index * 17_000 : (index + 1) * 17_000]
            stored = receiver.metric("mqtt_received_total")
            wire.cut()
            publish_numbers(sender, batch)
            wire.mend(allowance)
            wait_until(lambda s=stored: receiver.metric("mqtt_received_total") > s)
            wait_until(lambda a=allowance: wire.is_mute or a == math.inf)
            mishap()
            wire.mend()
            wait_until(lambda b=batch: receiver.sql(query)[0][1] == b.stop, "the last message")
            wait_until(lambda: lag_of(sender) == 0)
        assert receiver.sql(query) == [[100_000, 100_000]]
        assert payloads(receiver, "count/#") == [str(n) for n in numbers]


def test_what_crosses_needs_the_rights_of_the_party_at_each_end(pair):
    depot, office = pair
    token = office.add_party("haulier", "haulier/#")
    office.succeed("PUT", "/v1/parties/bank", {"topics": ["bank/#"]})
    login = {"username": "haulier", "password": token}
    made = link(depot, office, out=["#"], in_=["bank/#", "haulier/#"], **login)
    assert '"bank/#": no topic of its party' in made.error("refused the subscription")
    office.publish("bank/pin", "1234")
    depot.publish("bank/account", "forged")
    assert "not its party's" in made.error("the far end refused a message")
    depot.publish("haulier/a", "1")
    made.drained()
    assert payloads(office, "bank/#") == ["1234"]
    assert payloads(office, "haulier/#") == ["1"]
    assert payloads(depot, "bank/#") == ["forged"]


def test_a_party_links_only_to_listed_hosts_and_only_with_its_own_topics(pair):
    depot, office = pair
    token = depot.add_party("yard", "yard/own/#")
    host = f"127.0.0.1:{office.mqtt_port}"

    def put(**keys):
        return depot.request("PUT", "/v1/links/far", {"url": f"mqtt://{host}", **keys}, token)

    def allow(*hosts):
        party = {"topics": ["yard/own/#"], "link_hosts": hosts, "webhook_hosts": [host]}
        depot.succeed("PUT", "/v1/parties/yard", party)

    allow()
    assert f'add "{host}" to "link_hosts" of the party "yard"' in put(out=["yard/#"]).detail
    allow(host)
    assert "none of its owner's topics" in put(out=["bank/#"]).detail
    assert "local_prefix" in put(**{"in": ["orders/#"]}).detail
    made = link(depot, office, token=token, out=["yard/#"], in_=["yard/#"])
    depot.publish("yard/other/a", "not the party's")
    depot.publish("yard/own/a", "1")
    office.publish("yard/other/b", "not for the party to publish")
    assert "not its party's" in made.error('this hub refused a message on "yard/other/b"')
    made.drained()
    assert [t for t, _ in sorted(logged(office, "yard/#"))] == ["yard/other/b", "yard/own/a"]
    assert depot.request("GET", made.path, token=depot.add_party("nosy", "nosy/#")).status == 404
    allow()
    made.down().error("link_hosts")
    wait_until(lambda: office.metric("mqtt_clients") == 0)


def test_a_wrong_password_shows_and_what_waited_crosses_once_it_is_mended(pair):
    depot, office = pair
    made = link(depot, office, out=["up/#"], username="admin", password=SECRET, wait=False)
    assert "refused the connection" in made.down().status["last_error"]
    depot.publish("up/a", "1")
    made.change(password=office.token).connected().drained()
    assert payloads(office, "up/#") == ["1"]
    assert SECRET not in depot.output + office.output


def test_secrets_are_never_shown_and_are_kept_only_for_the_same_far_end(pair, nowhere, tmp_path):
    depot, office = pair
    made = link(depot, office, out=["up/#"])
    since = made.status["since"]
    saved = tmp_path / "link.yaml"
    saved.write_text(depot.run("get", "link", "far").stdout)
    depot.run("apply", "-f", saved)
    assert made.status["since"] == since
    assert made.change(out=["up/#", "more/#"]).connected().status["secrets"] == ["password"]

    moved = made.get() | {"url": f"mqtt://127.0.0.1:{nowhere.mqtt_port}"}
    refusal = depot.request("PUT", made.path, moved)
    assert '"password" is not kept for another "url"' in refusal.detail
    shown = [
        saved.read_text(),
        refusal.detail,
        depot.succeed("GET", "/v1/links").body.decode(),
        depot.run("get", "links").stdout,
        json.dumps(entries(depot)),
        depot.output,
    ]
    assert not any(office.token in text for text in shown)
    assert made.change(username="other").status["secrets"] == []
    assert made.change(password=SECRET).change(password="").status["secrets"] == []


def test_tls_trusts_the_authority_in_the_document_and_shows_its_certificate(
    hubs, authority, other_authority
):
    flags = [*listen_flags("mqtts"), *authority.issue("hub").flags]
    flags += ["--tls-client-ca", authority.path, "--tls-client-certs", "required"]
    [office], [depot] = hubs("office", flags=flags), hubs("depot")
    office.run("token", "admin", "--certificate", "--username", "truck")
    truck = authority.issue("truck")
    url = f"mqtts://127.0.0.1:{office.ports['mqtts']}"
    own = {"tls_cert": truck.certificate.read_text(), "tls_key": truck.key.read_text()}
    made = Link(depot, "far")

    def put(**keys):
        return depot.request("PUT", made.path, {"url": url, "out": ["up/#"], **keys})

    for trusted in ({}, {"tls_ca": other_authority.path.read_text()}):
        assert put(**own, **trusted).status < 300
        assert "certificate" in made.down().status["last_error"]
    trusted = {"tls_ca": authority.path.read_text()}
    assert put(**trusted).status == 200
    made.down().error("tls_cert")
    wrong = authority.issue("other").key.read_text()
    assert "is not the key of" in put(**own | {"tls_key": wrong}).detail
    assert put(**own, **trusted).status == 200
    large = [b"x" * 3_000_000] * 4
    with Socket(depot) as client:
        client.publish("up/a", large)
    made.change(keep_alive="30s").drained()
    assert payloads(office, "up/#") == [each.decode() for each in large]
    assert "PRIVATE" not in json.dumps(made.get())
    assert made.status["secrets"] == ["tls_key"]


def test_a_link_to_its_own_hub_is_refused(hubs):
    [depot] = hubs("depot")
    link(depot, depot, out=["#"], prefix="again", wait=False).down().error("this hub itself")
    assert depot.succeed("GET", "/v1/peers").json["items"] == []


def test_a_changed_link_gives_up_old_filters_even_across_a_restart(pair):
    depot, office = pair
    with Proxy(office) as wire:
        made = link(depot, wire, in_=["old/#", "both/#"])
        wire.cut()
        made.down().change(in_=["both/#", "new/#"])
        office.publish("both/a", "waited")
        depot.restart()
        wire.mend()
        made.connected()
        office.publish("old/a", "unwanted")
        office.publish("new/a", "wanted")
        status = made.received(2).status
    assert (status["received"], status["refused"]) == (2, 0)
    assert office.metric("mqtt_subscriptions") == 2
    assert payloads(depot, "both/#") + payloads(depot, "new/#") == ["waited", "wanted"]


def one_way(sender, receiver, dialler):
    """The hub that has the link, the other, and the key for its filters."""
    return (sender, receiver, "out") if dialler == "sender" else (receiver, sender, "in_")


@pytest.mark.parametrize("dialler", ["sender", "receiver"])
def test_a_filter_that_replaces_another_takes_over_its_backlog(pair, dialler):
    sender, receiver = pair
    near, far, key = one_way(sender, receiver, dialler)
    with Proxy(far) as wire:
        made = link(near, wire, **{key: ["up/a/#", "up/b/#"]})
        wire.cut()
        made.down()
        for topic in ("a/1", "b/1", "b/2"):
            sender.publish(f"up/{topic}", topic)
        made.change(**{key: ["up/+/1"]})
        sender.crash_and_restart()
        wire.mend()
        made.connected()
        sender.publish("up/c/1", "c/1")
        wait_until(lambda: receiver.metric("mqtt_received_total") > 0 == lag_of(sender))
    assert payloads(receiver, "up/#") == ["a/1", "b/1", "c/1"]


@pytest.mark.parametrize("dialler", ["sender", "receiver"])
def test_a_gap_shows_at_both_ends(hubs, dialler):
    sender, receiver = hubs("sender", "receiver", flags=("--log-size", "1MB"))
    near, far, key = one_way(sender, receiver, dialler)
    with Proxy(far) as wire:
        made = link(near, wire, **{key: ["up/#"]})
        wire.cut()
        made.down()
        sender.publish("up/a", "lost")
        with Socket(sender) as client:
            for _ in range(30):
                assert set(client.publish("fill/a", [{"pad": "x" * 1000}] * 100)) == {0}
        wait_until(lambda: sender.flush() or "has lost messages" in sender.output, "the gap")
        sender.publish("up/a", "kept")
        wire.mend()

        def peer():
            return far.succeed("GET", "/v1/peers").json["items"][0]

        made.until(lambda status: status.get("gaps"))
        wait_until(lambda: peer().get("gaps"))
        assert "log no longer has" in peer()["last_error"]
        wait_until(lambda: payloads(receiver, "up/#") == ["kept"])


def test_a_link_does_not_wait_for_the_sync_interval(hubs):
    depot, office = hubs("depot", "office", flags=("--sync", "1h"))
    made = link(depot, office, out=["up/#"], in_=["down/#"])
    depot.publish("up/a", "1")
    office.publish("down/a", "2")
    assert "last_error" not in made.received(1).until(lambda status: status["sent"] == 1)


def test_a_backlog_that_a_limit_slows_does_not_keep_the_other_way_shut(pair):
    depot, office = pair
    token = office.add_party("slow", "count/#")
    terms = {"topics": ["count/#"], "limits": {"messages_per_second": 1}}
    office.succeed("PUT", "/v1/parties/slow", terms)
    with Proxy(office) as wire:
        made = link(depot, wire, username="slow", password=token, out=["count/a"], in_=["count/b"])
        publish_numbers(depot, range(1000))
        for count in range(1, 9):
            wire.cut()
            made.down()
            office.publish("count/b", "1")
            wire.mend()
            made.received(count)


def test_a_link_that_is_deleted_or_moved_leaves_no_session_behind(hubs):
    depot, office, other = hubs("depot", "office", "other")
    made = link(depot, office, in_=["down/#"])
    assert office.metric("mqtt_sessions") == 1
    link(depot, other, in_=["down/#"])
    wait_until(lambda: office.metric("mqtt_sessions") == 0)
    # Its namesake's session must not be the one that is dropped.
    made.delete()
    link(depot, other, in_=["down/#"])
    other.publish("down/a", "1")
    assert "last_error" not in made.received(1).status
    made.delete()
    wait_until(lambda: other.metric("mqtt_sessions") == depot.metric("mqtt_sessions") == 0)


@pytest.mark.parametrize("scheme", ["mqtt", "mqtts"])
def test_a_link_has_let_go_when_its_deletion_returns_even_in_mid_connect(shared_hub, scheme):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        made = Link(shared_hub, "stuck")
        url = f"{scheme}://127.0.0.1:{server.getsockname()[1]}"
        shared_hub.succeed("PUT", made.path, {"url": url, "out": ["up/#"]})
        with server.accept()[0] as connection:
            connection.settimeout(PATIENCE)
            assert connection.recv(1)
            assert made.status["state"] == "connecting"
            made.delete()
            while connection.recv(65536):
                pass
    assert '"stuck" is down' not in shared_hub.output


def test_a_feed_lands_in_the_consumers_own_streams_with_its_devices_and_times(pair):
    provider, consumer = pair
    deal = Deal(provider)
    contract = deal.agree("study", fields=["temp"], history="all")
    consumer.declare("kept", topic="theirs/study/#", fields={"temp": "float"})
    deal.post("a", {"ts": "2024-05-01T10:00:00Z", "temp": 20, "mode": "secret"})
    login = {"username": deal.consumer.name, "password": deal.consumer.token}
    feed = f"$weir/feed/{contract}/#"
    past = link(consumer, provider, "past", in_=[f"$replay/all/{feed}"], **login)
    live = link(consumer, provider, "live", in_=[feed], local_prefix="theirs", **login)
    deal.post("b/c%2B", {"ts": "2024-05-01T11:00:00Z", "temp": 21, "mode": "secret"})
    past.received(2)
    live.received(1)
    columns = "device, strftime(ts, '%Y-%m-%d %H'), temp, _extra"
    rows = [["a", "2024-05-01 10", 20, None], ["b/c+", "2024-05-01 11", 21, None]]
    assert consumer.sql(f"SELECT {columns} FROM study ORDER BY ts") == rows
    assert consumer.sql(f"SELECT {columns} FROM kept") == rows[1:]
    assert list(consumer.succeed("GET", "/v1/streams/study").json["status"]["fields"]) == ["temp"]


def test_a_feed_resumes_after_crashes_and_ends_with_its_contract(pair):
    provider, consumer = pair
    deal = Deal(provider)
    deal.agree("study", fields=["temp"])
    login = {"username": deal.consumer.name, "password": deal.consumer.token}
    with Proxy(provider) as wire:
        filters = ["$weir/feed/study/#", "$weir/feed/other/#"]
        link(consumer, wire, in_=filters, **login)
        for index, hub in enumerate(pair):
            wire.mute(after=20_000)
            report(deal, range(index * 1000, (index + 1) * 1000))
            wait_until(lambda: wire.is_mute)
            hub.crash_and_restart()
            wire.mend()
            wait_until(lambda n=(index + 1) * 1000: len(set(payloads(consumer, "study/#"))) == n)
        deal.provider.do("terminate", "study")
        deal.agree("other")
        report(deal, [-1])
        wait_until(lambda: payloads(consumer, "other/#"))
    temps = [json.loads(each)["temp"] for each in payloads(consumer, "study/#")]
    assert temps == list(range(2000))


def report(deal, values):
    deal.post("a", *({"temp": value} for value in values))


@pytest.mark.parametrize("direction", ["out", "in_"])
def test_a_personal_streams_topics_cross_only_if_the_link_says_so(pair, direction):
    source, sink = pair
    estate = Estate(source)
    topics = f"{estate.provider.name}/#"
    made = link(*(pair if direction == "out" else pair[::-1]), **{direction: [topics]})
    estate.publish("flat1", {"temp": 1})
    source.publish(f"{estate.provider.name}/weather", "dry")
    assert wait_until(lambda: payloads(sink, topics)) == ["dry"]
    made.change(personal=True).connected()
    estate.publish("flat1", {"temp": 2})
    wait_until(lambda: '{"temp": 2}' in payloads(sink, topics))


def test_a_policy_judges_what_a_link_brings_by_the_far_ends_address(pair):
    depot, office = pair
    policy = {"effect": "deny", "actions": ["publish"], "resources": ["topic/down/shut/#"]}
    party = {"topics": ["down/#"], "link_hosts": ["127.0.0.1"]}
    depot.succeed("PUT", "/v1/parties/yard", party)
    depot.succeed("PUT", "/v1/policies/shut", policy | {"addresses": ["127.0.0.1"]})
    made = link(depot, office, in_=["down/#"], owner="yard")
    office.publish("down/shut/a", "1")
    office.publish("down/open/a", "2")
    made.received(1).error("a policy denies it")
    assert payloads(depot, "down/#") == ["2"]
    [entry] = wait_until(lambda: entries(depot, action="publish", outcome="refused"))
    assert (entry["party"], entry["resource"]) == ("yard", "topic/down/shut/a")


def test_a_streams_checked_readings_can_be_sent_in_place_of_its_messages(pair):
    depot, office = pair
    depot.declare("heat", topic="raw/{device}", fields={"temp": {"type": "float", "max": 99}})
    made = link(depot, office, out=["$weir/stream/heat/#"], prefix="depot")
    office.declare("heat", topic="depot/heat/{device}", fields={"temp": "float"})
    depot.publish("raw/a", {"temp": 1000}, {"temp": 20})
    made.until(lambda status: status["sent"] == 1)
    query = "SELECT device, ts, temp, _extra FROM heat"
    assert office.sql(query) == depot.sql(query)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"url": None}, '"url"'),
        ({"url": "http://127.0.0.1"}, "must start with mqtt://"),
        ({"url": f"mqtt://user:{SECRET}@127.0.0.1"}, 'give "username" and "password"'),
        ({"url": f"mqtt://127.0.0.1/{SECRET}"}, "ends with the host or the port"),
        ({"url": "mqtt://"}, "needs a host"),
        ({"url": "mqtt://127.0.0.1:70000"}, "needs a host"),
        ({"password": [SECRET]}, '"password"'),
        ({"out": []}, "would carry nothing"),
        ({"out": [1]}, "list of topic filters"),
        ({"out": ["a/#/b"]}, 'out: "a/#/b"'),
        ({"out": [f"a/{n}" for n in range(65)]}, "at most 64 filters"),
        ({"out": [f"{n}" * 1000 for n in range(64)]}, "40 KB"),
        ({"out": ["$weir/feed/study/#"]}, "can send only"),
        ({"out": ["$replay/all/a/#"]}, "can send only"),
        ({"in": ["$SYS/#"]}, "can take only"),
        ({"in": ["$share/group/a"]}, "can take only"),
        ({"in": ["$replay/all/$weir/link"]}, "can take only"),
        ({"in": ["$replay/all/$weir/stream/heat/#"]}, "have no replay"),
        ({"in": ["$weir/feed/$SYS/#"]}, 'in: "$weir/feed/$SYS/#"'),
        ({"prefix": "a/+"}, 'prefix "a/+"'),
        ({"local_prefix": "$weir"}, 'local_prefix "$weir"'),
        ({"version": 4}, "5 or 3.1.1"),
        ({"keep_alive": "10ms"}, "from 1s to 1h"),
        ({"tls_ca": "ca.pem"}, "must start with mqtts://"),
        ({"tls_ca": "ca.pem", "tls": True}, "not a file's name"),
        ({"tls_key": SECRET, "tls": True}, "PEM private key"),
    ],
)
def test_a_wrong_document_is_refused_with_its_cause(shared_hub, nowhere, keys, words):
    keys = dict(keys)
    url = f"{'mqtts' if keys.pop('tls', False) else 'mqtt'}://127.0.0.1:{nowhere.mqtt_port}"
    reply = shared_hub.request("PUT", "/v1/links/wrong", {"url": url, "out": ["a"]} | keys)
    assert reply.status == 400
    assert words in reply.detail
    assert SECRET not in reply.detail


def test_links_are_bounded_and_share_no_client_identifier(hub, nowhere):
    document = {"url": f"mqtt://127.0.0.1:{nowhere.mqtt_port}", "out": ["a"]}

    def put(**keys):
        return hub.request("PUT", f"/v1/links/{unique('far')}", document | keys)

    assert put(client_id="one").status == 201
    assert "push the other out" in put(client_id="one").detail
    assert {put().status for _ in range(63)} == {201}
    assert "at most 64 links" in put().detail
