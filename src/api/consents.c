/* The routes by which a subject's consents are given, looked up and withdrawn. */
#include "access/consent.h"
#include "access/party.h"
#include "api/routes.h"
#include "base/clock.h"
#include "contract/personal/askers.h"
#include "refine/stream.h"

struct consenting {
    struct request *request;
    struct consent_move move;
    int (*make)(struct change *change, const struct consent_move *move, struct error *err);
    bool was_given;
    struct document *consent; /* as the move left it, or NULL */
};

static json_t *describe(const struct document *subject, const struct document *document)
{
    const struct consent *consent = document->spec;
    return json_pack("{sssssssOsssoss}", "subject", subject->name, "purpose",
                     consent_purpose_name(document), "state", consent_state_names[consent->state],
                     "fields", consent->fields, "edition", consent->edition, "since",
                     keys_from_time(consent->changed_at), "by",
                     consent->by ? consent->by : "subject");
}

static int make_move(struct change *change, void *context, struct error *err)
{
    struct consenting *consenting = context;
    const struct request *request = consenting->request;
    const struct snapshot *snapshot = change_snapshot(change);
    struct consent_move move = consenting->move;
    const struct document *subject = move.subject;
    if (subject_check_stored(snapshot, subject, err) < 0)
        return -1;
    const struct document *before = consent_find(snapshot, subject->name, move.purpose);
    if (!before && !purpose_find(snapshot, move.purpose, subject->owner))
        return error_set(err, ERROR_NOT_FOUND, "there is no purpose \"%.100s\"", move.purpose);
    consenting->was_given = consent_is_given(before);
    const struct document *party = snapshot_find_id(snapshot, &party_kind, request->caller);
    move.by = party && !request->subject ? party->name : NULL;
    move.now = clock_now();
    if (consenting->make(change, &move, err) < 0)
        return -1;
    const struct document *after = consent_find(snapshot, subject->name, move.purpose);
    consenting->consent = after ? document_retain(after) : NULL;
    return 0;
}

static int change_consent(struct consenting *consenting, struct error *err)
{
    struct request *request = consenting->request;
    struct document *subject = request_document(request, &subject_kind, err);
    consenting->move.subject = subject;
    consenting->move.purpose = request->id;
    int result = subject ? catalog_change(request->hub->catalog, make_move, consenting, err) : -1;
    if (result == 0 && consenting->make == consent_give) {
        request->status = consenting->was_given ? STATUS_OK : STATUS_CREATED;
        request_reply_json(request, describe(subject, consenting->consent));
    }
    document_release(consenting->consent);
    document_release(subject);
    return result;
}

const struct key consent_put_keys[] = {
    {"fields", KEY_LIST, false}, {"edition", KEY_TEXT, false}, {0}};

int consent_put(struct request *request, struct error *err)
{
    json_t *body = request_object(request, consent_put_keys, err);
    struct consenting consenting = {
        request,
        {.fields = keys_get(body, "fields"), .edition = keys_get_text(body, "edition")},
        .make = consent_give};
    int result = body ? change_consent(&consenting, err) : -1;
    json_decref(body);
    return result;
}

int consent_delete(struct request *request, struct error *err)
{
    request->status = STATUS_NO_CONTENT;
    struct consenting consenting = {request,
                                    .make = request->subject ? consent_decline : consent_withdraw};
    return change_consent(&consenting, err);
}

static int refuse_absent(const struct request *request, const struct document *found,
                         struct error *err)
{
    static const char *const reasons[] = {
        [CONSENT_WITHDRAWN] = ": it was withdrawn",
        [CONSENT_LAPSED] = ": the purpose has changed since it was given",
    };
    return error_set(err, ERROR_NOT_FOUND, "\"%s\" has no consent to \"%.100s\"%s", request->name,
                     request->id,
                     found ? reasons[((const struct consent *)found->spec)->state] : "");
}

int consent_get(struct request *request, struct error *err)
{
    struct document *subject = request_document(request, &subject_kind, err);
    if (!subject)
        return -1;
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    const struct document *found = consent_find(snapshot, subject->name, request->id);
    int result = consent_is_given(found) ? 0 : refuse_absent(request, found, err);
    if (result == 0)
        request_reply_json(request, describe(subject, found));
    snapshot_release(snapshot);
    document_release(subject);
    return result;
}

static json_t *describe_choice(const struct snapshot *snapshot, const struct document *subject,
                               const struct document *purpose, const json_t *askers)
{
    const struct document *consent = consent_find(snapshot, subject->name, purpose->name);
    const json_t *contracts = json_object_get(askers, purpose->name);
    json_t *item = purpose_describe(purpose);
    json_object_update_new(item, json_pack("{ssss s[] so}", "purpose", purpose->name, "state",
                                           "unanswered", "fields", "contracts",
                                           contracts ? json_deep_copy(contracts) : json_array()));
    json_object_del(item, "name");
    if (!consent)
        return item;
    json_t *answer = describe(subject, consent);
    json_object_del(answer, "subject");
    json_object_del(answer, "edition");
    if (!consent_is_given(consent))
        json_object_del(answer, "fields");
    json_object_update_new(item, answer);
    return item;
}

/* Those that a download has. One that another party has derived is that party's to show. */
static json_t *list_streams(const struct snapshot *snapshot, const struct document *subject)
{
    struct footprint footprint = footprint_of_subject(snapshot, subject);
    json_t *streams = json_array();
    for (size_t i = 0; i < footprint.count; i++) {
        const struct document *stream = footprint.parts[i].stream;
        if (stream->owner == subject->owner)
            json_array_append_new(streams, json_pack("{sssb}", "stream", stream->name, "personal",
                                                     stream_is_personal(stream)));
    }
    footprint_free(&footprint);
    return streams;
}

int consents_list(struct request *request, struct error *err)
{
    struct document *subject = request_document(request, &subject_kind, err);
    if (!subject)
        return -1;
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    const struct shelf *purposes = snapshot_shelf(snapshot, &purpose_kind);
    json_t *askers = askers_by_purpose(snapshot, subject, clock_now());
    json_t *items = json_array();
    for (size_t i = 0; i < purposes->count; i++)
        if (purpose_serves(purposes->documents[i], subject->owner))
            json_array_append_new(
                items, describe_choice(snapshot, subject, purposes->documents[i], askers));
    json_t *devices = json_array();
    for (size_t i = 0; i < subject_spec(subject)->count; i++)
        json_array_append_new(devices, tenancy_describe(&subject_spec(subject)->tenancies[i]));
    const struct document *owner = snapshot_find_id(snapshot, &party_kind, subject->owner);
    request_reply_json(request, json_pack("{sssssososo}", "subject", subject->name, "owner",
                                          owner ? owner->name : "", "devices", devices, "streams",
                                          list_streams(snapshot, subject), "items", items));
    json_decref(askers);
    snapshot_release(snapshot);
    document_release(subject);
    return 0;
}
