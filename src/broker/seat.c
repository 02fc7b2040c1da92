/* Seats: which connection each compute unit's tasks go to.
 *
 * A unit has a registrar, the client that registered it, and a taker, the one subscription that
 * gets its tasks. They are usually of one connection, and the unit then ends with that. A registrar
 * that does not subscribe, such as mosquitto_pub, soon leaves the unit open to its party's other
 * clients, and it lasts while one of them subscribes. */
#include "base/clock.h"
#include "broker/internal.h"

#define UNITS_PER_PARTY_MAX 1024
#define UNITS_PER_CLIENT_MAX 64
/* How long a registrar has to subscribe before another client may. */
#define REGISTRAR_PATIENCE SECOND
/* How long a registration that has lost its registrar waits for a first subscriber. */
#define TAKER_PATIENCE MINUTE

static struct slice key_of(struct broker *broker, uint64_t party, struct slice id)
{
    broker->key.length = 0;
    buffer_append_varint(&broker->key, party);
    buffer_append_slice(&broker->key, id);
    return buffer_slice(&broker->key);
}

struct seat *seat_find(struct broker *broker, uint64_t party, struct slice id)
{
    return map_find(&broker->seats.by_id, key_of(broker, party, id));
}

struct seat *seat_find_number(const struct broker *broker, uint64_t number)
{
    struct seat *const *seat = map_find(&broker->seats.by_number, MAP_KEY(number));
    return seat ? *seat : NULL;
}

/* The desk gives its tasks to others. */
static void leave_desk(struct seat *seat)
{
    struct seats *seats = &seat->broker->seats;
    if (!seat->number)
        return;
    map_remove(&seats->by_number, map_find(&seats->by_number, MAP_KEY(seat->number)));
    seats->desk.leave(seats->desk.context, seat->number);
    seat->number = 0;
}

static void set_number(struct seat *seat, uint64_t number)
{
    if (number == seat->number)
        return;
    leave_desk(seat);
    seat->number = number;
    *(struct seat **)map_add(&seat->broker->seats.by_number, MAP_KEY(number),
                             sizeof(struct seat *)) = seat;
}

static void set_registrar(struct seat *seat, struct client *client)
{
    if (seat->registrar)
        DL_DELETE(seat->registrar->seats, seat);
    seat->registrar = client;
    if (client)
        DL_APPEND(client->seats, seat);
}

void seat_end(struct seat *seat)
{
    leave_desk(seat);
    set_registrar(seat, NULL);
    seat->account->seats--;
    buffer_free(&seat->payload);
    buffer_free(&seat->tasks_topic);
    map_remove(&seat->broker->seats.by_id, seat);
}

/* Takes NULL. The desk hears of it, and may end the unit. */
static void set_taker(struct seat *seat, struct subscription *taker)
{
    struct seats *seats = &seat->broker->seats;
    if (seat->taker && taker)
        leave_desk(seat);
    seat->taker = taker;
    if (taker && taker->session->client == seat->registrar)
        seat->sharing = SEAT_PRIVATE;
    struct unit_registration registration = {seat->number ? seat->number : ++seats->serials,
                                             seat->account->party, seat->id,
                                             buffer_slice(&seat->payload), taker != NULL};
    if (seats->desk.join(seats->desk.context, &registration, &(struct error){0}) < 0)
        seat_end(seat);
    else
        set_number(seat, registration.unit);
}

/* A resumed session's subscriptions were granted to an earlier client, so rights are asked anew. */
static bool may_take(const struct seat *seat, const struct subscription *subscription)
{
    const struct session *session = subscription->session;
    return session->account == seat->account && session->client &&
           session->client->state == CLIENT_CONNECTED &&
           slice_equal(map_key(subscription), buffer_slice(&seat->tasks_topic)) &&
           !desk_judge_client(session->client, seat->id).words;
}

struct search {
    const struct seat *seat;
    struct subscription *newest;
};

static void consider(void *context, void *candidate)
{
    struct search *search = context;
    struct subscription *subscription = candidate;
    if (subscription != search->seat->taker && may_take(search->seat, subscription) &&
        (!search->newest ||
         subscription->session->client->number > search->newest->session->client->number))
        search->newest = subscription;
}

/* Other than its present one; or NULL. */
static struct subscription *find_taker(const struct seat *seat)
{
    struct search search = {.seat = seat};
    topic_tree_match(seat->broker->subscriptions, buffer_slice(&seat->tasks_topic), consider,
                     &search);
    return search.newest;
}

static void open_to_others(struct seat *seat)
{
    seat->sharing = SEAT_OPEN;
    struct subscription *taker = find_taker(seat);
    if (taker)
        set_taker(seat, taker);
    else if (!seat->registrar)
        leave_desk(seat);
}

