/* The log is read twice: to choose the messages, and then, once their old rows have been taken out
 * of drafts of the tables, to refine them into those. The refinery's turn is taken a batch at a
 * time, and kept only for the last few messages and the commit. */
#include "refine/reprocess.h"

#include "base/bag.h"
#include "base/clock.h"
#include "base/memory.h"
#include "lake/draft.h"
#include "reading/render.h"
#include "reading/sequence.h"
#include "refine/turn.h"

#define TOPICS_MAX 1000000
#define PATIENCE MINUTE

enum {
    READINGS,
    REJECTS,
    DRAFTS
};

struct work {
    struct refinery *refinery;
    const struct refinery_options *hub;
    struct reprocessing *asked;
    uint64_t reroutings;
    struct lake_draft *drafts[DRAFTS];

    /* Of the records from `start` to `end`, where the drafts began, some are chosen. Of the later
     * ones, all that the stream takes are. */
    log_position start, end, first_chosen;
    uint8_t *chosen, *had_readings; /* a bit for each */
    uint64_t chosen_count, found_again;
    struct map topics;   /* of the chosen */
    struct bag arrivals; /* theirs too, for a reject stays if an erasure has taken its message */
    int64_t last_arrival;

    struct stream_spec spec;
    int64_t expired_before;
    struct streams *streams; /* the one stream, with the drafts for its tables */
    struct refiner *refiner;
    struct store store;
    struct log_cursor *cursor;
    log_position done;
    struct log_record *records;
    size_t record_capacity;
};

static int check_wanted(void *context, struct error *err)
{
    const struct reprocessing *asked = ((struct work *)context)->asked;
    return asked->is_abandoned(asked->context)
               ? error_set(err, ERROR_INVALID, "the caller has closed its connection")
               : 0;
}

/* The turn is taken whatever the result. */
static int take_turn(struct work *work, struct turn *turn, struct error *err)
{
    *turn = refinery_take_turn(work->refinery);
    const struct stream *stream = streams_find(turn->streams, work->asked->stream->id);
    if (!work->streams)
        work->reroutings = turn->reroutings;
    if (!stream || stream->document != work->asked->stream || turn->reroutings != work->reroutings)
        return error_set(err, ERROR_CONFLICT, "a stream was changed meanwhile: try again");
    return check_wanted(work, err);
}

static void open_drafts(struct work *work, const struct turn *turn)
{
    struct stream stream = *streams_find(turn->streams, work->asked->stream->id);
    work->drafts[READINGS] = lake_draft_open(stream.readings);
    work->drafts[REJECTS] = lake_draft_open(stream.rejects);
    stream.readings = lake_draft_table(work->drafts[READINGS]);
    stream.rejects = lake_draft_table(work->drafts[REJECTS]);
    work->spec = *stream.spec;
    int64_t keep = stream.spec->keep.tiers[TIER_RAW];
    work->asked->horizon = lake_draft_horizon(work->drafts[READINGS]);
    work->expired_before = keep ? MIN(clock_now() - keep, work->asked->horizon) : INT64_MIN;
    stream.spec = &work->spec;
    work->streams = streams_of_one(turn->streams, &stream);
    work->refiner = refiner_new(work->streams);
    work->first_chosen = work->end = turn->refined;
    size_t bytes = log_distance(work->start, work->end) / CHAR_BIT + 1;
    work->chosen = memory_new(bytes, 1);
    work->had_readings = memory_new(bytes, 1);
}

static int begin(struct work *work, struct error *err)
{
    if (refinery_catch_up(work->refinery, err) < 0)
        return -1;
    lake_hold_log(work->hub->lake, LOG_START);
    work->start = log_status(work->hub->log).oldest;
    struct turn turn;
    int result = take_turn(work, &turn, err) < 0 ? -1 : lake_flush(work->hub->lake, err);
    if (result == 0)
        open_drafts(work, &turn);
    refinery_end_turn(work->refinery);
    return result;
}

static bool is_taken(const struct work *work, const struct turn *turn,
                     const struct log_record *record)
{
    const struct document *wanted = work->asked->stream;
    if (record->type != LOG_MESSAGE)
        return log_record_is_posted(record) && record->stream == wanted->id;
    const struct stream *stream = streams_match(turn->streams, record->party, record->topic);
    return stream && stream->document == wanted;
}

static bool is_marked(const struct work *work, const uint8_t *bits, log_position position)
{
    uint64_t index = log_distance(work->start, position);
    return position >= work->start && position < work->end &&
           (bits[index / CHAR_BIT] >> index % CHAR_BIT & 1);
}

static void mark(const struct work *work, uint8_t *bits, log_position position)
{
    uint64_t index = log_distance(work->start, position);
    bits[index / CHAR_BIT] |= 1 << index % CHAR_BIT;
}

