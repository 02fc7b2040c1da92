/* Each topic's retained message. They are in memory, and in the log as the messages that set them
 * or as a checkpoint's copies. */
#include "broker/internal.h"
#include "mqtt/topic.h"

/* For one party. Levels are what the tree costs. */
#define RETAINED_BYTES_MAX (256 * MIB)
#define RETAINED_LEVELS_MAX 2000000

struct log_record retained_message(const struct retained *retained)
{
    struct log_record message;
    log_record_decode(&(struct reader){.rest = {retained->bytes, retained->length}}, &message);
    message.position = retained->origin;
    return message;
}

bool retained_find(const struct broker *broker, log_position origin, struct log_record *message)
{
    const struct retained *retained = map_find(&broker->retained, MAP_KEY(origin));
    if (retained)
        *message = retained_message(retained);
    return retained != NULL;
}

bool retained_is_deleted_by(const struct log_record *message)
{
    return message->retain && message->payload.length == 0;
}

static void note_found(void *found, void *retained)
{
    *(struct retained **)found = retained;
}

struct retained *retained_on(const struct broker *broker, struct slice topic)
{
    struct retained *found = NULL;
    topic_tree_search(broker->retained_topics, topic, note_found, &found);
    return found;
}

static void append_topic(void *out, void *retained)
{
    struct log_record message = retained_message(retained);
    buffer_append_varint(out, message.party);
    buffer_append_sized(out, message.topic);
}

void broker_list_retained_topics(const struct broker *broker, struct slice filter,
                                 struct buffer *out)
{
    topic_tree_search(broker->retained_topics, filter, append_topic, out);
}

static size_t bytes_of(const struct log_record *message)
{
    return message->topic.length + message->properties.length + message->payload.length +
           message->client.length;
}

bool retained_has_room(struct broker *broker, const struct log_record *message)
{
    const struct account *account = account_of(broker, message->party);
    if (message->payload.length == 0 ||
        (account->retained_bytes + bytes_of(message) <= RETAINED_BYTES_MAX &&
         account->retained_levels + topic_levels(message->topic) <= RETAINED_LEVELS_MAX))
        return true;
    const struct retained *former = retained_on(broker, message->topic);
    if (!former)
        return false;
    struct log_record replaced = retained_message(former);
    return replaced.party == message->party &&
           account->retained_bytes - bytes_of(&replaced) + bytes_of(message) <= RETAINED_BYTES_MAX;
}

static void count(struct broker *broker, const struct log_record *message, bool is_added)
{
    struct account *account = account_of(broker, message->party);
    size_t sign = is_added ? 1 : (size_t)-1;
    account->retained_bytes += sign * bytes_of(message);
    account->retained_levels += sign * topic_levels(message->topic);
    broker->status.retained += sign;
}

void retained_remove(struct broker *broker, struct retained *retained)
{
    struct log_record message = retained_message(retained);
    count(broker, &message, false);
    journal_forget(broker, &retained->entry, NULL);
    topic_tree_remove(retained->place);
    map_remove(&broker->retained, retained);
}

static void add(struct broker *broker, const struct log_record *message, log_position origin)
{
    struct buffer *bytes = &broker->encoded;
    bytes->length = 0;
    log_record_encode(message, bytes);
    struct retained *retained =
        map_add(&broker->retained, MAP_KEY(origin), sizeof *retained + bytes->length);
    retained->origin = origin;
    retained->party = message->party;
    retained->qos = message->qos;
    retained->entry = (struct entry){.describe = describe_retained, .position = message->position};
    retained->place = topic_tree_add(broker->retained_topics, message->topic, retained);
    retained->length = bytes->length;
    memcpy(retained->bytes, bytes->data, bytes->length);
    count(broker, message, true);
}

void retained_set(struct broker *broker, const struct log_record *message)
{
    log_position origin = message->type == LOG_RETAINED ? message->reference : message->position;
    struct retained *former = retained_on(broker, message->topic);
    if (former && former->origin == origin)
        return;
    /* Before the former goes, so that the tree keeps its branch. */
    if (message->payload.length > 0)
        add(broker, message, origin);
    if (former)
        retained_remove(broker, former);
}

void retained_sweep(struct broker *broker)
{
    struct retained *next = NULL;
    for (struct retained *each = map_first(&broker->retained); each; each = next) {
        struct log_record message = retained_message(each);
        next = map_next(each);
        if (send_is_expired(broker, &message) || account_of(broker, message.party)->is_gone)
            retained_remove(broker, each);
    }
}

void retained_free_all(struct broker *broker)
{
    for (struct retained *each; (each = map_first(&broker->retained));)
        retained_remove(broker, each);
    topic_tree_free(broker->retained_topics);
}
