#include "objects/search/term.h"

#define SIGN_BIT (UINT64_C(1) << 63)

static void append_bits(struct buffer *out, enum term_tag tag, uint64_t bits)
{
    buffer_append_byte(out, tag);
    for (int shift = 56; shift >= 0; shift -= 8)
        buffer_append_byte(out, (uint8_t)(bits >> shift));
}

static void append_number(struct buffer *out, double number)
{
    uint64_t bits = 0; /* for both zeros */
    if (number != 0)
        memcpy(&bits, &number, sizeof bits);
    append_bits(out, TERM_NUMBER, bits & SIGN_BIT ? ~bits : bits | SIGN_BIT);
}

struct grid_place term_place(struct point point)
{
    return (struct grid_place){(uint32_t)((point.lat + 90) / 180 * UINT32_MAX),
                               (uint32_t)((point.lon + 180) / 360 * UINT32_MAX)};
}

void term_append_place(struct buffer *out, struct grid_place place)
{
    uint64_t bits = 0;
    for (int bit = 31; bit >= 0; bit--)
        bits = bits << 2 | (place.row >> bit & 1) << 1 | (place.column >> bit & 1);
    append_bits(out, TERM_POSITION, bits);
}

void term_append(struct buffer *out, const struct datum *datum)
{
    const struct expr_value *value = &datum->value;
    if (datum->is_position) {
        term_append_place(out, term_place(datum->position));
    } else if (value->type == EXPR_TEXT) {
        buffer_append_byte(out, TERM_TEXT);
        buffer_append_slice(out, value->text);
    } else if (value->type == EXPR_TIME) {
        append_bits(out, TERM_TIME, (uint64_t)value->integer ^ SIGN_BIT);
    } else {
        append_number(out, value->type == EXPR_INT ? (double)value->integer : value->real);
    }
}
