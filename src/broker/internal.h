/* What the files that make up broker.h offer each other. A message is a log_record throughout. */
#pragma once

#include "access/policy/action.h"
#include "broker/stamp.h"
#include "broker/state.h"

/* Output that may wait for one client: past it, QoS 0 messages are dropped. */
#define CLIENT_BACKLOG_MAX (16 * MIB)
/* And for all: past it, those furthest behind are closed at the end of the turn. */
#define BROKER_BACKLOG_MAX (128 * MIB)
/* Publishers wait for the next turn once this much output has been made in one. */
#define TURN_BYTES_MAX (8 * MIB)
/* QoS 2 messages from an MQTT 5 client that may await their PUBREL. */
#define RECEIVE_MAXIMUM 16384
#define TOPIC_ALIASES_MAX 128
/* About what may wait in one lane, and what one fetch brings. */
#define LANE_WAITING_MAX (256 * KIB)

#define SHARE_PREFIX "$share/"
#define REPLAY_PREFIX "$replay/"
#define SYSTEM_PREFIX "$SYS/broker/"
/* Of this hub's own links. No user name holds a NUL. */
#define SESSION_LINK_REALM "\0"

struct route;
struct run;

/* A handler returns false if its packet must be offered again, and the client is then stalled. */
typedef bool packet_handler(struct client *client, const struct mqtt_packet *packet);

/* account.c */
struct account *account_of(struct broker *broker, uint64_t party);
void account_read_all_limits(struct broker *broker);
bool account_is_over_rate(const struct account *account, int64_t steady);
void account_count_message(struct account *account, int64_t steady);
/* The same for the entries of the audit trail that are not refusals. */
bool account_has_too_many_entries(const struct account *account, int64_t steady);
void account_count_entry(struct account *account, int64_t steady);

/* client.c */
void client_mark_changed(struct client *client);
/* Tells the client why, where its version can. NULL `words` keep it from the operator. */
void client_close(struct client *client, enum mqtt_reason reason, const char *words);
/* The same, once it has had the replies that it is owed. Returns true, as a handler would. */
bool client_dismiss(struct client *client, enum mqtt_reason reason, const char *words);
/* Closes it without what it has not yet been sent. */
void client_expel(struct client *client, enum mqtt_reason reason, const char *words);
/* Tells the operator of a refusal that leaves it connected, if that is its first. */
void client_warn(struct client *client, const char *deed, struct slice topic, const char *words);
void client_resume(struct client *client);
/* Sends what the log's progress allows, and tries again if it is stalled. */
void client_follow_log(struct client *client);

/* output.c */
void output_send(struct client *client, const struct mqtt_packet *packet);
/* With `words`, if any, as its reason string, where the client wants and can take one. */
void output_reply(struct client *client, struct mqtt_packet packet, const char *words);
/* What is sent from now on waits until the log has all messages and urgent state up to now. */
void output_hold(struct client *client);
/* The same, until it has all before `after`. */
void output_hold_until(struct client *client, log_position after);
/* The journal has written all that is urgent. */
void output_seal_all(struct broker *broker);
/* A PUBACK, PUBREC or PUBCOMP, in its turn and once the log has acknowledged all before `after`.
 * The outcome's words must be static, unless output_has_promises is false and `after` has passed.
 */
void output_promise(struct client *client, enum mqtt_type type, uint16_t id,
                    struct mqtt_problem outcome, log_position after);
bool output_has_promises(const struct client *client);
bool output_has_too_many_promises(const struct client *client);
void output_release(struct client *client);
bool output_awaits_log(const struct client *client);
/* Some whole packets of the output, by their place among all the bytes that the client is sent. */
struct cut {
    uint64_t offset;
    size_t length;
};

/* Takes those out. They must be in order, and none may have begun to be sent. */
void output_cut(struct client *client, const struct cut *cuts, size_t count);
void output_discard_held(struct client *client);
/* Returns false if that may have cut a packet. */
bool output_discard_all(struct client *client);
void output_free(struct client *client);

/* parcel.c */

/* Notes the last `length` bytes of the output, if they are a feed's. NULL for a lossy one. */
void parcel_add(struct client *client, const struct log_record *message, size_t length,
                const struct flight *flight);
