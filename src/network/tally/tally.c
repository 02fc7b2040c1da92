/* The thread works in rounds: it follows the documents, takes new readings, reads a little of what
 * is stored, and adds up. So no reading wakes it, and no long read holds up another tally. */
#include "network/tally/tally.h"

#include "access/share.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "network/tally/portion.h"
#include "refine/stream.h"

#define ROUND (20 * MILLISECOND)
/* How long an answer stands while it is being worked out again. */
#define PATIENCE (2 * SECOND)

struct tally {
    struct tallies *tallies;
    struct question question;
    atomic_bool is_closed;
    struct tally *next;

    /* The thread's. */
    struct ration *ration; /* NULL while it waits for room */
    struct map portions;   /* by the id of the share, or else of the stream */
    bool is_planned;
    bool is_cut; /* it lacks portions for want of room */
    int64_t answered_at;

    /* Changed under the lock. */
    bool is_known;
    struct figure figure;
};

struct tallies {
    struct catalog *catalog;
    struct listener *listener;
    pthread_t thread;
    bool has_thread;

    /* The thread's. */
    struct portion_grounds grounds;
    struct snapshot *documents;
    int64_t planned_at, plans_end;
    struct tally *first; /* the oldest */
    struct rations rations;

    pthread_mutex_t lock; /* over what follows */
    pthread_cond_t wake;
    struct tally *opened; /* since the last round */
    bool stopping;
};

static void close_portion(struct tally *tally, struct portion *portion)
{
    portion_close(portion);
    map_remove(&tally->portions, portion);
    ration_change(tally->ration, RATION_PORTIONS, 1, 0);
}

static void close_portions(struct tally *tally)
{
    for (struct portion *portion; (portion = map_first(&tally->portions));)
        close_portion(tally, portion);
}

static void tally_free(struct tally *tally)
{
    close_portions(tally);
    ration_leave(tally->ration);
    question_free(&tally->question);
    free(tally);
}

struct plan {
    struct tally *tally;
    struct map wanted; /* by the keys of the portions; the values are empty */
};

static void plan_portion(void *context, const struct catchment *catchment)
{
    struct plan *plan = context;
    struct tally *tally = plan->tally;
    struct tallies *tallies = tally->tallies;
    uint64_t id = catchment->share ? catchment->share->id : catchment->stream->id;
    struct portion *portion = map_find(&tally->portions, MAP_KEY(id));
    map_add(&plan->wanted, MAP_KEY(id), 1);
    if (portion && portion_serves(portion, catchment))
        return;
    if (portion)
        close_portion(tally, portion);
    tally->is_cut |= ration_left(tally->ration, RATION_PORTIONS) == 0;
    if (tally->is_cut)
        return;
    portion_open(map_add(&tally->portions, MAP_KEY(id), sizeof *portion), &tallies->grounds,
                 tally->ration, &tally->question, catchment);
    ration_change(tally->ration, RATION_PORTIONS, 0, 1);
}

static void plan_tally(struct tally *tally)
{
    struct plan plan = {.tally = tally};
    tally->is_planned = true;
    tally->is_cut = false;
    catchment_each(tally->tallies->documents, &tally->question, tally->tallies->grounds.now,
                   plan_portion, &plan);
    for (struct portion *portion = map_first(&tally->portions), *next; portion; portion = next) {
        next = map_next(portion);
        if (tally->is_cut || !map_find(&plan.wanted, map_key(portion)))
            close_portion(tally, portion);
    }
    map_clear(&plan.wanted);
}

/* Returns whether what any question reaches may have changed. */
static bool follow_documents(struct tallies *tallies)
{
    int64_t now = tallies->grounds.now;
    struct snapshot *before = tallies->documents;
    tallies->documents = catalog_snapshot(tallies->catalog);
    bool has_changed = !before || now < tallies->planned_at || now >= tallies->plans_end ||
                       snapshot_differs(before, tallies->documents, &stream_kind) ||
                       snapshot_differs(before, tallies->documents, &share_kind);
    snapshot_release(before);
    if (has_changed) {
        tallies->planned_at = now;
        tallies->plans_end = catchment_next_change(tallies->documents, now);
    }
    return has_changed;
}

/* Takes one step, and more until the steady `deadline`. Returns whether there is more to do. */
static bool load(struct tally *tally, int64_t deadline)
{
    bool has_stepped = false;
    for (struct portion *portion = map_first(&tally->portions); portion;
         portion = map_next(portion)) {
        for (; portion_is_loading(portion); has_stepped = true) {
            if (has_stepped && clock_steady() > deadline)
                return true;
            portion_load(portion);
        }
    }
    return false;
}

static bool add_up(struct tally *tally, struct figure *figure)
{
    struct subtotal total = {0};
    for (struct portion *portion = map_first(&tally->portions); portion;
         portion = map_next(portion)) {
        if (portion->stage != PORTION_LIVE)
            return false;
        portion_add_to(portion, &total);
    }
    if (tally->is_cut)
        return false;
    if (tally->question.metric == METRIC_PUBLISH_RATE) {
        double rate = (double)total.count / (double)arrivals_seconds(tally->question.window);
        *figure = (struct figure){false, rate, rate};
    } else {
        *figure = subtotal_figure(&total, tally->question.metric);
    }
    return true;
}

static void answer(struct tally *tally)
{
    struct tallies *tallies = tally->tallies;
    struct figure figure = tally->figure;
    bool is_known = add_up(tally, &figure);
    if (is_known)
        tally->answered_at = clock_steady();
    else
        is_known = tally->is_known && clock_steady() - tally->answered_at < PATIENCE;
    if (is_known == tally->is_known && figure.is_void == tally->figure.is_void &&
        figure.low == tally->figure.low)
        return;
    pthread_mutex_lock(&tallies->lock);
    tally->is_known = is_known;
    tally->figure = figure;
    pthread_mutex_unlock(&tallies->lock);
    if (tallies->listener)
        listener_wake(tallies->listener);
}

