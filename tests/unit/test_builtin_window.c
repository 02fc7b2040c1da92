#include "compute/process/builtin_window.h"
#include "support/unit.h"

#define STEPS 5000

static void repack(struct mean_window *window)
{
    struct buffer packed = {0};
    mean_window_pack(window, &packed);
    mean_window_free(window);
    *window = (struct mean_window){0};
    struct reader reader = {.rest = buffer_slice(&packed)};
    assert_true(mean_window_unpack(window, &reader));
    assert_false(reader.failed || reader_has_more(&reader));
    buffer_free(&packed);
}

/* The values are whole, so that sums are exact in any order. */
TEST(the_mean_is_that_of_adding_up_the_window_afresh)
{
    static int64_t times[STEPS];
    static double values[STEPS];
    unsigned seed = 7;
    struct mean_window window = {0};
    size_t first = 0;
    for (size_t i = 0; i < STEPS; i++) {
        times[i] =
            (i > 0 ? times[i - 1] : 0) + (rand_r(&seed) % 200 == 0 ? 500 : rand_r(&seed) % 5);
        values[i] = rand_r(&seed) % 2001 - 1000;
        mean_window_drop_until(&window, times[i] - 60);
        mean_window_keep_last(&window, 30);
        mean_window_add(&window, times[i], values[i]);
        if (rand_r(&seed) % 10 == 0)
            repack(&window);

        while (times[first] <= times[i] - 60 || i - first > 30)
            first++;
        double sum = 0;
        for (size_t j = first; j <= i; j++)
            sum += values[j];
        assert_int_equal(mean_window_count(&window), i + 1 - first);
        CHECK(mean_window_mean(&window) == sum / (double)(i + 1 - first), "at step %zu", i);
    }
    assert_true(mean_window_memory(&window) <= 4096);
    mean_window_free(&window);
}

TEST(bytes_that_make_no_window_are_refused)
{
    static const char *const cases[] = {
        "01 00 00 00 00 00 00 00 00 00",          /* more sums than samples */
        "00 00 00 00 00 00 00 00 00 03 01 02 03", /* part of a sample */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer bytes = bytes_of(cases[i]);
        struct mean_window window = {0};
        assert_false(mean_window_unpack(&window, &(struct reader){.rest = buffer_slice(&bytes)}));
        mean_window_free(&window);
        buffer_free(&bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mean_is_that_of_adding_up_the_window_afresh),
        cmocka_unit_test(bytes_that_make_no_window_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
