#include "erasure/recess.h"

#include "compute/engine/engine.h"
#include "compute/model/fitter.h"
#include "refine/stream.h"

static bool has_outputs(const struct recess *recess)
{
    struct snapshot *snapshot = catalog_snapshot(recess->hub->catalog);
    bool found = false;
    for (size_t i = 0; !found && i < recess->footprint->count; i++)
        found = computation_find(snapshot, recess->footprint->parts[i].stream->name) != NULL;
    snapshot_release(snapshot);
    return found;
}

void recess_prepare(const struct recess *recess)
{
    if (recess->hub->engine && has_outputs(recess))
        engine_settle(recess->hub->engine, NULL);
}

int recess_begin(struct recess *recess, struct error *err)
{
    const struct footprint *footprint = recess->footprint;
    struct engine *engine = recess->hub->engine;
    for (; engine && recess->suspended < footprint->count; recess->suspended++)
        if (engine_suspend(engine, footprint->parts[recess->suspended].stream->name, err) < 0)
            return -1;
    return 0;
}

/* If it has been deleted, its name may now be another's. */
static bool still_exists(struct catalog *catalog, const struct document *stream)
{
    struct snapshot *snapshot = catalog_snapshot(catalog);
    const struct document *found = snapshot_find(snapshot, &stream_kind, stream->name);
    bool exists = found && found->id == stream->id;
    snapshot_release(snapshot);
    return exists;
}

/* Also of a device that has another tenant by now, for nothing tells what its state still holds. */
static int forget_states(const struct eraser_options *hub, const struct footprint_part *part,
                         struct error *err)
{
    if (!hub->engine || !still_exists(hub->catalog, part->stream))
        return 0;
    for (size_t i = 0; i < grants_device_count(part->readings); i++)
        if (engine_forget(hub->engine, part->stream->name, grants_device_name(part->readings, i),
                          err) < 0)
            return -1;
    return 0;
}

int recess_forget(const struct recess *recess, struct error *err)
{
    const struct eraser_options *hub = recess->hub;
    for (size_t i = 0; i < recess->footprint->count; i++) {
        const struct footprint_part *part = &recess->footprint->parts[i];
        if (forget_states(hub, part, err) < 0 ||
            (hub->fitter && fitter_forget(hub->fitter, part->stream, err) < 0))
            return -1;
    }
    return 0;
}

void recess_end(struct recess *recess)
{
    while (recess->suspended > 0)
        engine_resume(recess->hub->engine,
                      recess->footprint->parts[--recess->suspended].stream->name);
}
