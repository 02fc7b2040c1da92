"""Marked readings, and the ways of looking for them after an erasure."""

import json
import threading
from contextlib import suppress
from http.client import HTTPException

from deals import unique
from hub import wait_until
from traces import files_with
from wire import Client

WORD, NUMBER = "zq-marker-kx", 73519.625
MOVED = "2026-02-01T00:00:00Z"
COUNTS = ("readings", "messages", "rejects", "buckets", "retained", "streams")


def theirs(day, **more):
    return {"ts": f"2026-01-{day:02}T10:00:00Z", "temp": NUMBER, "mode": WORD} | more


def others(day, month=1, **more):
    return {"ts": f"2026-{month:02}-{day:02}T10:00:00Z", "temp": 20 + day, "mode": "eco"} | more


def erase(estate, subject, **body):
    return estate.provider.succeed("POST", f"/v1/subjects/{subject}/erase", body).json


def receipts(estate, subject):
    return estate.provider.succeed("GET", f"/v1/subjects/{subject}/erasures").json["items"]


def counts(receipt):
    return {key: receipt[key] for key in COUNTS}


def send(estate, *messages, **options):
    with Client(estate.hub, estate.provider.login) as client:
        for device, payload in messages:
            text = payload if isinstance(payload, str) else json.dumps(payload)
            client.publish(estate.topic(device), text, **options)


def heard(estate, prefix=""):
    """What a new subscriber to the stream's topics gets: retained messages, or a replay."""
    fence, end = f"{estate.provider.name}/fence", unique("end")
    with Client(estate.hub, estate.provider.login) as client:
        client.subscribe(f"{prefix}{estate.provider.name}/#")
        client.publish(fence, end)
        return [text for text in client.payloads_until(end) if not text.startswith("end")]


def rows(estate, table="", where="true"):
    sql = f"SELECT * FROM {estate.stream}{table} WHERE {where} ORDER BY ALL"
    return estate.provider.sql(sql)


def rejected(estate):
    return sorted(row[2] for row in rows(estate, "_rejects"))


def reprocess(estate):
    estate.provider.succeed("POST", f"/v1/streams/{estate.stream}/reprocess", {"since": "all"})


def assert_no_trace(estate):
    shown = [rows(estate, table) for table in ("", "_rejects", "_minute", "_hour", "_day")]
    shown += [heard(estate), heard(estate, "$replay/all/")]
    shown += [estate.provider.succeed("GET", f"/v1/streams/{estate.stream}/devices").json]
    assert WORD not in str(shown)
    assert str(NUMBER) not in str(shown)
    assert files_with(estate.hub, WORD, NUMBER) == set()


def in_background(hub, *request):
    def ask():
        with suppress(OSError, HTTPException):
            hub.request(*request)

    thread = threading.Thread(target=ask)
    thread.start()
    return thread


def hold_files(estate):
    """Starts a query that keeps an erasure from ending, for as long as the hub runs."""
    endless = f"SELECT sum(temp * range) FROM {estate.stream}, range(1000000000000)"
    thread = in_background(estate.hub, "POST", "/v1/sql", {"sql": endless})
    wait_until(lambda: estate.hub.metric("sql_running"), "the query")
    return thread
