#include "log/search.h"

#include "base/memory.h"
#include "log/internal.h"

struct log_searcher {
    struct log *log;
};

struct log_searcher *log_searcher_new(struct log *log)
{
    struct log_searcher *searcher = memory_new(1, sizeof *searcher);
    searcher->log = log;
    return searcher;
}

void log_searcher_free(struct log_searcher *searcher)
{
    free(searcher);
}

static bool is_full(const struct log_answer *answer)
{
    return answer->records->length >= MAX(answer->bytes_max, 1);
}

int log_search(struct log_searcher *searcher, const struct log_wish *wish, log_position from,
               struct log_answer *answer, struct error *err)
{
    struct log_cursor *cursor = log_cursor_open(searcher->log, from);
    struct log_sieve sieve = log_sieve_make(wish);
    struct log_batch batch = {0};
    int result = log_cursor_next(cursor, &batch, err);
    log_position oldest = log_status(searcher->log).oldest;
    answer->start = oldest > MAX(from, LOG_FIRST_POSITION) ? oldest : from;
    size_t i = 0;
    for (; i < batch.count && !is_full(answer); i++)
        if (batch.records[i].position >= oldest && log_sieve_passes(&sieve, &batch.records[i]))
            log_record_pack(&batch.records[i], answer->records);
    answer->end = MAX(answer->start, i < batch.count ? batch.records[i].position : batch.end);
    log_sieve_free(&sieve);
    log_cursor_close(cursor);
    return result < 0 ? -1 : 0;
}

int64_t log_look_up(struct log_searcher *searcher, const log_position *positions, size_t count,
                    struct log_answer *answer, struct error *err)
{
    size_t done = 0;
    for (int result = 0; done < count && !is_full(answer); done++) {
        struct log_cursor *cursor = log_cursor_open(searcher->log, positions[done]);
        struct log_batch batch = {0};
        struct log_record absent = {.type = LOG_REDACTED, .position = positions[done]};
        result = log_cursor_next(cursor, &batch, err);
        bool is_there = batch.count > 0 && batch.records[0].position == absent.position;
        log_record_pack(is_there ? batch.records : &absent, answer->records);
        log_cursor_close(cursor);
        if (result < 0)
            return -1;
    }
    return (int64_t)done;
}
