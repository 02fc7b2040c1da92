/* Finds again, from what a stream's tables hold, the defects that refining once saw. It reads only
 * JSON, so any other reject counts as unreadable. One thread, which need not be the refinery's. */
#pragma once

#include "refine/row.h"

struct rereader {
    const struct document *stream;
    const struct schema *table; /* of its readings */
    struct stream_spec spec;
    struct document declared;
    struct stream stand_in;
    struct paths paths;
    struct row_builder builder;
    struct batch row;
    struct buffer device;
};

/* It looks only for the fields of `wanted`. All must outlive it, and it must not move. */
void rereader_open(struct rereader *rereader, const struct document *stream,
                   const struct schema *table, const struct stream_spec *wanted);
void rereader_close(struct rereader *rereader);

/* Whether a reject on this topic was posted. Sets `device` to the one that the post named, if any.
 */
bool reread_posted_device(const struct document *stream, struct slice topic, struct buffer *device);

/* Adds a row of the table of rejects. */
void rereader_add_reject(struct rereader *rereader, const struct batch *rejects, size_t row,
                         struct defects *defects);
/* Adds the blanks of a reading, whose values are in its _extra. */
void rereader_add_blanks(struct rereader *rereader, const struct batch *readings, size_t row,
                         struct defects *defects);
