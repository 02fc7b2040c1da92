#include "broker/supply/picking.h"

#include "base/memory.h"
#include "reading/sequence.h"

#include <inttypes.h>

struct picking {
    const log_position *positions; /* ascending */
    size_t count;
    struct batch rows;
};

static bool has_any(const struct picking *picking, log_position from, log_position to)
{
    size_t low = 0;
    for (size_t high = picking->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (picking->positions[middle] < from)
            low = middle + 1;
        else
            high = middle;
    }
    return low < picking->count && picking->positions[low] < to;
}

static void keep_rows(void *context, const struct batch *rows)
{
    struct picking *picking = context;
    for (size_t row = 0; row < rows->rows; row++) {
        log_position position = reading_position(rows, row);
        if (has_any(picking, position, LOG_AFTER(position)))
            batch_append_row(&picking->rows, rows, row);
    }
}

static int pick(struct picking *picking, struct lake_reader *reader,
                const struct lake_snapshot *table, struct error *err)
{
    bool *wanted = memory_new(table->file_count, sizeof *wanted);
    for (size_t i = 0; i < table->file_count; i++)
        wanted[i] = has_any(picking, table->files[i]->log_start, table->files[i]->log_end);
    struct buffer where = {0};
    buffer_printf(&where, "c%d IN (", READING_POSITION);
    for (size_t i = 0; i < picking->count; i++)
        buffer_printf(&where, "%" PRIu64 "%c", picking->positions[i],
                      i + 1 < picking->count ? ',' : ')');
    struct readback readback = {wanted, NULL, buffer_text(&where), keep_rows, picking};
    int result = lake_read_all(reader, table, &readback, err);
    buffer_free(&where);
    free(wanted);
    return result;
}

static void print(struct supply_job *job, struct edition *first, const struct batch *rows)
{
    struct sequence sequence = {0};
    sequence_add(&sequence, rows, 0, 0);
    sequence_sort(&sequence);
    for (size_t i = 0; i < sequence.count && sequence.entries[i].position < job->draft.end; i++) {
        size_t offset = job->draft.records.length;
        press_reading(&job->press, first, sequence.entries, sequence.count, i, &job->draft.records);
        draft_note(&job->draft, sequence.entries[i].position, offset);
    }
    sequence_free(&sequence);
    draft_tidy(&job->draft);
}

int picking_answer(struct supply_job *job, struct error *err)
{
    const struct buffer *positions = &job->fetch->positions;
    struct picking picking = {.positions = (const log_position *)positions->data,
                              .count = positions->length / sizeof(log_position)};
    job->draft.end = MIN(job->draft.end, LOG_AFTER(picking.positions[picking.count - 1]));
    int result = 0;
    for (struct edition **each = map_first(&job->press.streams); each && result == 0;
         each = map_next(each)) {
        const struct view *view = (*each)->view;
        struct lake_snapshot table;
        if (!lake_snapshot_from(job->lake, view->stream_name, view->stream, job->fetch->from,
                                &table))
            continue;
        result = pick(&picking, job->reader, &table, err);
        press_open(*each, table.schema);
        print(job, *each, &picking.rows);
        batch_free(&picking.rows);
        lake_snapshot_free(&table);
    }
    return result;
}
