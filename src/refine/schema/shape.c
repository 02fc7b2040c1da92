#include "refine/schema/shape.h"

#include "base/memory.h"

#include <math.h>

void shapes_free(struct shapes *shapes)
{
    for (struct shape *shape; (shape = shapes->made);) {
        shapes->made = shape->next_made;
        json_decref(shape->values);
        map_clear(&shape->members);
        free(shape);
    }
    map_clear(&shapes->texts);
}

const char *shapes_keep_text(struct shapes *shapes, struct slice text)
{
    const void *kept = map_find(&shapes->texts, text);
    return map_key(kept ? kept : map_add(&shapes->texts, text, 1)).data;
}

int shapes_check_count(const struct shapes *shapes, struct error *err)
{
    if (shapes->count <= SHAPES_MAX)
        return 0;
    return error_set(err, ERROR_TOO_LARGE,
                     "with its references spelled out, it has more than %d parts", SHAPES_MAX);
}

struct shape *shape_new(struct shapes *shapes, enum shape_kind kind, const char *remark)
{
    struct shape *shape = memory_new(1, sizeof *shape);
    *shape = (struct shape){.kind = kind,
                            .may_be_null = kind == SHAPE_ANY,
                            .minimum = -HUGE_VAL,
                            .maximum = HUGE_VAL,
                            .remark = remark,
                            .next_made = shapes->made};
    shapes->made = shape;
    shapes->count++;
    return shape;
}

struct shape *shape_copy(struct shapes *shapes, const struct shape *shape)
{
    struct shape *copy = shape_new(shapes, SHAPE_ANY, NULL);
    struct shape *next_made = copy->next_made;
    *copy = *shape;
    copy->next_made = next_made;
    copy->values = json_copy(shape->values);
    copy->item = shape->item ? shape_copy(shapes, shape->item) : NULL;
    copy->members = (struct map){0};
    for (struct shape **member = map_first(&shape->members); member; member = map_next(member))
        shape_add_member(copy, map_key(member), shape_copy(shapes, *member));
    return copy;
}

struct shape *shape_member(const struct shape *shape, const char *key)
{
    struct shape **member = map_find(&shape->members, slice_of(key));
    return member ? *member : NULL;
}

void shape_add_member(struct shape *shape, struct slice key, struct shape *member)
{
    struct shape **known = map_find(&shape->members, key);
    if (known)
        shape_narrow(*known, member);
    else
        *(struct shape **)map_add(&shape->members, key, sizeof(struct shape *)) = member;
}

static bool lists(const json_t *values, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *each = json_array_get(values, i);
        if (json_is_number(each) && json_is_number(value)
                ? json_number_value(each) == json_number_value(value)
                : json_equal(each, value))
            return true;
    }
    return false;
}

static bool is_within(enum shape_kind inner, enum shape_kind outer)
{
    return inner == outer || inner == SHAPE_NONE || outer == SHAPE_ANY ||
           (outer == SHAPE_MIXED && inner != SHAPE_ANY) ||
           (inner == SHAPE_INT && outer == SHAPE_FLOAT) ||
           (inner == SHAPE_TIME && outer == SHAPE_TEXT);
}

static void take_notes(struct shape *shape, const struct shape *other)
{
    bool is_the_reason = other->kind == SHAPE_UNFIT;
    shape->remark = shape->remark && !is_the_reason ? shape->remark : other->remark;
    shape->unit = shape->unit ? shape->unit : other->unit;
    shape->unchecked = shape->unchecked ? shape->unchecked : other->unchecked;
    shape->is_part_of_time |= other->is_part_of_time;
}

void shape_narrow(struct shape *shape, struct shape *other)
{
    take_notes(shape, other);
    if (other->kind == SHAPE_UNFIT || is_within(other->kind, shape->kind))
        shape->kind = other->kind;
    else if (shape->kind != SHAPE_UNFIT && !is_within(shape->kind, other->kind))
        shape->kind = SHAPE_NONE;
    shape->may_be_null &= other->may_be_null;
    shape->is_required |= other->is_required;
    shape->minimum = MAX(shape->minimum, other->minimum);
    shape->maximum = MIN(shape->maximum, other->maximum);
    for (size_t i = other->values ? json_array_size(shape->values) : 0; i-- > 0;)
        if (!lists(other->values, json_array_get(shape->values, i)))
            json_array_remove(shape->values, i);
    shape->values = shape->values ? shape->values : json_incref(other->values);
    for (struct shape **member = map_first(&other->members); member; member = map_next(member))
        shape_add_member(shape, map_key(member), *member);
    if (shape->item && other->item)
        shape_narrow(shape->item, other->item);
    shape->item = shape->item ? shape->item : other->item;
}

/* A key that only one side names keeps its type, and need not be there. */
static void widen_members(struct shape *shape, const struct shape *other)
{
    for (struct shape **member = map_first(&shape->members); member; member = map_next(member))
        (*member)->is_required &= map_find(&other->members, map_key(member)) != NULL;
    for (struct shape **member = map_first(&other->members); member; member = map_next(member)) {
        struct shape **known = map_find(&shape->members, map_key(member));
        if (known) {
            shape_widen(*known, *member);
        } else {
            (*member)->is_required = false;
            shape_add_member(shape, map_key(member), *member);
        }
    }
}

static void widen_values(struct shape *shape, const struct shape *other)
{
    if (!other->values) {
        json_decref(shape->values);
        shape->values = NULL;
    }
    for (size_t i = 0; shape->values && i < json_array_size(other->values); i++)
        if (!lists(shape->values, json_array_get(other->values, i)))
            json_array_append(shape->values, json_array_get(other->values, i));
}

static void swap(struct shape *a, struct shape *b)
{
    struct shape was_a = *a;
    *a = *b;
    *b = was_a;
    b->next_made = a->next_made;
    a->next_made = was_a.next_made;
}

void shape_widen(struct shape *shape, struct shape *other)
{
    if (shape->kind == SHAPE_NONE)
        swap(shape, other);
    shape->may_be_null |= other->may_be_null;
    shape->is_required &= other->is_required;
    if (other->kind == SHAPE_NONE)
        return;
    take_notes(shape, other);
    if (other->kind == SHAPE_UNFIT ||
        (shape->kind != SHAPE_UNFIT && is_within(shape->kind, other->kind)))
        shape->kind = other->kind;
    else if (shape->kind != SHAPE_UNFIT && !is_within(other->kind, shape->kind))
        shape->kind = SHAPE_MIXED;
    shape->minimum = MIN(shape->minimum, other->minimum);
    shape->maximum = MAX(shape->maximum, other->maximum);
    widen_values(shape, other);
    widen_members(shape, other);
    if (shape->item && other->item)
        shape_widen(shape->item, other->item);
    shape->item = shape->item ? shape->item : other->item;
}
