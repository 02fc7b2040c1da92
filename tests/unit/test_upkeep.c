/* Rollups, merging and retention, on a simulated clock, against a plain model of the readings. */
#include "lake/upkeep/merge.h"
#include "support/rig.h"

TEST(rollups_equal_the_model_through_late_readings_merges_and_restarts)
{
    uint64_t seed = 1;
    for (int step = 1; step <= 120; step++) {
        rig_append_random(&seed, START + step * 2 * HOUR);
        if (random_below(&seed, 5) > 0 && step % 30 != 0)
            continue;
        rig_flush();
        if (random_below(&seed, 3) == 0)
            assert_int_equal(rig_tend(START), 0);
        if (random_below(&seed, 4) == 0)
            rig_reopen();
        if (step % 30 == 0)
            rig_check_summaries();
    }
    rig_check_replay();
    assert_int_equal(rig_tend(START), 0);
    assert_int_equal(rig.table->tiers[TIER_RAW].count, 1);
    rig_check_no_strays();

    rig.rules.zone = "Asia/Kolkata";
    rig_define();
    rig_append_random(&seed, START + DAY);
    rig_flush();
    rig_reopen();
    assert_int_equal(rig.table->staleness, STALE_ROLLUPS);
    assert_int_equal(rig_tend(START), 0);
    rig_check_summaries();
}

TEST(files_that_overlap_in_the_log_are_replayed_in_its_order)
{
    uint64_t seed = 2;
    for (int file = 0; file < 3; file++) {
        struct batch batch = {0};
        for (int64_t i = 0; i < 50; i++)
            rig_add_row(&batch,
                        (struct reading){i % DEVICES, START + random_below(&seed, 4) * 300 * DAY,
                                         .energy = 1});
        rig_append(&batch);
        rig_flush();
    }
    assert_int_equal(rig_tend(START), 0);
    assert_int_equal(rig.table->tiers[TIER_RAW].count, 4);
    for (size_t i = 0; i < 4; i++)
        assert_true(rig.table->tiers[TIER_RAW].files[i]->oldest ==
                    rig.table->tiers[TIER_RAW].files[i]->newest);
    rig_check_replay();
    rig_check_summaries();
}

TEST(a_merged_file_stays_while_a_snapshot_has_it)
{
    uint64_t seed = 3;
    for (int i = 0; i < 2; i++) {
        rig_append_random(&seed, START + HOUR);
        rig_flush();
    }
    struct lake_snapshot table;
    assert_true(lake_snapshot(rig.lake, "t", 1, &table));
    assert_int_equal(rig_tend(START), 0);
    assert_int_equal(rig_files_on_disk("t"), 3);
    lake_snapshot_free(&table);
    assert_int_equal(rig_tend(START), 0);
    assert_int_equal(rig_files_on_disk("t"), 1);
}

TEST(nothing_is_lost_or_doubled_wherever_upkeep_fails)
{
    uint64_t seed = 4;
    int failures = 0;
    for (int i = 0; i < 5; i++)
        rig_append_random(&seed, START + HOUR);
    for (bool failed = true; failed; failures += failed) {
        for (int i = 0; i < 2; i++) {
            rig_append_random(&seed, START + HOUR);
            rig_flush();
        }
        rig.syncs_until_failure = failures + 1;
        failed = rig_tend(START) < 0;
        rig.syncs_until_failure = 0;
        rig_reopen();
        rig_check_no_strays();
        rig_check_replay();
        rig_check_rollup(TIER_HOUR);
    }
    assert_true(failures >= TIERS + 1);
}

