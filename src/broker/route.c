/* A topic's owner and subscribers, worked out once and kept until either changes. */
#include "base/memory.h"
#include "broker/internal.h"
#include "mqtt/topic.h"

#define ROUTE_BYTES_MAX (48 * MIB)
#define ROUTE_OVERHEAD 128

struct gathering {
    struct route *route;
    uint64_t mark;
};

void route_forget_all(struct broker *broker)
{
    for (struct route *route = map_first(&broker->routes); route; route = map_next(route))
        free(route->targets);
    map_clear(&broker->routes);
    broker->route_bytes = 0;
}

/* A client gets one copy, on the most generous terms of its matching subscriptions. */
static void add_target(void *context, void *value)
{
    const struct gathering *gathering = context;
    const struct subscription *subscription = value;
    struct route *route = gathering->route;
    struct client *client = subscription->client;
    if (!rights_may_use(client->session.caller, route->owner))
        return;
    if (client->target_mark != gathering->mark) {
        client->target_mark = gathering->mark;
        client->target_index = route->count;
        struct target target = {.client = client, .no_local = true};
        ARRAY_PUSH(route->targets, route->count, route->capacity, target);
    }
    struct target *target = &route->targets[client->target_index];
    target->qos = MAX(target->qos, subscription->qos);
    target->no_local &= subscription->no_local;
    target->retain_as_published |= subscription->retain_as_published;
}

static void gather_targets(struct broker *broker, struct route *route)
{
    size_t capacity = route->capacity;
    route->count = 0;
    route->version = broker->subscriptions_version;
    topic_tree_match(broker->subscriptions, map_key(route), add_target,
                     &(struct gathering){route, ++broker->target_marks});
    broker->route_bytes += (route->capacity - capacity) * sizeof *route->targets;
}

const struct route *route_find(struct broker *broker, struct slice topic,
                               const struct topic_owner *owner)
{
    if (broker->route_bytes > ROUTE_BYTES_MAX)
        route_forget_all(broker);
    struct route *route = map_find(&broker->routes, topic);
    if (!owner && (route ? topic_is_reserved(topic) : topic_ordinary_name_problem(topic) != NULL))
        return NULL;
    if (!route) {
        route = map_add(&broker->routes, topic, sizeof *route);
        route->owner = owner ? *owner : topic_owners_find(broker->owners, topic);
        broker->route_bytes += ROUTE_OVERHEAD + topic.length;
    }
    /* A stream's name can pass to another party. */
    if (owner && owner->party != route->owner.party) {
        route->owner = *owner;
        route->version = 0;
    }
    if (route->version != broker->subscriptions_version)
        gather_targets(broker, route);
    return route;
}
