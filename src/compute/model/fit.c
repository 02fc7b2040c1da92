#include "compute/model/fit.h"

#include "base/memory.h"
#include "compute/model/learnt.h"
#include "compute/model/provenance.h"

static const struct key fit_keys[] = {
    {"version", KEY_NUMBER, true},
    {"shape", KEY_NUMBER, true},
    {"at", KEY_NUMBER, true},
    {"rows", KEY_NUMBER, true},
    {"skipped", KEY_NUMBER, true},
    {"tables", KEY_LIST, true},
    {"groups", KEY_LIST, true},
    {"slot", KEY_NUMBER, false},
    {"zone", KEY_TEXT, false},
    {"held_out", KEY_OBJECT, false},
    {0},
};

static int compare_groups(const void *first, const void *second)
{
    const struct learnt_group *a = first;
    const struct learnt_group *b = second;
    int order = slice_compare(a->device, b->device);
    return order ? order : COMPARE(a->slot, b->slot);
}

static const struct learnt_group *find_group(const struct learnt *learnt, struct slice device,
                                             int64_t slot)
{
    struct learnt_group wanted;
    wanted.device = device;
    wanted.slot = slot;
    return bsearch(&wanted, learnt->groups, learnt->group_count, sizeof wanted, compare_groups);
}

const struct learnt_group *learnt_choose(const struct learnt *learnt, struct slice device,
                                         int64_t ts)
{
    const struct slice devices[] = {device, SLICE("")};
    const struct learnt_group *group = NULL;
    for (size_t i = 0; !group && i < COUNT_OF(devices); i++) {
        if (learnt->slot)
            group =
                find_group(learnt, devices[i], model_time_of_day(learnt->zone, ts) / learnt->slot);
        if (!group)
            group = find_group(learnt, devices[i], LEARNT_ALL_DAY);
    }
    return group;
}

int learnt_add_group(json_t *body, const struct learnt_group *group, struct error *err)
{
    json_t *groups = keys_get(body, "groups");
    if (json_array_size(groups) == LEARNT_GROUPS_MAX)
        return error_set(err, ERROR_TOO_LARGE,
                         "it would have over %d groups: select fewer devices, or widen \"slot\"",
                         LEARNT_GROUPS_MAX);
    json_t *numbers = json_array();
    json_t *sizes = json_array();
    for (size_t i = 0; i < group->count; i++) {
        json_array_append_new(numbers, json_real(group->numbers[i]));
        if (group->sizes[i] > 0)
            json_array_append_new(sizes, json_integer(group->sizes[i]));
    }
    json_array_append_new(groups, json_pack("[s%IIoo]", group->device.data, group->device.length,
                                            (json_int_t)group->slot, (json_int_t)group->rows,
                                            numbers, sizes));
    return 0;
}

static int parse_group(json_t *stored, struct learnt_group *group, struct error *err)
{
    json_int_t slot = 0;
    json_int_t rows = 0;
    json_t *numbers = NULL;
    json_t *sizes = NULL;
    if (json_unpack(stored, "[s%IIoo]", &group->device.data, &group->device.length, &slot, &rows,
                    &numbers, &sizes) < 0 ||
        json_array_size(numbers) == 0 || json_array_size(numbers) > LEARNT_NUMBERS_MAX)
        return error_set(err, ERROR_INVALID, "a group is malformed");
    group->slot = slot;
    group->rows = (size_t)rows;
    group->count = json_array_size(numbers);
    for (size_t i = 0; i < group->count; i++) {
        group->numbers[i] = json_number_value(json_array_get(numbers, i));
        group->sizes[i] = (uint32_t)json_integer_value(json_array_get(sizes, i));
    }
    return 0;
}

static int parse_parts(struct learnt *learnt, struct error *err)
{
    const json_t *groups = keys_get(learnt->stored, "groups");
    const char *zone = keys_get_text(learnt->stored, "zone");
    learnt->group_count = json_array_size(groups);
    learnt->groups = memory_new(learnt->group_count, sizeof *learnt->groups);
    for (size_t i = 0; i < learnt->group_count; i++)
        if (parse_group(json_array_get(groups, i), &learnt->groups[i], err) < 0)
            return -1;
    qsort(learnt->groups, learnt->group_count, sizeof *learnt->groups, compare_groups);
    return zone && !(learnt->zone = zone_load(zone, err)) ? -1 : 0;
}

static void free_fit(void *spec)
{
    struct learnt *learnt = spec;
    json_decref(learnt->stored);
    zone_free(learnt->zone);
    free(learnt->groups);
    free(learnt);
}

static void *parse_fit(json_t *body, struct error *err)
{
    struct learnt *learnt = memory_new(1, sizeof *learnt);
    *learnt = (struct learnt){
        .stored = json_incref(body),
        .version = (uint64_t)json_integer_value(keys_get(body, "version")),
        .shape = (uint64_t)json_integer_value(keys_get(body, "shape")),
        .at = json_integer_value(keys_get(body, "at")),
        .tables = keys_get(body, "tables"),
        .slot = json_integer_value(keys_get(body, "slot")),
    };
    if (parse_parts(learnt, err) == 0)
        return learnt;
    free_fit(learnt);
    return NULL;
}

static bool still_holds(const struct snapshot *snapshot, const struct document *fit)
{
    const struct learnt *learnt = fit->spec;
    const struct document *model = snapshot_find(snapshot, &model_kind, fit->name);
    return model && ((const struct model *)model->spec)->shape == learnt->shape &&
           provenance_holds(snapshot, learnt->tables);
}

static int drop_outdated(struct change *change, const struct snapshot *before, struct error *err)
{
    (void)before;
    const struct snapshot *after = change_snapshot(change);
    const struct shelf *fits = snapshot_shelf(after, &fit_kind);
    for (size_t i = fits->count; i-- > 0;)
        if (!still_holds(after, fits->documents[i]) &&
            change_delete(change, fits->documents[i], err) < 0)
            return -1;
    return 0;
}

const struct kind fit_kind = {
    .name = "fit",
    .plural = "fits",
    .internal = true,
    .keys = fit_keys,
    .parse = parse_fit,
    .free = free_fit,
    .follow = drop_outdated,
};

const struct document *fit_find(const struct snapshot *snapshot, const struct document *user,
                                const char *name, struct error *err)
{
    const struct document *model = snapshot_find(snapshot, &model_kind, name);
    const struct document *fit = snapshot_find(snapshot, &fit_kind, name);
    if (!model || model->owner != user->owner || !fit || !still_holds(snapshot, fit)) {
        error_format(err, ERROR_NOT_FOUND, "the model \"%.100s\" has not been fitted", name);
        return NULL;
    }
    const struct learnt *learnt = fit->spec;
    if (provenance_check_user(learnt->tables, computation_of(user), err) == 0)
        return fit;
    error_format_prefix(err, "the model \"%s\"", name);
    return NULL;
}
