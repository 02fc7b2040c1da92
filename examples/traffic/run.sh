#!/usr/bin/env bash
# Learns two roads' usual speeds from a simulated week, and then flags and forecasts a jam.
# It starts a hub of its own, and removes it afterwards.
# Usage: examples/traffic/run.sh    (after `make`; or set WEIR to the program)
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=examples/hub.sh
source ../hub.sh

drive() {
    python3 simulate.py "$1" "$2" >"$WEIR_DATA/roads.csv"
    "$WEIR" import roads "$WEIR_DATA/roads.csv" >/dev/null 2>&1
}

step The hub learns from a week of history
"$WEIR" apply -f roads.yaml
drive 0 7
"$WEIR" apply -f congestion.yaml
"$WEIR" apply -f warning.yaml
"$WEIR" get models

step On the next morning there is a jam, which each road has at its own speed
drive 7 8
"$WEIR" sql "SELECT device, min(ts) AS first, max(ts) AS last, min(speed) AS slowest,
                    round(any_value(usual)) AS usual FROM congestion GROUP BY ALL ORDER BY ALL"

step The forecast gave a warning before that
"$WEIR" sql "SELECT device, ts, speed, round(forecast) AS forecast FROM congestion_soon
             WHERE state = 'raised' ORDER BY ALL"
