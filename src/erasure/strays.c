#include "erasure/strays.h"

#include "base/memory.h"
#include "lake/readback.h"
#include "mqtt/topic.h"
#include "refine/stream.h"

struct hunt {
    const struct footprint *footprint;
    const struct document *automatic;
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

static void consider(struct hunt *hunt, struct slice stray)
{
    /* An automatic stream's topic ends in the # that stands for its device. */
    hunt->topic.length = 0;
    buffer_append_text(&hunt->topic, stream_filter(hunt->automatic));
    hunt->topic.length--;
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

static void consider_rows(void *context, const struct batch *rows)
{
    struct slice last = SLICE("");
    for (size_t row = 0; row < rows->rows; row++) {
        struct slice device = batch_text(rows, READING_DEVICE, row);
        if (!slice_equal(device, last))
            consider(context, last = device);
    }
}

static int search(struct hunt *hunt, struct lake *lake, struct error *err)
{
    bool is_worth_it = false;
    for (size_t i = 0; i < hunt->footprint->count; i++)
        is_worth_it |= may_have_strayed(hunt->footprint->parts[i].stream, hunt->automatic);
    struct lake_snapshot latest;
    if (!is_worth_it ||
        !lake_snapshot_tier(lake, hunt->automatic->name, hunt->automatic->id, TIER_LATEST, &latest))
        return 0;
    struct lake_reader reader = {.directory = lake_directory(lake)};
    bool *columns = lake_first_columns(latest.schema, READING_DEVICE + 1);
    struct readback readback = {.wanted_columns = columns, .visit = consider_rows, .context = hunt};
    int result = lake_read_all(&reader, &latest, &readback, err);
    free(columns);
    lake_reader_close(&reader);
    lake_snapshot_free(&latest);
    buffer_free(&hunt->topic);
    buffer_free(&hunt->device);
    return result;
}

/* A tenancy may name the automatic stream itself. */
static void add_part(struct footprint *footprint, const struct document *stream,
                     struct grants_draft *draft)
{
    size_t index = 0;
    while (index < footprint->count && footprint->parts[index].stream->id != stream->id)
        index++;
    if (index == footprint->count) {
        footprint->parts =
            memory_resize(footprint->parts, ++footprint->count, sizeof *footprint->parts);
        footprint->parts[index] = (struct footprint_part){.stream = document_retain(stream)};
    }
    struct grants *known = footprint->parts[index].readings;
    for (size_t i = 0; known && i < grants_device_count(known); i++)
        add_grants(draft, grants_device_name(known, i), grants_device_list(known, i));
    footprint->parts[index].readings = grants_make(draft);
    grants_release(known);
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
        if (hunt.found.count > 0)
            add_part(footprint, hunt.automatic, &hunt.found);
    }
    return result;
}
