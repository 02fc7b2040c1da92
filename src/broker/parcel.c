/* The messages of feeds that lie in a client's output. Until the first byte of one has gone to the
 * socket, it can be taken out again. */
#include "broker/internal.h"

struct parcel {
    uint64_t offset; /* among all the bytes that the client is sent */
    uint32_t length;
    uint16_t stamp_length;
    bool is_paced; /* it came through a lane, and so can come again */
    uint64_t share;
    struct flight flight; /* whose id is zero at QoS 0 */
};

void parcel_add(struct client *client, const struct log_record *message, size_t length,
                const struct flight *flight)
{
    const struct document *share =
        length > 0 && feed_has(message) ? feed_share_of(client->broker, message) : NULL;
    if (!share)
        return;
    struct slice stamp = stamp_of(message);
    struct parcel parcel = {
        .offset = client->sent + queue_length(&client->output) - length,
        .length = (uint32_t)length,
        .stamp_length = (uint16_t)stamp.length,
        .is_paced = flight != NULL,
        .share = share->id,
        .flight = flight ? *flight : (struct flight){0},
    };
    buffer_append_slice(&client->stamps.bytes, stamp);
    buffer_append(&client->parcels.bytes, &parcel, sizeof parcel);
    ENLIST(client->broker->feeds.laden, client, laden);
}

void parcel_forget_sent(struct client *client)
{
    while (queue_length(&client->parcels) > 0 &&
           QUEUE_ITEMS(&client->parcels, struct parcel)->offset < client->sent) {
        queue_take(&client->stamps, QUEUE_ITEMS(&client->parcels, struct parcel)->stamp_length);
        queue_take(&client->parcels, sizeof(struct parcel));
    }
    if (queue_length(&client->parcels) == 0)
        DELIST(client->broker->feeds.laden, client, laden);
}

void parcel_forget_from(struct client *client, uint64_t offset)
{
    const struct parcel *parcels = QUEUE_ITEMS(&client->parcels, struct parcel);
    for (size_t count = QUEUE_COUNT(&client->parcels, struct parcel);
         count > 0 && parcels[count - 1].offset >= offset; count--) {
        client->stamps.bytes.length -= parcels[count - 1].stamp_length;
        client->parcels.bytes.length -= sizeof *parcels;
    }
    parcel_forget_sent(client);
}

/* Which of a client's parcels are to go. */
struct recall {
    uint64_t share;          /* zero for every one */
    const struct view *view; /* whatever of the share's this allows may stay; or NULL */
    /* Lanes go back to here, so whatever came through one since goes too, or it would be sent
     * twice. UINT64_MAX if none does. */
    log_position from;
};

static enum feed_verdict judge(const struct recall *recall, const struct parcel *parcel,
                               const char *stamp)
{
    if (recall->share && parcel->share != recall->share)
        return FEED_CURRENT;
    return recall->view ? stamp_judge((struct slice){stamp, parcel->stamp_length}, recall->view)
                        : FEED_STALE;
}

/* Sets `from`, and says whether any parcel is to go. */
static bool plan(const struct client *client, struct recall *recall)
{
    const struct parcel *parcels = QUEUE_ITEMS(&client->parcels, struct parcel);
    const char *stamp = queue_front(&client->stamps).data;
    bool has_any = false;
    recall->from = recall->view ? UINT64_MAX : LOG_START;
    for (size_t i = 0; i < QUEUE_COUNT(&client->parcels, struct parcel); i++) {
        enum feed_verdict verdict = judge(recall, &parcels[i], stamp);
        has_any |= verdict != FEED_CURRENT;
        if (verdict == FEED_STALE && parcels[i].is_paced)
            recall->from = MIN(recall->from, parcels[i].flight.position);
        stamp += parcels[i].stamp_length;
    }
    return has_any;
}

static void take_back(struct client *client, const struct parcel *parcel, bool is_owed)
{
    struct session *session = client->session;
    client->broker->status.delivered--;
    if (!parcel->is_paced || !session)
        return;
    client->paced -= MIN(client->paced, parcel->length);
    struct flight *flight = flight_find(&session->inbox, parcel->flight.id);
    if (flight)
        flight_remove(&session->inbox, flight);
    ENLIST(client->broker->unsearched, session, unsearched); /* it has room now */
    if (is_owed)
        flight_owe_again(session, &parcel->flight);
}

static void carry_out(struct client *client, const struct recall *recall)
{
    struct parcel *parcels = QUEUE_ITEMS(&client->parcels, struct parcel);
    size_t count = QUEUE_COUNT(&client->parcels, struct parcel);
    const char *stamp = queue_front(&client->stamps).data;
    struct queue kept_stamps = {0};
    struct cut *cuts = memory_new(count, sizeof *cuts);
    size_t cut_count = 0;
    uint64_t removed = 0;
    for (size_t i = 0; i < count; i++) {
        struct parcel parcel = parcels[i];
        bool is_owed = parcel.is_paced && parcel.flight.position >= recall->from;
        if (is_owed || judge(recall, &parcel, stamp) != FEED_CURRENT) {
            cuts[cut_count++] = (struct cut){parcel.offset, parcel.length};
            removed += parcel.length;
            take_back(client, &parcel, is_owed);
        } else {
            parcel.offset -= removed;
            parcels[i - cut_count] = parcel;
            buffer_append(&kept_stamps.bytes, stamp, parcel.stamp_length);
        }
        stamp += parcel.stamp_length;
    }
    queue_free(&client->stamps);
    client->stamps = kept_stamps;
    client->parcels.bytes.length -= cut_count * sizeof *parcels;
    output_cut(client, cuts, cut_count);
    parcel_forget_sent(client);
    free(cuts);
}

static void recall_from(struct client *client, struct recall recall)
{
    if (plan(client, &recall))
        carry_out(client, &recall);
}

void parcel_recall_all(struct broker *broker, uint64_t share, const struct view *view)
{
    struct client *next = NULL;
    for (struct client *client = broker->feeds.laden; client; client = next) {
        next = client->next_laden;
        recall_from(client, (struct recall){.share = share, .view = view});
    }
}

void broker_withhold_feeds(struct client *client)
{
    recall_from(client, (struct recall){0});
}
