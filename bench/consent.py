"""Times aggregates under the consents of 10,000 subjects, against the owner's own.

One hub holds a fleet's readings in Parquet files. Each device has a tenant, and one in twenty has a
second who moves in at a moment of their own. One subject in ten opts out, and three in ten of the
others withhold the optional field. Two contracts cover the stream with its history, and the purpose
of one anonymises the device.

The owner and the two consumers take turns at each query, and each round gives one ratio for each
contract. A query's time is taken at the HTTP client. Every answer is a few rows, so that sending it
hides nothing, and is checked against the owner's join of the readings with the consents.

A SQL worker keeps what it has learnt of files, so each query's first time is shown apart.
"""

import argparse
import math
import random
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from harness import (
    Client,
    Hub,
    argument_parser,
    running_hub,
    scratch_in,
    send_load,
    settle,
    verdict,
)

RATIO_AT_MOST = 2.0
STREAM = "rooms"
START = datetime(2025, 1, 6, tzinfo=UTC)
STEP = timedelta(minutes=15)
MOVING_IN, OPTING_OUT, WITHHOLDING = 0.05, 0.1, 0.3
OPTIONAL = "co2"
# Each contract has a purpose and a consumer of the same name.
ANONYMISED = {"named": [], "anonymous": ["device"]}

BY_DEVICE = "SELECT count(*), min(mean), max(mean) FROM (SELECT {} AS mean FROM {} GROUP BY device)"
# Functions of the calendar would take most of the time, for the owner too.
BY_HOUR = "SELECT epoch_ms(ts) // 3600000, avg(temperature) FROM {raw} GROUP BY 1 ORDER BY 1"
QUERIES = {
    "one column": "SELECT avg(temperature) FROM {raw}",
    "an optional field": "SELECT count(co2), avg(co2) FROM {raw}",
    "three columns": "SELECT avg(temperature), max(humidity), min(co2) FROM {raw}",
    "by device": BY_DEVICE.format("avg(temperature)", "{raw}"),
    "by time": BY_HOUR,
    "hours, by time": "SELECT ts, sum(n), max(co2_max) FROM {hour} GROUP BY 1 ORDER BY 1",
    "days, by device": BY_DEVICE.format("avg(temperature_avg)", "{day}"),
}


@dataclass
class Subject:
    name: str
    device: str
    since: datetime | None
    until: datetime | None
    consents: bool
    fields: list[str]


def draw_subjects(count: int, span: timedelta) -> list[Subject]:
    chance = random.Random(1)
    devices = count - int(count * MOVING_IN)
    moving = set(chance.sample(range(devices), count - devices))
    subjects: list[Subject] = []
    for number in range(devices):
        move = START + timedelta(seconds=chance.randrange(int(span.total_seconds())))
        for since, until in [(None, move), (move, None)] if number in moving else [(None, None)]:
            consents = chance.random() >= OPTING_OUT
            fields = [OPTIONAL] if chance.random() >= WITHHOLDING else []
            name = f"tenant{len(subjects)}"
            subjects.append(Subject(name, f"room{number}", since, until, consents, fields))
    return subjects


def rows_of(subject: Subject) -> Iterator[str]:
    times = [each.isoformat() if each else "" for each in (subject.since, subject.until)]
    for purpose in ANONYMISED if subject.consents else [""]:
        fields = " ".join(subject.fields if purpose else [])
        yield ",".join([subject.name, STREAM, subject.device, *times, purpose, fields])


def load_subjects(owner: Client, subjects: list[Subject]) -> None:
    rows = [row for subject in subjects for row in rows_of(subject)]
    text = "\n".join(["subject,stream,device,from,until,purpose,fields", *rows, ""])
    owner.send("POST", "subjects", text.encode(), {"Content-Type": "text/csv"})


def fill(hub: Hub, subjects: list[Subject], options: argparse.Namespace) -> None:
    devices = len({subject.device for subject in subjects})
    fleet = ["--devices", str(devices), "--step", f"{STEP.seconds}s", "--start", START.isoformat()]
    flags = ["--data", str(hub.data), "--stream", STREAM, *fleet]
    send_load(options.weir, devices * options.readings, *flags)
    print(f"{devices * options.readings:,} readings of {devices:,} devices", flush=True)
    with closing(Client(hub)) as owner:
        stream = owner.call("GET", f"streams/{STREAM}")
        declared = {key: stream[key] for key in ("topic", "time", "fields")}
        owner.call("PUT", f"streams/{STREAM}", declared | {"personal": True})
        for name, anonymised in ANONYMISED.items():
            fields = {"mandatory": ["temperature", "humidity"], "optional": [OPTIONAL]}
            purpose = {"text": "A study of indoor climate", "anonymised": anonymised}
            owner.call("PUT", f"purposes/{name}", purpose | fields)
        load_subjects(owner, subjects)
    settle(hub, options.settle)


