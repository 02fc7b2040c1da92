#include "reading/render.h"

#include "base/text.h"
#include "base/timestamp.h"

#include <math.h>
#include <stdlib.h>

static void render_value(struct buffer *out, enum column_type type, const struct batch *batch,
                         size_t column, size_t row)
{
    union cell cell = batch_cell(batch, column, row);
    switch (type) {
    case COLUMN_FLOAT:
        text_append_number(out, cell.real);
        break;
    case COLUMN_INT:
        text_append_integer(out, cell.integer);
        break;
    case COLUMN_BOOL:
        buffer_append_text(out, cell.integer ? "true" : "false");
        break;
    case COLUMN_TIME:
        timestamp_append_json(out, cell.integer);
        break;
    default:
        text_append_json_string(out, batch_text(batch, column, row));
    }
}

static void render_member(struct buffer *out, const struct schema *schema,
                          const struct batch *batch, size_t column, size_t row)
{
    if (!batch_has(batch, column, row))
        return;
    buffer_append_byte(out, column == READING_TS ? '{' : ',');
    text_append_json_string(out, slice_of(schema->columns[column].name));
    buffer_append_byte(out, ':');
    render_value(out, schema->columns[column].type, batch, column, row);
}

void render_reading(struct buffer *out, const struct schema *schema, const struct batch *batch,
                    size_t row)
{
    for (size_t i = 0; i < schema->count; i++)
        if (i <= READING_DEVICE || i >= READING_FIRST_FIELD)
            render_member(out, schema, batch, i, row);
    buffer_append_byte(out, '}');
}

void render_columns(struct buffer *out, const struct schema *schema, const size_t *columns,
                    size_t count, const struct batch *batch, size_t row)
{
    for (size_t i = 0; i < count; i++)
        render_member(out, schema, batch, columns[i], row);
    buffer_append_byte(out, '}');
}

/* Each size_of_… is zero for a value that has to be rendered to tell. */

static size_t size_of_time(int64_t time)
{
    if (time < TIMESTAMP_MIN || time > TIMESTAMP_MAX)
        return 0;
    size_t whole = strlen("\"2026-01-31T09:30:00Z\"");
    if (time % MILLISECOND != 0)
        return whole + strlen(".000001");
    return time % SECOND != 0 ? whole + strlen(".001") : whole;
}

/* These two have no branch that depends on a usual value, which is most of their speed. */
static size_t size_of_integer(int64_t value)
{
    if (value <= -1000000 || value >= 1000000)
        return 0;
    int size = abs((int)value);
    return (size_t)(value < 0) + 1 + (size >= 10) + (size >= 100) + (size >= 1000) +
           (size >= 10000) + (size >= 100000);
}

static size_t size_of_number(double value)
{
    if (!(fabs(value) < 1e5))
        return 0;
    uint32_t thousandths = (uint32_t)(fabs(value) * 1000 + 0.5);
    if (thousandths / 1000.0 != fabs(value))
        return 0;
    size_t fraction = (size_t)(thousandths % 10 != 0) + (thousandths % 100 != 0) +
                      (thousandths % 1000 != 0 ? 2 : 0);
    return (value < 0) + size_of_integer(thousandths / 1000) + fraction;
}

static size_t size_of_plain_text(struct slice text)
{
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] < ' ' || text.data[i] > '~' || text.data[i] == '"' || text.data[i] == '\\')
            return 0;
    return text.length + 2;
}

static inline size_t size_of_value(struct buffer *scratch, enum column_type type,
                                   const struct batch *batch, size_t column, size_t row)
{
    union cell cell = batch_cell(batch, column, row);
    size_t size = 0;
    if (type == COLUMN_TIME)
        size = size_of_time(cell.integer);
    else if (type == COLUMN_BOOL)
        size = cell.integer ? strlen("true") : strlen("false");
    else if (type == COLUMN_INT)
        size = size_of_integer(cell.integer);
    else if (type == COLUMN_FLOAT)
        size = size_of_number(cell.real);
    else
        size = size_of_plain_text(batch_text(batch, column, row));
    if (size > 0)
        return size;
    scratch->length = 0;
    render_value(scratch, type, batch, column, row);
    return scratch->length;
}

void render_value_sizes(struct buffer *scratch, enum column_type type, const struct batch *batch,
                        size_t column, size_t first_row, size_t count, uint32_t *sizes)
{
    for (size_t i = 0; i < count; i++)
        sizes[i] = batch_has(batch, column, first_row + i)
                       ? (uint32_t)size_of_value(scratch, type, batch, column, first_row + i)
                       : 0;
}

void render_stream_topic(struct buffer *out, const char *stream, struct slice device)
{
    buffer_append_text(out, RENDER_STREAM_PREFIX);
    buffer_append_text(out, stream);
    buffer_append_byte(out, '/');
    render_device_levels(out, device);
}

void render_device_levels(struct buffer *out, struct slice device)
{
    for (size_t i = 0; i < device.length; i++) {
        char byte = device.data[i];
        if (byte == '+' || byte == '#' || byte == '%' || byte == '\0')
            buffer_printf(out, "%%%02X", byte);
        else
            buffer_append_byte(out, byte);
    }
}
