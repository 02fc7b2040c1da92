/* All gauges and assays. It is given documents, messages and the time, and makes no system calls.
 * Not thread-safe. */
#pragma once

#include "contract/quality/assay.h"

struct dropped {
    uint64_t id; /* of an assay's document, or of a gauge */
    bool is_gauge;
};

struct appointment {
    int64_t due;
    struct assay *assay;
};

/* A zeroed board is empty. */
struct board {
    struct assay_ground ground;
    struct map assays;         /* by their documents' ids */
    size_t rows;               /* see room.h */
    int64_t due;               /* no assay is before this */
    struct appointment *diary; /* one for each assay, and quicker to search than they are */
    size_t diary_count, diary_capacity;
    log_position position;  /* all before this has been observed */
    uint64_t grants_serial; /* changes whenever anyone's grants may have */
    int64_t followed_at;
    struct dropped *dropped; /* since the last save */
    size_t dropped_count, dropped_capacity;
};

void board_free(struct board *board);

/* NULL if there is none. */
struct assay *board_find(const struct board *board, uint64_t id);
/* Opens an assay, or tells it of a change. */
struct assay *board_put(struct board *board, uint64_t id, const struct charter *charter);
/* Does that for each contract and offer that has changed, and drops what is no longer wanted.
 * `before` is what it last followed, or NULL. */
void board_follow(struct board *board, const struct snapshot *before, const struct snapshot *after,
                  int64_t now);
/* Gives the assay's gauges their grants. Following does that only for those that still measure, so
 * this goes before reading one. `snapshot` is what it last followed. */
void board_grant(struct board *board, const struct assay *assay, const struct snapshot *snapshot);

/* Every message that arrived before `now` has been observed. */
void board_advance(struct board *board, int64_t now);
/* Counts messages, and advances to each one's arrival first. `model` gives the intake's `now` and
 * `is_stored`.
 */
void board_observe(struct board *board, const struct observation *streams, size_t count,
                   struct gauge_intake model);
