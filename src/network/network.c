#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "network/network.h"
struct network *network_open(const struct network_options *options, struct error *err)
{
    return (void *)1;
}
const struct identity *network_identity(const struct network *network)
{
    return 0;
}
const struct peer_desk *network_desk(const struct network *network)
{
    return 0;
}
void network_start(struct network *network, struct listener *listener)
{
}
void network_hush(struct network *network)
{
}
void network_close(struct network *network)
{
}
json_t *network_link_status(struct network *network, const struct document *link)
{
    return json_object();
}
json_t *network_list_peers(struct network *network, uint64_t caller)
{
    return json_object();
}
int network_forget_peer(struct network *network, uint64_t caller, const char *id, struct error *err)
{
    return 0;
}
json_t *network_watch_status(struct network *network, const struct document *watch,
                             int64_t patience)
{
    return json_object();
}
json_t *network_survey(struct network *network, uint64_t party, const struct topic_set *topics,
                       struct error *err)
{
    return json_object();
}
