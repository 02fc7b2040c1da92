"""Other engines read the lake as the hub does, on its disk and in MinIO."""

import json
import shutil
import time

import pytest

from deals import FIELDS, Deal
from engines import (
    ENGINES,
    EngineError,
    Engines,
    examples,
    in_order,
    microseconds,
    rows_of,
    select_all,
)
from erasing import MOVED, NUMBER, WORD, erase, others, reprocess, theirs
from homes import Estate
from hub import Hub, close, wait_until
from traces import files_with

START = 1767225600  # 2026-01-01
# Files of different hours are never merged, so none goes while an engine reads it.
FLAGS = ("--flush", "1h", "--merge-span", "1h")
BUCKET = "engines"


@pytest.fixture(scope="module")
def engines(tmp_path_factory, minio):
    keys = {name: value for name, value in minio.environment.items() if value}
    engines = Engines(tmp_path_factory.mktemp("engines"), keys | {"AWS_ALLOW_HTTP": "true"})
    yield engines
    engines.close()


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hub")
    hub = Hub(directory / "data", directory / "output").start(*FLAGS)
    yield hub
    close(hub)


@pytest.fixture(scope="module")
def minio_hub(tmp_path_factory, minio):
    directory = tmp_path_factory.mktemp("hub")
    hub = Hub(directory / "data", directory / "output")
    hub.environment = minio.start().environment
    yield hub.start(*FLAGS, "--lake", minio.url(f"{BUCKET}/lake"), "--lake-grace", "1ms")
    close(hub)


@pytest.fixture(params=["hub", "minio_hub"])
def any_hub(request):
    return request.getfixturevalue(request.param)


def folder(hub, table):
    return hub.data / "lake" / table


def add_file(hub, table, *readings):
    assert hub.post(table, list(readings))["stored"] == len(readings)
    hub.flush()


def assert_agree(engines, hub, table, column):
    hub.flush()
    if "--lake" in hub.flags:
        # Spark would need half a gigabyte of Amazon's libraries.
        engines.assert_agree(hub, table, f"s3://{BUCKET}/lake/{table}", column, ENGINES[:2])
    else:
        engines.assert_agree(hub, table, folder(hub, table), column)


def operations(hub, table):
    commits = sorted(folder(hub, table).glob("_delta_log/*.json"))
    return [json.loads(c.read_text().splitlines()[0])["commitInfo"]["operation"] for c in commits]


def test_every_type_name_and_encoding(engines, any_hub):
    hub = any_hub
    fields = {"real": "float", "whole": "int", "flag": "bool", "word": "text", "moment": "time"}
    fields |= {
        "select": "int",
        "PM2.5": "float",
        "2nd value": "float",
        "größe": "text",
        "never": "int",
    }
    hub.declare("kinds", fields=fields)
    edges = [
        {"_ts": "0001-01-02T00:00:00Z", "whole": -(2**63), "word": "", "real": 5e-324},
        {"_ts": "1500-03-01T00:00:00.000001Z", "whole": 2**63 - 1, "word": 'a\n"b"\\ 温度 😀'},
        {
            "_ts": "9999-12-31T23:59:59.999999Z",
            "real": -1.7e308,
            "moment": "1969-12-31T23:59:59.999999Z",
        },
        {
            "_ts": START - 7200,
            "PM2.5": 1,
            "2nd value": 2,
            "größe": "é",
            "unknown": [1, {"a": None}],
        },
    ]
    add_file(hub, "kinds", *edges)
    # So many distinct values that no dictionary is used.
    many = [
        {"_ts": START + n / 8, "real": n / 7, "whole": n**4, "flag": n % 3 == 0, "select": n % 5}
        | {"word": f"w{n}" if n % 9 else None, "moment": START + n}
        for n in range(5000)
    ]
    add_file(hub, "kinds", *many)
    assert_agree(engines, hub, "kinds", "pm2_5")


