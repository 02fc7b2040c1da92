"""Measures what four watches at imprecision 0 cost in ingest rate, against none.

There is one for each of the broker's metrics, on all the topics that are loaded, and one subscriber
takes every message at QoS 0, so that all four move. In each round one hub takes the same load with
them and without. The machine's speed wanders by more than the target, so rounds are short and many.

After each load, each watch's history must show what that did.
"""

import json
import math
import os
import socket
import statistics
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from harness import (
    START_SECONDS,
    Client,
    Hub,
    argument_parser,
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


def measure(weir: str, hub: Hub, messages: int, terms: dict[str, str] | None) -> float:
    """The hub has the watches only for this load, and is left with nothing to write."""
    metrics = METRICS if terms is not None else []
    flags = ["--data", str(hub.data), "--stream", STREAM, "--devices", str(DEVICES)]
    with closing(Client(hub)) as client:
        for metric in metrics:
            watch = {"metric": metric, "topic": f"{STREAM}/#", "imprecision": 0}
            extra = terms if terms and metric != "subscribers" else {}
            client.call("PUT", f"watches/{metric}", watch | extra)
        rate: float = send_load(weir, messages, *flags, "--publishers", str(PUBLISHERS))["rate"]
        if metrics:
            check_reports(hub, messages, rate)
        for metric in metrics:
            client.call("DELETE", f"watches/{metric}")
        for stream in [*metrics, STREAM]:
            client.call("DELETE", f"streams/{stream}")
    os.sync()
    return rate


def compare(weir: str, hub: Hub, messages: int, terms: dict[str, str], rounds: int) -> float:
    """Prints and returns the median cost. Which load goes first alternates."""
    rates, costs = [], []
    for number in range(rounds):
        order = (terms, None) if number % 2 else (None, terms)
        found = {each is None: measure(weir, hub, messages, each) for each in order}
        rates.append(found[True])
        costs.append(1 - found[False] / found[True])
    # The ranks between which a median lies 19 times in 20.
    low = sorted(costs)[max(math.floor(rounds / 2 - math.sqrt(rounds)), 0)]
    high = sorted(costs)[min(math.ceil(rounds / 2 + math.sqrt(rounds)), rounds) - 1]
    cost = statistics.median(costs)
    print(
        f"{rounds} rounds, at {statistics.median(rates):,.0f} a second with none: median cost"
        f" {cost:.1%}, and with 95% confidence from {low:.1%} to {high:.1%}",
        flush=True,
    )
    return cost


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--messages", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    print(f"{options.messages:,} readings of {DEVICES} devices in each load, and one subscriber")
    with (
        scratch_in(options.scratch) as scratch,
        running_hub(options.weir, scratch) as hub,
        subscriber(hub),
    ):
        cost = compare(options.weir, hub, options.messages, {}, options.rounds)
        print("With a condition, for which there is no target:")
        compare(options.weir, hub, options.messages, CONDITION, math.ceil(options.rounds / 10))
    met = cost <= COST_AT_MOST
    print("\nEvery watch reported every load.")
    print(f"Median cost {cost:.1%} of the ingest rate (at most {COST_AT_MOST:.0%}: {verdict(met)})")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
