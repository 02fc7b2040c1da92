/* How much work a process makes: how fast its tasks arrive, and how long they take. It is given
 * the time, and makes no system calls. Zero it to begin. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LOAD_SAMPLES_MAX 64

struct load {
    /* As of the last load_review. */
    double rate;  /* arrivals a second; zero once they have stopped */
    int64_t time; /* the 95th percentile of recent tasks; zero until one has been answered */

    double fading_rate; /* just after the last arrival */
    int64_t last_arrival, rate_held_until;
    struct load_sample {
        int64_t ended, time;
    } samples[LOAD_SAMPLES_MAX];
    uint64_t sample_count, reviewed_count;
};

void load_count_arrival(struct load *load, int64_t now);
void load_count_answer(struct load *load, int64_t time, int64_t now);
void load_review(struct load *load, int64_t now);
/* How many tasks are under way at once, on average. */
double load_demand(const struct load *load);
