"""Previews and exports under consent, and reads that a withdrawal overtakes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from homes import Estate
from hub import wait_until
from parquet import duckdb
from test_views import workers_paused


@pytest.fixture
def estate(shared_hub):
    """Flat a shares all, b no optional field, and c nothing. Each has two readings."""
    estate = Estate(shared_hub, {"anonymised": ["mode"]})
    for number, flat in enumerate("abc"):
        times = (f"2026-03-01T0{hour}:0{number}:00Z" for hour in (1, 2))
        estate.post(flat, *({"ts": ts, "energy": 1, "temp": 20, "mode": "eco"} for ts in times))
    estate.first = estate.consent(estate.house("a"), "temp", "mode")
    estate.consent(estate.house("b"))
    estate.house("c")
    return estate


def preview(estate, contract, **body):
    return estate.provider.succeed("POST", f"/v1/contracts/{contract}/preview", body).json


def exported(reply, directory):
    assert reply.status == 200, reply.body
    (directory / "part.parquet").write_bytes(reply.body)
    row = "device || ':' || coalesce(temp::INT::TEXT, '')"
    return duckdb(f"SELECT string_agg({row}, ' ' ORDER BY ts) FROM '{directory}/part.parquet'")


def test_a_preview_shows_what_the_consumer_then_gets(estate):
    study = estate.propose()
    pending = preview(estate, study)
    estate.consumer.accept(study)
    rows = estate.consumer.sql(f"FROM {study} ORDER BY ts DESC")
    assert [row[1] for row in rows] == list("baba")
    assert "eco" not in str(rows)
    for shown in (pending, preview(estate, study)):
        assert (shown["total"], shown["result"]["rows"]) == (4, rows)
    assert preview(estate, "draft", terms=estate.terms())["total"] == 4


def test_a_previews_recent_rows_are_under_consent(estate):
    shown = preview(estate, "draft", terms=estate.terms(history=None, fields=["temp"]))
    assert shown["total"] == 0
    assert [row[1:] for row in shown["recent"]["rows"]] == [["b", None], ["a", 20]] * 2


def test_an_export_and_its_manifest_are_under_consent(estate, tmp_path):
    path = f"/v1/contracts/{estate.agree(rights={'reproduction': True})}/export"
    parts = estate.consumer.succeed("GET", f"{path}?rows=1").json["parts"]
    assert [part.get("from", "")[11:16] for part in parts] == ["", "01:01", "02:00", "02:01"]
    reply = estate.consumer.request("GET", f"{path}?stream={estate.stream}")
    assert exported(reply, tmp_path) == "a:20 b: a:20 b:"


@pytest.mark.parametrize("door", ["sql", "export"])
def test_a_read_that_a_withdrawal_overtakes_runs_again(estate, door, tmp_path):
    hub, study = estate.hub, estate.agree(rights={"reproduction": True})
    path = {
        "sql": f"/v1/sql?q=from+{study}",
        "export": f"/v1/contracts/{study}/export?stream={estate.stream}",
    }[door]
    estate.consumer.succeed("GET", path)
    wait_until(lambda: hub.metric("sql_running") == 0)
    with ThreadPoolExecutor() as pool, workers_paused(hub):
        running = pool.submit(estate.consumer.request, "GET", path, Accept="parquet")
        wait_until(lambda: hub.metric("sql_running") == 1)
        estate.withdraw(estate.first)
    assert exported(running.result(), tmp_path) == "b: b:"
