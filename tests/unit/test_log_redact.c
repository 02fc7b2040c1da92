/* What is redacted is in no file and comes to no reader, and all else stays as it was. */
#include "base/clock.h"
#include "base/map.h"
#include "base/report.h"
#include "base/thread.h"
#include "log/format.h"
#include "log/redact.h"
#include "log/search.h"
#include "support/memory_fs.h"
#include "support/small_log.h"
#include "support/unit.h"

#include <inttypes.h>
#include <xxhash.h>

#define MARKER "secret"
#define RECORDS 120

static struct {
    struct fs *fs;
    struct log_options options;
    struct log *log;
} test;

/* Of every five messages, one is the subject's and one is shared with others. */
static enum log_verdict verdict_for(log_position position)
{
    return position % 5 == 0 ? LOG_REDACT : position % 5 == 2 ? LOG_REPLACE : LOG_KEEP;
}

static struct slice payload_for(log_position position, bool has_marker, char room[PATH_MAX])
{
    return slice_of(path_format(room, "%0*" PRIu64 "%s", (int)(position * 37 % 150), position,
                                has_marker ? MARKER : ""));
}

static enum log_verdict judge(void *context, struct log_record *record)
{
    (void)context;
    if (!memmem(record->payload.data, record->payload.length, MARKER, strlen(MARKER)))
        return LOG_KEEP;
    record->payload.length -= strlen(MARKER);
    return verdict_for(record->position);
}

static void publish(int count)
{
    struct error err;
    for (int i = 0; i < count; i++) {
        char room[PATH_MAX];
        log_position position = log_status(test.log).end;
        struct log_record record = {
            LOG_MESSAGE, .party = 1, .topic = SLICE("a/b"),
            .payload = payload_for(position, verdict_for(position) != LOG_KEEP, room)};
        SUCCEEDS(log_append(test.log, &record, &position, &err));
        if (position % 3 == 0 || i + 1 == count)
            SUCCEEDS(log_sync(test.log, LOG_AFTER(position), &err));
    }
}

static void begin(int count)
{
    test.fs = memory_fs_new();
    test.options = small_log_options(test.fs);
    test.options.salt = 7;
    test.options.stretch_bytes = 700;
    test.options.keep_bytes = 1;
    test.log = small_log_open(test.options);
    publish(count);
}

static void finish(void)
{
    log_close(test.log);
    memory_fs_free(test.fs);
}

static struct log_redacted redact(struct log_redaction redaction)
{
    struct error err;
    struct log_redacted done = {0};
    redaction.judge = redaction.judge ? redaction.judge : judge;
    SUCCEEDS(log_redact(test.log, &redaction, &done, &err));
    return done;
}

static int try_to_redact(struct error *err)
{
    return log_redact(test.log, &(struct log_redaction){.end = UINT64_MAX, .judge = judge},
                      &(struct log_redacted){0}, err);
}

static size_t count_files(const char *directory, const char *ending, const char *holding)
{
    struct fs_names names = {0};
    size_t count = 0;
    fs_list(test.fs, directory, &names, &(struct error){0});
    for (size_t i = 0; i < names.count; i++) {
        if (strcmp(names.names[i], "damaged") == 0 || !strstr(names.names[i], ending))
            continue;
        struct slice bytes = memory_fs_contents(test.fs, PATH_JOIN(directory, names.names[i]));
        count += !holding || memmem(bytes.data, bytes.length, holding, strlen(holding));
    }
    fs_names_free(&names);
    return count;
}

static size_t files_with_marker(void)
{
    return count_files("/log", "", MARKER) + count_files("/log/damaged", "", MARKER);
}

/* Fails unless it is as it was published, or as it should become. Returns which. */
static bool is_erased(const struct log_record *record)
{
    char room[PATH_MAX];
    enum log_verdict verdict = verdict_for(record->position);
    if (verdict == LOG_REDACT && record->type == LOG_REDACTED) {
        assert_int_equal(record->topic.length + record->payload.length + record->party, 0);
        return true;
    }
    assert_int_equal(record->type, LOG_MESSAGE);
    if (verdict != LOG_REDACT &&
        slice_equal(record->payload, payload_for(record->position, false, room)))
        return true;
    assert_true(slice_equal(record->payload, payload_for(record->position, true, room)));
    return false;
}

