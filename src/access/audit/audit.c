/* Opening the trail, and the queue in front of its writer. */
#include "access/audit/internal.h"

#include "base/clock.h"
#include "base/report.h"
#include "base/thread.h"

#include <inttypes.h>

static void enqueue(struct audit *audit, struct audit_row row)
{
    size_t weight = audit_row_weight(&row);
    if (audit->waiting_bytes + weight > AUDIT_WAITING_BYTES_MAX) {
        audit->dropped++;
        audit->unreported++;
        audit_row_free(&row);
        return;
    }
    if (audit->queued++ == audit->settled)
        pthread_cond_signal(&audit->has_work);
    buffer_append(&audit->waiting.bytes, &row, sizeof row);
    audit->waiting_bytes += weight;
}

static bool has_room_for_refusals(const struct audit *audit)
{
    return audit->waiting_bytes < AUDIT_WAITING_BYTES_MAX / 4;
}

void audit_enqueue_counts(struct audit *audit, enum refusals_urge urge)
{
    struct audit_rows counts = {0};
    if (urge == REFUSALS_ALL || has_room_for_refusals(audit))
        refusals_collect(audit->refusals, urge, clock_steady(), &counts);
    for (size_t i = 0; i < counts.count; i++)
        enqueue(audit, counts.rows[i]);
    free(counts.rows);
}

void audit_record(struct audit *audit, const struct audit_entry *entry)
{
    if (!audit)
        return;
    struct audit_entry timed = *entry;
    struct audit_row row;
    pthread_mutex_lock(&audit->lock);
    timed.time = entry->time ? entry->time : clock_now();
    if (entry->who && !entry->party && !refusals_concern(entry))
        pace_spend(&audit->pace, entry->who, clock_steady());
    if (!refusals_concern(entry))
        enqueue(audit, audit_row_make(&timed));
    else if (refusals_list(audit->refusals, &timed, has_room_for_refusals(audit), clock_steady(),
                           &row))
        enqueue(audit, row);
    else
        audit->counted++;
    pthread_mutex_unlock(&audit->lock);
}

void audit_record_counts(struct audit *audit)
{
    pthread_mutex_lock(&audit->lock);
    audit_enqueue_counts(audit, REFUSALS_ALL);
    pthread_mutex_unlock(&audit->lock);
}

static int refuse(bool is_holding, struct error *err)
{
    if (is_holding)
        return error_set(err, ERROR_FULL,
                         "the audit trail cannot be written, and has no memory left: make room on "
                         "the hub's disk");
    return error_set(err, ERROR_BUSY, "the audit trail is behind: try again soon");
}

int audit_check_room(struct audit *audit, struct error *err)
{
    if (!audit)
        return 0;
    pthread_mutex_lock(&audit->lock);
    int result =
        audit->waiting_bytes < AUDIT_WAITING_BYTES_MAX / 2 ? 0 : refuse(audit->is_holding, err);
    pthread_mutex_unlock(&audit->lock);
    return result;
}

int audit_check_pace(struct audit *audit, const char *who, struct error *err)
{
    if (!audit)
        return 0;
    pthread_mutex_lock(&audit->lock);
    bool is_allowed = pace_allows(&audit->pace, who, clock_steady());
    pthread_mutex_unlock(&audit->lock);
    if (is_allowed)
        return 0;
    return error_set(err, ERROR_BUSY, "the link has been used too often: try again in %d minutes",
                     (int)(PACE_INTERVAL / MINUTE));
}

int audit_sync(struct audit *audit, struct error *err)
{
    if (!audit)
        return 0;
    pthread_mutex_lock(&audit->lock);
    int result = audit->unreported > 0 && audit->dropped > 0 ? refuse(audit->is_holding, err) : 0;
    uint64_t goal = audit->awaited = audit->queued;
    if (audit->settled < goal)
        pthread_cond_signal(&audit->has_work);
    while (audit->settled < goal)
        pthread_cond_wait(&audit->has_progress, &audit->lock);
    pthread_mutex_unlock(&audit->lock);
    return result;
}

struct audit_status audit_status(struct audit *audit)
{
    pthread_mutex_lock(&audit->lock);
    struct audit_status status = {.last = audit->head.number,
                                  .waiting = audit->queued - audit->written,
                                  .counted = audit->counted,
                                  .dropped = audit->dropped};
    for (enum audit_copy copy = 0; copy < AUDIT_COPIES; copy++)
        status.lags[copy] =
            audit->copies[copy].is_made ? status.last - audit->copies[copy].sent : 0;
    pthread_mutex_unlock(&audit->lock);
    return status;
}

