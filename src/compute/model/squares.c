#include "compute/model/squares.h"

#include <float.h>
#include <math.h>

/* As a share of each term's own spread, so that units do not matter. */
#define RIDGE 1e-4

typedef double matrix[SQUARES_TERMS_MAX][SQUARES_TERMS_MAX];

/* Welford's update, which does not lose small variations of large values. */
void squares_add(struct squares *squares, const double *terms, double target)
{
    double distances[SQUARES_TERMS_MAX + 1];
    double count = (double)++squares->examples;
    for (size_t i = 0; i <= squares->terms; i++) {
        distances[i] = (i < squares->terms ? terms[i] : target) - squares->means[i];
        squares->means[i] += distances[i] / count;
        double weighted = distances[i] * (count - 1) / count;
        for (size_t j = 0; j <= i; j++)
            squares->products[i][j] += weighted * distances[j];
    }
}

/* Cholesky's lower triangle. The ridge keeps every pivot above zero. */
static void factor(const struct squares *squares, const double *resolutions, matrix lower)
{
    for (size_t i = 0; i < squares->terms; i++) {
        double ridge = RIDGE * squares->products[i][i] +
                       (double)squares->examples * resolutions[i] * resolutions[i] + DBL_MIN;
        for (size_t j = 0; j <= i; j++) {
            double rest = squares->products[i][j] + (i == j ? ridge : 0);
            for (size_t k = 0; k < j; k++)
                rest -= lower[i][k] * lower[j][k];
            lower[i][j] = i == j ? sqrt(rest) : rest / lower[j][j];
        }
    }
}

bool squares_solve(const struct squares *squares, const double *resolutions, double *coefficients)
{
    size_t count = squares->terms;
    double *weights = coefficients + 1;
    matrix lower = {{0}};
    factor(squares, resolutions, lower);
    for (size_t i = 0; i < count; i++) {
        weights[i] = squares->products[count][i];
        for (size_t j = 0; j < i; j++)
            weights[i] -= lower[i][j] * weights[j];
        weights[i] /= lower[i][i];
    }
    coefficients[0] = squares->means[count];
    for (size_t i = count; i-- > 0;) {
        for (size_t j = i + 1; j < count; j++)
            weights[i] -= lower[j][i] * weights[j];
        weights[i] /= lower[i][i];
        coefficients[0] -= weights[i] * squares->means[i];
    }
    return squares->examples > 0 && isfinite(coefficients[0]);
}