static void lose_taker(struct seat *seat)
{
    struct subscription *next = seat->sharing == SEAT_OPEN ? find_taker(seat) : NULL;
    if (next || seat->registrar)
        set_taker(seat, next);
    else
        seat_end(seat);
}

static bool is_abandoned(const struct seat *seat)
{
    return !seat->registrar && !seat->taker && seat->broker->steady - seat->since > TAKER_PATIENCE;
}

void seat_follow_subscription(struct subscription *subscription, bool is_attended)
{
    struct session *session = subscription->session;
    struct desk_topic topic = desk_parse_topic(subscription->filter);
    struct seat *seat = seat_find(session->broker, session->account->party, topic.id);
    if (!seat)
        return;
    if (!is_attended && subscription == seat->taker)
        lose_taker(seat);
    else if (is_abandoned(seat))
        seat_end(seat);
    else if (is_attended && may_take(seat, subscription) &&
             (session->client == seat->registrar || (seat->sharing == SEAT_OPEN && !seat->taker)))
        set_taker(seat, subscription);
}

void seat_forget_client(struct client *client)
{
    bool is_trusted = client->seats && login_is_valid(client->broker, client->credential);
    for (struct seat *seat = client->seats, *next; seat; seat = next) {
        next = seat->next;
        set_registrar(seat, NULL);
        seat->since = client->broker->steady;
        if (seat->sharing == SEAT_PRIVATE || !is_trusted)
            seat_end(seat);
        else if (!seat->taker)
            open_to_others(seat);
    }
}

void seat_meet_deadlines(struct broker *broker)
{
    for (struct seat *seat = map_first(&broker->seats.by_id), *next; seat; seat = next) {
        next = map_next(seat);
        if (is_abandoned(seat))
            seat_end(seat);
        else if (seat->sharing == SEAT_UNDECIDED &&
                 broker->steady - seat->since >= REGISTRAR_PATIENCE)
            open_to_others(seat);
    }
}

/* `former` is the unit that has the id now, or NULL. */
static int check_room(const struct client *client, const struct seat *former, struct error *err)
{
    size_t count = 0;
    for (const struct seat *each = client->seats; each; each = each->next)
        count += each != former;
    if (count >= UNITS_PER_CLIENT_MAX)
        return error_set(err, ERROR_TOO_LARGE, "a client registers at most %d units",
                         UNITS_PER_CLIENT_MAX);
    if (!former && client->session->account->seats >= UNITS_PER_PARTY_MAX)
        return error_set(err, ERROR_TOO_LARGE, "a party has at most %d units", UNITS_PER_PARTY_MAX);
    return 0;
}

static struct seat *add(struct broker *broker, struct account *account, struct slice id)
{
    struct seat *seat =
        map_add(&broker->seats.by_id, key_of(broker, account->party, id), sizeof *seat);
    seat->broker = broker;
    seat->account = account;
    seat->id = slice_after(map_key(seat), map_key(seat).length - id.length);
    buffer_printf(&seat->tasks_topic, UNIT_TOPIC_PREFIX "%.*s" UNIT_TASKS_SUFFIX, SLICE_ARGS(id));
    account->seats++;
    return seat;
}

static struct subscription *own_subscription(const struct client *client, struct slice id)
{
    char *topic = memory_printf(UNIT_TOPIC_PREFIX "%.*s" UNIT_TASKS_SUFFIX, SLICE_ARGS(id));
    struct subscription *subscription = map_find(&client->session->subscriptions, slice_of(topic));
    free(topic);
    return subscription;
}

int seat_register(struct client *client, struct slice id, struct slice payload, struct error *err)
{
    struct broker *broker = client->broker;
    struct account *account = client->session->account;
    struct seat *seat = seat_find(broker, account->party, id);
    bool is_again = seat && seat->registrar == client;
    struct subscription *taker = is_again ? seat->taker : own_subscription(client, id);
    struct unit_registration registration = {is_again ? seat->number : ++broker->seats.serials,
                                             account->party, id, payload, taker != NULL};
    if (check_room(client, seat, err) < 0 ||
        broker->seats.desk.join(broker->seats.desk.context, &registration, err) < 0)
        return -1;
    seat = seat ? seat : add(broker, account, id);
    seat->payload.length = 0;
    buffer_append_slice(&seat->payload, payload);
    if (is_again)
        return 0;
    set_number(seat, registration.unit);
    set_registrar(seat, client);
    seat->taker = taker;
    seat->sharing = taker ? SEAT_PRIVATE : SEAT_UNDECIDED;
    seat->since = broker->steady;
    return 0;
}
