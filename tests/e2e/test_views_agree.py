"""Over random contracts, consents and readings, every path gives what a plain filter allows."""

import json
import random
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import unquote

import pytest

from deals import Deal
from parquet import duckdb
from tenants import Purpose, Tenants, as_text
from wire import Client

MINUTE, HOUR, DAY = 60, 3600, 86400
WIDTHS = {"minute": MINUTE, "hour": HOUR, "day": DAY}
DEVICES = ["flat1", "flat2", "block/7", "a+b", "küche"]
FIELDS = {
    "temp": "float",
    "energy": {"type": "int", "kind": "counter"},
    "level": "int",
    "mode": "text",
    "open": "bool",
}
CONTRACTS = 10
READINGS = 60  # in each of three rounds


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
        "energy": [(f"energy >= {low}", on(field, lambda v: v >= low))],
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
    fields: list
    disguised: set
    start: float
    end: float
    holds: object
    tenants: Tenants | None
    purpose: Purpose | None

    @classmethod
    def draw(cls, chance, now, edges, tenants):
        terms = {"resolution": chance.choice(["raw", "raw", "raw", *WIDTHS])}
        terms["rights"] = {"reproduction": True}
        fields, disguised, purpose = list(FIELDS), set(), None
        if tenants:
            purpose = chance.choice(tenants.purposes)
            terms["purpose"] = purpose.name
            fields, disguised = list(filter(purpose.covers, FIELDS)), set(purpose.anonymised)
        if chance.random() < 0.5:
            terms["devices"] = some(chance, DEVICES)
        if chance.random() < 0.5:
            terms["fields"] = fields = some(chance, fields)
        terms["pseudonymise"] = chance.random() < 0.3
        if terms["pseudonymise"]:
            disguised.add("device")
        holds = None
        named = [name for name in [*fields, "device"] if name not in disguised]
        if chance.random() < (0.35 if tenants else 0.6) and named:
            terms["where"], holds = condition(chance, named)
        earlier, start = sorted(chance.sample(edges, 2))
        end = now + 3 * HOUR
        terms["period"] = {"from": as_text(start), "until": as_text(end)}
        if history := chance.choice([None, as_text(earlier), *["all"] * (3 if tenants else 1)]):
            terms["history"] = history
            start = 0 if history == "all" else earlier
        if width := WIDTHS.get(terms["resolution"]):
            start, end = -(-start // width) * width, now // width * width
        return cls(terms, fields, disguised, start, end, holds, tenants, purpose)

    @property
    def is_raw(self):
        return self.terms["resolution"] == "raw"

    @property
    def tiers(self):
        least = WIDTHS.get(self.terms["resolution"], 0)
        return [tier for tier, width in WIDTHS.items() if width >= least]

    def rows(self, readings):
        if self.tenants:
            readings = self.tenants.allow(self.purpose, readings)
        return [
            {key: row[key] for key in ["ts", "device", *self.fields]}
            for row in readings
            if self.start <= row["ts"] < self.end
            and row["device"] in self.terms.get("devices", DEVICES)
            and (not self.holds or self.holds(row) is True)
        ]

    def buckets(self, readings, tier):
        groups, counted = defaultdict(list), defaultdict(list)
        for row in sorted(self.rows(readings), key=lambda row: row["ts"]):
            if row.get("energy") is not None:
                row["rise"] = rise(counted[row["device"]], row["energy"])
                counted[row["device"]].append(row["energy"])
            groups[row["ts"] // WIDTHS[tier] * WIDTHS[tier], row["device"]].append(row)
        measured = {"temp", "energy", "level"}.intersection(self.fields) - self.disguised
        return [
            {"ts": start, "device": device, "n": len(rows)} | summary(rows, measured)
            for (start, device), rows in groups.items()
        ]

    def finest(self, readings):
        tier = self.terms["resolution"]
        return self.rows(readings) if self.is_raw else self.buckets(readings, tier)

    def news(self, readings):
        """Every bucket that has a reading closed before the contract began."""
        return self.rows(readings) if self.is_raw else []


def rise(earlier, value):
    """Of a counter that is never zero."""
    if earlier and value >= earlier[-1]:
        return value - earlier[-1]
    return value if earlier and value < earlier[-1] / 10 else 0


def summary(rows, fields):
    columns = {}
    for field in fields:
        values = [row[field] for row in rows if row[field] is not None]
        columns[f"{field}_count"] = len(values)
        if values:
            columns[f"{field}_sum"], columns[f"{field}_last"] = sum(values), values[-1]
            columns[f"{field}_min"], columns[f"{field}_max"] = min(values), max(values)
            columns[f"{field}_avg"] = sum(values) / len(values)
        if values and field == "energy":
            columns["energy_delta"] = sum(row.get("rise", 0) for row in rows)
    return columns


def draw_reading(chance, moment):
    values = {
        "temp": chance.randrange(160) / 4,  # so that sums are exact in any order
        "energy": chance.randrange(1, 100),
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
    def __init__(self, hub, seed, personal):
        self.chance = chance = random.Random(seed)
        stream = {"fields": FIELDS, "time": "ts", "topic": None, "device": "device"}
        self.deal = Deal(hub, personal=personal, **stream)
        self.now = int(time.time())
        self.times = draw_times(chance, self.now)
        self.readings = []
        self.send_round()
        edges = [moment for moment in self.times if moment < self.now]
        self.tenants = None
        if personal:
            self.tenants = Tenants(self.deal, chance, DEVICES, list(FIELDS), edges)
        references = [
            Reference.draw(chance, self.now, edges, self.tenants) for _ in range(CONTRACTS)
        ]
        self.contracts = {self.deal.agree(**each.terms): each for each in references}
        self.pseudonyms = defaultdict(dict)  # by contract; and by column and real value
        self.last = self.agree_on_last()
        self.endings = 0

    def agree_on_last(self):
        """Only this contract shows the readings that end each feed."""
        if not self.tenants:
            return self.deal.agree(devices=["last"])
        name, put = f"last_of_{self.deal.stream}", self.tenants.put
        put(f"purposes/{name}", {"text": "To end feeds", "mandatory": ["temp"]})
        put(f"subjects/{name}", {"devices": [{"stream": self.deal.stream, "device": "last"}]})
        put(f"subjects/{name}/consents/{name}", {})
        return self.deal.agree(purpose=name)

    def send_round(self):
        times = self.times[len(self.readings) :][:READINGS]
        readings = [draw_reading(self.chance, moment) for moment in times]
        assert self.deal.post(None, *readings)["stored"] == READINGS
        self.readings += readings
        if self.chance.random() < 0.6:
            self.deal.hub.flush()
        return readings

    def end_feeds(self):
        self.endings += 1
        self.deal.post(None, {"ts": self.now + DAY // 2 + self.endings, "device": "last"})

    def table(self, name):
        reply = self.deal.consumer.succeed("POST", "/v1/sql", {"sql": f"FROM {name}"}).json
        names = [column["name"] for column in reply["columns"]]
        return [dict(zip(names, row, strict=True)) for row in reply["rows"]]

    def export(self, folder):
        """Each contract's rows."""
        queries = []
        for name in self.contracts:
            self.deal.consumer.run("export", name, "--to", folder / name, "--part-rows", "40")
            rows = f"SELECT * REPLACE (epoch(ts) AS ts) FROM '{folder / name}/*.parquet'"
            queries.append(f"'{name}': (SELECT to_json(coalesce(list(t), [])) FROM ({rows}) t)")
        return json.loads(duckdb(f"SELECT to_json({{{', '.join(queries)}}})::VARCHAR"))

    def learn_from_readings(self, name):
        """No two readings have one time, which tells what each pseudonym stands for."""
        reference, known = self.contracts[name], self.pseudonyms[name]
        real = {row["ts"]: row for row in self.readings}
        for row in self.table(name):
            for column in reference.disguised.intersection(row):
                if row[column] is not None:
                    known.setdefault((column, real[as_seconds(row["ts"])][column]), row[column])

    def learn_from_buckets(self, name):
        """A device's pseudonym is told by its rows."""
        reference = self.contracts[name]
        shown = by_device(self.table(f"{name}_{reference.terms['resolution']}"))
        known = self.pseudonyms[name] = {}
        for device, rows in by_device(reference.finest(self.readings)).items():
            alike = [each for each in shown if shown[each] == rows and each not in known.values()]
            assert alike, (reference.terms, device)
            known["device", device] = alike[0]

    def learn_pseudonyms(self):
        for name, reference in self.contracts.items():
            if reference.is_raw and reference.disguised:
                self.learn_from_readings(name)
            elif "device" in reference.disguised:
                self.learn_from_buckets(name)
        every = [each for known in self.pseudonyms.values() for each in known.values()]
        assert len(set(every)) == len(every)
        assert all(re.fullmatch("[0-9a-f]{20}", each) for each in every)

    def check(self, path, name, got, wanted):
        reference, known = self.contracts[name], self.pseudonyms[name]
        disguised = [
            row
            | {
                column: known[column, row[column]]
                for column in reference.disguised
                if row.get(column) is not None
            }
            for row in wanted
        ]
        assert by_device(got) == by_device(disguised), (path, reference.terms, reference.purpose)

    def check_feeds(self, path, client, expected, endings):
        """Takes messages until the last readings and all that are expected have come."""
        feeds = defaultdict(list)
        counts = {self.last: endings} | {name: len(rows) for name, rows in expected.items()}
        while any(len(feeds[name]) < count for name, count in counts.items()):
            message = client.receive()
            _, _, contract, device = message.topic.split("/", 3)
            feeds[contract].append(json.loads(message.payload))
            assert feeds[contract][-1]["device"] == unquote(device)
        for name, rows in expected.items():
            self.check(path, name, feeds[name], rows)

    def news(self, readings):
        return {name: each.news(readings) for name, each in self.contracts.items()}

    def check_live_round(self):
        with Client(self.deal.hub, self.deal.consumer.login) as client:
            client.subscribe("$weir/feed/#")
            readings = self.send_round()
            self.end_feeds()
            self.learn_pseudonyms()
            self.check_feeds("live", client, self.news(readings), endings=1)
        return readings


@pytest.mark.parametrize("personal", [False, True], ids=["plain", "personal"])
@pytest.mark.parametrize("seed", range(6))
def test_feeds_sql_and_exports_give_what_a_plain_filter_allows(
    shared_hub, tmp_path, seed, personal
):
    scene = Scene(shared_hub, seed, personal)
    login = scene.deal.consumer.login
    with Client(shared_hub, login, name="away", keeps=True) as away:
        away.subscribe("$weir/feed/#")
    after = scene.check_live_round()
    if personal:
        scene.tenants.change()
    after += scene.check_live_round()

    # What was queued before the change is judged by the consents that stand after it.
    queued = scene.news(after)
    with Client(shared_hub, login, name="away", keeps=True) as away:
        scene.check_feeds("queued", away, queued, endings=2)
    everything = {name: each.finest(scene.readings) for name, each in scene.contracts.items()}
    with Client(shared_hub, login) as client:
        client.subscribe("$replay/all/$weir/feed/#")
        scene.check_feeds("replayed", client, everything, endings=2)

    exported = scene.export(tmp_path)
    for name, reference in scene.contracts.items():
        scene.check("exported", name, exported[name], everything[name])
        if reference.is_raw:
            scene.check("raw", name, scene.table(name), everything[name])
        for tier in reference.tiers:
            buckets = reference.buckets(scene.readings, tier)
            scene.check(tier, name, scene.table(f"{name}_{tier}"), buckets)
    assert 0 < sum(map(len, queued.values())) < CONTRACTS * len(after)
