/* What every kind of store must do. It runs on a directory, or on the store that STORE_URL names,
 * whose container must be absent or empty. */
#include "support/unit.h"

#include "base/thread.h"
#include "remote/store/store.h"
#include "support/failing.h"

#include <inttypes.h>
#include <stdio.h>

/* More than a page of S3's or of Swift's. */
#define MANY 1010
#define WORKERS 4

static char *scratch, *url;
static struct store *store;
static struct error err;

static struct store *open_store(const char *address)
{
    struct store *opened = store_open(address, &err);
    CHECK(opened, "%s", err.message);
    return opened;
}

static int put(struct store *to, const char *key, const char *text)
{
    return store_put(to, key, &(struct store_upload){.bytes = slice_of(text)}, &err);
}

static void assert_holds(struct store *from, const char *key, const char *text)
{
    struct buffer got = {0};
    SUCCEEDS(store_get(from, key, strlen(text), &got, &err));
    assert_slice_equal(buffer_slice(&got), text);
    buffer_free(&got);
}

static int try_get(struct store *from, const char *key)
{
    struct buffer got = {0};
    int result = store_get(from, key, KIB, &got, &err);
    buffer_free(&got);
    return result;
}

static int note(void *context, const char *key, uint64_t bytes, struct error *problem)
{
    (void)problem;
    struct fs_names *names = context;
    char *line = memory_printf("%s:%" PRIu64, key, bytes);
    ARRAY_PUSH(names->names, names->count, names->capacity, line);
    return 0;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* `expected` is like "a:1 b/c:20 ", in order. */
static void assert_lists(struct store *from, const char *folder, const char *expected)
{
    struct fs_names names = {0};
    SUCCEEDS(store_list(from, folder, note, &names, &err));
    if (names.count > 0)
        qsort(names.names, names.count, sizeof *names.names, compare_lines);
    struct buffer text = {0};
    for (size_t i = 0; i < names.count; i++)
        buffer_printf(&text, "%s ", names.names[i]);
    assert_slice_equal(buffer_slice(&text), expected);
    buffer_free(&text);
    fs_names_free(&names);
}

static int delete_visited(void *context, const char *key, uint64_t bytes, struct error *problem)
{
    (void)bytes;
    return store_delete(context, key, problem);
}

static int empty_store(void **state)
{
    (void)state;
    SUCCEEDS(store_list(store, "", delete_visited, store, &err));
    assert_lists(store, "", "");
    return 0;
}

TEST(an_object_is_kept_replaced_and_deleted)
{
    FAILS(try_get(store, "a/b"), ERROR_NOT_FOUND);
    SUCCEEDS(put(store, "a/b", "the first"));
    assert_holds(store, "a/b", "the first");
    SUCCEEDS(put(store, "a/b", "next"));
    SUCCEEDS(store_prepare(store, &err));
    assert_holds(store, "a/b", "next");
    assert_lists(store, "", "a/b:4 ");
    SUCCEEDS(store_delete(store, "a/b", &err));
    SUCCEEDS(store_delete(store, "a/b", &err));
    FAILS(try_get(store, "a/b"), ERROR_NOT_FOUND);
    assert_contains(err.message, "a/b");
}

TEST(a_folder_is_no_object_and_an_object_no_folder)
{
    SUCCEEDS(put(store, "a/b", "1"));
    FAILS(try_get(store, "a"), ERROR_NOT_FOUND);
    FAILS(try_get(store, "a/b/c"), ERROR_NOT_FOUND);
    SUCCEEDS(store_delete(store, "a", &err));
    SUCCEEDS(store_delete(store, "a/b/c", &err));
    assert_lists(store, "a/b/", "");
    assert_holds(store, "a/b", "1");
}

TEST(odd_keys_come_back_as_they_went)
{
    static const char *const levels[] = {
        "a b",    "day=2026-01-01", "1+1",     "100%",
        "%41%2F", "why?x=1&y",      "#1",      "Zürich 東京 🌧",
        "<&>'",   "\"quoted\"",     "~*;",     " spaced ",
        "...",    "x.tmp",          "a:b@c,$", "back\\slash",
    };
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        const char *key = PATH_JOIN(levels[i], levels[i]);
        SUCCEEDS(put(store, key, "odd"));
        assert_holds(store, key, "odd");
        assert_lists(store, PATH_FORMAT("%s/", levels[i]), PATH_FORMAT("%s:3 ", key));
        SUCCEEDS(store_delete(store, key, &err));
        FAILS(try_get(store, key), ERROR_NOT_FOUND);
    }
}

