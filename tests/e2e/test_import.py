"""weir import, and tables that are posted."""

import contextlib
import csv
import gzip
import itertools
import json
import os
import pty
import subprocess

import pytest

from hub import ENVIRONMENT, REPOSITORY, WEIR, weir

DATA = REPOSITORY.parent / "shared" / "data"
NAMES = (f"s{number}" for number in itertools.count())
PLAIN = "time,temp\n2026-01-31 09:30,1.5\n2026-01-31 13:00,-2\n"
ROWS = [["2026-01-31T09:30:00Z", "default", 1.5], ["2026-01-31T13:00:00Z", "default", -2]]


class Importer:
    """Imports into a stream of its own."""

    def __init__(self, hub, directory):
        self.hub, self.directory, self.stream = hub, directory, next(NAMES)

    def file(self, content, name="file.csv"):
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self, *words, **options):
        return self.hub.run("import", self.stream, *words, **options)

    def __call__(self, content, *flags, **options):
        return self.run(self.file(content), *flags, **options)

    def rows(self, columns="ts, device, temp"):
        return self.hub.sql(f"SELECT {columns} FROM {self.stream} ORDER BY _position")

    def post(self, body, query="", **headers):
        path = f"/v1/streams/{self.stream}/readings{query}"
        return self.hub.request("POST", path, body, **headers)

    @property
    def document(self):
        return self.hub.request("GET", f"/v1/streams/{self.stream}")


@pytest.fixture
def load(shared_hub, tmp_path):
    return Importer(shared_hub, tmp_path)


@pytest.mark.skipif(not DATA.exists(), reason="the reference data sets are not here")
def test_real_files_import_to_their_figures_with_no_flags(shared_hub):
    for name, expected in json.loads((DATA / "expected.json").read_text()).items():
        stream = next(NAMES)
        shared_hub.run("import", stream, DATA / name)
        with (DATA / name).open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file, delimiter=expected["delimiter"])
        rows = rows[: expected["data_rows"]]
        distinct = {tuple(row) for row in rows}
        sql = "SELECT count(*), count(DISTINCT device), min(ts), max(ts), count(_extra)"
        assert shared_hub.sql(f"{sql} FROM {stream}")[0] == [
            len(distinct),
            *(expected[key] for key in ("distinct_devices", "first_timestamp", "last_timestamp")),
            0,
        ], name
        for heading, figures in expected["numeric"].items():
            field = heading.lower().replace(".", "_").replace(" ", "_")
            sql = f'SELECT count("{field}"), min("{field}"), max("{field}"), sum("{field}")'
            wanted = [figures[key] for key in ("non_empty", "min", "max", "sum")]
            if len(distinct) < len(rows):
                wanted[0] = len(distinct)
                wanted[3] = sum(float(row[header.index(heading)]) for row in distinct)
            assert shared_hub.sql(f"{sql} FROM {stream}")[0] == pytest.approx(wanted, rel=1e-9)


def test_the_same_readings_in_any_form_are_stored_once(load):
    records = [{"Time": row[0], "TEMP": row[2]} for row in ROWS]
    assert "2 stored" in load(PLAIN).stdout
    sql = f"SELECT ts, temp::DECIMAL(4, 1) AS temp FROM {load.stream}"
    parquet = load.hub.run("sql", sql, "--format", "parquet", text=False).stdout
    for content in (
        gzip.compress(PLAIN.encode()),
        PLAIN.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-16"),
        json.dumps({"count": 2, "data": records}, indent=2),
        "\n".join(map(json.dumps, records)),
        parquet,
        gzip.compress(parquet),
    ):
        result = load.run(load.file(content, "it's a=[copy]*"))
        assert "0 stored, 2 duplicates" in result.stdout
        assert "already stored" in result.stderr
    assert "2 duplicates" in load.run("-", input=PLAIN).stdout
    assert load.rows() == ROWS


def test_every_row_that_is_not_stored_is_told_by_line(load):
    load.hub.declare(load.stream, fields={"temp": {"min": 0}})
    rows = [f"2026-01-31 09:{n // 60:02}:{n % 60:02},{-1 if n % 2 else 1}" for n in range(300)]
    rows[10:10] = ["2026-01-31 25:00,1", "2026-01-31 08:00,1,5", rows[8]]
    result = load("\n".join(["Report", "time,temp", *rows, "Total,7"]), status=1)
    assert "150 stored, 1 duplicates, 150 rejected, 2 unreadable" in result.stdout
    for told in (
        "line 1: skipped",
        'line 13: not stored: "2026-01-31 25:00" is not a time',
        "line 14: not stored: it has 3 cells for 2 columns",
        "line 15: already stored",
        'line 305: rejected: field "temp": -1 is below',
        "line 306: skipped",
    ):
        assert told in result.stderr
    assert result.stderr.count(": rejected: ") == 150


