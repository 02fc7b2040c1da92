#!/usr/bin/env bash
# Links a truck through a depot to a head office, counts its sensors from there, and takes the depot
# away for a while. It starts three hubs of its own, and removes them afterwards.
# Usage: examples/network/run.sh    (after `make`; or set WEIR to the program)
set -euo pipefail
cd "$(dirname "$0")"
WEIR=${WEIR:-../../build/weir}
unset WEIR_URL WEIR_TOKEN
work=$(mktemp -d)
declare -A process port
trap 'exec 3>&- 4>&- 5>&-; kill "${process[@]}"; wait "${process[@]}" || true; rm -r "$work"' EXIT

step() { printf '\n## %s\n' "$*"; }
at() { WEIR_DATA=$work/$1 "$WEIR" "${@:2}"; }
token() { cat "$work/$1/admin.token"; }
patiently() { for _ in {1..600}; do "$@" && return; sleep 0.1; done; false; }

start() {
    rm -f "$work/$1/addresses.json"
    "$WEIR" serve --data "$work/$1" --name "$1" --http 127.0.0.1:0 \
        --mqtt "127.0.0.1:${port[$1]:-0}" >/dev/null &
    process[$1]=$!
    patiently test -f "$work/$1/addresses.json"
    port[$1]=$(sed -E 's/.*"mqtt": ?"[^"]*:([0-9]+)".*/\1/' "$work/$1/addresses.json")
}

# From one hub to another, with a user name and token of that one's.
link() {
    at "$1" apply -f - <<END
kind: link
name: $2
url: mqtt://127.0.0.1:${port[$2]}
username: $3
password: $4
out: [containers/#]
END
}

# It publishes each line that is written to the file, and stays connected while that is open.
sensor() {
    exec mosquitto_pub -p "${port[truck]}" -u admin -P "$(token truck)" -q 1 -t "containers/50/$1" -l
}

listen() { mosquitto_sub -p "${port[office]}" -u admin -P "$(token office)" -W 60 "$@"; }
has_report() { listen -C 1 -t "\$weir/watch/sensors" | grep "$1"; }
has_rows() { [[ $(at office sql --format csv "SELECT count(*) FROM $1" 2>&1) == *$'\n'"$2"* ]]; }
is_raised() { at office sql "SELECT arg_max(state, ts) FROM too_few" | grep -q raised; }
has_lag() { at truck get links | grep -q " $1"; }

step The truck links to the depot, and the depot to the office
for hub in office depot truck; do start $hub; done
at office apply -f office.yaml
link depot office haulier "$(at office token haulier)"
link truck depot admin "$(token depot)"

step Three sensors publish on the truck, and the office counts them
exec 3> >(sensor front) && process[front]=$!
exec 4> >(sensor middle) && process[middle]=$!
exec 5> >(sensor back) && process[back]=$!
for file in 3 4 5; do echo '{"temp": 4.0}' >&$file; done
patiently has_report '"low":3,.*"complete":true'

step The depot crashes. The office says so, and the truck keeps its readings
patiently has_rows haulier_containers 3
patiently has_lag 'connected  *0'
kill -9 "${process[depot]}"
wait "${process[depot]}" 2>/dev/null || true
patiently has_report '"complete":false'
for temp in 4.1 4.2 4.3 4.4 4.5; do echo "{\"temp\": $temp}" >&3; done
patiently has_lag 'down  *5'
at truck get links

step The depot is back, and each reading arrives once
start depot
patiently has_rows haulier_containers 8
at office sql "SELECT device, count(*) AS n FROM haulier_containers GROUP BY ALL ORDER BY ALL"

step A sensor fails, and a rule at the office raises it
patiently has_report '"low":3,.*"complete":true' >/dev/null
kill -9 "${process[back]}" && unset 'process[back]'
patiently has_report '"low":2,' >/dev/null
patiently is_raised
at office sql "SELECT ts, state FROM too_few ORDER BY ts DESC LIMIT 1"

step The office knows the whole network
at office network topology
