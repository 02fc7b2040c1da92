/* A run of bytes that someone else owns. It need not end in NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct slice {
    const char *data;
    size_t length;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})
/* The arguments for "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).length, (slice).data ? (slice).data : ""

static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static inline struct slice slice_between(const char *start, const char *end)
{
    return (struct slice){start, (size_t)(end - start)};
}

static inline struct slice slice_after(struct slice slice, size_t count)
{
    return (struct slice){slice.data + count, slice.length - count};
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool slice_is(struct slice slice, const char *text)
{
    return slice_equal(slice, slice_of(text));
}

static inline bool slice_starts_with(struct slice slice, struct slice prefix)
{
    return slice.length >= prefix.length &&
           slice_equal((struct slice){slice.data, prefix.length}, prefix);
}

static inline bool slice_contains(struct slice slice, char byte)
{
    return slice.length > 0 && memchr(slice.data, byte, slice.length) != NULL;
}

/* Orders by unsigned bytes, as SQL does. */
int slice_compare(struct slice a, struct slice b);
bool slice_is_any_case(struct slice slice, const char *text);
/* Without ASCII white space at either end. */
struct slice slice_trim(struct slice slice);
/* A copy that ends in NUL, for free(). */
char *slice_copy(struct slice slice);

/* Moves what stands before the next `separator` from *rest to *part. "a/" has the parts "a" and
 * "", and after the last of them rest->data is NULL and the result is false. */
bool slice_split(struct slice *rest, char separator, struct slice *part);
