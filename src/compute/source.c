#include "compute/source.h"

#include "base/memory.h"
#include "lake/replay.h"

/* One input's next rows. */
struct tributary {
    struct lake_replay *replay;
    struct lake_snapshot table;
    struct replay_rows rows;
};

struct source {
    struct source_options options;
    struct snapshot *documents;
    struct tributary tributaries[COMPUTATION_INPUTS_MAX];
    struct place place;

    /* The rows from `place` on that have been merged are all of those before `merged_end`. */
    struct input_row *merged;
    size_t count, capacity, taken;
    log_position merged_end;
};

struct source *source_open(const struct source_options *options)
{
    struct source *source = memory_new(1, sizeof *source);
    source->options = *options;
    source->place = options->from;
    for (size_t i = 0; i < options->input_count; i++)
        source->tributaries[i].replay = lake_replay_new(options->lake);
    return source;
}

/* While a chunk of a tail is held, nothing more can be appended to it. */
static void let_go(struct source *source)
{
    source->count = source->taken = 0;
    for (size_t i = 0; i < source->options.input_count; i++) {
        lake_snapshot_free(&source->tributaries[i].table);
        source->tributaries[i].table = (struct lake_snapshot){0};
    }
}

void source_rest(struct source *source)
{
    let_go(source);
    for (size_t i = 0; i < source->options.input_count; i++)
        lake_replay_forget(source->tributaries[i].replay);
    free(source->merged);
    source->merged = NULL;
    source->capacity = 0;
}

void source_close(struct source *source)
{
    if (!source)
        return;
    source_rest(source);
    for (size_t i = 0; i < source->options.input_count; i++)
        lake_replay_free(source->tributaries[i].replay);
    snapshot_release(source->documents);
    free(source);
}

static int fetch(struct source *source, size_t index, log_position end, struct error *err)
{
    const struct source_options *options = &source->options;
    struct tributary *tributary = &source->tributaries[index];
    struct input input;
    if (input_find(source->documents, options->party, options->inputs[index], &input, err) < 0)
        return -1;
    log_position from = source->place.position;
    if (!lake_snapshot_from(options->lake, input.stream->name, input.stream->id, from,
                            &tributary->table))
        return error_set(err, ERROR_BUSY, "\"%s\" has no table yet", options->inputs[index]);
    struct replay_request request = {&tributary->table, from, end, .devices = SLICE("")};
    return lake_replay_next(tributary->replay, &request, &tributary->rows, err);
}

/* The input whose next row comes first, or -1 if none has one that may be merged. */
static int earliest(const struct source *source)
{
    int best = -1;
    log_position least = source->merged_end;
    for (size_t i = 0; i < source->options.input_count; i++) {
        const struct replay_rows *rows = &source->tributaries[i].rows;
        if (rows->count > 0 && rows->entries->position < least) {
            least = rows->entries->position;
            best = (int)i;
        }
    }
    return best;
}

static void merge(struct source *source)
{
    struct place after = {source->place.position, 0};
    for (int input; (input = earliest(source)) >= 0;) {
        struct replay_rows *rows = &source->tributaries[input].rows;
        const struct sequence_entry *entry = rows->entries++;
        rows->count--;
        after =
            (struct place){entry->position, entry->position == after.position ? after.rank + 1 : 1};
        struct input_row row = {entry->batch, entry->row, (uint32_t)input, after};
        if (place_is_before(source->place, after))
            ARRAY_PUSH(source->merged, source->count, source->capacity, row);
    }
}

static int refill(struct source *source, log_position end, struct error *err)
{
    catalog_refresh(source->options.catalog, &source->documents);
    let_go(source);
    source->merged_end = end;
    for (size_t i = 0; i < source->options.input_count; i++) {
        if (fetch(source, i, end, err) < 0)
            return -1;
        source->merged_end = MIN(source->merged_end, source->tributaries[i].rows.end);
    }
    merge(source);
    source_take(source, 0);
    return 0;
}

int source_peek(struct source *source, log_position end, struct input_rows *rows, struct error *err)
{
    *rows = (struct input_rows){0};
    if (source->count == 0 && source->place.position < end && refill(source, end, err) < 0)
        return -1;
    if (source->count == 0)
        return 0;
    rows->each = source->merged + source->taken;
    rows->count = source->count - source->taken;
    for (size_t i = 0; i < source->options.input_count; i++)
        rows->schemas[i] = source->tributaries[i].table.schema;
    return 0;
}

void source_take(struct source *source, size_t count)
{
    source->taken += count;
    if (source->taken == source->count) {
        if (source->merged_end > source->place.position)
            source->place = (struct place){source->merged_end, 0};
        let_go(source);
    } else if (count > 0) {
        source->place = source->merged[source->taken - 1].after;
    }
}

struct place source_place(const struct source *source)
{
    return source->place;
}
