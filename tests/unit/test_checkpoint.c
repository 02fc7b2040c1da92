/* Checkpoints of the Delta log, and the removal of old commits. */
#include "lake/checkpoint.h"
#include "lake/duck.h"
#include "lake/erase/erase.h"
#include "support/rig.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define MARKER 987654

static char directory[PATH_MAX];

static int set_up(void **state)
{
    rig_set_up(state);
    folder_path(rig.table, TIER_RAW, directory);
    return 0;
}

/* Each file has a window to itself, so none is merged. */
static void commit_reading(int64_t device, double energy)
{
    struct batch batch = {0};
    rig_add_row(&batch,
                (struct reading){device, START + (int64_t)rig.count * 256 * DAY, .energy = energy});
    rig_append(&batch);
    rig_flush();
}

/* Commits that change nothing stand in for most, which would take long to make. */
static void commit_up_to(int64_t version)
{
    char path[PATH_MAX];
    for (; rig.table->versions < version; rig.table->versions++) {
        FILE *file = fopen(delta_path(directory, DELTA_COMMIT, rig.table->versions, path), "w");
        CHECK(file, "cannot make %s", path);
        fputs("{\"commitInfo\":{}}\n", file);
        fclose(file);
    }
    commit_reading(1, 5);
}

static void tend_at(int64_t version)
{
    commit_up_to(version);
    assert_int_equal(rig_tend(START), 0);
}

static int64_t ask(int64_t version, const char *expression)
{
    struct error err;
    struct duck duck;
    duckdb_result result;
    char path[PATH_MAX];
    SUCCEEDS(duck_open(&duck, (struct duck_options){1, 64 * MIB}, &err));
    SUCCEEDS(duck_query(duck.connection,
                        PATH_FORMAT("SELECT %s FROM '%s'", expression,
                                    delta_path(directory, DELTA_CHECKPOINT, version, path)),
                        &result, &err));
    int64_t value = duckdb_value_int64(&result, 0, 0);
    duckdb_destroy_result(&result);
    duck_close(&duck);
    return value;
}

/* Also that no commit is missing from the first on. */
static void assert_log(int64_t first_commit, const char *checkpoints)
{
    struct error err;
    struct delta_log log;
    struct buffer found = {0};
    SUCCEEDS(delta_list(&rig.fs, directory, &log, &err));
    for (size_t i = 0; i < log.entries[DELTA_CHECKPOINT].count; i++)
        buffer_printf(&found, "%s%" PRId64, i ? " " : "", log.entries[DELTA_CHECKPOINT].each[i]);
    assert_string_equal(buffer_text(&found), checkpoints);
    assert_int_equal(log.entries[DELTA_COMMIT].each[0], first_commit);
    assert_int_equal(log.entries[DELTA_COMMIT].count, rig.table->versions - first_commit);
    buffer_free(&found);
    delta_log_free(&log);
}

static int64_t named_checkpoint(void)
{
    struct error err;
    int64_t version = 0;
    SUCCEEDS(delta_last_checkpoint(&rig.fs, directory, &version, &err));
    return version;
}

TEST(every_tenth_commit_gets_one_that_holds_the_whole_table)
{
    commit_reading(0, 1);
    tend_at(9);
    assert_log(0, "");
    tend_at(10);
    assert_log(0, "10");
    assert_int_equal(ask(10, "count(*) = 5 AND count(protocol) = 1 AND count(metaData) = 1"), 1);
    assert_int_equal(ask(10, "sum((add.stats ->> '$.maxValues.energy')::DOUBLE)"), 11);
    rig_reopen();
    tend_at(19);
    assert_log(0, "10");
    for (int64_t version = 20; version <= 40; version += 10)
        tend_at(version);
    assert_log(0, "10 30 40");
    assert_int_equal(named_checkpoint(), 40);
}

TEST(a_table_of_many_files_gets_them_less_often)
{
    commit_reading(0, 1);
    const struct lake_file *real = rig.table->tiers[TIER_RAW].files[0];
    for (int64_t i = 1; i <= 3000; i++) {
        struct lake_file *file = lake_file_new(PATH_FORMAT("part-x%" PRId64 ".parquet", i));
        lake_file_add_bounds(file, &real->bounds[0]);
        file->is_settled = true;
        file_set_add(&rig.table->tiers[TIER_RAW], file);
        lake_file_release(file);
    }
    tend_at(149);
    assert_log(0, "");
    tend_at(150);
    assert_int_equal(ask(150, "count(DISTINCT add.path)"), 3003);
}

TEST(old_commits_go_up_to_a_checkpoint_unless_the_store_lacks_them)
{
    commit_reading(0, 1);
    static const int64_t versions[] = {10, 500, 1005, 1015, 1500, 1600};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        tend_at(versions[i]);
        if (versions[i] == 1005)
            assert_log(0, "10 500 1005");
    }
    assert_log(10, "10 1005 1500 1600");
    rig.table->versions_needed = 1004;
    tend_at(2100);
    assert_log(10, "10 1005 1600 2100");
    rig.table->versions_needed = 1005;
    tend_at(2110);
    assert_log(1005, "1005 2100 2110");
}

