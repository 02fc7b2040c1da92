#include "api/visit.h"

#include "access/party.h"
#include "access/policy/alerts.h"
#include "access/rights.h"
#include "access/subject.h"
#include "api/alerting.h"
#include "api/problem.h"
#include "api/routes.h"
#include "contract/contract.h"
#include "contract/personal/footprint.h"
#include "objects/bucket.h"

static uint64_t owner_of(const struct document *document)
{
    return document->kind == &party_kind ? document->id : document->owner;
}

struct visit *visit_name(struct request *request, enum action action, const char *kind,
                         const char *name, uint64_t owner)
{
    char *key = memory_printf("%d %s/%s", action, kind, name);
    struct visit *visit = map_find(&request->visits, slice_of(key));
    if (!visit) {
        visit = map_add(&request->visits, slice_of(key), sizeof *visit);
        *visit = (struct visit){action, kind, memory_copy_text(name), .detail = json_object()};
    }
    free(key);
    visit->owner = owner;
    return visit;
}

static void add_stream(struct visit *visit, const char *stream)
{
    if (!keys_get(visit->detail, "streams"))
        json_object_set_new(visit->detail, "streams", json_array());
    json_t *streams = keys_get(visit->detail, "streams");
    if (!keys_list_has(streams, stream))
        json_array_append_new(streams, json_string(stream));
}

/* As a view's: NULL unless one of the visit's streams is personal. */
static const char *purpose_of(const struct visit *visit, const struct snapshot *snapshot,
                              const struct contract_revision *revision)
{
    const json_t *streams = keys_get(visit->detail, "streams");
    for (size_t i = 0; i < json_array_size(streams); i++) {
        const struct document *stream =
            snapshot_find(snapshot, &stream_kind, json_string_value(json_array_get(streams, i)));
        if (stream && stream_is_personal(stream))
            return revision->terms.purpose ? revision->terms.purpose : "";
    }
    return NULL;
}

static void describe_contract(struct visit *visit, const struct snapshot *snapshot,
                              const struct contract *contract, const char *stream)
{
    bool is_in_use = visit->action == ACTION_QUERY || visit->action == ACTION_EXPORT;
    const struct contract_revision *revision =
        is_in_use && contract->agreed ? contract->agreed : contract_current(contract);
    if (stream)
        add_stream(visit, stream);
    else
        json_object_del(visit->detail, "streams");
    for (size_t i = 0; !stream && i < revision->terms.stream_count; i++)
        add_stream(visit, revision->terms.streams[i]);
    json_object_del(visit->detail, "purpose");
    json_object_update_new(visit->detail,
                           json_pack("{ss*sI}", "purpose", purpose_of(visit, snapshot, revision),
                                     "revision", (json_int_t)revision->number));
}

static void describe_download(struct visit *visit, const struct snapshot *snapshot,
                              const struct document *subject)
{
    struct footprint footprint = footprint_of_subject(snapshot, subject);
    for (size_t i = 0; i < footprint.count; i++)
        if (footprint.parts[i].stream->owner == subject->owner)
            add_stream(visit, footprint.parts[i].stream->name);
    footprint_free(&footprint);
}

/* Those to whom a bucket is open know of it, though its document is not for them. */
static bool is_known(const struct request *request, const struct document *document)
{
    return document->kind == &bucket_kind
               ? bucket_is_open_to(request->rules, document, request->caller)
               : rights_may_see(request->caller, document);
}

struct visit *visit_document(struct request *request, enum action action,
                             const struct document *document, const char *stream)
{
    struct visit *visit =
        visit_name(request, action, document->kind->name, document->name, owner_of(document));
    visit->is_hidden = !is_known(request, document);
    /* The caller can read the entry too. */
    if (visit->is_hidden)
        return visit;
    if (document->kind == &contract_kind)
        describe_contract(visit, request->rules, document->spec, stream);
    if (document->kind == &subject_kind && action == ACTION_DOWNLOAD)
        describe_download(visit, request->rules, document);
    return visit;
}

struct visit *visit_find(struct request *request, enum action action, const struct kind *kind,
                         const char *name)
{
    const struct document *document = snapshot_find(request->rules, kind, name);
    return document ? visit_document(request, action, document, NULL)
                    : visit_name(request, action, kind->name, name, request->caller);
}

bool visit_stream_is_hidden(const struct request *request, const struct document *stream)
{
    const struct stream_spec *spec = stream->spec;
    return !spec->offer && !rights_may_see(request->caller, stream);
}

