"""Models: what they learn, when, from what, and the forecasts that they give."""

import math
import random
from datetime import UTC, datetime, timedelta

import pytest

from computing import apply, put, status_of
from deals import Deal, Party, unique
from hub import wait_until

START = datetime(2026, 1, 5, tzinfo=UTC)


def at(minutes):
    return (START + timedelta(minutes=minutes)).isoformat().replace("+00:00", "Z")


def readings(values, first=0, field="v"):
    return [{"ts": at(first + i), field: value} for i, value in enumerate(values)]


def stream_of(hub, token=None, **devices):
    name = unique("raw")
    hub.declare(name, token, fields={"v": "float"})
    for device, values in devices.items():
        hub.post(name, readings(values), device, token)
    return name


def awaited(hub, name, condition, token=None):
    return wait_until(lambda: condition(s := status_of(hub, "model", name, token)) and s, name)


def tried(hub, name=None, token=None, **document):
    """The status of a new model, once it has been fitted or has failed."""
    name = name or unique("model")
    apply(hub, "model", name, token, **{"method": "kmeans"} | document)
    return awaited(hub, name, lambda status: "fitted" in status or "fit_error" in status, token)


def forecaster(stream, **keys):
    query = f"SELECT ts, device, v FROM {stream}"
    return {"method": "regression", "input": stream, "field": "v", "query": query} | keys


def two_clusters(seed, low=20, high=70):
    noise = random.Random(seed)
    values = [noise.gauss(low, 3) for _ in range(300)] + [noise.gauss(high, 5) for _ in range(700)]
    noise.shuffle(values)
    return values


def wave(count, first=0):
    return [50 + 10 * math.sin((first + i) / 7) for i in range(count)]


def test_kmeans_recovers_two_clusters_in_any_order_of_rows(shared_hub):
    stream = stream_of(shared_hub, a=two_clusters(1))
    status = tried(shared_hub, query=f"SELECT v FROM {stream} ORDER BY ts", seed=7)

    [group] = status["groups"]
    assert group["centres"] == pytest.approx([20, 70], abs=0.6)
    assert (group["sizes"], group["boundaries"]) == ([300, 700], [sum(group["centres"]) / 2])
    assert (status["rows"], status["tables"]) == (1000, [stream])
    fives = [
        tried(shared_hub, query=f"SELECT v FROM {stream} ORDER BY {order}", clusters=5, seed=7)
        for order in ("ts", "v DESC")
    ]
    assert fives[0]["groups"] == fives[1]["groups"]


def test_rules_get_the_nearest_group_that_had_enough_rows(shared_hub):
    stream, model, rule = stream_of(shared_hub), unique("model"), unique("rule")
    # Tokyo's 09:00 and 11:00. Each device has two values at each time, and "rare" has few rows.
    for device, first, low, count in [("a", 0, 10, 20), ("a", 120, 30, 20), ("rare", 0, 12, 2)]:
        shared_hub.post(stream, readings([low, low + 100] * count, first), device)
    status = tried(
        shared_hub,
        model,
        query=f"SELECT ts, device, v FROM {stream}",
        clusters=["low", "high"],
        per=["device", "hour"],
        slot="90m",
        zone="Asia/Tokyo",
    )
    assert [(group.get("device"), group.get("hours")) for group in status["groups"]] == [
        (device, hours) for device in (None, "a") for hours in (None, "09:00-10:30", "10:30-12:00")
    ]

    fields = {"low": f"centre('{model}', 'low')", "edge": f"boundary('{model}', 'low', '2')"}
    apply(shared_hub, "rule", rule, input=stream, when="v > 0", each=True, fields=fields)
    for device in ("a", "rare"):
        times = [1440, 1440 + 120, 1440 + 600]
        shared_hub.post(stream, [{"ts": at(time), "v": 1} for time in times], device)
    sql = f"SELECT low, edge - low FROM {rule} ORDER BY device, ts"
    rows = wait_until(lambda: len(found := shared_hub.sql(sql)) == 6 and found)
    assert [low for low, _ in rows] == pytest.approx([10, 30, 20, 224 / 22, 30, 824 / 42])
    assert [half for _, half in rows] == pytest.approx([50] * 6)


