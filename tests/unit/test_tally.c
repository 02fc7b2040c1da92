/* The parts of a tally that need no thread. */
#include "network/tally/arrivals.h"
#include "network/tally/catchment.h"
#include "network/tally/intake.h"
#include "network/tally/ration.h"
#include "network/tally/standings.h"
#include "support/refining.h"

struct reach {
    struct question question;
    const char *device;
    bool has;
};

static void try_device(void *context, const struct catchment *catchment)
{
    struct reach *reach = context;
    struct buffer scratch = {0};
    reach->has =
        catchment_has(catchment, &reach->question.topics, slice_of(reach->device), &scratch);
    if (reach->has)
        assert_true(catchment_may_have_any(catchment, &reach->question.topics));
    buffer_free(&scratch);
}

static bool has(uint64_t party, const char *included, const char *excluded, const char *device)
{
    struct reach reach = {{METRIC_COUNT, .party = party}, .device = device};
    topic_set_include(&reach.question.topics, slice_of(included));
    if (excluded)
        topic_set_exclude(&reach.question.topics, slice_of(excluded));
    struct snapshot *snapshot = catalog_snapshot(refining.world.catalog);
    catchment_each(snapshot, &reach.question, ARRIVAL, try_device, &reach);
    snapshot_release(snapshot);
    question_free(&reach.question);
    return reach.has;
}

