/* The quality that an offer shows to every party. Live figures would tell when each message came,
 * so they are taken on the hour, and only a new offer's are taken in between. */
#pragma once

#include "contract/quality/roll.h"

/* A zeroed one has shown nothing. */
struct showcase {
    int64_t first_shown; /* when it first had a message to show */
    int64_t taken_at;
    uint64_t takes; /* its gauge's, at that time */
    struct sum sums[QUALITY_MEASURES];
};

void showcase_take(struct showcase *showcase, const struct roll *roll, int64_t now);
/* Whether the figures may be taken now, though it is not on the hour. */
bool showcase_may_glimpse(const struct showcase *showcase, const struct roll *roll, int64_t now);

void showcase_pack(struct buffer *out, const struct showcase *showcase);
void showcase_unpack(struct reader *reader, struct showcase *showcase);
