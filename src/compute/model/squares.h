/* Least squares with a little ridge, from running moments: examples need not be kept. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SQUARES_TERMS_MAX 16

/* Zero it, and set `terms`. The target comes after the terms. */
struct squares {
    size_t terms, examples;
    double means[SQUARES_TERMS_MAX + 1];
    double products[SQUARES_TERMS_MAX + 1][SQUARES_TERMS_MAX + 1]; /* about those; lower half */
};

void squares_add(struct squares *squares, const double *terms, double target);

/* Writes the intercept, and then a coefficient for each term. One that varies by much less than its
 * `resolution` gets nearly none. False if there are no examples, or the result is not finite. */
bool squares_solve(const struct squares *squares, const double *resolutions, double *coefficients);
