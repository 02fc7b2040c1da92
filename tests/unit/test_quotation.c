/* Which queries' texts could quote a reading. */
#include "erasure/quotation.h"
#include "support/unit.h"

static void check(const char *sql, bool if_it_ran, bool if_it_failed)
{
    static const char names[] = "heat_2 flow_temp mode";
    CHECK(quotation_is_possible(sql, names, true) == if_it_ran, "if it ran: %s", sql);
    CHECK(quotation_is_possible(sql, names, false) == if_it_failed, "if it failed: %s", sql);
}

TEST(names_and_short_counts_quote_nothing)
{
    check("", false, false);
    check("SELECT * FROM heat_2", false, false);
    check("select \"device\", avg(Flow_Temp_max) from heat_2_hour group by 1 limit 10", false,
          false);
    check("FROM heat_2 WHERE ts > now() - INTERVAL 7 DAY", false, false);
}

TEST(strings_numbers_and_comments_may)
{
    static const char *const texts[] = {
        "FROM heat_2 WHERE mode = 'in'", "SELECT $$in$$",         "FROM heat_2 WHERE n = 2",
        "FROM heat_2 WHERE n > .5",      "FROM heat_2 LIMIT 7.5", "FROM heat_2 LIMIT 73519",
        "FROM heat_2 LIMIT 7e3",         "FROM heat_2 -- in",     "FROM /* in */ heat_2",
        "SELECT n AS \"away\"",          "SELECT n AS \"é\"",     "PIVOT heat_2 ON mode IN (away)",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        check(texts[i], true, true);
}

TEST(so_may_a_strange_word_that_was_not_understood)
{
    check("FROM heat_2 WHERE mode = away", false, true);
    check("SELECT \"mode\", median(flow_temp) AS usual FROM heat_2", false, true);
    check("FROM heat_2 WHERE mode = mode_73519", false, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_short_counts_quote_nothing),
        cmocka_unit_test(strings_numbers_and_comments_may),
        cmocka_unit_test(so_may_a_strange_word_that_was_not_understood),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
