/* From a JSON value to a value of a column. */
#pragma once

#include "refine/scan.h"
#include "refine/stream.h"

struct converter {
    const struct zone *zone; /* for times that name none; NULL for UTC */
    struct buffer scratch;   /* text in a result is valid until the next call */
};

/* Reads an epoch in s, ms, µs or ns, told apart by size, or a written time. */
bool convert_time(struct converter *converter, const struct token *token, int64_t *time,
                  bool *is_absolute);

/* The type that a value suggests for a new column. False if none would hold it. */
bool convert_infer_type(const struct token *token, enum column_type *type);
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

/* For a declared field: converts, and checks type, range and allowed values. */
enum verdict convert_and_check(struct converter *converter, const struct token *token,
                               const struct field *field, struct scalar *value);
/* Appends, for example, `field "temp": 99 is above the maximum 60`. */
void convert_explain(struct buffer *out, const struct token *token, const struct field *field,
                     enum verdict verdict);
/* Appends a value as it was written, shortened if it is long. */
void convert_quote(struct buffer *out, const struct token *token);
