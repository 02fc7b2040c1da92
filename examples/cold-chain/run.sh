#!/usr/bin/env bash
# Three refrigerated trucks send their temperature and position. The hub works out the shelf life of
# each load, and alerts when one gets warm or falls silent. It starts a hub of its own, and removes
# it afterwards.
# Usage: examples/cold-chain/run.sh    (after `make`; or set WEIR to the program)
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=examples/hub.sh
source ../hub.sh

"$WEIR" apply -f trucks.yaml alerts.yaml
token=$("$WEIR" token admin)

step Six hours of readings arrive
for truck in 1 2 3; do
    awk -v truck=$truck -f readings.awk |
        mosquitto_pub -p "$port" -u admin -P "$token" -q 1 -t "trucks/truck$truck" -l
done
"$WEIR" sql "SELECT device, count(*) AS readings FROM trucks GROUP BY device ORDER BY device"

step What is left of each load, and how far it has come
"$WEIR" sql "SELECT device, round(quality, 3) AS quality, round(shelf_life, 3) AS days_left,
                    round(total / 1000, 1) AS km
             FROM shelf JOIN travelled USING (device, ts)
             WHERE ts = (SELECT max(ts) FROM shelf) ORDER BY device"

step The second truck had an excursion, and the open door of the first was none
"$WEIR" sql "SELECT ts, device, state, temp, historical FROM excursion ORDER BY ts"

step The third fell silent
"$WEIR" sql "SELECT ts, device, state FROM silence ORDER BY ts"

step A stricter rule, tried on the same readings, would have alerted on the door too
sed 's/for: 15m/for: 2m/' alerts.yaml | "$WEIR" try -f - excursion
