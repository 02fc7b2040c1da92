#include "objects/search/swath.h"

#include "base/memory.h"
#include "objects/search/term.h"

#include <stdio.h>

#define SQUARES_MAX 32 /* that cover one box */
#define PAST_ALL_TAGS (TERM_POSITION + 1)

static struct term_range range_of(const char *prefix, const char *name)
{
    struct term_range range = {0};
    snprintf(range.name, sizeof range.name, "%s%s", prefix, name);
    return range;
}

static void free_range(struct term_range *range)
{
    buffer_free(&range->low);
    buffer_free(&range->high);
}

void swath_free(struct swath *swath)
{
    for (size_t i = 0; i < swath->count; i++)
        free_range(&swath->ranges[i]);
    free(swath->ranges);
    *swath = (struct swath){0};
}

static int compare_terms(const struct buffer *a, const struct buffer *b)
{
    return slice_compare(buffer_slice(a), buffer_slice(b));
}

/* Takes the range, and keeps the order. */
static void add_range(struct swath *swath, struct term_range range)
{
    if (compare_terms(&range.low, &range.high) >= 0) {
        free_range(&range);
        return;
    }
    ARRAY_PUSH(swath->ranges, swath->count, swath->capacity, range);
    size_t at = swath->count - 1;
    for (; at > 0; at--) {
        const struct term_range *before = &swath->ranges[at - 1];
        int order = strcmp(before->name, range.name);
        if (order < 0 || (order == 0 && compare_terms(&before->low, &range.low) <= 0))
            break;
        swath->ranges[at] = *before;
    }
    swath->ranges[at] = range;
}

static void join_ranges(struct swath *swath)
{
    size_t kept = MIN(swath->count, 1);
    for (size_t i = 1; i < swath->count; i++) {
        struct term_range *last = &swath->ranges[kept - 1];
        struct term_range next = swath->ranges[i];
        if (strcmp(last->name, next.name) != 0 || compare_terms(&last->high, &next.low) < 0) {
            swath->ranges[kept++] = next;
            continue;
        }
        if (compare_terms(&last->high, &next.high) < 0) {
            last->high.length = 0;
            buffer_append_slice(&last->high, buffer_slice(&next.high));
        }
        free_range(&next);
    }
    swath->count = kept;
}

static struct swath swath_of_tags(const char *name, uint8_t first, uint8_t past)
{
    struct swath swath = {0};
    struct term_range range = range_of("", name);
    buffer_append_byte(&range.low, first);
    buffer_append_byte(&range.high, past);
    add_range(&swath, range);
    return swath;
}

/* No test's range starts before the first tag. */
struct swath swath_of_everything(void)
{
    return swath_of_tags("key", 0, PAST_ALL_TAGS);
}

bool swath_is_everything(const struct swath *swath)
{
    return swath->count == 1 && swath->ranges[0].low.data[0] == 0;
}

/* Whether its term stands for it exactly, and so may be left out with it. */
static bool is_exact(const struct expr_value *value)
{
    return value->type != EXPR_INT || fabs((double)value->integer) < 0x1p53;
}

/* A term with a zero after it comes next after that term. */
static void add_interval(struct swath *swath, struct term_range range,
                         const struct interval *interval)
{
    uint8_t tag = interval->type == EXPR_TEXT   ? TERM_TEXT
                  : interval->type == EXPR_TIME ? TERM_TIME
                                                : TERM_NUMBER;
    if (interval->low.type == EXPR_NULL) {
        buffer_append_byte(&range.low, tag);
    } else {
        term_append(&range.low, &(struct datum){.value = interval->low});
        if (interval->lacks_low && is_exact(&interval->low))
            buffer_append_byte(&range.low, 0);
    }
    if (interval->high.type == EXPR_NULL) {
        buffer_append_byte(&range.high, tag + 1);
    } else {
        term_append(&range.high, &(struct datum){.value = interval->high});
        if (!interval->lacks_high || !is_exact(&interval->high))
            buffer_append_byte(&range.high, 0);
    }
    add_range(swath, range);
}

static uint64_t count_squares(uint32_t first, uint32_t last, int shift)
{
    return (uint64_t)(last >> shift) - (first >> shift) + 1;
}

