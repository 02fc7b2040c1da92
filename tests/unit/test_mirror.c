/* After every request, whatever fails, the store holds a whole table that a hub can be rebuilt
 * from. The mirror has its thread, so a seed fixes what the hub does, but not where each fault
 * falls. */
#include "api/resources.h"
#include "catalog/keys.h"
#include "lake/erase/erase.h"
#include "lake/mirror/layout.h"
#include "lake/mirror/manifest.h"
#include "lake/mirror/tenancy.h"
#include "lake/upkeep/upkeep.h"
#include "support/memory_store.h"
#include "support/rig.h"

#include <inttypes.h>

#define LOG_FOLDER "t/" DELTA_LOG_DIRECTORY "/"
#define COMMIT_KEY(version) PATH_FORMAT(LOG_FOLDER "%020" PRId64 ".json", version)
#define CHECKPOINT_KEY(version) PATH_FORMAT(LOG_FOLDER "%020" PRId64 ".checkpoint.parquet", version)

static struct {
    uint64_t seed;
    int64_t now;
    struct store *store;
    size_t shipped; /* readings for which lake_ship has succeeded */
    atomic_bool holds_puts, is_holding, fails_fetches;

    struct shelving shelving; /* its lock is over the rest */
    uint64_t fault_seed;
    uint32_t fault_percent;
    int64_t versions, sound_from; /* of the Delta log; earlier ones may lack files */
    struct map in_log;            /* the keys of its last version's files */
    int changes_until_copy;
    struct shelving copy;
    size_t shipped_at_copy;
    bool has_had_base;
    struct error flaw; /* the first */
} test;

/* The store's side. */

static struct verdict judge(enum request_kind kind, const char *key)
{
    while (kind == REQUEST_PUT && test.holds_puts) {
        test.is_holding = true;
        clock_sleep(MILLISECOND);
    }
    struct verdict verdict = {0};
    pthread_mutex_lock(&test.shelving.lock);
    bool is_fetch = kind == REQUEST_GET && strstr(key, ".parquet");
    if (is_fetch ? test.fails_fetches : random_below(&test.fault_seed, 100) < test.fault_percent)
        verdict = (struct verdict){random_below(&test.fault_seed, 2) ? ERROR_BUSY : ERROR_IO,
                                   random_below(&test.fault_seed, 2)};
    pthread_mutex_unlock(&test.shelving.lock);
    return verdict;
}

static bool require(const char *key, const char *by)
{
    bool is_there = shelving_find(&test.shelving, key);
    if (!is_there && !test.flaw.code)
        error_format(&test.flaw, ERROR_IO, "%s needs %s", by, key);
    return is_there;
}

static json_t *read_lines(const char *key)
{
    json_t *lines = json_array();
    struct slice text = buffer_slice(shelving_find(&test.shelving, key));
    for (struct slice line; slice_split(&text, '\n', &line) && line.length > 0;)
        json_array_append_new(lines, json_loadb(line.data, line.length, 0, NULL));
    return lines;
}

/* The head's lines come before its base's, so that what has been removed is known. */
static void check_head(const char *key)
{
    struct table_address address;
    layout_read_label(key, &address);
    json_t *lines = read_lines(key);
    const char *base = keys_get_text(json_array_get(lines, 0), "base");
    if (base && require(LAYOUT_PART(&address, base), "the head")) {
        json_t *more = read_lines(LAYOUT_PART(&address, base));
        json_array_extend(lines, more);
        json_decref(more);
        test.has_had_base = true;
    }
    struct map removed = {0};
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        const char *name = keys_get_text(line, "file");
        enum tier tier = (enum tier)json_integer_value(keys_get(line, "tier"));
        if (keys_get(line, "removed"))
            map_add(&removed, slice_of(keys_get_text(line, "removed")), 1);
        if (name && !map_find(&removed, slice_of(name)))
            require(PATH_JOIN(layout_folder(&address, tier), name), "the head");
    }
    map_clear(&removed);
    json_decref(lines);
}

