/* The frames that the hub and a worker exchange over a socket. One query goes:
 *
 *   hub     QUERY
 *   worker  any number of SCAN, each answered by FILES, BUCKETS or SCENE, some ROWS and END; of
 *           BORROW, each answered by LOAN; and of DATA
 *   worker  DONE or FAILED
 */
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "lake/part.h"

/* The worker's end of the socket. */
#define CHANNEL_DESCRIPTOR 3

enum frame_type {
    /* Format, SQL, each table's name, size and columns, the caller, and whether to borrow files. */
    FRAME_QUERY = 1,
    FRAME_SCAN,    /* table, condition, and the places of the wanted columns */
    FRAME_FILES,   /* the folder, and the files that may hold such rows */
    FRAME_BUCKETS, /* for a rollup, in place of that: see buckets.h */
    FRAME_SCENE,   /* for a view's table, in place of either: see view_scan.h */
    FRAME_ROWS,    /* the wanted columns of one chunk of the tail */
    FRAME_END,
    FRAME_BORROW, /* the numbers of loans that have ended, and the paths of files: see loans.h */
    FRAME_LOAN,   /* its number, or zero for a failure, and how many of those files it has */
    FRAME_DATA,   /* more of the result */
    FRAME_DONE,   /* whether the worker can take another query */
    FRAME_FAILED, /* the same, an error code and a message */
};

struct channel {
    int socket;
    int asker;        /* a socket whose closing ends a long wait, or -1 */
    int64_t deadline; /* by the steady clock */
    size_t frame_max;
    struct buffer frame; /* the last that was received */
};

/* ERROR_BUSY means that the deadline has passed, ERROR_INVALID that the asker has hung up, and
 * ERROR_IO that the other end is gone. */

int channel_send(struct channel *channel, enum frame_type type, struct slice body,
                 struct error *err);
/* Returns the frame's type, or -1. *body is valid until the next call. */
int channel_receive(struct channel *channel, struct reader *body, struct error *err);

/* A schema is the number of its columns as a varint, and then each of those. */
void channel_write_column(struct buffer *out, const struct column *column);
void channel_write_schema(struct buffer *out, const struct schema *schema);
struct schema *channel_read_schema(struct reader *body);

/* What a sweep needs to know of a file. */
void channel_write_file(struct buffer *out, const struct lake_file *file);
struct lake_file *channel_read_file(struct reader *body);

/* The body of a ROWS frame. Column i of what is read is columns[i] of what was written. */
void channel_write_rows(struct buffer *out, const struct batch *batch, const size_t *columns,
                        size_t column_count);
void channel_read_rows(struct reader *body, size_t column_count, struct batch *batch);