def test_a_declared_stream_says_how_to_read_the_file(load):
    load.hub.declare(
        load.stream,
        device="unit",
        time={"from": "taken", "zone": "Europe/Oslo", "format": "%m/%d/%Y %H:%M"},
        fields={
            "flow": {"from": "flowTemp", "unit": "degF", "convert": "degC"},
            "code": "text",
            "open": "bool",
        },
    )
    text = "SENT,TAKEN,UNIT,FLOWTEMP,Code,Open,Other\n2020-01-01,01/02/2026 10:00,7,212,12,yes,3"
    assert 'no field for "SENT", "Other"' in load(text).stderr
    assert load.rows("ts, device, flow, code, open") == [
        ["2026-01-02T09:00:00Z", "7", 100, "12", True]
    ]
    in_celsius = (
        text.replace("FLOWTEMP", "FlowTemp (°C)").replace("212", "37").replace(",7,", ",8,")
    )
    assert "is converted to °F" in load(in_celsius).stderr
    assert sorted(load.rows("flow")) == [[37], [100]]
    assert "is in kW, and is stored as it is" in load(in_celsius.replace("°C", "kW")).stderr


def test_a_unit_that_the_field_does_not_record_brings_a_warning(load):
    load.hub.post(load.stream, {"energy": 7000})
    assert "is in MWh, and is stored as it is" in load("date,energy\n,MWh\n2024-01-13,6\n").stderr


def test_types_hold_for_the_whole_file_and_later_files_add_columns(load):
    load("time,route,zip,temp\n,,,°C\n2026-01-01,14,0042,ERR\n2026-01-02,14A,1234,2\n")
    load("Time,TEMP,PM2.5,ts\n2026-01-03,3,4,5\n")
    assert load.rows("route, zip, temp, pm2_5, ts_2, _extra::VARCHAR") == [
        ["14", "0042", None, None, None, '{"temp":"ERR"}'],
        ["14A", "1234", 2, None, None, None],
        [None, None, 3, 4, 5, None],
    ]
    assert load.document.json["fields"]["temp"] == {"type": "float", "unit": "°C"}


@pytest.mark.parametrize(
    ("heading", "cells", "told"),
    [
        ("Time (CET),a,b", "1,2", "seems to be local time"),
        ("time,a,b", "-200,-200.0", "give --missing=-200"),
        ("time,a,b", '70.93,"-0070,1"', '"b" is read with decimal commas'),
        ("time,device,b", "d,1\n2026-01-31 09:30,d,2", "share a device and a time"),
        ("time,a,b", "1,950 W\n2026-01-31 10:30,1,1.2 kW", '"b" is taken as text'),
    ],
)
def test_what_may_be_misread_brings_one_warning(load, heading, cells, told):
    warnings = load(f"{heading}\n2026-01-31 09:30,{cells}\n", "--dry-run").stderr
    assert warnings.count("warning") == 1
    assert told in warnings


def test_an_automatic_stream_keeps_its_columns_and_its_topic(load):
    load.hub.publish(f"{load.stream}/a", {"Temp": 1})
    load("time,device,TEMP,hum\n2026-01-01,b,2,3\n")
    assert load.document.json["status"]["automatic"]
    load("time,device,zip\n2026-01-02,b,1234\n2026-01-03,b,0042\n")
    load.hub.publish(f"{load.stream}/a", {"Temp": 4})
    assert load.rows("device, temp, zip") == [
        ["a", 1, None],
        ["b", 2, None],
        ["b", None, "1234"],
        ["b", None, "0042"],
        ["a", 4, None],
    ]


def test_files_that_come_together_are_devices(load):
    names = ("north.csv", "a/south.csv", "b/south.csv")
    load.run(
        *(load.file(PLAIN, name).relative_to(load.directory) for name in names), cwd=load.directory
    )
    assert "0 stored" in load.run(load.file(gzip.compress(PLAIN.encode()), "north.csv.gz")).stdout
    assert sorted({row[1] for row in load.rows()}) == ["a/south", "b/south", "north"]


def test_nothing_is_stored_by_a_dry_run_or_before_an_ambiguous_file(load):
    shown = load(PLAIN, "--dry-run").stdout
    assert "2026-01-31T09:30:00Z" in shown and "float" in shown
    unclear = load.file("date,temp\n01/02/2026,1\n", "unclear.csv")
    assert "--date-order" in load.run(load.file(PLAIN), unclear, status=1).stderr
    assert load.document.status == 404
    assert (
        "2 to send" in weir("import", "s", load.file(PLAIN), "--dry-run", cwd=load.directory).stdout
    )
    assert "no month" in load(PLAIN, "--time-format", "%Y-%M-%d", status=2).stderr