void parcel_forget_sent(struct client *client);
/* The output has been discarded from there on. */
void parcel_forget_from(struct client *client, uint64_t offset);
/* Takes a share's messages, by its id, out of every client's output: but not those whose stamps
 * `view` allows, unless that is NULL. */
void parcel_recall_all(struct broker *broker, uint64_t share, const struct view *view);

/* feed.c */
enum feed_verdict feed_judge(const struct inbox *inbox, const struct log_record *message);
/* NULL if it is gone. */
const struct document *feed_share_of(const struct broker *broker, const struct log_record *message);
/* Of one that could match a feed. */
void feed_attend(struct subscription *subscription, bool is_attended);
/* Adds the shares that the inbox may read now, and that filters as in a fetch could match. */
void feed_select(const struct inbox *inbox, struct slice filters, bool are_coarse,
                 struct share_list *out);
/* A replay of one contract stands still while that is not in force, and so misses nothing. */
bool feed_is_paused(const struct lane *lane);
/* The time or the snapshot has just changed from this. */
void feed_follow_clock(struct broker *broker, int64_t then);
void feed_follow_snapshot(struct broker *broker, const struct snapshot *former);

/* closing.c */

/* The buckets that close before this are due. */
log_position closing_horizon(const struct broker *broker);
/* NULL if none is wanted. */
struct fetch *closing_next_fetch(struct broker *broker);
void closing_announce(struct broker *broker, const struct fetch *fetch);

/* reach.c */

/* A party's filter. Set the first three and zero the rest. */
struct reach {
    const struct broker *broker;
    uint64_t party;
    struct slice filter;
    bool is_placed;                       /* the next two have been looked up */
    const struct document *owner, *taker; /* the party and the stream that cover it, if any */
};

/* Adds the shares that the party may read now, and whose feeds the filter could match. */
void reach_list_shares(const struct reach *reach, struct share_list *out);
/* Whether the filter could bring the stream's messages, or its checked readings. */
bool reach_has_stream(struct reach *reach, const struct document *stream);
/* The same, were there no rights and no other streams. */
bool reach_overlaps_stream(struct slice filter, const struct document *stream);
/* The stream of that owner's that takes whatever of a filter or topic no other does; or NULL. */
const struct document *reach_find_stream(const struct broker *broker, struct slice filter,
                                         uint64_t owner);
/* The one party whose data it is for, or zero. It need not be valid. */
uint64_t reach_owner(const struct broker *broker, struct slice filter);

/* witness.c */

/* Whose deed an entry is of. */
struct actor {
    struct broker *broker;
    uint64_t party;
    const char *address;         /* NULL if it is not known */
    const struct client *client; /* NULL if it has gone */
};

struct actor witness_actor(const struct client *client);
/* The start of an entry's detail. Takes NULL. */
json_t *witness_describe(const struct client *client);
void witness_record(struct broker *broker, struct audit_entry entry);
void witness_refusal(struct actor actor, const char *action, struct slice topic, const char *words);
/* Of a message that was taken. Takes the detail. */
void witness_publish(const struct client *client, struct slice topic, json_t *detail);
/* Of an access that policies deny, or else only alert on. Takes the detail. */
void witness_verdict(struct actor actor, const struct access *access, const struct document *denier,
                     json_t *detail);

/* listening.c */

#define LISTENING_UNRECORDED "the audit trail is full, and a feed is not read unrecorded"

bool listening_may_begin(const struct broker *broker, struct slice filter);
/* Whether it can bring anything that is recorded. */
bool listening_is_needed(const struct subscription *subscription);
/* For a connected client's subscription, whenever what it can bring may have changed. If a feed
 * cannot be recorded, the client is closed. */
void listening_update(struct subscription *subscription);
void listening_end(struct subscription *subscription);
void listening_follow_streams(struct broker *broker);

/* guard.c and clearance.c. They record denials and raise alerts themselves. */

#define GUARD_DENIED "a policy denies it"

/* *alerted is as in a subscription. */
bool guard_allows_filter(struct client *client, struct slice filter, size_t *alerted);
/* These close a client that may not be connected, or have that subscription. */
void guard_review_connection(struct client *client, bool alerts_anew);
void guard_review_subscription(struct client *client, struct subscription *subscription,
                               bool alerts_anew);

/* Only while a policy watches publishing. */
bool clearance_allows(const struct client *client, const struct route *route);
/* For a will or a request, whose verdicts are not kept. */
bool clearance_allows_once(struct actor actor, struct slice topic, uint64_t owner);

