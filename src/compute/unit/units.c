/* Passes the broker's events and the passing of time on to each party's scheduler. */
#include "compute/unit/units.h"

#include "base/clock.h"
#include "base/memory.h"
#include "compute/unit/pool.h"

#define UNITS_PER_PARTY_MAX 256

int units_parse(struct process *process, const char *function, struct error *err)
{
    if (message_check_function(function, err) < 0)
        return error_prefix(err, "function");
    process->function = memory_copy_text(function);
    process->computation.type = &window_type;
    return 0;
}

struct units *units_new(struct catalog *catalog)
{
    struct units *units = memory_new(1, sizeof *units);
    units->catalog = catalog;
    units->timer_due = NEVER;
    pthread_mutex_init(&units->lock, NULL);
    pthread_cond_init(&units->is_due_sooner, NULL);
    return units;
}

static void stop_working(struct unit *unit)
{
    if (unit->worker)
        scheduler_leave(unit->pool->scheduler, unit->worker);
    unit->worker = NULL;
}

static void start_working(struct unit *unit)
{
    const char *functions[UNIT_FUNCTIONS_MAX];
    struct abilities abilities = {functions, json_array_size(unit->registration.functions),
                                  unit->registration.concurrency};
    for (size_t i = 0; i < abilities.function_count; i++)
        functions[i] = json_string_value(json_array_get(unit->registration.functions, i));
    if (unit->worker)
        scheduler_retrain(unit->pool->scheduler, unit->worker, &abilities);
    else
        unit->worker = scheduler_join(unit->pool->scheduler, &abilities, unit);
}

static struct unit *ensure_unit(struct units *units, const struct unit_registration *registration,
                                struct error *err)
{
    struct unit *unit = map_find(&units->by_number, MAP_KEY(registration->unit));
    if (unit)
        return unit;
    struct pool *pool = pool_ensure(units, registration->party);
    if (pool->unit_count >= UNITS_PER_PARTY_MAX) {
        error_format(err, ERROR_TOO_LARGE, "a party may have at most %d compute units",
                     UNITS_PER_PARTY_MAX);
        return NULL;
    }
    pool->unit_count++;
    unit = map_add(&units->by_number, MAP_KEY(registration->unit), sizeof *unit);
    *unit = (struct unit){registration->unit, pool, .id = slice_copy(registration->id)};
    return unit;
}

static int join(void *context, const struct unit_registration *registration, struct error *err)
{
    struct units *units = context;
    struct registration wanted;
    if (message_read_registration(registration->payload, &wanted, err) < 0)
        return -1;
    pthread_mutex_lock(&units->lock);
    struct unit *unit = ensure_unit(units, registration, err);
    if (unit) {
        json_decref(unit->registration.functions);
        unit->registration = wanted;
        if (registration->is_listening)
            start_working(unit);
        else
            stop_working(unit);
        pool_run(units, unit->pool);
    } else {
        json_decref(wanted.functions);
    }
    pthread_mutex_unlock(&units->lock);
    return unit ? 0 : -1;
}

static void remove_unit(struct units *units, struct unit *unit)
{
    struct pool *pool = unit->pool;
    stop_working(unit);
    json_decref(unit->registration.functions);
    free(unit->id);
    map_remove(&units->by_number, unit);
    pool->unit_count--;
    pool_run(units, pool);
}

static void leave(void *context, uint64_t number)
{
    struct units *units = context;
    pthread_mutex_lock(&units->lock);
    struct unit *unit = map_find(&units->by_number, MAP_KEY(number));
    if (unit)
        remove_unit(units, unit);
    pthread_mutex_unlock(&units->lock);
}

static void pass_answer(struct units *units, struct unit *unit, struct answer *answer)
{
    struct task *task = scheduler_answer(unit->pool->scheduler, unit->worker, answer->id.ticket,
                                         answer->has_failed, clock_steady());
    if (task)
        window_note_answer(CONTAINER_OF(task, struct held_row, task), answer);
    pool_run(units, unit->pool);
}

/* One for no task of this unit's is dropped as late, which is no failure. */
static int take_answer(void *context, uint64_t number, struct slice payload, struct error *err)
{
    struct units *units = context;
    struct answer answer;
    if (message_read_answer(payload, &answer, err) < 0)
        return -1;
    pthread_mutex_lock(&units->lock);
    struct unit *unit = map_find(&units->by_number, MAP_KEY(number));
    if (unit && unit->worker && answer.id.era == unit->pool->era)
        pass_answer(units, unit, &answer);
    pthread_mutex_unlock(&units->lock);
    buffer_free(&answer.text);
    return 0;
}

struct unit_desk units_desk(struct units *units)
{
    return (struct unit_desk){
        .join = join, .answer = take_answer, .leave = leave, .context = units};
}

static void *keep_time(void *argument)
{
    struct units *units = argument;
    pthread_mutex_lock(&units->lock);
    while (units->listener) {
        if (units->timer_due > clock_steady()) {
            thread_wait_until(&units->is_due_sooner, &units->lock, units->timer_due);
            continue;
        }
        units->timer_due = NEVER;
        for (struct pool *pool = map_first(&units->pools); pool; pool = map_next(pool))
            pool_run(units, pool);
    }
    pthread_mutex_unlock(&units->lock);
    return NULL;
}

void units_start(struct units *units, struct listener *listener)
{
    pthread_mutex_lock(&units->lock);
    units->listener = listener;
    units->timer_due = 0; /* tasks and units may have come already */
    pthread_mutex_unlock(&units->lock);
    units->timer = thread_start("units", keep_time, units);
}

void units_stop(struct units *units)
{
    if (!units)
        return;
    pthread_mutex_lock(&units->lock);
    bool was_started = units->listener != NULL;
    units->listener = NULL;
    pthread_cond_signal(&units->is_due_sooner);
    pthread_mutex_unlock(&units->lock);
    if (was_started)
        pthread_join(units->timer, NULL);
}

void units_free(struct units *units)
{
    if (!units)
        return;
    for (struct unit *unit; (unit = map_first(&units->by_number));)
        remove_unit(units, unit);
    buffer_free(&units->message);
    pthread_cond_destroy(&units->is_due_sooner);
    pthread_mutex_destroy(&units->lock);
    free(units);
}
