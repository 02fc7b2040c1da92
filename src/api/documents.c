/* The routes of documents, the same for every kind. */
#include "access/party.h"
#include "access/rights.h"
#include "api/resources.h"
#include "api/routes.h"
#include "api/visit.h"
#include "base/clock.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "catalog/notation.h"

/* A PUT on its way to the catalogue. */
struct writing {
    struct request *request;
    json_t *body;    /* without the keys that all kinds have */
    json_t *owner;   /* as given, or NULL */
    bool is_partial; /* the keys that the body lacks stay as they are */
    bool is_new, is_unchanged;
    bool reroutes, has_flushed;
};

static json_t *render(const struct request *request, const struct snapshot *snapshot,
                      const struct document *document)
{
    if (request->resource->own)
        return request->resource->own->render(request, snapshot, document);
    json_t *out = json_pack("{ssss}", "kind", document->kind->name, "name", document->name);
    const struct document *owner = snapshot_find_id(snapshot, &party_kind, document->owner);
    if (owner)
        json_object_set_new(out, "owner", json_string(owner->name));
    json_object_update_new(out, json_loads(document->body, 0, NULL));
    if (request->resource->expand)
        request->resource->expand(request->hub, document, out);
    json_object_set_new(
        out, "status",
        request->resource->status
            ? request->resource->status(request->hub, request->caller, snapshot, document)
            : json_object());
    return out;
}

/* Messages make streams, so one that was acknowledged should show. If refining is stuck, what is
 * known is still worth showing. */
static void catch_up_if_possible(const struct request *request)
{
    struct error ignored;
    if (request->resource->reroutes)
        refinery_catch_up(request->hub->refinery, &ignored);
}

int documents_list(struct request *request, struct error *err)
{
    const struct resource *resource = request->resource;
    catch_up_if_possible(request);
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    const struct shelf *shelf = snapshot_shelf(snapshot, resource->kind);
    const struct document **shown = memory_new(shelf->count, sizeof(struct document *));
    size_t count = 0;
    for (size_t i = 0; i < shelf->count; i++)
        if (rights_may_see(request->caller, shelf->documents[i]) &&
            !visit_is_denied(request, ACTION_READ, shelf->documents[i], NULL))
            shown[count++] = shelf->documents[i];
    int result = resource->arrange ? resource->arrange(request, shown, &count, err) : 0;
    if (result == 0) {
        json_t *items = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(items, render(request, snapshot, shown[i]));
        request_reply_json(request, json_pack("{so}", "items", items));
    }
    free(shown);
    snapshot_release(snapshot);
    return result;
}

int documents_get(struct request *request, struct error *err)
{
    catch_up_if_possible(request);
    struct document *document = request_document(request, request->resource->kind, err);
    if (!document)
        return -1;
    if (request->resource->await)
        request->resource->await(request->hub, document);
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    request_reply_json(request, render(request, snapshot, document));
    snapshot_release(snapshot);
    document_release(document);
    return 0;
}

static int take_routed_key(json_t *body, const char *key, const char *routed, struct error *err)
{
    const char *given = keys_get_text(body, key);
    if (keys_get(body, key) && (!given || strcmp(given, routed) != 0))
        return error_set(err, ERROR_INVALID,
                         "the body's \"%s\" is not \"%.100s\", as the route says", key, routed);
    json_object_del(body, key);
    return 0;
}

static int read_body(struct writing *writing, struct error *err)
{
    const struct request *request = writing->request;
    json_t *documents = notation_read(buffer_slice(&request->body), "the body", err);
    if (!documents)
        return -1;
    size_t count = json_array_size(documents);
    writing->body = count == 0 ? json_object()
                               : json_incref(keys_get(json_array_get(documents, 0), "document"));
    json_decref(documents);
    if (count > 1 || !json_is_object(writing->body))
        return error_set(err, ERROR_INVALID, "the body must be one document, in JSON or YAML");
    return 0;
}

static int take_common_keys(struct writing *writing, struct error *err)
{
    const struct request *request = writing->request;
    json_object_del(writing->body, "status");
    if (request->resource->kind->owned) {
        writing->owner = json_incref(keys_get(writing->body, "owner"));
        json_object_del(writing->body, "owner");
    }
    if (take_routed_key(writing->body, "kind", request->resource->kind->name, err) < 0)
        return -1;
    return take_routed_key(writing->body, "name", request->name, err);
}

