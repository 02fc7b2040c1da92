"""`weir try` and POST /v1/try."""

import json
import select
import socket

import pytest

from deals import Deal, Party, unique
from endpoints import make_endpoints
from hub import wait_until
from trail import entries, pick

AVERAGE = {"kind": "process", "builtin": "moving_average", "with": {"field": "temp", "window": 2}}
FAULTY = """\
function process(reading)
  if reading.temp == 9 then error("too warm") end
  return {double = reading.temp * 2, label = "=a,b"}
end
"""


def minute(number):
    return f"2025-03-01T00:{number:02}:00Z"


def attempt(hub, document, token=None, **choices):
    return hub.request("POST", "/v1/try", {"document": document, **choices}, token)


def averages(hub, stream, token=None, **choices):
    reply = attempt(hub, AVERAGE | {"input": stream}, token, **choices)
    assert reply.status == 200, reply.body
    return [output["average"] for output in reply.json["outputs"]]


def run(hub, documents, *words, **options):
    return hub.run("try", "-f", "-", *words, input=json.dumps(documents), **options)


@pytest.fixture
def endpoint():
    yield from make_endpoints()


@pytest.fixture(scope="module")
def hub(shared_hub):
    """Its stream `trucks` is in two files and a tail."""
    shared_hub.declare("trucks", fields={"temp": "float"})
    for number, (device, temp) in enumerate([("a", 1), ("b", 5), ("a", 9), ("a", 3), ("b", 7)]):
        shared_hub.post("trucks", [{"ts": minute(number), "temp": temp}], device)
        if number in (1, 3):
            shared_hub.flush()
    return shared_hub


def test_each_trial_starts_afresh_and_keeps_nothing(hub):
    assert averages(hub, "trucks") == averages(hub, "trucks") == [1, 5, 5, 6, 6]
    assert hub.succeed("GET", "/v1/processes").json["items"] == []
    assert hub.request("GET", "/v1/streams/trial").status == 404


def test_readings_are_chosen_by_time_and_device(hub):
    assert averages(hub, "trucks", since=minute(1)) == [5, 9, 6, 6]
    assert averages(hub, "trucks", since=minute(2), until=minute(4)) == [9, 6]
    assert averages(hub, "trucks", since=minute(4)) == [7]
    assert averages(hub, "trucks", device="b") == [5, 6]
    assert averages(hub, "trucks", since="1h") == []


def test_the_table_has_outputs_errors_with_their_lines_and_counts(hub):
    document = {"kind": "process", "name": "twice", "input": "trucks", "lua": FAULTY}

    lines = run(hub, document, "--limit", 2).stdout.splitlines()

    assert sorted(lines[0].split()) == ["device", "double", "label", "ts"]
    assert [line.split()[:2] for line in lines[2:4]] == [[minute(0), "a"], [minute(1), "b"]]
    [error] = [line for line in lines if "too warm" in line]
    assert error.startswith(minute(2)) and "line 2" in error
    assert lines[-1] == "process twice: 5 readings, 4 outputs (2 shown), 1 error"


def test_other_formats_leave_standard_output_to_the_data(hub):
    document = AVERAGE | {"name": "mean", "input": "trucks"}

    csv, ndjson, whole = (
        run(hub, document, "--device", "b", "--format", name) for name in ("csv", "ndjson", "json")
    )

    assert csv.stdout == f"ts,device,average\n{minute(1)},b,5\n{minute(4)},b,6\n"
    assert csv.stderr == "process mean: 2 readings, 2 outputs, 0 errors\n"
    outputs = [json.loads(line) for line in ndjson.stdout.splitlines()]
    assert outputs == json.loads(whole.stdout)["outputs"]
    assert outputs[0] == {"ts": minute(1), "device": "b", "average": 5}


def test_each_process_and_rule_of_a_file_is_tried_or_the_named_one(hub):
    documents = [
        {"kind": "stream", "name": "ignored"},
        AVERAGE | {"name": "lost", "input": "absent"},
        {"kind": "rule", "name": "warm", "input": "trucks", "when": "temp > 8"},
    ]

    every = run(hub, documents, status=1)

    assert 'no stream "absent"' in every.stderr
    assert every.stdout.endswith("rule warm: 5 readings, 2 outputs, 0 errors\n")
    assert run(hub, documents, "warm").stdout == every.stdout.lstrip("\n")
    assert "no process or rule of that name" in run(hub, documents, "ignored", status=1).stderr
    assert "name of one" in run(hub, documents, "--format", "csv", status=1).stderr


def test_a_rule_is_ticked_where_nothing_came_and_calls_no_webhook(hub, endpoint):
    stream, hook = unique("vans"), endpoint().open()
    rule = {"kind": "rule", "input": stream, "when": "silent(20ms)", "notify": [hook.url]}

    def states():
        return [output["state"] for output in attempt(hub, rule).json["outputs"]]

    hub.post(stream, [{"temp": 1}], "a")
    assert wait_until(states) == ["raised"]
    hub.post(stream, [{"temp": 2}], "a")
    wait_until(lambda: states() == ["raised", "cleared", "raised"])
    assert hook.posts.empty()


def test_it_says_when_it_stops_at_a_bound(hub):
    stream = unique("many")
    hub.post(stream, [{"n": n} for n in range(1100)], "a")
    lua = "local all = {} for i = 1, 1000 do all[i] = {n = 1} end function process() return all end"

    result = run(hub, {"kind": "process", "input": stream, "lua": lua}, "--limit", 0)

    assert "stopped early, at the limit on outputs" in result.stdout
    assert 1000 <= int(result.stdout.split()[2]) < 1100


