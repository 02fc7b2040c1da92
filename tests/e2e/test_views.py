"""What a consumer gets of a contract through SQL, an export, and the provider's preview of it."""

import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from deals import FIELDS, Deal, Party, from_now
from hub import children_of, wait_until
from parquet import duckdb

START = datetime(2024, 3, 1, tzinfo=UTC)
PLACE = {"lat": "float", "lon": "float"}
SECRET = "hush7"
DEVICES = [f"flat{number}" for number in range(8)]


def at(minutes):
    return (START + timedelta(minutes=minutes)).isoformat().replace("+00:00", "Z")


def new_deal(hub, zone="UTC"):
    return Deal(hub, fields=FIELDS | PLACE, time={"from": "ts", "zone": zone})


def reading(minutes, **values):
    usual = {"temp": minutes, "energy": 100 + minutes, "mode": SECRET, "lat": 51, "lon": 1}
    return {"ts": at(minutes), "note": SECRET} | usual | values


@pytest.fixture(scope="module")
def deal(shared_hub):
    """Each device has a reading every 20 minutes for 4 hours, half of them in a file."""
    deal = new_deal(shared_hub)
    for first in (0, 120):
        shared_hub.flush()
        for device in DEVICES:
            deal.post(device, *map(reading, range(first, first + 120, 20)))
    return deal


def tables(party):
    return [name for [name] in party.sql("SHOW TABLES")]


def columns(party, table):
    return [row[0] for row in party.sql(f"DESCRIBE {table}")]


def test_a_consumer_has_the_agreed_rows_and_fields_and_their_rollups(deal):
    name = deal.agree(devices=["flat1"], fields=["temp"], where="temp != 100", history=at(70))
    assert columns(deal.consumer, name) == ["ts", "device", "temp"]
    shown = [80, *range(120, 240, 20)]
    expected = [[at(minutes), "flat1", minutes] for minutes in shown]
    assert deal.consumer.sql(f"FROM {name} ORDER BY ts") == expected
    assert deal.hub.sql(f"FROM {name} ORDER BY ts") == expected
    assert deal.consumer.sql(f"FROM {name}_day") == [
        [at(0), "flat1", 7, 7, 1100, 80, 220, 1100 / 7, 220]
    ]
    assert deal.consumer.sql(f"SELECT count(*) FROM {name}_minute") == [[7]]
    assert deal.consumer.sql(f"SELECT count(*) FROM {name} WHERE device = 'flat2'") == [[0]]
    for other in (deal.provider, Party.add(deal.hub, "stranger")):
        assert name not in tables(other)
        assert "does not exist" in deal.hub.query(f"FROM {name}", other.token).detail


def test_a_delta_holds_no_rise_from_a_hidden_reading(deal):
    name = deal.agree(devices=["flat1"], history=at(60))
    sql = f"SELECT ts, energy_delta, lat FROM {name}_hour"
    assert deal.consumer.sql(f"{sql} ORDER BY ts") == [
        [at(60), 40, 51],
        [at(120), 60, 51],
        [at(180), 60, 51],
    ]
    assert deal.consumer.sql(f"{sql} WHERE ts = '{at(120)}'") == [[at(120), 60, 51]]


def test_a_coarse_contract_has_no_finer_table_and_no_open_bucket(shared_hub):
    deal = new_deal(shared_hub)
    deal.post("flat1", reading(0), reading(30), reading(0, ts=from_now(3600)))
    name = deal.agree(resolution="hour", history="all", fields=["temp"])
    assert tables(deal.consumer) == [f"{name}_day", f"{name}_hour"]
    for table in (f"{name}_day", f"{name}_hour"):
        assert deal.consumer.sql(f"SELECT ts, n FROM {table}") == [[at(0), 2]]
    for table in (name, f"{name}_minute"):
        assert (
            f"its finest is {name}_hour"
            in deal.hub.query(f"FROM {table}", deal.consumer.token).detail
        )


def test_days_do_not_split_an_hour_that_is_the_finest_agreed(shared_hub):
    deal = new_deal(shared_hub, "Asia/Kolkata")  # where midnight is at 18:30
    deal.post("flat1", reading(18 * 60 + 10), reading(18 * 60 + 50))
    name = deal.agree(resolution="hour", history="all")
    assert deal.consumer.sql(f"SELECT n FROM {name}_day") == [[2]]


