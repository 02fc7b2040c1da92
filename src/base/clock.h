/* Times and durations are int64_t microseconds; times count from 1970 in UTC. */
#pragma once

#include <stdint.h>

#define MILLISECOND INT64_C(1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX

/* The start of the period of this width, counted from 1970, in which `time` lies. */
static inline int64_t clock_floor(int64_t time, int64_t width)
{
    int64_t past = time % width;
    return time - past - (past < 0 ? width : 0);
}

int64_t clock_now(void);
/* A clock that never jumps, for deadlines. */
int64_t clock_steady(void);
void clock_sleep(int64_t duration);
