/* A segment's copy has each block where it was, with zeroes after its last record. So the offsets
 * that readers hold are good in the old file and the new, and none has to be stopped. */
#include "log/redact.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "log/patch.h"
#include "log/walk.h"

#define CHECK_INTERVAL (100 * MILLISECOND)
#define CHECK_BYTES (4 * MIB)

/* The work on one segment. */
struct pass {
    const struct log_redaction *asked;
    struct span span;
    struct patch patch;
    struct buffer records; /* what the block in hand becomes */
    struct log_redacted counts;
};

static int check_wanted(const struct log_redaction *asked, struct error *err)
{
    return asked->check_wanted ? asked->check_wanted(asked->context, err) : 0;
}

/* The exchange of a QoS 2 message must outlast it, or a restart would take it a second time. */
static struct log_record redacted(const struct log_record *record)
{
    struct log_record left = {.type = LOG_REDACTED};
    if (log_record_is_published(record) && record->packet_id) {
        left.session = record->session;
        left.packet_id = record->packet_id;
    }
    return left;
}

/* Appends what a record becomes, which is never longer than its `bytes`. True if it has changed. */
static bool judge(struct pass *pass, const struct log_record *record, struct slice bytes)
{
    const struct log_redaction *asked = pass->asked;
    struct log_record judged = *record;
    bool is_asked = record->type != LOG_REDACTED && record->position >= asked->from &&
                    record->position < asked->end;
    enum log_verdict verdict = is_asked ? asked->judge(asked->context, &judged) : LOG_KEEP;
    if (verdict == LOG_KEEP) {
        buffer_append_slice(&pass->records, bytes);
        return false;
    }
    size_t start = pass->records.length;
    if (verdict == LOG_REPLACE) {
        log_record_encode(&judged, &pass->records);
        if (pass->records.length - start <= bytes.length) {
            pass->counts.replaced++;
            return true;
        }
        pass->records.length = start;
    }
    judged = redacted(record);
    log_record_encode(&judged, &pass->records);
    pass->counts.redacted++;
    return true;
}

static int redact_block(struct pass *pass, const struct block *block, struct error *err)
{
    struct reader reader = {.rest = block->records};
    bool has_changed = false;
    pass->records.length = 0;
    for (log_position position = block->header.first; position < block_end(block); position++) {
        const char *start = reader.rest.data;
        struct log_record record;
        if (!log_record_decode(&reader, &record))
            return error_set(err, ERROR_UNSUPPORTED, "%s has a record that this Weir cannot read",
                             pass->patch.original.path);
        record.position = position;
        has_changed |= judge(pass, &record, slice_between(start, reader.rest.data));
    }
    if (!has_changed || pass->asked->is_rehearsal)
        return 0;
    return patch_block(&pass->patch, block, &pass->records, err);
}

/* What lies between two sound blocks, or after the last, is zeroes or else damage. */
static int wipe_gap(struct pass *pass, uint64_t offset, uint64_t end, struct error *err)
{
    int is_blank = patch_is_blank(&pass->patch, offset, end, err);
    if (is_blank != 0)
        return MIN(is_blank, 0);
    pass->counts.damaged_ranges++;
    return pass->asked->is_rehearsal ? 0 : patch_wipe(&pass->patch, offset, end, err);
}

static int redact_blocks(struct pass *pass, struct scanner *scanner, struct error *err)
{
    uint64_t sound_offset = scanner->offset;
    uint64_t check_due = 0;
    int found = 0;
    for (struct block block; (found = scanner_next(scanner, &block, err)) > 0;) {
        /* No reader takes a block that reaches into the next segment's positions. */
        if (!block.sound || block_end(&block) > pass->span.end)
            continue;
        if (block.offset >= check_due) {
            check_due = block.offset + CHECK_BYTES;
            if (check_wanted(pass->asked, err) < 0)
                return -1;
        }
        if (wipe_gap(pass, sound_offset, block.offset, err) < 0 ||
            redact_block(pass, &block, err) < 0)
            return -1;
        sound_offset = block_end_offset(&block);
    }
    return found < 0 ? -1 : wipe_gap(pass, sound_offset, scanner->limit, err);
}

static void add_counts(struct log_redacted *done, const struct log_redacted *counts)
{
    done->redacted += counts->redacted;
    done->replaced += counts->replaced;
    done->damaged_ranges += counts->damaged_ranges;
    done->segments += counts->redacted + counts->replaced + counts->damaged_ranges > 0;
}

static int redact_segment(struct log *log, const struct log_redaction *asked,
                          const struct span *span, struct log_redacted *done, struct error *err)
{
    struct pass pass = {asked, *span, .counts = {0}};
    if (patch_open(&pass.patch, log, span->segment.first, err) < 0)
        return err->code == ERROR_NOT_FOUND ? 0 : -1;
    struct scanner scanner = {.file = &pass.patch.original,
                              .salt = log->salt,
                              .offset = sizeof(struct file_header),
                              .limit = span->is_sealed ? pass.patch.size : span->segment.length,
                              .salvages = pass.patch.salvages};
    int result = redact_blocks(&pass, &scanner, err) < 0 ? -1 : patch_commit(&pass.patch, err);
    if (result == 0)
        add_counts(done, &pass.counts);
    buffer_free(&scanner.window);
    buffer_free(&pass.records);
    patch_close(&pass.patch);
    return result;
}

/* Returns 1 if all before `end` is in sealed segments, 0 if not yet, or -1. */
static int try_to_seal(struct log *log, log_position end, struct error *err)
{
    int result = 1;
    pthread_mutex_lock(&log->lock);
    if (log->segment_count > 0 && log->segments[log->segment_count - 1].first < end)
        result = log->status.state == LOG_RUNNING ? 0 : -1;
    if (result < 0)
        *err = log->refusal;
    if (result == 0) {
        log->roll_wanted = true;
        pthread_cond_signal(&log->work);
        thread_wait_until(&log->progress, &log->lock, clock_steady() + CHECK_INTERVAL);
    }
    pthread_mutex_unlock(&log->lock);
    return result;
}

static int seal(struct log *log, const struct log_redaction *asked, struct error *err)
{
    int result = 0;
    while ((result = try_to_seal(log, asked->end, err)) == 0)
        if (check_wanted(asked, err) < 0)
            return -1;
    return MIN(result, 0);
}

/* The sync is also for an earlier call that failed between a rename and its own. */
static int clear_up(struct log *log, struct error *err)
{
    return log_remove_leftovers(log, err) < 0
               ? -1
               : fs_sync_directory(log->options.fs, log->options.directory, err);
}

int log_redact(struct log *log, const struct log_redaction *redaction, struct log_redacted *done,
               struct error *err)
{
    struct log_redaction asked = *redaction;
    log_position end = log_status(log).end;
    asked.end = MIN(asked.end, end);
    int result = log_sync(log, asked.end, err);
    if (result == 0 && !asked.is_rehearsal)
        result = seal(log, &asked, err);
    struct span span;
    for (log_position next = asked.from;
         result == 0 && log_locate(log, &next, &span) && next < asked.end; next = span.end)
        result = redact_segment(log, &asked, &span, done, err);
    if (result == 0 && !asked.is_rehearsal)
        result = clear_up(log, err);
    if (result == 0)
        result = log_remove_damaged(log, asked.is_rehearsal, &done->damaged_copies, err);
    return result < 0 ? error_prefix(err, "cannot erase from the log") : 0;
}
