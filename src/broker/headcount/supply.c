/* What each connected client has published on, and last published there, for the counts that are
 * yet to be opened. Those that are open do not depend on it. */
#include "broker/headcount/parts.h"

#define TOPICS_PER_CLIENT_MAX 16384
#define TOPIC_BYTES_MAX (64 * MIB) /* but a client's first topic is always remembered */
#define TOPIC_OVERHEAD 128
#define PAYLOAD_MAX (2 * KIB)
#define PAYLOAD_BYTES_MAX (64 * MIB)
/* So that a payload whose length varies a little needs no new room. */
#define PAYLOAD_STEP 64

struct supply *supply_of(struct client *client)
{
    if (!client->supply) {
        client->supply = memory_new(1, sizeof *client->supply);
        client->supply->client = client;
        DL_APPEND(client->broker->headcount->supplies, client->supply);
    }
    return client->supply;
}

struct slice supplied_topic(const struct supplied *supplied)
{
    return slice_after(map_key(supplied), sizeof(uint64_t));
}

static struct supplied *add_topic(struct headcount *headcount, struct supply *supply,
                                  struct slice key, uint64_t owner)
{
    if (supply->topic_count == TOPICS_PER_CLIENT_MAX ||
        (supply->topic_count > 0 && headcount->topic_bytes > TOPIC_BYTES_MAX)) {
        supply->is_cut = true;
        return NULL;
    }
    struct supplied *supplied = map_add(&headcount->supplied, key, sizeof *supplied);
    supplied->owner = owner;
    LL_PREPEND(supply->topics, supplied);
    supply->topic_count++;
    headcount->topic_bytes += TOPIC_OVERHEAD + key.length;
    return supplied;
}

struct supplied *supply_remember(struct supply *supply, struct slice topic, uint64_t owner)
{
    /* Clients that share a topic take the hint from each other. */
    if (supply->latest && slice_equal(supplied_topic(supply->latest), topic))
        return supply->latest;
    struct headcount *headcount = supply->client->broker->headcount;
    struct buffer *key = &headcount->key;
    key->length = 0;
    buffer_append_slice(key, MAP_KEY(supply->client->number));
    buffer_append_slice(key, topic);
    supply->latest = map_find(&headcount->supplied, buffer_slice(key));
    if (!supply->latest)
        supply->latest = add_topic(headcount, supply, buffer_slice(key), owner);
    return supply->latest;
}

static void wipe_payload(struct headcount *headcount, struct supplied *supplied)
{
    if (supplied->payload)
        explicit_bzero(supplied->payload, supplied->capacity);
    free(supplied->payload);
    headcount->payload_bytes -= supplied->capacity;
    supplied->payload = NULL;
    supplied->length = supplied->capacity = 0;
    supplied->has_payload = false;
}

static bool make_room(struct headcount *headcount, struct supplied *supplied, size_t length)
{
    size_t capacity = (length + PAYLOAD_STEP - 1) / PAYLOAD_STEP * PAYLOAD_STEP;
    wipe_payload(headcount, supplied);
    if (length > PAYLOAD_MAX || headcount->payload_bytes + capacity > PAYLOAD_BYTES_MAX)
        return false;
    supplied->payload = memory_new(capacity, 1);
    supplied->capacity = (uint32_t)capacity;
    headcount->payload_bytes += capacity;
    return true;
}

void supplied_keep(struct headcount *headcount, struct supplied *supplied, struct slice payload)
{
    if (payload.length > supplied->capacity && !make_room(headcount, supplied, payload.length))
        return;
    if (payload.length > 0)
        memcpy(supplied->payload, payload.data, payload.length);
    supplied->length = (uint32_t)payload.length;
    supplied->has_payload = true;
}

void supply_wipe_payloads(struct headcount *headcount, uint64_t owner)
{
    for (struct supplied *each = map_first(&headcount->supplied); each; each = map_next(each))
        if (each->owner == owner)
            wipe_payload(headcount, each);
}

/* Takes it out of the list in which `link` points to it. */
static void forget_topic(struct headcount *headcount, struct supply *supply, struct supplied **link)
{
    struct supplied *supplied = *link;
    *link = supplied->next;
    supply->topic_count--;
    supply->latest = NULL;
    wipe_payload(headcount, supplied);
    headcount->topic_bytes -= TOPIC_OVERHEAD + map_key(supplied).length;
    map_remove(&headcount->supplied, supplied);
}

void supply_forget_lost_topics(struct headcount *headcount)
{
    const struct topic_owners *owners = headcount->broker->owners;
    for (struct supply *supply = headcount->supplies; supply; supply = supply->next) {
        for (struct supplied **link = &supply->topics; *link;) {
            if (topic_owners_find(owners, supplied_topic(*link)).party == (*link)->owner)
                link = &(*link)->next;
            else
                forget_topic(headcount, supply, link);
        }
    }
    audience_forget_all(headcount); /* and so the hints, which may point to those */
}

void supply_free(struct headcount *headcount, struct supply *supply)
{
    while (supply->topics)
        forget_topic(headcount, supply, &supply->topics);
    for (size_t i = 0; i < supply->stream_count; i++)
        document_release(supply->streams[i]);
    free(supply->streams);
    free(supply->by_message.words);
    free(supply->by_stream.words);
    DL_DELETE(headcount->supplies, supply);
    free(supply);
}
