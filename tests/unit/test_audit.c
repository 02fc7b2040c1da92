/* The audit trail, on real files. */
#include "support/unit.h"

#include "access/audit/internal.h"
#include "access/audit/reading.h"
#include "access/audit/verify.h"
#include "base/clock.h"
#include "base/report.h"
#include "base/thread.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#define ROOMY ((int64_t)KIB * (int64_t)MIB)
#define PEOPLE 10
#define UNI 3

static struct error err;
static char *directory;
static struct audit *audit;

static void open_with(int64_t keep_age, int64_t keep_bytes)
{
    audit_close(audit);
    audit = audit_open(&(struct audit_options){directory, keep_age, keep_bytes}, &err);
    CHECK(audit, "%s", err.message);
}

static void reopen(void)
{
    open_with(100000 * DAY, ROOMY);
}

static void stop(void)
{
    audit_close(audit);
    audit = NULL;
}

/* Then only the head's few bytes can be written. */
static void set_disk_full(bool is_full)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = is_full ? 128 : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static int set_up(void **state)
{
    (void)state;
    directory = scratch_make();
    reopen();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    set_disk_full(false);
    stop();
    scratch_remove(directory);
    return 0;
}

/* Takes the detail. */
static void record(struct audit_entry entry)
{
    entry.action = "query";
    audit_record(audit, &entry);
    json_decref(entry.detail);
}

static json_t *padded(const char *text, size_t length)
{
    return json_pack("{so}", "sql", json_sprintf("%s%*s", text, (int)length, ""));
}

static void record_some(int count, int64_t time, size_t length)
{
    for (int i = 0; i < count; i++)
        record((struct audit_entry){time, UNI, "uni", .detail = padded("FROM heat", length)});
}

static int gather(void *context, struct audit_rows *page, struct error *unused)
{
    (void)unused;
    struct audit_rows *all = context;
    for (size_t i = 0; i < page->count; i++)
        ARRAY_PUSH(all->rows, all->count, all->capacity, audit_row_copy(&page->rows[i]));
    return 0;
}

static struct audit_rows read_rows(struct audit_filter filter)
{
    struct audit_rows rows = {0};
    struct audit_moment moment = audit_moment_take(audit);
    SUCCEEDS(audit_moment_read(&moment, &filter, gather, &rows, &err));
    audit_moment_free(&moment);
    return rows;
}

static json_t *verify(void)
{
    json_t *report =
        audit ? audit_verify(audit, NULL) : audit_verify_directory(directory, NULL, &err);
    CHECK(report, "%s", err.message);
    return report;
}

/* Of a trail that must be intact. */
static json_int_t figure(const char *key)
{
    json_t *report = verify();
    CHECK(json_is_true(json_object_get(report, "intact")), "%s", json_dumps(report, 0));
    json_int_t value = json_integer_value(json_object_get(report, key));
    json_decref(report);
    return value;
}

static void assert_first_fault(json_int_t entry, const char *part)
{
    json_t *report = verify();
    json_t *fault = json_array_get(json_object_get(report, "faults"), 0);
    CHECK(fault, "no fault of entry %lld", entry);
    assert_contains(json_string_value(json_object_get(fault, "text")), part);
    assert_int_equal(json_integer_value(json_object_get(fault, "entry")), entry);
    json_decref(report);
}

/* Takes the SQL. */
static void tamper(char *sql)
{
    sqlite3 *file = NULL;
    sqlite3_open(PATH_JOIN(directory, AUDIT_STORE_FILE), &file);
    CHECK(sqlite3_exec(file, sql, NULL, NULL, NULL) == SQLITE_OK, "%s", sqlite3_errmsg(file));
    sqlite3_close(file);
    free(sql);
}

static bool is_in_a_file(const char *text)
{
    struct fs_names names = {0};
    struct buffer bytes = {0};
    SUCCEEDS(fs_list(fs_system(), directory, &names, &err));
    for (size_t i = 0; i < names.count; i++)
        SUCCEEDS(fs_read_file(fs_system(), PATH_JOIN(directory, names.names[i]), (size_t)ROOMY,
                              &bytes, &err));
    bool is_found = memmem(buffer_text(&bytes), bytes.length, text, strlen(text)) != NULL;
    buffer_free(&bytes);
    fs_names_free(&names);
    return is_found;
}

