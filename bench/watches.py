"""Measures what four watches at imprecision 0 cost in ingest rate, against none.

There is one for each of the broker's metrics, on all the topics that are loaded, and one subscriber
takes every message at QoS 0, so that all four move. Hubs with no watches, with the four, and with
the four under a condition take the same load in turn, and each round gives one ratio for each.

Afterwards each watch's history must show what the load did.
"""

import json
import os
import shutil
import socket
import statistics
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import (
    START_SECONDS,
    Client,
    Hub,
    argument_parser,
    processor_seconds,
    running_hub,
    scratch_in,
    send_load,
    verdict,
)

COST_AT_MOST = 0.03
STREAM = "load"
DEVICES = 100
PUBLISHERS = 16
WINDOW_SECONDS = 10
METRICS = ["publishers", "subscribers", "publish_rate", "delivery_rate"]
# Every reading meets it, so the watches' values are the same, but none is spared the test.
CONDITION = {"where": "temperature > -100 and humidity >= 0"}
SETUPS = {"none": None, "plain": {}, "where": CONDITION}


@dataclass
class Result:
    rate: float
    microseconds: float  # of the hub's processor time, for each reading


def sized(text: str) -> bytes:
    return len(text).to_bytes(2) + text.encode()


def drain(connection: socket.socket) -> None:
    room = bytearray(1 << 20)
    while connection.recv_into(room):
        time.sleep(0.002)  # so that it takes little of the processors from the hub


@contextmanager
def subscriber(hub: Hub) -> Iterator[None]:
    host, _, port = json.loads((hub.data / "addresses.json").read_text())["mqtt"].rpartition(":")
    token = (hub.data / "admin.token").read_text().strip()
    login = sized("MQTT") + b"\x04\xc2\0\0" + sized("") + sized("admin") + sized(token)
    wish = b"\0\1" + sized(f"{STREAM}/#") + b"\0"
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(bytes([0x10, len(login)]) + login + bytes([0x82, len(wish)]) + wish)
        granted = b"\x20\2\0\0\x90\3\0\1\0"
        if connection.recv(len(granted), socket.MSG_WAITALL) != granted:
            sys.exit("the subscriber was refused")
        thread = threading.Thread(target=drain, args=[connection])
        thread.start()
        try:
            yield
        finally:
            connection.shutdown(socket.SHUT_RDWR)
            thread.join()


def find_implausible(client: Client, messages: int, rate: float) -> str | None:
    """A rate's peak is at least its mean, over the load and a window, and cannot be far above."""
    mean = messages / (messages / rate + WINDOW_SECONDS)
    ranges = {
        "publishers": (PUBLISHERS, PUBLISHERS),
        "subscribers": (1, 1),
        "publish_rate": (mean / 2, rate * 3),
        "delivery_rate": (mean / 2, rate * 3),
    }
    for metric, (least, most) in ranges.items():
        peak = client.query(f"SELECT max(high) FROM {metric}")[0]["rows"][0][0]
        if peak is None or not least <= peak <= most:
            return f"{metric} peaked at {peak}, and not from {least:,.0f} to {most:,.0f}"
    return None


def check_reports(hub: Hub, messages: int, rate: float) -> None:
    deadline = time.monotonic() + START_SECONDS
    with closing(Client(hub)) as client:
        while problem := find_implausible(client, messages, rate):
            if time.monotonic() > deadline:
                sys.exit(problem)
            time.sleep(0.2)


def measure(weir: str, scratch: Path, messages: int, terms: dict[str, str] | None) -> Result:
    with running_hub(weir, scratch) as hub, subscriber(hub):
        with closing(Client(hub)) as client:
            for metric in METRICS if terms is not None else []:
                watch = {"metric": metric, "topic": f"{STREAM}/#", "imprecision": 0}
                extra = terms if terms and metric != "subscribers" else {}
                client.call("PUT", f"watches/{metric}", watch | extra)
        flags = ["--data", str(hub.data), "--stream", STREAM, "--devices", str(DEVICES)]
        before = processor_seconds(hub.pid)
        rate = send_load(weir, messages, *flags, "--publishers", str(PUBLISHERS))["rate"]
        seconds = processor_seconds(hub.pid) - before
        if terms is not None:
            check_reports(hub, messages, rate)
    shutil.rmtree(hub.data)
    os.sync()  # so that the next run does not pay for this one
    return Result(rate, seconds / messages * 1e6)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--messages", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    print(f"{options.messages:,} readings of {DEVICES} devices, and one subscriber")

    ratios: dict[str, list[float]] = {"plain": [], "where": []}
    with scratch_in(options.scratch) as scratch:
        for number in range(1, options.rounds + 1):
            # The run with none is next to both others, so that a drift in speed cancels out.
            order = ("plain", "none", "where") if number % 2 else ("where", "none", "plain")
            results = {
                name: measure(options.weir, scratch, options.messages, SETUPS[name])
                for name in order
            }
            for name, found in ratios.items():
                found.append(results[name].rate / results["none"].rate)
            none, plain, where = (results[name] for name in SETUPS)
            print(
                f"round {number}: {none.rate:9,.0f} a second with none, {plain.rate:9,.0f} with"
                f" four, {where.rate:9,.0f} with a condition; {none.microseconds:.2f},"
                f" {plain.microseconds:.2f} and {where.microseconds:.2f} µs of processor time",
                flush=True,
            )
    cost = 1 - statistics.median(ratios["plain"])
    met = cost <= COST_AT_MOST
    print("\nEvery watch reported the load.")
    print(f"Median cost {cost:.1%} of the ingest rate (at most {COST_AT_MOST:.0%}: {verdict(met)})")
    print(f"With a condition, {1 - statistics.median(ratios['where']):.1%}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
