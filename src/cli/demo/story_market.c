/* Offers, and the contracts that come of them. */
#include "cli/demo/story.h"

static const struct step carrier_offers[] = {
    {"carrier", VERB_AMEND, "streams/trucks",
     .body = "offer:\n"
             "  description: Cargo temperature, door and position of eight refrigerated\n"
             "    trucks on European motorways\n"
             "  tags: [cold chain, transport, temperature]\n"
             "  price: {amount: 240, currency: EUR, per: month}\n"
             "  area: {south: 45, west: 2, north: 54, east: 17}\n"},
    {"carrier", VERB_AMEND, "streams/shelf_life",
     .body = "offer:\n"
             "  description: How many days each load will keep, from its temperature so far\n"
             "  tags: [cold chain, food]\n"
             "  price: {amount: 4, currency: EUR, per: day}\n"},
    {"carrier", VERB_AMEND, "streams/cold_stores",
     .body = "offer:\n"
             "  description: Temperature and power draw of a depot's cold stores and trailers\n"
             "  tags: [cold chain, energy, temperature]\n"
             "  price: {amount: 60, currency: EUR, per: month}\n"
             "  area: {lat: 50.07, lon: 8.63, radius: 2km}\n"},
    {0},
};

/* The city accepts its own terms automatically. */
static const struct step city_offers[] = {
    {"city", VERB_AMEND, "streams/weather",
     .body = "offer:\n"
             "  description: Temperature, humidity, wind and sunshine from three masts\n"
             "  tags: [weather, temperature, environment]\n"
             "  price: {amount: 5, currency: EUR, per: month}\n"
             "  area: {lat: 50.11, lon: 8.68, radius: 15km}\n"
             "  accept: {history: all}\n"},
    {"city", VERB_AMEND, "streams/air_quality",
     .body = "offer:\n"
             "  description: Nitrogen dioxide and fine dust at the kerb of three streets\n"
             "  tags: [environment, health, transport]\n"
             "  price: {amount: 0.5, currency: EUR, per: megabyte}\n"
             "  area: {lat: 50.11, lon: 8.68, radius: 5km}\n"
             "  accept: {history: all}\n"},
    {NULL, VERB_ENSURE, "parties/university", .body = "{}"},
    {"university", VERB_CREATE, "contracts/university_weather",
     .body = "stream: weather\n"
             "consumer: university\n"
             "history: all\n"
             "price: {amount: 5, currency: EUR, per: month}\n"},
    {"university", VERB_PUT, "offers/weather/rating", .body = "stars: 5"},
    {NULL, VERB_ENSURE, "parties/insurer", .body = "{}"},
    {"insurer", VERB_CREATE, "contracts/insurer_weather",
     .body = "stream: weather\n"
             "consumer: insurer\n"
             "history: all\n"
             "price: {amount: 5, currency: EUR, per: month}\n"},
    {"insurer", VERB_PUT, "offers/weather/rating", .body = "stars: 4"},
    {"university", VERB_CREATE, "contracts/air_study",
     .body = "stream: air_quality\n"
             "consumer: university\n"
             "price: {amount: 0.5, currency: EUR, per: megabyte}\n"},
    {"university", VERB_PUT, "offers/air_quality/rating", .body = "stars: 4"},
    {0},
};

static const struct step heat_study[] = {
    {NULL, VERB_ENSURE, "parties/university", .body = "{}"},
    {"estate", VERB_AMEND, "streams/heat_meters",
     .body = "offer:\n"
             "  description: Heat meters in sixteen flats, as far as each resident consents\n"
             "  tags: [energy, housing, temperature]\n"
             "  price: {amount: 30, currency: EUR, per: month}\n"
             "  area: {lat: 50.13, lon: 8.66, radius: 3km}\n"},
    {"university", VERB_CREATE, "contracts/heat_study",
     .body = "stream: heat_meters\n"
             "consumer: university\n"
             "purpose: heating_research\n"
             "history: all\n"
             "rights: {derivation: true}\n"
             "price: {amount: 30, currency: EUR, per: month}\n"
             "quality: {completeness: 98, conformity: 98, window: 5m}\n"},
    {"estate", VERB_POST, "contracts/heat_study/accept", .body = "revision: 1"},
    {"university", VERB_PUT, "offers/heat_meters/rating", .body = "stars: 4"},
    {0},
};

/* The carrier's counter-offer waits for the insurer. */
static const struct step cargo_risk[] = {
    {NULL, VERB_ENSURE, "parties/insurer", .body = "{}"},
    {"insurer", VERB_CREATE, "contracts/cargo_risk",
     .body = "stream: trucks\n"
             "consumer: insurer\n"
             "purpose: Pricing insurance for chilled cargo\n"
             "fields: [temp, door, speed, lat, lon]\n"
             "history: all\n"
             "rights: {derivation: true, commercial: true}\n"
             "price: {amount: 150, currency: EUR, per: month}\n"
             "quality: {completeness: 99, availability: 99, window: 1h}\n"},
    {"carrier", VERB_AMEND, "contracts/cargo_risk",
     .body = "fields: [temp, door]\n"
             "pseudonymise: true\n"
             "rights: {derivation: true}\n"
             "price: {amount: 200, currency: EUR, per: month}\n"
             "quality: {completeness: 99, availability: 85, window: 1h}\n"},
    {0},
};

/* It names truck5, which is out of reach as the demo begins. */
static const struct step cold_chain[] = {
    {NULL, VERB_ENSURE, "parties/grocer", .body = "{}"},
    {"grocer", VERB_CREATE, "contracts/cold_chain",
     .body = "stream: trucks\n"
             "consumer: grocer\n"
             "purpose: Checking that deliveries were kept cold\n"
             "devices: [truck1, truck2, truck3, truck4, truck5, truck6]\n"
             "fields: [temp, door, lat, lon]\n"
             "history: all\n"
             "price: {amount: 240, currency: EUR, per: month}\n"
             "quality:\n"
             "  completeness: 80\n"
             "  conformity: 95\n"
             "  availability: 90\n"
             "  age: 2s\n"
             "  currency: 3s\n"
             "  window: 15s\n"},
    {"carrier", VERB_POST, "contracts/cold_chain/accept", .body = "revision: 1"},
    {0},
};

/* An amendment closes the open window, so the first violation need not be waited for. */
static const struct step discount[] = {
    {"carrier", VERB_AMEND, "contracts/cold_chain",
     .body = "price: {amount: 210, currency: EUR, per: month}"},
    {"grocer", VERB_POST, "contracts/cold_chain/accept", .body = "revision: 2"},
    {"grocer", VERB_PUT, "offers/trucks/rating", .body = "stars: 4"},
    {0},
};

const struct act story_market[] = {
    {"carrier_offers", {"trucks", "cold_stores"}, SCENE_DEALS, carrier_offers},
    {"city_offers", {"weather", "air_quality"}, SCENE_DEALS, city_offers},
    {"heat_study", {"heat_meters"}, SCENE_DEALS, heat_study},
    {"cargo_risk", {"carrier_offers"}, SCENE_DEALS, cargo_risk},
    {"cold_chain", {"carrier_offers"}, SCENE_DEALS, cold_chain},
    {"discount", {"cold_chain"}, SCENE_SEQUEL, discount},
    {0},
};
