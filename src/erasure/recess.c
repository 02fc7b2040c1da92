#include "erasure/recess.h"

#include "base/memory.h"
#include "compute/engine/engine.h"
#include "compute/model/fitter.h"
#include "lake/replay.h"
#include "refine/stream.h"

/* Where the computation that writes a part's stream stands. */
struct foothold {
    struct place place;
    uint64_t doomed; /* rows of that record, before the place, that are about to go */
};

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
    recess->footholds = memory_new(footprint->count, sizeof *recess->footholds);
    while (engine && recess->suspended < footprint->count) {
        const char *name = footprint->parts[recess->suspended].stream->name;
        if (engine_suspend(engine, name, err) < 0 ||
            engine_find_place(engine, name, &recess->footholds[recess->suspended++].place, err) < 0)
            return -1;
    }
    return 0;
}

/* Ranks go through the record again if the stream is behind two of the inputs. */
static uint64_t count_doomed(const struct replay_rows *rows, struct place place,
                             const struct grants *readings)
{
    size_t count = 0;
    while (count < rows->count && rows->entries[count].position == place.position)
        count++;
    uint64_t doomed = 0;
    for (uint64_t i = 0; count > 0 && i < place.rank; i++) {
        const struct sequence_entry *entry = &rows->entries[i % count];
        struct slice device = batch_text(entry->batch, READING_DEVICE, entry->row);
        int64_t ts = batch_cell(entry->batch, READING_TS, entry->row).integer;
        doomed += grant_at(grants_find(readings, device), ts) != NULL;
    }
    return doomed;
}

static int survey(struct lake *lake, const struct footprint_part *part, struct foothold *foothold,
                  struct error *err)
{
    log_position position = foothold->place.position;
    struct lake_snapshot table = {0};
    if (!lake_snapshot_from(lake, part->stream->name, part->stream->id, position, &table))
        return 0;
    struct lake_replay *replay = lake_replay_new(lake);
    struct replay_request request = {&table, position, LOG_AFTER(position), .devices = SLICE("")};
    struct replay_rows rows;
    int result = lake_replay_next(replay, &request, &rows, err);
    if (result == 0)
        foothold->doomed = count_doomed(&rows, foothold->place, part->readings);
    lake_replay_free(replay);
    lake_snapshot_free(&table);
    return result;
}

int recess_count_passed(struct recess *recess, const struct footprint_part *part, struct error *err)
{
    for (size_t i = 0; i < recess->suspended; i++)
        if (recess->footholds[i].place.rank > 0 &&
            survey(recess->hub->lake, part, &recess->footholds[i], err) < 0)
            return -1;
    return 0;
}

int recess_step_back(struct recess *recess, struct error *err)
{
    for (size_t i = 0; i < recess->suspended; i++) {
        struct foothold *foothold = &recess->footholds[i];
        if (foothold->doomed == 0)
            continue;
        if (engine_lower_rank(recess->hub->engine, recess->footprint->parts[i].stream->name,
                              foothold->place, foothold->doomed, err) < 0)
            return -1;
        *foothold = (struct foothold){0};
    }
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
    free(recess->footholds);
    recess->footholds = NULL;
}
