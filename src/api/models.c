#include "api/models.h"

#include "access/share.h"
#include "api/audit_table.h"
#include "api/gate.h"
#include "api/routes.h"
#include "api/visit.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "contract/contract.h"

/* A visit of a contract names the streams behind the tables that were read. If their shares cannot
 * be told, the name is one that no table has, and no fit is made. */
static void list_shares(const struct snapshot *snapshot, const struct visit *visit, json_t *read)
{
    const json_t *streams = keys_get(visit->detail, "streams");
    struct shelf shares = snapshot_range(snapshot, &share_kind, visit->name);
    size_t before = json_array_size(read);
    for (size_t i = 0; i < shares.count; i++) {
        const struct share *share = shares.documents[i]->spec;
        if (strcmp(share->contract, visit->name) == 0 && share->view &&
            keys_list_has(streams, share->view->stream_name))
            json_array_append_new(read, json_string(shares.documents[i]->name));
    }
    if (json_array_size(read) - before != json_array_size(streams))
        json_array_append_new(read, json_sprintf("%s/%s", visit->kind, visit->name));
}

/* The audit trail's account of what was read is also the fit's. */
static void list_read(const struct request *request, const struct visit *visit, json_t *read)
{
    if (strcmp(visit->kind, contract_kind.name) == 0)
        list_shares(request->rules, visit, read);
    else if (visit->has_read || strcmp(visit->name, AUDIT_TABLE) == 0)
        json_array_append_new(read, json_string(visit->name));
}

int models_query(void *hub, const struct document *model, const char *sql, struct buffer *result,
                 json_t *read, struct error *err)
{
    const struct api_route route = {"FIT", "/v1/models/{name}", .action = ACTION_QUERY,
                                    .about = ABOUT_TABLES};
    struct request request = {
        .hub = hub, .route = &route, .name = memory_copy_text(model->name), .caller = model->owner};
    buffer_append_text(&request.body, "{\"sql\":");
    text_append_json_string(&request.body, slice_of(sql));
    buffer_append_byte(&request.body, '}');
    int outcome = gate_enter(&request, err) < 0 ? -1 : sql_post(&request, err);
    for (struct visit *visit = map_first(&request.visits); visit; visit = map_next(visit)) {
        list_read(&request, visit, read);
        /* Another party's trail is not told what this one's models are called. */
        if (visit->owner == model->owner)
            json_object_set_new(visit->detail, "model", json_string(model->name));
    }
    outcome = gate_leave(&request, outcome, err);
    if (outcome == 0)
        buffer_append_slice(result, buffer_slice(&request.reply));
    request_free(&request);
    return outcome;
}
