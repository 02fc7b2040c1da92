/* The board in the catalogue, and the windows that have closed. Each save is the whole board at one
 * moment. docs/storage-format.md explains the tables. Calls that take the database block. */
#pragma once

#include "contract/courier.h"
#include "contract/quality/purge.h"

/* What has changed since the last save, copied, so that the board can go on meanwhile. */
struct trail_changes;

/* NULL if nothing has. The board now counts as saved. */
struct trail_changes *trail_take_changes(struct board *board);
/* Frees them. If they were not saved, the board has them to save again. */
void trail_end_changes(struct board *board, struct trail_changes *changes, bool were_saved);
/* Also sends a notice of each window in which a promise was broken. */
int trail_save(struct database *database, struct courier *courier, struct trail_changes *changes,
               struct error *err);

/* Into an empty board. */
int trail_load(struct database *database, const struct snapshot *snapshot, struct board *board,
               struct error *err);

struct trail_range {
    uint64_t contract;
    int64_t before_number;
    int64_t from, until; /* which a window must overlap */
    size_t limit;
};

/* Zero it before use. */
struct trail_page {
    struct window *windows; /* newest first */
    size_t count, capacity;
    size_t bytes;
    bool has_earlier;
};

/* Begins a page with the windows that could not be saved, and leaves in `range` what lies before
 * them. No save may be under way. */
void trail_read_unsaved(const struct board *board, struct trail_range *range,
                        struct trail_page *page);
/* The newest that are in the range: fewer than its limit if they are large. Free the page whatever
 * the result. */
int trail_read(struct database *database, const struct trail_range *range, struct trail_page *page,
               struct error *err);
void trail_page_free(struct trail_page *page);

/* As monitor_violations: those that the contract's legend clears. */
json_t *trail_violations(struct database *database, uint64_t contract, const struct legend *legend,
                         int64_t from, int64_t until, int64_t *count, struct error *err);

/* Takes what the purge hits out of an agreed contract's windows, violations and statements, all at
 * once, and adds to its figures. */
int trail_erase(struct database *database, const struct document *contract, struct purge *purge,
                struct error *err);
