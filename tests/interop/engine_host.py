"""Runs in .deps/engines, and reads tables for engines.py with no code of Weir's.

A request is a line of JSON with a function's name and its arguments, and so is the reply."""

import contextlib
import functools
import io
import json
import os
import sys
import traceback
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import pandas
import pyarrow
from deltalake import DeltaTable
from pyspark.sql import SparkSession

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@functools.cache
def spark():
    settings = {
        "spark.driver.extraClassPath": f"{sys.prefix}/jars/*",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.driver.memory": "768m",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.codegen.wholeStage": "false",
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


def prepare(connection):
    """DuckDB checks the extensions' signatures."""
    connection.sql("SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'")
    for name in ("httpfs", "delta"):
        [path] = Path(sys.prefix).glob(f"lib/*/*/duckdb_extension_{name}/**/*.duckdb_extension")
        connection.load_extension(str(path))
    return connection


@functools.cache
def database():
    """Apart from the default one, in which examples make secrets of their own."""
    connection = prepare(duckdb.connect())
    connection.execute(
        "CREATE SECRET (TYPE s3, KEY_ID ?, SECRET ?, REGION ?, ENDPOINT ?,"
        " URL_STYLE 'path', USE_SSL false)",
        [
            *(
                os.environ[f"AWS_{name}"]
                for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "REGION")
            ),
            os.environ["AWS_ENDPOINT_URL"].removeprefix("http://"),
        ],
    )
    return connection


def plain(table):
    """Rows by column, with times in microseconds."""
    columns = [c.cast("int64") if pyarrow.types.is_timestamp(c.type) else c for c in table.columns]
    return pyarrow.table(columns, table.column_names).to_pylist()


def quoted(text, mark):
    return mark + text.replace(mark, mark * 2) + mark


def literal(value):
    if isinstance(value, datetime):
        return f"'{value.isoformat()}'"
    return quoted(value, "'") if isinstance(value, str) else repr(value)


def as_sql(filters, mark):
    terms = [f"{quoted(name, mark)} {sign} {literal(value)}" for name, sign, value in filters]
    return " AND ".join(terms) or "true"


def read_with_deltalake(place, filters):
    return DeltaTable(place).to_pyarrow_table(filters=filters or None)


def read_with_duckdb(place, filters):
    where = as_sql(filters, '"')
    return database().sql(f"FROM delta_scan({literal(place)}) WHERE {where}").to_arrow_table()


def read_with_spark(place, filters):
    return spark().read.format("delta").load(place).where(as_sql(filters, "`")).toArrow()


def rows(engine, place, filters):
    """A filter is a column, a comparison and a value. A time is {"time": microseconds}."""
    typed = [
        (name, sign, EPOCH + timedelta(microseconds=v["time"]) if isinstance(v, dict) else v)
        for name, sign, v in filters
    ]
    return plain(globals()[f"read_with_{engine}"](place, typed))


def totals(engine, place, column):
    """The count of rows and the sum of a column, as the engine itself works them out."""
    if engine == "deltalake":
        frame = DeltaTable(place).to_pandas()
        return [len(frame), float(frame[column].sum())]
    select = f"SELECT count(*), coalesce(sum({column}), 0) FROM"
    if engine == "duckdb":
        return database().sql(f"{select} delta_scan({literal(place)})").fetchone()
    return spark().sql(f"{select} delta.`{place}`").first()


def exported(engine, directory):
    if engine == "spark":
        return plain(spark().read.parquet(directory).toArrow())
    return plain(pyarrow.Table.from_pandas(pandas.read_parquet(directory)))


def run(code):
    """What an example prints."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, {"spark": spark()} if "spark." in code else {})
    return output.getvalue()


def main():
    # Java and the libraries write to the standard output too.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    prepare(duckdb.default_connection())
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        try:
            reply = {"result": globals()[name](*arguments)}
        except Exception:
            reply = {"error": traceback.format_exc()[-4000:]}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
