/* Which counts a topic's messages concern, worked out once for as long as the counts stay. */
#include "broker/headcount/parts.h"

#define AUDIENCE_BYTES_MAX (16 * MIB)
#define AUDIENCE_OVERHEAD 128

void audience_forget_all(struct headcount *headcount)
{
    map_clear(&headcount->audiences);
    headcount->audience_bytes = 0;
    headcount->generation++;
}

void audience_add_count(struct count *count)
{
    const struct topic_filters *filters = &count->question->topics.included;
    count->entries = memory_new(filters->count + 1, sizeof(struct topic_entry *));
    for (size_t i = 0; i < filters->count; i++)
        count->entries[i] =
            topic_tree_add(count->headcount->tree, slice_of(filters->each[i]), count);
    audience_forget_all(count->headcount);
}

void audience_remove_count(struct count *count)
{
    for (struct topic_entry **each = count->entries; *each; each++)
        topic_tree_remove(*each);
    free(count->entries);
    audience_forget_all(count->headcount);
}

static void add_found(void *context, void *count)
{
    struct counts *found = context;
    ARRAY_PUSH(found->each, found->count, found->capacity, count);
}

static int compare_counts(const void *first, const void *second)
{
    const struct count *a = *(struct count *const *)first;
    const struct count *b = *(struct count *const *)second;
    return a->metric != b->metric ? COMPARE(a->metric, b->metric) : COMPARE(a->place, b->place);
}

/* Two of a count's filters may match one topic, and the tree knows nothing of exclusions. */
static void sift(struct counts *found, struct slice topic)
{
    if (found->count > 1)
        qsort(found->each, found->count, sizeof(struct count *), compare_counts);
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        struct count *count = found->each[i];
        if ((kept == 0 || found->each[kept - 1] != count) &&
            topic_set_overlaps(&count->question->topics, topic))
            found->each[kept++] = count;
    }
    found->count = kept;
}

const struct audience *audience_find(struct headcount *headcount, struct slice topic)
{
    struct counts *found = &headcount->found;
    found->count = 0;
    topic_tree_match(headcount->tree, topic, add_found, found);
    sift(found, topic);
    if (found->count == 0)
        return NULL;
    struct slice key = {(const char *)found->each, found->count * sizeof(struct count *)};
    struct audience *audience = map_find(&headcount->audiences, key);
    if (audience)
        return audience;
    if (headcount->audience_bytes > AUDIENCE_BYTES_MAX)
        audience_forget_all(headcount);
    headcount->audience_bytes += AUDIENCE_OVERHEAD + 2 * key.length;
    audience = map_add(&headcount->audiences, key, sizeof *audience + key.length);
    for (size_t i = 0; i < found->count; i++) {
        struct count *count = found->each[i];
        audience->each[audience->count++] = count;
        audience->publishing += count->metric != METRIC_DELIVERY_RATE;
        audience->has_conditions |= count->criterion != NULL;
    }
    return audience;
}
