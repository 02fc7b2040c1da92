#include "compute/model/provenance.h"

#include "access/share.h"
#include "contract/origin.h"
#include "contract/personal/descent.h"
#include "contract/personal/footprint.h"

/* Whether its readings came under a contract. */
static bool is_contracted(const struct snapshot *snapshot, const struct document *stream)
{
    (void)snapshot;
    return ((const struct stream_spec *)stream->spec)->origin != NULL;
}

/* NULL if there is no such table. */
static json_t *describe(const struct snapshot *snapshot, const char *name)
{
    const struct document *share = snapshot_find(snapshot, &share_kind, name);
    const struct view *view = share ? ((const struct share *)share->spec)->view : NULL;
    const struct document *stream =
        snapshot_find(snapshot, &stream_kind, view ? view->stream_name : name);
    if (!stream)
        return NULL;
    return json_pack("{sssIsIsbsb}", "name", name, "id", (json_int_t)(view ? share : stream)->id,
                     "stream", (json_int_t)stream->id, "personal",
                     stream_is_personal(stream) || footprint_is_inherited(snapshot, stream),
                     "contracted", view || is_contracted(snapshot, stream));
}

static int check_derivation(const struct snapshot *snapshot, const char *name, struct error *err)
{
    const struct document *document = snapshot_find(snapshot, &share_kind, name);
    const struct share *share = document ? document->spec : NULL;
    const char *stream = share && share->view ? share->view->stream_name : name;
    if (origin_check_deriving(snapshot, snapshot_find(snapshot, &stream_kind, stream), err) < 0)
        return -1;
    if (!share)
        return 0;
    const struct document *found = snapshot_find(snapshot, &contract_kind, share->contract);
    const struct contract *contract = found ? found->spec : NULL;
    if (contract && contract->agreed && contract->agreed->terms.allows_derivation)
        return 0;
    return error_set(err, ERROR_FORBIDDEN,
                     "the contract \"%s\" does not allow derivation: ask its provider to amend "
                     "\"rights\"",
                     share->contract);
}

json_t *provenance_trace(const struct snapshot *snapshot, const json_t *names, struct error *err)
{
    json_t *tables = json_array();
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        int result = check_derivation(snapshot, name, err);
        if (result == 0 && json_array_append_new(tables, describe(snapshot, name)) < 0)
            result = error_set(err, ERROR_CONFLICT,
                               "a model learns only from streams and contracts, and \"%s\" is "
                               "neither",
                               name);
        if (result < 0) {
            json_decref(tables);
            return NULL;
        }
    }
    return tables;
}

bool provenance_holds(const struct snapshot *snapshot, const json_t *tables)
{
    bool holds = true;
    for (size_t i = 0; holds && i < json_array_size(tables); i++) {
        const json_t *then = json_array_get(tables, i);
        const char *name = keys_get_text(then, "name");
        json_t *now = name ? describe(snapshot, name) : NULL;
        holds = json_equal(then, now) && check_derivation(snapshot, name, &(struct error){0}) == 0;
        json_decref(now);
    }
    return holds;
}

bool provenance_has_stream(const json_t *tables, uint64_t stream)
{
    for (size_t i = 0; i < json_array_size(tables); i++)
        if ((uint64_t)json_integer_value(keys_get(json_array_get(tables, i), "stream")) == stream)
            return true;
    return false;
}

const char *provenance_personal(const json_t *tables)
{
    for (size_t i = 0; i < json_array_size(tables); i++)
        if (json_is_true(keys_get(json_array_get(tables, i), "personal")))
            return keys_get_text(json_array_get(tables, i), "name");
    return NULL;
}

static bool has_input(const struct computation *computation, const char *name)
{
    for (size_t i = 0; i < computation->input_count; i++)
        if (strcmp(computation->inputs[i], name) == 0)
            return true;
    return false;
}

int provenance_check_user(const json_t *tables, const struct computation *user, struct error *err)
{
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        const char *name = keys_get_text(table, "name");
        bool is_personal = json_is_true(keys_get(table, "personal"));
        if ((is_personal || json_is_true(keys_get(table, "contracted"))) && !has_input(user, name))
            return error_set(err, ERROR_FORBIDDEN,
                             "its query reads \"%s\", which is %s, so it serves only where that "
                             "is an \"input\"",
                             name, is_personal ? "personal" : "had under a contract");
    }
    return 0;
}
