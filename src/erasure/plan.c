#include "erasure/plan.h"

#include "base/memory.h"
#include "catalog/keys.h"
#include "refine/stream.h"

static json_t *list_readings(const struct grants *readings)
{
    json_t *list = json_array();
    for (size_t i = 0; i < grants_device_count(readings); i++) {
        struct slice device = grants_device_name(readings, i);
        struct grant_list times = grants_device_list(readings, i);
        for (size_t j = 0; j < times.count; j++)
            json_array_append_new(list, json_pack("[s%II]", device.data, device.length,
                                                  times.each[j].from, times.each[j].until));
    }
    return list;
}

json_t *plan_from_footprint(const struct footprint *footprint)
{
    json_t *plan = json_array();
    for (size_t i = 0; i < footprint->count; i++) {
        const struct document *stream = footprint->parts[i].stream;
        json_array_append_new(plan,
                              json_pack("{sssIsIsbssso}", "stream", stream->name, "id",
                                        (json_int_t)stream->id, "owner", (json_int_t)stream->owner,
                                        "automatic", stream->automatic, "body", stream->body,
                                        "readings", list_readings(footprint->parts[i].readings)));
    }
    return plan;
}

static struct grants *parse_readings(const json_t *list)
{
    struct grants_draft draft = {0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const json_t *device = json_array_get(item, 0);
        grants_draft_add(&draft,
                         (struct slice){json_string_value(device), json_string_length(device)},
                         (struct grant){.from = json_integer_value(json_array_get(item, 1)),
                                        .until = json_integer_value(json_array_get(item, 2))});
    }
    return grants_make(&draft);
}

static struct document *find_stream(const json_t *part, const struct snapshot *snapshot,
                                    struct error *err)
{
    const char *name = keys_get_text(part, "stream");
    uint64_t id = (uint64_t)json_integer_value(keys_get(part, "id"));
    const struct document *found = snapshot_find(snapshot, &stream_kind, name);
    if (found && found->id == id)
        return document_retain(found);
    json_t *body = json_loads(keys_get_text(part, "body"), 0, NULL);
    struct document *stream = document_new(
        &stream_kind, name, (uint64_t)json_integer_value(keys_get(part, "owner")), body, err);
    json_decref(body);
    if (stream) {
        stream->id = id;
        stream->automatic = json_is_true(keys_get(part, "automatic"));
    }
    return stream;
}

int plan_to_footprint(const json_t *plan, const struct snapshot *snapshot,
                      struct footprint *footprint, struct error *err)
{
    *footprint =
        (struct footprint){.parts = memory_new(json_array_size(plan), sizeof *footprint->parts)};
    for (size_t i = 0; i < json_array_size(plan); i++) {
        const json_t *part = json_array_get(plan, i);
        struct document *stream = find_stream(part, snapshot, err);
        if (!stream)
            return -1;
        footprint->parts[footprint->count++] =
            (struct footprint_part){stream, parse_readings(keys_get(part, "readings"))};
    }
    return 0;
}
