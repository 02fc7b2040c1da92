/* The lake on the real file system, fed directly. */
#include "base/clock.h"
#include "base/map.h"
#include "base/report.h"
#include "lake/condition.h"
#include "lake/replay.h"
#include "support/unit.h"
#include "support/world.h"

#include <errno.h>

enum {
    VALUE = READING_FIRST_FIELD,
    LABEL
};

static struct {
    struct world world;
    struct fs fs; /* the real one, but for the faults below */
    struct fs_operations operations;
    int syncs_until_failure;
    struct lake *lake;
    struct lake_table *table;
    log_position end;
} hub;

static bool sync_fails(void)
{
    return hub.syncs_until_failure > 0 && --hub.syncs_until_failure == 0;
}

static int faulty_sync(struct fs *fs, int handle)
{
    return sync_fails() ? -EIO : fs_system()->operations->sync(fs, handle);
}

static int faulty_sync_directory(struct fs *fs, const char *path)
{
    return sync_fails() ? -EIO : fs_system()->operations->sync_directory(fs, path);
}

static struct lake_table *define(const char *name)
{
    struct error err;
    struct schema *schema = schema_for_readings();
    schema_add(schema, "value", COLUMN_FLOAT, "value");
    schema_add(schema, "label", COLUMN_TEXT, "label");
    struct lake_table *table =
        lake_table_define(hub.lake, name, 1, schema, &(struct table_rules){0}, &err);
    CHECK(table, "%s", err.message);
    schema_release(schema);
    return table;
}

/* With no flush: as after a crash. */
static void reopen(void)
{
    struct error err;
    lake_close(hub.lake);
    hub.lake = lake_open(&(struct lake_options){&hub.fs, hub.world.database, hub.world.directory,
                                                .flush_interval = HOUR},
                         &err);
    CHECK(hub.lake, "%s", err.message);
    hub.table = define("t");
}

static int set_up(void **state)
{
    (void)state;
    report_set_threshold(REPORT_NOTHING);
    memset(&hub, 0, sizeof hub);
    hub.operations = *fs_system()->operations;
    hub.operations.sync = faulty_sync;
    hub.operations.sync_directory = faulty_sync_directory;
    hub.fs.operations = &hub.operations;
    hub.end = 1;
    world_make(&hub.world);
    reopen();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    lake_close(hub.lake);
    world_remove(&hub.world);
    return 0;
}

struct reading {
    int64_t device, second, value; /* value 0 is NULL */
};

static void add_row(struct batch *batch, struct reading reading)
{
    batch_open_row(batch);
    batch_set_integer(batch, READING_TS, reading.second * SECOND);
    batch_set_text(batch, READING_DEVICE,
                   slice_of(PATH_FORMAT("device number %d", (int)reading.device)));
    batch_set_integer(batch, READING_RECEIVED, (int64_t)hub.end);
    batch_set_integer(batch, READING_POSITION, (int64_t)hub.end++);
    if (reading.value % 2)
        batch_set(batch, VALUE, (union cell){.real = (double)reading.value / 10});
    else if (reading.value)
        batch_set_text(batch, LABEL, reading.value > 2 ? SLICE("high") : SLICE(""));
    batch_keep_row(batch);
}

static void append_one(struct lake_table *table, struct reading reading)
{
    struct batch batch = {0};
    add_row(&batch, reading);
    lake_append(table, &batch, hub.end - 1, hub.end);
    lake_advance(hub.lake, hub.end);
    batch_free(&batch);
}

static uint64_t count_rows(size_t *files)
{
    struct lake_snapshot snapshot;
    assert_true(lake_snapshot(hub.lake, "t", 1, &snapshot));
    uint64_t rows = lake_snapshot_rows(&snapshot);
    *files = snapshot.file_count;
    lake_snapshot_free(&snapshot);
    return rows;
}

/* Offers a batch of readings, and checks the verdicts against the set of all so far. */
static size_t offer_random_batch(struct map *stored, int64_t now, uint64_t *seed)
{
    enum {
        ROWS = 12
    };
    struct batch batch = {0};
    bool own_time[ROWS];
    bool expected[ROWS];
    bool duplicate[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        int64_t lateness = random_below(seed, random_below(seed, 4) ? 2 : (uint32_t)now);
        struct reading reading = {random_below(seed, 3), now - lateness, random_below(seed, 5)};
        bool is_known = map_find(stored, MAP_KEY(reading)) != NULL;
        own_time[i] = random_below(seed, 8) > 0;
        expected[i] = is_known && own_time[i];
        if (!is_known)
            map_add(stored, MAP_KEY(reading), 1);
        add_row(&batch, reading);
    }
    size_t count = lake_find_duplicates(hub.table, &batch, own_time, duplicate);
    assert_memory_equal(duplicate, expected, sizeof expected);
    batch_remove_rows(&batch, duplicate);
    lake_append(hub.table, &batch, hub.end - ROWS, hub.end);
    lake_advance(hub.lake, hub.end);
    batch_free(&batch);
    return ROWS - count;
}

