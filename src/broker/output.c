/* Bytes on their way to one client, and the replies among them that must wait for the log. */
#include "broker/internal.h"
#include "mqtt/property.h"

#define PROMISES_MAX UINT16_MAX
#define UNSEALED UINT64_MAX

/* Output from `offset` on may go once the log has acknowledged all before `after`. */
struct hold {
    uint64_t offset;
    log_position after;
};

/* Refusals wait in the same queue, because replies must keep the order of their PUBLISHes. These
 * are not holds, so that they hold up no messages to a client that publishes too. */
struct promise {
    log_position after;
    const char *words;
    uint16_t id;
    uint8_t type, reason;
};

/* Whatever --sync allows others, the far end of a link is told only of what is on disk. */
static log_position settled_for(const struct client *client)
{
    const struct log_status *log = &client->broker->log;
    return client->is_peer ? log->synced : log->acknowledged;
}

/* A far end that allows 20 messages in flight would otherwise get 20 for each sync interval. */
static void await_sync(const struct client *client, log_position after)
{
    struct broker_status *status = &client->broker->status;
    if (client->is_peer && after != UNSEALED)
        status->awaited = MAX(status->awaited, after);
}

static size_t unheld_length(const struct client *client)
{
    if (queue_length(&client->holds) == 0)
        return queue_length(&client->output);
    return QUEUE_ITEMS(&client->holds, struct hold)->offset - client->sent;
}

struct client_needs broker_needs(const struct client *client)
{
    return (struct client_needs){
        .transport = client->transport,
        .output = {queue_front(&client->output).data, unheld_length(client)},
        /* Replies are never dropped, so one that asks and does not read must stop asking. */
        .wants_input =
            !client->is_stalled && queue_length(&client->output) < 2 * CLIENT_BACKLOG_MAX,
        .is_closing = client->state == CLIENT_CLOSING,
        .complaint = client->complaint,
        .name = client->id ? client->id : "",
        .username = client->username ? client->username : "",
    };
}

void broker_sent(struct client *client, size_t count)
{
    queue_take(&client->output, count);
    client->sent += count;
    if (client->prev_laden)
        parcel_forget_sent(client);
    client->paced -= MIN(client->paced, count);
    client->broker->backlog -= count;
    client->broker->status.bytes_sent += count;
    if (client->state == CLIENT_CONNECTED)
        session_pump(client->session);
}

void output_send(struct client *client, const struct mqtt_packet *packet)
{
    struct broker *broker = client->broker;
    struct buffer *bytes = &client->output.bytes;
    size_t before = bytes->length;
    mqtt_encode(bytes, client->version, packet);
    broker->backlog += bytes->length - before;
    broker->turn_bytes += bytes->length - before;
    broker->status.packets_sent++;
    client_mark_changed(client);
}

void output_reply(struct client *client, struct mqtt_packet packet, const char *words)
{
    enum {
        OVERHEAD = 16
    };
    struct buffer properties = {0};
    if (words && client->reason_string_types >> packet.type & 1 &&
        strlen(words) + packet.reasons.length + OVERHEAD <= client->packet_maximum)
        mqtt_property_append(&properties,
                             (struct mqtt_property){MQTT_REASON_STRING, .text = slice_of(words)});
    packet.properties = buffer_slice(&properties);
    output_send(client, &packet);
    buffer_free(&properties);
}

void output_hold_until(struct client *client, log_position after)
{
    /* An unsealed hold covers all that follows it, and must stay the last. */
    if (client->prev_unsealed || after <= settled_for(client))
        return;
    struct hold hold = {client->sent + queue_length(&client->output), after};
    buffer_append(&client->holds.bytes, &hold, sizeof hold);
    await_sync(client, after);
    ENLIST(client->broker->expectant, client, expectant);
}

void output_hold(struct client *client)
{
    output_hold_until(client, UNSEALED);
    ENLIST(client->broker->unsealed, client, unsealed);
}

static void release_holds(struct client *client)
{
    while (queue_length(&client->holds) > 0 &&
           QUEUE_ITEMS(&client->holds, struct hold)->after <= settled_for(client)) {
        queue_take(&client->holds, sizeof(struct hold));
        client_mark_changed(client);
    }
}

