/* Every type of packet in every state of a connection, in every version. The clauses are
 * MQTT 5.0's. */
#include "access/credential.h"
#include "base/clock.h"
#include "support/hashes.h"
#include "support/stage.h"

#define TYPES (MQTT_AUTH + 1)

/* A sound packet of each type, with identifier 1 where it has one. Type 0 is reserved. */
static const struct {
    const char *old, *new; /* for MQTT 3 and, if it differs, for 5 */
} packets[TYPES] = {
    [0] = {"00 00", NULL},
    [MQTT_CONNECT] = {"10 0c 00 04 'MQTT' 04 02 00 00 00 00",
                      "10 0e 00 04 'MQTT' 05 02 00 00 00 00 01 'n'"},
    [MQTT_CONNACK] = {"20 02 00 00", "20 03 00 00 00"},
    [MQTT_PUBLISH] = {"34 05 00 01 'p' 00 01", "34 06 00 01 'p' 00 01 00"},
    [MQTT_PUBACK] = {"40 02 00 01", NULL},
    [MQTT_PUBREC] = {"50 02 00 01", NULL},
    [MQTT_PUBREL] = {"62 02 00 01", NULL},
    [MQTT_PUBCOMP] = {"70 02 00 01", NULL},
    [MQTT_SUBSCRIBE] = {"82 06 00 01 00 01 's' 00", "82 07 00 01 00 00 01 's' 00"},
    [MQTT_SUBACK] = {"90 03 00 01 00", "90 04 00 01 00 00"},
    [MQTT_UNSUBSCRIBE] = {"a2 05 00 01 00 01 's'", "a2 06 00 01 00 00 01 's'"},
    [MQTT_UNSUBACK] = {"b0 02 00 01", "b0 04 00 01 00 00"},
    [MQTT_PINGREQ] = {"c0 00", NULL},
    [MQTT_PINGRESP] = {"d0 00", NULL},
    [MQTT_DISCONNECT] = {"e0 00", NULL},
    [MQTT_AUTH] = {"f0 00", NULL},
};

struct outcome {
    const char *clause;
    enum mqtt_type reply; /* zero for none; before MQTT 5 a DISCONNECT is none too */
    uint8_t reason;       /* in MQTT 5 */
    bool closes;
    bool logs_message;
};

#define REPLIES(clause, type, reason)      \
    {                                      \
        clause, type, reason, false, false \
    }
#define QUIET(clause)              \
    {                              \
        clause, 0, 0, false, false \
    }
#define CLOSES(clause)            \
    {                             \
        clause, 0, 0, true, false \
    }
#define BREACH(clause)                                            \
    {                                                             \
        clause, MQTT_DISCONNECT, MQTT_PROTOCOL_ERROR, true, false \
    }

static const struct outcome when_connected[TYPES] = {
    [0] = {"2.1.2", MQTT_DISCONNECT, MQTT_MALFORMED_PACKET, true, false},
    [MQTT_CONNECT] = BREACH("3.1.0-2"),
    [MQTT_CONNACK] = BREACH("2.1.2"),
    [MQTT_PUBLISH] = {"4.3.3-8", MQTT_PUBREC, 0, false, true},
    [MQTT_PUBACK] = QUIET("4.3.2"),
    [MQTT_PUBREC] = REPLIES("3.6.2.1", MQTT_PUBREL, MQTT_PACKET_ID_NOT_FOUND),
    [MQTT_PUBREL] = REPLIES("3.7.2.1", MQTT_PUBCOMP, MQTT_PACKET_ID_NOT_FOUND),
    [MQTT_PUBCOMP] = QUIET("4.3.3"),
    [MQTT_SUBSCRIBE] = REPLIES("3.8.4-1", MQTT_SUBACK, 0),
    [MQTT_SUBACK] = BREACH("2.1.2"),
    [MQTT_UNSUBSCRIBE] = REPLIES("3.10.4-5", MQTT_UNSUBACK, 0),
    [MQTT_UNSUBACK] = BREACH("2.1.2"),
    [MQTT_PINGREQ] = REPLIES("3.12.4-1", MQTT_PINGRESP, 0),
    [MQTT_PINGRESP] = BREACH("2.1.2"),
    [MQTT_DISCONNECT] = CLOSES("3.14.4"),
    [MQTT_AUTH] = BREACH("4.12.0-7"),
};

static void says_type(struct client *client, enum mqtt_version version, enum mqtt_type type)
{
    says(client, version == MQTT_5 && packets[type].new ? packets[type].new : packets[type].old);
}