TEST(a_log_that_has_lost_its_start_is_still_known_to_be_ahead_of_the_catalogue)
{
    commit_reading(0, 1);
    tend_at(10);
    tend_at(1020);
    rig_reopen();
    assert_log(10, "10 1020");
    struct error err;
    struct lake_options options = rig.lake->options;
    SUCCEEDS(
        database_run(rig.world.database, &err, "UPDATE tables SET versions = ?", "i", INT64_C(3)));
    assert_null(lake_open(&options, &err));
    assert_contains(err.message, "holds more than the catalogue lists");
}

static int renames_until_failure;

static int faulty_rename(struct fs *fs, const char *from, const char *to)
{
    return --renames_until_failure == 0 ? -ENOSPC : fs_system()->operations->rename(fs, from, to);
}

TEST(wherever_one_fails_the_last_that_is_named_is_whole_and_the_next_start_makes_up_for_it)
{
    commit_reading(0, 1);
    tend_at(10);
    rig.operations.rename = faulty_rename;
    int *const faults[] = {&rig.syncs_until_failure, &renames_until_failure};
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        for (int call = 1, failed = 1; failed; call++, failures += failed) {
            int64_t version = named_checkpoint() + 9;
            tend_at(version++);
            commit_up_to(version);
            /* Upkeep would merge rollups first, and meet the fault there. */
            *faults[i] = call;
            failed = checkpoint_tend(rig.table, &(struct error){0}) < 0;
            *faults[i] = 0;
            assert_int_equal(ask(named_checkpoint(), "count(metaData)"), 1);
            rig_reopen();
            assert_int_equal(rig_tend(START), 0);
            assert_int_equal(named_checkpoint(), version);
            assert_int_equal(ask(version, "count(add)"), rig.table->tiers[TIER_RAW].count);
        }
    }
    assert_true(failures >= 5);
}

static void do_nothing(void *context)
{
    (void)context;
}

static int erase_first_device(void)
{
    struct grants_draft draft = {0};
    grants_draft_add(&draft, SLICE("a"), (struct grant){INT64_MIN, .until = NEVER});
    struct grants *grants = grants_make(&draft);
    struct lake_erasure erasure = {.table = "t",
                                   .stream = 1,
                                   .grants = grants,
                                   .pause_feeder = do_nothing,
                                   .resume_feeder = do_nothing};
    int result = lake_erase(rig.lake, &erasure, &(struct lake_erased){0}, &(struct error){0});
    grants_release(grants);
    return result;
}

TEST(an_erasure_that_is_tried_until_it_ends_leaves_no_old_statistics_and_a_start_to_the_log)
{
    commit_reading(0, MARKER);
    tend_at(10);
    tend_at(1020);
    tend_at(1030);
    const char *marked = PATH_FORMAT("countif(add.stats LIKE '%%%d%%')", MARKER);
    assert_int_equal(ask(10, marked) + ask(1020, marked) + ask(1030, marked), 3);
    struct error err;
    static const char *const drafts[] = {"_checkpoint.tmp", "00000000000000001020.json.tmp"};
    for (size_t i = 0; i < COUNT_OF(drafts); i++)
        SUCCEEDS(fs_write_file(&rig.fs, PATH_FORMAT("%s/_delta_log/%s", directory, drafts[i]),
                               SLICE("old"), &err));

    rig.operations.rename = faulty_rename;
    int tries = 0;
    do
        renames_until_failure = 1 + ++tries / 4;
    while (erase_first_device() < 0 && tries < 100);
    assert_log(10, "10 1020 1031");
    assert_int_equal(named_checkpoint(), 1031);
    assert_int_equal(ask(10, "count(add) = 2 AND count(add.stats) = 0 AND count(*) = 4"), 1);
    assert_int_equal(ask(1020, "count(add.stats)") + ask(1031, marked), 0);
    assert_int_equal(ask(1031, "count(add.stats)"), 3);
    assert_int_equal(rig_files_on_disk("t/_delta_log"), 1022 + 3 + 1);
}

#define ON_A_TABLE(test) cmocka_unit_test_setup_teardown(test, set_up, rig_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_TABLE(every_tenth_commit_gets_one_that_holds_the_whole_table),
        ON_A_TABLE(a_table_of_many_files_gets_them_less_often),
        ON_A_TABLE(old_commits_go_up_to_a_checkpoint_unless_the_store_lacks_them),
        ON_A_TABLE(a_log_that_has_lost_its_start_is_still_known_to_be_ahead_of_the_catalogue),
        ON_A_TABLE(
            wherever_one_fails_the_last_that_is_named_is_whole_and_the_next_start_makes_up_for_it),
        ON_A_TABLE(
            an_erasure_that_is_tried_until_it_ends_leaves_no_old_statistics_and_a_start_to_the_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