TEST(duplicates_are_found_in_batch_tail_and_files_across_restarts)
{
    struct error err;
    struct map stored = {0};
    uint64_t seed = 1;
    size_t rows = 0;
    size_t files = 0;
    for (int64_t now = 1; now <= 120; now++) {
        rows += offer_random_batch(&stored, now, &seed);
        if (now % 10 == 0)
            SUCCEEDS(lake_flush(hub.lake, &err));
        if (now % 40 == 0)
            reopen();
    }
    assert_int_equal(count_rows(&files), rows);
    assert_int_equal(files, 12);
    assert_in_range(rows, 600, 1200);
    map_clear(&stored);
}

TEST(a_snapshot_does_not_change)
{
    struct error err;
    struct lake_snapshot snapshot;
    append_one(hub.table, (struct reading){1, 1, 1});
    assert_true(lake_snapshot(hub.lake, "t", 1, &snapshot));
    append_one(hub.table, (struct reading){1, 2, 1});
    SUCCEEDS(lake_flush(hub.lake, &err));
    assert_int_equal(lake_snapshot_rows(&snapshot), 1);
    lake_snapshot_free(&snapshot);
    assert_false(lake_snapshot(hub.lake, "t", 2, &snapshot));
}

/* After any failed sync and a crash, a reading is either in a listed file or still to be read from
 * the log, and the Delta log catches up with the listing. */
TEST(each_reading_is_stored_once_wherever_a_flush_fails)
{
    struct error err;
    int failures = 0;
    for (bool failed = true; failed; failures += failed) {
        size_t files = 0;
        uint64_t before = count_rows(&files);
        log_position position = hub.end;
        append_one(hub.table, (struct reading){1, (int64_t)position, 1});
        hub.syncs_until_failure = failures + 1;
        failed = lake_flush(hub.lake, &err) < 0;
        hub.syncs_until_failure = 0;
        reopen();

        bool is_stored = position < lake_table_stored_end(hub.table);
        assert_int_equal(count_rows(&files), before + is_stored);
        assert_true(is_stored || lake_status(hub.lake).resume <= position);
        SUCCEEDS(lake_flush(hub.lake, &err));
        struct fs_names commits;
        fs_list(&hub.fs, PATH_JOIN(hub.world.directory, "t/_delta_log"), &commits, &err);
        assert_int_equal(commits.count, files);
        fs_names_free(&commits);
    }
    /* At least: the file, its directory, the commit, and its directory. */
    assert_true(failures >= 4);
}

TEST(the_log_is_needed_from_the_oldest_row_of_any_table)
{
    struct error err;
    struct lake_table *other = define("u");
    append_one(hub.table, (struct reading){1, 1, 1});
    append_one(other, (struct reading){1, 1, 1});
    SUCCEEDS(lake_flush(hub.lake, &err));
    append_one(other, (struct reading){1, 2, 1});
    append_one(hub.table, (struct reading){1, 2, 1});
    /* Those of t's five files and its commit pass, each with its directory's. */
    hub.syncs_until_failure = 13;
    assert_int_equal(lake_flush(hub.lake, &err), -1);
    reopen();
    assert_int_equal(lake_status(hub.lake).resume, 3);
    assert_int_equal(lake_status(hub.lake).high, 5);
    assert_int_equal(lake_table_stored_end(hub.table), 5);
}

static bool may_hold(const struct lake_file *file, const char *column, enum comparison comparison,
                     double value)
{
    struct buffer condition = {0};
    condition_compare(&condition, column, COLUMN_FLOAT, comparison,
                      &(struct scalar){.cell.real = value});
    bool result = condition_may_hold(buffer_slice(&condition), file);
    for (size_t length = 0; length < condition.length; length++)
        assert_true(condition_may_hold((struct slice){condition.data, length}, file));
    buffer_free(&condition);
    return result;
}

TEST(bounds_survive_a_restart_and_rule_files_out)
{
    struct error err;
    append_one(hub.table, (struct reading){1, 1, 11});
    append_one(hub.table, (struct reading){1, 2, 0});
    append_one(hub.table, (struct reading){1, 3, 31});
    SUCCEEDS(lake_flush(hub.lake, &err));
    reopen();
    struct lake_snapshot snapshot;
    assert_true(lake_snapshot(hub.lake, "t", 1, &snapshot));
    const struct lake_file *file = snapshot.files[0];
    assert_int_equal(lake_file_bounds(file, "value")->count, 2);
    assert_slice_equal(lake_file_bounds(file, "device")->maximum.text, "device number 1");
    assert_true(may_hold(file, "value", COMPARE_EQUAL, 2));
    assert_true(may_hold(file, "value", COMPARE_LESS_OR_EQUAL, 1.1));
    assert_false(may_hold(file, "value", COMPARE_LESS, 1.1));
    assert_true(may_hold(file, "value", COMPARE_GREATER_OR_EQUAL, 3.1));
    assert_false(may_hold(file, "value", COMPARE_GREATER, 3.1));
    assert_false(may_hold(file, "label", COMPARE_EQUAL, 0));
    lake_snapshot_free(&snapshot);
}