static uint64_t owner_of_new(const struct writing *writing, const struct snapshot *snapshot)
{
    const struct request *request = writing->request;
    const struct resource *resource = request->resource;
    uint64_t implied = resource->default_owner && rights_is_admin(request->caller)
                           ? resource->default_owner(snapshot, writing->body)
                           : 0;
    return implied ? implied : resource->kind->owned ? request->caller : 0;
}

static int choose_owner(const struct writing *writing, const struct snapshot *snapshot,
                        const struct document *before, uint64_t *owner, struct error *err)
{
    const struct request *request = writing->request;
    *owner = before ? before->owner : owner_of_new(writing, snapshot);
    if (!writing->owner)
        return 0;
    const char *name = json_string_value(writing->owner);
    const struct document *party = name ? snapshot_find(snapshot, &party_kind, name) : NULL;
    if (!rights_is_admin(request->caller) && (!party || party->id != request->caller))
        return error_set(err, ERROR_FORBIDDEN, "only admin may name another party as \"owner\"");
    if (!party)
        return error_set(err, ERROR_INVALID, "the owner \"%.100s\" is not a party",
                         name ? name : "");
    if (before && before->owner != party->id)
        return error_set(
            err, ERROR_CONFLICT,
            "its owner cannot change, for that would hand over its past: use a new name");
    *owner = party->id;
    return 0;
}

static int check_may_write(const struct request *request, uint64_t owner, struct error *err)
{
    const struct kind *kind = request->resource->kind;
    if (rights_may_write(request->caller, kind, owner))
        return 0;
    struct visit *visit = map_first(&request->visits);
    visit->is_refused = true;
    return kind->owned ? error_set(err, ERROR_CONFLICT, "the name is taken by another party")
                       : error_set(err, ERROR_FORBIDDEN, "only admin may change %s", kind->plural);
}

/* A null removes its key. */
static json_t *merge(const struct document *before, json_t *changes)
{
    json_t *body = before ? json_loads(before->body, 0, NULL) : json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(changes, key, value) {
        if (json_is_null(value))
            json_object_del(body, key);
        else
            json_object_set_new(body, key, json_deep_copy(value));
    }
    return body;
}

static struct document *prepare_in(struct writing *writing, const struct snapshot *snapshot,
                                   struct error *err)
{
    const struct request *request = writing->request;
    const struct resource *resource = request->resource;
    const struct kind *kind = resource->kind;
    const struct document *before = snapshot_find(snapshot, kind, request->name);
    uint64_t owner = 0;
    if (check_may_write(request, before ? before->owner : request->caller, err) < 0 ||
        choose_owner(writing, snapshot, before, &owner, err) < 0)
        return NULL;
    json_t *body =
        writing->is_partial ? merge(before, writing->body) : json_deep_copy(writing->body);
    bool is_echo = writing->is_partial ||
                   (resource->contract && resource->contract(request->hub, before, body));
    struct document *document = document_new(kind, request->name, owner, body, err);
    json_decref(body);
    if (document && before)
        document->id = before->id; /* by which a check finds what is stored under it */
    writing->is_new = !before;
    writing->is_unchanged = document && before && (!before->automatic || is_echo) &&
                            strcmp(before->body, document->body) == 0;
    writing->reroutes = resource->reroutes && !(document && before && resource->is_slight &&
                                                resource->is_slight(before, document));
    return document;
}

/* The document that the PUT would store, as things are now. */
static struct document *prepare(struct writing *writing, struct error *err)
{
    struct snapshot *snapshot = catalog_snapshot(writing->request->hub->catalog);
    struct document *document = prepare_in(writing, snapshot, err);
    snapshot_release(snapshot);
    return document;
}

static int store(void *context, struct error *err)
{
    struct writing *writing = context;
    const struct resource *resource = writing->request->resource;
    struct hub *hub = writing->request->hub;
    struct document *document = prepare(writing, err);
    if (document && writing->reroutes && !writing->has_flushed) {
        document_release(document);
        return 0;
    }
    bool stored = document && (!resource->check || resource->check(hub, document, err) == 0) &&
                  catalog_put(hub->catalog, document, err) == 0;
    document_release(document);
    if (stored && resource->follow)
        resource->follow(hub);
    return stored ? 0 : -1;
}

/* Only their names, for a value can be a secret. */
static json_t *list_changed_keys(const struct document *before, const struct document *after)
{
    json_t *old = before ? json_loads(before->body, 0, NULL) : json_object();
    json_t *new = json_loads(after->body, 0, NULL);
    json_t *changed = json_array();
    for (const struct key *key = after->kind->keys; key->name; key++) {
        const json_t *was = keys_get(old, key->name);
        const json_t *is = keys_get(new, key->name);
        if ((was || is) && !json_equal(was, is))
            json_array_append_new(changed, json_string(key->name));
    }
    json_decref(old);
    json_decref(new);
    return changed;
}

