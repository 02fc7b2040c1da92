#include "broker/supply/live.h"

#include "base/memory.h"
#include "broker/supply/notice.h"

#include <pthread.h>

/* Refining waits while more than this is on offer. */
#define OFFERED_BYTES_MAX (4 * MIB)
#define HANDOVER_BYTES MIB

struct live_readings {
    struct supplier_options options;
    atomic_bool is_wanted;
    struct buffer taken; /* the event loop's */

    /* The refinery's. */
    struct sequence sequence;
    struct notice notice;
    struct buffer packed;

    pthread_mutex_t lock; /* over what follows */
    pthread_cond_t room;
    struct buffer offered;
};

static void hand_over(struct live_readings *live)
{
    pthread_mutex_lock(&live->lock);
    while (live->is_wanted && live->offered.length > OFFERED_BYTES_MAX)
        pthread_cond_wait(&live->room, &live->lock);
    if (live->is_wanted)
        buffer_append_slice(&live->offered, buffer_slice(&live->packed));
    pthread_mutex_unlock(&live->lock);
    live->packed.length = 0;
    live->options.wake(live->options.context);
}

static void tap(void *context, const struct stream_readings *streams, size_t count)
{
    struct live_readings *live = context;
    if (!live->is_wanted)
        return;
    live->sequence.count = 0;
    for (size_t i = 0; i < count; i++)
        sequence_add(&live->sequence, streams[i].batch, 0, i);
    sequence_sort(&live->sequence);
    const struct sequence_entry *end = live->sequence.entries + live->sequence.count;
    for (const struct sequence_entry *each = live->sequence.entries; each < end; each++) {
        if (live->packed.length >= HANDOVER_BYTES && each->position != live->notice.record.position)
            hand_over(live);
        notice_address(&live->notice, &streams[each->source], each->row);
        notice_pack(&live->notice, &streams[each->source], each->row, &live->packed);
    }
    hand_over(live);
}

struct live_readings *live_readings_start(const struct supplier_options *options)
{
    struct live_readings *live = memory_new(1, sizeof *live);
    live->options = *options;
    pthread_mutex_init(&live->lock, NULL);
    pthread_cond_init(&live->room, NULL);
    refinery_set_tap(options->refinery, tap, live);
    return live;
}

void live_readings_stop(struct live_readings *live)
{
    live_readings_want(live, false);
    refinery_set_tap(live->options.refinery, NULL, NULL);
    buffer_free(&live->taken);
    buffer_free(&live->packed);
    buffer_free(&live->offered);
    sequence_free(&live->sequence);
    notice_free(&live->notice);
    free(live);
}

void live_readings_want(struct live_readings *live, bool is_wanted)
{
    if (live->is_wanted == is_wanted)
        return;
    pthread_mutex_lock(&live->lock);
    live->is_wanted = is_wanted;
    pthread_cond_signal(&live->room);
    pthread_mutex_unlock(&live->lock);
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
