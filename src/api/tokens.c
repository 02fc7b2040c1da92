/* The routes of credentials: making, listing and revoking them. */
#include "access/keyring.h"
#include "access/party.h"
#include "api/routes.h"
#include "api/visit.h"
#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>

/* A credential is known by its document's id, since its name may be the hash of its secret. The
 * letter makes that a name like any other in a path. */
#define ID_FORMAT "t%" PRIu64
#define ID_SIZE sizeof "t18446744073709551615"

/* Copies what is known to be harmless, so that no key is ever shown by default. */
static json_t *describe(const struct document *credential, const struct document *party)
{
    static const char *const proofs[] = {[CREDENTIAL_TOKEN] = "token",
                                         [CREDENTIAL_PASSWORD] = "password",
                                         [CREDENTIAL_CERTIFICATE] = "certificate"};
    static const char *const shown[] = {"username", "publish", "subscribe", "deny",
                                        "contract", "created", "expires",   "imported"};
    json_t *out = json_pack("{sossss}", "id", json_sprintf(ID_FORMAT, credential->id), "party",
                            party->name, "proof", proofs[credential_spec(credential)->proof]);
    json_t *body = json_loads(credential->body, 0, NULL);
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        if (keys_get(body, shown[i]))
            json_object_set(out, shown[i], keys_get(body, shown[i]));
    if (credential_expiry(credential) <= clock_now())
        json_object_set_new(out, "expired", json_true());
    json_decref(body);
    return out;
}

static int add(struct request *request, const struct document *party, json_t *terms,
               struct error *err)
{
    struct keyring_request asked = {
        {request->caller, request->caller_expiry}, party, terms, clock_now()};
    char token[CREDENTIAL_TOKEN_SIZE];
    struct document *credential = keyring_add(request->hub->catalog, &asked, token, err);
    if (!credential)
        return -1;
    request_note(request, "id", json_sprintf(ID_FORMAT, credential->id));
    json_t *reply = *token ? json_pack("{ss}", "token", token) : json_object();
    json_object_update_new(reply, describe(credential, party));
    request->status = STATUS_CREATED;
    request_reply_json(request, reply);
    document_release(credential);
    return 0;
}

int tokens_post(struct request *request, struct error *err)
{
    json_t *terms = request_object(request, keyring_terms, err);
    struct document *party = terms ? request_document(request, &party_kind, err) : NULL;
    int result = party ? add(request, party, terms, err) : -1;
    document_release(party);
    json_decref(terms);
    return result;
}

/* The credentials that a request is about: those that the caller may see, and if the path names a
 * party, only that party's. */
struct selection {
    struct snapshot *snapshot;
    const struct document **credentials;
    size_t count, capacity;
};

static int selection_make(struct selection *selection, const struct request *request,
                          struct error *err)
{
    struct document *party = *request->name ? request_document(request, &party_kind, err) : NULL;
    if (*request->name && !party)
        return -1;
    *selection = (struct selection){.snapshot = catalog_snapshot(request->hub->catalog)};
    const struct shelf *shelf = snapshot_shelf(selection->snapshot, &credential_kind);
    for (size_t i = 0; i < shelf->count; i++) {
        const struct document *each = shelf->documents[i];
        if (rights_may_see(request->caller, each) && (!party || each->owner == party->id))
            ARRAY_PUSH(selection->credentials, selection->count, selection->capacity, each);
    }
    document_release(party);
    return 0;
}

static void selection_free(struct selection *selection)
{
    free(selection->credentials);
    snapshot_release(selection->snapshot);
}

/* By party, then oldest first. The shelf's own order would tell something of the hashes. */
static int compare_credentials(const void *left, const void *right)
{
    const struct document *a = *(const struct document *const *)left;
    const struct document *b = *(const struct document *const *)right;
    if (a->owner != b->owner)
        return a->owner < b->owner ? -1 : 1;
    return COMPARE(a->id, b->id);
}

/* One at a time: as a single tree, a large party's would take many times their size. */
static void write_items(const struct selection *selection, struct buffer *out)
{
    const struct document *party = NULL;
    buffer_append_text(out, "{\"items\":[");
    for (size_t i = 0; i < selection->count; i++) {
        const struct document *credential = selection->credentials[i];
        if (!party || party->id != credential->owner)
            party = snapshot_find_id(selection->snapshot, &party_kind, credential->owner);
        json_t *item = describe(credential, party);
        char *text = keys_to_text(item);
        buffer_printf(out, "%s%s", i > 0 ? "," : "", text);
        free(text);
        json_decref(item);
    }
    buffer_append_text(out, "]}\n");
}

int tokens_list(struct request *request, struct error *err)
{
    struct selection selection;
    if (selection_make(&selection, request, err) < 0)
        return -1;
    if (selection.count > 0)
        qsort(selection.credentials, selection.count, sizeof(struct document *),
              compare_credentials);
    write_items(&selection, &request->reply);
    selection_free(&selection);
    return 0;
}

static const struct document *find_id(const struct selection *selection, const char *text)
{
    uint64_t id = strtoull(text + 1, NULL, 10);
    char spelling[ID_SIZE];
    snprintf(spelling, sizeof spelling, ID_FORMAT, id);
    bool is_id = strcmp(spelling, text) == 0;
    for (size_t i = 0; i < selection->count; i++)
        if (is_id ? selection->credentials[i]->id == id
                  : credential_has_fingerprint(selection->credentials[i], text))
            return selection->credentials[i];
    return NULL;
}

static int revoke_credential(struct request *request, const struct selection *selection,
                             const struct document *credential, struct error *err)
{
    const struct document *party =
        snapshot_find_id(selection->snapshot, &party_kind, credential->owner);
    int result = request_admit(request, ACTION_REVOKE, party, err)
                     ? keyring_revoke(request->hub->catalog, credential, err)
                     : -1;
    request_note(request, "id", json_sprintf(ID_FORMAT, credential->id));
    return result;
}

/* The text is not quoted, for it may be the token itself. */
static int refuse_absent(struct request *request, struct error *err)
{
    uint64_t id = strtoull(request->id + 1, NULL, 10);
    const struct document *other = snapshot_find_id(request->rules, &credential_kind, id);
    /* The entry is for its party, but does not name that: the caller can read it too. */
    if (other && !rights_may_see(request->caller, other)) {
        visit_name(request, ACTION_REVOKE, party_kind.name, "", other->owner)->is_hidden = true;
        request_note(request, "id", json_sprintf(ID_FORMAT, id));
    }
    return error_set(err, ERROR_NOT_FOUND,
                     "there is no token with that id: the list of tokens shows their ids, such as "
                     "t12");
}

int tokens_delete(struct request *request, struct error *err)
{
    struct selection selection;
    if (selection_make(&selection, request, err) < 0)
        return -1;
    const struct document *credential = find_id(&selection, request->id);
    int result = credential ? revoke_credential(request, &selection, credential, err)
                            : refuse_absent(request, err);
    request->status = STATUS_NO_CONTENT;
    selection_free(&selection);
    return result;
}
