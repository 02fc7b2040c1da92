/* k-means of numbers. On a line a cluster is a run of the sorted values, so a step of Lloyd's
 * algorithm is a few binary searches. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KMEANS_CLUSTERS_MAX 16

struct clusters {
    double centres[KMEANS_CLUSTERS_MAX]; /* from the lowest */
    uint32_t sizes[KMEANS_CLUSTERS_MAX]; /* none is zero */
};

/* The best of several runs, each begun by k-means++. It sorts the values, so their order does not
 * matter. False if they have fewer than `k` distinct ones. */
bool kmeans_fit(double *values, size_t count, size_t k, uint64_t seed, struct clusters *clusters);

/* Between the cluster `index` and the next. A value that lies on it belongs to the lower. */
static inline double kmeans_boundary(const double *centres, size_t index)
{
    return (centres[index] + centres[index + 1]) / 2;
}
