"""The scheduler for real: a function of 250 ms, at a rising and then falling rate.

A busy machine stalls the test, the hub and the units, and the scheduler rightly answers a stall
with more units for a while. So a rate goes on until a spell of it is within the bounds, by its
medians; test_scheduler_load.c holds every instant to them. Run it with -s to see the figures."""

import json
import math
import socket
import time
from contextlib import ExitStack
from statistics import median

from computing import apply
from units import Unit, double, listing
from wire import Client

FUNCTION_TIME = 0.25
RATES = [1, 2, 4, 10, 20, 1]
SETTLING, SPELL = 2, 3  # seconds
SPELLS_MAX = 15  # by then the scheduler has forgotten a stall


def slowly(reading):
    time.sleep(FUNCTION_TIME)
    return double(reading)


class Traffic:
    def __init__(self, hub, stack):
        self.hub = hub
        self.units = [stack.enter_context(Unit(hub, f"u{i}").serve(slowly)) for i in range(10)]
        self.publisher, self.inputs, self.outputs = (
            stack.enter_context(Client(hub)) for _ in range(3)
        )
        self.publisher.paho.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.inputs.subscribe("$weir/stream/numbers/#", 0)
        self.outputs.subscribe("$weir/stream/doubled/#", 0)
        self.sent, self.stored, self.finished = [], [], []  # when, by each reading's number

    def send(self, rate, seconds):
        """Returns how many units were active after each. After a stall it does not catch up."""
        active = []
        due = time.monotonic()
        for _ in range(seconds * rate):
            self.sent.append(time.monotonic())
            self.publisher.paho.publish("numbers/d", json.dumps({"n": len(self.sent) - 1}), 1)
            due = max(due, self.sent[-1] - 0.1 / rate) + 1 / rate
            time.sleep(0.3 / rate)
            active.append(listing(self.hub)["active"])
            time.sleep(max(0, due - time.monotonic()))
        return active

    def receive(self, count):
        while len(self.finished) < count:
            result = self.outputs.receive()
            assert json.loads(result.payload)["n"] == len(self.finished)
            self.finished.append(result.timestamp)
            self.stored.append(self.inputs.receive().timestamp)

    def served(self):
        return sorted((r["n"], u.topic, seconds) for u in self.units for r, seconds in u.served)

    def keeps_bounds(self, rate):
        first = len(self.sent)
        active = self.send(rate, SPELL)
        # To wait for the last half second's results would be a gap in the traffic.
        numbers = range(first, len(self.sent) - rate // 2)
        self.receive(numbers.stop)
        _, units, times = zip(*self.served()[first : numbers.stop], strict=True)
        bound = math.ceil(rate * median(times)) + 1
        delays = [self.finished[n] - self.sent[n] for n in numbers]
        # The disk's time to sync the reading, and then the result, is not the scheduler's.
        storing = 2 * median(self.stored[n] - self.sent[n] for n in numbers)
        print(
            f"{rate:2} a second: {median(active):.0f} active, at most {max(active)}, "
            f"{len(set(units))} used, bound {bound}; function {median(times) * 1000:.0f} ms; "
            f"delay {median(delays) * 1000:.0f} ms, at most {max(delays) * 1000:.0f}"
        )
        return 1 <= median(active) <= bound and median(delays) - storing < 2 * median(times)


def test_active_units_follow_the_rate(hub):
    hub.declare("numbers", topic="numbers/{device}", fields={"n": {"type": "int"}})
    apply(hub, "process", "doubled", input="numbers", function="double")
    with ExitStack() as stack:
        traffic = Traffic(hub, stack)
        for rate in RATES:
            traffic.send(rate, SETTLING)
            assert any(traffic.keeps_bounds(rate) for _ in range(SPELLS_MAX))
        count = len(traffic.sent)
        traffic.receive(count)
    assert [n for n, _, _ in traffic.served()] == list(range(count))
    assert hub.value("SELECT count(*) FROM doubled") == count
