#include "network/link/bridge.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "mqtt/property.h"
#include "network/link/far_session.h"

#include <inttypes.h>
#include <xxhash.h>

/* After this long, a message like one that was sent is taken for someone else's. */
#define ECHO_PATIENCE MINUTE
#define SEAL_NUMBERS 4
#define SEAL_DIGITS 16
#define SEAL_LENGTH (SEAL_NUMBERS * (SEAL_DIGITS + 1) - 1)

struct echo {
    size_t count;
    int64_t sent; /* the last of them */
};

void bridge_begin(struct bridge *bridge, const struct far_terms *terms, int64_t now)
{
    bridge->terms = *terms;
    map_clear(&bridge->greeted);
    if (!terms->has_session)
        map_clear(&bridge->echoes);
    for (struct echo *each = map_first(&bridge->echoes); each; each = map_next(each))
        each->sent = now;
}

void bridge_free(struct bridge *bridge)
{
    map_clear(&bridge->greeted);
    map_clear(&bridge->echoes);
}

static uint64_t hash_of(const struct mqtt_message *message)
{
    return XXH3_64bits_withSeed(message->payload.data, message->payload.length,
                                XXH3_64bits(message->topic.data, message->topic.length));
}

/* Leaves out what belongs to one delivery, or one crossing. */
static void append_lasting(struct buffer *out, struct slice properties)
{
    struct reader reader = {.rest = properties};
    for (struct mqtt_property each; mqtt_property_next(&reader, &each);)
        if (each.id != MQTT_SUBSCRIPTION_ID && each.id != MQTT_TOPIC_ALIAS &&
            !(each.id == MQTT_USER_PROPERTY && slice_is(each.name, BRIDGE_SEAL_PROPERTY)))
            mqtt_property_append(out, each);
}

/* A seal lets a hub know a message that it has had by another way. The hash voids it where a client
 * has copied the properties to a message of its own. */
static void append_seal(struct buffer *out, const struct mark *mark,
                        const struct mqtt_message *message)
{
    char text[SEAL_LENGTH + 1];
    snprintf(text, sizeof text, "%016" PRIx64 " %016" PRIx64 " %016" PRIx64 " %016" PRIx64,
             mark->origin, mark->sequence, (uint64_t)mark->time, hash_of(message));
    mqtt_property_append(out, (struct mqtt_property){MQTT_USER_PROPERTY,
                                                     .name = SLICE(BRIDGE_SEAL_PROPERTY),
                                                     .text = slice_of(text)});
}

static void read_seal(const struct mqtt_message *message, struct mark *mark)
{
    struct slice seal = mqtt_property_user(message->properties, SLICE(BRIDGE_SEAL_PROPERTY));
    if (seal.length != SEAL_LENGTH)
        return;
    uint64_t numbers[SEAL_NUMBERS];
    for (size_t i = 0; i < SEAL_NUMBERS; i++) {
        char digits[SEAL_DIGITS + 1] = "";
        memcpy(digits, seal.data + i * (SEAL_DIGITS + 1), SEAL_DIGITS);
        numbers[i] = strtoull(digits, NULL, 16);
    }
    if (numbers[3] != hash_of(message) || numbers[2] > INT64_MAX)
        return;
    mark->origin = numbers[0];
    mark->sequence = numbers[1];
    mark->time = (int64_t)numbers[2];
}

void bridge_export(const struct bridge *bridge, const struct mark *mark,
                   struct mqtt_message *message, struct buffer *room)
{
    room->length = 0;
    if (bridge->terms.dialect == DIALECT_5) {
        append_lasting(room, message->properties);
        if (mark->sequence)
            append_seal(room, mark, message);
    }
    message->properties = buffer_slice(room);
    message->qos = MIN(message->qos, bridge->terms.qos_max);
    message->retain &= bridge->terms.has_retain;
}

/* MQTT 5.0 section 1.5.4: control characters, and Unicode's noncharacters. */
static bool is_plain(struct slice text)
{
    while (text.length > 0) {
        int32_t code = 0;
        size_t length = text_decode_character(text, &code);
        if (code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0xfdd0 && code <= 0xfdef) ||
            (code & 0xfffe) == 0xfffe)
            return false;
        text = slice_after(text, length);
    }
    return true;
}

bool bridge_is_harmless(const struct mqtt_message *message)
{
    struct reader reader = {.rest = message->properties};
    for (struct mqtt_property each; mqtt_property_next(&reader, &each);)
        if (each.id != MQTT_CORRELATION_DATA && !(is_plain(each.name) && is_plain(each.text)))
            return false;
    return is_plain(message->topic);
}

static void *remember(struct map *map, uint64_t hash, size_t size)
{
    if (map_count(map) >= BRIDGE_MEMORY_MAX)
        map_remove(map, map_first(map));
    return map_add(map, MAP_KEY(hash), size);
}

static bool has_greeting_id(struct slice properties)
{
    struct reader reader = {.rest = properties};
    for (struct mqtt_property each; mqtt_property_next(&reader, &each);)
        if (each.id == MQTT_SUBSCRIPTION_ID && each.number == FAR_SESSION_GREETING_ID)
            return true;
    return false;
}

/* For a message with the retain flag: whether it is sent for subscribing, and not because it has
 * just been published. Without identifiers, that can only be the first on its topic. */
static bool is_greeting(struct bridge *bridge, const struct mqtt_message *message, bool is_fresh)
{
    if (bridge->terms.dialect == DIALECT_PLAIN)
        return true;
    if (bridge->terms.has_identifiers)
        return has_greeting_id(message->properties);
    uint64_t hash = XXH3_64bits(message->topic.data, message->topic.length);
    if (!is_fresh || map_find(&bridge->greeted, MAP_KEY(hash)))
        return false;
    remember(&bridge->greeted, hash, 0);
    return true;
}

void bridge_import(struct bridge *bridge, struct mqtt_message *message, bool is_fresh,
                   bool is_duplicate, struct buffer *room)
{
    struct mark mark = {.qos = message->qos};
    mark.is_greeting = message->retain && (is_greeting(bridge, message, is_fresh) || is_duplicate);
    read_seal(message, &mark);
    room->length = 0;
    mark_append(room, &mark);
    append_lasting(room, message->properties);
    message->properties = buffer_slice(room);
}

void bridge_expect_echo(struct bridge *bridge, const struct mqtt_message *message, int64_t now)
{
    uint64_t hash = hash_of(message);
    struct echo *echo = map_find(&bridge->echoes, MAP_KEY(hash));
    echo = echo ? echo : remember(&bridge->echoes, hash, sizeof *echo);
    *echo = (struct echo){now - echo->sent > ECHO_PATIENCE ? 1 : echo->count + 1, now};
}

bool bridge_take_echo(struct bridge *bridge, const struct mqtt_message *message, int64_t now)
{
    /* Such a broker sets the flag only on what it sends for subscribing. */
    if (map_count(&bridge->echoes) == 0 || message->retain)
        return false;
    uint64_t hash = hash_of(message);
    struct echo *echo = map_find(&bridge->echoes, MAP_KEY(hash));
    if (!echo)
        return false;
    bool is_awaited = now - echo->sent <= ECHO_PATIENCE;
    if (!is_awaited || --echo->count == 0)
        map_remove(&bridge->echoes, echo);
    return is_awaited;
}
