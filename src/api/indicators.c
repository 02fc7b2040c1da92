/* The routes that tell of the network: indicators, topology, and other hubs' links to this one. */
#include "network/indicators/indicators.h"

#include "api/routes.h"
#include "broker/headcount/headcount.h"
#include "mqtt/topic.h"
#include "network/indicators/topology.h"
#include "network/network.h"
#include "network/watch/purview.h"

struct roll_call {
    struct topic_set topics;
    uint64_t caller;
    json_t *list;
};

/* Sets *topics, which is to be freed whatever the result. */
static json_t *take_survey(const struct request *request, struct topic_set *topics,
                           struct error *err)
{
    const char *filter = NULL;
    if (request_parameter(request, "topic", &filter, err) < 0)
        return NULL;
    const char *problem = filter ? topic_ordinary_filter_problem(slice_of(filter)) : NULL;
    if (problem) {
        error_format(err, ERROR_INVALID,
                     "the parameter \"topic\": %s (in a URL, + is %%2B and # is %%23)", problem);
        return NULL;
    }
    struct asker asker = {request->caller, *request->address ? request->address : NULL,
                          .now = request->began};
    *topics =
        purview_of(request->rules, asker, filter ? filter : "#", &(const struct document *){NULL});
    return network_survey(request->hub->network, request->caller, topics, err);
}

static void call_roll(struct broker *broker, void *context)
{
    struct roll_call *call = context;
    call->list = headcount_list(broker, &call->topics, call->caller);
}

static int reply_with(struct request *request, indicators_maker *make, struct error *err)
{
    struct roll_call call = {.caller = request->caller};
    json_t *survey = take_survey(request, &call.topics, err);
    if (survey && make != indicators_of_topics)
        listener_run(request->hub->listener, call_roll, &call);
    topic_set_free(&call.topics);
    if (!survey)
        return -1;
    request_reply_json(request, make(survey, call.list));
    json_decref(survey);
    json_decref(call.list);
    return 0;
}

int indicators_get_topics(struct request *request, struct error *err)
{
    return reply_with(request, indicators_of_topics, err);
}

int indicators_get_publishers(struct request *request, struct error *err)
{
    return reply_with(request, indicators_of_publishers, err);
}

int indicators_get_subscribers(struct request *request, struct error *err)
{
    return reply_with(request, indicators_of_subscribers, err);
}

static int choose_format(const struct request *request, bool *is_graphml, struct error *err)
{
    const char *format = NULL;
    if (request_parameter(request, "format", &format, err) < 0)
        return -1;
    const char *accept = request_header(request, "Accept");
    const char *graphml = strcasestr(accept, "graphml");
    const char *json = strcasestr(accept, "json");
    *is_graphml =
        format ? strcasecmp(format, "graphml") == 0 : graphml && (!json || graphml < json);
    if (format && !*is_graphml && strcasecmp(format, "json") != 0)
        return error_set(err, ERROR_INVALID, "the parameter \"format\" must be json or graphml");
    return 0;
}

int topology_get(struct request *request, struct error *err)
{
    bool is_graphml = false;
    if (choose_format(request, &is_graphml, err) < 0)
        return -1;
    struct topic_set topics = {0};
    json_t *survey = take_survey(request, &topics, err);
    topic_set_free(&topics);
    if (!survey)
        return -1;
    json_t *topology = topology_of(survey);
    if (is_graphml) {
        request->media_type = MEDIA_GRAPHML;
        topology_write_graphml(topology, &request->reply);
    } else {
        request_reply_json(request, json_incref(topology));
    }
    json_decref(topology);
    json_decref(survey);
    return 0;
}

int peers_list(struct request *request, struct error *err)
{
    (void)err;
    json_t *peers = network_list_peers(request->hub->network, request->caller);
    request_reply_json(request, json_pack("{so}", "items", peers));
    return 0;
}

int peers_delete(struct request *request, struct error *err)
{
    if (network_forget_peer(request->hub->network, request->caller, request->id, err) < 0)
        return -1;
    request_note(request, "id", json_string(request->id));
    request->status = STATUS_NO_CONTENT;
    return 0;
}
