/* This hub's part in the network: what its links are told that it wants, and the watches that reach
 * it. That all happens on the broker's thread. Any other may call these, and waits for it. */
#pragma once

#include "broker/listener.h"
#include "network/hello.h"

struct network;

struct network_options {
    struct catalog *catalog;
    struct log *log;
    struct tallies *tallies;
    const char *name;      /* or NULL */
    const char *automatic; /* as for streams_new */
};

/* Begins a new era. Before the listener starts. */
struct network *network_open(const struct network_options *options, struct error *err);
const struct identity *network_identity(const struct network *network);
const struct peer_desk *network_desk(const struct network *network);
/* The functions below need this first, and cannot be called after listener_stop. */
void network_start(struct network *network, struct listener *listener);
/* Before the dialer and the listener stop: it reports and measures no more. Takes NULL. */
void network_hush(struct network *network);
/* After listener_stop. Takes NULL. */
void network_close(struct network *network);

/* The far end's "hub" and "hub_id", if it is known to be a Weir; "lag", in messages that are owed
 * to it, and "lag_ms"; the counts "sent", "received", "repeated", "refused" and "gaps"; "delay_ms";
 * and of the last refusal or gap, "last_error" and "last_error_at". Blocks on the disk. */
json_t *network_link_status(struct network *network, const struct document *link);

/* Other hubs' links to this one, of which the caller may know. Each has what a link's status has,
 * and "id", "party", "client", "link", "connected", and "address" or else "left". */
json_t *network_list_peers(struct network *network, uint64_t caller);
/* Drops one's session, and all that it is owed. ERROR_NOT_FOUND unless it is in that list. */
int network_forget_peer(struct network *network, uint64_t caller, const char *id,
                        struct error *err);

/* Its last report, as on its topic, and "updates" since the start; or {} before the first. It waits
 * up to `patience` for that. "unreachable_links" names those of this hub's that are to blame. */
json_t *network_watch_status(struct network *network, const struct document *watch,
                             int64_t patience);

/* Publishes its last report again, if it has one, with the present time. */
void network_repeat_report(struct network *network, const struct document *watch);

/* Asks every hub that the topics lead to, for up to ten seconds. The answer is {"complete",
 * "unreachable", "hubs": […]}, where this hub is the first, and each is a headcount_tabulate in
 * this hub's topics with "id", "name" and "links". Those are the ones that carry any of the topics:
 * {"name", "own", "connected", "broker"}, with the far end's "hub" (an id) and "hub_name" if known.
 * All that came from another hub has been checked to have this form. ERROR_BUSY: too many at once.
 */
json_t *network_survey(struct network *network, uint64_t party, const struct topic_set *topics,
                       struct error *err);
