#include "compute/lua/result.h"

#include "base/memory.h"
#include "base/text.h"
#include "compute/lua/plain.h"
#include "refine/row.h"

#include <math.h>

struct result_field {
    struct slice name;
    size_t start, length; /* of its value, in the writer's text */
};

void result_writer_free(struct result_writer *writer)
{
    buffer_free(&writer->text);
    free(writer->fields);
}

static int refuse_malformed(struct error *err)
{
    return error_set(err, ERROR_INVALID, "the Lua worker sent a malformed result");
}

static int refuse_keys(struct error *err)
{
    return error_set(err, ERROR_INVALID,
                     "a table in the result must be a list without gaps, or have only names as "
                     "keys");
}

static int read_shape(struct reader *reader, struct plain_shape *shape, struct error *err)
{
    *shape = plain_read_shape(reader);
    return shape->items > 0 && shape->pairs > 0 ? refuse_keys(err) : 0;
}

static int read_name(struct reader *reader, struct slice *name, struct error *err)
{
    if (reader_byte(reader) != PLAIN_TEXT)
        return refuse_keys(err);
    *name = reader_sized(reader);
    return 0;
}

static int write_float(struct buffer *out, double value, struct error *err)
{
    if (isinf(value))
        return error_set(err, ERROR_INVALID, "the number is infinite");
    if (isnan(value))
        buffer_append_text(out, "null");
    else
        text_append_number(out, value);
    return 0;
}

static int write_value(struct buffer *out, struct reader *reader, int depth, struct error *err);

static int write_table(struct buffer *out, struct reader *reader, int depth, struct error *err)
{
    struct plain_shape shape;
    if (read_shape(reader, &shape, err) < 0)
        return -1;
    buffer_append_byte(out, shape.pairs ? '{' : '[');
    for (uint32_t i = 0; i < shape.items + shape.pairs; i++) {
        if (i > 0)
            buffer_append_byte(out, ',');
        if (shape.pairs) {
            struct slice name;
            if (read_name(reader, &name, err) < 0)
                return -1;
            text_append_json_string(out, name);
            buffer_append_byte(out, ':');
        }
        if (write_value(out, reader, depth, err) < 0)
            return -1;
    }
    buffer_append_byte(out, shape.pairs ? '}' : ']');
    return 0;
}

static int write_value(struct buffer *out, struct reader *reader, int depth, struct error *err)
{
    uint8_t tag = reader_byte(reader);
    switch (tag) {
    case PLAIN_FALSE:
    case PLAIN_TRUE:
        buffer_append_text(out, tag == PLAIN_TRUE ? "true" : "false");
        return 0;
    case PLAIN_INTEGER:
        text_append_integer(out, plain_read_integer(reader));
        return 0;
    case PLAIN_FLOAT:
        return write_float(out, plain_read_float(reader), err);
    case PLAIN_TEXT:
        text_append_json_string(out, reader_sized(reader));
        return 0;
    case PLAIN_TABLE:
        return depth < PLAIN_DEPTH_MAX ? write_table(out, reader, depth + 1, err)
                                       : refuse_malformed(err);
    default:
        return refuse_malformed(err);
    }
}

static int add_field(struct result_writer *writer, struct slice name, struct reader *reader,
                     struct error *err)
{
    struct result_field field = {name, writer->text.length, 0};
    if (write_value(&writer->text, reader, 0, err) < 0)
        return error_prefix(err, "field \"%.*s\"", SLICE_ARGS(text_shorten(name, 100)));
    field.length = writer->text.length - field.start;
    if (!yield_is_reserved(name))
        ARRAY_PUSH(writer->fields, writer->count, writer->capacity, field);
    return 0;
}

/* Moves past the start of a table that has this kind of content, if one comes next. */
static bool enter_table(struct reader *reader, bool is_list, uint32_t *count)
{
    struct reader ahead = *reader;
    if (reader_byte(&ahead) != PLAIN_TABLE)
        return false;
    struct plain_shape shape = plain_read_shape(&ahead);
    if ((is_list ? shape.pairs : shape.items) > 0)
        return false;
    *count = shape.items + shape.pairs;
    *reader = ahead;
    return true;
}

static int gather_fields(struct result_writer *writer, struct reader *reader, struct error *err)
{
    uint32_t count;
    writer->text.length = writer->count = 0;
    if (!enter_table(reader, false, &count))
        return add_field(writer, SLICE(ROW_BARE_FIELD), reader, err);
    for (struct slice name; count > 0; count--)
        if (read_name(reader, &name, err) < 0 || add_field(writer, name, reader, err) < 0)
            return -1;
    return 0;
}

static int compare_fields(const void *a, const void *b)
{
    return slice_compare(((const struct result_field *)a)->name,
                         ((const struct result_field *)b)->name);
}

static int yield_reading(struct result_writer *writer, struct reader *reader, struct yield *yield,
                         struct error *err)
{
    if (gather_fields(writer, reader, err) < 0)
        return -1;
    /* Lua's order differs from one worker to the next, and would become that of the columns. */
    if (writer->count > 1)
        qsort(writer->fields, writer->count, sizeof *writer->fields, compare_fields);
    struct buffer *out = yield_open(yield);
    for (size_t i = 0; i < writer->count; i++) {
        const struct result_field *field = &writer->fields[i];
        buffer_append_byte(out, ',');
        text_append_json_string(out, field->name);
        buffer_append_byte(out, ':');
        buffer_append(out, writer->text.data + field->start, field->length);
    }
    yield_close(yield);
    return 0;
}

int result_yield(struct result_writer *writer, struct slice plain, struct yield *yield,
                 struct error *err)
{
    if (plain.length == 1 && plain.data[0] == PLAIN_NIL)
        return 0;
    struct reader reader = {.rest = plain};
    uint32_t count = 1;
    enter_table(&reader, true, &count);
    for (; count > 0 && !yield->cause.is_refused; count--)
        if (yield_reading(writer, &reader, yield, err) < 0)
            return -1;
    return reader.failed ? refuse_malformed(err) : 0;
}
