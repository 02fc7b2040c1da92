#include "network/link/call.h"

#include "access/party.h"
#include "base/clock.h"
#include "base/memory.h"
#include "network/link/relay.h"

#include <errno.h>

/* With so much waiting for one side, the other is not read. */
#define BACKLOG_MAX MIB
/* With so much, nor is that side itself, which relayed messages alone never bring about. */
#define OWN_BACKLOG_MAX (8 * MIB)
#define TICK_MILLISECONDS 250
#define LOCAL_PATIENCE (30 * SECOND)
/* For the acknowledgements that keep another kind of broker from repeating messages. */
#define ENDING_PATIENCE (500 * MILLISECOND)

struct call {
    struct caller *caller;
    struct relay relay;
    struct snapshot *snapshot;
    int64_t deadline; /* once the relay is ending */
    bool is_announced;
};

static void begin_ending(struct call *call)
{
    if (!call->relay.is_ending)
        call->deadline = clock_steady() + ENDING_PATIENCE;
    call->relay.is_ending = true;
}

/* Between reading and relaying, for the broker follows a changed link before the dialer does, and
 * what it sends for new filters must not be refused by the old. */
static int follow_catalogue(struct call *call, struct error *err)
{
    const struct document *link = call->caller->link;
    if (!catalog_refresh(call->caller->options->catalog, &call->snapshot))
        return 0;
    if (link_is_same(link, snapshot_find(call->snapshot, &link_kind, link->name)))
        return party_check_link(call->snapshot, link->owner, link_spec(link)->address, err);
    begin_ending(call);
    return 0;
}

static int join_broker(struct call *call, struct slice hello, struct error *err)
{
    const struct caller *caller = call->caller;
    struct relay *relay = &call->relay;
    struct sockaddr_storage address = {0};
    int ends[2];
    if (getpeername(relay->far->socket, (struct sockaddr *)&address, &(socklen_t){sizeof address}) <
        0)
        return error_set(err, ERROR_IO, "the far end closed the connection");
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(err, errno, "cannot connect to this hub's broker");
    const struct document *link = caller->link;
    listener_adopt(caller->options->listener,
                   &(struct link_end){ends[1], link->owner, link->name, &address});
    struct channel *local = relay->local = channel_new("this hub", NULL, ends[0]);
    struct buffer properties = {0};
    handshake_append_terms(&properties, hello, relay->terms.receive_max);
    channel_add(local, (struct mqtt_packet){MQTT_CONNECT, .properties = buffer_slice(&properties),
                                            .connect.client_id = slice_of(link->name)});
    buffer_free(&properties);
    struct mqtt_packet connack;
    if (channel_await(local, caller->interrupter, clock_steady() + LOCAL_PATIENCE, &connack, err) <
        0)
        return -1;
    if (connack.reason != MQTT_SUCCESS)
        return channel_explain(local, "refused the link", connack.reason, connack.properties, err);
    channel_keep_alive(local, &connack, 0);
    return 0;
}

static int subscribe(struct call *call, struct error *err)
{
    struct caller *caller = call->caller;
    struct relay *relay = &call->relay;
    if (!relay->terms.has_session && json_object_size(caller->session.filters) > 0)
        health_warn(&caller->health,
                    &(struct error){ERROR_NOT_FOUND, "the far end has lost the link's session, "
                                                     "and any messages that waited in it"});
    if (far_session_renew(&caller->session, relay->far, &relay->terms, &relay->fresh, err) < 0)
        return -1;
    channel_flush(relay->far);
    if (!relay->terms.is_weir) {
        relay->bridge = &caller->bridge;
        bridge_begin(relay->bridge, &relay->terms, clock_steady());
    }
    return 0;
}

static int connect_both(struct call *call, struct error *err)
{
    struct caller *caller = call->caller;
    struct relay *relay = &call->relay;
    if (far_session_load(&caller->session, err) < 0)
        return -1;
    struct dial dial = {caller->link, caller->options->identity, caller->interrupter,
                        caller->session.is_known, caller->session.dialect};
    struct buffer hello = {0};
    relay->far = handshake_open(&dial, &relay->terms, &hello, err);
    bool is_open = relay->far && subscribe(call, err) == 0 &&
                   join_broker(call, buffer_slice(&hello), err) == 0;
    buffer_free(&hello);
    return is_open ? 0 : -1;
}

