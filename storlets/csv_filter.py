#!/usr/bin/python3 -I
"""Filters the rows and columns of a CSV file, and thins its rows out. See docs/storlets.md."""

import codecs
import csv
import io
import operator
import os
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from decimal import Decimal
from itertools import chain, islice
from typing import Any

Row = list[str]
Test = Callable[[Row], bool]

SAMPLE_LINES = 100
DELIMITERS = "\t;,|"  # a tie goes to the first: commas may be decimal ones
MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
EPOCH_SECONDS_MAX = 10**11
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
FOLDS: list[Callable[[str], str]] = [str, str.casefold]  # a name as it is, else in any case
QUOTED = r""""[^"]*"|'[^']*'"""
CONDITION = re.compile(
    rf"""\s*({QUOTED}|[^<>=!"']+)\s*([<>=!]=|[<>=])\s*({QUOTED}|[^\s<>="']+)(?:\s+and\s|\s*$)""",
    re.IGNORECASE,
)
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+([.,]\d*)?")
DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Refusal(Exception):
    """Says what is wrong with the file or a parameter."""


def parameter(name: str) -> str:
    return os.environ.get(f"PARAM_{name.upper()}", "").strip(" ")


def as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


def read_lines() -> Iterator[str]:
    source = io.BufferedReader(io.FileIO(sys.stdin.fileno()))
    is_wide = source.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    codecs.register_error("windows", as_windows_1252)
    for line in io.TextIOWrapper(source, "utf-16" if is_wide else "utf-8-sig", "windows"):
        if "\0" in line:
            raise Refusal("it is not text in UTF-8, Windows-1252, or UTF-16 with a byte order mark")
        yield line


def extent(row: Row) -> int:
    """Its length without the empty cells at its end."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def usual_extent(sample: list[str], delimiter: str) -> tuple[int, int]:
    """How many rows have the commonest extent, and that extent."""
    extents = Counter(filter(None, map(extent, csv.reader(sample, delimiter=delimiter))))
    count, width = max(((count, width) for width, count in extents.items()), default=(0, 0))
    return (count if width > 1 else 0), width


def choose_delimiter(sample: list[str]) -> str:
    given = {"tab": "\t", "space": " "}.get(parameter("delimiter"), parameter("delimiter"))
    if len(given) > 1 or given in ('"', "\n", "\r"):
        raise Refusal('"delimiter" must be one character, or tab, or space')
    return given or max(DELIMITERS, key=lambda each: usual_extent(sample, each)[0])


def plain(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def lacks_first_name(rows: list[Row], width: int) -> bool:
    """R numbers its rows, and gives that column no name."""
    return (
        len(rows) == 2
        and [extent(row) for row in rows] == [width - 1, width]
        and rows[1][0].strip().isdecimal()
    )


class Table:
    """A header, and then rows that are as long as it is."""

    def __init__(self, lines: Iterator[str]) -> None:
        skip = parameter("skip")
        if not re.fullmatch(r"\d{0,9}", skip):
            raise Refusal('"skip" must be a number of lines')
        self.skipped = int(skip or 0)
        sample = list(islice(lines, self.skipped, self.skipped + SAMPLE_LINES))
        delimiter = choose_delimiter(sample)
        width = max(1, usual_extent(sample, delimiter)[1])
        is_numbered = lacks_first_name(
            list(islice(csv.reader(sample, delimiter=delimiter), 2)), width
        )
        width = 1 if skip or is_numbered else width
        self.reader = csv.reader(
            chain(sample, lines), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        # A title is narrower than the rows below it.
        header: Row = next((row for row in self.reader if extent(row) >= width), [])
        self.header = [""] * is_numbered + [name.strip() for name in header[: extent(header)]]
        if not self.header:
            raise Refusal("it has no header")

    def find(self, name: str) -> int:
        for fold in FOLDS:
            wanted = fold(plain(name))
            found = [at for at, each in enumerate(self.header) if fold(plain(each)) == wanted]
            if len(found) > 1:
                raise Refusal(f'it has more than one column "{name}"')
            if found:
                return found[0]
        raise Refusal(f'it has no column "{name}"; it has: {", ".join(self.header)[:400]}')

    def rows(self, tests: list[Test]) -> Iterator[Row]:
        width = len(self.header)
        try:
            for cells in self.reader:
                if extent(cells) > width:
                    raise Refusal(f"it has {extent(cells)} cells, and the header has {width}")
                row = [cell.strip() for cell in cells[:width]] + [""] * (width - len(cells))
                if any(row) and row != self.header and all(test(row) for test in tests):
                    yield row
        except (Refusal, csv.Error) as error:
            raise Refusal(f"line {self.skipped + self.reader.line_num}: {error}") from None


class Numbers:
    """Reads one column's, and stops where 1,234 could be either of two."""

    def __init__(self, delimiter: str) -> None:
        self.mark = parameter("decimal")
        if self.mark not in ("", ".", ","):
            raise Refusal('"decimal" must be . or ,')
        self.doubtful = ".," if delimiter == ";" else ","

    def learn_mark(self, cell: str) -> None:
        marks = [each for each in cell if each in ".,"]
        if len(marks) == 1 and marks[0] in self.doubtful and GROUPED.fullmatch(cell):
            raise Refusal(f'"{cell}" can be read in two ways: give decimal=. or decimal=,')
        if marks and marks.count(marks[-1]) == 1:
            self.mark = marks[-1]

    def __call__(self, cell: str) -> Decimal:
        text = re.sub(r"(?<=\d)[\s'](?=\d{3})", "", cell).replace("\N{MINUS SIGN}", "-")
        if not self.mark:
            self.learn_mark(text)
        if GROUPED.fullmatch(text):
            text = re.sub(r"[.,]", lambda mark: mark[0] * (mark[0] == self.mark), text)
        if self.mark == ",":
            text = text.translate({ord(","): ".", ord("."): ","})
        if not NUMBER.fullmatch(text):
            raise Refusal(f'"{cell[:40]}" is not a number such as 1{self.mark or "."}5')
        return Decimal(text)


