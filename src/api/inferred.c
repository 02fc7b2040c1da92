#include "api/inferred.h"

#include "catalog/keys.h"
#include "refine/stream.h"

#define MARK "inferred"

static json_t *inferred_fields(struct hub *hub, const struct document *stream)
{
    const struct stream_spec *spec = stream ? stream->spec : NULL;
    json_t *fields = json_object();
    struct lake_snapshot table;
    if (!spec || !spec->infers_fields ||
        !lake_snapshot(hub->lake, stream->name, stream->id, &table))
        return fields;
    for (size_t i = READING_FIRST_FIELD; i < table.schema->count; i++) {
        const struct column *column = &table.schema->columns[i];
        if (stream_spec_infers(spec, table.schema, i))
            json_object_set_new(fields, column->name,
                                json_pack("{sssssb}", "type", column_type_names[column->type],
                                          "from", column->source, MARK, true));
    }
    lake_snapshot_free(&table);
    return fields;
}

void inferred_show(struct hub *hub, const struct document *stream, json_t *body)
{
    json_t *fields = inferred_fields(hub, stream);
    if (json_object_size(fields) > 0 || stream->automatic) {
        json_object_set_new(body, "infer", json_true());
        if (!keys_get(body, "fields"))
            json_object_set_new(body, "fields", json_object());
        json_object_update(keys_get(body, "fields"), fields);
    }
    json_decref(fields);
}

static bool states_infer(const struct document *stream)
{
    json_t *body = json_loads(stream->body, 0, NULL);
    bool is_stated = keys_get(body, "infer") != NULL;
    json_decref(body);
    return is_stated;
}

bool inferred_take_out(struct hub *hub, const struct document *before, json_t *body)
{
    bool infers = json_is_true(keys_get(body, "infer"));
    json_t *shown = inferred_fields(hub, infers ? before : NULL);
    json_t *fields = keys_get(body, "fields");
    const char *name = NULL;
    json_t *field = NULL;
    void *next = NULL;
    json_object_foreach_safe(fields, next, name, field)
    {
        if (json_equal(field, json_object_get(shown, name)))
            json_object_del(fields, name);
        else
            json_object_del(field, MARK);
    }
    json_decref(shown);
    if (!infers || !before || !json_is_object(fields) || json_object_size(fields) > 0)
        return false;
    json_object_del(body, "fields");
    if (!states_infer(before))
        json_object_del(body, "infer");
    return true;
}
