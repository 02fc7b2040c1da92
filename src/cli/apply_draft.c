#include "cli/apply_draft.h"

#include "catalog/keys.h"
#include "compute/computation.h"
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

/* Each is a name, or a list of them. */
static bool have_name_in_common(const json_t *these, const json_t *those)
{
    if (!json_is_array(these) && !json_is_array(those))
        return json_equal(these, those);
    const json_t *list = json_is_array(these) ? these : those;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (have_name_in_common(json_array_get(list, i), list == these ? those : these))
            return true;
    return false;
}

static bool is_of_program(const json_t *rule, const json_t *compiled, const json_t *file)
{
    const json_t *input = keys_get(rule, "input");
    for (size_t i = 0; i < json_array_size(compiled); i++) {
        const json_t *entry = json_array_get(compiled, i);
        const json_t *document = keys_get(entry, "document");
        if (json_equal(keys_get(entry, "file"), file) &&
            (have_name_in_common(input, keys_get(document, "input")) ||
             have_name_in_common(input, keys_get(document, "name"))))
            return true;
    }
    return false;
}

static int check_rule(struct remote *remote, const json_t *compiled, const json_t *entry,
                      struct error *err)
{
    const char *name = keys_get_text(keys_get(entry, "document"), "name");
    struct call call = {.method = "GET", .path = {rule_kind.plural, name}};
    json_t *present = remote_call_json(remote, &call, err);
    if (!present)
        return err->code == ERROR_NOT_FOUND ? 0 : -1;
    bool is_own = is_of_program(present, compiled, keys_get(entry, "file"));
    json_decref(present);
    return is_own ? 0
                  : error_set(err, ERROR_CONFLICT,
                              "%s: the rule \"%s\" reads other streams: rename the complex event, "
                              "or delete that rule",
                              keys_get_text(entry, "file"), name);
}

int apply_draft_check_rules(struct remote *remote, const json_t *compiled, struct error *err)
{
    for (size_t i = 0; i < json_array_size(compiled); i++) {
        const json_t *entry = json_array_get(compiled, i);
        const char *kind = keys_get_text(keys_get(entry, "document"), "kind");
        if (strcmp(kind, rule_kind.name) == 0 && check_rule(remote, compiled, entry, err) < 0)
            return -1;
    }
    return 0;
}
