/* The values in a sliding window, of any one type, for what asks only for its two ends. */
#pragma once

#include "compute/rule/ring.h"
#include "compute/rule/span.h"
#include "expr/expr.h"

struct footprint {
    int64_t time;
    struct expr_value value; /* its text is the trail's */
};

/* A zeroed trail is empty. Every call on it is given the same span. */
struct trail {
    struct ring footprints;
};

/* Drops what is too old at `now`. */
void trail_slide(struct trail *trail, struct span span, int64_t now, struct states *states);
/* `value` is not NULL. One of another type starts the trail afresh. False if there is no room. */
bool trail_add(struct trail *trail, struct span span, int64_t time, const struct expr_value *value,
               struct states *states);

/* EXPR_NULL if it is empty. */
enum expr_type trail_type(const struct trail *trail);
/* Of a trail that is not empty. Valid until it changes. */
const struct footprint *trail_oldest(const struct trail *trail);
const struct footprint *trail_newest(const struct trail *trail);

void trail_clear(struct trail *trail, struct states *states);
void trail_pack(const struct trail *trail, struct buffer *out);
/* Into an empty one. Nonsense fails the reader. */
void trail_unpack(struct trail *trail, struct reader *reader, struct states *states);
