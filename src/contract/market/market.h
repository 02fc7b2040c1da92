/* Finding streams that are on offer, and rating them. docs/offers.md has the questions and the
 * replies. Any thread may call, and calls block on the disk. */
#pragma once

#include "contract/quality/monitor.h"

/* One party's visit. */
struct market {
    struct catalog *catalog;
    struct lake *lake;
    struct monitor *monitor;
    uint64_t caller;
    int64_t now;
};

/* The keys of the questions that these two take. */
extern const struct key market_search_keys[], market_recommend_keys[];

json_t *market_search(const struct market *market, json_t *question, struct error *err);
json_t *market_recommend(const struct market *market, json_t *question, struct error *err);

json_t *market_find(const struct market *market, const char *name, struct error *err);
json_t *market_rate(const struct market *market, const char *name, json_t *body, struct error *err);