/* Returns how many records it read. Those before `erased_end` must be erased. */
static size_t read_on(struct log_cursor *cursor, log_position erased_end)
{
    struct error err;
    size_t count = 0;
    int found = 0;
    for (struct log_batch batch; (found = log_cursor_next(cursor, &batch, &err)) > 0;)
        for (size_t i = 0; i < batch.count; i++, count++)
            assert_true(is_erased(&batch.records[i]) || batch.records[i].position >= erased_end);
    SUCCEEDS(found);
    log_cursor_close(cursor);
    return count;
}

static size_t read_all(log_position erased_end)
{
    return read_on(log_cursor_open(test.log, LOG_START), erased_end);
}

/* The same for a search. */
static size_t search_all(struct log_searcher *searcher, log_position erased_end)
{
    struct error err;
    struct buffer filters = {0};
    struct buffer records = {0};
    buffer_append_sized(&filters, SLICE("a/#"));
    struct log_answer answer = {&records, .bytes_max = SIZE_MAX};
    for (log_position end = log_status(test.log).synced; answer.end < end;)
        SUCCEEDS(log_search(searcher, &(struct log_wish){.filters = buffer_slice(&filters)},
                            answer.end, &answer, &err));
    size_t count = 0;
    struct reader reader = {.rest = buffer_slice(&records)};
    for (struct log_record record; log_record_unpack(&reader, &record); count++)
        assert_true(is_erased(&record) || record.position >= erased_end);
    buffer_free(&filters);
    buffer_free(&records);
    return count;
}

TEST(a_rehearsal_counts_what_the_redaction_then_does_once)
{
    begin(RECORDS);
    log_close(test.log);
    test.log = small_log_open(test.options);
    size_t marked = files_with_marker();
    log_position newest = log_status(test.log).newest;
    struct log_redacted rehearsed =
        redact((struct log_redaction){.end = UINT64_MAX, .is_rehearsal = true});
    assert_true(marked > 2 && files_with_marker() == marked);
    assert_int_equal(log_status(test.log).newest, newest);

    struct log_redacted done = redact((struct log_redaction){.end = UINT64_MAX});
    assert_memory_equal(&done, &rehearsed, sizeof done);
    assert_memory_equal(&done, (&(struct log_redacted){RECORDS / 5, RECORDS / 5, marked, 0, 0}),
                        sizeof done);
    assert_int_equal(files_with_marker(), 0);
    assert_int_equal(read_all(UINT64_MAX), RECORDS);
    assert_int_equal(redact((struct log_redaction){.end = UINT64_MAX}).segments, 0);
    finish();
}

TEST(only_the_records_in_the_range_are_judged)
{
    begin(RECORDS);
    struct log_redacted done = redact((struct log_redaction){.from = 6, .end = 15});
    assert_true(done.redacted == 1 && done.replaced == 2 && done.segments == 1);
    finish();
}

static enum log_verdict lengthen(void *context, struct log_record *record)
{
    (void)context;
    record->payload = SLICE("longer than it was");
    return LOG_REPLACE;
}

TEST(a_replacement_that_does_not_fit_is_redacted_and_qos_2_keeps_its_exchange)
{
    struct error err;
    struct log_record record = {LOG_MESSAGE, 2, .time = 5, .session = 9, .packet_id = 4};
    begin(0);
    SUCCEEDS(log_append(test.log, &record, &record.position, &err));
    assert_int_equal(redact((struct log_redaction){.end = 2, .judge = lengthen}).redacted, 1);
    assert_int_equal(log_find_last(test.log, LOG_REDACTED, &record, &err), 1);
    assert_true(record.session == 9 && record.packet_id == 4 && record.time == 0);
    finish();
}

TEST(readers_that_began_before_get_nothing_erased_after)
{
    struct error err;
    begin(10);
    struct log_cursor *cursor = log_cursor_open(test.log, LOG_START);
    SUCCEEDS(log_cursor_next(cursor, &(struct log_batch){0}, &err));
    publish(RECORDS - 10);
    struct log_searcher *searcher = log_searcher_new(test.log);
    assert_int_equal(search_all(searcher, LOG_START), RECORDS);
    assert_true(count_files("/log", ".summary", NULL) > 0);
    struct buffer found = {0};
    struct log_answer answer = {&found, .bytes_max = 1};
    SUCCEEDS(log_look_up(searcher, &(log_position){5}, 1, &answer, &err));

    redact((struct log_redaction){.end = UINT64_MAX});
    assert_int_equal(count_files("/log", ".summary", NULL), 0);
    struct log_record record;
    found.length = 0;
    SUCCEEDS(log_look_up(searcher, &(log_position){5}, 1, &answer, &err));
    assert_true(log_record_unpack(&(struct reader){.rest = buffer_slice(&found)}, &record));
    assert_int_equal(record.type, LOG_REDACTED);
    assert_int_equal(read_on(cursor, UINT64_MAX), RECORDS - 10);
    for (int again = 0; again < 2; again++) {
        assert_int_equal(search_all(searcher, UINT64_MAX), RECORDS - RECORDS / 5);
        log_searcher_forget(searcher);
    }
    assert_int_equal(log_status(test.log).damaged_ranges, 0);
    buffer_free(&found);
    log_searcher_free(searcher);
    finish();
}

