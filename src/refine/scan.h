/* A JSON scanner for the hot path: one pass, no allocation, and tokens that point into the input.
 * The caller pulls values in the order in which they stand. It keeps to RFC 8259, except that it
 * reads nan, inf and infinity, as printf and Python write them, as a kind of null. */
#pragma once

#include "base/buffer.h"

#define SCAN_DEPTH_MAX 32

enum token_kind {
    TOKEN_NULL,
    TOKEN_BOOL,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_ARRAY,
    TOKEN_OBJECT,
};

struct token {
    enum token_kind kind;
    struct slice raw; /* as written; of an array or object, only the bracket until scan_skip */
    bool has_escapes;
    bool is_integer; /* written with no fraction or exponent */
    bool fits;       /* it is an integer, and `integer` holds it */
    int64_t integer; /* also 0 or 1 for a boolean */
    double real;     /* the nearest; infinite if the number is too large */
};

struct scan {
    const char *start, *at, *end;
    const char *problem; /* once set, `at` is where it is, and every call is false */
    int depth;
    bool just_opened;
    bool has_met_nan;
};

static inline struct scan scan_begin(struct slice text)
{
    return (struct scan){.start = text.data, .at = text.data, .end = text.data + text.length};
}

static inline bool token_is_nan(const struct token *token)
{
    return token->kind == TOKEN_NULL && !slice_equal(token->raw, SLICE("null"));
}

/* Reads a scalar, or enters an array or object. */
bool scan_value(struct scan *scan, struct token *token);
/* In an object, reads the next key; its value follows. False after the last, or on a problem. */
bool scan_member(struct scan *scan, struct token *key);
/* In an array, whether another value follows. */
bool scan_item(struct scan *scan);
/* Checks and leaves the array or object that `token` entered. It does nothing for a scalar. */
bool scan_skip(struct scan *scan, struct token *token);
/* Read the next item or member, without entering it. */
bool scan_whole_item(struct scan *scan, struct token *value);
bool scan_whole_member(struct scan *scan, struct token *key, struct token *value);
/* Requires that only white space is left. */
bool scan_finish(struct scan *scan);
/* Reads a text that is exactly one value. */
bool scan_whole(struct scan *scan, struct token *token);

/* Reads a text that is exactly one value, and neither an array nor an object. */
bool scan_scalar(struct slice text, struct token *token);

/* Appends why a payload's scan has failed. */
void scan_explain(const struct scan *scan, struct buffer *out);
/* Appends what has been scanned, with null for each nan, so that it is JSON to any reader. */
void scan_append_strictly(struct buffer *out, struct slice json);
/* For the inside of a string that has been scanned. */
struct slice scan_unescape(struct slice text, struct buffer *scratch);

/* What stands between a string's quotes. */
static inline struct slice token_unquoted(const struct token *string)
{
    return (struct slice){string->raw.data + 1, string->raw.length - 2};
}

/* A string's text. It is put in `scratch` only if it has escapes. */
static inline struct slice scan_text(const struct token *token, struct buffer *scratch)
{
    return token->has_escapes ? scan_unescape(token_unquoted(token), scratch)
                              : token_unquoted(token);
}
