"""Changes, erasures and stops, all while computations are at work."""

import random
import threading
from contextlib import contextmanager, suppress

from computing import apply
from hub import wait_until
from wire import Socket

DEVICES = ("gone", "stays", "stays_too")
MESSAGES_MAX = 25
FLAGS = ("--flush", "200ms", "--log-size", "1MB")
# It is slow enough to be behind, and its outputs fill a yield in the middle of a message.
COUNTING = """
function process(reading, state)
  state.seen = (state.seen or 0) + 1
  for _ = 1, 2000 do end
  return {n = reading.n, seen = state.seen, pad = string.rep("x", 2000)}
end -- %d"""


@contextmanager
def traffic(hub, first):
    """Messages in which the devices take turns."""
    is_over = threading.Event()

    def run():
        with suppress(OSError), Socket(hub) as client:
            for message in range(first, first + MESSAGES_MAX):
                if is_over.wait(0.02):
                    return
                numbers = range(message * 300, message * 300 + 300)
                readings = [
                    {"ts": 1_700_000_000 + n, "id": DEVICES[n % 3], "n": n} for n in numbers
                ]
                client.publish("s", [readings])

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def test_the_others_get_each_output_once(new_hub):
    hub = new_hub.start(*FLAGS)
    hub.declare("s", topic="s", personal=True, device="id", fields={"n": "int"})
    hub.succeed("PUT", "/v1/subjects/leaver", {"devices": [{"stream": "s", "device": "gone"}]})
    apply(hub, "process", "p", input="s", lua=COUNTING % 0)
    counting = {"when": "n >= 0", "each": True, "fields": {"n": "n", "seen": "count(100d)"}}
    apply(hub, "rule", "r", input="p", **counting)

    chance = random.Random(1)

    def remake():
        apply(hub, "process", "brief", input="p", lua="function process(r) return r.n end")
        hub.succeed("DELETE", "/v1/processes/brief")

    upheavals = [
        lambda: apply(hub, "process", "p", input="s", lua=COUNTING % chance.randrange(1 << 30)),
        lambda: hub.succeed("POST", "/v1/subjects/leaver/erase", {}),
        remake,
    ]
    for round_number, stop in enumerate([hub.kill, hub.stop, hub.kill]):
        stored = hub.value("SELECT count(*) FROM s")
        with traffic(hub, round_number * MESSAGES_MAX):
            wait_until(lambda least=stored: hub.value("SELECT count(*) FROM s") > least)
            for upheaval in chance.sample(upheavals, len(upheavals)):
                upheaval()
            stop()
        hub.start(*FLAGS)

    for device in DEVICES[1:]:
        sent = hub.sql(f"SELECT n FROM s WHERE device = '{device}' ORDER BY n")
        for name in "pr":
            rows = f"FROM {name} WHERE device = '{device}'"
            wait_until(lambda r=rows, last=sent[-1]: hub.sql(f"SELECT max(n) {r}") == [last], name)
            expected = [[n, seen] for seen, [n] in enumerate(sent, start=1)]
            assert hub.sql(f"SELECT n, seen {rows} ORDER BY _position") == expected
