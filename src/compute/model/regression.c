/* The coefficients of a forecast for each device and for all, and how well such ones do on readings
 * that they were not learnt from. */
#include "base/memory.h"
#include "compute/model/learnt.h"
#include "compute/model/lesson.h"
#include "compute/model/recent.h"
#include "compute/model/squares.h"

_Static_assert(RECENT_TERMS_MAX <= SQUARES_TERMS_MAX, "every model can be fitted");
_Static_assert(RECENT_TERMS_MAX < LEARNT_NUMBERS_MAX, "and stored");

#define HELD_OUT_PARTS 5
/* Below these, a value's variation is rounding, and a daily term's is too little of the day. */
#define VALUE_RESOLUTION 1e-12
#define DAILY_RESOLUTION 0.05

/* One device's rows. */
struct series {
    const struct dataset_row *rows;
    size_t count;
};

/* A walk over the readings of a series whose future is known. */
struct examples {
    const struct model *model;
    struct series series;
    size_t next, nearest;
    struct recent recent;
    double value, outcome;
};

struct errors {
    size_t count;
    struct error_sums {
        double absolute, squared;
    } forecast, last_value;
};

/* The outcome is the reading that is nearest to the time forecast, within half a step. */
static bool next_example(struct examples *walk)
{
    const struct model *model = walk->model;
    const struct dataset_row *rows = walk->series.rows;
    while (walk->next < walk->series.count) {
        const struct dataset_row *row = &rows[walk->next++];
        int64_t wanted = row->ts + model->ahead;
        recent_add(&walk->recent, model, row->ts, row->value);
        while (walk->nearest + 1 < walk->series.count &&
               llabs(rows[walk->nearest + 1].ts - wanted) <= llabs(rows[walk->nearest].ts - wanted))
            walk->nearest++;
        walk->value = row->value;
        walk->outcome = rows[walk->nearest].value;
        if (llabs(rows[walk->nearest].ts - wanted) <= MIN(model->step, model->ahead) / 2)
            return true;
    }
    return false;
}

/* It learns changes from the newest value, so the ridge draws it towards repeating that. */
static void study(const struct model *model, struct series series, struct squares *squares)
{
    double terms[RECENT_TERMS_MAX] = {0};
    for (struct examples walk = {model, .series = series}; next_example(&walk);) {
        recent_terms(&walk.recent, model, terms);
        for (size_t lag = 1; lag < model->lags; lag++)
            terms[lag] -= walk.value;
        squares_add(squares, terms, walk.outcome - walk.value);
    }
}

/* The group has no numbers if there is too little to learn from. */
static struct learnt_group conclude(const struct model *model, const struct squares *squares,
                                    struct slice device, size_t examples_min)
{
    struct learnt_group group = {device, LEARNT_ALL_DAY, .rows = squares->examples};
    double resolutions[RECENT_TERMS_MAX];
    for (size_t i = 0; i < squares->terms; i++)
        resolutions[i] = i < model->lags ? VALUE_RESOLUTION * squares->means[0] : DAILY_RESOLUTION;
    if (squares->examples < MAX(examples_min, squares->terms + 1) ||
        !squares_solve(squares, resolutions, group.numbers))
        return group;
    group.count = squares->terms + 1;
    group.numbers[1] += 1;
    for (size_t lag = 1; lag < model->lags; lag++)
        group.numbers[1] -= group.numbers[lag + 1];
    return group;
}

static struct series series_at(const struct dataset *dataset, size_t first)
{
    return (struct series){dataset->rows + first, dataset_run(dataset, first)};
}

static struct series earlier_part(struct series series)
{
    return (struct series){series.rows, series.count - series.count / HELD_OUT_PARTS};
}

static struct learnt_group learn_device(const struct model *model, struct series series)
{
    struct squares squares = {.terms = recent_term_count(model)};
    study(model, series, &squares);
    return conclude(model, &squares, series.rows->device, model->rows_min);
}

static struct learnt_group learn_pooled(const struct lesson *lesson, bool holds_out)
{
    struct squares squares = {.terms = recent_term_count(lesson->model)};
    struct series series;
    for (size_t i = 0; lesson->may_pool && i < lesson->dataset->count; i += series.count) {
        series = series_at(lesson->dataset, i);
        study(lesson->model, holds_out ? earlier_part(series) : series, &squares);
    }
    return conclude(lesson->model, &squares, SLICE(""), 0);
}

static void add_error(struct error_sums *sums, double error)
{
    sums->absolute += fabs(error);
    sums->squared += error * error;
}

static void test_device(const struct model *model, struct series series,
                        const struct learnt_group *pooled, struct errors *errors)
{
    struct series earlier = earlier_part(series);
    struct learnt_group own = learn_device(model, earlier);
    const struct learnt_group *group = own.count ? &own : pooled;
    for (struct examples walk = {model, .series = series}; group->count && next_example(&walk);) {
        if (walk.next <= earlier.count)
            continue;
        errors->count++;
        add_error(&errors->forecast,
                  recent_forecast(&walk.recent, model, group->numbers) - walk.outcome);
        add_error(&errors->last_value, walk.value - walk.outcome);
    }
}

/* NULL if they are not finite. */
static json_t *describe_errors(struct error_sums sums, size_t count)
{
    return json_pack("{sfsf}", "mae", sums.absolute / (double)count, "rmse",
                     sqrt(sums.squared / (double)count));
}

/* Learns from the earlier part of each series, and forecasts the rest. */
static void test_held_out(const struct lesson *lesson)
{
    struct learnt_group pooled = learn_pooled(lesson, true);
    struct errors errors = {0};
    struct series series;
    for (size_t i = 0; i < lesson->dataset->count; i += series.count) {
        series = series_at(lesson->dataset, i);
        test_device(lesson->model, series, &pooled, &errors);
    }
    if (errors.count > 0)
        json_object_set_new(lesson->body, "held_out",
                            json_pack("{sIso?so?}", "rows", (json_int_t)errors.count, "forecast",
                                      describe_errors(errors.forecast, errors.count), "last_value",
                                      describe_errors(errors.last_value, errors.count)));
}

static int keep(const struct lesson *lesson, struct learnt_group group, struct error *err)
{
    return group.count ? learnt_add_group(lesson->body, &group, err) : 0;
}

int regression_learn(const struct lesson *lesson, struct error *err)
{
    if (keep(lesson, learn_pooled(lesson, false), err) < 0)
        return -1;
    struct series series;
    for (size_t i = 0; i < lesson->dataset->count; i += series.count) {
        series = series_at(lesson->dataset, i);
        if (keep(lesson, learn_device(lesson->model, series), err) < 0)
            return -1;
    }
    if (json_array_size(keys_get(lesson->body, "groups")) == 0)
        return error_set(err, ERROR_INVALID,
                         "too few rows have another of their device \"ahead\" of them, give or "
                         "take half a \"step\"%s",
                         lesson->may_pool ? "" : ", and personal readings are not pooled");
    test_held_out(lesson);
    return 0;
}