/* Covers it with the smallest squares of which few enough will do. */
static void add_box(struct swath *swath, const char *name, struct point south_west,
                    struct point north_east)
{
    struct grid_place first = term_place(south_west);
    struct grid_place last = term_place(north_east);
    int shift = 1;
    while (count_squares(first.row, last.row, shift) *
               count_squares(first.column, last.column, shift) >
           SQUARES_MAX)
        shift++;
    uint32_t inner = (UINT32_C(1) << shift) - 1;
    for (uint32_t row = first.row >> shift; row <= last.row >> shift; row++) {
        for (uint32_t column = first.column >> shift; column <= last.column >> shift; column++) {
            struct term_range range = range_of("", name);
            struct grid_place corner = {row << shift, column << shift};
            term_append_place(&range.low, corner);
            term_append_place(&range.high,
                              (struct grid_place){corner.row | inner, corner.column | inner});
            buffer_append_byte(&range.high, 0);
            add_range(swath, range);
        }
    }
}

struct swath swath_of_test(const struct predicate *test)
{
    const char *name = test->names[0];
    const struct box *box = &test->box;
    struct swath swath = {0};
    if (test->kind == PREDICATE_BOUNDED) {
        for (size_t i = 0; i < test->interval_count; i++) {
            add_interval(&swath, range_of("", name), &test->intervals[i]);
            if (test->reads_spelling && test->intervals[i].type == EXPR_TEXT)
                add_interval(&swath, range_of(SPELLING_PREFIX, name), &test->intervals[i]);
        }
    } else if (test->kind != PREDICATE_BOX) {
        bool is_present = test->kind == PREDICATE_ABSENT && test->is_negated;
        swath =
            is_present ? swath_of_tags(name, TERM_NUMBER, PAST_ALL_TAGS) : swath_of_everything();
    } else if (test->is_negated) {
        swath = swath_of_tags(name, TERM_POSITION, PAST_ALL_TAGS);
    } else if (box->south_west.lon <= box->north_east.lon) {
        add_box(&swath, name, box->south_west, box->north_east);
    } else {
        add_box(&swath, name, box->south_west, (struct point){box->north_east.lat, 180});
        add_box(&swath, name, (struct point){box->south_west.lat, -180}, box->north_east);
    }
    join_ranges(&swath);
    return swath;
}

void swath_unite(struct swath *swath, struct swath *other)
{
    if (swath_is_everything(swath) || swath_is_everything(other)) {
        swath_free(swath);
        *swath = swath_of_everything();
    } else {
        for (size_t i = 0; i < other->count; i++)
            add_range(swath, other->ranges[i]);
        other->count = 0;
        join_ranges(swath);
    }
    swath_free(other);
}

static bool has_only(const struct swath *swath, const char *name)
{
    return swath->count > 0 && strcmp(swath->ranges[0].name, name) == 0 &&
           strcmp(swath->ranges[swath->count - 1].name, name) == 0;
}

bool swath_intersect(struct swath *swath, struct swath *other)
{
    const char *name = swath->count > 0 ? swath->ranges[0].name : "";
    if (!has_only(swath, name) || !has_only(other, name))
        return false;
    struct swath both = {0};
    for (size_t i = 0, j = 0; i < swath->count && j < other->count;) {
        const struct term_range *a = &swath->ranges[i];
        const struct term_range *b = &other->ranges[j];
        bool a_ends_first = compare_terms(&a->high, &b->high) < 0;
        struct term_range range = range_of("", name);
        buffer_append_slice(&range.low,
                            buffer_slice(compare_terms(&a->low, &b->low) > 0 ? &a->low : &b->low));
        buffer_append_slice(&range.high, buffer_slice(a_ends_first ? &a->high : &b->high));
        add_range(&both, range);
        i += a_ends_first;
        j += !a_ends_first;
    }
    swath_free(swath);
    swath_free(other);
    *swath = both;
    return true;
}

bool swath_has(const struct swath *swath, size_t count, const struct object *object)
{
    struct buffer term = {0};
    bool is_there = false;
    for (size_t i = 0; i < count && !is_there; i++) {
        const struct term_range *range = &swath->ranges[i];
        if (i == 0 || strcmp(range->name, swath->ranges[i - 1].name) != 0) {
            struct datum datum = object_datum(object, range->name);
            term.length = 0;
            if (!datum_is_absent(&datum))
                term_append(&term, &datum);
        }
        is_there = compare_terms(&range->low, &term) <= 0 && compare_terms(&term, &range->high) < 0;
    }
    buffer_free(&term);
    return is_there;
}
