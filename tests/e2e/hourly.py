"""A month of hourly files, and what queries read of them, wherever the lake is."""

from datetime import UTC, datetime

START = 1767225600  # 2026-01-01
DAYS = 30
FLAGS = ("--flush", "1h", "--merge-span", "1h")

# A condition, the rows that meet it, and the files that are read for it.
QUERIES = [
    ("ts >= '2026-01-17 09:00' AND ts < '2026-01-17 10:00'", 4, 1),
    ("ts BETWEEN '2026-01-17 09:30' AND '2026-01-17 10:30'", 5, 2),
    ("ts::DATE = '2026-01-17' AND hour(ts) = 9", 4, 1),
    ("clock >= '09:00:00' AND clock < '10:00:00'", 4 * DAYS, DAYS),
    ("clock BETWEEN '09:00:00' AND '10:00:00'", 5 * DAYS, 2 * DAYS),
    ("clock LIKE '09:%'", 4 * DAYS, DAYS),
    ("clock::TIME BETWEEN '09:00' AND '10:00'", 5 * DAYS, 2 * DAYS),
    ("minute_of_day BETWEEN 540 AND 600", 5 * DAYS, 2 * DAYS),
    ("hour(ts) = 9", 4 * DAYS, DAYS),
    ("ts::TIMESTAMP::TIME BETWEEN '09:00' AND '10:00'", 5 * DAYS, 2 * DAYS),
]


def reading(time):
    clock = datetime.fromtimestamp(time, UTC).strftime("%H:%M:%S")
    return {"ts": time, "clock": clock, "minute_of_day": time % 86400 // 60}


def fill(hub, stream="hourly"):
    """The hub must have been started with FLAGS."""
    hub.declare(stream, fields={"clock": "text", "minute_of_day": "int"})
    for hour in range(24 * DAYS):
        hub.post(stream, [reading(START + hour * 3600 + step * 900) for step in range(4)])
        hub.flush()


def measure(hub, where, stream="hourly"):
    """The rows that are counted, the files that are read, and the files that there are."""
    reply = hub.succeed("POST", "/v1/sql", {"sql": f"SELECT count(*) FROM {stream} WHERE {where}"})
    stats = reply.json["stats"]
    return reply.json["rows"][0][0], stats["files_read"], stats["files_total"]


def assert_files_are_skipped(hub, stream="hourly"):
    for where, rows, files in QUERIES:
        assert measure(hub, where, stream) == (rows, files, 24 * DAYS), where
