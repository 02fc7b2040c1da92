/* A topic's owner and subscribers, worked out once and kept until either changes. */
#include "access/party.h"
#include "broker/internal.h"
#include "mqtt/topic.h"
#include "reading/render.h"

#define ROUTE_BYTES_MAX (48 * MIB)
#define ROUTE_OVERHEAD 184

bool route_is_of_readings(struct slice topic)
{
    return slice_starts_with(topic, SLICE(RENDER_STREAM_PREFIX)) ||
           slice_starts_with(topic, SLICE(SHARE_FEED_PREFIX));
}

void route_forget_all(struct broker *broker)
{
    for (struct route *route = map_first(&broker->routes); route; route = map_next(route))
        free(route->subscriptions);
    map_clear(&broker->routes);
    broker->route_bytes = 0;
    broker->latest_route = NULL;
}

/* No message can change what its session is owed, so it leaves the tree until that is back. */
static bool may_sleep(const struct subscription *subscription)
{
    const struct inbox *inbox = subscription->inbox;
    if (inbox->kind == INBOX_GROUP || inbox_is_attended(inbox))
        return false;
    const struct lane *lane = &inbox->lanes[FETCH_MESSAGES];
    return lane->is_behind || (inbox->kind == INBOX_SESSION && subscription->end <= lane->next);
}

/* An absent session's next credential is not known, so its party's rights stand in until it is sent
 * anything. But the members of a group that are there wait only for what its last one allows. */
static bool may_be_sent(const struct subscription *subscription, const struct route *route)
{
    const struct session *session = subscription->session;
    struct slice topic = map_key(route);
    if (session->peer && !wants_message(session->peer, topic, route->is_for_deletion))
        return false;
    if (!inbox_is_attended(subscription->inbox))
        return true;
    return session->client
               ? rights_credential_allows(session->credential, session->id, RIGHTS_RECEIVE, topic)
               : login_would_allow(session, topic);
}

static void add_subscription(void *context, void *subscription)
{
    struct route *route = context;
    ARRAY_PUSH(route->subscriptions, route->count, route->capacity, subscription);
}

/* Of what comes from the lake, only feeds can be replayed. */
static bool is_replayable(const struct route *route)
{
    return !slice_starts_with(map_key(route), SLICE(RENDER_STREAM_PREFIX));
}

static void sift(struct route *route)
{
    size_t count = 0;
    for (size_t i = 0; i < route->count; i++) {
        struct subscription *each = route->subscriptions[i];
        const struct inbox *inbox = each->inbox;
        if (may_sleep(each)) {
            subscription_file(each, true);
        } else if (rights_may_use(inbox->party, route->owner) &&
                   (inbox->kind != INBOX_REPLAY || is_replayable(route)) &&
                   (inbox_is_attended(inbox) || !inbox->lanes[route->source].is_behind) &&
                   may_be_sent(each, route)) {
            route->subscriptions[count++] = each;
        }
    }
    route->count = count;
}

static int compare_inboxes(const void *first, const void *second)
{
    uint64_t a = (*(struct subscription *const *)first)->inbox->serial;
    uint64_t b = (*(struct subscription *const *)second)->inbox->serial;
    return COMPARE(a, b);
}

static void gather(struct broker *broker, struct route *route)
{
    size_t capacity = route->capacity;
    route->count = 0;
    route->version = broker->subscriptions_version;
    topic_tree_match(broker->subscriptions, map_key(route), add_subscription, route);
    sift(route);
    if (route->count > 1)
        qsort(route->subscriptions, route->count, sizeof(struct subscription *), compare_inboxes);
    broker->route_bytes += (route->capacity - capacity) * sizeof(struct subscription *);
}

/* `owner` is given for the hub's own topics, else NULL. */
static const struct route *find(struct broker *broker, struct slice topic,
                                const struct topic_owner *owner, bool is_for_deletion)
{
    if (broker->route_bytes > ROUTE_BYTES_MAX)
        route_forget_all(broker);
    struct route *route = map_find(&broker->routes, topic);
    if (!owner && (route ? topic_is_reserved(topic) : topic_ordinary_name_problem(topic) != NULL))
        return NULL;
    if (!route) {
        route = map_add(&broker->routes, topic, sizeof *route);
        route->owner = owner ? *owner : topic_owners_find(broker->owners, topic);
        route->source = route_is_of_readings(topic) ? FETCH_READINGS : FETCH_MESSAGES;
        broker->route_bytes += ROUTE_OVERHEAD + topic.length;
    }
    /* A stream's or a contract's name can pass to another party. */
    if (owner && owner->party != route->owner.party) {
        route->owner = *owner;
        route->version = 0;
    }
    if (route->version != broker->subscriptions_version ||
        route->is_for_deletion != is_for_deletion) {
        route->is_for_deletion = is_for_deletion;
        gather(broker, route);
    }
    broker->latest_route = route;
    return route;
}

const struct route *route_find(struct broker *broker, struct slice topic)
{
    return find(broker, topic, NULL, false);
}

const struct route *route_of_message(struct broker *broker, const struct log_record *message)
{
    if (!topic_is_reserved(message->topic))
        return find(broker, message->topic, NULL, retained_is_deleted_by(message));
    bool is_unclaimed =
        message->party == PARTY_ADMIN_ID && slice_starts_with(message->topic, SLICE(SYSTEM_PREFIX));
    return find(broker, message->topic, &(struct topic_owner){message->party, is_unclaimed}, false);
}

const struct route *route_recall(const struct broker *broker, struct slice topic)
{
    const struct route *latest = broker->latest_route;
    return latest && slice_equal(map_key(latest), topic) ? latest
                                                         : map_find(&broker->routes, topic);
}

struct clearance *route_clearance(const struct route *route)
{
    return &((struct route *)route)->clearance;
}

struct headcount_hint *route_hint(const struct route *route)
{
    return &((struct route *)route)->hint;
}

struct run route_run_at(const struct route *route, size_t index)
{
    size_t end = index + 1;
    while (end < route->count &&
           route->subscriptions[end]->inbox == route->subscriptions[index]->inbox)
        end++;
    return (struct run){route->subscriptions + index, end - index};
}

struct run route_run_of(const struct route *route, const struct inbox *inbox)
{
    size_t low = 0;
    for (size_t high = route->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (route->subscriptions[middle]->inbox->serial < inbox->serial)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_there = low < route->count && route->subscriptions[low]->inbox == inbox;
    return is_there ? route_run_at(route, low) : (struct run){0};
}

bool route_may_receive(const struct route *route, uint64_t party, const struct log_record *message)
{
    struct topic_owner then = {message->party,
                               route->owner.unclaimed && message->party == route->owner.party};
    return rights_may_use(party, route->owner) && rights_may_use(party, then);
}