TEST(what_is_no_key_is_refused)
{
    char long_key[1100] = {0};
    memset(long_key, 'k', sizeof long_key - 1);
    const char *keys[] = {"",     "/a",    "a/",        "a//b", ".",    "..",
                          "../a", "a/./b", "a/../../b", "a\nb", "\xff", long_key};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        FAILS(put(store, keys[i], "x"), ERROR_INVALID);
        FAILS(try_get(store, keys[i]), ERROR_INVALID);
        FAILS(store_delete(store, keys[i], &err), ERROR_INVALID);
    }
    FAILS(store_list(store, "a", note, NULL, &err), ERROR_INVALID);
    FAILS(store_list(store, "../", note, NULL, &err), ERROR_INVALID);
    FAILS(store_list(store, "/", note, NULL, &err), ERROR_INVALID);
}

TEST(an_object_may_be_empty)
{
    SUCCEEDS(store_put(store, "empty", &(struct store_upload){0}, &err));
    assert_holds(store, "empty", "");
    assert_lists(store, "", "empty:0 ");
    struct buffer got = {0};
    FAILS(store_get_range(store, "empty", 0, 1, &got, &err), ERROR_INVALID);
    buffer_free(&got);
}

TEST(a_large_object_goes_from_file_to_file)
{
    struct buffer content = {0};
    for (uint64_t seed = 1; content.length < 9 * MIB;)
        buffer_append(&content, &(uint64_t){random_next(&seed)}, sizeof seed - 1);
    struct file from;
    struct file to;
    SUCCEEDS(file_open(&from, fs_system(), PATH_JOIN(scratch, "from"), FS_REPLACE, &err));
    SUCCEEDS(file_open(&to, fs_system(), PATH_JOIN(scratch, "to"), FS_REPLACE, &err));
    SUCCEEDS(file_write(&from, buffer_slice(&content), 0, &err));
    SUCCEEDS(store_put(store, "large", &(struct store_upload){.file = &from}, &err));
    SUCCEEDS(store_get_file(store, "large", &to, &err));

    struct buffer got = {0};
    SUCCEEDS(fs_read_file(fs_system(), to.path, 10 * MIB, &got, &err));
    assert_true(slice_equal(buffer_slice(&got), buffer_slice(&content)));
    got.length = 0;
    SUCCEEDS(store_get_range(store, "large", 3 * MIB + 1, MIB, &got, &err));
    assert_true(slice_equal(buffer_slice(&got), (struct slice){content.data + 3 * MIB + 1, MIB}));
    FAILS(store_get(store, "large", 2 * MIB, &got, &err), ERROR_TOO_LARGE);
    assert_int_equal(got.length, MIB);

    SUCCEEDS(file_truncate(&from, STORE_OBJECT_MAX + 1, &err));
    FAILS(store_put(store, "large", &(struct store_upload){.file = &from}, &err), ERROR_TOO_LARGE);
    file_close(&from);
    file_close(&to);
    buffer_free(&got);
    buffer_free(&content);
}

TEST(ranges_are_appended_and_must_lie_within)
{
    SUCCEEDS(put(store, "digits", "0123456789"));
    struct buffer got = {0};
    SUCCEEDS(store_get_range(store, "digits", 0, 1, &got, &err));
    SUCCEEDS(store_get_range(store, "digits", 7, 3, &got, &err));
    SUCCEEDS(store_get_range(store, "digits", 4, 0, &got, &err));
    SUCCEEDS(store_get_range(store, "digits", 0, 10, &got, &err));
    FAILS(store_get_range(store, "digits", 7, 4, &got, &err), ERROR_INVALID);
    FAILS(store_get_range(store, "digits", 10, 1, &got, &err), ERROR_INVALID);
    FAILS(store_get_range(store, "digits", UINT64_MAX, 2, &got, &err), ERROR_INVALID);
    FAILS(store_get_range(store, "absent", 0, 1, &got, &err), ERROR_NOT_FOUND);
    FAILS(store_get(store, "digits", 9, &got, &err), ERROR_TOO_LARGE);
    assert_slice_equal(buffer_slice(&got), "07890123456789");
    buffer_free(&got);
}

