/* Rollups, merging and retention, on a simulated clock, against a plain model of the readings. */
#include "base/clock.h"
#include "base/report.h"
#include "lake/internal.h"
#include "lake/latest.h"
#include "lake/replay.h"
#include "lake/rollup/fold.h"
#include "lake/sweep.h"
#include "lake/upkeep/merge.h"
#include "lake/upkeep/upkeep.h"
#include "support/unit.h"
#include "support/world.h"

#include <errno.h>

#define ENERGY READING_FIRST_FIELD
#define START (INT64_C(1742860800) * SECOND) /* five days before London's clocks go forward */
#define READINGS_MAX 2000
#define DEVICES 3

struct reading {
    int64_t device, time, position;
    double energy; /* NULL if it is negative */
};

static struct {
    struct world world;
    struct fs fs; /* the real one, but for a sync that fails */
    struct fs_operations operations;
    int syncs_until_failure;
    struct table_rules rules;
    struct lake *lake;
    struct lake_table *table;
    struct workshop workshop;
    struct reading readings[READINGS_MAX];
    size_t count;
} hub;

static int faulty_sync_directory(struct fs *fs, const char *path)
{
    bool fails = hub.syncs_until_failure > 0 && --hub.syncs_until_failure == 0;
    return fails ? -EIO : fs_system()->operations->sync_directory(fs, path);
}

static void define(void)
{
    struct error err;
    struct schema *schema = schema_for_readings();
    schema_add(schema, "energy", COLUMN_FLOAT, "energy");
    hub.table = lake_table_define(hub.lake, "t", 1, schema, &hub.rules, &err);
    CHECK(hub.table, "%s", err.message);
    schema_release(schema);
}

static void reopen(void)
{
    struct error err;
    lake_close(hub.lake);
    hub.lake = lake_open(
        &(struct lake_options){&hub.fs, hub.world.database, hub.world.directory, HOUR}, &err);
    CHECK(hub.lake, "%s", err.message);
    define();
}

static int set_up(void **state)
{
    static const char *const counters[] = {"energy"};
    (void)state;
    report_set_threshold(REPORT_NOTHING);
    memset(&hub, 0, sizeof hub);
    hub.operations = *fs_system()->operations;
    hub.operations.sync_directory = faulty_sync_directory;
    hub.fs.operations = &hub.operations;
    hub.rules = (struct table_rules){"Europe/London", counters, .counter_count = 1};
    world_make(&hub.world);
    hub.workshop.reader.directory = hub.world.directory;
    reopen();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    workshop_close(&hub.workshop);
    lake_close(hub.lake);
    world_remove(&hub.world);
    return 0;
}

static void add_row(struct batch *batch, struct reading reading)
{
    reading.position = (int64_t)hub.count + 1;
    hub.readings[hub.count++] = reading;
    batch_open_row(batch);
    batch_set_integer(batch, READING_TS, reading.time);
    batch_set_text(batch, READING_DEVICE, (struct slice){&"abc"[reading.device], 1});
    batch_set_integer(batch, READING_RECEIVED, reading.position);
    batch_set_integer(batch, READING_POSITION, reading.position);
    if (reading.energy >= 0)
        batch_set(batch, ENERGY, (union cell){.real = reading.energy});
    batch_keep_row(batch);
}

static void append(struct batch *batch)
{
    lake_append(hub.table, batch, hub.count - batch->rows + 1, hub.count + 1);
    lake_advance(hub.lake, hub.count + 1);
    batch_free(batch);
}

/* Half of them are near `now`, and the rest anywhere before. */
static void append_random(uint64_t *seed, int64_t now)
{
    static const double values[] = {-1, 0, 0, 4, 95, 100, 120, 3000};
    struct batch batch = {0};
    for (uint32_t count = 1 + random_below(seed, 12); count > 0; count--) {
        uint32_t steps = (uint32_t)((now - START) / (20 * MINUTE)) + 1;
        int64_t lateness = random_below(seed, random_below(seed, 2) ? 2 : steps) * 20 * MINUTE;
        add_row(&batch, (struct reading){random_below(seed, DEVICES), now - lateness,
                                         .energy = values[random_below(seed, COUNT_OF(values))]});
    }
    append(&batch);
}