def test_days_keep_the_agreed_zone_when_the_streams_changes(shared_hub):
    deal = new_deal(shared_hub)
    deal.post("flat1", reading(22 * 60), reading(23 * 60 + 30))
    name = deal.agree(history="all")
    deal.declare(fields=FIELDS | PLACE, time={"from": "ts", "zone": "Europe/Vienna"})
    assert deal.provider.sql(f"SELECT n FROM {deal.stream}_day") == [[1], [1]]
    assert deal.consumer.sql(f"SELECT ts, n FROM {name}_day") == [[at(0), 2]]


def test_files_are_skipped_and_an_error_does_not_name_one(shared_hub):
    deal = new_deal(shared_hub)
    deal.post("flat1", reading(0))
    shared_hub.flush()
    [damaged] = (shared_hub.data / "lake" / deal.stream).glob("*.parquet")
    deal.post("flat2", reading(60))
    shared_hub.flush()
    whole = deal.agree(history="all")
    disguised = deal.agree(history="all", devices=["flat1", "flat2"], pseudonymise=True)
    [[pseudonym]] = deal.consumer.sql(f"SELECT device FROM {disguised} WHERE temp = 60")
    content = damaged.read_bytes()
    damaged.write_bytes(b"")
    for source in (
        deal.agree(history=at(30)),
        deal.agree(history="all", devices=["flat2"]),
        f"{whole} WHERE ts > '{at(30)}'",
        f"{whole} WHERE temp > 30",
        f"{disguised} WHERE device = '{pseudonym}'",
    ):
        assert deal.consumer.sql(f"SELECT temp FROM {source}") == [[60]]
    detail = shared_hub.query(f"FROM {whole}", deal.consumer.token).detail
    assert ("cannot be read" in detail, ".parquet" in detail) == (True, False)
    damaged.write_bytes(content)


def test_pseudonyms_filter_as_names_do_and_hide_the_order_of_those(deal):
    names = [deal.agree(pseudonymise=True, history="all", devices=d) for d in (DEVICES, None)]
    seen = []
    for name in names:
        for table in (name, f"{name}_hour"):
            rows = [device for [device] in deal.consumer.sql(f"SELECT device FROM {table}")]
            assert sum(a > b for a, b in pairwise(rows)) <= 1  # where the tail begins
            order = sorted(set(rows))
            assert len(set(order) - set(DEVICES)) == len(DEVICES)
        count = f"SELECT count(*) FROM {name} WHERE device"
        assert deal.consumer.sql(f"{count} = '{order[0]}'") == [[12]]
        assert deal.consumer.sql(f"{count} <= '{order[1]}'") == [[24]]
        assert deal.consumer.sql(f"{count} = 'flat1'") == [[0]]
        seen += order
    assert len(set(seen)) == 2 * len(DEVICES)


def test_a_table_says_why_it_is_closed_and_goes_when_the_contract_ends(deal):
    def refusal(name):
        reply = deal.hub.query(f"FROM {name}_hour", deal.consumer.token)
        return reply.status, reply.detail

    status, detail = refusal(deal.agree(period={"from": "2999-01-01T00:00:00Z"}, history="all"))
    assert (status, "starts at 2999-01-01T00:00:00Z" in detail) == (403, True)
    name = deal.agree(history="all")
    assert deal.consumer.sql(f"SELECT count(*) FROM {name}") == [[96]]
    deal.provider.do("suspend", name)
    status, detail = refusal(name)
    assert (status, "is suspended" in detail) == (403, True)
    deal.provider.do("resume", name)
    deal.agree(name, history=at(220), fields=["temp"])
    assert deal.consumer.sql(f"SELECT count(*) FROM {name}") == [[8]]
    assert columns(deal.consumer, name) == ["ts", "device", "temp"]
    deal.provider.do("terminate", name)
    status, detail = refusal(name)
    assert (status, "does not exist" in detail) == (400, True)
    assert name not in tables(deal.consumer)


