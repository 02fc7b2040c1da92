/* Searches must find just what a scan finds, whatever happens to the log and to its summaries. */
#include "base/clock.h"
#include "base/report.h"
#include "base/thread.h"
#include "log/search.h"
#include "mqtt/topic.h"
#include "support/memory_fs.h"
#include "support/small_log.h"
#include "support/unit.h"

#include <stdio.h>

#define EPOCH (1741944600 * SECOND)

static struct {
    struct fs *fs;
    struct log_options options;
    struct log *log;
    struct log_searcher *searcher;
    uint64_t seed;
    int64_t time;
    uint64_t skipped; /* positions that answers have told of as damaged */
} test;

static void open_log(void)
{
    test.log = small_log_open(test.options);
    test.searcher = log_searcher_new(test.log);
}

static void close_log(void)
{
    log_searcher_free(test.searcher);
    log_close(test.log);
}

static void begin(size_t segment_bytes, size_t stretch_bytes)
{
    test.fs = memory_fs_new();
    test.options = small_log_options(test.fs);
    test.options.keep_bytes = 1;
    test.options.segment_bytes = segment_bytes;
    test.options.group_bytes = segment_bytes / 2;
    test.options.stretch_bytes = stretch_bytes;
    test.options.backlog_bytes = SIZE_MAX;
    /* The salt decides which keys match falsely, and so how much a search reads. */
    test.options.salt = test.seed;
    test.time = EPOCH;
    open_log();
}

static void finish(void)
{
    close_log();
    memory_fs_free(test.fs);
}

static uint32_t roll(uint32_t bound)
{
    return random_below(&test.seed, bound);
}

static void append(struct log_record record)
{
    struct error err;
    log_position position = 0;
    while (log_append(test.log, &record, &position, &err) < 0)
        CHECK(err.code == ERROR_BUSY && log_wait_for_room(test.log, &record, 1, NEVER), "%s",
              err.message);
}

static void sync_log(void)
{
    struct error err;
    SUCCEEDS(log_sync(test.log, log_status(test.log).end, &err));
}

static void append_random_topic(struct buffer *out, bool is_filter)
{
    static const char *const words[] = {"a", "a", "a", "b", "", "$c", "17", "+", "+", "#"};
    for (uint32_t levels = 1 + roll(4); levels-- > 0;) {
        const char *word = words[roll(is_filter ? COUNT_OF(words) - (levels > 0) : 7)];
        buffer_append_text(out, word);
        buffer_append_text(out, levels > 0 || out->length == 0 ? "/" : "");
    }
}

static void append_at_random(uint32_t count)
{
    static const enum log_record_type types[] = {LOG_MESSAGE, LOG_MESSAGE, LOG_NOTICE,
                                                 LOG_RETAINED};
    static const char filler[900];
    struct buffer topic = {0};
    for (uint32_t i = 0; i < count; i++) {
        topic.length = 0;
        append_random_topic(&topic, false);
        /* Time mostly moves on, but now and then a record is from far in the past or future. */
        test.time += SECOND;
        int64_t time = roll(300) ? test.time - roll(5) * SECOND : roll(2) * (clock_now() + DAY);
        append((struct log_record){types[roll(4)], .qos = (uint8_t)(roll(4) ? 0 : 1 + roll(2)),
                                   .party = roll(8) ? 1 : 2, .time = time,
                                   .topic = buffer_slice(&topic),
                                   .payload = {filler, roll(roll(50) ? 20 : sizeof filler)}});
        if (roll(10) == 0)
            sync_log();
    }
    buffer_free(&topic);
    sync_log();
}

static bool is_wished(const struct log_wish *wish, const struct log_record *record)
{
    bool matches = false;
    for (struct reader filters = {.rest = wish->filters}; reader_has_more(&filters);)
        matches |= topic_matches(reader_sized(&filters), record->topic);
    return matches && log_record_is_published(record) && record->qos >= wish->qos_min &&
           (!wish->party || wish->party == record->party) && record->time >= wish->since;
}

/* With no wish, every record. */
static struct buffer scan(const struct log_wish *wish, log_position from)
{
    struct error err;
    struct buffer records = {0};
    struct log_cursor *cursor = log_cursor_open(test.log, from);
    for (struct log_batch batch; log_cursor_next(cursor, &batch, &err) > 0;)
        for (size_t i = 0; i < batch.count; i++)
            if (!wish || is_wished(wish, &batch.records[i]))
                log_record_pack(&batch.records[i], &records);
    log_cursor_close(cursor);
    return records;
}

