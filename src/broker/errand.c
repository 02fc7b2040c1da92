/* The calls of listener.h that look into the broker. Each runs on its caller's thread, and gives
 * the loop only short pieces of work. */
#include "broker/errand.h"

#include "base/clock.h"

#define CHECKPOINT_PATIENCE MINUTE
#define PURGE_PATIENCE (2 * SECOND)
#define LOOK_INTERVAL (5 * MILLISECOND)

static void take_survey(struct broker *broker, void *survey)
{
    survey_take(survey, broker);
}

void listener_survey(struct listener *listener, struct survey *survey)
{
    listener_run(listener, take_survey, survey);
}

/* A call of listener_forget. */
struct sifting {
    struct forgetting *forgetting;
    struct queue uncopied;     /* positions of retained messages */
    struct buffer copies;      /* packed records, yet to be judged */
    struct map origins, wills; /* that were picked */
    log_position checkpoint;   /* that must be reached */
};

static void begin_sifting(struct broker *broker, void *context)
{
    struct sifting *sifting = context;
    broker_list_retained(broker, sifting->forgetting->party, &sifting->uncopied);
    broker_copy_wills(broker, sifting->forgetting->party, &sifting->copies);
}

static void copy_more(struct broker *broker, void *context)
{
    struct sifting *sifting = context;
    broker_copy_retained(broker, &sifting->uncopied, &sifting->copies);
}

static void judge_copies(struct sifting *sifting)
{
    struct reader reader = {.rest = buffer_slice(&sifting->copies)};
    for (struct log_record copy; log_record_unpack(&reader, &copy);) {
        if (!forgetting_covers(sifting->forgetting, &copy))
            continue;
        if (copy.type == LOG_WILL)
            map_add(&sifting->wills, MAP_KEY(copy.packet_id), 0);
        else
            map_add(&sifting->origins, MAP_KEY(copy.position), 0);
    }
    sifting->copies.length = 0;
}

static void forget_picked(struct broker *broker, void *context)
{
    struct sifting *sifting = context;
    sifting->checkpoint = broker_forget(broker, &sifting->origins, &sifting->wills);
}

static int await_checkpoint(struct listener *listener, log_position start, struct error *err)
{
    struct log *log = listener_log(listener);
    int64_t deadline = clock_steady() + CHECKPOINT_PATIENCE;
    while (listener_status(listener).needed < start) {
        struct log_status status = log_status(log);
        if (status.state == LOG_FULL)
            return error_set(err, ERROR_FULL, "the disk is full");
        if (status.state != LOG_RUNNING || clock_steady() > deadline)
            return error_set(err, ERROR_BUSY, "the log is not taking records");
        if (log_sync(log, status.end, err) < 0)
            return -1;
        clock_sleep(LOOK_INTERVAL);
    }
    return 0;
}

int listener_forget(struct listener *listener, struct forgetting *forgetting, struct error *err)
{
    struct sifting sifting = {.forgetting = forgetting};
    listener_run(listener, begin_sifting, &sifting);
    for (judge_copies(&sifting); queue_length(&sifting.uncopied) > 0; judge_copies(&sifting))
        listener_run(listener, copy_more, &sifting);
    if (!forgetting->is_rehearsal)
        listener_run(listener, forget_picked, &sifting);
    forgetting->retained += map_count(&sifting.origins);
    forgetting->wills += map_count(&sifting.wills);
    queue_free(&sifting.uncopied);
    buffer_free(&sifting.copies);
    map_clear(&sifting.origins);
    map_clear(&sifting.wills);
    if (await_checkpoint(listener, sifting.checkpoint, err) < 0)
        return error_prefix(err, "cannot save sessions and retained messages");
    return 0;
}

static void begin_purge(struct broker *broker, void *party)
{
    broker_purge(broker, *(uint64_t *)party);
}

static void look_at_purge(struct broker *broker, void *is_done)
{
    *(bool *)is_done = broker_is_purged(broker);
}

static void end_purge(struct broker *broker, void *unused)
{
    (void)unused;
    broker_end_purge(broker);
}

void listener_purge(struct listener *listener, uint64_t party)
{
    bool is_done = false;
    /* A first turn announces the readings that the supplier has had ready. */
    listener_run(listener, look_at_purge, &is_done);
    listener_run(listener, begin_purge, &party);
    for (int64_t deadline = clock_steady() + PURGE_PATIENCE;; clock_sleep(LOOK_INTERVAL)) {
        listener_run(listener, look_at_purge, &is_done);
        if (is_done || clock_steady() > deadline)
            break;
    }
    listener_run(listener, end_purge, NULL);
}
