/* The routes by which contracts are negotiated. */
#include "api/contracts.h"

#include "api/routes.h"
#include "api/visit.h"
#include "base/clock.h"
#include "contract/record.h"
#include "contract/status.h"

#define REASON_MAX 1024

const struct key contracts_accept_keys[] = {{"revision", KEY_NUMBER, false}, {0}};
const struct key contracts_reject_keys[] = {
    {"revision", KEY_NUMBER, false}, {"reason", KEY_TEXT, false}, {0}};
const struct key contracts_reason_keys[] = {{"reason", KEY_TEXT, false}, {0}};

json_t *contracts_render(const struct request *request, const struct snapshot *snapshot,
                         const struct document *contract)
{
    return status_render(snapshot, contract, request->caller, clock_now());
}

/* The reply is what this move made, whatever the other side has done since. */
static int make_move(struct request *request, struct move move, struct error *err)
{
    struct hub *hub = request->hub;
    struct registry_outcome outcome;
    move.name = request->name;
    move.caller = request->caller;
    /* Acknowledged readings may bring fields. If refining is stuck, those known will do. */
    if (move.kind == MOVE_PROPOSE || move.kind == MOVE_ACCEPT)
        refinery_catch_up(hub->refinery, err);
    if (registry_move(hub->registry, &move, &outcome, err) < 0)
        return -1;
    if (move.kind == MOVE_DELETE) {
        request->status = STATUS_NO_CONTENT;
    } else {
        struct snapshot *snapshot = catalog_snapshot(hub->catalog);
        visit_document(request, request->route->action, outcome.contract, NULL);
        request->status = outcome.is_new ? STATUS_CREATED : STATUS_OK;
        request_reply_json(request, contracts_render(request, snapshot, outcome.contract));
        snapshot_release(snapshot);
    }
    document_release(outcome.contract);
    return 0;
}

/* A new contract would be the provider's, who is the owner of the streams that it names. */
static int admit_opening(struct request *request, const json_t *body, struct error *err)
{
    const char *name = keys_get_text(body, "stream");
    name = name ? name : json_string_value(json_array_get(keys_get(body, "streams"), 0));
    const struct document *stream = name ? snapshot_find(request->rules, &stream_kind, name) : NULL;
    if (!stream || snapshot_find(request->rules, &contract_kind, request->name))
        return 0;
    struct visit *visit = map_first(&request->visits);
    visit->owner = stream->owner;
    visit->is_hidden = visit_stream_is_hidden(request, stream);
    return visit_judge(request, visit, err);
}

int contracts_put(struct request *request, json_t *body, struct error *err)
{
    if (admit_opening(request, body, err) < 0)
        return -1;
    return make_move(request, (struct move){MOVE_PROPOSE, .document = body}, err);
}

int contracts_delete(struct request *request, struct error *err)
{
    return make_move(request, (struct move){.kind = MOVE_DELETE}, err);
}

static int read_move(struct move *move, const json_t *body, struct error *err)
{
    move->revision = json_integer_value(keys_get(body, "revision"));
    move->reason = keys_get_text(body, "reason");
    if (keys_get(body, "revision") && move->revision < 1)
        return error_set(err, ERROR_INVALID, "\"revision\" must be a whole number from 1");
    if (move->kind == MOVE_ACCEPT && !move->revision)
        return error_set(err, ERROR_INVALID,
                         "\"revision\" is missing: give the status.revision of the terms that you "
                         "have read, as in {\"revision\":1}");
    if (move->reason && strlen(move->reason) > REASON_MAX)
        return error_set(err, ERROR_INVALID, "\"reason\" is longer than %d bytes", REASON_MAX);
    return 0;
}

static int post_move(struct request *request, enum move_kind kind, const struct key *keys,
                     struct error *err)
{
    struct move move = {.kind = kind};
    json_t *body = request_object(request, keys, err);
    int result = body && read_move(&move, body, err) == 0 ? make_move(request, move, err) : -1;
    json_decref(body);
    return result;
}

int contract_accept(struct request *request, struct error *err)
{
    return post_move(request, MOVE_ACCEPT, contracts_accept_keys, err);
}

int contract_reject(struct request *request, struct error *err)
{
    return post_move(request, MOVE_REJECT, contracts_reject_keys, err);
}

int contract_suspend(struct request *request, struct error *err)
{
    return post_move(request, MOVE_SUSPEND, contracts_reason_keys, err);
}

int contract_resume(struct request *request, struct error *err)
{
    return post_move(request, MOVE_RESUME, contracts_reason_keys, err);
}

int contract_terminate(struct request *request, struct error *err)
{
    return post_move(request, MOVE_TERMINATE, contracts_reason_keys, err);
}

int contract_revisions(struct request *request, struct error *err)
{
    struct document *contract = request_document(request, &contract_kind, err);
    if (!contract)
        return -1;
    json_t *items = record_revisions(catalog_database(request->hub->catalog), contract, err);
    if (items)
        request_reply_json(request, json_pack("{so}", "items", items));
    document_release(contract);
    return items ? 0 : -1;
}
