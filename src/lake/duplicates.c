/* A reading that is newer than its device's newest cannot be a duplicate, and most are. The
 * rest are suspects, and are looked for a batch at a time: in the batch, in the tail, and in the
 * files that their times overlap. */
#include "base/memory.h"
#include "base/report.h"
#include "lake/fingerprint.h"
#include "lake/internal.h"

#define TIME_FILTER_BITS 16
/* Up to this many devices, and this many times, are asked for one by one. */
#define LISTED_MAX 64

struct suspect {
    XXH128_hash_t fingerprint;
    size_t row;
    int64_t time;
};

struct search {
    const struct batch *batch;
    struct suspect *suspects; /* by fingerprint, once sorted */
    size_t count, capacity;
    int64_t oldest, newest;
    uint64_t seals;     /* the table's, when the search began */
    int64_t *old_times; /* of those that may be in a file */
    size_t old_count, old_capacity;
    struct map devices;   /* the suspects', unless there are many */
    uint8_t *time_filter; /* spares most rows their fingerprint */
    struct buffer scratch;
    bool *duplicate;
};

static int64_t time_of(const struct batch *batch, size_t row)
{
    return batch_cell(batch, READING_TS, row).integer;
}

static size_t filter_index(int64_t time)
{
    return (uint64_t)time * 0x9e3779b97f4a7c15 >> (64 - TIME_FILTER_BITS);
}

static void add_suspect(struct search *search, size_t row, bool is_old)
{
    const struct batch *batch = search->batch;
    int64_t time = time_of(batch, row);
    if (!search->time_filter)
        search->time_filter = memory_new(1 << TIME_FILTER_BITS, 1);
    search->time_filter[filter_index(time)] = 1;
    search->oldest = MIN(search->oldest, time);
    search->newest = MAX(search->newest, time);
    struct suspect suspect = {fingerprint_reading(batch, row, &search->scratch), row, time};
    ARRAY_PUSH(search->suspects, search->count, search->capacity, suspect);
    if (is_old)
        ARRAY_PUSH(search->old_times, search->old_count, search->old_capacity, time);
}

static void find_suspects(struct lake_table *table, const bool *own_time, struct search *search)
{
    const struct batch *batch = search->batch;
    uint64_t seals = search->seals = table->seals;
    struct device *device = NULL;
    struct slice name = {0};
    for (size_t row = 0; row < batch->rows; row++) {
        if (!device || !slice_equal(name, batch_text(batch, READING_DEVICE, row))) {
            name = batch_text(batch, READING_DEVICE, row);
            device = devices_find(table, name);
        }
        if (device->seals != seals)
            *device = (struct device){device->newest, device->newest, seals};
        int64_t time = time_of(batch, row);
        if (time > device->newest)
            device->newest = time;
        else if (own_time[row])
            add_suspect(search, row, time <= device->newest_sealed);
    }
}

static int compare_fingerprints(const void *a, const void *b)
{
    return XXH128_cmp(&((const struct suspect *)a)->fingerprint,
                      &((const struct suspect *)b)->fingerprint);
}

/* Leaves one suspect for each fingerprint: the earliest. The others repeat it. */
static void sort_suspects(struct search *search)
{
    qsort(search->suspects, search->count, sizeof *search->suspects, compare_fingerprints);
    size_t kept = 1;
    for (size_t i = 1; i < search->count; i++) {
        struct suspect *last = &search->suspects[kept - 1];
        const struct suspect *suspect = &search->suspects[i];
        if (compare_fingerprints(last, suspect) != 0) {
            search->suspects[kept++] = *suspect;
            continue;
        }
        search->duplicate[MAX(last->row, suspect->row)] = true;
        last->row = MIN(last->row, suspect->row);
    }
    search->count = kept;
}

