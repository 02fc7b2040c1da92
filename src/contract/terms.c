#include "contract/terms.h"

#include "base/memory.h"
#include "base/quantity.h"
#include "base/timestamp.h"
#include "catalog/document.h"
#include "refine/stream.h"

#include <math.h>

#define DEVICES_MAX 10000
#define METRICS_MAX 16
#define SPAN_MIN (100 * MILLISECOND)
#define SPAN_MAX (366 * DAY)
/* Of a term that is only recorded. */
#define KEY_ANY_WORDS (KEY_TEXT | KEY_NUMBER | KEY_BOOL)
/* A bare number is let through, to be told that it lacks a unit. */
#define KEY_DURATION (KEY_TEXT | KEY_NUMBER)

const char *const terms_measure_names[] = {"completeness", "conformity", "availability", "age",
                                           "currency"};

const struct key terms_keys[] = {
    {"owner", KEY_TEXT, false},        {"stream", KEY_TEXT, false},
    {"streams", KEY_LIST, false},      {"consumer", KEY_TEXT, true},
    {"devices", KEY_LIST, false},      {"fields", KEY_LIST, false},
    {"where", KEY_TEXT, false},        {"resolution", KEY_TEXT, false},
    {"pseudonymise", KEY_BOOL, false}, {"purpose", KEY_TEXT, false},
    {"period", KEY_OBJECT, false},     {"history", KEY_TEXT, false},
    {"rights", KEY_OBJECT, false},     {"price", KEY_OBJECT, false},
    {"quality", KEY_OBJECT, false},    {"purchasing", KEY_OBJECT, false},
    {"legal", KEY_OBJECT, false},      {0},
};

static const struct key period_keys[] = {
    {"from", KEY_TEXT, false},
    {"until", KEY_TEXT, false},
    {0},
};

static const struct key rights_keys[] = {
    {"derivation", KEY_BOOL, false},
    {"collection", KEY_BOOL, false},
    {"reproduction", KEY_BOOL, false},
    {"commercial", KEY_BOOL, false},
    {0},
};

static const struct key purchasing_keys[] = {
    {"termination", KEY_ANY_WORDS, false},
    {"shipping", KEY_ANY_WORDS, false},
    {"refund", KEY_ANY_WORDS, false},
    {0},
};

static const struct key legal_keys[] = {
    {"warranty", KEY_ANY_WORDS, false},
    {"indemnity", KEY_ANY_WORDS, false},
    {"liability", KEY_ANY_WORDS, false},
    {"jurisdiction", KEY_ANY_WORDS, false},
    {0},
};

static const struct key quality_keys[] = {
    {"completeness", KEY_NUMBER, false}, {"conformity", KEY_NUMBER, false},
    {"availability", KEY_NUMBER, false}, {"age", KEY_DURATION, false},
    {"currency", KEY_DURATION, false},   {"window", KEY_DURATION, false},
    {"clock", KEY_TEXT, false},          {"sample", KEY_OBJECT, false},
    {"metrics", KEY_OBJECT, false},      {0},
};

static const struct key sample_keys[] = {
    {"for", KEY_DURATION, true},
    {"every", KEY_DURATION, true},
    {0},
};

static const struct key metric_keys[] = {
    {"value", KEY_TEXT, true},
    {"min", KEY_NUMBER, false},
    {"max", KEY_NUMBER, false},
    {0},
};

/* As keys_check, and bounds each text. */
static int check_keys(json_t *object, const struct key *keys, struct error *err)
{
    if (keys_check(object, keys, err) < 0)
        return -1;
    for (; keys->name; keys++)
        if (json_string_length(keys_get(object, keys->name)) > TERMS_TEXT_MAX)
            return error_set(err, ERROR_INVALID, "\"%s\" is longer than %d bytes", keys->name,
                             TERMS_TEXT_MAX);
    return 0;
}

static int check_section(const json_t *given, const char *name, const struct key *keys,
                         struct error *err)
{
    json_t *section = keys_get(given, name);
    return section && check_keys(section, keys, err) < 0 ? error_prefix(err, "%s", name) : 0;
}

static int check_names(const json_t *given, const char *key, size_t count_max, struct error *err)
{
    const json_t *list = keys_get(given, key);
    size_t count = json_array_size(list);
    if (list && (count == 0 || count > count_max))
        return error_set(err, ERROR_INVALID, "\"%s\" must list 1 to %zu names, or be left out", key,
                         count_max);
    json_t *seen = json_object();
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (!name || !*name || strlen(name) > STREAM_DEVICE_MAX)
            result = error_set(err, ERROR_INVALID,
                               "item %zu of \"%s\" must be text of 1 to %d bytes: put a number in "
                               "quotes",
                               i + 1, key, STREAM_DEVICE_MAX);
        else if (json_object_get(seen, name))
            result = error_set(err, ERROR_INVALID, "\"%s\" lists \"%.100s\" twice", key, name);
        else
            json_object_set_new(seen, name, json_true());
    }
    json_decref(seen);
    return result;
}

