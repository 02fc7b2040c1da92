#include "lake/rollup/fold.h"

#include "base/clock.h"
#include "base/memory.h"

/* The weight is looked at after this many buckets. */
#define STRIDE 64

/* Where a reading stands among its device's. */
struct moment {
    int64_t time, position;
};

#define NO_MOMENT ((struct moment){INT64_MIN, 0})

/* The rows of one bucket, and the open row that they become. */
struct group {
    const struct ordered_rows *rows;
    size_t first, end;
    struct moment last;
    struct batch *out;
};

static inline bool has(const struct group *group, size_t column, size_t index)
{
    return batch_has(order_batch(group->rows, index), column, group->rows->places[index].row);
}

static inline union cell cell_at(const struct group *group, size_t column, size_t index)
{
    return batch_cell(order_batch(group->rows, index), column, group->rows->places[index].row);
}

static inline bool is_less(enum column_type type, union cell a, union cell b)
{
    return type == COLUMN_FLOAT ? a.real < b.real : a.integer < b.integer;
}

static void set_real(struct batch *out, size_t column, double real)
{
    batch_set(out, column, (union cell){.real = real});
}

static void set_moment(struct group *group, size_t column, struct moment moment)
{
    if (column != BUCKET_AT && memcmp(&moment, &group->last, sizeof moment) == 0)
        return;
    batch_set_integer(group->out, column, moment.time);
    batch_set_integer(group->out, column + 1, moment.position);
}

static int64_t start_of(const struct fold *fold, int64_t time)
{
    return fold->tier == TIER_RAW ? time : bucket_start(fold->tier, fold->zone, time);
}

/* Takes the next bucket's rows, which end no later than their device's. */
static struct group open_group(struct fold *fold, size_t device_end, struct batch *out)
{
    const struct ordered_rows *rows = fold->rows;
    struct group group = {rows, fold->next, fold->next, NO_MOMENT, out};
    int64_t start = start_of(fold, order_integer(rows, BUCKET_TS, group.first));
    /* A zone is slow to ask, and its answer holds for the rest of the minute. */
    for (int64_t known_until = INT64_MIN; group.end < device_end; group.end++) {
        int64_t time = order_integer(rows, BUCKET_TS, group.end);
        if (time < known_until)
            continue;
        if (start_of(fold, time) != start)
            break;
        known_until = fold->tier == TIER_RAW ? time : clock_floor(time, MINUTE) + MINUTE;
    }
    fold->next = group.end;
    batch_open_row(out);
    batch_set_integer(out, BUCKET_TS, start);
    batch_set_text(out, BUCKET_DEVICE, order_device(rows, group.first));
    return group;
}

static bool wants_measure(const struct fold *fold, size_t column)
{
    return !fold->wanted || memchr(fold->wanted + column, true, MEASURE_COLUMNS);
}

/* Keeps *device_end after the rows of the next bucket's device. */
static bool has_more(const struct fold *fold, size_t *device_end, const struct batch *out,
                     size_t weight)
{
    if (fold->next == fold->rows->count || (out->rows % STRIDE == 0 && batch_weight(out) >= weight))
        return false;
    if (fold->next >= *device_end)
        *device_end = order_end_of_device(fold->rows, fold->next);
    return true;
}

static struct moment moment_of_reading(const struct group *group, size_t index)
{
    return (struct moment){cell_at(group, READING_TS, index).integer,
                           cell_at(group, READING_POSITION, index).integer};
}

/* Of some values of one field. */
struct totals {
    int64_t count;
    double sum;
    union cell least, most;
};

static inline struct totals totals_of(union cell value, enum column_type type)
{
    return (struct totals){1, cell_number(value, type), value, value};
}

static inline void totals_add(struct totals *totals, struct totals more, enum column_type type)
{
    if (totals->count == 0 || is_less(type, more.least, totals->least))
        totals->least = more.least;
    if (totals->count == 0 || is_less(type, totals->most, more.most))
        totals->most = more.most;
    totals->count += more.count;
    totals->sum += more.sum;
}

static void set_totals(struct batch *out, size_t column, struct totals totals)
{
    if (totals.count < 2)
        return;
    batch_set_integer(out, column + MEASURE_COUNT, totals.count);
    set_real(out, column + MEASURE_SUM, totals.sum);
    batch_set(out, column + MEASURE_MIN, totals.least);
    batch_set(out, column + MEASURE_MAX, totals.most);
}

