#include "lake/condition.h"

#include "base/clock.h"
#include "base/memory.h"

#include <ctype.h>

#define DEPTH_MAX 64

enum tag {
    TAG_UNKNOWN,
    TAG_ALL_OF,
    TAG_ANY_OF,
    TAG_NOT_NULL,
    TAG_COMPARE,
    TAG_COMPARE_CLOCK,
};

void condition_all_of(struct buffer *out, size_t count)
{
    buffer_append_byte(out, TAG_ALL_OF);
    buffer_append_varint(out, count);
}

void condition_any_of(struct buffer *out, size_t count)
{
    buffer_append_byte(out, TAG_ANY_OF);
    buffer_append_varint(out, count);
}

void condition_unknown(struct buffer *out)
{
    buffer_append_byte(out, TAG_UNKNOWN);
}

static void write_column(struct buffer *out, enum tag tag, const char *column)
{
    buffer_append_byte(out, tag);
    buffer_append_sized(out, (struct slice){column, strlen(column) + 1});
}

void condition_not_null(struct buffer *out, const char *column)
{
    write_column(out, TAG_NOT_NULL, column);
}

static void write_comparison(struct buffer *out, enum tag tag, const char *column,
                             enum column_type type, enum comparison comparison,
                             const struct scalar *value)
{
    write_column(out, tag, column);
    buffer_append_byte(out, type);
    buffer_append_byte(out, comparison);
    buffer_append(out, &value->cell, sizeof value->cell);
    buffer_append_sized(out, value->text);
}

void condition_compare(struct buffer *out, const char *column, enum column_type type,
                       enum comparison comparison, const struct scalar *value)
{
    write_comparison(out, TAG_COMPARE, column, type, comparison, value);
}

void condition_compare_clock(struct buffer *out, const char *column, enum comparison comparison,
                             int64_t time_of_day)
{
    write_comparison(out, TAG_COMPARE_CLOCK, column, COLUMN_INT, comparison,
                     &(struct scalar){.cell.integer = time_of_day});
}

static const char *read_column(struct reader *reader)
{
    struct slice name = reader_sized(reader);
    reader->failed |= !slice_contains(name, '\0');
    return reader->failed ? "" : name.data;
}

struct comparing {
    const char *column;
    uint8_t type, comparison;
    struct scalar value;
};

static struct comparing read_comparison(struct reader *reader)
{
    struct comparing term = {.column = read_column(reader)};
    term.type = reader_byte(reader);
    term.comparison = reader_byte(reader);
    reader_copy(reader, &term.value.cell, sizeof term.value.cell);
    term.value.text = reader_sized(reader);
    return term;
}

/* Text does not sort as the times that it spells, for "9:30" follows "10:00". But if the least and
 * the greatest begin with the same "HH:", then so does all between them. Returns that, or -1. */
static int shared_hour(struct slice least, struct slice most)
{
    const size_t length = strlen("HH:");
    if (least.length < length || !slice_starts_with(most, (struct slice){least.data, length}) ||
        !isdigit((unsigned char)least.data[0]) || !isdigit((unsigned char)least.data[1]) ||
        least.data[2] != ':')
        return -1;
    return (least.data[0] - '0') * 10 + (least.data[1] - '0');
}

/* The bounds of a column's times of day. */
static struct bounds clock_bounds(const struct bounds *bounds)
{
    struct bounds clock = {.type = COLUMN_INT};
    if (bounds->known && bounds->type == COLUMN_TEXT) {
        int hour = shared_hour(bounds->minimum.text, bounds->maximum.text);
        clock.known = hour >= 0;
        clock.minimum.cell.integer = hour * HOUR;
        clock.maximum.cell.integer = (hour + 1) * HOUR - 1;
    } else if (bounds->known && bounds->type == COLUMN_TIME) {
        int64_t midnight = clock_floor(bounds->minimum.cell.integer, DAY);
        clock.minimum.cell.integer = bounds->minimum.cell.integer - midnight;
        clock.maximum.cell.integer = bounds->maximum.cell.integer - midnight;
        clock.known = clock.maximum.cell.integer < DAY;
    }
    return clock;
}

static bool comparison_may_hold(struct reader *reader, const struct lake_file *file,
                                bool is_by_clock)
{
    struct comparing term = read_comparison(reader);
    const struct bounds *stored = lake_file_bounds(file, term.column);
    if (!stored)
        return false;
    struct bounds bounds = is_by_clock ? clock_bounds(stored) : *stored;
    if (!bounds.known || bounds.type != term.type)
        return true;

    int least = scalar_compare(bounds.type, &bounds.minimum, &term.value);
    int most = scalar_compare(bounds.type, &bounds.maximum, &term.value);
    switch (term.comparison) {
    case COMPARE_EQUAL:
        return least <= 0 && most >= 0;
    case COMPARE_LESS:
        return least < 0;
    case COMPARE_LESS_OR_EQUAL:
        return least <= 0;
    case COMPARE_GREATER:
        return most > 0;
    case COMPARE_GREATER_OR_EQUAL:
        return most >= 0;
    default:
        return true;
    }
}

