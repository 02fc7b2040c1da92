/* Topic aliases, which last as long as a connection. The hub gives one to each of the first topics
 * that it sends, and never takes one back. */
#include "broker/internal.h"
#include "mqtt/property.h"
#include "mqtt/topic.h"

struct mqtt_problem alias_resolve(struct client *client, struct mqtt_message *message)
{
    uint32_t alias = mqtt_property_number(message->properties, MQTT_TOPIC_ALIAS, UINT32_MAX);
    if (alias == UINT32_MAX)
        return (struct mqtt_problem){0};
    if (alias == 0 || alias > TOPIC_ALIASES_MAX)
        return (struct mqtt_problem){MQTT_TOPIC_ALIAS_INVALID, "a topic alias must be 1 to 128"};
    if (message->topic.length > TOPIC_MAX_BYTES)
        return (struct mqtt_problem){MQTT_TOPIC_NAME_INVALID, "a topic is longer than 4096 bytes"};
    if (!client->topics_by_alias)
        client->topics_by_alias = memory_new(TOPIC_ALIASES_MAX, sizeof *client->topics_by_alias);
    struct buffer *topic = &client->topics_by_alias[alias - 1];
    if (message->topic.length > 0) {
        topic->length = 0;
        buffer_append_slice(topic, message->topic);
    }
    if (topic->length == 0)
        return (struct mqtt_problem){MQTT_PROTOCOL_ERROR, "it used a topic alias that is not set"};

    struct buffer *properties = &client->broker->incoming_properties;
    properties->length = 0;
    mqtt_properties_append_except(properties, message->properties, MQTT_TOPIC_ALIAS);
    message->topic = buffer_slice(topic);
    message->properties = buffer_slice(properties);
    return (struct mqtt_problem){0};
}

uint16_t alias_choose(const struct client *client, struct slice topic, bool *is_new)
{
    const uint16_t *alias = map_find(&client->aliases_by_topic, topic);
    size_t count = map_count(&client->aliases_by_topic);
    *is_new = !alias && count < client->alias_maximum;
    return alias ? *alias : *is_new ? (uint16_t)(count + 1) : 0;
}

void alias_record(struct client *client, struct slice topic, uint16_t alias)
{
    *(uint16_t *)map_add(&client->aliases_by_topic, topic, sizeof alias) = alias;
}

void alias_free_all(struct client *client)
{
    for (size_t i = 0; client->topics_by_alias && i < TOPIC_ALIASES_MAX; i++)
        buffer_free(&client->topics_by_alias[i]);
    free(client->topics_by_alias);
    map_clear(&client->aliases_by_topic);
}
