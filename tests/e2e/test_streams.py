import csv
import json

import pytest

from hub import REPOSITORY
from wire import Socket

PARKING = REPOSITORY.parent / "shared" / "data" / "parking.csv"


@pytest.mark.skipif(not PARKING.exists(), reason="the Birmingham parking data set is not here")
def test_real_car_parks_give_their_distinct_valid_rows(hub):
    """Data: Birmingham City Council and NCP, by Daniel Stolfi, doi:10.24432/C51K5Z, CC BY 4.0."""
    with PARKING.open() as file:
        rows = [(r[0], int(r[1]), int(r[2]), r[3]) for r in list(csv.reader(file))[1:]]
    keys = ["SystemCodeNumber", "Capacity", "Occupancy", "LastUpdated"]
    hub.declare(
        "parking",
        topic="city/parking",
        device="SystemCodeNumber",
        time={"from": "LastUpdated"},
        fields={"capacity": {"type": "int"}, "occupancy": {"type": "int", "min": 0}},
    )
    valid = sorted({(*row[:3], row[3].replace(" ", "T") + "Z") for row in rows if row[2] >= 0})
    for sendings in [1, 2]:
        hub.publish("city/parking", *(dict(zip(keys, row, strict=True)) for row in rows))
        stored = hub.sql("SELECT device, capacity, occupancy, ts FROM parking")
        assert sorted(map(tuple, stored)) == valid
        rejects = hub.sql("SELECT payload, reason FROM parking_rejects")
        assert len(rejects) == 12 * sendings
        assert all(json.loads(p)["Occupancy"] < 0 and '"occupancy"' in why for p, why in rejects)
        hub.restart()


def test_a_bad_reading_leaves_its_connection_and_neighbours_alone(shared_hub):
    hub = shared_hub
    hub.declare("checked", topic="checked/{device}", fields={"t": {"min": 0}, "h": {"type": "int"}})
    binary = b"\xff\x00\\x41'"
    with Socket(hub) as client:
        payloads = [{"t": 1, "h": 2}, {"t": -1}, b"{oops", binary, {"t": 3, "new": [1]}]
        assert client.publish("checked/a", payloads) == [0] * 5
    assert hub.sql("SELECT device, t, h, _extra, ts = _received FROM checked") == [
        ["a", 1, 2, None, True],
        ["a", 3, None, {"new": [1]}, True],
    ]
    rejects = hub.sql("SELECT topic, payload, reason FROM checked_rejects")
    assert rejects[0] == ["checked/a", '{"t": -1}', 'field "t": -1 is below the minimum 0']
    assert rejects[1][1] == "{oops"
    restored = hub.value(
        "SELECT hex(payload::BLOB) FROM checked_rejects WHERE reason LIKE '%binary%'"
    )
    assert bytes.fromhex(restored) == binary


def test_tables_have_the_documented_columns(shared_hub):
    shared_hub.post("shape", {"b": True, "A": 1, "c": "x"})
    columns = shared_hub.query("FROM shape").json["columns"]
    assert [(column["name"], column["type"]) for column in columns] == [
        ("ts", "TIMESTAMPTZ"),
        ("device", "VARCHAR"),
        ("b", "BOOLEAN"),
        ("a", "DOUBLE"),
        ("c", "VARCHAR"),
        ("_received", "TIMESTAMPTZ"),
        ("_position", "BIGINT"),
        ("_extra", "JSON"),
    ]
    columns = shared_hub.query("FROM shape_rejects").json["columns"]
    assert [column["name"] for column in columns] == ["_received", "topic", "payload", "reason"]


