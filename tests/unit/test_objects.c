/* Objects while the disk fails, fills, or loses power. */
#include "base/clock.h"
#include "lake/mirror/layout.h"
#include "objects/content.h"
#include "objects/internal.h"
#include "support/memory_fs.h"
#include "support/unit.h"
#include "support/world.h"

/* Far larger than a record, so that the room in use tells how many are kept. */
#define CONTENT_BYTES (4 * KIB)

struct bench {
    struct world world;
    struct fs *fs; /* of both the hub and the store */
    struct store *store;
    struct objects *objects;
    uint64_t bucket;
};

static void open_objects(struct bench *bench)
{
    struct error err;
    struct objects_options options = {bench->fs, bench->world.directory, bench->world.catalog,
                                      bench->store, 1};
    CHECK(bench->objects = objects_open(&options, &err), "%s", err.message);
}

static void set_up(struct bench *bench, bool has_store)
{
    struct error err;
    *bench = (struct bench){.fs = memory_fs_new()};
    world_make(&bench->world);
    bench->bucket = world_put(&bench->world, &bucket_kind, "b", 1, "quota: 1GB");
    if (has_store) {
        bench->store = store_open_directory(bench->fs, "/store");
        struct store_upload deed = {.bytes = SLICE("{\"hub\":\"1\"}")};
        SUCCEEDS(store_put(bench->store, LAYOUT_DEED, &deed, &err));
    }
    open_objects(bench);
}

static void tear_down(struct bench *bench)
{
    objects_close(bench->objects);
    store_close(bench->store);
    memory_fs_free(bench->fs);
    world_remove(&bench->world);
}

static int allow(void *context, const struct object *present, struct error *err)
{
    (void)context;
    (void)present;
    (void)err;
    return 0;
}

/* Fills the object with one letter, or with none deletes it. */
static int change(struct bench *bench, char letter, struct error *err)
{
    struct object_guard guard = {allow, NULL};
    if (!letter)
        return objects_delete(bench->objects, bench->bucket, "k", guard, err);
    struct object_content *content = object_content_new(bench->objects, bench->bucket, "k", err);
    if (!content)
        return -1;
    char bytes[CONTENT_BYTES];
    memset(bytes, letter, sizeof bytes);
    content->object.media_type = memory_copy_text("text/plain");
    int result = object_content_append(content, (struct slice){bytes, sizeof bytes}, err) < 0
                     ? -1
                     : objects_put(bench->objects, &content->object, &content->file, guard, err);
    object_content_free(content);
    return result;
}

static char letter_of(struct bench *bench)
{
    struct error err;
    struct object_content *content = object_content_open(bench->objects, bench->bucket, "k", &err);
    if (!content) {
        CHECK(err.code == ERROR_NOT_FOUND, "%s", err.message);
        return 0;
    }
    struct slice bytes = {0};
    SUCCEEDS(object_content_read(content, 0, CONTENT_BYTES, &bytes, &err));
    CHECK(bytes.length == CONTENT_BYTES && !memcmp(bytes.data, bytes.data + 1, CONTENT_BYTES - 1),
          "the content is torn");
    char letter = bytes.data[0];
    object_content_free(content);
    return letter;
}

static void await_settling(struct bench *bench)
{
    struct error err;
    objects_start(bench->objects);
    int64_t deadline = clock_steady() + MINUTE;
    for (int left = 1; left > 0; clock_sleep(MILLISECOND)) {
        struct doubt doubt = {0};
        SUCCEEDS(left = object_journal_next(bench->objects->journal, &doubt, &err));
        doubt_free(&doubt);
        CHECK(clock_steady() < deadline, "the journal was not settled");
    }
}

static bool has_record(struct bench *bench)
{
    struct error err;
    struct object object = {0};
    assert_int_equal(object_index_get(bench->objects->index, bench->bucket, "k", &object, &err), 1);
    const char *path = PATH_FORMAT("/store/_objects%s.json", strchr(object.blob, '/'));
    object_free(&object);
    return fs_exists(bench->fs, path, &err) > 0;
}

/* Returns whether the change got as far as that call. */
static bool try_dying_at(long call, bool has_store, char letter)
{
    struct error err;
    struct bench bench;
    set_up(&bench, has_store);
    SUCCEEDS(change(&bench, 'a', &err));
    memory_fs_set_faults(bench.fs, (struct memory_faults){.dies_at = call});
    bool is_acknowledged = change(&bench, letter, &err) >= 0;
    bool has_died = memory_fs_calls(bench.fs) >= call;
    objects_close(bench.objects);
    memory_fs_lose_power(bench.fs, &(uint64_t){(uint64_t)call});
    if (has_store)
        SUCCEEDS(store_prepare(bench.store, &err));
    open_objects(&bench);
    await_settling(&bench);
    char found = letter_of(&bench);
    assert_int_equal(found, is_acknowledged ? letter : 'a');
    assert_true(!has_store || !found || has_record(&bench));
    /* The store's own partial files are removed by the next process, and not by this one. */
    struct fs_names names;
    SUCCEEDS(fs_list(bench.fs, "/store", &names, &err));
    for (size_t i = 0; i < names.count; i++)
        if (names.names[i][0] == '.')
            SUCCEEDS(fs_remove(bench.fs, PATH_JOIN("/store", names.names[i]), &err));
    fs_names_free(&names);
    assert_int_equal(memory_fs_used(bench.fs) / CONTENT_BYTES, found != 0);
    tear_down(&bench);
    return has_died;
}

TEST(a_power_cut_at_any_call_leaves_what_was_acknowledged_and_no_orphan)
{
    for (int way = 0; way < 4; way++) {
        long call = 1;
        while (try_dying_at(call, way & 1, way & 2 ? 'b' : 0))
            call++;
        assert_true(call > 2);
    }
}

TEST(objects_leave_room_for_the_log)
{
    struct error err;
    struct bench bench;
    set_up(&bench, false);
    size_t capacity = OBJECTS_SPARE_BYTES + 2 * CONTENT_BYTES;
    memory_fs_set_faults(bench.fs, (struct memory_faults){.capacity = capacity});
    SUCCEEDS(change(&bench, 'a', &err));
    memory_fs_set_faults(bench.fs, (struct memory_faults){.capacity = capacity - 1});
    assert_int_equal(change(&bench, 'b', &err), -1);
    assert_int_equal(err.code, ERROR_FULL);
    assert_int_equal(letter_of(&bench), 'a');
    memory_fs_set_faults(bench.fs, (struct memory_faults){.capacity = capacity});
    SUCCEEDS(change(&bench, 'b', &err));
    tear_down(&bench);
}

TEST(a_journal_without_its_index_removes_nothing)
{
    struct error err;
    struct bench bench;
    set_up(&bench, true);
    SUCCEEDS(change(&bench, 'a', &err));
    memory_fs_set_faults(bench.fs, (struct memory_faults){.dies_at = 1});
    assert_int_equal(change(&bench, 0, &err), -1);
    memory_fs_set_faults(bench.fs, (struct memory_faults){0});
    size_t used = memory_fs_used(bench.fs);
    objects_close(bench.objects);
    SUCCEEDS(fs_remove(fs_system(), PATH_JOIN(bench.world.directory, "objects.db"), &err));
    open_objects(&bench);
    await_settling(&bench);
    assert_int_equal(memory_fs_used(bench.fs), used);
    tear_down(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_power_cut_at_any_call_leaves_what_was_acknowledged_and_no_orphan),
        cmocka_unit_test(objects_leave_room_for_the_log),
        cmocka_unit_test(a_journal_without_its_index_removes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
