/* A device's time under one tenant and one grant. Sums cannot be taken apart again, so under
 * consent a gauge has a slot for each stint, and a stint knows roughly whose readings its sums
 * hold. A change of consent then alters no sum: it only decides which may be shown. */
#pragma once

#include "access/grants.h"
#include "contract/quality/sum.h"

struct stint {
    uint64_t agreed;        /* as in its grant */
    int64_t oldest, newest; /* of its messages' own times */
    int64_t lag, lead;      /* the most that one of those lay before its arrival, and after */
    int64_t until;          /* when its clock stops for the end of the tenancy */
    int64_t closed_at;      /* when its grant changed; or NEVER */
};

/* For a first message that has this own time. */
struct stint stint_open(const struct grant *grant, int64_t time);
/* Whether the messages under that grant are its own. */
bool stint_takes(const struct stint *stint, const struct grant *grant);
void stint_note(struct stint *stint, int64_t arrival, int64_t time);
/* Follows a change of consents or tenancies, given the grant that now holds at its oldest time, or
 * NULL. Its clock has been read up to `read_at`, and cannot be put back past that. Returns whether
 * it can go on. */
bool stint_review(struct stint *stint, const struct grant *grant, int64_t read_at, int64_t now);
/* The moment at which to read its availability, with a rhythm that has this patience. */
int64_t stint_clock(const struct stint *stint, int64_t patience, int64_t now);

/* How much of a row may be shown. */
enum clearance {
    CLEARED_NOTHING,
    CLEARED_MESSAGES, /* but not availability, whose clock ran on after the tenancy */
    CLEARED_ALL,
};

/* These two are of what it counted in a window. `shown` has a bit for each optional field that the
 * sums can depend on. */
enum clearance stint_clear(const struct stint *stint, struct grant_list grants, uint64_t shown,
                           int64_t from, int64_t until);
/* Whether that may have anything of the times in `readings`. */
bool stint_touches(const struct stint *stint, struct grant_list readings, int64_t from,
                   int64_t until);

void stint_pack(struct buffer *out, const struct stint *stint);
void stint_unpack(struct reader *reader, struct stint *stint);