static void flush(void)
{
    struct error err;
    SUCCEEDS(lake_flush(hub.lake, &err));
}

/* Does all that is due after a long rest. */
static int tend(int64_t wall)
{
    struct error err;
    struct upkeep_time now = {wall, clock_steady() + HOUR};
    for (int64_t due = 0; due <= now.steady;)
        if (upkeep_tend(hub.table, &hub.workshop, now, &due, &err) < 0)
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

struct bucket {
    int64_t n;
    double sum, last, delta;
};

static double rise_after(const double *before, size_t count, double value)
{
    if (count == 0)
        return 0;
    double from = before[count - 1];
    if (count > 1 && from == 0 && before[count - 2] > 0 && value >= before[count - 2] / 10)
        from = before[count - 2];
    return value >= from ? value - from : value < from / 10 ? value : 0;
}

/* By device and start. */
static struct map model_buckets(enum tier tier)
{
    static struct reading sorted[READINGS_MAX];
    static double values[READINGS_MAX];
    memcpy(sorted, hub.readings, sizeof sorted);
    qsort(sorted, hub.count, sizeof *sorted, compare_readings);
    struct map buckets = {0};
    size_t count = 0;
    for (const struct reading *each = sorted; each < sorted + hub.count; each++) {
        int64_t key[] = {each->device, bucket_start(tier, hub.table->recipe->zone, each->time)};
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
    assert_true(measure_in(rows, MEASURE_DELTA, row) == bucket->delta);
    map_remove(expected, bucket);
}

/* In slices so small that there are many. The tail must be empty. */
static void check_rollup(enum tier tier)
{
    struct error err;
    struct map expected = model_buckets(tier);
    struct lake_snapshot table;
    struct rollup_layout layout;
    assert_true(lake_snapshot_tier(hub.lake, "t", 1, tier, &table) && !table.is_stale);
    rollup_layout_make(&layout, table.schema, table.recipe);
    struct lake_snapshot source = table;
    source.schema = layout.schema;
    struct sweep sweep = {&hub.workshop.reader, &source, .from = INT64_MIN, .until = NEVER,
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

static bool check_device(void *visits, const struct latest_device *device)
{
    struct reading newest = {device->name.data[0] - 'a', .time = INT64_MIN};
    int64_t last_seen = 0;
    for (const struct reading *each = hub.readings; each < hub.readings + hub.count; each++) {
        if (each->device != newest.device)
            continue;
        newest = each->time >= newest.time ? *each : newest;
        last_seen = each->position;
    }
    assert_int_equal(reading_position(device->batch, device->row), newest.position);
    assert_int_equal(device->last_seen, last_seen);
    return ++*(int *)visits;
}

static void check_summaries(void)
{
    struct error err;
    int visits = 0;
    for (enum tier tier = TIER_MINUTE; tier <= TIER_DAY; tier++)
        check_rollup(tier);
    SUCCEEDS(lake_visit_devices(hub.lake, "t", 1, SLICE(""), check_device, &visits, &err));
    assert_int_equal(visits, DEVICES);
}

/* Each reading is there once, and comes to a subscriber in the order of the log. */
static void check_replay(void)
{
    struct error err;
    struct lake_snapshot table;
    assert_true(lake_snapshot(hub.lake, "t", 1, &table));
    struct lake_replay *replay = lake_replay_new(hub.lake);
    struct replay_request request = {&table, .to = hub.count + 1};
    size_t count = 0;
    for (struct replay_rows rows; request.from < request.to; request.from = rows.end) {
        SUCCEEDS(lake_replay_next(replay, &request, &rows, &err));
        for (size_t i = 0; i < rows.count; i++)
            assert_int_equal(rows.entries[i].position, ++count);
    }
    assert_int_equal(count, hub.count);
    lake_replay_free(replay);
    lake_snapshot_free(&table);
}

static size_t files_on_disk(const char *folder)
{
    struct error err;
    struct fs_names names;
    SUCCEEDS(fs_list(&hub.fs, PATH_JOIN(hub.world.directory, folder), &names, &err));
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++)
        count += strcmp(names.names[i], "_delta_log") != 0;
    fs_names_free(&names);
    return count;
}

static void check_no_strays(void)
{
    size_t others = 0;
    for (enum tier tier = TIER_MINUTE; tier < TIERS; tier++)
        others += hub.table->tiers[tier].count;
    assert_int_equal(files_on_disk("t"), hub.table->tiers[TIER_RAW].count);
    assert_int_equal(files_on_disk("_rollups/1"), others);
}

TEST(rollups_equal_the_model_through_late_readings_merges_and_restarts)
{
    uint64_t seed = 1;
    for (int step = 1; step <= 120; step++) {
        append_random(&seed, START + step * 2 * HOUR);
        if (random_below(&seed, 5) > 0 && step % 30 != 0)
            continue;
        flush();
        if (random_below(&seed, 3) == 0)
            assert_int_equal(tend(START), 0);
        if (random_below(&seed, 4) == 0)
            reopen();
        if (step % 30 == 0)
            check_summaries();
    }
    check_replay();
    assert_int_equal(tend(START), 0);
    assert_int_equal(hub.table->tiers[TIER_RAW].count, 1);
    check_no_strays();

    hub.rules.zone = "Asia/Kolkata";
    define();
    append_random(&seed, START + DAY);
    flush();
    reopen();
    assert_int_equal(hub.table->staleness, STALE_ROLLUPS);
    assert_int_equal(tend(START), 0);
    check_summaries();
}

TEST(files_that_overlap_in_the_log_are_replayed_in_its_order)
{
    uint64_t seed = 2;
    for (int file = 0; file < 3; file++) {
        struct batch batch = {0};
        for (int64_t i = 0; i < 50; i++)
            add_row(&batch,
                    (struct reading){i % DEVICES, START + random_below(&seed, 4) * 300 * DAY,
                                     .energy = 1});
        append(&batch);
        flush();
    }
    assert_int_equal(tend(START), 0);
    assert_int_equal(hub.table->tiers[TIER_RAW].count, 4);
    for (size_t i = 0; i < 4; i++)
        assert_true(hub.table->tiers[TIER_RAW].files[i]->oldest ==
                    hub.table->tiers[TIER_RAW].files[i]->newest);
    check_replay();
    check_summaries();
}

TEST(a_merged_file_stays_while_a_snapshot_has_it)
{
    uint64_t seed = 3;
    for (int i = 0; i < 2; i++) {
        append_random(&seed, START + HOUR);
        flush();
    }
    struct lake_snapshot table;
    assert_true(lake_snapshot(hub.lake, "t", 1, &table));
    assert_int_equal(tend(START), 0);
    assert_int_equal(files_on_disk("t"), 3);
    lake_snapshot_free(&table);
    assert_int_equal(tend(START), 0);
    assert_int_equal(files_on_disk("t"), 1);
}

TEST(nothing_is_lost_or_doubled_wherever_upkeep_fails)
{
    uint64_t seed = 4;
    int failures = 0;
    for (int i = 0; i < 5; i++)
        append_random(&seed, START + HOUR);
    for (bool failed = true; failed; failures += failed) {
        for (int i = 0; i < 2; i++) {
            append_random(&seed, START + HOUR);
            flush();
        }
        hub.syncs_until_failure = failures + 1;
        failed = tend(START) < 0;
        hub.syncs_until_failure = 0;
        reopen();
        check_no_strays();
        check_replay();
        check_rollup(TIER_HOUR);
    }
    assert_true(failures >= TIERS + 1);
}

TEST(old_readings_go_and_their_rollups_stay_whole)
{
    for (int64_t day = 0; day < 20; day++) {
        struct batch batch = {0};
        for (int64_t i = 0; i < 12; i++)
            add_row(&batch, (struct reading){i % DEVICES, START + day * DAY + i * 2 * HOUR,
                                             .energy = (double)hub.count});
        append(&batch);
        if (day % 5 == 4)
            flush();
    }
    hub.rules.keep[TIER_RAW] = 8 * DAY;
    define();
    assert_int_equal(tend(START + 20 * DAY + HOUR), 0);
    struct lake_snapshot table;
    assert_true(lake_snapshot(hub.lake, "t", 1, &table));
    assert_int_equal(lake_snapshot_rows(&table), 8 * 12 - 1);
    lake_snapshot_free(&table);
    check_no_strays();
    check_summaries();

    hub.table->staleness = STALE_ALL;
    assert_int_equal(tend(START + 40 * DAY), 0);
    assert_int_equal(files_on_disk("t"), 0);
    reopen();
    check_summaries();

    /* A counter rises from a value that is gone, even while the table is stale. */
    hub.table->staleness = STALE_ALL;
    struct batch batch = {0};
    add_row(&batch, (struct reading){0, START + 41 * DAY, .energy = 5000});
    append(&batch);
    hub.table->staleness = STALE_NOTHING;
    flush();
    check_summaries();
}

struct plan {
    size_t count;
    int64_t step, weight, keep, quiet, overlap;
};

/* Of files that follow each other in time, how many are merged first. */
static size_t count_merged(struct plan plan)
{
    struct file_set files = {0};
    for (int64_t i = 0; i < (int64_t)plan.count; i++) {
        struct lake_file *file = lake_file_new("");
        file->oldest = i * plan.step;
        file->newest = file->oldest + plan.step - 1 + plan.overlap;
        file->weight = plan.weight;
        file_set_add(&files, file);
        lake_file_release(file);
    }
    struct merge merge = merge_choose(&files, TIER_RAW, plan.keep, plan.quiet);
    size_t count = merge.files.count;
    file_set_clear(&merge.files);
    file_set_clear(&files);
    return count;
}

TEST(windows_are_wide_for_sparse_files_and_narrow_for_dense)
{
    assert_int_equal(count_merged((struct plan){200, DAY, 1000, 0, HOUR, 0}), 200);
    assert_int_equal(count_merged((struct plan){200, HOUR, MIB, 0, HOUR, 0}), 24);
    assert_int_equal(count_merged((struct plan){200, 5 * MINUTE, MIB, 0, HOUR, 0}), 12);
    assert_int_equal(count_merged((struct plan){200, MINUTE, 20 * MIB, 0, HOUR, 0}), 0);
    assert_int_equal(count_merged((struct plan){200, DAY, 1000, 30 * DAY, HOUR, 0}), 4);
}

TEST(large_files_are_sorted_only_where_many_overlap)
{
    struct plan plan = {
        .count = 40, .step = HOUR, .weight = 20 * MIB, .quiet = MINUTE, .overlap = 4 * HOUR};
    assert_int_equal(count_merged(plan), 0);
    plan.overlap = 7 * HOUR;
    assert_int_equal(count_merged(plan), 8);
    plan.overlap = 100 * DAY;
    assert_int_equal(count_merged(plan), 12);
    plan.quiet = 0;
    assert_int_equal(count_merged(plan), 0);
}

TEST(the_fewer_the_files_the_longer_they_wait)
{
    assert_int_equal(count_merged((struct plan){31, MINUTE, 1000, 0, 0, 0}), 0);
    assert_int_equal(count_merged((struct plan){32, MINUTE, 1000, 0, 0, 0}), 32);
    assert_int_equal(count_merged((struct plan){7, MINUTE, 1000, 0, MINUTE, 0}), 0);
    assert_int_equal(count_merged((struct plan){8, MINUTE, 1000, 0, MINUTE, 0}), 8);
    assert_int_equal(count_merged((struct plan){2, MINUTE, 1000, 0, HOUR, 0}), 2);
}

#define ON_A_LAKE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_LAKE(rollups_equal_the_model_through_late_readings_merges_and_restarts),
        ON_A_LAKE(files_that_overlap_in_the_log_are_replayed_in_its_order),
        ON_A_LAKE(a_merged_file_stays_while_a_snapshot_has_it),
        ON_A_LAKE(nothing_is_lost_or_doubled_wherever_upkeep_fails),
        ON_A_LAKE(old_readings_go_and_their_rollups_stay_whole),
        cmocka_unit_test(windows_are_wide_for_sparse_files_and_narrow_for_dense),
        cmocka_unit_test(large_files_are_sorted_only_where_many_overlap),
        cmocka_unit_test(the_fewer_the_files_the_longer_they_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
