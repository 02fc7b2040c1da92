"""deltalake, DuckDB and Spark, in one process, and the hub's own answers in the same form."""

import json
import os
import re
import select
import signal
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hub import PATIENCE, REPOSITORY

ENGINES = ("deltalake", "duckdb", "spark")
PYTHON = (REPOSITORY / ".deps" / "engines").resolve() / "bin" / "python"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class EngineError(Exception):
    pass


class Engines:
    """Spark starts when it is first asked. See engine_host.py for what can be."""

    def __init__(self, directory, environment):
        assert PYTHON.exists(), f"{PYTHON} is missing: run scripts/setup interop"
        self.output = directory / "output"
        inherited = {name: os.environ[name] for name in ("PATH", "JAVA_HOME") if name in os.environ}
        own = {"HOME": str(directory), "SPARK_LOCAL_DIRS": str(directory), "LANG": "C.UTF-8"}
        own |= {"SPARK_LOCAL_IP": "127.0.0.1", "AWS_EC2_METADATA_DISABLED": "true"}
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                [PYTHON, Path(__file__).with_name("engine_host.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                text=True,
                cwd=directory,
                env=inherited | own | environment,
                start_new_session=True,
            )

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def ask(self, *request):
        print(json.dumps(request, default=str), file=self.process.stdin, flush=True)
        is_ready = select.select([self.process.stdout], [], [], 5 * PATIENCE)[0]
        line = is_ready and self.process.stdout.readline()
        assert line, self.output.read_text()
        reply = json.loads(line)
        if "error" in reply:
            raise EngineError(reply["error"])
        return reply["result"]

    def rows(self, engine, place, *filters):
        return in_order(self.ask("rows", engine, place, filters))

    def assert_agree(self, hub, table, place, column, engines=ENGINES):
        """In every value, in the count of rows, and in the sum of `column`."""
        expected = rows_of(hub.succeed("POST", "/v1/sql", {"sql": select_all(table)}).json)
        [totals] = hub.sql(f"SELECT count(*), coalesce(sum({column}), 0) FROM {table}")
        for engine in engines:
            assert self.rows(engine, place) == expected, engine
            assert self.ask("totals", engine, place, column) == totals, engine


def select_all(table):
    return f"SELECT * REPLACE (_extra::VARCHAR AS _extra) FROM {table}"


def microseconds(text):
    return (datetime.fromisoformat(text) - EPOCH) // timedelta(microseconds=1)


def in_order(rows):
    return sorted(rows, key=lambda row: (row["ts"], row["device"]))


def rows_of(result):
    """From the JSON of /v1/sql."""

    def cell(column, value):
        return microseconds(value) if value and "TIMESTAMP" in column["type"] else value

    return in_order(
        {c["name"]: cell(c, v) for c, v in zip(result["columns"], row, strict=True)}
        for row in result["rows"]
    )


def examples(word):
    """Those in docs/engines.md that have the word."""
    page = (REPOSITORY / "docs" / "engines.md").read_text()
    return [code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if word in code]
