/* After an erasure, a table is as the model says that it would be had those readings never come. */
#include "lake/draft.h"
#include "lake/erase/erase.h"
#include "support/rig.h"

#include <errno.h>

#define MARKER 987654.25
#define MARKER_TEXT "987654"

static struct {
    uint64_t seed;
    int64_t now;
    struct grants *grants;
    bool is_noted[READINGS_MAX + 1];
    int pauses;
    void (*meanwhile)(void); /* runs whenever the erasure looks up from its work */
} test;

static bool is_victim(const struct reading *reading)
{
    return grant_at(grants_find(test.grants, (struct slice){&"abc"[reading->device], 1}),
                    reading->time);
}

static void set_grants(struct grants_draft *draft)
{
    grants_release(test.grants);
    test.grants = grants_make(draft);
}

static void choose_tenancy(int64_t from, int64_t until)
{
    struct grants_draft draft = {0};
    grants_draft_add(&draft, SLICE("a"), (struct grant){from, .until = until});
    set_grants(&draft);
}

/* Their edges cut hours and days. */
static void choose_random_tenancies(void)
{
    struct grants_draft draft = {0};
    uint32_t minutes = (uint32_t)((test.now - START) / MINUTE);
    for (uint32_t count = 1 + random_below(&test.seed, 3); count > 0; count--) {
        int64_t from = START + random_below(&test.seed, minutes) * MINUTE;
        int64_t until = from + (1 + random_below(&test.seed, minutes / 3)) * MINUTE;
        struct grant grant = {random_below(&test.seed, 8) ? from : INT64_MIN,
                              .until = random_below(&test.seed, 6) ? until : NEVER};
        grants_draft_add(&draft, (struct slice){&"abc"[random_below(&test.seed, 2)], 1}, grant);
    }
    set_grants(&draft);
}

static void note_reading(void *context, log_position position, int64_t received)
{
    (void)context, (void)received;
    assert_false(test.is_noted[position]);
    test.is_noted[position] = true;
}

static int check_wanted(void *context, struct error *err)
{
    (void)context;
    (void)err;
    if (test.meanwhile && test.pauses % 2 == 0)
        test.meanwhile();
    return 0;
}

static void pause_or_resume(void *context)
{
    check_wanted(context, NULL);
    test.pauses++;
}

static struct lake_erasure erasure_of_readings(void)
{
    memset(test.is_noted, 0, sizeof test.is_noted);
    test.pauses = 0;
    return (struct lake_erasure){.table = "t",
                                 .stream = 1,
                                 .grants = test.grants,
                                 .note_reading = note_reading,
                                 .pause_feeder = pause_or_resume,
                                 .resume_feeder = pause_or_resume,
                                 .check_wanted = check_wanted};
}

static int try_to_erase(struct error *err)
{
    struct lake_erasure erasure = erasure_of_readings();
    return lake_erase(rig.lake, &erasure, &(struct lake_erased){0}, err);
}

static struct lake_erased erase(bool is_rehearsal)
{
    struct error err;
    struct lake_erased done = {0};
    struct lake_erasure erasure = erasure_of_readings();
    erasure.is_rehearsal = is_rehearsal;
    SUCCEEDS(lake_erase(rig.lake, &erasure, &done, &err));
    assert_int_equal(test.pauses, !is_rehearsal && done.files > 0 ? 2 : 0);
    return done;
}

static void erase_in_model(void)
{
    for (size_t i = 0; i < rig.count; i++)
        rig.readings[i].is_erased |= is_victim(&rig.readings[i]);
}

static void check_table(void)
{
    rig_flush();
    rig_check_replay();
    rig_check_summaries();
}

static void arrive(void)
{
    rig_append_random(&test.seed, test.now += 2 * HOUR);
}

static void live_a_while(int steps)
{
    for (; steps > 0; steps--) {
        arrive();
        if (random_below(&test.seed, 8) > 0)
            continue;
        rig_flush();
        if (random_below(&test.seed, 3) == 0)
            assert_int_equal(rig_tend(START), 0);
    }
}