/* One step of catching up. Appends what it finds to `all`, and returns where to go on. */
static log_position search_once(const struct log_wish *wish, log_position from, size_t bytes_max,
                                struct buffer *all)
{
    struct error err;
    struct buffer records = {0};
    struct log_answer answer = {.records = &records, .bytes_max = bytes_max};
    SUCCEEDS(log_search(test.searcher, wish, from, &answer, &err));
    struct log_status status = log_status(test.log);
    test.skipped += log_distance(MAX(from, status.oldest), answer.start);
    if (status.damaged_ranges == 0)
        assert_int_equal(answer.start, MAX(from, status.oldest));
    assert_true(records.length < bytes_max + KIB);
    buffer_append_slice(all, buffer_slice(&records));
    buffer_free(&records);
    return answer.end;
}

static struct buffer search(const struct log_wish *wish, log_position from, size_t bytes_max)
{
    struct buffer all = {0};
    while (from < log_status(test.log).synced)
        from = search_once(wish, from, bytes_max, &all);
    return all;
}

/* Frees both, and returns their length. */
static size_t assert_same(struct buffer found, struct buffer expected)
{
    size_t length = found.length;
    CHECK(slice_equal(buffer_slice(&found), buffer_slice(&expected)),
          "%zu bytes were found, not %zu", length, expected.length);
    buffer_free(&found);
    buffer_free(&expected);
    return length;
}

static size_t check_search(const struct log_wish *wish, log_position from, size_t bytes_max)
{
    struct buffer found = search(wish, from, bytes_max);
    return assert_same(found, scan(wish, from));
}

static size_t check_random_search(void)
{
    struct buffer filters = {0};
    for (uint32_t count = 1 + roll(2) * roll(3); count-- > 0;) {
        struct buffer filter = {0};
        append_random_topic(&filter, true);
        buffer_append_sized(&filters, buffer_slice(&filter));
        buffer_free(&filter);
    }
    struct log_wish wish = {buffer_slice(&filters), roll(2) * roll(3), (uint8_t)(roll(2) * roll(3)),
                            0};
    if (roll(3) == 0)
        wish.since = roll(4) ? test.time - roll(500) * SECOND : clock_now() + HOUR;
    size_t found =
        check_search(&wish, 1 + roll((uint32_t)log_status(test.log).end), (size_t)1 << roll(14));
    buffer_free(&filters);
    return found;
}

static void pack_from_scan(struct slice all, log_position position, struct buffer *out)
{
    struct log_record record = {0};
    for (struct reader reader = {.rest = all};
         record.position < position && log_record_unpack(&reader, &record);)
        continue;
    struct log_record absent = {LOG_REDACTED, .position = position};
    log_record_pack(record.position == position && record.type ? &record : &absent, out);
}

static void check_random_look_up(void)
{
    struct error err;
    log_position positions[12];
    for (size_t i = 0; i < COUNT_OF(positions); i++)
        positions[i] =
            i % 3 ? positions[i - 1] + roll(3) : roll((uint32_t)log_status(test.log).end + 5);
    struct buffer found = {0};
    struct log_answer answer = {.records = &found, .bytes_max = MIB};
    assert_int_equal(log_look_up(test.searcher, positions, COUNT_OF(positions), &answer, &err),
                     COUNT_OF(positions));
    struct buffer all = scan(NULL, LOG_START);
    struct buffer expected = {0};
    for (size_t i = 0; i < COUNT_OF(positions); i++)
        pack_from_scan(buffer_slice(&all), positions[i], &expected);
    assert_same(found, expected);
    buffer_free(&all);
}

/* The log's files with that ending, as paths. */
static struct fs_names list_files(const char *ending)
{
    struct error err;
    struct fs_names all;
    struct fs_names paths = {0};
    SUCCEEDS(fs_list(test.fs, SMALL_LOG_DIRECTORY, &all, &err));
    for (size_t i = 0; i < all.count; i++)
        if (strstr(all.names[i], ending))
            ARRAY_PUSH(paths.names, paths.count, paths.capacity,
                       memory_copy_text(PATH_JOIN(SMALL_LOG_DIRECTORY, all.names[i])));
    fs_names_free(&all);
    return paths;
}

static size_t count_files(const char *ending)
{
    struct fs_names paths = list_files(ending);
    size_t count = paths.count;
    fs_names_free(&paths);
    return count;
}

/* The file need not have been synced. */
static void overwrite(const char *path, size_t offset, struct slice bytes)
{
    struct error err;
    struct file file;
    SUCCEEDS(file_open(&file, test.fs, path, FS_UPDATE, &err));
    SUCCEEDS(file_write(&file, bytes, offset, &err));
    file_close(&file);
}

