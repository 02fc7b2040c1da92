/* The numbers of a k-means model, by the names that rules give them. */
#include "base/buffer.h"
#include "base/memory.h"
#include "compute/model/fit.h"
#include "compute/model/kmeans.h"
#include "compute/model/learnt.h"

#include <stdio.h>

static bool is_named(const struct model *model, size_t index, const char *name)
{
    char number[24];
    snprintf(number, sizeof number, "%zu", index + 1);
    const char *given = json_string_value(json_array_get(model->cluster_names, index));
    return strcmp(name, number) == 0 || (given && strcmp(name, given) == 0);
}

static int refuse_name(const struct document *document, const char *name, struct error *err)
{
    const struct model *model = document->spec;
    struct buffer names = {0};
    for (size_t i = 0; i < json_array_size(model->cluster_names); i++)
        buffer_printf(&names, "%s, ", json_string_value(json_array_get(model->cluster_names, i)));
    for (size_t i = 0; i < model->cluster_count; i++)
        buffer_printf(&names, "%zu, ", i + 1);
    error_format(err, ERROR_INVALID,
                 "the model \"%s\" has no cluster \"%.100s\"; it has: %slargest, smallest",
                 document->name, name, buffer_text(&names));
    buffer_free(&names);
    return -1;
}

static int find_centre(const struct document *document, const char *name, struct landmark *landmark,
                       struct error *err)
{
    const struct model *model = document->spec;
    if (strcmp(name, "largest") == 0 || strcmp(name, "smallest") == 0) {
        *landmark = (struct landmark){*name == 'l' ? LANDMARK_LARGEST : LANDMARK_SMALLEST, 0};
        return 0;
    }
    *landmark = (struct landmark){LANDMARK_CENTRE, 0};
    for (; landmark->index < model->cluster_count; landmark->index++)
        if (is_named(model, landmark->index, name))
            return 0;
    return refuse_name(document, name, err);
}

/* Which clusters are the largest and the smallest depends on the fit, but two are neighbours. */
static bool are_neighbours(const struct model *model, struct landmark a, struct landmark b)
{
    if (a.kind == LANDMARK_CENTRE && b.kind == LANDMARK_CENTRE)
        return a.index + 1 == b.index || b.index + 1 == a.index;
    return model->cluster_count == 2 && a.kind != b.kind && a.kind != LANDMARK_CENTRE &&
           b.kind != LANDMARK_CENTRE;
}

int landmark_find(const struct document *model, const char *name, const char *other,
                  struct landmark *landmark, struct error *err)
{
    const struct model *spec = model->spec;
    if (spec->method != MODEL_KMEANS)
        return error_set(err, ERROR_INVALID,
                         "the model \"%s\" is a regression, which has no clusters: take its stream "
                         "as the input",
                         model->name);
    if (find_centre(model, name, landmark, err) < 0)
        return -1;
    if (!other)
        return 0;
    struct landmark second;
    if (find_centre(model, other, &second, err) < 0)
        return -1;
    if (!are_neighbours(spec, *landmark, second))
        return error_set(err, ERROR_INVALID,
                         "a boundary lies between two clusters that are always next to each other, "
                         "and \"%s\" and \"%s\" of the model \"%s\" are not",
                         name, other, model->name);
    *landmark = (struct landmark){LANDMARK_BOUNDARY, MIN(landmark->index, second.index)};
    return 0;
}

/* Of equals, the largest is the highest and the smallest is the lowest. */
static size_t index_of(const struct learnt_group *group, struct landmark landmark)
{
    if (landmark.kind != LANDMARK_LARGEST && landmark.kind != LANDMARK_SMALLEST)
        return landmark.index;
    size_t best = 0;
    for (size_t i = 1; i < group->count; i++)
        if ((group->sizes[i] >= group->sizes[best]) == (landmark.kind == LANDMARK_LARGEST))
            best = i;
    return best;
}

bool fit_locate(const struct document *fit, struct landmark landmark, struct slice device,
                int64_t ts, double *value)
{
    const struct learnt_group *group = learnt_choose(fit->spec, device, ts);
    if (!group)
        return false;
    size_t index = index_of(group, landmark);
    bool is_boundary = landmark.kind == LANDMARK_BOUNDARY;
    if (index + is_boundary >= group->count || group->sizes[index] == 0)
        return false;
    *value = is_boundary ? kmeans_boundary(group->numbers, index) : group->numbers[index];
    return true;
}
