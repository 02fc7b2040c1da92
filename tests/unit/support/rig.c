#include "rig.h"

#include "base/report.h"
#include "lake/latest.h"
#include "lake/replay.h"
#include "lake/rollup/fold.h"
#include "lake/sweep.h"
#include "lake/upkeep/upkeep.h"

#include <errno.h>

struct rig rig;

static int faulty_sync_directory(struct fs *fs, const char *path)
{
    bool fails = rig.syncs_until_failure > 0 && --rig.syncs_until_failure == 0;
    return fails ? -EIO : fs_system()->operations->sync_directory(fs, path);
}

void rig_define(void)
{
    struct error err;
    struct schema *schema = schema_for_readings();
    schema_add(schema, "energy", COLUMN_FLOAT, "energy");
    rig.table = lake_table_define(rig.lake, "t", 1, schema, &rig.rules, &err);
    CHECK(rig.table, "%s", err.message);
    schema_release(schema);
}

void rig_reopen(void)
{
    struct error err;
    lake_close(rig.lake);
    rig.lake = lake_open(&(struct lake_options){&rig.fs, rig.world.database, rig.world.directory,
                                                .flush_interval = HOUR},
                         &err);
    CHECK(rig.lake, "%s", err.message);
    rig_define();
}

int rig_set_up(void **state)
{
    static const char *const counters[] = {"energy"};
    (void)state;
    report_set_threshold(REPORT_NOTHING);
    memset(&rig, 0, sizeof rig);
    rig.operations = *fs_system()->operations;
    rig.operations.sync_directory = faulty_sync_directory;
    rig.fs.operations = &rig.operations;
    rig.rules = (struct table_rules){"Europe/London", counters, .counter_count = 1};
    world_make(&rig.world);
    rig.workshop.reader.directory = rig.world.directory;
    rig_reopen();
    return 0;
}

int rig_tear_down(void **state)
{
    (void)state;
    workshop_close(&rig.workshop);
    lake_close(rig.lake);
    world_remove(&rig.world);
    return 0;
}

void rig_add_row(struct batch *batch, struct reading reading)
{
    reading.position = (int64_t)rig.count + 1;
    rig.readings[rig.count++] = reading;
    batch_open_row(batch);
    batch_set_integer(batch, READING_TS, reading.time);
    batch_set_text(batch, READING_DEVICE, (struct slice){&"abc"[reading.device], 1});
    batch_set_integer(batch, READING_RECEIVED, reading.position);
    batch_set_integer(batch, READING_POSITION, reading.position);
    if (reading.energy >= 0)
        batch_set(batch, ENERGY, (union cell){.real = reading.energy});
    batch_keep_row(batch);
}

void rig_append(struct batch *batch)
{
    lake_append(rig.table, batch, rig.count - batch->rows + 1, rig.count + 1);
    lake_advance(rig.lake, rig.count + 1);
    batch_free(batch);
}

void rig_append_random(uint64_t *seed, int64_t now)
{
    static const double values[] = {-1, 0, 0, 4, 95, 100, 120, 3000};
    struct batch batch = {0};
    for (uint32_t count = 1 + random_below(seed, 12); count > 0; count--) {
        uint32_t steps = (uint32_t)((now - START) / (20 * MINUTE)) + 1;
        int64_t lateness = random_below(seed, random_below(seed, 2) ? 2 : steps) * 20 * MINUTE;
        rig_add_row(&batch,
                    (struct reading){random_below(seed, DEVICES), now - lateness,
                                     .energy = values[random_below(seed, COUNT_OF(values))]});
    }
    rig_append(&batch);
}

void rig_flush(void)
{
    struct error err;
    SUCCEEDS(lake_flush(rig.lake, &err));
}

int rig_tend(int64_t wall)
{
    struct error err;
    struct upkeep_time now = {wall, clock_steady() + HOUR};
    for (int64_t due = 0; due <= now.steady;)
        if (upkeep_tend(rig.table, &rig.workshop, now, &due, &err) < 0)
            return -1;
    return 0;
}

static int compare_readings(const void *first, const void *second)
{
    const struct reading *a = first;
    const struct reading *b = second;
    if (a->device != b->device)
        return COMPARE(a->device, b->device);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->position, b->position);
}

static double rise_after(const double *before, size_t count, double value)
{
    if (count == 0)
        return 0;
    double from = before[count - 1];
    if (count > 1 && from == 0 && before[count - 2] > 0 && value >= before[count - 2] / 10)
        from = before[count - 2];
    return value >= from ? value - from : value < from / 10 ? value : 0;
}

struct map rig_model_buckets(enum tier tier)
{
    static struct reading sorted[READINGS_MAX];
    static double values[READINGS_MAX];
    size_t total = 0;
    for (size_t i = 0; i < rig.count; i++)
        if (!rig.readings[i].is_erased)
            sorted[total++] = rig.readings[i];
    qsort(sorted, total, sizeof *sorted, compare_readings);
    struct map buckets = {0};
    size_t count = 0;
    for (const struct reading *each = sorted; each < sorted + total; each++) {
        int64_t key[] = {each->device, bucket_start(tier, rig.table->recipe->zone, each->time)};
        struct bucket *bucket = map_find(&buckets, MAP_KEY(key));
        bucket = bucket ? bucket : map_add(&buckets, MAP_KEY(key), sizeof *bucket);
        count = each > sorted && each[-1].device == each->device ? count : 0;
        bucket->n++;
        if (each->energy < 0)
            continue;
        bucket->sum += bucket->last = each->energy;
        bucket->delta += rise_after(values, count, each->energy);
        values[count++] = each->energy;
    }
    return buckets;
}

