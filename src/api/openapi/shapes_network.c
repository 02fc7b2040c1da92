/* Replies about links, watches, and supply and demand. See shape.h. */
#include "api/openapi/shape.h"

const struct named_shape network_shapes[] = {
    {"Traffic",
     "{hub?: text, hub_id?: text, sent?: integer, received?: integer, repeated?: integer, "
     "refused?: integer, gaps?: integer, delay_ms?: integer, lag?: integer, lag_ms?: integer, "
     "last_error?: text, last_error_at?: time, warnings?: text[]}"},
    {"LinkStatus",
     "{state: 'connecting'|'connected'|'down', since?: time, protocol?: text, secrets: text[], "
     "...Traffic}"},
    {"Peer",
     "{id: text, party: text|null, client: text, link: text, connected: bool, address?: text, "
     "left?: time, ...Traffic}"},
    {"PeerList", "{items: Peer[]}"},
    {"WatchStatus",
     "{low?: number|null, high?: number|null, ts?: time, complete?: bool, hubs?: integer, "
     "unreachable?: integer, updates?: integer, unreachable_links?: text[], warnings?: text[]}"},

    {"Survey", "{complete: bool, cut: bool, hubs: integer, unreachable: integer}"},
    {"Trade", "{topic: text, publishers: integer, subscribers: integer}"},
    {"TopicIndicator", "{...Trade, share_of_all_demand: number}"},
    {"TopicIndicators", "{...Survey, items: TopicIndicator[]}"},
    {"Publisher", "{client: text, party: text|null, subscribers: integer, "
                  "topics: {...Trade, share_of_supply: number}[]}"},
    {"PublisherIndicators", "{...Survey, items: Publisher[]}"},
    {"Subscriber", "{client: text, party: text|null, connected: bool, filters: text[], "
                   "publishers_low: integer, publishers_high: integer, "
                   "topics: {...Trade, share_of_demand: number}[]}"},
    {"SubscriberIndicators", "{...Survey, items: Subscriber[]}"},
    {"Topology",
     "{complete: bool, unreachable: integer, "
     "hubs: {id: text, name?: text, kind: 'weir'|'broker'|'unknown', answered: bool}[], "
     "links: {name?: text, from: text, to: text, connected: bool}[]}"},
    {0},
};
