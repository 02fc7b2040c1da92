#include "erasure/removal.h"

#include "base/clock.h"
#include "catalog/keys.h"
#include "catalog/metadata.h"
#include "erasure/censor.h"
#include "erasure/claim.h"
#include "erasure/column.h"
#include "erasure/recess.h"
#include "lake/erase/erase.h"
#include "refine/stream.h"
#include "refine/turn.h"

/* Longer than a query may hold a file, unless --sql-timeout has been raised. */
#define PATIENCE MINUTE

struct tally {
    struct lake_erased lake;
    uint64_t messages, retained, wills, figures, metadata;
};

/* The work on one stream. */
struct front {
    struct removal *removal;
    const struct footprint_part *part;
    struct claim *claim;
    struct tally tally;
};

struct removal {
    struct removal_options options;
    struct snapshot *snapshot;
    struct recess recess;
    struct front *fronts;
    size_t count;
    bool is_rehearsal;
    log_position from, until; /* the messages that are being judged */
    log_position noted_from;  /* rows from before this have been noted, or have left the log */
    bool has_latecomers;
    int64_t first_arrival;
    struct log_redacted log;
    uint64_t queries;
};

struct removal *removal_new(const struct removal_options *options)
{
    struct removal *removal = memory_new(1, sizeof *removal);
    removal->options = *options;
    removal->recess = (struct recess){options->hub, .footprint = options->footprint};
    removal->first_arrival = options->arrived;
    removal->snapshot = catalog_snapshot(options->hub->catalog);
    removal->count = options->footprint->count;
    removal->fronts = memory_new(removal->count, sizeof *removal->fronts);
    for (size_t i = 0; i < removal->count; i++) {
        const struct footprint_part *part = &options->footprint->parts[i];
        removal->fronts[i] =
            (struct front){removal, part, .claim = claim_new(removal->snapshot, part)};
    }
    return removal;
}

void removal_free(struct removal *removal)
{
    recess_end(&removal->recess);
    for (size_t i = 0; i < removal->count; i++)
        claim_free(removal->fronts[i].claim);
    snapshot_release(removal->snapshot);
    free(removal->fronts);
    free(removal);
}

static int check_removal(void *context, struct error *err)
{
    const struct removal *removal = context;
    return removal->options.check_wanted(removal->options.context, err);
}

static int check_front(void *front, struct error *err)
{
    return check_removal(((struct front *)front)->removal, err);
}

static const struct eraser_options *hub_of(const struct front *front)
{
    return front->removal->options.hub;
}

static void pause_feeder(void *front)
{
    refinery_take_turn(hub_of(front)->refinery);
}

static void resume_feeder(void *front)
{
    refinery_end_turn(hub_of(front)->refinery);
}

static int erase_rows(struct front *front, struct lake_erasure erasure, struct error *err)
{
    erasure.stream = front->part->stream->id;
    erasure.is_rehearsal = front->removal->is_rehearsal;
    erasure.patience = PATIENCE;
    erasure.pause_feeder = pause_feeder;
    erasure.resume_feeder = resume_feeder;
    erasure.check_wanted = check_front;
    erasure.context = front;
    return lake_erase(hub_of(front)->lake, &erasure, &front->tally.lake, err);
}

static void note_arrival(struct front *front, int64_t time)
{
    front->removal->first_arrival = MIN(front->removal->first_arrival, time);
}

/* Nothing tells when that came which both the log and `keep` have dropped. A device's clock is
 * taken to be at most a day ahead. */
static int allow_for_expired(struct front *front, struct error *err)
{
    (void)err;
    const struct document *stream = front->part->stream;
    const struct keep *keep = &((const struct stream_spec *)stream->spec)->keep;
    if (log_status(hub_of(front)->log).oldest <= LOG_AFTER(LOG_START) ||
        !(keep->rejects || front->tally.lake.has_expired))
        return 0;
    const struct grants *readings = front->part->readings;
    for (size_t i = 0; i < grants_device_count(readings); i++)
        note_arrival(front, MAX(grants_device_list(readings, i).each[0].from, DAY) - DAY);
    return 0;
}

int64_t removal_first_arrival(const struct removal *removal)
{
    return removal->first_arrival;
}

/* A rehearsal notes the rows of the messages up to `until`, and the erasure any later ones. */
static void note_reading(void *context, log_position position, int64_t received)
{
    struct front *front = context;
    struct removal *removal = front->removal;
    note_arrival(front, received);
    if (position < removal->noted_from || (removal->is_rehearsal && position >= removal->until))
        return;
    claim_note_row(front->claim, position);
    removal->has_latecomers |= !removal->is_rehearsal;
}

static int erase_readings(struct front *front, struct error *err)
{
    struct lake_erasure erasure = {.table = front->part->stream->name,
                                   .grants = front->part->readings,
                                   .note_reading = note_reading};
    return erase_rows(front, erasure, err);
}

