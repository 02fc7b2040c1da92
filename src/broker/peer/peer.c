/* A peer's life: how a session becomes one, and what is saved of that. */
#include "access/credential.h"
#include "broker/internal.h"
#include "mqtt/property.h"
#include "mqtt/topic.h"

#define HELLO_BYTES_MAX (48 * KIB)

/* In a session's record. */
enum {
    SAVED_PEER = 0x01,
    SAVED_BROKER = 0x02,
    SAVED_PERSONAL = 0x04,
    SAVED_CHOOSY = 0x08,
};

void broker_set_peer_desk(struct broker *broker, const struct peer_desk *desk)
{
    struct peering *peering = &broker->peering;
    peering->desk = desk;
    for (size_t i = 0; i < desk->era_count; i++)
        if (!map_find(&peering->own_origins, MAP_KEY(desk->eras[i].origin)))
            map_add(&peering->own_origins, MAP_KEY(desk->eras[i].origin), 0);
}

static bool is_own(const struct session *session)
{
    return slice_equal(session->realm, SLICE(SESSION_LINK_REALM));
}

static struct peer *open_peer(struct session *session)
{
    const struct peer_desk *desk = session->broker->peering.desk;
    struct peer *peer = session->peer = memory_new(1, sizeof *peer);
    peer->session = session;
    peer->want_tree = topic_tree_new();
    peer->contact = desk->open(desk->context, peer);
    return peer;
}

void peer_free(struct session *session)
{
    struct peer *peer = session->peer;
    if (!peer)
        return;
    session->broker->peering.desk->close(peer->contact);
    wants_free(peer);
    buffer_free(&peer->hello);
    buffer_free(&peer->mark);
    free(peer);
    session->peer = NULL;
}

void peer_end(struct peer *peer)
{
    struct session *session = peer->session;
    session_set_expiry(session, 0);
    if (!session->client) {
        session_end(session);
        return;
    }
    client_expel(session->client, MQTT_NOT_AUTHORIZED, "its link has been removed");
    session_detach(session);
}

bool peer_judge_arrival(struct client *client, const struct mqtt_packet *connect,
                        struct peer_arrival *arrival)
{
    const struct peer_desk *desk = client->broker->peering.desk;
    if (!desk)
        return true;
    arrival->hello = mqtt_property_user(connect->properties, SLICE(PEER_HELLO_PROPERTY));
    if (!arrival->hello.data)
        return true;
    struct error err = {.message = "its hello is longer than 48 KB"};
    if (arrival->hello.length <= HELLO_BYTES_MAX &&
        desk->greet(desk->context, arrival->hello, &arrival->terms, &arrival->reply, &err) == 0)
        return true;
    client_close(client, MQTT_UNSPECIFIED_ERROR, err.message);
    return false;
}

void peer_welcome(struct session *session, const struct peer_arrival *arrival)
{
    struct peer *peer = session->peer ? session->peer : open_peer(session);
    peer->hello.length = 0;
    buffer_append_slice(&peer->hello, arrival->hello);
    peer->terms.is_broker = arrival->terms.is_broker;
    if (!is_own(session))
        peer->terms.takes_personal = arrival->terms.takes_personal;
    session->broker->peering.uses_version++;
    headcount_note_subscriptions(session);
}

void peer_attend(struct peer *peer, bool is_connected)
{
    peer->has_wants = peer->is_hailed = false;
    peer->session->broker->peering.desk->attend(peer->contact, is_connected);
}

void peer_note_subscriptions(struct session *session)
{
    struct peering *peering = &session->broker->peering;
    peering->uses_version++;
    if (session->peer)
        peering->desk->resubscribe(session->peer->contact);
}

void peer_describe(const struct peer *peer, struct log_record *session_record)
{
    session_record->properties = buffer_slice(&peer->hello);
    session_record->reference = SAVED_PEER | (peer->terms.is_broker ? SAVED_BROKER : 0) |
                                (peer->terms.takes_personal ? SAVED_PERSONAL : 0) |
                                (peer->is_choosy ? SAVED_CHOOSY : 0);
}

void peer_restore(struct session *session, const struct log_record *session_record)
{
    uint64_t flags = session_record->reference;
    if (!(flags & SAVED_PEER) || !session->broker->peering.desk)
        return;
    struct peer *peer = open_peer(session);
    buffer_append_slice(&peer->hello, session_record->properties);
    peer->terms = (struct peer_terms){flags & SAVED_BROKER, flags & SAVED_PERSONAL};
    peer->is_choosy = flags & SAVED_CHOOSY;
}

static bool has_filter(struct slice filters, struct slice filter)
{
    for (struct reader reader = {.rest = filters}; reader_has_more(&reader);)
        if (slice_equal(reader_sized(&reader), filter))
            return true;
    return false;
}

