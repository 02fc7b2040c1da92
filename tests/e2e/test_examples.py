"""examples/sharing, run as a user would."""

import json
import subprocess

from conftest import SANITIZER_REPORT
from hub import ENVIRONMENT, PATIENCE, REPOSITORY, WEIR


def test_two_parties_go_from_an_offer_to_a_statement():
    result = subprocess.run(
        [REPOSITORY / "examples" / "sharing" / "run.sh"],
        env=ENVIRONMENT | {"WEIR": WEIR},
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    steps = [step.splitlines()[1:] for step in result.stdout.split("\n## ")[1:]]
    offer, negotiation, _, feed, sql, violation, statement = steps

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
