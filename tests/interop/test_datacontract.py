"""`datacontract lint` on exported contracts. It has the standard's schema, and needs no network."""

import json
import subprocess

import pytest
import yaml

from deals import Deal, from_now, unique
from hub import PATIENCE, REPOSITORY, Hub
from samples import AWKWARD, STREAM, TERMS

DATACONTRACT = REPOSITORY / ".deps" / "datacontract" / "bin" / "datacontract"


@pytest.fixture(scope="module")
def deal(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hub")
    hub = Hub(directory / "data", directory / "output").start()
    yield Deal(hub, **STREAM)
    hub.stop()


def lint(text, directory):
    """The exit status, and the report's checks."""
    contract, report = directory / "contract.odcs.yaml", directory / "report.json"
    contract.write_text(text)
    flags = ["--no-inline-references", "--output-format", "json", "--output", report]
    result = subprocess.run(
        [DATACONTRACT, "lint", contract, *flags], cwd=directory, timeout=PATIENCE, check=False
    )
    return result.returncode, json.loads(report.read_text())["checks"]


def ended(deal):
    name = deal.agree(price={"amount": "0.000000001", "currency": "USD", "per": "megabyte"})
    deal.provider.do("terminate", name)
    return name


def suspended(deal):
    name = deal.agree(period={"from": from_now(3600)})
    deal.provider.do("suspend", name)
    return name


def several_streams(deal):
    other = deal.declare(unique("place"), every="1d", fields={"lat": "float", "lon": "float"})
    return deal.agree(streams=[deal.stream, other], quality={"availability": 90})


CONTRACTS = {
    "minimal": lambda deal: deal.agree(),
    "proposed": lambda deal: deal.propose(by=deal.consumer),
    "suspended": suspended,
    "ended": ended,
    "every term": lambda deal: deal.agree(**TERMS),
    "several streams": several_streams,
    "no fields": lambda deal: deal.agree(stream=deal.declare(unique("new"), fields=None)),
    "coarse": lambda deal: deal.agree(resolution="day", quality={"completeness": 98}),
    "awkward text": lambda deal: deal.agree(devices=AWKWARD, purpose="\n".join(AWKWARD)),
}


@pytest.mark.parametrize(
    ("case", "form"),
    [*((case, "yaml") for case in CONTRACTS), ("every term", "json"), ("awkward text", "json")],
)
def test_an_export_is_accepted_without_warnings(deal, tmp_path, case, form):
    text = deal.consumer.run("contract", "odcs", CONTRACTS[case](deal), "--format", form).stdout
    status, checks = lint(text, tmp_path)
    assert [(check["result"], check["name"]) for check in checks] == [
        ("passed", "Data contract is valid against ODCS v3.1.0")
    ]
    assert status == 0


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda document: document.pop("id"), "id"),
        (lambda document: document["schema"][0]["quality"][0].pop("engine"), "engine"),
        (lambda document: document["price"].update(priceAmount="3"), "priceAmount"),
    ],
)
def test_a_damaged_export_is_refused(deal, tmp_path, damage, named):
    document = yaml.safe_load(deal.consumer.run("contract", "odcs", deal.agree(**TERMS)).stdout)
    damage(document)
    status, checks = lint(yaml.safe_dump(document), tmp_path)
    assert any(check["result"] == "failed" and named in check["reason"] for check in checks)
    assert status == 1
