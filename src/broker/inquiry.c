/* A request's PUBLISH stalls its client until another thread has served it. So a connection's
 * requests keep their order, and the acknowledgement can tell the outcome. Neither a request nor
 * its answer is logged. */
#include "access/credential.h"
#include "access/party.h"
#include "broker/headcount/announcement.h"
#include "broker/internal.h"
#include "mqtt/property.h"
#include "mqtt/topic.h"
#include "refine/stream.h"

#define INQUIRY_BYTES_MAX (256 * KIB)
/* That wait or are being served. Further ones stay unread in their connections. */
#define INQUIRIES_MAX 128
#define INQUIRIES_PER_PARTY_MAX 4
#define RUNNING_INQUIRIES_MAX 2

void broker_set_services(struct broker *broker, const struct service *services)
{
    broker->services = services;
}

const struct service *inquiry_find_service(const struct broker *broker, struct slice topic)
{
    for (const struct service *each = broker->services; each && each->topic; each++)
        if (slice_is(topic, each->topic))
            return each;
    return NULL;
}

static struct mqtt_property find_property(struct slice properties, enum mqtt_property_id id)
{
    struct reader reader = {.rest = properties};
    for (struct mqtt_property property; mqtt_property_next(&reader, &property);)
        if (property.id == id)
            return property;
    return (struct mqtt_property){0};
}

/* On the hub's other topics, an answer could pass for a reading. */
static bool may_be_answered_on(struct broker *broker, uint64_t caller, struct slice topic)
{
    if (!topic_is_reserved(topic)) {
        const struct route *route = route_find(broker, topic);
        return route && rights_may_use(caller, route->owner);
    }
    const struct document *party = snapshot_find_id(broker->snapshot, &party_kind, caller);
    if (!party)
        return false;
    char *filter = memory_printf(PARTY_EVENTS_PREFIX "%s/#", party->name);
    bool is_own = topic_matches(slice_of(filter), topic);
    free(filter);
    return is_own;
}

static struct mqtt_problem judge(const struct client *client, const struct mqtt_message *message,
                                 bool is_announcement)
{
    struct mqtt_property response = find_property(message->properties, MQTT_RESPONSE_TOPIC);
    if (!client->credential || (credential_is_narrowed(client->credential) && !is_announcement))
        return (struct mqtt_problem){MQTT_NOT_AUTHORIZED,
                                     "a request needs a party's credential that has no filters"};
    if (response.id &&
        !may_be_answered_on(client->broker, client->session->account->party, response.text))
        return (struct mqtt_problem){
            MQTT_NOT_AUTHORIZED,
            "the response topic must be its party's, or under $weir/events/<party>/"};
    /* Or a device could have answers put on the topics that others take commands from. */
    if (response.id && !rights_credential_allows(client->credential, client->session->id,
                                                 RIGHTS_PUBLISH, response.text))
        return (struct mqtt_problem){MQTT_NOT_AUTHORIZED,
                                     "its credential may not publish on the response topic"};
    if (message->payload.length > INQUIRY_BYTES_MAX)
        return (struct mqtt_problem){MQTT_QUOTA_EXCEEDED, "a request is at most 256 KB"};
    return (struct mqtt_problem){0};
}

static struct inquiry *new_inquiry(struct client *client, const struct service *service,
                                   const struct mqtt_message *message)
{
    struct inquiry *inquiry = memory_new(1, sizeof *inquiry);
    *inquiry = (struct inquiry){
        .service = service, .party = client->session->account->party, .client = client};
    memcpy(inquiry->address, client->address, sizeof inquiry->address);
    buffer_append_slice(&inquiry->payload, message->payload);
    buffer_append_slice(&inquiry->response_topic,
                        find_property(message->properties, MQTT_RESPONSE_TOPIC).text);
    struct mqtt_property correlation = find_property(message->properties, MQTT_CORRELATION_DATA);
    if (correlation.id)
        mqtt_property_append(&inquiry->properties, correlation);
    return inquiry;
}

static void begin(struct client *client, const struct service *service,
                  const struct mqtt_message *message)
{
    client->inquiry = new_inquiry(client, service, message);
    DL_APPEND(client->broker->inquiries, client->inquiry);
    client->broker->open_inquiries++;
    client->session->account->open_inquiries++;
}

static void free_inquiry(struct inquiry *inquiry)
{
    buffer_free(&inquiry->payload);
    buffer_free(&inquiry->response_topic);
    buffer_free(&inquiry->answer);
    buffer_free(&inquiry->advertised);
    buffer_free(&inquiry->properties);
    free(inquiry);
}

