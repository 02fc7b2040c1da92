/* The reading in hand, as row.c, which reads its values, shares it with row_identity.c, which
 * settles its time and device, and row_defects.c. */
#pragma once

#include "refine/row.h"

#define ROW_NO_RANK UINT8_MAX

struct row {
    struct row_builder *builder;
    struct paths *paths;
    const struct stream_spec *spec;
    const struct row_origin *origin;
    struct batch *batch;
    struct slice json;
    struct scan scan;
    struct path_use **guess;
    int64_t time;
    const char *stated_time, *stated_device; /* where the values of _ts and _device stand */
    unsigned device_parts;                   /* a bit for each of the builder's that is set */
    bool has_time;
    bool infers;         /* at this place in the reading */
    bool is_surveyed;    /* the whole of the JSON has been looked at */
    bool is_description; /* which that showed */
    bool is_outranked;   /* a value was taken before a better one turned up */
    bool has_ranks;      /* a column may have several sources */
    bool must_learn;
};

/* Where to write one more reason for rejecting it, or NULL if there are enough. */
struct buffer *row_next_reason(struct row *row);

/* Whether no source of the column that comes before `rank` has been met. */
static inline bool row_ranks_first(struct row *row, size_t column, uint8_t rank)
{
    if (!row->has_ranks)
        return true;
    uint8_t *best = &row->builder->best_ranks[column];
    if (rank > *best)
        return false;
    row->is_outranked |= rank < *best && *best != ROW_NO_RANK;
    *best = rank;
    return true;
}

/* Reads _ts and _device, which come before all other keys, wherever they stand. */
void row_read_stated(struct row *row);
/* Each says whether the value has found its place. */
bool row_take_time(struct row *row, const struct path_use *use, const struct token *value);
bool row_take_device(struct row *row, const struct path_use *use, const struct token *value);
/* After the last value: sets the two columns, or a reason. */
void row_settle_identity(struct row *row);
/* Follows that, for a reading that is otherwise to be kept. */
void row_count_device(struct row *row);

void row_note_misfit(struct row *row, int column);
/* Before a rejected reading's row is dropped. */
void row_keep_remains(struct row *row);
