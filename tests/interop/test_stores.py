"""Weir's clients of S3 and Swift against the real servers."""

import subprocess
from pathlib import Path

from hub import ENVIRONMENT, PATIENCE, WEIR


def run_suite(name, url, environment):
    result = subprocess.run(
        [Path(WEIR).with_name(name)],
        env=ENVIRONMENT | environment | {"STORE_URL": url},
        capture_output=True,
        text=True,
        timeout=5 * PATIENCE,
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_conformance(server):
    run_suite("test_store", server.url("conformance/a prefix/é=1"), server.environment)
    assert [name for name in server.containers() if name.startswith("conformance")] == []