static int refuse(void *context, const char *key, uint64_t bytes, struct error *problem)
{
    (void)key, (void)bytes;
    ++*(int *)context;
    return error_set(problem, ERROR_CONFLICT, "enough");
}

TEST(a_listing_keeps_to_its_folder)
{
    static const char *const keys[] = {"a/1", "a/b/c/2", "a-b/3", "ab/4", "b"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        SUCCEEDS(put(store, keys[i], keys[i]));
    assert_lists(store, "", "a-b/3:5 a/1:3 a/b/c/2:7 ab/4:4 b:1 ");
    assert_lists(store, "a/", "a/1:3 a/b/c/2:7 ");
    assert_lists(store, "a/b/", "a/b/c/2:7 ");
    assert_lists(store, "c/", "");
    int visits = 0;
    FAILS(store_list(store, "", refuse, &visits, &err), ERROR_CONFLICT);
    assert_string_equal(err.message, "enough");
    assert_int_equal(visits, 1);
}

struct worker {
    pthread_t thread;
    int number, result;
    struct error err;
};

static void run_workers(void *(*run)(void *))
{
    struct worker workers[WORKERS] = {0};
    for (int i = 0; i < WORKERS; i++) {
        workers[i].number = i;
        workers[i].thread = thread_start("worker", run, &workers[i]);
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < WORKERS; i++)
        CHECK(workers[i].result == 0, "%s", workers[i].err.message);
}

static void *put_many(void *context)
{
    struct worker *worker = context;
    for (int i = worker->number; i < MANY && worker->result == 0; i += WORKERS)
        worker->result = store_put(store, PATH_FORMAT("many/é +&=%04d", i),
                                   &(struct store_upload){0}, &worker->err);
    return NULL;
}

/* Emptying the store afterwards shows that a listing may delete as it goes. */
TEST(a_listing_goes_beyond_one_page)
{
    run_workers(put_many);
    struct buffer expected = {0};
    for (int i = 0; i < MANY; i++)
        buffer_printf(&expected, "many/é +&=%04d:0 ", i);
    assert_lists(store, "many/", buffer_text(&expected));
    buffer_free(&expected);
}

static void *come_and_go(void *context)
{
    struct worker *worker = context;
    const char *key = PATH_FORMAT("shared/deep/folder/%d", worker->number);
    struct buffer got = {0};
    for (int i = 0; i < 25 && worker->result == 0; i++)
        if (store_put(store, key, &(struct store_upload){.bytes = SLICE("x")}, &worker->err) < 0 ||
            store_get(store, key, 1, &got, &worker->err) < 0 ||
            store_delete(store, key, &worker->err) < 0)
            worker->result = -1;
    buffer_free(&got);
    return NULL;
}

TEST(threads_share_a_folder_that_comes_and_goes)
{
    run_workers(come_and_go);
    assert_lists(store, "", "");
}

TEST(no_label_stands_in_the_way_of_its_object)
{
    char long_text[5000] = {0};
    memset(long_text, 'x', sizeof long_text - 1);
    struct store_label labels[400] = {
        {"min-a", SLICE(" two  spaces ")},
        {"min-a-b", SLICE("line\r\nbreak: \0\xff")},
        {"min-A", SLICE("=?UTF-8?B?")},
        {"min-a", SLICE("again")},
        {"min-温度: °C\n", SLICE("東京")},
        {"", SLICE("nameless")},
        {"empty", SLICE("")},
        {long_text, SLICE("1")},
        {"long", slice_of(long_text)},
    };
    char names[COUNT_OF(labels)][16];
    for (size_t length = 1; length <= 256; length *= 16) {
        for (size_t i = 9; i < COUNT_OF(labels); i++) {
            snprintf(names[i], sizeof names[i], "n%zu", i);
            labels[i] = (struct store_label){names[i], {long_text, length}};
        }
        struct store_upload upload = {NULL, SLICE("body"), labels, COUNT_OF(labels)};
        SUCCEEDS(store_put(store, "labelled", &upload, &err));
        assert_holds(store, "labelled", "body");
    }
}

TEST(siblings_are_apart_and_can_be_retired)
{
    static const char *const suffixes[] = {
        "a_b",
        "a__b",
        "a_",
        "s3alias",
        "a23456789_123456789_123456789_123456789_123456789_123456789_12a",
        "a23456789_123456789_123456789_123456789_123456789_123456789_12b",
    };
    struct store *siblings[COUNT_OF(suffixes)];
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        struct store *sibling = siblings[i] = store_open_sibling(store, suffixes[i]);
        assert_lists(sibling, "", "");
        FAILS(try_get(sibling, "name"), ERROR_NOT_FOUND);
        FAILS(put(sibling, "name", "early"), ERROR_NOT_FOUND);
        SUCCEEDS(store_delete(sibling, "name", &err));
        SUCCEEDS(store_prepare(sibling, &err));
        SUCCEEDS(put(sibling, "name", suffixes[i]));
    }
    assert_lists(store, "", "");
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        SUCCEEDS(store_retire(siblings[i], &err));
        struct store *by_url = open_store(store_url(siblings[i]));
        assert_holds(by_url, "name", suffixes[i]);
        store_close(by_url);
        SUCCEEDS(store_delete(siblings[i], "name", &err));
        SUCCEEDS(store_retire(siblings[i], &err));
        SUCCEEDS(store_retire(siblings[i], &err));
        FAILS(put(siblings[i], "name", "late"), ERROR_NOT_FOUND);
        store_close(siblings[i]);
    }
}

