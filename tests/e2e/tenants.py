"""Random purposes, tenancies and consents, and a plain filter that says what they allow."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime

from deals import unique


def as_text(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def any_of(chance, items, share=0.5):
    return [item for item in items if chance.random() < share]


@dataclass
class Tenancy:
    subject: str
    device: str
    start: float
    end: float


@dataclass
class Purpose:
    name: str
    anonymised: list
    mandatory: list = field(default_factory=list)
    optional: list = field(default_factory=list)
    consents: dict = field(default_factory=dict)  # the optional fields, by subject

    def covers(self, name):
        return name in self.mandatory + self.optional + self.anonymised


class Tenants:
    """Makes each move both on the hub and in its own record."""

    def __init__(self, deal, chance, devices, fields, edges):
        self.deal, self.chance, self.fields, self.edges = deal, chance, fields, edges
        self.tenancies = [each for device in devices for each in self.draw_tenancies(device)]
        self.subjects = list(dict.fromkeys(each.subject for each in self.tenancies))
        for subject in self.subjects:
            self.house(subject)
        self.purposes = [
            Purpose(unique("research"), any_of(chance, fields, 0.2) + names)
            for names in ([], ["device"])
        ]
        for purpose in self.purposes:
            self.define(purpose, covered=fields[:2] + any_of(chance, fields[2:], 0.8))

    def draw_edge(self):
        """On a reading, just after one, or where its minute or its hour begins."""
        moment = self.chance.choice(self.edges)
        return self.chance.choice([moment, moment + 1, moment // 60 * 60, moment // 3600 * 3600])

    def draw_tenancies(self, device):
        """With hand-overs, gaps, and tenants who come back."""
        edges = sorted({self.draw_edge() for _ in range(self.chance.randrange(7))})
        subjects = [unique("resident") for _ in range(3)]
        spans = list(zip([-math.inf, *edges], [*edges, math.inf], strict=True))
        return [
            Tenancy(self.chance.choice(subjects), device, *span)
            for span in any_of(self.chance, spans, 0.8)
        ]

    def put(self, path, document):
        self.deal.provider.succeed("PUT", f"/v1/{path}", document)

    def house(self, subject):
        devices = [
            {"stream": self.deal.stream, "device": each.device}
            | ({"from": as_text(each.start)} if math.isfinite(each.start) else {})
            | ({"until": as_text(each.end)} if math.isfinite(each.end) else {})
            for each in self.tenancies
            if each.subject == subject
        ]
        self.put(f"subjects/{subject}", {"devices": devices})

    def define(self, purpose, covered):
        """All its consents lapse, and most are given afresh."""
        purpose.optional = any_of(self.chance, covered, 0.6)
        purpose.mandatory = [name for name in covered if name not in purpose.optional]
        purpose.consents = {}
        lists = {key: getattr(purpose, key) for key in ("mandatory", "optional", "anonymised")}
        self.put(f"purposes/{purpose.name}", {"text": unique("Edition ")} | lists)
        for subject in any_of(self.chance, self.subjects, 0.75):
            self.consent(purpose, subject)

    def consent(self, purpose, subject):
        purpose.consents[subject] = fields = any_of(self.chance, purpose.optional, 0.6)
        self.put(f"subjects/{subject}/consents/{purpose.name}", {"fields": fields})

    def withdraw(self, purpose, subject):
        purpose.consents.pop(subject, None)
        self.deal.provider.succeed("DELETE", f"/v1/subjects/{subject}/consents/{purpose.name}")

    def change(self):
        """One purpose is rewritten, and people change their minds, or turn out to have left."""
        self.define(self.chance.choice(self.purposes), any_of(self.chance, self.fields, 0.85))
        for purpose in self.purposes:
            for subject in any_of(self.chance, self.subjects, 0.4):
                self.chance.choice([self.consent, self.withdraw])(purpose, subject)
        for tenancy in any_of(self.chance, self.tenancies):
            if tenancy.start < (edge := self.draw_edge()) < tenancy.end:
                tenancy.end = edge
                self.house(tenancy.subject)

    def allow(self, purpose, readings):
        """Those that are shared, with None for what is withheld. Nothing is anonymised yet."""
        return [
            row | self.withheld(purpose, purpose.consents[each.subject])
            for row in readings
            for each in self.tenancies
            if each.device == row["device"]
            and each.start <= row["ts"] < each.end
            and each.subject in purpose.consents
        ]

    def withheld(self, purpose, agreed):
        return {
            name: None
            for name in self.fields
            if not purpose.covers(name) or (name in purpose.optional and name not in agreed)
        }
