/* A fit, as its model's status shows it. */
#include "base/clock.h"
#include "base/memory.h"
#include "compute/model/kmeans.h"
#include "compute/model/learnt.h"

#define SHOWN_GROUPS_MAX 100

static json_t *list_numbers(const double *numbers, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_real(numbers[i]));
    return list;
}

static json_t *describe_clusters(const struct learnt_group *group)
{
    json_t *sizes = json_array();
    json_t *boundaries = json_array();
    for (size_t i = 0; i < group->count; i++) {
        json_array_append_new(sizes, json_integer(group->sizes[i]));
        if (i + 1 < group->count)
            json_array_append_new(boundaries, json_real(kmeans_boundary(group->numbers, i)));
    }
    return json_pack("{sososo}", "centres", list_numbers(group->numbers, group->count), "sizes",
                     sizes, "boundaries", boundaries);
}

static json_t *describe_coefficients(const struct learnt_group *group, const struct model *model)
{
    const double *lags = group->numbers + 1;
    json_t *daily =
        model->is_daily ? list_numbers(lags + model->lags, group->count - 1 - model->lags) : NULL;
    return json_pack("{sfsoso*}", "intercept", group->numbers[0], "lags",
                     list_numbers(lags, model->lags), "time_of_day", daily);
}

static json_t *describe_hours(int64_t slot, int64_t width)
{
    int from = (int)(slot * width / MINUTE);
    int until = from + (int)(width / MINUTE);
    return json_sprintf("%02d:%02d-%02d:%02d", from / 60, from % 60, until / 60, until % 60);
}

static json_t *describe_group(const struct learnt *learnt, const struct learnt_group *group,
                              const struct model *model)
{
    json_t *out = json_object();
    if (group->device.length > 0)
        json_object_set_new(out, "device", json_stringn(group->device.data, group->device.length));
    if (group->slot != LEARNT_ALL_DAY)
        json_object_set_new(out, "hours", describe_hours(group->slot, learnt->slot));
    json_object_set_new(out, "rows", json_integer((json_int_t)group->rows));
    json_object_update_new(out, model->method == MODEL_KMEANS
                                    ? describe_clusters(group)
                                    : describe_coefficients(group, model));
    return out;
}

json_t *learnt_describe(const struct learnt *learnt, const struct model *model)
{
    json_t *tables = json_array();
    json_t *groups = json_array();
    for (size_t i = 0; i < json_array_size(learnt->tables); i++)
        json_array_append(tables, keys_get(json_array_get(learnt->tables, i), "name"));
    for (size_t i = 0; i < MIN(learnt->group_count, SHOWN_GROUPS_MAX); i++)
        json_array_append_new(groups, describe_group(learnt, &learnt->groups[i], model));
    const json_t *stored = learnt->stored;
    return json_pack("{sosOsOsoso*sIso}", "fitted", keys_from_time(learnt->at), "rows",
                     keys_get(stored, "rows"), "skipped", keys_get(stored, "skipped"), "tables",
                     tables, "held_out", json_deep_copy(keys_get(stored, "held_out")),
                     "group_count", (json_int_t)learnt->group_count, "groups", groups);
}
