/* The sums of one window, by device, with what was promised of them: packed, as it is stored. */
#pragma once

#include "contract/quality/charter.h"
#include "contract/quality/sum.h"

/* Of completeness, conformity and availability, a sum's total is what fell short. */
static inline bool card_is_share(size_t measure)
{
    return measure <= QUALITY_AVAILABILITY;
}

void card_begin(struct buffer *card, const struct quality_terms *terms);
void card_begin_gauge(struct buffer *card, uint64_t gauge);
void card_add(struct buffer *card, size_t slot, const struct sum *sums, size_t width);

struct promise {
    struct slice name;
    double minimum, maximum; /* infinite where there is none; times are in milliseconds */
};

struct card_reader {
    struct reader reader;
    size_t width;
    struct promise promises[CHARTER_SUMS_MAX];

    /* The row in hand. */
    uint64_t gauge; /* its id */
    size_t slot;
    struct sum sums[CHARTER_SUMS_MAX];
};

void card_open(struct card_reader *card, struct slice bytes);
/* False at the end. */
bool card_next(struct card_reader *card);

/* A percentage, milliseconds, or a metric's mean. NaN if nothing was counted. */
double card_mean(struct sum sum, size_t measure);
bool card_breaks(const struct promise *promise, double mean);
