/* The stored readings and rejects go, in the order of their arrival, to a board of their own. */
#include "contract/quality/score.h"

#include "base/clock.h"
#include "base/memory.h"
#include "contract/quality/board.h"
#include "contract/quality/verdict.h"
#include "lake/replay.h"
#include "lake/sweep.h"
#include "refine/reread.h"

#define MESSAGES_MAX 5000000
/* Of all windows, each of which has a row for every device. */
#define CARD_BYTES_MAX (64 * MIB)
#define STEP_ROWS 4096
#define SLICE_BYTES (8 * MIB)
#define WINDOWS_MAX 24
#define THE_ASSAY 1

struct arrival {
    int64_t time;
    size_t row;
};

struct trial {
    struct charter charter;
    int64_t from, until;
    const struct grants *grants; /* NULL unless it is under consent */
    struct board board;
    size_t messages, violations, card_bytes;
    struct window windows[WINDOWS_MAX]; /* newest first */
    size_t window_count;
    bool has_earlier;

    struct rereader rereader;
    struct sweep rejects;
    struct arrival *waiting; /* the rows of the sweep's slice, in order */
    size_t next_waiting;

    struct observation observation;
    struct batch readings;
    struct defects defects, probe;
};

static void keep_window(struct trial *trial, struct window *window)
{
    size_t kept = 0;
    for (size_t bytes = window->card.length;
         kept < MIN(trial->window_count, WINDOWS_MAX - 1) && bytes <= VERDICT_CARD_BYTES_MAX;
         kept++)
        bytes += trial->windows[kept].card.length;
    trial->has_earlier |= trial->window_count > kept;
    while (trial->window_count > kept)
        buffer_free(&trial->windows[--trial->window_count].card);
    memmove(trial->windows + 1, trial->windows, trial->window_count++ * sizeof *trial->windows);
    trial->windows[0] = *window;
    window->card = (struct buffer){0};
}

static void take_closed_windows(struct trial *trial)
{
    for (struct closed_window *closed = trial->board.ground.closed; closed; closed = closed->next) {
        size_t count = 0;
        json_decref(verdict_violations(&closed->window, &closed->legend, &count));
        trial->violations += count;
        trial->card_bytes += closed->window.card.length;
        keep_window(trial, &closed->window);
    }
    closed_windows_free(trial->board.ground.closed);
    trial->board.ground.closed = NULL;
}

static void observe(struct trial *trial)
{
    board_observe(&trial->board, &trial->observation, 1, (struct gauge_intake){.is_stored = true});
    take_closed_windows(trial);
    batch_clear(&trial->readings);
    defects_clear(&trial->defects);
}

/* Whether a message counts. The clock starts with the first, for the stream may be young. */
static bool admit(struct trial *trial, int64_t arrival)
{
    if (trial->readings.rows + trial->defects.rejects.rows >= STEP_ROWS ||
        (trial->messages > 0 && arrival >= trial->board.due))
        observe(trial);
    if (trial->messages == MESSAGES_MAX || trial->card_bytes > CARD_BYTES_MAX)
        trial->until = MIN(trial->until, arrival);
    if (arrival < trial->from || arrival >= trial->until)
        return false;
    if (trial->messages++ == 0) {
        trial->from = trial->charter.starts = arrival;
        board_put(&trial->board, THE_ASSAY, &trial->charter);
    }
    return true;
}

static int compare_arrivals(const void *first, const void *second)
{
    return COMPARE(((const struct arrival *)first)->time, ((const struct arrival *)second)->time);
}

/* Returns 1, 0 at the end, or -1. */
static int next_slice_of_rejects(struct trial *trial, struct error *err)
{
    const struct batch *rows = &trial->rejects.rows;
    int found = trial->rejects.source ? sweep_next(&trial->rejects, err) : 0;
    if (found <= 0) {
        trial->rejects.source = NULL;
        trial->next_waiting = rows->rows;
        return found;
    }
    trial->waiting = memory_resize(trial->waiting, rows->rows, sizeof *trial->waiting);
    for (size_t row = 0; row < rows->rows; row++)
        trial->waiting[row] = (struct arrival){batch_cell(rows, REJECT_RECEIVED, row).integer, row};
    qsort(trial->waiting, rows->rows, sizeof *trial->waiting, compare_arrivals);
    trial->next_waiting = 0;
    return 1;
}

/* A message without consent must not even tell when the trial starts. */
static bool reject_is_granted(struct trial *trial, size_t row)
{
    if (!trial->grants)
        return true;
    defects_clear(&trial->probe);
    rereader_add_reject(&trial->rereader, &trial->rejects.rows, row, &trial->probe);
    return gauge_find_grant(trial->grants, &trial->probe.rejects, 0) != NULL;
}

static int add_rejects_before(struct trial *trial, int64_t time, struct error *err)
{
    const struct batch *rows = &trial->rejects.rows;
    for (;; trial->next_waiting++) {
        while (trial->next_waiting == rows->rows) {
            int found = next_slice_of_rejects(trial, err);
            if (found <= 0)
                return found;
        }
        const struct arrival *next = &trial->waiting[trial->next_waiting];
        if (next->time >= MIN(time, trial->until))
            return 0;
        if (reject_is_granted(trial, next->row) && admit(trial, next->time))
            rereader_add_reject(&trial->rereader, rows, next->row, &trial->defects);
    }
}