static struct access access_by(const struct request *request, enum action action, const char *kind,
                               const char *name)
{
    return (struct access){
        .party = request->subject ? 0 : request->caller,
        .who = request->who,
        .address = *request->address ? request->address : NULL,
        .action = action,
        .kind = kind,
        .name = slice_of(name),
    };
}

/* A visit is one access for each stream that it reads, and at least one. */
static bool find_access(const struct request *request, const struct visit *visit, size_t index,
                        struct access *access)
{
    *access = access_by(request, visit->action, visit->kind, visit->name);
    access->owner = visit->owner;
    if (action_is(visit->action, ACTION_SHOWS_READINGS))
        access->stream =
            json_string_value(json_array_get(keys_get(visit->detail, "streams"), index));
    return index == 0 || access->stream;
}

int visit_judge(const struct request *request, struct visit *visit, struct error *err)
{
    struct access access;
    for (size_t i = 0; find_access(request, visit, i, &access); i++) {
        access.owner = visit->is_hidden ? request->caller : access.owner;
        const struct document *denier =
            policy_judge(request->rules, &access, request->began).denier;
        if (!denier)
            continue;
        visit->is_refused = true;
        json_object_set_new(visit->detail, "policy", json_string(denier->name));
        return error_set(err, ERROR_FORBIDDEN, "the policy \"%s\" denies \"%s\" on %s/%s",
                         denier->name, action_kinds[visit->action].name, visit->kind, visit->name);
    }
    return 0;
}

bool visit_is_denied(const struct request *request, enum action action,
                     const struct document *document, const char *stream)
{
    struct access access = access_by(request, action, document->kind->name, document->name);
    access.owner = owner_of(document);
    access.stream = stream;
    return policy_judge(request->rules, &access, request->began).denier != NULL;
}

bool visit_hub_is_denied(const struct request *request, enum action action, const char *name)
{
    struct access access = access_by(request, action, ACCESS_HUB, name);
    access.owner = request->caller;
    return policy_judge(request->rules, &access, request->began).denier != NULL;
}

static enum audit_outcome outcome_of(const struct visit *visit, const struct error *failure)
{
    if (visit->has_read)
        return failure ? AUDIT_FAILED : AUDIT_OK;
    if (visit->is_refused)
        return AUDIT_REFUSED;
    if (!failure)
        return AUDIT_OK;
    enum error_code code = failure->code;
    bool is_refusal = code == ERROR_UNAUTHENTICATED || code == ERROR_FORBIDDEN ||
                      code == ERROR_TOO_LARGE || code == ERROR_BUSY || code == ERROR_FULL;
    return is_refusal || visit->is_hidden ? AUDIT_REFUSED : AUDIT_FAILED;
}

/* Never the words of a handler's failure, which can quote a reading or a secret. */
static void describe_request(json_t *detail, const struct request *request,
                             const struct error *failure)
{
    const struct api_route *route = request->route;
    json_object_set_new(detail, "route", json_sprintf("%s %s", route->method, route->path));
    if (failure)
        json_object_set_new(detail, "status",
                            json_integer(request->problem_status ? request->problem_status
                                                                 : problem_status(failure->code)));
    if (request->reason)
        json_object_set_new(detail, "reason", json_string(request->reason));
}

bool visit_record(const struct request *request, struct visit *visit, const struct error *failure)
{
    struct access access;
    /* A stranger is refused before any policy is asked. */
    for (size_t i = 0; request->who && find_access(request, visit, i, &access); i++)
        alerts_raise(alerting_queue(request->hub), request->rules, &access, request->began,
                     visit->detail);
    enum audit_outcome outcome = outcome_of(visit, failure);
    bool is_routine = action_is(visit->action, ACTION_IS_ROUTINE);
    if (is_routine && outcome != AUDIT_REFUSED && !keys_get(visit->detail, "alerts"))
        return false;
    describe_request(visit->detail, request, outcome == AUDIT_OK ? NULL : failure);
    find_access(request, visit, 0, &access);
    char *resource = access_resource(&access);
    audit_record(request->hub->audit,
                 &(struct audit_entry){0, access.party, access.who, access.address,
                                       action_kinds[visit->action].name, resource, visit->owner,
                                       outcome, visit->detail});
    free(resource);
    return !is_routine && outcome != AUDIT_REFUSED;
}

void visit_forget_all(struct request *request)
{
    for (struct visit *visit = map_first(&request->visits); visit; visit = map_next(visit)) {
        free(visit->name);
        json_decref(visit->detail);
    }
    map_clear(&request->visits);
}
