"""The built-in processes, against values that were worked out from their formulas."""

import math
from datetime import UTC, datetime, timedelta

import pytest
from pytest import approx

from computing import apply, put
from deals import unique

START = datetime(2025, 3, 1, tzinfo=UTC)
DAY = 86400
# Ten days at 4 °C. At 14 °C the rate is 2 * exp(80000 / 8.314462618 * (1/277.15 - 1/287.15)).
MILK = {"q0": 100, "ql": 80, "k_ref": 2, "t_ref": 4, "ea": 80000}
RATE_AT_14 = 6.700374
# Along a great circle of the mean radius, 6371008.8 m.
DEGREE = 111195.08


def at(seconds, **fields):
    return {"ts": (START + timedelta(seconds=seconds)).isoformat(), **fields}


class Process:
    def __init__(self, hub, builtin, settings, **fields):
        self.hub, self.stream, self.name = hub, unique("trucks"), unique("result")
        self.builtin = builtin
        hub.declare(self.stream, fields=fields or {"temp": "float"}, time={"from": "ts"})
        self.apply(settings)

    def apply(self, settings):
        document = {"input": self.stream, "builtin": self.builtin, "with": settings}
        apply(self.hub, "process", self.name, **document)

    def post(self, *readings, device="t1"):
        assert self.hub.post(self.stream, list(readings), device)["stored"] == len(readings)

    def column(self, name):
        return [v for [v] in self.hub.sql(f"SELECT {name} FROM {self.name} ORDER BY _position")]

    def reasons(self):
        return [reason for [reason] in self.hub.sql(f"SELECT reason FROM {self.name}_rejects")]

    def fields(self):
        return self.hub.succeed("GET", f"/v1/streams/{self.name}").json["fields"]


def test_a_window_of_time_leaves_out_its_start_and_is_each_devices_own(shared_hub):
    process = Process(shared_hub, "moving_average", {"field": "temp", "window": "1m"})
    process.post(at(0, temp=1), at(30, temp=3))
    process.post(at(31, temp=100), device="t2")
    process.post(at(60, temp=8), at(61, temp=None), at(89, temp=10), at(500, temp=-2))

    assert process.column("average") == [1, 2, 100, 5.5, 7, -2]
    assert process.reasons() == []


def test_a_huge_value_leaves_no_error_behind_in_a_window_of_a_count(shared_hub):
    process = Process(shared_hub, "moving_average", {"field": "temp", "window": 2})
    process.post(*(at(i, temp=value) for i, value in enumerate([1, 1e200, 3, 4, 1e308, 6])))

    assert process.column("average") == [1, 5e199, 5e199, 3.5, 5]
    assert process.reasons() == ['"temp" is 1e+308, which is not from -1e+300 to 1e+300']


def test_distance_adds_up_steps_and_passes_over_what_is_no_position(shared_hub):
    process = Process(shared_hub, "distance", {"lon": "lng"}, lat="float", lng="float")
    path = [(0, 179.5), (0, -179.5), (0, 0), (91, 3), (1, -179.5), (60, -179.5), (60, 0.5)]
    process.post(*(at(i, lat=lat, lng=lon) for i, (lat, lon) in enumerate(path)))

    assert process.column("step") == approx([DEGREE * d for d in (0, 1, 1, 59, 60)])
    assert process.column("total") == approx([DEGREE * d for d in (0, 1, 2, 61, 121)])
    no_fix, off_the_earth = process.reasons()
    assert "no fix" in no_fix and "not from -90 to 90" in off_the_earth
    assert [field["unit"] for field in process.fields().values()] == ["m", "m"]


