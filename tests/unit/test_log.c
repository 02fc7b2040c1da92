#include "base/clock.h"
#include "log/format.h"
#include "support/memory_fs.h"
#include "support/small_log.h"
#include "support/unit.h"

#include <xxhash.h>

TEST(every_type_of_record_reads_back_with_its_fields)
{
    const struct log_record records[] = {
        {LOG_REDACTED, .time = 0},
        {LOG_MESSAGE, .qos = 2, .retain = true, .party = 7, .time = -5, .client = SLICE("c"),
         .topic = SLICE("a/b"), .properties = SLICE("\x01\x01"), .payload = SLICE("\0x"),
         .origin_hub = UINT64_MAX, .origin_sequence = 9},
        {LOG_READING, .party = 2, .stream = 300, .topic = SLICE("device"), .payload = SLICE("{}")},
        {LOG_OUTPUT, .stream = 4, .reference = 1234567890123, .payload = SLICE("{}")},
        {LOG_SESSION, .ended = true, .party = 2, .client = SLICE("c"), .reference = 8},
        {LOG_SUBSCRIPTION, .qos = 1, .client = SLICE("c"), .topic = SLICE("a/#"), .reference = 3},
        {LOG_PACKET_ID, .client = SLICE("c"), .packet_id = 65535},
        {LOG_SHARED, .topic = SLICE("$share/g/a"), .reference = 2},
        {LOG_RETAINED, .party = 2, .topic = SLICE("a"), .payload = SLICE("on")},
        {LOG_CHECKPOINT, .reference = 1},
    };
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log *log = small_log_open(small_log_options(fs));
    log_position positions[COUNT_OF(records)];
    for (size_t i = 0; i < COUNT_OF(records); i++)
        SUCCEEDS(log_append(log, &records[i], &positions[i], &err));
    log_close(log);

    log = small_log_open(small_log_options(fs));
    struct log_cursor *cursor = log_cursor_open(log, LOG_START);
    struct log_batch batch;
    assert_int_equal(log_cursor_next(cursor, &batch, &err), 1);
    assert_int_equal(batch.count, COUNT_OF(records));
    for (size_t i = 0; i < batch.count; i++) {
        const struct log_record *a = &batch.records[i];
        const struct log_record *b = &records[i];
        assert_int_equal(a->position, positions[i]);
        assert_true(a->type == b->type && a->qos == b->qos && a->retain == b->retain &&
                    a->ended == b->ended);
        assert_true(a->party == b->party && a->time == b->time && a->stream == b->stream);
        assert_true(a->reference == b->reference && a->packet_id == b->packet_id);
        assert_true(a->origin_hub == b->origin_hub && a->origin_sequence == b->origin_sequence);
        assert_true(slice_equal(a->client, b->client) && slice_equal(a->topic, b->topic));
        assert_true(slice_equal(a->properties, b->properties) &&
                    slice_equal(a->payload, b->payload));
    }
    log_cursor_close(cursor);
    log_close(log);
    memory_fs_free(fs);
}

TEST(a_record_has_the_bytes_that_the_format_page_gives)
{
    struct buffer bytes = {0};
    log_record_encode(&(struct log_record){LOG_MESSAGE, .qos = 1, .party = 1, .time = 300,
                                           .topic = SLICE("a/b"), .payload = SLICE("7")},
                      &bytes);
    assert_bytes_equal(buffer_slice(&bytes), "02 01 3a 03 'a/b' 01 '7' 01 ac 02");
    buffer_free(&bytes);
}

TEST(appends_before_a_submit_share_one_sync)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log_options options = small_log_options(fs);
    options.group_bytes = options.segment_bytes = MIB;
    struct log *log = small_log_open(options);
    SUCCEEDS(small_log_publish(log, 1, &err));
    SUCCEEDS(small_log_publish(log, 1000, &err));
    /* The log's thread may still have been awake for the first few. */
    assert_true(log_status(log).syncs < 500);
    assert_int_equal(small_log_read(log, LOG_START).count, 1001);
    log_close(log);
    memory_fs_free(fs);
}

TEST(a_cursor_starts_at_any_position)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log *log = small_log_open(small_log_options(fs));
    for (int i = 0; i < 20; i++)
        SUCCEEDS(small_log_publish(log, 5, &err));
    for (log_position from = 1; from <= 101; from++)
        assert_int_equal(small_log_read(log, from).count, 101 - from);
    log_close(log);
    memory_fs_free(fs);
}

