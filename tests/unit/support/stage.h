/* A broker on a simulated clock and a simulated log, which can crash. It allows anonymous clients.
 * A failure in any of these fails the test. */
#pragma once

#include "access/credential.h"
#include "broker/broker.h"
#include "broker/peer/peer.h"
#include "mqtt/packet.h"
#include "unit.h"
#include "world.h"

#define STAGED(test) cmocka_unit_test_setup_teardown(test, stage_set_up, stage_tear_down)

/* Records with their positions, oldest first. */
struct shelf_of_records {
    struct buffer bytes;
    size_t *offsets;
    size_t count, capacity;
};

extern struct stage {
    struct world world;
    struct broker *broker;
    char estate_token[CREDENTIAL_TOKEN_SIZE];
    struct client *clients[64];
    size_t client_count;
    const char *address; /* of the next to arrive */
    int64_t time;

    struct log_status log;
    struct shelf_of_records records, readings;
    enum error_code refusal;           /* of every append, unless zero */
    enum log_record_type refused_type; /* if not zero, only that is refused */
    size_t fetch_records_max;          /* zero for as many as fit */
    size_t fetches, warnings;
    void (*answer_from_lake)(struct fetch *fetch); /* if not NULL, in place of `readings` */

    const struct peer_desk *peers; /* from the next crash on; or NULL */
    struct alerts *alerts;
    bool is_trail_full;
    struct buffer trail; /* see is_audited */
    uint64_t last_owner; /* of its last entry */
    char *last_detail;
} stage;

int stage_set_up(void **state);
int stage_tear_down(void **state);

void follow_catalogue(void);
void pass_time_to(int64_t time);
/* Syncs all before `end`. */
void sync_to(log_position end);
/* Answers one fetch. False if none is wanted. */
bool answer_fetch(void);
/* Only fills in the answer, and syncs all. */
void answer(struct fetch *fetch);
/* Saves, syncs, checks passwords and answers fetches until nothing more happens. */
void settle(void);
/* Rolls the log, lets a checkpoint finish, and removes all that the broker does not need. */
void trim_log(void);
/* Loses every client, and the log from `end` on, and starts a new broker. */
void crash_at(log_position end);
/* The same, once all is saved. */
void crash(void);
/* Gives estate a user. */
void add_password(const char *username, const char *hash);
/* Gives it a token, whose terms in YAML must name the user "u", and returns a CONNECT that has it.
 * Valid until the next. */
struct mqtt_connect add_token(const char *yaml);
/* Stores a reading of estate's, and announces it if any client wants readings. */
void store_reading(log_position position, const char *topic, const char *payload);
struct log_record logged(log_position position);
void redact(log_position position);
/* The entries since the last call, as in "estate subscribe contract/c, - connect - refused". */
void is_audited(const char *entries);

struct client *arrive(void);
void drop(struct client *client);
/* A byte at a time, as a network may. */
void says(struct client *client, const char *notation);
void says_packet(struct client *client, enum mqtt_version version, struct mqtt_packet packet);
void discard_output(struct client *client);
/* All that waits for it. */
void hears(struct client *client, const char *notation);
void is_closed_with(struct client *client, enum mqtt_reason reason);

/* These take the CONNACK. The first three start clean. */
struct client *join_as(enum mqtt_version version, struct mqtt_connect connect);
struct client *join(enum mqtt_version version);
struct client *join_estate(const char *id);
/* With MQTT 3.1.1, to a session that is kept, and that must have been there or not. */
struct client *rejoin(const char *id, bool is_present);
/* With MQTT 5. `properties` is in the notation of `says`. */
struct client *join_with(struct mqtt_connect connect, const char *properties, bool is_present);

/* `options` are as in the packet. */
void ask_to_subscribe(struct client *client, enum mqtt_version version, const char *filter,
                      uint8_t options);
/* Also settles, and takes the SUBACK, which must grant it. */
void subscribe(struct client *client, enum mqtt_version version, const char *filter,
               uint8_t options);
/* From a client of its own, who leaves without waiting. */
void publish(const char *topic, const char *payload, uint8_t qos);
void publish_message(struct mqtt_message message);