static double measure_in(const struct batch *rows, size_t part, size_t row)
{
    size_t column = BUCKET_FIRST_MEASURE + part;
    return batch_has(rows, column, row) ? batch_cell(rows, column, row).real : 0;
}

static void check_off(struct map *expected, const struct batch *rows, size_t row)
{
    int64_t key[] = {batch_text(rows, BUCKET_DEVICE, row).data[0] - 'a',
                     batch_cell(rows, BUCKET_TS, row).integer};
    struct bucket *bucket = map_find(expected, MAP_KEY(key));
    CHECK(bucket, "a bucket is invented, or there twice");
    assert_int_equal(batch_cell(rows, BUCKET_N, row).integer, bucket->n);
    assert_true(measure_in(rows, MEASURE_SUM, row) == bucket->sum);
    assert_true(measure_in(rows, MEASURE_LAST, row) == bucket->last);
    if (bucket->lacks_delta)
        assert_false(batch_has(rows, BUCKET_FIRST_MEASURE + MEASURE_DELTA, row));
    else
        assert_true(measure_in(rows, MEASURE_DELTA, row) == bucket->delta);
    map_remove(expected, bucket);
}

/* In slices so small that there are many. */
void rig_check_buckets(enum tier tier, struct map expected)
{
    struct error err;
    struct lake_snapshot table;
    struct rollup_layout layout;
    assert_true(lake_snapshot_tier(rig.lake, "t", 1, tier, &table) && !table.is_stale);
    rollup_layout_make(&layout, table.schema, table.recipe);
    struct lake_snapshot source = table;
    source.schema = layout.schema;
    struct sweep sweep = {&rig.workshop.reader, &source, .from = INT64_MIN, .until = NEVER,
                          .weight = 4000};
    int found = 0;
    while ((found = sweep_next(&sweep, &err)) > 0) {
        struct batch merged = {0};
        struct ordered_rows rows = order_of(&sweep.rows, false);
        fold_buckets(&(struct fold){.rows = &rows}, layout.schema, &merged, SIZE_MAX);
        fold_finish(&merged, layout.schema);
        for (size_t row = 0; row < merged.rows; row++)
            check_off(&expected, &merged, row);
        order_free(&rows);
        batch_free(&merged);
    }
    SUCCEEDS(found);
    assert_int_equal(map_count(&expected), 0);
    sweep_free(&sweep);
    rollup_layout_free(&layout);
    lake_snapshot_free(&table);
}

void rig_check_rollup(enum tier tier)
{
    rig_check_buckets(tier, rig_model_buckets(tier));
}

static bool check_device(void *visits, const struct latest_device *device)
{
    struct reading newest = {device->name.data[0] - 'a', .time = INT64_MIN};
    int64_t last_seen = 0;
    for (const struct reading *each = rig.readings; each < rig.readings + rig.count; each++) {
        if (each->device != newest.device || each->is_erased)
            continue;
        newest = each->time >= newest.time ? *each : newest;
        last_seen = each->position;
    }
    assert_int_equal(reading_position(device->batch, device->row), newest.position);
    assert_int_equal(device->last_seen, last_seen);
    return ++*(int *)visits;
}

void rig_check_summaries(void)
{
    struct error err;
    int visits = 0;
    for (enum tier tier = TIER_MINUTE; tier <= TIER_DAY; tier++)
        rig_check_rollup(tier);
    SUCCEEDS(lake_visit_devices(rig.lake, "t", 1, SLICE(""), check_device, &visits, &err));
    unsigned devices = 0;
    for (size_t i = 0; i < rig.count; i++)
        devices |= (unsigned)!rig.readings[i].is_erased << rig.readings[i].device;
    assert_int_equal(visits, __builtin_popcount(devices));
}

static size_t skip_erased(size_t index)
{
    while (index < rig.count && rig.readings[index].is_erased)
        index++;
    return index;
}

void rig_check_replay(void)
{
    struct error err;
    struct lake_snapshot table;
    assert_true(lake_snapshot(rig.lake, "t", 1, &table));
    struct lake_replay *replay = lake_replay_new(rig.lake);
    struct replay_request request = {&table, .to = rig.count + 1};
    size_t count = 0;
    for (struct replay_rows rows; request.from < request.to; request.from = rows.end) {
        SUCCEEDS(lake_replay_next(replay, &request, &rows, &err));
        for (size_t i = 0; i < rows.count; i++) {
            count = skip_erased(count) + 1;
            assert_int_equal(rows.entries[i].position, count);
        }
    }
    assert_int_equal(skip_erased(count), rig.count);
    lake_replay_free(replay);
    lake_snapshot_free(&table);
}

size_t rig_files_on_disk(const char *folder)
{
    struct error err;
    struct fs_names names;
    SUCCEEDS(fs_list(&rig.fs, PATH_JOIN(rig.world.directory, folder), &names, &err));
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++)
        count += strcmp(names.names[i], "_delta_log") != 0;
    fs_names_free(&names);
    return count;
}

void rig_check_no_strays(void)
{
    size_t others = 0;
    for (enum tier tier = TIER_MINUTE; tier < TIERS; tier++)
        others += rig.table->tiers[tier].count;
    assert_int_equal(rig_files_on_disk("t"), rig.table->tiers[TIER_RAW].count);
    assert_int_equal(rig_files_on_disk("_rollups/1"), others);
}
