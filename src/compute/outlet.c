#include "compute/outlet.h"

#include "access/share.h"
#include "contract/personal/descent.h"
#include "refine/stream.h"

/* A stream that was declared for it, to give it fields or an offer, is as good as a new one. */
static bool may_write(const struct document *writer, const struct document *stream)
{
    return stream->owner == writer->owner && !stream->automatic && !stream_filter(stream);
}

static bool has_rival(const struct snapshot *snapshot, const struct document *writer)
{
    for (size_t i = 0; i < snapshot->shelf_count; i++) {
        const struct kind *kind = snapshot->shelves[i].kind;
        if (kind->has_outlet && kind != writer->kind && snapshot_find(snapshot, kind, writer->name))
            return true;
    }
    return false;
}

const struct document *outlet_find_steady(const struct snapshot *snapshot, const char *name)
{
    const struct document *found = NULL;
    for (size_t i = 0; !found && i < snapshot->shelf_count; i++)
        if (snapshot->shelves[i].kind->writes_changes)
            found = snapshot_find(snapshot, snapshot->shelves[i].kind, name);
    return found;
}

int outlet_check_name(const struct snapshot *snapshot, const struct document *writer,
                      const struct document *stream, struct error *err)
{
    if (stream_check_unreserved(writer->name, err) < 0)
        return -1;
    if (has_rival(snapshot, writer) || (stream && !may_write(writer, stream)) ||
        snapshot_find(snapshot, &share_kind, writer->name))
        return error_set(err, ERROR_CONFLICT, "the name is taken: choose another");
    return 0;
}

int outlet_check_unused(const struct snapshot *snapshot, struct lake *lake,
                        const struct document *stream, struct error *err)
{
    if (!stream || descent_is_computed(snapshot, stream->id))
        return 0;
    struct lake_snapshot table = {0};
    bool has_rows =
        lake_snapshot(lake, stream->name, stream->id, &table) && lake_snapshot_rows(&table) > 0;
    lake_snapshot_free(&table);
    return has_rows ? error_set(err, ERROR_CONFLICT,
                                "the stream of that name has readings that were not computed: "
                                "choose another name")
                    : 0;
}

static int make(struct change *change, const struct document *writer, const json_t *fields,
                struct error *err)
{
    json_t *body = fields ? json_pack("{sosb}", "fields", json_deep_copy(fields), "infer", true)
                          : json_object();
    return change_write(change, &stream_kind, writer->name, writer->owner, body, err);
}

int outlet_keep(struct change *change, const struct snapshot *before, const struct document *writer,
                const json_t *fields, struct error *err)
{
    const struct document *stream =
        snapshot_find(change_snapshot(change), &stream_kind, writer->name);
    if (stream && may_write(writer, stream))
        return 0;
    if (!snapshot_find(before, &stream_kind, writer->name))
        return make(change, writer, fields, err);
    return error_set(err, ERROR_CONFLICT,
                     "the %s of that name writes the stream, which can have no topic and cannot "
                     "go: delete the %s first",
                     writer->kind->name, writer->kind->name);
}
