/* Decides which refusals get an entry each, and counts the rest.
 *
 * A listed refusal spends two allowances of bytes: its sender's, and a pool. Parties have one pool
 * and everyone else another, and each fills at an eighth of the rate at which the trail may grow.
 *
 * It makes no system calls and is not thread-safe. `now` is by any clock that never goes back. */
#pragma once

#include "access/audit/row.h"

#define REFUSALS_SOURCES_MAX 4096

struct refusals;

struct refusals *refusals_new(int64_t keep_age, int64_t keep_bytes);
void refusals_free(struct refusals *refusals);

/* Whether anyone could cause any number of these. */
bool refusals_concern(const struct audit_entry *entry);
/* Returns true with a row for the entry, or else counts it. Its time must be set. */
bool refusals_list(struct refusals *refusals, const struct audit_entry *entry, bool has_room,
                   int64_t now, struct audit_row *row);

enum refusals_urge {
    REFUSALS_DUE,   /* the counts that have waited their time */
    REFUSALS_EARLY, /* and those that the allowances can bear */
    REFUSALS_ALL,
};

/* Adds a row for each of those counts. Call it every second or so. */
void refusals_collect(struct refusals *refusals, enum refusals_urge urge, int64_t now,
                      struct audit_rows *rows);
