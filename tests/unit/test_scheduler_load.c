/* The scheduler under load, with simulated units on a simulated clock. It is run only after an
 * event and when it says that it is due, as in the hub. */
#include "base/clock.h"
#include "compute/unit/scheduler.h"
#include "support/unit.h"

#include <math.h>

#define FUNCTION_TIME (250 * MILLISECOND)
#define SETTLING (3 * SECOND)
#define UNITS 24
#define FUNCTIONS 3
#define HELD_MAX 64
#define JOBS_MAX 20000

static const char *const function_names[FUNCTIONS] = {"a", "b", "c"};
static const int rates[] = {1, 2, 4, 10, 20, 1};

struct job {
    struct task task;
    size_t function;
    int64_t arrived, finished;
    int answers, rejections, sendings, unit;
};

struct unit {
    struct worker *worker;
    size_t first_function, function_count;
    struct held {
        struct job *job;
        uint64_t ticket;
        int64_t ends;
    } held[HELD_MAX];
    size_t held_count;
};

struct setting {
    uint64_t seed;
    size_t functions;   /* each message is a task for each */
    size_t concurrency; /* zero for one */
    double jitter;      /* of times and of gaps, as a share of them */
    bool is_poisson;
    int trouble; /* the percentage of tasks that meet each kind of it */
};

struct world {
    struct setting setting;
    uint64_t random;
    int64_t now, due, function_time;
    struct scheduler *scheduler;
    struct workload *workloads[FUNCTIONS];
    struct unit units[UNITS];
    struct job jobs[JOBS_MAX];
    size_t job_count, unfinished, late_answers;
    const struct job *last_started[FUNCTIONS];
};

/* Of a phase, once it has settled. */
struct figures {
    size_t active_max, units_used;
    double active_mean;
    int64_t delay_max;
    size_t first_job;
};

static double uniform(struct world *world)
{
    return (random_below(&world->random, 1000000) + 0.5) / 1000000;
}

static int64_t vary(struct world *world, int64_t time)
{
    return llround((double)time * (1 + world->setting.jitter * (2 * uniform(world) - 1)));
}

static bool meets_trouble(struct world *world)
{
    return (int)random_below(&world->random, 100) < world->setting.trouble;
}

static void join(struct world *world, struct unit *unit)
{
    struct abilities abilities = {function_names + unit->first_function, unit->function_count,
                                  MAX(world->setting.concurrency, 1)};
    unit->worker = scheduler_join(world->scheduler, &abilities, unit);
    unit->held_count = 0;
}

static struct world *world_new(struct setting setting)
{
    struct world *world = memory_new(1, sizeof *world);
    world->setting = setting;
    world->random = setting.seed;
    world->due = NEVER;
    world->function_time = FUNCTION_TIME;
    world->scheduler = scheduler_new();
    for (size_t i = 0; i < setting.functions; i++)
        world->workloads[i] = scheduler_open(world->scheduler, function_names[i], 2 * SECOND);
    for (size_t i = 0; i < UNITS; i++) {
        struct unit *unit = &world->units[i];
        unit->first_function = setting.trouble ? i % FUNCTIONS : 0;
        unit->function_count = FUNCTIONS - unit->first_function;
        join(world, unit);
    }
    return world;
}

static void world_free(struct world *world)
{
    for (size_t i = 0; i < UNITS; i++)
        scheduler_leave(world->scheduler, world->units[i].worker);
    for (size_t i = 0; i < world->setting.functions; i++)
        scheduler_close(world->scheduler, world->workloads[i]);
    scheduler_free(world->scheduler);
    free(world);
}

static void start(struct world *world, struct job *job, struct unit *unit, uint64_t ticket)
{
    CHECK(job->answers + job->rejections == 0, "a finished task was sent");
    CHECK(job->function >= unit->first_function, "a unit got a function that it lacks");
    CHECK(unit->held_count < HELD_MAX, "a unit is swamped");
    assert_in_range(scheduler_worker_figures(unit->worker).running, 1,
                    MAX(world->setting.concurrency, 1));
    if (job->sendings++ == 0) {
        const struct job **last = &world->last_started[job->function];
        CHECK(!*last || *last + world->setting.functions == job, "a task went out of its turn");
        *last = job;
    }
    job->unit = (int)(unit - world->units);
    int64_t time = meets_trouble(world) ? 5 * SECOND : vary(world, world->function_time);
    unit->held[unit->held_count++] = (struct held){job, ticket, world->now + time};
}

static void schedule(struct world *world)
{
    struct schedule_action action;
    while (scheduler_next(world->scheduler, world->now, &action)) {
        struct job *job = CONTAINER_OF(action.task, struct job, task);
        if (action.kind == SCHEDULE_SEND) {
            start(world, job, action.worker_context, action.ticket);
        } else {
            job->rejections++;
            world->unfinished--;
        }
    }
    world->due = scheduler_due(world->scheduler, world->now);
    CHECK(world->due > world->now, "the timer would spin");
}

