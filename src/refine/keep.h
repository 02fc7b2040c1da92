/* A stream document's `keep`. */
#pragma once

#include "lake/rules.h"

#include <jansson.h>

/* As durations, with zero for ever. */
struct keep {
    int64_t tiers[TIER_LATEST];
    int64_t rejects;
};

/* `value` may be NULL. */
int keep_parse(struct keep *keep, json_t *value, struct error *err);
