/* A unit's MQTT 5 connection. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "broker/broker.h"
#include "cli/unit.h"
#include "mqtt/property.h"
#include "remote/line.h"

#define CONNECT_PATIENCE (10 * SECOND)
#define KEEP_ALIVE_SECONDS 20
/* For the hub to take bytes, or to answer a PINGREQ. */
#define PATIENCE (30 * SECOND)
/* The SUBSCRIBE and the registration have one each, and answers take the rest in turn. */
#define SUBSCRIPTION_ID 1
#define REGISTRATION_ID 2

struct uplink {
    struct uplink_options options;
    struct line *line;
    struct buffer input, output;
    char *results_topic;
    bool is_registered;
    uint16_t last_id;
    int64_t ping_interval, pinged, heard;
};

static void add(struct uplink *uplink, struct mqtt_packet packet)
{
    mqtt_encode(&uplink->output, MQTT_5, &packet);
}

/* A token names its own user. The identifier has the unit's id, so that of two commands with one id
 * the older is told. */
static void add_connect(struct uplink *uplink)
{
    char *client_id = memory_printf("weir-unit-%s", uplink->options.id);
    struct buffer properties = {0};
    mqtt_property_append(&properties,
                         (struct mqtt_property){MQTT_REQUEST_PROBLEM_INFORMATION, .number = 1});
    mqtt_property_append(
        &properties, (struct mqtt_property){MQTT_MAXIMUM_PACKET_SIZE, .number = BROKER_PACKET_MAX});
    add(uplink, (struct mqtt_packet){MQTT_CONNECT, .properties = buffer_slice(&properties),
                                     .connect = {.clean_start = true,
                                                 .keep_alive = KEEP_ALIVE_SECONDS,
                                                 .client_id = slice_of(client_id),
                                                 .password = slice_of(uplink->options.token)}});
    buffer_free(&properties);
    free(client_id);
}

static void add_subscription(struct uplink *uplink)
{
    char *topic = memory_printf(UNIT_TOPIC_PREFIX "%s" UNIT_TASKS_SUFFIX, uplink->options.id);
    struct buffer filters = {0};
    mqtt_encode_filter(&filters, MQTT_SUBSCRIBE, &(struct mqtt_filter){.filter = slice_of(topic)});
    add(uplink, (struct mqtt_packet){MQTT_SUBSCRIBE, .id = SUBSCRIPTION_ID,
                                     .filters = buffer_slice(&filters)});
    buffer_free(&filters);
    free(topic);
}

/* At QoS 1, so that a refusal has words and does not close the connection. */
static void add_message(struct uplink *uplink, uint16_t id, const char *topic, struct slice payload)
{
    add(uplink, (struct mqtt_packet){MQTT_PUBLISH, .id = id,
                                     .message = {slice_of(topic), payload, .qos = 1}});
}

static void add_registration(struct uplink *uplink)
{
    char *topic = memory_printf(UNIT_TOPIC_PREFIX "%s", uplink->options.id);
    add_message(uplink, REGISTRATION_ID, topic, slice_of(uplink->options.registration));
    free(topic);
}

void uplink_add_answer(struct uplink *uplink, struct slice answer)
{
    uplink->last_id = MAX((uint16_t)(uplink->last_id + 1), REGISTRATION_ID + 1);
    add_message(uplink, uplink->last_id, uplink->results_topic, answer);
}

static void free_uplink(struct uplink *uplink)
{
    line_close(uplink->line);
    buffer_free(&uplink->input);
    buffer_free(&uplink->output);
    free(uplink->results_topic);
    free(uplink);
}

struct uplink *uplink_open(const struct uplink_options *options, const struct endpoint *endpoint,
                           struct error *err)
{
    struct uplink *uplink = memory_new(1, sizeof *uplink);
    uplink->options = *options;
    struct line_options way = {endpoint->address, endpoint->has_tls, options->authorities,
                               .patience = CONNECT_PATIENCE, .interrupter = options->interrupter};
    if (!(uplink->line = line_open(&way, err))) {
        error_format_prefix(err, "cannot reach the hub's MQTT at %s", endpoint->address);
        err->code = ERROR_IO;
        free_uplink(uplink);
        return NULL;
    }
    uplink->results_topic = memory_printf(UNIT_TOPIC_PREFIX "%s" UNIT_RESULTS_SUFFIX, options->id);
    uplink->ping_interval = KEEP_ALIVE_SECONDS * SECOND / 2;
    uplink->pinged = uplink->heard = clock_steady();
    add_connect(uplink);
    return uplink;
}

void uplink_close(struct uplink *uplink)
{
    if (!uplink)
        return;
    add(uplink, (struct mqtt_packet){.type = MQTT_DISCONNECT});
    line_send(uplink->line, buffer_slice(&uplink->output));
    free_uplink(uplink);
}

int uplink_socket(const struct uplink *uplink)
{
    return line_socket(uplink->line);
}

bool uplink_is_registered(const struct uplink *uplink)
{
    return uplink->is_registered;
}

static bool may_pass(uint8_t reason)
{
    return reason == MQTT_UNSPECIFIED_ERROR || reason == MQTT_SERVER_UNAVAILABLE ||
           reason == MQTT_SERVER_BUSY || reason == MQTT_SERVER_SHUTTING_DOWN ||
           reason == MQTT_KEEP_ALIVE_TIMEOUT || reason == MQTT_QUOTA_EXCEEDED;
}

