"""Prints two roads' speeds as CSV, for the days from FIRST up to END.

Usage: simulate.py FIRST END
"""

import math
import random
import sys
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 2, tzinfo=UTC)
FREE_FLOW = {"bypass": 100, "high_street": 50}
JAM_MINUTE = 8 * 60
JAM_WIDTH = 25


def share_of_free_flow(day: int, minute: int) -> float:
    """Every other morning there is a jam, which builds up and clears within about two hours."""
    return 1 - 0.7 * (day % 2) * math.exp(-(((minute - JAM_MINUTE) / JAM_WIDTH) ** 2) / 2)


def main() -> None:
    print("ts,device,speed")
    for day in range(int(sys.argv[1]), int(sys.argv[2])):
        noise = random.Random(day)
        for minute in range(0, 24 * 60, 5):
            time = START + timedelta(days=day, minutes=minute)
            for road, free_flow in FREE_FLOW.items():
                speed = free_flow * (share_of_free_flow(day, minute) + noise.gauss(0, 0.01))
                print(f"{time.isoformat()},{road},{speed:.1f}")


if __name__ == "__main__":
    main()
