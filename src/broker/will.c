/* Wills: messages that are published for a client whose connection ends without a goodbye.
 * Each is saved even if its session is not, so that a crash of the hub is such an end too. */
#include "broker/internal.h"
#include "mqtt/property.h"

void will_set(struct session *session, const struct log_record *message)
{
    struct will *will = memory_new(1, sizeof *will);
    will->session = session;
    will->delay = mqtt_property_number(message->properties, MQTT_WILL_DELAY, 0);
    log_record_pack(message, &will->bytes);
    log_record_unpack(&(struct reader){.rest = buffer_slice(&will->bytes)}, &will->message);
    will->entry = (struct entry){.describe = describe_will, .position = message->position};
    session->will = will;
    if (message->position == LOG_START) {
        will->message.packet_id = ++session->broker->serials;
        journal_note(session->broker, &will->entry, true);
    }
}

/* It has a number, because its session can have a new will before this is logged. */
static struct log_record ending_of(const struct will *will)
{
    return (struct log_record){LOG_WILL, .ended = true, .session = will->session->number,
                               .packet_id = will->message.packet_id};
}

/* Its ending follows it into the log, so that no crash can lose it. */
static void post(struct broker *broker, struct will *will, const struct log_record *message)
{
    struct log_record ending = ending_of(will);
    post_later(broker, message);
    if (will->entry.position != LOG_START)
        post_later(broker, &ending);
    will->entry.position = LOG_START;
}

void will_discard(struct session *session)
{
    struct will *will = session->will;
    session->will = NULL;
    if (!will)
        return;
    struct log_record ending = ending_of(will);
    journal_forget(session->broker, &will->entry, &ending);
    buffer_free(&will->bytes);
    free(will);
}

/* Rights are judged now, for the topic may have changed hands and the credential be gone. */
static bool admit(const struct will *will, struct log_record *message)
{
    const struct session *session = will->session;
    struct actor actor = {session->broker, session->account->party,
                          *will->address ? will->address : NULL, NULL};
    const struct route *route = NULL;
    const char *words =
        login_was_valid(session)
            ? post_admit(actor.broker, actor.party, session->credential, message, &route).words
            : "the credential of its will is gone, changed or expired";
    if (words)
        witness_refusal(actor, "publish", message->topic, words);
    return !words && route && clearance_allows_once(actor, message->topic, route->owner.party);
}

void will_publish(struct session *session)
{
    struct broker *broker = session->broker;
    const struct will *will = session->will;
    if (!will)
        return;
    struct buffer properties = {0};
    mqtt_properties_append_except(&properties, will->message.properties, MQTT_WILL_DELAY);
    struct log_record message = {
        .qos = will->message.qos,
        .retain = will->message.retain,
        .client = session->id,
        .topic = will->message.topic,
        .properties = buffer_slice(&properties),
        .payload = will->message.payload,
        .session = session->uses_no_local ? session->number : 0,
    };
    if (admit(will, &message))
        post(broker, session->will, &message);
    else
        broker->status.refused++;
    buffer_free(&properties);
    will_discard(session);
}
