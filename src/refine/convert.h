/* From a JSON value to a value of a column. */
#pragma once

#include "refine/scan.h"
#include "refine/stream.h"

struct converter {
    const struct zone *zone; /* for times that name none; NULL for UTC */
    const char *time_format; /* tried first, or NULL */
    struct buffer scratch;   /* text in a result is valid until the next call */
};

/* Reads an epoch in s, ms, µs or ns, told apart by size, or a written time. */
bool convert_time(struct converter *converter, const struct token *token, int64_t *time,
                  bool *is_absolute);

/* Reads a number as it is written outside JSON: also with blanks around it, a plus, zeros in front,
 * or no digit on one side of its point. */
bool convert_written_number(struct slice text, struct token *number);
/* Whether a string stands for no value in a column of that type, as "nan" does for a number. */
bool convert_is_missing(const struct token *token, enum column_type type);

/* The type that a value at this path suggests for a new column. False if it suggests none. */
bool convert_infer_type(const struct token *token, struct slice path, enum column_type *type);
/* Whether it is a number, in quotes or not, at a path that is not named like an id. */
bool convert_may_be_quantity(const struct token *token, struct slice path);
/* Reads a string such as "05" or "+5", which inference does not take for a number. */
bool convert_padded_integer(const struct token *token, double *number);
/* For an inferred column: false unless it holds the value exactly. */
bool convert_exactly(struct converter *converter, const struct token *token, enum column_type type,
                     struct scalar *value);

enum verdict {
    VERDICT_VALID,
    VERDICT_INEXACT, /* valid, but an integer that a float would round */
    VERDICT_WRONG_TYPE,
    VERDICT_TOO_LOW,
    VERDICT_TOO_HIGH,
    VERDICT_NOT_ALLOWED,
};

/* For a declared field: checks type, range and allowed values, and then converts the unit. */
enum verdict convert_and_check(struct converter *converter, const struct token *token,
                               const struct field *field, struct scalar *value);
/* Appends, for example, `field "temp": 99 is above the maximum 60`. */
void convert_explain(struct buffer *out, const struct token *token, const struct field *field,
                     enum verdict verdict);
/* Appends a value as it was written, shortened if it is long. */
void convert_quote(struct buffer *out, const struct token *token);
