"""The audit trail's files and hashes, as docs/audit.md gives them to an outsider."""

import contextlib
import hashlib
import sqlite3

HASHED = "previous number time party who address action resource owner outcome seal".split()


@contextlib.contextmanager
def store(hub):
    """That of a stopped hub."""
    with contextlib.closing(sqlite3.connect(hub.data / "audit.db")) as database, database:
        database.row_factory = sqlite3.Row
        yield database


def stored_entries(hub):
    with store(hub) as database:
        return [dict(row) for row in database.execute("SELECT * FROM entries ORDER BY number")]


def hash_of(entry):
    values = (entry[key].hex() if isinstance(entry[key], bytes) else entry[key] for key in HASHED)
    return hashlib.sha256("".join(f"{value}\n" for value in values).encode()).digest()


def seal_of(entry):
    return hashlib.sha256(entry["salt"] + entry["detail"].encode()).digest()


def rewrite(hub, entries):
    """Puts these in place of a stopped hub's, with every hash and the head to match."""
    previous = bytes(32)
    with store(hub) as database:
        database.execute("DELETE FROM entries")
        for number, given in enumerate(entries, 1):
            entry = given | {"number": number, "previous": previous, "seal": seal_of(given)}
            entry["hash"] = previous = hash_of(entry)
            marks = ", ".join(f":{key}" for key in entry)
            database.execute(f"INSERT INTO entries ({', '.join(entry)}) VALUES ({marks})", entry)
    (hub.data / "audit.head").write_text(f"{number:019} {previous.hex()} {0:019}\n")


def add_parties(hub, count, prefix="p"):
    """Each is one entry."""
    for number in range(count):
        hub.succeed("PUT", f"/v1/parties/{prefix}{number}", {})