static int parse_streams(struct contract_terms *terms, struct error *err)
{
    const char *one = keys_get_text(terms->given, "stream");
    const json_t *several = keys_get(terms->given, "streams");
    if (one && several)
        return error_set(err, ERROR_INVALID, "give \"stream\" or \"streams\", not both");
    if (!one && !several)
        return error_set(err, ERROR_INVALID, "\"stream\" is missing");
    if (check_names(terms->given, "streams", TERMS_STREAMS_MAX, err) < 0)
        return -1;
    terms->names_several = several != NULL;
    terms->stream_count = one ? 1 : json_array_size(several);
    terms->streams = memory_new(terms->stream_count, sizeof *terms->streams);
    for (size_t i = 0; i < terms->stream_count; i++)
        terms->streams[i] = one ? one : json_string_value(json_array_get(several, i));
    return 0;
}

static int parse_scope(struct contract_terms *terms, struct error *err)
{
    const char *const resolutions[] = {tier_names[TIER_RAW], tier_names[TIER_MINUTE],
                                       tier_names[TIER_HOUR], tier_names[TIER_DAY], NULL};
    const json_t *given = terms->given;
    int resolution = TIER_RAW;
    if (check_names(given, "devices", DEVICES_MAX, err) < 0 ||
        check_names(given, "fields", (size_t)STREAM_FIELDS_MAX * TERMS_STREAMS_MAX, err) < 0 ||
        keys_get_choice(given, "resolution", resolutions, &resolution, err) < 0)
        return -1;
    terms->resolution = resolution;
    terms->devices = keys_get(given, "devices");
    terms->fields = keys_get(given, "fields");
    terms->where = keys_get_text(given, "where");
    terms->purpose = keys_get_text(given, "purpose");
    terms->pseudonymises = json_is_true(keys_get(given, "pseudonymise"));
    return 0;
}

static int parse_period(struct contract_terms *terms, struct error *err)
{
    const json_t *period = keys_get(terms->given, "period");
    terms->until = NEVER;
    if (check_section(terms->given, "period", period_keys, err) < 0)
        return -1;
    if (keys_get_time(period, "from", &terms->from, err) < 0 ||
        keys_get_time(period, "until", &terms->until, err) < 0)
        return error_prefix(err, "period");
    if (!keys_get(period, "from"))
        return 0;
    if (terms->until <= terms->from)
        return error_set(err, ERROR_INVALID, "period: \"until\" must be after \"from\"");
    terms->from += terms->from == 0; /* which would mean that none is given */
    return 0;
}

static int parse_history(struct contract_terms *terms, struct error *err)
{
    const char *text = keys_get_text(terms->given, "history");
    bool has_zone = false;
    if (!text || slice_is_any_case(slice_of(text), "none"))
        terms->history = NEVER;
    else if (slice_is_any_case(slice_of(text), "all"))
        terms->history = INT64_MIN;
    else if (!timestamp_parse(slice_of(text), &terms->history, &has_zone))
        return error_set(err, ERROR_INVALID,
                         "\"history\" is \"%.100s\", and must be all, none, or a time such as "
                         "2027-01-01T00:00:00Z",
                         text);
    return 0;
}

static int parse_duration(const json_t *object, const char *key, int64_t *duration,
                          struct error *err)
{
    const char *text = keys_get_text(object, key);
    if (!text)
        return error_set(err, ERROR_INVALID, "\"%s\" needs a unit, as in 10s or 5m", key);
    return quantity_parse_duration(text, duration, err) < 0 ? error_prefix(err, "%s", key) : 0;
}

/* A stretch of time that is reported on. One that cut a bucket would tell what lies within it. */
static int parse_span(const json_t *object, const char *key, enum tier resolution, int64_t *span,
                      struct error *err)
{
    static const int64_t buckets[] = {
        [TIER_RAW] = 1, [TIER_MINUTE] = MINUTE, [TIER_HOUR] = HOUR, [TIER_DAY] = DAY};
    if (!keys_get(object, key)) {
        *span = MAX(HOUR, buckets[resolution]);
        return 0;
    }
    if (parse_duration(object, key, span, err) < 0)
        return -1;
    if (*span % buckets[resolution] != 0)
        return error_set(err, ERROR_INVALID,
                         "\"%s\" would tell of finer times than the resolution: make it a whole "
                         "number of %ss",
                         key, tier_names[resolution]);
    if (*span < SPAN_MIN || *span > SPAN_MAX)
        return error_set(err, ERROR_INVALID, "\"%s\" must be from 100ms to 366d", key);
    return 0;
}

static int parse_level(struct quality_terms *quality, const json_t *given,
                       enum quality_measure measure, struct error *err)
{
    const char *key = terms_measure_names[measure];
    quality->is_promised[measure] = keys_get(given, key) != NULL;
    if (!quality->is_promised[measure])
        return 0;
    if (measure == QUALITY_AGE || measure == QUALITY_CURRENCY) {
        int64_t most = 0;
        int result = parse_duration(given, key, &most, err);
        quality->levels[measure] = (double)most;
        return result;
    }
    double least = quality->levels[measure] = json_number_value(keys_get(given, key));
    if (least < 0 || least > 100)
        return error_set(err, ERROR_INVALID, "\"%s\" must be a percentage from 0 to 100", key);
    return 0;
}

