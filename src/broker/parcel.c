/* The messages of feeds that lie in a client's output. Until the first byte of one has gone to the
 * socket, it can be taken out again. */
#include "broker/internal.h"

struct parcel {
    uint64_t offset; /* among all the bytes that the client is sent */
    uint32_t length;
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
    struct parcel parcel = {client->sent + queue_length(&client->output) - length, (uint32_t)length,
                            flight != NULL, share->id, flight ? *flight : (struct flight){0}};
    buffer_append(&client->parcels.bytes, &parcel, sizeof parcel);
    ENLIST(client->broker->feeds.laden, client, laden);
}

void parcel_forget_sent(struct client *client)
{
    while (queue_length(&client->parcels) > 0 &&
           QUEUE_ITEMS(&client->parcels, struct parcel)->offset < client->sent)
        queue_take(&client->parcels, sizeof(struct parcel));
    if (queue_length(&client->parcels) == 0)
        DELIST(client->broker->feeds.laden, client, laden);
}

void parcel_forget_from(struct client *client, uint64_t offset)
{
    const struct parcel *parcels = QUEUE_ITEMS(&client->parcels, struct parcel);
    for (size_t count = QUEUE_COUNT(&client->parcels, struct parcel);
         count > 0 && parcels[count - 1].offset >= offset; count--)
        client->parcels.bytes.length -= sizeof *parcels;
    parcel_forget_sent(client);
}

static void take_back(struct client *client, const struct parcel *parcel)
{
    struct session *session = client->session;
    client->broker->status.delivered--;
    if (!parcel->is_paced || !session)
        return;
    client->paced -= MIN(client->paced, parcel->length);
    struct flight *flight = flight_find(&session->inbox, parcel->flight.id);
    if (flight)
        flight_remove(&session->inbox, flight);
    flight_owe_again(session, &parcel->flight);
}

static bool has_any_of(const struct client *client, uint64_t share)
{
    for (size_t i = 0; i < QUEUE_COUNT(&client->parcels, struct parcel); i++)
        if (QUEUE_ITEMS(&client->parcels, struct parcel)[i].share == share)
            return true;
    return false;
}

/* Other shares' messages that came through lanes go too, or they would be sent twice. */
static void recall(struct client *client, uint64_t share)
{
    struct parcel *parcels = QUEUE_ITEMS(&client->parcels, struct parcel);
    size_t count = QUEUE_COUNT(&client->parcels, struct parcel);
    size_t kept = 0;
    struct cut *cuts = memory_new(count, sizeof *cuts);
    size_t cut_count = 0;
    uint64_t removed = 0;
    for (size_t i = 0; i < count; i++) {
        if (parcels[i].is_paced || parcels[i].share == share) {
            cuts[cut_count++] = (struct cut){parcels[i].offset, parcels[i].length};
            removed += parcels[i].length;
            take_back(client, &parcels[i]);
        } else {
            parcels[kept] = parcels[i];
            parcels[kept++].offset -= removed;
        }
    }
    client->parcels.bytes.length -= cut_count * sizeof *parcels;
    output_cut(client, cuts, cut_count);
    parcel_forget_sent(client);
    free(cuts);
}

void parcel_recall_all(struct broker *broker, uint64_t share)
{
    struct client *next = NULL;
    for (struct client *client = broker->feeds.laden; client; client = next) {
        next = client->next_laden;
        if (has_any_of(client, share))
            recall(client, share);
    }
}
