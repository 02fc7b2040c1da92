#include "lake/fingerprint.h"

#include "reading/schema.h"

#include <ctype.h>

static bool is_separator(char byte)
{
    return byte == ',' || byte == ':' || isspace((unsigned char)byte);
}

/* Moves to the next value. False, and past the bracket, where a container ends instead. */
static bool has_value(struct slice *json)
{
    while (json->length > 0 && is_separator(json->data[0]))
        *json = slice_after(*json, 1);
    if (json->length == 0)
        return false;
    bool closes = json->data[0] == '}' || json->data[0] == ']';
    *json = slice_after(*json, closes);
    return !closes;
}

static XXH128_hash_t hash_scalar(struct slice *json)
{
    const char *text = json->data;
    bool in_string = false;
    size_t length = 0;
    for (; length < json->length; length++) {
        if (!in_string &&
            (is_separator(text[length]) || text[length] == '}' || text[length] == ']'))
            break;
        in_string ^= text[length] == '"';
        length += text[length] == '\\' && length + 1 < json->length;
    }
    *json = slice_after(*json, length);
    return XXH3_128bits(text, length);
}

/* White space and the order of an object's members are spelling, not values. The text was checked
 * on its way in, which bounds the recursion. */
static XXH128_hash_t hash_json(struct slice *json)
{
    char opener = json->data[0];
    if (opener != '{' && opener != '[')
        return hash_scalar(json);
    *json = slice_after(*json, 1);
    XXH128_hash_t sum = {(uint64_t)opener, 0};
    for (uint64_t index = 0; has_value(json); index++) {
        XXH128_hash_t member[2] = {{index, 0}};
        if (opener == '{')
            member[0] = hash_scalar(json);
        if (has_value(json))
            member[1] = hash_json(json);
        XXH128_hash_t hash = XXH3_128bits(member, sizeof member);
        sum.low64 += hash.low64;
        sum.high64 += hash.high64;
    }
    return sum;
}

XXH128_hash_t fingerprint_reading(const struct batch *batch, size_t row, struct buffer *scratch)
{
    scratch->length = 0;
    for (size_t i = 0; i < batch->column_count; i++) {
        if (i == READING_RECEIVED || i == READING_POSITION || !batch_has(batch, i, row))
            continue;
        buffer_append_varint(scratch, i);
        if (i == READING_EXTRA) {
            struct slice json = batch_text(batch, i, row);
            XXH128_hash_t hash = has_value(&json) ? hash_json(&json) : (XXH128_hash_t){0};
            buffer_append(scratch, &hash, sizeof hash);
        } else if (batch->columns[i].is_text) {
            buffer_append_sized(scratch, batch_text(batch, i, row));
        } else {
            buffer_append(scratch, &batch->columns[i].cells[row], sizeof(union cell));
        }
    }
    return XXH3_128bits(scratch->data, scratch->length);
}
