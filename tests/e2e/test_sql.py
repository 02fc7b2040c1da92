import csv
import io
import subprocess
import threading

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hub import ENVIRONMENT, WEIR, wait_until
from parquet import duckdb
from wire import Socket

ENDLESS = "SELECT max(hash(range)) FROM range(1000000000000)"
START = 1700000000 // 3600 * 3600  # 2023-11-14 22:00 UTC


@pytest.fixture(scope="module")
def hours(shared_hub):
    """Six files of an hour each, and a seventh hour in the tail."""
    fields = {"v": "float", "n": "int", "label": "text", "rare": "bool"}
    shared_hub.declare("hours", fields=fields)
    for hour in range(7):
        shared_hub.flush()
        readings = [
            {
                "ts": START + hour * 3600 + step * 900,
                "device": f"d{hour // 2}",
                "v": hour + step / 4,
            }
            | {"n": hour * 4 + step, "label": "abcdefg"[hour] * (1 + step)}
            | ({"rare": step > 1} if hour == 3 else {})
            for step in range(4)
        ]
        shared_hub.post("hours", readings)
    return shared_hub


@pytest.mark.parametrize(
    ("where", "rows", "files"),
    [
        ("true", 28, 6),
        ("ts >= '2023-11-14 23:00:00Z' AND ts < '2023-11-15 00:00:00Z'", 4, 1),
        ("ts BETWEEN '2023-11-14 23:45' AND TIMESTAMP '2023-11-15 00:00'", 2, 2),
        ("ts > now() - INTERVAL 1 DAY", 0, 0),
        ("device = 'd1'", 8, 2),
        ("device IN ('d0', 'd3')", 12, 2),
        ("v > 5 OR n <= 0", 8, 2),
        ("2 > v", 8, 2),
        ("n IN (1, 2, 3, 5, 8, 100, 200)", 5, 3),
        ("label >= 'f'", 8, 1),
        ("rare IS NOT NULL", 4, 1),
        ("rare IS NULL", 24, 6),
        ("rare", 2, 1),
        ("label LIKE 'cc%'", 3, 1),
        ("ts::DATE = '2023-11-14'", 8, 2),
        ("ts::DATE > '2023-11-14' AND n < 12", 4, 1),
        ("v::INT = 3", 3, 6),
        ("hour(ts) = 23", 4, 1),
        ("extract(hour FROM ts) IN (22, 1)", 8, 2),
        ("ts::TIMESTAMP::TIME BETWEEN '00:30' AND '01:00'", 3, 2),
        ("ts::TIMESTAMP::TIME >= '23:00' AND device = 'd0'", 4, 1),
        ("hour(ts AT TIME ZONE 'Asia/Tokyo') = 9", 4, 6),
    ],
)
def test_files_are_skipped_by_their_bounds(hours, where, rows, files):
    reply = hours.query(f"SELECT count(*) FROM hours WHERE {where}").json
    assert reply["rows"] == [[rows]]
    assert (reply["stats"]["files_read"], reply["stats"]["files_total"]) == (files, 6)


def test_a_time_of_day_is_found_however_it_is_spelled_and_across_midnight(shared_hub):
    hub = shared_hub
    hub.declare("clocks", fields={"clock": "text"})
    files = [["08:00", "08:59:59.9999999"], ["09:5", "09:30:00+02"], ["10:00", "9:30"]]
    files += [["08:00", "09:30", "10:00"], ["11:00", "11:30"]]
    for index, clocks in enumerate(files):
        hub.post(
            "clocks",
            [
                {"ts": START + index * 3000 + n * 1800, "clock": clock}
                for n, clock in enumerate(clocks)
            ],
        )
        hub.flush()
    for where, rows, read in [
        ("clock::TIME >= '09:00' AND clock::TIME < '10:00'", 4, 3),
        ("hour(clock::TIME) = 9", 4, 3),
        ("hour(ts) = 0", 2, 2),
    ]:
        reply = hub.query(f"SELECT count(*) FROM clocks WHERE {where}").json
        assert (reply["rows"], reply["stats"]["files_read"]) == ([[rows]], read), where


def comparisons(column, values):
    operators = st.sampled_from(["=", "<", "<=", ">", ">=", "<>", "IS DISTINCT FROM"])
    return st.one_of(
        st.builds(f"{column} {{}} {{}}".format, operators, values),
        st.builds(f"{{1}} {{0}} {column}".format, operators, values),
        st.builds(f"{column} BETWEEN {{}} AND {{}}".format, values, values),
        st.builds(f"{column} IN ({{}}, {{}})".format, values, values),
    )


