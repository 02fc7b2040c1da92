"""The examples' scripts, run as a user would."""

import json
import subprocess

from hub import ENVIRONMENT, PATIENCE, REPOSITORY, SANITIZER_REPORT, WEIR


def run(example):
    """The lines that each of its steps prints."""
    result = subprocess.run(
        [REPOSITORY / "examples" / example / "run.sh"],
        env=ENVIRONMENT | {"WEIR": WEIR},
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    return [step.splitlines()[1:] for step in result.stdout.split("\n## ")[1:]]


def test_two_parties_go_from_an_offer_to_a_statement():
    offer, negotiation, _, feed, sql, violation, statement = run("sharing")

    assert any("Heat meters in a block of flats" in line for line in offer)
    assert any("flow_temp > 20" in line for line in negotiation)
    messages = [line.split(" ", 1) for line in feed]
    assert [(topic, json.loads(payload) | {"ts": None}) for topic, payload in messages] == [
        (f"$weir/feed/heat_study/{device}", {"ts": None, "device": device} | values)
        for device, values in [
            ("flat1", {"flow_temp": 61.5, "energy": 1042.7}),
            ("flat2", {"flow_temp": 44, "energy": 877.1}),
        ]
    ]
    assert [line.split()[0] for line in sql if "flat" in line] == ["flat1", "flat2"]
    notice = json.loads(violation[0])
    assert (notice["type"], notice["contract"]) == ("violation", "heat_study")
    assert "conformity" in violation[0] and "flat1" in violation[0]
    assert statement[-1].split()[3:] == ["closed", "2", "0.03", "EUR", "1"]


def seen(lines):
    """A step's feed and its table, each as (flat, energy, flow temperature)."""
    messages = [json.loads(line.split(" ", 1)[1]) for line in lines if line.startswith("$weir/")]
    assert all(set(each) <= {"ts", "device", "energy", "flow_temp"} for each in messages)
    rows = [line.split() for line in lines if line.startswith("flat")]
    return (
        [(int(each["device"][-1]), each["energy"], each.get("flow_temp")) for each in messages],
        [(int(flat[-1]), float(e), None if t == "NULL" else float(t)) for flat, e, t in rows],
    )


def test_three_flats_share_what_each_resident_allows():
    _, answered, moved, consented, withdrawn, readers, erased, audit = run("consent")

    assert seen(answered) == ([(2, 100, None), (1, 100, 60)], [(1, 100, 60), (2, 100, None)])
    assert seen(moved) == ([(2, 101, None)], [(1, 100, 60), (2, 100, None), (2, 101, None)])
    first = [(1, 100, 60), (1, 101, None), (1, 102, None)]
    second = [(2, 100, None), (2, 101, None), (2, 102, None)]
    assert seen(consented) == ([first[-1], second[-1]], first + second)
    assert seen(withdrawn) == ([(1, 103, None)], [*first, (1, 103, None)])

    assert readers[2].split()[:3] == ["university", "heat_study", "research"]
    assert "heat: readings 4," in erased[1] and "university" in "".join(erased)
    assert [line.split() for line in erased[-2:]] == [["flat1", "4"], ["flat3", "4"]]
    entries = [line.split() for line in audit]
    assert ["subject/resident2", "withdraw", "subject/resident2", "ok"] in entries
    assert ["university", "query", "contract/heat_study", "ok"] in entries
    assert any(line.startswith("intact") for line in audit)


def test_a_truck_loses_nothing_in_an_outage_and_the_office_counts_its_sensors():
    _, counted, outage, back, alert, topology = run("network")

    assert json.loads(counted[0]) | {"ts": None} == {
        "low": 3,
        "high": 3,
        "ts": None,
        "complete": True,
        "hubs": 3,
        "unreachable": 0,
    }
    assert json.loads(outage[0])["unreachable"] == 1
    assert outage[-1].split()[3:5] == ["down", "5"]
    assert [line.split() for line in back[2:]] == [
        ["50/back", "1"],
        ["50/front", "6"],
        ["50/middle", "1"],
    ]
    assert alert[-1].endswith("raised")
    assert all(hub in "".join(topology) for hub in ("truck", "depot", "office"))
