/* One contract's part in one stream's gauge: for each device that its view shows, where the dials
 * stood when it last looked, and what it has taken from them. It is kept packed, for there is one
 * entry for each contract and device. */
#pragma once

#include "contract/quality/gauge.h"

/* Zero it, and set the first four. */
struct roll {
    struct gauge *gauge;
    const struct view *view; /* NULL for all of the stream, and no usage */
    size_t width;
    size_t claim; /* on a gauge under a purpose: see room.h */

    struct meter *faults, *cover, *usage, *metrics[CHARTER_METRICS_MAX]; /* while it has joined */
    int64_t anchor;
    size_t known_slots; /* later ones have no entry yet */
    struct buffer entries;
};

/* What a roll takes over at an amendment. */
struct roll_heritage {
    const struct roll *roll; /* which has left */
    /* For each sum, its place in that roll, or -1. */
    int places[CHARTER_SUMS_MAX];
    bool has_same_where;
};

/* Starts to count. `heritage` may be NULL. */
void roll_begin(struct roll *roll, const struct charter *charter, struct subject subject,
                const struct roll_heritage *heritage, int64_t now);
/* Goes on counting, once it has been unpacked. */
void roll_join(struct roll *roll, const struct charter *charter, struct subject subject);
/* Stops counting, and keeps its totals. */
void roll_leave(struct roll *roll);

struct roll_turn {
    int64_t now;
    bool takes;          /* what was counted since the last turn belongs to the window */
    bool closes;         /* the window */
    bool forgets;        /* and it replaces the total, instead of adding to it */
    struct buffer *card; /* for the window that closes; or NULL */
};

void roll_turn(struct roll *roll, const struct roll_turn *turn);
/* Moves its anchor as far as it can go, so that older stretches can be dropped. */
void roll_weigh_anchor(struct roll *roll, int64_t now);
/* Adds the open window, and the total with that, to two cards, as a turn would leave them. */
void roll_read(const struct roll *roll, int64_t now, bool takes, struct buffer *open,
               struct buffer *total);
/* For each of the gauge's slots, whether the view has let a reading of it through. NULL unless the
 * view screens devices. Free it. */
bool *roll_list_seen(const struct roll *roll, bool takes);
/* The total with the open window, of all its devices together. `sums` is as wide as it is. */
void roll_sum(const struct roll *roll, int64_t now, struct sum *sums);
/* Readings as the count, and bytes as the total. Only differences mean anything. */
struct sum roll_read_usage(const struct roll *roll);

/* Forgets what it has of some slots, which its gauge has wiped. */
void roll_wipe(struct roll *roll, const bool *is_wiped);

void roll_pack(struct buffer *out, const struct roll *roll);
void roll_unpack(struct reader *reader, struct roll *roll);