static struct client *enter_new(enum mqtt_version version)
{
    (void)version;
    return arrive();
}

static struct client *enter_connected(enum mqtt_version version)
{
    return join_as(version, (struct mqtt_connect){.client_id = SLICE("c")});
}

/* Its CONNECT is answered only once the packet under test has come too. */
static struct client *enter_checking_password(enum mqtt_version version)
{
    struct client *client = arrive();
    says_packet(client, version,
                (struct mqtt_packet){MQTT_CONNECT, .connect = {.clean_start = true,
                                                               .client_id = SLICE("c"),
                                                               .username = SLICE("u"),
                                                               .password = SLICE("wrong")}});
    return client;
}

static struct client *enter_with_flight(enum mqtt_version version, uint8_t qos)
{
    struct client *client = enter_connected(version);
    subscribe(client, version, "t", qos);
    publish("t", "", qos);
    return client;
}

static struct client *enter_owing_puback(enum mqtt_version version)
{
    return enter_with_flight(version, 1);
}

static struct client *enter_owing_pubrec(enum mqtt_version version)
{
    return enter_with_flight(version, 2);
}

static struct client *enter_owing_pubcomp(enum mqtt_version version)
{
    struct client *client = enter_owing_pubrec(version);
    says_type(client, version, MQTT_PUBREC);
    return client;
}

static struct client *enter_owing_pubrel(enum mqtt_version version)
{
    struct client *client = enter_connected(version);
    says_type(client, version, MQTT_PUBLISH);
    return client;
}

static struct client *enter_draining(enum mqtt_version version)
{
    struct client *client = enter_owing_pubrel(version);
    says_type(client, version, MQTT_CONNACK);
    return client;
}

static struct client *enter_taken_over(enum mqtt_version version)
{
    struct client *client = enter_connected(version);
    enter_connected(version);
    return client;
}

static const struct state {
    const char *name;
    struct client *(*enter)(enum mqtt_version version);
    bool settles;
    struct outcome usual; /* if it has no clause, it is as when connected */
    struct outcome exceptions[TYPES];
} states[] = {
    {"new", enter_new, .usual = CLOSES("3.1.0-1"),
     .exceptions = {[MQTT_CONNECT] = REPLIES("3.1.4-5", MQTT_CONNACK, 0)}},
    {"checking a wrong password", enter_checking_password,
     .usual = {"3.1.4-6", MQTT_CONNACK, MQTT_BAD_USER_NAME_OR_PASSWORD, true, false}},
    {"connected", enter_connected, .settles = true},
    {"owing PUBACK", enter_owing_puback, .settles = true,
     .exceptions = {[MQTT_PUBREC] = BREACH("4.3.2"), [MQTT_PUBCOMP] = BREACH("4.3.2")}},
    {"owing PUBREC", enter_owing_pubrec, .settles = true,
     .exceptions = {[MQTT_PUBACK] = BREACH("4.3.3"),
                    [MQTT_PUBREC] = REPLIES("4.3.3-4", MQTT_PUBREL, 0),
                    [MQTT_PUBCOMP] = BREACH("4.3.3")}},
    {"owing PUBCOMP", enter_owing_pubcomp, .settles = true,
     .exceptions =
         {[MQTT_PUBACK] = BREACH("4.3.3"), [MQTT_PUBREC] = REPLIES("4.3.3-4", MQTT_PUBREL, 0)}},
    {"owing PUBREL", enter_owing_pubrel, .settles = true,
     .exceptions = {[MQTT_PUBLISH] = REPLIES("4.3.3-10", MQTT_PUBREC, 0),
                    [MQTT_PUBREL] = REPLIES("4.3.3-11", MQTT_PUBCOMP, 0)}},
    {"refused, but owed a PUBREC", enter_draining,
     .usual = {"4.13.1-1", MQTT_PUBREC, 0, true, false}},
    {"taken over", enter_taken_over, .settles = true, .usual = CLOSES("3.1.4-3")},
};

static struct outcome outcome_of(const struct state *state, enum mqtt_type type)
{
    if (state->exceptions[type].clause)
        return state->exceptions[type];
    return state->usual.clause ? state->usual : when_connected[type];
}