static void flip_bit(const char *path, size_t offset)
{
    char byte = (char)(memory_fs_contents(test.fs, path).data[offset] ^ 1 << roll(8));
    overwrite(path, offset, (struct slice){&byte, 1});
}

static void spoil_summary(const char *path)
{
    static const char zeroes[256];
    size_t length = memory_fs_contents(test.fs, path).length;
    if (length < sizeof zeroes || roll(4) == 0)
        fs_remove(test.fs, path, &(struct error){0});
    else if (roll(2))
        flip_bit(path, roll((uint32_t)length));
    else
        overwrite(path, length - sizeof zeroes, (struct slice){zeroes, sizeof zeroes});
}

static void spoil_summaries(void)
{
    struct fs_names paths = list_files(".summary");
    for (size_t i = roll(3); i < paths.count; i += 3)
        spoil_summary(paths.names[i]);
    fs_names_free(&paths);
}

static void do_something(void)
{
    struct error err;
    uint32_t event = roll(12);
    if (event < 7) {
        append_at_random(1 + roll(event ? 120 : 3));
    } else if (event == 7) {
        SUCCEEDS(log_trim(test.log, roll((uint32_t)log_status(test.log).end) / 2, 0, &err));
    } else if (event < 10) {
        spoil_summaries();
    } else {
        if (event == 10)
            memory_fs_set_faults(test.fs, (struct memory_faults){.dies_at = 1});
        close_log();
        if (event == 10)
            memory_fs_lose_power(test.fs, &test.seed);
        open_log();
    }
}

TEST(searches_agree_with_a_scan_whatever_happens)
{
    size_t finds = 0;
    for (uint64_t seed = 1; seed <= 12; seed++) {
        test.seed = seed;
        begin(4096, 30 + roll(600));
        for (int step = 0; step < 60; step++) {
            do_something();
            for (int i = 0; i < 4; i++)
                finds += check_random_search() > 0;
            check_random_look_up();
        }
        assert_int_equal(log_status(test.log).damaged_ranges, 0);
        assert_true(count_files(".summary") < count_files(".log"));
        finish();
    }
    assert_true(finds > 1000);
}

/* Valid until the next call. */
static struct log_wish wish_for(const char *filter)
{
    static char bytes[64];
    bytes[0] = (char)snprintf(bytes + 1, sizeof bytes - 1, "%s", filter);
    return (struct log_wish){.filters = {bytes, 1 + (size_t)bytes[0]}};
}

static size_t check_everything(void)
{
    struct log_wish wish = wish_for("#");
    return check_search(&wish, 1, 500);
}

static void check_damage(bool is_summarised_first, bool removes)
{
    begin(4096, 300);
    append_at_random(1500);
    size_t whole = is_summarised_first ? check_everything() : SIZE_MAX;
    struct fs_names paths = list_files(".log");
    const char *path = paths.names[roll((uint32_t)paths.count - 2)];
    const char *summary = PATH_FORMAT("%.*s.summary", (int)strcspn(path, "."), path);
    if (removes)
        fs_remove(test.fs, path, &(struct error){0});
    else
        flip_bit(path, 48 + roll(4000));
    fs_names_free(&paths);

    struct log_wish wish = wish_for("#");
    test.skipped = 0;
    struct buffer found = search(&wish, 1, 500);
    uint64_t reported = log_status(test.log).damaged_ranges;
    struct buffer scanned = scan(&wish, 1);
    /* A summary vouches for the other stretches of a damaged block, which a scan gives up. */
    assert_in_range(found.length, scanned.length, is_summarised_first ? whole : scanned.length);
    assert_true(found.length == whole || (reported == 1 && test.skipped > 0));
    buffer_free(&found);
    buffer_free(&scanned);
    fs_remove(test.fs, summary, &(struct error){0});
    for (int i = 0; i < 10; i++) {
        log_searcher_forget(test.searcher);
        check_random_search();
        check_random_look_up();
    }
    assert_int_equal(log_status(test.log).damaged_ranges, 1);
    finish();
}

TEST(damage_is_stepped_over_and_reported_once)
{
    test.seed = 1;
    for (int i = 0; i < 12; i++)
        check_damage(i % 2, i % 3 == 0);
}

