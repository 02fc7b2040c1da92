import json
import time

import pytest

from computing import wait_for_rows
from hub import REPOSITORY

WARM = """external int LIMIT = 8;
event Temp { use { int id, float v }; accept { id > 10 }; }
complex Warm {
  payload { float mean = avg(v) };
  group id;
  detect Temp where avg(v) > LIMIT in [10 minutes];
}
"""


def write(directory, text, name="plant.dolce"):
    (directory / name).write_text(text)
    return directory / name


def rows(hub, table, columns):
    return hub.sql(f"SELECT {columns} FROM {table} ORDER BY ts, {columns}")


def temps(*pairs):
    return [f"1 Temp int id {sensor} float v {value}" for sensor, value in pairs]


def test_events_from_a_stock_client_give_complex_events(hub, tmp_path):
    applied = hub.run("apply", "-f", write(tmp_path, WARM, "warm.dolce")).stdout
    assert applied == "stream warm_events created\nstream warm created\nrule warm created\n"
    hub.publish("dolce/warm", *temps((12, 7), (13, 8.5), (3, 99), (12, 8), (12, 12)), "1 Other")
    assert hub.sql("SELECT id, mean FROM warm ORDER BY id") == [[12, 9], [13, 8.5]]
    assert hub.value("SELECT count(*) FROM warm_events") == 6


def test_in_the_example_one_complex_event_feeds_another(hub):
    hub.run("apply", "-f", REPOSITORY / "examples" / "fridges.dolce")
    hub.publish("dolce/fridges", *temps((1, 9), (2, 20), (1, 11), (2, 20), (1, 13)))
    assert hub.sql("SELECT id, worst FROM spoiling") == [[1, 11]]


# Each event's name and second, which is also its attribute n.
STORY = "A0 B5 A20 C22 A24 B40 C60 A62 B100 A101 A130 C135"
PATTERNS = {
    "either": ("B or C", [5, 22, 40, 60, 100]),
    "both": ("A and B in [10 seconds]", [5, 101]),
    "later": ("A after B in [20 seconds]", [20, 24, 101]),
    "ever": ("C after B", [22, 60]),
    "later_than_two": ("A after (B and C) in [30 seconds]", [24, 62]),
    "later_and": ("A after B and C in [17 seconds]", [22]),
    "in_a_row": ("A after B after C in [25 seconds]", [62]),
    "bracketed": ("A after (B after C) in [25 seconds]", [62]),
    "not_in_a_row": ("A and !(C after B) in [18 seconds]", [0, 20, 62, 101, 130]),
    "open_and": ("A during B and C in [10 seconds]", [22]),
    "open_sum": ("A during B where sum(n) == 352 in [1 hour]", [101]),
    "without": ("A and !C in [10 seconds]", [0, 20, 101, 130]),
    "not_later": ("A after !(B or C) in [10 seconds]", [0, 20, 130]),
    "timed": ("A during C", [24, 62]),
    "open": ("A during B", [20, 101, 130]),
    "quiet": ("!A in [25 seconds]", [49, 87, 126]),
    "unanswered": ("!C after B in [18 seconds]", [58, 118]),
    "apart": ("A after B where A.n - B.n > 20", [62, 130]),
    "counted": ("A where sum(n) > 100 && count(A) == 3 in [3]", [62, 101, 130]),
    "among": ("A or B where n > 50 && avg(B.n) == 70 in [2 B]", [100, 101, 130]),
    "jump": ("A where n - A@1.n > 30", [62, 101]),
    "growth": ("A where diff(n) == 20 in [2]", [24]),
}


@pytest.fixture(scope="module")
def story(shared_hub, tmp_path_factory):
    """Returns its start."""
    program = (
        "event A { use { int n }; } event B { use { int n }; lasts until C; }"
        "event C { use { int n }; lasts 3 seconds; }"
    ) + "".join(f"complex is_{name} {{ detect {p}; }}" for name, (p, _) in PATTERNS.items())
    shared_hub.run("apply", "-f", write(tmp_path_factory.mktemp("dolce"), program))
    start = int(time.time()) - 140
    events = [(word[0], int(word[1:])) for word in STORY.split()]
    shared_hub.publish("dolce/plant", *(f"1 {e} int n {n} int ts {start + n}" for e, n in events))
    return start


@pytest.mark.parametrize("name", PATTERNS)
def test_operators_and_windows(shared_hub, story, name):
    seconds = shared_hub.sql(f"SELECT epoch(ts) - {story} FROM is_{name} ORDER BY ts")
    assert [second for [second] in seconds if second <= 130] == PATTERNS[name][1]


def test_a_period_that_another_event_ends_can_be_grouped(hub, tmp_path):
    program = """event Open { use { int id }; lasts until Shut; }
        event Shut { use { int id }; } event Move { use { int id }; }
        complex Entry { group id; detect Move during Open; }"""
    hub.run("apply", "-f", write(tmp_path, program))
    events = [("Open", 1), ("Open", 2), ("Shut", 1), ("Move", 1), ("Move", 2), ("Move", 3)]
    hub.publish("dolce/plant", *(f"1 {event} int id {door}" for event, door in events))
    assert rows(hub, "entry", "id") == [[2]]


def test_an_absence_is_told_with_no_further_event(hub, tmp_path):
    program = """event Beat { use { int id, float v }; }
        complex Lost { payload { float last_v = v }; group id; detect !Beat in [1 second]; }"""
    hub.run("apply", "-f", write(tmp_path, program))
    hub.publish("dolce/plant", "1 Beat int id 4 float v 2.5")
    wait_for_rows(hub, "lost", 1)
    assert rows(hub, "lost", "id, last_v") == [[4, 2.5]]