static void follow_commit(const char *key)
{
    json_t *actions = read_lines(key);
    for (size_t i = 0; i < json_array_size(actions); i++) {
        const char *added = keys_get_text(keys_get(json_array_get(actions, i), "add"), "path");
        const char *gone = keys_get_text(keys_get(json_array_get(actions, i), "remove"), "path");
        if (added)
            map_add(&test.in_log, slice_of(PATH_JOIN("t", added)), 1);
        if (gone)
            map_remove(&test.in_log, map_find(&test.in_log, slice_of(PATH_JOIN("t", gone))));
    }
    json_decref(actions);
    test.versions++;
}

/* As another engine reads it: from the checkpoint that the pointer names, or else from the start.
 */
static void check_log(void)
{
    int64_t first = 0;
    if (shelving_find(&test.shelving, LOG_FOLDER DELTA_POINTER)) {
        json_t *pointer = read_lines(LOG_FOLDER DELTA_POINTER);
        first = json_integer_value(keys_get(json_array_get(pointer, 0), "version"));
        require(CHECKPOINT_KEY(first), "the pointer");
        json_decref(pointer);
    }
    if (first < test.versions)
        require(COMMIT_KEY(first), "the log");
    for (void *file = map_first(&test.in_log); test.versions >= test.sound_from && file;
         file = map_next(file))
        require(map_key(file).data, "the log");
}

static void check_store(enum request_kind kind, const char *key)
{
    int64_t version = -1;
    bool is_commit = layout_read_log_name(strrchr(key, '/') + 1, &version) == LOG_PART_COMMIT;
    if (kind == REQUEST_PUT && is_commit && version >= test.versions &&
        require(COMMIT_KEY(test.versions), key))
        follow_commit(key);
    bool has_head = false;
    for (void *each = map_first(&test.shelving.objects); each; each = map_next(each)) {
        if (*map_key(each).data == '_' && strstr(map_key(each).data, LAYOUT_HEAD)) {
            check_head(map_key(each).data);
            has_head = true;
        }
    }
    /* A table without one is new, or is being cleared away. */
    if (has_head) {
        check_log();
    } else {
        map_clear(&test.in_log);
        test.versions = 0;
    }
    if (--test.changes_until_copy == 0)
        shelving_copy(&test.copy, &test.shelving);
}

/* The hub's side. */

static struct lake_options options_for(const struct world *world, struct store *store)
{
    return (struct lake_options){&rig.fs,        world->database, world->directory,  HOUR,
                                 .store = store, world->catalog,  .cache_bytes = KIB};
}

static void open_lake(void)
{
    struct error err;
    test.store = memory_store_open(&test.shelving, PATH_JOIN(rig.world.directory, "absent"));
    struct lake_options options = options_for(&rig.world, test.store);
    SUCCEEDS(tenancy_settle(&options, &err));
    rig.lake = lake_open(&options, &err);
    CHECK(rig.lake, "%s", err.message);
    rig_define();
    pthread_mutex_lock(&test.shelving.lock);
    test.sound_from = rig.table->versions;
    pthread_mutex_unlock(&test.shelving.lock);
    mirror_start(rig.lake->mirror);
}

static void close_lake(void)
{
    mirror_stop(rig.lake->mirror);
    lake_close(rig.lake);
    rig.lake = NULL;
    store_close(test.store);
}

static int skip_sync(struct fs *fs, int handle)
{
    (void)fs, (void)handle;
    return 0;
}

static int skip_directory_sync(struct fs *fs, const char *path)
{
    (void)fs, (void)path;
    return 0;
}

static int set_up(void **state)
{
    rig_set_up(state);
    rig.operations.sync = skip_sync;
    rig.operations.sync_directory = skip_directory_sync;
    memset(&test, 0, sizeof test);
    test.now = START;
    test.shelving = (struct shelving){PTHREAD_MUTEX_INITIALIZER, .judge = judge, check_store};
    test.copy = (struct shelving){.lock = PTHREAD_MUTEX_INITIALIZER};
    lake_close(rig.lake);
    open_lake();
    return 0;
}

static int tear_down(void **state)
{
    test.holds_puts = false;
    close_lake();
    shelving_clear(&test.shelving);
    shelving_clear(&test.copy);
    map_clear(&test.in_log);
    return rig_tear_down(state);
}

