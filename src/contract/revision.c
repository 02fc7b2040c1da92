#include "contract/revision.h"

#include "base/clock.h"
#include "base/memory.h"

static json_t *describe_fields(const struct stream_spec *spec)
{
    json_t *fields = json_array();
    for (const struct field *field = spec->fields; field < spec->fields + spec->field_count;
         field++)
        json_array_append_new(fields, json_pack("{sssssb}", "name", field->name, "type",
                                                column_type_names[field->type], "counter",
                                                field->is_counter));
    return fields;
}

static json_t *describe_view(const struct contract_revision *revision, size_t index,
                             const json_t *stored, const char *key)
{
    const struct contract_terms *terms = &revision->terms;
    const struct stream_spec *spec = revision->streams[index].spec;
    int64_t from = MIN(terms->history, json_integer_value(keys_get(revision->stored, "from")));
    json_t *view =
        json_pack("{sO*sssosO*ss*ssss*ss*}", "stream", keys_get(stored, "id"), "stream_name",
                  terms->streams[index], "fields", describe_fields(spec), "devices", terms->devices,
                  "where", terms->where, "resolution", tier_names[terms->resolution], "zone",
                  spec->zone_name, "key", terms->pseudonymises ? key : NULL);
    if (from != INT64_MIN)
        json_object_set_new(view, "from", json_integer(from));
    if (terms->until != NEVER)
        json_object_set_new(view, "until", json_integer(terms->until));
    return view;
}

static int parse_stream(struct contract_revision *revision, size_t index, const char *key,
                        struct error *err)
{
    const json_t *stored = json_array_get(keys_get(revision->stored, "streams"), index);
    struct covered_stream *covered = &revision->streams[index];
    covered->table = keys_get_text(stored, "table");
    covered->copy = keys_get(stored, "copy");
    covered->is_veiled = json_is_true(keys_get(stored, "veiled"));
    if (!covered->table || !covered->copy)
        return error_set(err, ERROR_INVALID, "a revision lacks its copy of a stream");
    if (!(covered->spec = stream_kind.parse(covered->copy, err)))
        return -1;
    covered->description = describe_view(revision, index, stored, key);
    covered->view = view_parse(covered->description, err);
    return covered->view ? 0 : -1;
}

struct contract_revision *revision_parse(json_t *stored, const char *key, struct error *err)
{
    struct contract_revision *revision = memory_new(1, sizeof *revision);
    *revision = (struct contract_revision){
        .stored = stored,
        .number = json_integer_value(keys_get(stored, "number")),
        .side = json_integer_value(keys_get(stored, "side")),
        .proposer = (uint64_t)json_integer_value(keys_get(stored, "proposer")),
        .proposer_name = keys_get_text(stored, "proposer_name"),
        .proposed_at = json_integer_value(keys_get(stored, "proposed_at")),
        .agreed_at = json_integer_value(keys_get(stored, "agreed_at")),
        .is_automatic = json_is_true(keys_get(stored, "automatic")),
        .added = keys_get(stored, "added"),
    };
    int result = terms_parse(&revision->terms, keys_get(stored, "terms"), err);
    revision->streams = memory_new(revision->terms.stream_count, sizeof *revision->streams);
    for (size_t i = 0; result == 0 && i < revision->terms.stream_count; i++)
        result = parse_stream(revision, i, key, err);
    if (result == 0)
        return revision;
    revision_free(revision);
    return NULL;
}

void revision_free(struct contract_revision *revision)
{
    if (!revision)
        return;
    for (size_t i = 0; i < revision->terms.stream_count; i++) {
        struct covered_stream *covered = &revision->streams[i];
        view_free(covered->view);
        json_decref(covered->description);
        if (covered->spec)
            stream_kind.free(covered->spec);
    }
    free(revision->streams);
    terms_free(&revision->terms);
    json_decref(revision->stored);
    free(revision);
}

bool revision_covers(const struct contract_revision *revision, uint64_t stream)
{
    for (size_t i = 0; revision && i < revision->terms.stream_count; i++)
        if (revision->streams[i].view->stream == stream)
            return true;
    return false;
}

json_t *revision_field_names(const struct contract_revision *revision)
{
    json_t *names = json_array();
    for (size_t i = 0; i < revision->terms.stream_count; i++) {
        const struct stream_spec *spec = revision->streams[i].spec;
        for (size_t j = 0; j < spec->field_count; j++)
            if (i == 0 || !keys_list_has(names, spec->fields[j].name))
                json_array_append_new(names, json_string(spec->fields[j].name));
    }
    return names;
}
