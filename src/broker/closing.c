/* The buckets of coarse feeds. They are in no log: a bucket's position is the time at which it
 * closes, so a lane's place among them needs no record, and means the same after any downtime.
 *
 * Each minute those that have just closed are fetched for all who are listening, and announced as
 * readings are. It is done a view at a time, so that only one view's are in memory. */
#include "base/clock.h"
#include "broker/internal.h"

#define ANNOUNCEMENT_BYTES MIB

log_position closing_horizon(const struct broker *broker)
{
    int64_t minute = bucket_start(TIER_MINUTE, NULL, broker->wall - FETCH_BUCKET_GRACE);
    return LOG_AFTER(fetch_position_at(minute));
}

/* After a stall or a leap of the clock. Several closings, a view at a time, would reach a lane out
 * of order, so each lane fetches them for itself. */
static void skip_to(struct feeds *feeds, log_position end)
{
    for (struct subscription *each = feeds->attended; each; each = each->next_attending) {
        struct lane *lane = &each->inbox->lanes[FETCH_BUCKETS];
        lane_rewind(lane, lane_cursor(lane));
        catch_up_consider(lane);
    }
    feeds->buckets_end = end;
}

static const struct view *view_of(const struct document *share)
{
    return ((const struct share *)share->spec)->view;
}

static void begin_closing(struct broker *broker, log_position horizon)
{
    struct feeds *feeds = &broker->feeds;
    struct readership readership = {0};
    struct share_list shares = {0};
    broker_readership(broker, &readership);
    readership_select(&readership, broker->snapshot, broker->wall, true, &shares);
    if (shares.count > 0 && feeds->buckets_end < horizon - MINUTE)
        skip_to(feeds, horizon - MINUTE);
    int64_t minute = fetch_time_at(horizon - 1);
    for (size_t i = 0; i < shares.count; i++) {
        const struct view *view = view_of(shares.shares[i]);
        if (bucket_start(view->resolution, view->zone, minute) == minute)
            share_list_add(&feeds->unannounced, shares.shares[i]);
    }
    if (feeds->unannounced.count == 0)
        feeds->buckets_end = horizon;
    share_list_free(&shares);
    readership_free(&readership);
}

/* Moves those that have the same view as the first. */
static void take_one_view(struct share_list *from, struct share_list *to)
{
    uint64_t identity = view_of(from->shares[0])->identity;
    struct share_list rest = {0};
    for (size_t i = 0; i < from->count; i++)
        share_list_add(view_of(from->shares[i])->identity == identity ? to : &rest,
                       from->shares[i]);
    share_list_free(from);
    *from = rest;
}

struct fetch *closing_next_fetch(struct broker *broker)
{
    struct feeds *feeds = &broker->feeds;
    log_position horizon = closing_horizon(broker);
    if (!feeds->closing && feeds->unannounced.count == 0 && horizon > feeds->buckets_end)
        begin_closing(broker, horizon);
    if (feeds->closing || feeds->unannounced.count == 0)
        return NULL;
    feeds->closing = memory_new(1, sizeof *feeds->closing);
    *feeds->closing = (struct fetch){.kind = FETCH_BUCKETS,
                                     .bytes_max = ANNOUNCEMENT_BYTES,
                                     .from = feeds->buckets_end,
                                     .until = feeds->buckets_end + MINUTE};
    take_one_view(&feeds->unannounced, &feeds->closing->shares);
    buffer_append_sized(&feeds->closing->filters, SLICE(SHARE_FEED_PREFIX "#"));
    broker->from_lake.fetches++;
    return feeds->closing;
}

/* It asked for one position, so an answer that is not complete is empty. */
void closing_announce(struct broker *broker, const struct fetch *fetch)
{
    struct feeds *feeds = &broker->feeds;
    struct reader reader = {.rest = buffer_slice(&fetch->records)};
    for (struct log_record bucket; log_record_unpack(&reader, &bucket);)
        deliver(route_of_message(broker, &bucket), &bucket);
    for (size_t i = 0; !fetch->is_complete && i < fetch->shares.count; i++)
        share_list_add(&feeds->unannounced, fetch->shares.shares[i]);
    if (feeds->unannounced.count == 0)
        feeds->buckets_end = fetch->until;
}
