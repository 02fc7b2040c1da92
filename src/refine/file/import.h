/* From a file to readings for a stream, as JSON that states its time and device. Opening reads
 * the whole file once, so that whatever is ambiguous stops it before anything is stored. */
#pragma once

#include "refine/file/inlet.h"
#include "refine/file/options.h"

#include <jansson.h>

struct import;

/* `stream` is its document with its status, or NULL if it is absent. It and the checked `options`
 * must outlive the import. ERROR_NOT_FOUND means that the file has no rows. */
struct import *import_open(struct inlet_input input, const struct import_options *options,
                           const json_t *stream, struct error *err);
void import_close(struct import *import);

/* The document to apply before the readings are posted, given the stream as it now is; or NULL. */
json_t *import_declaration(const struct import *import, const json_t *stream);

enum import_row_kind {
    IMPORT_READING,
    IMPORT_REMARK, /* a title, comment, footer or the like */
    IMPORT_UNREADABLE,
};

/* Valid until the next row is read. */
struct import_row {
    enum import_row_kind kind;
    uint64_t line;   /* in Parquet, the row's number */
    uint64_t record; /* from 1, where lines are not enough to find a row; else 0 */
    struct slice json;
    /* A remark's text, why a row is unreadable, or what is odd about a reading, if anything is. */
    struct slice note;
};

/* Returns 1 with a row, 0 at the end, or -1. */
int import_next(struct import *import, struct import_row *row, struct error *err);

/* These are in words for the user, and hold the file's own text: see to control characters. */

/* "line", or "row". */
const char *import_line_word(const struct import *import);
/* What was understood, a line at a time. */
void import_describe(const struct import *import, struct buffer *out);
/* One of those lines: returns its name, such as "format", or NULL after the last. Its words replace
 * what is in `out`, and are none if it does not apply. */
const char *import_describe_aspect(const struct import *import, size_t index, struct buffer *out);
/* What the user should look at, a line at a time. */
void import_warn(const struct import *import, struct buffer *out);

struct import_column {
    const char *heading;
    const char *use; /* a field's name, or in brackets what else becomes of it */
    const char *key; /* of its values in a row's JSON, or NULL */
    const char *type, *unit;
    uint64_t missing;
};

/* False after the last. */
bool import_describe_column(const struct import *import, size_t index,
                            struct import_column *column);
