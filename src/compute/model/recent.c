#include "compute/model/recent.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>

void recent_add(struct recent *recent, const struct model *model, int64_t ts, double value)
{
    int64_t step_start = clock_floor(ts, model->step);
    while (recent->count > 0 && recent->knots[recent->count - 1].ts >= step_start)
        recent->count--;
    if (recent->count > 0 &&
        ts - recent->knots[recent->count - 1].ts > RECENT_GAP_STEPS * model->step)
        recent->count = 0;
    if (recent->count > model->lags)
        memmove(recent->knots, recent->knots + 1, --recent->count * sizeof *recent->knots);
    recent->knots[recent->count++] = (struct recent_knot){ts, value};
}

size_t recent_term_count(const struct model *model)
{
    return model->lags + (model->is_daily ? RECENT_DAILY_TERMS : 0);
}

static double value_at(const struct recent *recent, int64_t time)
{
    const struct recent_knot *after = &recent->knots[recent->count - 1];
    while (after > recent->knots && after[-1].ts >= time)
        after--;
    if (after == recent->knots || after->ts == time)
        return after->value;
    const struct recent_knot *before = after - 1;
    double share = (double)(time - before->ts) / (double)(after->ts - before->ts);
    return before->value + share * (after->value - before->value);
}

void recent_terms(const struct recent *recent, const struct model *model, double *terms)
{
    int64_t now = recent->knots[recent->count - 1].ts;
    for (size_t lag = 0; lag < model->lags; lag++)
        *terms++ = value_at(recent, now - (int64_t)lag * model->step);
    if (!model->is_daily)
        return;
    double angle = 2 * M_PI * (double)model_time_of_day(model->zone, now) / DAY;
    for (int turns = 1; turns <= RECENT_DAILY_TERMS / 2; turns++) {
        *terms++ = sin(turns * angle);
        *terms++ = cos(turns * angle);
    }
}

double recent_forecast(const struct recent *recent, const struct model *model,
                       const double *coefficients)
{
    double terms[RECENT_TERMS_MAX] = {0};
    recent_terms(recent, model, terms);
    double forecast = coefficients[0];
    for (size_t i = 0; i < recent_term_count(model); i++)
        forecast += coefficients[i + 1] * terms[i];
    return forecast;
}
