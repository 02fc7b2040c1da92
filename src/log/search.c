#include "log/search.h"

#include "base/memory.h"
#include "log/summary_cache.h"

/* Work is counted in bytes of the log that could have been read in the time. */
#define WORK_MAX (8 * MIB)
#define WORK_OF_SUMMARY (64 * KIB)
#define WORK_OF_KEY 4

struct log_searcher {
    struct log *log;
    struct summary_cache cache;
    struct stretch_reader reader;
};

/* The state of one call. */
struct task {
    struct log_searcher *searcher;
    struct log_answer *answer;
    size_t work;
    uint64_t summarised_before;
    log_position discarded; /* the last segment whose summary was found wrong */
};

struct search {
    struct task task;
    struct log_sieve sieve;
    struct probe probe;
    bool has_met_gap;
};

struct log_searcher *log_searcher_new(struct log *log)
{
    struct log_searcher *searcher = memory_new(1, sizeof *searcher);
    searcher->log = searcher->cache.log = log;
    return searcher;
}

void log_searcher_forget(struct log_searcher *searcher)
{
    summary_cache_clear(&searcher->cache);
    stretch_reader_free(&searcher->reader);
}

void log_searcher_free(struct log_searcher *searcher)
{
    log_searcher_forget(searcher);
    free(searcher);
}

static struct task task_for(struct log_searcher *searcher, struct log_answer *answer)
{
    return (struct task){searcher, answer, .summarised_before = searcher->cache.summarised_bytes};
}

static bool is_full(const struct log_answer *answer)
{
    return answer->records->length >= MAX(answer->bytes_max, 1);
}

static bool may_read_on(const struct task *task)
{
    return !is_full(task->answer) && task->work < WORK_MAX;
}

/* Summarising is counted apart, or a search of a segment that grows fast would get nowhere. */
static bool may_go_on(const struct task *task)
{
    return may_read_on(task) &&
           task->searcher->cache.summarised_bytes - task->summarised_before < WORK_MAX;
}

static int open_stretch(struct task *task, const struct summary *summary, size_t index,
                        log_position from, struct error *err)
{
    struct log_searcher *searcher = task->searcher;
    int64_t bytes = stretch_open(&searcher->reader, searcher->log, summary->first,
                                 &summary->stretches[index], from, err);
    task->work += (size_t)MAX(bytes, 0);
    return bytes < 0 ? -1 : 0;
}

/* Brings the span up to date, if its segment has been patched since it was found. */
static bool follow_patch(struct log *log, struct span *span)
{
    struct span now;
    log_position first = span->segment.first;
    if (!log_locate(log, &first, &now) || first != span->segment.first ||
        now.segment.patches == span->segment.patches)
        return false;
    *span = now;
    return true;
}

/* Summarising afresh tells damage, trimming and a bad summary apart, and deals with each. Returns 0
 * if it is worth trying again. */
static int recover(struct task *task, struct span *span, const struct error *cause)
{
    if (cause->code == ERROR_CONFLICT && follow_patch(task->searcher->log, span))
        return 0;
    if (cause->code != ERROR_CONFLICT || task->discarded == span->segment.first)
        return -1;
    task->discarded = span->segment.first;
    summary_cache_discard(&task->searcher->cache, task->discarded);
    return 0;
}

static bool may_match(struct search *search, const struct summary *summary, size_t index)
{
    const struct log_wish *wish = &search->sieve.wish;
    const struct stretch *stretch = &summary->stretches[index];
    if (stretch->qos_end <= wish->qos_min || (wish->since && stretch->latest < wish->since))
        return false;
    search->task.work += search->probe.count * WORK_OF_KEY;
    return bloom_may_match(&summary->bloom, index, &search->probe);
}

static int search_stretch(struct search *search, const struct summary *summary, size_t index,
                          struct error *err)
{
    struct log_answer *answer = search->task.answer;
    struct stretch_reader *reader = &search->task.searcher->reader;
    if (open_stretch(&search->task, summary, index, answer->end, err) < 0)
        return -1;
    for (struct log_record record; !is_full(answer) && stretch_next(reader, &record);)
        if (log_sieve_passes(&search->sieve, &record))
            log_record_pack(&record, answer->records);
    answer->end = reader->next;
    return 0;
}