TEST(a_mended_segment_is_searched_whole_again)
{
    begin(4096, 300);
    append_at_random(500);
    struct log_wish wish = wish_for("#");
    struct buffer whole = scan(&wish, 1);
    char byte = memory_fs_contents(test.fs, SMALL_LOG_FIRST_SEGMENT).data[50];
    flip_bit(SMALL_LOG_FIRST_SEGMENT, 50);
    check_everything();
    close_log();
    overwrite(SMALL_LOG_FIRST_SEGMENT, 50, (struct slice){&byte, 1});
    open_log();
    assert_int_equal(check_everything(), whole.length);
    buffer_free(&whole);
    finish();
}

TEST(a_read_error_is_an_error_and_no_loss)
{
    struct error err;
    begin(4096, 300);
    append_at_random(500);
    struct log_wish wish = wish_for("#");
    for (int is_summarised = 0; is_summarised < 2; is_summarised++) {
        struct buffer records = {0};
        struct log_answer answer = {.records = &records, .bytes_max = MIB};
        memory_fs_set_faults(test.fs, (struct memory_faults){.unreadable_offset = 90});
        assert_int_equal(log_search(test.searcher, &wish, 1, &answer, &err), -1);
        assert_int_equal(log_look_up(test.searcher, &(log_position){1}, 1, &answer, &err), -1);
        memory_fs_set_faults(test.fs, (struct memory_faults){0});
        check_everything();
    }
    assert_int_equal(log_status(test.log).damaged_ranges, 0);
    finish();
}

TEST(summaries_go_with_their_segments_and_take_no_room_on_a_full_disk)
{
    struct error err;
    begin(4096, 300);
    append_at_random(1500);
    close_log();
    memory_fs_set_faults(test.fs, (struct memory_faults){.capacity = memory_fs_used(test.fs)});
    open_log();
    assert_true(check_everything() > 0);
    assert_int_equal(count_files(".summary"), 0);

    close_log();
    memory_fs_set_faults(test.fs, (struct memory_faults){0});
    open_log();
    check_everything();
    assert_int_equal(count_files(".summary"), count_files(".log") - 1);
    SUCCEEDS(log_trim(test.log, 1000, 0, &err));
    assert_int_equal(count_files(".summary"), count_files(".log") - 1);

    close_log();
    SUCCEEDS(fs_write_file(test.fs, "/log/00000000000000000001.summary", SLICE("stray"), &err));
    open_log();
    assert_int_equal(count_files(".summary"), count_files(".log") - 1);
    finish();
}

static void *trim_bit_by_bit(void *is_done)
{
    for (log_position needed = 0; needed < 9000; needed += 50) {
        log_trim(test.log, needed, 0, &(struct error){0});
        clock_sleep(20);
    }
    *(atomic_bool *)is_done = true;
    return NULL;
}

TEST(what_is_trimmed_under_a_search_is_told_as_a_gap)
{
    struct error err;
    begin(4096, 300);
    for (int i = 0; i < 10000; i++)
        append((struct log_record){LOG_MESSAGE, .topic = SLICE("a/long/enough/topic/to/fill")});
    sync_log();
    atomic_bool is_done = false;
    pthread_t trimmer = thread_start("trimmer", trim_bit_by_bit, &is_done);
    struct log_wish wish = wish_for("a/#");
    struct buffer records = {0};
    do {
        struct log_answer answer = {.records = &records, .bytes_max = 8 * KIB};
        records.length = 0;
        log_searcher_forget(test.searcher);
        SUCCEEDS(log_search(test.searcher, &wish, 1, &answer, &err));
        struct log_record record;
        for (struct reader found = {.rest = buffer_slice(&records)};
             log_record_unpack(&found, &record);)
            assert_int_equal(record.position, answer.start++);
        assert_int_equal(answer.start, answer.end);
    } while (!is_done);
    pthread_join(trimmer, NULL);
    assert_int_equal(log_status(test.log).damaged_ranges, 0);
    assert_true(count_files(".summary") < count_files(".log"));
    buffer_free(&records);
    finish();
}

#define BUSY_RECORDS 200000
#define RARE_TOPICS 100

static void append_message(const char *topic, uint64_t party, int64_t time)
{
    static const char filler[80];
    append((struct log_record){LOG_MESSAGE, .qos = 1, .party = party, .time = time,
                               .topic = slice_of(topic), .payload = {filler, sizeof filler}});
}

