#include "compute/model/model.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "compute/model/forecast.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#define QUERY_BYTES_MAX (64 * KIB)
#define HORIZON_MAX (366 * DAY)

static const struct key model_keys[] = {
    {"owner", KEY_TEXT, false},
    {"method", KEY_TEXT, true},
    {"query", KEY_TEXT, true},
    {"field", KEY_TEXT, false},
    {"every", KEY_TEXT, false},
    {"seed", KEY_NUMBER, false},
    {"min_rows", KEY_NUMBER, false},
    {"zone", KEY_TEXT, false},
    {"clusters", KEY_NUMBER | KEY_LIST, false},
    {"per", KEY_TEXT | KEY_LIST, false},
    {"slot", KEY_TEXT, false},
    {"input", KEY_TEXT, false},
    {"ahead", KEY_TEXT, false},
    {"lags", KEY_NUMBER, false},
    {"step", KEY_TEXT, false},
    {"time_of_day", KEY_BOOL, false},
    {0},
};

static const char *const method_names[] = {"kmeans", "regression", NULL};

/* By method, the keys that only it has. */
static const char *const *const own_keys[] = {
    (const char *const[]){"clusters", "per", "slot", NULL},
    (const char *const[]){"input", "ahead", "lags", "step", "time_of_day", NULL},
};

int64_t model_time_of_day(const struct zone *zone, int64_t time)
{
    int64_t local = time + (zone ? zone_offset(zone, time) : 0);
    return local - clock_floor(local, DAY);
}

/* These two leave the value alone if the key is absent. */

static int get_duration(const json_t *body, const char *key, int64_t *duration, struct error *err)
{
    const char *text = keys_get_text(body, key);
    if (text && quantity_parse_duration(text, duration, err) < 0)
        return error_prefix(err, "%s", key);
    return *duration <= HORIZON_MAX ? 0
                                    : error_set(err, ERROR_INVALID, "\"%s\" is at most 366d", key);
}

static int get_count(const json_t *body, const char *key, json_int_t least, json_int_t most,
                     size_t *count, struct error *err)
{
    const json_t *value = keys_get(body, key);
    if (!value)
        return 0;
    json_int_t number = json_integer_value(value);
    if (!json_is_integer(value) || number < least || number > most)
        return error_set(err, ERROR_INVALID, "\"%s\" must be a whole number from %lld to %lld", key,
                         least, most);
    *count = (size_t)number;
    return 0;
}

static int check_cluster_name(const json_t *names, size_t index, struct error *err)
{
    const char *name = json_string_value(json_array_get(names, index));
    if (!name)
        return error_set(err, ERROR_INVALID, "each must be a name, as text");
    if (strcmp(name, "largest") == 0 || strcmp(name, "smallest") == 0)
        return error_set(err, ERROR_INVALID,
                         "\"%s\" always means the cluster with the most or the fewest rows: choose "
                         "another name",
                         name);
    for (size_t i = 0; i < index; i++)
        if (json_equal(json_array_get(names, i), json_array_get(names, index)))
            return error_set(err, ERROR_INVALID, "\"%s\" is there twice", name);
    return document_check_name(name, err);
}

static int parse_clusters(struct model *model, struct error *err)
{
    const json_t *names = keys_get(model->given, "clusters");
    model->cluster_count = 2;
    if (!json_is_array(names))
        return get_count(model->given, "clusters", 1, MODEL_CLUSTERS_MAX, &model->cluster_count,
                         err);
    model->cluster_names = names;
    model->cluster_count = json_array_size(names);
    if (model->cluster_count == 0 || model->cluster_count > MODEL_CLUSTERS_MAX)
        return error_set(err, ERROR_INVALID, "\"clusters\" must have 1 to %d names",
                         MODEL_CLUSTERS_MAX);
    for (size_t i = 0; i < model->cluster_count; i++)
        if (check_cluster_name(names, i, err) < 0)
            return error_prefix(err, "clusters");
    return 0;
}

static int add_grouping(struct model *model, const json_t *word, struct error *err)
{
    const char *text = json_is_string(word) ? json_string_value(word) : "";
    if (strcmp(text, "device") == 0)
        model->is_per_device = true;
    else if (strcmp(text, "hour") == 0)
        model->slot = HOUR;
    else
        return error_set(err, ERROR_INVALID, "\"per\" must be device, hour, or [device, hour]");
    return 0;
}

