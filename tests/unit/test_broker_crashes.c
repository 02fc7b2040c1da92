/* Clients that keep to the protocol, against a broker whose connections break, whose disk lags and
 * which crashes, all in an order chosen by a seed. */
#include "base/clock.h"
#include "base/queue.h"
#include "support/stage.h"

#include <stdio.h>

#define MESSAGES 60
#define IDS_MAX 4096
#define KEPT_FOR_EVER "11 ff ff ff ff"
#define THREE_AT_A_TIME " 21 00 03"

/* What one subscription, or one group, has been given. */
struct audience {
    const char *filter;
    uint8_t qos;
    int step; /* it is owed every message whose number is a multiple of this */
    bool is_shared;
    int times[MESSAGES];
    int next;
};

struct actor {
    char id[8];
    struct audience *audience; /* NULL for the publisher */
    struct client *client;
    bool is_subscribed;
    struct queue unsent; /* packets on their way to the broker */
    bool awaits_release[IDS_MAX];
};

enum step_of_publishing {
    UNPUBLISHED,
    PUBLISHED,
    RELEASED,
    COMPLETE,
};

static struct play {
    uint64_t seed, first_seed;
    struct audience audiences[7];
    struct actor actors[10];
    enum step_of_publishing steps[MESSAGES];
    int published;
    struct fetch *fetch;
} play;

#define PUBLISHER (&play.actors[0])

static bool one_in(uint32_t count)
{
    return random_below(&play.seed, count) == 0;
}

static void queue_packet(struct actor *actor, struct mqtt_packet packet)
{
    mqtt_encode(&actor->unsent.bytes, MQTT_5, &packet);
}

/* Message N has identifier N % 4 + 1, so each identifier is used again as soon as it may be. */
static uint16_t id_of(int number)
{
    return (uint16_t)(number % 4 + 1);
}

static void queue_message(int number, bool is_duplicate)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    queue_packet(PUBLISHER,
                 (struct mqtt_packet){MQTT_PUBLISH, id_of(number), .duplicate = is_duplicate,
                                      .message = {number % 7 ? SLICE("t/often") : SLICE("t/rare"),
                                                  slice_of(text), .qos = 2, .retain = true}});
}

static void publish_next(void)
{
    int number = play.published;
    if (!PUBLISHER->client || number == MESSAGES ||
        (number >= 4 && play.steps[number - 4] != COMPLETE))
        return;
    queue_message(number, false);
    play.steps[play.published++] = PUBLISHED;
}

static void queue_subscription(struct actor *actor)
{
    struct buffer filters = {0};
    mqtt_encode_filter(
        &filters, MQTT_SUBSCRIBE,
        &(struct mqtt_filter){slice_of(actor->audience->filter), .qos = actor->audience->qos});
    queue_packet(actor, (struct mqtt_packet){MQTT_SUBSCRIBE, 1, .filters = buffer_slice(&filters)});
    buffer_free(&filters);
}

static void hang_up(struct actor *actor)
{
    if (actor->client)
        drop(actor->client);
    actor->client = NULL;
    queue_free(&actor->unsent);
}

static void connect_actor(struct actor *actor, bool is_present)
{
    actor->client = join_with((struct mqtt_connect){.client_id = slice_of(actor->id)},
                              KEPT_FOR_EVER THREE_AT_A_TIME, is_present);
    if (actor->audience && !actor->is_subscribed && is_present)
        queue_subscription(actor);
    for (int number = 0; !actor->audience && number < play.published; number++) {
        if (play.steps[number] == PUBLISHED)
            queue_message(number, true);
        if (play.steps[number] == RELEASED)
            queue_packet(actor, (struct mqtt_packet){MQTT_PUBREL, .id = id_of(number)});
    }
}

