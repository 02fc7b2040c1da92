"""A party never receives, queries or overwrites another's data."""

import pytest

from hub import OPEN_ROUTES, PATIENCE
from wire import VERSIONS, Client, Socket

NOBODY = (None, None)
NOT_AUTHORIZED = 0x87


@pytest.fixture(scope="module")
def logins(shared_hub):
    logins = {name: (name, shared_hub.add_party(name, f"{name}/#")) for name in ["ann", "bob"]}
    for name, login in logins.items():
        shared_hub.publish(f"{name}/meter", {"secret": name}, "broken", login=login)
    shared_hub.flush()
    return logins


@pytest.mark.parametrize(
    ("version", "refusals"), list(zip(VERSIONS, [(5, 4), (0x87, 0x86)], strict=True))
)
def test_mqtt_needs_a_token(shared_hub, logins, version, refusals):
    with Client(shared_hub, NOBODY, version) as nobody:
        assert nobody.result == refusals[0]
    with Client(shared_hub, ("ann", logins["bob"][1]), version) as impostor:
        assert impostor.result == refusals[1]


def test_http_needs_a_token_everywhere_but_health_the_console_and_its_description(shared_hub):
    paths = shared_hub.succeed("GET", "/v1/openapi.json", token="").json["paths"]
    assert len(paths) > 10
    for path, methods in paths.items():
        expected = OPEN_ROUTES.get(path, 401)
        for method in methods:
            for token in ["", "weir_wrong"]:
                filled = path.format(name="admin", id="t2", key="a")
                reply = shared_hub.request(method.upper(), filled, token=token)
                assert reply.status == expected, (method, path)


def test_a_party_hears_and_speaks_only_on_its_topics(shared_hub, logins):
    hub = shared_hub
    with Client(hub, logins["ann"]) as ann, Client(hub) as admin, Socket(hub, logins["bob"]) as bob:
        assert ann.subscribe("bob/#") == NOT_AUTHORIZED
        assert (
            ann.subscribe("#") == ann.subscribe("$weir/stream/#") == admin.subscribe("+/live") == 1
        )
        assert bob.publish("ann/live", [{"forged": 1}]) == [NOT_AUTHORIZED]
        assert bob.publish("unowned/live", [{}]) == [NOT_AUTHORIZED]
        assert bob.publish("bob/live", [{}]) == [0]
        hub.flush()
        ann.publish("ann/live", "{}")
        assert [ann.receive().topic for _ in range(2)] == ["ann/live", "$weir/stream/ann/live"]
        assert [admin.receive().topic for _ in range(2)] == ["bob/live", "ann/live"]


def test_a_party_queries_only_its_tables(shared_hub, logins):
    token = logins["ann"][1]
    endings = ["", "_day", "_hour", "_minute", "_rejects"]
    assert shared_hub.sql("SHOW TABLES", token) == [[f"ann{ending}"] for ending in endings]
    assert shared_hub.value("SELECT max(secret) FROM ann", token) == "ann"
    assert shared_hub.value("SELECT max(secret) FROM bob") == "bob"
    for number in range(len(endings)):
        assert "bob" not in str(shared_hub.sql(f"FROM weir_scan({number})", token))
    for sql in [
        "FROM bob",
        "FROM bob_rejects",
        "FROM query_table('b' || 'ob')",
        f"FROM weir_scan({len(endings)})",
    ]:
        assert shared_hub.query(sql, token).status == 400, sql
    assert "bob" not in shared_hub.query("FROM bo", token).detail


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/v1/streams/bob", None, 404),
        ("DELETE", "/v1/streams/bob", None, 404),
        ("PUT", "/v1/streams/bob", {}, 409),
        ("POST", "/v1/streams/bob/readings", {"secret": "forged"}, 409),
        ("PUT", "/v1/streams/spy", {"topic": "bob/#"}, 403),
        ("PUT", "/v1/streams/spy", {"topic": "#"}, 403),
        ("PUT", "/v1/streams/spy", {"owner": "bob"}, 403),
        ("PUT", "/v1/streams/bob_rejects", {}, 400),
        ("GET", "/v1/parties/bob", None, 404),
        ("PUT", "/v1/parties/ann", {"topics": ["more/#"]}, 403),
        ("PUT", "/v1/parties/eve", {}, 403),
        ("DELETE", "/v1/parties/ann", None, 403),
        ("POST", "/v1/parties/bob/tokens", None, 404),
        ("POST", "/v1/parties/admin/tokens", None, 404),
        ("POST", "/v1/parties/ann/tokens", {"publish": ["bob/x"]}, 400),
        ("POST", "/v1/parties/ann/tokens", {"username": "bob", "certificate": True}, 403),
        ("POST", "/v1/parties/ann/tokens", {"password": "$6$a$b"}, 400),
        ("POST", "/v1/parties/ann/mosquitto", {"passwords": ""}, 403),
        ("GET", "/v1/parties/bob/tokens", None, 404),
        ("GET", "/v1/credentials", None, 404),
        ("GET", "/metrics", None, 403),
    ],
)
def test_what_is_anothers_is_refused(shared_hub, logins, method, path, body, status):
    reply = shared_hub.request(method, path, body, logins["ann"][1])
    assert reply.status == status
    assert reply.detail


