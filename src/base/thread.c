#include "base/thread.h"

#include "base/clock.h"
#include "base/memory.h"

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

struct tasks {
    thread_task *run;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_bool has_failed;
    struct error *err;
};

static void *take_tasks(void *argument)
{
    struct tasks *tasks = argument;
    struct error err;
    for (size_t index; !tasks->has_failed && (index = tasks->next++) < tasks->count;)
        if (tasks->run(tasks->context, index, &err) < 0 &&
            !atomic_exchange(&tasks->has_failed, true))
            *tasks->err = err;
    return NULL;
}

int thread_share_out(size_t count, size_t width, thread_task *task, void *context,
                     struct error *err)
{
    struct tasks tasks = {task, context, count, .err = err};
    size_t others = MAX(MIN(count, width), 1) - 1;
    pthread_t *threads = memory_new(others, sizeof *threads);
    size_t started = 0;
    while (started < others && pthread_create(&threads[started], NULL, take_tasks, &tasks) == 0)
        started++;
    take_tasks(&tasks);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return tasks.has_failed ? -1 : 0;
}
