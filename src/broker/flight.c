/* Messages at QoS 1 and 2 between their sending and their last acknowledgement. A step of QoS 2 is
 * on disk before the packet that takes it leaves, so a crash can repeat a packet but never a
 * message. QoS 1 is saved at leisure, since repeating is allowed. */
#include "broker/internal.h"

#define FLIGHTS_MAX 4096
/* All of a session's flights are written again for each step of one at QoS 2. */
#define EXACT_FLIGHTS_MAX 64
/* A group's are saved in one record, at up to 24 bytes each. */
#define GROUP_FLIGHTS_MAX 131072
_Static_assert((size_t)GROUP_FLIGHTS_MAX * 24 < LOG_RECORD_MAX - 64 * KIB,
               "a group must fit its record");

static struct flight *first_of(const struct inbox *inbox)
{
    return QUEUE_ITEMS(&inbox->flights, struct flight);
}

static size_t count_of(const struct inbox *inbox)
{
    return QUEUE_COUNT(&inbox->flights, struct flight);
}

bool flight_has_room(const struct session *session, uint8_t qos)
{
    size_t sent = count_of(&session->inbox) - session->inbox.unsent;
    return sent < MIN(session->client->receive_maximum, qos == 2 ? EXACT_FLIGHTS_MAX : FLIGHTS_MAX);
}

bool flight_has_group_room(const struct inbox *group)
{
    return group->lent < GROUP_FLIGHTS_MAX;
}

struct flight *flight_find(const struct inbox *inbox, uint16_t id)
{
    struct flight *flights = first_of(inbox);
    for (size_t i = 0; i < count_of(inbox); i++)
        if (flights[i].id == id)
            return &flights[i];
    return NULL;
}

/* They count up, so none is in use until they come round to the oldest flight's. */
uint16_t flight_next_id(struct session *session)
{
    const struct inbox *inbox = &session->inbox;
    session->ids_have_wrapped &= count_of(inbox) > 0;
    for (;;) {
        uint16_t id = ++session->last_id;
        session->ids_have_wrapped |= count_of(inbox) > 0 && id == first_of(inbox)->id;
        if (id != 0 && !(session->ids_have_wrapped && flight_find(inbox, id)))
            return id;
    }
}

/* A flight that came through a group is saved with the group, in one record with its position. */
static void note_change(struct inbox *inbox, const struct flight *flight, bool is_urgent)
{
    inbox_note_change(flight->group ? flight->group : inbox, is_urgent);
}

void flight_add(struct inbox *inbox, struct flight flight)
{
    buffer_append(&inbox->flights.bytes, &flight, sizeof flight);
    inbox->unsent += flight.state == FLIGHT_UNSENT;
    if (flight.group)
        flight.group->lent++;
    note_change(inbox, &flight, flight.qos == 2);
}

struct flight *flight_find_unsent(const struct inbox *inbox, log_position position)
{
    struct flight *flights = first_of(inbox);
    for (size_t i = 0; i < count_of(inbox); i++)
        if (flights[i].state == FLIGHT_UNSENT && flights[i].position == position)
            return &flights[i];
    return NULL;
}

void flight_remove(struct inbox *inbox, struct flight *flight)
{
    struct flight *first = first_of(inbox);
    inbox->unsent -= flight->state == FLIGHT_UNSENT;
    if (flight->group)
        flight->group->lent--;
    note_change(inbox, flight, false);
    memmove(first + 1, first, (size_t)(flight - first) * sizeof *flight);
    queue_take(&inbox->flights, sizeof *flight);
}

static void set_state(struct inbox *inbox, struct flight *flight, enum flight_state state)
{
    inbox->unsent += (size_t)((state == FLIGHT_UNSENT) - (flight->state == FLIGHT_UNSENT));
    flight->state = state;
}

static void send_release(struct client *client, uint16_t id, enum mqtt_reason reason)
{
    if (session_is_kept(client->session))
        output_hold(client);
    output_send(client, &(struct mqtt_packet){MQTT_PUBREL, .id = id, .reason = reason});
}

static void release(struct session *session, struct flight *flight)
{
    set_state(&session->inbox, flight, FLIGHT_RELEASED);
    note_change(&session->inbox, flight, true);
    send_release(session->client, flight->id, MQTT_SUCCESS);
}