@contextmanager
def workers_paused(hub):
    workers = list(children_of(hub.process.pid))
    for worker in workers:
        os.kill(worker, signal.SIGSTOP)
    try:
        yield
    finally:
        for worker in workers:
            os.kill(worker, signal.SIGCONT)


@pytest.mark.parametrize(("change", "status"), [("terminate", 403), ("narrow", 409)])
def test_a_query_returns_nothing_if_its_contract_changes_while_it_runs(deal, change, status):
    name = deal.agree(history="all")
    if change == "narrow":
        deal.propose(name, history="all", fields=["temp"])
    sql = f"SELECT count(*) FROM {name}"
    assert deal.consumer.sql(sql) == [[96]]
    wait_until(lambda: deal.hub.metric("sql_running") == 0)
    with ThreadPoolExecutor() as pool, workers_paused(deal.hub):
        running = pool.submit(deal.hub.query, sql, deal.consumer.token)
        wait_until(lambda: deal.hub.metric("sql_running") == 1)
        if change == "narrow":
            deal.consumer.accept(name)
        else:
            deal.provider.do("terminate", name)
    assert running.result().status == status
    assert "while it was being read" in running.result().detail


REFUSED = [
    "FROM {stream}",
    "FROM {stream}_hour",
    "FROM {stream}_rejects",
    "FROM {other}",
    "FROM query_table('{stream}')",
    "FROM query('FROM ' || '{stream}')",
    "FROM {stream}x",
    "FROM weir_scan(99)",
    "FROM weir_scan(-1)",
    "FROM weir_result()",
    "FROM read_parquet('{lake}/{stream}/*.parquet')",
    "FROM read_parquet('{stream}/*.parquet')",
    "FROM '{lake}/{stream}/*.parquet'",
    "FROM parquet_metadata('{stream}/*.parquet')",
    "FROM glob('{lake}/*')",
    "FROM read_text('{lake}/{stream}/_delta_log/*.json')",
    "FROM read_blob('{data}/*.db')",
    "COPY {name} TO '{data}/copied.csv'",
    "ATTACH '{data}/attached.db'",
    "SET enable_external_access = true",
    "FROM {name}; FROM {stream}",
    "EXPLAIN ANALYZE FROM {name}",
    "SELECT mode FROM {name}",
    "SELECT mod FROM {name}",
    "SELECT _extra FROM {name}",
    "SELECT _position FROM {name}",
    "SELECT _received FROM {name}",
    "SELECT lat FROM {name}_hour",
    "SELECT _at FROM {name}_hour",
    "SELECT energy_last FROM {name}_hour",
    "SELECT #4 FROM {name}",
    "SELECT error(device || temp) FROM {name}",
    "SELECT device::INT FROM {name}",
]


HARMLESS = [
    "FROM weir_scan(0) a, weir_scan(1) b, weir_scan(2) c, weir_scan(3) d",
    "SELECT COLUMNS(*)::VARCHAR FROM {name}",
    "SELECT stats(COLUMNS(*)) FROM {name} LIMIT 1",
    "SUMMARIZE {name}",
    "SHOW ALL TABLES",
    "FROM information_schema.columns",
    "FROM duckdb_views()",
    "FROM duckdb_tables()",
    "FROM duckdb_databases()",
    "FROM duckdb_settings()",
    "FROM duckdb_logs()",
    "FROM duckdb_external_file_cache()",
    "FROM sqlite_master",
]


@pytest.fixture(scope="module")
def narrow(shared_hub):
    """A deal that shares one row, and the names that statements about it use."""
    deal = new_deal(shared_hub)
    for minutes in range(2):
        shared_hub.flush()
        deal.post("shown", reading(minutes, temp=987654 * minutes))
        deal.post(SECRET, reading(minutes))
    name = deal.agree(devices=["shown"], fields=["temp"], where="temp < 5", history="all")
    rival = Party.add(shared_hub, "rival")
    other = deal.propose(consumer=rival.name, history="all")
    rival.accept(other)
    assert SECRET in str(rival.sql(f"FROM {other}"))
    data = str(shared_hub.data)
    return deal, {
        "name": name,
        "stream": deal.stream,
        "other": other,
        "data": data,
        "lake": f"{data}/lake",
    }


