#include "contract/odcs.h"

#include "api/routes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "catalog/notation.h"

#include <microhttpd.h>

#define MEDIA_YAML "application/yaml"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._:[]"

/* The hub's URL as the caller reached it, for free(); or NULL. */
static char *origin_of(const struct request *request)
{
    const char *host = request_header(request, "Host");
    if (!*host || host[strspn(host, HOST_CHARACTERS)])
        return NULL;
    bool is_secure = MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_PROTOCOL);
    return memory_printf("%s://%s", is_secure ? "https" : "http", host);
}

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
    char *origin = origin_of(request);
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
