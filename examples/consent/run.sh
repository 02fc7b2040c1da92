#!/usr/bin/env bash
# Three flats share their heat meters with a university, each as far as its resident allows. Then
# one tenant moves out, and another withdraws and is erased. It starts a hub of its own, and removes
# it afterwards.
# Usage: examples/consent/run.sh    (after `make`; or set WEIR to the program)
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=examples/hub.sh
source ../hub.sh

"$WEIR" apply -f estate.yaml
sign_in

# resident LINK COMMAND…
resident() { WEIR_URL=$1 "$WEIR" subject "${@:2}"; }
# meters ENERGY FLAT…
meters() {
    for flat in "${@:2}"; do
        meter "$flat" "{\"energy\": $1, \"flow_temp\": 60, \"window_open\": false}"
    done
}
# look COUNT: that many messages of the feed, and then the table.
look() {
    feed -v -C "$1"
    university sql "SELECT device, energy, flow_temp FROM heat_study ORDER BY device, ts"
}

step The estate and the university agree on a contract, and the residents answer
estate apply -f contract.yaml
university contract accept heat_study --revision 1
estate subject load residents.csv
feed -E

step Flat 1 shares all, flat 2 withholds its flow temperature, and flat 3 has opted out
meters 100 flat3 flat2 flat1
look 2

step The tenant of flat 1 moves out, and the next has not been asked yet
now=$(date -u +%FT%T.%6NZ)
estate subject load - >&2 <<END
subject,stream,device,from,until
resident1,heat,flat1,2024-03-01,$now
resident4,heat,flat1,$now,
END
meters 101 flat3 flat1 flat2
look 1

step The new tenant gets a link, and consents without the flow temperature
resident "$(estate subject link resident4)" consent resident4 research >&2
meters 102 flat3 flat1 flat2
look 2

step The tenant of flat 2 withdraws, while a message of theirs is queued
link=$(estate subject link resident2)
meters 103 flat3 flat2 flat1
resident "$link" withdraw resident2 research >&2
look 1

step They see who has read their readings
resident "$link" readers resident2

step They have them erased
resident "$link" erase resident2
estate sql "SELECT device, count(*) AS readings FROM heat GROUP BY device ORDER BY device"

step The estate can show what happened
estate sql "SELECT party, action, resource, outcome FROM audit WHERE party != 'estate' ORDER BY ts"
"$WEIR" audit verify