@pytest.mark.parametrize("statement", REFUSED + HARMLESS)
def test_a_statement_that_reaches_for_more_gets_nothing(narrow, statement):
    deal, names = narrow
    sql = statement.format(**names)
    reply = deal.hub.query(sql, deal.consumer.token)
    assert reply.status == (400 if statement in REFUSED else 200), reply.body
    words = set(re.findall(r"\w+", reply.body.decode().replace("\\n", " ")))
    hidden = {SECRET, "987654", "mode", "energy", "lat", "_extra", names["stream"], names["other"]}
    if "duckdb_settings" in sql:
        hidden.remove("mode")
    assert words & hidden <= set(re.findall(r"\w+", sql))
    assert names["data"] in sql or names["data"] not in reply.body.decode()


def test_figures_about_a_table_do_not_change_with_its_hidden_rows(narrow):
    deal, names = narrow

    def figures():
        plan = f"SELECT json_serialize_plan('FROM {names['name']}', optimize := true)"
        stats = deal.hub.query(f"FROM {names['name']}", deal.consumer.token).json["stats"]
        return deal.consumer.sql(plan), stats["files_total"], stats["files_read"]

    before = figures()
    deal.post("shown", *(reading(minutes, temp=987654) for minutes in range(10, 60)))
    deal.hub.flush()
    assert figures() == before


def exported(directory, select="count(*)"):
    return duckdb(f"SELECT ({select})::VARCHAR FROM '{directory}/*.parquet'")


def test_an_export_is_what_the_consumer_sees_in_parts_with_its_terms(deal, tmp_path):
    name = deal.agree(
        fields=["temp"], where="temp > 20", history="all", rights={"reproduction": True}
    )
    deal.consumer.run("export", name, "--to", tmp_path / "out", "--part-rows", "30")
    rows = "to_json(list([epoch(ts)::VARCHAR, device, temp::VARCHAR] ORDER BY ts, device))"
    assert [json.loads(exported(tmp_path / "out", rows))] == deal.consumer.sql(
        f"SELECT {rows} FROM {name}"
    )[0]
    assert exported(tmp_path / "out") == "80"
    manifest = json.loads((tmp_path / "out" / "_manifest.json").read_text())
    assert (manifest["revision"], manifest["terms"]["where"]) == (1, "temp > 20")
    files = [part["file"] for part in manifest["parts"]]
    assert files == [f"{name}-0000{number}.parquet" for number in range(1, 5)]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["_manifest.json", *files]

    again = deal.consumer.run("export", name, "--to", tmp_path / "out", status=1)
    assert "another directory" in again.stderr
    assert exported(tmp_path / "out") == "80"
    deal.consumer.run(
        "export", name, "--to", tmp_path / "hours", "--resolution", "hour", "--part-rows", "1"
    )
    assert exported(tmp_path / "hours", "[count(*), sum(n)]") == "[32, 80]"


@pytest.mark.parametrize(
    ("resolution", "ending", "column"), [("raw", "", "t"), ("day", "_day", "t_avg")]
)
def test_an_exports_manifest_describes_its_columns(shared_hub, resolution, ending, column):
    deal = Deal(shared_hub, fields={"t": {"unit": "degF", "convert": "degC"}, SECRET: "int"})
    name = deal.agree(fields=["t"], rights={"reproduction": True})
    reply = deal.consumer.succeed("GET", f"/v1/contracts/{name}/export?resolution={resolution}")
    [table] = reply.json["schema"]
    assert table["name"] == name + ending
    columns = {each["name"]: each for each in table["properties"]}
    assert list(columns) == [row[0] for row in deal.consumer.sql(f"DESCRIBE {name}{ending}")]
    assert columns[column]["physicalType"] == "DOUBLE"
    assert {"property": "unit", "value": "°C"} in columns[column]["customProperties"]
    assert SECRET.encode() not in reply.body


