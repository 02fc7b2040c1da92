#include "access/rights.h"

#include "access/credential.h"
#include "access/party.h"
#include "access/scope.h"
#include "base/memory.h"
#include "mqtt/topic.h"
#include "mqtt/topic_tree.h"

struct topic_owners {
    struct topic_tree *tree; /* of pointers into `ids` */
    uint64_t *ids;
};

bool rights_is_admin(uint64_t caller)
{
    return caller == PARTY_ADMIN_ID;
}

bool rights_may_see(uint64_t caller, const struct document *document)
{
    return caller != CALLER_ANONYMOUS &&
           (rights_is_admin(caller) || document->owner == caller || document->id == caller);
}

bool rights_may_write(uint64_t caller, const struct kind *kind, uint64_t owner)
{
    return caller != CALLER_ANONYMOUS &&
           (rights_is_admin(caller) || (kind->owned && owner == caller));
}

bool rights_may_use(uint64_t caller, struct topic_owner owner)
{
    if (caller == CALLER_ANONYMOUS)
        return owner.unclaimed;
    return rights_is_admin(caller) || owner.party == caller;
}

bool rights_may_subscribe(const struct snapshot *snapshot, uint64_t caller, struct slice filter)
{
    if (caller == CALLER_ANONYMOUS)
        return topic_is_reserved(filter) ? topic_filter_covers(SLICE("$SYS/#"), filter)
                                         : !party_covering(snapshot, filter);
    if (rights_is_admin(caller) || topic_is_reserved(filter))
        return true;
    const struct document *party = snapshot_find_id(snapshot, &party_kind, caller);
    return party && party_overlaps(party, filter);
}

bool rights_credential_allows(const struct document *credential, struct slice client_id,
                              enum rights_use use, struct slice topic)
{
    if (!credential || !credential_is_narrowed(credential))
        return true;
    const struct credential_spec *spec = credential_spec(credential);
    return scope_admits(spec->scope, use == RIGHTS_PUBLISH ? SCOPE_PUBLISH : SCOPE_SUBSCRIBE,
                        (struct scope_names){client_id, slice_of(spec->username)}, topic);
}

/* Mosquitto grants every subscription, and a device that came from it may give up if refused. */
bool rights_credential_may_subscribe(const struct document *credential, struct slice client_id,
                                     struct slice filter)
{
    return (credential && credential_spec(credential)->is_imported) ||
           rights_credential_allows(credential, client_id, RIGHTS_RECEIVE, filter);
}

struct topic_owners *topic_owners_new(const struct snapshot *snapshot)
{
    const struct shelf *parties = snapshot_shelf(snapshot, &party_kind);
    struct topic_owners *owners = memory_new(1, sizeof *owners);
    owners->tree = topic_tree_new();
    owners->ids = memory_new(parties->count, sizeof *owners->ids);
    for (size_t i = 0; i < parties->count; i++) {
        const struct party_spec *party = parties->documents[i]->spec;
        owners->ids[i] = parties->documents[i]->id;
        for (size_t j = 0; j < party->topic_count; j++)
            topic_tree_add(owners->tree, slice_of(party->topics[j]), &owners->ids[i]);
    }
    return owners;
}

void topic_owners_free(struct topic_owners *owners)
{
    if (!owners)
        return;
    topic_tree_free(owners->tree);
    free(owners->ids);
    free(owners);
}

static void note_owner(void *owner, void *id)
{
    *(struct topic_owner *)owner = (struct topic_owner){*(const uint64_t *)id, false};
}

struct topic_owner topic_owners_find(const struct topic_owners *owners, struct slice topic)
{
    struct topic_owner owner = {PARTY_ADMIN_ID, true};
    topic_tree_match(owners->tree, topic, note_owner, &owner);
    return owner;
}
