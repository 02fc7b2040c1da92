/* Random views of files that are large enough to skim, against a sight that has no stash. */
#include "base/clock.h"
#include "base/report.h"
#include "lake/internal.h"
#include "lake/sight/shuffle.h"
#include "lake/sight/skim.h"
#include "support/unit.h"
#include "support/world.h"

#define START (INT64_C(1743120000) * SECOND)
#define DEVICES 300
#define STEP (10 * MINUTE)
#define STEPS 64
#define ROUNDS 60
#define LONG_FILES 3
#define LONG_FILE_ROWS 250000 /* which is three row groups */

enum {
    LEVEL = READING_FIRST_FIELD,
    MODE,
    COLUMNS,
};

static struct {
    struct world world;
    struct lake *lake;
    struct lake_reader reader;
    struct stash stash;
} hub;

static struct slice name_of(uint32_t device, char room[8])
{
    return (struct slice){room, (size_t)snprintf(room, 8, "d%u", device % DEVICES)};
}

/* The first device has more readings than a piece holds. */
static void add_step(uint64_t *seed, int64_t time, log_position *position, struct batch *batch)
{
    for (uint32_t i = 0; i < DEVICES + 150; i++) {
        batch_open_row(batch);
        batch_set_integer(batch, READING_TS, i < DEVICES ? time : time + i);
        batch_set_text(batch, READING_DEVICE, name_of(i < DEVICES ? i : 0, (char[8]){0}));
        batch_set_integer(batch, READING_RECEIVED, time);
        batch_set_integer(batch, READING_POSITION, (int64_t)(*position)++);
        if (random_below(seed, 9) > 0)
            batch_set_integer(batch, LEVEL, random_below(seed, 1000));
        if (random_below(seed, 9) > 0)
            batch_set_text(batch, MODE, random_below(seed, 4) ? SLICE("eco") : SLICE("off"));
        batch_keep_row(batch);
    }
}

/* Two large files, a small one, a large one, and a tail. */
static void fill(struct lake_table *table)
{
    struct error err;
    uint64_t seed = 1;
    log_position position = 1;
    for (int step = 1; step <= STEPS; step++) {
        struct batch batch = {0};
        add_step(&seed, START + step * STEP, &position, &batch);
        lake_append(table, &batch, position - batch.rows, position);
        lake_advance(hub.lake, position);
        batch_free(&batch);
        if (step == 20 || step == 40 || step == 42 || step == 62)
            SUCCEEDS(lake_flush(hub.lake, &err));
    }
}

static int open_hub(void **state __attribute__((unused)))
{
    struct error err;
    report_set_threshold(REPORT_NOTHING);
    world_make(&hub.world);
    hub.reader.directory = hub.world.directory;
    SUCCEEDS(duck_open(&hub.reader.duck, (struct duck_options){4, 256 * MIB}, &err));
    pthread_mutex_init(&hub.stash.lock, NULL);
    hub.lake = lake_open(&(struct lake_options){fs_system(), hub.world.database,
                                                hub.world.directory, .flush_interval = HOUR},
                         &err);
    CHECK(hub.lake, "%s", err.message);
    struct schema *schema = schema_for_readings();
    schema_add(schema, "level", COLUMN_INT, "level");
    schema_add(schema, "mode", COLUMN_TEXT, "mode");
    struct lake_table *table =
        lake_table_define(hub.lake, "t", 1, schema, &(struct table_rules){0}, &err);
    CHECK(table, "%s", err.message);
    schema_release(schema);
    fill(table);
    return 0;
}

static int close_hub(void **state __attribute__((unused)))
{
    stash_free(&hub.stash);
    lake_reader_close(&hub.reader);
    lake_close(hub.lake);
    world_remove(&hub.world);
    return 0;
}

/* On a reading, or just after one. */
static int64_t random_time(uint64_t *seed)
{
    return START + random_below(seed, STEPS) * STEP + random_below(seed, 2);
}