TEST(with_a_sync_interval_readers_still_never_pass_the_sync)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log_options options = small_log_options(fs);
    options.sync_interval = HOUR;
    struct log *log = small_log_open(options);
    SUCCEEDS(small_log_publish(log, 3, &err));
    assert_int_equal(log_status(log).acknowledged, 4);
    assert_int_equal(small_log_read(log, LOG_START).count, 0);
    SUCCEEDS(log_sync(log, 4, &err));
    assert_int_equal(small_log_read(log, LOG_START).count, 3);
    log_close(log);
    memory_fs_free(fs);
}

TEST(appends_are_busy_while_the_pacing_reader_is_behind)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log_options options = small_log_options(fs);
    options.backlog_bytes = 100;
    struct log *log = small_log_open(options);
    struct log_record record = {LOG_MESSAGE, .payload = {(char[200]){0}, 200}};
    log_position position = 0;
    SUCCEEDS(log_append(log, &record, &position, &err));
    SUCCEEDS(log_sync(log, LOG_AFTER(position), &err));
    assert_int_equal(log_append(log, &record, &position, &err), -1);
    assert_int_equal(err.code, ERROR_BUSY);

    struct log_cursor *cursor = log_cursor_open(log, LOG_START);
    struct log_batch batch;
    assert_int_equal(log_cursor_next(cursor, &batch, &err), 1);
    log_pace(log, &batch);
    SUCCEEDS(log_append(log, &record, &position, &err));
    log_cursor_close(cursor);
    log_close(log);
    memory_fs_free(fs);
}

TEST(retention_goes_by_size_and_age_but_never_past_what_is_needed)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log_options options = small_log_options(fs);
    options.keep_bytes = 20000;
    struct log *log = small_log_open(options);
    for (int i = 0; i < 60; i++)
        SUCCEEDS(small_log_publish(log, 5, &err));
    log_position end = log_status(log).end;

    SUCCEEDS(log_trim(log, LOG_START, clock_now() + 2 * DAY, &err));
    assert_int_equal(small_log_read(log, LOG_START).first, 1);
    SUCCEEDS(log_trim(log, 100, clock_now(), &err));
    assert_in_range(small_log_read(log, LOG_START).first, 50, 100);
    SUCCEEDS(log_trim(log, end, clock_now(), &err));
    assert_in_range(log_stored_bytes(log), 12000, 20000);

    /* Age reaches the newest segment too, once that has been rolled. */
    for (int i = 0; i < 10000 && small_log_read(log, LOG_START).count > 0; i++) {
        SUCCEEDS(log_trim(log, end, clock_now() + 2 * DAY, &err));
        clock_sleep(MILLISECOND);
    }
    assert_int_equal(small_log_read(log, LOG_START).count, 0);
    log_close(log);
    log = small_log_open(options);
    assert_int_equal(log_status(log).end, end);
    assert_int_equal(log_status(log).damaged_ranges, 0);
    log_close(log);
    memory_fs_free(fs);
}

TEST(a_newer_format_is_refused_untouched)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log_options options = small_log_options(fs);
    log_close(small_log_open(options));
    struct file_header header = file_header_make(1, 1, 0);
    header.version++;
    header.checksum = XXH3_64bits(&header, offsetof(struct file_header, checksum));
    memory_fs_overwrite(fs, SMALL_LOG_FIRST_SEGMENT, 0,
                        (struct slice){(char *)&header, sizeof header});

    long syncs = memory_fs_syncs(fs);
    size_t used = memory_fs_used(fs);
    assert_null(log_open(&options, &err));
    assert_int_equal(err.code, ERROR_UNSUPPORTED);
    assert_contains(err.message, "run a newer Weir");
    assert_int_equal(memory_fs_syncs(fs), syncs);
    assert_int_equal(memory_fs_used(fs), used);
    memory_fs_free(fs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_of_record_reads_back_with_its_fields),
        cmocka_unit_test(a_record_has_the_bytes_that_the_format_page_gives),
        cmocka_unit_test(appends_before_a_submit_share_one_sync),
        cmocka_unit_test(a_cursor_starts_at_any_position),
        cmocka_unit_test(with_a_sync_interval_readers_still_never_pass_the_sync),
        cmocka_unit_test(appends_are_busy_while_the_pacing_reader_is_behind),
        cmocka_unit_test(retention_goes_by_size_and_age_but_never_past_what_is_needed),
        cmocka_unit_test(a_newer_format_is_refused_untouched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
