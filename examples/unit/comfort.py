#!/usr/bin/python3
"""A program of JSON lines, which knows nothing of MQTT.

Usage: weir unit --function comfort -- ./comfort.py
"""

import json
import sys

for line in sys.stdin:
    reading = json.loads(line)["reading"]
    # A field that the reading lacks is left out.
    temp, humidity = reading.get("temp"), reading.get("humidity")
    result = None
    if temp is not None and humidity is not None:
        result = {"comfortable": 19 <= temp <= 25 and 30 <= humidity <= 60}
    print(json.dumps(result), flush=True)