def agree(hub: Hub, owner: Client, name: str) -> Client:
    """The consumer's connection."""
    owner.call("PUT", f"parties/{name}", {})
    consumer = Client(hub, owner.call("POST", f"parties/{name}/tokens")["token"])
    terms = {"stream": STREAM, "consumer": name, "purpose": name, "history": "all"}
    owner.call("PUT", f"contracts/{name}", terms | {"fields": ["temperature", "humidity", "co2"]})
    consumer.call("POST", f"contracts/{name}/accept", {"revision": 1})
    return consumer


def over(sql: str, table: str) -> str:
    return sql.format(raw=table, hour=f"{table}_hour", day=f"{table}_day")


def define_shown(subjects: list[Subject]) -> str:
    """SQL that gives the owner, as `shown` and its rollups, what the consumers should see."""
    grants = ";".join(
        f"{each.device},{each.since or '-infinity'},{each.until or 'infinity'},{bool(each.fields)}"
        for each in subjects
        if each.consents
    )
    rollups = ", ".join(
        f"""shown_{tier} AS (
            SELECT date_trunc('{tier}', ts) AS ts, device, count(*) AS n, max(co2) AS co2_max,
                avg(temperature) AS temperature_avg
            FROM shown GROUP BY 1, 2)"""
        for tier in ("hour", "day")
    )
    return f"""
        WITH parts AS (SELECT split(unnest(split('{grants}', ';')), ',') AS part),
        grants AS (
            SELECT part[1] AS device, part[2]::TIMESTAMPTZ AS since, part[3]::TIMESTAMPTZ AS until,
                part[4]::BOOLEAN AS has_agreed
            FROM parts),
        shown AS (
            SELECT ts, device, temperature, humidity, if(has_agreed, co2, NULL) AS co2
            FROM {STREAM} JOIN grants USING (device) WHERE ts >= since AND ts < until),
        {rollups} """


def are_alike(given: Any, right: Any) -> bool:
    if isinstance(given, list):
        return len(given) == len(right) and all(map(are_alike, given, right))
    return math.isclose(given, right) if isinstance(given, float) else bool(given == right)


def measure(
    owner: Client, consumers: dict[str, Client], sql: str, shown: str, rounds: int
) -> dict[str, list[float]]:
    """The milliseconds of each round, by table."""
    right = owner.query(shown + over(sql, "shown"))[0]["rows"]
    askers = [(STREAM, owner), *consumers.items()]
    times: dict[str, list[float]] = {table: [] for table, _ in askers}
    for number in range(rounds):
        first = number % len(askers)
        for table, client in askers[first:] + askers[:first]:
            reply, milliseconds = client.query(over(sql, table))
            times[table].append(milliseconds)
            if client is not owner and not are_alike(reply["rows"], right):
                sys.exit(f"{over(sql, table)} gave {reply['rows']}, and not {right}")
    return times


def compare(
    owner: Client, consumers: dict[str, Client], subjects: list[Subject], rounds: int
) -> float:
    """The worst of the median ratios."""
    shown = define_shown(subjects)
    worst = 0.0
    print(f"\n{'':18}{'owner':>10}" + "".join(f"{name:>22}" for name in consumers) + "     first")
    for title, sql in QUERIES.items():
        times = measure(owner, consumers, sql, shown, rounds)
        line = f"{title:18}{statistics.median(times[STREAM]):7.0f} ms"
        for name in consumers:
            pairs = zip(times[name], times[STREAM], strict=True)
            ratio = statistics.median(theirs / own for theirs, own in pairs)
            line += f"{statistics.median(times[name]):7.0f} ms {ratio:5.2f} times"
            worst = max(worst, ratio)
        print(f"{line}{times['named'][0]:7.0f} ms", flush=True)
    return worst


def time_changes(owner: Client, subjects: list[Subject], rounds: int) -> None:
    times: dict[str, list[float]] = {"DELETE": [], "PUT": []}
    for subject in [each for each in subjects if each.consents][:rounds]:
        for method, body in ("DELETE", None), ("PUT", {"fields": subject.fields}):
            began = time.perf_counter()
            owner.call(method, f"subjects/{subject.name}/consents/named", body)
            times[method].append((time.perf_counter() - began) * 1000)
    print(
        f"Among {len(subjects):,} subjects, a consent is given in"
        f" {statistics.median(times['PUT']):.1f} ms, and withdrawn in"
        f" {statistics.median(times['DELETE']):.1f} ms"
    )


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--subjects", type=int, default=10_000)
    parser.add_argument("--readings", type=int, default=480, help="of each device")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--settle", type=float, default=6, help="seconds of rest before them")
    options = parser.parse_args()
    subjects = draw_subjects(options.subjects, STEP * options.readings)
    with scratch_in(options.scratch) as scratch, running_hub(options.weir, scratch) as hub:
        fill(hub, subjects, options)
        with closing(Client(hub)) as owner:
            consumers = {name: agree(hub, owner, name) for name in ANONYMISED}
            time_changes(owner, subjects, options.rounds)
            worst = compare(owner, consumers, subjects, options.rounds)
    met = worst <= RATIO_AT_MOST
    print("\nEvery answer was right.")
    print(f"Worst median ratio {worst:.2f} (at most {RATIO_AT_MOST:g}: {verdict(met)})")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
