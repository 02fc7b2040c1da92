"""Times one device's daily rollup as a hub's history grows.

One hub is filled over MQTT with a fleet's readings. At each of two sizes it is flushed and left to
finish merging its files, and then asked for the whole daily rollup of one device after another.
A query's time is taken at the HTTP client, from sending it to having read the whole reply.
"""

import argparse
import random
import statistics
import sys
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

MILLISECONDS_UNDER = 10.0
RATIO_AT_MOST = 2.0
STREAM = "bench"
ROLLUP = f"SELECT * FROM {STREAM}_day WHERE device = '{{}}' ORDER BY ts"
DEVICES_CHECKED = 5
PUBLISHERS = 16


@dataclass
class Result:
    readings: int
    milliseconds: list[float]
    rows: int
    columns: int

    @property
    def median(self) -> float:
        return statistics.median(self.milliseconds)

    @property
    def high(self) -> float:
        """The 95th percentile."""
        return statistics.quantiles(self.milliseconds, n=20, method="inclusive")[-1]


def column(reply: Any, name: str) -> list[Any]:
    index = [each["name"] for each in reply["columns"]].index(name)
    return [row[index] for row in reply["rows"]]


def check_against_readings(client: Client, device: str) -> None:
    rollup, _ = client.query(ROLLUP.format(device))
    raw, _ = client.query(
        "SELECT date_trunc('day', ts) AS ts, count(*) AS n, sum(co2) AS co2_sum,"
        " max(temperature) AS temperature_max"
        f" FROM {STREAM} WHERE device = '{device}' GROUP BY 1 ORDER BY 1"
    )
    for name in (each["name"] for each in raw["columns"]):
        if column(rollup, name) != column(raw, name):
            sys.exit(f"{device}: the rollup's {name} is not that of the readings")


def measure(hub: Hub, readings: int, options: argparse.Namespace) -> Result:
    devices = [f"room{number}" for number in range(options.devices)]
    random.Random(readings).shuffle(devices)
    milliseconds = []
    with closing(Client(hub)) as client:
        for number in range(options.queries):
            device = devices[number % len(devices)]
            reply, taken = client.query(ROLLUP.format(device))
            milliseconds.append(taken)
            if sum(column(reply, "n")) != readings // len(devices):
                sys.exit(f"{device}: the rollup does not count all that was sent")
        for device in devices[:DEVICES_CHECKED]:
            check_against_readings(client, device)
    return Result(readings, milliseconds, len(reply["rows"]), len(reply["columns"]))


def fill_and_measure(hub: Hub, options: argparse.Namespace) -> list[Result]:
    step = timedelta(seconds=options.step)
    start = datetime.now(UTC).replace(microsecond=0) - step * (options.large // options.devices)
    fleet = ["--devices", str(options.devices), "--step", f"{options.step}s"]
    flags = ["--data", str(hub.data), "--stream", STREAM, *fleet]
    results = []
    for held, wanted in (0, options.small), (options.small, options.large):
        since = start + step * (held // options.devices)
        figures = send_load(options.weir, wanted - held, *flags, "--start", since.isoformat())
        print(f"{wanted:,} stored, at {figures['rate']:,.0f} a second", flush=True)
        settle(hub, options.settle)
        results.append(measure(hub, wanted, options))
    return results


def summarise(small: Result, large: Result) -> bool:
    print(f"\n{ROLLUP.format('…')}, {len(large.milliseconds)} times in a row:")
    for result in small, large:
        print(
            f"  {result.readings:11,} readings  median {result.median:5.2f} ms"
            f"  95th percentile {result.high:5.2f} ms  slowest {max(result.milliseconds):5.1f} ms"
            f"  ({result.rows} rows of {result.columns} columns)"
        )
    ratio = large.median / small.median
    fast, flat = large.median < MILLISECONDS_UNDER, ratio <= RATIO_AT_MOST
    print(f"  Median {large.median:.2f} ms (under {MILLISECONDS_UNDER:g}: {verdict(fast)})")
    print(f"  Ratio {ratio:.2f} (at most {RATIO_AT_MOST:g}: {verdict(flat)})")
    return fast and flat


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--small", type=int, default=10_000_000, help="readings stored at first")
    parser.add_argument("--large", type=int, default=100_000_000, help="readings stored at last")
    parser.add_argument("--devices", type=int, default=1000)
    parser.add_argument("--step", type=int, default=30, help="seconds between a device's readings")
    parser.add_argument("--queries", type=int, default=500, help="at each size")
    parser.add_argument("--settle", type=float, default=15, help="seconds of rest before them")
    options = parser.parse_args()
    if options.devices < PUBLISHERS or options.queries < 2:
        parser.error(f"there must be at least {PUBLISHERS} devices and two queries")
    sizes = options.small, options.large
    if not 0 < options.small < options.large or any(size % options.devices for size in sizes):
        parser.error("--small must be less than --large, and both multiples of --devices")
    print(f"{options.devices:,} devices, each reporting every {options.step} s", flush=True)
    with scratch_in(options.scratch) as scratch, running_hub(options.weir, scratch) as hub:
        results = fill_and_measure(hub, options)
    return 0 if summarise(*results) else 1


if __name__ == "__main__":
    sys.exit(main())
