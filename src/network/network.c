/* The network's life, and its turn on the broker's thread. */
#include "access/credential.h"
#include "access/party.h"
#include "access/policy/policy.h"
#include "access/share.h"
#include "base/memory.h"
#include "network/internal.h"
#include "network/link/link.h"
#include "network/watch/watch.h"
#include "refine/streams.h"

/* A busy loop takes thousands of turns a second, and changes within this time are taken together.
 */
#define TEND_INTERVAL (10 * MILLISECOND)

static void follow(void *context, struct broker *broker, const struct snapshot *snapshot)
{
    struct network *network = context;
    struct snapshot *before = network->snapshot;
    if (network->is_hushed)
        return;
    network->broker = broker;
    network->snapshot = snapshot_retain(snapshot);
    network->wall = clock_now();
    if (snapshot_differs(before, snapshot, &link_kind))
        contact_follow_links(network);
    if (snapshot_differs(before, snapshot, &watch_kind))
        roots_follow(network);
    bool has_other_topics = snapshot_differs(before, snapshot, &party_kind) ||
                            snapshot_differs(before, snapshot, &stream_kind);
    bool has_other_verdicts = snapshot_differs(before, snapshot, &policy_kind) ||
                              (snapshot_shelf(snapshot, &policy_kind)->count > 0 &&
                               snapshot_differs(before, snapshot, &share_kind));
    if (has_other_topics || has_other_verdicts ||
        snapshot_differs(before, snapshot, &credential_kind))
        for (struct contact *each = network->contacts; each; each = each->next)
            each->is_stale = true;
    if (snapshot_differs(before, snapshot, &share_kind))
        for (struct contact *each = network->contacts; each; each = each->next)
            each->dormancy_due = 0;
    if (has_other_topics || has_other_verdicts)
        network->roots_minute = 0;
    snapshot_release(before);
}

void network_refresh_contacts(struct network *network)
{
    for (struct contact *each = network->contacts; each; each = each->next)
        if (each->is_stale || (each->border.until && network->wall >= each->border.until))
            contact_refresh(each);
}

static int64_t earlier(int64_t a, int64_t b)
{
    return MIN(a, b);
}

static int64_t tend(void *context, int64_t wall, int64_t steady)
{
    struct network *network = context;
    if (network->is_hushed || (!network->contacts && forest_is_empty(network->forest)))
        return NEVER;
    if (steady < network->steady + TEND_INTERVAL)
        return network->steady + TEND_INTERVAL;
    network->wall = wall;
    network->steady = steady;
    network_refresh_contacts(network);
    int64_t due = interest_tend(network);
    due = earlier(due, roots_tend(network));
    due = earlier(due, forest_tend(network->forest, steady));
    for (struct contact *each = network->contacts; each; each = each->next) {
        due = earlier(due, contact_send_news(each));
        int64_t change =
            earlier(dormancy_tell(each), each->border.until ? each->border.until : NEVER);
        if (change != NEVER)
            due = earlier(due, steady + change - wall);
    }
    return due;
}

struct network *network_open(const struct network_options *options, struct error *err)
{
    struct network *network = memory_new(1, sizeof *network);
    network->options = *options;
    network->automatic = streams_list_automatic(options->automatic);
    network->desk = (struct peer_desk){.follow = follow, .tend = tend, .context = network};
    contact_staff_desk(&network->desk);
    if (identity_load(network, err) < 0) {
        network_close(network);
        return NULL;
    }
    struct forest_hooks hooks = gauge_hooks(network);
    network->forest = forest_new(network->identity.id, &hooks);
    return network;
}

const struct identity *network_identity(const struct network *network)
{
    return &network->identity;
}

const struct peer_desk *network_desk(const struct network *network)
{
    return &network->desk;
}

void network_start(struct network *network, struct listener *listener)
{
    network->listener = listener;
    listener_wake(listener);
}

static void hush(struct broker *broker, void *context)
{
    (void)broker;
    struct network *network = context;
    network->is_hushed = true;
    roots_free(network);
    forest_close_gauges(network->forest);
}

void network_hush(struct network *network)
{
    if (network && network->listener)
        listener_run(network->listener, hush, network);
}

void network_close(struct network *network)
{
    if (!network)
        return;
    if (network->forest)
        forest_free(network->forest);
    topic_set_free(&network->automatic);
    snapshot_release(network->snapshot);
    free((void *)network->desk.eras);
    free(network);
}
