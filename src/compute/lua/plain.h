/* Plain data as bytes: how readings, results and states travel, and how states are saved. A value
 * is its tag, and then what the tag says. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

/* Tables within tables. */
#define PLAIN_DEPTH_MAX 32

/* These numbers are on disk. */
enum plain_tag {
    PLAIN_NIL,
    PLAIN_FALSE,
    PLAIN_TRUE,
    PLAIN_INTEGER, /* 8 bytes */
    PLAIN_FLOAT,   /* 8 bytes */
    PLAIN_TEXT,    /* its length as a varint, and its bytes */
    PLAIN_TABLE,   /* a plain_shape, each item, and then the key and the value of each pair */
    PLAIN_NAME,    /* a varint: the text at that index among an agenda's names. Never saved */
};

struct plain_shape {
    uint32_t items; /* under the keys 1, 2, 3 and so on */
    uint32_t pairs; /* the rest */
};

static inline void plain_append_word(struct buffer *out, enum plain_tag tag, const void *word)
{
    char *at = buffer_reserve(out, 1 + sizeof(uint64_t));
    *at = (char)tag;
    memcpy(at + 1, word, sizeof(uint64_t));
    out->length += 1 + sizeof(uint64_t);
}

static inline void plain_append_integer(struct buffer *out, int64_t value)
{
    plain_append_word(out, PLAIN_INTEGER, &value);
}

static inline void plain_append_float(struct buffer *out, double value)
{
    plain_append_word(out, PLAIN_FLOAT, &value);
}

static inline void plain_append_boolean(struct buffer *out, bool value)
{
    buffer_append_byte(out, value ? PLAIN_TRUE : PLAIN_FALSE);
}

static inline void plain_append_text(struct buffer *out, struct slice text)
{
    buffer_append_byte(out, PLAIN_TEXT);
    buffer_append_sized(out, text);
}

/* Returns what plain_close_table needs, once the contents have been appended. */
static inline size_t plain_open_table(struct buffer *out)
{
    plain_append_word(out, PLAIN_TABLE, &(struct plain_shape){0});
    return out->length - sizeof(struct plain_shape);
}

static inline void plain_close_table(struct buffer *out, size_t table, struct plain_shape shape)
{
    memcpy(out->data + table, &shape, sizeof shape);
}

/* Each of these reads what follows a tag. */

static inline int64_t plain_read_integer(struct reader *reader)
{
    int64_t value;
    reader_copy(reader, &value, sizeof value);
    return value;
}

static inline double plain_read_float(struct reader *reader)
{
    double value;
    reader_copy(reader, &value, sizeof value);
    return value;
}

/* It fails if the bytes that are left could not hold so much. */
static inline struct plain_shape plain_read_shape(struct reader *reader)
{
    struct plain_shape shape;
    reader_copy(reader, &shape, sizeof shape);
    reader->failed |= shape.items + 2 * (uint64_t)shape.pairs > reader->rest.length;
    return reader->failed ? (struct plain_shape){0} : shape;
}
