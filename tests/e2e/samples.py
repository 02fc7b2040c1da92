"""A stream and terms that use everything which an export must carry."""

from deals import from_now

STREAM = {
    "every": "10s",
    "time": {"from": "ts", "zone": "Europe/Vienna"},
    "fields": {
        "Flow Temp": {"from": "raw.t1", "unit": "degF", "convert": "degC", "min": 32, "max": 212},
        "energy": {"type": "float", "unit": "kWh", "kind": "counter", "min": 1e-9, "max": 1e30},
        "valve": {"type": "int", "values": [0, 50, 100]},
        "mode": {"type": "text", "values": ["on", "no", "1:30"]},
        "window": {"type": "bool", "optional": True},
        "serviced": "time",
        "tenant": "text",
    },
}
TERMS = {
    "devices": ["flat1", "007"],
    "fields": ["flow_temp", "energy", "valve", "mode", "window", "serviced"],
    "where": "flow_temp > 20 and mode != 'no'",
    "resolution": "raw",
    "pseudonymise": True,
    "purpose": "research",
    "period": {"from": "2020-01-01T00:00:00Z", "until": from_now(86400)[:19] + "Z"},
    "history": "all",
    "rights": {"derivation": True},
    "price": {"amount": "123456789.123456789", "currency": "EUR", "per": "month"},
    "quality": {
        "completeness": 98,
        "conformity": 99.5,
        "availability": 97,
        "age": "1500ms",
        "currency": "2m",
        "window": "1h",
        "clock": "reading",
        "sample": {"for": "1m", "every": "10m"},
        "metrics": {"warm": {"value": "flow_temp > 40", "min": 80}},
    },
    "purchasing": {"termination": "automatic", "shipping": "automatic", "refund": "none"},
    "legal": {"warranty": "none", "indemnity": False, "liability": 1000, "jurisdiction": "NO"},
}
# Each means something else to some reader of YAML, or to a terminal.
AWKWARD = [
    *["no", "On", "y", "null", "~", "=", "<<", "1:30", "0o7", "1_000", "1e3", ".inf", "2027-01-01"],
    *["a: b", "a #b", "- a", "*a", "&a", "!!python/none", "{a}", "[a", "%a", "@a", "`a", "? a"],
    *["a, b", "a ", " a", "it's", '"a"', "a\\n", "a\nstatus: retired", "---", "a\tb", "a\r\n"],
    *["\x1b[2J", "\x7f", "\x85", "\x9b", "\u2028", "\u202ea", "\ufeffa", "Wärme 🔥", "x " * 200],
]
