#include "broker/supply/history.h"

#include "base/clock.h"
#include "base/memory.h"
#include "broker/supply/buckets.h"
#include "broker/supply/notice.h"
#include "broker/supply/picking.h"
#include "lake/replay.h"
#include "mqtt/topic.h"
#include "reading/render.h"
#include "refine/stream.h"

#include <stdio.h>

/* If refining stands still for longer, subscribers get what has been refined. */
#define PATIENCE SECOND
/* In rows, shared out among a fetch's streams. Each gets at least one step. */
#define WORK_MAX 500000
/* More are not worth naming in a query. */
#define DEVICES_BYTES_MAX (4 * KIB)

struct history {
    struct supplier_options options;
    _Atomic uint64_t *renderings;
    struct lake_replay *replay;
    struct lake_reader reader;
    struct snapshot *documents;
    struct notice notice;
};

/* A stream that has rows for the fetch to look at. */
struct source {
    struct document *stream;
    struct lake_snapshot table;
    bool is_wanted_whole;     /* for $weir/stream/… */
    struct edition *editions; /* for feeds */
    struct buffer devices;    /* as in struct replay_request */
};

/* The work on a fetch of readings. */
struct tour {
    struct history *history;
    struct supply_job *job;
    struct source *sources;
    size_t source_count, source_capacity;
};

struct history *history_new(const struct supplier_options *options, _Atomic uint64_t *renderings)
{
    struct history *history = memory_new(1, sizeof *history);
    history->options = *options;
    history->renderings = renderings;
    history->reader.directory = lake_directory(options->lake);
    history->replay = lake_replay_new(options->lake);
    return history;
}

void history_rest(void *clerk)
{
    struct history *history = clerk;
    lake_replay_forget(history->replay);
    lake_reader_close(&history->reader);
    notice_free(&history->notice);
    snapshot_release(history->documents);
    history->documents = NULL;
}

void history_free(struct history *history)
{
    history_rest(history);
    lake_replay_free(history->replay);
    free(history);
}

/* Whether any filter can match the stream's topics. If they all name one device each, lists those.
 * A name with an escape in it is rare enough to be treated as a wildcard. */
static bool find_devices(struct slice filters, const char *stream, struct buffer *devices)
{
    char room[sizeof RENDER_STREAM_PREFIX + DOCUMENT_NAME_MAX + 2];
    struct slice all = {room,
                        (size_t)snprintf(room, sizeof room, RENDER_STREAM_PREFIX "%s/#", stream)};
    bool wants_all = false;
    for (struct reader reader = {.rest = filters}; !wants_all && reader_has_more(&reader);) {
        struct slice filter = reader_sized(&reader);
        if (!topic_filters_overlap(filter, all))
            continue;
        wants_all = topic_name_problem(filter) || slice_contains(filter, '%') ||
                    devices->length > DEVICES_BYTES_MAX;
        if (!wants_all && filter.length >= all.length - 1)
            buffer_append_sized(devices, slice_after(filter, all.length - 1));
    }
    if (wants_all)
        buffer_free(devices);
    return wants_all || devices->length > 0;
}

static void source_free(struct source *source)
{
    document_release(source->stream);
    lake_snapshot_free(&source->table);
    buffer_free(&source->devices);
}

/* The same for feeds, by the devices that their views name. False if all may be needed. */
static bool add_named_devices(const struct edition *editions, struct buffer *devices)
{
    for (const struct edition *each = editions; each; each = each->next) {
        if (!each->view->names_devices)
            return false;
        for (void *device = map_first(&each->view->devices); device; device = map_next(device)) {
            if (devices->length > DEVICES_BYTES_MAX || slice_contains(map_key(device), '\0'))
                return false;
            buffer_append_sized(devices, map_key(device));
        }
    }
    return true;
}

static void consider_stream(struct tour *tour, const struct document *stream)
{
    const struct fetch *fetch = tour->job->fetch;
    struct source source = {.editions = press_find(&tour->job->press, stream->id)};
    source.is_wanted_whole =
        !fetch->omits_streams && (!fetch->party || fetch->party == stream->owner) &&
        find_devices(buffer_slice(&fetch->filters), stream->name, &source.devices);
    if (!source.is_wanted_whole && !source.editions)
        return;
    bool wants_all = source.is_wanted_whole && source.devices.length == 0;
    if (wants_all || !add_named_devices(source.editions, &source.devices))
        buffer_free(&source.devices);
    source.stream = document_retain(stream);
    lake_snapshot_from(tour->job->lake, stream->name, stream->id, fetch->from, &source.table);
    if (source.table.file_count + source.table.chunk_count > 0)
        ARRAY_PUSH(tour->sources, tour->source_count, tour->source_capacity, source);
    else
        source_free(&source);
}

static void find_sources(struct tour *tour)
{
    struct history *history = tour->history;
    catalog_refresh(history->options.catalog, &history->documents);
    const struct shelf *streams = snapshot_shelf(history->documents, &stream_kind);
    for (size_t i = 0; i < streams->count; i++)
        consider_stream(tour, streams->documents[i]);
}

