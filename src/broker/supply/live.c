#include "broker/supply/live.h"

#include "base/memory.h"
#include "broker/supply/notice.h"
#include "broker/supply/press.h"

#include <pthread.h>

/* Refining waits while more than this is on offer. */
#define OFFERED_BYTES_MAX (4 * MIB)
#define HANDOVER_BYTES MIB

struct live_readings {
    struct supplier_options options;
    atomic_bool wants_streams, wants_feeds;
    struct buffer taken; /* the event loop's */

    /* The refinery's. */
    struct sequence sequence;
    struct notice notice;
    struct buffer packed;
    struct readership readership;
    struct snapshot *documents;
    uint64_t shares_version; /* of the shelf from which the press got its shares */
    int64_t next_change;     /* of those, by the clock */
    struct press press;
    struct edition **editions; /* the first of each stream that is being tapped */
    size_t editions_capacity;

    pthread_mutex_t lock; /* over what follows */
    pthread_cond_t room;
    struct buffer offered;
    struct readership next_readership;
    bool has_next_readership;
};

static bool is_wanted(const struct live_readings *live)
{
    return live->wants_streams || live->wants_feeds;
}

static void hand_over(struct live_readings *live)
{
    pthread_mutex_lock(&live->lock);
    while (is_wanted(live) && live->offered.length > OFFERED_BYTES_MAX)
        pthread_cond_wait(&live->room, &live->lock);
    if (is_wanted(live))
        buffer_append_slice(&live->offered, buffer_slice(&live->packed));
    pthread_mutex_unlock(&live->lock);
    live->packed.length = 0;
    live->options.wake(live->options.context);
}

static bool adopt_readership(struct live_readings *live)
{
    pthread_mutex_lock(&live->lock);
    bool is_new = live->has_next_readership;
    struct readership former = is_new ? live->readership : (struct readership){0};
    if (is_new)
        live->readership = live->next_readership;
    live->next_readership = (struct readership){0};
    live->has_next_readership = false;
    pthread_mutex_unlock(&live->lock);
    readership_free(&former);
    return is_new;
}

/* It reads the catalogue itself, so a reading that follows an agreement is in that feed even if the
 * broker has yet to hear of it. */
static void choose_shares(struct live_readings *live)
{
    bool is_new = adopt_readership(live);
    catalog_refresh(live->options.catalog, &live->documents);
    uint64_t version = snapshot_shelf(live->documents, &share_kind)->version;
    int64_t now = clock_now();
    if (!is_new && version == live->shares_version && now < live->next_change)
        return;
    struct share_list shares = {0};
    live->shares_version = version;
    live->next_change = readership_select(&live->readership, live->documents, now, false, &shares);
    press_set_shares(&live->press, &shares);
    share_list_free(&shares);
}

static void line_up(struct live_readings *live, const struct stream_readings *streams, size_t count,
                    bool wants_streams)
{
    live->editions =
        memory_grow(live->editions, &live->editions_capacity, count, sizeof(struct edition *));
    live->sequence.count = 0;
    for (size_t i = 0; i < count; i++) {
        live->editions[i] = press_find(&live->press, streams[i].stream->id);
        press_open(live->editions[i], streams[i].schema);
        if (wants_streams || live->editions[i])
            sequence_add(&live->sequence, streams[i].batch, 0, i);
    }
    sequence_sort(&live->sequence);
}

static void tap(void *context, const struct stream_readings *streams, size_t count)
{
    struct live_readings *live = context;
    if (!is_wanted(live))
        return;
    bool wants_streams = live->wants_streams;
    choose_shares(live);
    line_up(live, streams, count, wants_streams);
    for (size_t i = 0; i < live->sequence.count; i++) {
        const struct sequence_entry *each = &live->sequence.entries[i];
        if (live->packed.length >= HANDOVER_BYTES && each->position != each[-1].position)
            hand_over(live);
        if (wants_streams) {
            notice_address(&live->notice, &streams[each->source], each->row);
            notice_pack(&live->notice, &streams[each->source], each->row, &live->packed);
        }
        press_reading(&live->press, live->editions[each->source], live->sequence.entries,
                      live->sequence.count, i, &live->packed);
    }
    if (live->packed.length > 0)
        hand_over(live);
}

struct live_readings *live_readings_start(const struct supplier_options *options,
                                          _Atomic uint64_t *renderings)
{
    struct live_readings *live = memory_new(1, sizeof *live);
    live->options = *options;
    live->press.renderings = renderings;
    pthread_mutex_init(&live->lock, NULL);
    pthread_cond_init(&live->room, NULL);
    refinery_set_tap(options->refinery, tap, live);
    return live;
}

void live_readings_stop(struct live_readings *live)
{
    live_readings_want(live, false);
    live_readings_set_readership(live, &(struct readership){0});
    refinery_set_tap(live->options.refinery, NULL, NULL);
    readership_free(&live->readership);
    snapshot_release(live->documents);
    press_free(&live->press);
    free(live->editions);
    buffer_free(&live->taken);
    buffer_free(&live->packed);
    buffer_free(&live->offered);
    sequence_free(&live->sequence);
    notice_free(&live->notice);
    free(live);
}

void live_readings_want(struct live_readings *live, bool wants_streams)
{
    if (live->wants_streams == wants_streams)
        return;
    pthread_mutex_lock(&live->lock);
    live->wants_streams = wants_streams;
    pthread_cond_signal(&live->room);
    pthread_mutex_unlock(&live->lock);
}

void live_readings_set_readership(struct live_readings *live, struct readership *readership)
{
    pthread_mutex_lock(&live->lock);
    readership_free(&live->next_readership);
    live->next_readership = *readership;
    live->has_next_readership = true;
    live->wants_feeds = map_count(&readership->parties) > 0;
    pthread_cond_signal(&live->room);
    pthread_mutex_unlock(&live->lock);
    *readership = (struct readership){0};
}

struct slice live_readings_take(struct live_readings *live)
{
    pthread_mutex_lock(&live->lock);
    struct buffer offered = live->offered;
    live->offered = live->taken;
    live->offered.length = 0;
    live->taken = offered;
    pthread_cond_signal(&live->room);
    pthread_mutex_unlock(&live->lock);
    return buffer_slice(&live->taken);
}