/* review.c */

/* The parties, the streams or the policies have changed. `before` may be NULL. */
void review_follow_snapshot(struct broker *broker, const struct snapshot *before);
void review_follow_clock(struct broker *broker, int64_t then);

/* login.c */

/* Sets the client's credential, or closes it, or leaves it pending while a password is checked. */
void login_authenticate(struct client *client, const struct mqtt_packet *packet);
/* Or CALLER_ANONYMOUS. */
uint64_t login_party(const struct client *client);
bool login_is_pending(const struct client *client);
/* Whether this credential, or none, would still be let in. */
bool login_is_valid(const struct broker *broker, const struct document *credential);
/* The same, of its latest client. */
bool login_was_valid(const struct session *session);
/* Whether that client, which is absent, could receive on the topic if it came back now. */
bool login_would_allow(const struct session *session, struct slice topic);
void login_close_invalid(struct broker *broker);
void login_forget(struct client *client);

/* connect.c */
packet_handler connect_handle, connect_handle_disconnect;

/* alias.c */

/* Gives the message its whole topic, and takes any alias out of its properties. */
struct mqtt_problem alias_resolve(struct client *client, struct mqtt_message *message);
/* The alias to send `topic` with, or zero. */
uint16_t alias_choose(const struct client *client, struct slice topic, bool *is_new);
void alias_record(struct client *client, struct slice topic, uint16_t alias);
void alias_free_all(struct client *client);

/* publish.c */
packet_handler publish_handle, publish_handle_release;
void publish_set_receipt(struct session *session, uint16_t id, bool is_wanted);

/* inquiry.c */

/* NULL unless a PUBLISH on this topic is a request. */
const struct service *inquiry_find_service(const struct broker *broker, struct slice topic);
/* False until the request has been served or refused: its packet must be offered again. */
bool inquiry_pursue(struct client *client, const struct service *service,
                    const struct mqtt_message *message, struct mqtt_problem *outcome);
enum mqtt_reason inquiry_reason_for(enum error_code failure);
/* One that is yet to be served goes on without its client. */
void inquiry_forget(struct client *client);
void inquiry_free_all(struct broker *broker);

/* post.c */

/* Appends any record, and sets its position. */
int post_store(struct broker *broker, struct log_record *record, struct error *err);
/* Sets the type, party and time of a client's message, or says why it may not be published. One
 * that is to be taken and ignored gets no route. */
struct mqtt_problem post_admit(struct broker *broker, uint64_t caller,
                               const struct document *credential, struct log_record *message,
                               const struct route **route);
/* Stores, retains and delivers a message. ERROR_TOO_LARGE: it cannot be retained. */
int post_message(struct broker *broker, const struct route *route, struct log_record *message,
                 struct error *err);
/* The same, or only stores any other record, at the next post_flush that finds room in the log. */
void post_later(struct broker *broker, const struct log_record *record);
/* So much waits for that, that no notice or new will may add to it. */
bool post_is_backed_up(const struct broker *broker);
void post_flush(struct broker *broker);
/* Tells an inbox's party that messages between two positions are lost to it. */
void post_gap(const struct inbox *inbox, log_position from, log_position until);

/* will.c */

/* The message has its position if it comes from the log. */
void will_set(struct session *session, const struct log_record *message);
/* These two do nothing if it has none. */
void will_publish(struct session *session);
void will_discard(struct session *session);

/* session.c */

/* Client identifiers are separate for each party, and within one for each realm. */
void session_realm(struct buffer *out, const struct broker *broker,
                   const struct document *credential);
struct session *session_find(struct broker *broker, uint64_t party, struct slice realm,
                             struct slice id);
/* It is absent and not kept. */
struct session *session_new(struct broker *broker, uint64_t party, struct slice realm,
                            struct slice id);
void session_set_expiry(struct session *session, uint32_t expiry);
void session_set_credential(struct session *session, const struct document *credential);
void session_attach(struct session *session, struct client *client);
/* The connection has gone. That may be the session's end. */
void session_detach(struct session *session);
/* Starts an absent session's clocks, from `left`. That too may end it, and so free it. */
void session_await(struct session *session, int64_t left);
/* Of an absent one. Publishes any will. */
void session_end(struct session *session);
void session_free(struct session *session);
void session_meet_deadlines(struct broker *broker);
void session_end_orphans(struct broker *broker);
/* Sends what its client now has room for. */
void session_pump(struct session *session);

