/* The audit trail's account of who listens. While a connected client's subscription can bring a
 * contract's feed, or a personal stream's messages, it has a listening for that: begun with an
 * entry `subscribe`, and ended with `unsubscribe`. */
#include "broker/internal.h"
#include "refine/stream.h"

/* Past this in one session, further filters share theirs. All end at once when it disconnects, and
 * those entries cannot be refused. */
#define OWN_LISTENINGS_MAX 64

/* In its session's map, by its resource, a NUL, and the rest of what its entries say. It has all
 * that the last one needs, for the documents and the client may be gone by then. */
struct listening {
    size_t users;
    bool has_begun;
    uint64_t owner;
    json_t *detail;
    char *who; /* NULL for an anonymous client */
    char address[SOCKET_ADDRESS_SIZE];
};

/* Returns its detail. Takes the resource. */
static json_t *add_source(json_t *sources, char *resource, uint64_t owner)
{
    if (!json_object_get(sources, resource))
        json_object_set_new(sources, resource, json_pack("[I{}]", (json_int_t)owner));
    json_t *detail = json_array_get(json_object_get(sources, resource), 1);
    free(resource);
    return detail;
}

static void add_share(json_t *sources, const struct share *share)
{
    json_t *detail =
        add_source(sources, memory_printf("contract/%s", share->contract), share->provider);
    if (!json_object_get(detail, "streams"))
        json_object_set_new(detail, "streams", json_array());
    json_array_append_new(json_object_get(detail, "streams"),
                          json_string(share->view->stream_name));
    if (share->view->purpose)
        json_object_set_new(detail, "purpose", json_string(share->view->purpose));
}

/* What it can bring that must be recorded, as {resource: [owner, detail]}. */
static json_t *find_sources(const struct subscription *subscription)
{
    const struct broker *broker = subscription->inbox->broker;
    struct reach reach = {broker, subscription->inbox->party, .filter = subscription->filter};
    json_t *sources = json_object();
    struct share_list shares = {0};
    reach_list_shares(&reach, &shares);
    for (size_t i = 0; i < shares.count; i++)
        add_share(sources, shares.shares[i]->spec);
    share_list_free(&shares);
    const struct peer *peer = subscription->session->peer;
    bool takes_personal = !peer || peer->terms.takes_personal;
    for (size_t i = 0; takes_personal && i < broker->personal_count; i++) {
        const struct document *stream = broker->personal[i];
        if (reach_has_stream(&reach, stream))
            add_source(sources, memory_printf("stream/%s", stream->name), stream->owner);
    }
    return sources;
}

static struct listening *join(struct session *session, const char *resource, const json_t *source)
{
    char *text = keys_to_text(source);
    struct buffer key = {0};
    buffer_append(&key, resource, strlen(resource) + 1);
    buffer_append_text(&key, text);
    struct listening *listening = map_find(&session->listenings, buffer_slice(&key));
    if (!listening) {
        listening = map_add(&session->listenings, buffer_slice(&key), sizeof *listening);
        listening->owner = (uint64_t)json_integer_value(json_array_get(source, 0));
        listening->detail = witness_describe(session->client);
        json_object_update(listening->detail, json_array_get(source, 1));
        listening->who = session->account->name ? memory_copy_text(session->account->name) : NULL;
        memcpy(listening->address, session->client->address, sizeof listening->address);
    }
    listening->users++;
    buffer_free(&key);
    free(text);
    return listening;
}

static struct listenings join_all(const struct subscription *subscription)
{
    struct session *session = subscription->session;
    struct listenings joined = {.are_shared =
                                    subscription->listenings.count > 0
                                        ? subscription->listenings.are_shared
                                        : map_count(&session->listenings) >= OWN_LISTENINGS_MAX};
    json_t *sources = find_sources(subscription);
    const char *resource = NULL;
    json_t *source = NULL;
    json_object_foreach(sources, resource, source) {
        if (!joined.are_shared)
            json_object_set_new(json_array_get(source, 1), "filter",
                                json_string(map_key(subscription).data));
        ARRAY_PUSH(joined.each, joined.count, joined.capacity, join(session, resource, source));
    }
    json_decref(sources);
    return joined;
}

static void record(const struct session *session, const struct listening *listening,
                   const char *action)
{
    witness_record(session->broker, (struct audit_entry){.party = session->account->party,
                                                         .who = listening->who,
                                                         .address = listening->address,
                                                         .action = action,
                                                         .resource = map_key(listening).data,
                                                         .owner = listening->owner,
                                                         .detail = listening->detail});
}

static void leave_all(struct session *session, struct listenings *listenings)
{
    for (size_t i = 0; i < listenings->count; i++) {
        struct listening *listening = listenings->each[i];
        if (--listening->users > 0)
            continue;
        if (listening->has_begun)
            record(session, listening, "unsubscribe");
        json_decref(listening->detail);
        free(listening->who);
        map_remove(&session->listenings, listening);
    }
    free(listenings->each);
    *listenings = (struct listenings){0};
}

bool listening_may_begin(const struct broker *broker, struct slice filter)
{
    return !readership_is_feed_filter(filter) || broker->options.can_audit(broker->options.context);
}

bool listening_is_needed(const struct subscription *subscription)
{
    json_t *sources = find_sources(subscription);
    bool is_needed = json_object_size(sources) > 0;
    json_decref(sources);
    return is_needed;
}

void listening_update(struct subscription *subscription)
{
    struct session *session = subscription->session;
    if (session->client->state == CLIENT_CLOSING)
        return;
    struct listenings present = join_all(subscription);
    bool has_new = false;
    for (size_t i = 0; i < present.count; i++)
        has_new |= !present.each[i]->has_begun;
    if (has_new && !listening_may_begin(session->broker, subscription->filter)) {
        leave_all(session, &present);
        client_expel(session->client, MQTT_UNSPECIFIED_ERROR, LISTENING_UNRECORDED);
        return;
    }
    listening_end(subscription);
    for (size_t i = 0; i < present.count; i++) {
        if (!present.each[i]->has_begun)
            record(session, present.each[i], "subscribe");
        present.each[i]->has_begun = true;
    }
    subscription->listenings = present;
}

void listening_end(struct subscription *subscription)
{
    leave_all(subscription->session, &subscription->listenings);
}

void listening_follow_streams(struct broker *broker)
{
    const struct shelf *shelf = snapshot_shelf(broker->snapshot, &stream_kind);
    broker->personal_count = 0;
    for (size_t i = 0; i < shelf->count; i++)
        if (stream_is_personal(shelf->documents[i]))
            ARRAY_PUSH(broker->personal, broker->personal_count, broker->personal_capacity,
                       shelf->documents[i]);
}
