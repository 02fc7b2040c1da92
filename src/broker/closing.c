/* The buckets of coarse feeds. They are in no log: a bucket's position is the time at which it
 * closes, so a lane's place among them needs no record, and means the same after any downtime.
 *
 * Each minute one fetch, for all who are listening, brings those that have just closed. They are
 * then announced as readings are. */
#include "base/clock.h"
#include "broker/internal.h"

#define ANNOUNCEMENT_BYTES MIB

log_position closing_horizon(const struct broker *broker)
{
    int64_t minute = bucket_start(TIER_MINUTE, NULL, broker->wall - FETCH_BUCKET_GRACE);
    return LOG_AFTER(fetch_position_at(minute));
}

struct fetch *closing_next_fetch(struct broker *broker)
{
    struct feeds *feeds = &broker->feeds;
    log_position horizon = closing_horizon(broker);
    if (feeds->closing || horizon <= feeds->buckets_end)
        return NULL;
    struct readership readership = {0};
    struct share_list shares = {0};
    broker_readership(broker, &readership);
    readership_select(&readership, broker->snapshot, broker->wall, true, &shares);
    readership_free(&readership);
    if (shares.count == 0) {
        feeds->buckets_end = horizon;
        return NULL;
    }
    feeds->closing = memory_new(1, sizeof *feeds->closing);
    *feeds->closing = (struct fetch){.kind = FETCH_BUCKETS,
                                     .bytes_max = ANNOUNCEMENT_BYTES,
                                     .from = feeds->buckets_end,
                                     .until = horizon,
                                     .shares = shares};
    buffer_append_sized(&feeds->closing->filters, SLICE(SHARE_FEED_PREFIX "#"));
    broker->from_lake.fetches++;
    return feeds->closing;
}

void closing_announce(struct broker *broker, const struct fetch *fetch)
{
    struct reader reader = {.rest = buffer_slice(&fetch->records)};
    for (struct log_record bucket; log_record_unpack(&reader, &bucket);)
        deliver(route_of_message(broker, &bucket), &bucket);
    broker->feeds.buckets_end = fetch->end;
}
