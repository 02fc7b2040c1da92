/* One pass over a table, through a lens. Private to src/lake/sight. */
#pragma once

#include "access/lens.h"
#include "lake/sight/stroll.h"

enum passage_order {
    PASSAGE_AS_STORED, /* which is the quickest */
    PASSAGE_DISGUISED, /* the same, but each file's devices go by their pseudonyms */
    PASSAGE_BY_TIME,   /* in slices of time, as a sweep's */
    PASSAGE_SORTED,    /* and each of those by device as shown, time and position */
};

/* All that it points to must outlive the passage. */
struct passage_plan {
    struct lake_reader *reader;
    const struct view *view;
    const struct lake_snapshot *source;
    const bool *wanted;   /* by the view's columns */
    struct slice devices; /* as in struct sight_request */
    int64_t from, until;
    size_t weight;
    enum passage_order order;
};

/* It must not move. A zeroed one can be closed. */
struct passage {
    struct lens lens;
    enum passage_order order;
    const bool *wanted;
    bool *columns; /* of the table's, those that are read */
    struct buffer where;
    struct sweep sweep; /* which reads the slices, if they are of time; or else */
    struct stroll stroll;
    const struct batch *slice;
    uint32_t *admitted; /* of the slice's rows, in the order in which they are handed out */
    size_t count, next;
    struct batch piece;
};

void passage_open(struct passage *passage, const struct passage_plan *plan);
void passage_close(struct passage *passage);

/* Returns 1 with a slice, which may show nothing, 0 at the end, or -1. Blocks. */
int passage_next_slice(struct passage *passage, struct error *err);
/* Puts more of the slice's visible rows in `piece`. False if there are no more. */
bool passage_next_piece(struct passage *passage);
/* Both in one: returns 1 with a piece. */
int passage_next(struct passage *passage, struct error *err);
