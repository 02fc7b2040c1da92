"""Loads a hub that only stores, one with a small Lua process, and one with a windowed rule.

Each clock starts with the load generator. It stops when SQL counts every reading, and then also
every output of the process, or when the rule has judged every reading.
"""

import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import (
    RUN_SECONDS,
    Client,
    argument_parser,
    running_hub,
    scratch_in,
    send_load,
    verdict,
)

RATIO_AT_LEAST = 0.5
POLL_SECONDS = 0.02
INPUT = "sensors"
OUTPUT = "computed"
LUA = """
function process(reading, state)
  state.count = (state.count or 0) + 1
  return {double = reading.temperature * 2}
end
"""


@dataclass
class Workload:
    name: str
    plural: str = ""  # of its document's kind, if it has one
    document: dict[str, Any] | None = None
    count_done: Callable[[Client], int] | None = None


def count_outputs(client: Client) -> int:
    reply, _ = client.query(f"SELECT count(*) FROM {OUTPUT}")
    return int(reply["rows"][0][0])


def count_judged(client: Client) -> int:
    return int(client.call("GET", f"rules/{OUTPUT}")["status"]["readings"])


PLAIN = Workload("plain")
WORKLOADS = [
    PLAIN,
    Workload("Lua process", "processes", {"lua": LUA}, count_outputs),
    Workload("windowed rule", "rules", {"when": "avg(temperature, 5m) > 22"}, count_judged),
]


def wait_until_done(client: Client, workload: Workload, messages: int) -> None:
    deadline = time.monotonic() + RUN_SECONDS
    while workload.count_done and (done := workload.count_done(client)) != messages:
        status = client.call("GET", f"{workload.plural}/{OUTPUT}")["status"]
        if done > messages or status["errors"] or time.monotonic() > deadline:
            sys.exit(f"The {workload.name} has done {done:,} of {messages:,}: {status}")
        time.sleep(POLL_SECONDS)


def measure(weir: str, scratch: Path, workload: Workload, messages: int) -> float:
    """Readings a second."""
    with running_hub(weir, scratch) as hub, closing(Client(hub)) as client:
        flags = ["--data", str(hub.data), "--stream", INPUT]
        # This makes the stream. A computation starts with the readings after it.
        send_load(weir, 16, *flags, "--start", "2024-01-01T00:00:00Z")
        if workload.document:
            client.call("PUT", f"{workload.plural}/{OUTPUT}", {"input": INPUT} | workload.document)
        began = time.perf_counter()
        send_load(weir, messages, *flags)
        wait_until_done(client, workload, messages)
        seconds = time.perf_counter() - began
    shutil.rmtree(hub.data)
    os.sync()  # so that the next run does not pay for this one
    return messages / seconds


def summarise(rates: dict[str, list[float]]) -> bool:
    medians = {name: statistics.median(each) for name, each in rates.items()}
    plain = medians.pop(PLAIN.name)
    print(f"\nMedians:\n  {PLAIN.name:14} {plain:9,.0f} a second")
    for name, rate in medians.items():
        ratio = rate / plain
        print(
            f"  {name:14} {rate:9,.0f} a second, ratio {ratio:.2f}"
            f" (at least {RATIO_AT_LEAST:g}: {verdict(ratio >= RATIO_AT_LEAST)})"
        )
    return min(medians.values()) / plain >= RATIO_AT_LEAST


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--messages", type=int, default=3_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} processors")
    print(f"{options.messages:,} readings from 16 publishers at QoS 1, 64 in flight each")

    rates: dict[str, list[float]] = {workload.name: [] for workload in WORKLOADS}
    with scratch_in(options.scratch) as scratch:
        for number in range(1, options.rounds + 1):
            for workload in WORKLOADS:
                rate = measure(options.weir, scratch, workload, options.messages)
                rates[workload.name].append(rate)
            figures = ", ".join(f"{name} {each[-1]:9,.0f}" for name, each in rates.items())
            print(f"round {number}: {figures}", flush=True)
    return 0 if summarise(rates) else 1


if __name__ == "__main__":
    sys.exit(main())
