#include "contract/personal/tenancies.h"

#include "access/party.h"
#include "catalog/keys.h"
#include "refine/stream.h"

uint64_t tenancies_owner(const struct snapshot *snapshot, const json_t *body)
{
    const char *name = keys_get_text(json_array_get(keys_get(body, "devices"), 0), "stream");
    const struct document *stream = name ? snapshot_find(snapshot, &stream_kind, name) : NULL;
    return stream ? stream->owner : 0;
}

const struct document *tenancies_stream(const struct snapshot *snapshot,
                                        const struct document *subject,
                                        const struct tenancy *tenancy)
{
    const struct document *stream = snapshot_find(snapshot, &stream_kind, tenancy->stream);
    return stream && stream->owner == subject->owner ? stream : NULL;
}

int tenancies_check(const struct snapshot *snapshot, const struct document *subject,
                    struct error *err)
{
    const struct subject_spec *spec = subject_spec(subject);
    for (size_t i = 0; i < spec->count; i++) {
        if (tenancies_stream(snapshot, subject, &spec->tenancies[i]))
            continue;
        const struct document *owner = snapshot_find_id(snapshot, &party_kind, subject->owner);
        return error_set(err, ERROR_INVALID,
                         "its owner, \"%s\", has no stream \"%s\": apply the stream first",
                         owner ? owner->name : "", spec->tenancies[i].stream);
    }
    return 0;
}