TEST(cancelling_fails_all_later_requests_and_those_of_siblings)
{
    SUCCEEDS(put(store, "kept", "1"));
    struct store *other = open_store(url);
    struct store *both[] = {store_open_sibling(other, "x"), other};
    store_cancel(other);
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        FAILS(store_prepare(both[i], &err), ERROR_BUSY);
        FAILS(put(both[i], "kept", "2"), ERROR_BUSY);
        FAILS(try_get(both[i], "kept"), ERROR_BUSY);
        FAILS(store_delete(both[i], "kept", &err), ERROR_BUSY);
        FAILS(store_list(both[i], "", note, NULL, &err), ERROR_BUSY);
        FAILS(store_retire(both[i], &err), ERROR_BUSY);
        store_close(both[i]);
    }
    assert_holds(store, "kept", "1");
}

static int set_up(void **state)
{
    (void)state;
    scratch = scratch_make();
    const char *given = getenv("STORE_URL");
    url = given ? memory_copy_text(given) : memory_printf("file://%s/store", scratch);
    store = open_store(url);
    SUCCEEDS(store_prepare(store, &err));
    assert_lists(store, "", "");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    SUCCEEDS(store_retire(store, &err));
    store_close(store);
    free(url);
    scratch_remove(scratch);
    return 0;
}

#define CASE(name) cmocka_unit_test_teardown(name, empty_store)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_object_is_kept_replaced_and_deleted),
        CASE(a_folder_is_no_object_and_an_object_no_folder),
        CASE(odd_keys_come_back_as_they_went),
        CASE(what_is_no_key_is_refused),
        CASE(an_object_may_be_empty),
        CASE(a_large_object_goes_from_file_to_file),
        CASE(ranges_are_appended_and_must_lie_within),
        CASE(a_listing_keeps_to_its_folder),
        CASE(a_listing_goes_beyond_one_page),
        CASE(threads_share_a_folder_that_comes_and_goes),
        CASE(no_label_stands_in_the_way_of_its_object),
        CASE(siblings_are_apart_and_can_be_retired),
        CASE(cancelling_fails_all_later_requests_and_those_of_siblings),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
