"""Runs the built program, and reaches it as users do."""

import http.client
import json
import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
WEIR = os.environ.get("WEIR", str(REPOSITORY / "build" / "weir"))
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("WEIR_")}
ANY_PORTS = ["--mqtt", "127.0.0.1:0", "--http", "127.0.0.1:0"]
# Those that need no token, and what each answers; the console has no file with a party's name.
OPEN_ROUTES = {
    "/": 200,
    "/console/{name}": 404,
    "/healthz": 200,
    "/me": 200,
    "/ping": 204,
    "/v1/openapi.json": 200,
}
PATIENCE = 60
# Set, it has every reply to `Hub.request` held against the API's description.
CHECK_REPLIES = bool(os.environ.get("CHECK_REPLIES"))
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|runtime error:")


def wait_until(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def children_of(parent):
    """Its threads list them too, but those come and go with each connection."""
    for process in filter(str.isdigit, os.listdir("/proc")):
        with suppress(FileNotFoundError, ProcessLookupError):
            if f"\nPPid:\t{parent}\n".encode() in Path(f"/proc/{process}/status").read_bytes():
                yield int(process)


def weir(*words, status=0, env=None, **options):
    options.setdefault("text", True)
    result = subprocess.run(
        [WEIR, *map(str, words)],
        capture_output=True,
        timeout=PATIENCE,
        env=ENVIRONMENT | (env or {}),
        **options,
    )
    assert result.returncode == status, result.stderr
    return result


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        def refuse(word):
            raise AssertionError(f"{word} is not JSON")

        return json.loads(self.body, parse_constant=refuse)

    @property
    def detail(self):
        assert self.headers["Content-Type"] == "application/problem+json"
        return self.json["detail"]


class Hub:
    description = None  # all hubs have the same

    def __init__(self, data, output):
        self.data = data
        self.output_path = output
        self.process = None
        self.tls = None  # how its clients trust it
        self.environment = {}

    def start(self, *flags, **options):
        self.launch(*flags, **options)
        return self.wait_until_ready()

    def launch(self, *flags, command="serve", wrapper=(), ports=ANY_PORTS):
        self.flags = flags
        (self.data / "addresses.json").unlink(missing_ok=True)
        with self.output_path.open("a") as output:
            self.process = subprocess.Popen(
                [*wrapper, WEIR, command, "--data", self.data, *ports, *flags],
                stdout=output,
                stderr=output,
                env=ENVIRONMENT | self.environment,
            )

    def wait_until_ready(self):
        addresses = self.data / "addresses.json"
        wait_until(lambda: addresses.exists() or self.process.poll() is not None, "the hub")
        assert self.process.poll() is None, self.output
        self.ports = {k: int(v.split(":")[1]) for k, v in json.loads(addresses.read_text()).items()}
        self.mqtt_port, self.http_port = self.ports.get("mqtt"), self.ports.get("http")
        self.token = (self.data / "admin.token").read_text().strip()
        if CHECK_REPLIES and self.http_port and not Hub.description:
            from description import Description  # which needs packages that only the tests have

            Hub.description = Description(self.succeed("GET", "/v1/openapi.json").json)
        return self

    def reload(self):
        """Returns what the hub reports meanwhile."""
        before = len(self.output)
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "reloaded" in self.output[before:], "the reload")
        return self.output[before:]

    @property
    def output(self):
        return self.output_path.read_text(errors="replace")

    def stop(self):
        process, self.process = self.process, None
        process.send_signal(signal.SIGTERM)
        try:
            assert process.wait(PATIENCE) == 0, self.output
        finally:
            process.kill()
        return self

    def kill(self):
        process, self.process = self.process, None
        process.kill()
        process.wait()

    def restart(self):
        self.stop()
        return self.start(*self.flags)

    def crash_and_restart(self):
        self.kill()
        return self.start(*self.flags)

    def run(self, command, *words, **options):
        return weir(command, "--data", self.data, *words, **options)

    def request(self, method, path, body=None, token=None, **headers):
        """Is made as admin unless a token is given; an empty one sends none."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if token != "":
            headers["Authorization"] = f"Bearer {token or self.token}"
        if isinstance(body, dict | list):
            body = json.dumps(body)
        connection = http.client.HTTPConnection("127.0.0.1", self.http_port, timeout=PATIENCE)
        try:
            connection.request(
                method, path, body.encode() if isinstance(body, str) else body, headers
            )
            response = connection.getresponse()
            reply = Reply(response.status, response.headers, response.read())
        finally:
            connection.close()
        if Hub.description:
            Hub.description.check_reply(method, path, reply)
        return reply

    def succeed(self, *request, **options):
        reply = self.request(*request, **options)
        assert reply.status < 300, reply.body
        return reply

    def query(self, sql, token=None, **headers):
        return self.request("POST", "/v1/sql", {"sql": sql}, token, **headers)

    def sql(self, sql, token=None):
        return self.succeed("POST", "/v1/sql", {"sql": sql}, token).json["rows"]

    def value(self, sql, token=None):
        [[value]] = self.sql(sql, token)
        return value

    def declare(self, name, token=None, **document):
        self.succeed("PUT", f"/v1/streams/{name}", document, token)

    def post(self, stream, readings, device=None, token=None):
        path = f"/v1/streams/{stream}/readings" + (f"?device={device}" if device else "")
        return self.succeed("POST", path, readings, token).json

    def flush(self):
        self.succeed("POST", "/v1/flush")

    def add_party(self, name, *topics):
        """Returns its token."""
        self.succeed("PUT", f"/v1/parties/{name}", {"topics": topics})
        return self.succeed("POST", f"/v1/parties/{name}/tokens").json["token"]

    def metric(self, name):
        lines = self.succeed("GET", "/metrics").body.decode().splitlines()
        return int(dict(line.split() for line in lines if line[0] != "#")[f"weir_{name}"])

    def peak_memory(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    @property
    def is_sanitized(self):
        return "libasan" in Path(f"/proc/{self.process.pid}/maps").read_text()

    def mosquitto(self, program, *words, login=None, port=None):
        """The command line of one of Mosquitto's clients; as admin unless `login` is given."""
        user, token = login or ("admin", self.token)
        credentials = ["-u", user, "-P", token] if user else []
        return [program, "-h", "127.0.0.1", "-p", str(port or self.mqtt_port), *credentials, *words]

    def publish(self, topic, *payloads, login=None):
        lines = "".join((p if isinstance(p, str) else json.dumps(p)) + "\n" for p in payloads)
        command = self.mosquitto("mosquitto_pub", "-q", "1", "-t", topic, login=login)
        command += ["-m", lines[:-1]] if len(payloads) == 1 else ["-l"]
        subprocess.run(command, input=lines, text=True, check=True, timeout=PATIENCE)


def close(hub):
    if hub.process:
        hub.stop()
    # A worker's report does not reach the hub's exit status.
    if hub.output_path.exists():
        assert not SANITIZER_REPORT.search(hub.output), hub.output