static int erase_readings_in_recess(struct front *front, struct error *err)
{
    struct recess *recess = &front->removal->recess;
    if (recess_count_passed(recess, front->part, err) < 0 || erase_readings(front, err) < 0)
        return -1;
    return recess_step_back(recess, err);
}

static void note_device(void *claim, struct slice device)
{
    claim_note_device(claim, device);
}

static int note_devices(struct front *front, struct error *err)
{
    return column_each_device(hub_of(front)->lake, front->part->stream, note_device, front->claim,
                              err);
}

static bool covers_reject(void *front, const struct batch *rejects, size_t row)
{
    if (!claim_covers_reject(((struct front *)front)->claim, rejects, row))
        return false;
    note_arrival(front, batch_cell(rejects, REJECT_RECEIVED, row).integer);
    return true;
}

static int erase_rejects(struct front *front, struct error *err)
{
    char *table = memory_printf("%s" STREAM_REJECTS_ENDING, front->part->stream->name);
    int result =
        erase_rows(front, (struct lake_erasure){.table = table, .is_unwanted = covers_reject}, err);
    free(table);
    return result;
}

static bool covers_message(void *front, const struct log_record *message)
{
    return claim_covers_message(((struct front *)front)->claim, message);
}

static struct forgetting forgetting_of(struct front *front)
{
    return (struct forgetting){front->part->stream->owner, front->removal->until, covers_message,
                               front, .is_rehearsal = front->removal->is_rehearsal};
}

static int forget_retained(struct front *front, struct error *err)
{
    struct forgetting forgetting = forgetting_of(front);
    int result = listener_forget(hub_of(front)->listener, &forgetting, err);
    front->tally.retained += forgetting.retained;
    front->tally.wills += forgetting.wills;
    return result;
}

static int drop_queued(struct front *front, struct error *err)
{
    (void)err;
    listener_purge(hub_of(front)->listener, front->part->stream->owner);
    return 0;
}

static int erase_figures(struct front *front, struct error *err)
{
    return monitor_erase(hub_of(front)->monitor, front->part->stream, front->part->readings,
                         front->removal->is_rehearsal, &front->tally.figures, err);
}

/* It has no time, so it is taken to be about whoever has the device now. */
static int erase_metadata(struct front *front, struct error *err)
{
    const struct grants *readings = front->part->readings;
    for (size_t i = 0; i < grants_device_count(readings); i++)
        if (grant_at(grants_device_list(readings, i), front->removal->options.requested) &&
            metadata_erase(hub_of(front)->catalog, front->part->stream,
                           grants_device_name(readings, i), front->removal->is_rehearsal,
                           &front->tally.metadata, err) < 0)
            return -1;
    return 0;
}

static enum log_verdict judge_on_front(struct front *front, struct log_record *record)
{
    const struct removal *removal = front->removal;
    if (record->type != LOG_MESSAGE && !log_record_is_posted(record)) {
        struct forgetting forgetting = forgetting_of(front);
        return forgetting_covers(&forgetting, record) ? LOG_REDACT : LOG_KEEP;
    }
    enum log_verdict verdict = record->position < removal->until
                                   ? claim_judge(front->claim, record, removal->options.mark)
                                   : LOG_KEEP;
    if (verdict != LOG_KEEP) {
        front->tally.messages++;
        note_arrival(front, record->time);
    }
    return verdict;
}

static enum log_verdict judge(void *context, struct log_record *record)
{
    const struct removal *removal = context;
    enum log_verdict verdict = LOG_KEEP;
    for (size_t i = 0; verdict != LOG_REDACT && i < removal->count; i++) {
        enum log_verdict next = judge_on_front(&removal->fronts[i], record);
        verdict = next == LOG_KEEP ? verdict : next;
    }
    return verdict;
}

/* A checkpoint's copy of a message can lie past `until`. */
static int redact_log(struct removal *removal, struct error *err)
{
    struct log *log = removal->options.hub->log;
    struct log_redaction redaction = {removal->from, log_status(log).end, removal->is_rehearsal,
                                      judge,         check_removal,       removal};
    if (removal->count == 0)
        return 0;
    return log_sync(log, redaction.end, err) < 0 ? -1
                                                 : log_redact(log, &redaction, &removal->log, err);
}

static int censor_trail(struct removal *removal, struct error *err)
{
    struct censorship censorship = {removal->snapshot, removal->options.footprint,
                                    removal->first_arrival, removal->is_rehearsal};
    return censor_queries(removal->options.hub->audit, &censorship, &removal->queries, err);
}

/* A message may be redacted only once the others' rows that came from it are in files. */
static int settle(struct removal *removal, struct error *err)
{
    const struct eraser_options *hub = removal->options.hub;
    removal->from = removal->until;
    removal->until = log_status(hub->log).end;
    if (log_sync(hub->log, removal->until, err) < 0 || refinery_catch_up(hub->refinery, err) < 0)
        return -1;
    return lake_flush(hub->lake, err);
}

static int suspend_computations(struct removal *removal, struct error *err)
{
    recess_prepare(&removal->recess);
    return removal->options.is_dry_run ? 0 : recess_begin(&removal->recess, err);
}