static void take_message(struct actor *actor, const struct mqtt_packet *packet)
{
    struct audience *audience = actor->audience;
    assert_in_range(packet->id, 1, IDS_MAX - 1);
    assert_int_equal(packet->message.qos, audience->qos);
    queue_packet(actor, (struct mqtt_packet){audience->qos == 1 ? MQTT_PUBACK : MQTT_PUBREC,
                                             .id = packet->id});
    if (actor->awaits_release[packet->id])
        return;
    actor->awaits_release[packet->id] = audience->qos == 2;

    char *text = slice_copy(packet->message.payload);
    int number = (int)strtol(text, NULL, 10);
    free(text);
    if (audience->times[number]++ > 0 || audience->is_shared)
        return;
    CHECK(number == audience->next, "seed %d: %s got %d before %d", (int)play.first_seed,
          audience->filter, number, audience->next);
    audience->next += audience->step;
}

static void take_reply(const struct mqtt_packet *packet)
{
    int number = play.published - 1;
    while (id_of(number) != packet->id)
        number--;
    play.steps[number] = packet->type == MQTT_PUBREC ? RELEASED : COMPLETE;
    if (packet->type == MQTT_PUBREC)
        queue_packet(PUBLISHER, (struct mqtt_packet){MQTT_PUBREL, .id = packet->id});
}

static bool receive_one(struct actor *actor)
{
    struct mqtt_packet packet;
    struct client_needs needs = broker_needs(actor->client);
    CHECK(!needs.is_closing, "seed %d: %s", (int)play.first_seed, needs.complaint);
    int64_t length =
        mqtt_decode(needs.output, MQTT_5, SIZE_MAX, &packet, &(struct mqtt_problem){0});
    if (length <= 0)
        return false;
    if (packet.type == MQTT_SUBACK) {
        actor->is_subscribed = true;
    } else if (packet.type == MQTT_PUBLISH) {
        take_message(actor, &packet);
    } else if (packet.type == MQTT_PUBREL) {
        actor->awaits_release[packet.id] = false;
        queue_packet(actor, (struct mqtt_packet){MQTT_PUBCOMP, .id = packet.id});
    } else {
        take_reply(&packet);
    }
    broker_sent(actor->client, (size_t)length);
    return true;
}

static bool send_some(struct actor *actor, size_t most)
{
    struct slice bytes = {queue_front(&actor->unsent).data,
                          MIN(queue_length(&actor->unsent), most)};
    if (bytes.length == 0 || !broker_needs(actor->client).wants_input)
        return false;
    broker_receive(actor->client, bytes);
    queue_take(&actor->unsent, bytes.length);
    return true;
}

/* Anywhere from what is synced to the end. */
static log_position somewhere_unsynced(void)
{
    return stage.log.synced +
           random_below(&play.seed, (uint32_t)(stage.log.end - stage.log.synced) + 1);
}

static void crash_anywhere(void)
{
    log_position end = somewhere_unsynced();
    if (play.fetch)
        broker_abandon_fetch(stage.broker, play.fetch);
    play.fetch = NULL;
    for (size_t i = 0; i < COUNT_OF(play.actors); i++)
        hang_up(&play.actors[i]);
    stage.log.newest = MIN(stage.log.newest, end);
    crash_at(end);
}

/* An answer is handed back late, so that live messages come in between. */
static void move_fetches(void)
{
    if (play.fetch)
        broker_fetched(stage.broker, play.fetch);
    play.fetch = broker_next_fetch(stage.broker);
    if (play.fetch)
        answer(play.fetch);
}

static void stir_the_hub(void)
{
    if (one_in(6))
        broker_save(stage.broker);
    if (one_in(10))
        sync_to(somewhere_unsynced());
    if (one_in(20))
        move_fetches();
    if (one_in(60))
        pass_time_to(stage.time + SECOND);
    if (one_in(stage.refusal ? 10 : 100))
        stage.refusal = stage.refusal ? 0 : ERROR_BUSY;
    if (one_in(200))
        stage.log.newest = stage.log.end;
    if (one_in(400))
        crash_anywhere();
}

static void stir_a_client(void)
{
    struct actor *actor = &play.actors[random_below(&play.seed, COUNT_OF(play.actors))];
    if (!actor->client) {
        if (one_in(actor->audience ? 8 : 2))
            connect_actor(actor, true);
    } else if (one_in(40)) {
        hang_up(actor);
    } else {
        while (!one_in(4))
            one_in(2) ? receive_one(actor) : send_some(actor, 1 + random_below(&play.seed, 20));
    }
}