def test_only_an_equal_reading_with_its_own_time_is_a_duplicate(hub):
    timed = {"ts": 1700000000, "v": 1, "list": [1]}
    others = [
        timed | {"v": 2},
        timed | {"list": [2]},
        timed | {"ts": 1600000000},
        {"v": 1},
        {"v": 1},
    ]
    assert hub.post("s", [timed, timed, *others])["stored"] == 6
    for disturb in [hub.crash_and_restart, hub.flush, hub.restart]:
        disturb()
        assert hub.post("s", [timed, *others[:3]])["duplicates"] == 4
    assert hub.post("s", timed, device="another")["stored"] == 1
    assert hub.value("SELECT count(*) FROM s") == 7


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("as_array", '[{"t":1},\n{"t":-1}, {"t":2}]'),
        ("as_lines", '{"t":1}\n{"t":-1}\n{"t":2}'),
        ("as_old_mac", '{"t":1}\r{"t":-1}\r{"t":2}\r'),
        ("as_saved", '\ufeff{"t":1}\r\n\r\n{"t":-1}\r\n{"t":2}\r\n'),
    ],
)
def test_http_takes_arrays_and_lines(shared_hub, name, body):
    shared_hub.declare(name, fields={"t": {"min": 0}})
    assert shared_hub.post(name, body, device="a%20b") == {
        "stored": 2,
        "duplicates": 0,
        "rejected": 1,
        "errors": [{"index": 1, "reason": 'field "t": -1 is below the minimum 0'}],
    }
    assert shared_hub.sql(f"SELECT device, t FROM {name}") == [["a b", 1], ["a b", 2]]


def test_http_takes_more_than_the_log_holds_in_memory(shared_hub):
    readings = [{"n": n, "device": f"d{n % 3}", "pad": "x" * 100} for n in range(80000)]
    assert shared_hub.post("large", readings)["stored"] == 80000
    assert shared_hub.sql("SELECT count(DISTINCT n), count(DISTINCT device) FROM large") == [
        [80000, 3]
    ]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("never/readings", '[{"t":1},', 400, "at byte 9"),
        ("never/readings", "", 400, "not JSON"),
        ("never/readings?device=%ff", "{}", 400, "UTF-8"),
        ("never/readings", b" " * (17 << 20), 413, "larger"),
        ("never/readings?devcie=a", "{}", 400, "only parameter"),
        ("Never/readings", "{}", 400, "lower-case"),
        ("audit/readings", "{}", 400, "reserved"),
    ],
    ids=range(7),
)
def test_a_bad_post_names_its_cause_and_stores_nothing(shared_hub, path, body, status, cause):
    reply = shared_hub.request("POST", f"/v1/streams/{path}", body)
    assert (reply.status, cause in reply.detail) == (status, True)
    assert shared_hub.request("GET", "/v1/streams/never").status == 404


def test_fields_can_be_added_and_dropped_but_stored_values_keep_their_type(hub):
    hub.declare("s", fields={"a": "int", "b": "int"})
    hub.post("s", {"a": 1})
    hub.declare("s", fields={"b": "text", "c": "bool"})
    hub.post("s", {"a": 2, "b": "x", "c": True})
    reply = hub.request("PUT", "/v1/streams/s", {"fields": {"a": "text"}})
    assert (reply.status, "stored as int" in reply.detail) == (409, True)
    for _ in range(2):
        assert hub.sql("SELECT a, b, c, _extra FROM s") == [
            [1, None, None, None],
            [None, "x", True, {"a": 2}],
        ]
        hub.restart()


def test_inferred_fields_keep_their_names_across_restarts(hub):
    hub.publish("auto/a", {"Temp": 1}, {"temp": 2})
    hub.restart()
    hub.publish("auto/a", {"temp": 3, "new": 4})
    hub.crash_and_restart()
    assert hub.sql("SELECT temp, temp_2, new FROM auto") == [
        [1, None, None],
        [None, 2, None],
        [None, 3, 4],
    ]


def test_a_stream_declared_later_does_not_take_earlier_messages_again(hub):
    hub.publish("site/a", {"n": 1})
    hub.declare("later", topic="site/{device}")
    hub.publish("site/a", {"n": 2})
    hub.crash_and_restart()
    assert (hub.sql("SELECT n FROM site"), hub.sql("SELECT n FROM later")) == ([[1]], [[2]])


def test_a_deleted_stream_stays_deleted(hub):
    hub.publish("gone/a", {"n": 1}, "broken")
    hub.succeed("DELETE", "/v1/streams/gone")
    assert {path.name for path in (hub.data / "lake").rglob("*")} - {"_rollups"} == {"_weir_format"}
    hub.crash_and_restart()
    assert hub.query("FROM gone").status == 400
    hub.publish("gone/a", {"m": 2})
    assert hub.sql("SELECT * EXCLUDE (ts, _received, _position, _extra) FROM gone") == [["a", 2]]