#define REPLAYED_ROWS 800000

/* One file. The first rows are `gap` positions apart, and the others crowd at the end. */
static void make_large_file(log_position gap)
{
    struct error err;
    struct batch batch = {0};
    log_position start = hub.end;
    for (int64_t i = 1; i <= REPLAYED_ROWS; i++) {
        add_row(&batch, (struct reading){i % 1000, i, 1});
        hub.end += i <= 100 ? gap : 0;
        if (i % 1000 > 0)
            continue;
        lake_append(hub.table, &batch, start, hub.end);
        batch_clear(&batch);
        start = hub.end;
    }
    batch_free(&batch);
    SUCCEEDS(lake_flush(hub.lake, &err));
}

struct follower {
    log_position from;
    int64_t second; /* of the last row */
};

/* Takes up to 2,000 rows, as one answer would. Returns how often the file was read for that. */
static size_t follow(struct lake_replay *replay, struct replay_request request,
                     struct follower *follower, int64_t step)
{
    struct error err;
    struct replay_rows rows;
    request.from = follower->from;
    SUCCEEDS(lake_replay_next(replay, &request, &rows, &err));
    assert_true(rows.end > request.from && rows.count < REPLAYED_ROWS / 2);
    size_t taken = MIN(rows.count, 2000);
    for (const struct sequence_entry *each = rows.entries; each < rows.entries + taken; each++)
        assert_int_equal(batch_cell(each->batch, READING_TS, each->row).integer,
                         (follower->second += step) * SECOND);
    follower->from = taken < rows.count ? rows.entries[taken].position : rows.end;
    return rows.cost / REPLAYED_ROWS;
}

TEST(a_large_file_is_replayed_in_order_in_a_few_passes)
{
    make_large_file(1000000);
    struct lake_snapshot table;
    assert_true(lake_snapshot(hub.lake, "t", 1, &table));
    struct lake_replay *replay = lake_replay_new(hub.lake);
    struct replay_request request = {&table, .to = hub.end};
    struct follower follower = {.from = 1};
    size_t passes = 0;
    while (follower.from < hub.end)
        passes += follow(replay, request, &follower, 1);
    assert_int_equal(follower.second, REPLAYED_ROWS);
    assert_in_range(passes, 3, 25);

    lake_replay_forget(replay);
    request.devices = SLICE("\x0f"
                            "device number 0");
    follower = (struct follower){.from = 1};
    assert_int_equal(follow(replay, request, &follower, 1000), 1);
    assert_true(follower.from == hub.end && follower.second == REPLAYED_ROWS);

    request.devices = SLICE("");
    request.since = (int64_t)hub.end;
    assert_int_equal(follow(replay, request, &(struct follower){.from = 1}, 1), 0);
    lake_replay_free(replay);
    lake_snapshot_free(&table);
}

TEST(readers_at_many_places_do_not_keep_pushing_each_other_out)
{
    make_large_file(0);
    struct lake_snapshot table;
    assert_true(lake_snapshot(hub.lake, "t", 1, &table));
    struct lake_replay *replay = lake_replay_new(hub.lake);
    struct follower followers[12];
    for (int64_t i = 0; i < (int64_t)COUNT_OF(followers); i++)
        followers[i] = (struct follower){(log_position)(700001 - i * 60000), 700000 - i * 60000};
    size_t passes = 0;
    for (size_t turn = 0; turn < 25 * COUNT_OF(followers); turn++)
        passes += follow(replay, (struct replay_request){&table, .to = hub.end},
                         &followers[turn % COUNT_OF(followers)], 1);
    assert_in_range(passes, COUNT_OF(followers), 3 * COUNT_OF(followers));
    lake_replay_free(replay);
    lake_snapshot_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            duplicates_are_found_in_batch_tail_and_files_across_restarts, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_snapshot_does_not_change, set_up, tear_down),
        cmocka_unit_test_setup_teardown(each_reading_is_stored_once_wherever_a_flush_fails, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_log_is_needed_from_the_oldest_row_of_any_table, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(bounds_survive_a_restart_and_rule_files_out, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_large_file_is_replayed_in_order_in_a_few_passes, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(readers_at_many_places_do_not_keep_pushing_each_other_out,
                                        set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
