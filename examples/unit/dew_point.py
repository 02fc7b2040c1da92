#!/usr/bin/python3
"""A compute unit that is an MQTT client of its own.

Usage: WEIR_TOKEN=… dew_point.py PARTY [--host HOST] [--port PORT] [--id ID]
"""

import argparse
import json
import math
import os
import sys
from collections.abc import Callable
from typing import Any

import paho.mqtt.client as mqtt  # type: ignore

Reading = dict[str, Any]


def dew_point(reading: Reading) -> Reading:
    """By the Magnus formula, in degrees Celsius."""
    temp = reading["temp"]
    gamma = math.log(reading["humidity"] / 100) + 17.62 * temp / (243.12 + temp)
    return {"dew_point": round(243.12 * gamma / (17.62 - gamma), 1)}


FUNCTIONS: dict[str, Callable[[Reading], Reading]] = {"dew_point": dew_point}


def answer(task: dict[str, Any]) -> dict[str, Any]:
    """An error has the task tried again, and in the end rejected with these words."""
    try:
        return {"id": task["id"], "result": FUNCTIONS[task["function"]](task["reading"])}
    except Exception as error:
        return {"id": task["id"], "error": repr(error)}


def on_connect(client: mqtt.Client, topic: str, _flags: dict[str, int], code: int) -> None:
    """A registration ends with its connection, so each connection makes it again."""
    if code != 0:
        sys.exit(mqtt.connack_string(code))
    client.subscribe(f"{topic}/tasks")
    client.publish(topic, json.dumps({"functions": list(FUNCTIONS)}))


def on_message(client: mqtt.Client, topic: str, message: mqtt.MQTTMessage) -> None:
    """Work that can outlast the keep-alive, a minute here, belongs on another thread."""
    client.publish(f"{topic}/results", json.dumps(answer(json.loads(message.payload))))


def main() -> None:
    parser = argparse.ArgumentParser(description="A compute unit for dew points")
    parser.add_argument("party")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--id", default=f"dew-point-{os.getpid()}")
    arguments = parser.parse_args()
    token = os.environ.get("WEIR_TOKEN") or sys.exit("set WEIR_TOKEN to a token of the party's")

    client = mqtt.Client(userdata=f"$weir/units/{arguments.id}")
    client.username_pw_set(arguments.party, token)
    client.on_connect = on_connect
    client.on_message = on_message
    client.connect(arguments.host, arguments.port)
    client.loop_forever()


if __name__ == "__main__":
    main()
