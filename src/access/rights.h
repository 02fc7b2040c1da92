/* Who may do what. No other code decides. */
#pragma once

#include "access/scope.h"
#include "base/slice.h"
#include "catalog/document.h"

/* A caller is the id of its party, or this. No party has it. */
#define CALLER_ANONYMOUS 0

/* Where a Mosquitto that bridges to another broker tells it whether the bridge is up. */
#define RIGHTS_BRIDGE_STATES "$SYS/broker/connection/+/state"

bool rights_is_admin(uint64_t caller);
/* The caller's party. Anonymous clients use admin's topics, so admin answers for them. */
uint64_t rights_party_of(uint64_t caller);

/* A document, and so a stream's readings too. */
bool rights_may_see(uint64_t caller, const struct document *document);
bool rights_may_write(uint64_t caller, const struct kind *kind, uint64_t owner);

struct topic_owner {
    uint64_t party;
    bool unclaimed; /* admin's only because no party lists it */
};

/* To publish or to receive. */
bool rights_may_use(uint64_t caller, struct topic_owner owner);
/* Whether the filter could ever match something that the caller may receive. */
bool rights_may_subscribe(const struct snapshot *snapshot, uint64_t caller, struct slice filter);

/* Takes out the ordinary topics that the caller may not use. */
void rights_narrow(const struct snapshot *snapshot, uint64_t caller, struct topic_set *topics);

enum rights_use {
    RIGHTS_PUBLISH,
    RIGHTS_RECEIVE,
};

/* A credential's own filters, which apply on top of its party's rights. NULL, for an anonymous
 * client, has none. Allocates nothing. */
bool rights_credential_allows(const struct document *credential, struct slice client_id,
                              enum rights_use use, struct slice topic);
/* Takes out the topics that those do not allow. */
void rights_credential_narrow(const struct document *credential, struct slice client_id,
                              enum rights_use use, struct topic_set *topics);
/* Whether to grant a subscription. Each delivery must still be judged. */
bool rights_credential_may_subscribe(const struct document *credential, struct slice client_id,
                                     struct slice filter);

/* A compute unit's. */
struct unit_topics {
    struct slice registration, tasks, results;
};

/* Why a client may not use them, or NULL if it may. It is all three or none, for a task can have
 * any reading of the party's. */
const char *rights_unit_problem(const struct document *credential, struct slice client_id,
                                struct unit_topics topics);

/* Why a credential of `party` could never use a valid filter in that list, or NULL if it could. */
const char *rights_filter_problem(const struct document *party, enum scope_list list,
                                  const char *filter);

/* Who asks for a new credential. */
struct grantor {
    uint64_t caller;
    int64_t expiry; /* of the token that it showed */
};

int rights_check_grant(struct grantor grantor, const struct document *credential,
                       struct error *err);

/* An index of who owned each topic in one snapshot. Immutable. */
struct topic_owners;

struct topic_owners *topic_owners_new(const struct snapshot *snapshot);
void topic_owners_free(struct topic_owners *owners);
struct topic_owner topic_owners_find(const struct topic_owners *owners, struct slice topic);
