"""Calls Weir's clients of object stores, through store_probe.c."""

import json
import os
import select
import signal
import subprocess
from pathlib import Path

from hub import PATIENCE, WEIR

# None of the user's own credentials or servers.
CLEAN = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "ST_"))}


class Probe:
    def __init__(self, url, environment):
        self.process = subprocess.Popen(
            [Path(WEIR).with_name("store_probe"), url],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=CLEAN | environment,
            text=True,
        )
        self.opening = self.answer()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.process.communicate(timeout=PATIENCE)
        finally:
            self.process.kill()
        assert self.process.returncode == 0

    def send(self, verb, key="", **fields):
        print(json.dumps({"verb": verb, "key": key, **fields}), file=self.process.stdin, flush=True)

    def answer(self, patience=PATIENCE):
        """("ok", the result), or (the kind of error, its message)."""
        assert select.select([self.process.stdout], [], [], patience)[0], "no answer"
        return tuple(json.loads(self.process.stdout.readline()))

    def do(self, verb, key="", **fields):
        self.send(verb, key, **fields)
        code, text = self.answer()
        assert code == "ok", text
        return text

    def fail(self, expected, verb, key="", **fields):
        self.send(verb, key, **fields)
        code, text = self.answer()
        assert code == expected, text
        return text

    def cancel(self):
        self.process.send_signal(signal.SIGUSR1)
