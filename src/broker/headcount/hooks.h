/* What the rest of the broker tells the headcount. */
#pragma once

#include "log/record.h"

struct broker;
struct client;
struct document;
struct session;
struct snapshot;

/* Kept with each route, and zeroed at first, so that a topic's usual publisher costs no look-up. */
struct headcount_hint {
    uint64_t generation;
    const struct audience *audience;
    uint64_t client; /* its number */
    struct supplied *topic;
};

/* The broker's `headcount`. It is freed last. */
struct headcount *headcount_new(struct broker *broker);
void headcount_free(struct headcount *headcount);

/* For each that enters the network here. A hub's link brings such too: the readings of a feed. */
void headcount_note_message(struct client *client, struct headcount_hint *hint,
                            const struct log_record *message);
/* For each first sending of a message, live or not, but to another hub. */
void headcount_note_delivery(const struct session *session, const struct log_record *message);
/* It will publish on the message's topic, as it may. A payload that is not empty is a sample. */
void headcount_note_announcement(struct client *client, const struct log_record *message);
/* It has advertised the stream, and publishes it for as long as that has an offer. Takes NULL. */
void headcount_note_offer(struct client *client, const struct document *stream);
/* It is about to lose its session. */
void headcount_forget_client(struct client *client);

/* It has gained or lost a subscription, has another credential, or has become or ceased to be
 * another hub's link. When it ends, it loses its subscriptions one by one. */
void headcount_note_subscriptions(struct session *session);
/* The broker's has just changed. `before` may be NULL. */
void headcount_follow_snapshot(struct broker *broker, const struct snapshot *before);
/* Wipes all copies of messages on the party's topics. */
void headcount_purge(struct broker *broker, uint64_t party);
