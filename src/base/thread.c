#include "base/thread.h"

#include "base/clock.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0) {
        fprintf(stderr, "weir: cannot start the thread %s\n", name);
        abort();
    }
    pthread_setname_np(thread, name);
    return thread;
}

bool thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline)
{
    if (deadline == NEVER)
        return pthread_cond_wait(condition, lock) == 0;
    struct timespec time = {deadline / SECOND, deadline % SECOND * 1000};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &time) == 0;
}

int thread_processors(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}