static bool try_packet(const struct state *state, enum mqtt_version version, enum mqtt_type type)
{
    struct outcome wanted = outcome_of(state, type);
    struct client *client = state->enter(version);
    if (state->settles) {
        settle();
        discard_output(client);
    }
    uint64_t received = broker_status(stage.broker).received;
    says_type(client, version, type);
    settle();

    struct client_needs needs = broker_needs(client);
    struct mqtt_packet reply = {0};
    mqtt_decode(needs.output, version, SIZE_MAX, &reply, &(struct mqtt_problem){0});
    if (version != MQTT_5 && wanted.reply == MQTT_DISCONNECT)
        wanted.reply = 0;
    return reply.type == wanted.reply && (version != MQTT_5 || reply.reason == wanted.reason) &&
           needs.is_closing == wanted.closes &&
           broker_status(stage.broker).received - received == wanted.logs_message;
}

TEST(every_packet_has_its_outcome_in_every_state_and_harms_no_other_client)
{
    add_password("u", HASH_6);
    struct client *bystander = join(MQTT_5);
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        for (enum mqtt_version version = MQTT_3_1; version <= MQTT_5; version++) {
            for (enum mqtt_type type = 0; type < TYPES; type++) {
                CHECK(try_packet(&states[i], version, type), "%s: type %d in version %d when %s",
                      outcome_of(&states[i], type).clause, type, version, states[i].name);
                while (stage.client_count > 1)
                    drop(stage.clients[1]);
                says(bystander, "c0 00");
                hears(bystander, "d0 00");
            }
        }
    }
}

TEST(a_packet_that_is_sound_but_breaks_a_rule_closes_with_its_reason)
{
    static const struct {
        const char *clause;
        enum mqtt_reason reason;
        const char *bytes;
    } breaches[] = {
        {"3.3.2-2", MQTT_TOPIC_NAME_INVALID, "32 06 00 01 '#' 00 01 00"},
        {"3.3.2.1", MQTT_TOPIC_NAME_INVALID, "30 03 00 00 00"},
        {"3.3.2-8", MQTT_TOPIC_ALIAS_INVALID, "30 07 00 01 't' 03 23 00 00"},
        {"3.3.2-9", MQTT_TOPIC_ALIAS_INVALID, "30 07 00 01 't' 03 23 00 81"},
        {"3.3.4", MQTT_PROTOCOL_ERROR, "30 06 00 00 03 23 00 01"},
        {"3.3.4-6", MQTT_PROTOCOL_ERROR, "30 06 00 01 't' 02 0b 01"},
        {"4.7.1-1", MQTT_TOPIC_FILTER_INVALID, "82 09 00 01 00 00 03 '#/a' 00"},
        {"4.7.1-2", MQTT_TOPIC_FILTER_INVALID, "a2 07 00 01 00 00 02 'a+'"},
        {"3.8.3-4", MQTT_PROTOCOL_ERROR, "82 10 00 01 00 00 0a '$share/g/t' 04"},
        {"3.14.2.2.2", MQTT_PROTOCOL_ERROR, "e0 07 00 05 11 00 00 00 01"},
        {"3.2.2.3.6", MQTT_PACKET_TOO_LARGE, "30 80 80 80 02"},
    };
    for (size_t i = 0; i < COUNT_OF(breaches); i++) {
        struct client *client = join(MQTT_5);
        says(client, breaches[i].bytes);
        CHECK(broker_needs(client).is_closing, "%s", breaches[i].clause);
        is_closed_with(client, breaches[i].reason);
    }
    assert_int_equal(stage.log.end, 1);
}

TEST(packets_behind_a_connect_are_served_once_its_password_has_been_checked)
{
    add_password("u", HASH_6);
    struct client *client = arrive();
    says(client, "10 18 00 04 'MQTT' 04 c2 00 00 00 00 00 01 'u' 00 07 '" PASSWORD_6 "'  c0 00");
    hears(client, "");
    settle();
    hears(client, "20 02 00 00  d0 00");
}

TEST(a_password_is_not_checked_once_its_client_has_waited_too_long)
{
    add_password("u", HASH_6);
    struct client *client = enter_checking_password(MQTT_5);
    pass_time_to(11 * SECOND);
    is_closed_with(client, MQTT_SERVER_UNAVAILABLE);
    drop(client);
    assert_null(broker_next_password_check(stage.broker));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(every_packet_has_its_outcome_in_every_state_and_harms_no_other_client),
        STAGED(a_packet_that_is_sound_but_breaks_a_rule_closes_with_its_reason),
        STAGED(packets_behind_a_connect_are_served_once_its_password_has_been_checked),
        STAGED(a_password_is_not_checked_once_its_client_has_waited_too_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
