"""Measures what 1,000 active, monitored contracts cost in ingest rate, against none.

Hubs with and without them take the same load in turn, and each round gives one ratio. All the
contracts cover the stream that is loaded, with its history, and have no subscribers:

- 40% cover all 100 devices, and the rest name four;
- each shares one of 16 sets of fields, and one in five has pseudonyms;
- one in four has one of four conditions, and one in eight one of two metrics;
- one in ten goes by the readings' own times, and one in fifty is priced by the megabyte;
- all promise completeness, conformity and availability over windows of 10 s, which close during
  the run.

Afterwards each contract's report must hold every reading of its devices.
"""

import os
import random
import shutil
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import (
    Client,
    argument_parser,
    processor_seconds,
    running_hub,
    scratch_in,
    send_load,
    verdict,
)

COST_AT_MOST = 0.10
DEVICES = [f"room{number}" for number in range(100)]
CONSUMERS = 20
STREAM = "load"
OPTIONAL_FIELDS = ["pressure", "co2", "battery", "window"]
CONDITIONS = ["temperature > 20", "humidity < 50", "mode = 'eco'", "temperature between 18 and 24"]
METRICS = [{"value": "temperature", "max": 40}, {"value": "humidity < 90", "min": 95}]


@dataclass
class Result:
    rate: float
    microseconds: float  # of the hub's processor time, for each reading


def draw_terms(chance: random.Random) -> dict[str, Any]:
    quality: dict[str, Any] = {"completeness": 98, "conformity": 98, "availability": 98}
    fields = [name for name in OPTIONAL_FIELDS if chance.random() < 0.5]
    per = "megabyte" if chance.random() < 0.02 else chance.choice(["month", "message"])
    terms = {
        "stream": STREAM,
        "consumer": f"consumer{chance.randrange(CONSUMERS)}",
        "fields": ["temperature", "humidity", "mode", *fields],
        "pseudonymise": chance.random() < 0.2,
        "history": "all",
        "price": {"amount": 1, "currency": "EUR", "per": per},
    }
    if chance.random() < 0.6:
        terms["devices"] = chance.sample(DEVICES, 4)
    if chance.random() < 0.25:
        terms["where"] = chance.choice(CONDITIONS)
    if chance.random() < 0.125:
        quality["metrics"] = {"own": chance.choice(METRICS)}
    if chance.random() < 0.1:
        quality["clock"] = "reading"
    return terms | {"quality": quality | {"window": "10s"}}


def agree(client: Client, contracts: list[dict[str, Any]]) -> None:
    tokens = {}
    for name in (f"consumer{number}" for number in range(CONSUMERS)):
        client.call("PUT", f"parties/{name}", {})
        tokens[name] = client.call("POST", f"parties/{name}/tokens")["token"]
    as_admin = client.headers
    for number, terms in enumerate(contracts):
        client.call("PUT", f"contracts/study{number}", terms)
        client.headers = {"Authorization": f"Bearer {tokens[terms['consumer']]}"}
        reply = client.call("POST", f"contracts/study{number}/accept", {"revision": 1})
        client.headers = as_admin
        if reply["status"]["state"] != "active":
            sys.exit(f"study{number} is {reply['status']['state']}")


def check_counts(client: Client, contracts: list[dict[str, Any]], each: int) -> None:
    for number, terms in enumerate(contracts):
        devices = client.call("GET", f"contracts/study{number}/quality?limit=1")["total"]["devices"]
        counts = [measured["samples"] for measured in devices.values()]
        if counts != [each] * len(terms.get("devices", DEVICES)):
            sys.exit(f"study{number} counted {counts}, and not {each} for each device")


def measure(weir: str, scratch: Path, messages: int, contracts: list[dict[str, Any]]) -> Result:
    with running_hub(weir, scratch) as hub:
        flags = ["--data", str(hub.data), "--stream", STREAM, "--devices", str(len(DEVICES))]
        send_load(weir, len(DEVICES), *flags, "--start", "2001-01-01T00:00:00Z")
        client = Client(hub)
        stream = client.call("GET", f"streams/{STREAM}")
        declared = {key: stream[key] for key in ("topic", "time", "fields")}
        client.call("PUT", f"streams/{STREAM}", declared | {"every": "100ms"})
        agree(client, contracts)
        before = processor_seconds(hub.pid)
        rate = send_load(weir, messages, *flags)["rate"]
        seconds = processor_seconds(hub.pid) - before
        check_counts(Client(hub), contracts, messages // len(DEVICES))
    shutil.rmtree(hub.data)
    os.sync()  # so that the next run does not pay for this one
    return Result(rate, seconds / messages * 1e6)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--contracts", type=int, default=1000)
    parser.add_argument("--messages", type=int, default=4_000_000, help="a multiple of 100")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    chance = random.Random(1)
    contracts = [draw_terms(chance) for _ in range(options.contracts)]
    print(f"{options.messages:,} readings of {len(DEVICES)} devices; {len(contracts):,} contracts")

    ratios = []
    with scratch_in(options.scratch) as scratch:
        for number in range(1, options.rounds + 1):
            order = (False, True) if number % 2 else (True, False)
            results = {
                has: measure(options.weir, scratch, options.messages, contracts if has else [])
                for has in order
            }
            without, under = results[False], results[True]
            ratios.append(under.rate / without.rate)
            print(
                f"round {number}: {without.rate:9,.0f} a second with none, {under.rate:9,.0f} with"
                f" them; {without.microseconds:.2f} and {under.microseconds:.2f} µs of processor"
                " time a reading",
                flush=True,
            )
    cost = 1 - statistics.median(ratios)
    met = cost <= COST_AT_MOST
    print("\nEvery contract counted every reading.")
    print(f"Median cost {cost:.1%} of the ingest rate (at most {COST_AT_MOST:.0%}: {verdict(met)})")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
