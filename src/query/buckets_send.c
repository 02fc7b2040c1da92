#include "base/clock.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "lake/condition.h"
#include "lake/rollup/fold.h"
#include "query/buckets.h"

#define FRAME_WEIGHT MIB
/* Up to this many devices are asked for by name. */
#define LISTED_MAX 256
#define BUCKET_SPAN_MAX (2 * DAY)

struct scan {
    struct channel *channel;
    const struct lake_snapshot *table;
    const struct rollup_layout *layout;
    struct selection selection;
    bool *wanted; /* by the layout's columns */
    struct buffer frame;
};

static int send_frame(struct scan *scan, enum frame_type type, struct error *err)
{
    int result = channel_send(scan->channel, type, buffer_slice(&scan->frame), err);
    scan->frame.length = 0;
    return result;
}

static bool may_hold(const struct selection *selection, const struct lake_file *file)
{
    bool has_device = !selection->names_devices;
    for (size_t i = 0; !has_device && i < selection->device_count; i++)
        has_device = lake_file_may_hold_device(file, selection->devices[i]);
    return has_device && file->newest >= selection->from && file->oldest <= selection->to;
}

/* None stands for all. */
static void write_devices(const struct selection *selection, struct buffer *frame)
{
    size_t count = selection->names_devices && selection->device_count <= LISTED_MAX
                       ? selection->device_count
                       : 0;
    buffer_append_varint(frame, count);
    for (size_t i = 0; i < count; i++)
        buffer_append_sized(frame, selection->devices[i]);
}

/* The folder and tier, the times, the devices, the stored columns, the scan's columns, and the
 * files. */
static int send_plan(struct scan *scan, const size_t *columns, size_t column_count,
                     struct error *err)
{
    struct buffer *frame = &scan->frame;
    buffer_append_sized(frame, slice_of(scan->table->folder));
    buffer_append_byte(frame, scan->table->tier);
    buffer_append_varint(frame, (uint64_t)scan->selection.from);
    buffer_append_varint(frame, (uint64_t)(scan->selection.to + 1));
    write_devices(&scan->selection, frame);
    channel_write_schema(frame, scan->layout->schema);
    for (size_t i = 0; i < column_count; i++)
        buffer_append_varint(frame, columns[i]);
    for (size_t i = 0; i < scan->table->file_count; i++)
        if (may_hold(&scan->selection, scan->table->files[i]))
            channel_write_file(frame, scan->table->files[i]);
    return send_frame(scan, FRAME_BUCKETS, err);
}

/* Leaves the rows that may count towards a wanted bucket, and sorts them. */
static void select_rows(const struct selection *selection, struct ordered_rows *rows,
                        bool are_readings)
{
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        int64_t time = order_integer(rows, READING_TS, i);
        if (time >= selection->from && time <= selection->to + BUCKET_SPAN_MAX &&
            selection_has_device(selection, order_device(rows, i)))
            rows->places[kept++] = rows->places[i];
    }
    rows->count = kept;
    order_sort(rows, are_readings);
}

/* Readings, with their `rises`, or else repairs. Takes the rows. */
static int send_folded(struct scan *scan, struct ordered_rows rows,
                       const struct batch *const *rises, struct error *err)
{
    select_rows(&scan->selection, &rows, rises != NULL);
    struct fold fold = {&rows, scan->table->tier, scan->table->recipe->zone,
                        .wanted = scan->wanted};
    size_t *columns = memory_new(scan->layout->schema->count, sizeof *columns);
    size_t count = scan->layout->schema->count;
    for (size_t i = 0; i < count; i++)
        columns[i] = scan->wanted[i] ? i : SIZE_MAX; /* which no batch has */
    struct batch buckets = {0};
    int result = 0;
    for (; result == 0 && fold.next < rows.count; batch_clear(&buckets)) {
        if (rises)
            fold_readings(&fold, scan->layout, rises, &buckets, FRAME_WEIGHT);
        else
            fold_buckets(&fold, scan->layout->schema, &buckets, FRAME_WEIGHT);
        channel_write_rows(&scan->frame, &buckets, columns, count);
        result = send_frame(scan, FRAME_ROWS, err);
    }
    batch_free(&buckets);
    free(columns);
    order_free(&rows);
    return result;
}

static int send_tail(struct scan *scan, struct error *err)
{
    const struct lake_snapshot *table = scan->table;
    const struct batch **rises = memory_new(table->chunk_count, sizeof(struct batch *));
    const struct batch **repairs = memory_new(table->chunk_count, sizeof(struct batch *));
    for (size_t i = 0; i < table->chunk_count; i++) {
        rises[i] = &table->chunks[i]->rises;
        repairs[i] = &table->chunks[i]->repairs;
    }
    int result = send_folded(scan, order_of_chunks(table->chunks, table->chunk_count), rises, err);
    if (result == 0)
        result = send_folded(scan, order_as_given(repairs, table->chunk_count), NULL, err);
    free(rises);
    free(repairs);
    return result;
}

int buckets_send(struct channel *channel, const struct lake_snapshot *table,
                 const struct rollup_layout *layout, struct slice condition, const size_t *columns,
                 size_t column_count, struct error *err)
{
    if (table->is_stale)
        return error_set(err, ERROR_INVALID, "\"%s\" is being made again: try again soon",
                         table->name);
    struct scan scan = {channel, table, layout, condition_select(condition),
                        .wanted = memory_new(layout->schema->count, sizeof(bool))};
    /* Only some of the rows of a bucket that is too old may be left. */
    int64_t from = MAX(scan.selection.from, recipe_cutoff(table->recipe, table->tier, clock_now()));
    scan.selection.from = MIN(MAX(from, TIMESTAMP_MIN - BUCKET_SPAN_MAX), TIMESTAMP_MAX);
    scan.selection.to = MAX(MIN(scan.selection.to, TIMESTAMP_MAX), TIMESTAMP_MIN);
    rollup_want(scan.wanted, BUCKET_N);
    for (size_t i = 0; i < column_count; i++)
        rollup_want(scan.wanted, columns[i]);
    int result = send_plan(&scan, columns, column_count, err) < 0 ? -1 : send_tail(&scan, err);
    free(scan.selection.devices);
    free(scan.wanted);
    buffer_free(&scan.frame);
    return result;
}