static enum log_verdict trim_and_judge(void *context, struct log_record *record)
{
    struct error err;
    if (record->position == 7)
        SUCCEEDS(log_trim(test.log, RECORDS / 2, 0, &err));
    return judge(context, record);
}

TEST(a_segment_that_is_trimmed_meanwhile_does_not_come_back)
{
    struct error err;
    begin(RECORDS);
    redact((struct log_redaction){.end = UINT64_MAX, .judge = trim_and_judge});
    assert_int_equal(fs_exists(test.fs, SMALL_LOG_FIRST_SEGMENT, &err), 0);
    assert_int_equal(files_with_marker(), 0);
    assert_int_equal(read_all(UINT64_MAX), RECORDS + 1 - log_status(test.log).oldest);
    finish();
}

TEST(a_segment_that_trimming_failed_to_remove_goes_too)
{
    struct error err;
    begin(RECORDS);
    redact((struct log_redaction){.from = RECORDS, .end = UINT64_MAX});
    memory_fs_set_faults(test.fs, (struct memory_faults){.fails_at = 2});
    assert_int_equal(log_trim(test.log, RECORDS / 2, 0, &err), -1);
    assert_int_equal(fs_exists(test.fs, SMALL_LOG_FIRST_SEGMENT, &err), 1);
    redact((struct log_redaction){.end = UINT64_MAX});
    assert_int_equal(files_with_marker(), 0);
    finish();
}

TEST(damaged_bytes_and_their_copies_go_and_are_counted)
{
    begin(RECORDS);
    struct slice segment = memory_fs_contents(test.fs, SMALL_LOG_FIRST_SEGMENT);
    const char *marker = memmem(segment.data, segment.length, MARKER, strlen(MARKER));
    memory_fs_overwrite(test.fs, SMALL_LOG_FIRST_SEGMENT, (size_t)(marker - 1 - segment.data),
                        SLICE("!"));
    size_t readable = read_all(LOG_START);
    assert_true(readable < RECORDS && count_files("/log/damaged", "", MARKER) == 1);

    for (int is_rehearsal = 1; is_rehearsal >= 0; is_rehearsal--) {
        struct log_redacted done =
            redact((struct log_redaction){.end = UINT64_MAX, .is_rehearsal = is_rehearsal});
        assert_true(done.damaged_ranges == 1 && done.damaged_copies == 1);
    }
    assert_int_equal(read_all(UINT64_MAX), readable);
    assert_int_equal(files_with_marker(), 0);
    assert_int_equal(redact((struct log_redaction){.end = UINT64_MAX}).damaged_ranges, 0);
    finish();
}

TEST(a_segment_of_version_1_stays_one)
{
    struct file_header header;
    begin(10);
    log_close(test.log);
    memcpy(&header, memory_fs_contents(test.fs, SMALL_LOG_FIRST_SEGMENT).data, sizeof header);
    header.version = 1;
    header.checksum = XXH3_64bits(&header, offsetof(struct file_header, checksum));
    memory_fs_overwrite(test.fs, SMALL_LOG_FIRST_SEGMENT, 0, MAP_KEY(header));
    test.log = small_log_open(test.options);
    redact((struct log_redaction){.end = UINT64_MAX});
    assert_memory_equal(memory_fs_contents(test.fs, SMALL_LOG_FIRST_SEGMENT).data, &header,
                        sizeof header);
    assert_int_equal(read_all(UINT64_MAX), 10);
    finish();
}

static int refuse_soon(void *checks_left, struct error *err)
{
    return --*(int *)checks_left < 0 ? error_set(err, ERROR_BUSY, "called off") : 0;
}