TEST(a_device_counts_only_if_all_of_its_topics_do)
{
    static const struct {
        const char *stream, *included, *excluded, *device;
        bool has;
    } cases[] = {
        {"topic: 's/{device}/t'", "s/a/+", NULL, "a", true},
        {"topic: 's/{device}/t'", "s/a/+", NULL, "b", false},
        {"topic: 's/{device}/t'", "s/a/#", NULL, "a/b", false},
        {"topic: 's/{device}/t'", "s/#", NULL, "a/b", true},
        {"topic: 's/{device}/t'", "s/#", "s/a/#", "a", false},
        {"topic: 's/{device}/t'", "s/#", "s/a/#", "b", true},
        {"topic: 's/{device}/t'", "s/default/t", NULL, "default", true},
        {"topic: 's/{device}/{field}'", "s/a/+", NULL, "a", true},
        {"topic: 's/{device}/{field}'", "s/+/t", NULL, "a", false},
        {"topic: 's/{device}/{field}'", "s/#", "s/+/secret", "a", false},
        {"topic: s/+/x/#", "s/a/x/+/c", NULL, "a/b/c", true},
        {"topic: s/+/x/#", "s/a/x/+/c", NULL, "a/b", false},
        {"topic: s/+/x/#", "s/a/x", NULL, "a", true},
        {"topic: 's/#'", "s", NULL, "default", true},
        {"topic: 's/#'", "s/+", NULL, "default", false},
        {"{topic: s/+, device: id}", "s/+", NULL, "a", true},
        {"{topic: s/+, device: id}", "s/a", NULL, "a", false},
        {"{}", "#", NULL, "a", false},
        {"{}", "$weir/stream/s/a%23/+", NULL, "a#/b", true},
        {"{}", "$weir/stream/+/a", NULL, "b", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        refining_declare("s", cases[i].stream);
        CHECK(has(PARTY_ADMIN_ID, cases[i].included, cases[i].excluded, cases[i].device) ==
                  cases[i].has,
              "case %zu", i);
        assert_false(has(WORLD_ESTATE_ID, cases[i].included, cases[i].excluded, cases[i].device));
    }
}

TEST(a_total_follows_its_window)
{
    struct standings standings = {0};
    for (int64_t i = 1; i <= 3; i++) {
        struct standing *standing = standings_add(&standings, MAP_KEY(i));
        assert_true(standings_advance(&standings, standing, i * 10, 5));
        assert_false(standings_advance(&standings, standing, i * 10, 4));
        assert_false(standings_advance(&standings, standing, i * 10 - 1, 6));
        standing->counts = true;
    }
    const int64_t counts_since[][2] = {{0, 3}, {10, 3}, {11, 2}, {31, 0}, {20, 2}};
    for (size_t i = 0; i < COUNT_OF(counts_since); i++)
        assert_int_equal(standings_total(&standings, counts_since[i][0])->count,
                         counts_since[i][1]);
    standings_free(&standings);
}

TEST(a_rate_moves_once_a_second_and_reaches_zero)
{
    struct arrivals arrivals;
    int64_t now = ARRIVAL + SECOND / 2;
    arrivals_open(&arrivals, 2 * SECOND);
    for (int64_t ago = 0; ago < 9; ago++)
        arrivals_note(&arrivals, ARRIVAL - ago * SECOND);
    assert_int_equal(arrivals_count(&arrivals, now), 2);
    arrivals_note(&arrivals, ARRIVAL - 1);
    assert_int_equal(arrivals_count(&arrivals, now + 1), 2);
    assert_int_equal(arrivals_count(&arrivals, now + SECOND), 3);
    assert_int_equal(arrivals_count(&arrivals, now + 2 * SECOND), 1);
    assert_int_equal(arrivals_count(&arrivals, now + 3 * SECOND), 0);
    arrivals_free(&arrivals);
}

TEST(readings_that_find_no_room_are_known_to_be_lost)
{
    struct intake intake = {.lock = PTHREAD_MUTEX_INITIALIZER};
    struct chute *chute = intake_join(&intake, 1);
    struct batch batch = {0};
    char *text = memory_new(MIB, 1);
    batch_open_row(&batch);
    batch_set_text(&batch, READING_DEVICE, (struct slice){text, MIB});
    batch_keep_row(&batch);
    struct schema *schema = schema_for_readings();
    struct stream_readings readings = {&(struct document){.id = 1}, schema, &batch};
    for (size_t i = 0; i < INTAKE_BYTES_MAX / MIB; i++)
        intake_hear(&intake, &readings, 1);
    intake_take(&intake);
    assert_true(chute->taken.has_lost);
    intake_hear(&intake, &readings, 1);
    intake_take(&intake);
    assert_false(chute->taken.has_lost);
    assert_int_equal(chute->taken.readings.rows, 1);
    intake_leave(&intake, chute);
    schema_release(schema);
    batch_free(&batch);
    free(text);
}

/* Readings of one device from position 1 on: r for one that is relayed. */
static void note_sides(struct relays *relays, uint64_t stream, const char *sides)
{
    for (size_t i = 0; sides[i]; i++) {
        struct log_record record = {.origin_sequence = sides[i] == 'r', .position = i + 1};
        struct batch batch = {0};
        batch_open_row(&batch);
        batch_set_text(&batch, READING_DEVICE, SLICE("d"));
        batch_set_integer(&batch, READING_POSITION, (int64_t)record.position);
        batch_keep_row(&batch);
        relays_note(relays, stream, &batch, &record);
        batch_free(&batch);
    }
}

static void check_sides(struct relays *relays, uint64_t stream, const char *sides)
{
    for (size_t i = 0; sides[i]; i++)
        assert_int_equal(relays_brought(relays, stream, SLICE("d"), i + 1), sides[i] == 'r');
}

TEST(which_readings_were_relayed_is_kept)
{
    struct error err;
    struct world *world = &refining.world;
    uint64_t calm = world_put(world, &stream_kind, "calm", PARTY_ADMIN_ID, "{}");
    uint64_t torn = world_put(world, &stream_kind, "torn", PARTY_ADMIN_ID, "{}");
    uint64_t gone = world_put(world, &stream_kind, "gone", PARTY_ADMIN_ID, "{}");
    struct relays *before = relays_open(world->catalog, refining.lake, &err);
    note_sides(before, calm, "..");
    assert_false(relays_touch(before, calm));
    note_sides(before, calm, "..rr.r");
    note_sides(before, torn, "r.r.r.r.r.r");
    note_sides(before, gone, "r");
    world_delete(world, &stream_kind, "gone");
    SUCCEEDS(relays_save(before, &err));
    assert_false(relays_touch(before, gone));

    struct relays *after = relays_open(world->catalog, refining.lake, &err);
    check_sides(after, calm, "..rr.r");
    check_sides(after, torn, "....r.r.r.r");
    note_sides(after, calm, "..rr.r.");
    check_sides(after, calm, "..rr.r.");
    relays_close(before);
    relays_close(after);
}

TEST(a_party_or_its_links_can_take_only_half_of_the_room)
{
    struct rations rations = {0};
    struct question linked = {.party = PARTY_ADMIN_ID, .is_foreign = true};
    struct ration *taken[513];
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        taken[i] = ration_join(&rations, &linked);
    assert_true(taken[511] && !taken[512]);
    struct ration *own = ration_join(&rations, &(struct question){.party = PARTY_ADMIN_ID});
    struct ration *other = ration_join(&rations, &(struct question){.party = WORLD_ESTATE_ID});
    assert_int_equal(ration_left(own, RATION_BYTES), 256 * MIB);
    ration_change(taken[0], RATION_BYTES, 0, 129 * MIB);
    assert_int_equal(ration_left(taken[1], RATION_BYTES), 0);
    assert_int_equal(ration_left(other, RATION_BYTES), 127 * MIB);
    ration_change(taken[0], RATION_BYTES, 129 * MIB, 0);
    assert_int_equal(ration_left(other, RATION_BYTES), 128 * MIB);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        ration_leave(taken[i]);
    ration_leave(own);
    ration_leave(other);
    assert_int_equal(map_count(&rations.by_party), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REFINING_TEST(a_device_counts_only_if_all_of_its_topics_do),
        cmocka_unit_test(a_total_follows_its_window),
        cmocka_unit_test(a_rate_moves_once_a_second_and_reaches_zero),
        cmocka_unit_test(readings_that_find_no_room_are_known_to_be_lost),
        REFINING_TEST(which_readings_were_relayed_is_kept),
        cmocka_unit_test(a_party_or_its_links_can_take_only_half_of_the_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
