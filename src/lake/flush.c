/* The lake's thread, which turns tails into files. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "lake/internal.h"
#include "lake/rollup/summary.h"
#include "lake/upkeep/upkeep.h"

#define RETRY_INTERVAL SECOND
#define NO_STREAM 0
/* A quiet table must not make a busy hub read much of the log again after a crash. */
#define REPLAY_RECORDS_MAX 4000000

static int summarise_tail(struct revision *revision, const struct tail *tail,
                          const struct schema *schema, const struct ordered_rows *rows,
                          struct error *err)
{
    const struct batch **rises = memory_new(tail->count, sizeof(struct batch *));
    struct batch repairs = {0};
    for (size_t i = 0; i < tail->count; i++) {
        rises[i] = &tail->chunks[i]->rises;
        batch_append(&repairs, &tail->chunks[i]->repairs);
    }
    struct rollup_layout layout;
    rollup_layout_make(&layout, schema, revision->table->recipe);
    struct summary summary = {.layout = &layout, rows, rises, &repairs};
    for (enum tier tier = 0; tier < TIERS; tier++)
        summary.from[tier] = INT64_MIN;
    int result = summary_write(revision, &summary, err);
    rollup_layout_free(&layout);
    batch_free(&repairs);
    free(rises);
    return result;
}

int flush_write_tail(struct revision *revision, const struct tail *tail,
                     const struct schema *schema, struct error *err)
{
    struct ordered_rows rows = order_of_chunks(tail->chunks, tail->count);
    if (schema->holds_readings)
        order_sort(&rows, true);
    revision->log_start = tail->start;
    revision->log_end = tail->end;
    int result = revision_write(revision, TIER_RAW, schema, &rows, err);
    if (result == 0 && schema->holds_readings && revision->kind == REVISION_APPEND)
        result = summarise_tail(revision, tail, schema, &rows, err);
    order_free(&rows);
    return result;
}

void lake_add_guard(struct lake *lake, lake_guard *guard, void *context)
{
    if (lake->guard_count == LAKE_GUARDS_MAX)
        abort();
    lake->guards[lake->guard_count].ask = guard;
    lake->guards[lake->guard_count++].context = context;
}

static int ask_guards(const struct lake *lake, log_position end, struct error *err)
{
    if (lake_check_sound(lake, err) < 0)
        return -1;
    for (size_t i = 0; i < lake->guard_count; i++)
        if (lake->guards[i].ask(lake->guards[i].context, end, err) < 0)
            return -1;
    return 0;
}

/* After a failure the same rows stay sealed, and their files stay too, because a listing that
 * seemed to fail may yet be on disk. */
static int flush_once(struct lake_table *table, struct error *err)
{
    struct lake *lake = table->lake;
    if (revision_publish(table, err) < 0)
        return -1;
    pthread_mutex_lock(&lake->lock);
    if (table->sealed.count == 0 && table->open.count > 0) {
        table->sealed = table->open;
        table->open = (struct tail){0};
        table->seals++;
    }
    struct schema *schema = schema_retain(table->schema);
    pthread_mutex_unlock(&lake->lock);

    struct revision revision = revision_begin(table, &lake->flushing, REVISION_APPEND);
    revision.may_be_listed = true;
    bool done = table->sealed.count == 0 ||
                (ask_guards(lake, table->sealed.end, err) == 0 &&
                 flush_write_tail(&revision, &table->sealed, schema, err) == 0 &&
                 revision_commit(&revision, 1, err) == 0 && revision_publish(table, err) == 0);
    revision_end(&revision);
    schema_release(schema);
    return done ? 0 : -1;
}

/* With the flush lock. Reports when flushing starts or stops failing, not each time. */
static int flush_table(struct lake_table *table, struct error *err)
{
    struct lake *lake = table->lake;
    int result = flush_once(table, err);
    if (result < 0)
        error_format_prefix(err, "cannot write the table \"%s\"", table->name);
    if (result < 0 && !table->retry_at)
        report(REPORT_ERROR, "%s; its rows stay in the log until it can", err->message);
    if (result == 0 && table->retry_at)
        report(REPORT_INFO, "the table \"%s\" is being written again", table->name);
    pthread_mutex_lock(&lake->lock);
    table->retry_at = result < 0 ? clock_steady() + RETRY_INTERVAL : 0;
    pthread_cond_signal(&lake->work);
    pthread_mutex_unlock(&lake->lock);
    return result;
}

/* The oldest record whose row is only in memory. With the lock. */
static log_position oldest_unwritten(const struct lake_table *table)
{
    if (table->sealed.count > 0)
        return table->sealed.start;
    return table->open.count > 0 ? table->open.start : UINT64_MAX;
}

/* With the flush lock. */
static int save_resume(struct lake *lake, struct error *err)
{
    pthread_mutex_lock(&lake->lock);
    log_position resume = lake->advanced;
    for (const struct lake_table *table = map_first(&lake->tables); table; table = map_next(table))
        resume = MIN(resume, oldest_unwritten(table));
    pthread_mutex_unlock(&lake->lock);
    if (resume <= lake->status.resume)
        return 0;
    if (ask_guards(lake, resume, err) < 0 || listing_set_resume(lake, resume, err) < 0)
        return -1;
    pthread_mutex_lock(&lake->lock);
    lake->status.resume = resume;
    pthread_cond_signal(&lake->work);
    pthread_mutex_unlock(&lake->lock);
    return 0;
}

