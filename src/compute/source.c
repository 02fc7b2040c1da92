#include "compute/source.h"

#include "access/lens.h"
#include "base/clock.h"
#include "base/memory.h"
#include "lake/replay.h"

/* One input's next rows. */
struct tributary {
    struct input input;
    struct lake_replay *replay;
    struct lake_snapshot table;
    struct replay_rows rows;

    /* For a contract's table. The lens is open while it has the share and the schema that it is
     * for. */
    struct lens lens;
    struct document *share;
    struct schema *schema;
    struct batch shown;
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

static void close_lens(struct tributary *tributary)
{
    if (!tributary->share)
        return;
    lens_close(&tributary->lens);
    document_release(tributary->share);
    schema_release(tributary->schema);
    tributary->share = NULL;
}

/* It is kept from one call to the next, for the pseudonyms that it has worked out. */
static void fit_lens(struct tributary *tributary)
{
    const struct input *input = &tributary->input;
    batch_clear(&tributary->shown);
    if (tributary->share == input->share && tributary->schema == tributary->table.schema)
        return;
    close_lens(tributary);
    batch_free(&tributary->shown);
    if (!input->share)
        return;
    tributary->share = document_retain(input->share);
    tributary->schema = schema_retain(tributary->table.schema);
    lens_open(&tributary->lens, input->view, tributary->schema);
}

void source_rest(struct source *source)
{
    let_go(source);
    for (size_t i = 0; i < source->options.input_count; i++) {
        lake_replay_forget(source->tributaries[i].replay);
        close_lens(&source->tributaries[i]);
        batch_free(&source->tributaries[i].shown);
    }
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

static int check_rights(const struct source *source, const struct input *input, struct error *err)
{
    if (input_check(source->documents, source->options.party, input, clock_now(), err) < 0)
        return -1;
    return source->options.mixes_devices ? input_check_mixing(source->documents, input, err) : 0;
}

/* Rows that were merged through a view which has changed since are merged again. */
static int check_input(struct source *source, size_t index, bool is_again, struct error *err)
{
    const struct source_options *options = &source->options;
    struct tributary *tributary = &source->tributaries[index];
    struct input *input = &tributary->input;
    if (input_find(source->documents, options->party, options->inputs[index], input, err) < 0)
        return -1;
    bool shows_readings = !input->view || input->view->resolution == TIER_RAW;
    if (!(is_again && shows_readings) && check_rights(source, input, err) < 0)
        return -1;
    if (input->share != tributary->share)
        let_go(source);
    return 0;
}

static int fetch(struct source *source, size_t index, log_position end, struct error *err)
{
    const struct source_options *options = &source->options;
    struct tributary *tributary = &source->tributaries[index];
    const struct document *stream = tributary->input.stream;
    log_position from = source->place.position;
    if (!lake_snapshot_from(options->lake, stream->name, stream->id, from, &tributary->table))
        return error_set(err, ERROR_BUSY, "\"%s\" has no table yet", options->inputs[index]);
    fit_lens(tributary);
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

/* Puts in the row's place what any view shows of it. False if that is nothing. */
static bool show(struct tributary *tributary, struct input_row *row)
{
    if (!tributary->share)
        return true;
    if (!lens_admits(&tributary->lens, row->batch, row->row))
        return false;
    lens_project_row(&tributary->lens, row->batch, row->row, &tributary->shown);
    row->batch = &tributary->shown;
    row->row = (uint32_t)tributary->shown.rows - 1;
    return true;
}

/* Hidden rows have their ranks too, so that a place means the same under every view. */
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
        if (place_is_before(source->place, after) && show(&source->tributaries[input], &row))
            ARRAY_PUSH(source->merged, source->count, source->capacity, row);
    }
}

static int refill(struct source *source, log_position end, struct error *err)
{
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

static int peek(struct source *source, log_position end, bool is_again, struct input_rows *rows,
                struct error *err)
{
    *rows = (struct input_rows){0};
    catalog_refresh(source->options.catalog, &source->documents);
    for (size_t i = 0; i < source->options.input_count; i++) {
        if (check_input(source, i, is_again, err) < 0) {
            source_rest(source);
            return -1;
        }
    }
    if (source->count == 0 && source->place.position < end && refill(source, end, err) < 0)
        return -1;
    if (source->count == 0)
        return 0;
    rows->each = source->merged + source->taken;
    rows->count = source->count - source->taken;
    for (size_t i = 0; i < source->options.input_count; i++) {
        const struct tributary *tributary = &source->tributaries[i];
        rows->schemas[i] =
            tributary->share ? tributary->input.view->schema : tributary->table.schema;
    }
    return 0;
}

int source_peek(struct source *source, log_position end, struct input_rows *rows, struct error *err)
{
    return peek(source, end, false, rows, err);
}

int source_peek_again(struct source *source, log_position end, struct input_rows *rows,
                      struct error *err)
{
    return peek(source, end, true, rows, err);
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
