#!/usr/bin/env bash
# Takes two parties from an offer, through a counter-offer, to a live feed, a violation and a
# statement. It starts a hub of its own, and removes it afterwards.
# Usage: examples/sharing/run.sh    (after `make`; or set WEIR to the program)
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=examples/hub.sh
source ../hub.sh

"$WEIR" apply -f parties.yaml
sign_in

step The estate offers its heat meters, and the university finds them
estate apply -f offer.yaml
university offers heat meters

step The university proposes terms, and the estate answers with others
university apply -f proposal.yaml
estate apply -f counter.yaml
university contract revisions heat_study

step The university accepts, and subscribes
university contract accept heat_study --revision 2
feed -E

step Of five readings, the feed has the two that the terms allow
meter flat1 '{"flow_temp": 61.5, "energy": 1042.7, "mode": "eco"}'
meter flat3 '{"flow_temp": 58.0, "energy": 311.2, "mode": "eco"}'     # not among the devices
meter flat2 '{"flow_temp": 18.5, "energy": 877.0, "mode": "eco"}'     # the heating is off
meter flat1 '{"flow_temp": 615, "energy": 1042.8, "mode": "eco"}'     # out of range: rejected
meter flat2 '{"flow_temp": 44.0, "energy": 877.1, "mode": "comfort"}'
feed -v -C 2

step So has SQL
university sql "SELECT * EXCLUDE (ts) FROM heat_study ORDER BY device"

step The rejected reading breaks the promised conformity, and both sides are told
exec 3< <(exec "${listen[@]}" -t "\$replay/all/\$weir/events/university")
subscriber=$!
grep -m 1 '"violation"' <&3
kill $subscriber
university contract quality heat_study

step The estate ends the contract, which closes its statement
estate contract terminate heat_study
university contract statements heat_study
