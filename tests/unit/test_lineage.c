/* Where a subject's readings are, as computations and streams come and go. */
#include "access/subject.h"
#include "compute/computation.h"
#include "contract/personal/footprint.h"
#include "contract/personal/lineage.h"
#include "refine/stream.h"
#include "support/unit.h"
#include "support/world.h"

#include <stdio.h>

#define NAMES 7
#define STEPS 120
#define SEEDS 20

static struct world world;

/* Each stream that there has been has a number. Number 0 is "s0", which has the subject. */
struct reference {
    int current[NAMES]; /* by name; -1 if there is none */
    bool feeds[STEPS + 1][STEPS + 1];
    int count;
};

struct name {
    char text[16];
};

static struct name name_of(unsigned index)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "s%u", index);
    return name;
}

static int compute(unsigned output, unsigned input, struct error *err)
{
    char *yaml = memory_printf("{input: s%u, builtin: distance}", input);
    int result =
        world_try_put(&world, &process_kind, name_of(output).text, WORLD_ESTATE_ID, yaml, err);
    free(yaml);
    return result;
}

/* False if there is none, or it is still needed. */
static bool try_delete(const struct kind *kind, unsigned index)
{
    struct snapshot *snapshot = catalog_snapshot(world.catalog);
    const struct document *found = snapshot_find(snapshot, kind, name_of(index).text);
    bool is_deleted = found && catalog_delete(world.catalog, found, &(struct error){0}) == 0;
    snapshot_release(snapshot);
    return is_deleted;
}

static size_t count_descents(void)
{
    struct snapshot *snapshot = catalog_snapshot(world.catalog);
    size_t count = snapshot_shelf(snapshot, &descent_kind)->count;
    snapshot_release(snapshot);
    return count;
}

static void take_step(struct reference *reference, uint64_t *seed)
{
    unsigned one = 1 + random_below(seed, NAMES - 1);
    unsigned other = random_below(seed, NAMES);
    unsigned choice = random_below(seed, 6);
    int *current = reference->current;
    struct error err;
    if (choice == 0 && current[one] < 0) {
        world_put(&world, &stream_kind, name_of(one).text, WORLD_ESTATE_ID, "{}");
        current[one] = reference->count++;
    } else if (choice == 1 && compute(one, other, &err) == 0) {
        current[one] = current[one] < 0 ? reference->count++ : current[one];
        reference->feeds[current[other]][current[one]] = true;
    } else if (choice == 2 || choice == 3) {
        try_delete(&process_kind, one);
    } else if (choice == 4 && try_delete(&stream_kind, one)) {
        current[one] = -1;
    } else if (choice == 5 && current[one] >= 0) {
        world_put(&world, &stream_kind, name_of(one).text, WORLD_ESTATE_ID, "{every: 1m}");
    }
}

static void spread(const struct reference *reference, int from, bool *is_reached)
{
    is_reached[from] = true;
    for (int to = 0; to < reference->count; to++)
        if (reference->feeds[from][to] && !is_reached[to])
            spread(reference, to, is_reached);
}

static bool has_part(const struct footprint *footprint, const struct document *stream)
{
    for (size_t i = 0; i < footprint->count; i++)
        if (footprint->parts[i].stream == stream)
            return grant_at(grants_find(footprint->parts[i].readings, SLICE("flat")), 0) != NULL;
    return false;
}

/* Returns how many streams the subject's readings have reached. */
static size_t compare(const struct reference *reference)
{
    bool is_reached[STEPS + 1] = {0};
    spread(reference, 0, is_reached);
    struct snapshot *snapshot = catalog_snapshot(world.catalog);
    struct footprint footprint =
        footprint_of_subject(snapshot, snapshot_find(snapshot, &subject_kind, "resident"));
    for (unsigned i = 0; i < NAMES; i++) {
        const struct document *stream = snapshot_find(snapshot, &stream_kind, name_of(i).text);
        if (reference->current[i] < 0)
            continue;
        CHECK(stream, "s%u is missing", i);
        assert_int_equal(has_part(&footprint, stream), is_reached[reference->current[i]]);
        assert_int_equal(stream_is_personal(stream), is_reached[reference->current[i]]);
    }
    size_t count = footprint.count;
    footprint_free(&footprint);
    snapshot_release(snapshot);
    return count;
}

static void begin(void)
{
    world_make(&world);
    world_put(&world, &stream_kind, "s0", WORLD_ESTATE_ID, "{personal: true}");
    world_put(&world, &subject_kind, "resident", WORLD_ESTATE_ID,
              "{devices: [{stream: s0, device: flat}]}");
}

TEST(a_footprint_has_just_the_streams_that_the_readings_could_have_reached)
{
    size_t most = 0;
    for (uint64_t round = 0; round < SEEDS; round++) {
        struct reference reference = {{0, -1, -1, -1, -1, -1, -1}, .count = 1};
        uint64_t seed = round;
        begin();
        for (int step = 0; step < STEPS; step++) {
            take_step(&reference, &seed);
            size_t reached = compare(&reference);
            most = MAX(most, reached);
        }
        for (unsigned i = 1; i < NAMES; i++)
            try_delete(&process_kind, i);
        for (unsigned i = 1; i < NAMES; i++)
            try_delete(&stream_kind, i);
        assert_int_equal(count_descents(), 0);
        world_remove(&world);
    }
    assert_true(most >= 4);
}

TEST(a_chain_is_refused_where_erasure_could_no_longer_follow_it)
{
    struct error err;
    begin();
    for (unsigned i = 1; i < LINEAGE_ANCESTORS_MAX; i++) {
        SUCCEEDS(compute(i, i - 1, &err));
        assert_true(try_delete(&process_kind, i));
        assert_true(i == 1 || try_delete(&stream_kind, i - 1));
    }
    assert_int_equal(compute(LINEAGE_ANCESTORS_MAX, LINEAGE_ANCESTORS_MAX - 1, &err), -1);
    assert_contains(err.message, "fewer than 256 others");

    struct snapshot *snapshot = catalog_snapshot(world.catalog);
    struct footprint footprint =
        footprint_of_subject(snapshot, snapshot_find(snapshot, &subject_kind, "resident"));
    assert_true(has_part(&footprint, snapshot_find(snapshot, &stream_kind, "s255")));
    footprint_free(&footprint);
    snapshot_release(snapshot);
    world_remove(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_footprint_has_just_the_streams_that_the_readings_could_have_reached),
        cmocka_unit_test(a_chain_is_refused_where_erasure_could_no_longer_follow_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