void inquiry_forget(struct client *client)
{
    struct inquiry *inquiry = client->inquiry;
    client->inquiry = NULL;
    if (inquiry && inquiry->is_served)
        free_inquiry(inquiry);
    else if (inquiry)
        inquiry->client = NULL;
}

enum mqtt_reason inquiry_reason_for(enum error_code failure)
{
    switch (failure) {
    case ERROR_INVALID:
        return MQTT_PAYLOAD_FORMAT_INVALID;
    case ERROR_FORBIDDEN:
    case ERROR_NOT_FOUND:
    case ERROR_CONFLICT:
        return MQTT_NOT_AUTHORIZED;
    case ERROR_TOO_LARGE:
    case ERROR_BUSY:
    case ERROR_FULL:
        return MQTT_QUOTA_EXCEEDED;
    default:
        return MQTT_UNSPECIFIED_ERROR;
    }
}

/* A failure that has been answered needs no reason code, which at QoS 0 would close the client. */
static struct mqtt_problem outcome_of(const struct inquiry *inquiry)
{
    if (!inquiry->failure || inquiry->response_topic.length > 0)
        return (struct mqtt_problem){0};
    return (struct mqtt_problem){inquiry_reason_for(inquiry->failure),
                                 "the request failed: give it a response topic to learn why"};
}

static void send_answer(struct broker *broker, struct inquiry *inquiry)
{
    mqtt_property_append(
        &inquiry->properties,
        (struct mqtt_property){MQTT_CONTENT_TYPE, .text = slice_of(inquiry->media_type)});
    struct log_record answer = {.type = LOG_NOTICE,
                                .party = inquiry->party,
                                .time = broker->wall,
                                .topic = buffer_slice(&inquiry->response_topic),
                                .properties = buffer_slice(&inquiry->properties),
                                .payload = buffer_slice(&inquiry->answer)};
    deliver_privately(route_of_message(broker, &answer), &answer);
}

/* It needs no other thread, so a fleet that connects at once waits in no queue. */
static struct mqtt_problem announce(struct client *client, const struct service *service,
                                    const struct mqtt_message *message)
{
    struct inquiry *inquiry = new_inquiry(client, service, message);
    struct buffer topic = {0};
    struct error err;
    bool has_failed = announcement_take(client, message->payload, &topic, &err) < 0;
    service->answer_announcement(inquiry, buffer_text(&topic), has_failed ? &err : NULL);
    if (inquiry->response_topic.length > 0) {
        if (inquiry->failure == ERROR_FORBIDDEN)
            witness_refusal(witness_actor(client), "publish", message->topic, err.message);
        send_answer(client->broker, inquiry);
    }
    struct mqtt_problem outcome = outcome_of(inquiry);
    buffer_free(&topic);
    free_inquiry(inquiry);
    return outcome;
}

bool inquiry_pursue(struct client *client, const struct service *service,
                    const struct mqtt_message *message, struct mqtt_problem *outcome)
{
    if (client->inquiry) {
        if (!client->inquiry->is_served)
            return false;
        *outcome = outcome_of(client->inquiry);
        inquiry_forget(client);
        return true;
    }
    bool is_announcement =
        service->answer_announcement && client->credential && announcement_is(message->payload);
    *outcome = judge(client, message, is_announcement);
    if (outcome->words)
        return true;
    if (is_announcement) {
        *outcome = announce(client, service, message);
        return true;
    }
    if (client->broker->open_inquiries < INQUIRIES_MAX &&
        client->session->account->open_inquiries < INQUIRIES_PER_PARTY_MAX)
        begin(client, service, message);
    return false;
}

struct inquiry *broker_next_inquiry(struct broker *broker)
{
    struct inquiry *inquiry = broker->inquiries;
    if (!inquiry || broker->running_inquiries == RUNNING_INQUIRIES_MAX)
        return NULL;
    DL_DELETE(broker->inquiries, inquiry);
    broker->running_inquiries++;
    return inquiry;
}

void broker_inquiry_served(struct broker *broker, struct inquiry *inquiry)
{
    inquiry->is_served = true;
    broker->running_inquiries--;
    broker->open_inquiries--;
    account_of(broker, inquiry->party)->open_inquiries--;
    if (inquiry->advertised.length > 0 && inquiry->client && inquiry->client->session)
        headcount_note_offer(inquiry->client, snapshot_find(broker->snapshot, &stream_kind,
                                                            buffer_text(&inquiry->advertised)));
    if (inquiry->response_topic.length > 0)
        send_answer(broker, inquiry);
    if (!inquiry->client)
        free_inquiry(inquiry);
}

void inquiry_free_all(struct broker *broker)
{
    for (struct inquiry *each = broker->inquiries, *next; each; each = next) {
        next = each->next;
        free_inquiry(each);
    }
}