struct censor {
    char marker[32];
    uint64_t seed;
};

static json_t *censor_marker(void *context, const struct audit_entry *entry)
{
    struct censor *censor = context;
    const char *sql = json_string_value(json_object_get(entry->detail, "sql"));
    return sql && strstr(sql, censor->marker) ? padded("", random_below(&censor->seed, 600)) : NULL;
}

static int erase(struct censor *censor, bool is_rehearsal)
{
    uint64_t count = 0;
    struct audit_search all = {0};
    int result = audit_erase(audit, &all, censor_marker, censor, is_rehearsal, &count, &err);
    return result < 0 ? -1 : (int)count;
}

TEST(a_search_finds_what_a_filter_passes_whatever_the_clock_did)
{
    static const char *const resources[] = {NULL, "stream/a", "stream/b"};
    uint64_t seed = 1;
    for (int i = 0; i < 1500; i++) {
        record((struct audit_entry){.time = 1 + i + random_below(&seed, i % 50 ? 3 : 2000),
                                    .party = random_below(&seed, 4),
                                    .owner = random_below(&seed, 4),
                                    .resource = resources[random_below(&seed, 3)]});
        if (i == 700)
            reopen();
    }
    struct audit_rows all = read_rows(AUDIT_EVERYTHING);
    assert_int_equal(all.count, 1500);
    for (int round = 0; round < 100; round++) {
        struct audit_filter filter = {.from = random_below(&seed, 1500)};
        filter.to = filter.from + random_below(&seed, 1500);
        filter.owner = random_below(&seed, 2);
        filter.viewer = random_below(&seed, 4);
        filter.resource = resources[random_below(&seed, 2)];
        struct audit_rows found = read_rows(filter);
        size_t count = 0;
        for (size_t i = 0; i < all.count; i++)
            if (audit_filter_passes(&filter, &all.rows[i]))
                CHECK(count < found.count && found.rows[count++].number == i + 1, "%zu", i + 1);
        assert_int_equal(found.count, count);
        audit_rows_free(&found);
    }
    audit_rows_free(&all);
}

TEST(what_is_too_long_is_cut_and_says_so)
{
    char *name = memory_printf("a\nb\xff%*s", 5000, "");
    json_t *detail = padded("SELECT", MIB);
    json_t *list = json_array();
    for (int i = 0; i < 10000; i++)
        json_array_append_new(list, json_integer(i));
    json_object_set_new(detail, "list", list);
    json_object_set_new(detail, "nuls", json_stringn((char[4000]){0}, 4000));
    json_object_set_new(detail, "purpose", json_string("research"));
    struct audit_row row =
        audit_row_make(&(struct audit_entry){.action = "x", .resource = name, .detail = detail});
    assert_contains(row.resource, "a\ufffdb\ufffd ");
    assert_contains(row.resource, " …");
    assert_in_range(audit_row_weight(&row), AUDIT_TEXT_MAX, AUDIT_DETAIL_MAX + KIB);
    assert_contains(row.detail, "\"purpose\":\"research\",\"cut\":[\"sql\",\"list\",\"nuls\"]}");
    json_t *kept = audit_row_entry(&row).detail;
    assert_int_equal(json_string_length(json_object_get(kept, "sql")), AUDIT_TEXT_MAX);
    json_decref(kept);
    json_decref(detail);
    audit_row_free(&row);
    free(name);
}

