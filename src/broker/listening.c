/* The audit trail's account of who listens. While a connected client's subscription can bring a
 * contract's feed, or a personal stream's messages, it has a listening for that: begun with an
 * entry `subscribe`, and ended with `unsubscribe`. */
#include "broker/internal.h"
#include "refine/stream.h"

/* In its subscription's map, by its resource. It has all that its last entry needs, for the
 * documents and the client may be gone by then. */
struct listening {
    uint64_t owner;
    json_t *detail;
    char *who; /* NULL for an anonymous client */
    char address[SOCKET_ADDRESS_SIZE];
};

static struct listening *add(struct map *listenings, const struct subscription *subscription,
                             const char *resource, uint64_t owner)
{
    const struct client *client = subscription->session->client;
    const char *who = subscription->session->account->name;
    struct slice filter = map_key(subscription);
    struct listening *listening = map_add(listenings, slice_of(resource), sizeof *listening);
    listening->owner = owner;
    listening->who = who ? memory_copy_text(who) : NULL;
    listening->detail = witness_describe(client);
    json_object_set_new(listening->detail, "filter", json_stringn(filter.data, filter.length));
    memcpy(listening->address, client->address, sizeof listening->address);
    return listening;
}

static void add_share(struct map *listenings, const struct subscription *subscription,
                      const struct share *share)
{
    char *resource = memory_printf("contract/%s", share->contract);
    struct listening *listening = map_find(listenings, slice_of(resource));
    if (!listening) {
        listening = add(listenings, subscription, resource, share->provider);
        json_object_set_new(listening->detail, "streams", json_array());
    }
    if (share->view->purpose)
        json_object_set_new(listening->detail, "purpose", json_string(share->view->purpose));
    json_array_append_new(json_object_get(listening->detail, "streams"),
                          json_string(share->view->stream_name));
    free(resource);
}

static struct map find_present(const struct subscription *subscription)
{
    const struct broker *broker = subscription->inbox->broker;
    uint64_t party = subscription->inbox->party;
    struct map present = {0};
    struct share_list shares = {0};
    reach_list_shares(broker, party, subscription->filter, &shares);
    for (size_t i = 0; i < shares.count; i++)
        add_share(&present, subscription, shares.shares[i]->spec);
    share_list_free(&shares);
    for (size_t i = 0; i < broker->personal_count; i++) {
        const struct document *stream = broker->personal[i];
        if (!reach_has_stream(broker, party, subscription->filter, stream))
            continue;
        char *resource = memory_printf("stream/%s", stream->name);
        add(&present, subscription, resource, stream->owner);
        free(resource);
    }
    return present;
}

static void free_all(struct map *listenings)
{
    for (struct listening *each = map_first(listenings); each; each = map_next(each)) {
        json_decref(each->detail);
        free(each->who);
    }
    map_clear(listenings);
}

static bool is_among(const struct listening *listening, const struct map *others)
{
    const struct listening *other = map_find(others, map_key(listening));
    return other && other->owner == listening->owner &&
           json_equal(other->detail, listening->detail);
}

/* One entry for each of `listenings` that `others` lacks. */
static void record(const struct subscription *subscription, const char *action,
                   const struct map *listenings, const struct map *others)
{
    for (struct listening *each = map_first(listenings); each; each = map_next(each))
        if (!is_among(each, others))
            witness_record(subscription->inbox->broker,
                           (struct audit_entry){.party = subscription->inbox->party,
                                                .who = each->who,
                                                .address = each->address,
                                                .action = action,
                                                .resource = map_key(each).data,
                                                .owner = each->owner,
                                                .detail = each->detail});
}

static void replace(struct subscription *subscription, struct map present)
{
    record(subscription, "unsubscribe", &subscription->listenings, &present);
    record(subscription, "subscribe", &present, &subscription->listenings);
    free_all(&subscription->listenings);
    subscription->listenings = present;
}

bool listening_may_begin(const struct broker *broker, struct slice filter)
{
    return !readership_is_feed_filter(filter) || broker->options.can_audit(broker->options.context);
}

void listening_update(struct subscription *subscription)
{
    struct client *client = subscription->session->client;
    if (client->state == CLIENT_CLOSING)
        return;
    struct map present = find_present(subscription);
    bool has_new = false;
    for (struct listening *each = map_first(&present); each; each = map_next(each))
        has_new |= !is_among(each, &subscription->listenings);
    if (!has_new || listening_may_begin(client->broker, subscription->filter)) {
        replace(subscription, present);
        return;
    }
    free_all(&present);
    client_expel(client, MQTT_UNSPECIFIED_ERROR, LISTENING_UNRECORDED);
}

void listening_end(struct subscription *subscription)
{
    replace(subscription, (struct map){0});
}

/* Says whether they are other than they were. */
static bool list_personal_streams(struct broker *broker)
{
    const struct shelf *shelf = snapshot_shelf(broker->snapshot, &stream_kind);
    size_t before = broker->personal_count;
    bool is_same = true;
    broker->personal_count = 0;
    for (size_t i = 0; i < shelf->count; i++) {
        const struct document *stream = shelf->documents[i];
        if (!stream_is_personal(stream))
            continue;
        size_t index = broker->personal_count;
        is_same &= index < before && broker->personal[index] == stream;
        ARRAY_PUSH(broker->personal, broker->personal_count, broker->personal_capacity, stream);
    }
    return !is_same || broker->personal_count != before;
}

void listening_follow_streams(struct broker *broker)
{
    if (!list_personal_streams(broker))
        return;
    for (struct client *client = broker->clients; client; client = client->next)
        if (client->session)
            for (struct subscription *each = map_first(&client->session->subscriptions); each;
                 each = map_next(each))
                listening_update(each);
}