void flight_settle(struct session *session, struct flight *flight, bool is_sent)
{
    if (is_sent)
        set_state(&session->inbox, flight, FLIGHT_PUBLISHED);
    else if (flight->qos == 2)
        release(session, flight); /* its client may hold the identifier, and must let go of it */
    else
        flight_remove(&session->inbox, flight);
}

static bool is_next_step(const struct flight *flight, enum mqtt_type reply)
{
    if (flight->qos == 1)
        return reply == MQTT_PUBACK;
    return reply == MQTT_PUBREC || (reply == MQTT_PUBCOMP && flight->state == FLIGHT_RELEASED);
}

bool flight_handle_reply(struct client *client, const struct mqtt_packet *packet)
{
    struct session *session = client->session;
    struct flight *flight = flight_find(&session->inbox, packet->id);
    bool wants_release = packet->type == MQTT_PUBREC && packet->reason < MQTT_UNSPECIFIED_ERROR;
    if (flight && !is_next_step(flight, packet->type))
        return client_dismiss(client, MQTT_PROTOCOL_ERROR,
                              "its reply does not fit the QoS of the message");
    if (flight && session->peer)
        traffic_note_reply(session->peer, packet);
    if (flight && wants_release)
        release(session, flight);
    else if (flight)
        flight_remove(&session->inbox, flight);
    else if (wants_release)
        send_release(client, packet->id, MQTT_PACKET_ID_NOT_FOUND);
    return true;
}

/* NULL if the session has left it. */
static struct inbox *find_source(struct session *session, uint64_t serial)
{
    for (struct subscription *each = session->aside; each; each = each->next_aside)
        if (each->inbox->serial == serial)
            return each->inbox;
    return session->inbox.serial == serial ? &session->inbox : NULL;
}

void flight_owe_again(struct session *session, const struct flight *flight)
{
    struct inbox *source = flight->is_greeting ? NULL : find_source(session, flight->source);
    if (flight->is_greeting)
        greeting_repeat(session, flight->source);
    if (!source)
        return;
    struct lane *lane = &source->lanes[flight->is_bucket ? FETCH_BUCKETS : FETCH_READINGS];
    lane_rewind(lane, flight->position);
    catch_up_consider(lane);
}

/* Returns false if the session is done with it. A group's other members need not wait for this one
 * to come back. */
static bool suspend(struct session *session, struct flight *flight)
{
    if (flight->is_reading) {
        flight_owe_again(session, flight);
        return false;
    }
    if (flight->group && flight->qos == 1) {
        flight_add(flight->group,
                   (struct flight){flight->position, .qos = 1, .state = FLIGHT_UNSENT});
        return false;
    }
    if (flight->state == FLIGHT_PUBLISHED)
        flight->state = FLIGHT_UNSENT;
    return true;
}

/* Into a queue of their own size, for the session may be away for long. */
void flight_suspend_all(struct session *session)
{
    struct inbox *inbox = &session->inbox;
    struct queue flights = inbox->flights;
    inbox->flights = (struct queue){0};
    inbox->unsent = 0;
    for (size_t i = 0; i < QUEUE_COUNT(&flights, struct flight); i++) {
        struct flight *flight = &QUEUE_ITEMS(&flights, struct flight)[i];
        if (flight->group)
            flight->group->lent--;
        if (suspend(session, flight))
            flight_add(inbox, *flight);
    }
    queue_free(&flights);
}

void flight_resume_all(struct session *session)
{
    const struct flight *flights = first_of(&session->inbox);
    for (size_t i = 0; i < count_of(&session->inbox); i++)
        if (flights[i].state == FLIGHT_RELEASED)
            send_release(session->client, flights[i].id, MQTT_SUCCESS);
}

void flight_leave_group(struct session *session, struct inbox *group)
{
    struct flight *flights = first_of(&session->inbox);
    for (size_t i = 0; i < count_of(&session->inbox); i++) {
        if (flights[i].group != group)
            continue;
        flights[i].group = NULL;
        group->lent--;
        inbox_note_change(&session->inbox, true);
        inbox_note_change(group, true);
    }
}
