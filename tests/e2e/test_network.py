"""Several real hubs: rings, what crosses a link, and watches over all of them."""

import contextlib
import json
import resource
import shutil

from deals import Deal
from hub import wait_until
from linking import Proxy, link
from watching import report_of, wait_for_report, watch
from wire import Client, Socket

BOTH_WAYS = {"out": ["#"], "in_": ["#"]}
NO_STREAMS = ("--auto", "none")


def numbers(hub, stream):
    """In the order of its log. They have no time of their own, so a stream keeps every repeat."""
    if hub.request("GET", f"/v1/streams/{stream}").status == 404:
        return []
    return [n for [n] in hub.sql(f"SELECT n FROM {stream} ORDER BY _position")]


def send(hub, topic, count, first=0):
    with Socket(hub) as client:
        assert set(client.publish(topic, [{"n": n} for n in range(first, first + count)])) == {0}


def wait_for_numbers(hub, stream, count):
    wait_until(lambda: len(numbers(hub, stream)) >= count, f"{count} messages")


def test_a_ring_delivers_each_message_once_and_in_order_even_while_it_is_broken(hubs):
    ring = hubs("a", "b", "c", "d")
    with Proxy(ring[1]) as wire:
        fars = [wire, *ring[2:], ring[0]]
        links = [link(hub, far, **BOTH_WAYS) for hub, far in zip(ring, fars, strict=True)]
        for first, act in enumerate([wire.cut, wire.mend, ring[2].crash_and_restart]):
            for hub in ring:
                send(hub, f"{hub.name}/x", 500, 500 * first)
            act()
        for _ in ring:
            for each in links:
                each.connected().drained()
        for hub in ring:
            for origin in ring:
                wait_for_numbers(hub, origin.name, 1500)
                assert numbers(hub, origin.name) == list(range(1500))
        assert sum(each.status["repeated"] for each in links) > 0


def test_a_slow_way_loses_nothing_to_a_quick_one_that_has_other_topics(hubs):
    near, far = hubs("near", "far")
    with Proxy(far) as wire:
        slow = link(near, wire, "slow", out=["a/#", "b/#"])
        link(near, far, "quick", out=["b/#"])
        wire.cut()
        for n in range(20):
            send(near, "a/x", 1, n)
            send(near, "b/x", 1, n)
        wait_for_numbers(far, "b", 20)
        far.crash_and_restart()
        wire.mend()
        slow.drained()
    assert numbers(far, "a") == numbers(far, "b") == list(range(20))


def test_a_copy_of_a_data_directory_is_another_hub(hubs):
    first, office = hubs("first", "office")
    [second] = hubs("second")
    first.stop()
    second.stop()
    shutil.rmtree(second.data)
    shutil.copytree(first.data, second.data)
    for n, truck in enumerate([first, second]):
        terms = {"username": truck.name}
        token = office.succeed("POST", "/v1/parties/admin/tokens", terms).json["token"]
        link(truck.start(), office, out=["trucks/#"], password=token, **terms)
        send(truck, "trucks/x", 5, 5 * n)
        wait_for_numbers(office, "trucks", 5 * n + 5)
    assert numbers(office, "trucks") == list(range(10))
    watch(office, "w", metric="publishers", topic="trucks/#")
    wait_for_report(office, "w", 0, hubs=3, complete=True)


def crosses(sender, way, topic):
    """Whether a message published now is sent over the link."""
    before = way.drained().status["sent"]
    send(sender, topic, 1)
    return way.drained().status["sent"] > before


def test_a_message_crosses_only_if_the_far_side_has_a_use_for_it(hubs):
    truck, depot = hubs("truck", "depot", flags=NO_STREAMS)
    [office] = hubs("office", flags=("--auto", "auto/#"))
    first = link(truck, depot, out=["#"], prefix="fleet")
    link(office, depot, in_=["#"], prefix="fleet")
    wait_until(lambda: crosses(truck, first, "auto/1"), "the office's wants")
    wait_until(lambda: not crosses(truck, first, "doors/1"), "just those wants")

    depot.declare("doors", topic="fleet/doors/{device}")
    wait_until(lambda: crosses(truck, first, "doors/1"), "the stream to be wanted")

    with Client(truck) as publisher:
        publisher.publish("temp/1", "kept", retain=True)
    assert not crosses(truck, first, "temp/2")
    with Client(office) as client:
        client.subscribe("temp/+")
        message = client.receive()
        assert (message.topic, message.payload) == ("temp/1", b"kept")
        assert crosses(truck, first, "temp/2")
        assert client.receive().topic == "temp/2"
        assert not crosses(truck, first, "temp/2/x")
    wait_until(lambda: not crosses(truck, first, "temp/2"), "the want to go")