def test_lists_show_only_a_partys_own(shared_hub, logins):
    for kinds in ["parties", "streams"]:
        items = shared_hub.succeed("GET", f"/v1/{kinds}", token=logins["ann"][1]).json["items"]
        assert [item["name"] for item in items] == ["ann"]


@pytest.mark.parametrize("topic", ["ann/x", "+/x", "#", "ann"])
def test_no_two_parties_own_overlapping_topics(shared_hub, logins, topic):
    reply = shared_hub.request("PUT", "/v1/parties/eve", {"topics": [topic]})
    assert reply.status == 409
    assert '"ann"' in reply.detail


def test_tokens_are_stored_only_as_hashes(shared_hub, logins):
    secret = logins["ann"][1].encode()
    for path in shared_hub.data.rglob("*"):
        assert path.is_dir() or secret not in path.read_bytes(), path
    assert (shared_hub.data / "admin.token").stat().st_mode & 0o777 == 0o600


def test_a_topic_handed_on_does_not_hand_over_its_past(hub):
    old = hub.add_party("old", "site/#")
    hub.publish("site/a", {"n": 1}, login=("old", old))
    hub.succeed("PUT", "/v1/parties/old", {"topics": []})
    new = hub.add_party("new", "site/#")
    hub.publish("site/a", {"n": 2}, login=("new", new))
    hub.crash_and_restart()
    assert hub.sql("SELECT n FROM old_site", old) == [[1]]
    assert hub.sql("SELECT n FROM new_site", new) == [[2]]
    assert hub.request("PUT", "/v1/streams/old_site", {"owner": "new"}).status == 409


def test_deleting_a_party_ends_its_connections_and_tokens(hub):
    token = hub.add_party("ann", "ann/#")
    hub.declare("meters", token)
    assert "meters" in hub.request("DELETE", "/v1/parties/ann").detail
    hub.succeed("DELETE", "/v1/streams/meters")
    with Client(hub, ("ann", token), VERSIONS[0]) as ann:
        hub.succeed("DELETE", "/v1/parties/ann")
        assert ann.endings.get(timeout=PATIENCE) != 0
    hub.add_party("ann", "ann/#")
    assert hub.query("SELECT 1", token).status == 401
    assert hub.request("DELETE", "/v1/parties/admin").status == 409


def test_anonymous_clients_get_only_unowned_topics(new_hub):
    hub = new_hub.start("--anonymous")
    hub.add_party("ann", "ann/#")
    with Client(hub, NOBODY) as nobody:
        assert nobody.subscribe("ann/#") == nobody.subscribe("$weir/stream/#") == NOT_AUTHORIZED
        assert nobody.subscribe("#") == 1
        hub.publish("ann/a", {"n": 1})
        nobody.publish("ann/a", '{"n": 2}')
        nobody.publish("open/a", '{"n": 3}')
        assert nobody.receive().topic == "open/a"
    assert hub.sql("SELECT n FROM ann UNION ALL SELECT n FROM open") == [[1], [3]]
    assert hub.query("SELECT 1", token="").status == 401
