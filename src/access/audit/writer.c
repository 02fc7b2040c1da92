/* The thread that moves rows from the queue to the disk, many with one sync. */
#include "access/audit/internal.h"

#include "base/clock.h"
#include "base/report.h"
#include "base/thread.h"

#include <inttypes.h>

#define GROUP_MAX 1024
/* How long rows that nobody waits for gather company. */
#define LINGER (20 * MILLISECOND)
#define TICK SECOND

/* If this fails the head is only behind, and the next commit tries again. */
static void save_head(struct audit *audit, struct audit_mark mark, uint64_t unwritten)
{
    audit_head_write(&audit->head_file, &(struct audit_head){mark, unwritten}, &(struct error){0});
}

/* The first `taken` of the change's rows are those at the front of the queue. */
static int commit(struct audit *audit, const struct audit_change *change, size_t taken,
                  struct error *err)
{
    if (audit_store_change(audit->store, change, err) < 0)
        return -1;
    const struct audit_row *last = &change->added[change->added_count - 1];
    struct audit_mark head = {last->number, last->hash};
    save_head(audit, head, 0);
    size_t freed = 0;
    for (size_t i = 0; i < change->added_count; i++) {
        size_t weight = audit_row_weight(&change->added[i]);
        audit->unmeasured_bytes += weight;
        freed += i < taken ? weight : 0;
    }
    pthread_mutex_lock(&audit->lock);
    audit->head = head;
    queue_take(&audit->waiting, taken * sizeof *last);
    audit->waiting_bytes -= freed;
    audit->written += taken;
    audit->settled = MAX(audit->settled, audit->written);
    pthread_cond_broadcast(&audit->has_progress);
    pthread_mutex_unlock(&audit->lock);
    return 0;
}

int audit_commit(struct audit *audit, const struct audit_change *change, struct error *err)
{
    return commit(audit, change, 0, err);
}

int audit_commit_row(struct audit *audit, struct audit_row row, uint64_t trimmed, struct error *err)
{
    struct audit_mark head = audit->head;
    audit_row_chain(&row, &head);
    int result = audit_commit(audit, &(struct audit_change){&row, 1, .trimmed = trimmed}, err);
    audit_row_free(&row);
    return result;
}

static int write_group(struct audit *audit, size_t count, struct error *err)
{
    struct audit_rows group = {.rows = memory_new(count, sizeof *group.rows)};
    pthread_mutex_lock(&audit->lock);
    memcpy(group.rows, queue_front(&audit->waiting).data, count * sizeof *group.rows);
    pthread_mutex_unlock(&audit->lock);
    struct audit_mark head = audit->head;
    for (size_t i = 0; i < count; i++)
        audit_row_chain(&group.rows[i], &head);
    int result =
        commit(audit, &(struct audit_change){group.rows, .added_count = count}, count, err);
    /* Until then their texts are the queue's. */
    group.count = result == 0 ? count : 0;
    audit_rows_free(&group);
    return result;
}

/* Lets callers go on, once the head says how many entries a crash would lose. */
static void hold(struct audit *audit)
{
    pthread_mutex_lock(&audit->lock);
    uint64_t queued = audit->queued;
    uint64_t unwritten = queued - audit->written + audit->unreported;
    pthread_mutex_unlock(&audit->lock);
    save_head(audit, audit->head, unwritten);
    file_sync(&audit->head_file, &(struct error){0});
    pthread_mutex_lock(&audit->lock);
    audit->settled = queued;
    pthread_cond_broadcast(&audit->has_progress);
    pthread_mutex_unlock(&audit->lock);
}

/* The entry is not queued, for then the head could count it as just one. */
static int write_loss(struct audit *audit, uint64_t count, struct error *err)
{
    json_t *detail = json_pack("{sI}", "count", (json_int_t)count);
    if (audit_commit_row(audit, audit_row_own(AUDIT_LOSS, AUDIT_FAILED, detail), 0, err) < 0)
        return -1;
    report(REPORT_ERROR, "the audit trail could not keep %" PRIu64 " entries", count);
    pthread_mutex_lock(&audit->lock);
    audit->unreported -= count;
    pthread_mutex_unlock(&audit->lock);
    return 0;
}

int audit_write_waiting(struct audit *audit, struct error *err)
{
    pthread_mutex_lock(&audit->lock);
    uint64_t goal = audit->queued;
    uint64_t lost = audit->unreported;
    pthread_mutex_unlock(&audit->lock);
    int result = 0;
    while (result == 0 && audit->written < goal)
        result = write_group(audit, MIN(goal - audit->written, GROUP_MAX), err);
    if (result == 0 && lost > 0)
        result = write_loss(audit, lost, err);
    if (result < 0 && !audit->is_holding)
        report(REPORT_ERROR, "the audit trail's entries wait in memory: %s", err->message);
    if (result == 0 && audit->is_holding)
        report(REPORT_INFO, "the audit trail is being written again");
    pthread_mutex_lock(&audit->lock);
    audit->is_holding = result < 0;
    pthread_mutex_unlock(&audit->lock);
    if (result < 0)
        hold(audit);
    return result;
}

/* A disk that has failed is tried again only at a tick. Returns whether there is more to trim. */
static bool take_turn(struct audit *audit, bool is_tick)
{
    struct error err;
    bool has_trimmed = false;
    pthread_mutex_lock(&audit->writing);
    if (audit->is_holding && !is_tick)
        hold(audit);
    else if (audit_write_waiting(audit, &err) == 0)
        has_trimmed = audit_trim(audit, &err) > 0;
    pthread_mutex_unlock(&audit->writing);
    return has_trimmed;
}

static void wait_for_work(struct audit *audit, int64_t deadline)
{
    while (!audit->is_closing && audit->queued == audit->settled &&
           thread_wait_until(&audit->has_work, &audit->lock, deadline))
        continue;
    deadline = MIN(deadline, clock_steady() + LINGER);
    while (!audit->is_closing && audit->awaited <= audit->settled &&
           thread_wait_until(&audit->has_work, &audit->lock, deadline))
        continue;
}

void *audit_writer_run(void *opaque)
{
    struct audit *audit = opaque;
    int64_t tick = clock_steady() + TICK;
    for (bool is_last = false, is_trimming = false; !is_last;) {
        pthread_mutex_lock(&audit->lock);
        wait_for_work(audit, is_trimming ? clock_steady() + MILLISECOND : tick);
        is_last = audit->is_closing;
        bool is_tick = is_last || clock_steady() >= tick;
        if (is_tick) {
            audit_enqueue_counts(audit, is_last ? REFUSALS_ALL : REFUSALS_DUE);
            pace_tidy(&audit->pace, clock_steady());
            tick = clock_steady() + TICK;
        }
        pthread_mutex_unlock(&audit->lock);
        is_trimming = take_turn(audit, is_tick);
    }
    file_sync(&audit->head_file, &(struct error){0});
    return NULL;
}
