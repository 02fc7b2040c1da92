/* The one way by which a message enters the log and reaches subscribers, whether a client
 * published it, left it as a will, or the hub wrote it. */
#include "access/party.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "broker/internal.h"
#include "mqtt/topic.h"

#include <inttypes.h>

#define UNPOSTED_BYTES_MAX (16 * MIB)

int post_store(struct broker *broker, struct log_record *record, struct error *err)
{
    if (broker->options.store(broker->options.context, record, &record->position, err) < 0)
        return -1;
    broker->log.end = LOG_AFTER(record->position);
    return 0;
}

static struct mqtt_problem judge_reserved(const struct log_record *message)
{
    const char *words = topic_name_problem(message->topic);
    if (words)
        return (struct mqtt_problem){MQTT_TOPIC_NAME_INVALID, words};
    if (!topic_matches(SLICE(RIGHTS_BRIDGE_STATES), message->topic) ||
        !(slice_is(message->payload, "0") || slice_is(message->payload, "1")))
        return (struct mqtt_problem){MQTT_NOT_AUTHORIZED,
                                     topic_ordinary_name_problem(message->topic)};
    return (struct mqtt_problem){0};
}

/* A bridge would not stay if its state were refused. It is no party's topic, so it is not retained.
 */
static struct mqtt_problem admit_reserved(struct broker *broker, uint64_t caller,
                                          const struct document *credential,
                                          struct log_record *message, const struct route **route)
{
    struct mqtt_problem problem = judge_reserved(message);
    if (problem.words ||
        !rights_credential_allows(credential, message->client, RIGHTS_PUBLISH, message->topic))
        return problem;
    message->type = LOG_NOTICE;
    message->retain = false;
    message->party = rights_party_of(caller);
    *route = route_of_message(broker, message);
    return problem;
}

struct mqtt_problem post_admit(struct broker *broker, uint64_t caller,
                               const struct document *credential, struct log_record *message,
                               const struct route **route)
{
    message->time = broker->wall;
    *route = route_find(broker, message->topic);
    if (!*route)
        return admit_reserved(broker, caller, credential, message, route);
    if (!rights_may_use(caller, (*route)->owner))
        return (struct mqtt_problem){MQTT_NOT_AUTHORIZED, "the topic is not its party's"};
    if (!rights_credential_allows(credential, message->client, RIGHTS_PUBLISH, message->topic))
        return (struct mqtt_problem){MQTT_NOT_AUTHORIZED, "its credential may not publish there"};
    message->type = LOG_MESSAGE;
    message->party = (*route)->owner.party;
    if (retained_is_deleted_by(message))
        *route = route_of_message(broker, message);
    return (struct mqtt_problem){0};
}

int post_message(struct broker *broker, const struct route *route, struct log_record *message,
                 struct error *err)
{
    if (message->retain && !retained_has_room(broker, message)) {
        if (message->qos > 0)
            return error_set(err, ERROR_TOO_LARGE, "there are too many retained messages");
        message->retain = false; /* its sender cannot be told, and the reading is still wanted */
    }
    if (post_store(broker, message, err) < 0)
        return -1;
    broker->status.received += message->type == LOG_MESSAGE;
    if (message->retain)
        retained_set(broker, message);
    deliver(route, message);
    return 0;
}

static struct log_record notice_of(const struct broker *broker, uint64_t party, struct slice topic,
                                   struct slice payload)
{
    return (struct log_record){.type = LOG_NOTICE,
                               .qos = 1,
                               .party = party,
                               .time = broker->wall,
                               .topic = topic,
                               .payload = payload};
}

int broker_post(struct broker *broker, uint64_t party, struct slice topic, struct slice payload,
                log_position *position, struct error *err)
{
    struct log_record notice = notice_of(broker, party, topic, payload);
    int result = post_message(broker, route_of_message(broker, &notice), &notice, err);
    *position = notice.position;
    return result;
}

bool post_is_backed_up(const struct broker *broker)
{
    return queue_length(&broker->unposted) > UNPOSTED_BYTES_MAX;
}

void post_later(struct broker *broker, const struct log_record *record)
{
    log_record_pack(record, &broker->unposted.bytes);
}

bool broker_post_later(struct broker *broker, const struct log_record *record)
{
    if (post_is_backed_up(broker))
        return false;
    post_later(broker, record);
    return true;
}

static int post_record(struct broker *broker, struct log_record *record, struct error *err)
{
    if (!log_record_is_published(record))
        return post_store(broker, record, err);
    return post_message(broker, route_of_message(broker, record), record, err);
}

void post_flush(struct broker *broker)
{
    struct reader reader = {.rest = queue_front(&broker->unposted)};
    size_t left = reader.rest.length;
    for (struct log_record message; log_record_unpack(&reader, &message);) {
        struct error err;
        if (post_record(broker, &message, &err) < 0) {
            /* Trimming is what makes room on a full disk, and what makes gaps too. */
            if (err.code == ERROR_BUSY || err.code == ERROR_FULL)
                break;
            broker->status.refused++;
        }
        left = reader.rest.length;
    }
    queue_take(&broker->unposted, queue_length(&broker->unposted) - left);
}

static void append_member(struct buffer *out, const char *name, struct slice text)
{
    buffer_printf(out, ",\"%s\":", name);
    text_append_json_string(out, text);
}

static void write_gap(struct buffer *out, const struct inbox *inbox, log_position from,
                      log_position until)
{
    char now[TIMESTAMP_SIZE];
    timestamp_format(inbox->broker->wall, now);
    buffer_printf(out, "{\"type\":\"gap\",\"ts\":\"%s\"", now);
    if (inbox->session)
        append_member(out, "client", inbox->session->id);
    if (inbox->kind != INBOX_SESSION)
        append_member(out, "subscription", map_key(inbox->subscriptions));
    buffer_printf(out, ",\"from\":%" PRIu64 ",\"until\":%" PRIu64 "}", from, until);
}

void post_gap(const struct inbox *inbox, log_position from, log_position until)
{
    struct broker *broker = inbox->broker;
    const struct document *party =
        snapshot_find_id(broker->snapshot, &party_kind, rights_party_of(inbox->party));
    if (!party)
        return;
    if (inbox->session && inbox->session->peer)
        peer_note_gap(inbox->session->peer, false);
    char *topic = memory_printf(PARTY_EVENTS_PREFIX "%s", party->name);
    struct buffer payload = {0};
    write_gap(&payload, inbox, from, until);
    struct log_record notice =
        notice_of(broker, party->id, slice_of(topic), buffer_slice(&payload));
    if (!post_is_backed_up(broker))
        post_later(broker, &notice);
    broker->status.gaps++;
    char *words =
        memory_printf("a subscriber of %s has lost messages that the log no longer has: %s",
                      party->name, buffer_text(&payload));
    broker->options.warn(broker->options.context, words);
    free(words);
    buffer_free(&payload);
    free(topic);
}
