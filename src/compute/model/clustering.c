/* k-means for each group of a dataset that has enough rows. */
#include "base/memory.h"
#include "compute/model/kmeans.h"
#include "compute/model/learnt.h"
#include "compute/model/lesson.h"

_Static_assert(MODEL_CLUSTERS_MAX <= KMEANS_CLUSTERS_MAX, "every model can be fitted");
_Static_assert(MODEL_CLUSTERS_MAX <= LEARNT_NUMBERS_MAX, "and stored");

struct point {
    int64_t slot;
    double value;
};

struct clustering {
    const struct lesson *lesson;
    /* Room for the whole dataset. */
    struct point *points;
    double *values;
};

static int compare_slots(const void *a, const void *b)
{
    return COMPARE(((const struct point *)a)->slot, ((const struct point *)b)->slot);
}

/* Each group starts from the same seed, so that other groups do not change it. */
static int learn_group(const struct clustering *clustering, struct learnt_group group,
                       const struct point *points, struct error *err)
{
    const struct model *model = clustering->lesson->model;
    bool is_last_resort = group.device.length == 0 && group.slot == LEARNT_ALL_DAY;
    if (group.rows < model->rows_min && !is_last_resort)
        return 0;
    for (size_t i = 0; i < group.rows; i++)
        clustering->values[i] = points[i].value;
    struct clusters clusters;
    group.count = model->cluster_count;
    if (!kmeans_fit(clustering->values, group.rows, group.count, model->seed, &clusters))
        return 0;
    memcpy(group.numbers, clusters.centres, sizeof clusters.centres);
    memcpy(group.sizes, clusters.sizes, sizeof clusters.sizes);
    return learnt_add_group(clustering->lesson->body, &group, err);
}

/* For the whole day, and for each slot. */
static int learn_day(const struct clustering *clustering, struct slice device,
                     const struct dataset_row *rows, size_t count, struct error *err)
{
    const struct model *model = clustering->lesson->model;
    struct point *points = clustering->points;
    for (size_t i = 0; i < count; i++)
        points[i] = (struct point){
            model->slot ? model_time_of_day(model->zone, rows[i].ts) / model->slot : 0,
            rows[i].value};
    struct learnt_group group = {device, LEARNT_ALL_DAY, .rows = count};
    int result = learn_group(clustering, group, points, err);
    if (!model->slot)
        return result;
    qsort(points, count, sizeof *points, compare_slots);
    for (size_t first = 0; result == 0 && first < count; first += group.rows) {
        group.slot = points[first].slot;
        for (group.rows = 1;
             first + group.rows < count && points[first + group.rows].slot == group.slot;)
            group.rows++;
        result = learn_group(clustering, group, points + first, err);
    }
    return result;
}

static int learn_all(const struct clustering *clustering, struct error *err)
{
    const struct lesson *lesson = clustering->lesson;
    const struct dataset *dataset = lesson->dataset;
    if (lesson->may_pool &&
        learn_day(clustering, SLICE(""), dataset->rows, dataset->count, err) < 0)
        return -1;
    for (size_t first = 0, count; lesson->model->is_per_device && first < dataset->count;
         first += count) {
        count = dataset_run(dataset, first);
        if (learn_day(clustering, dataset->rows[first].device, dataset->rows + first, count, err) <
            0)
            return -1;
    }
    return 0;
}

static int refuse_too_few(const struct lesson *lesson, struct error *err)
{
    const struct model *model = lesson->model;
    if (lesson->may_pool)
        return error_set(err, ERROR_INVALID, "the query gives fewer than %zu distinct values",
                         model->cluster_count);
    return error_set(err, ERROR_INVALID,
                     "no device has %zu rows (\"min_rows\") with %zu distinct values, and personal "
                     "readings are not pooled",
                     model->rows_min, model->cluster_count);
}

int clustering_learn(const struct lesson *lesson, struct error *err)
{
    const struct model *model = lesson->model;
    size_t count = lesson->dataset->count;
    struct clustering clustering = {lesson, memory_new(count, sizeof(struct point)),
                                    memory_new(count, sizeof(double))};
    int result = learn_all(&clustering, err);
    free(clustering.points);
    free(clustering.values);
    if (result == 0 && json_array_size(keys_get(lesson->body, "groups")) == 0)
        return refuse_too_few(lesson, err);
    if (model->slot)
        json_object_update_new(lesson->body, json_pack("{sIss*}", "slot", (json_int_t)model->slot,
                                                       "zone", model->zone_name));
    return result;
}
