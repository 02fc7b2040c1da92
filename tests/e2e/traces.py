"""Searches a data directory for values, without the hub's help."""

import json
import shutil
import struct
import tempfile
from pathlib import Path

from parquet import duckdb


def contents(data):
    """Each file's bytes. The hub may remove files meanwhile."""
    found = {}
    for path in data.rglob("*"):
        try:
            found[str(path.relative_to(data))] = path.read_bytes()
        except (FileNotFoundError, IsADirectoryError):
            continue
    return found


def decoded(files):
    """The rows and the metadata of each Parquet file, as text."""
    names = [name for name, content in files.items() if content[:4] == content[-4:] == b"PAR1"]
    if not names:
        return []
    directory = Path(tempfile.mkdtemp())
    try:
        parts = []
        for index, name in enumerate(names):
            (directory / str(index)).write_bytes(files[name])
            parts += [
                f"SELECT {index} AS file, string_agg(t::VARCHAR) AS text "
                f"FROM {reader}('{directory}/{index}') t"
                for reader in ("read_parquet", "parquet_metadata")
            ]
        rows = duckdb(f"SELECT to_json(list(r))::VARCHAR FROM ({' UNION ALL '.join(parts)}) r")
    finally:
        shutil.rmtree(directory)
    return [(names[row["file"]], (row["text"] or "").encode()) for row in json.loads(rows)]


def files_with(hub, *values):
    """The names of the files that hold any of the texts, or a number in digits or as a double."""
    forms = [str(value).encode() for value in values]
    forms += [struct.pack(f"{o}d", v) for v in values if isinstance(v, float) for o in "<>"]
    files = contents(hub.data)
    texts = [*files.items(), *decoded(files)]
    return {name for name, text in texts if any(form in text for form in forms)}