static void subscribe(struct session *session, struct slice filter)
{
    struct subscription *subscription =
        subscription_add(session, &(struct wish){filter, filter, .kind = INBOX_SESSION});
    struct mqtt_filter terms = {.qos = 1, .no_local = true, .retain_as_published = true};
    subscription_set_terms(subscription, &terms, 0);
    greeting_ask(subscription);
    journal_note(session->broker, &subscription->entry, true);
}

void peer_bequeath(const struct subscription *subscription)
{
    struct inbox *inbox = subscription->inbox;
    for (struct subscription *each = inbox->subscriptions; each; each = each->next) {
        if (inbox->kind != INBOX_SESSION || each->start <= subscription->start ||
            !topic_filters_overlap(each->filter, subscription->filter))
            continue;
        each->start = subscription->start;
        each->began = subscription->began;
        if (session_is_kept(each->session))
            journal_note(inbox->broker, &each->entry, true);
    }
}

/* Its connection was judged by the terms that it had, and so has to be made again. */
static void change_own(struct session *session)
{
    session->broker->subscriptions_version++;
    inbox_note_change(&session->inbox, true);
    if (!session->client)
        return;
    client_expel(session->client, MQTT_SERVER_UNAVAILABLE, NULL);
    session_detach(session);
}

static void set_filters(struct session *session, struct slice filters)
{
    for (struct reader reader = {.rest = filters}; reader_has_more(&reader);) {
        struct slice filter = reader_sized(&reader);
        if (!map_find(&session->subscriptions, filter)) {
            change_own(session);
            subscribe(session, filter);
        }
    }
    struct subscription *next = NULL;
    for (struct subscription *each = map_first(&session->subscriptions); each; each = next) {
        next = map_next(each);
        if (!has_filter(filters, each->filter)) {
            change_own(session);
            peer_bequeath(each);
            subscription_remove(each);
        }
    }
}

struct peer *broker_keep_link(struct broker *broker, const struct own_link *link)
{
    struct slice realm = SLICE(SESSION_LINK_REALM);
    struct session *session = session_find(broker, link->party, realm, slice_of(link->name));
    if (!session) {
        session = session_new(broker, link->party, realm, slice_of(link->name));
        session->left = broker->wall;
        session_set_expiry(session, UINT32_MAX);
        open_peer(session);
        change_own(session);
    }
    if (session->peer->terms.takes_personal != link->takes_personal) {
        change_own(session);
        session->peer->terms.takes_personal = link->takes_personal;
    }
    set_filters(session, link->filters);
    /* Before any message that it is owed can be acknowledged. */
    journal_flush(broker, &(struct error){0});
    return session->peer;
}

void broker_vouch_for_link(struct client *client, uint64_t party, const char *name)
{
    client->credential = credential_for_link(party, name);
}

struct peer_facts peer_facts(const struct peer *peer)
{
    const struct session *session = peer->session;
    return (struct peer_facts){
        .number = session->number,
        .party = session->account->party,
        .id = session->id,
        .hello = buffer_slice(&peer->hello),
        .credential = is_own(session) ? NULL : session->credential,
        .terms = peer->terms,
        .is_own = is_own(session),
        .is_connected = session->client != NULL,
        .is_welcome = is_own(session) || login_was_valid(session),
        .left = session->client ? 0 : session->left,
        .address = session->client ? session->client->address : NULL,
        .counts = &peer->counts,
    };
}

void peer_list_filters(const struct peer *peer, struct buffer *out)
{
    for (const struct subscription *each = map_first(&peer->session->subscriptions); each;
         each = map_next(each))
        buffer_append_sized(out, each->filter);
}

struct peer_backlog peer_backlog(const struct peer *peer)
{
    const struct inbox *inbox = &peer->session->inbox;
    const struct lane *lane = &inbox->lanes[FETCH_MESSAGES];
    bool has_unsent = lane->is_behind || queue_length(&lane->waiting) > 0;
    struct peer_backlog backlog = {QUEUE_COUNT(&inbox->flights, struct flight), UINT64_MAX,
                                   has_unsent ? lane_cursor(lane) : UINT64_MAX};
    const struct flight *flights = QUEUE_ITEMS(&inbox->flights, struct flight);
    for (size_t i = 0; i < backlog.unacknowledged; i++)
        if (!flights[i].is_greeting && !flights[i].is_bucket)
            backlog.oldest = MIN(backlog.oldest, flights[i].position);
    return backlog;
}

void broker_each_use(const struct broker *broker,
                     void (*visit)(void *context, uint64_t party, struct slice filter),
                     void *context)
{
    for (const struct session *session = map_first(&broker->sessions); session;
         session = map_next(session)) {
        if (session_is_hub(session))
            continue;
        for (const struct subscription *each = map_first(&session->subscriptions); each;
             each = map_next(each))
            if (!topic_is_reserved(each->filter))
                visit(context, session->account->party, each->filter);
    }
}

uint64_t broker_uses_version(const struct broker *broker)
{
    return broker->peering.uses_version;
}