def test_an_export_needs_reproduction_and_a_contract_in_force(deal, tmp_path):
    name = deal.agree(history="all", resolution="hour")
    path = f"/v1/contracts/{name}/export"
    part = f"{path}?stream={deal.stream}"
    for each in (path, part):
        reply = deal.consumer.request("GET", each)
        assert (reply.status, "reproduction" in reply.detail) == (403, True)
    assert (
        "reproduction"
        in deal.consumer.run("export", name, "--to", tmp_path / "out", status=1).stderr
    )
    assert not (tmp_path / "out").exists()

    deal.agree(name, history="all", resolution="hour", rights={"reproduction": True})
    assert deal.consumer.succeed("GET", part).body.startswith(b"PAR1")
    assert deal.consumer.request("GET", f"{part}&revision=1").status == 409
    assert deal.consumer.request("GET", f"{part}&resolution=raw").status == 400
    assert deal.consumer.request("GET", f"{part}&from=soon").status == 400
    assert deal.provider.request("GET", part).status == 403
    assert Party.add(deal.hub, "stranger").request("GET", part).status == 404
    for verb in ("suspend", "terminate"):
        deal.provider.do(verb, name)
        assert deal.consumer.request("GET", part).status == 403


def test_several_streams_each_have_tables_files_and_a_preview(deal, tmp_path):
    empty = deal.declare(f"{deal.stream}b")
    name = deal.agree(streams=[deal.stream, empty], history="all", rights={"reproduction": True})
    assert deal.consumer.sql(f"SELECT count(*) FROM {name}_{deal.stream}") == [[96]]
    assert deal.consumer.sql(f"FROM {name}_{empty}_day") == []
    deal.consumer.run("export", name, "--to", tmp_path)
    assert len(list(tmp_path.glob("*.parquet"))) == 2
    shown = deal.provider.run("contract", "preview", name).stdout
    assert f"96 rows in {name}_{deal.stream}." in shown
    assert f"0 rows in {name}_{empty}." in shown


def preview(party, name, **body):
    return party.request("POST", f"/v1/contracts/{name}/preview", body)


def test_a_preview_has_the_rows_that_the_consumer_then_gets(deal):
    name = deal.agree(history="all", pseudonymise=True)
    deal.propose(name, history="all", pseudonymise=True, where="temp > 150", fields=["temp"])
    shown = preview(deal.provider, name, limit=30).json
    csv = deal.provider.run("contract", "preview", name, "--format", "csv", "--limit", "30")
    assert preview(deal.consumer, name).status == 403
    assert preview(deal.consumer, "unsaved", terms=deal.terms(history="all")).status == 403
    assert preview(Party.add(deal.hub, "stranger"), name).status == 404
    assert preview(deal.provider, name, limit=-1).status == 400

    deal.consumer.accept(name)
    sql = f"FROM {name} ORDER BY ts DESC, device LIMIT 30"
    assert (shown["total"], shown["result"]["rows"]) == (32, deal.consumer.sql(sql))
    assert csv.stdout == deal.consumer.run("sql", sql, "--format", "csv").stdout
    assert "32 rows" in csv.stderr


def test_a_preview_of_unsaved_terms_without_history_shows_recent_readings_apart(deal, tmp_path):
    terms = deal.terms(kind="contract", name="unsaved", devices=["flat3"], fields=["temp"])
    (tmp_path / "terms.json").write_text(json.dumps(terms))
    words = ["contract", "preview", "-f", tmp_path / "terms.json", "--limit", "1"]
    shown = json.loads(deal.provider.run(*words, "--format", "json").stdout)
    assert (shown["total"], shown["result"]["rows"]) == (0, [])
    assert shown["recent"]["rows"] == [[at(220), "flat3", 220]]
    text = deal.provider.run(*words).stdout
    assert "no history" in text
    assert text.index("Not shared") < text.index(at(220))
    assert deal.provider.request("GET", "/v1/contracts/unsaved").status == 404


def test_a_preview_scores_the_past_against_the_quality_terms(shared_hub):
    deal = Deal(shared_hub)
    deal.post("flat1", {"temp": 1}, {"temp": 2}, {"temp": 3}, {"mode": "eco"})
    name = deal.propose(fields=["temp"], quality={"completeness": 98})
    score = preview(deal.provider, name).json["quality"]
    assert score["total"]["devices"]["flat1"]["completeness"] == 75
    text = deal.provider.run("contract", "preview", name).stdout
    assert re.search(r"would have scored:\n.*completeness(.*\n)+flat1 +4 +75 ", text)
