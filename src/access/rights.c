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

uint64_t rights_party_of(uint64_t caller)
{
    return caller == CALLER_ANONYMOUS ? PARTY_ADMIN_ID : caller;
}

bool rights_may_see(uint64_t caller, const struct document *document)
{
    const struct kind *kind = document->kind;
    bool is_concerned = kind->concerns ? kind->concerns(document, caller)
                                       : document->owner == caller || document->id == caller;
    return caller != CALLER_ANONYMOUS && (rights_is_admin(caller) || is_concerned);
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

static void exclude_claimed(const struct snapshot *snapshot, struct topic_set *topics)
{
    const struct shelf *parties = snapshot_shelf(snapshot, &party_kind);
    for (size_t i = 0; i < parties->count; i++) {
        const struct party_spec *party = parties->documents[i]->spec;
        for (size_t j = 0; j < party->topic_count; j++)
            topic_set_exclude(topics, slice_of(party->topics[j]));
    }
}

void rights_narrow(const struct snapshot *snapshot, uint64_t caller, struct topic_set *topics)
{
    if (rights_is_admin(caller))
        return;
    if (caller == CALLER_ANONYMOUS) {
        exclude_claimed(snapshot, topics);
        return;
    }
    const struct document *party = snapshot_find_id(snapshot, &party_kind, caller);
    const struct party_spec *spec = party ? party->spec : &(struct party_spec){0};
    struct topic_set own = {0};
    topic_set_include(&own, SLICE("$weir/#"));
    for (size_t i = 0; i < spec->topic_count; i++)
        if (topic_set_overlaps(topics, slice_of(spec->topics[i])))
            topic_set_include(&own, slice_of(spec->topics[i]));
    topic_set_narrow(topics, &own);
    topic_set_free(&own);
}

static enum scope_list list_for(enum rights_use use)
{
    return use == RIGHTS_PUBLISH ? SCOPE_PUBLISH : SCOPE_SUBSCRIBE;
}

void rights_credential_narrow(const struct document *credential, struct slice client_id,
                              enum rights_use use, struct topic_set *topics)
{
    if (!credential || !credential_is_narrowed(credential))
        return;
    const struct credential_spec *spec = credential_spec(credential);
    scope_narrow(spec->scope, list_for(use),
                 (struct scope_names){client_id, slice_of(spec->username)}, topics);
}

bool rights_credential_allows(const struct document *credential, struct slice client_id,
                              enum rights_use use, struct slice topic)
{
    if (!credential || !credential_is_narrowed(credential))
        return true;
    const struct credential_spec *spec = credential_spec(credential);
    return scope_admits(spec->scope, list_for(use),
                        (struct scope_names){client_id, slice_of(spec->username)}, topic);
}

/* Mosquitto grants every subscription, and a device that came from it may give up if refused. */
bool rights_credential_may_subscribe(const struct document *credential, struct slice client_id,
                                     struct slice filter)
{
    return credential_is_imported(credential) ||
           rights_credential_allows(credential, client_id, RIGHTS_RECEIVE, filter);
}

const char *rights_unit_problem(const struct document *credential, struct slice client_id,
                                struct unit_topics topics)
{
    if (!credential)
        return "a unit needs a party's credential";
    if (credential_spec(credential)->contract)
        return "a token for a contract cannot be a unit's";
    if (!rights_credential_allows(credential, client_id, RIGHTS_PUBLISH, topics.registration) ||
        !rights_credential_allows(credential, client_id, RIGHTS_RECEIVE, topics.tasks) ||
        !rights_credential_allows(credential, client_id, RIGHTS_PUBLISH, topics.results))
        return "a unit's credential must let it publish on $weir/units/<id> and its /results, and "
               "subscribe to its /tasks";
    return NULL;
}

static const char *reserved_filter_problem(const struct document *party, enum scope_list list,
                                           struct slice filter)
{
    if (list == SCOPE_PUBLISH)
        return topic_filter_covers(SLICE(RIGHTS_BRIDGE_STATES), filter) ||
                       topic_filter_covers(SLICE("$weir/units/#"), filter)
                   ? NULL
                   : "only the hub publishes on its own topics";
    if (topic_filter_covers(SLICE("$SYS/#"), filter))
        return rights_is_admin(party->id) ? NULL : "$SYS topics are only for admin's credentials";
    if (topic_filter_covers(SLICE("$weir/#"), filter))
        return NULL;
    return "no message has such a topic ($share and $replay are judged by the filter after them)";
}

const char *rights_filter_problem(const struct document *party, enum scope_list list,
                                  const char *filter)
{
    char *widest = scope_widest(filter);
    const char *problem = NULL;
    if (topic_is_reserved(slice_of(widest)))
        problem = reserved_filter_problem(party, list, slice_of(widest));
    else if (!rights_is_admin(party->id) && !party_overlaps(party, slice_of(widest)))
        problem = "it is outside the party's topics";
    free(widest);
    return problem;
}

int rights_check_grant(struct grantor grantor, const struct document *credential, struct error *err)
{
    /* A party could otherwise take the name in another's certificate, or keep it from them. */
    if (credential_spec(credential)->proof != CREDENTIAL_TOKEN && !rights_is_admin(grantor.caller))
        return error_set(err, ERROR_FORBIDDEN,
                         "only admin may admit a certificate or a password, because the whole hub "
                         "shares their user names");
    if (credential_expiry(credential) > grantor.expiry)
        return error_set(err, ERROR_FORBIDDEN,
                         "a token that expires cannot make a credential that outlasts it");
    return 0;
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
