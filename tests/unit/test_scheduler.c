/* The scheduler's rules, one event at a time. */
#include "base/clock.h"
#include "compute/unit/scheduler.h"
#include "support/unit.h"

#define DEADLINE SECOND
#define WORKERS 10
/* Longer than any task here waits for the rotation. */
#define A_WHILE (200 * MILLISECOND)

static struct bench {
    struct scheduler *scheduler;
    struct workload *f, *g;
    struct worker *workers[WORKERS];
    struct task tasks[64];
    size_t task_count;
    int64_t now;
} bench;

static int set_up(void **state __attribute__((unused)))
{
    bench = (struct bench){.scheduler = scheduler_new(), .now = HOUR};
    bench.f = scheduler_open(bench.scheduler, "f", DEADLINE);
    bench.g = scheduler_open(bench.scheduler, "g", DEADLINE);
    return 0;
}

static void leave(size_t worker)
{
    scheduler_leave(bench.scheduler, bench.workers[worker]);
    bench.workers[worker] = NULL;
}

static int tear_down(void **state __attribute__((unused)))
{
    for (size_t i = 0; i < WORKERS; i++)
        if (bench.workers[i])
            leave(i);
    scheduler_close(bench.scheduler, bench.f);
    scheduler_close(bench.scheduler, bench.g);
    scheduler_free(bench.scheduler);
    return 0;
}

/* `functions` is "f", "g" or "fg". */
static void join(size_t worker, const char *functions, size_t concurrency)
{
    static const char *const names[] = {"f", "g"};
    struct abilities abilities = {names + (*functions == 'g'), strlen(functions), concurrency};
    bench.workers[worker] = scheduler_join(bench.scheduler, &abilities, &bench.workers[worker]);
}

static void submit_as(struct workload *workload, uint64_t order)
{
    scheduler_submit(bench.scheduler, workload, &bench.tasks[bench.task_count++], order, bench.now);
}

static void submit(struct workload *workload, size_t count)
{
    while (count-- > 0)
        submit_as(workload, bench.task_count);
}

/* Returns the ticket. */
static uint64_t expect_send(size_t task, size_t worker)
{
    struct schedule_action action;
    CHECK(scheduler_next(bench.scheduler, bench.now, &action), "task %zu is not sent", task);
    assert_int_equal(action.kind, SCHEDULE_SEND);
    assert_int_equal(action.task - bench.tasks, task);
    assert_int_equal((struct worker **)action.worker_context - bench.workers, worker);
    return action.ticket;
}

static void expect_give_up(size_t task, enum setback setback)
{
    struct schedule_action action;
    CHECK(scheduler_next(bench.scheduler, bench.now, &action), "task %zu is kept", task);
    assert_int_equal(action.kind, SCHEDULE_GIVE_UP);
    assert_int_equal(action.task - bench.tasks, task);
    assert_int_equal(action.task->last_setback, setback);
}

static void expect_nothing(void)
{
    assert_false(scheduler_next(bench.scheduler, bench.now, &(struct schedule_action){0}));
}

static bool answer(size_t worker, uint64_t ticket)
{
    return scheduler_answer(bench.scheduler, bench.workers[worker], ticket, false, bench.now);
}

static void answer_error(size_t worker, uint64_t ticket)
{
    assert_non_null(
        scheduler_answer(bench.scheduler, bench.workers[worker], ticket, true, bench.now));
}

static bool is_active(size_t worker)
{
    return scheduler_worker_figures(bench.workers[worker]).is_active;
}

TEST(tasks_wait_for_a_unit_with_their_function_however_long)
{
    join(0, "g", 1);
    submit(bench.f, 2);
    bench.now += DAY;
    expect_nothing();
    assert_int_equal(scheduler_due(bench.scheduler, bench.now), NEVER);
    join(1, "f", 1);
    uint64_t ticket = expect_send(0, 1);
    expect_nothing();
    assert_true(answer(1, ticket));
    expect_send(1, 1);
}

TEST(the_first_to_come_is_served_first_whatever_its_process)
{
    submit_as(bench.f, 10);
    submit_as(bench.f, 40);
    submit_as(bench.g, 20);
    submit_as(bench.g, 30);
    join(0, "fg", 1);
    static const size_t expected[] = {0, 2, 3, 1};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_true(answer(0, expect_send(expected[i], 0)));
}

TEST(a_task_that_no_unit_can_do_holds_up_no_other_process)
{
    join(0, "g", 1);
    submit(bench.f, 1);
    submit(bench.g, 1);
    expect_send(1, 0);
}