static void let_all_finish(void)
{
    stage.refusal = 0;
    if (play.fetch)
        broker_fetched(stage.broker, play.fetch);
    play.fetch = NULL;
    for (bool goes_on = true; goes_on;) {
        goes_on = false;
        publish_next();
        settle();
        for (struct actor *each = play.actors; each < play.actors + COUNT_OF(play.actors); each++) {
            if (!each->client) {
                connect_actor(each, true);
                goes_on = true;
            }
            while (receive_one(each) || send_some(each, SIZE_MAX))
                goes_on = true;
        }
    }
}

static void retain_all(void)
{
    for (int number = 0; number < MESSAGES; number++) {
        char *topic = memory_printf("retained/%d", number);
        publish_message((struct mqtt_message){slice_of(topic), slice_of(strchr(topic, '/') + 1),
                                              .qos = 2, .retain = true});
        free(topic);
    }
}

/* All but the replays have subscribed when the publishing starts. */
static void cast(uint64_t seed)
{
    static const int parts[] = {-1, 0, 1, 2, 3, 4, 4, 5, 5, 6};
    stage.fetch_records_max = seed % 3 * 2;
    play = (struct play){seed, seed,
                         .audiences = {
                             {"t/#", .qos = 1, .step = 1},
                             {"t/rare", .qos = 2, .step = 7},
                             {"$replay/all/t/+", .qos = 2, .step = 1},
                             {"$replay/all/t/rare", .qos = 1, .step = 7},
                             {"$share/one/t/#", .qos = 1, .step = 1, .is_shared = true},
                             {"$share/two/t/#", .qos = 2, .step = 1, .is_shared = true},
                             {"retained/#", .qos = 2, .step = 1},
                         }};
    retain_all();
    for (size_t i = 0; i < COUNT_OF(play.actors); i++) {
        struct actor *actor = &play.actors[i];
        snprintf(actor->id, sizeof actor->id, "c%zu", i);
        actor->audience = parts[i] < 0 ? NULL : &play.audiences[parts[i]];
        connect_actor(actor, false);
        actor->is_subscribed = actor->audience && !strstr(actor->audience->filter, "$replay");
        if (actor->is_subscribed)
            subscribe(actor->client, MQTT_5, actor->audience->filter, actor->audience->qos);
        hang_up(actor);
    }
    settle();
}

static void check_audience(const struct audience *audience)
{
    for (int number = 0; number < MESSAGES; number++) {
        int times = audience->times[number];
        bool is_owed = number % audience->step == 0;
        CHECK(audience->qos == 2 ? times == is_owed : (times > 0) == is_owed,
              "seed %d: %s got %d %d times", (int)play.first_seed, audience->filter, number, times);
    }
}

static void check_log_and_retained(void)
{
    int logged_count = 0;
    for (log_position position = 1; position < stage.log.end; position++)
        logged_count += logged(position).type == LOG_MESSAGE;
    CHECK(logged_count == 2 * MESSAGES, "seed %d: %d were logged", (int)play.first_seed,
          logged_count);
    crash_anywhere();
    struct client *late = join(MQTT_3_1_1);
    subscribe(late, MQTT_3_1_1, "t/rare", 0);
    hears(late, "31 0a 00 06 't/rare' '56'");
}

TEST(qos_1_comes_at_least_once_and_qos_2_exactly_once_and_both_in_order)
{
    for (uint64_t seed = 1; seed <= 300; seed++) {
        cast(seed);
        while (play.published < MESSAGES) {
            if (one_in(4))
                publish_next();
            stir_a_client();
            stir_the_hub();
        }
        let_all_finish();
        for (size_t i = 0; i < COUNT_OF(play.audiences); i++)
            check_audience(&play.audiences[i]);
        check_log_and_retained();
        stage_tear_down(NULL);
        stage_set_up(NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(qos_1_comes_at_least_once_and_qos_2_exactly_once_and_both_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
