#include "compute/rule/trail.h"

#include "base/memory.h"

#include <math.h>

/* What the allocator takes for each text. */
#define TEXT_OVERHEAD 24

static struct footprint *footprint_at(const struct trail *trail, uint32_t index)
{
    return ring_at(&trail->footprints, sizeof(struct footprint), index);
}

const struct footprint *trail_oldest(const struct trail *trail)
{
    return footprint_at(trail, 0);
}

const struct footprint *trail_newest(const struct trail *trail)
{
    return footprint_at(trail, trail->footprints.count - 1);
}

enum expr_type trail_type(const struct trail *trail)
{
    return trail->footprints.count > 0 ? trail_oldest(trail)->value.type : EXPR_NULL;
}

static size_t text_bytes(const struct expr_value *value)
{
    return value->type == EXPR_TEXT ? TEXT_OVERHEAD + value->text.length : 0;
}

static void fill(struct footprint *footprint, int64_t time, const struct expr_value *value,
                 struct states *states)
{
    *footprint = (struct footprint){time, *value};
    if (value->type != EXPR_TEXT)
        return;
    footprint->value.text.data = slice_copy(value->text);
    states_account(states, (ptrdiff_t)text_bytes(value));
}

static void release(struct footprint *footprint, struct states *states)
{
    if (footprint->value.type != EXPR_TEXT)
        return;
    states_account(states, -(ptrdiff_t)text_bytes(&footprint->value));
    free((char *)footprint->value.text.data);
}

static void forget_oldest(struct trail *trail, struct states *states)
{
    release(footprint_at(trail, 0), states);
    ring_pop(&trail->footprints, sizeof(struct footprint), states);
}

void trail_slide(struct trail *trail, struct span span, int64_t now, struct states *states)
{
    while (trail->footprints.count > 0 && span_has_passed(span, trail_oldest(trail)->time, now))
        forget_oldest(trail, states);
}

/* Only the first of a pane can become the oldest, so another is kept only while it is the newest.
 */
static bool is_newest_spare(const struct trail *trail, struct span span)
{
    uint32_t count = trail->footprints.count;
    return count >= 2 && span_merges(span, count, footprint_at(trail, count - 2)->time,
                                     trail_newest(trail)->time);
}

bool trail_add(struct trail *trail, struct span span, int64_t time, const struct expr_value *value,
               struct states *states)
{
    struct ring *footprints = &trail->footprints;
    if (footprints->count > 0 && trail_type(trail) != value->type)
        trail_clear(trail, states);
    if (footprints->count > 0)
        time = MAX(time, trail_newest(trail)->time);
    if (span.is_count && footprints->count >= span.length)
        forget_oldest(trail, states);
    else if (is_newest_spare(trail, span))
        release(footprint_at(trail, --footprints->count), states);
    if (!ring_has_room(footprints, sizeof(struct footprint), states) ||
        (value->type == EXPR_TEXT && !states_have_room(states, text_bytes(value))))
        return false;
    fill(ring_push(footprints, sizeof(struct footprint), states), time, value, states);
    return true;
}

void trail_clear(struct trail *trail, struct states *states)
{
    for (uint32_t i = 0; i < trail->footprints.count; i++)
        release(footprint_at(trail, i), states);
    ring_clear(&trail->footprints, sizeof(struct footprint), states);
}

/* u8      the values' type, as enum expr_type
 * then to the end, for each from the oldest:
 * varint  its time (see span_pack_time)
 * a varint length and the bytes of a text; or else an i64 or f64 */
void trail_pack(const struct trail *trail, struct buffer *out)
{
    buffer_append_byte(out, (uint8_t)trail_type(trail));
    int64_t last = TIMESTAMP_MIN;
    for (uint32_t i = 0; i < trail->footprints.count; i++) {
        const struct footprint *footprint = footprint_at(trail, i);
        span_pack_time(out, &last, footprint->time);
        if (footprint->value.type == EXPR_TEXT)
            buffer_append_sized(out, footprint->value.text);
        else
            buffer_append(out, &footprint->value.integer, sizeof footprint->value.integer);
    }
}

/* Expressions and alerts rely on these. */
static bool is_sound(const struct expr_value *value)
{
    switch (value->type) {
    case EXPR_BOOL:
        return value->integer == 0 || value->integer == 1;
    case EXPR_FLOAT:
        return isfinite(value->real);
    case EXPR_TIME:
        return value->integer >= TIMESTAMP_MIN && value->integer <= TIMESTAMP_MAX;
    default:
        return value->type != EXPR_NULL;
    }
}

void trail_unpack(struct trail *trail, struct reader *reader, struct states *states)
{
    struct expr_value value = {.type = reader_byte(reader)};
    reader->failed |= value.type > EXPR_DURATION;
    int64_t last = TIMESTAMP_MIN;
    while (reader_has_more(reader)) {
        int64_t time = span_unpack_time(reader, &last);
        if (value.type == EXPR_TEXT)
            value.text = reader_sized(reader);
        else
            reader_copy(reader, &value.integer, sizeof value.integer);
        reader->failed |= !is_sound(&value);
        fill(ring_push(&trail->footprints, sizeof(struct footprint), states), time, &value, states);
    }
}
