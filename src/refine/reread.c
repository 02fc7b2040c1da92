#include "refine/reread.h"

#include "base/memory.h"
#include "reading/render.h"
#include "refine/payload/payload.h"

void rereader_open(struct rereader *rereader, const struct document *stream,
                   const struct schema *table, const struct stream_spec *wanted)
{
    *rereader = (struct rereader){stream, table, .spec = *(const struct stream_spec *)stream->spec};
    struct stream_spec *spec = &rereader->spec;
    spec->fields = wanted->fields;
    spec->field_count = wanted->field_count;
    spec->by_path = wanted->by_path;
    spec->by_name = wanted->by_name;
    spec->has_alternatives |= wanted->has_alternatives;
    /* With no inference and no count of devices, reading a row does not touch the lake. */
    spec->infers_fields = false;
    rereader->stand_in = (struct stream){.document = &rereader->declared, .spec = spec};
    rereader->paths.stream = &rereader->stand_in;
}

void rereader_close(struct rereader *rereader)
{
    paths_free(&rereader->paths);
    row_builder_free(&rereader->builder);
    batch_free(&rereader->row);
    buffer_free(&rereader->device);
}

/* Whatever the outcome, leaves the builder's misfits, and returns the row or its remains. */
static const struct batch *read_json(struct rereader *rereader, struct slice json,
                                     const struct row_origin *origin)
{
    if (rereader->paths.bytes > MIB) {
        paths_free(&rereader->paths);
        rereader->paths = (struct paths){.stream = &rereader->stand_in};
    }
    batch_clear(&rereader->row);
    bool is_kept =
        row_build(&rereader->builder, &rereader->paths, json, origin, &rereader->row) == ROW_KEPT;
    return is_kept ? &rereader->row : &rereader->builder.remains;
}

static int column_in_table(const struct rereader *rereader, size_t column)
{
    return schema_find(rereader->table, rereader->spec.fields[column - READING_FIRST_FIELD].name);
}

static bool is_misfit(const struct row_builder *builder, size_t column)
{
    for (size_t i = 0; i < builder->misfit_count; i++)
        if (builder->misfits[i] == column)
            return true;
    return false;
}

/* Undoes render_device_levels. */
static void decode_device(struct buffer *device, struct slice levels)
{
    for (size_t i = 0; i < levels.length; i++) {
        bool is_escape = levels.data[i] == '%' && i + 2 < levels.length;
        long byte = is_escape
                        ? strtol((char[]){levels.data[i + 1], levels.data[i + 2], 0}, NULL, 16)
                        : levels.data[i];
        buffer_append_byte(device, (uint8_t)byte);
        i += is_escape ? 2 : 0;
    }
}

bool reread_posted_device(const struct document *stream, struct slice topic, struct buffer *device)
{
    device->length = 0;
    render_stream_topic(device, stream->name, SLICE(""));
    size_t prefix_length = device->length;
    bool is_posted = slice_starts_with(topic, buffer_slice(device));
    device->length = 0;
    if (is_posted)
        decode_device(device, slice_after(topic, prefix_length));
    /* A reject does not tell that name from none. */
    if (slice_is(buffer_slice(device), ROW_DEFAULT_DEVICE))
        device->length = 0;
    return is_posted;
}

static struct row_origin origin_of(struct rereader *rereader, struct slice topic, int64_t received)
{
    struct buffer *device = &rereader->device;
    bool is_posted = reread_posted_device(rereader->stream, topic, device);
    if (!is_posted && !rereader->spec.device_from)
        stream_spec_device(&rereader->spec, topic, device);
    return (struct row_origin){.device = buffer_slice(device),
                               .device_is_open = is_posted && device->length == 0,
                               .is_posted = is_posted,
                               .received = received};
}

void rereader_add_reject(struct rereader *rereader, const struct batch *rejects, size_t row,
                         struct defects *defects)
{
    const struct row_builder *builder = &rereader->builder;
    struct row_origin origin = origin_of(rereader, batch_text(rejects, REJECT_TOPIC, row),
                                         batch_cell(rejects, REJECT_RECEIVED, row).integer);
    const struct batch *read =
        read_json(rereader, payload_trim(batch_text(rejects, REJECT_PAYLOAD, row)), &origin);
    bool is_kept = read == &rereader->row;
    struct batch *out = &defects->rejects;
    batch_open_row(out);
    batch_set_integer(out, READING_RECEIVED, origin.received);
    batch_set_integer(out, READING_POSITION, LOG_START);
    if (is_kept ? builder->has_own_time : batch_has(read, READING_TS, 0))
        batch_set(out, READING_TS, batch_cell(read, READING_TS, 0));
    if (batch_has(read, READING_DEVICE, 0))
        batch_set_text(out, READING_DEVICE, batch_text(read, READING_DEVICE, 0));
    for (size_t i = READING_FIRST_FIELD; i < READING_FIRST_FIELD + rereader->spec.field_count;
         i++) {
        int column =
            batch_has(read, i, 0) || is_misfit(builder, i) ? column_in_table(rereader, i) : -1;
        if (column >= 0)
            batch_set_integer(out, (size_t)column, 0);
    }
    batch_keep_row(out);
    buffer_append_byte(&defects->is_readable, is_kept || builder->is_readable);
}

void rereader_add_blanks(struct rereader *rereader, const struct batch *readings, size_t row,
                         struct defects *defects)
{
    const struct row_builder *builder = &rereader->builder;
    if (!batch_has(readings, READING_EXTRA, row))
        return;
    read_json(rereader, batch_text(readings, READING_EXTRA, row), &(struct row_origin){0});
    for (size_t i = 0; i < builder->misfit_count; i++) {
        int column = column_in_table(rereader, builder->misfits[i]);
        if (column >= 0 && !batch_has(readings, (size_t)column, row))
            ARRAY_PUSH(defects->blanks, defects->blank_count, defects->blank_capacity,
                       ((struct blank){(uint32_t)row, (uint32_t)column}));
    }
}