/* subscribe.c */
packet_handler subscribe_handle;

/* subscription.c */

/* What a client has asked for, taken apart. */
struct wish {
    struct slice whole, filter;
    enum inbox_kind kind;
    int64_t since;
};

/* Returns what is wrong with it, or NULL. */
const char *subscription_parse(struct slice whole, int64_t now, struct wish *wish);
bool subscription_has_room(const struct session *session, const struct wish *wish);
/* At QoS 0, until it is given its terms. */
struct subscription *subscription_add(struct session *session, const struct wish *wish);
void subscription_set_terms(struct subscription *subscription, const struct mqtt_filter *terms,
                            uint32_t identifier);
/* As a property, if it has one. */
void subscription_append_identifier(const struct subscription *subscription, struct buffer *out);
/* Whether it could match anything from that source. */
bool subscription_wants(const struct subscription *subscription, enum fetch_kind kind);
/* The position of the first buckets that are for it, if it is not a replay. */
log_position subscription_first_closing(const struct subscription *subscription);
/* Whether those wait for it, rather than be dropped. */
bool subscription_awaits_buckets(const struct subscription *subscription);
/* Puts it in the tree that routes are made from, or in that of the sleepers. */
void subscription_file(struct subscription *subscription, bool is_asleep);
void subscription_remove(struct subscription *subscription);
/* Its session has got or lost its client; or is no longer kept. */
void subscription_attend(struct subscription *subscription, bool is_attended);
void subscription_stop_keeping(struct subscription *subscription);

/* seat.c */

/* These two return NULL if there is none. */
struct seat *seat_find(struct broker *broker, uint64_t party, struct slice id);
struct seat *seat_find_number(const struct broker *broker, uint64_t number);
/* It replaces any unit of the party's that has the id. A failure leaves things as they were. */
int seat_register(struct client *client, struct slice id, struct slice payload, struct error *err);
void seat_end(struct seat *seat);
/* For a subscription to a unit's tasks, as subscription_attend. */
void seat_follow_subscription(struct subscription *subscription, bool is_attended);
/* It is about to lose its session. */
void seat_forget_client(struct client *client);
void seat_meet_deadlines(struct broker *broker);

/* desk.c */

struct desk_topic {
    enum {
        DESK_NO_TOPIC,
        DESK_REGISTRATION,
        DESK_TASKS,
        DESK_RESULTS,
    } kind;
    struct slice id;
};

/* For a topic or a filter. The functions that follow take no other. */
static inline bool desk_has_topic(struct slice topic)
{
    return slice_starts_with(topic, SLICE(UNIT_TOPIC_PREFIX));
}

struct desk_topic desk_parse_topic(struct slice topic);
/* Each says why the client may not be the unit with that id, subscribe so, or publish there. */
struct mqtt_problem desk_judge_client(const struct client *client, struct slice id);
struct mqtt_problem desk_judge_wish(const struct client *client, const struct wish *wish);
struct mqtt_problem desk_judge_message(const struct client *client, struct slice topic);
bool desk_must_wait(const struct client *client, struct slice topic);
/* For one that has passed. The words of a problem are in *err. */
struct mqtt_problem desk_take_message(struct client *client, const struct mqtt_message *message,
                                      struct error *err);

/* inbox.c */
void inbox_start(struct inbox *inbox, struct broker *broker, enum inbox_kind kind,
                 struct session *session, uint64_t party);
void inbox_stop(struct inbox *inbox);
struct inbox *inbox_find_group(struct broker *broker, uint64_t party, struct slice whole);
/* Finds or makes the one for a session's wish. */
struct inbox *inbox_for(struct session *session, const struct wish *wish);
/* Frees a replay's or a group's, if it has no subscription left. */
void inbox_release(struct inbox *inbox);
bool inbox_is_attended(const struct inbox *inbox);
/* Nobody is there to take its messages: it lets go of all but positions. */
void inbox_park(struct inbox *inbox);
/* Has the entry that holds its positions saved, if it is kept. */
void inbox_note_change(struct inbox *inbox, bool is_urgent);
void inbox_pump(struct inbox *inbox);

/* lane.c */

