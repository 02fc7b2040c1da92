/* A value as the index keeps it: bytes that sort as the values do, with each type apart. These
 * bytes are on disk. */
#pragma once

#include "base/buffer.h"
#include "expr/datum.h"

/* The first byte. Text follows it as it is, and the others as eight bytes. */
enum term_tag {
    TERM_NUMBER = 1,
    TERM_TIME,
    TERM_TEXT,
    TERM_POSITION,
};

/* Of a datum that is not absent. A whole number is rounded to a double. */
void term_append(struct buffer *out, const struct datum *datum);

/* A place on a grid of 2^32 by 2^32 over the Earth. */
struct grid_place {
    uint32_t row, column;
};

struct grid_place term_place(struct point point);
/* With the bits of the row and the column in turn, so that each square of the grid whose side is a
 * power of two is one run of terms, from its south-west corner to its north-east. */
void term_append_place(struct buffer *out, struct grid_place place);
