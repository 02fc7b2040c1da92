/* A sweep of a table through a lens. Private to src/lake/sight. */
#pragma once

#include "access/lens.h"
#include "lake/sweep.h"

/* All that it points to must outlive the passage. */
struct passage_plan {
    struct lake_reader *reader;
    const struct view *view;
    const struct lake_snapshot *source;
    const bool *wanted;   /* by the view's columns */
    struct slice devices; /* as in struct sight_request */
    int64_t from, until;
    size_t weight;
    bool is_sorted; /* each slice, by device as shown, time and position */
};

/* It must not move. A zeroed one can be closed. */
struct passage {
    struct lens lens;
    struct sweep sweep;
    bool *columns;
    struct buffer where;
    bool is_sorted;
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

/* Appends, as for `devices`, the real names of those of the slice's that are shown as in `shown`.
 */
void passage_find_devices(struct passage *passage, const struct map *shown, struct buffer *out);
