/* The market, over HTTP and over MQTT; and the table of all requests over MQTT. */
#include "api/offers.h"

#include "api/gate.h"
#include "api/problem.h"
#include "api/resources.h"
#include "api/routes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "contract/market/market.h"

/* What was acknowledged should show in fields, period and quality. If refining is stuck, what is
 * known is still worth showing. */
static struct market market_for(const struct request *request)
{
    const struct hub *hub = request->hub;
    refinery_catch_up(hub->refinery, &(struct error){0});
    return (struct market){hub->catalog, hub->lake, hub->monitor, request->caller, clock_now()};
}

static int reply_with(struct request *request, json_t *reply)
{
    if (reply)
        request_reply_json(request, reply);
    return reply ? 0 : -1;
}

/* The parameters, as an object with those keys. A form sends one that is left blank as empty. */
static int read_parameters(const struct request *request, const struct key *keys, json_t *question,
                           struct error *err)
{
    struct buffer known = {0};
    int count = 0;
    for (const struct key *key = keys; key->name; key++) {
        const char *value = NULL;
        if (request_parameter(request, key->name, &value, err) < 0)
            return -1;
        count += value != NULL;
        if (value && *value)
            json_object_set_new(question, key->name, json_string(value));
    }
    if (request_parameter_count(request) == count)
        return 0;
    for (const struct key *key = keys; key->name; key++)
        buffer_printf(&known, "%s%s", key == keys ? "" : ", ", key->name);
    error_format(err, ERROR_INVALID, "a parameter is unknown, or given twice; known here: %s",
                 buffer_text(&known));
    buffer_free(&known);
    return -1;
}

static int answer(struct request *request, const struct key *keys,
                  json_t *(*ask)(const struct market *, json_t *, struct error *),
                  struct error *err)
{
    struct market market = market_for(request);
    json_t *question = json_object();
    json_t *reply =
        read_parameters(request, keys, question, err) < 0 ? NULL : ask(&market, question, err);
    json_decref(question);
    return reply_with(request, reply);
}

int offers_list(struct request *request, struct error *err)
{
    return answer(request, market_search_keys, market_search, err);
}

int recommendations_list(struct request *request, struct error *err)
{
    return answer(request, market_recommend_keys, market_recommend, err);
}

int offers_get(struct request *request, struct error *err)
{
    struct market market = market_for(request);
    return reply_with(request, market_find(&market, request->name, err));
}

int rating_put(struct request *request, struct error *err)
{
    struct market market = market_for(request);
    json_t *body = request_object(request, NULL, err);
    json_t *reply = body ? market_rate(&market, request->name, body, err) : NULL;
    json_decref(body);
    return reply_with(request, reply);
}

/* Takes the stream's name out of a request over MQTT, which can then be judged. */
static int take_name(struct request *request, json_t *body, struct error *err)
{
    const char *name = keys_get_text(body, "stream");
    if (!name)
        return error_set(err, ERROR_INVALID, "\"stream\" must be the name of a stream");
    free(request->name);
    request->name = memory_copy_text(name);
    json_object_del(body, "stream");
    return gate_enter(request, err);
}

static int discover(struct request *request, json_t *body, struct error *err)
{
    struct market market = market_for(request);
    if (!json_object_get(body, "stream"))
        return gate_enter(request, err) < 0
                   ? -1
                   : reply_with(request, market_search(&market, body, err));
    if (json_object_size(body) > 1)
        return error_set(err, ERROR_INVALID, "\"stream\" asks for one offer, and must stand alone");
    return take_name(request, body, err) < 0 ? -1 : offers_get(request, err);
}

/* A misspelt name must not make a stream. */
static int check_exists(const struct request *request, struct error *err)
{
    refinery_catch_up(request->hub->refinery, &(struct error){0});
    struct document *stream = request_document(request, &stream_kind, err);
    document_release(stream);
    return stream ? 0
                  : error_set(err, ERROR_NOT_FOUND,
                              "there is no stream \"%.100s\": to declare it, add its \"topic\"",
                              request->name);
}

static int advertise(struct request *request, json_t *body, struct error *err)
{
    if (take_name(request, body, err) < 0)
        return -1;
    if (!json_object_get(body, "offer"))
        return error_set(err, ERROR_INVALID,
                         "\"offer\" is missing: give its keys, or null to withdraw it");
    request->resource = resource_find(stream_kind.name, err);
    if ((!keys_get(body, "topic") && check_exists(request, err) < 0) ||
        documents_amend(request, body, err) < 0)
        return -1;
    if (keys_get(body, "offer"))
        return offers_get(request, err);
    return reply_with(request, json_pack("{sssb}", "name", request->name, "withdrawn", true));
}

static int list_units(struct request *request, json_t *body, struct error *err)
{
    if (json_object_size(body) > 0)
        return error_set(err, ERROR_INVALID,
                         "this request takes no keys: a unit registers on $weir/units/<id>");
    return gate_enter(request, err) < 0 ? -1 : units_list(request, err);
}

static void answer_failure(struct inquiry *inquiry, const struct error *err)
{
    inquiry->failure = err->code;
    inquiry->media_type = MEDIA_PROBLEM;
    problem_begin(&inquiry->answer, problem_status(err->code), err->message);
    buffer_append_byte(&inquiry->answer, '}');
}

static void serve(struct hub *hub, struct inquiry *inquiry, struct api_route route,
                  int (*handle)(struct request *, json_t *, struct error *))
{
    struct request request = {.hub = hub,
                              .route = &route,
                              .name = memory_copy_text(""),
                              .caller = inquiry->party,
                              .body = inquiry->payload};
    memcpy(request.address, inquiry->address, sizeof request.address);
    route.method = "PUBLISH";
    route.path = route.path ? route.path : inquiry->service->topic;
    struct error err;
    inquiry->payload = (struct buffer){0};
    json_t *body = request_object(&request, NULL, &err);
    if (gate_leave(&request, body ? handle(&request, body, &err) : -1, &err) == 0) {
        inquiry->media_type = MEDIA_JSON;
        buffer_append_slice(&inquiry->answer, slice_trim(buffer_slice(&request.reply)));
        if (handle == advertise)
            buffer_append_text(&inquiry->advertised, request.name);
    } else {
        answer_failure(inquiry, &err);
    }
    json_decref(body);
    request_free(&request);
}

static void serve_advertise(void *hub, struct inquiry *inquiry)
{
    serve(hub, inquiry, (struct api_route){.action = ACTION_WRITE, .about = ABOUT_STREAM},
          advertise);
}

static void answer_announcement(struct inquiry *inquiry, const char *topic,
                                const struct error *failure)
{
    if (failure) {
        answer_failure(inquiry, failure);
        return;
    }
    inquiry->media_type = MEDIA_JSON;
    buffer_append_text(&inquiry->answer, "{\"topic\":");
    text_append_json_string(&inquiry->answer, slice_of(topic));
    buffer_append_text(&inquiry->answer, ",\"announced\":true}");
}

static void serve_discover(void *hub, struct inquiry *inquiry)
{
    serve(hub, inquiry, (struct api_route){.action = ACTION_READ, .about = ABOUT_OFFER}, discover);
}

/* Its path gives it the name that policies know it by. */
static void serve_units(void *hub, struct inquiry *inquiry)
{
    serve(hub, inquiry,
          (struct api_route){.path = "/v1/units", .action = ACTION_READ, .about = ABOUT_HUB},
          list_units);
}

const struct service offers_services[] = {
    {"$weir/advertise", serve_advertise, answer_announcement},
    {"$weir/discover", serve_discover, NULL},
    {"$weir/units", serve_units, NULL},
    {0},
};