TEST(a_change_to_any_column_is_found_and_named)
{
    static const char *const changes[] = {
        "time = time + 1", "party = 9",           "owner = 9",
        "who = 'lab'",     "address = 'x'",       "action = 'x'",
        "resource = 'x'",  "outcome = 'refused'", "previous = zeroblob(32)",
        "seal = x''",      "hash = zeroblob(32)", "erased_by = 1",
        "salt = x'00'",    "detail = '{}'",       "detail = '', salt = '', erased_by = 20"};
    record_some(20, 0, 0);
    stop();
    assert_int_equal(figure("last"), 20);
    for (int i = COUNT_OF(changes); i > 0; i--) {
        tamper(memory_printf("UPDATE entries SET %s WHERE number = %d", changes[i - 1], i + 1));
        assert_first_fault(i + 1, "has been altered");
    }
    json_t *report = verify();
    assert_int_equal(json_array_size(json_object_get(report, "faults")), COUNT_OF(changes));
    json_decref(report);
}

/* Details that grow and shrink make SQLite move rows, which leaves copies of them behind. */
TEST(an_erased_detail_is_in_no_file_and_the_chain_holds)
{
    struct censor censor = {.seed = 1};
    for (int i = 0; i < 400 * PEOPLE; i++) {
        snprintf(censor.marker, sizeof censor.marker, "<person %d>", i % PEOPLE);
        record((struct audit_entry){
            .detail = padded(censor.marker, random_below(&censor.seed, i % 97 ? 300 : 6000))});
    }
    for (int person = 0; person < PEOPLE; person++) {
        snprintf(censor.marker, sizeof censor.marker, "<person %d>", person);
        assert_int_equal(erase(&censor, true), 400);
        assert_true(is_in_a_file(censor.marker));
        assert_int_equal(erase(&censor, false), 400);
        assert_false(is_in_a_file(censor.marker));
    }
    assert_int_equal(erase(&censor, false), 0);
    reopen();
    assert_int_equal(figure("erased"), 400 * PEOPLE);
    assert_int_equal(figure("entries"), 2 * 400 * PEOPLE);
}

TEST(an_erasure_vouches_only_for_its_own_entry_and_detail)
{
    record_some(3, 0, 0);
    assert_int_equal(erase(&(struct censor){"heat", 1}, false), 3);
    assert_int_equal(erase(&(struct censor){" ", 2}, false), 3);
    stop();
    assert_int_equal(figure("erased"), 3);
    tamper(memory_printf("UPDATE entries SET detail = '{}' WHERE number = 3"));
    assert_first_fault(3, "the detail of entry 3");
    tamper(memory_printf("UPDATE entries SET (detail, salt, erased_by) = (SELECT detail, salt, "
                         "erased_by FROM entries WHERE number = 1) WHERE number = 2"));
    assert_first_fault(2, "the detail of entry 2");
}

static void trim_all(void)
{
    SUCCEEDS(audit_sync(audit, &err));
    pthread_mutex_lock(&audit->writing);
    int result = 0;
    while ((result = audit_trim(audit, &err)) > 0)
        continue;
    pthread_mutex_unlock(&audit->writing);
    SUCCEEDS(result);
}

TEST(old_entries_go_and_a_beginning_that_was_removed_by_hand_is_missed)
{
    record_some(9000, clock_now() - 3 * DAY, 0);
    record_some(5, 0, 0);
    open_with(2 * DAY, ROOMY);
    trim_all();
    assert_int_equal(figure("first"), 9001);
    stop();
    tamper(memory_printf("DELETE FROM entries WHERE number <= 9002"));
    assert_first_fault(9001, "entries 9001 to 9002 are missing");
}

TEST(the_trail_stays_within_its_size)
{
    open_with(DAY, MIB);
    for (int i = 0; i < 20; i++) {
        record_some(200, 0, 1000);
        trim_all();
        assert_in_range(audit_store_size(audit->store, &err), 0, MIB + MIB / 8);
    }
    assert_in_range(figure("entries"), 500, 1000);
}

static void write_waiting(void)
{
    pthread_mutex_lock(&audit->writing);
    int result = audit_write_waiting(audit, &err);
    pthread_mutex_unlock(&audit->writing);
    SUCCEEDS(result);
}

