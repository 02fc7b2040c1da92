/* The log's promise: what it let be acknowledged is there after any loss of power. */
#include "base/clock.h"
#include "base/report.h"
#include "support/memory_fs.h"
#include "support/small_log.h"
#include "support/unit.h"

#define GROUPS 24
#define SEEDS 3

/* What users were told, and what they gave up. */
struct ledger {
    log_position acknowledged;
    log_position trimmed;
    bool has_lost; /* noticed on the way, before later messages took those positions */
};

/* Publishes, rolls and trims until the work is done or the log refuses. */
static void work(struct fs *fs, uint64_t seed, struct ledger *ledger)
{
    struct error err;
    struct log_options options = small_log_options(fs);
    options.keep_bytes = 8192;
    struct log *log = log_open(&options, &err);
    ledger->has_lost |= log && log_status(log).end < ledger->acknowledged;
    for (int i = 0; log && i < GROUPS; i++) {
        int result = small_log_publish(log, 1 + (int)random_below(&seed, 4), &err);
        ledger->acknowledged = MAX(ledger->acknowledged, log_status(log).acknowledged);
        if (result < 0)
            break;
        if (i % 8 == 7) {
            ledger->trimmed = MAX(ledger->trimmed, ledger->acknowledged / 2);
            log_trim(log, ledger->trimmed, 0, &err);
        }
    }
    log_close(log);
}

/* Whether every acknowledged message that was not given up is there, with no damage. */
static bool promise_is_kept(struct fs *fs, const struct ledger *ledger)
{
    struct log *log = small_log_open(small_log_options(fs));
    struct small_log_contents contents = small_log_read(log, LOG_START);
    struct log_status status = log_status(log);
    log_close(log);
    log_position needed = MAX(ledger->trimmed, 1);
    bool has_all = ledger->acknowledged <= needed ||
                   (contents.first <= needed && contents.end >= ledger->acknowledged);
    return has_all && !ledger->has_lost && contents.count == contents.end - contents.first &&
           status.damaged_ranges == 0 && status.end >= ledger->acknowledged;
}

static long calls_in_a_whole_run(uint64_t seed)
{
    struct fs *fs = memory_fs_new();
    work(fs, seed, &(struct ledger){0});
    long calls = memory_fs_calls(fs);
    memory_fs_free(fs);
    return calls;
}

/* Cuts the power at every call in turn; then again while the log recovers and goes on. Returns how
 * often the promise was broken. */
static int cut_power_everywhere(bool without_syncs)
{
    int broken = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        long calls = calls_in_a_whole_run(seed);
        assert_true(calls > 2L * GROUPS);
        for (long cut = 1; cut <= calls + 1; cut++) {
            uint64_t random = seed * 1000 + (uint64_t)cut;
            struct fs *fs = memory_fs_new();
            struct ledger ledger = {0};
            memory_fs_set_faults(
                fs, (struct memory_faults){.dies_at = cut, .ignores_syncs = without_syncs});
            work(fs, seed, &ledger);
            memory_fs_lose_power(fs, &random);
            for (int again = 0; again < cut % 4 && !without_syncs; again++) {
                uint32_t calls_allowed = random_below(&random, again ? 12 : 40);
                memory_fs_set_faults(fs, (struct memory_faults){.dies_at = 1 + calls_allowed});
                work(fs, seed, &ledger);
                memory_fs_lose_power(fs, &random);
            }
            broken += !promise_is_kept(fs, &ledger);
            memory_fs_free(fs);
        }
    }
    return broken;
}

TEST(power_loss_at_any_call_loses_nothing_acknowledged)
{
    assert_int_equal(cut_power_everywhere(false), 0);
}

TEST(the_same_test_notices_when_the_syncs_are_removed)
{
    assert_true(cut_power_everywhere(true) > 100);
}

