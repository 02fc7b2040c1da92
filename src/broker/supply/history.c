#include "broker/supply/history.h"

#include "base/clock.h"
#include "base/memory.h"
#include "broker/supply/draft.h"
#include "broker/supply/notice.h"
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
    struct lake_replay *replay;
    struct snapshot *documents;
    struct notice notice;
};

/* A stream that has rows for the fetch to look at. */
struct source {
    struct document *stream;
    struct lake_snapshot table;
    struct buffer devices; /* as in struct replay_request */
};

/* The work on one fetch. */
struct job {
    struct history *history;
    const struct fetch *fetch;
    struct log_sieve sieve;
    struct source *sources;
    size_t source_count, source_capacity;
    struct draft draft;
};

struct history *history_new(const struct supplier_options *options)
{
    struct history *history = memory_new(1, sizeof *history);
    history->options = *options;
    history->replay = lake_replay_new(options->lake);
    return history;
}

void history_rest(void *clerk)
{
    struct history *history = clerk;
    lake_replay_forget(history->replay);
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

static void consider_stream(struct job *job, const struct document *stream)
{
    const struct fetch *fetch = job->fetch;
    struct source source = {0};
    if ((fetch->party && fetch->party != stream->owner) ||
        !find_devices(buffer_slice(&fetch->filters), stream->name, &source.devices))
        return;
    source.stream = document_retain(stream);
    lake_snapshot_from(job->history->options.lake, stream->name, stream->id, fetch->from,
                       &source.table);
    if (source.table.file_count + source.table.chunk_count > 0)
        ARRAY_PUSH(job->sources, job->source_count, job->source_capacity, source);
    else
        source_free(&source);
}

static void find_sources(struct job *job)
{
    struct history *history = job->history;
    catalog_refresh(history->options.catalog, &history->documents);
    const struct shelf *streams = snapshot_shelf(history->documents, &stream_kind);
    for (size_t i = 0; i < streams->count; i++)
        consider_stream(job, streams->documents[i]);
}

/* `began` is the draft's length before this stream, which alone may fill the answer. */
static void take_rows(struct job *job, const struct source *source, const struct replay_rows *rows,
                      size_t began)
{
    struct draft *draft = &job->draft;
    struct notice *notice = &job->history->notice;
    for (size_t i = 0; i < rows->count && rows->entries[i].position < draft->end; i++) {
        const struct sequence_entry *entry = &rows->entries[i];
        struct stream_readings readings = {source->stream, source->table.schema, entry->batch};
        notice_address(notice, &readings, entry->row);
        if (!log_sieve_passes(&job->sieve, &notice->record))
            continue;
        size_t offset = draft->records.length;
        notice_pack(notice, &readings, entry->row, &draft->records);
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

static int read_source(struct job *job, const struct source *source, struct error *err)
{
    struct draft *draft = &job->draft;
    size_t began = draft->records.length;
    size_t work = 0;
    struct replay_request request = {.table = &source->table,
                                     .from = job->fetch->from,
                                     .devices = buffer_slice(&source->devices),
                                     .since = job->fetch->since};
    while (request.from < draft->end) {
        struct replay_rows rows;
        request.to = draft->end;
        int result = lake_replay_next(job->history->replay, &request, &rows, err);
        /* Then its files may be gone, or be those of another party's stream of the same name. */
        if (is_deleted(job->history, source->stream))
            return 0;
        if (result < 0)
            return -1;
        take_rows(job, source, &rows, began);
        work += rows.count + rows.cost;
        request.from = rows.end;
        if (work > WORK_MAX / job->source_count)
            draft->end = MIN(draft->end, rows.end);
    }
    draft_tidy(draft);
    return 0;
}

int history_answer(void *clerk, struct fetch *fetch, const struct round *round, struct error *err)
{
    struct history *history = clerk;
    struct refinery *refinery = history->options.refinery;
    refinery_wait(refinery, round->goal, round->began + PATIENCE);
    /* Before the snapshots, which then hold every row up to it. */
    log_position refined = refinery_status(refinery).refined;

    struct log_wish wish = fetch_wish(fetch);
    struct job job = {.history = history,
                      .fetch = fetch,
                      .sieve = log_sieve_make(&wish),
                      .draft = {.bytes_max = fetch->bytes_max, .end = MAX(refined, fetch->from)}};
    find_sources(&job);
    int result = 0;
    for (size_t i = 0; i < job.source_count; i++) {
        if (result == 0)
            result = read_source(&job, &job.sources[i], err);
        source_free(&job.sources[i]);
    }
    draft_finish(&job.draft, &fetch->records);
    fetch->start = fetch->from;
    fetch->end = job.draft.end;
    fetch->is_complete = result == 0 && fetch->end >= round->goal;
    log_sieve_free(&job.sieve);
    free(job.sources);
    return result;
}