TEST(a_unit_gets_as_many_at_once_as_it_asks_for)
{
    join(0, "f", 3);
    submit(bench.f, 5);
    expect_send(0, 0);
    uint64_t ticket = expect_send(1, 0);
    expect_send(2, 0);
    expect_nothing();
    assert_true(answer(0, ticket));
    expect_send(3, 0);
    expect_nothing();
}

TEST(an_idle_unit_is_called_only_for_a_task_that_has_waited)
{
    join(0, "f", 1);
    join(1, "f", 1);
    submit(bench.f, 2);
    expect_send(0, 0);
    expect_nothing();
    assert_false(is_active(1));
    bench.now += A_WHILE;
    uint64_t ticket = expect_send(1, 1);
    assert_true(is_active(1));
    assert_true(answer(1, ticket));
    assert_false(is_active(1));
}

TEST(an_answer_counts_once_and_only_from_the_holder)
{
    join(0, "f", 1);
    join(1, "f", 1);
    submit(bench.f, 1);
    uint64_t ticket = expect_send(0, 0);
    assert_false(answer(1, ticket));
    assert_false(answer(0, ticket + 1));
    assert_true(answer(0, ticket));
    assert_false(answer(0, ticket));
}

TEST(a_missed_deadline_moves_the_task_and_the_late_answer_is_dropped)
{
    join(0, "f", 1);
    join(1, "f", 1);
    submit(bench.f, 1);
    uint64_t first = expect_send(0, 0);
    assert_int_equal(scheduler_due(bench.scheduler, bench.now), bench.now + DEADLINE);
    bench.now += DEADLINE - 1;
    expect_nothing();
    bench.now++;
    uint64_t second = expect_send(0, 1);
    assert_false(answer(0, first));
    assert_true(answer(1, second));
    assert_int_equal(scheduler_worker_figures(bench.workers[0]).missed, 1);
}

TEST(a_late_task_waits_for_another_unit_that_is_busy)
{
    join(0, "f", 1);
    join(1, "f", 1);
    submit(bench.f, 2);
    uint64_t late = expect_send(0, 0);
    bench.now += A_WHILE;
    uint64_t other = expect_send(1, 1);
    bench.now += DEADLINE - A_WHILE;
    assert_false(answer(0, late));
    expect_nothing();
    assert_true(answer(1, other));
    expect_send(0, 1);
}

TEST(a_lone_unit_gets_its_late_task_again_once_it_is_free)
{
    join(0, "f", 1);
    submit(bench.f, 1);
    uint64_t first = expect_send(0, 0);
    bench.now += DEADLINE;
    expect_nothing();
    assert_false(answer(0, first));
    assert_int_not_equal(expect_send(0, 0), first);
    bench.now += DEADLINE;
    expect_nothing();
    bench.now += DEADLINE; /* it is taken to have lost that one */
    expect_send(0, 0);
    bench.now += DEADLINE;
    expect_give_up(0, SETBACK_DEADLINE);
}

TEST(a_unit_that_missed_rests_and_is_then_the_last_choice)
{
    join(0, "f", 1);
    submit(bench.f, 1);
    uint64_t late = expect_send(0, 0);
    bench.now += DEADLINE;
    assert_false(answer(0, late));
    join(1, "f", 1);
    submit(bench.f, 1);
    uint64_t ticket = expect_send(0, 1);
    bench.now += A_WHILE;
    expect_nothing();
    assert_true(answer(1, ticket));
    assert_true(answer(1, expect_send(1, 1)));

    bench.now += MINUTE;
    submit(bench.f, 2);
    expect_send(2, 1);
    bench.now += A_WHILE;
    expect_send(3, 0);
}

TEST(a_task_that_always_fails_tries_other_units_and_is_given_up)
{
    join(0, "f", 1);
    join(1, "f", 1);
    submit(bench.f, 1);
    answer_error(0, expect_send(0, 0));
    answer_error(1, expect_send(0, 1));
    answer_error(0, expect_send(0, 0));
    expect_give_up(0, SETBACK_ERROR);
    expect_nothing();
}

TEST(a_task_that_is_tried_again_keeps_its_place)
{
    join(0, "f", 2);
    submit(bench.f, 3);
    uint64_t first = expect_send(0, 0);
    uint64_t second = expect_send(1, 0);
    answer_error(0, first);
    answer_error(0, second);
    expect_send(0, 0);
    expect_send(1, 0);
}

TEST(departures_use_up_no_tries)
{
    submit(bench.f, 1);
    for (size_t i = 0; i < TASK_DEPARTURES_MAX - 1; i++) {
        join(0, "f", 1);
        expect_send(0, 0);
        leave(0);
    }
    join(0, "f", 1);
    for (size_t i = 0; i < TASK_FAILURES_MAX - 1; i++)
        answer_error(0, expect_send(0, 0));
    assert_true(answer(0, expect_send(0, 0)));
}