TEST(any_one_call_failing_loses_nothing_acknowledged)
{
    long calls = calls_in_a_whole_run(1);
    for (long failing = 1; failing <= calls; failing++) {
        uint64_t random = (uint64_t)failing;
        struct fs *fs = memory_fs_new();
        struct ledger ledger = {0};
        memory_fs_set_faults(fs, (struct memory_faults){.fails_at = failing});
        work(fs, 1, &ledger);
        work(fs, 2, &ledger);
        memory_fs_lose_power(fs, &random);
        CHECK(promise_is_kept(fs, &ledger), "when call %ld fails", failing);
        memory_fs_free(fs);
    }
}

TEST(a_failed_sync_stops_acknowledgements_and_is_not_tried_again)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log *log = small_log_open(small_log_options(fs));
    SUCCEEDS(small_log_publish(log, 3, &err));
    long syncs = memory_fs_syncs(fs);

    memory_fs_set_faults(fs, (struct memory_faults){.fails_next_sync = true});
    assert_int_equal(small_log_publish(log, 1, &err), -1);
    assert_int_equal(small_log_append(log, &err), -1);
    assert_contains(err.message, "until the hub is restarted");
    assert_int_equal(log_status(log).acknowledged, 4);
    assert_int_equal(small_log_read(log, LOG_START).end, 4);
    log_close(log);
    assert_int_equal(memory_fs_syncs(fs), syncs + 1);
    memory_fs_free(fs);
}

static int publish_until_refused(struct log *log, struct error *err)
{
    for (int i = 0; i < 10000; i++)
        if (small_log_publish(log, 3, err) < 0)
            return -1;
    return 0;
}

TEST(a_full_disk_refuses_writes_serves_reads_restarts_and_resumes)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    const size_t capacity = 40000;
    memory_fs_set_faults(fs, (struct memory_faults){.capacity = capacity});
    struct log *log = small_log_open(small_log_options(fs));
    assert_int_equal(publish_until_refused(log, &err), -1);
    assert_int_equal(err.code, ERROR_FULL);
    struct log_status full = log_status(log);
    assert_int_equal(full.acknowledged, full.end);
    assert_int_equal(small_log_read(log, LOG_START).count, full.end - 1);
    log_close(log);
    assert_int_equal(memory_fs_contents(fs, "/log/reserve").length, 0);

    memory_fs_set_faults(fs, (struct memory_faults){.capacity = memory_fs_used(fs)});
    log = small_log_open(small_log_options(fs));
    assert_int_equal(log_status(log).state, LOG_FULL);
    assert_int_equal(small_log_read(log, LOG_START).count, full.end - 1);

    memory_fs_set_faults(fs, (struct memory_faults){0});
    for (int i = 0; i < 10000 && log_status(log).state != LOG_RUNNING; i++)
        clock_sleep(MILLISECOND);
    SUCCEEDS(small_log_publish(log, 5, &err));
    assert_int_equal(small_log_read(log, LOG_START).count, full.end + 4);
    log_close(log);
    memory_fs_free(fs);
}

/* Thirty blocks of one message each, over several segments, cleanly closed. */
static struct fs *make_closed_log(void)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log *log = small_log_open(small_log_options(fs));
    for (int i = 0; i < 30; i++)
        SUCCEEDS(small_log_publish(log, 1, &err));
    log_close(log);
    return fs;
}

static size_t count_files(struct fs *fs, const char *directory)
{
    struct error err;
    struct fs_names names;
    SUCCEEDS(fs_list(fs, directory, &names, &err));
    size_t count = names.count;
    fs_names_free(&names);
    return count;
}

static void flip_bit(struct fs *fs, const char *path, size_t offset)
{
    char byte = (char)(memory_fs_contents(fs, path).data[offset] ^ 0x10);
    memory_fs_overwrite(fs, path, offset, (struct slice){&byte, 1});
}

