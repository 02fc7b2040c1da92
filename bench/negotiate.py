"""Times many clients that negotiate at once.

Each client is a consumer with its own connection, on which it also speaks for the one provider. A
negotiation is two offers, two counter-offers and an acceptance, and each of those is synced to the
disk. The contracts stay active, so later ones are made among thousands. A request's time is taken
at the HTTP client, from sending it to having read the whole reply.
"""

import argparse
import http.client
import json
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from harness import RUN_SECONDS, Hub, argument_parser, running_hub, scratch_in, verdict

STREAM = "heat"
AMOUNTS = [1, 5, 2, 3]  # from the consumer and the provider by turns
ERRORS_SHOWN = 5


class WrongReplyError(Exception):
    pass


class Client:
    def __init__(self, hub: Hub) -> None:
        address = json.loads((hub.data / "addresses.json").read_text())["http"]
        self.connection = http.client.HTTPConnection(address, timeout=RUN_SECONDS)
        self.milliseconds: list[float] = []

    def close(self) -> None:
        self.connection.close()

    def call(self, token: str, method: str, path: str, body: Any = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        began = time.perf_counter()
        self.connection.request(method, f"/v1/{path}", data, {"Authorization": f"Bearer {token}"})
        reply = self.connection.getresponse()
        content = reply.read()
        self.milliseconds.append((time.perf_counter() - began) * 1000)
        if reply.status >= http.HTTPStatus.MULTIPLE_CHOICES:
            raise WrongReplyError(f"{method} {path} answered {reply.status}: {content.decode()}")
        return json.loads(content)


@dataclass
class Tally:
    requests: list[float] = field(default_factory=list)  # in milliseconds
    negotiations: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def add_party(client: Client, admin: str, name: str) -> str:
    """Returns its token."""
    client.call(admin, "PUT", f"parties/{name}", {"topics": [f"{name}/#"]})
    return str(client.call(admin, "POST", f"parties/{name}/tokens")["token"])


def expect(reply: Any, state: str, revision: int) -> None:
    status = reply["status"]
    if (status["state"], status["revision"]) != (state, revision):
        raise WrongReplyError(f"{reply['name']} should be {state} at revision {revision}: {status}")


def negotiate(client: Client, name: str, consumer: str, tokens: tuple[str, str]) -> None:
    for turn, amount in enumerate(AMOUNTS):
        terms = {
            "stream": STREAM,
            "consumer": consumer,
            "where": "temp > 20",
            "price": {"amount": amount, "currency": "EUR", "per": "month"},
            "quality": {"completeness": 98, "availability": 98, "age": "10s"},
        }
        reply = client.call(tokens[turn % 2], "PUT", f"contracts/{name}", terms)
        expect(reply, "proposed", turn + 1)
    reply = client.call(tokens[0], "POST", f"contracts/{name}/accept", {"revision": len(AMOUNTS)})
    expect(reply, "active", len(AMOUNTS))


def measure(hub: Hub, options: argparse.Namespace) -> tuple[Tally, float]:
    """What the clients saw, and the seconds that they took."""
    admin = (hub.data / "admin.token").read_text().strip()
    stream = {"every": "10s", "fields": {"temp": "float", "energy": "float"}, "offer": {}}
    with closing(Client(hub)) as client:
        provider = add_party(client, admin, "provider")
        client.call(provider, "PUT", f"streams/{STREAM}", stream)
        tokens = {
            f"buyer{n}": add_party(client, admin, f"buyer{n}") for n in range(options.clients)
        }
    tally = Tally()
    ready = threading.Barrier(options.clients)

    def run(consumer: str) -> None:
        with closing(Client(hub)) as client:
            ready.wait()
            for number in range(options.rounds):
                began = time.perf_counter()
                try:
                    negotiate(
                        client, f"{consumer}_{number}", consumer, (tokens[consumer], provider)
                    )
                except (WrongReplyError, OSError, http.client.HTTPException) as error:
                    tally.errors.append(str(error))
                    break
                tally.negotiations.append((time.perf_counter() - began) * 1000)
            tally.requests.extend(client.milliseconds)

    began = time.perf_counter()
    with ThreadPoolExecutor(options.clients) as pool:
        list(pool.map(run, tokens))
    seconds = time.perf_counter() - began
    with closing(Client(hub)) as client:
        listed = client.call(provider, "GET", "contracts")["items"]
    active = sum(contract["status"]["state"] == "active" for contract in listed)
    if active != options.clients * options.rounds:
        tally.errors.append(f"the provider has {active:,} active contracts")
    return tally, seconds


def print_times(what: str, milliseconds: list[float], seconds: float) -> None:
    if len(milliseconds) > 1:
        high = statistics.quantiles(milliseconds, n=100, method="inclusive")[-1]
        print(
            f"  {len(milliseconds):7,} {what:12} {len(milliseconds) / seconds:7,.0f} a second"
            f"  median {statistics.median(milliseconds):7.1f} ms  99th percentile {high:7.1f} ms"
        )


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--clients", type=int, default=80)
    parser.add_argument("--rounds", type=int, default=25, help="negotiations of each client")
    options = parser.parse_args()
    if options.clients < 1 or options.rounds < 1:
        parser.error("there must be at least one client and one round")
    print(f"{options.clients} clients, each negotiating {options.rounds} contracts", flush=True)
    with scratch_in(options.scratch) as scratch, running_hub(options.weir, scratch) as hub:
        tally, seconds = measure(hub, options)
    print_times("negotiations", tally.negotiations, seconds)
    print_times("requests", tally.requests, seconds)
    print(f"  Errors {len(tally.errors)} (none: {verdict(not tally.errors)})")
    for error in tally.errors[:ERRORS_SHOWN]:
        print(f"    {error}")
    return 1 if tally.errors else 0


if __name__ == "__main__":
    sys.exit(main())