/* With both locks, though it lets the lake's go while it writes. */
static int flush_all_rows(struct lake_table *table, struct error *err)
{
    int result = 0;
    log_position goal = table->open.count > 0 ? table->open.end : table->sealed.end;
    while (result == 0 && (oldest_unwritten(table) < goal || table->unpublished)) {
        pthread_mutex_unlock(&table->lake->lock);
        result = flush_table(table, err);
        pthread_mutex_lock(&table->lake->lock);
    }
    return result;
}

int lake_flush_excusing(struct lake *lake, uint64_t stream, struct error *err)
{
    int result = 0;
    pthread_mutex_lock(&lake->flush_lock);
    pthread_mutex_lock(&lake->lock);
    for (struct lake_table *table = map_first(&lake->tables); table; table = map_next(table)) {
        struct error failure;
        if (flush_all_rows(table, &failure) < 0 && table->stream != stream) {
            *err = failure;
            result = -1;
        }
    }
    pthread_mutex_unlock(&lake->lock);
    if (result == 0)
        result = save_resume(lake, err);
    pthread_mutex_unlock(&lake->flush_lock);
    return result;
}

int lake_flush(struct lake *lake, struct error *err)
{
    return lake_flush_excusing(lake, NO_STREAM, err);
}

/* Only rows in files can expire. */
static int64_t longest_wait(const struct lake_table *table)
{
    int64_t keep = table->recipe->keep[TIER_RAW];
    int64_t interval = table->lake->options.flush_interval;
    return keep ? MIN(interval, MAX(keep, SECOND)) : interval;
}

/* When the table should next be flushed, by the steady clock. With both locks. */
static int64_t due_time(const struct lake_table *table)
{
    const struct lake *lake = table->lake;
    const struct tail *tail = &table->open;
    if (table->retry_at || table->unpublished)
        return table->retry_at;
    if (tail->count == 0)
        return NEVER;
    bool is_large = tail->bytes >= LAKE_FILE_BYTES;
    bool is_far_behind = log_distance(tail->start, lake->advanced) > REPLAY_RECORDS_MAX;
    return is_large || is_far_behind ? 0 : tail->began + longest_wait(table);
}

/* The table that is due first; when memory is short, the largest is due now. With both locks. */
static struct lake_table *choose_table(const struct lake *lake, int64_t *due)
{
    struct lake_table *first = NULL;
    struct lake_table *largest = NULL;
    *due = NEVER;
    for (struct lake_table *table = map_first(&lake->tables); table; table = map_next(table)) {
        if (due_time(table) < *due) {
            *due = due_time(table);
            first = table;
        }
        if (!table->retry_at && table->open.bytes > (largest ? largest->open.bytes : 0))
            largest = table;
    }
    if (!largest || *due == 0 || lake->status.tail_bytes < 2 * LAKE_FILE_BYTES)
        return first;
    *due = 0;
    return largest;
}

/* What the lake's thread last told its watcher, and when it must again. */
struct round {
    log_position resume;
    int64_t due;
};

/* Returns with the flush lock held, and the table that is due, if any. */
static struct lake_table *wait_for_work(struct lake *lake, const struct round *round, bool *go_on)
{
    for (;;) {
        int64_t due = NEVER;
        pthread_mutex_lock(&lake->flush_lock);
        pthread_mutex_lock(&lake->lock);
        struct lake_table *table = choose_table(lake, &due);
        int64_t now = clock_steady();
        *go_on = !lake->stopping;
        if (lake->stopping || MIN(due, round->due) <= now || lake->status.resume != round->resume) {
            pthread_mutex_unlock(&lake->lock);
            return *go_on && due <= now ? table : NULL;
        }
        pthread_mutex_unlock(&lake->flush_lock);
        thread_wait_until(&lake->work, &lake->lock, MIN(due, round->due));
        pthread_mutex_unlock(&lake->lock);
    }
}

static void *run(void *argument)
{
    struct lake *lake = argument;
    struct round round = {0};
    for (bool go_on = true; go_on;) {
        struct error err;
        struct lake_table *table = wait_for_work(lake, &round, &go_on);
        if ((!table || flush_table(table, &err) == 0) && save_resume(lake, &err) < 0)
            report(REPORT_WARNING, "%s", err.message);
        round = (struct round){lake->status.resume, clock_steady() + MINUTE};
        pthread_mutex_unlock(&lake->flush_lock);
        pthread_mutex_lock(&lake->hold_lock);
        lake->stored(lake->stored_context, MIN(round.resume, lake->held));
        pthread_mutex_unlock(&lake->hold_lock);
    }
    return NULL;
}

void lake_start(struct lake *lake, void (*stored)(void *context, log_position resume),
                void *context)
{
    lake->stored = stored;
    lake->stored_context = context;
    lake->started = true;
    lake->thread = thread_start("lake", run, lake);
    lake->upkeep_thread = thread_start("upkeep", upkeep_run, lake);
    mirror_start(lake->mirror);
}

void lake_hold_log(struct lake *lake, log_position from)
{
    pthread_mutex_lock(&lake->hold_lock);
    lake->held = from;
    pthread_mutex_unlock(&lake->hold_lock);
}

void lake_stop(struct lake *lake)
{
    if (!lake->started)
        return;
    pthread_mutex_lock(&lake->lock);
    lake->stopping = true;
    pthread_cond_signal(&lake->work);
    pthread_cond_broadcast(&lake->upkeep_changed);
    pthread_mutex_unlock(&lake->lock);
    mirror_stop(lake->mirror);
    pthread_join(lake->upkeep_thread, NULL);
    pthread_join(lake->thread, NULL);
    lake->started = false;
}
