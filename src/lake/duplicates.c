/* A reading that is newer than its device's newest cannot be a duplicate, and most are. The
 * rest are suspects, and are looked for a batch at a time: in the batch, in the tail, and in the
 * files that their times overlap. Readings are compared by a 128-bit hash of all their values. */
#include "base/memory.h"
#include "base/report.h"
#include "lake/internal.h"

#include <inttypes.h>
#include <xxhash.h>

/* Past this, every table forgets its devices. That costs look-ups, never correctness. */
#define DEVICE_BYTES_MAX (64 * MIB)
#define DEVICE_OVERHEAD 112
#define READER_MEMORY_BYTES (256 * MIB)
#define TIME_FILTER_BITS 16

struct device {
    int64_t newest;
    int64_t newest_sealed; /* none of its readings outside the open tail is newer */
    uint64_t seals;        /* the table's, when `newest_sealed` was set */
};

struct suspect {
    XXH128_hash_t fingerprint;
    size_t row;
    int64_t time;
};

struct search {
    struct suspect *suspects; /* by fingerprint, once sorted */
    size_t count, capacity;
    int64_t oldest, newest;
    uint64_t seals;     /* the table's, when the search began */
    int64_t *old_times; /* of those that may be in a file */
    size_t old_count, old_capacity;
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

static XXH128_hash_t fingerprint(struct search *search, const struct batch *batch, size_t row)
{
    struct buffer *bytes = &search->scratch;
    bytes->length = 0;
    for (size_t i = 0; i < batch->column_count; i++) {
        if (i == READING_RECEIVED || i == READING_POSITION || !batch_has(batch, i, row))
            continue;
        buffer_append_varint(bytes, i);
        if (batch->columns[i].is_text)
            buffer_append_sized(bytes, batch_text(batch, i, row));
        else
            buffer_append(bytes, &batch->columns[i].cells[row], sizeof(union cell));
    }
    return XXH3_128bits(bytes->data, bytes->length);
}

static void forget_devices(struct lake *lake)
{
    for (struct lake_table *table = map_first(&lake->tables); table; table = map_next(table)) {
        for (struct device *device = map_first(&table->devices); device; device = map_next(device))
            table->newest_unknown = MAX(table->newest_unknown, device->newest);
        map_clear(&table->devices);
    }
    lake->device_bytes = 0;
}

static struct device *find_device(struct lake_table *table, struct slice name)
{
    struct device *device = map_find(&table->devices, name);
    if (device)
        return device;
    device = map_add(&table->devices, name, sizeof *device);
    device->newest = device->newest_sealed = table->newest_unknown;
    table->lake->device_bytes += DEVICE_OVERHEAD + name.length;
    return device;
}

static void add_suspect(struct search *search, const struct batch *batch, size_t row, bool is_old)
{
    int64_t time = time_of(batch, row);
    if (!search->time_filter)
        search->time_filter = memory_new(1 << TIME_FILTER_BITS, 1);
    search->time_filter[filter_index(time)] = 1;
    search->oldest = MIN(search->oldest, time);
    search->newest = MAX(search->newest, time);
    struct suspect suspect = {fingerprint(search, batch, row), row, time};
    ARRAY_PUSH(search->suspects, search->count, search->capacity, suspect);
    if (is_old)
        ARRAY_PUSH(search->old_times, search->old_count, search->old_capacity, time);
}

static void find_suspects(struct lake_table *table, const struct batch *batch, const bool *own_time,
                          struct search *search)
{
    uint64_t seals = search->seals = table->seals;
    struct device *device = NULL;
    struct slice name = {0};
    for (size_t row = 0; row < batch->rows; row++) {
        if (!device || !slice_equal(name, batch_text(batch, READING_DEVICE, row))) {
            name = batch_text(batch, READING_DEVICE, row);
            device = find_device(table, name);
        }
        if (device->seals != seals)
            *device = (struct device){device->newest, device->newest, seals};
        int64_t time = time_of(batch, row);
        if (time > device->newest)
            device->newest = time;
        else if (own_time[row])
            add_suspect(search, batch, row, time <= device->newest_sealed);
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
static void search_batch(struct search *search, const struct batch *batch, bool is_own)
{
    for (size_t row = 0; row < batch->rows; row++) {
        int64_t time = time_of(batch, row);
        if (time < search->oldest || time > search->newest ||
            !search->time_filter[filter_index(time)])
            continue;
        struct suspect key = {fingerprint(search, batch, row), row, time};
        const struct suspect *found =
            bsearch(&key, search->suspects, search->count, sizeof key, compare_fingerprints);
        if (found && (!is_own || row < found->row))
            search->duplicate[found->row] = true;
    }
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static bool file_may_hold_suspect(const struct search *search, const struct lake_file *file)
{
    const struct bounds *bounds = lake_file_bounds(file, "ts");
    size_t low = 0;
    for (size_t high = search->old_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (search->old_times[middle] < bounds->minimum.cell.integer)
            low = middle + 1;
        else
            high = middle;
    }
    return low < search->old_count && search->old_times[low] <= bounds->maximum.cell.integer;
}

/* Appends nothing if no file is worth reading. */
static void write_query(const struct search *search, const struct lake *lake,
                        const struct lake_snapshot *snapshot, struct buffer *sql)
{
    bool *wanted = memory_new(snapshot->file_count, sizeof *wanted);
    size_t *columns = memory_new(snapshot->schema->count, sizeof *columns);
    for (size_t i = 0; i < snapshot->schema->count; i++)
        columns[i] = i;
    for (size_t i = 0; i < snapshot->file_count; i++)
        wanted[i] = file_may_hold_suspect(search, snapshot->files[i]);
    if (memchr(wanted, true, snapshot->file_count)) {
        lake_snapshot_write_select(snapshot, lake->options.directory, wanted, columns,
                                   snapshot->schema->count, sql);
        buffer_printf(sql,
                      " WHERE c%d BETWEEN make_timestamptz(%" PRId64 "::BIGINT)"
                      " AND make_timestamptz(%" PRId64 "::BIGINT)",
                      READING_TS, search->old_times[0], search->old_times[search->old_count - 1]);
    }
    free(columns);
    free(wanted);
}

static int search_query(struct search *search, struct duck *reader, const char *sql,
                        const struct schema *schema, struct error *err)
{
    duckdb_result result;
    if ((!reader->database &&
         duck_open(reader, (struct duck_options){1, READER_MEMORY_BYTES}, err) < 0) ||
        duck_stream(reader->connection, sql, &result, err) < 0)
        return -1;
    struct batch stored = {0};
    duckdb_data_chunk chunk = NULL;
    int fetched = 0;
    while ((fetched = duck_fetch(&result, &chunk, err)) > 0) {
        batch_clear(&stored);
        duck_read(chunk, schema, &stored);
        duckdb_destroy_data_chunk(&chunk);
        search_batch(search, &stored, false);
    }
    batch_free(&stored);
    duckdb_destroy_result(&result);
    return fetched;
}

static void search_files(struct search *search, struct lake *lake,
                         const struct lake_snapshot *snapshot)
{
    struct buffer sql = {0};
    struct error err;
    qsort(search->old_times, search->old_count, sizeof *search->old_times, compare_times);
    write_query(search, lake, snapshot, &sql);
    /* One unreadable file must not stop the whole hub, and a repeat is better than a loss. */
    if (sql.length > 0 &&
        search_query(search, &lake->reader, buffer_text(&sql), snapshot->schema, &err) < 0)
        report(REPORT_ERROR, "re-sent readings may be stored twice in \"%s\": %s", snapshot->name,
               err.message);
    buffer_free(&sql);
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
    lake_table_snapshot(table, &snapshot);
    for (size_t i = 0; i < snapshot.chunk_count; i++) {
        const struct lake_chunk *chunk = snapshot.chunks[i];
        if (chunk->oldest <= search->newest && chunk->newest >= search->oldest)
            search_batch(search, &chunk->batch, false);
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
    struct search search = {.oldest = INT64_MAX, .newest = INT64_MIN, .duplicate = duplicate};
    memset(duplicate, 0, batch->rows);
    if (table->lake->device_bytes > DEVICE_BYTES_MAX)
        forget_devices(table->lake);

    find_suspects(table, batch, own_time, &search);
    if (search.count > 0) {
        sort_suspects(&search);
        search_batch(&search, batch, true);
        search_table(&search, table);
    }
    free(search.suspects);
    free(search.old_times);
    free(search.time_filter);
    buffer_free(&search.scratch);

    size_t count = 0;
    for (size_t row = 0; search.count > 0 && row < batch->rows; row++)
        count += duplicate[row];
    return count;
}
