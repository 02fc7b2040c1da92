"""Runs Weir and Mosquitto in turn under one load, and compares their rates.

Weir's clock stops when SQL counts every reading: synced, checked and stored. Mosquitto's stops at
its last acknowledgement, from memory. Both run with their defaults, and share the machine with
the load.
"""

import os
import shutil
import socket
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import argument_parser, running, running_hub, scratch_in, send_load, verdict

RATIO_AT_LEAST = 3.0
MEGABYTES_AT_MOST = 400.0


@dataclass
class Result:
    rate: float
    payload_bytes: float
    megabytes: float


def peak_megabytes(pid: int) -> float:
    """The sum of the highest resident sizes of a process and its living children."""
    process = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    children = [
        int(child)
        for task in (process / "task").iterdir()
        for child in (task / "children").read_text().split()
    ]
    own = int(status["VmHWM"].split()[0]) * 1024 / 1e6
    return own + sum(peak_megabytes(child) for child in children)


def drive(weir: str, pid: int, messages: int, flags: list[str]) -> Result:
    figures = send_load(weir, messages, *flags)
    return Result(figures["rate"], figures["payload_bytes"], peak_megabytes(pid))


def measure_weir(weir: str, scratch: Path, messages: int) -> Result:
    with running_hub(weir, scratch) as hub:
        result = drive(weir, hub.pid, messages, ["--data", str(hub.data), "--keep"])
    shutil.rmtree(hub.data)
    os.sync()  # so that the next run does not pay for this one
    return result


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def measure_mosquitto(weir: str, mosquitto: str, scratch: Path, messages: int) -> Result:
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    settings = scratch / "mosquitto.conf"
    settings.write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    command = [mosquitto, "-c", str(settings)]
    with running(command, lambda: is_listening(port), scratch / "mosquitto.log") as pid:
        return drive(weir, pid, messages, ["--broker-only", "--mqtt", f"127.0.0.1:{port}"])


def summarise(weir: list[Result], mosquitto: list[Result]) -> bool:
    weir_rate = statistics.median(result.rate for result in weir)
    mosquitto_rate = statistics.median(result.rate for result in mosquitto)
    ratio = weir_rate / mosquitto_rate
    megabytes = max(result.megabytes for result in weir)
    fast, small = ratio >= RATIO_AT_LEAST, megabytes < MEGABYTES_AT_MOST
    print(f"\nMedians, with readings of {weir[0].payload_bytes:.0f} bytes:")
    print(f"  Weir, synced, checked and counted in SQL  {weir_rate:9,.0f} a second")
    print(f"  Mosquitto, acknowledged from memory       {mosquitto_rate:9,.0f} a second")
    print(f"  Ratio {ratio:.2f} (at least {RATIO_AT_LEAST:g}: {verdict(fast)})")
    print(
        f"  Weir's peak memory, SQL worker included, {megabytes:.0f} MB"
        f" (under {MEGABYTES_AT_MOST:g}: {verdict(small)})"
    )
    return fast and small


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--messages", type=int, default=3_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    mosquitto = shutil.which("mosquitto")
    if not mosquitto:
        sys.exit("mosquitto is not installed")
    version = subprocess.run([mosquitto, "-h"], capture_output=True, text=True).stdout
    print(f"{version.splitlines()[0]}; {len(os.sched_getaffinity(0))} processors")
    print(f"{options.messages:,} readings from 16 publishers at QoS 1, 64 in flight each")

    ours, theirs = [], []
    with scratch_in(options.scratch) as scratch:
        for number in range(1, options.rounds + 1):
            ours.append(measure_weir(options.weir, scratch, options.messages))
            theirs.append(measure_mosquitto(options.weir, mosquitto, scratch, options.messages))
            print(
                f"round {number}: Weir {ours[-1].rate:9,.0f}, Mosquitto {theirs[-1].rate:9,.0f}",
                flush=True,
            )
    return 0 if summarise(ours, theirs) else 1


if __name__ == "__main__":
    sys.exit(main())
