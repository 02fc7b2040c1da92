/* Files are read in the order of their oldest rows, so a slice mostly ends where the next file
 * begins. Where files overlap too much for that, a slice that grows too large is cut at its median.
 */
#include "lake/sweep.h"

#include "base/memory.h"
#include "base/timestamp.h"

static int64_t time_of(const struct batch *rows, size_t row)
{
    return batch_cell(rows, 0, row).integer;
}

static size_t count_within(const struct batch *rows, int64_t from, int64_t until)
{
    size_t count = 0;
    for (size_t row = 0; row < rows->rows; row++)
        count += time_of(rows, row) >= from && time_of(rows, row) < until;
    return count;
}

void sweep_append_within(struct batch *to, const struct batch *rows, int64_t from, int64_t until)
{
    size_t inside = count_within(rows, from, until);
    if (inside == rows->rows) {
        batch_append(to, rows);
        return;
    }
    for (size_t row = 0; inside > 0 && row < rows->rows; row++)
        if (time_of(rows, row) >= from && time_of(rows, row) < until)
            batch_append_row(to, rows, row);
}

static void end_slice_at(struct sweep *sweep, int64_t end)
{
    struct batch kept = {0};
    sweep->slice_end = end;
    sweep_append_within(&kept, &sweep->rows, sweep->from, end);
    batch_free(&sweep->rows);
    sweep->rows = kept;
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void halve(struct sweep *sweep)
{
    size_t count = sweep->rows.rows;
    int64_t *times = memory_resize(NULL, count, sizeof *times);
    for (size_t row = 0; row < count; row++)
        times[row] = time_of(&sweep->rows, row);
    qsort(times, count, sizeof *times, compare_times);
    end_slice_at(sweep, MAX(times[count / 2], times[0] + 1));
    sweep->stride = sweep->slice_end - times[0];
    free(times);
    /* The rows of one time cannot be parted, so trying again soon would be in vain. */
    sweep->weight_max = MAX(sweep->weight_max, batch_weight(&sweep->rows) * 3 / 2);
}

static void take_rows(void *context, const struct batch *rows)
{
    struct sweep *sweep = context;
    sweep_append_within(&sweep->rows, rows, sweep->from, sweep->slice_end);
    if (batch_weight(&sweep->rows) > sweep->weight_max)
        halve(sweep);
}

static void write_where(const struct sweep *sweep, struct buffer *sql)
{
    buffer_append_text(sql, sweep->where && *sweep->where ? sweep->where : "true");
    if (sweep->from > sweep->by_age[0]->oldest) {
        buffer_append_text(sql, " AND c0 >= ");
        lake_write_time(sql, sweep->from);
    }
    if (sweep->slice_end <= TIMESTAMP_MAX) {
        buffer_append_text(sql, " AND c0 < ");
        lake_write_time(sql, sweep->slice_end);
    }
}

/* Reads a slice's weight of the files from *next on, or one. */
static int read_some_files(struct sweep *sweep, size_t *next, struct error *err)
{
    if (sweep->check_wanted && sweep->check_wanted(sweep->context, err) < 0)
        return -1;
    struct lake_snapshot some = *sweep->source;
    some.files = memory_new(sweep->source->file_count, sizeof(struct lake_file *));
    some.file_count = 0;
    for (size_t weight = 0; *next < sweep->source->file_count && weight < sweep->weight; ++*next) {
        struct lake_file *file = sweep->by_age[*next];
        if (file->newest < sweep->from || file->oldest >= sweep->slice_end)
            continue;
        some.files[some.file_count++] = file;
        weight += (size_t)file->weight;
    }
    struct buffer where = {0};
    write_where(sweep, &where);
    struct readback readback = {NULL, sweep->wanted_columns, buffer_text(&where), take_rows, sweep};
    int result = lake_read_back(sweep->reader, &some, &readback, err);
    buffer_free(&where);
    free(some.files);
    return result;
}

static bool may_end_at(const struct sweep *sweep, int64_t end)
{
    return batch_weight(&sweep->rows) > sweep->weight / 2 &&
           count_within(&sweep->rows, sweep->from, end) > sweep->rows.rows / 2;
}

static int read_slice(struct sweep *sweep, struct error *err)
{
    const struct lake_snapshot *source = sweep->source;
    sweep->slice_end = sweep->until;
    if (sweep->stride > 0 && sweep->stride < TIMESTAMP_MAX - sweep->from)
        sweep->slice_end = MIN(sweep->from + sweep->stride, sweep->until);
    sweep->weight_max = 2 * sweep->weight;
    for (size_t next = 0; next < source->file_count;) {
        int64_t oldest = sweep->by_age[next]->oldest;
        if (oldest >= sweep->slice_end)
            break;
        if (may_end_at(sweep, oldest))
            end_slice_at(sweep, oldest);
        else if (read_some_files(sweep, &next, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < source->chunk_count; i++)
        take_rows(sweep, &source->chunks[i]->batch);
    sweep->from = sweep->slice_end;
    if (batch_weight(&sweep->rows) < sweep->weight * 3 / 4)
        sweep->stride =
            sweep->rows.rows > 0 && sweep->stride < TIMESTAMP_MAX ? sweep->stride * 2 : 0;
    return 0;
}

int sweep_next(struct sweep *sweep, struct error *err)
{
    size_t count = sweep->source->file_count;
    if (!sweep->by_age) {
        sweep->by_age = memory_new(count, sizeof(struct lake_file *));
        for (size_t i = 0; i < count; i++)
            sweep->by_age[i] = sweep->source->files[i];
        qsort(sweep->by_age, count, sizeof(struct lake_file *), lake_file_compare_oldest);
    }
    batch_free(&sweep->rows);
    while (sweep->rows.rows == 0 && sweep->from < sweep->until)
        if (read_slice(sweep, err) < 0)
            return -1;
    return sweep->rows.rows > 0;
}

void sweep_free(struct sweep *sweep)
{
    batch_free(&sweep->rows);
    free(sweep->by_age);
    sweep->by_age = NULL;
}
