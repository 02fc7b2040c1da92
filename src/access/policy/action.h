/* The actions that policies name and the audit trail records, and one access by one of them. */
#pragma once

#include "base/slice.h"

#include <stdint.h>

enum action {
    ACTION_READ,
    ACTION_SUBSCRIBE,
    ACTION_QUERY,
    ACTION_PREVIEW,
    ACTION_EXPORT,
    ACTION_DOWNLOAD,
    ACTION_WRITE,
    ACTION_PUBLISH,
    ACTION_DELETE,
    ACTION_CONNECT,
    ACTION_UNSUBSCRIBE,
    ACTION_ISSUE,
    ACTION_REVOKE,
    ACTION_REPROCESS,
    ACTION_ACCEPT,
    ACTION_REJECT,
    ACTION_SUSPEND,
    ACTION_RESUME,
    ACTION_TERMINATE,
    ACTION_RATE,
    ACTION_CONSENT,
    ACTION_WITHDRAW,
    ACTION_LINK,
    ACTION_ERASE,
    ACTIONS,
};

enum action_trait {
    ACTION_IS_ROUTINE = 1,     /* it is recorded only if it is refused, or alerted on */
    ACTION_SHOWS_READINGS = 2, /* a policy that says `read` means it too */
    ACTION_IS_A_RIGHT = 4,     /* no policy denies it */
    ACTION_TAKES_AWAY = 8,     /* so it goes ahead even while it cannot be recorded */
};

struct action_kind {
    const char *name;
    unsigned traits;
};

extern const struct action_kind action_kinds[ACTIONS];

static inline bool action_is(enum action action, enum action_trait trait)
{
    return action_kinds[action].traits & trait;
}

/* Kinds of resource besides those of documents. */
#define ACCESS_TOPIC "topic"
#define ACCESS_OFFER "offer"
#define ACCESS_HUB "hub"

#define ACCESS_SUBJECT_PREFIX "subject/"
/* What policies call a client with no credentials. */
#define ACCESS_ANONYMOUS "anonymous"

/* It owns nothing. Over MQTT:
 *
 *   CONNECT                    connect, party/<its own>, owned by that party
 *   an ordinary topic          publish or subscribe, topic/<name or filter>, owned by its owner
 *   $weir/stream/<stream>/…    subscribe, stream/<stream>
 *   $weir/feed/<contract>/…    subscribe, contract/<contract>, with `stream`, owned by the provider
 *
 * A policy matches a filter only if it covers all of it, so deliveries must be judged too. */
struct access {
    uint64_t party;      /* zero for a subject or an anonymous client */
    const char *who;     /* the party's name, "subject/<name>", or NULL */
    const char *address; /* with or without a port; NULL if it is not known */
    enum action action;
    const char *kind;   /* of the resource */
    struct slice name;  /* empty for a listing */
    const char *stream; /* that it reads through a contract, or NULL */
    uint64_t owner;     /* whose policies hold besides admin's; or zero */
};

/* "<kind>/<name>", cut to a modest length and as UTF-8. For free(). */
char *access_resource(const struct access *access);