static int parse_sample(struct quality_terms *quality, json_t *sample, enum tier resolution,
                        struct error *err)
{
    if (!sample)
        return 0;
    if (keys_check(sample, sample_keys, err) < 0 ||
        parse_span(sample, "for", resolution, &quality->sample_for, err) < 0 ||
        parse_span(sample, "every", resolution, &quality->sample_every, err) < 0)
        return error_prefix(err, "sample");
    if (quality->sample_for > quality->sample_every)
        return error_set(err, ERROR_INVALID, "sample: \"for\" is longer than \"every\"");
    return 0;
}

static int parse_metric(struct metric_term *metric, const char *name, json_t *given,
                        struct error *err)
{
    if (document_check_name(name, err) < 0 || check_keys(given, metric_keys, err) < 0)
        return -1;
    for (size_t i = 0; i < QUALITY_MEASURES; i++)
        if (strcmp(name, terms_measure_names[i]) == 0)
            return error_set(err, ERROR_INVALID, "a built-in measure has that name");
    const json_t *minimum = keys_get(given, "min");
    const json_t *maximum = keys_get(given, "max");
    *metric = (struct metric_term){name, keys_get_text(given, "value"),
                                   minimum ? json_number_value(minimum) : -HUGE_VAL,
                                   maximum ? json_number_value(maximum) : HUGE_VAL};
    if (metric->minimum > metric->maximum)
        return error_set(err, ERROR_INVALID, "\"min\" is greater than \"max\"");
    return 0;
}

static int parse_metrics(struct quality_terms *quality, json_t *metrics, struct error *err)
{
    if (json_object_size(metrics) > METRICS_MAX)
        return error_set(err, ERROR_INVALID, "there are at most %d metrics", METRICS_MAX);
    quality->metrics = memory_new(json_object_size(metrics), sizeof *quality->metrics);
    const char *name = NULL;
    json_t *given = NULL;
    json_object_foreach(metrics, name, given)
        if (parse_metric(&quality->metrics[quality->metric_count++], name, given, err) < 0)
            return error_prefix(err, "metric \"%.100s\"", name);
    return 0;
}

static int parse_quality(struct contract_terms *terms, struct error *err)
{
    static const char *const clocks[] = {"arrival", "reading", NULL};
    struct quality_terms *quality = &terms->quality;
    json_t *given = keys_get(terms->given, "quality");
    int clock = 0;
    if (given && check_keys(given, quality_keys, err) < 0)
        return -1;
    for (enum quality_measure measure = 0; measure < QUALITY_MEASURES; measure++)
        if (parse_level(quality, given, measure, err) < 0)
            return -1;
    if (parse_span(given, "window", terms->resolution, &quality->window, err) < 0 ||
        keys_get_choice(given, "clock", clocks, &clock, err) < 0 ||
        parse_sample(quality, keys_get(given, "sample"), terms->resolution, err) < 0)
        return -1;
    quality->uses_own_times = clock == 1;
    return parse_metrics(quality, keys_get(given, "metrics"), err);
}

int terms_parse(struct contract_terms *terms, json_t *given, struct error *err)
{
    *terms = (struct contract_terms){.given = json_incref(given)};
    if (check_keys(given, terms_keys, err) < 0 || parse_streams(terms, err) < 0 ||
        parse_scope(terms, err) < 0 || parse_period(terms, err) < 0 ||
        parse_history(terms, err) < 0 || price_parse(&terms->price, given, err) < 0 ||
        check_section(given, "rights", rights_keys, err) < 0 ||
        check_section(given, "purchasing", purchasing_keys, err) < 0 ||
        check_section(given, "legal", legal_keys, err) < 0)
        return -1;
    const json_t *rights = keys_get(given, "rights");
    terms->consumer = keys_get_text(given, "consumer");
    terms->allows_reproduction = json_is_true(keys_get(rights, "reproduction"));
    terms->allows_derivation = json_is_true(keys_get(rights, "derivation"));
    return parse_quality(terms, err) < 0 ? error_prefix(err, "quality") : 0;
}

void terms_free(struct contract_terms *terms)
{
    json_decref(terms->given);
    free(terms->streams);
    free(terms->quality.metrics);
}

bool terms_name_stream(const struct contract_terms *terms, const char *stream)
{
    for (size_t i = 0; i < terms->stream_count; i++)
        if (strcmp(terms->streams[i], stream) == 0)
            return true;
    return false;
}

char *terms_table(const struct contract_terms *terms, const char *contract, size_t stream)
{
    return terms->names_several ? memory_printf("%s_%s", contract, terms->streams[stream])
                                : memory_copy_text(contract);
}
