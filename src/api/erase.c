/* POST /v1/subjects/<name>/erase, and GET /v1/subjects/<name>/erasures. */
#include "access/party.h"
#include "access/subject.h"
#include "api/hangup.h"
#include "api/routes.h"
#include "catalog/keys.h"
#include "erasure/erasure.h"

/* A slip in asking for a dry run must not erase anything. */
static int parse_dry_run(const struct request *request, bool *is_dry_run, struct error *err)
{
    const char *text = NULL;
    if (request_parameter(request, "dry_run", &text, err) < 0)
        return -1;
    if (request_parameter_count(request) != (text != NULL) ||
        (text && strcmp(text, "true") != 0 && strcmp(text, "false") != 0))
        return error_set(err, ERROR_INVALID, "the only parameter is dry_run=true or dry_run=false");
    json_t *body =
        request_object(request, (const struct key[]){{"dry_run", KEY_BOOL, false}, {0}}, err);
    if (!body)
        return -1;
    *is_dry_run = json_is_true(keys_get(body, "dry_run")) || (text && strcmp(text, "true") == 0);
    json_decref(body);
    return 0;
}

/* For free(). NULL for a subject's link. */
static char *name_caller(const struct request *request)
{
    if (request->subject)
        return NULL;
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    const struct document *party = snapshot_find_id(snapshot, &party_kind, request->caller);
    char *name = memory_copy_text(party ? party->name : "");
    snapshot_release(snapshot);
    return name;
}

int erase_post(struct request *request, struct error *err)
{
    bool is_dry_run = false;
    struct document *subject = parse_dry_run(request, &is_dry_run, err) < 0
                                   ? NULL
                                   : request_document(request, &subject_kind, err);
    if (!subject)
        return -1;
    request_note(request, "dry_run", json_boolean(is_dry_run));
    char *by = name_caller(request);
    json_t *receipt = eraser_erase(
        request->hub->eraser,
        &(struct erasure_request){subject, by, is_dry_run, hangup_has_happened, request}, err);
    int result = receipt ? 0 : -1;
    if (receipt)
        request_reply_json(request, receipt);
    free(by);
    document_release(subject);
    return result;
}

int erasures_list(struct request *request, struct error *err)
{
    struct document *subject = request_document(request, &subject_kind, err);
    if (!subject)
        return -1;
    request_reply_json(request,
                       json_pack("{so}", "items", eraser_list(request->hub->eraser, subject)));
    document_release(subject);
    return 0;
}
