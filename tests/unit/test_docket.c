/* Which task each line of a program under weir unit answers. */
#include "cli/unit.h"
#include "support/unit.h"

static void add(struct docket *docket, const char *id)
{
    char *task = memory_printf("{\"id\":\"%s\",\"reading\":{\"n\":18446744073709551616}}", id);
    assert_true(docket_add(docket, slice_of(task), &(struct buffer){0}));
    free(task);
}

static void answers(struct docket *docket, const char *line, const char *expected)
{
    struct buffer answer = {0};
    struct error err;
    SUCCEEDS(docket_settle(docket, slice_of(line), &answer, &err));
    assert_string_equal(buffer_text(&answer), expected);
    buffer_free(&answer);
}

static void is_refused(struct docket *docket, const char *line, const char *words)
{
    struct error err;
    assert_int_equal(docket_settle(docket, slice_of(line), &(struct buffer){0}, &err), -1);
    assert_contains(err.message, words);
}

TEST(a_line_without_an_id_is_for_the_oldest_task)
{
    static const char *const cases[][2] = {
        {" {\"x\":1.10}\r", "{\"id\":\"a\",\"result\":{\"x\":1.10}}"},
        {"{\"x\": NaN, \"y\": 1e999}", "{\"id\":\"a\",\"result\":{\"x\": NaN, \"y\": 1e999}}"},
        {"{\"result\":null}", "{\"id\":\"a\",\"result\":null}"},
        {"null", "{\"id\":\"a\",\"result\":null}"},
        {"[{\"x\":1}]", "{\"id\":\"a\",\"result\":[{\"x\":1}]}"},
        {"{\"id\":7}", "{\"id\":\"a\",\"result\":{\"id\":7}}"},
        {"{\"error\":0.5}", "{\"id\":\"a\",\"result\":{\"error\":0.5}}"},
        {"{\"result\":3}", "{\"id\":\"a\",\"result\":{\"result\":3}}"},
        {"{\"error\":\"no\"}", "{\"id\":\"a\",\"error\":\"no\"}"},
        {"{\"result\":{\"x\":1}}", "{\"id\":\"a\",\"result\":{\"x\":1}}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct docket docket = {0};
        add(&docket, "a");
        add(&docket, "b");
        answers(&docket, " ", "");
        answers(&docket, cases[i][0], cases[i][1]);
        answers(&docket, "1", "{\"id\":\"b\",\"result\":1}");
    }
}

TEST(whole_answers_may_come_in_any_order)
{
    struct docket docket = {0};
    add(&docket, "a");
    add(&docket, "b");
    add(&docket, "c");
    answers(&docket, "{\"id\":\"b\",\"error\":\"no\"}", "{\"id\":\"b\",\"error\":\"no\"}");
    answers(&docket, "{\"result\":1,\"id\":\"a\"}", "{\"result\":1,\"id\":\"a\"}");
    answers(&docket, "2", "{\"id\":\"c\",\"result\":2}");
}

TEST(a_line_that_answers_nothing_is_quoted)
{
    struct docket docket = {0};
    is_refused(&docket, "{}", "its line \"{}\": no task is waiting");
    add(&docket, "a");
    is_refused(&docket, "{\"id\":\"z\",\"result\":1}", "is of no task that is waiting");
    is_refused(&docket, "\x1b[1mhello", "its line \"\\u001b[1mhello\": it is not JSON");
    is_refused(&docket, "{} {}", "it is not JSON");
    docket_clear(&docket);
}

TEST(a_full_docket_fails_further_tasks)
{
    struct docket docket = {0};
    struct buffer answer = {0};
    for (size_t i = 0; i < DOCKET_TASKS_MAX; i++)
        add(&docket, "a");
    assert_false(docket_add(&docket, SLICE("{\"id\":\"z\"}"), &answer));
    assert_string_equal(buffer_text(&answer),
                        "{\"id\":\"z\",\"error\":\"the unit's program has stopped answering\"}");
    buffer_free(&answer);
    docket_clear(&docket);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_without_an_id_is_for_the_oldest_task),
        cmocka_unit_test(whole_answers_may_come_in_any_order),
        cmocka_unit_test(a_line_that_answers_nothing_is_quoted),
        cmocka_unit_test(a_full_docket_fails_further_tasks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
