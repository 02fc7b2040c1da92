"""docs/grafana.md: its queries, sent as Grafana's Infinity data source sends them."""

import csv
import re
from urllib.parse import urlencode

import pytest

from deals import Deal
from hub import REPOSITORY

PAGE = (REPOSITORY / "docs" / "grafana.md").read_text()
PANEL, VARIABLE = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
DEVICES = ["flat1", "flat2", "x') OR true --"]


@pytest.fixture(scope="module")
def ask(shared_hub):
    deal = Deal(shared_hub, fields={"flow_temp": "float"})
    temperatures = {"01T09:00": 1, "01T10:00": 40, "01T10:30": 50, "02T10:00": 60, "04T10:00": 2}
    readings = [{"ts": f"2026-03-{at}:00Z", "flow_temp": t} for at, t in temperatures.items()]
    for device in DEVICES:
        deal.post(None, *(each | {"device": device} for each in readings))
    deal.agree("heat_study", history="all")
    [words] = re.findall(r"^weir (token .*)", PAGE, re.MULTILINE)
    token = shared_hub.run(*words.replace("university", deal.consumer.name).split()).stdout.strip()

    def ask(sql):
        path = f"/v1/sql?{urlencode({'q': sql})}"
        reply = shared_hub.succeed("GET", path, token=token, Accept="text/csv; charset=utf-8")
        return list(csv.DictReader(reply.body.decode().splitlines()))

    return ask


def fill_in(sql, choice, devices):
    sql = re.sub(
        r"\$__customInterval\((.*?)\)",
        lambda macro: [word for word in macro[1].split(",") if word.isalpha()][choice],
        sql,
    )
    values = {
        "__timeFrom:date:iso": "2026-03-01T09:30:00.254Z",
        "__timeTo:date:iso": "2026-03-03T09:30:00.254Z",
        "device:sqlstring": ",".join("'" + each.replace("'", "''") + "'" for each in devices),
    }
    return re.sub(r"\$\{(.*?)\}", lambda macro: values[macro[1]], sql)


@pytest.mark.parametrize(
    ("choice", "points"),
    [
        (0, [("01T10:00", 40), ("01T10:30", 50), ("02T10:00", 60)]),
        (1, [("01T10:00", 45), ("02T10:00", 60)]),
        (2, [("02T00:00", 60)]),
    ],
)
def test_the_panel_has_the_chosen_devices_in_the_range_at_each_resolution(ask, choice, points):
    for device in DEVICES:
        rows = ask(fill_in(PANEL, choice, [device, "absent"]))
        assert [(row["ts"], row["device"], float(row["flow_temp"])) for row in rows] == [
            (f"2026-03-{at}:00Z", device, value) for at, value in points
        ]


def test_the_variable_lists_the_devices(ask):
    assert [row["device"] for row in ask(VARIABLE)] == DEVICES


def test_the_metrics_that_it_names_exist(shared_hub):
    names = re.findall(r"weir_([a-z_]+)", PAGE)
    assert "disk_free_bytes" in names
    for name in names:
        assert shared_hub.metric(name) >= 0
