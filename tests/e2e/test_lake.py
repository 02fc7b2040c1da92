"""What lies on disk."""

import json
import random

from hub import wait_until
from parquet import duckdb


def commits(table):
    paths = sorted((table / "_delta_log").iterdir())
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
