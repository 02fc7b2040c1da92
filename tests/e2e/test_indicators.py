"""Indicators, the topology, peers and notes."""

import json
from contextlib import ExitStack
from urllib.parse import quote
from xml.etree import ElementTree

import pytest

from deals import Party
from hub import wait_until
from linking import Proxy, link
from peer import Mosquitto
from trail import entries, pick
from wire import Socket

GRAPHML = {"g": "http://graphml.graphdrawing.org/xmlns"}


@pytest.fixture
def join():
    """Connects a client that has published on some topics, and subscribes to some filters."""
    with ExitStack() as stack:

        def add(hub, name, publishes=(), subscribes=(), login=None):
            client = stack.enter_context(Socket(hub, login, name=name))
            for topic in publishes:
                assert client.publish(topic, [{}]) == [0]
            for topic in subscribes:
                client.subscribe(topic, 0)

        yield add


def indicators(hub, which, topic="#", token=None):
    return hub.succeed("GET", f"/v1/indicators/{which}?topic={quote(topic)}", token=token).json


def topics(hub, topic="#", token=None):
    items = indicators(hub, "topics", topic, token)["items"]
    return pick(items, "topic", "publishers", "subscribers")


def edges(hub, token=None):
    found = hub.succeed("GET", "/v1/topology", token=token).json
    names = {each["id"]: each.get("name", each["kind"]) for each in found["hubs"]}
    return sorted(
        (names[each["from"]], each["name"], names[each["to"]], each["connected"])
        for each in found["links"]
    )


def test_shares_on_one_hub(hub, join):
    join(hub, "both", publishes=["a/1", "a/2"])
    join(hub, "one", publishes=["a/1"])
    join(hub, "wide", subscribes=["a/#", "+/1"])
    join(hub, "narrow", subscribes=["a/1", "b"])
    reply = hub.succeed("GET", "/v1/indicators/topics").json
    assert pick([reply], "complete", "cut", "hubs", "unreachable") == [(True, False, 1, 0)]
    assert reply["items"] == [
        {"topic": "a/1", "publishers": 2, "subscribers": 2, "share_of_all_demand": 0.5},
        {"topic": "a/2", "publishers": 1, "subscribers": 1, "share_of_all_demand": 0.25},
        {"topic": "b", "publishers": 0, "subscribers": 1, "share_of_all_demand": 0.25},
    ]
    publishers = indicators(hub, "publishers")["items"]
    assert pick(publishers, "client", "party", "subscribers") == [
        ("both", "admin", 2),
        ("one", "admin", 2),
    ]
    assert pick(publishers[0]["topics"], "topic", "share_of_supply") == [("a/1", 0.5), ("a/2", 1)]
    [_, wide] = indicators(hub, "subscribers")["items"]
    assert (wide["publishers_low"], wide["publishers_high"]) == (2, 2)
    assert pick(wide["topics"], "topic", "share_of_demand") == [("a/1", 0.5), ("a/2", 1)]
    assert topics(hub, "+/2") == [("a/2", 1, 1)]

    assert hub.run("network", "topics", "b").stdout.splitlines()[2].split() == [
        "b",
        "0",
        "1",
        "1.0",
    ]
    rows = [line.split() for line in hub.run("network", "publishers").stdout.splitlines()]
    assert rows[3] == ["both", "admin", "a/2", "1", "1.0"]
    printed = hub.run("network", "subscribers", "--format", "json").stdout
    assert json.loads(printed) == indicators(hub, "subscribers")


def test_a_party_is_told_only_of_its_own_topics_and_clients(shared_hub, join):
    ours, theirs = Party.add(shared_hub, "depot"), Party.add(shared_hub, "rival")
    join(shared_hub, "ours", [f"{ours.name}/a", f"{ours.name}/secret"], login=ours.login)
    join(shared_hub, "theirs", [f"{theirs.name}/a"], ["#"], theirs.login)
    join(shared_hub, "admins", [f"{ours.name}/a"], ["#"])
    policy = {"effect": "deny", "resources": "topic/+/secret", "parties": ours.name}
    ours.succeed("PUT", "/v1/policies/secrets", policy)
    assert topics(shared_hub, token=ours.token) == [(f"{ours.name}/a", 2, 1)]
    assert topics(shared_hub, f"{theirs.name}/#", ours.token) == []
    [publisher] = indicators(shared_hub, "publishers", token=ours.token)["items"]
    assert pick(publisher["topics"], "topic", "share_of_supply") == [(f"{ours.name}/a", 0.5)]
    assert indicators(shared_hub, "subscribers", token=ours.token)["items"] == []

    ours.succeed("PUT", "/v1/policies/secrets", {"effect": "deny", "resources": "hub/*"})
    for path in ("indicators/topics", "topology", "peers"):
        assert ours.request("GET", f"/v1/{path}").status == 403


