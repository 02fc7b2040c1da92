#include "network/indicators/topology.h"

#include "base/memory.h"
#include "catalog/keys.h"

/* Both are objects, by which repeats are found. */
struct chart {
    json_t *hubs, *links;
    size_t nameless;
};

/* Returns the id, which lives as long as the chart. What has none is given one. */
static const char *add_hub(struct chart *chart, const char *id, const char *name, const char *kind,
                           bool has_answered)
{
    char *key = id ? memory_copy_text(id) : memory_printf("other%zu", ++chart->nameless);
    if (!keys_get(chart->hubs, key))
        json_object_set_new(chart->hubs, key,
                            json_pack("{ssss*sssb}", "id", key, "name", name, "kind", kind,
                                      "answered", has_answered));
    id = keys_get_text(keys_get(chart->hubs, key), "id");
    free(key);
    return id;
}

/* Its two ends can disagree for a moment, and then it does not work yet, or any more. */
static void add_link(struct chart *chart, const char *near, const json_t *link)
{
    const char *id = keys_get_text(link, "hub");
    const char *kind = json_is_true(keys_get(link, "broker")) ? "broker" : id ? "weir" : "unknown";
    const char *far = add_hub(chart, id, keys_get_text(link, "hub_name"), kind, false);
    bool is_own = json_is_true(keys_get(link, "own"));
    json_t *edge = json_pack("{ss*ssss}", "name", keys_get_text(link, "name"), "from",
                             is_own ? near : far, "to", is_own ? far : near);
    char *key = keys_to_text(edge);
    bool is_connected = json_is_true(keys_get(link, "connected")) &&
                        !json_is_false(keys_get(keys_get(chart->links, key), "connected"));
    json_object_set_new(edge, "connected", json_boolean(is_connected));
    json_object_set_new(chart->links, key, edge);
    free(key);
}

/* Takes the object. */
static json_t *list_values(json_t *object)
{
    json_t *list = json_array();
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        json_array_append(list, json_object_iter_value(at));
    json_decref(object);
    return list;
}

json_t *topology_of(const json_t *survey)
{
    struct chart chart = {json_object(), json_object(), 0};
    const json_t *hubs = keys_get(survey, "hubs");
    const char **ids = memory_new(json_array_size(hubs), sizeof *ids);
    for (size_t i = 0; i < json_array_size(hubs); i++) {
        const json_t *hub = json_array_get(hubs, i);
        ids[i] =
            add_hub(&chart, keys_get_text(hub, "id"), keys_get_text(hub, "name"), "weir", true);
    }
    for (size_t i = 0; i < json_array_size(hubs); i++) {
        const json_t *links = keys_get(json_array_get(hubs, i), "links");
        for (size_t j = 0; j < json_array_size(links); j++)
            add_link(&chart, ids[i], json_array_get(links, j));
    }
    free(ids);
    return json_pack("{sbsIsoso}", "complete", json_is_true(keys_get(survey, "complete")),
                     "unreachable", json_integer_value(keys_get(survey, "unreachable")), "hubs",
                     list_values(chart.hubs), "links", list_values(chart.links));
}
