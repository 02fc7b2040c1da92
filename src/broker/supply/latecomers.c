#include "broker/supply/latecomers.h"

#include "access/lens.h"
#include "broker/fetch.h"
#include "lake/sight/sight.h"

#include <inttypes.h>

#define LATE_BUCKETS_MAX 50000
/* Less than the whole, because a reading is logged a little after its arrival is noted. */
#define TOLERANCE (FETCH_BUCKET_GRACE / 2)

struct gathering {
    struct latecomers *late;
    int64_t arrived_from, arrived_until;
    struct lens lens;
    struct map devices; /* by their real names */
};

static struct slice key_of(struct latecomers *late, int64_t start, struct slice device)
{
    late->key.length = 0;
    buffer_append(&late->key, &start, sizeof start);
    buffer_append_slice(&late->key, device);
    return buffer_slice(&late->key);
}

const struct lateness *latecomers_find(struct latecomers *late, int64_t start, struct slice device)
{
    return map_find(&late->buckets, key_of(late, start, device));
}

static void note(struct gathering *gathering, int64_t start, struct slice device,
                 struct lateness lateness)
{
    struct latecomers *late = gathering->late;
    struct slice key = key_of(late, start, lens_name_device(&gathering->lens, device));
    struct lateness *known = map_find(&late->buckets, key);
    if (!known && map_count(&late->buckets) >= LATE_BUCKETS_MAX) {
        late->are_too_many = true;
        return;
    }
    known = known ? known : map_add(&late->buckets, key, sizeof *known);
    if (lateness.arrival >= known->arrival)
        *known = lateness;
    late->oldest = MIN(late->oldest, start);
    late->newest = MAX(late->newest, start);
    if (map_count(&gathering->devices) <= SIGHT_DEVICES_MAX &&
        !map_find(&gathering->devices, device)) {
        map_add(&gathering->devices, device, 0);
        buffer_append_sized(&late->devices, device);
    }
}

static void sift(void *context, const struct batch *rows)
{
    struct gathering *gathering = context;
    const struct view *view = gathering->lens.view;
    for (size_t row = 0; row < rows->rows; row++) {
        int64_t time = batch_cell(rows, READING_TS, row).integer;
        int64_t arrival = batch_cell(rows, READING_RECEIVED, row).integer;
        if (arrival < gathering->arrived_from || arrival >= gathering->arrived_until ||
            time >= arrival - TOLERANCE)
            continue;
        int64_t open = bucket_start(view->resolution, view->zone, arrival - TOLERANCE);
        if (time < open && lens_admits(&gathering->lens, rows, row))
            note(gathering, bucket_start(view->resolution, view->zone, time),
                 batch_text(rows, READING_DEVICE, row), (struct lateness){open, arrival});
    }
}

static bool may_hold_any(const struct gathering *gathering, const struct lake_snapshot *table,
                         const struct lake_file *file)
{
    const struct bounds *arrivals =
        lake_file_bounds(file, table->schema->columns[READING_RECEIVED].name);
    return !arrivals || (arrivals->maximum.cell.integer >= gathering->arrived_from &&
                         arrivals->minimum.cell.integer < gathering->arrived_until);
}

/* What is late for an hour or a day is late for its minute too. */
static void write_condition(const struct gathering *gathering, struct buffer *sql)
{
    buffer_printf(sql, "c%d >= ", READING_RECEIVED);
    lake_write_time(sql, gathering->arrived_from);
    buffer_printf(sql, " AND c%d < ", READING_RECEIVED);
    lake_write_time(sql, gathering->arrived_until);
    buffer_printf(sql,
                  " AND epoch_us(c%d) // %" PRId64 " < (epoch_us(c%d) - %" PRId64 ") // %" PRId64,
                  READING_TS, MINUTE, READING_RECEIVED, TOLERANCE, MINUTE);
}

int latecomers_gather(struct latecomers *late, struct lake_reader *reader,
                      const struct scene *scene, struct error *err)
{
    const struct lake_snapshot *table = &scene->readings;
    struct gathering gathering = {.late = late,
                                  .arrived_from = MAX(late->from + TOLERANCE, late->since),
                                  .arrived_until = late->until + TOLERANCE};
    late->oldest = late->until;
    late->newest = TIMESTAMP_MIN;
    if (gathering.arrived_from >= gathering.arrived_until ||
        table->file_count + table->chunk_count == 0)
        return 0;
    bool *wanted = memory_new(table->file_count, sizeof *wanted);
    for (size_t i = 0; i < table->file_count; i++)
        wanted[i] = may_hold_any(&gathering, table, table->files[i]);
    struct buffer where = {0};
    write_condition(&gathering, &where);
    lens_open(&gathering.lens, scene->view, table->schema);
    struct readback readback = {wanted, NULL, buffer_text(&where), sift, &gathering};
    int result = lake_read_all(reader, table, &readback, err);
    if (map_count(&gathering.devices) > SIGHT_DEVICES_MAX)
        buffer_free(&late->devices);
    map_clear(&gathering.devices);
    lens_close(&gathering.lens);
    buffer_free(&where);
    free(wanted);
    return result;
}

void latecomers_free(struct latecomers *late)
{
    map_clear(&late->buckets);
    buffer_free(&late->devices);
    buffer_free(&late->key);
}
