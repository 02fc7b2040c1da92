/* Which files of a lake in a store are on the disk, and who waits for those that are not. */
#include "base/clock.h"
#include "base/report.h"
#include "lake/mirror/cache.h"
#include "lake/mirror/layout.h"
#include "support/memory_store.h"
#include "support/unit.h"

#define FILES 12
#define CONTENT "0123456789"
#define FILE_BYTES (sizeof CONTENT - 1)
#define CACHED 8

static struct {
    char *directory;
    struct fs fs;
    struct fs_operations operations;
    _Atomic int64_t room;
    struct shelving shelving;
    struct store *store;
    struct cache *cache;
    struct lake_file *files[FILES];
    atomic_bool hangs, refuses;
    atomic_int gets;
} test;

static int64_t available(struct fs *fs, const char *path)
{
    (void)fs, (void)path;
    return test.room;
}

static struct verdict judge(enum request_kind kind, const char *key)
{
    (void)key;
    test.gets += kind == REQUEST_GET;
    while (test.hangs)
        clock_sleep(MILLISECOND);
    return (struct verdict){.failure = test.refuses ? ERROR_BUSY : 0};
}

static const char *key_of(size_t index, char key[PATH_MAX])
{
    return path_format(key, "t/part-%zu.parquet", index);
}

#define KEY(index) key_of(index, (char[PATH_MAX]){0})

static void put(const char *key, const char *text)
{
    struct error err;
    SUCCEEDS(store_put(test.store, key, &(struct store_upload){.bytes = slice_of(text)}, &err));
}

/* Every file has been written, and is not yet known to be in the store. The first stays. */
static int set_up(void **state)
{
    (void)state;
    struct error err;
    report_set_threshold(REPORT_NOTHING);
    memset(&test, 0, sizeof test);
    test.directory = scratch_make();
    test.operations = *fs_system()->operations;
    test.operations.available = available;
    test.fs.operations = &test.operations;
    test.room = INT64_MAX;
    test.shelving = (struct shelving){PTHREAD_MUTEX_INITIALIZER, .judge = judge};
    test.store = memory_store_open(&test.shelving, PATH_JOIN(test.directory, "absent"));
    put(LAYOUT_DEED, "{}");
    test.cache = cache_open(&(struct fetch_site){&test.fs, test.directory, test.store},
                            CACHED * FILE_BYTES, &err);
    SUCCEEDS(fs_make_directory(&test.fs, PATH_JOIN(test.directory, "t"), &err));
    for (size_t i = 0; i < FILES; i++) {
        SUCCEEDS(fs_write_file(&test.fs, PATH_JOIN(test.directory, KEY(i)), SLICE(CONTENT), &err));
        put(KEY(i), CONTENT);
        test.files[i] = lake_file_new(KEY(i) + strlen("t/"));
        test.files[i]->bytes = FILE_BYTES;
        cache_track(test.cache, test.files[i],
                    &(struct cache_place){test.store, "t", true, i == 0});
    }
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    test.hangs = false;
    cache_close(test.cache);
    for (size_t i = 0; i < FILES; i++)
        lake_file_release(test.files[i]);
    store_close(test.store);
    shelving_clear(&test.shelving);
    scratch_remove(test.directory);
    return 0;
}

static void store_all(void)
{
    for (size_t i = 0; i < FILES; i++)
        cache_set_stored(test.files[i]);
}

/* A "#" for each file that is there. */
static void assert_on_disk(const char *expected)
{
    struct error err;
    char found[FILES + 1] = {0};
    for (size_t i = 0; i < FILES; i++)
        found[i] = fs_exists(&test.fs, PATH_JOIN(test.directory, KEY(i)), &err) ? '#' : '.';
    assert_string_equal(found, expected);
}

static struct loan loan_from(size_t index)
{
    return (struct loan){"t", test.files + index, FILES - index, 0};
}