def test_a_terminal_gets_a_bar_and_none_of_the_files_control_codes(load):
    path = load.file("\x1b]0;title\x07\n" + PLAIN)
    master, slave = pty.openpty()
    command = [WEIR, "import", "--data", load.hub.data, load.stream, path]
    subprocess.run(command, stdout=slave, stderr=slave, env=ENVIRONMENT, check=True)
    os.close(slave)
    shown = b""
    with contextlib.suppress(OSError):
        while part := os.read(master, 4096):
            shown += part
    os.close(master)
    assert b"% reading file.csv" in shown
    assert b"?]0;title?" in shown


def test_a_posted_table_is_read_as_a_file_is(load):
    body = gzip.compress((PLAIN + "2026-01-31 25:00,3\n").encode())
    reply = load.post(body, Content_Type="text/csv", Content_Encoding="gzip").json
    assert (reply["stored"], reply["rejected"]) == (2, 1)
    assert (reply["errors"][0]["index"], reply["errors"][0]["line"]) == (2, 4)
    assert load.post(PLAIN, "?report=all").json["duplicate_ranges"] == [[0, 1]]
    unclear = "date;temp\n01/02/2026;1,5\n"
    assert "date-order" in load.post(unclear, Content_Type="text/csv").detail
    load.post(unclear, "?date-order=dmy&device=a", Content_Type="text/csv")
    load.post('{"ts":"2026-03-01T00:00:00Z","temp":7}'.encode("utf-16"))
    assert load.rows() == [
        *ROWS,
        ["2026-02-01T00:00:00Z", "a", 1.5],
        ["2026-03-01T00:00:00Z", "default", 7],
    ]


def test_a_posted_dry_run_shows_what_is_understood_and_changes_nothing(load):
    lines = [f"{day}.01.2026 09:30;Sør;{day},5 °C" for day in range(13, 25)]
    body = "\n".join(["Time;Station;Temp", "bad;Sør;1 °C", *lines, ""]).encode("cp1252")
    query = "?zone=Europe/Oslo&header=1"
    reply = load.post(body, f"{query}&dry-run=true", Content_Type="text/csv").json
    assert load.document.status == 404
    preview = reply["preview"]
    assert (reply["stored"], reply["rejected"], preview["readable"]) == (0, 1, 12)
    assert '";"' in preview["format"] and "1252" in preview["format"]
    assert "Station" in preview["device"] and "Europe/Oslo" in preview["time"]
    assert [column["use"] for column in preview["columns"]] == [
        "(the time)",
        "(the device)",
        "temp",
    ]
    temp = preview["columns"][2]
    assert (temp["heading"], temp["type"], temp["unit"]) == ("Temp", "float", "°C")
    reading = {"_ts": "2026-01-13T08:30:00Z", "_device": "Sør", temp["key"]: 13.5}
    assert (preview["first"][0], len(preview["first"])) == ({"line": 3, "reading": reading}, 10)

    real = load.post(body, query, Content_Type="text/csv").json
    assert (real["stored"], real["errors"]) == (12, reply["errors"])
    assert load.rows()[0] == list(reading.values())
    before = load.document.json
    assert load.post("time,other\n2026-01-01,1\n", "?dry-run=true").json["preview"]["readable"] == 1
    assert load.document.json == before
    token = load.hub.add_party("onlooker")
    assert load.post(PLAIN, "?dry-run=true", token=token).status == 409


@pytest.mark.parametrize(
    ("body", "query"),
    [
        ('{"temp": 1}', "?dry-run=true"),
        ('{"temp": 1}\n{"temp": 2}\n', "?dry-run=true&device=a"),
        ('[{"n": "temp", "v": 1}]', "?dry-run=true&report=all"),
        ("<reading><temp>1</temp></reading>", "?dry-run=true"),
        ('{"temp": 1}', "?dry-run"),
        (PLAIN, "?dry-run"),
        (PLAIN, "?dry-run=1"),
        (PLAIN, "?dry_run=true"),
    ],
)
def test_a_dry_run_that_is_misspelt_or_not_of_a_table_is_refused(load, body, query):
    assert load.post(body, query).status == 400
    assert load.document.status == 404


def test_a_bad_body_or_another_party_changes_nothing(load):
    assert load.post(gzip.compress(b" " * (65 << 20), 1)).status == 413
    assert "cut short" in load.post(gzip.compress(PLAIN.encode())[:-4]).detail
    assert "not JSON" in load.post("just\nwords\n").detail
    assert load.document.status == 404
    load(PLAIN)
    before = load.document.json
    token = load.hub.add_party("stranger")
    assert load.post("time,other\n2026-01-01,1\n", token=token).status == 409
    assert "another party" in load(PLAIN, "--token", token, status=1).stderr
    assert load.document.json == before