static void begin(uint64_t seed)
{
    rig_tear_down(NULL);
    rig_set_up(NULL);
    test.seed = seed;
    test.now = START;
}

static size_t count_buckets_of_victims(void)
{
    struct map buckets = {0};
    for (const struct reading *each = rig.readings; each < rig.readings + rig.count; each++) {
        for (enum tier tier = TIER_MINUTE; tier <= TIER_DAY; tier++) {
            int64_t key[] = {each->device, tier,
                             bucket_start(tier, rig.table->recipe->zone, each->time)};
            if (!each->is_erased && is_victim(each) && !map_find(&buckets, MAP_KEY(key)))
                map_add(&buckets, MAP_KEY(key), 1);
        }
    }
    size_t count = map_count(&buckets);
    map_clear(&buckets);
    return count;
}

TEST(the_table_equals_the_model_through_erasures_late_readings_and_merges)
{
    uint64_t erased = 0;
    for (uint64_t seed = 1; seed <= 3; seed++) {
        begin(seed);
        for (int round = 0; round < 2; round++) {
            live_a_while(35);
            choose_random_tenancies();
            struct lake_erased rehearsed = erase(true);
            struct lake_erased done = erase(false);
            assert_memory_equal(&done, &rehearsed, sizeof done);
            assert_int_equal(done.buckets, count_buckets_of_victims());
            erased += done.readings;
            for (const struct reading *each = rig.readings; each < rig.readings + rig.count;
                 each++) {
                assert_int_equal(test.is_noted[each->position],
                                 !each->is_erased && is_victim(each));
                done.readings -= test.is_noted[each->position];
            }
            assert_int_equal(done.readings + done.shared_buckets + done.deltas, 0);
            erase_in_model();
            rig_check_no_strays();
            assert_int_equal(erase(false).files, 0);
            arrive();
            check_table();
        }
    }
    assert_true(erased > 100);
}

static void arrive_now_and_then(void)
{
    if (test.pauses > 0 || random_below(&test.seed, 6) > 0)
        return;
    rig_append_random(&test.seed, test.now += 20 * MINUTE);
    if (random_below(&test.seed, 3) == 0)
        rig_flush();
}

TEST(readings_that_come_meanwhile_keep_no_rise_from_an_erased_value)
{
    for (uint64_t seed = 11; seed <= 14; seed++) {
        begin(seed);
        live_a_while(20);
        choose_tenancy(test.now - 15 * HOUR, test.now + (int64_t)(seed % 2) * HOUR + 1);
        size_t before = rig.count;
        test.meanwhile = arrive_now_and_then;
        assert_true(erase(false).readings > 0 && rig.count > before);
        erase_in_model();
        rig_check_no_strays();
        test.meanwhile = NULL;
        arrive();
        check_table();
    }
}

/* No two share a minute, as a minute whose readings are gone remembers only its last. */
static void append_in_order(int count)
{
    static const double values[] = {-1, 0, 4, 95, 100, 120, 3000};
    struct batch batch = {0};
    for (; count > 0; count--) {
        test.now += (1 + random_below(&test.seed, 60)) * MINUTE;
        rig_add_row(&batch,
                    (struct reading){random_below(&test.seed, DEVICES), test.now,
                                     .energy = values[random_below(&test.seed, COUNT_OF(values))]});
    }
    rig_append(&batch);
    rig_flush();
}

/* Whether the victims' times reach into those that its bucket is known to cover. */
static bool is_in_cut_bucket(const struct reading *reading, enum tier tier)
{
    int64_t start = bucket_start(tier, rig.table->recipe->zone, reading->time);
    int64_t last = 0;
    int count = 0;
    for (const struct reading *each = rig.readings; each < rig.readings + rig.count; each++) {
        if (each->device == reading->device &&
            bucket_start(tier, rig.table->recipe->zone, each->time) == start) {
            last = each->time;
            count++;
        }
    }
    for (int64_t time = count == 1 ? last : start; time <= last; time += MINUTE)
        if (is_victim(&(struct reading){reading->device, .time = time}))
            return true;
    return false;
}

