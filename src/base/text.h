/* UTF-8, and writing values as JSON. */
#pragma once

#include "base/buffer.h"

#define TEXT_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The length of the well-formed character that starts `text`, or 0. */
size_t text_character_length(struct slice text);
/* The same, and sets *code to the character, or to -1. */
size_t text_decode_character(struct slice text, int32_t *code);
void text_encode_character(struct buffer *out, int32_t code);
bool text_is_utf8(struct slice text);
size_t text_count_characters(struct slice text);
/* In any script. Marks count as letters: many scripts write vowels with them. */
bool text_is_letter_or_digit(int32_t code);
/* At most `limit` bytes, not cutting a character. */
struct slice text_shorten(struct slice text, size_t limit);
struct slice text_without_byte_order_mark(struct slice text);

/* In quotes and escaped, with U+FFFD for what is not UTF-8. */
void text_append_json_string(struct buffer *out, struct slice text);
void text_append_integer(struct buffer *out, int64_t value);
/* Writes value / 10^decimals, with up to 18 decimals. */
void text_append_decimal(struct buffer *out, int64_t value, int decimals);
/* A finite number, in as few digits as read back to the same value. */
void text_append_number(struct buffer *out, double value);

/* Two lower-case digits for each byte, and then a NUL. */
void text_write_hex(char *text, const unsigned char *bytes, size_t count);

/* How many edits, ignoring case, turn one short word into the other: for "did you mean". */
size_t text_distance(const char *a, const char *b);
