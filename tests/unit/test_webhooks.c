/* Which hosts a webhook may reach, and when it is tried again. Nothing here is called. */
#include "access/hosts.h"
#include "base/report.h"
#include "remote/retry.h"
#include "support/unit.h"

TEST(an_entry_allows_only_the_host_that_would_be_called)
{
    static const struct {
        const char *entry, *url;
        bool allows;
    } cases[] = {
        {"good.test", "https://good.test/hook", true},
        {"Good.test", "HTTP://gOOd.TEST:8080", true},
        {"good.test", "http://user:bad.test@good.test/", true},
        {"good.test:443", "https://good.test/", true},
        {"good.test:443", "http://good.test/", false},
        {"good.test:80", "http://good.test:8080/", false},
        {"good.test", "http://good.test@bad.test/", false},
        {"good.test:80", "http://good.test:80@bad.test/", false},
        {"good.test", "http://bad.test#@good.test/", false},
        {"good.test", "http://bad.test?@good.test/", false},
        {"good.test", "http://bad.test/good.test", false},
        {"good.test", "http://good.test.bad.test/", false},
        {"good.test", "http://sub.good.test/", false},
        {"good.test", "http://good.test bad/", false},
        {"127.0.0.1", "http://127.0.0.10/", false},
        {"127.0.0.1", "http://localhost/", false},
        {"[::1]", "http://[::1]:9000/", true},
        {"[::1]", "http://[::2]/", false},
        {"[::1]:9000", "http://[0:0::1]:9000/", true},
        {"[::1]:9000", "http://[::1]:9001/", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        SUCCEEDS(hosts_check_entry(cases[i].entry, &err));
        CHECK(hosts_entry_allows(cases[i].entry, cases[i].url) == cases[i].allows, "%s for %s",
              cases[i].entry, cases[i].url);
    }
}

TEST(an_entry_is_a_host_and_at_most_a_port)
{
    static const char *const entries[] = {
        "",
        "*",
        "*.good.test",
        "http://good.test",
        "good.test/hook",
        "a@good.test",
        "good.test:",
        "good.test:99999",
        "good.test:http",
        "::1",
        ":80",
    };
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        CHECK(hosts_check_entry(entries[i], &(struct error){0}) < 0, "%s", entries[i]);
}

static const struct retry_attempt attempt = {"alerts", "alert", 1, .may_refuse = true};

TEST(the_wait_doubles_up_to_a_minute_and_a_success_resets_it)
{
    static const int64_t waits[] = {250, 500, 1000, 2000, 4000, 8000, 16000, 32000};
    struct error failure = {ERROR_IO, "down"};
    struct retry retry = {0};
    for (size_t i = 0; i < 100; i++) {
        int64_t now = retry.at;
        assert_false(retry_settle(&retry, &attempt, &failure, now));
        assert_int_equal(retry.at - now, i < COUNT_OF(waits) ? waits[i] * MILLISECOND : MINUTE);
    }
    assert_true(retry_settle(&retry, &attempt, NULL, DAY));
    assert_false(retry_settle(&retry, &attempt, &failure, DAY));
    assert_int_equal(retry.at, DAY + 250 * MILLISECOND);
}

TEST(only_four_refusals_in_a_row_pass_a_body_over)
{
    struct error refusal = {ERROR_INVALID, "it answered 400"};
    struct retry retry = {0};
    for (int i = 0; i < 3; i++)
        assert_false(retry_settle(&retry, &attempt, &refusal, 0));
    assert_false(retry_settle(&retry, &attempt, &(struct error){ERROR_IO, "down"}, 0));
    for (int i = 1; i <= 8; i++)
        assert_int_equal(retry_settle(&retry, &attempt, &refusal, 0), i % 4 == 0);
}

int main(void)
{
    report_set_threshold(REPORT_NOTHING);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_allows_only_the_host_that_would_be_called),
        cmocka_unit_test(an_entry_is_a_host_and_at_most_a_port),
        cmocka_unit_test(the_wait_doubles_up_to_a_minute_and_a_success_resets_it),
        cmocka_unit_test(only_four_refusals_in_a_row_pass_a_body_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
