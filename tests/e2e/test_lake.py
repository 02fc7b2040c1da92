"""What lies on disk."""

import json
import random
import shutil
import sqlite3
from contextlib import closing

from deals import Deal
from hub import wait_until
from parquet import duckdb


def commits(table):
    paths = sorted((table / "_delta_log").glob("*.json"))
    assert [path.name for path in paths] == [f"{n:020}.json" for n in range(len(paths))]
    lines = [path.read_text().splitlines() for path in paths]
    return [{k: v for line in commit for k, v in json.loads(line).items()} for commit in lines]


def test_files_are_sorted_zstd_parquet(shared_hub):
    rows = [(f"d{n % 7}", 1700000000 + n) for n in range(5000)]
    random.Random(1).shuffle(rows)
    shared_hub.post("ordered", [{"device": device, "ts": ts} for device, ts in rows])
    shared_hub.flush()
    [path] = (shared_hub.data / "lake" / "ordered").glob("*.parquet")
    stored = duckdb(
        f"SELECT to_json(list((device, epoch(ts)::BIGINT)::STRUCT(d TEXT, t BIGINT))) FROM '{path}'"
    )
    assert [(row["d"], row["t"]) for row in json.loads(stored)] == sorted(rows)
    assert (
        duckdb(f"SELECT string_agg(DISTINCT compression) FROM parquet_metadata('{path}')") == "ZSTD"
    )


def test_the_delta_log_lists_each_file_with_its_bounds(shared_hub):
    hub = shared_hub
    for readings in [
        [{"ts": 1700000000.0005, "t": 2.5}, {"ts": 1700000001.0005, "t": -1}, {"ts": 1700000001}],
        [{"t": 1}],
        [{"label": "x"}],
    ]:
        hub.post("delta", readings)
        hub.flush()
    table = hub.data / "lake" / "delta"
    first, second, third = commits(table)
    assert first["protocol"] == {"minReaderVersion": 1, "minWriterVersion": 2}
    assert first["add"]["size"] == (table / first["add"]["path"]).stat().st_size
    stats = json.loads(first["add"]["stats"])
    assert (stats["numRecords"], stats["nullCount"]["t"]) == (3, 1)
    assert (stats["minValues"]["t"], stats["maxValues"]["t"]) == (-1, 2.5)
    assert stats["minValues"]["ts"] == "2023-11-14T22:13:20Z"
    assert stats["maxValues"]["ts"] == "2023-11-14T22:13:21.001Z"
    assert "metaData" not in second
    assert third["metaData"]["id"] == first["metaData"]["id"]
    fields = json.loads(third["metaData"]["schemaString"])["fields"]
    assert [(f["name"], f["type"]) for f in fields[2:4]] == [("t", "double"), ("label", "string")]


def test_queries_see_everything_without_making_files(shared_hub):
    for n in range(1, 6):
        shared_hub.publish("fresh/a", {"n": n})
        assert shared_hub.value("SELECT count(*) FROM fresh") == n
    assert not (shared_hub.data / "lake" / "fresh").exists()


def test_a_tail_becomes_a_file_by_itself(new_hub):
    hub = new_hub.start("--flush", "50ms")
    hub.publish("a/b", {"n": 1})
    wait_until(lambda: list(hub.data.glob("lake/a/_delta_log/*.json")))


def test_a_commit_that_a_crash_kept_from_the_delta_log_is_published(hub):
    hub.post("s", {"n": 1})
    hub.flush()
    hub.kill()
    [commit] = hub.data.glob("lake/s/_delta_log/*.json")
    text = commit.read_text()
    commit.unlink()
    hub.start()
    wait_until(commit.exists)
    assert commit.read_text() == text


def delta_files(table):
    """What another engine would read."""
    files = set()
    for path in sorted((table / "_delta_log").glob("*.json")):
        for action in map(json.loads, path.read_text().splitlines()):
            files -= {action.get("remove", {}).get("path")}
            files |= {action["add"]["path"]} if "add" in action else set()
    return files


def test_small_files_are_merged_while_queries_run(hub):
    table = hub.data / "lake" / "s"
    flushes = 40
    counts = "SELECT count(*), (SELECT sum(n) FROM s_minute), (SELECT sum(n) FROM s_day) FROM s"
    for n in range(1, flushes + 1):
        hub.post("s", {"ts": 1700000000 - 600 * n, "v": n})
        hub.flush()
        assert hub.sql(counts) == [[n, n, n]]
    wait_until(lambda: len(delta_files(table)) < flushes / 4, "a merge")
    wait_until(lambda: {path.name for path in table.glob("*.parquet")} == delta_files(table))
    merge = next(commit for commit in commits(table) if "remove" in commit)
    assert not merge["add"]["dataChange"] and not merge["remove"]["dataChange"]
    assert hub.crash_and_restart().sql(counts) == [[flushes] * 3]


def test_a_deleted_stream_leaves_no_file(hub):
    hub.post("s", {"v": 1})
    hub.flush()
    assert list(hub.data.glob("lake/_rollups/*/*.parquet"))
    hub.run("delete", "stream", "s")
    assert not list(hub.data.glob("lake/**/*.parquet"))


def take_back_to_the_second_format(hub):
    kept = {
        "sqlite_sequence",
        "documents",
        "lake",
        "tables",
        "columns",
        "files",
        "bounds",
        "devices",
    }
    with closing(sqlite3.connect(hub.data / "catalog.db")) as database:
        tables = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        for name in {name for [name] in tables} - kept:
            database.execute(f"DROP TABLE {name}")
        database.execute("PRAGMA user_version = 2")


def test_a_catalogue_of_the_second_format_gains_contracts(hub):
    deal = Deal(hub, offer=None)
    deal.post("a", {"temp": 1})
    hub.flush()
    deal.post("a", {"temp": 2})
    hub.kill()
    take_back_to_the_second_format(hub)
    hub.start()
    name = deal.agree(history="all", price={"amount": 2, "currency": "EUR", "per": "message"})
    deal.post("a", {"temp": 3})
    hub.restart()
    assert deal.consumer.sql(f"SELECT temp FROM {name} ORDER BY temp") == [[1], [2], [3]]
    [statement] = deal.consumer.succeed("GET", f"/v1/contracts/{name}/statements").json["items"]
    assert statement["amount_due"] == "2.00"


def test_a_catalogue_of_the_first_format_gains_rollups(hub):
    hub.post("s", [{"ts": 1700000000 + 60 * n, "v": n} for n in range(100)])
    hub.stop()
    shutil.rmtree(hub.data / "lake" / "_rollups")
    take_back_to_the_second_format(hub)
    with closing(sqlite3.connect(hub.data / "catalog.db")) as database:
        database.executescript("""
            PRAGMA foreign_keys = ON; DELETE FROM files WHERE tier > 0; DROP TABLE devices;
            ALTER TABLE files DROP tier; ALTER TABLE files DROP weight;
            ALTER TABLE tables DROP recipe; ALTER TABLE tables DROP staleness;
            ALTER TABLE tables DROP whole_from; ALTER TABLE tables DROP days_from;
            PRAGMA user_version = 1;""")
    assert hub.start().sql("SELECT sum(n), sum(v_sum) FROM s_hour") == [[100, 4950]]
