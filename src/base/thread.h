#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* `name` shows in top and perf. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);

/* Waits to be signalled, or for clock_steady() to reach `deadline`: then it is false. */
bool thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline);

/* How many processors this process may use. */
int thread_processors(void);