def read_time(cell: str) -> float:
    """In seconds since 1970."""
    if re.fullmatch(r"\d{9,13}(\.\d+)?", cell):
        return float(cell) / (1 if float(cell) < EPOCH_SECONDS_MAX else 1000)
    try:
        time = datetime.fromisoformat(cell.upper().removesuffix(" UTC"))
    except ValueError:
        raise Refusal(f'"{cell[:40]}" is not a time such as 2027-01-31T09:00:00Z') from None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def unquote(text: str) -> str:
    return text[1:-1] if re.fullmatch(QUOTED, text) else text.strip()


def make_condition(table: Table, name: str, sign: str, value: str) -> Test:
    """The way in which the value is written tells how cells are read."""
    column, compare = table.find(unquote(name)), COMPARISONS[sign]
    read: Callable[[str], object]
    wanted: object
    if NUMBER.fullmatch(value):
        read, wanted = Numbers(table.reader.dialect.delimiter), Decimal(value)
    elif DATE.match(unquote(value)):
        read, wanted = read_time, read_time(unquote(value))
    elif NUMBER.fullmatch(value.replace(",", "")):
        raise Refusal(f'"where": write {value} with a point and no comma, or in quotes as text')
    else:
        text = plain(unquote(value))
        return lambda row: compare(plain(row[column]), text)
    return lambda row: row[column].lower() not in MISSING and compare(read(row[column]), wanted)


def make_conditions(table: Table) -> Iterator[Test]:
    rest = parameter("where")
    while rest:
        match = CONDITION.match(rest)
        if not match:
            raise Refusal(
                f'"where" must be such as: temp > 20 and site = "North 1"; not: {rest[:100]}'
            )
        yield make_condition(table, *match.groups())
        rest = rest[match.end() :]


def make_thinner(table: Table) -> Test:
    every = re.fullmatch(r"([1-9]\d{0,11})([smhd]?)", parameter("every") or "1")
    if not every:
        raise Refusal('"every" must be a number of rows, or a period such as 30s, 5m, 1h or 1d')
    step, unit = int(every[1]), every[2]
    by = table.find(parameter("by")) if parameter("by") else None
    time = table.find(parameter("time")) if parameter("time") else 0
    counts: Counter[str] = Counter()
    periods: dict[str, float] = {}

    def is_kept(row: Row) -> bool:
        group = "" if by is None else row[by]
        if not unit:
            counts[group] += 1
            return (counts[group] - 1) % step == 0
        if row[time].lower() in MISSING:
            return False
        last, periods[group] = periods.get(group), read_time(row[time]) // (step * SECONDS[unit])
        return periods[group] != last

    return is_kept


def main() -> None:
    table = Table(read_lines())
    names = next(csv.reader([parameter("columns")], skipinitialspace=True))
    columns = [table.find(name) for name in names] or list(range(len(table.header)))
    tests = [*make_conditions(table), make_thinner(table)]
    count = 0
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="") as output:
        writer = csv.writer(output, lineterminator="\n")
        writer.writerow(table.header[at] for at in columns)
        for row in table.rows(tests):
            writer.writerow([row[at] for at in columns])
            count += 1
    os.write(3, f"set rows={count}\n".encode())


if __name__ == "__main__":
    try:
        main()
    except (Refusal, csv.Error) as refusal:
        sys.exit(str(refusal))
