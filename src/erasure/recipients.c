#include "erasure/recipients.h"

#include "access/party.h"
#include "base/clock.h"
#include "catalog/keys.h"
#include "contract/personal/binding.h"

static void add_devices(json_t *devices, const struct view *agreed, const struct view *shown,
                        const struct grants *readings)
{
    for (size_t i = 0; i < grants_device_count(readings); i++) {
        struct slice device = grants_device_name(readings, i);
        struct grant_list list = grants_device_list(readings, i);
        char room[VIEW_PSEUDONYM_SIZE];
        struct slice name = view_name_device(shown, device, room);
        for (size_t j = 0; view_may_show_device(agreed, device) && j < list.count; j++) {
            int64_t from = MAX(list.each[j].from, agreed->from);
            int64_t until = MIN(list.each[j].until, agreed->until);
            if (from >= until)
                continue;
            json_array_append_new(
                devices,
                json_pack("{ssss%so*so*}", "stream", agreed->stream_name, "device", name.data,
                          name.length, "from", from == INT64_MIN ? NULL : keys_from_time(from),
                          "until", until == NEVER ? NULL : keys_from_time(until)));
        }
    }
}

/* NULL if it can no longer be told under which names the contract showed them. */
static json_t *list_devices(const struct snapshot *snapshot, const struct footprint *footprint,
                            const struct contract *contract)
{
    json_t *devices = json_array();
    for (size_t i = 0; devices && i < contract->agreed->terms.stream_count; i++) {
        const struct view *agreed = contract->agreed->streams[i].view;
        struct error fault;
        struct view *shaped = binding_shape(snapshot, contract->key, contract->agreed, i, &fault);
        for (size_t j = 0; j < footprint->count; j++)
            if (footprint->parts[j].stream->id == agreed->stream)
                add_devices(devices, agreed, shaped ? shaped : agreed,
                            footprint->parts[j].readings);
        view_free(shaped);
        if (fault.code) {
            json_decref(devices);
            devices = NULL;
        }
    }
    return devices;
}

json_t *recipients_draft_notices(const struct snapshot *snapshot, const struct footprint *footprint,
                                 const json_t *readers)
{
    json_t *drafts = json_array();
    for (size_t i = 0; i < json_array_size(readers); i++) {
        const char *name = keys_get_text(json_array_get(readers, i), "contract");
        const char *reader = keys_get_text(json_array_get(readers, i), "party");
        const struct document *party = reader ? snapshot_find(snapshot, &party_kind, reader) : NULL;
        if (!name || !party)
            continue;
        const struct document *found = snapshot_find(snapshot, &contract_kind, name);
        const struct contract *contract = found ? found->spec : NULL;
        json_t *devices = contract && contract->agreed && contract->consumer == party->id
                              ? list_devices(snapshot, footprint, contract)
                              : NULL;
        json_array_append_new(drafts,
                              json_pack("{sIs{ssssso*}}", "party", (json_int_t)party->id, "notice",
                                        "type", "erased", "contract", name, "devices", devices));
    }
    return drafts;
}

int recipients_notify(struct courier *courier, const json_t *drafts, struct error *err)
{
    for (size_t i = 0; i < json_array_size(drafts); i++) {
        const json_t *draft = json_array_get(drafts, i);
        if (courier_add(courier, (uint64_t)json_integer_value(keys_get(draft, "party")),
                        keys_get(draft, "notice"), err) < 0)
            return -1;
    }
    return 0;
}