def test_documents_over_http(shared_hub):
    hub = shared_hub
    assert (
        hub.request("PUT", "/v1/streams/doc", "topic: doc/#\nfields: {t: {max: 0.1}}").status == 201
    )
    document = hub.succeed("GET", "/v1/streams/doc").json
    assert (document["owner"], document["fields"]) == ("admin", {"t": {"max": 0.1}})
    assert hub.request("PUT", "/v1/streams/doc", document).status == 200
    assert hub.request("PUT", "/v1/streams/other", document).status == 400
    assert hub.request("PUT", "/v1/streams/other", {"topic": "doc/#"}).status == 409
    assert hub.request("POST", "/v1/streams/doc").headers["Allow"] == "GET, PUT, DELETE"
    assert hub.request("DELETE", "/v1/streams/doc%00junk").status == 404


def test_the_spelling_of_extra_values_makes_no_new_reading(shared_hub):
    shared_hub.declare("spelt", fields={})
    spellings = ['"a":[1,{"x":"} "}],"b":[2]', '"b":[2], "a":[ 1 , {"x": "} "}]']
    others = [
        '"a":[{"x":"} "},1],"b":[2]',
        '"a":[1,{"x":"}"}],"b":[2]',
        '"b":[1,{"x":"} "}],"a":[2]',
    ]
    result = shared_hub.post(
        "spelt", "\n".join(f'{{"ts":1700000000,{text}}}' for text in spellings + others)
    )
    assert (result["stored"], result["duplicates"]) == (4, 1)


def test_a_clock_that_is_years_ahead_does_not_hide_duplicates(hub):
    hub.declare("s", time={"from": "ts"})
    readings = [{"device": "ahead", "ts": "2090-01-01"}, {"device": "it's", "ts": "2020-01-01"}]
    hub.post("s", readings)
    assert hub.restart().post("s", readings)["duplicates"] == 2


def test_one_very_wide_reading_among_many_narrow_ones(hub):
    hub.post("s", {f"f{n}": "text" for n in range(255)})
    hub.post("s", '{"v":1}\n' * 130000)
    hub.flush()
    assert hub.sql("SELECT count(v), count(f254) FROM s") == [[130000, 1]]


def test_declaring_an_automatic_stream_keeps_its_readings_and_needs_its_topic(shared_hub):
    hub = shared_hub
    hub.publish("grown/a", {"t": 20})
    checks = {"time": "at", "fields": {"t": {"max": 50}}}
    assert "grown/#" in hub.request("PUT", "/v1/streams/grown", checks).detail
    hub.declare("grown", topic="grown/#", **checks)
    hub.publish("grown/a", {"t": 200}, {"t": 21, "at": 1700000000})
    assert hub.sql("SELECT t, year(ts) = 2023 FROM grown") == [[20, False], [21, True]]


def test_an_automatic_stream_has_a_cap_on_devices_that_declaring_it_lifts(hub):
    assert hub.post("many", [{"device": n} for n in range(99_999)])["stored"] == 99_999
    hub.restart()
    receipt = hub.post("many", [{"device": name, "v": 1} for name in ["last", "over", "7"]])
    assert [error["index"] for error in receipt["errors"]] == [1]
    assert "at most 100000 devices" in receipt["errors"][0]["reason"]
    hub.declare("many")
    assert hub.post("many", {"device": "over"})["stored"] == 1


def test_a_fields_name_stands_in_only_where_its_paths_are_absent(shared_hub):
    shared_hub.declare("named", fields={"power": {"from": "ENERGY.Power"}})
    both = {"_ts": "2020-01-01T00:00:00Z", "POWER": "ON", "ENERGY": {"Power": 12}}
    shared_hub.post("named", [both, {"_ts": "2020-01-02T00:00:00Z", "Power": 1}, {"power": 2}])
    rows = shared_hub.sql("SELECT power, _extra FROM named ORDER BY ts")
    assert rows == [[12, {"POWER": "ON"}], [1, None], [None, {"power": 2}]]
