/* The carrier: its trucks and depot, what it computes and watches, and its papers. */
#include "cli/demo/story.h"

static const struct step trucks[] = {
    {NULL, VERB_ENSURE, "parties/carrier", .body = "topics: [carrier/#]"},
    {"carrier", VERB_CREATE, "streams/trucks",
     .body = "topic: carrier/trucks/{device}\n"
             "time: {from: ts}\n"
             "every: 2s\n"
             "fields:\n"
             "  temp: {type: float, unit: degC, min: -40, max: 60}\n"
             "  outside: {type: float, unit: degC, min: -50, max: 60}\n"
             "  speed: {type: float, unit: km/h, min: 0, max: 130}\n"
             "  door: {type: text, values: [shut, open]}\n"
             "  lat: {type: float, min: -90, max: 90}\n"
             "  lon: {type: float, min: -180, max: 180}\n"
             "  trip_id: {type: int}\n"
             "keep: {raw: 7d, minute: 14d, hour: 90d, day: 400d}\n"},
    {"carrier", VERB_CREATE, "streams/shelf_life",
     .body = "fields:\n"
             "  days_left: {type: float, unit: d}\n"
             "  freshness: {type: float, unit: '%'}\n"
             "keep: {raw: 7d, minute: 14d, hour: 90d, day: 400d}\n"},
    {"carrier", VERB_CREATE, "processes/shelf_life",
     .body = "input: trucks\n"
             "lua: |\n"
             "  -- A load keeps for ten days at 4 °C, and ages twice as fast for each 5 °C more.\n"
             "  local DAYS = 10\n"
             "\n"
             "  function process(reading, state)\n"
             "    if not reading.temp then return end\n"
             "    if not state.ts or state.trip ~= reading.trip_id then\n"
             "      state.trip, state.ts, state.used = reading.trip_id, reading.ts, 0\n"
             "    end\n"
             "    local pace = 2 ^ ((reading.temp - 4) / 5)\n"
             "    state.used = state.used + pace * math.max(reading.ts - state.ts, 0) / 86400\n"
             "    state.ts = math.max(state.ts, reading.ts)\n"
             "    local left = math.max(DAYS - state.used, 0)\n"
             "    return {\n"
             "      days_left = math.floor(100 * left / pace) / 100,\n"
             "      freshness = math.floor(10000 * left / DAYS) / 100,\n"
             "    }\n"
             "  end\n"},
    {"carrier", VERB_CREATE, "streams/too_warm", .body = "keep: 90d"},
    {"carrier", VERB_CREATE, "rules/too_warm",
     .body = "input: trucks\n"
             "when: temp > 8\n"
             "for: 10m\n"
             "clear: temp < 7\n"
             "fields: {temp: temp}\n"},
    {0},
};

static const struct step cold_stores[] = {
    {NULL, VERB_ENSURE, "parties/carrier", .body = "topics: [carrier/#]"},
    {"carrier", VERB_CREATE, "streams/cold_stores",
     .body = "topic: carrier/depot/{device}\n"
             "time: {from: ts}\n"
             "every: 5s\n"
             "fields:\n"
             "  temp: {type: float, unit: degC, min: -40, max: 40}\n"
             "  power: {type: float, unit: kW, min: 0}\n"
             "keep: {raw: 7d, minute: 14d, hour: 90d, day: 400d}\n"},
    {0},
};

static const struct step watches[] = {
    {"carrier", VERB_CREATE, "streams/units_online",
     .body = "keep: {raw: 7d, minute: 14d, hour: 90d, day: 400d}"},
    {"carrier", VERB_CREATE, "watches/units_online",
     .body = "metric: publishers\n"
             "topic: carrier/#\n"
             "imprecision: 1\n"},
    {"carrier", VERB_CREATE, "streams/message_rate",
     .body = "keep: {raw: 7d, minute: 14d, hour: 90d, day: 400d}"},
    {"carrier", VERB_CREATE, "watches/message_rate",
     .body = "metric: publish_rate\n"
             "topic: carrier/#\n"
             "imprecision: 0.25\n"},
    {"carrier", VERB_CREATE, "streams/warmest_load",
     .body = "keep: {raw: 7d, minute: 14d, hour: 90d, day: 400d}"},
    {"carrier", VERB_CREATE, "watches/warmest_load",
     .body = "metric: max\n"
             "topic: carrier/trucks/+\n"
             "value: temp\n"
             "imprecision: 0.05\n"},
    {"carrier", VERB_CREATE, "notes/truck5_modem",
     .body = "text: The modem of truck5 keeps losing the network. A new one is on order.\n"
             "watch: units_online\n"},
    {0},
};

static const struct step papers[] = {
    {NULL, VERB_ENSURE, "parties/grocer", .body = "{}"},
    {"carrier", VERB_CREATE, "buckets/papers",
     .body = "meta: {truck: text, type: text, pallets: number, place: position}\n"
             "access: {grocer: raw}\n"
             "quota: 100MB\n"},
    {"carrier", VERB_STORE, "papers/deliveries/1041.csv",
     .body = "goods,pallets,temp_on_arrival\n"
             "Strawberries,21,3.4\n"
             "Raspberries,12,3.6\n",
     .headers = "X-Meta-Type: delivery note\n"
                "X-Meta-Truck: truck1\n"
                "X-Meta-Pallets: '33'\n"
                "X-Meta-Place: 50.07,8.63\n"},
    {"carrier", VERB_STORE, "papers/deliveries/1042.csv",
     .body = "goods,pallets,temp_on_arrival\n"
             "Yoghurt,14,4.1\n"
             "Cream,4,4.0\n",
     .headers = "X-Meta-Type: delivery note\n"
                "X-Meta-Truck: truck3\n"
                "X-Meta-Pallets: '18'\n"
                "X-Meta-Place: 48.20,16.25\n"},
    {"carrier", VERB_STORE, "papers/deliveries/1043.csv",
     .body = "goods,pallets,temp_on_arrival\n"
             "Peaches,33,10.8\n",
     .headers = "X-Meta-Type: delivery note\n"
                "X-Meta-Truck: truck6\n"
                "X-Meta-Pallets: '33'\n"
                "X-Meta-Place: 48.20,11.62\n"
                "X-Meta-Remark: Refused as too warm\n"},
    {"carrier", VERB_STORE, "papers/calibration/truck2.csv",
     .body = "reference,probe\n"
             "-20,-19.8\n"
             "0,0.1\n"
             "20,20.2\n",
     .headers = "X-Meta-Type: calibration\n"
                "X-Meta-Truck: truck2\n"},
    {0},
};

const struct act story_carrier[] = {
    {"trucks", {NULL}, SCENE_SETTING, trucks},
    {"cold_stores", {NULL}, SCENE_SETTING, cold_stores},
    {"watches", {"trucks"}, SCENE_DEALS, watches},
    {"papers", {"trucks"}, SCENE_SEQUEL, papers},
    {0},
};
