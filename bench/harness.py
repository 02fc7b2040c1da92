"""What the benchmarks share: running a server, loading it, and judging a figure."""

import argparse
import http.client
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

START_SECONDS = 30
RUN_SECONDS = 600
SLOWEST_RATE = 20_000  # messages a second, below which a long run is given up
BUSY_SHARE = 0.05  # of a processor; an idle hub takes less


@dataclass
class Hub:
    pid: int
    data: Path


class Client:
    """A connection to a hub: admin's, unless it is given a token. A refusal ends the run."""

    def __init__(self, hub: Hub, token: str | None = None) -> None:
        address = json.loads((hub.data / "addresses.json").read_text())["http"]
        token = token or (hub.data / "admin.token").read_text().strip()
        self.headers = {"Authorization": f"Bearer {token}"}
        self.connection = http.client.HTTPConnection(address, timeout=RUN_SECONDS)

    def close(self) -> None:
        self.connection.close()

    def send(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str] | None = None
    ) -> bytes:
        self.connection.request(method, f"/v1/{path}", body, self.headers | (headers or {}))
        reply = self.connection.getresponse()
        content = reply.read()
        if reply.status >= http.HTTPStatus.MULTIPLE_CHOICES:
            sys.exit(f"{method} {path} answered {reply.status}: {content.decode()}")
        return content

    def call(self, method: str, path: str, body: Any = None) -> Any:
        content = self.send(method, path, None if body is None else json.dumps(body).encode())
        return json.loads(content) if content else None

    def query(self, sql: str) -> tuple[Any, float]:
        """The reply, and the milliseconds that it took."""
        body = json.dumps({"sql": sql}).encode()
        began = time.perf_counter()
        content = self.send("POST", "sql", body)
        milliseconds = (time.perf_counter() - began) * 1000
        return json.loads(content), milliseconds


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


def processor_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def settle(hub: Hub, seconds: float) -> None:
    """Waits until the hub has been idle, and its files the same, for that long."""
    with closing(Client(hub)) as client:
        client.call("POST", "flush")
    deadline = time.monotonic() + RUN_SECONDS
    while time.monotonic() < deadline:
        files, used = set(hub.data.rglob("*.parquet")), processor_seconds(hub.pid)
        time.sleep(seconds)
        is_idle = processor_seconds(hub.pid) - used <= BUSY_SHARE * seconds
        if is_idle and files == set(hub.data.rglob("*.parquet")):
            os.sync()
            return
    print(f"The hub is still busy after {RUN_SECONDS} s: measuring all the same", flush=True)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
