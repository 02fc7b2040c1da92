/* Which contracts and streams a filter could bring anything of. In doubt, it could. */
#include "access/party.h"
#include "broker/internal.h"
#include "mqtt/topic.h"
#include "reading/render.h"
#include "refine/stream.h"

#include <stdio.h>

static bool reaches_share(struct slice filter, const struct share *share)
{
    struct buffer feed = {0};
    readership_write_prefix(&feed, share);
    buffer_append_byte(&feed, '#');
    bool overlaps = topic_filters_overlap(filter, buffer_slice(&feed));
    buffer_free(&feed);
    return overlaps;
}

void reach_list_shares(const struct reach *reach, struct share_list *out)
{
    if (!readership_is_feed_filter(reach->filter))
        return;
    char *contract = slice_copy(readership_contract_of(reach->filter));
    struct shelf shelf = snapshot_range(reach->broker->snapshot, &share_kind, contract);
    for (size_t i = 0; i < shelf.count; i++) {
        const struct document *share = shelf.documents[i];
        if (share_view_for(share, reach->party, reach->broker->wall) &&
            reaches_share(reach->filter, share->spec))
            share_list_add(out, share);
    }
    free(contract);
}

/* As the refinery chooses between two that match a topic. */
static bool outranks(const struct document *stream, const struct document *other)
{
    if (stream->automatic != other->automatic)
        return other->automatic;
    return topic_compare_specificity(slice_of(stream_filter(stream)),
                                     slice_of(stream_filter(other))) > 0;
}

const struct document *reach_find_stream(const struct broker *broker, struct slice filter,
                                         uint64_t owner)
{
    const struct shelf *shelf = snapshot_shelf(broker->snapshot, &stream_kind);
    const struct document *best = NULL;
    for (size_t i = 0; i < shelf->count; i++) {
        const struct document *each = shelf->documents[i];
        if (each->owner == owner && stream_filter(each) &&
            topic_filter_covers(slice_of(stream_filter(each)), filter) &&
            (!best || outranks(each, best)))
            best = each;
    }
    return best;
}

/* Whether all that the filter matches goes to other streams than this. */
static bool is_diverted(struct reach *reach, const struct document *stream)
{
    if (!reach->is_placed) {
        reach->owner = party_covering(reach->broker->snapshot, reach->filter);
        reach->taker = reach_find_stream(reach->broker, reach->filter,
                                         reach->owner ? reach->owner->id : PARTY_ADMIN_ID);
        reach->is_placed = true;
    }
    const struct document *taker = reach->taker;
    return (reach->owner && reach->owner->id != stream->owner) ||
           (taker && taker->owner == stream->owner && outranks(taker, stream));
}

bool reach_overlaps_stream(struct slice filter, const struct document *stream)
{
    if (desk_has_topic(filter))
        return true; /* a task can have a reading of any */
    if (!topic_is_reserved(filter))
        return stream_filter(stream) &&
               topic_filters_overlap(filter, slice_of(stream_filter(stream)));
    char checked[sizeof RENDER_STREAM_PREFIX + DOCUMENT_NAME_MAX + 2];
    snprintf(checked, sizeof checked, RENDER_STREAM_PREFIX "%s/#", stream->name);
    return topic_filters_overlap(filter, slice_of(checked));
}

bool reach_has_stream(struct reach *reach, const struct document *stream)
{
    struct topic_owner owner = {stream->owner, rights_is_admin(stream->owner)};
    return rights_may_use(reach->party, owner) && reach_overlaps_stream(reach->filter, stream) &&
           (topic_is_reserved(reach->filter) || !is_diverted(reach, stream));
}

static uint64_t owner_of_named(const struct snapshot *snapshot, struct slice filter)
{
    char *name = slice_copy(readership_contract_of(filter));
    uint64_t owner = 0;
    if (slice_starts_with(filter, SLICE(RENDER_STREAM_PREFIX))) {
        const struct document *stream = snapshot_find(snapshot, &stream_kind, name);
        owner = stream ? stream->owner : 0;
    } else if (slice_starts_with(filter, SLICE(SHARE_FEED_PREFIX)) && *name) {
        struct shelf shelf = snapshot_range(snapshot, &share_kind, name);
        for (size_t i = 0; i < shelf.count; i++) {
            const struct share *share = shelf.documents[i]->spec;
            owner = strcmp(share->contract, name) == 0 ? share->provider : owner;
        }
    }
    free(name);
    return owner;
}

uint64_t reach_owner(const struct broker *broker, struct slice filter)
{
    if (topic_filter_problem(filter))
        return 0;
    if (topic_is_reserved(filter))
        return owner_of_named(broker->snapshot, filter);
    const struct document *owner = party_covering(broker->snapshot, filter);
    return owner ? owner->id : 0;
}
