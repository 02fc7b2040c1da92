from watching import put_watch, watch


def test_history(hub):
    watch(hub, "w", metric="max", topic="a/#", value="temp * 2", where="x > 1")
    assert hub.sql("SELECT low, high, complete, hubs, unreachable FROM w") is not None
    assert hub.request("DELETE", "/v1/streams/w").status == 409
    watch(hub, "f", metric="publishers", contract="c")
    hub.restart()
    hub.succeed("DELETE", "/v1/watches/w")
    watch(hub, "w", metric="publishers", topic="a/#")
    assert hub.request("PUT", "/v1/rules/w", {"input": "f", "when": "high < 3"}).status == 409
    hub.succeed("PUT", "/v1/rules/r", {"input": "f", "when": "high < 3"})
    assert put_watch(hub, "r", metric="publishers", topic="a").status == 409
