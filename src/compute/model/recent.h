/* A device's recent values, and the terms of a regression that are read off them. Fitting and
 * forecasting share this, so a forecast is made from exactly what was learnt from. */
#pragma once

#include "compute/model/model.h"

/* The sine and cosine of the time of day, at one turn a day and at two. */
#define RECENT_DAILY_TERMS 4
#define RECENT_TERMS_MAX (MODEL_LAGS_MAX + RECENT_DAILY_TERMS)
/* Readings that lie more steps apart say nothing of the time between them. */
#define RECENT_GAP_STEPS 3

/* The last reading of each of the latest steps, from the oldest. A zeroed one is empty. */
struct recent {
    size_t count;
    struct recent_knot {
        int64_t ts;
        double value;
    } knots[MODEL_LAGS_MAX + 1];
};

/* A late reading takes the place of those after it, so no forecast is made from the future. */
void recent_add(struct recent *recent, const struct model *model, int64_t ts, double value);

size_t recent_term_count(const struct model *model);
/* The newest value, those at one step before it, two steps and so on, and then any daily terms.
 * They are interpolated; what lies in or before a gap repeats the oldest value after that. */
void recent_terms(const struct recent *recent, const struct model *model, double *terms);
/* `coefficients` has the intercept, and then one for each term. */
double recent_forecast(const struct recent *recent, const struct model *model,
                       const double *coefficients);
