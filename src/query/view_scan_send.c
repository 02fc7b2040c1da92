#include "access/pseudonyms.h"
#include "lake/condition.h"
#include "query/view_scan.h"

struct sending {
    const struct scene *scene;
    struct slice condition;
    int64_t from, until;
    struct buffer devices; /* as in struct sight_request */
    struct buffer frame;
};

/* Tries every device that the view knows of, so that how long it takes tells nothing of a name. */
static void unmask_devices(const struct view *view, const struct selection *selection,
                           struct buffer *devices)
{
    struct pseudonyms pseudonyms = {view->key, .kept_max = SIGHT_DEVICES_MAX};
    const void *listed = map_first(&view->devices);
    size_t count =
        view->names_devices ? map_count(&view->devices) : grants_device_count(view->grants);
    for (size_t i = 0; i < count; i++) {
        struct slice name = listed ? map_key(listed) : grants_device_name(view->grants, i);
        if (selection_has_device(selection, pseudonyms_get(&pseudonyms, name)) &&
            view_may_show_device(view, name))
            buffer_append_sized(devices, name);
        listed = listed ? map_next(listed) : NULL;
    }
    pseudonyms_free(&pseudonyms);
}

/* Turns the devices that the query asks for into real names, where they can be known. Returns false
 * if the view shows none of them. */
static bool find_devices(const struct view *view, const struct selection *selection,
                         struct buffer *devices)
{
    if (!selection->names_devices || selection->device_count > SIGHT_DEVICES_MAX ||
        (view->key && !view->names_devices && !view->grants))
        return true;
    if (view->key)
        unmask_devices(view, selection, devices);
    for (size_t i = 0; !view->key && i < selection->device_count; i++)
        if (view_may_show_device(view, selection->devices[i]))
            buffer_append_sized(devices, selection->devices[i]);
    return devices->length > 0;
}

static bool may_hold_devices(const struct sending *sending, const struct lake_file *file)
{
    struct reader devices = {.rest = buffer_slice(&sending->devices)};
    while (reader_has_more(&devices))
        if (lake_file_may_hold_device(file, reader_sized(&devices)))
            return true;
    return sending->devices.length == 0;
}

/* Bounds that hidden rows have had a part in are not used, for a caller could find them by timing
 * queries. Those of real names say nothing of pseudonyms. */
static bool may_meet_condition(const struct sending *sending, const struct lake_file *file)
{
    bool is_all_shown = scene_shows_all_of(sending->scene, file);
    struct lake_file seen = {.bounds = memory_new(file->bounds_count, sizeof *seen.bounds),
                             .bounds_count = file->bounds_count};
    for (size_t i = 0; i < file->bounds_count; i++) {
        const char *column = file->bounds[i].column;
        bool is_disguised = sending->scene->view->key && strcmp(column, "device") == 0;
        seen.bounds[i] = file->bounds[i];
        seen.bounds[i].known &= strcmp(column, "ts") == 0 || (is_all_shown && !is_disguised);
    }
    bool may = condition_may_hold(sending->condition, &seen);
    free(seen.bounds);
    return may;
}

/* For buckets the worker picks among them by time, as a delta can take it further back. */
static void write_files(struct sending *sending, const struct lake_snapshot *snapshot)
{
    struct buffer files = {0};
    for (size_t i = 0; i < snapshot->file_count; i++)
        if (may_hold_devices(sending, snapshot->files[i]) &&
            (sending->scene->tier != TIER_RAW || may_meet_condition(sending, snapshot->files[i])))
            channel_write_file(&files, snapshot->files[i]);
    buffer_append_sized(&sending->frame, slice_of(snapshot->folder ? snapshot->folder : ""));
    buffer_append_sized(&sending->frame, buffer_slice(&files));
    buffer_free(&files);
}

static void write_scene(struct sending *sending, const size_t *columns, size_t column_count)
{
    const struct scene *scene = sending->scene;
    struct buffer *frame = &sending->frame;
    buffer_append_sized(frame, slice_of(scene->view->description));
    buffer_append_sized(frame, scene->view->grants ? grants_pack(scene->view->grants) : SLICE(""));
    buffer_append_byte(frame, scene->tier);
    buffer_append(frame, &scene->limits, sizeof scene->limits);
    buffer_append_varint(frame, (uint64_t)sending->from);
    buffer_append_varint(frame, (uint64_t)sending->until);
    buffer_append_sized(frame, buffer_slice(&sending->devices));
    for (size_t i = 0; i < column_count; i++)
        buffer_append_varint(frame, columns[i]);
    channel_write_schema(frame, scene->readings.schema);
    write_files(sending, &scene->readings);
    write_files(sending, &scene->stored);
}

/* `wanted` is NULL for all columns. */
static void write_batch(struct buffer *frame, const struct batch *batch, const bool *wanted)
{
    size_t *columns = memory_new(batch->column_count, sizeof *columns);
    for (size_t i = 0; i < batch->column_count; i++)
        columns[i] = !wanted || wanted[i] ? i : SIZE_MAX; /* which no batch has */
    buffer_append_varint(frame, batch->column_count);
    channel_write_rows(frame, batch, columns, batch->column_count);
    free(columns);
}

static int send_tail(struct sending *sending, struct channel *channel, const bool *wanted,
                     struct error *err)
{
    const struct scene *scene = sending->scene;
    bool *needed = sight_stream_columns(scene, wanted);
    bool is_raw = scene->tier == TIER_RAW;
    int result = 0;
    for (size_t i = 0; result == 0 && i < scene->readings.chunk_count; i++) {
        const struct lake_chunk *chunk = scene->readings.chunks[i];
        if (is_raw && (chunk->newest < MAX(sending->from, scene->limits.from) ||
                       chunk->oldest >= MIN(sending->until, scene->limits.until)))
            continue;
        sending->frame.length = 0;
        write_batch(&sending->frame, &chunk->batch, needed);
        write_batch(&sending->frame, is_raw ? &(struct batch){0} : &chunk->rises, needed);
        write_batch(&sending->frame, is_raw ? &(struct batch){0} : &chunk->repairs, NULL);
        result = channel_send(channel, FRAME_ROWS, buffer_slice(&sending->frame), err);
    }
    free(needed);
    return result;
}

int view_scan_send(struct channel *channel, const struct scene *scene, struct slice condition,
                   const size_t *columns, size_t column_count, struct error *err)
{
    struct selection selection = condition_select(condition);
    struct sending sending = {scene, condition, scene_clamp(selection.from),
                              .until = scene_clamp(selection.to) + 1};
    bool *wanted = memory_new(scene_schema(scene)->count, sizeof *wanted);
    for (size_t i = 0; i < column_count; i++)
        wanted[columns[i]] = true;
    int result = 0;
    if (scene->readings.schema && find_devices(scene->view, &selection, &sending.devices)) {
        write_scene(&sending, columns, column_count);
        result = channel_send(channel, FRAME_SCENE, buffer_slice(&sending.frame), err) < 0
                     ? -1
                     : send_tail(&sending, channel, wanted, err);
    }
    free(wanted);
    free(selection.devices);
    buffer_free(&sending.devices);
    buffer_free(&sending.frame);
    return result;
}
