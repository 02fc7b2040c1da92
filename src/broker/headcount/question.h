/* What a watch asks of one hub. */
#pragma once

#include "mqtt/topic_set.h"

#include <stdint.h>

enum metric {
    METRIC_PUBLISHERS,
    METRIC_SUBSCRIBERS,
    METRIC_PUBLISH_RATE,
    METRIC_DELIVERY_RATE,
    /* Of an expression over devices' latest readings. */
    METRIC_SUM,
    METRIC_COUNT,
    METRIC_MIN,
    METRIC_MAX,
    METRIC_SURVEY, /* no document names it: a table of supply and demand, taken once */
    METRICS,
};

/* Ends with NULL in place of the survey. */
extern const char *const metric_names[METRICS];

#define QUESTION_WINDOW_MAX (3600 * INT64_C(1000000))

struct question {
    enum metric metric;
    /* Rights to ordinary topics have been applied. Those to $weir/feed/… and $weir/stream/… are
     * still to be judged, as `party`. A set has one of those two kinds, or ordinary ones. */
    struct topic_set topics;
    uint64_t party;
    char *where, *value; /* expressions, or NULL; from another hub they may be anything */
    int64_t window;      /* from a second to QUESTION_WINDOW_MAX, or zero for the default */
    bool is_foreign;     /* another hub asks it */
};

/* All but `topics`, which is left empty. */
struct question question_copy_terms(const struct question *question);
void question_free(struct question *question);
bool question_equal(const struct question *a, const struct question *b);

/* Whether its answer tells anything of what messages hold. */
bool question_is_of_content(const struct question *question);
/* Whether streams' readings answer it, rather than the broker. */
bool question_is_of_readings(const struct question *question);