/* One in `moving` of the devices changes tenant, at a time that `edges` picks. */
static struct grants *draw_grants(uint64_t edges, uint32_t moving, uint64_t *seed)
{
    struct grants_draft draft = {0};
    for (uint32_t device = 0; device < DEVICES; device++) {
        int64_t move = random_time(&edges);
        struct grant tenancies[] = {{move, NEVER, random_below(seed, 4)},
                                    {INT64_MIN, move, random_below(seed, 4)}};
        bool moves = random_below(&edges, moving) == 0;
        tenancies[0].from = moves ? move : INT64_MIN;
        for (size_t i = 0; i <= moves; i++)
            if (random_below(seed, 5) > 0)
                grants_draft_add(&draft, name_of(device, (char[8]){0}), tenancies[i]);
    }
    return grants_make(&draft);
}

/* Takes both. `grants` may be NULL. */
static struct view *make_view(json_t *terms, struct grants *grants)
{
    struct error err;
    json_object_update_missing_new(
        terms, json_pack("{sissss*s[{sssssi}{sssssi}]}", "stream", 1, "stream_name", "t", "consent",
                         grants ? "secret" : NULL, "fields", "name", "level", "type", "int",
                         "needs", 0, "name", "mode", "type", "text", "needs", 1));
    struct view *view = view_parse(terms, &err);
    CHECK(view, "%s", err.message);
    if (grants)
        view_grant(view, grants);
    grants_release(grants);
    json_decref(terms);
    return view;
}

static json_t *draw_terms(uint64_t *seed)
{
    json_t *terms = json_object();
    if (random_below(seed, 2))
        json_object_set_new(terms, "key", json_string("k"));
    if (random_below(seed, 4) == 0)
        json_object_set_new(terms, "from", json_integer(random_time(seed)));
    if (random_below(seed, 8) == 0)
        json_object_set_new(terms, "where", json_string("level > 100"));
    if (random_below(seed, 4) > 0)
        return terms;
    json_t *devices = json_array();
    for (uint32_t device = random_below(seed, 60); device < DEVICES; device++)
        json_array_append_new(devices, json_sprintf("d%u", device));
    json_object_set_new(terms, "devices", devices);
    return terms;
}

static void write_rows(const struct batch *rows, const bool *wanted, size_t count,
                       struct buffer *out)
{
    for (size_t row = 0; row < rows->rows; row++) {
        buffer_append_byte(out, '\n');
        for (size_t i = 0; i < count; i++) {
            if (!wanted[i] || !batch_has(rows, i, row))
                buffer_append_byte(out, '-');
            else if (rows->columns[i].is_text)
                buffer_append_sized(out, batch_text(rows, i, row));
            else
                buffer_append(out, &rows->columns[i].cells[row], sizeof(union cell));
        }
    }
}

/* The same rows, in the same order. */
static void assert_agree(const struct view *view, const struct sight_request *request)
{
    struct error err;
    struct scene scene;
    scene_make(&scene, view, TIER_RAW);
    SUCCEEDS(scene_take(&scene, hub.lake, START + DAY, &err));
    size_t count = scene_schema(&scene)->count;
    struct buffer seen = {0};
    struct buffer skimmed = {0};
    const struct batch *rows = NULL;
    int found = 0;
    struct sight *sight = sight_open(&hub.reader, &scene, request);
    while ((found = sight_next(sight, &rows, &err)) > 0)
        write_rows(rows, request->wanted, count, &seen);
    SUCCEEDS(found);
    sight_close(sight);
    stash_begin_round(&hub.stash);
    struct sight_request stashing = *request;
    stashing.stash = &hub.stash;
    struct skim *skim = skim_open(&hub.reader, &scene, &stashing);
    while ((found = skim_next(skim, &rows, &err)) > 0)
        write_rows(rows, request->wanted, count, &skimmed);
    SUCCEEDS(found);
    skim_close(skim);
    assert_int_equal(skimmed.length, seen.length);
    assert_true(slice_equal(buffer_slice(&skimmed), buffer_slice(&seen)));
    assert_true(hub.stash.bytes <= hub.stash.bytes_max);
    buffer_free(&seen);
    buffer_free(&skimmed);
    scene_free(&scene);
}

