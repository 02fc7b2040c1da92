#include "refine/store.h"

#include "base/memory.h"
#include "reading/render.h"
#include "reading/sequence.h"

void store_free(struct store *store)
{
    buffer_free(&store->marks);
    buffer_free(&store->duplicates);
    free(store->observations);
}

/* Fills in an observation for each of the run's outputs, and returns how many. */
static size_t find_duplicates(struct store *store, const struct run *run)
{
    size_t rows = 0;
    size_t count = 0;
    for (const struct output *output = run->outputs; output; output = output->next)
        rows += output->readings.rows;
    bool *duplicate = (bool *)buffer_reserve(&store->duplicates, rows);
    for (const struct output *output = run->outputs; output; output = output->next) {
        const struct stream *stream = output->paths.stream;
        lake_find_duplicates(stream->readings, &output->readings,
                             (const bool *)output->own_time.data, duplicate);
        struct observation observation = {stream->document, lake_table_schema(stream->readings),
                                          &output->readings, duplicate, &output->defects};
        ARRAY_PUSH(store->observations, count, store->observation_capacity, observation);
        duplicate += output->readings.rows;
    }
    return count;
}

static void remove_duplicates(struct store *store, struct batch *readings, const bool *duplicate)
{
    size_t rows = readings->rows;
    if (!memchr(duplicate, true, rows))
        return;
    for (size_t row = 0; store->receipts && row < readings->rows; row++)
        if (duplicate[row])
            receipts_note_duplicate(store->receipts, reading_position(readings, row));
    batch_remove_rows(readings, duplicate);
    store->tally.duplicates += rows - readings->rows;
}

/* A row of a file, which starts with its time, is kept once however often the file is imported. */
static void remove_repeats(struct store *store, struct output *output)
{
    struct batch *rejects = &output->rejects;
    bool *is_imported = (bool *)buffer_reserve(&store->marks, 2 * rejects->rows);
    bool *repeated = is_imported + rejects->rows;
    for (size_t row = 0; row < rejects->rows; row++)
        is_imported[row] =
            slice_starts_with(batch_text(rejects, REJECT_TOPIC, row),
                              SLICE(RENDER_STREAM_PREFIX)) &&
            slice_starts_with(batch_text(rejects, REJECT_PAYLOAD, row), SLICE("{\"_ts\":"));
    if (lake_find_repeats(output->paths.stream->rejects, rejects, is_imported, repeated) > 0)
        batch_remove_rows(rejects, repeated);
}

static void note_rejects(struct store *store, const struct output *output)
{
    const log_position *positions = (const log_position *)output->reject_positions.data;
    for (size_t row = 0; store->receipts && row < output->rejects.rows; row++)
        receipts_note_reject(store->receipts, positions[row],
                             batch_text(&output->rejects, REJECT_REASON, row));
    store->tally.rejected += output->rejects.rows;
}

static void note_relays(struct store *store, const struct run *run, const struct output *output)
{
    uint64_t stream = output->paths.stream->document->id;
    if (store->relays && (output->has_relayed || relays_touch(store->relays, stream)))
        relays_note(store->relays, stream, &output->readings, run->records);
}

void store_run(struct store *store, const struct run *run)
{
    log_position start = run->records[0].position;
    log_position end = LOG_AFTER(run->records[run->done - 1].position);
    size_t count = find_duplicates(store, run);
    if (store->lake && lake_check_sound(store->lake, &(struct error){0}) < 0)
        return;
    if (store->observe)
        store->observe(store->observer_context, store->observations, count, end);
    const struct observation *observation = store->observations;
    for (struct output *output = run->outputs; output; output = output->next, observation++) {
        remove_duplicates(store, &output->readings, observation->is_duplicate);
        note_rejects(store, output);
        note_relays(store, run, output);
        if (!output->has_failed_outputs)
            remove_repeats(store, output);
        lake_append(output->paths.stream->readings, &output->readings, start, end);
        lake_append(output->paths.stream->rejects, &output->rejects, start, end);
        store->tally.stored += output->readings.rows;
    }
}