static int choose(struct work *work, const struct log_record *record, struct error *err)
{
    mark(work, work->chosen, record->position);
    work->chosen_count++;
    work->first_chosen = MIN(work->first_chosen, record->position);
    if (record->time != work->last_arrival)
        bag_add(&work->arrivals, (uint64_t)record->time);
    work->last_arrival = record->time;
    if (record->type != LOG_MESSAGE || map_find(&work->topics, record->topic))
        return 0;
    map_add(&work->topics, record->topic, 1);
    return map_count(&work->topics) <= TOPICS_MAX
               ? 0
               : error_set(err, ERROR_TOO_LARGE,
                           "the messages have over %d topics: give a later time", TOPICS_MAX);
}

/* Rejects are known only by their topics and times, so those must not be shared with a message that
 * the log has dropped. */
static void note_first_message(struct work *work, const struct log_batch *batch, bool *has_begun)
{
    for (size_t i = 0; !*has_begun && i < batch->count; i++) {
        *has_begun =
            batch->records[i].type == LOG_MESSAGE || log_record_is_posted(&batch->records[i]);
        if (*has_begun)
            work->asked->since = MAX(work->asked->since, batch->records[i].time + 1);
    }
}

static int choose_all(struct work *work, struct error *err)
{
    struct log_cursor *cursor = log_cursor_open(work->hub->log, work->start);
    struct log_batch batch = {.end = work->start};
    bool has_begun = work->start <= LOG_AFTER(LOG_START);
    int result = 0;
    while (result == 0 && batch.end < work->end &&
           (result = log_cursor_next(cursor, &batch, err)) > 0) {
        struct turn turn;
        note_first_message(work, &batch, &has_begun);
        result = take_turn(work, &turn, err);
        for (const struct log_record *record = batch.records;
             result == 0 && record < batch.records + batch.count; record++)
            if (record->position < work->end && record->time >= work->asked->since &&
                is_taken(work, &turn, record))
                result = choose(work, record, err);
        refinery_end_turn(work->refinery);
    }
    if (!has_begun)
        work->asked->since = MAX(work->asked->since, clock_now());
    log_cursor_close(cursor);
    return result;
}

static bool may_have_chosen(void *work, const struct lake_file *file)
{
    return file->log_end > ((struct work *)work)->first_chosen;
}

static bool is_chosen_reading(void *context, const struct batch *rows, size_t row)
{
    const struct work *work = context;
    if (!is_marked(work, work->chosen, reading_position(rows, row)))
        return false;
    mark(work, work->had_readings, reading_position(rows, row));
    return true;
}

static bool is_chosen_reject(void *context, const struct batch *rows, size_t row)
{
    struct work *work = context;
    struct slice topic = batch_text(rows, REJECT_TOPIC, row);
    return bag_count(&work->arrivals, (uint64_t)batch_cell(rows, REJECT_RECEIVED, row).integer) &&
           (slice_starts_with(topic, SLICE(RENDER_STREAM_PREFIX)) ||
            map_find(&work->topics, topic));
}

static int remove_old_rows(struct work *work, struct error *err)
{
    struct draft_filter readings = {may_have_chosen, is_chosen_reading, check_wanted, work};
    struct draft_filter rejects = {may_have_chosen, is_chosen_reject, check_wanted, work};
    if (lake_draft_remove(work->drafts[READINGS], &readings, &work->asked->replaced, err) < 0)
        return -1;
    return lake_draft_remove(work->drafts[REJECTS], &rejects, &(uint64_t){0}, err);
}

/* `output` may be NULL. */
static void drop_expired(struct work *work, struct output *output)
{
    if (!output || work->expired_before == INT64_MIN)
        return;
    struct batch *readings = &output->readings;
    bool *is_expired = memory_new(readings->rows, sizeof *is_expired);
    output->own_time.length = 0;
    for (size_t row = 0; row < readings->rows; row++) {
        is_expired[row] = batch_cell(readings, READING_TS, row).integer < work->expired_before;
        if (!is_expired[row])
            output->own_time.data[output->own_time.length++] = output->own_time.data[row];
        work->asked->expired += is_expired[row];
    }
    batch_remove_rows(readings, is_expired);
    free(is_expired);
}

/* A stored reading is not rejected for its age, even if `keep` has become shorter: its rollups are
 * about to be made again, and may be kept for longer. */
static int refine_records(struct work *work, size_t count, struct error *err)
{
    const struct stream_spec *spec = work->asked->stream->spec;
    for (size_t done = 0; done < count; refiner_clear(work->refiner)) {
        bool was_stored = is_marked(work, work->had_readings, work->records[done].position);
        struct run run = {work->records + done, 1, .may_learn = true};
        while (done + run.count < count &&
               (!spec->keep.tiers[TIER_RAW] ||
                is_marked(work, work->had_readings, run.records[run.count].position) == was_stored))
            run.count++;
        work->spec.keep = was_stored ? (struct keep){0} : spec->keep;
        refiner_run(work->refiner, &run);
        if (run.end == RUN_FAILED) {
            *err = run.error;
            return -1;
        }
        drop_expired(work, run.outputs);
        store_run(&work->store, &run);
        done += run.done;
    }
    return 0;
}