/* 22 MB in large blocks. The busy topics share their levels with the rare ones. */
static void make_busy_log(void)
{
    begin(2 * MIB, 0);
    char topic[64];
    for (int i = 0; i < BUSY_RECORDS; i++) {
        snprintf(topic, sizeof topic, "site/%u/v%u", roll(RARE_TOPICS), roll(1000));
        append_message(topic, 1, test.time = clock_now());
        int rare = i / (BUSY_RECORDS / RARE_TOPICS);
        if (i % (BUSY_RECORDS / RARE_TOPICS) != 0)
            continue;
        snprintf(topic, sizeof topic, "rare/%d", rare);
        append_message(topic, 2 + (uint64_t)rare, test.time);
        snprintf(topic, sizeof topic, "site/5/alarm%d", rare);
        append_message(topic, 1, test.time);
    }
    sync_log();
}

/* As a share of the log, since the last call. */
static double share_read(void)
{
    static uint64_t before;
    uint64_t now = log_status(test.log).searched_bytes;
    uint64_t bytes = now - (now < before ? 0 : before);
    before = now;
    return (double)bytes / (double)log_stored_bytes(test.log);
}

static void assert_finds_one(struct log_wish wish)
{
    struct buffer found = search(&wish, 1, 256 * KIB);
    assert_in_range(found.length, 80, 159);
    buffer_free(&found);
}

static void check_rare_topics(void)
{
    static const char *const forms[] = {"rare/%d", "rare/%d/#", "site/+/alarm%d", "+/+/alarm%d/#"};
    for (size_t form = 0; form <= COUNT_OF(forms); form++) {
        for (int i = 0; i < RARE_TOPICS; i++) {
            struct log_wish wish =
                wish_for(form < COUNT_OF(forms) ? PATH_FORMAT(forms[form], i) : "#");
            wish.party = form < COUNT_OF(forms) ? 0 : 2 + (uint64_t)i;
            assert_finds_one(wish);
        }
        /* A hundred subscribers, and a stretch for each is 0.3 of the log. */
        assert_true(share_read() < 0.4);
    }
}

static void check_readers_of_everything(void)
{
    struct log_wish wish = wish_for("#");
    struct buffer found = {0};
    log_position places[] = {1, BUSY_RECORDS / 2, BUSY_RECORDS / 4 * 3, BUSY_RECORDS / 4};
    while (places[0] < log_status(test.log).end)
        for (size_t i = 0; i < COUNT_OF(places); i++, found.length = 0)
            places[i] = search_once(&wish, places[i], 256 * KIB, &found);
    buffer_free(&found);
    /* They want 2.5 times the log between them. */
    assert_true(share_read() < 3.5);
}

static void check_following_the_end(void)
{
    struct log_wish wish = wish_for("#");
    struct buffer found = {0};
    for (int i = 0; i < 20; i++) {
        log_position from = log_status(test.log).end;
        append_message("site/1/v1", 1, test.time);
        sync_log();
        assert_int_equal(search_once(&wish, from, KIB, &found), LOG_AFTER(from));
    }
    buffer_free(&found);
    assert_true(share_read() < 0.1);
}

TEST(searches_read_little_more_than_they_find)
{
    struct error err;
    test.seed = 1;
    make_busy_log();
    struct log_wish recent = wish_for("#");
    recent.since = test.time;
    assert_true(check_search(&recent, 1, 256 * KIB) > 0);
    assert_true(share_read() < 0.4);

    struct buffer found = {0};
    struct log_wish wish = wish_for("rare/99");
    assert_true(search_once(&wish, 1, KIB, &found) < BUSY_RECORDS * 3 / 4);
    assert_finds_one(wish);
    assert_true(share_read() < 1.05);

    close_log();
    open_log();
    assert_finds_one(wish);
    assert_true(share_read() < 0.2);
    check_rare_topics();
    check_readers_of_everything();
    check_following_the_end();

    const log_position positions[] = {150000, 7, 8, 90000};
    struct log_answer answer = {.records = &found, .bytes_max = KIB};
    assert_int_equal(log_look_up(test.searcher, positions, COUNT_OF(positions), &answer, &err), 4);
    assert_true(share_read() < 0.02);
    buffer_free(&found);
    finish();
}

int main(void)
{
    report_set_threshold(REPORT_NOTHING);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searches_agree_with_a_scan_whatever_happens),
        cmocka_unit_test(damage_is_stepped_over_and_reported_once),
        cmocka_unit_test(a_mended_segment_is_searched_whole_again),
        cmocka_unit_test(a_read_error_is_an_error_and_no_loss),
        cmocka_unit_test(summaries_go_with_their_segments_and_take_no_room_on_a_full_disk),
        cmocka_unit_test(what_is_trimmed_under_a_search_is_told_as_a_gap),
        cmocka_unit_test(searches_read_little_more_than_they_find),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
