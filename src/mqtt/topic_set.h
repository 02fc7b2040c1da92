/* A set of topics: those that match an included filter, and no excluded one. A zeroed set is empty.
 * Past its bounds it only ever gets smaller. */
#pragma once

#include "base/slice.h"

#define TOPIC_SET_FILTERS_MAX 1024 /* in each list */

/* None of them covers another. */
struct topic_filters {
    char **each;
    size_t count, capacity;
};

struct topic_set {
    struct topic_filters included, excluded;
    bool is_cut; /* it lacks topics for want of room */
};

/* These two copy a valid filter. Include all before excluding any: what could exclude nothing is
 * not kept. */
void topic_set_include(struct topic_set *set, struct slice filter);
void topic_set_exclude(struct topic_set *set, struct slice filter);
/* Leaves only what `other` has too. */
void topic_set_narrow(struct topic_set *set, const struct topic_set *other);
struct topic_set topic_set_copy(const struct topic_set *set);
/* Leaves it empty and usable. */
void topic_set_free(struct topic_set *set);

static inline bool topic_set_is_empty(const struct topic_set *set)
{
    return set->included.count == 0;
}

/* Whether it has this topic, or could have any that this filter matches. */
bool topic_set_overlaps(const struct topic_set *set, struct slice filter);
/* False if that cannot be told filter by filter. */
bool topic_set_covers(const struct topic_set *outer, const struct topic_set *inner);
bool topic_set_equal(const struct topic_set *a, const struct topic_set *b);
