#include "query/cell.h"
#include "query/instances.h"
#include "support/unit.h"

#include <math.h>

static void assert_written_as_duckdb_would(double value)
{
    struct buffer ours = {0};
    cell_write_real(&ours, value);
    duckdb_value number = duckdb_create_double(value);
    char *theirs = duckdb_get_varchar(number);
    assert_string_equal(buffer_text(&ours), theirs);
    duckdb_free(theirs);
    duckdb_destroy_value(&number);
    buffer_free(&ours);
}

TEST(doubles_are_written_as_duckdb_casts_them)
{
    static const double edges[] = {0, -0.0, 1e-4, 1e15, 1e16, 0.1, 0.3, 1, 9.5, 5e-324, INFINITY};
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        assert_written_as_duckdb_would(nextafter(edges[i], -INFINITY));
        assert_written_as_duckdb_would(edges[i]);
        assert_written_as_duckdb_would(nextafter(edges[i], INFINITY));
    }
    uint64_t seed = 1;
    for (int i = 0; i < 30000; i++) {
        double high = random_below(&seed, 1U << 26);
        double low = random_below(&seed, 1U << 27);
        int exponent = (int)random_below(&seed, 72) - 16;
        assert_written_as_duckdb_would(ldexp(high * 0x1p27 + low, exponent - 53));
        assert_written_as_duckdb_would(-high / pow(10, random_below(&seed, 9)));
        assert_written_as_duckdb_would(ldexp(random_below(&seed, 64), exponent));
    }
}

/* Returns whether an earlier call had left its mark on the instance that the caller gets. */
static bool finds_mark(struct instances *instances, uint64_t caller, const char *sql, bool succeeds)
{
    struct error err;
    struct duck *duck = &instances->job->callers;
    SUCCEEDS(instances_connect(instances, caller, &err));
    bool is_marked = duck_execute(duck->connection, "CREATE TABLE mark (n INT)", &err) < 0;
    duckdb_disconnect(&duck->connection);
    instances_return(instances, sql, succeeds);
    return is_marked;
}

static bool is_reused(struct instances *instances, uint64_t caller)
{
    return finds_mark(instances, caller, "SELECT 1", true);
}

TEST(an_instance_serves_only_the_caller_who_first_used_it)
{
    struct error err;
    struct instances instances = {.job = &(struct job){.sql = NULL}, .options = {1, 100 * MIB}};
    SUCCEEDS(instances_open_spare(&instances, &err));
    for (int round = 0; round < 2; round++)
        for (uint64_t caller = 0; caller < INSTANCES_MAX; caller++)
            assert_int_equal(is_reused(&instances, caller), round > 0);
    assert_false(instances_have_spare(&instances));
    assert_false(is_reused(&instances, INSTANCES_MAX));
    assert_true(is_reused(&instances, 1));
    assert_false(is_reused(&instances, 0));
    instances_close(&instances);
}

TEST(an_instance_is_not_kept_after_a_failure_or_what_could_change_it)
{
    struct instances instances = {.job = &(struct job){.sql = NULL}, .options = {1, 100 * MIB}};
    assert_false(finds_mark(&instances, 1, "SELECT 1", false));
    assert_false(finds_mark(&instances, 1, "FROM \"ENABLE_Logging\"()", true));
    assert_false(finds_mark(&instances, 1, "FROM query('FROM en' || 'able_logging()')", true));
    assert_false(is_reused(&instances, 1));
    assert_true(is_reused(&instances, 1));
    instances_close(&instances);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(doubles_are_written_as_duckdb_casts_them),
        cmocka_unit_test(an_instance_serves_only_the_caller_who_first_used_it),
        cmocka_unit_test(an_instance_is_not_kept_after_a_failure_or_what_could_change_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
