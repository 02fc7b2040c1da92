"""Measures how a search's time grows from 10,000 objects to 100,000.

Two hubs are loaded over HTTP with objects of the same kinds. The larger has ten times the cameras,
the time and the area, so that each search finds about as many in both. Each round asks both hubs
each kind of search, about another part of the data. Every answer is checked against the data.
"""

import json
import math
import random
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from harness import Client, Hub, argument_parser, running_hub, scratch_in, settle, verdict

RATIO_AT_MOST = 2
GROWTH = 10
FOUND = 50  # by each search, roughly
PAGE = 100
LOADERS = 32
DEGREES_APART = 0.01
START = datetime(2027, 1, 1, tzinfo=UTC)


def time_of(minute: int) -> str:
    return f"{START + timedelta(minutes=minute):%Y-%m-%dT%H:%M:%SZ}"


@dataclass
class Photo:
    key: str
    camera: int
    minute: int
    score: int
    row: int
    column: int

    def headers(self) -> dict[str, str]:
        return {
            "X-Meta-Kind": "photo",
            "X-Meta-Camera": f"c{self.camera}",
            "X-Meta-Title": f"view {self.camera} at {self.minute}",
            "X-Meta-Taken": time_of(self.minute),
            "X-Meta-Score": str(self.score),
            "X-Meta-Place": f"{self.row * DEGREES_APART:.2f},{self.column * DEGREES_APART:.2f}",
        }


def invent_photos(count: int) -> list[Photo]:
    """No item follows the order of another, or that of loading."""
    chance = random.Random(count)
    keys, minutes, scores, places = (chance.sample(range(count), count) for _ in range(4))
    side = math.isqrt(count)
    return [
        Photo(f"{keys[i]}.jpg", i % (count // FOUND), minutes[i], scores[i], *divmod(place, side))
        for i, place in enumerate(places)
    ]


def load(hub: Hub, photos: list[Photo]) -> None:
    def put_share(first: int) -> None:
        with closing(Client(hub)) as client:
            for photo in photos[first::LOADERS]:
                client.send("PUT", f"objects/photos/{photo.key}", b"x", photo.headers())

    began = time.monotonic()
    with closing(Client(hub)) as client:
        client.call("PUT", "buckets/photos", {})
    with ThreadPoolExecutor(LOADERS) as pool:
        list(pool.map(put_share, range(LOADERS)))
    print(f"Loaded {len(photos):,} objects in {time.monotonic() - began:.0f} s", flush=True)


Search = tuple[str, Callable[[Photo], bool]]


def invent_searches(count: int, chance: random.Random) -> dict[str, Search]:
    camera = chance.randrange(count // FOUND)
    first = chance.randrange(count - FOUND)
    reach = math.isqrt(FOUND)
    row, column = (chance.randrange(math.isqrt(count) - reach) for _ in range(2))
    corners = [row, column, row + reach - 1, column + reach - 1]
    box = ", ".join(f"{each * DEGREES_APART:.2f}" for each in corners)
    return {
        "equality": (f"camera = 'c{camera}'", lambda p: p.camera == camera),
        "range": (
            f"taken >= '{time_of(first)}' and taken < '{time_of(first + FOUND)}'",
            lambda p: first <= p.minute < first + FOUND,
        ),
        "and": (
            f"kind = 'photo' and score >= {count // 10} and camera = 'c{camera}'",
            lambda p: p.score >= count // 10 and p.camera == camera,
        ),
        "or": (
            f"camera = 'c{camera}' or score between {first} and {first + FOUND // 2}",
            lambda p: p.camera == camera or first <= p.score <= first + FOUND // 2,
        ),
        "prefix": (f"title like 'view {camera} %'", lambda p: p.camera == camera),
        "box": (
            f"within(place, {box})",
            lambda p: row <= p.row < row + reach and column <= p.column < column + reach,
        ),
        "broad, first page": (
            f"kind = 'photo' and score >= {first // 2}",
            lambda p: p.score >= first // 2,
        ),
    }


def measure(client: Client, photos: list[Photo], search: Search) -> tuple[float, int]:
    """The milliseconds that the first page took, and how many it had."""
    condition, is_match = search
    path = "search?" + urlencode({"q": condition, "limit": PAGE})
    began = time.perf_counter()
    content = client.send("GET", path, None)
    milliseconds = (time.perf_counter() - began) * 1000
    found = {item["key"] for item in json.loads(content)["items"]}
    matches = {photo.key for photo in photos if is_match(photo)}
    if not found <= matches or len(found) != min(len(matches), PAGE):
        sys.exit(
            f"{condition} gave {len(found)} objects, which are not its first of {len(matches)}"
        )
    return milliseconds, len(found)


def compare(sides: list[tuple[Client, list[Photo]]], rounds: int) -> float:
    """Prints each kind's medians, and returns the worst ratio. Which hub goes first alternates."""
    chance = random.Random(0)
    results: dict[str, list[list[tuple[float, int]]]] = {}
    for number in range(rounds):
        searches = [invent_searches(len(photos), chance) for _, photos in sides]
        for kind in searches[0]:
            for side in (0, 1) if number % 2 else (1, 0):
                result = measure(*sides[side], searches[side][kind])
                results.setdefault(kind, [[], []])[side].append(result)
    print(f"{'':18}" + "".join(f"{f'of {len(photos):,}':>22}" for _, photos in sides) + "  ratio")
    ratios = []
    for kind, both in results.items():
        times = [statistics.median(each for each, _ in side) for side in both]
        counts = [statistics.median(each for _, each in side) for side in both]
        cells = [f"{count:.0f} in {ms:.2f} ms" for count, ms in zip(counts, times, strict=True)]
        ratios.append(times[1] / times[0])
        print(f"{kind:18}{cells[0]:>22}{cells[1]:>22}{ratios[-1]:7.2f}")
    return max(ratios)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--objects", type=int, default=100_000, help="in the larger hub")
    parser.add_argument("--rounds", type=int, default=101)
    options = parser.parse_args()
    with ExitStack() as stack:
        hubs = []
        for count in (options.objects // GROWTH, options.objects):
            scratch = stack.enter_context(scratch_in(options.scratch))
            hub, photos = (
                stack.enter_context(running_hub(options.weir, scratch)),
                invent_photos(count),
            )
            load(hub, photos)
            settle(hub, 1)
            hubs.append((hub, photos))
        sides = [(stack.enter_context(closing(Client(hub))), photos) for hub, photos in hubs]
        worst = compare(sides, options.rounds)
    is_met = worst <= RATIO_AT_MOST
    print(f"The worst ratio is {worst:.2f}; at most {RATIO_AT_MOST}: {verdict(is_met)}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
