"""An erasure takes from the audit trail only the texts that could quote the subject's readings."""

import json

import pytest

from deals import Party, unique
from erasing import NUMBER, WORD, assert_no_trace, erase, others, rows, send, theirs
from homes import Estate
from hub import wait_until
from traces import contents


@pytest.fixture
def estate(new_hub):
    return Estate(new_hub.start())


def texts(hub):
    return {json.loads(row[0]).get("sql") for row in hub.sql("SELECT detail FROM audit")}


def ask(party, *queries):
    for sql in queries:
        party.hub.query(sql, party.token)
    return set(queries)


def test_the_record_of_who_read_what_stays(estate):
    provider, consumer, stream = estate.provider, estate.consumer, estate.stream
    subject, study = estate.consent(estate.house("a"), "mode"), estate.agree()
    other = estate.declare(unique("weather"), personal=False)
    send(estate, ("b", others(1)))
    kept = ask(consumer, f"FROM {study} WHERE mode = 'early'")
    send(estate, ("a", theirs(1)))
    kept |= ask(consumer, f"SELECT avg(energy) AS mean FROM {study} LIMIT 10", f"FROM {stream}")
    kept |= ask(provider, f"FROM {other} WHERE temp > 3")
    kept |= ask(Party.add(estate.hub, "outsider"), "SELECT 'aside'")
    assert erase(estate, subject)["queries"] == 0
    kept |= ask(provider, f"FROM {stream} WHERE mode = 'late'")
    assert erase(estate, subject)["queries"] == 0
    assert kept <= texts(estate.hub)


def test_a_marker_goes_from_any_query_of_those_who_could_know_it(estate):
    provider, consumer, stream = estate.provider, estate.consumer, estate.stream
    subject, study = estate.consent(estate.house("a"), "mode"), estate.agree()
    own = unique("own")
    estate.hub.declare(own, consumer.token, fields={"mode": "text"})
    send(estate, ("a", theirs(1)))
    asked = ask(
        provider,
        f"FROM {stream} WHERE temp = {NUMBER}",
        f"FROM {stream} WHERE mode = {WORD}",
        f"FROM {stream} -- {WORD}",
        f"FROM audit WHERE detail LIKE '%{WORD}%'",
        f"FROM misspelt WHERE mode = '{WORD}'",
    )
    asked |= ask(
        consumer,
        f"FROM {study}, {own} WHERE {study}.mode = '{WORD}'",
        f"FROM {stream} WHERE mode = '{WORD}'",
        f"SELECT '{WORD}'",
    )
    asked |= ask(Party.add(estate.hub, "outsider"), f"FROM {study} WHERE mode = '{WORD}'")
    assert asked <= texts(estate.hub)
    assert erase(estate, subject, dry_run=True)["queries"] == len(asked)
    assert erase(estate, subject)["queries"] == len(asked)
    assert_no_trace(estate)


def test_a_marker_goes_although_nothing_else_is_left_of_its_reading(new_hub):
    estate = Estate(new_hub.start("--log-age", "100ms", "--flush", "100ms"))
    send(estate, ("a", theirs(1)))
    ask(estate.provider, f"FROM {estate.stream} WHERE mode = '{WORD}'")
    estate.hub.flush()
    estate.declare(keep={"raw": "1h", "rejects": "forever"})
    wait_until(lambda: rows(estate) == [], "the rows to expire")
    elsewhere = Estate(estate.hub)  # an erasure on the same stream could take the text first
    stranger, log = elsewhere.house("b"), estate.hub.data / "log"

    def is_trimmed():
        erase(elsewhere, stranger)  # which writes a checkpoint, and begins a new segment
        estate.hub.flush()  # after which the log is trimmed
        return not any(WORD.encode() in content for content in contents(log).values())

    wait_until(is_trimmed, "the log to drop the message")
    receipt = erase(estate, estate.house("a"))
    assert (receipt["readings"], receipt["messages"], receipt["queries"]) == (0, 0, 1)
    assert_no_trace(estate)
