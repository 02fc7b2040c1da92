#include "base/buffer.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_grow(struct buffer *buffer, size_t extra)
{
    size_t needed = MAX(buffer->length + extra, 64);
    buffer->data = memory_grow(buffer->data, &buffer->capacity, needed, 1);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t room = 128;;) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(buffer_reserve(buffer, room), room, format, arguments);
        va_end(arguments);
        if (length < 0)
            return;
        if ((size_t)length < room) {
            buffer->length += (size_t)length;
            return;
        }
        room = (size_t)length + 1;
    }
}

void buffer_append_doubling(struct buffer *buffer, struct slice text, char quote)
{
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == quote)
            buffer_append_byte(buffer, quote);
        buffer_append_byte(buffer, text.data[i]);
    }
}

void buffer_append_quoted(struct buffer *buffer, struct slice text, char quote)
{
    buffer_append_byte(buffer, quote);
    buffer_append_doubling(buffer, text, quote);
    buffer_append_byte(buffer, quote);
}

void buffer_consume(struct buffer *buffer, size_t count)
{
    buffer->length -= count;
    if (count > 0 && buffer->length > 0)
        memmove(buffer->data, buffer->data + count, buffer->length);
}

char *buffer_text(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}
