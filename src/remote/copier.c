#include "remote/copier.h"

#include "access/audit/reading.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"

#define BATCH_MAX 128
#define LAST_CHANCE (2 * SECOND)
#define FIRST_PAUSE (100 * MILLISECOND)
#define LONGEST_PAUSE (10 * SECOND)
/* Where nothing is acknowledged, an entry has arrived if the way is still open this much later.
 * The position is saved as often. */
#define DOUBT SECOND

struct copier {
    struct audit *audit;
    struct carrier *carrier;
    pthread_t thread;
    uint64_t sent;
    uint64_t doubted; /* what had been sent at the last review */
    uint64_t arrived, saved;
    int64_t next_review;
    int64_t pause; /* zero unless it is failing */
};

static bool is_stopping(const struct copier *copier)
{
    return copier->carrier->deadline != NEVER;
}

static void set_sent(struct copier *copier, uint64_t number)
{
    copier->sent = number;
    audit_note_sent(copier->audit, copier->carrier->copy, number);
}

static int send_page(struct copier *copier, const struct audit_rows *page, struct error *err)
{
    struct carrier *carrier = copier->carrier;
    for (size_t done = 0; done < page->count; done += BATCH_MAX) {
        struct audit_rows batch = {page->rows + done, .count = MIN(page->count - done, BATCH_MAX)};
        if (carrier->operations->send(carrier, &batch, err) < 0)
            return -1;
        set_sent(copier, batch.rows[batch.count - 1].number);
        if (!carrier->operations->finish)
            copier->arrived = copier->sent;
    }
    return 0;
}

static int send_some(struct copier *copier, struct error *err)
{
    uint64_t after = copier->sent;
    uint64_t last = audit_status(copier->audit).last;
    if (after >= last)
        return 0;
    struct audit_rows page = {0};
    int result = audit_store_read(audit_store_of(copier->audit), &AUDIT_EVERYTHING, &after, last,
                                  &page, err);
    if (result == 0 && (result = send_page(copier, &page, err)) == 0)
        set_sent(copier, after);
    audit_rows_free(&page);
    return result;
}

/* A failure only means that a restart sends more again. */
static void save(struct copier *copier)
{
    if (copier->saved != copier->arrived &&
        audit_store_save_position(audit_store_of(copier->audit), copier->carrier->destination,
                                  copier->arrived, &(struct error){0}) == 0)
        copier->saved = copier->arrived;
}

static int review(struct copier *copier, struct error *err)
{
    struct carrier *carrier = copier->carrier;
    if (clock_steady() < copier->next_review)
        return 0;
    copier->next_review = clock_steady() + DOUBT;
    bool has_doubts = copier->doubted > copier->arrived;
    if (has_doubts && carrier->operations->send(carrier, &(struct audit_rows){0}, err) < 0)
        return -1;
    copier->arrived = MAX(copier->arrived, copier->doubted);
    copier->doubted = copier->sent;
    save(copier);
    return 0;
}

static void back_off(struct copier *copier, const struct error *err)
{
    if (copier->pause == 0)
        report(REPORT_WARNING, "the audit trail's copy waits for %s: %s",
               copier->carrier->destination, err->message);
    copier->doubted = copier->arrived;
    set_sent(copier, copier->arrived);
    copier->pause = copier->pause ? MIN(2 * copier->pause, LONGEST_PAUSE) : FIRST_PAUSE;
    save(copier);
    for (int64_t end = clock_steady() + copier->pause;
         clock_steady() < end && !is_stopping(copier);)
        clock_sleep(CARRIER_GLANCE);
}

/* Returns whether to go on. */
static bool take_turn(struct copier *copier)
{
    struct error err;
    uint64_t arrived = copier->arrived;
    bool is_last_try = is_stopping(copier);
    if (send_some(copier, &err) < 0 || review(copier, &err) < 0) {
        back_off(copier, &err);
        return !is_last_try;
    }
    if (copier->pause > 0 && copier->arrived > arrived) {
        report(REPORT_INFO, "the audit trail's copy reaches %s", copier->carrier->destination);
        copier->pause = 0;
    }
    if (is_last_try)
        return copier->sent < audit_status(copier->audit).last &&
               clock_steady() < copier->carrier->deadline;
    audit_follow(copier->audit, copier->sent, clock_steady() + 2 * CARRIER_GLANCE);
    return true;
}

static void *run(void *opaque)
{
    struct copier *copier = opaque;
    struct carrier *carrier = copier->carrier;
    while (take_turn(copier))
        continue;
    if (carrier->operations->finish && carrier->operations->finish(carrier))
        copier->arrived = copier->sent;
    save(copier);
    return NULL;
}

struct copier *copier_start(struct audit *audit, struct carrier *carrier)
{
    struct copier *copier = memory_new(1, sizeof *copier);
    copier->audit = audit;
    copier->carrier = carrier;
    struct error err;
    if (audit_store_position(audit_store_of(audit), carrier->destination, &copier->saved, &err) < 0)
        report(REPORT_WARNING, "the audit trail's copy starts again: %s", err.message);
    copier->arrived = MIN(copier->saved, audit_status(audit).last);
    set_sent(copier, copier->arrived);
    copier->thread = thread_start("audit copy", run, copier);
    return copier;
}

void copier_stop(struct copier *copier)
{
    if (!copier)
        return;
    copier->carrier->deadline = clock_steady() + LAST_CHANCE;
    pthread_join(copier->thread, NULL);
    copier->carrier->operations->free(copier->carrier);
    free(copier);
}

const char *copier_destination(const struct copier *copier)
{
    return copier ? copier->carrier->destination : NULL;
}
