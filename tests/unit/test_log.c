#include "base/clock.h"
#include "base/report.h"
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
         .origin_hub = UINT64_MAX, .origin_sequence = 9, .origin_time = 11},
        {LOG_READING, .party = 2, .stream = 300, .topic = SLICE("device"), .payload = SLICE("{}")},
        {LOG_OUTPUT, .stream = 4, .reference = 1234567890123, .payload = SLICE("{}")},
        {LOG_SESSION, .ended = true, .party = 2, .client = SLICE("c"), .reference = 8},
        {LOG_SUBSCRIPTION, .qos = 1, .client = SLICE("c"), .topic = SLICE("a/#"), .reference = 3},
        {LOG_PACKET_ID, .client = SLICE("c"), .packet_id = 65535},
        {LOG_SHARED, .topic = SLICE("$share/g/a"), .reference = 2},
        {LOG_RETAINED, .party = 2, .topic = SLICE("a"), .payload = SLICE("on")},
        {LOG_CHECKPOINT, .reference = 1},
        {LOG_WILL, .session = 1234567, .topic = SLICE("a"), .payload = SLICE("gone")},
        {LOG_NOTICE, .party = 2, .topic = SLICE("$weir/a")},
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
                    a->ended == b->ended && a->session == b->session);
        assert_true(a->party == b->party && a->time == b->time && a->stream == b->stream);
        assert_true(a->reference == b->reference && a->packet_id == b->packet_id);
        assert_true(a->origin_hub == b->origin_hub && a->origin_sequence == b->origin_sequence);
        assert_int_equal(a->origin_time, b->origin_time);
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
    struct file_header header = file_header_make(1, 1, 0, 0);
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

static uint32_t version_of(struct fs *fs, const char *path)
{
    struct file_header header;
    memcpy(&header, memory_fs_contents(fs, path).data, sizeof header);
    return header.version;
}

/* As version 1 wrote it: a segment, with `count` times the format page's record in one block. */
static struct buffer make_old_segment(uint32_t count)
{
    const uint64_t salt = 77;
    struct file_header header = {"WEIRLOG\n", .version = 1, .salt = salt, .position = 1};
    header.checksum = XXH3_64bits(&header, offsetof(struct file_header, checksum));
    struct buffer record = bytes_of("02 01 3a 03 'a/b' 01 '7' 01 ac 02");
    struct buffer records = {0};
    for (uint32_t i = 0; i < count; i++)
        buffer_append_slice(&records, buffer_slice(&record));
    struct block_header block = {.count = count, .first = 1, .synced = 1};
    block_header_seal(&block, buffer_slice(&records), salt);

    struct buffer bytes = {0};
    buffer_append(&bytes, &header, sizeof header);
    buffer_append(&bytes, &block, count > 0 ? sizeof block : 0);
    buffer_append_slice(&bytes, buffer_slice(&records));
    buffer_free(&record);
    buffer_free(&records);
    return bytes;
}

static size_t count_records(struct log *log)
{
    struct error err;
    struct log_cursor *cursor = log_cursor_open(log, LOG_START);
    size_t count = 0;
    for (struct log_batch batch; log_cursor_next(cursor, &batch, &err) > 0;)
        count += batch.count;
    log_cursor_close(cursor);
    return count;
}

static void check_old_log(uint32_t count)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct buffer old = make_old_segment(count);
    SUCCEEDS(fs_make_directory(fs, SMALL_LOG_DIRECTORY, &err));
    SUCCEEDS(fs_write_file(fs, SMALL_LOG_FIRST_SEGMENT, buffer_slice(&old), &err));
    for (uint32_t added = 2; added <= 4; added += 2) {
        struct log *log = small_log_open(small_log_options(fs));
        SUCCEEDS(small_log_publish(log, 2, &err));
        SUCCEEDS(log_trim(log, 1, clock_now() + 2 * DAY * (added == 2), &err));
        assert_int_equal(count_records(log), count + added);
        assert_int_equal(log_status(log).damaged_ranges, 0);
        log_close(log);
    }
    /* Either of these makes a program that knows only version 1 refuse the log. */
    assert_int_equal(version_of(fs, "/log/mark"), 3);
    assert_int_equal(version_of(fs, PATH_FORMAT("/log/%020u.log", count + 1)), 3);
    if (count > 0)
        assert_true(
            slice_equal(memory_fs_contents(fs, SMALL_LOG_FIRST_SEGMENT), buffer_slice(&old)));
    buffer_free(&old);
    memory_fs_free(fs);
}

