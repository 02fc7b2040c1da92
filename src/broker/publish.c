/* PUBLISH and PUBREL. A message is appended to the log and delivered as it comes, and its PUBACK or
 * PUBREC waits until the log has it on disk. A QoS 2 message's identifier is logged in the same
 * record, so that no crash can keep the one without the other. */
#include "access/credential.h"
#include "base/text.h"
#include "broker/internal.h"
#include "mqtt/property.h"
#include "mqtt/topic.h"

/* Returns where the identifier is, or would go. */
static size_t find_receipt(const struct session *session, uint16_t id, bool *is_there)
{
    const uint16_t *ids = (const uint16_t *)session->receipts.data;
    size_t count = session->receipts.length / sizeof id;
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (ids[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    *is_there = low < count && ids[low] == id;
    return low * sizeof id;
}

static bool has_receipt(const struct session *session, uint16_t id)
{
    bool is_there = false;
    find_receipt(session, id, &is_there);
    return is_there;
}

void publish_set_receipt(struct session *session, uint16_t id, bool is_wanted)
{
    struct buffer *receipts = &session->receipts;
    bool is_there = false;
    size_t at = find_receipt(session, id, &is_there);
    if (is_wanted && !is_there) {
        buffer_reserve(receipts, sizeof id);
        memmove(receipts->data + at + sizeof id, receipts->data + at, receipts->length - at);
        memcpy(receipts->data + at, &id, sizeof id);
        receipts->length += sizeof id;
    } else if (!is_wanted && is_there) {
        receipts->length -= sizeof id;
        memmove(receipts->data + at, receipts->data + at + sizeof id, receipts->length - at);
    }
}

static void acknowledge(struct client *client, const struct mqtt_packet *publish,
                        log_position after, struct mqtt_problem outcome)
{
    if (publish->message.qos > 0)
        output_promise(client, publish->message.qos == 1 ? MQTT_PUBACK : MQTT_PUBREC, publish->id,
                       outcome, after);
}

static bool confirm(struct client *client, const struct mqtt_packet *packet, log_position after)
{
    account_count_message(client->session->account, client->broker->steady);
    if (packet->message.qos == 2)
        publish_set_receipt(client->session, packet->id, true);
    acknowledge(client, packet, after, (struct mqtt_problem){0});
    return true;
}

/* Only MQTT 5 can say no in its reply, and not to a breach of the protocol. Otherwise closing is
 * the one way not to claim success. */
static bool say_no(struct client *client, const struct mqtt_packet *packet, struct slice topic,
                   struct mqtt_problem problem)
{
    client->broker->status.refused++;
    if (client->is_peer)
        traffic_note_refusal(client->session->peer, topic, problem.words);
    if (client->is_peer && packet->message.qos == 0)
        return true;
    if (client->version == MQTT_5 && packet->message.qos > 0 &&
        problem.reason != MQTT_TOPIC_NAME_INVALID) {
        acknowledge(client, packet, LOG_START, problem);
        return true;
    }
    /* Devices that come from Mosquitto, which drops these in silence, would reconnect for ever. */
    if (packet->message.qos == 0 && problem.reason == MQTT_NOT_AUTHORIZED &&
        credential_is_imported(client->credential)) {
        client_warn(client, "message on", topic, problem.words);
        return true;
    }
    char *words = memory_printf("its message on \"%.*s\" is refused: %s",
                                SLICE_ARGS(text_shorten(topic, 200)), problem.words);
    client_dismiss(client, problem.reason, words);
    free(words);
    return true;
}

static bool refuse(struct client *client, const struct mqtt_packet *packet, struct slice topic,
                   struct mqtt_problem problem)
{
    witness_refusal(witness_actor(client), "publish", topic, problem.words);
    return say_no(client, packet, topic, problem);
}

static bool deny(struct client *client, const struct mqtt_packet *packet, struct slice topic)
{
    return say_no(client, packet, topic, (struct mqtt_problem){MQTT_NOT_AUTHORIZED, GUARD_DENIED});
}

static struct mqtt_problem problem_of(const struct error *err)
{
    if (err->code == ERROR_TOO_LARGE)
        return (struct mqtt_problem){MQTT_QUOTA_EXCEEDED,
                                     "its party is at its limit of retained messages"};
    if (err->code == ERROR_FULL)
        return (struct mqtt_problem){MQTT_QUOTA_EXCEEDED, "the hub's disk is full"};
    return (struct mqtt_problem){MQTT_UNSPECIFIED_ERROR, "the hub cannot store messages"};
}

/* What is wrong with how a message is sent, if anything is. */
static struct mqtt_problem judge_manner(struct client *client, struct mqtt_message *message)
{
    if (mqtt_property_is_present(message->properties, MQTT_SUBSCRIPTION_ID))
        return (struct mqtt_problem){MQTT_PROTOCOL_ERROR,
                                     "it published with a subscription identifier"};
    return alias_resolve(client, message);
}

static bool must_wait(const struct client *client)
{
    return client->broker->turn_bytes > TURN_BYTES_MAX || output_has_too_many_promises(client) ||
           account_is_over_rate(client->session->account, client->broker->steady);
}

/* The sender is named only where something will need to know it. */
static struct log_record record_of(const struct session *session,
                                   const struct mqtt_message *message, uint16_t id)
{
    bool has_kept_receipt = message->qos == 2 && session_is_kept(session);
    return (struct log_record){
        .qos = message->qos,
        .retain = message->retain,
        .client = session->id,
        .topic = message->topic,
        .properties = message->properties,
        .payload = message->payload,
        .packet_id = has_kept_receipt ? id : 0,
        .session = has_kept_receipt || session->uses_no_local ? session->number : 0,
    };
}

/* A link would take a refusal for final, and so is made to send the message again. */
static bool fail(struct client *client, const struct mqtt_packet *packet, struct slice topic,
                 const struct error *err)
{
    struct mqtt_problem problem = problem_of(err);
    if (err->code == ERROR_BUSY)
        return false;
    if (packet->message.qos > 0 && client->is_peer)
        return client_dismiss(client, problem.reason, problem.words);
    if (packet->message.qos > 0)
        return refuse(client, packet, topic, problem);
    client->broker->status.refused++;
    witness_refusal(witness_actor(client), "publish", topic, problem.words);
    return true;
}

/* `mark` is NULL unless the client is a peer. */
static bool take(struct client *client, const struct mqtt_packet *packet,
                 const struct mqtt_message *message, const struct mark *mark)
{
    struct broker *broker = client->broker;
    struct session *session = client->session;
    struct log_record record = record_of(session, message, packet->id);
    const struct route *route = NULL;
    struct mqtt_problem problem =
        post_admit(broker, session->account->party, client->credential, &record, &route);
    if (problem.words)
        return refuse(client, packet, message->topic, problem);
    if (!route) {
        acknowledge(client, packet, LOG_START, (struct mqtt_problem){0});
        return true;
    }
    if (broker->guard.watches_publishing && !clearance_allows(client, route))
        return deny(client, packet, message->topic);
    if (mark && !traffic_admit(session->peer, mark, &record))
        return confirm(client, packet, broker->log.end);

    /* A receipt is of no use after a crash without the session that it belongs to. */
    bool needs_session = record.packet_id && session->entry.position == LOG_START;
    struct error err;
    if ((needs_session && journal_flush(broker, &err) < 0) ||
        post_message(broker, route, &record, &err) < 0)
        return fail(client, packet, message->topic, &err);
    if (mark)
        traffic_note_taken(session->peer, &record);
    if (record.type == LOG_MESSAGE && !log_record_is_relayed(&record))
        headcount_note_message(client, route_hint(route), &record);
    return confirm(client, packet, LOG_AFTER(record.position));
}

/* Whatever becomes of the message, its news counts. */
static bool take_from_peer(struct client *client, const struct mqtt_packet *packet,
                           struct mqtt_message *message)
{
    struct mark mark = {.news = message->payload};
    if (slice_is(message->topic, PEER_NEWS_TOPIC))
        acknowledge(client, packet, LOG_START, (struct mqtt_problem){0});
    else if (!mark_take(&message->properties, &mark))
        return client_dismiss(client, MQTT_PROTOCOL_ERROR, "a link's message has no mark");
    else if (message->properties.length + message->payload.length > BROKER_PACKET_MAX)
        refuse(client, packet, message->topic,
               (struct mqtt_problem){MQTT_PAYLOAD_FORMAT_INVALID, "it is larger than 4 MB"});
    else if (!take(client, packet, message, &mark))
        return false;
    traffic_hear(client, mark.news);
    return true;
}

static bool ask(struct client *client, const struct mqtt_packet *packet,
                const struct mqtt_message *message, const struct service *service)
{
    struct mqtt_problem problem;
    if (!client->inquiry &&
        !clearance_allows_once(witness_actor(client), message->topic, login_party(client)))
        return deny(client, packet, message->topic);
    if (!inquiry_pursue(client, service, message, &problem))
        return false;
    return problem.words ? refuse(client, packet, message->topic, problem)
                         : confirm(client, packet, LOG_START);
}

static bool take_from_unit(struct client *client, const struct mqtt_packet *packet,
                           const struct mqtt_message *message)
{
    struct mqtt_problem problem = desk_judge_message(client, message->topic);
    if (problem.words)
        return refuse(client, packet, message->topic, problem);
    /* The desk's words do not last, so its refusal must not have to queue behind other replies. */
    if (desk_must_wait(client, message->topic) || (message->qos > 0 && output_has_promises(client)))
        return false;
    if (!clearance_allows_once(witness_actor(client), message->topic, login_party(client)))
        return deny(client, packet, message->topic);
    struct error err;
    problem = desk_take_message(client, message, &err);
    return problem.words ? refuse(client, packet, message->topic, problem)
                         : confirm(client, packet, LOG_START);
}

static bool take_hidden(struct client *client, const struct mqtt_packet *packet,
                        const struct mqtt_message *message)
{
    if (desk_has_topic(message->topic))
        return take_from_unit(client, packet, message);
    const struct service *service = inquiry_find_service(client->broker, message->topic);
    return service ? ask(client, packet, message, service) : take(client, packet, message, NULL);
}

bool publish_handle(struct client *client, const struct mqtt_packet *packet)
{
    const struct session *session = client->session;
    struct mqtt_message message = packet->message;
    if (message.properties.length > 0) {
        struct mqtt_problem problem = judge_manner(client, &message);
        if (problem.words)
            return client_dismiss(client, problem.reason, problem.words);
    }
    if (must_wait(client))
        return false;
    if (message.qos == 2 && has_receipt(session, packet->id)) {
        acknowledge(client, packet, client->broker->log.end, (struct mqtt_problem){0});
        return true;
    }
    if (message.qos == 2 && client->version == MQTT_5 &&
        session->receipts.length / sizeof packet->id >= RECEIVE_MAXIMUM)
        return client_dismiss(client, MQTT_RECEIVE_MAXIMUM_EXCEEDED,
                              "it has more QoS 2 messages in flight than the Receive Maximum");
    if (client->is_peer)
        return take_from_peer(client, packet, &message);
    return topic_is_hidden(message.topic) ? take_hidden(client, packet, &message)
                                          : take(client, packet, &message, NULL);
}

/* PUBCOMP frees the identifier for a new message, so a crash must not bring its receipt back. */
bool publish_handle_release(struct client *client, const struct mqtt_packet *packet)
{
    struct broker *broker = client->broker;
    struct session *session = client->session;
    bool is_known = has_receipt(session, packet->id);
    struct log_record ending = {
        .type = LOG_PACKET_ID, .ended = true, .session = session->number, .packet_id = packet->id};
    struct error err;
    if (output_has_too_many_promises(client))
        return false;
    if (is_known && session_is_kept(session) && post_store(broker, &ending, &err) < 0) {
        if (err.code == ERROR_BUSY)
            return false;
        return client_dismiss(client, problem_of(&err).reason, problem_of(&err).words);
    }
    publish_set_receipt(session, packet->id, false);
    output_promise(client, MQTT_PUBCOMP, packet->id,
                   (struct mqtt_problem){is_known ? MQTT_SUCCESS : MQTT_PACKET_ID_NOT_FOUND, NULL},
                   session_is_kept(session) ? broker->log.end : LOG_START);
    return true;
}
