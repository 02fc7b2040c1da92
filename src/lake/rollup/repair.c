/* A series' late values divide its stored ones into gaps. Only the first two and the last two of
 * a gap can matter, so memory is bounded by the batch, and files are read, nearest first, only
 * while they might hold one of those. Walking the sequence with and without the late values then
 * gives the rises that have changed. */
#include "base/clock.h"
#include "base/memory.h"
#include "lake/rollup/series.h"

#define GAP_ENDS 2
/* Up to this many devices are asked for by name. */
#define LISTED_MAX 256

struct gap {
    struct sample samples[2 * GAP_ENDS + 1];
    size_t count;
};

/* One series. Gap N is before late value N, and there is one more after the last. */
struct run {
    const struct late_value *late;
    size_t count;
    struct gap *gaps;
};

struct repair {
    const struct counters *counters;
    struct run *runs; /* a device's are together, from its `first_run` on */
    size_t run_count;
    struct gap *gaps;
};

static int compare_late(const void *first, const void *second)
{
    const struct late_value *a = first;
    const struct late_value *b = second;
    if (a->device != b->device)
        return slice_compare(map_key(a->device), map_key(b->device));
    if (a->counter != b->counter)
        return COMPARE(a->counter, b->counter);
    return a->sample.time != b->sample.time ? COMPARE(a->sample.time, b->sample.time)
                                            : COMPARE(a->row, b->row);
}

static void make_runs(struct repair *repair, struct late_value *late, size_t count)
{
    qsort(late, count, sizeof *late, compare_late);
    repair->runs = memory_new(count, sizeof *repair->runs);
    repair->gaps = memory_new(2 * count, sizeof *repair->gaps);
    for (size_t i = 0; i < count; i++) {
        struct counted_device *device = late[i].device;
        if (i == 0 || device != late[i - 1].device || late[i].counter != late[i - 1].counter) {
            if (device->run_count++ == 0)
                device->first_run = repair->run_count;
            repair->runs[repair->run_count] =
                (struct run){&late[i], 0, repair->gaps + i + repair->run_count};
            repair->run_count++;
        }
        repair->runs[repair->run_count - 1].count++;
    }
}

