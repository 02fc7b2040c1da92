/* The measuring of one contract or offer, from its start to its end. It is moved on by the time
 * that it is given, and no message may be counted while it is due. Not thread-safe. */
#pragma once

#include "contract/quality/legend.h"
#include "contract/quality/roll.h"
#include "contract/quality/schedule.h"
#include "contract/quality/showcase.h"

struct window {
    int64_t number; /* from 1 */
    int64_t from, until;
    struct buffer card;
};

struct closed_window {
    struct window window;
    struct legend legend;
    struct closed_window *prev, *next;
};

/* Of a whole list. */
void closed_windows_free(struct closed_window *list);

/* What assays share. */
struct assay_ground {
    struct map gauges;            /* by id */
    struct closed_window *closed; /* oldest first */
};

/* Opens it if there is none. */
struct gauge *assay_ground_gauge(struct assay_ground *ground, uint64_t id);
/* The same, and chains it. */
struct gauge *assay_ground_gauge_for(struct assay_ground *ground, struct subject subject);
/* Puts a gauge in the chain of its stream, unless it is there. */
void assay_ground_chain(struct assay_ground *ground, struct gauge *gauge);

struct assay {
    struct assay_ground *ground;
    struct charter charter;   /* held, as is the next */
    struct charter successor; /* which takes over at `succeeds_at` */
    int64_t succeeds_at;      /* or NEVER */
    struct roll *rolls;       /* for each stream; NULL until it has begun */
    bool is_running;
    bool is_saved, is_charter_saved;
    size_t appointment; /* its place in the board's diary */

    struct schedule schedule;
    int64_t closed_windows;
    bool window_has_time;
    /* Readings as the count, and bytes as the total. What the consumer cannot see yet, in a
     * suspension or an open bucket, is withheld. */
    struct sum usage, usage_withheld, usage_mark;
    struct showcase showcase; /* of an offer */
};

/* `assay` is zeroed. */
void assay_open(struct assay *assay, struct assay_ground *ground, const struct charter *charter);
void assay_close(struct assay *assay);
/* Takes note of its document as it is now. */
void assay_follow(struct assay *assay, const struct charter *charter);

/* The one that it was last told of. */
const struct charter *assay_latest(const struct assay *assay);
/* Whether one of its streams is, or was while it covered that. */
bool assay_is_personal(const struct assay *assay);
/* For closed windows. Free it. */
struct legend assay_legend(const struct assay *assay);

/* When it next has something to do, or NEVER. */
int64_t assay_due(const struct assay *assay);
/* Does all that is due up to `now`. Every message that arrived before that has been counted. */
void assay_advance(struct assay *assay, int64_t now);

struct assay_reading {
    struct legend legend;
    struct buffer total;  /* a card, which takes in the open window */
    struct window latest; /* the open one; or just the number that the next would have */
    bool is_open;
};

/* It is not due at `now`. */
void assay_read(const struct assay *assay, int64_t now, struct assay_reading *reading);
void assay_reading_free(struct assay_reading *reading);
struct sum assay_usage(const struct assay *assay);
/* Of an offer that is not due at `now`: brings its showcase up to date, if that is allowed. */
void assay_glimpse(struct assay *assay, int64_t now);

/* Only once it has begun. */
void assay_pack(struct buffer *out, const struct assay *assay);
/* Into one that was just opened with the same charter, whose rider it replaces. */
void assay_unpack(struct reader *reader, struct assay *assay);