/* Returns 1 if the store has the entry, 0 if not, or -1. */
static int holds(struct database *store, const struct audit_mark *mark, struct error *err)
{
    struct audit_rows rows = {0};
    if (audit_store_get(store, mark->number, &rows, err) < 0)
        return -1;
    /* An absent one has been trimmed, or else leaves a gap that speaks for itself. */
    bool is_same = rows.count == 0 || audit_hash_equal(&rows.rows[0].hash, &mark->hash);
    audit_rows_free(&rows);
    return is_same;
}

static void note_break(struct audit *audit, json_t *reason)
{
    report(REPORT_ERROR, "the audit trail is not as it was left: %s", json_string_value(reason));
    enqueue(audit, audit_row_own(AUDIT_BREAK, AUDIT_FAILED, json_pack("{so}", "reason", reason)));
}

/* Whatever is amiss goes into the chain, so that a restart does not hide it. */
static int find_head(struct audit *audit, struct error *err)
{
    struct audit_head head;
    int has_head = audit_head_read(audit->directory, &head, err);
    int agrees = has_head < 0 ? -1 : holds(audit->store, &head.mark, err);
    if (agrees < 0 || audit_store_last(audit->store, &audit->head, err) < 0)
        return -1;
    if (!has_head && audit->head.number > 0)
        note_break(audit, json_string(AUDIT_HEAD_FILE " was missing or damaged"));
    if (!agrees)
        note_break(audit,
                   json_sprintf("entry %" PRIu64 " was not the one that " AUDIT_HEAD_FILE " named",
                                head.mark.number));
    if (head.mark.number > audit->head.number) {
        report(REPORT_ERROR, "the audit trail has lost its entries from %" PRIu64 " to %" PRIu64,
               audit->head.number + 1, head.mark.number);
        audit->head = head.mark;
    }
    uint64_t recorded = head.mark.number + head.unwritten;
    audit->unreported = recorded - MIN(recorded, audit->head.number);
    return has_head;
}

static int open_files(struct audit *audit, struct error *err)
{
    if (!(audit->store = audit_store_open(audit->directory, DATABASE_UPDATE, err)))
        return -1;
    int has_head = find_head(audit, err);
    if (has_head < 0 || file_open(&audit->head_file, fs_system(),
                                  PATH_JOIN(audit->directory, AUDIT_HEAD_FILE), FS_UPDATE, err) < 0)
        return -1;
    if (has_head || audit->head.number > 0)
        return 0;
    bool is_made = audit_head_write(&audit->head_file, &(struct audit_head){0}, err) == 0 &&
                   file_sync(&audit->head_file, err) == 0;
    return is_made ? fs_sync_directory(fs_system(), audit->directory, err) : -1;
}

static void free_audit(struct audit *audit)
{
    for (size_t i = 0; i < QUEUE_COUNT(&audit->waiting, struct audit_row); i++)
        audit_row_free(&QUEUE_ITEMS(&audit->waiting, struct audit_row)[i]);
    queue_free(&audit->waiting);
    refusals_free(audit->refusals);
    map_clear(&audit->pace.rested);
    file_close(&audit->head_file);
    database_close(audit->store);
    free(audit->directory);
    free(audit);
}

struct audit *audit_open(const struct audit_options *options, struct error *err)
{
    struct audit *audit = memory_new(1, sizeof *audit);
    *audit = (struct audit){
        .directory = memory_copy_text(options->directory),
        .keep_age = options->keep_age,
        .keep_bytes = options->keep_bytes,
        .unmeasured_bytes = (size_t)options->keep_bytes,
        .writing = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
        .has_progress = PTHREAD_COND_INITIALIZER,
        .refusals = refusals_new(options->keep_age, options->keep_bytes),
    };
    if (open_files(audit, err) < 0) {
        error_format_prefix(err, "cannot open the audit trail");
        free_audit(audit);
        return NULL;
    }
    audit->thread = thread_start("audit", audit_writer_run, audit);
    return audit;
}

void audit_close(struct audit *audit)
{
    if (!audit)
        return;
    pthread_mutex_lock(&audit->lock);
    audit->is_closing = true;
    pthread_cond_signal(&audit->has_work);
    pthread_mutex_unlock(&audit->lock);
    pthread_join(audit->thread, NULL);
    free_audit(audit);
}
