#include "network/watch/summary.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>

/* So that a survey's answer fits into a packet. */
#define PARTS_BYTES_MAX (2 * MIB)

void hub_list_add(struct hub_list *list, uint64_t id)
{
    ARRAY_PUSH(list->ids, list->count, list->capacity, id);
}

void hub_list_add_all(struct hub_list *list, const struct hub_list *others)
{
    for (size_t i = 0; i < others->count; i++)
        hub_list_add(list, others->ids[i]);
}

bool hub_list_has(const struct hub_list *list, uint64_t id)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->ids[i] == id)
            return true;
    return false;
}

bool hub_list_equal(const struct hub_list *a, const struct hub_list *b)
{
    return a->count == b->count &&
           (a->count == 0 || memcmp(a->ids, b->ids, a->count * sizeof *a->ids) == 0);
}

void hub_list_free(struct hub_list *list)
{
    free(list->ids);
    *list = (struct hub_list){0};
}

void coverage_add(struct coverage *coverage, const struct coverage *other)
{
    hub_list_add_all(&coverage->counted, &other->counted);
    hub_list_add_all(&coverage->missing, &other->missing);
    coverage->is_partial |= other->is_partial;
    if (coverage->parts && other->parts)
        json_array_extend(coverage->parts, other->parts);
}

static int compare_ids(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first;
    uint64_t b = *(const uint64_t *)second;
    return COMPARE(a, b);
}

/* Says whether it was too long. */
static bool order(struct hub_list *list)
{
    bool is_too_long = list->count > SUMMARY_HUBS_MAX;
    if (list->count > 1)
        qsort(list->ids, list->count, sizeof *list->ids, compare_ids);
    list->count = MIN(list->count, SUMMARY_HUBS_MAX);
    return is_too_long;
}

static bool trim_parts(json_t *parts)
{
    size_t bytes = 0;
    size_t count = 0;
    while (count < json_array_size(parts) &&
           (bytes += json_dumpb(json_array_get(parts, count), NULL, 0, JSON_COMPACT)) <=
               PARTS_BYTES_MAX)
        count++;
    bool is_too_long = count < json_array_size(parts);
    while (count < json_array_size(parts))
        json_array_remove(parts, json_array_size(parts) - 1);
    return is_too_long;
}

void coverage_settle(struct coverage *coverage)
{
    const struct hub_list *counted = &coverage->counted;
    struct hub_list *missing = &coverage->missing;
    coverage->is_partial |= order(&coverage->counted);
    coverage->is_partial |= order(missing);
    coverage->is_partial |= trim_parts(coverage->parts);
    /* One that is turning to another neighbour can be counted by both ways for a moment. */
    for (size_t i = 1; i < counted->count; i++)
        coverage->is_partial |= counted->ids[i] == counted->ids[i - 1];
    size_t count = 0;
    for (size_t i = 0; i < missing->count; i++) {
        uint64_t id = missing->ids[i];
        if ((count == 0 || missing->ids[count - 1] != id) &&
            !bsearch(&id, counted->ids, counted->count, sizeof id, compare_ids))
            missing->ids[count++] = id;
    }
    missing->count = count;
}

bool coverage_equal(const struct coverage *a, const struct coverage *b)
{
    return a->is_partial == b->is_partial && hub_list_equal(&a->counted, &b->counted) &&
           hub_list_equal(&a->missing, &b->missing);
}

void coverage_free(struct coverage *coverage)
{
    hub_list_free(&coverage->counted);
    hub_list_free(&coverage->missing);
    json_decref(coverage->parts);
    *coverage = (struct coverage){0};
}

bool metric_is_whole(enum metric metric)
{
    return metric == METRIC_PUBLISHERS || metric == METRIC_SUBSCRIBERS || metric == METRIC_COUNT;
}

bool metric_is_signed(enum metric metric)
{
    return metric == METRIC_SUM || metric == METRIC_MIN || metric == METRIC_MAX;
}

static double keep_finite(double value)
{
    return fmin(fmax(value, -DBL_MAX), DBL_MAX);
}

struct figure figure_join(enum metric metric, struct figure a, struct figure b)
{
    if (a.is_void || b.is_void)
        return a.is_void ? b : a;
    if (metric == METRIC_MIN)
        return (struct figure){false, fmin(a.low, b.low), fmin(a.high, b.high)};
    if (metric == METRIC_MAX)
        return (struct figure){false, fmax(a.low, b.low), fmax(a.high, b.high)};
    return (struct figure){false, keep_finite(a.low + b.low), keep_finite(a.high + b.high)};
}

bool figure_holds(struct figure outer, struct figure inner)
{
    if (outer.is_void || inner.is_void)
        return outer.is_void == inner.is_void;
    return outer.low <= inner.low && inner.high <= outer.high;
}

bool figure_fits(struct figure figure, double width)
{
    double rounding = 64 * DBL_EPSILON * fmax(fabs(figure.low), fabs(figure.high));
    return figure.is_void || figure.high - figure.low <= width + rounding;
}

struct figure figure_widen(enum metric metric, struct figure figure, double width)
{
    double slack = fmax(width - (figure.high - figure.low), 0);
    double below = metric_is_whole(metric) ? floor(slack / 2) : slack / 2;
    double above = metric_is_whole(metric) ? floor(slack - below) : slack / 2;
    struct figure wide = {figure.is_void, keep_finite(figure.low - below),
                          keep_finite(figure.high + above)};
    if (!metric_is_signed(metric))
        wide.low = fmax(wide.low, 0);
    /* Rounding must not make it wider than was asked. */
    for (int i = 0; i < 4 && wide.high - wide.low > width; i++) {
        wide.low = nextafter(wide.low, figure.low);
        wide.high = nextafter(wide.high, figure.high);
    }
    return wide;
}