static inline union cell cell_or_zero(const struct batch *batch, size_t column, size_t row)
{
    return batch_has(batch, column, row) ? batch_cell(batch, column, row) : (union cell){0};
}

/* The row must have a last value. A part that was not wanted is wrong. */
static inline struct totals get_totals(const struct batch *buckets, size_t column, size_t row,
                                       enum column_type type)
{
    if (!batch_has(buckets, column + MEASURE_COUNT, row))
        return totals_of(batch_cell(buckets, column + MEASURE_LAST, row), type);
    return (struct totals){batch_cell(buckets, column + MEASURE_COUNT, row).integer,
                           cell_or_zero(buckets, column + MEASURE_SUM, row).real,
                           cell_or_zero(buckets, column + MEASURE_MIN, row),
                           cell_or_zero(buckets, column + MEASURE_MAX, row)};
}

static void measure_readings(struct group *group, const struct measure *measure)
{
    struct totals totals = {0};
    size_t last = 0;
    for (size_t i = group->first; i < group->end; i++) {
        if (!has(group, measure->field, i))
            continue;
        totals_add(&totals, totals_of(cell_at(group, measure->field, i), measure->type),
                   measure->type);
        last = i;
    }
    if (totals.count == 0)
        return;
    set_totals(group->out, measure->column, totals);
    batch_set(group->out, measure->column + MEASURE_LAST, cell_at(group, measure->field, last));
    set_moment(group, measure->column + MEASURE_AT, moment_of_reading(group, last));
}

static void sum_rises(struct group *group, const struct measure *measure,
                      const struct batch *const *rises)
{
    if (!batch_has(group->out, measure->column + MEASURE_LAST, group->out->rows))
        return;
    double delta = 0;
    for (size_t i = group->first; i < group->end; i++) {
        struct row_place place = group->rows->places[i];
        if (batch_has(rises[place.batch], measure->field, place.row))
            delta += batch_cell(rises[place.batch], measure->field, place.row).real;
    }
    set_real(group->out, measure->column + MEASURE_DELTA, delta);
}

static void place_readings(struct group *group, const struct rollup_layout *layout)
{
    for (size_t i = group->end; layout->place.count > 0 && i-- > group->first;) {
        struct location place;
        if (!place_read(&layout->place, order_batch(group->rows, i), group->rows->places[i].row,
                        &place))
            continue;
        set_real(group->out, BUCKET_LAT, place.lat);
        set_real(group->out, BUCKET_LON, place.lon);
        set_moment(group, BUCKET_PLACE_AT, moment_of_reading(group, i));
        return;
    }
}

void fold_readings(struct fold *fold, const struct rollup_layout *layout,
                   const struct batch *const *rises, struct batch *out, size_t weight)
{
    for (size_t device_end = 0; has_more(fold, &device_end, out, weight); batch_keep_row(out)) {
        struct group group = open_group(fold, device_end, out);
        group.last = moment_of_reading(&group, group.end - 1);
        batch_set_integer(out, BUCKET_N, (int64_t)(group.end - group.first));
        set_moment(&group, BUCKET_AT, group.last);
        place_readings(&group, layout);
        for (size_t i = 0; i < layout->measure_count; i++) {
            const struct measure *measure = &layout->measures[i];
            if (!wants_measure(fold, measure->column))
                continue;
            measure_readings(&group, measure);
            if (measure->is_counter)
                sum_rises(&group, measure, rises);
        }
    }
}

static void merge_sum(struct group *group, size_t column, enum column_type type)
{
    union cell sum = {0};
    bool found = false;
    for (size_t i = group->first; i < group->end; i++) {
        if (!has(group, column, i))
            continue;
        if (type == COLUMN_FLOAT)
            sum.real += cell_at(group, column, i).real;
        else
            sum.integer += cell_at(group, column, i).integer;
        found = true;
    }
    if (found)
        batch_set(group->out, column, sum);
}

/* Of the rows with a value in `column`, the one whose moment in `at` is the latest. If there is
 * none, the group's end. */
