#include "base/report.h"
#include "query/view_scan.h"

struct view_scan {
    struct lake_reader *reader;
    struct view *view; /* NULL after a failure to parse it */
    struct error failure;
    struct scene scene;
    size_t chunk_capacity;
    bool *wanted;
    struct buffer devices;
    struct sight_request request;
    struct skim *skim; /* once the tail has come */
};

static void read_files(struct reader *frame, struct lake_snapshot *snapshot)
{
    size_t capacity = 0;
    snapshot->folder = slice_copy(reader_sized(frame));
    for (struct reader files = {.rest = reader_sized(frame)}; reader_has_more(&files);)
        ARRAY_PUSH(snapshot->files, snapshot->file_count, capacity, channel_read_file(&files));
}

struct view_scan *view_scan_open(struct reader *frame, struct lake_reader *reader,
                                 struct stash *stash, size_t *columns, size_t column_count)
{
    struct view_scan *scan = memory_new(1, sizeof *scan);
    scan->reader = reader;
    scan->request.stash = stash;
    struct slice text = reader_sized(frame);
    json_t *description = json_loadb(text.data, text.length, 0, NULL);
    scan->view = view_parse(description, &scan->failure);
    json_decref(description);
    if (!scan->view)
        return scan;
    struct slice packed = reader_sized(frame);
    struct grants *grants = packed.length > 0 ? grants_unpack(packed) : NULL;
    if (grants)
        view_grant(scan->view, grants);
    grants_release(grants);

    struct scene *scene = &scan->scene;
    scene_make(scene, scan->view, reader_byte(frame));
    reader_copy(frame, &scene->limits, sizeof scene->limits);
    scan->request.from = (int64_t)reader_varint(frame);
    scan->request.until = (int64_t)reader_varint(frame);
    buffer_append_slice(&scan->devices, reader_sized(frame));
    scan->request.devices = buffer_slice(&scan->devices);
    scan->request.wanted = scan->wanted = memory_new(scene_schema(scene)->count, sizeof(bool));
    for (size_t i = 0; i < column_count; i++)
        scan->wanted[columns[i] = reader_varint(frame)] = true;
    scene->readings.schema = channel_read_schema(frame);
    scene->readings.schema->holds_readings = true;
    read_files(frame, &scene->readings);
    read_files(frame, &scene->stored);
    return scan;
}

void view_scan_free(struct view_scan *scan)
{
    if (!scan)
        return;
    skim_close(scan->skim);
    scene_free(&scan->scene);
    view_free(scan->view);
    free(scan->wanted);
    buffer_free(&scan->devices);
    free(scan);
}

void view_scan_add_tail(struct view_scan *scan, struct reader *frame)
{
    struct lake_snapshot *readings = &scan->scene.readings;
    struct lake_chunk *chunk = lake_chunk_new();
    struct batch *batches[] = {&chunk->batch, &chunk->rises, &chunk->repairs};
    for (size_t i = 0; i < COUNT_OF(batches); i++)
        channel_read_rows(frame, reader_varint(frame), batches[i]);
    ARRAY_PUSH(readings->chunks, readings->chunk_count, scan->chunk_capacity, chunk);
}

/* A skim takes a whole file at a time. With DuckDB's usual megabyte, its other threads would stand
 * idle while that is handed on. */
static int read_ahead(struct view_scan *scan, struct error *err)
{
    if (scan->scene.tier != TIER_RAW || scan->scene.readings.file_count < 2)
        return 0;
    return duck_execute(scan->reader->duck.connection, "SET streaming_buffer_size = '8MB'", err);
}

int view_scan_next(struct view_scan *scan, const struct batch **rows, struct error *err)
{
    if (scan->view && !scan->skim && read_ahead(scan, &scan->failure) == 0)
        scan->skim = skim_open(scan->reader, &scan->scene, &scan->request);
    int found = scan->skim ? skim_next(scan->skim, rows, &scan->failure) : -1;
    if (found >= 0)
        return found;
    if (strstr(scan->failure.message, DUCK_OUT_OF_MEMORY))
        return error_set(err, ERROR_TOO_LARGE, DUCK_OUT_OF_MEMORY);
    report(REPORT_WARNING, "cannot read a contract's table: %s", scan->failure.message);
    return error_set(err, ERROR_IO, "the table cannot be read: the hub's own output says why");
}