CONDITIONS = st.recursive(
    st.one_of(
        comparisons("v", st.integers(-1, 29).map(lambda n: n / 4) | st.just("'nan'::DOUBLE")),
        comparisons("n", st.integers(-1, 29) | st.sampled_from([3.5, "NULL"])),
        comparisons("label", st.sampled_from(["'b'", "'cc'", "'dddd'", "('C' COLLATE nocase)"])),
        comparisons("ts", st.integers(-1, 29).map(lambda n: f"to_timestamp({START + n * 900})")),
        comparisons("ts::DATE", st.integers(13, 16).map("DATE '2023-11-{}'".format)),
        comparisons("hour(ts)", st.sampled_from([-1, 0, 1, 3, 22, 23, 24, 25])),
        comparisons(
            "ts::TIMESTAMP::TIME", st.sampled_from(["'00:00'", "'01:45'", "'23:00'", "'24:00'"])
        ),
        st.sampled_from(["label LIKE 'b%'", "label LIKE 'ggg%'", "n IN (1, 5, 6, 7, 9, 14, 27)"]),
        st.sampled_from(["rare", "rare = false", "rare IS NULL", "rare IS NOT NULL"]),
    ),
    lambda inner: st.builds("({} AND {})".format, inner, inner)
    | st.builds("({} OR {})".format, inner, inner)
    | st.builds("(NOT {})".format, inner),
    max_leaves=4,
)