def test_it_is_refitted_and_a_failure_keeps_the_last_fit(shared_hub):
    stream, model = stream_of(shared_hub), unique("model")
    query = f"SELECT v FROM {stream} WHERE (SELECT min(v) FROM {stream}) >= 0"
    status = tried(shared_hub, model, query=query, every="1s")
    assert status["fit_error"] == "the query gives no rows" and "fitted" not in status
    assert "could not be fitted" in status["warnings"][0]

    shared_hub.post(stream, readings([1, 9]))
    assert "fit_error" not in awaited(shared_hub, model, lambda status: status.get("rows") == 2)
    shared_hub.post(stream, readings([3], 10))
    awaited(shared_hub, model, lambda status: status["rows"] == 3)
    shared_hub.post(stream, readings([-1], 20))
    status = awaited(shared_hub, model, lambda status: "fit_error" in status)
    assert status["groups"][0]["centres"] == [2, 9]

    # Two centres would mean nothing to a model of three.
    status = tried(shared_hub, model, query=query, clusters=3)
    assert "fitted" not in status
    shared_hub.succeed("DELETE", f"/v1/models/{model}")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"query": "SELEC 1"}, "syntax error"),
        ({"query": "SELECT 1 AS a, 2 AS b"}, '"field" must name one'),
        ({"query": "SELECT 1 AS a", "field": "b"}, 'a column "b"'),
        ({"query": "SELECT 'x' AS a"}, "must hold numbers"),
        ({"query": "SELECT 1 AS a", "per": "device"}, 'a column "device"'),
        ({"query": "SELECT 1 AS a, 2 AS ts", "per": "hour"}, "must hold times"),
        ({"query": "SELECT 1 FROM range(9)"}, "fewer than 2 distinct values"),
        ({"query": "SELECT 'nan'::DOUBLE"}, "no rows without a NULL"),
        ({"query": "SELECT range % 9 FROM range(1000001)"}, "over 1000000 rows"),
        ({"query": "SELECT epoch(ts) FROM audit"}, '"audit" is neither'),
        (
            {"query": "SELECT range AS device, 1 FROM range(10000)", "per": "device"}
            | {"clusters": 1, "min_rows": 1},
            "over 10000 groups",
        ),
    ],
)
def test_a_fit_that_fails_says_why(shared_hub, keys, words):
    model = unique("model")
    assert words in tried(shared_hub, model, **keys)["fit_error"]
    shared_hub.succeed("DELETE", f"/v1/models/{model}")


def test_a_forecast_follows_a_wave_and_survives_a_crash(hub):
    stream = stream_of(hub, a=wave(300), few=wave(12))
    status = tried(hub, "soon", **forecaster(stream, ahead="5m", step="1m", lags=2))
    assert [group.get("device") for group in status["groups"]] == [None, "a"]
    errors = status["held_out"]
    assert errors["forecast"]["mae"] < 0.1 and errors["last_value"]["mae"] > 4

    hub.post(stream, readings(wave(10, 300), 300), "a")
    hub.post(stream, [*readings(wave(10, 300), 300), {"ts": at(310), "v": None}], "new")
    wait_until(lambda: hub.value("SELECT count(*) FROM soon") == 20)
    hub.crash_and_restart()
    again = status_of(hub, "model", "soon")
    assert [again[key] for key in ("fitted", "groups")] == [status["fitted"], status["groups"]]
    next_fit, fitted = (datetime.fromisoformat(again[key]) for key in ("next_fit", "fitted"))
    assert next_fit - fitted == timedelta(days=1)

    hub.post(stream, readings(wave(10, 310), 310), "a")
    wait_until(lambda: hub.value("SELECT count(*) FROM soon") >= 30)
    for device, count in [("a", 20), ("new", 10)]:
        sql = f"SELECT ts, forecast_for, forecast FROM soon WHERE device = '{device}' ORDER BY ts"
        rows = hub.sql(sql)
        assert [row[:2] for row in rows] == [[at(300 + i), at(305 + i)] for i in range(count)]
        # The first has no earlier value to go by.
        assert [row[2] for row in rows[1:]] == pytest.approx(wave(count - 1, 306), abs=0.3)


