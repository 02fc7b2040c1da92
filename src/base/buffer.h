/* Bytes that grow. A zeroed buffer is empty; setting `length` back keeps the memory. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <stdint.h>

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

void buffer_grow(struct buffer *buffer, size_t extra);
/* Leaves it empty and usable. */
void buffer_free(struct buffer *buffer);

/* Where `extra` more bytes may be written. The caller then adds to `length`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (!buffer->data || buffer->capacity - buffer->length < extra)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->length;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t length)
{
    if (length == 0)
        return;
    memcpy(buffer_reserve(buffer, length), data, length);
    buffer->length += length;
}

static inline void buffer_append_slice(struct buffer *buffer, struct slice slice)
{
    buffer_append(buffer, slice.data, slice.length);
}

static inline void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_append_byte(struct buffer *buffer, uint8_t byte)
{
    *buffer_reserve(buffer, 1) = (char)byte;
    buffer->length++;
}

/* Seven bits a byte, lowest first; the top bit says that more follow. */
static inline void buffer_append_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t *at = (uint8_t *)buffer_reserve(buffer, 10);
    size_t count = 0;
    for (; value >= 0x80; value >>= 7)
        at[count++] = (uint8_t)(value | 0x80);
    at[count++] = (uint8_t)value;
    buffer->length += count;
}

/* The length as a varint, then the bytes. */
static inline void buffer_append_sized(struct buffer *buffer, struct slice slice)
{
    buffer_append_varint(buffer, slice.length);
    buffer_append_slice(buffer, slice);
}

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return (struct slice){buffer->data ? buffer->data : "", buffer->length};
}

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* With each `quote` doubled: the inside of a SQL string or name, or of a CSV cell. */
void buffer_append_doubling(struct buffer *buffer, struct slice text, char quote);
/* The same, between two of them. */
void buffer_append_quoted(struct buffer *buffer, struct slice text, char quote);
/* Drops the first `count` bytes. */
void buffer_consume(struct buffer *buffer, size_t count);
/* The contents with a NUL after them, valid until the next change. */
char *buffer_text(struct buffer *buffer);
