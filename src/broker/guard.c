/* Policies. A subscription counts as an access to all that it could bring, and is judged again
 * whenever the documents or the clock can have changed the verdict. A client that may no longer
 * have one is closed. So delivery has nothing to judge, and a kept session loses nothing. */
#include "access/party.h"
#include "access/policy/alerts.h"
#include "broker/internal.h"
#include "mqtt/topic.h"
#include "refine/stream.h"

/* The accesses that one deed amounts to, and what the policies say of them. */
struct hearing {
    struct client *client;
    struct access *accesses;
    size_t count, capacity;
    size_t alerted;
    const struct access *denied; /* the first that is, or NULL */
    const struct document *denier;
};

static void add(struct hearing *hearing, struct access access)
{
    const struct client *client = hearing->client;
    access.party = login_party(client);
    access.who = account_of(client->broker, access.party)->name;
    access.address = client->address;
    ARRAY_PUSH(hearing->accesses, hearing->count, hearing->capacity, access);
}

static void add_topics(struct hearing *hearing, struct slice filter, uint64_t owner)
{
    const struct document *stream = reach_find_stream(hearing->client->broker, filter, owner);
    add(hearing, (struct access){.action = ACTION_SUBSCRIBE,
                                 .kind = ACCESS_TOPIC,
                                 .name = filter,
                                 .stream = stream ? stream->name : NULL,
                                 .owner = owner});
}

/* Adds a filter that is, or takes in, what a subscription has in common with a party's policy. */
static void add_overlap(struct hearing *hearing, uint64_t party, struct slice filter,
                        uint64_t author)
{
    const struct broker *broker = hearing->client->broker;
    if (!rights_may_subscribe(broker->snapshot, party, filter))
        return;
    const struct document *owner = snapshot_find_id(broker->snapshot, &party_kind, author);
    if (rights_is_admin(author))
        add_topics(hearing, filter, reach_owner(broker, filter));
    else if (owner && (desk_has_topic(filter) ? author == party : party_overlaps(owner, filter)))
        add_topics(hearing, filter, author);
}

/* A policy holds only for a filter that it covers, so a wider one is also judged in parts. */
static void add_parts(struct hearing *hearing, uint64_t party, struct slice filter,
                      const struct document *policy)
{
    const json_t *patterns = ((const struct policy *)policy->spec)->condition.resources;
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        struct slice part = slice_of(json_string_value(json_array_get(patterns, i)));
        struct slice kind;
        slice_split(&part, '/', &kind);
        if (slice_is(kind, ACCESS_TOPIC) && topic_filters_overlap(part, filter) &&
            !topic_filter_covers(part, filter))
            add_overlap(hearing, party, part, policy->owner);
    }
}

static void add_filter(struct hearing *hearing, uint64_t party, struct slice filter)
{
    const struct shelf *policies = snapshot_shelf(hearing->client->broker->snapshot, &policy_kind);
    struct map authors = {0};
    for (size_t i = 0; i < policies->count; i++) {
        const struct document *policy = policies->documents[i];
        if (!rights_is_admin(policy->owner) &&
            !rights_may_use(party, (struct topic_owner){policy->owner, false}))
            continue;
        if (!map_find(&authors, MAP_KEY(policy->owner))) {
            map_add(&authors, MAP_KEY(policy->owner), 0);
            add_overlap(hearing, party, filter, policy->owner);
        }
        add_parts(hearing, party, filter, policy);
    }
    map_clear(&authors);
}

static void add_streams(struct hearing *hearing, struct reach *reach)
{
    const struct shelf *streams = snapshot_shelf(reach->broker->snapshot, &stream_kind);
    struct slice filter = reach->filter;
    bool is_checked = topic_is_reserved(filter);
    for (size_t i = 0; i < streams->count; i++) {
        const struct document *stream = streams->documents[i];
        if (reach_has_stream(reach, stream))
            add(hearing, (struct access){.action = ACTION_SUBSCRIBE,
                                         .kind = is_checked ? stream_kind.name : ACCESS_TOPIC,
                                         .name = is_checked ? slice_of(stream->name) : filter,
                                         .stream = stream->name,
                                         .owner = stream->owner});
    }
}