TEST(entries_wait_out_a_full_disk_where_they_can_be_read)
{
    record_some(3, 0, 0);
    write_waiting();
    set_disk_full(true);
    record_some(600, 0, 0);
    SUCCEEDS(audit_sync(audit, &err));
    SUCCEEDS(audit_check_room(audit, &err));
    struct audit_rows rows = read_rows(AUDIT_EVERYTHING);
    CHECK(rows.count == 603 && rows.rows[602].number == 603, "%zu rows", rows.count);
    audit_rows_free(&rows);
    assert_int_equal(figure("waiting"), 600);
    assert_int_equal(erase(&(struct censor){"heat", 1}, false), -1);
    set_disk_full(false);
    assert_int_equal(erase(&(struct censor){"heat", 1}, false), 603);
    assert_int_equal(figure("lost"), 0);
}

TEST(full_memory_closes_the_hub_and_what_is_dropped_is_counted)
{
    set_disk_full(true);
    int count = 0;
    for (; audit_check_room(audit, &err) == 0; count++)
        record_some(1, 0, 8000);
    SUCCEEDS(audit_sync(audit, &err));
    assert_int_equal(audit_check_room(audit, &err), -1);
    assert_int_equal(err.code, ERROR_FULL);
    record_some(count - 2, 0, 8000);
    assert_int_equal(audit_status(audit).dropped, 0);
    record_some(100, 0, 8000);
    assert_int_equal(audit_sync(audit, &err), -1);
    set_disk_full(false);
    write_waiting();
    SUCCEEDS(audit_check_room(audit, &err));
    SUCCEEDS(audit_sync(audit, &err));
    json_int_t lost = figure("lost");
    assert_in_range(lost, 90, 100);
    struct audit_rows kept = read_rows((struct audit_filter){0, INT64_MAX, .viewer = UNI});
    assert_int_equal(kept.count + lost, 2 * count + 98);
    audit_rows_free(&kept);
}

TEST(the_next_start_tells_what_a_stop_on_a_full_disk_lost)
{
    for (int i = 0; i < 2; i++) {
        set_disk_full(true);
        record_some(5, 0, 0);
        reopen();
    }
    set_disk_full(false);
    write_waiting();
    reopen();
    assert_int_equal(figure("lost"), 10);
}

static void *record_and_sync(void *failures)
{
    for (int i = 0; i < 50; i++) {
        uint64_t last = audit_status(audit).last;
        record_some(4, 0, 0);
        *(int *)failures +=
            audit_sync(audit, &(struct error){0}) < 0 || audit_status(audit).last < last + 4;
    }
    return NULL;
}

TEST(many_threads_make_one_chain)
{
    pthread_t threads[4];
    int failures[COUNT_OF(threads)] = {0};
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = thread_start("recorder", record_and_sync, &failures[i]);
    int erased = 0;
    for (int i = 0; i < 5; i++) {
        erased += erase(&(struct censor){"heat", 1}, false);
        figure("entries");
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(failures[i], 0);
    }
    assert_int_equal(figure("entries"), 4 * 50 * 4 + erased);
}

#define ON_FILES(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    signal(SIGXFSZ, SIG_IGN);
    report_set_threshold(REPORT_NOTHING);
    const struct CMUnitTest tests[] = {
        ON_FILES(a_search_finds_what_a_filter_passes_whatever_the_clock_did),
        cmocka_unit_test(what_is_too_long_is_cut_and_says_so),
        ON_FILES(a_change_to_any_column_is_found_and_named),
        ON_FILES(an_erased_detail_is_in_no_file_and_the_chain_holds),
        ON_FILES(an_erasure_vouches_only_for_its_own_entry_and_detail),
        ON_FILES(old_entries_go_and_a_beginning_that_was_removed_by_hand_is_missed),
        ON_FILES(the_trail_stays_within_its_size),
        ON_FILES(entries_wait_out_a_full_disk_where_they_can_be_read),
        ON_FILES(full_memory_closes_the_hub_and_what_is_dropped_is_counted),
        ON_FILES(the_next_start_tells_what_a_stop_on_a_full_disk_lost),
        ON_FILES(many_threads_make_one_chain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