def test_a_want_dies_out_in_a_ring(hubs):
    ring = hubs("a", "b", "c", flags=NO_STREAMS)
    links = [link(hub, ring[(n + 1) % 3], **BOTH_WAYS) for n, hub in enumerate(ring)]
    with Client(ring[2]) as client:
        client.subscribe("x")
        wait_until(lambda: crosses(ring[0], links[0], "x"), "the want to spread")
    wait_until(lambda: not crosses(ring[0], links[0], "x"), "the want to die out")


def test_a_hub_that_restarts_keeps_taking_what_an_absent_one_may_want(hubs):
    truck, depot = hubs("truck", "depot", flags=NO_STREAMS)
    [office] = hubs("office")
    first = link(truck, depot, out=["t/#"])
    link(office, depot, in_=["t/#"])
    wait_until(lambda: crosses(truck, first, "t/probe"), "the office's wants")
    office.stop()
    depot.crash_and_restart()
    send(truck, "t/x", 10, 1)
    first.drained()
    office.start()
    wait_until(lambda: [n for n in numbers(office, "t") if n] == list(range(1, 11)), "the messages")


def test_sixteen_hubs_with_1600_clients_report_the_right_counts(hubs):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))
    all_ = hubs(*(f"h{n}" for n in range(16)), flags=NO_STREAMS)
    for n in range(1, 16):
        link(all_[n], all_[(n - 1) // 2], "up", **BOTH_WAYS)
    for a, b in [(15, 14), (9, 12)]:
        link(all_[a], all_[b], "across", **BOTH_WAYS)
    root, leaf = all_[0], all_[15]
    topic = "containers/+/temp"
    watch(root, "sensors", metric="publishers", topic=topic)
    watch(leaf, "roughly", metric="publishers", topic=topic, imprecision=100)

    with contextlib.ExitStack() as stack:
        publishers, subscribers = [], []
        for n in range(1600):
            client = stack.enter_context(Socket(all_[n % 16]))
            if n < 1200:
                client.send(f"containers/{n % 60}/temp", [{"confidence": n % 5 / 4}])
            (publishers if n < 1200 else subscribers).append(client)
        assert {client.acknowledgement() for client in publishers} == {0}
        for n, client in enumerate(subscribers):
            client.subscribe(f"containers/{n % 50}/{'temp' if n < 300 else 'door'}", 0)

        watch(leaf, "sure", metric="publishers", topic=topic, where="confidence >= 0.75")
        watch(all_[7], "readers", metric="subscribers", topic=topic)
        watch(all_[12], "fifty", metric="publishers", topic="containers/50/#")
        whole = {"hubs": 16, "complete": True}
        wait_for_report(root, "sensors", 1200, high=1200, low=1200, **whole)
        wait_for_report(leaf, "roughly", 1200, **whole)
        wait_for_report(leaf, "sure", 480, high=480, low=480, **whole)
        wait_for_report(all_[7], "readers", 300, high=300, low=300, **whole)
        wait_for_report(all_[12], "fifty", 20, high=20, low=20, **whole)

        for client in publishers[:400] + subscribers[:100]:
            client.__exit__()
        wait_for_report(root, "sensors", 800, **whole)
        wait_for_report(all_[7], "readers", 200, **whole)
        report = wait_for_report(leaf, "roughly", 800, **whole)
        assert report["high"] - report["low"] <= 200

        all_[1].kill()  # of those behind it, the two links across reach all
        wait_for_report(root, "sensors", 750, hubs=15, unreachable=1, complete=False)


def test_a_report_says_what_is_unreachable_until_it_is_back_or_forgotten(hubs):
    truck, depot, office = hubs("truck", "depot", "office")
    with Proxy(depot) as wire, Socket(truck) as sensor:
        link(truck, wire, out=["t/#"])
        link(depot, office, "up", out=["t/#"])
        sensor.publish("t/1", [1])
        for hub in (office, depot):
            watch(hub, "w", metric="publishers", topic="t/#")
        wait_for_report(office, "w", 1, hubs=3, complete=True)

        wire.cut()
        wait_for_report(office, "w", 0, hubs=2, unreachable=1, complete=False)
        depot.crash_and_restart()
        wait_for_report(depot, "w", 0, hubs=2, unreachable=1, unreachable_links=["truck"])
        with Client(depot) as client:
            client.subscribe("$weir/watch/w")
            assert json.loads(client.receive().payload)["complete"] is False

        wire.mend()
        wait_for_report(office, "w", 1, hubs=3, complete=True)
        wire.cut()
        wait_for_report(office, "w", 0, complete=False)
        [peer] = depot.succeed("GET", "/v1/peers").json["items"]
        depot.succeed("DELETE", f"/v1/peers/{peer['id']}")
        wait_for_report(office, "w", 0, hubs=2, complete=True)


def test_a_watch_sees_over_a_border_only_what_the_link_and_its_party_may(hubs):
    truck, office = hubs("truck", "office")
    office.add_party("fleet", "fleet/#")
    office.declare("cabs", owner="fleet", topic="fleet/7/cab/{device}", personal=True)
    filters = {"publish": ["fleet/7/#"], "subscribe": ["fleet/7/orders/#", "fleet/7/cab/#"]}
    terms = {"username": "t7", "deny": ["fleet/7/secret/#"]} | filters
    token = office.succeed("POST", "/v1/parties/fleet/tokens", terms).json["token"]
    way = link(truck, office, username="t7", password=token, prefix="fleet/7", **BOTH_WAYS)
    driver = truck.add_party("driver", "orders/#")
    topics = ["other/x", "fleet/8/x", "fleet/7/secret/x", "fleet/7/cab/x", "fleet/7/load/x"]
    with contextlib.ExitStack() as stack:
        for topic in [*topics, "fleet/7/orders/x"]:
            stack.enter_context(Socket(office)).publish(topic, [{"n": 1}])

        def counts(name, count, token=None, **document):
            watch(truck, name, token, metric="publishers", topic="#", **document)
            wait_for_report(truck, name, count, token, hubs=2, complete=True)

        counts("clients", 2)
        counts("content", 1, where="n = 1")
        counts("own", 1, driver)
        way.change(personal=True)
        wait_for_report(truck, "clients", 3, hubs=2)
        way.change(in_=["orders/#"], out=["load/#"])
        wait_for_report(truck, "clients", 2, hubs=2)


def test_rates_count_a_message_where_it_is_published_and_where_it_is_delivered(hubs):
    truck, office = hubs("truck", "office")
    link(truck, office, out=["t/#"])
    for metric in ("publish_rate", "delivery_rate"):
        watch(office, metric, metric=metric, topic="t/#", window="1s")
        wait_for_report(office, metric, 0, hubs=2)
    with Socket(office) as one, Socket(truck) as other:
        for client in (one, other):
            client.subscribe("t/#", 0)
        send(truck, "t/x", 50)
        wait_for_numbers(office, "t", 50)
        for metric in ("publish_rate", "delivery_rate"):
            wait_until(lambda m=metric: office.value(f"SELECT max(high) > 0 FROM {m}"), metric)
            wait_for_report(office, metric, 0)
    assert report_of(office, "publish_rate")["complete"]
    assert office.value("SELECT max(high) FROM publish_rate") <= 50


def test_why_names_the_links_that_carry_a_topic(hubs):
    near, far = hubs("near", "far", flags=NO_STREAMS)
    far.declare("a", topic="a/#")
    way = link(near, far, out=["a/#", "b/#"], in_=["c/#"])
    wait_until(lambda: "the link far" not in near.run("why", "b/1").stdout, "its wants")
    assert "the link far, connected" in near.run("why", "a/1").stdout
    assert "the link far can bring it" in near.run("why", "c/1").stdout
    far.stop()
    way.down()
    assert "the link far, absent, and gets them later" in near.restart().run("why", "a/1").stdout


def test_of_two_retained_messages_the_newer_holds_once_hubs_are_linked(hubs):
    pair = hubs("a", "b")
    for hub, payload in zip(pair, ("old", "new"), strict=True):
        with Client(hub) as client:
            client.publish("x/1", payload, retain=True)
    way = link(*pair, **BOTH_WAYS)
    way.until(lambda status: status["sent"] == status["received"] == 1)
    for hub in pair:
        with Client(hub) as client:
            client.subscribe("x/1")
            assert client.receive().payload == b"new"


def test_a_sum_is_not_complete_while_a_hub_does_not_store_its_own_devices(hubs):
    [truck] = hubs("truck", flags=NO_STREAMS)
    [office] = hubs("office")
    link(truck, office, out=["t/#"])
    watch(office, "w", metric="sum", value="n", topic="t/#")
    wait_for_report(office, "w", 0, hubs=2, complete=True)
    with Socket(truck) as sensor:
        sensor.publish("t/1", [{"n": 1}])
        wait_for_report(office, "w", 0, hubs=2, complete=False)
        truck.declare("t", topic="t/{device}")
        sensor.publish("t/1", [{"n": 2}])
        wait_for_report(office, "w", 2, hubs=2, complete=True)


def test_a_feed_that_can_bring_nothing_is_warned_of(hubs):
    provider, consumer = hubs("provider", "consumer")
    deal = Deal(provider)
    login = {"username": deal.consumer.name, "password": deal.consumer.token}
    way = link(consumer, provider, in_=["$weir/feed/study/#"], **login)
    way.until(lambda status: '"study"' in "".join(status.get("warnings", [])))
    deal.agree("study")
    way.until(lambda status: "warnings" not in status)
    assert "warnings" not in watch(consumer, "right", metric="publishers", contract="study")
    [warning] = watch(consumer, "wrong", metric="publishers", contract="stdy")["warnings"]
    assert "no such contract" in warning
    deal.provider.do("suspend", "study")
    way.until(lambda status: "warnings" in status)