TEST(old_readings_go_and_their_rollups_stay_whole)
{
    for (int64_t day = 0; day < 20; day++) {
        struct batch batch = {0};
        for (int64_t i = 0; i < 12; i++)
            rig_add_row(&batch, (struct reading){i % DEVICES, START + day * DAY + i * 2 * HOUR,
                                                 .energy = (double)rig.count});
        rig_append(&batch);
        if (day % 5 == 4)
            rig_flush();
    }
    rig.rules.keep[TIER_RAW] = 8 * DAY;
    rig_define();
    assert_int_equal(rig_tend(START + 20 * DAY + HOUR), 0);
    struct lake_snapshot table;
    assert_true(lake_snapshot(rig.lake, "t", 1, &table));
    assert_int_equal(lake_snapshot_rows(&table), 8 * 12 - 1);
    lake_snapshot_free(&table);
    rig_check_no_strays();
    rig_check_summaries();

    rig.table->staleness = STALE_ALL;
    assert_int_equal(rig_tend(START + 40 * DAY), 0);
    assert_int_equal(rig_files_on_disk("t"), 0);
    rig_reopen();
    rig_check_summaries();

    /* A counter rises from a value that is gone, even while the table is stale. */
    rig.table->staleness = STALE_ALL;
    struct batch batch = {0};
    rig_add_row(&batch, (struct reading){0, START + 41 * DAY, .energy = 5000});
    rig_append(&batch);
    rig.table->staleness = STALE_NOTHING;
    rig_flush();
    rig_check_summaries();
}

struct plan {
    size_t count;
    int64_t step, weight, keep, quiet, overlap;
};

/* Of files that follow each other in time, how many are merged first. */
static size_t count_merged_within(struct plan plan, int64_t span)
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
    struct merge merge =
        merge_choose(&files, TIER_RAW, (struct merge_limits){plan.keep, span}, plan.quiet);
    size_t count = merge.files.count;
    file_set_clear(&merge.files);
    file_set_clear(&files);
    return count;
}

static size_t count_merged(struct plan plan)
{
    return count_merged_within(plan, 0);
}

TEST(windows_are_wide_for_sparse_files_and_narrow_for_dense)
{
    assert_int_equal(count_merged((struct plan){200, DAY, 1000, 0, HOUR, 0}), 200);
    assert_int_equal(count_merged((struct plan){200, HOUR, MIB, 0, HOUR, 0}), 24);
    assert_int_equal(count_merged((struct plan){200, 5 * MINUTE, MIB, 0, HOUR, 0}), 12);
    assert_int_equal(count_merged((struct plan){200, MINUTE, 20 * MIB, 0, HOUR, 0}), 0);
    assert_int_equal(count_merged((struct plan){200, DAY, 1000, 30 * DAY, HOUR, 0}), 4);
}

TEST(no_window_is_wider_than_the_span)
{
    struct plan plan = {.count = 200, .step = 10 * MINUTE, .weight = 1000, .quiet = HOUR};
    static const int64_t spans[][2] = {
        {0, 200}, {DAY, 144}, {DAY - 1, 36}, {5 * HOUR, 6}, {HOUR, 6}};
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        assert_int_equal(count_merged_within(plan, spans[i][0]), spans[i][1]);
    plan.step = HOUR;
    assert_int_equal(count_merged_within(plan, HOUR), 0);
}

TEST(files_that_cross_the_span_are_cut_at_its_ends)
{
    rig.lake->options.merge_span = HOUR;
    for (int64_t device = 0; device < 2; device++) {
        struct batch batch = {0};
        for (int64_t i = 0; i < 6; i++)
            rig_add_row(&batch, (struct reading){device, START + i * 30 * MINUTE, .energy = 1});
        rig_append(&batch);
        rig_flush();
    }
    assert_int_equal(rig_tend(START), 0);
    const struct file_set *files = &rig.table->tiers[TIER_RAW];
    assert_int_equal(files->count, 3);
    for (size_t i = 0; i < files->count; i++)
        assert_int_equal(files->files[i]->newest - files->files[i]->oldest, 30 * MINUTE);
    assert_int_equal(rig.table->tiers[TIER_MINUTE].count, 1);
    rig_check_replay();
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_LAKE(rollups_equal_the_model_through_late_readings_merges_and_restarts),
        ON_A_LAKE(files_that_overlap_in_the_log_are_replayed_in_its_order),
        ON_A_LAKE(a_merged_file_stays_while_a_snapshot_has_it),
        ON_A_LAKE(nothing_is_lost_or_doubled_wherever_upkeep_fails),
        ON_A_LAKE(old_readings_go_and_their_rollups_stay_whole),
        cmocka_unit_test(windows_are_wide_for_sparse_files_and_narrow_for_dense),
        cmocka_unit_test(no_window_is_wider_than_the_span),
        ON_A_LAKE(files_that_cross_the_span_are_cut_at_its_ends),
        cmocka_unit_test(large_files_are_sorted_only_where_many_overlap),
        cmocka_unit_test(the_fewer_the_files_the_longer_they_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
