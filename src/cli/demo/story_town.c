/* The housing estate and its residents, the city's stations, and the rooms. */
#include "cli/demo/story.h"

static const struct step heat_meters[] = {
    {NULL, VERB_ENSURE, "parties/estate", .body = "topics: [estate/#]"},
    {"estate", VERB_CREATE, "streams/heat_meters",
     .body = "topic: estate/meters/{device}\n"
             "personal: true\n"
             "time: {from: ts}\n"
             "every: 10s\n"
             "fields:\n"
             "  energy: {type: float, unit: kWh, kind: counter, min: 0}\n"
             "  power: {type: float, unit: kW, min: 0}\n"
             "  flow_temp: {type: float, unit: degC, min: 0, max: 120}\n"
             "  return_temp: {type: float, unit: degC, min: 0, max: 120}\n"
             "  room_temp: {type: float, unit: degC, min: -10, max: 50}\n"
             "keep: {raw: 7d, minute: 14d, hour: 90d, day: 400d}\n"},
    {"estate", VERB_CREATE, "purposes/heating_research",
     .body = "text: The university studies how homes are heated, to advise the estate on\n"
             "  insulation. It is not told your name or the number of your flat.\n"
             "mandatory: [energy]\n"
             "optional: [flow_temp, room_temp]\n"
             "anonymised: [device]\n"},
    {"estate", VERB_CREATE, "purposes/fault_finding",
     .body = "text: A heating engineer looks for stuck valves and cold radiators, so that\n"
             "  they can be mended before you have to call.\n"
             "mandatory: [flow_temp, return_temp]\n"
             "optional: [power]\n"},
    {"estate", VERB_LOAD, "subjects",
     .body = "subject,stream,device,purpose,consent,fields\n"
             "resident101,heat_meters,flat101,heating_research,yes,flow_temp room_temp\n"
             "resident102,heat_meters,flat102,heating_research,yes,flow_temp\n"
             "resident103,heat_meters,flat103,heating_research,yes,\n"
             "resident104,heat_meters,flat104,heating_research,no,\n"
             "resident201,heat_meters,flat201,heating_research,yes,flow_temp room_temp\n"
             "resident202,heat_meters,flat202,heating_research,yes,room_temp\n"
             "resident203,heat_meters,flat203,,,\n"
             "resident204,heat_meters,flat204,heating_research,yes,flow_temp room_temp\n"
             "resident301,heat_meters,flat301,heating_research,yes,\n"
             "resident302,heat_meters,flat302,heating_research,no,\n"
             "resident303,heat_meters,flat303,heating_research,yes,flow_temp\n"
             "resident304,heat_meters,flat304,heating_research,yes,flow_temp room_temp\n"
             "resident401,heat_meters,flat401,,,\n"
             "resident402,heat_meters,flat402,heating_research,yes,flow_temp room_temp\n"
             "resident403,heat_meters,flat403,heating_research,no,\n"
             "resident404,heat_meters,flat404,heating_research,yes,flow_temp\n"},
    {"estate", VERB_LOAD, "subjects",
     .body = "subject,purpose,consent,fields\n"
             "resident101,fault_finding,yes,\n"
             "resident102,fault_finding,yes,power\n"
             "resident104,fault_finding,yes,power\n"
             "resident201,fault_finding,no,\n"
             "resident203,fault_finding,yes,\n"
             "resident302,fault_finding,yes,power\n"
             "resident304,fault_finding,yes,power\n"
             "resident402,fault_finding,yes,\n"},
    {0},
};

static const struct step weather[] = {
    {NULL, VERB_ENSURE, "parties/city", .body = "topics: [city/#]"},
    {"city", VERB_CREATE, "streams/weather",
     .body = "topic: city/weather/{device}\n"
             "time: {from: ts}\n"
             "every: 10s\n"
             "fields:\n"
             "  temp: {type: float, unit: degC, min: -50, max: 60}\n"
             "  humidity: {type: float, unit: '%', min: 0, max: 100}\n"
             "  wind: {type: float, unit: m/s, min: 0}\n"
             "  sunshine: {type: float, unit: W/m2, min: 0}\n"
             "keep: {raw: 7d, minute: 14d, hour: 90d, day: 400d}\n"},
    {0},
};

static const struct step air_quality[] = {
    {NULL, VERB_ENSURE, "parties/city", .body = "topics: [city/#]"},
    {"city", VERB_CREATE, "streams/air_quality",
     .body = "topic: city/air/{device}\n"
             "time: {from: ts}\n"
             "every: 10s\n"
             "fields:\n"
             "  no2: {type: float, unit: µg/m³, min: 0}\n"
             "  pm2_5: {type: float, unit: µg/m³, min: 0}\n"
             "keep: {raw: 7d, minute: 14d, hour: 90d, day: 400d}\n"},
    {0},
};

/* One that is there already stays as it is, for this `keep` would delete its older readings. */
static const struct step rooms[] = {
    {NULL, VERB_ENSURE, "streams/rooms",
     .body = "topic: demo/rooms/{device}\n"
             "time: {from: ts}\n"
             "fields:\n"
             "  temperature: {type: float, unit: degC, min: -40, max: 85}\n"
             "  humidity: {type: float, unit: '%', min: 0, max: 100}\n"
             "  pressure: {type: float, unit: hPa, min: 300, max: 1100}\n"
             "  co2: {type: int, unit: ppm, min: 0, max: 10000}\n"
             "  battery: {type: float, unit: V, min: 0, max: 5}\n"
             "  rssi: {type: int, unit: dBm, min: -120, max: 0}\n"
             "  mode: {type: text, values: [comfort, eco, away]}\n"
             "  window: {type: bool}\n"
             "  sequence: {type: int}\n"
             "keep: {raw: 7d, minute: 14d, hour: 90d, day: 400d}\n"},
    {0},
};

const struct act story_town[] = {
    {"heat_meters", {NULL}, SCENE_SETTING, heat_meters},
    {"weather", {NULL}, SCENE_SETTING, weather},
    {"air_quality", {NULL}, SCENE_SETTING, air_quality},
    {"rooms", {NULL}, SCENE_SETTING, rooms},
    {0},
};
