"""Over random contracts and readings, every path gives exactly what a plain filter allows."""

import json
import random
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import unquote

import pytest

from deals import Deal
from wire import Client

MINUTE, HOUR, DAY = 60, 3600, 86400
WIDTHS = {"minute": MINUTE, "hour": HOUR, "day": DAY}
DEVICES = ["flat1", "flat2", "block/7", "a+b", "küche"]
FIELDS = {"temp": "float", "level": "int", "mode": "text", "open": "bool"}
CONTRACTS = 10
READINGS = 60  # in each of three rounds


def as_text(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def as_seconds(text):
    return datetime.fromisoformat(text).timestamp()


def on(field, test):
    return lambda row: None if row[field] is None else test(row[field])


def comparison(chance, field):
    """A condition as text, and as a function that gives True, False or None for unknown."""
    low = chance.randrange(30)
    device = chance.choice(DEVICES)
    choices = {
        "temp": [
            (f"temp > {low}", on(field, lambda v: v > low)),
            (f"temp between {low} and {low + 9}", on(field, lambda v: low <= v <= low + 9)),
        ],
        "level": [
            (f"level * 2 <= {low}", on(field, lambda v: v * 2 <= low)),
            ("level in (1, 2, 3, 5, 8)", on(field, lambda v: v in (1, 2, 3, 5, 8))),
        ],
        "mode": [
            ("mode != 'it''s off'", on(field, lambda v: v != "it's off")),
            ("mode like '%co'", on(field, lambda v: v.endswith("co"))),
        ],
        "open": [("open", on(field, bool)), ("open is null", lambda row: row[field] is None)],
        "device": [(f"device != '{device}'", on(field, lambda v: v != device))],
    }
    return chance.choice(choices[field])


def condition(chance, fields, depth=2):
    word = chance.choice(["and", "or", "not", None, None]) if depth else None
    if not word:
        return comparison(chance, chance.choice(fields))
    (left, first), (right, second) = (condition(chance, fields, depth - 1) for _ in range(2))
    if word == "not":
        return f"not ({left})", lambda row: None if first(row) is None else not first(row)
    decisive = word == "or"

    def both(row):
        values = (first(row), second(row))
        return decisive if decisive in values else None if None in values else not decisive

    return f"({left}) {word} ({right})", both


def some(chance, items):
    return chance.sample(items, chance.randint(1, len(items) - 1))


@dataclass
class Reference:
    """A contract's terms, and what they allow."""

    terms: dict
    start: float
    end: float
    holds: object

    @classmethod
    def draw(cls, chance, now, edges):
        terms = {"resolution": chance.choice(["raw", "raw", "raw", *WIDTHS])}
        if chance.random() < 0.5:
            terms["devices"] = some(chance, DEVICES)
        if chance.random() < 0.5:
            terms["fields"] = some(chance, list(FIELDS))
        terms["pseudonymise"] = chance.random() < 0.3
        holds = None
        if chance.random() < 0.6:
            named = terms.get("fields", list(FIELDS)) + ["device"] * (not terms["pseudonymise"])
            terms["where"], holds = condition(chance, named)
        earlier, start = sorted(chance.sample(edges, 2))
        end = now + 3 * HOUR
        terms["period"] = {"from": as_text(start), "until": as_text(end)}
        if history := chance.choice([None, "all", as_text(earlier)]):
            terms["history"] = history
            start = 0 if history == "all" else earlier
        if width := WIDTHS.get(terms["resolution"]):
            start, end = -(-start // width) * width, now // width * width
        return cls(terms, start, end, holds)

    @property
    def fields(self):
        return self.terms.get("fields", list(FIELDS))

    @property
    def tiers(self):
        least = WIDTHS.get(self.terms["resolution"], 0)
        return [tier for tier, width in WIDTHS.items() if width >= least]

    def rows(self, readings):
        return [
            {key: row[key] for key in ["ts", "device", *self.fields]}
            for row in readings
            if self.start <= row["ts"] < self.end
            and row["device"] in self.terms.get("devices", DEVICES)
            and (not self.holds or self.holds(row) is True)
        ]

    def buckets(self, readings, tier):
        groups = defaultdict(list)
        for row in sorted(self.rows(readings), key=lambda row: row["ts"]):
            groups[row["ts"] // WIDTHS[tier] * WIDTHS[tier], row["device"]].append(row)
        return [
            {"ts": start, "device": device, "n": len(rows)} | summary(rows, self.fields)
            for (start, device), rows in groups.items()
        ]


def summary(rows, fields):
    columns = {}
    for field in {"temp", "level"}.intersection(fields):
        values = [row[field] for row in rows if row[field] is not None]
        columns[f"{field}_count"] = len(values)
        if values:
            columns[f"{field}_sum"], columns[f"{field}_last"] = sum(values), values[-1]
            columns[f"{field}_min"], columns[f"{field}_max"] = min(values), max(values)
            columns[f"{field}_avg"] = sum(values) / len(values)
    return columns


def draw_reading(chance, moment):
    values = {
        "temp": chance.randrange(160) / 4,  # so that sums are exact in any order
        "level": chance.randrange(16),
        "mode": chance.choice(["eco", "comfort", "it's off"]),
        "open": chance.random() < 0.5,
    }
    present = {key: value if chance.random() < 0.85 else None for key, value in values.items()}
    return {"ts": moment, "device": chance.choice(DEVICES), "unshared": 7} | present


def draw_times(chance, now):
    """Clusters in closed days, some on buckets' edges, and a few around the period's end."""
    hours = [now // DAY * DAY - chance.randrange(2, 72) * HOUR for _ in range(5)]
    times = set(hours) | {now + 3 * HOUR + step for step in (-HOUR, -1, 0, 1, HOUR)}
    while len(times) < 3 * READINGS:
        times.add(chance.choice(hours) + chance.randrange(-150, 150))
    return chance.sample(sorted(times), len(times))


def by_device(rows):
    """Each device's rows, in a form that takes no account of order or of how NULL is written."""
    devices = defaultdict(Counter)
    for row in rows:
        values = {key: value for key, value in row.items() if value is not None}
        if isinstance(values["ts"], str):
            values["ts"] = as_seconds(values["ts"])
        devices[values.pop("device")][frozenset(values.items())] += 1
    return dict(devices)


class Scene:
    def __init__(self, hub, seed):
        self.chance = chance = random.Random(seed)
        self.deal = Deal(hub, fields=FIELDS, time="ts", topic=None, device="device")
        self.now = int(time.time())
        self.times = draw_times(chance, self.now)
        self.readings = []
        self.send_round()
        edges = [moment for moment in self.times if moment < self.now]
        references = [Reference.draw(chance, self.now, edges) for _ in range(CONTRACTS)]
        self.contracts = {self.deal.agree(**each.terms): each for each in references}
        # Only this one shows the reading that ends each feed.
        self.last = self.deal.agree(devices=["last"])

    def send_round(self):
        times = self.times[len(self.readings) :][:READINGS]
        readings = [draw_reading(self.chance, moment) for moment in times]
        assert self.deal.post(None, *readings)["stored"] == READINGS
        self.readings += readings
        if self.chance.random() < 0.6:
            self.deal.hub.flush()
        return readings

    def end_feeds(self):
        self.deal.post(None, {"ts": self.now + DAY // 2, "device": "last"})

    def table(self, name):
        reply = self.deal.consumer.succeed("POST", "/v1/sql", {"sql": f"FROM {name}"}).json
        names = [column["name"] for column in reply["columns"]]
        return [dict(zip(names, row, strict=True)) for row in reply["rows"]]

    def collect(self, client, expected):
        """Each contract's messages, once the last reading and all that are expected have come."""
        feeds = defaultdict(list)
        while not feeds[self.last] or any(len(feeds[c]) < len(expected[c]) for c in expected):
            message = client.receive()
            _, _, contract, device = message.topic.split("/", 3)
            feeds[contract].append(json.loads(message.payload))
            assert feeds[contract][-1]["device"] == unquote(device)
        return feeds

    def learn_names(self, name):
        """What the contract calls each device. A pseudonym is told by its rows."""
        reference = self.contracts[name]
        if not reference.terms["pseudonymise"]:
            return {device: device for device in DEVICES}
        tier = reference.terms["resolution"]
        shown = by_device(self.table(name if tier == "raw" else f"{name}_{tier}"))
        assert not set(shown) & set(DEVICES)
        names = {}
        for device, rows in by_device(self.expected(name, self.readings)).items():
            alike = [each for each in shown if shown[each] == rows and each not in names.values()]
            assert alike, (reference.terms, device)
            names[device] = alike[0]
        return names

    def expected(self, name, readings):
        reference = self.contracts[name]
        tier = reference.terms["resolution"]
        return reference.rows(readings) if tier == "raw" else reference.buckets(readings, tier)


@pytest.mark.parametrize("seed", range(6))
def test_feed_replay_and_sql_give_what_a_plain_filter_allows(shared_hub, seed):
    scene = Scene(shared_hub, seed)
    login = scene.deal.consumer.login
    with Client(shared_hub, login, name="away", keeps=True) as away:
        away.subscribe("$weir/feed/#")
    with Client(shared_hub, login) as client:
        client.subscribe("$weir/feed/#")
        after = scene.send_round() + scene.send_round()
        scene.end_feeds()
        # Every bucket that has a reading closed before the contracts began.
        new = {
            name: reference.rows(after) if reference.terms["resolution"] == "raw" else []
            for name, reference in scene.contracts.items()
        }
        live = scene.collect(client, new)
    with Client(shared_hub, login, name="away", keeps=True) as away:
        queued = scene.collect(away, new)
    everything = {name: scene.expected(name, scene.readings) for name in scene.contracts}
    with Client(shared_hub, login) as client:
        client.subscribe("$replay/all/$weir/feed/#")
        replayed = scene.collect(client, everything)

    pseudonyms = []
    for name, reference in scene.contracts.items():
        names = scene.learn_names(name)
        pseudonyms += [shown for shown in names.values() if shown not in DEVICES]
        paths = {
            "live": (live[name], new[name]),
            "queued": (queued[name], new[name]),
            "replayed": (replayed[name], everything[name]),
        }
        for tier in reference.tiers:
            paths[tier] = (scene.table(f"{name}_{tier}"), reference.buckets(scene.readings, tier))
        if reference.terms["resolution"] == "raw":
            paths["raw"] = (scene.table(name), everything[name])
        for path, (got, wanted) in paths.items():
            renamed = [row | {"device": names[row["device"]]} for row in wanted]
            assert by_device(got) == by_device(renamed), (path, reference.terms)
    assert len(set(pseudonyms)) == len(pseudonyms)
    assert 0 < sum(map(len, new.values())) < CONTRACTS * len(after)