/* Whether its rise may depend on a victim's value. Of a cut bucket that ends in a zero, nothing
 * tells whose value came before that. The model is in order. */
static bool follows_victim(const struct reading *reading, enum tier tier)
{
    for (int zeroes = 0, i = (int)reading->position - 2; reading->energy >= 0 && i >= 0; i--) {
        const struct reading *each = &rig.readings[i];
        if (each->device != reading->device || each->energy < 0)
            continue;
        if (is_victim(each) || each->energy > 0 || ++zeroes == 2)
            return is_victim(each);
        if (is_in_cut_bucket(each, tier))
            return true;
    }
    return false;
}

/* Adds to `losses` what the rest of the model's buckets must lose. */
static void check_outliving_rollup(enum tier tier, struct lake_erased *losses)
{
    const struct zone *zone = rig.table->recipe->zone;
    struct map expected = rig_model_buckets(tier);
    for (const struct reading *each = rig.readings; each < rig.readings + rig.count; each++) {
        int64_t key[] = {each->device, bucket_start(tier, zone, each->time)};
        struct bucket *bucket = map_find(&expected, MAP_KEY(key));
        if (!bucket || key[1] >= rig.table->horizon.readings)
            continue;
        if (is_in_cut_bucket(each, tier)) {
            map_remove(&expected, bucket);
            losses->shared_buckets++;
        } else if (!bucket->lacks_delta && follows_victim(each, tier)) {
            bucket->lacks_delta = true;
            losses->deltas++;
        }
    }
    rig_check_buckets(tier, expected);
}

TEST(buckets_that_outlive_their_readings_go_and_the_others_stay_right)
{
    struct lake_erased all = {0};
    for (uint64_t seed = 21; seed <= 28; seed++) {
        begin(seed);
        for (int file = 0; file < 3; file++)
            append_in_order(130);
        rig.rules.keep[TIER_RAW] = (1 + random_below(&test.seed, 120)) * HOUR;
        rig_define();
        assert_int_equal(rig_tend(test.now), 0);
        choose_random_tenancies();
        struct lake_erased done = erase(false);
        erase_in_model();
        struct lake_erased losses = {0};
        for (enum tier tier = TIER_MINUTE; tier <= TIER_DAY; tier++)
            check_outliving_rollup(tier, &losses);
        assert_true(done.shared_buckets >= losses.shared_buckets);
        assert_int_equal(done.deltas, losses.deltas);
        assert_int_equal(erase(false).files, 0);
        rig_check_no_strays();
        all.shared_buckets += losses.shared_buckets;
        all.deltas += losses.deltas;
    }
    assert_true(all.shared_buckets > 0 && all.deltas > 0);
}

/* One file a day, in which device "a" has the marker on the second. */
static void append_days(int days)
{
    for (int64_t day = 0; day < days; day++) {
        struct batch batch = {0};
        for (int64_t device = 0; device < DEVICES; device++)
            rig_add_row(&batch, (struct reading){device, START + day * DAY,
                                                 .energy = day == 1 && device == 0 ? MARKER : 5});
        rig_append(&batch);
        rig_flush();
    }
    choose_tenancy(START + DAY, START + 2 * DAY);
}

static int add_count(void *count, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    *(size_t *)count += (size_t)sqlite3_column_int(row, 0);
    return 0;
}

static size_t statistics_with(const char *text)
{
    struct error err;
    size_t count = 0;
    const char *sql = PATH_FORMAT("SELECT count(*) FROM (SELECT maximum AS text FROM bounds UNION "
                                  "ALL SELECT last_commit FROM tables) WHERE instr(text, '%s')",
                                  text);
    SUCCEEDS(database_each(rig.world.database, sql, add_count, &count, &err));
    const char *directory = PATH_JOIN(rig.world.directory, "t/_delta_log");
    struct fs_names names;
    SUCCEEDS(fs_list(&rig.fs, directory, &names, &err));
    for (size_t i = 0; i < names.count; i++) {
        struct buffer commit = {0};
        SUCCEEDS(fs_read_file(&rig.fs, PATH_JOIN(directory, names.names[i]), MIB, &commit, &err));
        count += strstr(buffer_text(&commit), text) != NULL;
        buffer_free(&commit);
    }
    fs_names_free(&names);
    return count;
}

