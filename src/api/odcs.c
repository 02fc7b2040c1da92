#include "contract/odcs.h"

#include "api/routes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "catalog/notation.h"

static bool wants_json(const struct request *request)
{
    const char *accept = request_header(request, "Accept");
    const char *json = strcasestr(accept, "json");
    const char *yaml = strcasestr(accept, "yaml");
    return json && (!yaml || json < yaml);
}

int odcs_get(struct request *request, struct error *err)
{
    struct document *contract = request_document(request, &contract_kind, err);
    if (!contract)
        return -1;
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    char *origin = request_origin(request);
    json_t *described = odcs_describe(snapshot, contract, request->caller, origin, clock_now());
    free(origin);
    snapshot_release(snapshot);
    document_release(contract);
    if (wants_json(request)) {
        notation_write_portable_json(&request->reply, described);
        buffer_append_byte(&request->reply, '\n');
    } else {
        request->media_type = MEDIA_YAML;
        notation_write_portable_yaml(&request->reply, described);
    }
    json_decref(described);
    return 0;
}
