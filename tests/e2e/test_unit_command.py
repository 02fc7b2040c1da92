"""weir unit, and stock clients as compute units."""

import itertools
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import computing
from credentials import issue
from doors import DOORS
from hub import ENVIRONMENT, PATIENCE, SANITIZER_REPORT, WEIR, wait_until, weir
from test_examples import run
from wire import Client, Socket

SERIALS = itertools.count()
PREAMBLE = f"""#!{sys.executable}
import json, os, signal, subprocess, sys, time
from pathlib import Path
assert sys.argv[1:] == ["--help", "$HOME *"]
tasks = (json.loads(line) for line in sys.stdin)
def say(value): print(json.dumps(value), flush=True)
"""
DOUBLING = "for task in tasks: say({'double': task['reading']['n'] * 2})"


class Work:
    """A stream, and a process and a function that have one name."""

    def __init__(self, hub, token=None):
        self.hub, self.token, self.name = hub, token, f"work{next(SERIALS)}"
        fields = {"n": {"type": "int"}}
        hub.declare(f"{self.name}_in", token, fields=fields)
        document = {"input": f"{self.name}_in", "function": self.name, "deadline": "1m"}
        computing.apply(hub, "process", self.name, token, **document)

    def post(self, *numbers):
        self.hub.post(f"{self.name}_in", [{"n": n} for n in numbers], "d", self.token)

    def results(self, count):
        computing.wait_for_rows(self.hub, self.name, count, self.token)
        sql = f"SELECT double FROM {self.name} ORDER BY _position"
        return [value for [value] in self.hub.sql(sql, self.token)]


class Unit:
    def __init__(self, words, output):
        self.path = output
        with output.open("w") as file:
            self.process = subprocess.Popen(
                [WEIR, "unit", *map(str, words)], stderr=file, env=ENVIRONMENT
            )

    @property
    def output(self):
        return self.path.read_text()

    def await_words(self, words):
        wait_until(lambda: self.process.poll() is not None or words in self.output, words)
        assert words in self.output
        return self

    def fails_with(self, words):
        assert self.process.wait(PATIENCE) == 1
        assert words in self.output


@pytest.fixture
def start(tmp_path):
    """Runs weir unit on a Python script, whose name is the function's."""
    units = []

    def start(work, source, *flags):
        directory = tmp_path / str(len(units))
        directory.mkdir()
        script = directory / f"{work.name}.py"
        script.write_text(PREAMBLE + source)
        script.chmod(0o755)
        flags = flags if "--url" in flags else ("--data", work.hub.data, *flags)
        units.append(Unit([*flags, "--", script, "--help", "$HOME *"], directory / "output"))
        return units[-1]

    yield start
    for unit in units:
        unit.process.terminate()
        unit.process.wait(PATIENCE)
        assert not SANITIZER_REPORT.search(unit.output), unit.output


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_the_example_runs_two_units():
    waiting, worked = run("unit")

    assert waiting[-1].strip() == "0"
    assert [line.split() for line in worked[2:]] == [
        ["kitchen", "22.0", "55.0", "12.5", "true"],
        ["cellar", "12.0", "85.0", "9.6", "false"],
        ["attic", "28.0", "40.0", "13.1", "false"],
    ]


@pytest.mark.parametrize(
    "door, version, qos", list(zip(DOORS, [4, 5, 5, 4], [0, 1, 2, 2], strict=True))
)
def test_a_stock_client_is_a_unit_at_any_door(secure_hub, door, version, qos):
    work = Work(secure_hub)
    with Client(secure_hub, version=version, door=door) as unit:
        unit.publish("$weir/units/u", json.dumps({"functions": [work.name]}), qos)
        assert unit.subscribe("$weir/units/u/tasks", qos) == qos
        work.post(1)
        answer = {"id": json.loads(unit.receive().payload)["id"], "result": {"double": 2}}
        unit.publish("$weir/units/u/results", json.dumps(answer), qos)

        assert work.results(1) == [2]