static void end(struct world *world, struct unit *unit, struct held *place)
{
    struct held held = *place;
    *place = unit->held[--unit->held_count];
    if (meets_trouble(world)) {
        scheduler_leave(world->scheduler, unit->worker);
        join(world, unit);
        return;
    }
    bool has_failed = meets_trouble(world);
    struct task *task =
        scheduler_answer(world->scheduler, unit->worker, held.ticket, has_failed, world->now);
    CHECK(!task || task == &held.job->task, "an answer was taken for another task's");
    world->late_answers += !task;
    if (task && !has_failed) {
        held.job->answers++;
        held.job->finished = world->now;
        world->unfinished--;
    }
}

/* Moves to the next event, unless that comes after `until`. */
static bool step(struct world *world, int64_t until)
{
    struct unit *first = NULL;
    struct held *soonest = NULL;
    for (struct unit *unit = world->units; unit < world->units + UNITS; unit++)
        for (struct held *held = unit->held; held < unit->held + unit->held_count; held++)
            if (!soonest || held->ends < soonest->ends) {
                first = unit;
                soonest = held;
            }
    int64_t next = MIN(world->due, soonest ? soonest->ends : NEVER);
    world->now = MIN(next, until);
    if (next > until)
        return false;
    if (soonest && soonest->ends == next)
        end(world, first, soonest);
    schedule(world);
    return true;
}

static void arrive(struct world *world)
{
    for (size_t i = 0; i < world->setting.functions; i++) {
        CHECK(world->job_count < JOBS_MAX, "too many tasks");
        struct job *job = &world->jobs[world->job_count++];
        *job = (struct job){.function = i, .arrived = world->now};
        world->unfinished++;
        scheduler_submit(world->scheduler, world->workloads[i], &job->task, world->job_count,
                         world->now);
        schedule(world);
    }
}

static size_t count_active(const struct world *world)
{
    size_t count = 0;
    for (size_t i = 0; i < UNITS; i++)
        count += scheduler_worker_figures(world->units[i].worker).is_active;
    return count;
}

static int64_t next_gap(struct world *world, double rate)
{
    double gap = SECOND / rate;
    return world->setting.is_poisson ? llround(-gap * log(uniform(world)))
                                     : vary(world, llround(gap));
}

static void measure_jobs(const struct world *world, struct figures *figures)
{
    uint32_t used = 0;
    for (size_t i = figures->first_job; i < world->job_count; i++) {
        const struct job *job = &world->jobs[i];
        int64_t delay = (job->answers ? job->finished : world->now) - job->arrived;
        figures->delay_max = MAX(figures->delay_max, delay);
        used |= job->sendings ? 1U << job->unit : 0;
    }
    figures->units_used = (size_t)__builtin_popcount(used);
}

static struct figures run_phase(struct world *world, double rate, int64_t length)
{
    struct figures figures = {.first_job = world->job_count};
    int64_t settled = world->now + SETTLING;
    int64_t ends = settled + length;
    while (world->now < ends) {
        arrive(world);
        if (world->now < settled)
            figures.first_job = world->job_count;
        int64_t next_arrival = world->now + next_gap(world, rate);
        for (bool goes_on = true; goes_on;) {
            int64_t from = world->now;
            size_t active = from < settled ? 0 : count_active(world);
            goes_on = step(world, next_arrival);
            figures.active_max = MAX(figures.active_max, active);
            figures.active_mean += (double)active * (double)(world->now - from);
        }
    }
    figures.active_mean /= (double)(world->now - settled);
    measure_jobs(world, &figures);
    return figures;
}

static void drain(struct world *world)
{
    int64_t limit = world->now + HOUR;
    while (world->unfinished > 0)
        CHECK(step(world, limit), "%zu tasks are stuck", world->unfinished);
}

static size_t bound_for(double rate, int64_t time)
{
    return (size_t)ceil(rate * (double)time / SECOND) + 1;
}

static void check_the_rates(struct setting setting)
{
    struct world *world = world_new(setting);
    int64_t longest = llround(FUNCTION_TIME * (1 + setting.jitter));
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        struct figures figures = run_phase(world, rates[i], 20 * SECOND);
        /* One message's tasks come together, and would be late if they ran one after another. */
        size_t bound =
            MAX(bound_for(rates[i] * (double)setting.functions, longest), setting.functions);
        CHECK(figures.active_max <= bound && figures.units_used <= bound &&
                  figures.delay_max < 2 * FUNCTION_TIME,
              "seed %d at %d a second: %zu active and %zu used of %zu; a delay of %d ms",
              (int)setting.seed, rates[i], figures.active_max, figures.units_used, bound,
              (int)(figures.delay_max / MILLISECOND));
    }
    world_free(world);
}

