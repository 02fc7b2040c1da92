/* Messages and news on their way to and from a peer. */
#include "base/text.h"
#include "broker/internal.h"
#include "mqtt/property.h"

#include <stdio.h>
#include <xxhash.h>

/* Messages alone never make a client's output this long. */
#define NEWS_BACKLOG_MAX (8 * MIB)

static uint64_t origin_at(const struct peer_desk *desk, log_position position)
{
    size_t index = desk->era_count - 1;
    while (index > 0 && desk->eras[index].start > position)
        index--;
    return desk->eras[index].origin;
}

static struct mark mark_of(const struct broker *broker, const struct log_record *message)
{
    struct mark mark = {.sequence = message->position, .qos = message->qos};
    if (route_is_of_readings(message->topic))
        return mark;
    mark.time = log_record_first_time(message);
    if (log_record_is_relayed(message)) {
        mark.origin = message->origin_hub;
        mark.sequence = message->origin_sequence;
    } else {
        mark.origin = origin_at(broker->peering.desk, message->position);
    }
    return mark;
}

void traffic_prepare(struct peer *peer, const struct log_record *message, bool is_greeting)
{
    struct broker *broker = peer->session->broker;
    struct mark mark = mark_of(broker, message);
    mark.is_greeting = is_greeting;
    /* A feed's message may be taken out of the output again. */
    if (peer->is_hailed && !feed_has(message)) {
        struct buffer *news = &broker->peering.news;
        news->length = 0;
        peer->is_hailed = false;
        broker->peering.desk->board(peer->contact, news);
        mark.news = buffer_slice(news);
    }
    peer->mark.length = 0;
    mark_append(&peer->mark, &mark);
    if (mark.origin)
        output_hold_until(peer->session->client, LOG_AFTER(message->position));
}

void peer_hail(struct peer *peer)
{
    peer->is_hailed = true;
}

bool peer_has_room(const struct peer *peer)
{
    const struct client *client = peer->session->client;
    return client && client->state == CLIENT_CONNECTED &&
           queue_length(&client->output) < NEWS_BACKLOG_MAX;
}

void peer_send_news(struct peer *peer, struct slice news)
{
    output_send(
        peer->session->client,
        &(struct mqtt_packet){MQTT_PUBLISH, .message = {SLICE(PEER_NEWS_TOPIC), .payload = news}});
}

void traffic_hear(struct client *client, struct slice news)
{
    struct error err;
    if (news.length > 0 && client->state == CLIENT_CONNECTED &&
        client->broker->peering.desk->hear(client->session->peer->contact, news, &err) < 0)
        client_dismiss(client, MQTT_PROTOCOL_ERROR, err.message);
}

void traffic_note_reply(struct peer *peer, const struct mqtt_packet *reply)
{
    struct peer_counts *counts = &peer->counts;
    if (reply->reason < MQTT_UNSPECIFIED_ERROR) {
        counts->sent++;
        return;
    }
    struct slice words = mqtt_property_text(reply->properties, MQTT_REASON_STRING);
    counts->declined++;
    counts->problem_time = peer->session->broker->wall;
    snprintf(counts->problem, sizeof counts->problem,
             "the far end refused a message: %.*s (0x%02x)",
             SLICE_ARGS(words.data ? text_shorten(words, 200) : SLICE("it gave no cause")),
             reply->reason);
}

void traffic_note_refusal(struct peer *peer, struct slice topic, const char *words)
{
    struct peer_counts *counts = &peer->counts;
    counts->refused++;
    counts->problem_time = peer->session->broker->wall;
    snprintf(counts->problem, sizeof counts->problem, "this hub refused a message on \"%.*s\": %s",
             SLICE_ARGS(text_shorten(topic, 120)), words);
}

void peer_note_gap(struct peer *peer, bool is_far)
{
    struct peer_counts *counts = &peer->counts;
    counts->gaps += !is_far;
    counts->far_gaps += is_far;
    counts->problem_time = peer->session->broker->wall;
    snprintf(counts->problem, sizeof counts->problem,
             "messages are lost: %s log no longer has some that were waiting to cross",
             is_far ? "the far end's" : "this hub's");
}

/* A position does not name one reading, and the readings of one can come in any order. */
static uint64_t fingerprint_of(const struct log_record *reading, uint64_t sequence)
{
    uint64_t seed = XXH3_64bits_withSeed(reading->topic.data, reading->topic.length, sequence);
    return XXH3_64bits_withSeed(reading->payload.data, reading->payload.length, seed) | 1;
}

/* For a greeting. One hub's clock is not held against its own earlier messages. */
static bool is_old_news(const struct broker *broker, const struct log_record *message)
{
    const struct retained *retained = retained_on(broker, message->topic);
    if (!retained)
        return false;
    struct log_record held = retained_message(retained);
    return slice_equal(held.payload, message->payload) ||
           (!slice_equal(held.client, message->client) &&
            log_record_first_time(&held) > log_record_first_time(message));
}

/* How the retained message on its topic compares with it in age: above zero if that is newer. Zero
 * if there is none, or they are of different origins. */
static int compare_retained(const struct broker *broker, const struct log_record *message)
{
    const struct retained *retained = retained_on(broker, message->topic);
    struct log_record held = retained ? retained_message(retained) : (struct log_record){0};
    if (held.origin_hub != message->origin_hub ||
        (held.origin_sequence | message->origin_sequence) & MARK_HEARSAY)
        return 0;
    return COMPARE(held.origin_sequence, message->origin_sequence);
}

/* One that is too old to tell must not go on, or it could circle for ever. But a retained message
 * may be of any age, and then its topic tells. */
static bool is_first_sighting(struct peer *peer, struct log_record *message)
{
    struct broker *broker = peer->session->broker;
    if (map_find(&broker->peering.own_origins, MAP_KEY(message->origin_hub)))
        return false;
    enum sighting sighting = sighting_judge(broker, message);
    if (sighting == SIGHTING_DISPUTED && peer->terms.is_broker) {
        message->origin_hub = message->origin_sequence = 0; /* so it goes on as this hub's */
        return true;
    }
    if (sighting != SIGHTING_FORGOTTEN)
        return sighting == SIGHTING_FIRST;
    if (message->retain && message->payload.length > 0)
        return !retained_on(broker, message->topic) || compare_retained(broker, message) < 0;
    traffic_note_refusal(peer, message->topic,
                         "it is so far behind others from its hub that it is taken for a repeat");
    return false;
}

bool traffic_admit(struct peer *peer, const struct mark *mark, struct log_record *message)
{
    struct broker *broker = peer->session->broker;
    message->qos = mark->qos;
    message->origin_time = MIN(mark->time, broker->wall);
    if (mark->sequence) {
        message->origin_hub = mark->origin ? mark->origin : fingerprint_of(message, mark->sequence);
        uint64_t hearsay = peer->terms.is_broker ? MARK_HEARSAY : 0;
        message->origin_sequence = mark->origin ? mark->sequence | hearsay : 0;
    }
    if ((mark->is_greeting && is_old_news(broker, message)) ||
        (message->origin_hub && !is_first_sighting(peer, message))) {
        peer->counts.repeated++;
        return false;
    }
    /* One that cannot be retained, or has been overtaken by another way, is still a reading. */
    message->retain = message->retain && retained_has_room(broker, message) &&
                      compare_retained(broker, message) <= 0;
    return true;
}

void traffic_note_taken(struct peer *peer, const struct log_record *message)
{
    peer->counts.received++;
    peer->counts.delay = message->time - log_record_first_time(message);
    if (message->origin_hub)
        sighting_note(peer->session->broker, message);
}
