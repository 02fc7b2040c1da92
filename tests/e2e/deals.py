"""Two parties, and the steps of a negotiation between them."""

import itertools
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from hub import Hub, weir

NUMBERS = itertools.count(1)
FIELDS = {"temp": "float", "energy": {"type": "float", "kind": "counter"}, "mode": "text"}


def unique(word):
    """A name that no other test on a shared hub has."""
    return f"{word}{next(NUMBERS)}"


def from_now(seconds):
    return datetime.fromtimestamp(time.time() + seconds, UTC).isoformat().replace("+00:00", "Z")


@dataclass
class Party:
    hub: Hub
    name: str
    token: str

    @classmethod
    def add(cls, hub, word):
        """It owns the topics under its name."""
        name = unique(word)
        return cls(hub, name, hub.add_party(name, f"{name}/#"))

    @property
    def login(self):
        return (self.name, self.token)

    def request(self, method, path, body=None, **headers):
        return self.hub.request(method, path, body, self.token, **headers)

    def succeed(self, method, path, body=None, **headers):
        return self.hub.succeed(method, path, body, self.token, **headers)

    def sql(self, sql):
        return self.hub.sql(sql, self.token)

    def run(self, *words, **options):
        return weir(*words, "--data", self.hub.data, "--token", self.token, **options)

    def put(self, contract, /, **terms):
        """The reply, whatever it is."""
        return self.request("PUT", f"/v1/contracts/{contract}", terms)

    def get(self, contract):
        return self.succeed("GET", f"/v1/contracts/{contract}").json

    def status(self, contract):
        return self.get(contract)["status"]

    def attempt(self, verb, contract, **body):
        """The reply to accept, reject, suspend, resume or terminate, whatever it is."""
        return self.request("POST", f"/v1/contracts/{contract}/{verb}", body)

    def do(self, verb, contract, **body):
        """The same, which must succeed. Returns the status."""
        return self.succeed("POST", f"/v1/contracts/{contract}/{verb}", body).json["status"]

    def accept(self, contract):
        return self.do("accept", contract, revision=self.status(contract)["revision"])


class Deal:
    """A new provider with a stream on offer, and a new consumer.

    The keys replace those of the stream's document, and None leaves one out.
    """

    def __init__(self, hub, **stream):
        self.hub = hub
        self.provider = Party.add(hub, "provider")
        self.consumer = Party.add(hub, "consumer")
        self.stream = unique("heat")
        self.declare(**stream)

    def declare(self, name=None, **keys):
        """Replaces the stream, or makes another of the provider's. Returns its name."""
        name = name or self.stream
        document = {"topic": self.topic("{device}", name), "fields": FIELDS, "offer": {}} | keys
        given = {key: value for key, value in document.items() if value is not None}
        self.hub.declare(name, self.provider.token, **given)
        return name

    def topic(self, device, stream=None):
        return f"{self.provider.name}/{stream or self.stream}/{device}"

    def post(self, device, *readings):
        return self.hub.post(self.stream, list(readings), device, self.provider.token)

    def publish(self, device, *payloads):
        self.hub.publish(self.topic(device), *payloads, login=self.provider.login)

    def terms(self, **terms):
        subject = {} if "streams" in terms else {"stream": self.stream}
        return subject | {"consumer": self.consumer.name} | terms

    def propose(self, name=None, by=None, **terms):
        """By the provider unless `by` is given. Returns the contract's name."""
        name = name or unique("study")
        (by or self.provider).succeed("PUT", f"/v1/contracts/{name}", self.terms(**terms))
        return name

    def agree(self, name=None, **terms):
        """Makes a contract, or amends the one that is named. Returns its name."""
        name = self.propose(name, **terms)
        self.consumer.accept(name)
        return name