TEST(active_units_follow_the_rate_and_the_delay_stays_short)
{
    check_the_rates((struct setting){.functions = 1});
}

TEST(so_they_do_when_times_and_gaps_vary)
{
    for (uint64_t seed = 0; seed < 20; seed++)
        check_the_rates((struct setting){seed, .functions = 1, .jitter = 0.1});
}

TEST(so_they_do_for_several_functions)
{
    check_the_rates((struct setting){.functions = 2});
    check_the_rates((struct setting){.functions = 3});
}

/* Bursts need more units for a moment, so it is the mean that is held within one of the bound. */
TEST(random_arrivals_keep_the_delay_with_few_units_on_average)
{
    for (uint64_t seed = 0; seed < 5; seed++) {
        struct world *world = world_new((struct setting){seed, .functions = 1, .is_poisson = true});
        for (size_t i = 0; i < COUNT_OF(rates); i++) {
            struct figures figures = run_phase(world, rates[i], 2 * MINUTE);
            CHECK(figures.active_mean <= (double)bound_for(rates[i], FUNCTION_TIME) + 1,
                  "%.2f active at %d a second", figures.active_mean, rates[i]);
            assert_in_range(figures.delay_max, FUNCTION_TIME, 2 * FUNCTION_TIME - 1);
        }
        world_free(world);
    }
}

TEST(active_units_take_turns)
{
    struct world *world = world_new((struct setting){.functions = 1});
    struct figures figures = run_phase(world, 9, 10 * SECOND);
    assert_int_equal(figures.units_used, 3);
    for (size_t i = figures.first_job + 1; i < world->job_count; i++)
        assert_int_equal(world->jobs[i].unit, (world->jobs[i - 1].unit + 1) % 3);
    world_free(world);
}

TEST(units_that_take_several_at_once_are_fewer)
{
    struct world *world = world_new((struct setting){.functions = 1, .concurrency = 4});
    struct figures figures = run_phase(world, 20, 10 * SECOND);
    assert_int_equal(figures.active_max, 2);
    assert_int_equal(figures.delay_max, FUNCTION_TIME);
    world_free(world);
}

TEST(active_units_follow_the_time_that_the_function_takes)
{
    static const int64_t times[] = {100 * MILLISECOND, 1500 * MILLISECOND, 10 * MILLISECOND};
    struct world *world = world_new((struct setting){.functions = 1});
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        world->function_time = times[i];
        run_phase(world, 5, 40 * SECOND);
        struct figures figures = run_phase(world, 5, 10 * SECOND);
        assert_in_range(figures.active_max, bound_for(5, times[i]) - 1, bound_for(5, times[i]));
        assert_int_equal(figures.delay_max, times[i]);
    }
    world_free(world);
}

TEST(a_backlog_gets_every_unit_and_then_all_are_idle)
{
    struct world *world = world_new((struct setting){.functions = 1});
    for (size_t i = 0; i < 20 * UNITS; i++)
        arrive(world);
    drain(world);
    assert_in_range(world->now, 20 * FUNCTION_TIME, 21 * FUNCTION_TIME);
    while (step(world, MINUTE)) {
    }
    assert_int_equal(world->due, NEVER);
    schedule(world);
    assert_int_equal(count_active(world), 0);
    world_free(world);
}

/* Units answer with errors, answer long after the deadline, and leave. */
TEST(whatever_units_do_each_task_ends_exactly_once)
{
    size_t late_answers = 0;
    int rejections = 0;
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct world *world = world_new((struct setting){seed, FUNCTIONS, 1 + seed % 3, 0.5, true,
                                                         .trouble = 1 + (int)(seed % 10) * 2});
        run_phase(world, 10, 20 * SECOND);
        drain(world);
        for (const struct job *job = world->jobs; job < world->jobs + world->job_count; job++) {
            assert_int_equal(job->answers + job->rejections, 1);
            assert_in_range(job->sendings, job->rejections ? TASK_FAILURES_MAX : 1,
                            TASK_FAILURES_MAX + TASK_DEPARTURES_MAX - 1);
            rejections += job->rejections;
        }
        late_answers += world->late_answers;
        world_free(world);
    }
    assert_true(rejections > 0 && late_answers > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(active_units_follow_the_rate_and_the_delay_stays_short),
        cmocka_unit_test(so_they_do_when_times_and_gaps_vary),
        cmocka_unit_test(so_they_do_for_several_functions),
        cmocka_unit_test(random_arrivals_keep_the_delay_with_few_units_on_average),
        cmocka_unit_test(active_units_take_turns),
        cmocka_unit_test(units_that_take_several_at_once_are_fewer),
        cmocka_unit_test(active_units_follow_the_time_that_the_function_takes),
        cmocka_unit_test(a_backlog_gets_every_unit_and_then_all_are_idle),
        cmocka_unit_test(whatever_units_do_each_task_ends_exactly_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