@pytest.mark.parametrize(
    ("field", "cold", "warm"),
    [
        ("float", 4, 14),
        ({"unit": "K"}, 277.15, 287.15),
        ({"unit": "degF"}, 39.2, 57.2),
        ({"unit": "degF", "convert": "si"}, 39.2, 57.2),
    ],
)
def test_shelf_life_accumulates_the_loss_in_any_unit(shared_hub, field, cold, warm):
    process = Process(shared_hub, "shelf_life", MILK, temp=field)
    days = {0: cold, 2: warm, 3: cold, 9: cold, 90: cold}
    process.post(*(at(day * DAY, temp=temp) for day, temp in days.items()))

    left = 96 - RATE_AT_14
    assert process.column("quality") == approx([100, 96, left, left - 12, 0], rel=1e-5)
    lives = [10, 16 / RATE_AT_14, (left - 80) / 2, 0, 0]
    assert process.column("shelf_life") == approx(lives, rel=1e-5)
    assert process.fields()["shelf_life"]["unit"] == "d"


def test_late_and_absurd_readings_are_rejected_and_change_nothing(shared_hub):
    process = Process(shared_hub, "shelf_life", MILK)
    process.post(at(DAY, temp=4), at(0, temp=30), at(DAY + 1, temp=999), at(2 * DAY, temp=4))

    assert process.column("quality") == [100, 98]
    assert process.reasons() == [
        "it is late: the device's readings have reached 2025-03-02T00:00:00Z",
        '"temp" is 999, which is not from -200 to 150 °C',
    ]


def test_a_wrong_clock_spoils_no_goods(shared_hub):
    process = Process(shared_hub, "shelf_life", MILK)
    process.post(at(0, temp=4))
    shared_hub.post(process.stream, [at(200 * 365 * DAY, temp=4)], "t1")
    process.post(at(DAY, temp=4))

    assert process.column("quality") == [100, 98]


def test_the_loss_outlasts_a_change_of_the_limit_but_not_of_the_field(shared_hub):
    process = Process(shared_hub, "shelf_life", MILK, temp="float", core="float")
    process.post(at(0, temp=4), at(DAY, temp=4))
    process.apply(MILK | {"ql": 90})
    process.post(at(2 * DAY, temp=4))
    process.apply(MILK | {"field": "core"})
    process.post(at(3 * DAY, core=4))

    assert process.column("shelf_life") == [10, 9, 3, 10]


def test_a_window_goes_on_across_a_restart_and_a_crash(hub):
    process = Process(hub, "moving_average", {"field": "temp", "window": 4})
    values = [math.sin(i) for i in range(18)]
    readings = [at(i, temp=value) for i, value in enumerate(values)]
    process.post(*readings[:6])
    assert len(process.column("average")) == 6
    hub.restart()
    process.post(*readings[6:11])
    hub.crash_and_restart()
    process.post(*readings[11:])

    windows = [values[max(i - 3, 0) : i + 1] for i in range(18)]
    assert process.column("average") == approx([sum(w) / len(w) for w in windows])


@pytest.mark.parametrize(
    ("builtin", "settings", "words"),
    [
        ("median", {}, "none of moving_average, distance, shelf_life"),
        ("moving_average", {"field": "temp"}, "window"),
        ("moving_average", {"field": "temp", "window": 2.5}, "a whole number from 1"),
        ("moving_average", {"field": "temp", "window": "soon"}, "window"),
        ("moving_average", {"field": "tmp", "window": 3}, 'no field "tmp"'),
        ("moving_average", {"field": "mode", "window": 3}, "not a number"),
        ("distance", None, 'no field "lat"'),
        ("shelf_life", MILK | {"field": "load"}, 'the field "load"'),
        ("shelf_life", MILK | {"ea": 80}, "for 80 kJ/mol write 80000"),
        ("shelf_life", MILK | {"t_ref": 277.15}, "is in °C"),
        ("shelf_life", MILK | {"ql": 100}, '"ql" < "q0"'),
        ("shelf_life", MILK | {"k_ref": 0}, "above 0"),
    ],
)
def test_a_mistake_is_named_when_it_is_applied(shared_hub, builtin, settings, words):
    shared_hub.declare("vans", fields={"temp": "float", "mode": "text", "load": {"unit": "kg"}})
    document = {"input": "vans", "builtin": builtin, "with": settings}

    reply = put(shared_hub, "process", "mistaken", **document)

    assert reply.status == 400 and words in reply.detail
