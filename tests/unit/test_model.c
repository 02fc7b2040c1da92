/* Model documents, the names of their clusters, their schedule, and regression. */
#include "support/unit.h"

#include "base/timestamp.h"
#include "catalog/notation.h"
#include "compute/model/fit.h"
#include "compute/model/lesson.h"
#include "compute/model/recent.h"
#include "compute/model/refit.h"

#define KMEANS "query: q, method: kmeans, "
#define REGRESSION "query: q, method: regression, input: s, field: v, "

static struct error err;

static struct document *parse(const char *keys)
{
    char *yaml = memory_printf("{%s}", keys);
    json_t *read = notation_read(slice_of(yaml), "test", &err);
    CHECK(read, "%s", err.message);
    struct document *model =
        document_new(&model_kind, "m", 1, keys_get(json_array_get(read, 0), "document"), &err);
    json_decref(read);
    free(yaml);
    return model;
}

static struct document *make(const char *keys)
{
    struct document *model = parse(keys);
    CHECK(model, "%s", err.message);
    return model;
}

static void assert_near(double actual, double expected, double tolerance)
{
    CHECK(fabs(actual - expected) <= tolerance, "%.17g is not %.17g", actual, expected);
}

TEST(a_wrong_document_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"query: q, method: forest", "kmeans, regression"},
        {KMEANS "clusters: 17", "from 1 to 16"},
        {KMEANS "clusters: 2.5", "whole number"},
        {KMEANS "clusters: []", "1 to 16 names"},
        {KMEANS "clusters: [a, a]", "twice"},
        {KMEANS "clusters: [a, largest]", "most or the fewest rows"},
        {KMEANS "clusters: [a, '1']", "start with a letter"},
        {KMEANS "per: [device, week]", "[device, hour]"},
        {KMEANS "slot: 2h", "needs \"hour\""},
        {KMEANS "per: hour, slot: 7h", "divide a day"},
        {KMEANS "zone: Mars/Olympus", "zone"},
        {KMEANS "every: 10ms", "at least 1s"},
        {KMEANS "seed: -1", "whole number"},
        {KMEANS "ahead: 5m", "only for the method regression"},
        {REGRESSION "lags: 2", "needs \"ahead\""},
        {REGRESSION "ahead: 5m, lags: 13", "from 1 to 12"},
        {REGRESSION "ahead: 400d", "at most 366d"},
        {REGRESSION "ahead: 5m, clusters: 2", "only for the method kmeans"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK(!parse(cases[i][0]), "%s", cases[i][0]);
        assert_contains(err.message, cases[i][1]);
    }
}

/* A reply with a row each minute. */
static struct document *learn(const struct document *model, const double *values, size_t count)
{
    struct buffer reply = {0};
    buffer_append_text(&reply, "{\"columns\":[{\"name\":\"ts\"},{\"name\":\"device\"},"
                               "{\"name\":\"v\"}],\"rows\":[");
    for (size_t i = count; i-- > 0;) {
        buffer_append_byte(&reply, '[');
        timestamp_append_json(&reply, (int64_t)i * MINUTE);
        buffer_printf(&reply, ",\"a\",%.17g]%s", values[i], i > 0 ? "," : "]}");
    }
    json_t *tables = json_array();
    struct document *fit = lesson_learn(model, buffer_slice(&reply), tables, HOUR, &err);
    json_decref(tables);
    buffer_free(&reply);
    CHECK(fit, "%s", err.message);
    return fit;
}

static double locate(const struct document *model, const struct document *fit, const char *name,
                     const char *other)
{
    struct landmark landmark;
    double value = 0;
    SUCCEEDS(landmark_find(model, name, other, &landmark, &err));
    assert_true(fit_locate(fit, landmark, SLICE("any"), 0, &value));
    return value;
}

TEST(clusters_go_by_name_number_and_size)
{
    struct document *model = make(KMEANS "clusters: [low, mid, high]");
    struct document *fit = learn(model, (double[]){1, 1, 11, 11, 11, 31}, 6);
    assert_near(locate(model, fit, "low", NULL), 1, 0);
    assert_near(locate(model, fit, "3", NULL), 31, 0);
    assert_near(locate(model, fit, "largest", NULL), 11, 0);
    assert_near(locate(model, fit, "smallest", NULL), 31, 0);
    assert_near(locate(model, fit, "high", "2"), 21, 0);

    struct landmark landmark;
    assert_int_equal(landmark_find(model, "0", NULL, &landmark, &err), -1);
    assert_contains(err.message, "low, mid, high, 1, 2, 3, largest, smallest");
    assert_int_equal(landmark_find(model, "low", "high", &landmark, &err), -1);
    assert_int_equal(landmark_find(model, "largest", "smallest", &landmark, &err), -1);
    assert_false(
        fit_locate(fit, (struct landmark){LANDMARK_BOUNDARY, 2}, SLICE("a"), 0, &(double){0}));
    document_release(fit);
    document_release(model);
}