def test_every_type_goes_from_the_wire_to_the_payload(hub, tmp_path):
    program = r"""external area YARD = 53.0\-3.0\54.0\-2.0;
        event Seen { use { int Count, float v, string device, char c, time t, duration d, pos p,
                           area a, int ts }; accept { t > 2020-01-01 && c == 'x' }; }
        complex Parked {
          payload { int half = Count / 2, int whole = v, string state = device, time due = t + d,
                    duration age = t - 2021-05-01, pos place = p, area zone = a, int stamp = ts,
                    time fixed = 2021-05-01 + 1 day };
          detect Seen where inarea(p, YARD) && inarea(a, p); }"""
    hub.run("apply", "-f", write(tmp_path, program))
    line = (
        r"1 Seen int Count -7 float v 2.9 string device 42 char c x time t 2021-05-01@00:01:00 "
        r"duration d 60 int ts 1700000000 pos p {} area a 53.5\-2.5\{}"
    )
    places = [(r"53.6\-2.5", "0.2"), (r"53.8\-2.5", "0.2"), (r"55.0\-2.5", "9.0")]
    hub.publish("dolce/plant", *(line.format(*place) for place in places))
    columns = "half, whole, state_2, due, age, place_lat, zone_radius, stamp, fixed"
    assert rows(hub, "parked", columns) == [
        [-3, 2, "42", "2021-05-01T00:02:00Z", 60, 53.6, 0.2, 1700000000, "2021-05-02T00:00:00Z"]
    ]


def test_a_party_tries_and_applies_a_program_on_its_own_streams(hub, tmp_path):
    token = hub.add_party("farm", "farm/#")
    hub.declare("barn", token, fields={"v": "float"})
    hub.declare("doors", token, fields={"open": "int"})
    program = """event Temp { use { string device, float v }; }
        event Opened { use { string device, int open }; accept { open }; }
        complex Draught { payload { float v = v }; group device;
                          detect Temp after Opened where v < 5 in [1 hour]; }"""
    flags = ["-f", write(tmp_path, program), "--token", token, "--events", "Temp=barn,Opened=doors"]

    def send():
        for device, is_open in [("a", 1), ("b", 0)]:
            hub.post("doors", [{"open": is_open}], device, token)
            hub.post("barn", [{"v": 3}, {"v": 9}], device, token)

    send()
    [tried] = hub.run("try", *flags, "--format", "ndjson").stdout.splitlines()
    assert (json.loads(tried)["device"], json.loads(tried)["v"]) == ("a", 3)
    hub.run("apply", *flags)
    send()
    assert hub.sql("SELECT device, v FROM draught", token) == [["a", 3]]


def test_applying_again_keeps_windows_and_what_was_added_to_streams(hub, tmp_path):
    directory = tmp_path / "documents"
    directory.mkdir()
    write(directory, WARM)
    write(directory, "{kind: stream, name: plant_events, topic: cep/in}", "z.yaml")
    write(directory, "{kind: stream, name: warm, keep: 30d, fields: {mean: {unit: K}}}", "y.yaml")
    hub.run("apply", "-f", directory)
    hub.publish("cep/in", *temps((12, 2)))
    assert rows(hub, "warm", "mean") == []
    hub.run("apply", "-f", write(directory, WARM.replace("= 8", "= 2")))
    hub.publish("cep/in", *temps((12, 4)))
    assert rows(hub, "warm", "mean") == [[3]]
    warm = hub.succeed("GET", "/v1/streams/warm").json
    assert (warm["keep"], warm["fields"]["mean"]["unit"]) == ("30d", "K")


def test_a_stream_with_a_complex_events_name_is_left_alone(hub, tmp_path):
    hub.declare("warm", topic="warm/+", fields={"t": "float"})
    refusal = hub.run("apply", "-f", write(tmp_path, WARM), status=1).stderr
    assert 'plant.dolce:3: the stream "warm" takes other readings' in refusal
    assert list(hub.succeed("GET", "/v1/streams/warm").json["fields"]) == ["t"]


def test_an_unsupported_construct_is_named_and_nothing_is_applied(hub, tmp_path):
    path = write(tmp_path, WARM + "complex Hum {\n detect Temp where fft(v) > 1; }")
    refusal = hub.run("apply", "-f", path, status=1).stderr
    assert 'plant.dolce:9: the function "fft" is not supported' in refusal
    assert hub.succeed("GET", "/v1/streams").json["items"] == []


def test_a_stream_of_texts_takes_none_of_them_for_an_event(hub):
    lines = ["started", "3 errors string not found"]
    hub.publish("log/a", *lines)
    assert hub.sql("SELECT value FROM log ORDER BY _position") == [[line] for line in lines]
    hub.publish("cep/a", "1 Temp int id 1", "2 Ping", "1 Temp int id 2")
    assert hub.sql("SELECT id FROM cep ORDER BY _position") == [[1], [None], [2]]


def test_the_wire_format_needs_no_program(hub):
    hub.publish("cep/a", *temps((1, 2.5)))
    hub.succeed("POST", "/v1/streams/cep/readings", "\r\n".join(temps((2, 3), (3, 4))).encode())
    assert rows(hub, "cep", "event, id, v") == [["Temp", 1, 2.5], ["Temp", 2, 3], ["Temp", 3, 4]]


def test_a_program_does_not_replace_the_rule_of_another(hub, tmp_path):
    hub.run("apply", "-f", write(tmp_path, WARM))
    refused = hub.run("apply", "-f", write(tmp_path, WARM, "other.dolce"), status=1)
    assert 'the rule "warm" reads other streams' in refused.stderr
    assert hub.request("GET", "/v1/streams/other_events").status == 404
