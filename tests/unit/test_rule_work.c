/* The work for a reading does not grow with the window. This program has its own build of the code
 * that holds windows, which counts each entry that is visited or moved. */
#include "support/ruling.h"

#include "compute/rule/ring.h"

static uint64_t touches;

#define ring_at(ring, size, index) (touches++, ring_at(ring, size, index))
#define memory_resize(items, count, size) (touches += (count), memory_resize(items, count, size))

// NOLINTBEGIN(bugprone-suspicious-include)
#include "compute/rule/ring.c"
#include "compute/rule/trail.c"
#include "compute/rule/window.c"
// NOLINTEND(bugprone-suspicious-include)

enum {
    READINGS = 30000
};

/* Falling temps are the worst for a greatest that is looked for again when it leaves. */
static double touches_per_reading(const char *window)
{
    ruling_begin("when: 'avg(temp, %s) + max(temp, %s) + min(-temp, %s) + rate(temp, %s) > 1e9'",
                 window, window, window, window);
    touches = 0;
    for (int i = 0; i < READINGS; i++)
        assert_string_equal(ruling_play("%d temp=%d", i, -i), "");
    return (double)touches / READINGS;
}

TEST(a_window_a_thousand_times_as_long_takes_no_more_work)
{
    static const char *const pairs[][2] = {{"10", "10000"}, {"10s", "10000s"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        double small = touches_per_reading(pairs[i][0]);
        double large = touches_per_reading(pairs[i][1]);
        CHECK(small >= 4 && large < 1.25 * small, "%g touches for %s, and %g for %s", small,
              pairs[i][0], large, pairs[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RULING_TEST(a_window_a_thousand_times_as_long_takes_no_more_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