def test_three_of_mosquittos_clients_make_a_unit(shared_hub):
    work = Work(shared_hub)
    shared_hub.publish("$weir/units/shell", {"functions": [work.name]})
    work.post(21)
    command = shared_hub.mosquitto("mosquitto_sub", "-t", "$weir/units/shell/tasks", "-W", "60")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as subscriber:
        try:
            task = json.loads(subscriber.stdout.readline())
            assert (task["function"], task["reading"]["n"]) == (work.name, 21)
            answer = {"id": task["id"], "result": {"double": 42}}
            shared_hub.publish("$weir/units/shell/results", answer)
            assert work.results(1) == [42]
        finally:
            subscriber.kill()


def test_whole_answers_carry_results_and_errors(shared_hub, start):
    work = Work(shared_hub)
    source = """for task in tasks:
        n = task['reading']['n']
        say({'id': task['id']} | ({'result': {'double': n * 2}} if n else {'error': 'not zero'}))"""
    start(work, source, "--function", f"other,{work.name}")
    work.post(1, 0, 3)

    assert work.results(2) == [2, 6]
    assert "not zero" in shared_hub.value(f"SELECT reason FROM {work.name}_rejects")


def test_nan_is_a_missing_value(shared_hub, start):
    work = Work(shared_hub)
    start(work, "for task in tasks: say({'double': task['reading']['n'] * 2 or float('nan')})")
    work.post(1, 0, 3)

    assert work.results(3) == [2, None, 6]


def test_jobs_are_copies_that_work_at_once(shared_hub, start, tmp_path):
    work = Work(shared_hub)
    source = f"""meeting = Path({str(tmp_path)!r})
for task in tasks:
    (meeting / f'busy{{os.getpid()}}').touch()
    while len(list(meeting.glob('busy*'))) < 2: time.sleep(0.01)
    say({{'double': task['reading']['n'] * 2}})"""
    start(work, source, "--jobs", "2")
    work.post(*range(20))

    assert work.results(20) == list(range(0, 40, 2))


def test_it_outlasts_restarts_of_the_hub_with_the_same_program(hub, start):
    work = Work(hub)
    start(work, "for count, task in enumerate(tasks): say({'double': os.getpid()})")
    work.post(1)
    [process] = work.results(1)
    for count, restart in enumerate([hub.restart, hub.crash_and_restart], 2):
        restart()
        work.post(count)
        assert work.results(count) == [process] * count


def test_a_silent_program_is_reported_while_its_connection_stays_alive(new_hub, start):
    work = Work(new_hub.start("--max-keep-alive", "2s"))
    source = """task = next(tasks)
while not Path(__file__).with_name('go').exists(): time.sleep(0.01)
say({'double': 2})
next(tasks)"""
    unit = start(work, source).await_words("is registered")
    work.post(1)
    with Socket(new_hub) as silent:
        assert silent.receive()[0] == 14  # DISCONNECT, for the keep-alive
    unit.await_words("must flush each line")
    unit.path.with_name("go").touch()

    assert work.results(1) == [2]
    assert "trying again" not in unit.output


@pytest.mark.parametrize(
    "source, words",
    [
        ("next(tasks); sys.exit(3)", ".py exited with status 3"),
        ("next(tasks); os.kill(os.getpid(), 9)", ".py was ended by signal 9"),
        ("for task in tasks: print('hello', flush=True)", 'its line "hello": it is not JSON'),
        ("for task in tasks: print('x' * 3_000_000, end='', flush=True)", "more than 2 MB"),
    ],
)
def test_a_program_that_fails_is_reported_and_loses_no_task(shared_hub, start, source, words):
    work = Work(shared_hub)
    work.post(4)
    start(work, source).fails_with(words)
    start(work, DOUBLING)

    assert work.results(1) == [8]