/* Until now the gate could not know who would own a new one. */
static int admit_trial(const struct writing *writing, const struct document *trial,
                       struct error *err)
{
    struct request *request = writing->request;
    json_t *detail = request_admit(request, ACTION_WRITE, trial, err);
    if (!detail)
        return -1;
    const struct document *before = snapshot_find(request->rules, trial->kind, trial->name);
    json_object_update_new(detail, json_pack("{sbso}", "created", writing->is_new, "changed",
                                             list_changed_keys(before, trial)));
    const struct resource *resource = request->resource;
    return resource->admit && !writing->is_unchanged ? resource->admit(request, trial, err) : 0;
}

/* Preparing it once beforehand keeps a wrong or unchanged document from pausing the hub. */
static int write_document(struct writing *writing, struct error *err)
{
    const struct request *request = writing->request;
    struct document *trial = take_common_keys(writing, err) < 0 ? NULL : prepare(writing, err);
    int result = trial ? admit_trial(writing, trial, err) : -1;
    document_release(trial);
    if (result < 0 || writing->is_unchanged)
        return result;
    /* Another change may come in between, after which this one is no longer slight. */
    do {
        writing->has_flushed = writing->reroutes;
        struct refinery_change change = {store, writing, writing->reroutes, 0};
        if (refinery_change(request->hub->refinery, &change, err) < 0)
            return -1;
    } while (writing->reroutes && !writing->has_flushed);
    if (request->resource->greet)
        request->resource->greet(request->hub, request->name);
    return 0;
}

static int finish(struct writing *writing, int result, struct error *err)
{
    const struct request *request = writing->request;
    json_decref(writing->body);
    json_decref(writing->owner);
    if (result < 0)
        return error_prefix(err, "%s \"%.100s\"", request->resource->kind->name, request->name);
    return 0;
}

int documents_amend(struct request *request, json_t *changes, struct error *err)
{
    struct writing writing = {request, json_copy(changes), .is_partial = true};
    return finish(&writing, write_document(&writing, err), err);
}

static int put_by_own_route(struct request *request, struct error *err)
{
    struct writing writing = {.request = request};
    bool is_read = read_body(&writing, err) == 0 && take_common_keys(&writing, err) == 0;
    int result = is_read ? request->resource->own->put(request, writing.body, err) : -1;
    json_decref(writing.body);
    json_decref(writing.owner);
    return result;
}

int documents_put(struct request *request, struct error *err)
{
    if (request->resource->own)
        return put_by_own_route(request, err);
    struct writing writing = {.request = request};
    int result = read_body(&writing, err) < 0 ? -1 : write_document(&writing, err);
    if (finish(&writing, result, err) < 0)
        return -1;
    request->status = writing.is_new ? STATUS_CREATED : STATUS_OK;
    return documents_get(request, err);
}

static struct document *find_deletable(const struct request *request, struct error *err)
{
    struct document *document = request_document(request, request->resource->kind, err);
    if (document && check_may_write(request, document->owner, err) == 0)
        return document;
    document_release(document);
    return NULL;
}

static int delete_if_unneeded(struct change *change, void *document, struct error *err)
{
    if (registry_check_unneeded(change_snapshot(change), document, clock_now(), err) < 0)
        return -1;
    return change_delete(change, document, err);
}

static int remove_document(void *context, struct error *err)
{
    const struct request *request = context;
    struct document *document = find_deletable(request, err);
    int result =
        document ? catalog_change(request->hub->catalog, delete_if_unneeded, document, err) : -1;
    if (document && result < 0)
        error_format_prefix(err, "%s \"%s\"", document->kind->name, document->name);
    if (result == 0 && request->resource->follow)
        request->resource->follow(request->hub);
    document_release(document);
    return result;
}

int documents_delete(struct request *request, struct error *err)
{
    if (request->resource->own)
        return request->resource->own->remove(request, err);
    catch_up_if_possible(request);
    struct document *trial = find_deletable(request, err);
    if (!trial)
        return -1;
    struct refinery_change change = {remove_document, request, request->resource->reroutes,
                                     trial->id};
    document_release(trial);
    request->status = STATUS_NO_CONTENT;
    return refinery_change(request->hub->refinery, &change, err);
}
