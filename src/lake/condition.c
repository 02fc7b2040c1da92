#include "lake/condition.h"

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

static const struct bounds *read_column(struct reader *reader, const struct lake_file *file)
{
    struct slice name = reader_sized(reader);
    if (slice_contains(name, '\0'))
        return lake_file_bounds(file, name.data);
    reader->failed = true;
    return NULL;
}

static bool comparison_may_hold(struct reader *reader, const struct lake_file *file)
{
    const struct bounds *bounds = read_column(reader, file);
    uint8_t type = reader_byte(reader);
    uint8_t comparison = reader_byte(reader);
    struct scalar value;
    reader_copy(reader, &value.cell, sizeof value.cell);
    value.text = reader_sized(reader);
    if (!bounds || !bounds->known || bounds->type != type)
        return bounds != NULL;

    int least = scalar_compare(bounds->type, &bounds->minimum, &value);
    int most = scalar_compare(bounds->type, &bounds->maximum, &value);
    switch (comparison) {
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
        return read_column(reader, file) != NULL;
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