@pytest.mark.parametrize("number, is_stubborn", [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_a_signal_ends_the_program_and_its_children(shared_hub, start, number, is_stubborn):
    source = f"""if {is_stubborn}: signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen(['sleep', '100'])
os.write(2, f'processes {{os.getpid()}} {{child.pid}}\\n'.encode())
child.wait()"""
    unit = start(Work(shared_hub), source).await_words("processes")
    processes = unit.output.split("processes ")[1].split()[:2]
    assert all(map(is_running, processes))
    unit.process.send_signal(number)

    assert unit.process.wait(PATIENCE) == 0
    wait_until(lambda: not any(map(is_running, processes)), "their end")


def test_a_narrowed_token_works_over_tls_until_it_is_revoked(secure_hub, authority, start):
    work = Work(secure_hub, secure_hub.add_party("estate", "estate/#"))
    filters = {"publish": ["$weir/units/%u/#"], "subscribe": ["$weir/units/%u/tasks"]}
    token = issue(secure_hub, "estate", username="gpu", **filters)
    flags = ["--token", token["token"], "--mqtts", f"127.0.0.1:{secure_hub.ports['mqtts']}"]
    start(work, DOUBLING, *flags, "--id", "gpu").fails_with("certificate")
    flags += ["--ca-file", authority.path]
    start(work, DOUBLING, *flags, "--id", "cpu").fails_with("a unit's credential must let it")
    unit = start(work, DOUBLING, *flags, "--id", "gpu")
    work.post(5)
    assert work.results(1) == [10]

    sql = "SELECT party, action, outcome FROM audit WHERE resource = 'topic/$weir/units/gpu'"
    assert wait_until(lambda: secure_hub.sql(sql)) == [["estate", "publish", "ok"]]
    secure_hub.succeed("DELETE", f"/v1/tokens/{token['id']}")
    unit.fails_with("the hub closed the connection")


@pytest.mark.parametrize("scheme, door", [("http", "mqtt"), ("https", "mqtts")])
def test_a_url_leads_to_mqtt_that_is_as_safe(secure_hub, authority, start, scheme, door):
    flags = ["--url", f"{scheme}://127.0.0.1:{secure_hub.ports[scheme]}"]
    flags += ["--token", secure_hub.token, "--ca-file", authority.path]
    unit = start(Work(secure_hub), DOUBLING, *flags)

    unit.await_words(f"is registered at 127.0.0.1:{secure_hub.ports[door]} ")


def test_any_party_may_ask_for_the_ports(hub, secure_hub):
    token = hub.add_party("asker", "asker/#")
    assert hub.succeed("GET", "/v1/ports", token=token).json == {"mqtt": hub.ports["mqtt"]}
    assert hub.request("GET", "/v1/ports", token="wrong").status == 401
    doors = {door: secure_hub.ports[door] for door in DOORS}
    assert secure_hub.succeed("GET", "/v1/ports").json == doors


def test_the_older_of_two_with_one_id_is_told(shared_hub, start):
    work = Work(shared_hub)
    older = start(work, DOUBLING, "--id", "twin").await_words("is registered")
    start(work, DOUBLING, "--id", "twin")
    older.fails_with("another unit has taken this --id")
    work.post(1)

    assert work.results(1) == [2]


def test_mistakes_are_named(shared_hub, tmp_path):
    for words, status, message in [
        ([], 2, "it needs -- PROGRAM"),
        (["--id", "a/b", "cat"], 2, "--id: it must be"),
        (["--jobs", "65", "cat"], 2, "--jobs: 65 is too large"),
        (["no-such-program"], 1, "cannot run no-such-program"),
        (["--function", "", "cat"], 1, 'refused the registration: "functions" must have'),
        (["--token", "wrong", "cat"], 1, "refused the connection"),
    ]:
        assert message in shared_hub.run("unit", *words, status=status).stderr
    assert "weir unit [FLAGS] -- PROGRAM" in weir("unit", "--help").stdout
    assert "no hub is running" in weir("unit", "--data", tmp_path, "cat", status=1).stderr
