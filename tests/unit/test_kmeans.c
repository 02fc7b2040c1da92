#include "support/unit.h"

#include "compute/model/kmeans.h"

#include <math.h>

static double uniform(uint64_t *random)
{
    return (random_below(random, 1 << 30) + 0.5) / (1 << 30);
}

static double normal(uint64_t *random, double mean, double deviation)
{
    double radius = sqrt(-2 * log(uniform(random)));
    return mean + deviation * radius * cos(2 * M_PI * uniform(random));
}

static void assert_near(double actual, double expected, double tolerance)
{
    CHECK(fabs(actual - expected) <= tolerance, "%.17g is not %.17g", actual, expected);
}

TEST(it_recovers_the_centres_of_two_clusters)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        uint64_t random = seed;
        double values[2000];
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = i % 4 ? normal(&random, 70, 5) : normal(&random, 20, 3);
        struct clusters clusters;
        assert_true(kmeans_fit(values, COUNT_OF(values), 2, seed, &clusters));
        assert_near(clusters.centres[0], 20, 0.6);
        assert_near(clusters.centres[1], 70, 0.6);
        assert_int_equal(clusters.sizes[0], 500);
        assert_int_equal(clusters.sizes[1], 1500);
    }
}

static size_t nearest(const struct clusters *clusters, size_t k, double value)
{
    size_t best = 0;
    for (size_t i = 1; i < k; i++)
        if (fabs(value - clusters->centres[i]) < fabs(value - clusters->centres[best]))
            best = i;
    return best;
}

TEST(each_centre_is_the_mean_of_the_values_nearest_to_it)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t random = seed;
        double values[300];
        size_t k = 1 + random_below(&random, KMEANS_CLUSTERS_MAX);
        size_t count = k + random_below(&random, 280);
        for (size_t i = 0; i < count; i++)
            values[i] = exp(normal(&random, 0, 2));
        struct clusters clusters;
        struct clusters naive = {0};
        assert_true(kmeans_fit(values, count, k, seed, &clusters));
        for (size_t i = 0; i < count; i++) {
            naive.centres[nearest(&clusters, k, values[i])] += values[i];
            naive.sizes[nearest(&clusters, k, values[i])]++;
        }
        for (size_t i = 0; i < k; i++) {
            assert_int_equal(clusters.sizes[i], naive.sizes[i]);
            assert_near(clusters.centres[i], naive.centres[i] / naive.sizes[i], 1e-9);
            assert_true(i == 0 || clusters.centres[i - 1] < clusters.centres[i]);
        }
    }
}

static struct clusters fit_shuffled(uint64_t order, uint64_t seed)
{
    uint64_t random = 1;
    double values[400] = {0};
    for (uint32_t i = 0; i < COUNT_OF(values); i++) {
        uint32_t other = random_below(&order, i + 1);
        values[i] = values[other];
        values[other] = uniform(&random);
    }
    struct clusters clusters;
    assert_true(kmeans_fit(values, COUNT_OF(values), 12, seed, &clusters));
    return clusters;
}

TEST(the_seed_decides_and_the_order_does_not)
{
    struct clusters first = fit_shuffled(1, 5);
    struct clusters reordered = fit_shuffled(2, 5);
    struct clusters reseeded = fit_shuffled(1, 6);
    assert_memory_equal(&first, &reordered, sizeof first);
    assert_memory_not_equal(&first, &reseeded, sizeof first);
}

TEST(it_needs_as_many_distinct_values_as_clusters)
{
    struct clusters clusters;
    assert_false(kmeans_fit((double[]){1, 2}, 2, 3, 1, &clusters));
    assert_false(kmeans_fit((double[]){1, 2, 1, 2, 2}, 5, 3, 1, &clusters));
    assert_true(kmeans_fit((double[]){1, 2, 1, 2, 2}, 5, 2, 1, &clusters));
}

TEST(an_outlier_costs_the_rest_no_precision)
{
    struct clusters clusters;
    assert_true(kmeans_fit((double[]){-1e100, 1, 2, 3, 4}, 5, 2, 1, &clusters));
    assert_near(clusters.centres[1], 2.5, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_recovers_the_centres_of_two_clusters),
        cmocka_unit_test(each_centre_is_the_mean_of_the_values_nearest_to_it),
        cmocka_unit_test(the_seed_decides_and_the_order_does_not),
        cmocka_unit_test(it_needs_as_many_distinct_values_as_clusters),
        cmocka_unit_test(an_outlier_costs_the_rest_no_precision),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