/* The position of the first message that it has not handed over. */
log_position lane_cursor(const struct lane *lane);
/* Makes it a mere position, which is no later than `position`. */
void lane_rewind(struct lane *lane, log_position position);
/* What it holds or is fetching is out of date, and is fetched again. */
void lane_start_over(struct lane *lane);
/* Forgets its waiting records and its fetch. */
void lane_clear(struct lane *lane);
/* Its subscriptions have changed, so a fetch that is under way would miss messages. */
void lane_refetch(struct lane *lane);
void lane_offer(struct lane *lane, const struct run *run, const struct log_record *message);
/* What is live at this position is of no use, and has to be fetched instead. */
void lane_miss(struct lane *lane, log_position position);
/* Hands over what there is room for. */
void lane_pump(struct lane *lane);

/* catch_up.c */

/* Finds the lanes that trimming has overtaken. */
void catch_up_note_overtaken(struct broker *broker, bool reports);
/* Has a fetch made for the lane, if it is behind and running low. */
void catch_up_consider(struct lane *lane);
void catch_up_cancel(struct lane *lane);
bool catch_up_is_memory_short(const struct broker *broker);

/* flight.c */
packet_handler flight_handle_reply;
bool flight_has_room(const struct session *session, uint8_t qos);
/* Whether a group may have another. */
bool flight_has_group_room(const struct inbox *group);
uint16_t flight_next_id(struct session *session);
void flight_add(struct inbox *inbox, struct flight flight);
struct flight *flight_find(const struct inbox *inbox, uint16_t id);
struct flight *flight_find_unsent(const struct inbox *inbox, log_position position);
void flight_remove(struct inbox *inbox, struct flight *flight);
/* Of one that was unsent: it has gone again, or else never can. */
void flight_settle(struct session *session, struct flight *flight, bool is_sent);
/* Of a reading or a bucket that may not have arrived: it is owed anew, if it still can be. */
void flight_owe_again(struct session *session, const struct flight *flight);
/* The session has lost its client, or has one again. */
void flight_suspend_all(struct session *session);
void flight_resume_all(struct session *session);
/* The session has left the group, and will finish its flights alone. */
void flight_leave_group(struct session *session, struct inbox *group);

/* route.c */

/* See clearance.c. */
struct clearance {
    uint64_t client; /* the number of the last that was judged, or zero */
    int64_t until;
    const struct document *stream;
};

/* Whose a topic is, and the subscriptions that get its messages, in the order of their inboxes. */
struct route {
    struct topic_owner owner;
    enum fetch_kind source;
    uint64_t version;
    bool is_for_deletion; /* of a retained message, which more links may be sent */
    struct subscription **subscriptions;
    size_t count, capacity;
    struct clearance clearance;
    struct headcount_hint hint;
};

/* Those of a route's subscriptions that share an inbox. */
struct run {
    struct subscription *const *subscriptions;
    size_t count;
};

/* Both results are valid until the next call. A topic on which clients cannot publish has none. */
const struct route *route_find(struct broker *broker, struct slice topic);
const struct route *route_of_message(struct broker *broker, const struct log_record *message);
/* Only for its hint: it changes nothing, and may be out of date or NULL. Quick for the latest. */
const struct route *route_recall(const struct broker *broker, struct slice topic);
struct clearance *route_clearance(const struct route *route);
struct headcount_hint *route_hint(const struct route *route);
struct run route_run_at(const struct route *route, size_t index);
struct run route_run_of(const struct route *route, const struct inbox *inbox);
/* Whether a party may have a message that was stored, as of then and as of now. */
bool route_may_receive(const struct route *route, uint64_t party, const struct log_record *message);
/* Whether all that a topic or a filter can carry comes from the lake. */
bool route_is_of_readings(struct slice topic);
void route_forget_all(struct broker *broker);

/* deliver.c */

/* To all live subscribers. */
void deliver(const struct route *route, const struct log_record *message);
/* A message that is not logged: at QoS 0, and only to its own party, so not even to admin. */
void deliver_privately(const struct route *route, const struct log_record *message);
/* These return false if the message has to wait for room. Otherwise they are done with it. */
bool deliver_live(const struct run *run, const struct log_record *message);
bool deliver_waiting(const struct lane *lane, const struct log_record *message);

/* send.c */

struct terms {
    uint8_t qos;
    bool retain;
    struct slice identifiers; /* of subscriptions, as properties */
    struct inbox *group;
    bool is_greeting;
    uint64_t source; /* as in a flight */
};