def test_fields_that_come_go_and_change_their_type(engines, any_hub):
    hub = any_hub
    hub.declare(
        "shifting", fields={"a": "float", "gone": "text", "unused": "int", "later": "float"}
    )
    add_file(hub, "shifting", {"ts": START, "a": 1.5, "gone": "x"})
    assert_agree(engines, hub, "shifting", "a")
    hub.declare("shifting", fields={"later": "text", "a": "float"}, infer=True)
    add_file(hub, "shifting", {"ts": START + 3600, "a": 2, "later": "now", "new": True})
    assert_agree(engines, hub, "shifting", "a")


def test_compaction(engines, any_hub):
    hub = any_hub
    for n in range(32):
        add_file(hub, "merged", {"ts": START + n, "v": n, f"f{n // 10}": "x"})
    wait_until(lambda: "OPTIMIZE" in operations(hub, "merged"), "a merge")
    assert_agree(engines, hub, "merged", "v")


def test_a_checkpoint_alone(engines, hub, tmp_path):
    version = 10
    for n in range(version + 1):
        add_file(hub, "alone", {"ts": START + 3600 * n, "v": n, f"f{n // 4}": "x"})
    table = folder(hub, "alone")
    wait_until((table / "_delta_log" / "_last_checkpoint").exists, "a checkpoint")
    copy = tmp_path / "alone"
    shutil.copytree(table, copy, ignore=shutil.ignore_patterns("0*"))
    shutil.copy(table / "_delta_log" / f"{version:020}.checkpoint.parquet", copy / "_delta_log")
    # The protocol keeps a checkpoint's own commit. It is emptied, to show that it adds nothing.
    name = f"_delta_log/{version:020}.json"
    (copy / name).write_text((table / name).read_text().splitlines()[0] + "\n")
    engines.assert_agree(hub, "alone", copy, "v")


def test_retention(engines, any_hub):
    hub = any_hub
    now, day = int(time.time()), 86400
    hub.declare("kept", fields={"v": "float"})
    add_file(hub, "kept", {"ts": now - 40 * day, "v": 1})
    add_file(hub, "kept", {"ts": now - 30 * day, "v": 2}, {"ts": now - 5 * day, "v": 4})
    for keep, left in (("10d", 1), ("2d", 0)):
        hub.declare("kept", fields={"v": "float"}, keep={"raw": keep})
        wait_until(lambda left=left: hub.value("SELECT count(*) FROM kept") == left, "retention")
        assert_agree(engines, hub, "kept", "v")


def test_reprocessing_and_erasure(engines, any_hub):
    hub = any_hub
    estate = Estate(hub)
    leaver = estate.house("a", until=MOVED)
    for day in range(1, 13):
        estate.post("a", theirs(day, energy=day))
        estate.post("b", others(day, energy=day, flow=day / 2))
        hub.flush()
    wait_until((folder(hub, estate.stream) / "_delta_log" / "_last_checkpoint").exists)
    assert_agree(engines, hub, estate.stream, "temp")
    assert any("checkpoint.parquet" in name for name in files_with(hub, WORD))
    assert erase(estate, leaver)["readings"] == 12
    assert files_with(hub, WORD, NUMBER) == set()
    assert_agree(engines, hub, estate.stream, "temp")
    estate.declare(fields=FIELDS | {"flow": "float"}, personal=True)
    reprocess(estate)
    assert hub.value(f"SELECT sum(flow) FROM {estate.stream}") == 39
    assert_agree(engines, hub, estate.stream, "flow")


