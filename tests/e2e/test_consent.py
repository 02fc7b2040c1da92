"""Purposes, subjects and consents, and what they leave of a contract's tables."""

import pytest

from homes import Estate


def day(number):
    return f"2026-03-{number:02}T00:00:00Z"


def reading(number, **values):
    return {"ts": day(number), "temp": 20 + number, "energy": 100 + number, "mode": "eco"} | values


@pytest.fixture
def estate(shared_hub):
    """Three flats, with a reading on each of four days."""
    estate = Estate(shared_hub)
    for flat in ("a", "b", "c"):
        estate.post(flat, *map(reading, range(1, 5)))
    return estate


def counts(estate, contract):
    return estate.consumer.sql(
        f"SELECT device, count(*), count(temp), count(mode) FROM {contract} GROUP BY 1 ORDER BY 1"
    )


@pytest.mark.parametrize("flushes", [False, True])
def test_each_resident_shares_what_they_agreed_to(estate, flushes):
    study = estate.agree()
    if flushes:
        estate.hub.flush()
    assert counts(estate, study) == []
    first = estate.consent(estate.house("a"), "temp", "mode")
    estate.consent(estate.house("b"), "mode")
    estate.house("c")
    assert counts(estate, study) == [["a", 4, 4, 4], ["b", 4, 0, 4]]
    rollup = f"SELECT device, sum(n), max(temp_max) FROM {study}_day GROUP BY 1 ORDER BY 1"
    assert estate.consumer.sql(rollup) == [["a", 4, 24], ["b", 4, None]]
    assert estate.consumer.sql(f"SELECT DISTINCT device FROM {study} WHERE temp > 0") == [["a"]]
    estate.withdraw(first)
    assert counts(estate, study) == [["b", 4, 0, 4]]
