"""What the benchmarks share: running a server, loading it, and judging a figure."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

START_SECONDS = 30
RUN_SECONDS = 600
SLOWEST_RATE = 20_000  # messages a second, below which a long run is given up


@dataclass
class Hub:
    pid: int
    data: Path


def argument_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--weir", required=True, help="the program")
    parser.add_argument("--scratch", required=True, help="a directory on the disk to measure")
    return parser


@contextmanager
def scratch_in(parent: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="bench-", dir=parent) as directory:
        yield Path(directory)


@contextmanager
def running(command: list[str], is_ready: Callable[[], bool], log: Path) -> Iterator[int]:
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.05)
            yield process.pid
        finally:
            process.terminate()


@contextmanager
def running_hub(weir: str, scratch: Path, *flags: str) -> Iterator[Hub]:
    data = scratch / "data"
    command = [weir, "serve", "--data", str(data), "--mqtt", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    is_ready = (data / "addresses.json").exists
    with running([*command, *flags], is_ready, scratch / "weir.log") as pid:
        yield Hub(pid, data)


def send_load(weir: str, messages: int, *flags: str) -> Any:
    """The figures of `weir bench`."""
    command = [weir, "bench", "--format", "json", "--messages", str(messages), *flags]
    patience = max(RUN_SECONDS, messages / SLOWEST_RATE)
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=patience)
    return json.loads(output.stdout)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
