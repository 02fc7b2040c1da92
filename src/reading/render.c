#include "reading/render.h"

#include "base/text.h"
#include "base/timestamp.h"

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

size_t render_value_size(struct buffer *scratch, enum column_type type, const struct batch *batch,
                         size_t column, size_t row)
{
    int64_t time = batch_cell(batch, column, row).integer;
    if (type == COLUMN_TIME && time >= TIMESTAMP_MIN && time <= TIMESTAMP_MAX)
        return time % SECOND == 0        ? strlen("\"2026-01-31T09:30:00Z\"")
               : time % MILLISECOND == 0 ? strlen("\"2026-01-31T09:30:00.001Z\"")
                                         : strlen("\"2026-01-31T09:30:00.000001Z\"");
    scratch->length = 0;
    render_value(scratch, type, batch, column, row);
    return scratch->length;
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