def test_a_forecast_needs_a_numeric_field(shared_hub):
    stream = stream_of(shared_hub)
    reply = put(shared_hub, "model", "wrong", **forecaster(stream, ahead="5m", field="w"))
    assert reply.status == 400 and 'no numeric field "w"' in reply.detail


def test_its_query_has_only_its_owners_rights_and_is_on_record(shared_hub):
    owner, other = Party.add(shared_hub, "owner"), Party.add(shared_hub, "other")
    stream, model = stream_of(shared_hub, owner.token, a=[1, 9]), unique("model")
    query = f"SELECT v FROM {stream}"

    assert "does not exist" in tried(shared_hub, query=query, owner=other.name)["fit_error"]
    assert tried(shared_hub, model, owner.token, query=query)["rows"] == 2
    assert other.request("GET", f"/v1/models/{model}").status == 404
    entries = f'SELECT party, action, resource FROM audit WHERE detail LIKE \'%"model":"{model}"%\''
    assert owner.sql(entries) == [[owner.name, "query", f"stream/{stream}"]]

    policy = {"effect": "deny", "actions": "query", "resources": f"stream/{stream}"}
    owner.succeed("PUT", f"/v1/policies/{unique('no')}", policy)
    assert "denies" in tried(shared_hub, token=owner.token, query=query)["fit_error"]


def test_a_contract_must_allow_derivation(shared_hub):
    deal, model = Deal(shared_hub), unique("model")
    token = deal.consumer.token
    deal.post("a", *readings(wave(60), field="temp"))
    contract = deal.agree(history="all")
    query = f"SELECT temp FROM {contract}"
    assert "not allow derivation" in tried(shared_hub, model, token, query=query)["fit_error"]

    deal.agree(contract, history="all", rights={"derivation": True})
    assert awaited(shared_hub, model, lambda status: "fitted" in status, token)["rows"] == 60
    own = stream_of(shared_hub, token)
    elsewhere = forecaster(own, ahead="1m", query=f"SELECT ts, device, temp AS v FROM {contract}")
    assert "under a contract" in tried(shared_hub, token=token, **elsewhere)["fit_error"]

    deal.agree(contract, history="all")
    assert "fitted" not in status_of(shared_hub, "model", model, token)


def test_personal_readings_are_neither_pooled_nor_carried_elsewhere(shared_hub):
    stream, pooled = stream_of(shared_hub, a=wave(60), b=wave(5)), unique("model")
    assert "fitted" in tried(shared_hub, pooled, query=f"SELECT v FROM {stream}")

    shared_hub.declare(stream, fields={"v": "float"}, personal=True)
    status = awaited(shared_hub, pooled, lambda status: "fit_error" in status)
    assert "per: device" in status["fit_error"] and "fitted" not in status
    for document in [
        {"query": f"SELECT device, v FROM {stream}", "per": "device"},
        forecaster(stream, ahead="1m"),
    ]:
        assert [group.get("device") for group in tried(shared_hub, **document)["groups"]] == ["a"]
    elsewhere = forecaster(stream, ahead="1m", input=stream_of(shared_hub))
    assert "which is personal" in tried(shared_hub, **elsewhere)["fit_error"]


def test_a_fit_goes_with_the_stream_that_it_was_learnt_from(shared_hub):
    stream, model = stream_of(shared_hub, a=[1, 9]), unique("model")
    assert "fitted" in tried(shared_hub, model, query=f"SELECT v FROM {stream}")
    shared_hub.succeed("DELETE", f"/v1/streams/{stream}")
    assert "fitted" not in status_of(shared_hub, "model", model)
