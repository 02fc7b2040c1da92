"""The traffic example, on its own simulation and on real roads."""

import csv
import math
import statistics
from datetime import UTC, datetime, timedelta

import pytest

from computing import status_of
from hub import REPOSITORY, wait_until
from test_examples import run
from test_import import DATA

EXAMPLE = REPOSITORY / "examples" / "traffic"
ROADS = ["6005", "7578", "t4013"]


def test_the_example_flags_a_jam_and_warns_before_it():
    _, flagged, warned = run("traffic")

    for road, usual in [("bypass", 100), ("high_street", 50)]:
        [jam] = [line.split() for line in flagged if line.startswith(road)]
        [warning] = [line.split() for line in warned if line.startswith(road)]
        assert "2026-03-09T07:00" < warning[1] < jam[1] < "2026-03-09T08:00" < jam[2]
        assert jam[2] < "2026-03-09T09:00" and float(jam[4]) == pytest.approx(usual, abs=1)


def read_road(road):
    with (DATA / f"speed-{road}.csv").open() as file:
        return [
            (datetime.fromisoformat(time).replace(tzinfo=UTC), float(speed))
            for time, speed in list(csv.reader(file))[1:]
        ]


def post(hub, road, rows):
    readings = [{"ts": time.isoformat(), "speed": speed} for time, speed in rows]
    assert hub.post("roads", readings, road)["stored"] == len(rows)


def timed(hub, columns, table, road):
    rows = hub.sql(f"SELECT {columns} FROM {table} WHERE device = '{road}' ORDER BY _position")
    return [(datetime.fromisoformat(time), *rest) for time, *rest in rows]


@pytest.fixture(scope="module")
def roads(shared_hub):
    """Has the example learn each road's first half. Gives each one's median and second half."""
    if not DATA.exists():
        pytest.skip("the reference data sets are not here")
    whole = {road: read_road(road) for road in ROADS}
    later = {road: rows[len(rows) // 2 :] for road, rows in whole.items()}
    shared_hub.run("apply", "-f", EXAMPLE / "roads.yaml")
    for road, rows in whole.items():
        post(shared_hub, road, rows[: len(rows) // 2])
    for name in ("congestion", "warning"):
        shared_hub.run("apply", "-f", EXAMPLE / f"{name}.yaml")
    for model in ("usual_speed", "speed_soon"):
        status = wait_until(lambda m=model: status_of(shared_hub, "model", m).get("rows"), model)
        assert status == sum(len(rows) // 2 for rows in whole.values())
    for road, rows in later.items():
        post(shared_hub, road, rows)
    for kind, name in [("rule", "congestion"), ("model", "speed_soon")]:
        count = sum(map(len, later.values()))
        wait_until(lambda k=kind, n=name, c=count: status_of(shared_hub, k, n)["readings"] == c)
    return {road: (statistics.median(s for _, s in whole[road]), later[road]) for road in ROADS}


@pytest.mark.parametrize("road", ROADS)
def test_the_rule_flags_real_congestion_and_little_else(shared_hub, roads, road):
    median, rows = roads[road]
    alerts = set(timed(shared_hub, "ts, speed", "congestion", road))
    slow = [row in alerts for row in rows if row[1] < 0.6 * median]
    free = [row in alerts for row in rows if row[1] > 0.8 * median]

    print(f"\n{road}: flags {sum(slow)} of {len(slow)} slow, and {sum(free)} of {len(free)} free")
    assert statistics.mean(slow) >= 0.9 and statistics.mean(free) <= 0.02


@pytest.mark.parametrize("road", ROADS)
def test_the_forecasts_error_is_as_documented(shared_hub, roads, road):
    _, rows = roads[road]
    forecasts = timed(shared_hub, "forecast_for, forecast, value", "speed_soon", road)
    assert len(forecasts) == len(rows)
    errors = []
    for wanted, *guesses in forecasts:
        time, speed = min(rows, key=lambda row, wanted=wanted: abs(row[0] - wanted))
        if abs(time - wanted) <= timedelta(seconds=150):
            errors.append([guess - speed for guess in guesses])

    both = list(zip(*errors, strict=True))
    figures = [statistics.mean(map(abs, each)) for each in both]
    figures += [math.sqrt(statistics.mean(error**2 for error in each)) for each in both]
    line = f"| {road} | {len(errors):,} | " + " | ".join(f"{each:.2f}" for each in figures) + " |"
    assert line in (REPOSITORY / "docs" / "models.md").read_text()
