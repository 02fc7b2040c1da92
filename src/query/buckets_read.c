#include "base/memory.h"
#include "lake/rollup/fold.h"
#include "lake/sweep.h"
#include "query/buckets.h"

#define SLICE_WEIGHT (32 * MIB)
#define PIECE_WEIGHT MIB

struct buckets {
    struct lake_reader *reader;
    struct lake_snapshot source; /* in the stored columns */
    size_t file_capacity, chunk_capacity;
    bool *wanted;
    struct map devices; /* none stands for all */
    struct buffer where;
    struct sweep sweep;
    struct ordered_rows sorted; /* the sweep's slice */
    struct fold fold;
};

static void read_devices(struct buckets *buckets, struct reader *frame)
{
    uint64_t count = reader_varint(frame);
    if (count > 0)
        buffer_printf(&buckets->where, "c%d IN (", BUCKET_DEVICE);
    for (; count > 0 && !frame->failed; count--) {
        struct slice device = reader_sized(frame);
        if (!map_find(&buckets->devices, device))
            map_add(&buckets->devices, device, 1);
        lake_write_text(&buckets->where, device);
        buffer_append_byte(&buckets->where, count > 1 ? ',' : ')');
    }
}

struct buckets *buckets_open(struct reader *frame, struct lake_reader *reader, size_t *columns,
                             size_t column_count)
{
    struct buckets *buckets = memory_new(1, sizeof *buckets);
    struct lake_snapshot *source = &buckets->source;
    buckets->reader = reader;
    source->folder = slice_copy(reader_sized(frame));
    source->tier = reader_byte(frame);
    int64_t from = (int64_t)reader_varint(frame);
    int64_t until = (int64_t)reader_varint(frame);
    read_devices(buckets, frame);
    source->schema = channel_read_schema(frame);
    buckets->wanted = memory_new(source->schema->count, sizeof *buckets->wanted);
    rollup_want(buckets->wanted, BUCKET_N);
    for (size_t i = 0; i < column_count; i++)
        rollup_want(buckets->wanted, columns[i] = reader_varint(frame));
    while (reader_has_more(frame))
        ARRAY_PUSH(source->files, source->file_count, buckets->file_capacity,
                   channel_read_file(frame));
    buckets->sweep = (struct sweep){.reader = buckets->reader,
                                    .source = source,
                                    .wanted_columns = buckets->wanted,
                                    .where = buffer_text(&buckets->where),
                                    .from = from,
                                    .until = until,
                                    .weight = SLICE_WEIGHT};
    return buckets;
}

void buckets_free(struct buckets *buckets)
{
    if (!buckets)
        return;
    order_free(&buckets->sorted);
    sweep_free(&buckets->sweep);
    lake_snapshot_free(&buckets->source);
    free(buckets->wanted);
    map_clear(&buckets->devices);
    buffer_free(&buckets->where);
    free(buckets);
}

size_t buckets_file_count(const struct buckets *buckets)
{
    return buckets->source.file_count;
}

void buckets_add_tail(struct buckets *buckets, struct reader *frame)
{
    struct lake_snapshot *source = &buckets->source;
    struct lake_chunk *chunk = lake_chunk_new();
    channel_read_rows(frame, source->schema->count, &chunk->batch);
    ARRAY_PUSH(source->chunks, source->chunk_count, buckets->chunk_capacity, chunk);
}

/* A file has each device's rows together. */
static void copy_wanted(const struct buckets *buckets, const struct batch *rows, struct batch *out)
{
    struct ordered_rows all = order_as_given(&rows, 1);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        end = order_end_of_device(&all, first);
        bool is_wanted = map_find(&buckets->devices, order_device(&all, first)) != NULL;
        for (size_t row = first; is_wanted && row < end; row++)
            batch_append_row(out, rows, row);
    }
    order_free(&all);
}

int buckets_use_cache(struct buckets *buckets, struct file_cache *cache, struct error *err)
{
    struct lake_snapshot *source = &buckets->source;
    int64_t weight = 0;
    for (size_t i = 0; i < source->file_count; i++)
        weight += source->files[i]->weight;
    if (source->tier != TIER_DAY || map_count(&buckets->devices) == 0 || weight > FILE_CACHE_WEIGHT)
        return 0;
    struct lake_chunk *chunk = lake_chunk_new();
    ARRAY_PUSH(source->chunks, source->chunk_count, buckets->chunk_capacity, chunk);
    while (source->file_count > 0) {
        const struct batch *rows =
            file_cache_get(cache, buckets->reader, source, source->file_count - 1, err);
        if (!rows)
            return -1;
        copy_wanted(buckets, rows, &chunk->batch);
        lake_file_release(source->files[--source->file_count]);
    }
    return 0;
}

int buckets_next(struct buckets *buckets, struct batch *out, struct error *err)
{
    for (batch_clear(out); out->rows == 0; fold_finish(out, buckets->source.schema)) {
        if (buckets->fold.next == buckets->sorted.count) {
            int found = sweep_next(&buckets->sweep, err);
            if (found <= 0)
                return found;
            order_free(&buckets->sorted);
            buckets->sorted = order_of(&buckets->sweep.rows, false);
            buckets->fold = (struct fold){&buckets->sorted, .wanted = buckets->wanted};
        }
        fold_buckets(&buckets->fold, buckets->source.schema, out, PIECE_WEIGHT);
    }
    return 1;
}