static int forget_computed(struct removal *removal, struct error *err)
{
    return recess_forget(&removal->recess, err);
}

static int scrub_catalogue(struct removal *removal, struct error *err)
{
    return database_scrub(catalog_database(removal->options.hub->catalog), err);
}

/* The lake's store has a copy of devices' metadata, and perhaps still the tables of a stream that
 * has been deleted. */
static int update_store(struct removal *removal, struct error *err)
{
    return lake_ship(removal->options.hub->lake, err);
}

/* It has one of the two. A list of them ends with a zeroed one. */
struct step {
    int (*on_each_stream)(struct front *front, struct error *err);
    int (*once)(struct removal *removal, struct error *err);
};

static int take_steps(struct removal *removal, const struct step *steps, struct error *err)
{
    for (const struct step *step = steps; step->once || step->on_each_stream; step++) {
        if (check_removal(removal, err) < 0 || (step->once && step->once(removal, err) < 0))
            return -1;
        for (size_t i = 0; step->on_each_stream && i < removal->count; i++)
            if (step->on_each_stream(&removal->fronts[i], err) < 0)
                return -1;
    }
    return 0;
}

/* What came while the tables were being written again has gone from them too. It must then leave
 * the log as well, or reprocessing would bring it back. */
static int catch_latecomers(struct removal *removal, struct error *err)
{
    static const struct step steps[] = {
        {.once = settle}, {.on_each_stream = forget_retained}, {.once = redact_log}, {0}};
    for (size_t i = 0; i < removal->count; i++)
        claim_narrow(removal->fronts[i].claim);
    return removal->has_latecomers ? take_steps(removal, steps, err) : 0;
}

static void raise_count(json_t *counts, const char *name, uint64_t count)
{
    json_int_t known = json_integer_value(keys_get(counts, name));
    json_object_set_new(counts, name, json_integer(MAX(known, (json_int_t)count)));
}

static json_t *object_at(json_t *parent, const char *name)
{
    if (!keys_get(parent, name))
        json_object_set_new(parent, name, json_object());
    return keys_get(parent, name);
}

/* Leaves the tallies at zero. */
static void hand_in(struct removal *removal, json_t *counts)
{
    for (struct front *front = removal->fronts; front < removal->fronts + removal->count; front++) {
        json_t *own = object_at(object_at(counts, "streams"), front->part->stream->name);
        raise_count(own, "readings", front->tally.lake.readings);
        raise_count(own, "messages", front->tally.messages);
        raise_count(own, "rejects", front->tally.lake.rejects);
        raise_count(own, "buckets", front->tally.lake.buckets);
        raise_count(own, "retained", front->tally.retained);
        raise_count(own, "wills", front->tally.wills);
        raise_count(own, "figures", front->tally.figures);
        raise_count(own, "metadata", front->tally.metadata);
        raise_count(own, "shared_buckets", front->tally.lake.shared_buckets);
        raise_count(own, "deltas", front->tally.lake.deltas);
        front->tally = (struct tally){0};
    }
    raise_count(counts, "queries", removal->queries);
    raise_count(counts, "damaged", removal->log.damaged_ranges + removal->log.damaged_copies);
    removal->queries = 0;
    removal->log = (struct log_redacted){0};
}

/* The rows tell which messages are the subject's, and the messages which rejects. */
int removal_rehearse(struct removal *removal, json_t *counts, struct error *err)
{
    static const struct step steps[] = {
        {.once = suspend_computations},
        {.once = settle},
        {.on_each_stream = erase_readings},
        {.on_each_stream = note_devices},
        {.once = redact_log},
        {.on_each_stream = forget_retained},
        {.on_each_stream = erase_rejects},
        {.on_each_stream = erase_figures},
        {.on_each_stream = erase_metadata},
        {.on_each_stream = allow_for_expired},
        {.once = censor_trail},
        {0},
    };
    removal->is_rehearsal = true;
    removal->noted_from = log_status(removal->options.hub->log).oldest;
    if (take_steps(removal, steps, err) < 0)
        return -1;
    hand_in(removal, counts);
    return 0;
}

/* So they go in the opposite order: wherever a crash falls, the next try can find what is left. */
int removal_perform(struct removal *removal, json_t *counts, struct error *err)
{
    static const struct step steps[] = {
        {.on_each_stream = erase_rejects},
        {.on_each_stream = forget_retained},
        {.once = redact_log},
        {.on_each_stream = erase_readings_in_recess},
        {.once = catch_latecomers},
        {.once = forget_computed},
        {.on_each_stream = drop_queued},
        {.on_each_stream = erase_figures},
        {.on_each_stream = erase_metadata},
        {.once = censor_trail},
        {.once = scrub_catalogue},
        {.once = update_store},
        {0},
    };
    removal->is_rehearsal = false;
    removal->noted_from = removal->until;
    if (take_steps(removal, steps, err) < 0)
        return -1;
    hand_in(removal, counts);
    return 0;
}