static void empty_stash(size_t bytes_max)
{
    stash_free(&hub.stash);
    hub.stash.bytes_max = bytes_max;
}

TEST(a_skim_shows_what_a_sight_does)
{
    uint64_t seed = 2;
    for (int round = 0; round < ROUNDS; round++) {
        if (round % 15 == 0)
            empty_stash(round == 0 ? 20 * KIB : MIB);
        struct grants *grants = round % 4 ? draw_grants(random_below(&seed, 3), 3, &seed) : NULL;
        struct view *view = make_view(draw_terms(&seed), grants);
        bool wanted[COLUMNS] = {0};
        static const size_t shown[] = {READING_TS, READING_DEVICE, LEVEL, MODE};
        for (size_t i = 0; i < COUNT_OF(shown); i++)
            wanted[shown[i]] = random_below(&seed, 2);
        int64_t until = random_below(&seed, 4) ? NEVER : random_time(&seed);
        assert_agree(view, &(struct sight_request){INT64_MIN, until, .wanted = wanted});
        view_free(view);
    }
}

static void read_levels(struct grants *grants)
{
    struct view *view = make_view(json_object(), grants);
    const bool wanted[COLUMNS] = {[LEVEL] = true};
    assert_agree(view, &(struct sight_request){INT64_MIN, NEVER, .wanted = wanted});
    view_free(view);
}

static struct lake_chunk *find_oldest(void)
{
    struct buffer name = {0};
    buffer_append_slice(&name, map_key(map_first(&hub.stash.entries)));
    struct lake_chunk *chunk = stash_find(&hub.stash, buffer_slice(&name));
    buffer_free(&name);
    return chunk;
}

TEST(an_outline_serves_other_consents_and_learns_each_edge_once)
{
    uint64_t seed = 3;
    empty_stash(MIB);
    for (uint64_t i = 0; i < 20; i++)
        read_levels(draw_grants(i % 2, 10, &seed));
    assert_int_equal(map_count(&hub.stash.entries), 3);
    struct lake_chunk *outline = find_oldest();
    for (uint64_t i = 0; i < 4; i++)
        read_levels(draw_grants(i % 2, 10, &seed));
    assert_int_equal(outline->references, 2);
    read_levels(draw_grants(2, 10, &seed));
    assert_int_equal(outline->references, 1);
    lake_chunk_release(outline);
}

TEST(a_full_stash_keeps_what_a_repeated_query_can_use)
{
    uint64_t seed = 4;
    empty_stash(20 * KIB);
    read_levels(draw_grants(0, UINT32_MAX, &seed));
    assert_int_equal(map_count(&hub.stash.entries), 1);
    struct lake_chunk *outline = find_oldest();
    read_levels(draw_grants(0, UINT32_MAX, &seed));
    assert_int_equal(outline->references, 2);
    stash_begin_round(&hub.stash);
    stash_keep(&hub.stash, SLICE("another"), outline);
    assert_int_equal(map_count(&hub.stash.entries), 1);
    assert_non_null(map_find(&hub.stash.entries, SLICE("another")));
    lake_chunk_release(outline);
}

/* A level is its device's number. The second file has none. */
static void fill_long_files(void)
{
    struct error err;
    struct schema *schema = schema_for_readings();
    schema_add(schema, "level", COLUMN_INT, "level");
    struct lake_table *table =
        lake_table_define(hub.lake, "long", 2, schema, &(struct table_rules){0}, &err);
    CHECK(table, "%s", err.message);
    schema_release(schema);
    log_position position = STEPS * 1000;
    for (int file = 0; file < LONG_FILES; file++) {
        struct batch batch = {0};
        for (uint32_t i = 0; i < LONG_FILE_ROWS; i++, position++) {
            batch_open_row(&batch);
            batch_set_integer(&batch, READING_TS, START + (int64_t)position);
            batch_set_text(&batch, READING_DEVICE, name_of(i % 10, (char[8]){0}));
            batch_set_integer(&batch, READING_RECEIVED, START);
            batch_set_integer(&batch, READING_POSITION, (int64_t)position);
            if (file != 1)
                batch_set_integer(&batch, LEVEL, i % 10);
            batch_keep_row(&batch);
        }
        lake_append(table, &batch, position - batch.rows, position);
        lake_advance(hub.lake, position);
        batch_free(&batch);
        SUCCEEDS(lake_flush(hub.lake, &err));
    }
}

