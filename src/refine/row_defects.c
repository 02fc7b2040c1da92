/* What is wrong with a reading, in the form that measuring takes. */
#include "base/memory.h"
#include "refine/row_state.h"

void row_note_misfit(struct row *row, int column)
{
    struct row_builder *builder = row->builder;
    for (size_t i = 0; i < builder->misfit_count; i++)
        if (builder->misfits[i] == (uint32_t)column)
            return;
    ARRAY_PUSH(builder->misfits, builder->misfit_count, builder->misfit_capacity, (uint32_t)column);
}

static struct batch *begin_remains(struct row_builder *builder, const struct row_origin *origin)
{
    struct batch *remains = &builder->remains;
    batch_clear(remains);
    batch_open_row(remains);
    batch_set_integer(remains, READING_RECEIVED, origin->received);
    batch_set_integer(remains, READING_POSITION, (int64_t)origin->position);
    if (origin->first_seen)
        batch_set_integer(remains, READING_TS, origin->first_seen);
    return remains;
}

void row_keep_remains(struct row *row)
{
    struct row_builder *builder = row->builder;
    const struct batch *batch = row->batch;
    struct batch *remains = begin_remains(builder, row->origin);
    struct slice device = batch_text(batch, READING_DEVICE, batch->rows);
    builder->is_readable = !row->scan.problem;
    bool awaits_name =
        row->spec->device_from || (row->origin->device_is_open && !builder->is_readable);
    if (row->device_parts ? device.length <= STREAM_DEVICE_MAX
                          : row->origin->device.length > 0 || !awaits_name)
        batch_set_text(remains, READING_DEVICE, device);
    if (row->has_time)
        batch_set_integer(remains, READING_TS, row->time);
    for (size_t column = READING_FIRST_FIELD; column < batch->column_count; column++)
        if (batch_has(batch, column, batch->rows))
            batch_set_integer(remains, column, 0);
    for (size_t i = 0; i < builder->misfit_count; i++)
        batch_set_integer(remains, builder->misfits[i], 0);
    batch_keep_row(remains);
}

void row_refuse(struct row_builder *builder, const struct stream_spec *spec,
                const struct row_origin *origin, struct slice reason)
{
    struct batch *remains = begin_remains(builder, origin);
    if (origin->device.length > 0)
        batch_set_text(remains, READING_DEVICE, origin->device);
    else if (!spec->device_from)
        batch_set_text(remains, READING_DEVICE, SLICE(ROW_DEFAULT_DEVICE));
    batch_keep_row(remains);
    builder->is_readable = false;
    builder->reason.length = 0;
    buffer_append_slice(&builder->reason, reason);
}

void row_list_blanks(const struct row_builder *builder, size_t row, struct defects *defects)
{
    for (size_t i = 0; i < builder->misfit_count; i++)
        ARRAY_PUSH(defects->blanks, defects->blank_count, defects->blank_capacity,
                   ((struct blank){(uint32_t)row, builder->misfits[i]}));
}

void row_list_reject(const struct row_builder *builder, struct defects *defects)
{
    batch_append_row(&defects->rejects, &builder->remains, 0);
    buffer_append_byte(&defects->is_readable, builder->is_readable);
}
