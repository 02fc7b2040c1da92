/* In hexadecimal: each part after its length, and then a hash of them all. */
#include "objects/search/cursor.h"

#include "base/memory.h"
#include "base/reader.h"
#include "base/text.h"

#include <xxhash.h>

#define PARTS_OF(cursor)                                                              \
    {                                                                                 \
        &(cursor)->source, &(cursor)->choices, &(cursor)->name, &(cursor)->mark.term, \
            &(cursor)->mark.key                                                       \
    }

void search_cursor_free(struct search_cursor *cursor)
{
    struct buffer *parts[] = PARTS_OF(cursor);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_free(parts[i]);
}

void search_cursor_write(const struct search_cursor *cursor, uint64_t question, struct buffer *out)
{
    const struct buffer *parts[] = PARTS_OF(cursor);
    struct buffer bytes = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_append_sized(&bytes, buffer_slice(parts[i]));
    buffer_append_varint(&bytes, XXH3_64bits_withSeed(bytes.data, bytes.length, question));
    text_write_hex(buffer_reserve(out, 2 * bytes.length + 1), (unsigned char *)bytes.data,
                   bytes.length);
    out->length += 2 * bytes.length;
    buffer_free(&bytes);
}

int search_cursor_read(struct search_cursor *cursor, uint64_t question, const char *text,
                       struct error *err)
{
    size_t length = strlen(text) / 2;
    char *bytes = memory_new(length + 1, 1);
    for (size_t i = 0; i < length; i++)
        bytes[i] = (char)strtol((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    struct reader reader = {.rest = {bytes, length}};
    struct buffer *parts[] = PARTS_OF(cursor);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_append_slice(parts[i], reader_sized(&reader));
    free(bytes);

    struct buffer again = {0};
    search_cursor_write(cursor, question, &again);
    bool is_sound = slice_is(buffer_slice(&again), text);
    buffer_free(&again);
    return is_sound ? 0
                    : error_set(err, ERROR_INVALID,
                                "\"after\" must be the \"next\" of a page of this same search");
}