static int add_reading(struct trial *trial, const struct sequence_entry *entry, struct error *err)
{
    int64_t arrival = batch_cell(entry->batch, READING_RECEIVED, entry->row).integer;
    if (add_rejects_before(trial, arrival, err) < 0)
        return -1;
    bool is_granted = !trial->grants || gauge_find_grant(trial->grants, entry->batch, entry->row);
    if (is_granted && admit(trial, arrival)) {
        batch_append_row(&trial->readings, entry->batch, entry->row);
        rereader_add_blanks(&trial->rereader, &trial->readings, trial->readings.rows - 1,
                            &trial->defects);
    }
    return 0;
}

static int add_messages(struct trial *trial, struct lake *lake, const struct lake_snapshot *table,
                        struct error *err)
{
    struct lake_replay *replay = lake_replay_new(lake);
    struct replay_request request = {table, LOG_START, UINT64_MAX, .since = trial->from};
    int64_t until = trial->until;
    int result = 0;
    while (result == 0 && request.from < request.to && trial->until == until) {
        struct replay_rows rows;
        result = lake_replay_next(replay, &request, &rows, err);
        for (size_t i = 0; result == 0 && i < rows.count; i++)
            result = add_reading(trial, &rows.entries[i], err);
        request.from = rows.end;
    }
    lake_replay_free(replay);
    return result < 0 ? -1 : add_rejects_before(trial, NEVER, err);
}

static json_t *conclude(struct trial *trial)
{
    struct assay_reading reading = {0};
    if (trial->messages > 0) {
        observe(trial);
        trial->charter.ends = trial->until;
        struct assay *assay = board_put(&trial->board, THE_ASSAY, &trial->charter);
        board_advance(&trial->board, trial->until);
        take_closed_windows(trial);
        assay_read(assay, trial->until, &reading);
    }
    json_t *score =
        json_pack("{sososI}", "from", keys_from_time(trial->from), "until",
                  keys_from_time(trial->until), "violation_count", (json_int_t)trial->violations);
    json_object_update_new(
        score, verdict_of_assay(&reading, trial->windows, trial->window_count, trial->has_earlier));
    assay_reading_free(&reading);
    return score;
}

static json_t *run(struct trial *trial, struct lake *lake, const struct document *stream,
                   const struct lake_snapshot *table, struct error *err)
{
    static const bool no_duplicates[STEP_ROWS];
    struct lake_reader reader = {.directory = lake_directory(lake)};
    struct lake_snapshot rejects;
    char *name = memory_printf("%s" STREAM_REJECTS_ENDING, stream->name);
    bool has_rejects = lake_snapshot(lake, name, stream->id, &rejects);
    free(name);
    trial->rejects = (struct sweep){&reader, has_rejects ? &rejects : NULL, .from = trial->from,
                                    .until = trial->until, .weight = SLICE_BYTES};
    trial->observation = (struct observation){stream, table->schema, &trial->readings,
                                              no_duplicates, &trial->defects};
    rereader_open(&trial->rereader, stream, table->schema, trial->charter.streams->spec);
    json_t *score = add_messages(trial, lake, table, err) < 0 ? NULL : conclude(trial);
    rereader_close(&trial->rereader);
    sweep_free(&trial->rejects);
    lake_reader_close(&reader);
    if (has_rejects)
        lake_snapshot_free(&rejects);
    return score;
}

static void trial_free(struct trial *trial)
{
    board_free(&trial->board);
    for (size_t i = 0; i < trial->window_count; i++)
        buffer_free(&trial->windows[i].card);
    free(trial->waiting);
    batch_free(&trial->readings);
    defects_free(&trial->defects);
    defects_free(&trial->probe);
    rider_release(trial->charter.rider);
}

static void put_under_consent(struct trial *trial, const struct view *view)
{
    json_t *description = json_loads(view->description, JSON_ALLOW_NUL, NULL);
    json_object_del(description, "from");
    json_object_del(description, "until");
    trial->charter.rider = rider_of_view(description);
    trial->grants = view->grants;
    gauge_grant(assay_ground_gauge_for(&trial->board.ground, charter_subject(&trial->charter, 0)),
                view->grants, NULL, 0);
}

json_t *score_past(struct lake *lake, const struct document *stream,
                   const struct covered_stream *covered, const struct quality_terms *terms,
                   int64_t from, int64_t until, struct error *err)
{
    /* The past lies before the contract's period. */
    struct view view = *covered->view;
    view.from = INT64_MIN;
    view.until = NEVER;
    struct covered_stream timeless = {.view = &view, .spec = covered->spec};
    struct trial trial = {
        .charter = {.ends = NEVER, .quality = terms, .streams = &timeless, .stream_count = 1},
        .from = from,
        .until = until,
    };
    struct lake_snapshot table;
    if (!lake_snapshot(lake, stream->name, stream->id, &table))
        return conclude(&trial);
    if (view.grants)
        put_under_consent(&trial, &view);
    json_t *score = run(&trial, lake, stream, &table, err);
    trial_free(&trial);
    lake_snapshot_free(&table);
    return score;
}
