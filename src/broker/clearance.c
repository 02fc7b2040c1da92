/* Policies on publishing. A topic's route keeps its stream, and the verdict for its last publisher,
 * so most messages cost two comparisons. */
#include "access/policy/alerts.h"
#include "broker/internal.h"

static struct access access_to(const struct session *session, const char *address,
                               struct slice topic, uint64_t owner, const struct document *stream)
{
    return (struct access){.party = session->account->party,
                           .who = session->account->name,
                           .address = address,
                           .action = ACTION_PUBLISH,
                           .kind = ACCESS_TOPIC,
                           .name = topic,
                           .stream = stream ? stream->name : NULL,
                           .owner = owner};
}

/* `client` is NULL for a will. */
static struct verdict judge(const struct broker *broker, const struct client *client,
                            const struct access *access)
{
    struct verdict verdict = policy_judge(broker->snapshot, access, broker->wall);
    bool is_news = verdict.is_alerted && alerts_raise(broker->options.alerts, broker->snapshot,
                                                      access, broker->wall, NULL);
    if (!is_news && !verdict.denier)
        return verdict;
    json_t *detail = json_object();
    alerts_raise(NULL, broker->snapshot, access, broker->wall, detail); /* only names them */
    witness_verdict(broker, client, access, verdict.denier, detail);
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
    struct access access = access_to(client->session, client->address, map_key(route),
                                     route->owner.party, clearance->stream);
    struct verdict verdict = judge(broker, client, &access);
    clearance->client = client->number;
    clearance->until = verdict.denier || verdict.is_alerted ? INT64_MIN : verdict.until;
    return !verdict.denier;
}

bool clearance_allows_request(const struct client *client, struct slice topic)
{
    const struct session *session = client->session;
    struct access access =
        access_to(session, client->address, topic, session->account->party, NULL);
    return !judge(client->broker, client, &access).denier;
}

bool clearance_allows_will(const struct will *will, const struct route *route)
{
    const struct broker *broker = will->session->broker;
    uint64_t owner = route->owner.party;
    if (!broker->guard.watches_publishing)
        return true;
    struct access access =
        access_to(will->session, *will->address ? will->address : NULL, map_key(route), owner,
                  reach_find_stream(broker, map_key(route), owner));
    return !judge(broker, NULL, &access).denier;
}