/* Returns how many levels it shows, which must all be the seventh device's, or -1. */
static int count_sevens(const struct scene *scene)
{
    struct error err;
    const bool wanted[COLUMNS] = {[LEVEL] = true};
    struct sight_request request = {INT64_MIN, NEVER, wanted, .stash = &hub.stash};
    struct skim *skim = skim_open(&hub.reader, scene, &request);
    const struct batch *rows = NULL;
    int found = 0;
    int count = 0;
    while ((found = skim_next(skim, &rows, &err)) > 0)
        for (size_t row = 0; row < rows->rows; row++) {
            bool has_level = batch_has(rows, LEVEL, row);
            assert_true(!has_level || batch_cell(rows, LEVEL, row).integer == 7);
            count += has_level;
        }
    skim_close(skim);
    return found < 0 ? -1 : count;
}

TEST(rows_are_counted_across_row_groups_and_threads_and_a_miscount_fails)
{
    struct error err;
    fill_long_files();
    empty_stash(MIB);
    struct grants_draft draft = {0};
    grants_draft_add(&draft, SLICE("d7"), (struct grant){INT64_MIN, NEVER, 1});
    struct view *view =
        make_view(json_pack("{siss}", "stream", 2, "stream_name", "long"), grants_make(&draft));
    struct scene scene;
    scene_make(&scene, view, TIER_RAW);
    SUCCEEDS(scene_take(&scene, hub.lake, START + DAY, &err));
    for (int round = 0; round < 5; round++)
        assert_int_equal(count_sevens(&scene), (LONG_FILES - 1) * LONG_FILE_ROWS / 10);
    for (int error = -1; error <= 1; error += 2) {
        scene.readings.files[0]->rows += error;
        assert_int_equal(count_sevens(&scene), -1);
        scene.readings.files[0]->rows -= error;
    }
    scene_free(&scene);
    view_free(view);
}

TEST(runs_are_shuffled_into_the_order_of_their_pseudonyms)
{
    static char names[DEVICES][8];
    uint64_t seed = 5;
    struct view *view = make_view(json_pack("{ss}", "key", "k"), NULL);
    struct lens lens;
    lens_open(&lens, view, view->schema);
    for (uint32_t count = 0; count < 40000; count = count * 3 + 1) {
        struct lens_run *runs = memory_new(count, sizeof *runs);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t device = random_below(&seed, DEVICES);
            runs[i] = (struct lens_run){name_of(device, names[device]), .first = i};
        }
        shuffle_by_pseudonym(&lens, runs, count);
        for (uint32_t i = 1; i < count; i++) {
            char before[VIEW_PSEUDONYM_SIZE];
            memcpy(before, lens_name_device(&lens, runs[i - 1].device).data, sizeof before);
            int order = memcmp(before, lens_name_device(&lens, runs[i].device).data, sizeof before);
            assert_true(order < 0 || (order == 0 && runs[i - 1].first < runs[i].first));
        }
        free(runs);
    }
    lens_close(&lens);
    view_free(view);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_skim_shows_what_a_sight_does),
        cmocka_unit_test(an_outline_serves_other_consents_and_learns_each_edge_once),
        cmocka_unit_test(a_full_stash_keeps_what_a_repeated_query_can_use),
        cmocka_unit_test(rows_are_counted_across_row_groups_and_threads_and_a_miscount_fails),
        cmocka_unit_test(runs_are_shuffled_into_the_order_of_their_pseudonyms),
    };
    return cmocka_run_group_tests(tests, open_hub, close_hub);
}