TEST(a_full_disk_or_calling_it_off_leaves_the_log_whole)
{
    struct error err;
    begin(RECORDS);
    redact((struct log_redaction){.from = RECORDS, .end = UINT64_MAX});
    memory_fs_set_faults(test.fs,
                         (struct memory_faults){.capacity = memory_fs_used(test.fs) + 4096});
    assert_int_equal(try_to_redact(&err), -1);
    assert_int_equal(err.code, ERROR_FULL);
    assert_int_equal(log_status(test.log).state, LOG_RUNNING);
    memory_fs_set_faults(test.fs, (struct memory_faults){0});

    struct log_redacted done = {0};
    struct log_redaction redaction = {
        .end = UINT64_MAX, .judge = judge, .check_wanted = refuse_soon, .context = &(int){1}};
    assert_int_equal(log_redact(test.log, &redaction, &done, &err), -1);
    assert_contains(err.message, "called off");
    assert_int_equal(done.segments, 1);
    assert_int_equal(read_all(10), RECORDS);
    finish();
}

/* Has each call of a redaction go wrong in turn, and then the power go. Returns how often it said
 * that it had finished, and yet the marker was left. */
static int fail_everywhere(bool dies, bool without_syncs)
{
    struct error err;
    int broken = 0;
    bool was_reached = true;
    for (long call = 1; was_reached; call++) {
        begin(RECORDS / 2);
        memory_fs_set_faults(test.fs, (struct memory_faults){.dies_at = dies ? call : 0,
                                                             .fails_at = dies ? 0 : call,
                                                             .ignores_syncs = without_syncs});
        bool has_finished = try_to_redact(&err) == 0 || (!dies && try_to_redact(&err) == 0);
        was_reached = memory_fs_calls(test.fs) >= call;
        log_close(test.log);
        memory_fs_lose_power(test.fs, &(uint64_t){(uint64_t)call});
        broken += has_finished && files_with_marker() > 0;
        test.log = NULL;
        if (!without_syncs) {
            test.log = small_log_open(test.options);
            assert_int_equal(count_files("/log", "copy", NULL), 0);
            assert_int_equal(read_all(LOG_START), RECORDS / 2);
            SUCCEEDS(try_to_redact(&err));
            assert_int_equal(read_all(UINT64_MAX), RECORDS / 2);
            assert_int_equal(files_with_marker() + log_status(test.log).damaged_ranges, 0);
        }
        finish();
    }
    return broken;
}

TEST(power_loss_or_a_failure_at_any_call_loses_nothing_else)
{
    assert_int_equal(fail_everywhere(true, false), 0);
    assert_int_equal(fail_everywhere(false, false), 0);
}

TEST(the_same_test_notices_when_the_syncs_are_removed)
{
    assert_true(fail_everywhere(false, true) > 0);
}

static void *redact_again_and_again(void *erased_end)
{
    _Atomic log_position *end = erased_end;
    while (*end <= 10 * RECORDS) {
        log_position goal = log_status(test.log).end;
        redact((struct log_redaction){.end = goal});
        *end = goal;
    }
    return NULL;
}

TEST(appending_reading_and_searching_go_on_meanwhile)
{
    _Atomic log_position erased_end = LOG_START;
    begin(0);
    struct log_searcher *searcher = log_searcher_new(test.log);
    pthread_t thread = thread_start("redact", redact_again_and_again, (void *)&erased_end);
    for (size_t count = RECORDS / 2; count <= 10 * RECORDS; count += RECORDS / 2) {
        publish(RECORDS / 2);
        assert_int_equal(read_all(erased_end), count);
        assert_true(search_all(searcher, erased_end) >= count - count / 5);
    }
    pthread_join(thread, NULL);
    assert_int_equal(files_with_marker() + log_status(test.log).damaged_ranges, 0);
    log_searcher_free(searcher);
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rehearsal_counts_what_the_redaction_then_does_once),
        cmocka_unit_test(only_the_records_in_the_range_are_judged),
        cmocka_unit_test(a_replacement_that_does_not_fit_is_redacted_and_qos_2_keeps_its_exchange),
        cmocka_unit_test(readers_that_began_before_get_nothing_erased_after),
        cmocka_unit_test(a_segment_that_is_trimmed_meanwhile_does_not_come_back),
        cmocka_unit_test(a_segment_that_trimming_failed_to_remove_goes_too),
        cmocka_unit_test(damaged_bytes_and_their_copies_go_and_are_counted),
        cmocka_unit_test(a_segment_of_version_1_stays_one),
        cmocka_unit_test(a_full_disk_or_calling_it_off_leaves_the_log_whole),
        cmocka_unit_test(power_loss_or_a_failure_at_any_call_loses_nothing_else),
        cmocka_unit_test(the_same_test_notices_when_the_syncs_are_removed),
        cmocka_unit_test(appending_reading_and_searching_go_on_meanwhile),
    };
    report_set_threshold(REPORT_NOTHING);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