static size_t find_last(const struct group *group, size_t column, size_t at, struct moment *latest)
{
    size_t found = group->end;
    *latest = NO_MOMENT;
    for (size_t i = group->first; i < group->end; i++) {
        if (!has(group, column, i))
            continue;
        struct moment moment = NO_MOMENT; /* where no moment was wanted */
        size_t own = has(group, at, i) ? at : BUCKET_AT;
        if (has(group, own, i))
            moment =
                (struct moment){cell_at(group, own, i).integer, cell_at(group, own + 1, i).integer};
        if (moment.time > latest->time ||
            (moment.time == latest->time && moment.position >= latest->position)) {
            *latest = moment;
            found = i;
        }
    }
    return found;
}

/* Of `count` columns that go together. */
static void merge_last(struct group *group, size_t column, size_t count, size_t at)
{
    struct moment moment;
    size_t last = find_last(group, column, at, &moment);
    if (last == group->end)
        return;
    for (size_t i = column; i < column + count; i++)
        batch_set(group->out, i, cell_at(group, i, last));
    set_moment(group, at, moment);
}

static void merge_measure(struct group *group, size_t column, enum column_type type)
{
    struct totals totals = {0};
    for (size_t i = group->first; i < group->end; i++)
        if (has(group, column + MEASURE_LAST, i))
            totals_add(
                &totals,
                get_totals(order_batch(group->rows, i), column, group->rows->places[i].row, type),
                type);
    set_totals(group->out, column, totals);
    merge_sum(group, column + MEASURE_DELTA, COLUMN_FLOAT);
    merge_last(group, column + MEASURE_LAST, 1, column + MEASURE_AT);
}

void fold_buckets(struct fold *fold, const struct schema *schema, struct batch *out, size_t weight)
{
    for (size_t device_end = 0; has_more(fold, &device_end, out, weight); batch_keep_row(out)) {
        struct group group = open_group(fold, device_end, out);
        merge_sum(&group, BUCKET_N, COLUMN_INT);
        if (find_last(&group, BUCKET_AT, BUCKET_AT, &group.last) < group.end)
            set_moment(&group, BUCKET_AT, group.last);
        merge_last(&group, BUCKET_LAT, 2, BUCKET_PLACE_AT);
        for (size_t i = BUCKET_FIRST_MEASURE; i < schema->count; i += MEASURE_COLUMNS)
            if (wants_measure(fold, i))
                merge_measure(&group, i, schema->columns[i + MEASURE_MIN].type);
    }
}

static void overwrite(struct batch *buckets, size_t column, size_t row, union cell cell)
{
    if (!batch_has_column(buckets, column))
        batch_add_column(buckets, column);
    buckets->columns[column].cells[row] = cell;
    buckets->columns[column].present[row] = true;
}

static void finish_measure(struct batch *buckets, size_t column, size_t row, enum column_type type)
{
    struct totals totals = {0};
    if (batch_has(buckets, column + MEASURE_LAST, row)) {
        totals = get_totals(buckets, column, row, type);
        overwrite(buckets, column + MEASURE_SUM, row, (union cell){.real = totals.sum});
        overwrite(buckets, column + MEASURE_MIN, row, totals.least);
        overwrite(buckets, column + MEASURE_MAX, row, totals.most);
        overwrite(buckets, column + MEASURE_AVG, row,
                  (union cell){.real = totals.sum / (double)totals.count});
    }
    overwrite(buckets, column + MEASURE_COUNT, row, (union cell){.integer = totals.count});
    /* A repair that takes a rise back can leave a rounding error. */
    if (batch_has(buckets, column + MEASURE_DELTA, row) &&
        batch_cell(buckets, column + MEASURE_DELTA, row).real < 0)
        overwrite(buckets, column + MEASURE_DELTA, row, (union cell){.real = 0});
}

void fold_finish(struct batch *buckets, const struct schema *schema)
{
    bool *is_empty = memory_new(buckets->rows, sizeof *is_empty);
    for (size_t row = 0; row < buckets->rows; row++) {
        is_empty[row] = batch_cell(buckets, BUCKET_N, row).integer == 0;
        for (size_t i = BUCKET_FIRST_MEASURE; i < schema->count; i += MEASURE_COLUMNS)
            finish_measure(buckets, i, row, schema->columns[i + MEASURE_LAST].type);
    }
    if (memchr(is_empty, true, buckets->rows))
        batch_remove_rows(buckets, is_empty);
    free(is_empty);
}