static void add_contracts(struct hearing *hearing, const struct reach *reach)
{
    struct share_list shares = {0};
    reach_list_shares(reach, &shares);
    for (size_t i = 0; i < shares.count; i++) {
        const struct share *share = shares.shares[i]->spec;
        add(hearing, (struct access){.action = ACTION_SUBSCRIBE,
                                     .kind = "contract",
                                     .name = slice_of(share->contract),
                                     .stream = share->view->stream_name,
                                     .owner = share->provider});
    }
    share_list_free(&shares);
}

static void judge(struct hearing *hearing)
{
    const struct broker *broker = hearing->client->broker;
    for (size_t i = 0; i < hearing->count; i++) {
        const struct access *access = &hearing->accesses[i];
        struct verdict verdict = policy_judge(broker->snapshot, access, broker->wall);
        hearing->alerted += verdict.is_alerted;
        if (verdict.denier && !hearing->denier) {
            hearing->denied = access;
            hearing->denier = verdict.denier;
        }
    }
}

/* The entry is of the denied access if there is one, and else of `asked`. */
static bool conclude(struct hearing *hearing, struct access asked, size_t *alerted)
{
    struct actor actor = witness_actor(hearing->client);
    struct broker *broker = actor.broker;
    judge(hearing);
    json_t *detail = json_object();
    bool is_news = false;
    for (size_t i = 0; hearing->alerted > *alerted && i < hearing->count; i++)
        is_news |= alerts_raise(broker->options.alerts, broker->snapshot, &hearing->accesses[i],
                                broker->wall, detail);
    *alerted = hearing->alerted;
    bool is_flood =
        !is_news && account_has_too_many_entries(account_of(broker, actor.party), broker->steady);
    if (hearing->denier || (json_object_size(detail) > 0 && !is_flood))
        witness_verdict(actor, hearing->denier ? hearing->denied : &asked, hearing->denier,
                        json_incref(detail));
    json_decref(detail);
    free(hearing->accesses);
    return !hearing->denier;
}

bool guard_allows_filter(struct client *client, struct slice filter, size_t *alerted)
{
    const struct broker *broker = client->broker;
    if (!broker->guard.watches_subscribing)
        return true;
    uint64_t party = login_party(client);
    struct hearing hearing = {.client = client};
    struct reach reach = {broker, party, .filter = filter};
    add_contracts(&hearing, &reach);
    add_streams(&hearing, &reach);
    if (!route_is_of_readings(filter))
        add_filter(&hearing, party, filter);
    struct access asked = {.action = ACTION_SUBSCRIBE,
                           .kind = ACCESS_TOPIC,
                           .name = filter,
                           .owner = reach_owner(broker, filter)};
    return conclude(&hearing, asked, alerted);
}

static bool allows_connection(struct client *client)
{
    uint64_t party = login_party(client);
    const char *name = account_of(client->broker, party)->name;
    struct access access = {.action = ACTION_CONNECT,
                            .kind = party_kind.name,
                            .name = slice_of(name ? name : ACCESS_ANONYMOUS),
                            .owner = party};
    struct hearing hearing = {.client = client};
    add(&hearing, access);
    return conclude(&hearing, access, &client->alerted);
}

static void shut_out(struct client *client, const char *words)
{
    client_expel(client, MQTT_NOT_AUTHORIZED, words);
    client->is_witnessed = true;
}

void guard_review_connection(struct client *client, bool alerts_anew)
{
    client->alerted = alerts_anew ? 0 : client->alerted;
    if (client->broker->guard.has_policies && client->state != CLIENT_CLOSING &&
        !allows_connection(client))
        shut_out(client, "a policy denies it a connection");
}

void guard_review_subscription(struct client *client, struct subscription *subscription,
                               bool alerts_anew)
{
    subscription->alerted = alerts_anew ? 0 : subscription->alerted;
    if (client->state != CLIENT_CLOSING &&
        !guard_allows_filter(client, subscription->filter, &subscription->alerted))
        shut_out(client, "a policy denies one of its session's subscriptions");
}
