# shellcheck shell=bash
# What the examples' scripts share: a hub that is removed at their end, and its two parties.
WEIR=${WEIR:-../../build/weir}

unset WEIR_URL WEIR_TOKEN
WEIR_DATA=$(mktemp -d)
export WEIR_DATA
"$WEIR" serve --mqtt 127.0.0.1:0 --http 127.0.0.1:0 >/dev/null &
hub=$!
trap 'kill $hub; wait $hub; rm -r "$WEIR_DATA"' EXIT
until [[ -f $WEIR_DATA/addresses.json ]]; do
    kill -0 $hub
    sleep 0.1
done
port=$(sed -E 's/.*"mqtt": ?"[^"]*:([0-9]+)".*/\1/' "$WEIR_DATA/addresses.json")

# Once the parties exist.
sign_in() {
    estate_token=$("$WEIR" token estate)
    university_token=$("$WEIR" token university)
    listen=(mosquitto_sub -p "$port" -u university -P "$university_token" -q 1 -W 60)
}

step() { printf '\n## %s\n' "$*"; }
estate() { WEIR_TOKEN=$estate_token "$WEIR" "$@"; }
university() { WEIR_TOKEN=$university_token "$WEIR" "$@"; }
meter() { mosquitto_pub -p "$port" -u estate -P "$estate_token" -q 1 -t "estate/heat/$1" -m "$2"; }
# A kept session, so that the hub holds messages between one call and the next.
feed() { "${listen[@]}" -c -i study -t "\$weir/feed/heat_study/#" "$@"; }