TEST(a_log_of_version_1_opens_whole_and_goes_on_in_a_new_segment)
{
    check_old_log(3);
    check_old_log(0);
}

static void count_call(void *calls)
{
    ++*(atomic_int *)calls;
}

TEST(the_status_follows_rolls_and_trims)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log_options options = small_log_options(fs);
    options.keep_bytes = 10000;
    struct log *log = small_log_open(options);
    for (int i = 0; i < 40; i++)
        SUCCEEDS(small_log_publish(log, 5, &err));
    assert_in_range(log_status(log).appended_bytes, log_stored_bytes(log) * 3 / 4,
                    log_stored_bytes(log));
    log_close(log);

    log = small_log_open(options);
    atomic_int calls = 0;
    log_watch(log, count_call, &calls);
    assert_int_equal(log_status(log).oldest, 1);
    SUCCEEDS(log_trim(log, 150, clock_now(), &err));
    struct log_status status = log_status(log);
    assert_true(calls > 0);
    assert_int_equal(status.oldest, small_log_read(log, LOG_START).first);
    assert_in_range(status.oldest, 100, 150);
    assert_in_range(status.newest, 170, status.end);
    log_close(log);
    memory_fs_free(fs);
}

TEST(the_last_record_of_a_type_is_found_without_reading_older_segments)
{
    struct error err;
    struct fs *fs = memory_fs_new();
    struct log *log = small_log_open(small_log_options(fs));
    struct log_record found;
    assert_int_equal(log_find_last(log, LOG_CHECKPOINT, &found, &err), 0);
    log_position position = 0;
    for (log_position i = 1; i <= 6; i++) {
        struct log_record checkpoint = {LOG_CHECKPOINT, .reference = i};
        SUCCEEDS(log_append(log, &checkpoint, &position, &err));
        SUCCEEDS(small_log_publish(log, i % 2 ? 1 : 60, &err));
    }
    memory_fs_overwrite(fs, SMALL_LOG_FIRST_SEGMENT, 100, SLICE("damage"));
    assert_int_equal(log_find_last(log, LOG_CHECKPOINT, &found, &err), 1);
    assert_true(found.position == position && found.reference == 6);
    assert_int_equal(log_status(log).damaged_ranges, 0);

    for (int i = 0; i < 2; i++)
        assert_int_equal(log_find_last(log, LOG_WILL, &found, &err), 0);
    assert_int_equal(log_status(log).damaged_ranges, 1);
    log_close(log);
    memory_fs_free(fs);
}

int main(void)
{
    report_set_threshold(REPORT_NOTHING);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_of_record_reads_back_with_its_fields),
        cmocka_unit_test(a_record_has_the_bytes_that_the_format_page_gives),
        cmocka_unit_test(appends_before_a_submit_share_one_sync),
        cmocka_unit_test(a_cursor_starts_at_any_position),
        cmocka_unit_test(with_a_sync_interval_readers_still_never_pass_the_sync),
        cmocka_unit_test(appends_are_busy_while_the_pacing_reader_is_behind),
        cmocka_unit_test(retention_goes_by_size_and_age_but_never_past_what_is_needed),
        cmocka_unit_test(a_newer_format_is_refused_untouched),
        cmocka_unit_test(a_log_of_version_1_opens_whole_and_goes_on_in_a_new_segment),
        cmocka_unit_test(the_status_follows_rolls_and_trims),
        cmocka_unit_test(the_last_record_of_a_type_is_found_without_reading_older_segments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