TEST(a_task_that_kills_every_unit_is_given_up_and_its_neighbour_is_not)
{
    submit(bench.f, 2);
    for (size_t i = 0; i < TASK_DEPARTURES_MAX; i++) {
        join(0, "f", 4);
        expect_send(0, 0);
        if (i < 2)
            expect_send(1, 0);
        expect_nothing();
        leave(0);
    }
    join(0, "f", 4);
    expect_give_up(0, SETBACK_DEPARTURE);
    assert_true(answer(0, expect_send(1, 0)));
}

TEST(a_process_that_is_held_back_sends_only_what_has_been_tried)
{
    join(0, "f", 2);
    submit(bench.f, 1);
    uint64_t ticket = expect_send(0, 0);
    scheduler_hold_back(bench.f, true);
    submit(bench.f, 1);
    answer_error(0, ticket);
    expect_send(0, 0);
    expect_nothing();
    scheduler_hold_back(bench.f, false);
    expect_send(1, 0);
}

TEST(a_halted_process_sends_nothing_until_it_is_cleared)
{
    join(0, "fg", 2);
    submit(bench.f, 3);
    uint64_t ticket = expect_send(0, 0);
    expect_send(1, 0);
    scheduler_halt(bench.workers[0]);
    submit(bench.g, 1);
    expect_send(3, 0);
    answer_error(0, ticket);
    expect_nothing();
    assert_int_equal(scheduler_workload_figures(bench.f).running, 0);
    scheduler_clear(bench.f);
    submit(bench.f, 1);
    expect_send(4, 0);
}

TEST(a_closed_process_leaves_its_unit_busy_until_it_answers)
{
    join(0, "fg", 1);
    submit(bench.f, 2);
    submit(bench.g, 1);
    uint64_t ticket = expect_send(0, 0);
    scheduler_close(bench.scheduler, bench.f);
    bench.f = scheduler_open(bench.scheduler, "f", DEADLINE);
    expect_nothing();
    assert_false(answer(0, ticket));
    expect_send(2, 0);
}

TEST(a_unit_that_registers_again_keeps_its_task_and_gets_its_new_function)
{
    join(0, "f", 1);
    submit(bench.f, 2);
    submit(bench.g, 1);
    uint64_t ticket = expect_send(0, 0);
    scheduler_retrain(bench.scheduler, bench.workers[0],
                      &(struct abilities){(const char *[]){"g", "g"}, 2, 1});
    assert_true(answer(0, ticket));
    assert_true(answer(0, expect_send(2, 0)));
    expect_nothing();
}

TEST(one_unit_that_can_do_both_functions_is_enough_for_a_light_load)
{
    join(0, "f", 1);
    join(1, "fg", 1);
    submit(bench.f, 1);
    submit(bench.g, 1);
    assert_true(answer(1, expect_send(0, 1)));
    expect_send(1, 1);
    assert_false(is_active(0));
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(tasks_wait_for_a_unit_with_their_function_however_long),
        CASE(the_first_to_come_is_served_first_whatever_its_process),
        CASE(a_task_that_no_unit_can_do_holds_up_no_other_process),
        CASE(a_unit_gets_as_many_at_once_as_it_asks_for),
        CASE(an_idle_unit_is_called_only_for_a_task_that_has_waited),
        CASE(an_answer_counts_once_and_only_from_the_holder),
        CASE(a_missed_deadline_moves_the_task_and_the_late_answer_is_dropped),
        CASE(a_late_task_waits_for_another_unit_that_is_busy),
        CASE(a_lone_unit_gets_its_late_task_again_once_it_is_free),
        CASE(a_unit_that_missed_rests_and_is_then_the_last_choice),
        CASE(a_task_that_always_fails_tries_other_units_and_is_given_up),
        CASE(a_task_that_is_tried_again_keeps_its_place),
        CASE(departures_use_up_no_tries),
        CASE(a_task_that_kills_every_unit_is_given_up_and_its_neighbour_is_not),
        CASE(a_process_that_is_held_back_sends_only_what_has_been_tried),
        CASE(a_halted_process_sends_nothing_until_it_is_cleared),
        CASE(a_closed_process_leaves_its_unit_busy_until_it_answers),
        CASE(a_unit_that_registers_again_keeps_its_task_and_gets_its_new_function),
        CASE(one_unit_that_can_do_both_functions_is_enough_for_a_light_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
