/* The link document: where this hub connects to, and which topics cross. */
#pragma once

#include "catalog/document.h"
#include "network/hello.h"

#define LINKS_MAX 256
#define LINKS_PER_PARTY_MAX 64

extern const struct kind link_kind;

/* How a far end is spoken to, in the order in which they are tried. These numbers are stored. */
enum dialect {
    DIALECT_5,
    DIALECT_PRIVATE, /* MQTT 3.1.1 with Mosquitto's bridge bit, which stops echoes */
    DIALECT_PLAIN,   /* MQTT 3.1.1 */
    DIALECTS,
};

struct link_spec {
    struct passages out, in; /* their filters are without any $replay/… or $share/… */
    bool takes_personal;
    char *subscriptions[LINK_FILTERS_MAX]; /* for each of `in`, what the far end is asked for */

    char *address; /* HOST:PORT */
    bool has_tls;
    bool speaks[DIALECTS];
    uint16_t keep_alive; /* seconds */
    /* Each is NULL if it is absent or empty. */
    char *username, *password, *client_id;
    char *authorities, *certificate, *key; /* PEM */
};

static inline const struct link_spec *link_spec(const struct document *link)
{
    return link->spec;
}

/* By which the far end knows the link's session. For free(). */
char *link_client_id(const struct document *link, const struct identity *hub);
/* Whether a later document is the same link, unchanged. That may be NULL. */
bool link_is_same(const struct document *link, const struct document *later);