bool send_has_lossy_room(const struct session *session);
bool send_has_room(const struct session *session, uint8_t qos);
bool send_is_expired(const struct broker *broker, const struct log_record *message);
bool send_may_receive(const struct session *session, const struct route *route,
                      const struct log_record *message);
/* Whether its packet is within the client's maximum. */
bool send_fits(const struct client *client, const struct log_record *message,
               const struct terms *terms);
/* At QoS 0, or it is dropped and counted. */
void send_lossy(struct session *session, const struct log_record *message,
                const struct terms *terms);
/* There must be room. */
void send_paced(struct session *session, const struct log_record *message,
                const struct terms *terms);
/* False if the client cannot take a packet that large. */
bool send_again(struct session *session, const struct log_record *message,
                const struct terms *terms, uint16_t id);

/* retained.c */
bool retained_has_room(struct broker *broker, const struct log_record *message);
/* An empty payload only removes. */
void retained_set(struct broker *broker, const struct log_record *message);
void retained_remove(struct broker *broker, struct retained *retained);
struct log_record retained_message(const struct retained *retained);
/* NULL if the topic has none. */
bool retained_is_deleted_by(const struct log_record *message);
struct retained *retained_on(const struct broker *broker, struct slice topic);
/* False if the message at that position is not retained, or no longer. */
bool retained_find(const struct broker *broker, log_position origin, struct log_record *message);
/* Removes those that have expired, or whose party is gone. */
void retained_sweep(struct broker *broker);
void retained_free_all(struct broker *broker);

/* greeting.c */

/* It is to be sent the retained messages that it matches, in place of any that it was owed. */
void greeting_ask(struct subscription *subscription);
void greeting_cancel(struct subscription *subscription);
/* The subscription whose greeting had this number, if there still is one, is greeted anew. */
void greeting_repeat(struct session *session, uint64_t number);
/* Sends a reading that was fetched for the greeting under way. False if it has to wait for room. */
bool greeting_send_reading(struct session *session, const struct log_record *message);
/* Works out which subscriptions are still owed theirs, from the numbers that were saved. */
void greeting_restore(struct session *session);
/* Whether greetings must go before the message at this position. */
bool greeting_precedes(const struct session *session, log_position position);
/* Says whether it is worth calling again at once. */
bool greeting_pump(struct session *session);
void greeting_forget_batch(struct session *session);
/* Makes searches that were put off. Says whether any are left. */
bool greeting_begin_turn(struct broker *broker);

/* statistics.c */
/* Visits each as a retained message. */
void statistics_each(struct broker *broker, broker_visit *visit, void *context);
void statistics_announce_if_due(struct broker *broker);

/* journal.c */
void journal_note(struct broker *broker, struct entry *entry, bool is_urgent);
/* Stops saving it. If it was ever saved, `ending`, unless NULL, is written to say so. */
void journal_forget(struct broker *broker, struct entry *entry, const struct log_record *ending);
/* For state that is as the log has it. */
void journal_forget_changes(struct broker *broker);
void journal_urge_lazy(struct broker *broker);
/* Writes all that is urgent. */
int journal_flush(struct broker *broker, struct error *err);
/* Begins or goes on with a checkpoint, if one is due. Nothing may be urgent. */
void journal_checkpoint(struct broker *broker);

/* describe.c: each entry's record, which restore.c reads. */

/* A saved flight's flags. */
enum {
    SAVED_QOS = 0x03,
    SAVED_RETAIN = 0x04,
    SAVED_RELEASED = 0x08,
    SAVED_GREETING = 0x10,
    SAVED_READING = 0x20, /* only of a greeting, whose number stands in for the identifier */
};

/* A saved lane's. */
enum {
    SAVED_BEHIND = 0x01,
    SAVED_FEEDS = 0x02, /* its inbox's places among readings and buckets follow */
};

void describe_session(struct entry *entry, struct log_record *record, struct buffer *room);
void describe_receipts(struct entry *entry, struct log_record *record, struct buffer *room);
void describe_subscription(struct entry *entry, struct log_record *record, struct buffer *room);
void describe_will(struct entry *entry, struct log_record *record, struct buffer *room);
void describe_group(struct entry *entry, struct log_record *record, struct buffer *room);
void describe_retained(struct entry *entry, struct log_record *record, struct buffer *room);
