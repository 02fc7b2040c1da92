"""Consent over files so large that SQL workers judge them by outlines, which they keep."""

from datetime import UTC, datetime, timedelta

import pytest

from homes import Estate

MINUTES = 1500  # in each of two files
FLATS = {"a": 0, "b": 10_000, "c": 20_000}


def minute(number):
    return (datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=number)).isoformat()


def temperatures(flat, start=0, until=2 * MINUTES):
    """Every seventh reading has none."""
    return [None if number % 7 == 0 else FLATS[flat] + number for number in range(start, until)]


def fill(estate):
    for start in 0, MINUTES:
        for flat in FLATS:
            numbered = enumerate(temperatures(flat, start, start + MINUTES), start)
            estate.post(flat, *({"ts": minute(n), "temp": t, "energy": 1} for n, t in numbered))
        estate.hub.flush()


@pytest.mark.parametrize("anonymised", [[], ["device"]])
def test_each_change_holds_in_the_next_query(shared_hub, anonymised):
    estate = Estate(shared_hub, purpose={"anonymised": anonymised})
    fill(estate)
    study = estate.agree()

    def sees(shown):
        values = [each for each in shown if each is not None]
        right = [[len(shown), len(values), sum(values)]]
        assert estate.consumer.sql(f"SELECT count(*), count(temp), sum(temp) FROM {study}") == right
        sums = "sum(n), sum(temp_count), sum(temp_sum)"
        assert estate.consumer.sql(f"SELECT {sums} FROM {study}_day") == right

    first = estate.consent(estate.house("a"), "temp")
    leaver = estate.consent(estate.house("b"), "temp")
    sees(temperatures("a") + temperatures("b"))
    estate.house("b", until=minute(2000), subject=leaver)
    newcomer = estate.consent(estate.house("b", start=minute(2100)))
    sees(temperatures("a") + temperatures("b", until=2000) + [None] * 900)
    estate.withdraw(first)
    estate.withdraw(leaver)
    estate.consent(newcomer, "temp")
    sees(temperatures("b", start=2100))
