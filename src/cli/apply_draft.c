#include "cli/apply_draft.h"

#include "catalog/keys.h"
#include "refine/stream.h"

int apply_draft_complete(struct remote *remote, json_t *draft, struct error *err)
{
    const char *name = keys_get_text(draft, "name");
    struct call call = {.method = "GET", .path = {stream_kind.plural, name}};
    json_t *present = remote_call_json(remote, &call, err);
    if (!present)
        return err->code == ERROR_NOT_FOUND ? 0 : -1;
    json_t *fields = keys_get(present, "fields");
    bool is_foreign = json_is_true(keys_get(keys_get(present, "status"), "automatic")) ||
                      (keys_get(present, "topic") && !keys_get(draft, "topic"));
    if (fields)
        json_object_update_recursive(fields, keys_get(draft, "fields"));
    json_object_del(present, "status");
    json_object_del(draft, "format"); /* its owner may have taken that away */
    json_object_update(draft, present);
    json_decref(present);
    if (!is_foreign)
        return 0;
    return error_set(err, ERROR_CONFLICT,
                     "the stream \"%s\" takes other readings: choose another name",
                     keys_get_text(draft, "name"));
}
