#include "contract/quality/schedule.h"

#include "base/clock.h"
#include "base/memory.h"

/* So many windows or spans, in which nothing can have happened, are taken as one. */
#define QUIET_RUN_MIN 32
/* No change of a zone's offset makes a day shorter by more. */
#define DAY_SLACK (3 * HOUR)

static const struct view *first_view(const struct charter *charter)
{
    return charter_subject(charter, 0).view;
}

bool schedule_is_coarse(const struct charter *charter)
{
    return first_view(charter) && first_view(charter)->resolution != TIER_RAW;
}

static int64_t cut_before(const struct charter *charter, int64_t time)
{
    const struct view *view = first_view(charter);
    return schedule_is_coarse(charter) ? bucket_start(view->resolution, view->zone, time) : time;
}

static int64_t cut_from(const struct charter *charter, int64_t time)
{
    const struct view *view = first_view(charter);
    return schedule_is_coarse(charter) ? bucket_start_from(view->resolution, view->zone, time)
                                       : time;
}

bool schedule_may_cut(const struct charter *charter, int64_t now)
{
    return cut_before(charter, now) == now;
}

static void open_window(struct schedule *schedule, const struct charter *charter, int64_t from,
                        int64_t quiet_until)
{
    int64_t length = charter->quality->window;
    int64_t quiet_windows = (quiet_until - from) / length;
    if (quiet_windows >= QUIET_RUN_MIN)
        length *= quiet_windows - 1;
    if (schedule_is_coarse(charter) && first_view(charter)->resolution == TIER_DAY)
        length -= DAY_SLACK;
    schedule->window_from = from;
    schedule->window_until = cut_from(charter, from + length);
}

void schedule_begin(struct schedule *schedule, const struct charter *charter, int64_t now)
{
    *schedule = (struct schedule){.origin = cut_from(charter, now)};
    open_window(schedule, charter, schedule->origin, now);
}

/* A long quiet has its samples one after the other, and then all of the time between them. */
static int64_t plan_sample(struct schedule *schedule, const struct quality_terms *terms,
                           int64_t now, int64_t quiet)
{
    int64_t periods = quiet / terms->sample_every;
    int64_t phase = (now - schedule->origin) % terms->sample_every;
    if (now < schedule->rest_until) {
        schedule->is_measuring = false;
        return schedule->rest_until;
    }
    if (periods >= QUIET_RUN_MIN) {
        schedule->rest_until = now + periods * terms->sample_every;
        return now + periods * terms->sample_for;
    }
    schedule->is_measuring = phase < terms->sample_for;
    return now - phase + (schedule->is_measuring ? terms->sample_for : terms->sample_every);
}

void schedule_plan(struct schedule *schedule, const struct charter *charter, int64_t now,
                   int64_t quiet_until)
{
    if (now >= schedule->window_until)
        open_window(schedule, charter, now, quiet_until);
    int64_t until = schedule->window_until;
    quiet_until = MAX(MIN(quiet_until, until), now);
    schedule->is_measuring = !charter->is_suspended && schedule_may_cut(charter, now);
    if (schedule->is_measuring && charter->quality->sample_every) {
        int64_t change = plan_sample(schedule, charter->quality, now, quiet_until - now);
        until = MIN(until, change);
    }
    /* A coarse contract can lose no more than its open bucket when it is stopped. */
    if (schedule_is_coarse(charter) && !charter->is_suspended) {
        bool may_go_on = schedule_may_cut(charter, now);
        int64_t reach = cut_before(charter, MIN(until, may_go_on ? quiet_until : now));
        until = MAX(reach, cut_from(charter, now + 1));
    }
    /* An offer's figures are taken on the hour. */
    if (!charter->streams) {
        int64_t next_hour = clock_floor(now, HOUR) + HOUR;
        int64_t last_quiet_hour = clock_floor(quiet_until, HOUR);
        until = MIN(until, MAX(next_hour, last_quiet_hour));
    }
    schedule->span_from = now;
    schedule->span_until = until;
}
