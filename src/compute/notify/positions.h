/* How far each webhook has got through its rule's stream, as the catalogue stores it. These run
 * within a transaction of its database. */
#pragma once

#include "catalog/catalog.h"
#include "log/record.h"

struct webhook_key {
    uint64_t rule;
    int64_t address; /* a hash of its URL, which keeps that secret out */
};

typedef void positions_visit(void *context, const struct document *rule, const char *url,
                             struct webhook_key key, log_position position);

/* Leaves a position for just the webhooks that the rules have: a new one's is `present`. Then it
 * visits each, unless `visit` is NULL. */
int positions_follow(struct catalog *catalog, log_position present, positions_visit *visit,
                     void *context, struct error *err);
/* It never goes back, and one that is gone stays so. */
int positions_advance(struct database *database, struct webhook_key key, log_position position,
                      struct error *err);
