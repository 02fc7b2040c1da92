/* DuckDB has many types. Those that tables have are written in C. It is asked to turn a column of
 * any other into text or a time, so that only quoting is left to do. */
#pragma once

#include "base/buffer.h"

#include <duckdb.h>

enum form {
    FORM_TEXT,    /* a string that a user may have written */
    FORM_WRITTEN, /* an interval, as DuckDB writes it */
    FORM_LITERAL, /* a number, as DuckDB writes it */
    FORM_JSON,
    FORM_TIME,    /* a TIMESTAMPTZ */
    FORM_REAL,    /* a DOUBLE */
    FORM_INTEGER, /* a BIGINT */
    FORM_BOOLEAN,
};

/* The type that a column in this form has. */
duckdb_type form_type(enum form form);
/* Whether a column of this type is in its form as it stands. */
bool form_is_ready(duckdb_logical_type type);
/* What results call the type; NULL if it is an uncommon one, which DuckDB must be asked to name. */
const char *form_type_name(duckdb_logical_type type);

/* Appends the expression that turns `subject`, of the given type, into its form. */
enum form form_write(struct buffer *sql, const char *subject, duckdb_logical_type type);
