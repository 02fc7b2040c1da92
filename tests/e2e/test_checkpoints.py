"""Checkpoints of the Delta log, as a running hub makes them."""

import json

from erasing import MOVED, NUMBER, WORD, erase, others, theirs
from homes import Estate
from hub import wait_until
from parquet import duckdb
from traces import files_with

FLAGS = ("--flush", "1h", "--merge-span", "1h")


def last_checkpoint(log):
    wait_until((log / "_last_checkpoint").exists, "a checkpoint")
    return json.loads((log / "_last_checkpoint").read_text())


def files_in(log, version, tmp_path):
    """Those that it has statistics of."""
    copy = tmp_path / "checkpoint.parquet"
    copy.write_bytes((log / f"{version:020}.checkpoint.parquet").read_bytes())
    names = duckdb(f"SELECT to_json(list(add.path))::TEXT FROM '{copy}' WHERE add.stats NOTNULL")
    return set(json.loads(names))


def test_a_table_from_before_checkpoints_gets_one_at_the_next_start(new_hub, tmp_path):
    hub = new_hub.start(*FLAGS)
    for day in range(1, 13):
        hub.post("s", others(day))
        hub.flush()
    hub.stop()
    table = hub.data / "lake" / "s"
    log = table / "_delta_log"
    for path in log.glob("*checkpoint*"):
        path.unlink()
    hub.start(*FLAGS)
    assert last_checkpoint(log) == {"version": 11, "size": 2 + 12}
    assert files_in(log, 11, tmp_path) == {path.name for path in table.glob("*.parquet")}


def test_an_erasure_leaves_no_checkpoint_with_an_erased_value(new_hub, tmp_path):
    estate = Estate(new_hub.start(*FLAGS))
    leaver = estate.house("a", until=MOVED)
    for day in range(1, 12):
        estate.post("a", theirs(day))
        estate.post("b", others(day))
        estate.hub.flush()
    table = estate.hub.data / "lake" / estate.stream
    log = table / "_delta_log"
    assert last_checkpoint(log)["version"] == 10
    assert any("checkpoint.parquet" in name for name in files_with(estate.hub, WORD))
    erase(estate, leaver)
    assert files_with(estate.hub, WORD, NUMBER) == set()
    assert last_checkpoint(log)["version"] == 11
    assert files_in(log, 11, tmp_path) == {path.name for path in table.glob("*.parquet")}
