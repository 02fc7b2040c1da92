/* Wills: messages that are published for a client whose connection ends without a goodbye. */
#include "base/memory.h"
#include "broker/internal.h"
#include "mqtt/property.h"

#include <utlist.h>

#define WAITING_WILL_BYTES_MAX (16 * MIB)

static struct slice copy_into(char **room, struct slice bytes)
{
    struct slice copy = {*room, bytes.length};
    if (bytes.length > 0)
        *room = mempcpy(*room, bytes.data, bytes.length);
    return copy;
}

struct will *will_new(const struct mqtt_message *message, const struct session *session)
{
    /* The delay is moot while a session ends with its connection, and is no part of a PUBLISH. */
    struct buffer properties = {0};
    struct reader reader = {.rest = message->properties};
    for (struct mqtt_property property; mqtt_property_next(&reader, &property);)
        if (property.id != MQTT_WILL_DELAY)
            mqtt_property_append(&properties, property);

    size_t size = sizeof(struct will) + message->topic.length + message->payload.length +
                  properties.length + strlen(session->id);
    struct will *will = memory_new(1, size);
    char *room = will->bytes;
    will->size = size;
    will->caller = session->caller;
    will->client_id = copy_into(&room, slice_of(session->id));
    will->message.qos = MIN(message->qos, 1);
    will->message.retain = message->retain;
    will->message.topic = copy_into(&room, message->topic);
    will->message.payload = copy_into(&room, message->payload);
    will->message.properties = copy_into(&room, buffer_slice(&properties));
    buffer_free(&properties);
    return will;
}

/* False if the log is too busy. Rights are judged now, for the topic may have changed hands. */
static bool try_will(struct broker *broker, const struct will *will)
{
    const struct route *route = route_find(broker, will->message.topic, NULL);
    log_position position = 0;
    struct error err = {0};
    if (rights_may_use(will->caller, route->owner) &&
        publish_store(broker, &will->message, will->client_id, route->owner.party, &position,
                      &err) == 0)
        deliver(route, &will->message, NULL);
    else if (err.code != ERROR_BUSY)
        broker->status.refused++;
    return err.code != ERROR_BUSY;
}

void will_retry_all(struct broker *broker)
{
    while (broker->wills && try_will(broker, broker->wills)) {
        struct will *will = broker->wills;
        DL_DELETE(broker->wills, will);
        broker->will_bytes -= will->size;
        free(will);
    }
}

void will_publish(struct client *client)
{
    struct broker *broker = client->broker;
    struct will *will = client->will;
    client->will = NULL;
    if (!will)
        return;
    if (broker->will_bytes > WAITING_WILL_BYTES_MAX) {
        broker->status.refused++;
        free(will);
        return;
    }
    DL_APPEND(broker->wills, will);
    broker->will_bytes += will->size;
    will_retry_all(broker);
}
