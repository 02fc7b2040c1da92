/* Saving state. A change only marks its entry, whose record is made when the log can take it: so
 * a busy log fails no packet half-way, and many changes share one record.
 *
 * A checkpoint writes every entry again, a little in each turn. Once it is on disk, the log before
 * its start is not needed to restore the broker, and may be trimmed. */
#include "broker/internal.h"

#define COPIED_BYTES_PER_TURN (256 * KIB)
/* A checkpoint is put off until the log has grown by this many times the last one's size. */
#define GROWTH_PER_CHECKPOINT 4

static void move_to(struct entry *entry, struct entry **list)
{
    if (entry->list)
        DL_DELETE(*entry->list, entry);
    entry->list = list;
    if (list)
        DL_APPEND(*list, entry);
}

void journal_note(struct broker *broker, struct entry *entry, bool is_urgent)
{
    struct journal *journal = &broker->journal;
    if (is_urgent ? entry->list != &journal->urgent : !entry->list)
        move_to(entry, is_urgent ? &journal->urgent : &journal->lazy);
}

void journal_forget(struct broker *broker, struct entry *entry, const struct log_record *ending)
{
    move_to(entry, NULL);
    if (ending && entry->position != LOG_START) {
        struct log_record record = *ending;
        record.ended = true;
        log_record_pack(&record, &broker->journal.endings.bytes);
    }
}

void journal_forget_changes(struct broker *broker)
{
    journal_urge_lazy(broker);
    while (broker->journal.urgent)
        move_to(broker->journal.urgent, NULL);
}

void journal_urge_lazy(struct broker *broker)
{
    while (broker->journal.lazy)
        move_to(broker->journal.lazy, &broker->journal.urgent);
}

/* Returns about how many bytes that took, or -1. */
static int64_t write_entry(struct broker *broker, struct entry *entry, struct error *err)
{
    struct log_record record = {0};
    broker->journal.room.length = 0;
    entry->describe(entry, &record, &broker->journal.room);
    if (post_store(broker, &record, err) < 0)
        return -1;
    entry->position = record.position;
    move_to(entry, NULL);
    return (int64_t)log_record_bound(&record);
}

/* Endings go first, for what has ended may have begun again since. */
int journal_flush(struct broker *broker, struct error *err)
{
    struct journal *journal = &broker->journal;
    while (queue_length(&journal->endings) > 0) {
        struct reader reader = {.rest = queue_front(&journal->endings)};
        struct log_record ending;
        log_record_unpack(&reader, &ending);
        if (post_store(broker, &ending, err) < 0)
            return -1;
        queue_take(&journal->endings, queue_length(&journal->endings) - reader.rest.length);
    }
    while (journal->urgent)
        if (write_entry(broker, journal->urgent, err) < 0)
            return -1;
    return 0;
}

/* A segment can be trimmed only as a whole, so there is no use in more than one for each. Nor in
 * one when nothing but the last was logged since, which would keep an idle hub writing. */
static bool checkpoint_is_due(const struct broker *broker)
{
    const struct journal *journal = &broker->journal;
    const struct log_status *log = &broker->log;
    if (journal->start < journal->demanded)
        return true;
    return log->newest > MAX(journal->start, log->oldest) &&
           log_distance(journal->start, log->end) > journal->copied_records &&
           (log->appended_bytes - journal->log_bytes_before >=
                GROWTH_PER_CHECKPOINT * journal->copied_bytes ||
            broker->steady - journal->began >= broker->options.checkpoint_patience);
}

static void want_copy(struct journal *journal, struct entry *entry)
{
    if (entry->list != &journal->urgent)
        move_to(entry, &journal->uncopied);
}

static void want_session_copied(struct journal *journal, struct session *session)
{
    if (session->will)
        want_copy(journal, &session->will->entry);
    if (!session_is_kept(session))
        return;
    want_copy(journal, &session->entry);
    if (session->receipts.length > 0)
        want_copy(journal, &session->receipts_entry);
    for (struct subscription *each = map_first(&session->subscriptions); each;
         each = map_next(each))
        want_copy(journal, &each->entry);
}

static void begin_checkpoint(struct broker *broker)
{
    struct journal *journal = &broker->journal;
    journal->is_copying = true;
    journal->start = broker->log.end;
    journal->began = broker->steady;
    journal->log_bytes_before = broker->log.appended_bytes;
    journal->copied_bytes = journal->copied_records = 0;
    for (struct session *each = map_first(&broker->sessions); each; each = map_next(each))
        want_session_copied(journal, each);
    for (struct inbox *each = map_first(&broker->groups); each; each = map_next(each))
        if (each->kept > 0)
            want_copy(journal, &each->entry);
    sighting_each_entry(broker, want_copy);
    retained_sweep(broker);
    for (struct retained *each = map_first(&broker->retained); each; each = map_next(each))
        want_copy(journal, &each->entry);
}

static void copy_some(struct broker *broker)
{
    struct journal *journal = &broker->journal;
    struct error err;
    for (uint64_t limit = journal->copied_bytes + COPIED_BYTES_PER_TURN; journal->uncopied;) {
        int64_t bytes =
            journal->copied_bytes < limit ? write_entry(broker, journal->uncopied, &err) : -1;
        if (bytes < 0)
            return;
        journal->copied_bytes += (uint64_t)bytes;
        journal->copied_records++;
    }
    struct log_record last = {.type = LOG_CHECKPOINT, .reference = journal->start};
    /* A will that is due has no entry any more, so only its old record would bring it back. */
    if (queue_length(&broker->unposted) > 0 || post_store(broker, &last, &err) < 0)
        return;
    journal->copied_records++;
    journal->end = LOG_AFTER(last.position);
    journal->is_copying = false;
}

void journal_checkpoint(struct broker *broker)
{
    struct journal *journal = &broker->journal;
    if (!journal->is_copying && broker->log.synced >= journal->end) {
        broker->status.needed = journal->start;
        if (broker->log.state == LOG_RUNNING && checkpoint_is_due(broker))
            begin_checkpoint(broker);
    }
    if (journal->is_copying)
        copy_some(broker);
}