static int explain(const struct mqtt_packet *packet, uint8_t reason, const char *deed,
                   struct error *err)
{
    struct slice words = mqtt_property_text(packet->properties, MQTT_REASON_STRING);
    if (!words.data)
        words = reason == MQTT_SERVER_SHUTTING_DOWN ? SLICE("it is stopping")
                                                    : SLICE("it gave no cause");
    if (reason == MQTT_SESSION_TAKEN_OVER)
        words = SLICE("another unit has taken this --id");
    return error_set(err, may_pass(reason) ? ERROR_BUSY : ERROR_FORBIDDEN,
                     "the hub %s: %.*s (0x%02x)", deed, SLICE_ARGS(words), reason);
}

static int take_connack(struct uplink *uplink, const struct mqtt_packet *packet, struct error *err)
{
    if (packet->reason != MQTT_SUCCESS)
        return explain(packet, packet->reason, "refused the connection", err);
    uint32_t seconds =
        mqtt_property_number(packet->properties, MQTT_SERVER_KEEP_ALIVE, KEEP_ALIVE_SECONDS);
    if (seconds > 0)
        uplink->ping_interval = MIN(uplink->ping_interval, seconds * SECOND / 2);
    add_subscription(uplink);
    return 0;
}

/* Only now does it register, so that a refused subscription replaces no other unit. */
static int take_suback(struct uplink *uplink, const struct mqtt_packet *packet, struct error *err)
{
    uint8_t reason =
        packet->reasons.length > 0 ? (uint8_t)packet->reasons.data[0] : MQTT_PROTOCOL_ERROR;
    if (reason >= MQTT_UNSPECIFIED_ERROR)
        return explain(packet, reason, "refused the subscription to tasks", err);
    add_registration(uplink);
    return 0;
}

static int take_puback(struct uplink *uplink, const struct mqtt_packet *packet, struct error *err)
{
    bool is_refusal = packet->reason >= MQTT_UNSPECIFIED_ERROR;
    if (packet->id == REGISTRATION_ID) {
        uplink->is_registered = !is_refusal;
        return is_refusal ? explain(packet, packet->reason, "refused the registration", err) : 0;
    }
    if (is_refusal && explain(packet, packet->reason, "refused an answer", err) < 0)
        report(REPORT_WARNING, "%s", err->message);
    return 0;
}

static int take_packet(struct uplink *uplink, const struct mqtt_packet *packet, struct error *err)
{
    switch (packet->type) {
    case MQTT_CONNACK:
        return take_connack(uplink, packet, err);
    case MQTT_SUBACK:
        return take_suback(uplink, packet, err);
    case MQTT_PUBACK:
        return take_puback(uplink, packet, err);
    case MQTT_PUBLISH:
        uplink->options.take_task(uplink->options.context, packet->message.payload);
        return 0;
    case MQTT_DISCONNECT:
        return explain(packet, packet->reason, "closed the connection", err);
    default:
        return 0;
    }
}

static int take_packets(struct uplink *uplink, struct error *err)
{
    struct slice rest = buffer_slice(&uplink->input);
    struct mqtt_packet packet;
    struct mqtt_problem problem;
    for (int64_t length;
         (length = mqtt_decode(rest, MQTT_5, BROKER_PACKET_MAX, &packet, &problem));) {
        if (length < 0)
            return error_set(err, ERROR_IO, "the reply is not MQTT: %s", problem.words);
        if (take_packet(uplink, &packet, err) < 0)
            return -1;
        rest = slice_after(rest, (size_t)length);
    }
    buffer_consume(&uplink->input, uplink->input.length - rest.length);
    return 0;
}

/* Until there is no more, for TLS may hold bytes that the socket no longer shows. */
static int receive(struct uplink *uplink, struct error *err)
{
    for (;;) {
        ssize_t count = line_receive(uplink->line, &uplink->input);
        if (count <= 0)
            return count < 0 ? error_set(err, ERROR_IO, "the hub closed the connection") : 0;
        uplink->heard = clock_steady();
        if (take_packets(uplink, err) < 0)
            return -1;
    }
}

static bool await_room(const struct uplink *uplink)
{
    struct pollfd watches[] = {{line_socket(uplink->line), .events = POLLOUT},
                               {uplink->options.interrupter, .events = POLLIN}};
    return poll(watches, COUNT_OF(watches), PATIENCE / MILLISECOND) > 0 && !watches[1].revents;
}

/* It blocks, because TLS must be offered the same bytes until it has taken them. */
static int send_all(struct uplink *uplink, struct error *err)
{
    struct slice rest = buffer_slice(&uplink->output);
    uplink->output.length = 0;
    while (rest.length > 0) {
        ssize_t count = line_send(uplink->line, rest);
        if (count < 0 || (count == 0 && !await_room(uplink)))
            return error_set(err, ERROR_IO, "the hub has stopped taking answers");
        rest = slice_after(rest, (size_t)count);
    }
    return 0;
}

int uplink_tend(struct uplink *uplink, struct error *err)
{
    if (receive(uplink, err) < 0)
        return -1;
    int64_t now = clock_steady();
    if (now - uplink->heard > uplink->ping_interval + PATIENCE)
        return error_set(err, ERROR_IO, "the hub has stopped answering");
    if (now - uplink->pinged >= uplink->ping_interval) {
        add(uplink, (struct mqtt_packet){.type = MQTT_PINGREQ});
        uplink->pinged = now;
    }
    return send_all(uplink, err);
}