TEST(no_statistics_keep_an_erased_value_even_of_files_long_merged_away)
{
    append_days(3);
    assert_int_equal(rig_tend(START), 0);
    assert_int_equal(rig.table->tiers[TIER_RAW].count, 1);
    assert_true(statistics_with(MARKER_TEXT) >= 4);
    erase(false);
    assert_int_equal(statistics_with(MARKER_TEXT), 0);
    assert_int_equal(statistics_with("numRecords"), 2);
}

TEST(only_the_files_that_are_affected_are_written_again)
{
    append_days(6);
    struct file_set before = {0};
    for (enum tier tier = TIER_RAW; tier <= TIER_DAY; tier++)
        file_set_add_all(&before, &rig.table->tiers[tier]);
    struct error err;
    assert_int_equal(try_to_erase(&err), -1);
    assert_contains(err.message, "still being read");
    for (enum tier tier = TIER_RAW; tier <= TIER_DAY; tier++)
        file_set_remove_all(&before, &rig.table->tiers[tier]);
    /* That day's, and the next day's rollups, whose reading was a reset. */
    assert_int_equal(before.count, 1 + 2 * 3);
    file_set_clear(&before);

    SUCCEEDS(fs_write_file(&rig.fs, PATH_JOIN(rig.world.directory, "t/_part-1.parquet.tmp"),
                           SLICE(MARKER_TEXT), &err));
    assert_int_equal(erase(false).files, 0);
    rig_check_no_strays();
}

static bool is_subjects(void *asked, const struct batch *rejects, size_t row)
{
    ++*(int *)asked;
    return slice_equal(batch_text(rejects, REJECT_TOPIC, row), SLICE("a"));
}

TEST(the_rejects_that_are_picked_go_from_files_and_the_tail)
{
    struct error err;
    struct schema *schema = schema_for_rejects();
    struct lake_table *table =
        lake_table_define(rig.lake, "t_rejects", 1, schema, &rig.rules, &err);
    schema_release(schema);
    append_days(1);
    for (size_t i = 0; i < 6; i++) {
        struct batch batch = {0};
        batch_open_row(&batch);
        batch_set_integer(&batch, REJECT_RECEIVED, START);
        batch_set_text(&batch, REJECT_TOPIC, (struct slice){&"abbbaa"[i], 1});
        batch_keep_row(&batch);
        lake_append(table, &batch, 10 + i, 11 + i);
        batch_free(&batch);
        if (i == 1 || i == 3)
            rig_flush();
    }
    int asked = 0;
    struct lake_erased done = {0};
    struct lake_erasure erasure = {
        "t_rejects",      1, .is_unwanted = is_subjects, pause_or_resume, pause_or_resume,
        .context = &asked};
    SUCCEEDS(lake_erase(rig.lake, &erasure, &done, &err));
    assert_true(asked == 6 && done.rejects == 3 && done.files == 2);
    struct lake_snapshot left;
    assert_true(lake_snapshot(rig.lake, "t_rejects", 1, &left));
    assert_int_equal(lake_snapshot_rows(&left), 3);
    lake_snapshot_free(&left);
    assert_int_equal(rig_files_on_disk("t_rejects"), 2);
    rig_check_no_strays();
}

static void redefine_once_it_has_written(void)
{
    if (rig_files_on_disk("t") > rig.table->tiers[TIER_RAW].count)
        rig_define();
}

static void assert_refused(const char *cause)
{
    struct error err;
    assert_int_equal(try_to_erase(&err), -1);
    assert_int_equal(err.code, ERROR_BUSY);
    assert_contains(err.message, cause);
}

