#include "mqtt/topic_set.h"

#include "base/memory.h"
#include "mqtt/topic.h"

static bool any_covers(const struct topic_filters *filters, struct slice filter)
{
    for (size_t i = 0; i < filters->count; i++)
        if (topic_filter_covers(slice_of(filters->each[i]), filter))
            return true;
    return false;
}

static void remove_covered(struct topic_filters *filters, struct slice filter)
{
    size_t count = 0;
    for (size_t i = 0; i < filters->count; i++) {
        if (topic_filter_covers(filter, slice_of(filters->each[i])))
            free(filters->each[i]);
        else
            filters->each[count++] = filters->each[i];
    }
    filters->count = count;
}

/* False if there is no room. */
static bool add(struct topic_filters *filters, struct slice filter)
{
    if (any_covers(filters, filter))
        return true;
    remove_covered(filters, filter);
    if (filters->count == TOPIC_SET_FILTERS_MAX)
        return false;
    ARRAY_PUSH(filters->each, filters->count, filters->capacity, slice_copy(filter));
    return true;
}

static void free_filters(struct topic_filters *filters)
{
    for (size_t i = 0; i < filters->count; i++)
        free(filters->each[i]);
    free(filters->each);
    *filters = (struct topic_filters){0};
}

void topic_set_free(struct topic_set *set)
{
    free_filters(&set->included);
    free_filters(&set->excluded);
    set->is_cut = false;
}

void topic_set_include(struct topic_set *set, struct slice filter)
{
    set->is_cut |= !add(&set->included, filter);
}

void topic_set_exclude(struct topic_set *set, struct slice filter)
{
    remove_covered(&set->included, filter);
    if (topic_set_overlaps(set, filter) && !add(&set->excluded, filter)) {
        topic_set_free(set);
        set->is_cut = true;
    }
}

static void exclude_all(struct topic_set *set, const struct topic_filters *filters)
{
    for (size_t i = 0; i < filters->count; i++)
        topic_set_exclude(set, slice_of(filters->each[i]));
}

void topic_set_narrow(struct topic_set *set, const struct topic_set *other)
{
    struct topic_set common = {.is_cut = set->is_cut || other->is_cut};
    struct buffer filter = {0};
    for (size_t i = 0; i < set->included.count; i++)
        for (size_t j = 0; j < other->included.count; j++)
            if (topic_filters_intersect(slice_of(set->included.each[i]),
                                        slice_of(other->included.each[j]), &filter))
                topic_set_include(&common, buffer_slice(&filter));
    buffer_free(&filter);
    exclude_all(&common, &set->excluded);
    exclude_all(&common, &other->excluded);
    topic_set_free(set);
    *set = common;
}

static struct topic_filters copy_filters(const struct topic_filters *filters)
{
    struct topic_filters copy = {0};
    for (size_t i = 0; i < filters->count; i++)
        ARRAY_PUSH(copy.each, copy.count, copy.capacity, memory_copy_text(filters->each[i]));
    return copy;
}

struct topic_set topic_set_copy(const struct topic_set *set)
{
    return (struct topic_set){copy_filters(&set->included), copy_filters(&set->excluded),
                              set->is_cut};
}

bool topic_set_overlaps(const struct topic_set *set, struct slice filter)
{
    for (size_t i = 0; i < set->included.count; i++)
        if (topic_filters_overlap(slice_of(set->included.each[i]), filter))
            return !any_covers(&set->excluded, filter);
    return false;
}

bool topic_set_covers(const struct topic_set *outer, const struct topic_set *inner)
{
    for (size_t i = 0; i < inner->included.count; i++)
        if (!any_covers(&outer->included, slice_of(inner->included.each[i])))
            return false;
    for (size_t i = 0; i < outer->excluded.count; i++)
        if (topic_set_overlaps(inner, slice_of(outer->excluded.each[i])))
            return false;
    return true;
}

bool topic_set_equal(const struct topic_set *a, const struct topic_set *b)
{
    return a->is_cut == b->is_cut && topic_set_covers(a, b) && topic_set_covers(b, a);
}
