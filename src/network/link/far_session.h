/* A link's session at its far end. MQTT cannot ask what one subscribes to, so that is noted in the
 * catalogue. One thread at a time; those that take an error may block on the disk. */
#pragma once

#include "catalog/database.h"
#include "network/link/handshake.h"

/* What a subscription to another kind of broker is called while it brings retained messages. */
#define FAR_SESSION_GREETING_ID 1

struct far_session {
    struct database *database;
    const struct document *link;
    char *place;   /* the address, user name and client identifier that it is under */
    bool is_known; /* it has been begun there */
    enum dialect dialect;
    json_t *filters; /* those that it may have, each with whether it is sure to */
    char *saved;     /* as the catalogue has it, or NULL */

    /* On this connection. */
    uint64_t asked; /* a bit for each of the link's subscriptions that is in the last SUBSCRIBE */
    int awaited;    /* replies */
};

/* For free(). */
char *far_session_place(const struct document *link, const struct identity *hub);

/* The link must outlive it. */
void far_session_init(struct far_session *session, struct database *database,
                      const struct document *link, const struct identity *hub);
void far_session_free(struct far_session *session);
/* Does nothing if it is known. */
int far_session_load(struct far_session *session, struct error *err);

/* Adds what brings the subscriptions up to date. Sets a bit of *fresh for each of the link's that
 * may be new to the far end, and so bring retained messages. */
int far_session_renew(struct far_session *session, struct channel *far,
                      const struct far_terms *terms, uint64_t *fresh, struct error *err);
/* Takes a SUBACK or an UNSUBACK. `refusal` is left alone unless it refuses a filter. */
int far_session_hear(struct far_session *session, const struct channel *far,
                     const struct mqtt_packet *reply, struct error *refusal, struct error *err);