/* A late value comes after any stored one of its time. */
static struct gap *gap_for(const struct run *run, int64_t time)
{
    size_t low = 0;
    for (size_t high = run->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (run->late[middle].sample.time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return &run->gaps[low];
}

static void gap_insert(struct gap *gap, struct sample sample)
{
    size_t at = gap->count++;
    for (; at > 0 && sample_is_before(&sample, &gap->samples[at - 1]); at--)
        gap->samples[at] = gap->samples[at - 1];
    gap->samples[at] = sample;
    if (gap->count <= 2 * GAP_ENDS)
        return;
    memmove(gap->samples + GAP_ENDS, gap->samples + GAP_ENDS + 1, GAP_ENDS * sizeof sample);
    gap->count--;
}

static size_t field_of(const struct repair *repair, const struct run *run)
{
    return repair->counters->measures[run->late->counter].field;
}

static void take_stored(void *context, const struct batch *rows)
{
    const struct repair *repair = context;
    for (size_t row = 0; row < rows->rows; row++) {
        const struct counted_device *device =
            map_find(&repair->counters->devices, batch_text(rows, READING_DEVICE, row));
        for (size_t i = 0; device && i < device->run_count; i++) {
            const struct run *run = &repair->runs[device->first_run + i];
            if (!batch_has(rows, field_of(repair, run), row))
                continue;
            struct sample sample = sample_of(rows, field_of(repair, run), row);
            gap_insert(gap_for(run, sample.time), sample);
        }
    }
}

/* The batch's values that were in order count as stored. */
static void take_own_batch(struct repair *repair, const struct batch *readings)
{
    struct batch copy = {0};
    batch_append(&copy, readings);
    for (const struct run *run = repair->runs; run < repair->runs + repair->run_count; run++)
        for (size_t i = 0; i < run->count; i++)
            copy.columns[field_of(repair, run)].present[run->late[i].row] = false;
    take_stored(repair, &copy);
    batch_free(&copy);
}

static struct series *series_of(const struct run *run)
{
    return &run->late->device->series[run->late->counter];
}

/* A series' last values outlive their readings. */
static void take_remembered(const struct run *run, int64_t whole_from)
{
    const struct series *series = series_of(run);
    for (const struct sample *each = series->last; each < series->last + series->count; each++) {
        struct gap *gap = gap_for(run, each->time);
        bool is_there = each->time >= whole_from;
        for (size_t i = 0; i < gap->count; i++)
            is_there |= sample_equal(each, &gap->samples[i]);
        if (!is_there)
            gap_insert(gap, *each);
    }
}

/* The times of a file's or a chunk's rows. */
struct span {
    int64_t oldest, newest;
};

static bool overlaps(struct span span, int64_t from, int64_t to)
{
    return span.newest >= from && span.oldest <= to;
}

static bool may_add_to_gap(struct span span, const struct run *run, size_t index)
{
    const struct series *series = series_of(run);
    const struct gap *gap = &run->gaps[index];
    bool is_full = gap->count >= GAP_ENDS;
    int64_t start = index > 0 ? run->late[index - 1].sample.time : INT64_MIN;
    int64_t end =
        index < run->count ? run->late[index].sample.time : series->last[series->count - 1].time;
    return (index > 0 && overlaps(span, start, is_full ? gap->samples[GAP_ENDS - 1].time : end)) ||
           (index < run->count &&
            overlaps(span, is_full ? gap->samples[gap->count - GAP_ENDS].time : start, end));
}

static bool may_add_to_run(struct span span, const struct run *run)
{
    for (size_t i = 0; i <= run->count; i++)
        if (may_add_to_gap(span, run, i))
            return true;
    return false;
}

static void take_tail(struct repair *repair, const struct lake_snapshot *table)
{
    for (size_t i = table->chunk_count; i-- > 0;) {
        const struct lake_chunk *chunk = table->chunks[i];
        bool matters = false;
        for (size_t run = 0; !matters && run < repair->run_count; run++)
            matters =
                may_add_to_run((struct span){chunk->oldest, chunk->newest}, &repair->runs[run]);
        if (matters)
            take_stored(repair, &chunk->batch);
    }
}

static bool may_matter(const struct repair *repair, const struct schema *schema,
                       const struct lake_file *file)
{
    for (const struct run *run = repair->runs; run < repair->runs + repair->run_count; run++)
        if (may_add_to_run((struct span){file->oldest, file->newest}, run) &&
            lake_file_bounds(file, schema->columns[field_of(repair, run)].name) &&
            lake_file_may_hold_device(file, map_key(run->late->device)))
            return true;
    return false;
}

static int64_t distance(const struct lake_file *file, int64_t time)
{
    return MAX(MAX(file->oldest - time, time - file->newest), 0);
}

static int compare_distances(const void *first, const void *second, void *time)
{
    return COMPARE(distance(*(struct lake_file *const *)first, *(int64_t *)time),
                   distance(*(struct lake_file *const *)second, *(int64_t *)time));
}

static void write_devices(const struct repair *repair, struct buffer *sql)
{
    if (repair->run_count > LISTED_MAX)
        return;
    buffer_printf(sql, "c%d IN (", READING_DEVICE);
    for (size_t i = 0; i < repair->run_count; i++) {
        lake_write_text(sql, map_key(repair->runs[i].late->device));
        buffer_append_byte(sql, i + 1 < repair->run_count ? ',' : ')');
    }
}

static int take_files(struct repair *repair, struct lake_reader *reader,
                      const struct lake_snapshot *table, struct error *err)
{
    struct lake_file **files = memory_new(table->file_count, sizeof(struct lake_file *));
    memcpy(files, table->files, table->file_count * sizeof(struct lake_file *));
    int64_t time = repair->runs->late->sample.time;
    qsort_r(files, table->file_count, sizeof(struct lake_file *), compare_distances, &time);
    struct buffer where = {0};
    write_devices(repair, &where);
    bool *columns = counters_columns(repair->counters, table->schema);
    struct readback readback = {NULL, columns, buffer_text(&where), take_stored, repair};
    struct lake_snapshot one = *table;
    one.file_count = 1;
    int result = 0;
    for (one.files = files; one.files < files + table->file_count; one.files++)
        if (may_matter(repair, table->schema, *one.files) &&
            lake_read_back(reader, &one, &readback, err) < 0)
            result = -1;
    free(columns);
    buffer_free(&where);
    free(files);
    return result;
}

static void add_repair(struct batch *repairs, const struct run *run, const struct measure *measure,
                       int64_t time, double delta)
{
    if (delta == 0)
        return;
    batch_open_row(repairs);
    batch_set_integer(repairs, BUCKET_TS, clock_floor(time, MINUTE));
    batch_set_text(repairs, BUCKET_DEVICE, map_key(run->late->device));
    batch_set_integer(repairs, BUCKET_N, 0);
    batch_set(repairs, measure->column + MEASURE_DELTA, (union cell){.real = delta});
    batch_keep_row(repairs);
}

/* Where a gap's middle is left out, both walks are wrong alike. */
static void walk(const struct run *run, const struct measure *measure, struct batch *repairs)
{
    struct series without = {0};
    struct series with = {0};
    for (size_t index = 0; index <= run->count; index++) {
        const struct gap *gap = &run->gaps[index];
        for (const struct sample *each = gap->samples; each < gap->samples + gap->count; each++)
            add_repair(repairs, run, measure, each->time,
                       series_advance(&with, measure->type, *each) -
                           series_advance(&without, measure->type, *each));
        if (index == run->count)
            break;
        struct sample late = run->late[index].sample;
        add_repair(repairs, run, measure, late.time, series_advance(&with, measure->type, late));
        series_insert(series_of(run), late);
    }
}

int repair_rises(struct counters *counters, const struct batch *readings, struct late_value *late,
                 size_t count, const struct past *past, struct batch *repairs, struct error *err)
{
    struct repair repair = {.counters = counters};
    make_runs(&repair, late, count);
    struct lake_snapshot table;
    int64_t whole_from = 0;
    past->snapshot(past->table, &table, &whole_from);
    take_own_batch(&repair, readings);
    take_tail(&repair, &table);
    int result = take_files(&repair, past->reader, &table, err);
    lake_snapshot_free(&table);
    for (const struct run *run = repair.runs; run < repair.runs + repair.run_count; run++) {
        take_remembered(run, whole_from);
        walk(run, &counters->measures[run->late->counter], repairs);
        run->late->device->run_count = 0;
    }
    free(repair.runs);
    free(repair.gaps);
    return result;
}
