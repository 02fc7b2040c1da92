/* What passes on compute units' topics. It goes between a client and the desk and takes no route,
 * so it cannot reach the log, a retained message, or any other subscriber. */
#include "base/text.h"
#include "broker/internal.h"
#include "catalog/keys.h"
#include "mqtt/topic.h"

#include <stdio.h>

#define REGISTRATION_BYTES_MAX (16 * KIB)

void broker_set_desk(struct broker *broker, struct unit_desk desk)
{
    broker->seats.desk = desk;
}

struct desk_topic desk_parse_topic(struct slice topic)
{
    struct slice id;
    struct slice rest = slice_after(topic, strlen(UNIT_TOPIC_PREFIX));
    if (!slice_split(&rest, '/', &id) || id.length > UNIT_ID_BYTES_MAX || topic_name_problem(id))
        return (struct desk_topic){.kind = DESK_NO_TOPIC};
    struct slice suffix = slice_after(topic, strlen(UNIT_TOPIC_PREFIX) + id.length);
    if (slice_is(suffix, UNIT_TASKS_SUFFIX))
        return (struct desk_topic){DESK_TASKS, id};
    if (slice_is(suffix, UNIT_RESULTS_SUFFIX))
        return (struct desk_topic){DESK_RESULTS, id};
    return (struct desk_topic){suffix.length == 0 ? DESK_REGISTRATION : DESK_NO_TOPIC, id};
}

struct mqtt_problem desk_judge_client(const struct client *client, struct slice id)
{
    char topics[3][sizeof UNIT_TOPIC_PREFIX + UNIT_ID_BYTES_MAX + sizeof UNIT_RESULTS_SUFFIX];
    const char *const suffixes[] = {"", UNIT_TASKS_SUFFIX, UNIT_RESULTS_SUFFIX};
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        snprintf(topics[i], sizeof topics[i], UNIT_TOPIC_PREFIX "%.*s%s", SLICE_ARGS(id),
                 suffixes[i]);
    const char *words = rights_unit_problem(
        client->credential, client->session->id,
        (struct unit_topics){slice_of(topics[0]), slice_of(topics[1]), slice_of(topics[2])});
    return (struct mqtt_problem){words ? MQTT_NOT_AUTHORIZED : MQTT_SUCCESS, words};
}

struct mqtt_problem desk_judge_wish(const struct client *client, const struct wish *wish)
{
    struct desk_topic topic = desk_parse_topic(wish->filter);
    if (topic.kind != DESK_TASKS || wish->kind != INBOX_SESSION)
        return (struct mqtt_problem){
            MQTT_TOPIC_FILTER_INVALID,
            "a unit subscribes to $weir/units/<id>/tasks, with an id of up to 128 bytes, and "
            "without a wildcard, $share or $replay"};
    return desk_judge_client(client, topic.id);
}

struct mqtt_problem desk_judge_message(const struct client *client, struct slice topic)
{
    struct desk_topic parts = desk_parse_topic(topic);
    if (topic_name_problem(topic))
        return (struct mqtt_problem){MQTT_TOPIC_NAME_INVALID, topic_name_problem(topic)};
    if (parts.kind != DESK_REGISTRATION && parts.kind != DESK_RESULTS)
        return (struct mqtt_problem){MQTT_NOT_AUTHORIZED,
                                     "a unit publishes on $weir/units/<id> and "
                                     "$weir/units/<id>/results, with an id of up to 128 bytes"};
    return desk_judge_client(client, parts.id);
}

bool desk_must_wait(const struct client *client, struct slice topic)
{
    return desk_parse_topic(topic).kind == DESK_REGISTRATION &&
           account_has_too_many_entries(client->session->account, client->broker->steady);
}

static int take_registration(struct client *client, struct slice id,
                             const struct mqtt_message *message, struct error *err)
{
    const struct broker_options *options = &client->broker->options;
    if (!client->broker->seats.desk.join)
        return error_set(err, ERROR_UNSUPPORTED, "this hub has no work for units");
    if (message->payload.length > REGISTRATION_BYTES_MAX)
        return error_set(err, ERROR_TOO_LARGE, "a registration is at most 16 KB");
    if (!options->can_audit(options->context))
        return error_set(err, ERROR_IO, "the audit trail is full, and no unit joins unrecorded");
    if (seat_register(client, id, message->payload, err) < 0)
        return -1;
    witness_publish(client, message->topic, json_pack("{ss}", "unit", "registered"));
    return 0;
}

/* An answer for a unit that has gone is dropped and not refused: a client that is closed for it
 * would come back and send it again, for ever. */
static int take(struct client *client, const struct mqtt_message *message, struct error *err)
{
    const struct unit_desk *desk = &client->broker->seats.desk;
    struct desk_topic topic = desk_parse_topic(message->topic);
    struct seat *seat = seat_find(client->broker, client->session->account->party, topic.id);
    if (topic.kind == DESK_RESULTS)
        return seat && seat->number
                   ? desk->answer(desk->context, seat->number, message->payload, err)
                   : 0;
    if (message->payload.length > 0)
        return take_registration(client, topic.id, message, err);
    if (seat) {
        seat_end(seat);
        witness_publish(client, message->topic, json_pack("{ss}", "unit", "withdrawn"));
    }
    return 0;
}

/* It may quote what the client sent, and a reason string must be UTF-8 without control codes. */
static void make_printable(char *words)
{
    for (struct slice rest = slice_of(words); rest.length > 0;) {
        int32_t code = 0;
        size_t length = MAX(text_decode_character(rest, &code), 1);
        if (code < ' ' || (code >= 0x7f && code <= 0x9f))
            memset(words + (rest.data - words), '?', length);
        rest = slice_after(rest, length);
    }
}

struct mqtt_problem desk_take_message(struct client *client, const struct mqtt_message *message,
                                      struct error *err)
{
    if (take(client, message, err) == 0)
        return (struct mqtt_problem){0};
    make_printable(err->message);
    return (struct mqtt_problem){inquiry_reason_for(err->code), err->message};
}

/* So that the task's reject names the cause, and no deadline has to pass first. */
static void answer_too_large(const struct seat *seat, struct slice task)
{
    const struct unit_desk *desk = &seat->broker->seats.desk;
    json_t *parsed = json_loadb(task.data, task.length, JSON_ALLOW_NUL, NULL);
    json_t *answer = json_pack("{sO?ss}", "id", json_object_get(parsed, "id"), "error",
                               "the task is larger than the unit's Maximum Packet Size");
    char *text = keys_to_text(answer);
    desk->answer(desk->context, seat->number, slice_of(text), &(struct error){0});
    free(text);
    json_decref(answer);
    json_decref(parsed);
}

/* At QoS 0: a task that is lost misses its deadline, and must not come again with a session. */
void broker_send_task(struct broker *broker, uint64_t number, struct slice payload)
{
    const struct seat *seat = seat_find_number(broker, number);
    if (!seat || !seat->taker)
        return;
    struct log_record task = {.type = LOG_NOTICE,
                              .party = seat->account->party,
                              .time = broker->wall,
                              .topic = buffer_slice(&seat->tasks_topic),
                              .payload = payload};
    broker->identifiers.length = 0;
    subscription_append_identifier(seat->taker, &broker->identifiers);
    struct terms terms = {.identifiers = buffer_slice(&broker->identifiers)};
    if (!send_fits(seat->taker->session->client, &task, &terms))
        answer_too_large(seat, payload);
    else
        send_lossy(seat->taker->session, &task, &terms);
}