@settings(
    max_examples=100,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(CONDITIONS, CONDITIONS)
def test_skipping_never_changes_an_answer(hours, first, second):
    filtered = (
        f"SELECT count(*) FROM hours WHERE {first}",
        f"SELECT count(*) FROM hours WHERE {second}",
    )
    reference = (
        f"SELECT countif(coalesce({first}, false)), countif(coalesce({second}, false)) FROM hours"
    )
    [expected] = hours.sql(reference)
    assert hours.value(filtered[0]) == expected[0]
    assert hours.sql("SELECT ({}), ({})".format(*filtered)) == [expected]


def test_values_are_exact_json(shared_hub):
    reply = shared_hub.query(
        """SELECT 9007199254740993 AS big, 170141183460469231731687303715884105727 AS huge,
                  'nan'::DOUBLE, ['-inf'::FLOAT], 0.5::DECIMAL(1, 1), {'a': 'NaN'}, 'é"' || chr(1),
                  TIMESTAMPTZ '2020-01-02 03:04:05.25+01', DATE '2020-01-02', NULL; -- done"""
    ).json
    assert reply["rows"] == [
        [
            2**53 + 1,
            2**127 - 1,
            None,
            [None],
            0.5,
            {"a": "NaN"},
            'é"\x01',
            "2020-01-02T02:04:05.250Z",
            "2020-01-02",
            None,
        ]
    ]
    assert reply["columns"][0] == {"name": "big", "type": "BIGINT"}


@pytest.mark.parametrize("more", ["", ", 1::SMALLINT"])
def test_a_tables_types_are_written_alike_with_or_without_others_beside_them(shared_hub, more):
    sql = f"""SELECT 20::DOUBLE, 0.1::DOUBLE + 0.2, -1e-7, '-inf'::DOUBLE, NULL::DOUBLE,
                     (-9223372036854775808)::BIGINT, true, '-',
                     TIMESTAMPTZ '2020-01-02 03:04'{more}"""
    numbers = "20.0,0.30000000000000004,-1e-07"
    reply = shared_hub.query(sql)
    assert (
        f'[[{numbers},null,null,-9223372036854775808,true,"-","2020-01-02T03:04:00Z"'
        in reply.body.decode()
    )
    types = [column["type"] for column in reply.json["columns"]]
    assert types[4:9] == ["DOUBLE", "BIGINT", "BOOLEAN", "VARCHAR", "TIMESTAMPTZ"]
    row = shared_hub.query(sql, Accept="text/csv").body.decode().splitlines()[1]
    assert row.startswith(f"{numbers},-inf,,-9223372036854775808,true,-,2020-01-02T03:04:00Z")


def test_units_are_converted_in_sql(hours):
    assert hours.sql(
        """SELECT convert_unit(212, '°F', 'degC'), convert(1013.25, 'hPa', 'si'),
                  convert_unit(NULL, 'K', 'Cel'), convert_unit(1, NULL, 'K')"""
    ) == [[100, 101325, None, None]]
    assert hours.value("SELECT max(convert_unit(v, 'kW', 'W')) FROM hours") == 6750
    assert hours.sql(
        """SELECT convert_unit(nullif(range % 4, 3), ['m', 'km', 'in', 'm'][range % 4 + 1], 'mm'),
                  count(*) FROM range(10000) GROUP BY 1 ORDER BY 1"""
    ) == [[0, 2500], [50.8, 2500], [1000000, 2500], [None, 2500]]
    for units, words in [
        ("'celcius', 'K'", 'did you mean "celsius"'),
        ("'ppm', 'µg/m³'", "ppm (proportion) to µg/m³ (mass per volume)"),
        ("'mw', 'W'", "letter case matters"),
    ]:
        reply = hours.query(f"SELECT convert_unit(v, {units}) FROM hours")
        assert (reply.status, words in reply.detail) == (400, True)


def test_nested_values_keep_their_shape_and_their_times(shared_hub):
    sql = """SELECT (1, 'a'), [t, NULL],
                    {'at': [t + INTERVAL 1 MICROSECOND], 'no': NULL::STRUCT(a INT)},
                    MAP {'k': t + INTERVAL 250 MILLISECOND}, [[1], []]::INT[][2], MAP {t: 1}
             FROM (SELECT TIMESTAMPTZ '2020-01-02 04:00:00+01' AS t)"""
    assert shared_hub.sql(sql) == [
        [
            [1, "a"],
            ["2020-01-02T03:00:00Z", None],
            {"at": ["2020-01-02T03:00:00.000001Z"], "no": None},
            {"k": "2020-01-02T03:00:00.250Z"},
            [[1], []],
            {"2020-01-02T03:00:00Z": 1},
        ]
    ]
    twice = shared_hub.query("SELECT 1 AS a, 2 AS a", Accept="application/x-ndjson")
    assert twice.json == {"a": 1, "a_2": 2}


def test_errors_speak_of_the_callers_sql(shared_hub):
    token = shared_hub.add_party("typist")
    shared_hub.declare("meters", token)
    assert 'Did you mean "meters"' in shared_hub.query("FROM metres", token).detail
    assert "only a SELECT" in shared_hub.query("DELETE FROM meters", token).detail
    assert "LINE 1: SELECT nope" in shared_hub.query("SELECT nope").detail
    assert "query(" not in shared_hub.query("SELECT ('x' || range)::INT FROM range(1)").detail


def test_other_formats_by_accept(shared_hub):
    sql = """SELECT -1 AS n, '=1+1' AS "@name", '-2.5' AS code,
                    'a,"b"' || chr(10) AS text, NULL AS no"""
    reply = shared_hub.query(sql, Accept="text/csv")
    assert list(csv.reader(io.StringIO(reply.body.decode()))) == [
        ["n", "'@name", "code", "text", "no"],
        ["-1", "'=1+1", "-2.5", 'a,"b"\n', ""],
    ]
    lines = shared_hub.succeed("GET", "/v1/sql?q=FROM+range(2)+t(n)", Accept="application/x-ndjson")
    assert lines.body == b'{"n":0}\n{"n":1}\n'


def test_a_result_as_parquet(hours, tmp_path):
    path = tmp_path / "result.parquet"
    path.write_bytes(
        hours.run(
            "sql",
            "SELECT sum(n) + 9007199254740993 AS n, list(v) AS l, 1 AS n FROM hours",
            "--format",
            "parquet",
            text=False,
        ).stdout
    )
    assert duckdb(f"SELECT n || ' ' || list_max(l) FROM '{path}'") == "9007199254741371 6.75"


def test_a_long_result_keeps_its_order(shared_hub):
    assert shared_hub.sql("FROM range(300000) ORDER BY 1 DESC") == [
        [n] for n in range(299999, -1, -1)
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_parquet('{data}/lake/hours/*.parquet')",
        "FROM read_parquet('./hours/part-0000000000.parquet')",
        "FROM 'hours/part-0000000000.parquet'",
        "FROM read_text('{data}/admin.token')",
        "FROM read_blob('../admin.token')",
        "FROM glob('*')",
        "FROM parquet_metadata('hours/*.parquet')",
        "FROM query('FROM read_csv(''../admin.token'')')",
        "FROM weir_result()",
        "COPY hours TO '{data}/stolen.csv'",
        "EXPORT DATABASE '{data}/stolen'",
        "ATTACH '{data}/stolen.db'",
        "SET enable_external_access = true",
        "LOAD json",
        "CREATE TABLE t AS SELECT 1",
        "DROP VIEW hours",
        "SELECT 1; SELECT 2",
        "SELECT $1",
        "",
    ],
)
def test_sql_reaches_no_file_and_changes_nothing(hours, sql):
    reply = hours.query(sql.format(data=hours.data))
    assert reply.status == 400
    assert hours.token not in reply.detail
    assert not list(hours.data.rglob("stolen*"))