static void set_faults(uint32_t percent)
{
    pthread_mutex_lock(&test.shelving.lock);
    test.fault_percent = percent;
    pthread_mutex_unlock(&test.shelving.lock);
}

static void check_no_flaw(void)
{
    pthread_mutex_lock(&test.shelving.lock);
    struct error flaw = test.flaw;
    pthread_mutex_unlock(&test.shelving.lock);
    CHECK(!flaw.code, "%s", flaw.message);
}

static void add_file(void)
{
    rig_append_random(&test.seed, test.now += HOUR);
    rig_flush();
}

static void ship(void)
{
    struct error err;
    set_faults(0);
    SUCCEEDS(lake_ship(rig.lake, &err));
    test.shipped = rig.count;
    check_no_flaw();
}

static size_t count_unerased(void)
{
    size_t count = 0;
    for (size_t i = 0; i < rig.count; i++)
        count += !rig.readings[i].is_erased;
    return count;
}

static void erase_from_model(void)
{
    for (size_t i = 0; i < rig.count; i++)
        rig.readings[i].is_erased |= rig.readings[i].device == 0;
}

/* With the rebuilt lake in the rig. It has the readings up to some flush, and can go on. */
static void check_rebuilt(bool may_be_erased)
{
    struct error err;
    struct lake_snapshot table;
    assert_true(lake_snapshot(rig.lake, "t", 1, &table));
    rig.count = MAX(rig.table->stored_end, 1) - 1;
    if (may_be_erased && lake_snapshot_rows(&table) != count_unerased())
        erase_from_model();
    lake_snapshot_free(&table);
    assert_in_range(rig.count, test.shipped_at_copy, READINGS_MAX);
    rig_check_replay();
    rig_check_rollup(TIER_HOUR);
    mirror_start(rig.lake->mirror);
    SUCCEEDS(lake_ship(rig.lake, &err));
    rig_append_random(&(uint64_t){1}, test.now);
    rig_flush();
    SUCCEEDS(lake_ship(rig.lake, &err));
    mirror_stop(rig.lake->mirror);
    for (int64_t version = rig.table->versions, count = 0; version-- > 0 && count < 20; count++)
        assert_non_null(shelving_find(&test.copy, COMMIT_KEY(version)));
}

static void rebuild_from_copy(bool may_be_erased)
{
    static struct rig original;
    struct error err;
    struct world world = {scratch_make(), database_open(":memory:", &err), NULL};
    struct store *store = memory_store_open(&test.copy, PATH_JOIN(world.directory, "absent"));
    struct lake_options options = options_for(&world, store);
    CHECK(tenancy_settle(&options, &err) == 1, "%s", err.message);
    options.catalog = world.catalog = catalog_open(world.database, resource_kinds, &err);
    original = rig;
    rig.workshop = (struct workshop){.reader.directory = world.directory};
    rig.lake = lake_open(&options, &err);
    CHECK(rig.lake, "%s", err.message);
    rig_define();
    check_rebuilt(may_be_erased);
    workshop_close(&rig.workshop);
    lake_close(rig.lake);
    memcpy(rig.readings, original.readings, sizeof rig.readings);
    rig.workshop = original.workshop;
    rig.lake = original.lake;
    rig.table = original.table;
    rig.count = original.count;
    store_close(store);
    world_remove(&world);
    shelving_clear(&test.copy);
}

static void order_copy(int changes)
{
    pthread_mutex_lock(&test.shelving.lock);
    test.changes_until_copy = changes;
    test.shipped_at_copy = test.shipped;
    pthread_mutex_unlock(&test.shelving.lock);
}

/* Returns whether there was one. */
static bool check_copy(bool may_be_erased)
{
    pthread_mutex_lock(&test.shelving.lock);
    bool has_copy = map_count(&test.copy.objects) > 0;
    pthread_mutex_unlock(&test.shelving.lock);
    if (has_copy)
        rebuild_from_copy(may_be_erased);
    return has_copy;
}

