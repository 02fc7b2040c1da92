#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* `name` shows in top and perf. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);

/* Waits to be signalled, or for clock_steady() to reach `deadline`: then it is false. */
bool thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline);

/* How many processors this process may use. */
int thread_processors(void);

typedef int thread_task(void *context, size_t index, struct error *err);

/* Runs `count` tasks, up to `width` at once, for work that mostly waits. After one has failed no
 * more are begun, and its error is the result. Blocks. */
int thread_share_out(size_t count, size_t width, thread_task *task, void *context,
                     struct error *err);
