"""The shipped CSV storlet as a program. test_storlets.py runs it in a hub."""

import subprocess

import pytest

from hub import PATIENCE, REPOSITORY

FILE = """ts,site,temp
2027-01-13T09:00:00Z,Zürich,21.5
2027-01-13T09:02:00Z,"North, and 1",9.25
2027-01-13T10:04:59+01:00,Zürich,
2027-01-13T09:05:00Z,Zürich,100
2027-01-13T09:06:00Z,"North, and 1",-3
"""


def run(file, **parameters):
    """Returns the output and the complaint, which holds descriptor 3 too."""
    result = subprocess.run(
        ["/bin/sh", "-c", 'exec "$0" 3>&2', REPOSITORY / "storlets" / "csv_filter.py"],
        input=file.encode() if isinstance(file, str) else file,
        env={f"PARAM_{name.upper()}": value for name, value in parameters.items()},
        capture_output=True,
        timeout=PATIENCE,
    )
    return result.stdout.decode() if result.returncode == 0 else None, result.stderr.decode()


@pytest.mark.parametrize(
    ("parameters", "kept"),
    [
        ({}, [1, 2, 3, 4, 5]),
        ({"where": "temp>20"}, [1, 4]),
        ({"where": "temp != 100"}, [1, 2, 5]),
        ({"where": "Site = 'North, and 1' AND temp <= -3"}, [5]),
        ({"where": "temp = '100.0'"}, []),
        ({"where": "ts < 2027-01-13T09:05:00Z"}, [1, 2, 3]),
        ({"every": "2"}, [1, 3, 5]),
        ({"every": "2", "by": "site"}, [1, 2, 4]),
        ({"every": "2", "where": "temp > 0"}, [1, 4]),
        ({"every": "5m"}, [1, 4]),
        ({"every": "5m", "time": "ts", "by": "site"}, [1, 2, 4, 5]),
    ],
)
def test_rows_are_filtered_and_thinned(parameters, kept):
    lines = FILE.splitlines(keepends=True)
    expected = "".join(lines[at] for at in [0, *kept])
    assert run(FILE, **parameters) == (expected, f"set rows={len(kept)}\n")


@pytest.mark.parametrize(
    "file",
    [
        FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILE.replace("\n", "\r").encode("cp1252"),
        FILE.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + FILE.replace(",", ";").replace(".", ","),
        "Report,,\n\n" + FILE.replace("\n", ",\n") + ",,\nts,site,temp\n",
        FILE.replace("100", '"1,000.5"').replace("9.25", "n/a"),
    ],
    ids=["windows", "old", "utf-16", "german", "title", "thousands"],
)
def test_files_are_read_as_people_save_them(file):
    output, _ = run(file, where="temp > 21.4", columns="site, ts")
    assert output == "site,ts\nZürich,2027-01-13T09:00:00Z\nZürich,2027-01-13T09:05:00Z\n"


def test_numbered_rows_keep_their_header():
    file = '"site","temp"\n"1","a",20\n"2","b",22\n'
    assert run(file, where="temp > 21")[0] == ",site,temp\n2,b,22\n"


def test_what_is_in_doubt_can_be_given():
    file = "x;y\nn;m\n1,200;b\n"
    assert run(file, skip="1", decimal=".", where="n = 1200")[0] == 'n,m\n"1,200",b\n'
    assert run(file, skip="1", decimal=",", where="n = 1.2")[0] == 'n,m\n"1,200",b\n'
    assert run("a b\n1 2\n", delimiter="space", columns="b")[0] == "b\n2\n"


@pytest.mark.parametrize(
    ("file", "parameters", "cause"),
    [
        ("", {}, "no header"),
        (b"\x89PNG\0", {}, "not text"),
        (FILE + "a,b,c,d\n", {}, "line 7: it has 4 cells"),
        (FILE + 'a,"b\n', {}, "line 7: unexpected end"),
        (FILE, {"columns": "tmep"}, 'no column "tmep"; it has: ts, site, temp'),
        (FILE, {"where": "site > 1"}, 'line 2: "Zürich" is not a number'),
        (FILE, {"where": "temp > 1,5"}, "with a point"),
        (FILE, {"where": "temp > 1 or temp < 0"}, '"where" must be such as'),
        (FILE, {"where": "__import__('os')"}, '"where" must be such as'),
        (FILE, {"every": "0"}, '"every" must be'),
        (FILE, {"every": "1h", "time": "site"}, "is not a time"),
        ("n;m\n1,200;b\n", {"where": "n > 2"}, "can be read in two ways"),
    ],
)
def test_a_failure_names_its_cause(file, parameters, cause):
    output, complaint = run(file, **parameters)
    assert output is None
    assert cause in complaint
