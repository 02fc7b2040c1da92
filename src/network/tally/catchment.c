#include "network/tally/catchment.h"

#include "access/rights.h"
#include "access/share.h"
#include "base/clock.h"
#include "base/memory.h"
#include "broker/readership.h"
#include "mqtt/topic.h"
#include "reading/render.h"
#include "refine/row.h"

static bool covers(const struct topic_set *topics, struct buffer *filter)
{
    char *text = (char *)buffer_text(filter);
    return !topic_filter_problem(buffer_slice(filter)) &&
           topic_set_covers(topics, &(struct topic_set){.included = {&text, 1, 1}});
}

/* What stands before the device in a topic of the hub's. */
static void write_prefix(const struct catchment *catchment, struct buffer *out)
{
    if (catchment->share)
        readership_write_prefix(out, catchment->share->spec);
    else
        render_stream_topic(out, catchment->stream->name, SLICE(""));
}

static bool reaches(struct catchment *catchment, const struct topic_set *topics)
{
    struct buffer filter = {0};
    if (catchment->is_ordinary) {
        buffer_append_text(&filter, stream_filter(catchment->stream));
    } else {
        write_prefix(catchment, &filter);
        buffer_append_text(&filter, "+/#");
    }
    bool overlaps = topic_set_overlaps(topics, buffer_slice(&filter));
    catchment->is_whole = overlaps && covers(topics, &filter);
    buffer_free(&filter);
    return overlaps;
}

static void visit_shares(const struct snapshot *snapshot, const struct question *question,
                         int64_t now, catchment_visit *visit, void *context)
{
    const struct shelf *shares = snapshot_shelf(snapshot, &share_kind);
    for (size_t i = 0; i < shares->count; i++) {
        const struct view *view = share_view_for(shares->documents[i], question->party, now);
        if (!view || view->resolution != TIER_RAW)
            continue;
        struct catchment catchment = {snapshot_find(snapshot, &stream_kind, view->stream_name),
                                      shares->documents[i], .view = view};
        if (catchment.stream && catchment.stream->id == view->stream &&
            reaches(&catchment, &question->topics))
            visit(context, &catchment);
    }
}

void catchment_each(const struct snapshot *snapshot, const struct question *question, int64_t now,
                    catchment_visit *visit, void *context)
{
    if (topic_set_is_empty(&question->topics))
        return;
    struct slice first = slice_of(question->topics.included.each[0]);
    if (slice_starts_with(first, SLICE(SHARE_FEED_PREFIX))) {
        visit_shares(snapshot, question, now, visit, context);
        return;
    }
    bool is_ordinary = !slice_starts_with(first, SLICE(RENDER_STREAM_PREFIX));
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    for (size_t i = 0; i < streams->count; i++) {
        struct catchment catchment = {streams->documents[i], .is_ordinary = is_ordinary};
        if (rights_may_see(question->party, catchment.stream) &&
            (!is_ordinary || stream_filter(catchment.stream)) &&
            reaches(&catchment, &question->topics))
            visit(context, &catchment);
    }
}

int64_t catchment_next_change(const struct snapshot *snapshot, int64_t now)
{
    int64_t next = NEVER;
    const struct shelf *shares = snapshot_shelf(snapshot, &share_kind);
    for (size_t i = 0; i < shares->count; i++) {
        const struct share *share = shares->documents[i]->spec;
        if (share->starts > now)
            next = MIN(next, share->starts);
        if (share->ends > now)
            next = MIN(next, share->ends);
    }
    return next;
}

bool catchment_has(const struct catchment *catchment, const struct topic_set *topics,
                   struct slice device, struct buffer *scratch)
{
    if (catchment->is_whole)
        return true;
    scratch->length = 0;
    if (!catchment->is_ordinary) {
        write_prefix(catchment, scratch);
        render_device_levels(scratch, device);
        return covers(topics, scratch);
    }
    const struct stream_spec *spec = catchment->stream->spec;
    if (spec->device_from || slice_contains(device, '+') || slice_contains(device, '#'))
        return false;
    /* That is also the name of the device of a topic that names none. */
    bool is_nameless = slice_is(device, ROW_DEFAULT_DEVICE) &&
                       stream_spec_topics(spec, (struct slice){0}, scratch);
    return (is_nameless || stream_spec_topics(spec, device, scratch)) && covers(topics, scratch);
}

/* Each filter is tried as the topic of a device, wildcards and all. */
bool catchment_may_have_any(const struct catchment *catchment, const struct topic_set *topics)
{
    const struct stream_spec *spec = catchment->stream->spec;
    struct buffer common = {0};
    struct buffer device = {0};
    struct buffer whole = {0};
    bool may = catchment->is_whole || !catchment->is_ordinary;
    for (size_t i = 0; !may && !spec->device_from && i < topics->included.count; i++) {
        struct slice filter = slice_of(topics->included.each[i]);
        if (!topic_filters_intersect(filter, slice_of(spec->filter), &common))
            continue;
        device.length = 0;
        stream_spec_device(spec, buffer_slice(&common), &device);
        may = stream_spec_topics(spec, device.length ? buffer_slice(&device) : (struct slice){0},
                                 &whole) &&
              topic_filter_covers(filter, buffer_slice(&whole));
    }
    buffer_free(&common);
    buffer_free(&device);
    buffer_free(&whole);
    return may;
}
