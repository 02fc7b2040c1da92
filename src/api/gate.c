#include "api/gate.h"

#include "access/consent.h"
#include "access/party.h"
#include "access/rights.h"
#include "access/subject.h"
#include "api/resources.h"
#include "api/routes.h"
#include "api/visit.h"
#include "base/clock.h"
#include "contract/contract.h"
#include "mqtt/topic.h"
#include "objects/bucket.h"
#include "objects/objects.h"

/* A request with more entries waits for the disk after so many, and so cannot fill the memory. */
#define ENTRIES_AT_ONCE 1024

static void identify(struct request *request)
{
    snapshot_release(request->rules);
    free(request->who);
    request->who = NULL;
    request->began = clock_now();
    request->rules = catalog_snapshot(request->hub->catalog);
    const struct document *party = snapshot_find_id(request->rules, &party_kind, request->caller);
    if (request->subject)
        request->who = memory_printf(ACCESS_SUBJECT_PREFIX "%s", request->subject->name);
    else if (party)
        request->who = memory_copy_text(party->name);
}

/* What is no name may be a token that was put in the wrong place. */
static const char *name_or_mark(const char *text)
{
    return !*text || document_check_name(text, &(struct error){0}) == 0 ? text : "?";
}

static struct visit *aim_at_document(struct request *request, const struct kind *kind)
{
    return visit_find(request, request->route->action, kind, name_or_mark(request->name));
}

static struct visit *aim_at_offer(struct request *request)
{
    const struct document *stream = snapshot_find(request->rules, &stream_kind, request->name);
    struct visit *visit =
        visit_name(request, request->route->action, ACCESS_OFFER, name_or_mark(request->name),
                   stream ? stream->owner : request->caller);
    visit->is_hidden = stream && visit_stream_is_hidden(request, stream);
    return visit;
}

static struct visit *aim_at_bucket(struct request *request)
{
    struct visit *visit = aim_at_document(request, &bucket_kind);
    if (request->who && object_check_key(request->id, &(struct error){0}) == 0)
        json_object_set_new(visit->detail, "key", json_string(request->id));
    return visit;
}

static struct visit *aim_at_topic(struct request *request)
{
    enum action action = request->route->action;
    const char *topic = NULL;
    if (request_parameter(request, "topic", &topic, &(struct error){0}) < 0 || !topic ||
        topic_ordinary_name_problem(slice_of(topic)) || !request->who)
        return visit_name(request, action, ACCESS_TOPIC, "", request->caller);
    struct topic_owners *owners = topic_owners_new(request->rules);
    struct topic_owner owner = topic_owners_find(owners, slice_of(topic));
    topic_owners_free(owners);
    struct visit *visit = visit_name(request, action, ACCESS_TOPIC, topic, owner.party);
    visit->is_hidden = !rights_may_use(request->caller, owner);
    struct document *stream = visit->is_hidden
                                  ? NULL
                                  : refinery_stream_for(request->hub->refinery, owner.party,
                                                        slice_of(topic), &(bool){false});
    if (stream)
        json_object_set_new(visit->detail, "streams", json_pack("[s]", stream->name));
    document_release(stream);
    return visit;
}

/* Its name is the first word of the path, after any version. */
static struct visit *aim_at_hub(struct request *request)
{
    const char *path = request->route->path;
    path += strncmp(path, "/v1/", strlen("/v1/")) == 0 ? strlen("/v1/") : 1;
    char *name = slice_copy((struct slice){path, strcspn(path, "/")});
    struct visit *visit =
        visit_name(request, request->route->action, ACCESS_HUB, name, request->caller);
    free(name);
    return visit;
}

static struct visit *aim(struct request *request)
{
    switch (request->route->about) {
    case ABOUT_DOCUMENT:
        return aim_at_document(request, request->resource->kind);
    case ABOUT_PARTY:
    case ABOUT_TOKEN:
        return aim_at_document(request, &party_kind);
    case ABOUT_STREAM:
    case ABOUT_MEASUREMENTS:
        return aim_at_document(request, &stream_kind);
    case ABOUT_CONTRACT:
        return aim_at_document(request, &contract_kind);
    case ABOUT_SUBJECT:
        return aim_at_document(request, &subject_kind);
    case ABOUT_OFFER:
        return aim_at_offer(request);
    case ABOUT_BUCKET:
        return aim_at_bucket(request);
    case ABOUT_TOPIC:
        return aim_at_topic(request);
    default:
        return aim_at_hub(request);
    }
}

static bool needs_trail(enum action action)
{
    return !action_is(action, ACTION_IS_ROUTINE) && !action_is(action, ACTION_TAKES_AWAY);
}

/* That cannot be repeated without a consent in between, which is paced. */
static bool ends_a_consent(const struct request *request)
{
    return request->route->action == ACTION_WITHDRAW &&
           consent_is_given(consent_find(request->rules, request->name, request->id));
}

int gate_enter(struct request *request, struct error *err)
{
    const struct api_route *route = request->route;
    if (route->about == ABOUT_NOTHING)
        return 0;
    identify(request);
    if (route->about < ABOUT_WHAT_IT_FINDS && visit_judge(request, aim(request), err) < 0)
        return -1;
    if (request->subject && !ends_a_consent(request) &&
        audit_check_pace(request->hub->audit, request->who, err) < 0)
        return -1;
    return needs_trail(route->action) ? audit_check_room(request->hub->audit, err) : 0;
}

static void note_consent(struct request *request, int result)
{
    if (request->route->about != ABOUT_SUBJECT || !*request->id)
        return;
    request_note(request, "purpose", json_string(name_or_mark(request->id)));
    if (result < 0 || request->route->action != ACTION_CONSENT)
        return;
    json_t *reply = json_loadb(request->reply.data, request->reply.length, 0, NULL);
    request_note(request, "fields", json_incref(keys_get(reply, "fields")));
    request_note(request, "edition", json_incref(keys_get(reply, "edition")));
    json_decref(reply);
}

static int record_visits(const struct request *request, const struct error *failure,
                         struct error *err)
{
    struct audit *audit = request->hub->audit;
    size_t waiting = 0;
    int result = 0;
    for (struct visit *visit = map_first(&request->visits); visit; visit = map_next(visit)) {
        waiting += visit_record(request, visit, failure);
        if (waiting == ENTRIES_AT_ONCE || (waiting > 0 && !map_next(visit))) {
            result = audit_sync(audit, err) < 0 ? -1 : result;
            waiting = 0;
        }
    }
    return result;
}

int gate_leave(struct request *request, int result, struct error *err)
{
    enum action action = request->route->action;
    if (request->route->about == ABOUT_NOTHING)
        return result;
    if (!request->rules)
        identify(request);
    if (map_count(&request->visits) == 0)
        aim(request);
    note_consent(request, result);
    struct error problem;
    if (record_visits(request, result < 0 ? err : NULL, &problem) == 0 || !needs_trail(action))
        return result;
    *err = problem;
    bool has_changed = result == 0 && !action_is(action, ACTION_SHOWS_READINGS);
    return has_changed ? error_prefix(err, "it was done, but may not be on record") : -1;
}
