/* Each party's notices, numbered from 1, and how far each of its recipients has got through them.
 * All of these run within a transaction of the catalogue's database. */
#pragma once

#include "catalog/database.h"

#include <stddef.h>

/* Past that many, a party's oldest notices are dropped. They go many at a time, or a slow recipient
 * would hear of nothing but losses. */
#define OUTBOX_NOTICES_MAX 20000
#define OUTBOX_DROPPED_AT_ONCE 1000

/* The party's topic. A webhook's address is a hash of its URL, which keeps that secret out. */
#define ADDRESS_OF_TOPIC 0

struct recipient {
    uint64_t party;
    int64_t address;
};

int64_t outbox_address_of(const char *url);

/* `body` is a JSON object. `addresses` are all that the party now has: a new one starts at this
 * notice, and any other is forgotten. */
int outbox_add(struct database *database, uint64_t party, const int64_t *addresses, size_t count,
               const char *body, struct error *err);

/* `dropped` counts the notices that were dropped just before this one. */
typedef void outbox_visit(void *context, int64_t number, int64_t dropped, const char *body);

/* In these, the recipient has had at least the notices up to `delivered`. */

/* Visits up to `limit` that it has yet to have, in order. */
int outbox_read(struct database *database, struct recipient recipient, int64_t delivered,
                int64_t limit, outbox_visit *visit, void *context, struct error *err);

struct backlog {
    int64_t waiting, dropped;
};

int outbox_measure(struct database *database, struct recipient recipient, int64_t delivered,
                   struct backlog *backlog, struct error *err);
/* Records it, and deletes what every recipient has had. */
int outbox_advance(struct database *database, struct recipient recipient, int64_t delivered,
                   struct error *err);
