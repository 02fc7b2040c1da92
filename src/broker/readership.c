#include "broker/readership.h"

#include "access/party.h"
#include "base/clock.h"
#include "base/memory.h"
#include "mqtt/topic.h"

/* What one party listens to. */
struct interest {
    bool wants_all;
    struct map contracts;
};

void share_list_add(struct share_list *list, const struct document *share)
{
    ARRAY_PUSH(list->shares, list->count, list->capacity, document_retain(share));
}

void share_list_free(struct share_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        document_release(list->shares[i]);
    free(list->shares);
    *list = (struct share_list){0};
}

void readership_write_prefix(struct buffer *out, const struct share *share)
{
    buffer_append_text(out, SHARE_FEED_PREFIX);
    buffer_append_text(out, share->contract);
    buffer_append_byte(out, '/');
    if (share->is_one_of_several) {
        buffer_append_text(out, share->view->stream_name);
        buffer_append_byte(out, '/');
    }
}

bool readership_is_feed_filter(struct slice filter)
{
    return topic_is_reserved(filter) && topic_filters_overlap(filter, SLICE(SHARE_FEED_PREFIX "#"));
}

struct slice readership_contract_of(struct slice filter)
{
    struct slice level = {0};
    for (int i = 0; i < 3; i++)
        if (!slice_split(&filter, '/', &level))
            return SLICE("");
    return slice_is(level, "+") || slice_is(level, "#") ? SLICE("") : level;
}

int64_t readership_next_change(const struct share *share, int64_t now)
{
    if (!share->view || now >= share->ends)
        return NEVER;
    return now < share->starts ? share->starts : share->ends;
}

void readership_add(struct readership *readership, uint64_t party, struct slice filter)
{
    struct interest *interest = map_find(&readership->parties, MAP_KEY(party));
    if (!interest)
        interest = map_add(&readership->parties, MAP_KEY(party), sizeof *interest);
    struct slice contract = readership_contract_of(filter);
    if (contract.length == 0)
        interest->wants_all = true;
    else if (!map_find(&interest->contracts, contract))
        map_add(&interest->contracts, contract, 0);
}

void readership_free(struct readership *readership)
{
    for (struct interest *each = map_first(&readership->parties); each; each = map_next(each))
        map_clear(&each->contracts);
    map_clear(&readership->parties);
}

static bool listens(const struct readership *readership, uint64_t party, const struct share *share)
{
    const struct interest *interest = map_find(&readership->parties, MAP_KEY(party));
    return interest &&
           (interest->wants_all || map_find(&interest->contracts, slice_of(share->contract)));
}

int64_t readership_select(const struct readership *readership, const struct snapshot *snapshot,
                          int64_t now, bool are_coarse, struct share_list *out)
{
    const struct shelf *shelf = snapshot_shelf(snapshot, &share_kind);
    int64_t next_change = NEVER;
    for (size_t i = 0; map_count(&readership->parties) > 0 && i < shelf->count; i++) {
        const struct share *share = shelf->documents[i]->spec;
        if (!share->view || (share->view->resolution != TIER_RAW) != are_coarse ||
            !(listens(readership, share->consumer, share) ||
              listens(readership, PARTY_ADMIN_ID, share)))
            continue;
        next_change = MIN(next_change, readership_next_change(share, now));
        if (share_view_for(shelf->documents[i], share->consumer, now))
            share_list_add(out, shelf->documents[i]);
    }
    return next_change;
}