LONG = "m" * 300
WIDE = {f"f{n}": "float" for n in range(40)}
FILES = [
    [
        {"_ts": "2026-01-01T00:00:00.000400Z", "word": "apple", "v": 1, "f39": 1, "long": "a"},
        {"_ts": "2026-01-01T00:59:59.000700Z", "word": "zebra", "v": 2, "n": 2**53 + 1},
    ],
    [
        {"_ts": "2026-01-01T01:00:00.000900Z", "word": "école", "v": 3, "f39": 2, "long": LONG},
        {"_ts": "2026-01-01T01:30:00Z", "word": "\uff5e", "v": 4, "n": 1},
    ],
    [
        {"_ts": "2026-01-01T02:00:00Z", "word": "\uff5f", "v": 5, "f39": 3, "long": "z", "n": 2},
        {"_ts": "2026-01-01T02:30:00Z", "word": "😀", "v": 6, "rare": 7},
    ],
]
CASES = {
    "a number": ([("v", ">", 2.5), ("v", "<=", 4.0)], [1]),
    "a large integer": ([("n", ">", 2**53)], [0]),
    "a last microsecond": (
        [("ts", ">=", "2026-01-01T00:59:59.000700Z"), ("ts", "<", "2026-01-01T00:59:59.5Z")],
        [0],
    ),
    "a first microsecond": ([("ts", "=", "2026-01-01T01:00:00.000900Z")], [1]),
    "text beyond ASCII": ([("word", "=", "école")], [1]),
    "text that UTF-16 sorts otherwise": ([("word", ">", "\uffee")], [2]),
    "text too long for statistics": ([("long", "=", LONG)], [1]),
    "a column that is NULL elsewhere": ([("rare", "=", 7.0)], [2]),
    "a wide table's last column": ([("f39", "=", 2.0)], [1]),
}


@pytest.fixture(scope="module")
def skipping(hub):
    fields = {"word": "text", "long": "text", "v": "float", "n": "int", "rare": "float"}
    hub.declare("skipping", fields=fields | WIDE)
    for readings in FILES:
        add_file(hub, "skipping", *readings)
    return folder(hub, "skipping")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("case", CASES)
def test_files_are_skipped_by_the_statistics(engines, hub, skipping, tmp_path, engine, case):
    """The files that cannot match are spoilt, so an engine that opens one fails."""
    filters, needed = CASES[case]
    copy = shutil.copytree(skipping, tmp_path / "copy")
    for index, path in enumerate(sorted(copy.glob("*.parquet"))):
        if index not in needed:
            path.write_bytes(bytes(path.stat().st_size))
    where = " AND ".join(f"{name} {sign} '{value}'" for name, sign, value in filters)
    expected = rows_of(hub.query(f"{select_all('skipping')} WHERE {where}").json)
    typed = [(n, sign, {"time": microseconds(v)} if n == "ts" else v) for n, sign, v in filters]
    assert expected
    # DuckDB's extension skips by no time, whoever wrote the table.
    if engine == "duckdb" and filters[0][0] == "ts":
        copy = skipping
    assert engines.rows(engine, copy, *typed) == expected
    if case == "a number":
        with pytest.raises(EngineError):
            engines.rows(engine, copy)


def test_an_export_is_read_as_one_table(engines, hub, tmp_path):
    deal = Deal(hub)
    deal.post("a", *({"ts": START + n, "temp": n / 2, "mode": "é"} for n in range(5)))
    name = deal.agree(history="all", fields=["temp", "mode"], rights={"reproduction": True})
    deal.consumer.run("export", name, "--to", tmp_path, "--part-rows", 2)
    assert len(list(tmp_path.glob("*.parquet"))) == 3
    expected = rows_of(hub.query(f"FROM {name}", deal.consumer.token).json)
    for engine in ("pandas", "spark"):
        assert in_order(engines.ask("exported", engine, tmp_path)) == expected
    [code] = examples("read_parquet")
    assert engines.ask("run", code.replace('"heat', f'"{tmp_path}')) == "5\n"


def test_the_examples_in_the_manual(engines, hub):
    add_file(hub, "heat", {"ts": START, "flow_temp": 40.25}, {"ts": START + 1, "flow_temp": 60})
    local = examples("weir-data/")
    assert len(local) == len(ENGINES)
    for code in local:
        assert "50.125" in engines.ask("run", code.replace("weir-data", str(hub.data)))


def test_the_examples_for_a_bucket(engines, minio_hub, minio):
    add_file(
        minio_hub, "heat", {"ts": START, "flow_temp": 40.25}, {"ts": START + 1, "flow_temp": 60}
    )
    ours = {"//bucket": f"//{BUCKET}", "my-key": minio.user, "my-secret": minio.secret}
    ours["localhost:9000"] = minio.origin.removeprefix("http://")
    remote = examples("s3://")
    assert len(remote) == 2
    for code in remote:
        for word, value in ours.items():
            code = code.replace(word, value)
        assert "50.125" in engines.ask("run", code)