/* With the turn. */
static int refine_batch(struct work *work, const struct turn *turn, const struct log_batch *batch,
                        struct error *err)
{
    size_t count = 0;
    for (const struct log_record *record = batch->records;
         record < batch->records + batch->count && record->position < turn->refined; record++) {
        bool is_old = record->position < work->end;
        if (is_old ? !is_marked(work, work->chosen, record->position)
                   : !is_taken(work, turn, record))
            continue;
        ARRAY_PUSH(work->records, count, work->record_capacity, *record);
        work->found_again += is_old;
    }
    work->done = batch->end;
    work->asked->messages += count;
    return refine_records(work, count, err);
}

static int read_batch(struct work *work, struct log_batch *batch, struct error *err)
{
    int found = log_cursor_next(work->cursor, batch, err);
    return found == 0 ? error_set(err, ERROR_IO, "the log ends too soon") : MIN(found, 0);
}

static int relieve_drafts(struct work *work, struct error *err)
{
    for (size_t i = 0; i < DRAFTS; i++)
        if (lake_draft_relieve(work->drafts[i], err) < 0)
            return -1;
    return 0;
}

/* What the drafts get must have reached the tables first, or they would get it again after. */
static int refine_up_to(struct work *work, log_position goal, struct error *err)
{
    int result = 0;
    while (result == 0 && work->done < goal) {
        struct log_batch batch;
        struct turn turn;
        if (read_batch(work, &batch, err) < 0)
            return -1;
        if (!refinery_wait(work->refinery, batch.end, clock_steady() + PATIENCE))
            return error_set(err, ERROR_IO, "refining stands still: the hub's own output says why");
        result = take_turn(work, &turn, err) < 0 ? -1 : refine_batch(work, &turn, &batch, err);
        refinery_end_turn(work->refinery);
        if (result == 0)
            result = relieve_drafts(work, err);
    }
    return result;
}

static int finish(struct work *work, struct error *err)
{
    struct turn turn;
    int result = take_turn(work, &turn, err);
    for (struct log_batch batch; result == 0 && work->done < turn.refined;) {
        result = read_batch(work, &batch, err) < 0 ? -1 : refine_batch(work, &turn, &batch, err);
        if (result == 0)
            result = relieve_drafts(work, err);
    }
    if (result == 0 && work->found_again != work->chosen_count)
        result = error_set(err, ERROR_CONFLICT,
                           "some of the messages could not be read from the log again");
    if (result == 0 && work->hub->relays)
        result = relays_save(work->hub->relays, err);
    if (result == 0)
        result = lake_flush(work->hub->lake, err) < 0
                     ? -1
                     : lake_drafts_commit(work->drafts, DRAFTS, err);
    refinery_end_turn(work->refinery);
    return result;
}

static int replace_rows(struct work *work, struct error *err)
{
    lake_hold_log(work->hub->lake, work->first_chosen);
    work->cursor = log_cursor_open(work->hub->log, work->done = work->first_chosen);
    if (remove_old_rows(work, err) < 0 || refine_up_to(work, work->end, err) < 0 ||
        refine_up_to(work, refinery_status(work->refinery).refined, err) < 0)
        return -1;
    return finish(work, err);
}

static void work_free(struct work *work)
{
    lake_hold_log(work->hub->lake, UINT64_MAX);
    log_cursor_close(work->cursor);
    if (work->refiner)
        refiner_free(work->refiner);
    streams_free(work->streams);
    for (size_t i = 0; i < DRAFTS; i++)
        lake_draft_close(work->drafts[i]);
    store_free(&work->store);
    map_clear(&work->topics);
    bag_free(&work->arrivals);
    free(work->records);
    free(work->had_readings);
    free(work->chosen);
}

bool reprocess_exclude(struct refinery *refinery)
{
    return pthread_mutex_trylock(refinery_reprocess_lock(refinery)) == 0;
}

void reprocess_allow(struct refinery *refinery)
{
    pthread_mutex_unlock(refinery_reprocess_lock(refinery));
}

int reprocess(struct refinery *refinery, struct reprocessing *reprocessing, struct error *err)
{
    if (!reprocess_exclude(refinery))
        return error_set(err, ERROR_BUSY,
                         "the hub is reprocessing a stream already, or erasing: try again later");
    struct work work = {refinery, refinery_options_of(refinery), .asked = reprocessing};
    work.store.relays = work.hub->relays;
    int result = begin(&work, err) < 0 ? -1 : choose_all(&work, err);
    if (result == 0 && work.chosen_count > 0)
        result = replace_rows(&work, err);
    reprocessing->tally = work.store.tally;
    work_free(&work);
    reprocess_allow(refinery);
    return result;
}
