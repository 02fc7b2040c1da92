#include "contract/personal/askers.h"

static bool reaches_part(const struct view *view, const struct grants *readings)
{
    for (size_t i = 0; i < grants_device_count(readings); i++) {
        struct grant_list list = grants_device_list(readings, i);
        bool meets = false;
        for (size_t j = 0; j < list.count; j++)
            meets |= list.each[j].from < view->until && list.each[j].until > view->from;
        if (meets && view_may_show_device(view, grants_device_name(readings, i)))
            return true;
    }
    return false;
}

static bool reaches(const struct view *view, const struct footprint *footprint)
{
    for (size_t i = 0; i < footprint->count; i++)
        if (footprint->parts[i].stream->id == view->stream)
            return reaches_part(view, footprint->parts[i].readings);
    return false;
}

bool askers_reach(const struct contract_revision *revision, const struct footprint *footprint)
{
    for (size_t i = 0; i < revision->terms.stream_count; i++)
        if (reaches(revision->streams[i].view, footprint))
            return true;
    return false;
}

json_t *askers_by_purpose(const struct snapshot *snapshot, const struct document *subject,
                          int64_t now)
{
    struct footprint footprint = footprint_of_subject(snapshot, subject);
    const struct shelf *contracts = snapshot_shelf(snapshot, &contract_kind);
    json_t *askers = json_object();
    for (size_t i = 0; i < contracts->count; i++) {
        const struct contract *contract = contracts->documents[i]->spec;
        const char *purpose =
            contract_is_live(contract, now) ? contract->agreed->terms.purpose : NULL;
        if (!purpose || !askers_reach(contract->agreed, &footprint))
            continue;
        if (!json_object_get(askers, purpose))
            json_object_set_new(askers, purpose, json_array());
        json_array_append_new(json_object_get(askers, purpose),
                              json_pack("{ssss}", "contract", contracts->documents[i]->name,
                                        "consumer", contract->consumer_name));
    }
    footprint_free(&footprint);
    return askers;
}
