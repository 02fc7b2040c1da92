/* DuckDB has many types. It is asked to turn each column of a result into text or a time, so that
 * only quoting is left to do in C. */
#pragma once

#include "base/buffer.h"

#include <duckdb.h>

enum form {
    FORM_TEXT,    /* a string that a user may have written */
    FORM_WRITTEN, /* an interval, as DuckDB writes it */
    FORM_LITERAL, /* a number or boolean */
    FORM_TIME,    /* stays a TIMESTAMPTZ */
    FORM_JSON,
};

/* Appends the expression that turns `subject`, of the given type, into its form. */
enum form form_write(struct buffer *sql, const char *subject, duckdb_logical_type type);
