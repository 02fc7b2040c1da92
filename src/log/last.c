/* Finding the last record of a type, from the log's end backwards. */
#include "log/internal.h"

/* The start of the last segment that starts before `end`, or else `end`. */
static log_position segment_before(struct log *log, log_position end)
{
    pthread_mutex_lock(&log->lock);
    size_t count = log->segment_count;
    while (count > 0 && log->segments[count - 1].first >= end)
        count--;
    log_position first = count > 0 ? log->segments[count - 1].first : end;
    pthread_mutex_unlock(&log->lock);
    return first;
}

static int find_between(struct log *log, log_position from, log_position end,
                        enum log_record_type type, struct log_record *found, struct error *err)
{
    struct log_cursor *cursor = log_cursor_open(log, from);
    struct log_batch batch = {.end = from};
    int result = 1;
    bool is_found = false;
    while (batch.end < end && (result = log_cursor_next(cursor, &batch, err)) > 0) {
        for (size_t i = 0; i < batch.count; i++) {
            if (batch.records[i].type == type) {
                *found = batch.records[i];
                found->client = found->topic = found->properties = found->payload = SLICE("");
                is_found = true;
            }
        }
    }
    log_cursor_close(cursor);
    return result < 0 ? -1 : is_found;
}

int log_find_last(struct log *log, enum log_record_type type, struct log_record *found,
                  struct error *err)
{
    int result = 0;
    log_position end = log_status(log).synced;
    for (log_position from; result == 0 && (from = segment_before(log, end)) < end; end = from)
        result = find_between(log, from, end, type, found, err);
    return result;
}
