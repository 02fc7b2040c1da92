#include "erasure/strays.h"

#include "erasure/column.h"
#include "mqtt/topic.h"
#include "refine/stream.h"

struct hunt {
    const struct footprint *footprint;
    const struct document *automatic;
    struct slice prefix; /* its topic, without the # that stands for its device */
    struct buffer topic, device;
    struct grants_draft found;
};

static bool may_have_strayed(const struct document *stream, const struct document *automatic)
{
    const struct stream_spec *spec = stream->spec;
    return !stream->automatic && stream->owner == automatic->owner && spec->filter &&
           !spec->device_from &&
           topic_filters_overlap(slice_of(spec->filter), slice_of(stream_filter(automatic)));
}

static void add_grants(struct grants_draft *draft, struct slice device, struct grant_list list)
{
    for (size_t i = 0; i < list.count; i++)
        grants_draft_add(draft, device, list.each[i]);
}

static void consider(void *context, struct slice stray)
{
    struct hunt *hunt = context;
    hunt->topic.length = 0;
    buffer_append_slice(&hunt->topic, hunt->prefix);
    buffer_append_slice(&hunt->topic, stray);
    struct slice topic = buffer_slice(&hunt->topic);
    for (size_t i = 0; i < hunt->footprint->count; i++) {
        const struct footprint_part *part = &hunt->footprint->parts[i];
        if (!may_have_strayed(part->stream, hunt->automatic) ||
            !topic_matches(slice_of(stream_filter(part->stream)), topic))
            continue;
        hunt->device.length = 0;
        stream_spec_device(part->stream->spec, topic, &hunt->device);
        add_grants(&hunt->found, stray, grants_find(part->readings, buffer_slice(&hunt->device)));
    }
}

/* A device may have sent nothing that could be stored. */
static void consider_topic(void *context, struct slice topic)
{
    struct hunt *hunt = context;
    if (slice_starts_with(topic, hunt->prefix))
        consider(hunt, slice_after(topic, hunt->prefix.length));
}

static int search(struct hunt *hunt, struct lake *lake, struct error *err)
{
    bool is_worth_it = false;
    for (size_t i = 0; i < hunt->footprint->count; i++)
        is_worth_it |= may_have_strayed(hunt->footprint->parts[i].stream, hunt->automatic);
    if (!is_worth_it)
        return 0;
    hunt->prefix = slice_of(stream_filter(hunt->automatic));
    hunt->prefix.length--;
    int result = column_each_device(lake, hunt->automatic, consider, hunt, err);
    if (result == 0)
        result = column_each_rejected_topic(lake, hunt->automatic, consider_topic, hunt, err);
    buffer_free(&hunt->topic);
    buffer_free(&hunt->device);
    return result;
}

int strays_add(struct footprint *footprint, const struct snapshot *snapshot, struct lake *lake,
               struct error *err)
{
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    int result = 0;
    for (size_t i = 0; result == 0 && i < streams->count; i++) {
        struct hunt hunt = {footprint, .automatic = streams->documents[i]};
        if (hunt.automatic->automatic && stream_filter(hunt.automatic))
            result = search(&hunt, lake, err);
        if (hunt.found.count == 0)
            continue;
        struct grants *found = grants_make(&hunt.found);
        footprint_add(footprint, snapshot, hunt.automatic, found);
        grants_release(found);
    }
    return result;
}
