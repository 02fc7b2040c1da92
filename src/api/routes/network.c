/* The routes that tell of the network. */
#include "api/routes.h"
#include "base/memory.h"

const struct api_route network_routes[] = {
    {"GET", "/v1/indicators/topics", indicators_get_topics, AUDIENCE_PARTIES, ACTION_READ,
     ABOUT_HUB, 0, "Each topic's publishers, subscribers and share of all demand, over the network",
     .id = "getTopicIndicators", .query = "{topic?: text}", .reply = "TopicIndicators"},
    {"GET", "/v1/indicators/publishers", indicators_get_publishers, AUDIENCE_PARTIES, ACTION_READ,
     ABOUT_HUB, 0,
     "The subscribers that each of this hub's publishers serves, and its shares of supply",
     .id = "getPublisherIndicators", .query = "{topic?: text}", .reply = "PublisherIndicators"},
    {"GET", "/v1/indicators/subscribers", indicators_get_subscribers, AUDIENCE_PARTIES, ACTION_READ,
     ABOUT_HUB, 0,
     "The publishers that serve each of this hub's subscribers, and its shares of demand",
     .id = "getSubscriberIndicators", .query = "{topic?: text}", .reply = "SubscriberIndicators"},
    {"GET", "/v1/topology", topology_get, AUDIENCE_PARTIES, ACTION_READ, ABOUT_HUB, 0,
     "The known hubs and links, as JSON or GraphML", .id = "getTopology",
     .query = "{topic?: text, format?: 'json'|'graphml'}", .reply = "Topology",
     .reply_types = MEDIA_JSON " " MEDIA_GRAPHML},
    {"GET", "/v1/peers", peers_list, AUDIENCE_PARTIES, ACTION_READ, ABOUT_HUB, 0,
     "List other hubs' links to this one", .id = "listPeers", .reply = "PeerList"},
    {"DELETE", "/v1/peers/{id}", peers_delete, AUDIENCE_PARTIES, ACTION_DELETE, ABOUT_HUB, 0,
     "Forget another hub's link, and drop all that it is owed", .id = "forgetPeer"},
    {"POST", "/v1/notes", notes_post, AUDIENCE_PARTIES, ACTION_WRITE, ABOUT_WHAT_IT_FINDS, 64 * KIB,
     "Pin a note, under a name that the hub makes up", .id = "pinNote", .body = "NoteSpec",
     .body_types = MEDIA_JSON " " MEDIA_YAML, .reply = "Note", .statuses = {STATUS_CREATED}},
    {0},
};
