#include "refine/crew.h"

#include "base/memory.h"
#include "base/thread.h"

#include <semaphore.h>

/* Fewer records than this are not worth waking another thread for. */
#define STRETCH_MIN 256

struct member {
    struct crew *crew;
    struct refiner *refiner;
    struct run run;
    pthread_t thread;
    sem_t start;
};

struct crew {
    struct member members[CREW_SIZE_MAX];
    size_t size;
    sem_t finished;
    bool stopping;
};

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *serve(void *argument)
{
    struct member *member = argument;
    for (wait_for(&member->start); !member->crew->stopping; wait_for(&member->start)) {
        refiner_run(member->refiner, &member->run);
        sem_post(&member->crew->finished);
    }
    return NULL;
}

struct crew *crew_start(struct streams *streams, int size)
{
    struct crew *crew = memory_new(1, sizeof *crew);
    crew->size = (size_t)MIN(MAX(size, 1), CREW_SIZE_MAX);
    sem_init(&crew->finished, 0, 0);
    for (size_t i = 0; i < crew->size; i++) {
        struct member *member = &crew->members[i];
        member->crew = crew;
        member->refiner = refiner_new(streams);
        sem_init(&member->start, 0, 0);
        if (i > 0)
            member->thread = thread_start("refiner", serve, member);
    }
    return crew;
}

void crew_stop(struct crew *crew)
{
    if (!crew)
        return;
    crew->stopping = true;
    for (size_t i = 0; i < crew->size; i++) {
        sem_post(&crew->members[i].start);
        if (i > 0)
            pthread_join(crew->members[i].thread, NULL);
        refiner_free(crew->members[i].refiner);
    }
    free(crew);
}

void crew_forget(struct crew *crew)
{
    for (size_t i = 0; i < crew->size; i++)
        refiner_forget(crew->members[i].refiner);
}

/* One worker alone may learn. */
static void run_together(struct crew *crew, size_t workers, const struct log_record *records,
                         size_t count)
{
    for (size_t i = workers; i-- > 0;) {
        struct run *run = &crew->members[i].run;
        size_t first = count * i / workers;
        run->records = records + first;
        run->count = count * (i + 1) / workers - first;
        run->may_learn = workers == 1;
        if (i > 0)
            sem_post(&crew->members[i].start);
    }
    refiner_run(crew->members[0].refiner, &crew->members[0].run);
    for (size_t i = 1; i < workers; i++)
        wait_for(&crew->finished);
}

/* Takes runs up to the first that ended early, and returns how that one ended. */
static enum run_end take_runs(struct crew *crew, size_t workers, crew_take *take, void *context,
                              size_t *done)
{
    enum run_end end = RUN_FINISHED;
    for (struct member *member = crew->members; member < crew->members + workers; member++) {
        if (end == RUN_FINISHED) {
            end = member->run.end;
            if (end != RUN_MUST_LEARN && member->run.done > 0) {
                take(context, &member->run);
                *done += member->run.done;
            }
        }
        refiner_clear(member->refiner);
    }
    return end;
}

int crew_refine(struct crew *crew, const struct log_record *records, size_t count, crew_take *take,
                void *context, size_t *done, struct error *err)
{
    size_t workers = MIN(MAX(count / STRETCH_MIN, 1), crew->size);
    *done = 0;
    run_together(crew, workers, records, count);
    enum run_end end = take_runs(crew, workers, take, context, done);
    if (end == RUN_MUST_LEARN) {
        run_together(crew, 1, records + *done, count - *done);
        end = take_runs(crew, 1, take, context, done);
    }
    if (end != RUN_FAILED)
        return 0;
    *err = crew->members[0].run.error;
    return -1;
}