/* Returns whether any had been closed. */
static bool renew_list(struct tallies *tallies, struct tally *opened)
{
    bool has_freed = false;
    struct tally **end = &tallies->first;
    while (*end) {
        struct tally *tally = *end;
        if (tally->is_closed) {
            *end = tally->next;
            tally_free(tally);
            has_freed = true;
        } else {
            end = &tally->next;
        }
    }
    for (struct tally *next; opened; opened = next) {
        next = opened->next;
        opened->next = *end;
        *end = opened;
    }
    return has_freed;
}

/* Returns whether the next should follow at once. */
static bool run_round(struct tallies *tallies, bool has_new_room)
{
    int64_t deadline = clock_steady() + ROUND;
    intake_take(&tallies->grounds.intake);
    tallies->grounds.now = clock_now();
    bool must_plan = follow_documents(tallies);
    bool has_more = false;
    for (struct tally *tally = tallies->first; tally; tally = tally->next) {
        if (!tally->ration && !(tally->ration = ration_join(&tallies->rations, &tally->question)))
            continue;
        if (must_plan || !tally->is_planned || (tally->is_cut && has_new_room))
            plan_tally(tally);
        for (struct portion *portion = map_first(&tally->portions); portion;
             portion = map_next(portion))
            portion_follow(portion);
        has_more |= load(tally, deadline);
        answer(tally);
    }
    if (!has_more)
        lake_reader_close(&tallies->grounds.reader);
    return has_more;
}

static void *run(void *argument)
{
    struct tallies *tallies = argument;
    pthread_mutex_lock(&tallies->lock);
    while (!tallies->stopping) {
        struct tally *opened = tallies->opened;
        tallies->opened = NULL;
        pthread_mutex_unlock(&tallies->lock);
        bool has_more = run_round(tallies, renew_list(tallies, opened));
        if (!tallies->first) {
            snapshot_release(tallies->documents);
            tallies->documents = NULL;
        }
        pthread_mutex_lock(&tallies->lock);
        if (has_more || tallies->opened || tallies->stopping)
            continue;
        if (tallies->first)
            thread_wait_until(&tallies->wake, &tallies->lock, clock_steady() + ROUND);
        else
            pthread_cond_wait(&tallies->wake, &tallies->lock);
    }
    pthread_mutex_unlock(&tallies->lock);
    for (struct tally *tally = tallies->first; tally; tally = tally->next)
        close_portions(tally);
    lake_reader_close(&tallies->grounds.reader);
    return NULL;
}

struct tallies *tallies_open(struct catalog *catalog, struct lake *lake, struct error *err)
{
    struct relays *relays = relays_open(catalog, lake, err);
    if (!relays)
        return NULL;
    struct tallies *tallies = memory_new(1, sizeof *tallies);
    tallies->catalog = catalog;
    tallies->grounds.lake = lake;
    tallies->grounds.relays = relays;
    tallies->grounds.reader.directory = lake_directory(lake);
    pthread_mutex_init(&tallies->grounds.intake.lock, NULL);
    pthread_mutex_init(&tallies->lock, NULL);
    pthread_cond_init(&tallies->wake, NULL);
    return tallies;
}

struct relays *tallies_relays(const struct tallies *tallies)
{
    return tallies->grounds.relays;
}

void tallies_hear(struct tallies *tallies, const struct stream_readings *streams, size_t count)
{
    intake_hear(&tallies->grounds.intake, streams, count);
}

void tallies_start(struct tallies *tallies, struct listener *listener)
{
    tallies->listener = listener;
    tallies->thread = thread_start("tallies", run, tallies);
    tallies->has_thread = true;
}

void tallies_stop(struct tallies *tallies)
{
    if (!tallies || !tallies->has_thread)
        return;
    pthread_mutex_lock(&tallies->lock);
    tallies->stopping = true;
    pthread_cond_signal(&tallies->wake);
    pthread_mutex_unlock(&tallies->lock);
    pthread_join(tallies->thread, NULL);
    tallies->has_thread = false;
}

static void free_all(struct tally *tally)
{
    for (struct tally *next; tally; tally = next) {
        next = tally->next;
        tally_free(tally);
    }
}

void tallies_close(struct tallies *tallies)
{
    if (!tallies)
        return;
    free_all(tallies->first);
    free_all(tallies->opened);
    snapshot_release(tallies->documents);
    buffer_free(&tallies->grounds.scratch);
    relays_close(tallies->grounds.relays);
    free(tallies);
}

struct tally *tally_open(struct tallies *tallies, const struct question *question)
{
    struct tally *tally = memory_new(1, sizeof *tally);
    tally->tallies = tallies;
    tally->question = question_copy_terms(question);
    tally->question.topics = topic_set_copy(&question->topics);
    pthread_mutex_lock(&tallies->lock);
    tally->next = tallies->opened;
    tallies->opened = tally;
    pthread_cond_signal(&tallies->wake);
    pthread_mutex_unlock(&tallies->lock);
    return tally;
}

void tally_close(struct tally *tally)
{
    if (tally)
        tally->is_closed = true;
}

bool tally_read(struct tally *tally, struct figure *figure)
{
    pthread_mutex_lock(&tally->tallies->lock);
    bool is_known = tally->is_known;
    if (is_known)
        *figure = tally->figure;
    pthread_mutex_unlock(&tally->tallies->lock);
    return is_known;
}