void output_seal_all(struct broker *broker)
{
    while (broker->unsealed) {
        struct client *client = broker->unsealed;
        DELIST(broker->unsealed, client, unsealed);
        size_t count = QUEUE_COUNT(&client->holds, struct hold);
        QUEUE_ITEMS(&client->holds, struct hold)[count - 1].after = broker->log.end;
        await_sync(client, broker->log.end);
        output_release(client);
    }
}

static void keep_promises(struct client *client)
{
    const struct promise *promises = QUEUE_ITEMS(&client->acknowledgements, struct promise);
    size_t count = QUEUE_COUNT(&client->acknowledgements, struct promise);
    struct mqtt_packet packet = {0};
    size_t kept = 0;
    for (; kept < count && promises[kept].after <= settled_for(client); kept++) {
        packet.type = promises[kept].type;
        packet.id = promises[kept].id;
        packet.reason = promises[kept].reason;
        if (promises[kept].words)
            output_reply(client, packet, promises[kept].words);
        else
            output_send(client, &packet);
    }
    queue_take(&client->acknowledgements, kept * sizeof *promises);
}

void output_promise(struct client *client, enum mqtt_type type, uint16_t id,
                    struct mqtt_problem outcome, log_position after)
{
    struct promise promise = {after, outcome.words, id, type, outcome.reason};
    buffer_append(&client->acknowledgements.bytes, &promise, sizeof promise);
    await_sync(client, after);
    ENLIST(client->broker->expectant, client, expectant);
    if (after <= settled_for(client))
        keep_promises(client);
}

bool output_has_promises(const struct client *client)
{
    return queue_length(&client->acknowledgements) > 0;
}

bool output_has_too_many_promises(const struct client *client)
{
    return QUEUE_COUNT(&client->acknowledgements, struct promise) >= PROMISES_MAX;
}

bool output_awaits_log(const struct client *client)
{
    return output_has_promises(client) || queue_length(&client->holds) > 0;
}

void output_release(struct client *client)
{
    keep_promises(client);
    release_holds(client);
    if (client->state == CLIENT_DRAINING && !output_awaits_log(client))
        client_close(client, client->closing_reason, client->complaint);
}

static void move_holds(struct client *client, const struct cut *cuts, size_t count)
{
    struct hold *holds = QUEUE_ITEMS(&client->holds, struct hold);
    uint64_t removed = 0;
    for (size_t i = 0, passed = 0; i < QUEUE_COUNT(&client->holds, struct hold); i++) {
        while (passed < count && cuts[passed].offset < holds[i].offset)
            removed += cuts[passed++].length;
        holds[i].offset -= removed;
    }
}

void output_cut(struct client *client, const struct cut *cuts, size_t count)
{
    char *bytes = QUEUE_ITEMS(&client->output, char);
    size_t removed = 0;
    for (size_t i = 0; i < count; i++) {
        size_t from = cuts[i].offset + cuts[i].length - client->sent;
        size_t to =
            i + 1 < count ? cuts[i + 1].offset - client->sent : queue_length(&client->output);
        removed += cuts[i].length;
        memmove(bytes + from - removed, bytes + from, to - from);
    }
    client->output.bytes.length -= removed;
    client->broker->backlog -= removed;
    move_holds(client, cuts, count);
}

static void discard_after(struct client *client, size_t length)
{
    size_t count = queue_length(&client->output) - length;
    client->output.bytes.length -= count;
    client->broker->backlog -= count;
    parcel_forget_from(client, client->sent + length);
    queue_free(&client->holds);
    queue_free(&client->acknowledgements);
    DELIST(client->broker->unsealed, client, unsealed);
}

void output_discard_held(struct client *client)
{
    discard_after(client, unheld_length(client));
}

bool output_discard_all(struct client *client)
{
    bool was_between_packets = unheld_length(client) == 0;
    discard_after(client, 0);
    return was_between_packets;
}

void output_free(struct client *client)
{
    discard_after(client, 0);
    queue_free(&client->output);
    queue_free(&client->parcels);
    queue_free(&client->stamps);
}
