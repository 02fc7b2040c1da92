#include "compute/unit/pool.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"

struct pool *pool_ensure(struct units *units, uint64_t party)
{
    struct pool *pool = map_find(&units->pools, MAP_KEY(party));
    if (pool)
        return pool;
    pool = map_add(&units->pools, MAP_KEY(party), sizeof *pool);
    pool->party = party;
    pool->scheduler = scheduler_new();
    random_fill(&pool->era, sizeof pool->era);
    return pool;
}

static void send_task(struct units *units, const struct held_row *row, const struct unit *unit,
                      uint64_t ticket)
{
    if (!permit_holds(&row->window->permit, units->catalog, row->window->setting.document)) {
        row->window->is_outdated = true;
        scheduler_halt(unit->worker);
        return;
    }
    struct task_message task = {.id = {unit->pool->era, ticket},
                                .function = window_process(row->window)->function,
                                .process = row->window->setting.document->name,
                                .stream = row->stream,
                                .reading = row->reading};
    units->message.length = 0;
    message_write_task(&units->message, &task);
    listener_send_task(units->listener, unit->number, buffer_slice(&units->message));
}

static void act(struct units *units, struct scheduler *scheduler, int64_t now)
{
    struct schedule_action action;
    while (scheduler_next(scheduler, now, &action)) {
        struct held_row *row = CONTAINER_OF(action.task, struct held_row, task);
        if (action.kind == SCHEDULE_SEND)
            send_task(units, row, action.worker_context, action.ticket);
        else
            window_give_up(row);
    }
}

void pool_run(struct units *units, struct pool *pool)
{
    if (pool->unit_count == 0 && !pool->windows) {
        scheduler_free(pool->scheduler);
        map_remove(&units->pools, pool);
        return;
    }
    if (!units->listener)
        return;
    int64_t now = clock_steady();
    act(units, pool->scheduler, now);
    for (const struct window *window = pool->windows; window; window = window->next)
        if (window_is_drained(window))
            window->setting.wake(window->setting.wake_context);
    int64_t due = scheduler_due(pool->scheduler, now);
    if (due < units->timer_due) {
        units->timer_due = due;
        pthread_cond_signal(&units->is_due_sooner);
    }
}