static int take_packet(struct call *call, const struct channel *source,
                       const struct mqtt_packet *packet, struct error *err)
{
    if (source == call->relay.local)
        return relay_from_local(&call->relay, packet, err);
    if (packet->type != MQTT_SUBACK && packet->type != MQTT_UNSUBACK)
        return relay_from_far(&call->relay, packet, err);
    struct error refusal = {0};
    int result = far_session_hear(&call->caller->session, source, packet, &refusal, err);
    if (refusal.code)
        health_warn(&call->caller->health, &refusal);
    return result;
}

static int take_packets(struct call *call, struct channel *source, struct error *err)
{
    struct mqtt_packet packet;
    for (enum channel_finding finding; (finding = channel_take(source, &packet, err));) {
        if (finding == CHANNEL_UNREADABLE)
            relay_refuse(&call->relay, source, &packet, err->message);
        else if (finding == CHANNEL_FAILED || take_packet(call, source, &packet, err) < 0)
            return -1;
    }
    return 0;
}

static bool may_read(const struct channel *source, const struct channel *other)
{
    return channel_backlog(other) < BACKLOG_MAX && channel_backlog(source) < OWN_BACKLOG_MAX;
}

static void tell_health(struct call *call)
{
    struct health *health = &call->caller->health;
    struct relay *relay = &call->relay;
    if (relay->refused > 0)
        health_refuse(health, relay->refused, &relay->refusal);
    relay->refused = 0;
    /* From here on, what is published at the far end is kept for the link. */
    if (!call->is_announced && call->caller->session.awaited == 0) {
        call->is_announced = true;
        health_connect(health, &relay->terms);
    }
    health_settle(health);
}

static int take_turn(struct call *call, struct error *err)
{
    struct relay *relay = &call->relay;
    struct channel *far = relay->far;
    struct channel *local = relay->local;
    relay->now = clock_steady();
    if (may_read(far, local))
        channel_fill(far);
    else if (channel_backlog(local) >= BACKLOG_MAX)
        far->heard = relay->now; /* its silence is this side's doing */
    if (may_read(local, far))
        channel_fill(local);
    if (follow_catalogue(call, err) < 0)
        return -1;
    bool is_well = take_packets(call, far, err) == 0 && take_packets(call, local, err) == 0;
    channel_flush(far);
    channel_flush(local);
    if (!is_well)
        return -1;
    tell_health(call);
    if (relay->now - far->heard > relay->spec->keep_alive * SECOND * 3 / 2)
        return error_set(err, ERROR_IO, "the far end has stopped answering");
    return 0;
}

static void await_turn(struct call *call)
{
    const struct relay *relay = &call->relay;
    bool is_ready = false;
    struct pollfd watches[] = {
        channel_watch(relay->far, may_read(relay->far, relay->local), &is_ready),
        channel_watch(relay->local, may_read(relay->local, relay->far), &is_ready),
        {relay->is_ending ? -1 : call->caller->interrupter, .events = POLLIN},
    };
    poll(watches, COUNT_OF(watches), is_ready ? 0 : TICK_MILLISECONDS);
    if (watches[2].revents)
        begin_ending(call);
}

static bool is_done(const struct call *call)
{
    const struct relay *relay = &call->relay;
    return relay->is_ending &&
           (!relay->bridge || relay->unanswered <= 0 || clock_steady() >= call->deadline);
}

/* Sets the error, unless the relay is ending. */
static void converse(struct call *call, struct error *err)
{
    if (follow_catalogue(call, err) < 0 || is_done(call) || connect_both(call, err) < 0)
        return;
    while (take_turn(call, err) == 0 && !is_done(call))
        await_turn(call);
}

int call_make(struct caller *caller, struct error *err)
{
    struct call call = {caller, .relay.spec = link_spec(caller->link)};
    converse(&call, err);
    /* A change to the link may be why the broker let go of it. */
    follow_catalogue(&call, err);
    caller->was_fruitful = health_settle(&caller->health) || call.relay.has_carried;
    channel_close(call.relay.local);
    channel_close(call.relay.far);
    relay_free(&call.relay);
    snapshot_release(call.snapshot);
    return call.relay.is_ending ? 0 : -1;
}
