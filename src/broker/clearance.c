/* Policies on publishing. A topic's route keeps its stream, and the verdict for its last publisher,
 * so most messages cost two comparisons. */
#include "access/policy/alerts.h"
#include "broker/internal.h"

static struct verdict judge(struct actor actor, struct slice topic, uint64_t owner,
                            const struct document *stream)
{
    struct broker *broker = actor.broker;
    struct access access = {.party = actor.party,
                            .who = account_of(broker, actor.party)->name,
                            .address = actor.address,
                            .action = ACTION_PUBLISH,
                            .kind = ACCESS_TOPIC,
                            .name = topic,
                            .stream = stream ? stream->name : NULL,
                            .owner = owner};
    struct verdict verdict = policy_judge(broker->snapshot, &access, broker->wall);
    bool is_news = verdict.is_alerted && alerts_raise(broker->options.alerts, broker->snapshot,
                                                      &access, broker->wall, NULL);
    if (!is_news && !verdict.denier)
        return verdict;
    json_t *detail = json_object();
    alerts_raise(NULL, broker->snapshot, &access, broker->wall, detail); /* only names them */
    witness_verdict(actor, &access, verdict.denier, detail);
    return verdict;
}

bool clearance_allows(const struct client *client, const struct route *route)
{
    struct broker *broker = client->broker;
    struct clearance *clearance = route_clearance(route);
    if (clearance->client == client->number && broker->wall < clearance->until)
        return true;
    if (!clearance->client)
        clearance->stream = reach_find_stream(broker, map_key(route), route->owner.party);
    struct verdict verdict =
        judge(witness_actor(client), map_key(route), route->owner.party, clearance->stream);
    clearance->client = client->number;
    clearance->until = verdict.denier || verdict.is_alerted ? INT64_MIN : verdict.until;
    return !verdict.denier;
}

bool clearance_allows_once(struct actor actor, struct slice topic, uint64_t owner)
{
    return !actor.broker->guard.watches_publishing ||
           !judge(actor, topic, owner, reach_find_stream(actor.broker, topic, owner)).denier;
}