def test_nothing_carries_over_between_queries_or_shows_a_path(hours):
    hours.query("SELECT stats(v), (SELECT count(*) FROM enable_logging()) FROM hours")
    token = hours.add_party("curious")
    assert hours.sql("SELECT view_name FROM duckdb_views() WHERE NOT internal", token) == []
    assert hours.sql("FROM duckdb_logs", token) == []
    assert hours.sql("SELECT name FROM duckdb_settings() WHERE value LIKE '/%'", token) == []


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT setseed(0.5), stats(v) FROM hours",
        "FROM enable_logging()",
        "FROM query('FROM en' || 'able_logging()')",
        "FROM json_execute_serialized_sql(json_serialize_sql('FROM en' || 'able_logging()'))",
        "FROM enable_profiling()",
        "FROM enable_peg_parser()",
        "SELECT error('no') FROM hours WHERE n IN (1, 2)",
        "FROM hours, range(1000000) LIMIT 1",
    ],
)
def test_nothing_carries_over_to_the_same_callers_next_query(hours, sql):
    def look():
        return hours.sql(
            """SELECT (SELECT list([name, value] ORDER BY name) FROM duckdb_settings()),
                      (SELECT count(*) FROM duckdb_logs), random(), now(),
                      (SELECT count(*) FROM duckdb_connection_count() WHERE count > 1)"""
        )[0]

    seen = [look()]
    for _ in range(2):
        hours.query(sql)
        seen.append(look())
    assert all((each[0], each[1], each[4]) == (seen[0][0], 0, 0) for each in seen)
    assert len({each[2] for each in seen}) == len({each[3] for each in seen}) == 3


def test_a_callers_next_query_sees_the_tables_as_they_are_then(shared_hub):
    token = shared_hub.add_party("fickle")
    for name, value in ("first", 1.5), ("second", "two"):
        shared_hub.post("changing", [{name: value}], token=token)
        assert shared_hub.sql("SELECT #3 FROM changing", token) == [[value]]
        shared_hub.succeed("DELETE", "/v1/streams/changing", token=token)
        assert shared_hub.sql("SHOW TABLES", token) == []


def test_duckdb_has_no_function_with_effects_that_nobody_has_considered(shared_hub):
    """If it fails, see whether may_change_instance() in src/query/instances.c must know of it."""
    only_read = (
        "(duckdb|pragma|read|parquet|arrow|json|test|weir)_.*|check_peg_parser|generate_series|glob"
        "|icu_calendar_names|pg_timezone_names|range|repeat(_row)?|seq_scan|sniff_csv"
        "|sql_auto_complete|summary|unnest|which_secret|current_.*|.*uuid.*"
    )
    names = shared_hub.value(
        f"""SELECT string_agg(DISTINCT function_name, ' ' ORDER BY function_name)
            FROM duckdb_functions() WHERE (function_type = 'table' OR has_side_effects)
                AND NOT regexp_full_match(function_name, '{only_read}')"""
    )
    assert names == (
        "checkpoint currval disable_logging disable_peg_parser disable_profiling enable_logging"
        " enable_peg_parser enable_profiling error force_checkpoint nextval query query_table"
        " random setseed sleep_ms stats truncate_duckdb_logs write_log"
    )


def test_runaway_queries_get_errors_while_ingest_goes_on(new_hub):
    hub = new_hub.start("--sql-timeout", "3s")
    replies = []
    asker = threading.Thread(target=lambda: replies.append(hub.query(ENDLESS)))
    asker.start()
    acknowledged = 0
    with Socket(hub) as client:
        while asker.is_alive() and acknowledged < 1000:
            acknowledged += client.publish("a/b", [{"n": 1}]).count(0)
    assert acknowledged > 10
    asker.join()
    assert (replies[0].status, "--sql-timeout" in replies[0].detail) == (413, True)
    assert hub.stop().start().value("SELECT count(*) FROM a") == acknowledged


def test_a_greedy_query_gets_an_error_and_the_next_is_answered(new_hub):
    hub = new_hub.start("--sql-memory", "400MB")
    greedy = hub.query("SELECT len(range(300000000))")
    assert (greedy.status, "--sql-memory" in greedy.detail) == (413, True)
    assert hub.value("SELECT 1") == 1


def test_a_result_past_its_limit_is_refused(shared_hub):
    reply = shared_hub.query("SELECT repeat('x', 1000) FROM range(10000000)")
    assert (reply.status, "128 MB" in reply.detail) == (413, True)


@pytest.fixture
def asker(new_hub):
    """A `weir sql` whose query is running, and would for ten minutes."""
    hub = new_hub.start("--sql-timeout", "10m")
    process = subprocess.Popen([WEIR, "sql", "--data", hub.data, ENDLESS], env=ENVIRONMENT)
    try:
        wait_until(lambda: hub.metric("sql_running") == 1)
        yield process
    finally:
        process.kill()
        process.wait()


def test_stopping_does_not_wait_for_a_query(new_hub, asker):
    new_hub.stop()
    assert asker.wait() == 1


def test_a_caller_who_hangs_up_frees_the_worker(new_hub, asker):
    asker.kill()
    wait_until(lambda: new_hub.metric("sql_running") == 0)
