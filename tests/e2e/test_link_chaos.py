"""Hubs that are cut off and killed at random, while all of them publish.

For a longer run: CHAOS_SEEDS=20 CHAOS_ROUNDS=60."""

import contextlib
import os
import random

import pytest

from hub import wait_until
from linking import Proxy, link
from wire import Socket

SHAPES = {"ring": [(0, 1), (1, 2), (2, 3), (3, 0)], "tree": [(0, 1), (2, 1), (1, 3)]}
ROUNDS = int(os.environ.get("CHAOS_ROUNDS", "12"))
SEEDS = range(int(os.environ.get("CHAOS_SEEDS", "1")))
FLAGS = [("--sync", "1s"), ("--auto", "none"), (), ("--auto", "none", "--sync", "1s")]
# Small enough for checkpoints, and too large for gaps.
LOG_SIZE = ("--log-size", f"{max(ROUNDS * 150, 1100)}KB")


def numbers(hub, origin):
    return [n for [n] in hub.sql(f"SELECT n FROM {origin.name} WHERE n >= 0 ORDER BY _position")]


def has_spread(hubs, origin):
    return all(hub.value(f"SELECT count(*) FROM {origin.name}") for hub in hubs)


def strike(chance, hub, wire):
    def fade():
        wire.cut()
        wire.mend(chance.randrange(30_000))

    crash = hub.crash_and_restart
    chance.choice([wire.cut, wire.mend, wire.mend, fade, hub.restart, crash, crash])()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_each_hub_ends_with_every_message_once_and_in_order(hubs, shape, seed):
    chance = random.Random(f"{shape} {seed}")
    all_ = [hubs(f"h{n}", flags=flags + LOG_SIZE)[0] for n, flags in enumerate(FLAGS)]
    # The tree's middle has no use of its own, and takes only what the others want.
    keepers = [hub for n, hub in enumerate(all_) if (shape, n) != ("tree", 1)]
    for hub in keepers:
        for origin in all_:
            hub.declare(origin.name, topic=f"{origin.name}/#", fields={"n": "int"})
    counts = dict.fromkeys(all_, 0)
    with contextlib.ExitStack() as stack:
        wires = [stack.enter_context(Proxy(all_[far])) for _, far in SHAPES[shape]]
        links = [
            link(all_[near], wire, f"to{far}", out=["#"], in_=["#"])
            for (near, far), wire in zip(SHAPES[shape], wires, strict=True)
        ]
        for hub in all_:
            # Once each hub has one of its messages, the wants have spread.
            wait_until(lambda h=hub: h.publish(f"{h.name}/x", {"n": -1}) or has_spread(keepers, h))
        for _ in range(ROUNDS):
            for hub in all_:
                batch = range(counts[hub], counts[hub] + chance.randrange(1, 600))
                with Socket(hub) as client:
                    assert set(client.publish(f"{hub.name}/x", [{"n": n} for n in batch])) == {0}
                counts[hub] = batch.stop
            strike(chance, chance.choice(all_), chance.choice(wires))
        for wire in wires:
            wire.mend()
        for _ in all_:
            for each in links:
                each.connected().drained()
        for hub in keepers:
            for origin, count in counts.items():
                wait_until(lambda h=hub, o=origin, c=count: numbers(h, o)[-1:] == [c - 1])
                assert numbers(hub, origin) == list(range(count))
