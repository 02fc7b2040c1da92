/* The feeder's wait for a file that is only in the store. Without the file it would store a reading
 * twice, or work out a counter's rise wrongly, and meanwhile messages are safe in the log. */
#include "base/clock.h"
#include "base/report.h"
#include "base/thread.h"
#include "lake/internal.h"
#include "lake/mirror/cache.h"

#define RETRY_INTERVAL SECOND
/* Publishers may be held up for so long before the feeder counts as stalled. */
#define PATIENCE (5 * SECOND)

/* False if the feeder must do without. */
static bool wait_to_retry(struct lake *lake)
{
    int64_t deadline = clock_steady() + RETRY_INTERVAL;
    pthread_mutex_lock(&lake->lock);
    while (!lake->is_hurried && thread_wait_until(&lake->room, &lake->lock, deadline))
        continue;
    bool may_retry = !lake->is_hurried;
    lake->is_spoiled = !may_retry;
    pthread_mutex_unlock(&lake->lock);
    return may_retry;
}

static void set_stalled(struct lake *lake, bool is_stalled)
{
    lake->is_stalled = is_stalled;
    if (lake->options.stalled)
        lake->options.stalled(lake->options.context, is_stalled);
}

static int wait_out(struct lake *lake, const struct loan *loan, struct error *err)
{
    report(REPORT_ERROR, "messages stay in the log until a late reading can be checked: %s",
           err->message);
    set_stalled(lake, true);
    int result = -1;
    while (result < 0 && err->code != ERROR_NOT_FOUND && wait_to_retry(lake))
        result = cache_await(loan, NEVER, err);
    set_stalled(lake, false);
    if (lake_check_sound(lake, err) < 0)
        return -1;
    report(REPORT_INFO, "messages are being moved into their tables again");
    return result;
}

static int lend(void *context, struct loan *loan, struct error *err)
{
    struct lake *lake = context;
    if (lake_check_sound(lake, err) < 0)
        return -1;
    cache_reserve(loan);
    int result = cache_await(loan, clock_steady() + PATIENCE, err);
    if (result < 0 && err->code != ERROR_NOT_FOUND)
        result = wait_out(lake, loan, err);
    if (result < 0)
        cache_take_back(loan);
    return result;
}

static void take_back(void *context, const struct loan *loan)
{
    (void)context;
    cache_take_back(loan);
}

struct lender stall_lender(struct lake *lake)
{
    return (struct lender){lend, take_back, lake};
}

bool lake_is_stalled(const struct lake *lake)
{
    return lake->is_stalled || lake->is_spoiled;
}

void lake_hurry(struct lake *lake)
{
    if (!lake)
        return;
    pthread_mutex_lock(&lake->lock);
    lake->is_hurried = true;
    pthread_cond_broadcast(&lake->room);
    pthread_mutex_unlock(&lake->lock);
    mirror_hurry(lake->mirror);
}

int lake_check_sound(const struct lake *lake, struct error *err)
{
    if (!lake->is_spoiled)
        return 0;
    return error_set(err, ERROR_IO,
                     "the store is down, so the next start will check late readings afresh");
}
