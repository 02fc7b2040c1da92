/* Messages coming in. Each is appended to the log and delivered live; its PUBACK waits until the
 * log has it on disk. */
#include "base/memory.h"
#include "base/text.h"
#include "broker/internal.h"
#include "mqtt/property.h"
#include "mqtt/topic.h"

#include <utlist.h>

#define UNACKNOWLEDGED_MAX UINT16_MAX

/* Refusals wait in the same queue, because PUBACKs must keep the order of their PUBLISHes. */
struct acknowledgement {
    log_position after; /* it may go once the log has acknowledged all before this */
    uint16_t id;
    uint8_t reason;
};

void publish_set_expectant(struct client *client, bool is_expectant)
{
    struct broker *broker = client->broker;
    if (is_expectant && !client->is_expectant)
        DL_APPEND2(broker->expectant, client, prev_expectant, next_expectant);
    else if (!is_expectant && client->is_expectant)
        DL_DELETE2(broker->expectant, client, prev_expectant, next_expectant);
    client->is_expectant = is_expectant;
}

void publish_acknowledge(struct client *client)
{
    struct reader queue = {.rest = queue_front(&client->acknowledgements)};
    struct mqtt_packet puback = {.type = MQTT_PUBACK};
    size_t done = 0;
    while (reader_has_more(&queue) && client->state != CLIENT_CLOSING) {
        struct acknowledgement next;
        reader_copy(&queue, &next, sizeof next);
        if (next.after > client->broker->acknowledged)
            break;
        puback.id = next.id;
        puback.reason = next.reason;
        client_send(client, &puback);
        done += sizeof next;
    }
    queue_take(&client->acknowledgements, done);
    if (client->state == CLIENT_DRAINING && queue_length(&client->acknowledgements) == 0)
        client_close(client, client->closing_reason, client->complaint);
}

static void promise(struct client *client, struct acknowledgement acknowledgement)
{
    buffer_append(&client->acknowledgements.bytes, &acknowledgement, sizeof acknowledgement);
    publish_set_expectant(client, true);
}

/* Only a PUBACK of MQTT 5 can say no, and not to a breach of the protocol. Otherwise closing is the
 * one way not to claim success. */
static void refuse(struct client *client, const struct mqtt_packet *packet, enum mqtt_reason reason,
                   const char *why)
{
    client->broker->status.refused++;
    if (client->version == MQTT_5 && packet->message.qos == 1 &&
        reason != MQTT_TOPIC_NAME_INVALID) {
        promise(client, (struct acknowledgement){LOG_START, packet->id, reason});
        publish_acknowledge(client);
        return;
    }
    char *words = memory_printf("its message on \"%.*s\" is refused: %s",
                                SLICE_ARGS(text_shorten(packet->message.topic, 200)), why);
    client_close_when_acknowledged(client, reason, words);
    free(words);
}

/* What is wrong with how a message is sent, if anything is. */
static struct mqtt_problem judge_manner(const struct client *client,
                                        const struct mqtt_message *message)
{
    if (message->qos > 1)
        return (struct mqtt_problem){MQTT_QOS_NOT_SUPPORTED, "it published at QoS 2: use 0 or 1"};
    if (message->retain && client->version == MQTT_5)
        return (struct mqtt_problem){MQTT_RETAIN_NOT_SUPPORTED,
                                     "it asked for a message to be retained"};
    if (message->properties.length == 0)
        return (struct mqtt_problem){0};
    if (mqtt_property_is_present(message->properties, MQTT_TOPIC_ALIAS))
        return (struct mqtt_problem){MQTT_TOPIC_ALIAS_INVALID, "it used a topic alias"};
    if (mqtt_property_is_present(message->properties, MQTT_SUBSCRIPTION_ID))
        return (struct mqtt_problem){MQTT_PROTOCOL_ERROR,
                                     "it published with a subscription identifier"};
    return (struct mqtt_problem){0};
}

static bool must_wait(const struct client *client)
{
    return client->broker->turn_bytes > TURN_BYTES_MAX ||
           queue_length(&client->acknowledgements) >=
               UNACKNOWLEDGED_MAX * sizeof(struct acknowledgement);
}

int publish_store(struct broker *broker, const struct mqtt_message *message, struct slice client_id,
                  uint64_t party, log_position *position, struct error *err)
{
    struct log_record record = {
        .type = LOG_MESSAGE,
        .qos = message->qos,
        .retain = message->retain,
        .party = party,
        .time = broker->wall,
        .client = client_id,
        .topic = message->topic,
        .properties = message->properties,
        .payload = message->payload,
    };
    if (broker->options.store(broker->options.context, &record, position, err) < 0)
        return -1;
    broker->status.received++;
    return 0;
}

/* It goes behind those who have waited longer, so that each gets a turn at a busy log. */
static bool stall(struct client *client)
{
    client->is_stalled = true;
    publish_set_expectant(client, false);
    publish_set_expectant(client, true);
    client_mark_changed(client);
    return false;
}

bool publish_handle(struct client *client, const struct mqtt_packet *packet)
{
    struct broker *broker = client->broker;
    const struct mqtt_message *message = &packet->message;
    struct mqtt_problem problem = judge_manner(client, message);
    if (problem.words) {
        client_close_when_acknowledged(client, problem.reason, problem.words);
        return true;
    }
    if (must_wait(client))
        return stall(client);

    const struct route *route = route_find(broker, message->topic, NULL);
    log_position position = 0;
    struct error err;
    if (!route) {
        refuse(client, packet,
               topic_is_reserved(message->topic) ? MQTT_NOT_AUTHORIZED : MQTT_TOPIC_NAME_INVALID,
               topic_ordinary_name_problem(message->topic));
    } else if (!rights_may_use(client->session.caller, route->owner)) {
        refuse(client, packet, MQTT_NOT_AUTHORIZED, "the topic is not its party's");
    } else if (publish_store(broker, message, slice_of(client->session.id), route->owner.party,
                             &position, &err) == 0) {
        if (message->qos > 0)
            promise(client,
                    (struct acknowledgement){LOG_AFTER(position), packet->id, MQTT_SUCCESS});
        deliver(route, message, client);
    } else if (err.code == ERROR_BUSY) {
        return stall(client);
    } else if (message->qos == 0) {
        broker->status.refused++;
    } else {
        bool is_full = err.code == ERROR_FULL;
        refuse(client, packet, is_full ? MQTT_QUOTA_EXCEEDED : MQTT_UNSPECIFIED_ERROR,
               is_full ? "the hub's disk is full" : "the hub cannot store messages");
    }
    return true;
}