/* An answer can tell of a gap only at its start, so it ends before any other. */
static bool step_to(struct search *search, log_position next)
{
    struct log_answer *answer = search->task.answer;
    bool is_gap = next > MAX(answer->end, LOG_FIRST_POSITION);
    search->has_met_gap |= is_gap && answer->end > answer->start;
    if (search->has_met_gap)
        return false;
    answer->start = is_gap ? next : answer->start;
    answer->end = MAX(answer->end, next);
    return true;
}

static int search_summary(struct search *search, const struct span *span, struct error *err)
{
    struct log_answer *answer = search->task.answer;
    struct log_searcher *searcher = search->task.searcher;
    struct summary *summary = summary_cache_get(&searcher->cache, span, err);
    if (!summary)
        return -1;
    if (!summary_load_pages(summary, searcher->log,
                            bloom_pages_for(&summary->bloom, &search->probe)))
        return error_set(err, ERROR_CONFLICT, "a summary of the log cannot be read back");
    for (size_t i = summary_seek(summary, answer->end); i < summary->count; i++) {
        if (!step_to(search, summary->stretches[i].first))
            return 0;
        if (!may_match(search, summary, i))
            answer->end = stretch_end(&summary->stretches[i]);
        else if (search_stretch(search, summary, i, err) < 0)
            return -1;
        if (!may_read_on(&search->task))
            return 0;
    }
    step_to(search, summary->end);
    return 0;
}

static int search_span(struct search *search, struct span *span, struct error *err)
{
    struct task *task = &search->task;
    int64_t since = search->sieve.wish.since;
    if (since && span->latest < since) {
        task->answer->end = span->end;
        return 0;
    }
    while (search_summary(search, span, err) < 0)
        if (recover(task, span, err) < 0)
            return -1;
    task->work += WORK_OF_SUMMARY;
    return 0;
}

static bool find_span(struct search *search, struct span *span)
{
    log_position next = search->task.answer->end;
    bool has_more = log_locate(search->task.searcher->log, &next, span);
    return step_to(search, next) && has_more;
}

int log_search(struct log_searcher *searcher, const struct log_wish *wish, log_position from,
               struct log_answer *answer, struct error *err)
{
    struct log *log = searcher->log;
    struct search search = {task_for(searcher, answer), log_sieve_make(wish),
                            probe_make(wish, log->salt), false};
    /* A log that grows all the while must not keep the search going. */
    log_position synced = log_status(log).synced;
    answer->start = answer->end = from;
    int result = 0;
    for (struct span span; result == 0 && answer->end < synced && may_go_on(&search.task) &&
                           find_span(&search, &span);)
        result = search_span(&search, &span, err);
    log_sieve_free(&search.sieve);
    probe_free(&search.probe);
    /* What came before an error is good, and the next search will meet the error first. */
    return answer->records->length > 0 ? 0 : result;
}

/* Leaves *record as it is if the span lacks it. */
static int read_record(struct task *task, const struct span *span, struct log_record *record,
                       struct error *err)
{
    const struct summary *summary = summary_cache_get(&task->searcher->cache, span, err);
    if (!summary)
        return -1;
    size_t index = summary_seek(summary, record->position);
    if (index == summary->count || summary->stretches[index].first > record->position)
        return 0;
    if (open_stretch(task, summary, index, record->position, err) < 0)
        return -1;
    stretch_next(&task->searcher->reader, record);
    return 0;
}

static int look_up(struct task *task, log_position position, struct error *err)
{
    struct log_record record = {.type = LOG_REDACTED, .position = position};
    struct span span;
    log_position next = position;
    if (log_locate(task->searcher->log, &next, &span) && next == position)
        while (read_record(task, &span, &record, err) < 0)
            if (recover(task, &span, err) < 0)
                return -1;
    log_record_pack(&record, task->answer->records);
    return 0;
}

int64_t log_look_up(struct log_searcher *searcher, const log_position *positions, size_t count,
                    struct log_answer *answer, struct error *err)
{
    struct task task = task_for(searcher, answer);
    size_t done = 0;
    for (; done < count && may_go_on(&task); done++)
        if (look_up(&task, positions[done], err) < 0)
            return done > 0 ? (int64_t)done : -1;
    return (int64_t)done;
}
