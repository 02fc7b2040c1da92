/* What is peculiar to a store in a directory. The rest is in test_store.c. */
#include "support/unit.h"

#include "remote/store/store.h"
#include "support/failing.h"
#include "support/memory_fs.h"

#include <stdio.h>

static char *scratch;
static char root[PATH_MAX];
static struct store *store;
static struct error err;

static int put(struct store *to, const char *key, const char *text)
{
    return store_put(to, key, &(struct store_upload){.bytes = slice_of(text)}, &err);
}

static int note(void *context, const char *key, uint64_t bytes, struct error *problem)
{
    (void)bytes, (void)problem;
    buffer_printf(context, "%s ", key);
    return 0;
}

static size_t count_entries(const char *path)
{
    struct fs_names names;
    SUCCEEDS(fs_list(fs_system(), path, &names, &err));
    size_t count = names.count;
    fs_names_free(&names);
    return count;
}

TEST(an_absent_directory_is_an_outage)
{
    struct store *both[] = {store, store_open_sibling(store, "stream")};
    assert_string_equal(store_url(both[1]), PATH_FORMAT("file://%s-stream", root));
    SUCCEEDS(put(store, "a/b", "kept"));
    assert_int_equal(rename(root, PATH_JOIN(scratch, "away")), 0);
    struct buffer got = {0};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        FAILS(put(both[i], "a/c", "new"), ERROR_BUSY);
        FAILS(store_get(both[i], "a/b", KIB, &got, &err), ERROR_BUSY);
        FAILS(store_delete(both[i], "a/b", &err), ERROR_BUSY);
        FAILS(store_list(both[i], "", note, &got, &err), ERROR_BUSY);
        FAILS(store_list(both[i], "a/", note, &got, &err), ERROR_BUSY);
    }
    FAILS(store_prepare(both[1], &err), ERROR_BUSY);
    assert_int_equal(count_entries(scratch), 1);
    assert_int_equal(rename(PATH_JOIN(scratch, "away"), root), 0);
    SUCCEEDS(store_get(store, "a/b", KIB, &got, &err));
    assert_slice_equal(buffer_slice(&got), "kept");
    buffer_free(&got);
    store_close(both[1]);
}

TEST(empty_folders_are_pruned)
{
    SUCCEEDS(put(store, "a/b/c/d", "1"));
    SUCCEEDS(put(store, "a/e", "2"));
    SUCCEEDS(store_delete(store, "a/b/c/d", &err));
    assert_int_equal(count_entries(PATH_JOIN(root, "a")), 1);
    SUCCEEDS(store_delete(store, "a/e", &err));
    assert_int_equal(count_entries(root), 0);
}

TEST(what_a_crash_left_is_never_listed_and_is_cleared_away)
{
    SUCCEEDS(fs_write_file(fs_system(), PATH_JOIN(root, ".weir-partial-0"), SLICE("half"), &err));
    SUCCEEDS(put(store, "whole", "1"));
    struct buffer got = {0};
    SUCCEEDS(store_list(store, "", note, &got, &err));
    FAILS(store_get(store, ".weir-partial-0", KIB, &got, &err), ERROR_NOT_FOUND);
    assert_slice_equal(buffer_slice(&got), "whole ");
    SUCCEEDS(store_prepare(store, &err));
    assert_int_equal(count_entries(root), 1);
    buffer_free(&got);
}

TEST(a_key_that_no_file_can_have_is_refused_and_leaves_nothing)
{
    SUCCEEDS(put(store, "a/b", "1"));
    FAILS(put(store, "a", "2"), ERROR_CONFLICT);
    FAILS(put(store, "a/b/c", "2"), ERROR_CONFLICT);
    FAILS(put(store, PATH_FORMAT("c/%0256d", 0), "2"), ERROR_INVALID);
    FAILS(put(store, ".weir-partial-1", "2"), ERROR_INVALID);
    FAILS(put(store, "lost+found/1", "2"), ERROR_INVALID);
    assert_int_equal(count_entries(root), 1);
}

/* Returns whether both changes were made before the disk died. */
static bool change_until(long call, uint64_t seed)
{
    struct fs *fs = memory_fs_new();
    struct store *fragile = store_open_directory(fs, "/store");
    SUCCEEDS(put(fragile, "a/replaced", "old"));
    SUCCEEDS(put(fragile, "b/deleted", "old"));
    memory_fs_set_faults(fs, (struct memory_faults){.dies_at = call});
    bool is_replaced = put(fragile, "a/replaced", "newer") == 0;
    bool is_deleted = store_delete(fragile, "b/deleted", &err) == 0;
    memory_fs_lose_power(fs, &seed);

    struct buffer got = {0};
    SUCCEEDS(store_get(fragile, "a/replaced", KIB, &got, &err));
    if (is_replaced || !slice_is(buffer_slice(&got), "old"))
        assert_slice_equal(buffer_slice(&got), "newer");
    if (is_deleted)
        FAILS(store_get(fragile, "b/deleted", KIB, &got, &err), ERROR_NOT_FOUND);
    buffer_free(&got);
    store_close(fragile);
    memory_fs_free(fs);
    return is_replaced && is_deleted;
}

TEST(a_loss_of_power_keeps_what_was_promised_and_nothing_by_halves)
{
    for (uint64_t seed = 0; seed < 20; seed++)
        for (long call = 1; !change_until(call, seed); call++)
            assert_true(call < 100);
}

static int set_up(void **state)
{
    (void)state;
    scratch = scratch_make();
    store = store_open_directory(fs_system(), path_format(root, "%s/store", scratch));
    return store_prepare(store, &err);
}

static int tear_down(void **state)
{
    (void)state;
    store_close(store);
    scratch_remove(scratch);
    return 0;
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_absent_directory_is_an_outage),
        CASE(empty_folders_are_pruned),
        CASE(what_a_crash_left_is_never_listed_and_is_cleared_away),
        CASE(a_key_that_no_file_can_have_is_refused_and_leaves_nothing),
        cmocka_unit_test(a_loss_of_power_keeps_what_was_promised_and_nothing_by_halves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
