"""Runs examples/cold-chain, and checks its figures against the formulas."""

import math

from pytest import approx

from test_examples import run

WARM_RATE = 2 * math.exp(80000 / 8.314462618 * (1 / 277.15 - 1 / 287.15))
KILOMETRES = 6371.0088 * math.radians(3.6)


def rows(table):
    return [line.split() for line in table[2:]]


def at(time):
    return f"2026-06-01T{time}:00Z"


def test_temperatures_and_positions_give_shelf_life_excursions_and_silences():
    readings, loads, excursions, silences, trial = run("cold-chain")

    assert rows(readings) == [["truck1", "361"], ["truck2", "361"], ["truck3", "322"]]
    for row, warm_minutes in zip(rows(loads), [6, 120, 0], strict=True):
        quality = 100 - (WARM_RATE * warm_minutes + 2 * (360 - warm_minutes)) / 1440
        assert [float(cell) for cell in row[1:3]] == approx([quality, (quality - 80) / 2], abs=1e-3)
        assert float(row[3]) == round(KILOMETRES, 1)
    # The mean of five readings passes 8 at the third warm one, and 7 at the fourth cold one.
    assert rows(excursions) == [
        [at("08:17"), "truck2", "raised", "14.0", "true"],
        [at("10:03"), "truck2", "cleared", "6.0", "true"],
    ]
    assert rows(silences) == [[at("09:10"), "truck3", "raised"], [at("09:40"), "truck3", "cleared"]]
    assert [row[:3] for row in rows(trial[:-1])] == [
        [at("07:04"), "truck1", "raised"],
        [at("07:09"), "truck1", "cleared"],
        [at("08:04"), "truck2", "raised"],
        [at("10:03"), "truck2", "cleared"],
    ]
    assert trial[-1] == "rule excursion: 1044 readings, 4 outputs, 0 errors"