/* Within the suspects' own batch, only an earlier row counts. */
static void search_batch(struct search *search, const struct batch *batch)
{
    for (size_t row = 0; row < batch->rows; row++) {
        int64_t time = time_of(batch, row);
        if (time < search->oldest || time > search->newest ||
            !search->time_filter[filter_index(time)])
            continue;
        struct suspect key = {fingerprint_reading(batch, row, &search->scratch), row, time};
        const struct suspect *found =
            bsearch(&key, search->suspects, search->count, sizeof key, compare_fingerprints);
        if (found && (batch != search->batch || row < found->row))
            search->duplicate[found->row] = true;
    }
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static bool file_may_hold_suspect(const struct search *search, const struct lake_file *file)
{
    size_t low = 0;
    for (size_t high = search->old_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (search->old_times[middle] < file->oldest)
            low = middle + 1;
        else
            high = middle;
    }
    return low < search->old_count && search->old_times[low] <= file->newest;
}

/* Stops once there are too many to list. */
static void list_devices(struct search *search)
{
    for (size_t i = 0; i < search->count && map_count(&search->devices) <= LISTED_MAX; i++) {
        struct slice name = batch_text(search->batch, READING_DEVICE, search->suspects[i].row);
        if (!map_find(&search->devices, name))
            map_add(&search->devices, name, 1);
    }
    if (map_count(&search->devices) > LISTED_MAX)
        map_clear(&search->devices);
}

static bool file_may_hold_device(const struct search *search, const struct lake_file *file)
{
    for (const void *each = map_first(&search->devices); each; each = map_next(each))
        if (lake_file_may_hold_device(file, map_key(each)))
            return true;
    return map_count(&search->devices) == 0;
}

static void write_filter(const struct search *search, struct buffer *sql)
{
    buffer_printf(sql, "c%d BETWEEN ", READING_TS);
    lake_write_time(sql, search->old_times[0]);
    buffer_append_text(sql, " AND ");
    lake_write_time(sql, search->old_times[search->old_count - 1]);
    if (map_count(&search->devices) > 0)
        buffer_printf(sql, " AND c%d IN (", READING_DEVICE);
    for (const void *each = map_first(&search->devices); each; each = map_next(each)) {
        lake_write_text(sql, map_key(each));
        buffer_append_byte(sql, map_next(each) ? ',' : ')');
    }
    if (search->count > LISTED_MAX)
        return;
    buffer_printf(sql, " AND c%d IN (", READING_TS);
    for (size_t i = 0; i < search->count; i++) {
        lake_write_time(sql, search->suspects[i].time);
        buffer_append_byte(sql, i + 1 < search->count ? ',' : ')');
    }
}

static void search_stored(void *search, const struct batch *batch)
{
    search_batch(search, batch);
}

static void search_files(struct search *search, struct lake *lake,
                         const struct lake_snapshot *snapshot)
{
    qsort(search->old_times, search->old_count, sizeof *search->old_times, compare_times);
    list_devices(search);
    bool *wanted = memory_new(snapshot->file_count, sizeof *wanted);
    for (size_t i = 0; i < snapshot->file_count; i++)
        wanted[i] = file_may_hold_suspect(search, snapshot->files[i]) &&
                    file_may_hold_device(search, snapshot->files[i]);
    struct buffer where = {0};
    write_filter(search, &where);
    struct readback readback = {wanted, NULL, buffer_text(&where), search_stored, search};
    struct error err;
    /* One unreadable file must not stop the whole hub, and a repeat is better than a loss. */
    if (lake_read_back(&lake->reader, snapshot, &readback, &err) < 0 && !lake->is_spoiled)
        report(REPORT_ERROR, "re-sent readings may be stored twice in \"%s\": %s", snapshot->name,
               err.message);
    buffer_free(&where);
    free(wanted);
}

static void suspect_all_of_being_old(struct search *search)
{
    search->old_count = 0;
    for (size_t i = 0; i < search->count; i++)
        ARRAY_PUSH(search->old_times, search->old_count, search->old_capacity,
                   search->suspects[i].time);
}

static void search_table(struct search *search, struct lake_table *table)
{
    struct lake_snapshot snapshot;
    lake_table_snapshot(table, TIER_RAW, &snapshot);
    for (size_t i = 0; i < snapshot.chunk_count; i++) {
        const struct lake_chunk *chunk = snapshot.chunks[i];
        if (chunk->oldest <= search->newest && chunk->newest >= search->oldest)
            search_batch(search, &chunk->batch);
    }
    /* What was the open tail when the suspects were judged may be a file by now. */
    if (table->seals != search->seals)
        suspect_all_of_being_old(search);
    if (search->old_count > 0)
        search_files(search, table->lake, &snapshot);
    lake_snapshot_free(&snapshot);
}

size_t lake_find_duplicates(struct lake_table *table, const struct batch *batch,
                            const bool *own_time, bool *duplicate)
{
    struct search search = {
        .batch = batch, .oldest = INT64_MAX, .newest = INT64_MIN, .duplicate = duplicate};
    memset(duplicate, 0, batch->rows);
    devices_prepare(table);

    find_suspects(table, own_time, &search);
    if (search.count > 0) {
        sort_suspects(&search);
        search_batch(&search, batch);
        search_table(&search, table);
    }
    map_clear(&search.devices);
    free(search.suspects);
    free(search.old_times);
    free(search.time_filter);
    buffer_free(&search.scratch);

    size_t count = 0;
    for (size_t row = 0; search.count > 0 && row < batch->rows; row++)
        count += duplicate[row];
    return count;
}