TEST(a_failure_is_tried_again_sooner_and_a_fit_keeps_its_turn)
{
    struct document *model = make(KMEANS "every: 5s");
    struct document *changed = make(KMEANS "every: 5s, seed: 2");
    struct document *fit = learn(model, (double[]){1, 2}, 2);
    assert_int_equal(refit_resume(model->spec, NULL, HOUR).due, HOUR);
    assert_int_equal(refit_resume(changed->spec, fit->spec, HOUR).due, HOUR);
    assert_int_equal(refit_resume(model->spec, fit->spec, DAY).due, DAY);
    assert_int_equal(refit_resume(model->spec, fit->spec, 0).due, 5 * SECOND);
    struct refit refit = refit_resume(model->spec, fit->spec, HOUR + SECOND);
    assert_int_equal(refit.due, HOUR + 5 * SECOND);

    static const int tries[][2] = {{true, 1}, {true, 2}, {true, 4}, {true, 5}, {0, 5}, {true, 1}};
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        refit_advance(&refit, model->spec, tries[i][0], DAY);
        assert_int_equal(refit.due, DAY + tries[i][1] * SECOND);
    }
    document_release(fit);
    document_release(changed);
    document_release(model);
}

TEST(earlier_values_are_interpolated_but_not_across_a_gap)
{
    static const struct {
        int minute;
        double value, terms[3];
    } steps[] = {
        {0, 0, {0, 0, 0}},      {15, 30, {30, 10, 0}}, {21, 0, {0, 22, 2}},  {25, 50, {50, 30, 10}},
        {55, 80, {80, 70, 60}}, {86, 7, {7, 7, 7}},    {96, 17, {17, 7, 7}}, {70, 3, {3, 3, 3}},
    };
    struct document *model = make(REGRESSION "ahead: 10m");
    struct recent recent = {0};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        double terms[RECENT_TERMS_MAX];
        recent_add(&recent, model->spec, steps[i].minute * MINUTE, steps[i].value);
        recent_terms(&recent, model->spec, terms);
        for (size_t lag = 0; lag < 3; lag++)
            assert_near(terms[lag], steps[i].terms[lag], 1e-9);
    }
    document_release(model);
}

static double series[5000];

/* The coefficients for that series, and the mean errors on what was held out. */
struct findings {
    struct learnt_group group;
    double forecast, last_value;
};

static struct findings regress(const char *keys)
{
    struct document *model = make(keys);
    struct document *fit = learn(model, series, COUNT_OF(series));
    const struct learnt *learnt = fit->spec;
    const json_t *errors = keys_get(learnt->stored, "held_out");
    struct findings findings = {*learnt_choose(learnt, SLICE("a"), 0),
                                json_real_value(keys_get(keys_get(errors, "forecast"), "mae")),
                                json_real_value(keys_get(keys_get(errors, "last_value"), "mae"))};
    document_release(fit);
    document_release(model);
    return findings;
}

TEST(regression_recovers_an_autoregressive_process)
{
    uint64_t random = 3;
    series[0] = series[1] = 50;
    for (size_t i = 2; i < COUNT_OF(series); i++)
        series[i] = 25 + 1.1 * series[i - 1] - 0.6 * series[i - 2] +
                    (random_below(&random, 2001) / 1000.0 - 1);
    struct findings findings = regress(REGRESSION "ahead: 1m");
    assert_near(findings.group.numbers[0], 25, 2);
    assert_near(findings.group.numbers[1], 1.1, 0.05);
    assert_near(findings.group.numbers[2], -0.6, 0.05);
    assert_near(findings.group.numbers[3], 0, 0.05);
    assert_near(findings.forecast, 0.5, 0.03);
    assert_true(findings.last_value > 0.6);
}

TEST(regression_learns_the_time_of_day)
{
    for (size_t i = 0; i < COUNT_OF(series); i++)
        series[i] = 20 + 5 * cos(2 * M_PI * (double)i / 1440);
    assert_true(regress(REGRESSION "ahead: 6h, step: 1m, lags: 1").forecast > 2);
    assert_true(regress(REGRESSION "ahead: 6h, step: 1m, lags: 1, time_of_day: true").forecast <
                0.05);
}

TEST(regression_copes_with_constants_and_large_counters)
{
    static const double cases[][2] = {{0, 0}, {7, 0}, {1e12, 0.25}};
    for (size_t each = 0; each < COUNT_OF(cases); each++) {
        for (size_t i = 0; i < COUNT_OF(series); i++)
            series[i] = cases[each][0] + cases[each][1] * (double)i;
        struct findings findings = regress(REGRESSION "ahead: 4m, step: 1m");
        assert_near(findings.forecast, 0, 0.01);
        assert_near(findings.last_value, 4 * cases[each][1], 0);
    }
}

TEST(held_out_readings_are_not_learnt_from)
{
    for (size_t i = 0; i < COUNT_OF(series); i++)
        series[i] = i < 4000 ? 0 : (double)(i % 2);
    struct findings findings = regress(REGRESSION "ahead: 1m");
    assert_near(findings.forecast, 1, 1e-9);
    assert_near(findings.group.numbers[2], 1, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_document_is_refused_with_its_cause),
        cmocka_unit_test(clusters_go_by_name_number_and_size),
        cmocka_unit_test(a_failure_is_tried_again_sooner_and_a_fit_keeps_its_turn),
        cmocka_unit_test(earlier_values_are_interpolated_but_not_across_a_gap),
        cmocka_unit_test(regression_recovers_an_autoregressive_process),
        cmocka_unit_test(regression_learns_the_time_of_day),
        cmocka_unit_test(regression_copes_with_constants_and_large_counters),
        cmocka_unit_test(held_out_readings_are_not_learnt_from),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