static void check_nothing_else_stored(const char *when)
{
    struct map listed = {0};
    struct manifest *manifest = manifest_of(rig.table);
    manifest_name_files(manifest, &listed);
    manifest_free(manifest);
    size_t bases = 0;
    for (void *each = map_first(&test.shelving.objects); each; each = map_next(each)) {
        const char *name = strrchr(map_key(each).data, '/') + 1;
        CHECK(!folder_is_file_name(name) || map_find(&listed, slice_of(name)), "%s remains %s",
              name, when);
        bases += slice_starts_with(slice_of(name), SLICE("base-"));
    }
    map_clear(&listed);
    assert_in_range(bases, 0, 1);
}

static void do_nothing(void *context)
{
    (void)context;
}

/* The name of the device is in bounds and statistics, with or without an escape. */
static void erase_device(void)
{
    struct error err;
    struct grants_draft draft = {0};
    grants_draft_add(&draft, SLICE("a"), (struct grant){INT64_MIN, .until = NEVER});
    struct grants *grants = grants_make(&draft);
    struct lake_erasure erasure = {
        "t", 1, .patience = MINUTE, grants, .pause_feeder = do_nothing, do_nothing};
    for (uint32_t percent = 8;
         set_faults(percent), lake_erase(rig.lake, &erasure, &(struct lake_erased){0}, &err) < 0;
         percent /= 2)
        CHECK(percent > 0, "%s", err.message);
    grants_release(grants);
    pthread_mutex_lock(&test.shelving.lock);
    bool has_trace = false;
    for (struct buffer *each = map_first(&test.shelving.objects); each; each = map_next(each))
        has_trace |= !strstr(map_key(each).data, ".parquet") &&
                     (strstr(buffer_text(each), "\"a\"") || strstr(buffer_text(each), "\"a\\\""));
    test.changes_until_copy = 0;
    pthread_mutex_unlock(&test.shelving.lock);
    assert_false(has_trace);
    check_nothing_else_stored("after an erasure");
    check_copy(true);
    erase_from_model();
    test.shipped = rig.count;
    order_copy(1 + (int)random_below(&test.seed, 30));
}

static void take_random_step(void)
{
    static const uint32_t fault_percents[] = {0, 5, 30, 100};
    uint32_t choice = random_below(&test.seed, 24);
    if (choice < 12) {
        add_file();
    } else if (choice < 15) {
        set_faults(fault_percents[random_below(&test.seed, COUNT_OF(fault_percents))]);
    } else if (choice < 18) {
        assert_int_equal(rig_tend(test.now), 0);
    } else if (choice < 22) {
        test.shipped = lake_ship(rig.lake, &(struct error){0}) == 0 ? rig.count : test.shipped;
    } else if (choice < 23) {
        close_lake();
        open_lake();
    } else if (rig.count > 0) {
        erase_device();
    }
}

/* The second tending removes what the mirror held during the first. */
static void settle(void)
{
    ship();
    assert_int_equal(rig_tend(test.now), 0);
    ship();
    assert_int_equal(rig_tend(test.now), 0);
    add_file();
    ship();
}

TEST(the_store_is_whole_after_every_request)
{
    test.seed = test.fault_seed = 9;
    order_copy(1);
    int rebuilds = 0;
    for (int step = 0; step < 150; step++) {
        take_random_step();
        check_no_flaw();
        if (check_copy(false)) {
            rebuilds++;
            order_copy(1 + (int)random_below(&test.seed, 30));
        }
    }
    settle();
    check_nothing_else_stored("in the end");
    assert_true(rebuilds >= 3 && test.has_had_base);
    rig_check_replay();
    rig_check_summaries();
}

static bool is_never_wanted(void *context, uint64_t stream)
{
    (void)context, (void)stream;
    return false;
}

static void drop_table(void)
{
    struct error err;
    SUCCEEDS(lake_drop_unwanted(rig.lake, is_never_wanted, NULL, &err));
}

TEST(a_hub_can_be_rebuilt_at_each_step_of_a_tables_first_shipment)
{
    ship();
    for (int changes = 1; changes <= 8; changes++) {
        test.shipped = rig.count = 0;
        order_copy(changes);
        add_file();
        ship();
        assert_true(check_copy(false));
        drop_table();
        ship();
        rig_define();
    }
}

