#include "compute/unit/load.h"

#include "base/clock.h"
#include "base/memory.h"

#include <math.h>

#define SAMPLE_AGE_MAX (30 * SECOND)
#define SAMPLES_MIN 8  /* of whatever age */
#define SILENT_SPANS 5 /* after which the rate is zero */

/* An arrival's weight in the rate fades to 1/e in this time. It spans two tasks, so that one
 * arrival adds at most half a unit to the demand. */
static int64_t span_of(const struct load *load)
{
    return MAX(SECOND, 2 * load->time);
}

static double rate_at(const struct load *load, int64_t now)
{
    double spans = (double)(now - load->last_arrival) / (double)span_of(load);
    return spans < SILENT_SPANS ? load->fading_rate * exp(-spans) : 0;
}

/* The fading rate dips between arrivals. Holding its peaks keeps units from flickering. */
static void hold_rate(struct load *load, int64_t now)
{
    double rate = rate_at(load, now);
    if (rate < load->rate && now < load->rate_held_until)
        return;
    load->rate = rate;
    load->rate_held_until = now + span_of(load) / 2;
}

void load_count_arrival(struct load *load, int64_t now)
{
    load->fading_rate = rate_at(load, now) + (double)SECOND / (double)span_of(load);
    load->last_arrival = now;
    hold_rate(load, now);
}

void load_count_answer(struct load *load, int64_t time, int64_t now)
{
    load->samples[load->sample_count++ % LOAD_SAMPLES_MAX] =
        (struct load_sample){now, MAX(time, 1)};
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* The rank is rounded down, so a unit's slow first task does not set the figure for long. */
static int64_t percentile_of(const struct load *load, int64_t now)
{
    int64_t times[LOAD_SAMPLES_MAX];
    size_t count = 0;
    while (count < MIN(load->sample_count, LOAD_SAMPLES_MAX)) {
        struct load_sample sample =
            load->samples[(load->sample_count - 1 - count) % LOAD_SAMPLES_MAX];
        if (count >= SAMPLES_MIN && now - sample.ended > SAMPLE_AGE_MAX)
            break;
        times[count++] = sample.time;
    }
    qsort(times, count, sizeof *times, compare_times);
    return count > 0 ? times[(count - 1) * 95 / 100] : 0;
}

void load_review(struct load *load, int64_t now)
{
    if (load->reviewed_count != load->sample_count)
        load->time = percentile_of(load, now);
    load->reviewed_count = load->sample_count;
    hold_rate(load, now);
}

double load_demand(const struct load *load)
{
    return load->rate * (double)MAX(load->time, 1) / SECOND;
}
