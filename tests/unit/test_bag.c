/* Counting numbers. */
#include "base/bag.h"
#include "support/unit.h"

TEST(it_counts_each_number_as_more_are_added)
{
    static const uint64_t numbers[] = {UINT64_MAX, 0, 7, 8};
    struct bag bag = {0};
    for (size_t round = 0; round < 5; round++) {
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            assert_int_equal(bag_count(&bag, numbers[i]), round);
            bag_add(&bag, numbers[i]);
        }
        assert_int_equal(bag_count(&bag, 6), 0);
    }
    bag_free(&bag);
}

/* Counting them one by one would take hours. */
TEST(a_number_may_be_there_millions_of_times)
{
    enum {
        TIMES = 3000000
    };
    struct bag bag = {0};
    for (size_t i = 0; i < TIMES; i++)
        bag_add(&bag, 7);
    for (size_t i = 0; i < TIMES; i++)
        assert_int_equal(bag_count(&bag, 7), TIMES);
    bag_free(&bag);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_counts_each_number_as_more_are_added),
        cmocka_unit_test(a_number_may_be_there_millions_of_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