static bool may_hold(struct reader *reader, const struct lake_file *file, int depth)
{
    uint8_t tag = reader_byte(reader);
    if (tag == TAG_COMPARE || tag == TAG_COMPARE_CLOCK)
        return comparison_may_hold(reader, file, tag == TAG_COMPARE_CLOCK);
    if (tag == TAG_NOT_NULL)
        return lake_file_bounds(file, read_column(reader)) != NULL;
    if (tag != TAG_ALL_OF && tag != TAG_ANY_OF)
        return true;
    reader->failed |= depth >= DEPTH_MAX;
    uint64_t count = reader_varint(reader);
    uint64_t held = 0;
    for (uint64_t i = 0; i < count && !reader->failed; i++)
        held += may_hold(reader, file, depth + 1);
    return tag == TAG_ALL_OF ? held == count : held > 0;
}

bool condition_may_hold(struct slice condition, const struct lake_file *file)
{
    struct reader reader = {.rest = condition};
    return may_hold(&reader, file, 0) || reader.failed;
}

static const struct selection everything = {.from = INT64_MIN, .to = INT64_MAX};

static struct selection select_by_comparison(struct reader *reader)
{
    struct selection selection = everything;
    struct comparing term = read_comparison(reader);
    int64_t time = term.value.cell.integer;
    if (strcmp(term.column, "device") == 0 && term.type == COLUMN_TEXT &&
        term.comparison == COMPARE_EQUAL) {
        selection.names_devices = true;
        ARRAY_PUSH(selection.devices, selection.device_count, selection.device_capacity,
                   term.value.text);
    } else if (strcmp(term.column, "ts") == 0 && term.type == COLUMN_TIME) {
        if (term.comparison != COMPARE_LESS && term.comparison != COMPARE_LESS_OR_EQUAL)
            selection.from = time;
        if (term.comparison != COMPARE_GREATER && term.comparison != COMPARE_GREATER_OR_EQUAL)
            selection.to = time;
    }
    return selection;
}

/* Each takes `other`. */

static void narrow(struct selection *selection, struct selection other)
{
    int64_t from = MAX(selection->from, other.from);
    int64_t to = MIN(selection->to, other.to);
    bool is_narrower = other.names_devices &&
                       (!selection->names_devices || other.device_count < selection->device_count);
    free(is_narrower ? selection->devices : other.devices);
    if (is_narrower)
        *selection = other;
    selection->from = from;
    selection->to = to;
}

static void broaden(struct selection *selection, struct selection other)
{
    selection->from = MIN(selection->from, other.from);
    selection->to = MAX(selection->to, other.to);
    selection->names_devices &= other.names_devices;
    for (size_t i = 0; i < other.device_count; i++)
        ARRAY_PUSH(selection->devices, selection->device_count, selection->device_capacity,
                   other.devices[i]);
    free(other.devices);
}

static struct selection select_by(struct reader *reader, int depth)
{
    uint8_t tag = reader_byte(reader);
    if (tag == TAG_COMPARE)
        return select_by_comparison(reader);
    if (tag == TAG_COMPARE_CLOCK)
        read_comparison(reader);
    if (tag == TAG_NOT_NULL)
        read_column(reader);
    reader->failed |= depth >= DEPTH_MAX;
    uint64_t count = tag == TAG_ALL_OF || tag == TAG_ANY_OF ? reader_varint(reader) : 0;
    struct selection selection = everything;
    for (uint64_t i = 0; i < count && !reader->failed; i++) {
        if (tag == TAG_ANY_OF && i > 0)
            broaden(&selection, select_by(reader, depth + 1));
        else
            narrow(&selection, select_by(reader, depth + 1));
    }
    return selection;
}

static int compare_devices(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

struct selection condition_select(struct slice condition)
{
    struct reader reader = {.rest = condition};
    struct selection selection = select_by(&reader, 0);
    if (reader.failed) {
        free(selection.devices);
        return everything;
    }
    if (selection.names_devices)
        qsort(selection.devices, selection.device_count, sizeof *selection.devices,
              compare_devices);
    return selection;
}

bool selection_has_device(const struct selection *selection, struct slice device)
{
    return !selection->names_devices ||
           bsearch(&device, selection->devices, selection->device_count, sizeof device,
                   compare_devices);
}
