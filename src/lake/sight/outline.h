/* Where each device's rows lie in a file of readings, and between which times. A lens can judge the
 * file by that alone, which spares decoding `ts` and `device`: they take three times as long as a
 * column of values. Private to src/lake/sight. */
#pragma once

#include "access/lens.h"
#include "lake/readback.h"

/* An outline has a row for each stretch of the file's rows, in the file's order. */
enum {
    OUTLINE_OLDEST,
    OUTLINE_NEWEST,
    OUTLINE_DEVICE,
    OUTLINE_ROWS,
};

/* Reads one of the source's files. A stretch ends with its device's rows, where the lens starts to
 * judge otherwise, and where one of `earlier` did, if that is given. Blocks. */
struct lake_chunk *outline_read(struct lake_reader *reader, const struct lake_snapshot *source,
                                size_t file, const struct lens *lens,
                                const struct lake_chunk *earlier, struct error *err);