/* Commits that change nothing stand for a long life. */
static void pad_log(int count)
{
    struct error err;
    for (; count > 0; count--)
        SUCCEEDS(delta_overwrite(&rig.fs, PATH_JOIN(rig.world.directory, "t"),
                                 rig.table->versions++, "{\"commitInfo\":{}}\n", &err));
    add_file();
    assert_int_equal(rig_tend(test.now), 0);
}

TEST(a_log_is_trimmed_only_behind_a_checkpoint_that_the_store_has)
{
    add_file();
    ship();
    set_faults(100);
    pad_log(20);
    pad_log(1000);
    assert_int_equal(
        fs_exists(&rig.fs, PATH_JOIN(rig.world.directory, COMMIT_KEY(INT64_C(1))), NULL), 1);
    order_copy(500);
    ship();
    assert_true(check_copy(false));
    order_copy(40);
    set_faults(10);
    pad_log(20);
    for (int tries = 0; tries < 20; tries++)
        lake_ship(rig.lake, &(struct error){0});
    ship();
    assert_null(shelving_find(&test.shelving, COMMIT_KEY(INT64_C(1))));
    assert_true(check_copy(false));
    order_copy(1);
    add_file();
    ship();
    assert_true(check_copy(false));
}

TEST(a_table_that_is_dropped_in_mid_shipment_takes_nothing_of_a_namesakes)
{
    ship();
    struct error err;
    struct schema *schema = schema_retain(rig.table->schema);
    rig.table = lake_table_define(rig.lake, "t", WORLD_ESTATE_ID, schema, &rig.rules, &err);
    schema_release(schema);
    test.holds_puts = true;
    add_file();
    while (!test.is_holding)
        clock_sleep(MILLISECOND);
    rig_define();
    rig.count = 0;
    add_file();
    test.holds_puts = false;
    ship();
    check_nothing_else_stored("of the namesake");
    rig_check_replay();
}

TEST(readings_do_not_expire_unsummarised_while_the_store_is_down)
{
    for (int i = 0; i < 3; i++)
        add_file();
    ship();
    rig.rules.zone = "Asia/Tokyo";
    rig.rules.keep[TIER_RAW] = HOUR;
    rig_define();
    test.fails_fetches = true;
    assert_int_equal(rig_tend(test.now + 30 * DAY), -1);
    assert_int_equal(rig.table->tiers[TIER_RAW].count, 3);
    test.fails_fetches = false;
    assert_int_equal(rig_tend(test.now + 30 * DAY), 0);
    assert_int_equal(rig.table->tiers[TIER_RAW].count, 0);
    rig_check_rollup(TIER_DAY);
}

TEST(a_file_that_is_replaced_before_the_survey_stays_for_its_reader)
{
    struct error err;
    struct lake_snapshot table;
    add_file();
    ship();
    close_lake();
    set_faults(100);
    rig.rules.keep[TIER_RAW] = HOUR;
    open_lake();
    assert_true(lake_snapshot(rig.lake, "t", 1, &table));
    assert_int_equal(rig_tend(test.now + 30 * DAY), 0);
    assert_int_equal(rig.table->tiers[TIER_RAW].count, 0);
    ship();
    struct lake_cursor cursor;
    SUCCEEDS(lake_cursor_open(&cursor, &rig.workshop.reader, &table, &(struct readback){0}, &err));
    lake_cursor_close(&cursor);
    lake_snapshot_free(&table);
}

#define IN_A_STORE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_STORE(the_store_is_whole_after_every_request),
        IN_A_STORE(a_hub_can_be_rebuilt_at_each_step_of_a_tables_first_shipment),
        IN_A_STORE(a_log_is_trimmed_only_behind_a_checkpoint_that_the_store_has),
        IN_A_STORE(a_table_that_is_dropped_in_mid_shipment_takes_nothing_of_a_namesakes),
        IN_A_STORE(readings_do_not_expire_unsummarised_while_the_store_is_down),
        IN_A_STORE(a_file_that_is_replaced_before_the_survey_stays_for_its_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