TEST(it_gives_way_to_a_change_of_the_stream_and_leaves_no_trace)
{
    append_days(3);
    struct lake_draft *draft = lake_draft_open(rig.table);
    assert_refused("reprocessed");
    lake_draft_close(draft);
    rig.table->staleness = STALE_ALL;
    assert_refused("being made again");
    rig.table->staleness = STALE_NOTHING;
    test.meanwhile = redefine_once_it_has_written;
    assert_refused("being changed");
    test.meanwhile = NULL;
    assert_int_equal(rig.table->upkeep_bars, 0);
    rig_check_no_strays();
    check_table();
}

static bool disown(void *context, uint64_t stream)
{
    (void)context;
    (void)stream;
    return false;
}

static void drop_once_it_has_written(void)
{
    struct error err;
    if (rig_files_on_disk("t") == rig.table->tiers[TIER_RAW].count)
        return;
    test.meanwhile = NULL;
    SUCCEEDS(lake_drop_unwanted(rig.lake, disown, NULL, &err));
}

TEST(a_table_that_is_dropped_meanwhile_stays_gone)
{
    struct error err;
    append_days(3);
    test.meanwhile = drop_once_it_has_written;
    assert_refused("being changed");
    assert_int_equal(fs_exists(&rig.fs, PATH_JOIN(rig.world.directory, "t"), &err), 0);
    assert_int_equal(erase(false).files, 0);
}

/* From the one at which this reaches zero, every call that lasts fails, as after a crash. */
static int calls_left;

static int dying_rename(struct fs *fs, const char *from, const char *to)
{
    return --calls_left < 0 ? -EIO : fs_system()->operations->rename(fs, from, to);
}

static int dying_remove(struct fs *fs, const char *path)
{
    return --calls_left < 0 ? -EIO : fs_system()->operations->remove(fs, path);
}

static int dying_sync_directory(struct fs *fs, const char *path)
{
    return --calls_left < 0 ? -EIO : fs_system()->operations->sync_directory(fs, path);
}

TEST(a_crash_at_any_call_leaves_the_table_as_before_or_as_after)
{
    struct error err;
    int outcomes[2] = {0};
    for (int calls = 0, result = -1; result < 0; calls++) {
        begin(0);
        append_days(2);
        struct fs_operations sound = rig.operations;
        rig.operations.rename = dying_rename;
        rig.operations.remove = dying_remove;
        rig.operations.sync_directory = dying_sync_directory;
        calls_left = calls;
        result = try_to_erase(&err);
        rig.operations = sound;
        rig_reopen();
        bool has_changed = rig.table->versions > 2;
        outcomes[has_changed]++;
        if (has_changed)
            erase_in_model();
        rig_check_no_strays();
        check_table();
        assert_int_equal(lake_table_stored_end(rig.table), rig.count + 1);
        assert_int_equal(erase(false).readings, !has_changed);
        assert_int_equal(statistics_with(MARKER_TEXT), 0);
    }
    assert_true(outcomes[false] > 5 && outcomes[true] > 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_LAKE(the_table_equals_the_model_through_erasures_late_readings_and_merges),
        ON_A_LAKE(readings_that_come_meanwhile_keep_no_rise_from_an_erased_value),
        ON_A_LAKE(buckets_that_outlive_their_readings_go_and_the_others_stay_right),
        ON_A_LAKE(no_statistics_keep_an_erased_value_even_of_files_long_merged_away),
        ON_A_LAKE(only_the_files_that_are_affected_are_written_again),
        ON_A_LAKE(the_rejects_that_are_picked_go_from_files_and_the_tail),
        ON_A_LAKE(it_gives_way_to_a_change_of_the_stream_and_leaves_no_trace),
        ON_A_LAKE(a_table_that_is_dropped_meanwhile_stays_gone),
        ON_A_LAKE(a_crash_at_any_call_leaves_the_table_as_before_or_as_after),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    grants_release(test.grants);
    return failures;
}