static void check_flipped_bit(const char *segment, size_t offset)
{
    struct error err;
    struct fs *fs = make_closed_log();
    flip_bit(fs, PATH_JOIN(SMALL_LOG_DIRECTORY, segment), offset);
    size_t lost = offset < 48 ? 0 : 1;

    struct log *log = small_log_open(small_log_options(fs));
    assert_int_equal(log_status(log).end, 31);
    SUCCEEDS(small_log_publish(log, 2, &err));
    assert_int_equal(small_log_read(log, LOG_START).count, 32 - lost);
    assert_int_equal(log_status(log).damaged_ranges > 0, lost);
    assert_int_equal(count_files(fs, "/log/damaged"), lost);
    log_close(log);
    memory_fs_free(fs);
}

TEST(damage_costs_only_its_block_and_positions_are_not_reused)
{
    struct error err;
    struct fs *fs = make_closed_log();
    struct fs_names names;
    SUCCEEDS(fs_list(fs, SMALL_LOG_DIRECTORY, &names, &err));
    size_t segments = 0;
    for (size_t i = 0; i < names.count && strstr(names.names[i], ".log"); i++, segments++) {
        size_t length =
            memory_fs_contents(fs, PATH_JOIN(SMALL_LOG_DIRECTORY, names.names[i])).length;
        for (size_t offset = 0; offset < length; offset += 37)
            check_flipped_bit(names.names[i], offset);
        check_flipped_bit(names.names[i], length - 1);
    }
    assert_true(segments >= 2);
    fs_names_free(&names);
    memory_fs_free(fs);
}

TEST(later_block_headers_tell_damage_from_a_torn_tail)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log *log = small_log_open(small_log_options(fs));
    for (int i = 0; i < 4; i++)
        SUCCEEDS(small_log_publish(log, 1, &err));
    memory_fs_set_faults(fs, (struct memory_faults){.dies_at = 1});
    log_close(log);
    memory_fs_set_faults(fs, (struct memory_faults){0});
    flip_bit(fs, SMALL_LOG_FIRST_SEGMENT, 90);

    log = small_log_open(small_log_options(fs));
    struct small_log_contents contents = small_log_read(log, LOG_START);
    assert_int_equal(contents.first, 2);
    assert_int_equal(contents.count, 3);
    assert_true(log_status(log).damaged_ranges > 0);
    log_close(log);
    memory_fs_free(fs);
}

TEST(an_unreadable_page_is_damage_like_any_other)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log_options options = small_log_options(fs);
    options.segment_bytes = MIB;
    struct log *log = small_log_open(options);
    for (int i = 0; i < 100; i++)
        SUCCEEDS(small_log_publish(log, 1, &err));
    log_close(log);

    memory_fs_set_faults(fs, (struct memory_faults){.unreadable_offset = 9000});
    log = small_log_open(options);
    struct small_log_contents contents = small_log_read(log, LOG_START);
    assert_true(contents.first == 1 && contents.end == 101);
    assert_in_range(contents.count, 70, 99);
    assert_true(log_status(log).damaged_ranges > 0);
    log_close(log);
    memory_fs_free(fs);
}

TEST(positions_known_to_the_lake_are_not_reused_when_the_log_is_gone)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log_options options = small_log_options(fs);
    options.floor = 500;
    struct log *log = small_log_open(options);
    SUCCEEDS(small_log_publish(log, 1, &err));
    assert_int_equal(small_log_read(log, LOG_START).first, 500);
    log_close(log);
    memory_fs_free(fs);
}

int main(void)
{
    report_set_threshold(REPORT_NOTHING);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(power_loss_at_any_call_loses_nothing_acknowledged),
        cmocka_unit_test(the_same_test_notices_when_the_syncs_are_removed),
        cmocka_unit_test(any_one_call_failing_loses_nothing_acknowledged),
        cmocka_unit_test(a_failed_sync_stops_acknowledgements_and_is_not_tried_again),
        cmocka_unit_test(a_full_disk_refuses_writes_serves_reads_restarts_and_resumes),
        cmocka_unit_test(damage_costs_only_its_block_and_positions_are_not_reused),
        cmocka_unit_test(later_block_headers_tell_damage_from_a_torn_tail),
        cmocka_unit_test(an_unreadable_page_is_damage_like_any_other),
        cmocka_unit_test(positions_known_to_the_lake_are_not_reused_when_the_log_is_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