def test_wrong_requests_are_refused(shared_hub):
    for path, words in [
        ("indicators/topics?topic=a/%23/b", '"topic"'),
        ("indicators/publishers?topic=$weir/feed/%23", '"topic"'),
        ("topology?topic=", '"topic"'),
        ("topology?format=dot", "json or graphml"),
        ("notes?since=yesterday", "since"),
    ]:
        reply = shared_hub.request("GET", f"/v1/{path}")
        assert (reply.status, words in reply.detail) == (400, True), path
    assert "not" in shared_hub.run("network", "hubs", status=2).stderr
    assert "only" in shared_hub.run("network", "topics", "--format", "graphml", status=2).stderr


def test_three_hubs_with_a_prefix_and_an_outage(hubs, join):
    truck, depot, office = hubs("truck", "depot", "office")
    with Proxy(depot) as radio:
        uplink = link(truck, radio, "up", out=["cargo/#"], prefix="t1/")
        link(depot, office, "up", out=["t1/#"])
        join(truck, "sensor", publishes=["cargo/temp", "cargo/door", "cab/radio"])
        join(depot, "probe", publishes=["t1/cargo/temp"])
        join(depot, "screen", subscribes=["t1/cargo/door"])
        join(office, "desk", subscribes=["+/cargo/#"])
        assert topics(office) == [("t1/cargo/door", 1, 2), ("t1/cargo/temp", 2, 1)]
        [sensor] = indicators(truck, "publishers")["items"]
        assert sensor["subscribers"] == 2
        assert pick(sensor["topics"], "topic", "subscribers", "share_of_supply") == [
            ("cab/radio", 0, 1),
            ("cargo/door", 2, 1),
            ("cargo/temp", 1, 0.5),
        ]
        [desk] = indicators(office, "subscribers")["items"]
        assert (desk["publishers_low"], desk["publishers_high"]) == (2, 3)
        for hub in (truck, depot, office):
            assert edges(hub) == [("depot", "up", "office", True), ("truck", "up", "depot", True)]

        radio.cut()
        uplink.down()
        wait_until(lambda: ("truck", "up", "depot", False) in edges(office))
        reply = indicators(office, "topics")
        assert pick([reply], "complete", "hubs", "unreachable") == [(False, 2, 1)]
        shown = office.run("network", "topology")
        assert ["up", "truck", "depot", "false"] in map(str.split, shown.stdout.splitlines())
        assert "did not answer" in shown.stderr
        assert (truck.metric("links"), truck.metric("links_down")) == (1, 1)
        assert depot.metric("links_down") == 0


def test_a_border_lets_through_only_its_partys_topics_and_no_clients_name(hubs, join):
    carrier, office, branch = hubs("carrier", "office", "branch")
    token = office.add_party("carrier", "freight/#")
    link(carrier, office, "up", username="carrier", password=token, out=["#"], in_=["#"])
    link(branch, office, "payroll", out=["wages/#"])
    join(office, "clerk", publishes=["freight/orders", "wages/june"], subscribes=["#"])
    join(carrier, "driver", subscribes=["#"])
    assert topics(carrier) == [("freight/orders", 1, 2)]
    assert edges(carrier) == edges(office, token) == [("carrier", "up", "office", True)]
    assert len(edges(office)) == 2
    for which in ("publishers", "subscribers"):
        assert "clerk" not in json.dumps(indicators(carrier, which))


