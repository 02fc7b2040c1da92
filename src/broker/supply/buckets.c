#include "broker/supply/buckets.h"

#include "broker/supply/latecomers.h"
#include "lake/sight/sight.h"

/* How many buckets make an answer is not known beforehand, so each window of time that is read is
 * this many times as long as the last. */
#define GROWTH 4

/* The work on one view. */
struct harvest {
    struct supply_job *job;
    const struct edition *edition;
    struct scene scene;
    size_t bytes; /* that it has added to the draft */
};

static int64_t start_of(const struct view *view, int64_t time)
{
    return bucket_start(view->resolution, view->zone, time);
}

static int64_t end_of(const struct view *view, int64_t start)
{
    return bucket_start_from(view->resolution, view->zone, start + 1);
}

/* The start of the first bucket that closes at the position or after. */
static int64_t first_at(const struct view *view, log_position position)
{
    return start_of(view, fetch_time_at(MAX(position, 1) - 1));
}

/* With `late`, only the buckets that those are in. */
static void print(struct harvest *harvest, const struct batch *rows, size_t row,
                  struct latecomers *late)
{
    struct draft *draft = &harvest->job->draft;
    int64_t start = batch_cell(rows, BUCKET_TS, row).integer;
    const struct lateness *lateness =
        late ? latecomers_find(late, start, batch_text(rows, BUCKET_DEVICE, row))
             : &(struct lateness){start, 0};
    log_position position =
        lateness ? fetch_position_at(end_of(harvest->scene.view, lateness->goes_with)) : UINT64_MAX;
    if (position >= draft->end)
        return;
    size_t offset = draft->records.length;
    press_print(&harvest->job->press, harvest->edition,
                &(struct proof){scene_schema(&harvest->scene), rows, row, position,
                                lateness->arrival, .layout = &harvest->scene.layout},
                &draft->records);
    draft_note(draft, position, offset);
    harvest->bytes += draft->records.length - offset;
}

static int print_all(struct harvest *harvest, struct sight_request request, struct latecomers *late,
                     struct error *err)
{
    struct sight *sight = sight_open(harvest->job->reader, &harvest->scene, &request);
    const struct batch *rows = NULL;
    int result = 0;
    while ((result = sight_next(sight, &rows, err)) > 0) {
        for (size_t row = 0; row < rows->rows; row++)
            print(harvest, rows, row, late);
        draft_tidy(&harvest->job->draft);
    }
    sight_close(sight);
    return result;
}

/* Takes what goes out with the buckets that start in [from, until). If too much of that is late,
 * and a shorter window could be tried, it ends the answer before them instead. */
static int read_window(struct harvest *harvest, int64_t from, int64_t until, struct error *err)
{
    struct supply_job *job = harvest->job;
    int64_t first_end = end_of(harvest->scene.view, from);
    struct latecomers late = {.from = from, .until = until, .since = job->fetch->late_since};
    int result = latecomers_gather(&late, job->reader, &harvest->scene, err);
    if (result == 0 && late.are_too_many && first_end < until) {
        job->draft.end = MIN(job->draft.end, fetch_position_at(first_end));
    } else if (result == 0) {
        struct sight_request again = {
            .from = late.oldest, .until = late.newest + 1, .devices = buffer_slice(&late.devices)};
        if (map_count(&late.buckets) > 0)
            result = print_all(harvest, again, &late, err);
        if (result == 0)
            result =
                print_all(harvest, (struct sight_request){.from = from, .until = until}, NULL, err);
    }
    latecomers_free(&late);
    return result;
}

/* Nothing goes out before the oldest reading's own bucket. */
static int64_t oldest_of(const struct scene *scene)
{
    int64_t oldest = TIMESTAMP_MAX;
    for (size_t i = 0; i < scene->stored.file_count; i++)
        oldest = MIN(oldest, scene->stored.files[i]->oldest);
    for (size_t i = 0; i < scene->readings.file_count; i++)
        oldest = MIN(oldest, scene->readings.files[i]->oldest);
    for (size_t i = 0; i < scene->readings.chunk_count; i++)
        oldest = MIN(oldest, scene->readings.chunks[i]->oldest);
    return MIN(MAX(oldest, scene->view->from), TIMESTAMP_MAX);
}

static int read_windows(struct harvest *harvest, struct error *err)
{
    const struct view *view = harvest->scene.view;
    struct draft *draft = &harvest->job->draft;
    int64_t from =
        MAX(first_at(view, harvest->job->fetch->from), start_of(view, oldest_of(&harvest->scene)));
    for (int64_t span = 1; from < first_at(view, draft->end);) {
        int64_t until = MIN(bucket_start_from(view->resolution, view->zone, from + span),
                            first_at(view, draft->end));
        if (read_window(harvest, from, until, err) < 0)
            return -1;
        if (harvest->bytes >= draft->bytes_max)
            draft->end = MIN(draft->end, LOG_AFTER(fetch_position_at(until)));
        span = MIN((until - from) * GROWTH, TIMESTAMP_MAX - until);
        from = until;
    }
    return 0;
}

int buckets_answer(struct supply_job *job, struct error *err)
{
    int result = 0;
    for (size_t i = 0; i < job->press.count && result == 0; i++) {
        struct harvest harvest = {.job = job, .edition = &job->press.editions[i]};
        const struct view *view = harvest.edition->view;
        if (first_at(view, job->fetch->from) >= first_at(view, job->draft.end))
            continue;
        scene_make(&harvest.scene, view, view->resolution);
        result = scene_take(&harvest.scene, job->lake, fetch_time_at(job->fetch->until), err);
        if (result == 0)
            result = read_windows(&harvest, err);
        scene_free(&harvest.scene);
    }
    return result;
}