/* `began` is the draft's length before this stream, which alone may fill the answer. */
static void take_rows(struct tour *tour, const struct source *source,
                      const struct replay_rows *rows, size_t began)
{
    struct supply_job *job = tour->job;
    struct draft *draft = &job->draft;
    struct notice *notice = &tour->history->notice;
    for (size_t i = 0; i < rows->count && rows->entries[i].position < draft->end; i++) {
        const struct sequence_entry *entry = &rows->entries[i];
        struct stream_readings readings = {source->stream, source->table.schema, entry->batch};
        size_t offset = draft->records.length;
        if (source->is_wanted_whole)
            notice_address(notice, &readings, entry->row);
        if (source->is_wanted_whole && log_sieve_passes(&job->sieve, &notice->record))
            notice_pack(notice, &readings, entry->row, &draft->records);
        press_reading(&job->press, source->editions, rows->entries, rows->count, i,
                      &draft->records);
        draft_note(draft, entry->position, offset);
        if (draft->records.length - began >= draft->bytes_max)
            draft->end = LOG_AFTER(entry->position);
    }
}

static bool is_deleted(struct history *history, const struct document *stream)
{
    catalog_refresh(history->options.catalog, &history->documents);
    const struct document *now = snapshot_find(history->documents, &stream_kind, stream->name);
    return !now || now->id != stream->id;
}

/* A replay of a contract with little history need not read through all of its stream's past. */
static log_position skip_unshown(const struct source *source, log_position from)
{
    int64_t earliest = source->is_wanted_whole ? INT64_MIN : INT64_MAX;
    for (const struct edition *each = source->editions; each; each = each->next)
        earliest = MIN(earliest, each->view->from);
    log_position first_shown = UINT64_MAX;
    log_position filed = LOG_START;
    for (size_t i = 0; i < source->table.file_count; i++) {
        const struct lake_file *file = source->table.files[i];
        filed = MAX(filed, file->log_end);
        if (file->newest >= earliest)
            first_shown = MIN(first_shown, file->log_start);
    }
    return MAX(from, MIN(first_shown, filed));
}

static int read_source(struct tour *tour, const struct source *source, struct error *err)
{
    const struct fetch *fetch = tour->job->fetch;
    struct draft *draft = &tour->job->draft;
    size_t began = draft->records.length;
    size_t work = 0;
    struct replay_request request = {.table = &source->table,
                                     .from = skip_unshown(source, fetch->from),
                                     .devices = buffer_slice(&source->devices),
                                     .since = fetch->since};
    press_open(source->editions, source->table.schema);
    while (request.from < draft->end) {
        struct replay_rows rows;
        request.to = draft->end;
        int result = lake_replay_next(tour->history->replay, &request, &rows, err);
        /* Then its files may be gone, or be those of another party's stream of the same name. */
        if (is_deleted(tour->history, source->stream))
            return 0;
        if (result < 0)
            return -1;
        take_rows(tour, source, &rows, began);
        work += rows.count + rows.cost;
        request.from = rows.end;
        if (work > WORK_MAX / tour->source_count)
            draft->end = MIN(draft->end, rows.end);
    }
    draft_tidy(draft);
    return 0;
}

static int answer_with_readings(struct history *history, struct supply_job *job, struct error *err)
{
    struct tour tour = {.history = history, .job = job};
    find_sources(&tour);
    int result = 0;
    for (size_t i = 0; i < tour.source_count; i++) {
        if (result == 0)
            result = read_source(&tour, &tour.sources[i], err);
        source_free(&tour.sources[i]);
    }
    free(tour.sources);
    return result;
}

/* How far the lake can answer. It must be asked before any snapshot is taken, so that those hold
 * every row up to there. Buckets are all or nothing, so they wait for as long as refining moves. */
static log_position await_rows(struct refinery *refinery, const struct fetch *fetch,
                               const struct round *round)
{
    refinery_wait(refinery, round->goal, round->began + PATIENCE);
    log_position refined = refinery_status(refinery).refined;
    if (fetch->kind != FETCH_BUCKETS)
        return refined;
    for (log_position before = LOG_START; refined < round->goal && refined > before;) {
        before = refined;
        refinery_wait(refinery, round->goal, clock_steady() + PATIENCE);
        refined = refinery_status(refinery).refined;
    }
    return refined >= round->goal ? fetch->until : fetch->from;
}

int history_answer(void *clerk, struct fetch *fetch, const struct round *round, struct error *err)
{
    struct history *history = clerk;
    bool is_of_buckets = fetch->kind == FETCH_BUCKETS;
    log_position goal = is_of_buckets ? fetch->until : round->goal;
    log_position end = await_rows(history->options.refinery, fetch, round);
    struct log_wish wish = fetch_wish(fetch);
    struct supply_job job = {
        .fetch = fetch,
        .lake = history->options.lake,
        .reader = &history->reader,
        .sieve = log_sieve_make(&wish),
        .press = {.renderings = history->renderings, .sieve = &job.sieve},
        .draft = {.bytes_max = fetch->bytes_max, .end = MAX(end, fetch->from)}};
    press_set_shares(&job.press, &fetch->shares);
    int result = is_of_buckets                    ? buckets_answer(&job, err)
                 : fetch->kind == FETCH_GREETINGS ? picking_answer(&job, err)
                                                  : answer_with_readings(history, &job, err);
    draft_finish(&job.draft, &fetch->records);
    fetch->start = fetch->from;
    fetch->end = job.draft.end;
    fetch->is_complete = result == 0 && fetch->end >= goal;
    press_free(&job.press);
    log_sieve_free(&job.sieve);
    return result;
}