def test_the_topology_as_graphml(hubs, tmp_path):
    depot, office = hubs("depot", "office")
    with Mosquitto(tmp_path, "allow_anonymous true") as old:
        link(depot, office, "up", out=["#"])
        link(depot, old, "bridge", in_=["#"])
        reply = office.succeed("GET", "/v1/topology?format=graphml")
        accepted = office.succeed("GET", "/v1/topology", Accept="application/graphml+xml")
        printed = office.run("network", "topology", "--format", "graphml").stdout
    assert reply.headers["Content-Type"] == "application/graphml+xml"
    assert reply.body == accepted.body == printed.encode()
    root = ElementTree.fromstring(reply.body)
    keys = {key.get("id"): key for key in root.findall("g:key", GRAPHML)}

    def data(element):
        found = {keys[each.get("key")]: each.text for each in element.findall("g:data", GRAPHML)}
        assert all(element.tag.endswith("}" + key.get("for")) for key in found)
        return {key.get("attr.name"): text for key, text in found.items()}

    [graph] = root.findall("g:graph", GRAPHML)
    assert data(graph) == {"complete": "true", "unreachable": "0"}
    nodes = {node.get("id"): data(node) for node in graph.findall("g:node", GRAPHML)}
    found = {
        data(edge)["name"]: (nodes[edge.get("source")]["name"], nodes[edge.get("target")])
        for edge in graph.findall("g:edge", GRAPHML)
    }
    assert found == {
        "up": ("depot", {"name": "office", "kind": "weir", "answered": "true"}),
        "bridge": ("depot", {"kind": "broker", "answered": "false"}),
    }


def test_a_peer_that_has_gone_for_good_is_forgotten(hubs):
    truck, depot = hubs("truck", "depot")
    token, rival = depot.add_party("carrier", "freight/#"), depot.add_party("rival", "r/#")
    link(truck, depot, "up", username="carrier", password=token, out=["freight/#"])
    truck.stop()

    def peers(token=None):
        return depot.succeed("GET", "/v1/peers", token=token).json["items"]

    wait_until(lambda: not peers()[0]["connected"])
    [peer] = peers(token)
    assert peers(rival) == []
    assert depot.request("DELETE", f"/v1/peers/{peer['id']}", token=rival).status == 404
    row = depot.run("get", "peers").stdout.splitlines()[2].split()
    assert row[:5] == [peer["id"], "truck", "up", "carrier", "false"]
    assert not indicators(depot, "topics")["complete"]
    depot.run("delete", "peer", peer["id"])
    assert peers() == []
    assert indicators(depot, "topics")["complete"]
    assert pick(entries(depot, resource="hub/peers"), "party", "action", "outcome", "id") == [
        ("rival", "delete", "failed", None),
        ("admin", "delete", "ok", peer["id"]),
    ]


def test_notes_are_kept_in_order_of_time_and_for_their_owner(hub):
    ours, theirs = Party.add(hub, "depot"), Party.add(hub, "rival")
    text = '=1+1 <b>"Ausfall"</b>\nline two'
    outage = {"at": "2020-03-01T10:00:00Z", "until": "2020-03-01T12:00:00Z", "text": text}
    ours.succeed("PUT", "/v1/notes/outage", outage | {"link": "up", "topic": "a/#"})
    ours.succeed("PUT", "/v1/notes/zeal", {"at": "2020-03-01T10:30:00+01:00", "text": "before"})
    posted = ours.succeed("POST", "/v1/notes", {"text": "now"})
    name, at = posted.json["name"], posted.json["at"]
    assert posted.status == 201
    hub.restart()
    assert ours.succeed("PUT", f"/v1/notes/{name}", {"text": "edited"}).json["at"] == at

    def listed(query=""):
        return [note["text"] for note in ours.succeed("GET", f"/v1/notes{query}").json["items"]]

    assert listed() == ["before", text, "edited"]
    assert listed("?since=2020-03-01T11:00:00Z&until=2021-01-01") == [text]
    assert listed("?until=2020-03-01T10:00:00Z") == ["before"]
    assert listed("?since=1h") == ["edited"]
    assert theirs.succeed("GET", "/v1/notes").json["items"] == []
    assert pick(entries(hub, resource=f"note/{name}"), "action") == [("write",)] * 2
    theirs.succeed("PUT", "/v1/policies/quiet", {"effect": "deny", "resources": "note/*"})
    assert theirs.request("POST", "/v1/notes", {"text": "x"}).status == 403


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"text": None}, "text"),
        ({"text": " "}, "must say something"),
        ({"text": "x" * 4097}, "4096 bytes"),
        ({"at": "noon"}, "must be a time"),
        ({"until": "2001-01-01"}, 'before "at"'),
        ({"topic": "a/#/b"}, "topic: "),
        ({"watch": "No Name"}, "watch: "),
    ],
)
def test_a_wrong_note_is_refused(shared_hub, keys, words):
    reply = shared_hub.request("POST", "/v1/notes", {"text": "outage"} | keys)
    assert (reply.status, words in reply.detail) == (400, True), reply.detail