static int parse_grouping(struct model *model, struct error *err)
{
    const json_t *per = keys_get(model->given, "per");
    if (json_is_string(per) && add_grouping(model, per, err) < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(per); i++)
        if (add_grouping(model, json_array_get(per, i), err) < 0)
            return -1;
    if (!model->slot && keys_get(model->given, "slot"))
        return error_set(err, ERROR_INVALID, "\"slot\" needs \"hour\" in \"per\"");
    if (get_duration(model->given, "slot", &model->slot, err) < 0)
        return -1;
    if (model->slot && (DAY % model->slot != 0 || model->slot % MINUTE != 0))
        return error_set(err, ERROR_INVALID,
                         "\"slot\" must be whole minutes that divide a day, such as 30m or 2h");
    return 0;
}

static int parse_regression(struct model *model, struct error *err)
{
    static const char *const needed[] = {"input", "field", "ahead"};
    const json_t *body = model->given;
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!keys_get(body, needed[i]))
            return error_set(err, ERROR_INVALID, "a regression needs \"%s\"", needed[i]);
    model->is_per_device = true;
    model->is_daily = json_is_true(keys_get(body, "time_of_day"));
    model->lags = 3;
    if (get_duration(body, "ahead", &model->ahead, err) < 0)
        return -1;
    model->step = model->ahead;
    if (get_duration(body, "step", &model->step, err) < 0 ||
        get_count(body, "lags", 1, MODEL_LAGS_MAX, &model->lags, err) < 0)
        return -1;
    return computation_parse(&model->computation, body, err);
}

static int parse_method(struct model *model, struct error *err)
{
    int method = 0;
    if (keys_get_choice(model->given, "method", method_names, &method, err) < 0)
        return -1;
    model->method = method;
    for (const char *const *key = own_keys[!method]; *key; key++)
        if (keys_get(model->given, *key))
            return error_set(err, ERROR_INVALID, "\"%s\" is only for the method %s", *key,
                             method_names[!method]);
    if (model->method == MODEL_REGRESSION)
        return parse_regression(model, err);
    return parse_clusters(model, err) < 0 ? -1 : parse_grouping(model, err);
}

static int parse_common(struct model *model, struct error *err)
{
    const json_t *body = model->given;
    size_t seed = 1;
    model->query = keys_get_text(body, "query");
    model->field = keys_get_text(body, "field");
    model->zone_name = keys_get_text(body, "zone");
    model->every = DAY;
    model->rows_min = 30;
    if (get_duration(body, "every", &model->every, err) < 0 ||
        get_count(body, "seed", 0, INT64_MAX, &seed, err) < 0 ||
        get_count(body, "min_rows", 1, INT32_MAX, &model->rows_min, err) < 0)
        return -1;
    model->seed = seed;
    if (model->every < SECOND)
        return error_set(err, ERROR_INVALID, "\"every\" is at least 1s");
    if (strlen(model->query) > QUERY_BYTES_MAX)
        return error_set(err, ERROR_TOO_LARGE, "\"query\" is longer than 64 KB");
    if (model->zone_name && !(model->zone = zone_load(model->zone_name, err)))
        return error_prefix(err, "zone");
    return 0;
}

/* Takes the text. */
static uint64_t digest(char *text)
{
    uint64_t hash = XXH3_64bits(text, strlen(text));
    free(text);
    return hash;
}

static char *describe_shape(const struct model *model)
{
    const char *field = model->field ? model->field : "";
    if (model->method == MODEL_KMEANS)
        return memory_printf("kmeans %zu %s", model->cluster_count, field);
    return memory_printf("regression %s %" PRId64 " %" PRId64 " %zu %d %s %s",
                         model->computation.inputs[0], model->ahead, model->step, model->lags,
                         model->is_daily, model->zone_name ? model->zone_name : "", field);
}

static void free_model(void *spec)
{
    struct model *model = spec;
    computation_clear(&model->computation);
    json_decref(model->given);
    zone_free(model->zone);
    free(model);
}

static void *parse_model(json_t *body, struct error *err)
{
    struct model *model = memory_new(1, sizeof *model);
    model->given = json_deep_copy(body);
    if (parse_common(model, err) < 0 || parse_method(model, err) < 0) {
        free_model(model);
        return NULL;
    }
    model->version = digest(keys_to_text(body));
    model->shape = digest(describe_shape(model));
    if (model->method == MODEL_REGRESSION)
        forecast_equip(model);
    return model;
}

const struct kind model_kind = {
    .name = "model",
    .plural = "models",
    .owned = true,
    .has_outlet = true,
    .keys = model_keys,
    .parse = parse_model,
    .free = free_model,
    .admit = computation_admit,
};
