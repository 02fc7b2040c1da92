#include "lake/condition.h"

#include "base/memory.h"

#define DEPTH_MAX 64

enum tag {
    TAG_UNKNOWN,
    TAG_ALL_OF,
    TAG_ANY_OF,
    TAG_NOT_NULL,
    TAG_COMPARE,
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

void condition_compare(struct buffer *out, const char *column, enum column_type type,
                       enum comparison comparison, const struct scalar *value)
{
    write_column(out, TAG_COMPARE, column);
    buffer_append_byte(out, type);
    buffer_append_byte(out, comparison);
    buffer_append(out, &value->cell, sizeof value->cell);
    buffer_append_sized(out, value->text);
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

static bool comparison_may_hold(struct reader *reader, const struct lake_file *file)
{
    struct comparing term = read_comparison(reader);
    const struct bounds *bounds = lake_file_bounds(file, term.column);
    if (!bounds || !bounds->known || bounds->type != term.type)
        return bounds != NULL;

    int least = scalar_compare(bounds->type, &bounds->minimum, &term.value);
    int most = scalar_compare(bounds->type, &bounds->maximum, &term.value);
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
    if (tag == TAG_COMPARE)
        return comparison_may_hold(reader, file);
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
