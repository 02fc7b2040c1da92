#!/usr/bin/env bash
# Two compute units work on the readings of some rooms: a Python MQTT client, and a program of JSON
# lines under `weir unit`. It starts a hub of its own, and removes it afterwards.
# Usage: examples/unit/run.sh    (after `make`; or set WEIR to the program)
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=examples/hub.sh
source ../hub.sh

"$WEIR" apply -f documents.yaml
estate_token=$("$WEIR" token estate)

# room NAME TEMPERATURE HUMIDITY
room() {
    mosquitto_pub -p "$port" -u estate -P "$estate_token" -q 1 -t "estate/rooms/$1" \
        -m "{\"temp\": $2, \"humidity\": $3}"
}
# await STREAM COUNT
await() { estate tail "$1" --last "$2" --count "$2" >/dev/null; }

step Readings come while there is no unit, so their tasks wait
room kitchen 22 55
room cellar 12 85
estate sql "SELECT count(*) AS dew_points FROM dew_points"

step Two units join, and work through them
WEIR_TOKEN=$estate_token ./dew_point.py estate --port "$port" &
units=($!)
WEIR_TOKEN=$estate_token "$WEIR" unit --function comfort -- ./comfort.py &
units+=($!)
trap 'kill "${units[@]}" $hub; wait; rm -r "$WEIR_DATA"' EXIT
room attic 28 40
await dew_points 3
await comfort 3
estate sql "SELECT device, temp, humidity, dew_point, comfortable
            FROM rooms JOIN dew_points USING (device, ts) JOIN comfort USING (device, ts)
            ORDER BY ts"
