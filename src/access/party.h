/* Parties: the organisations that share a hub, and the topics that each owns. */
#pragma once

#include "base/slice.h"
#include "catalog/catalog.h"

/* The first document of every catalogue. */
#define PARTY_ADMIN_ID 1
#define PARTY_ADMIN_NAME "admin"

#define PARTY_EVENTS_PREFIX "$weir/events/"
#define PARTY_WEBHOOKS_MAX 4
#define PARTY_HOSTS_MAX 64 /* for each use */

extern const struct kind party_kind;

/* What a party can have the hub connect to. */
enum party_host_use {
    PARTY_WEBHOOK_HOSTS, /* by its rules */
    PARTY_LINK_HOSTS,
    PARTY_HOST_USES,
};

struct party_hosts {
    char *each[PARTY_HOSTS_MAX];
    size_t count;
};

struct party_spec {
    char **topics;
    size_t topic_count;
    int64_t connections_max, messages_per_second; /* over MQTT; zero for no limit */
    char *webhooks[PARTY_WEBHOOKS_MAX];
    size_t webhook_count;
    struct party_hosts hosts[PARTY_HOST_USES];
};

/* Adds admin to a new catalogue. */
int party_ensure_admin(struct catalog *catalog, struct error *err);

/* For the `admit` of an owned kind: its owner must exist. */
int party_check_owner(const struct snapshot *snapshot, const struct document *document,
                      struct error *err);
/* The same, and it may have at most `limit` of that kind. */
int party_check_room(const struct snapshot *snapshot, const struct document *document, size_t limit,
                     struct error *err);

/* Whether a rule of this party's may post to the URL. The error shows only its host and port. */
int party_check_webhook(const struct snapshot *snapshot, uint64_t party, const char *url,
                        struct error *err);
/* Whether a link of this party's may connect to HOST:PORT. */
int party_check_link(const struct snapshot *snapshot, uint64_t party, const char *address,
                     struct error *err);

/* Whether one of the party's filters covers, or overlaps, `filter`. */
bool party_covers(const struct document *party, struct slice filter);
bool party_overlaps(const struct document *party, struct slice filter);
/* The party, if any, that covers `filter`. */
const struct document *party_covering(const struct snapshot *snapshot, struct slice filter);
