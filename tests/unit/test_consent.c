/* Consents in a real catalogue, on a simulated clock. */
#include "support/unit.h"

#include "access/consent.h"
#include "base/clock.h"
#include "catalog/keys.h"
#include "contract/personal/footprint.h"
#include "refine/stream.h"
#include "support/world.h"

#include <stdio.h>

#define PEOPLE 6
#define MOVED_AT DAY /* from each flat's first tenant to its second */

static struct world world;

static void define_purpose(unsigned edition)
{
    char *yaml = memory_printf("{text: edition %u, optional: [a, b]}", edition);
    world_put(&world, &purpose_kind, "research", WORLD_ESTATE_ID, yaml);
    free(yaml);
}

static void name_person(char name[16], unsigned person)
{
    snprintf(name, 16, "person%u", person);
}

static int begin(void **state)
{
    (void)state;
    world_make(&world);
    world_put(&world, &stream_kind, "heat", WORLD_ESTATE_ID, "{personal: true}");
    define_purpose(0);
    for (unsigned person = 0; person < PEOPLE; person++) {
        char name[16];
        char *yaml = memory_printf("{devices: [{stream: heat, device: flat%u, %s: '1970-01-02'}]}",
                                   person / 2, person % 2 ? "from" : "until");
        name_person(name, person);
        world_put(&world, &subject_kind, name, WORLD_ESTATE_ID, yaml);
        free(yaml);
    }
    return 0;
}

static int end(void **state)
{
    (void)state;
    world_remove(&world);
    return 0;
}

struct answer {
    unsigned person;
    int agreed; /* a bit for each optional field, or -1 to withdraw */
    int64_t now;
};

static int make_answer(struct change *change, void *context, struct error *err)
{
    const struct answer *answer = context;
    char name[16];
    name_person(name, answer->person);
    json_t *fields =
        json_pack("[s*s*]", answer->agreed & 1 ? "a" : NULL, answer->agreed & 2 ? "b" : NULL);
    struct consent_move move = {snapshot_find(change_snapshot(change), &subject_kind, name),
                                "research", fields, .now = answer->now};
    int result = (answer->agreed < 0 ? consent_withdraw : consent_give)(change, &move, err);
    json_decref(fields);
    return result < 0 ? -1 : 0;
}

static void say(struct answer answer)
{
    struct error err;
    SUCCEEDS(catalog_change(world.catalog, make_answer, &answer, &err));
}

static void assert_grants(const struct snapshot *snapshot, const int agreed[PEOPLE])
{
    struct grants *grants =
        footprint_of_consents(snapshot, snapshot_find(snapshot, &stream_kind, "heat"),
                              snapshot_find(snapshot, &purpose_kind, "research"));
    for (unsigned person = 0; person < PEOPLE; person++) {
        char device[16];
        snprintf(device, sizeof device, "flat%u", person / 2);
        const struct grant *grant =
            grant_at(grants_find(grants, slice_of(device)), person % 2 ? MOVED_AT : MOVED_AT - 1);
        assert_int_equal(grant ? (int)grant->agreed : -1, agreed[person]);
    }
    grants_release(grants);
}

TEST(grants_follow_every_answer_and_leave_earlier_snapshots_alone)
{
    uint64_t seed = 1;
    unsigned edition = 0;
    int agreed[PEOPLE];
    memset(agreed, -1, sizeof agreed);
    for (int64_t now = 1; now <= 400; now++) {
        int earlier[PEOPLE];
        memcpy(earlier, agreed, sizeof agreed);
        struct snapshot *before = catalog_snapshot(world.catalog);
        if (random_below(&seed, 12) == 0) {
            define_purpose(edition ^= 1);
            memset(agreed, -1, sizeof agreed);
        } else {
            unsigned person = random_below(&seed, PEOPLE);
            agreed[person] = (int)random_below(&seed, 5) - 1;
            say((struct answer){person, agreed[person], now});
        }
        struct snapshot *after = catalog_snapshot(world.catalog);
        assert_grants(after, agreed);
        assert_grants(before, earlier);
        snapshot_release(before);
        snapshot_release(after);
    }
}

TEST(a_long_history_is_bounded_and_still_covers_each_time_that_it_stood)
{
    for (int64_t round = 0; round < 50; round++) {
        say((struct answer){0, 0, 10 * round + 1});
        say((struct answer){0, 1, 10 * round + 2});
        say((struct answer){0, -1, 10 * round + 3});
    }
    struct snapshot *snapshot = catalog_snapshot(world.catalog);
    const struct consent *consent = consent_find(snapshot, "person0", "research")->spec;
    assert_int_equal(consent->span_count, 32);
    assert_int_equal(consent->spans[0].from, 1);
    for (size_t i = 0; i < consent->span_count; i++) {
        assert_int_equal(consent->spans[i].until, 10 * (18 + i) + 3);
        assert_true(i == 0 || consent->spans[i].from == consent->spans[i].until - 2);
    }
    snapshot_release(snapshot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            grants_follow_every_answer_and_leave_earlier_snapshots_alone, begin, end),
        cmocka_unit_test_setup_teardown(
            a_long_history_is_bounded_and_still_covers_each_time_that_it_stood, begin, end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