static int try_reading(size_t index, struct error *err)
{
    struct loan loan = loan_from(index);
    int result = cache_lend(&loan, err);
    if (result == 0)
        cache_take_back(&loan);
    return result;
}

TEST(only_files_that_are_in_the_store_go_and_the_longest_unused_first)
{
    struct error err;
    cache_trim(test.cache);
    assert_on_disk("############");
    assert_int_equal(cache_status(test.cache).waiting_bytes, FILES * FILE_BYTES);
    store_all();
    assert_on_disk("#....#######");
    SUCCEEDS(try_reading(5, &err));
    SUCCEEDS(try_reading(1, &err));
    assert_on_disk("##...#.#####");
    struct cache_status status = cache_status(test.cache);
    assert_true(status.bytes == CACHED * FILE_BYTES && status.fetches == 1);
    assert_true(status.waiting_files == 0 && status.waiting_bytes == 0);
}

TEST(it_makes_way_on_a_full_disk_with_all_that_is_in_the_store_and_not_on_loan)
{
    struct error err;
    for (size_t i = 0; i < 4; i++)
        cache_set_stored(test.files[i]);
    struct loan loan = loan_from(2);
    SUCCEEDS(cache_lend(&loan, &err));
    assert_int_equal(loan.count, 1);
    test.room = 0;
    cache_trim(test.cache);
    assert_on_disk("#.#.########");
    cache_take_back(&loan);
    assert_on_disk("#...########");
}

TEST(a_file_is_lost_only_if_the_lake_is_there_without_it)
{
    struct error err;
    store_all();
    put(KEY(1), "short");
    SUCCEEDS(store_delete(test.store, KEY(2), &err));
    for (size_t i = 1; i <= 2; i++)
        assert_true(try_reading(i, &err) < 0 && err.code == ERROR_NOT_FOUND);
    SUCCEEDS(store_delete(test.store, LAYOUT_DEED, &err));
    struct loan loan = loan_from(2);
    cache_reserve(&loan);
    assert_true(cache_await(&loan, NEVER, &err) < 0 && err.code == ERROR_IO);
    assert_true(!strstr(err.message, "part-") && !strstr(err.message, test.directory));
    cache_take_back(&loan);
}

TEST(readers_share_a_fetch_that_outlasts_their_deadlines)
{
    struct error err;
    store_all();
    test.hangs = true;
    struct loan loan = loan_from(1);
    cache_reserve(&loan);
    for (int i = 0; i < 3; i++)
        assert_int_equal(cache_await(&loan, clock_steady() + MILLISECOND, &err), -1);
    assert_contains(err.message, "slow to answer");
    /* So whoever would remove the file from the disk waits. */
    assert_int_equal(test.files[1]->references, 2);
    test.hangs = false;
    SUCCEEDS(cache_await(&loan, NEVER, &err));
    assert_int_equal(test.gets, 1);
    cache_take_back(&loan);
}

TEST(a_file_that_has_failed_holds_no_reader_up_again)
{
    struct error err;
    store_all();
    test.refuses = true;
    assert_int_equal(try_reading(1, &err), -1);
    test.hangs = true;
    assert_int_equal(try_reading(1, &err), -1);
    SUCCEEDS(try_reading(11, &err));
    test.refuses = false;
    test.hangs = false;
    int64_t deadline = clock_steady() + MINUTE;
    while (try_reading(1, &err) < 0)
        CHECK(clock_steady() < deadline, "%s", err.message);
}

#define WITH_A_CACHE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_A_CACHE(only_files_that_are_in_the_store_go_and_the_longest_unused_first),
        WITH_A_CACHE(it_makes_way_on_a_full_disk_with_all_that_is_in_the_store_and_not_on_loan),
        WITH_A_CACHE(a_file_is_lost_only_if_the_lake_is_there_without_it),
        WITH_A_CACHE(readers_share_a_fetch_that_outlasts_their_deadlines),
        WITH_A_CACHE(a_file_that_has_failed_holds_no_reader_up_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