def test_a_party_runs_two_at_once_and_a_trial_ends_when_its_caller_leaves(hub):
    party, stream = Party.add(hub, "busy"), unique("slow")
    hub.post(stream, [{"n": n, "temp": 1} for n in range(3000)], "a", party.token)
    lua = "function process() while true do end end"
    endless = {"kind": "process", "input": stream, "lua": lua, "deadline": "100ms"}
    body = json.dumps({"document": endless})
    head = f"POST /v1/try HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer {party.token}\r\n"
    callers = [socket.create_connection(("127.0.0.1", hub.http_port)) for _ in range(3)]
    for caller in callers:
        caller.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())

    def replies():
        return select.select(callers, [], [], 0)[0]

    assert b" 429 " in wait_until(replies)[0].recv(100)
    assert averages(hub, "trucks", limit=1) == [1]
    for caller in callers:
        caller.close()

    def outcomes():
        return pick(
            entries(hub, party=party.name, resource=f"stream/{stream}", action="query"), "outcome"
        )

    wait_until(lambda: len(outcomes()) == 2)
    assert outcomes() == [("failed",)] * 2
    assert averages(hub, stream, party.token, limit=1) == [1]


def test_it_is_a_query_to_rights_policies_and_the_trail(hub):
    deal = Deal(hub)
    deal.post("a", {"temp": 4})
    provider, document = deal.provider, AVERAGE | {"input": deal.stream}

    assert averages(hub, deal.stream, provider.token) == [4]
    assert "no stream" in attempt(hub, document, deal.consumer.token).detail
    assert attempt(hub, document | {"owner": provider.name}, deal.consumer.token).status == 403
    policy = {"effect": "deny", "actions": ["query"], "resources": [f"stream/{deal.stream}"]}
    provider.succeed("PUT", "/v1/policies/no_queries", policy)
    assert "no_queries" in attempt(hub, document, provider.token).detail

    def trail():
        found = entries(hub, action="query", resource=f"stream/{deal.stream}")
        return pick(found, "party", "outcome", "trial")

    wait_until(lambda: len(trail()) == 3)
    assert sorted(trail()) == [
        (deal.consumer.name, "refused", True),
        (provider.name, "ok", True),
        (provider.name, "refused", True),
    ]


def test_a_contract_shows_a_trial_only_what_it_shares(hub):
    deal = Deal(hub)
    deal.post("a", {"temp": 4}, {"temp": 50})
    deal.post("b", {"temp": 6})
    terms = {"history": "all", "devices": ["a"], "where": "temp < 10"}
    barren, fertile = deal.agree(**terms), deal.agree(**terms, rights={"derivation": True})

    reply = attempt(hub, AVERAGE | {"input": fertile}, deal.consumer.token).json

    assert reply["counts"] == {"readings": 1, "outputs": 1, "errors": 0}
    assert reply["outputs"][0]["average"] == 4
    assert "derivation" in attempt(hub, AVERAGE | {"input": barren}, deal.consumer.token).detail
    found = entries(hub, deal.provider.token, action="query", resource=f"contract/{fertile}")
    assert pick(found, "party", "outcome") == [(deal.consumer.name, "ok")]


@pytest.mark.parametrize(
    ("document", "choices", "words"),
    [
        ({"kind": "process", "function": "heavy"}, {}, "compute units cannot be tried"),
        ({"kind": "model"}, {}, "process"),
        ({"lua": ""}, {}, '"kind"'),
        (AVERAGE | {"with": {"field": "tmp", "window": 2}}, {}, 'no field "tmp"'),
        (AVERAGE, {"since": "lately"}, "give a time"),
        (AVERAGE, {"since": "1h", "until": "2h"}, "must be before"),
        (AVERAGE, {"limit": 10001}, "from 0 to 10000"),
    ],
)
def test_what_cannot_be_tried_is_named(hub, document, choices, words):
    reply = attempt(hub, document | {"input": "trucks"}, **choices)

    assert reply.status == 400 and words in reply.detail


def test_by_time_a_newest_first_history_gives_the_alerts_of_an_ordered_one(hub):
    readings = [{"ts": minute(n), "temp": 20 if 10 <= n < 30 else 4} for n in range(60)]
    for stream, order in [("forwards", 1), ("backwards", -1)]:
        hub.declare(stream)
        hub.post(stream, readings[::order], "a")
    rule = {"kind": "rule", "when": "avg(temp, 5m) > 8 or silent(2m)", "for": "5m"}

    def tried(stream, *flags):
        flags = ("--format", "json", "--until", minute(59), *flags)
        return json.loads(run(hub, rule | {"input": stream}, *flags).stdout)

    ordered, by_time = tried("forwards"), tried("backwards", "--by-time")
    assert [[o["ts"], o["state"]] for o in by_time["outputs"]] == [
        [minute(16), "raised"],
        [minute(33), "cleared"],
    ]
    assert [o["ts"] for o in ordered["outputs"]] == [minute(16), minute(33)]
    assert ordered["warnings"] == by_time["warnings"] == []
    assert "58 of the readings arrived after newer ones" in tried("backwards")["warnings"][0]


def test_a_misspelt_kind_is_not_passed_over(hub):
    documents = [AVERAGE | {"input": "trucks"}, {"kind": "proces"}]
    assert 'unknown kind "proces"' in run(hub, documents, status=1).stderr
