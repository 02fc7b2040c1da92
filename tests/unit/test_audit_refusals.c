/* Floods of refusals, on a simulated clock. */
#include "support/unit.h"

#include "access/audit/pace.h"
#include "access/audit/refusals.h"
#include "base/clock.h"

#include <stdio.h>

#define KEEP_AGE (1100 * DAY)
#define KEEP_BYTES (8 * (int64_t)KIB * (int64_t)MIB)
#define PARTY 7

struct scene {
    struct refusals *refusals;
    int64_t now;
    uint64_t made;
    uint64_t listed, counted; /* refusals that rows tell of */
    size_t rows, bytes;
};

static struct scene begin(int64_t keep_age, int64_t keep_bytes)
{
    return (struct scene){refusals_new(keep_age, keep_bytes), .now = DAY};
}

static void take(struct scene *scene, struct audit_row *row)
{
    json_t *detail = json_loads(row->detail, 0, NULL);
    CHECK(detail, "not JSON: %s", row->detail);
    json_int_t count = json_integer_value(json_object_get(detail, "count"));
    scene->counted += (uint64_t)count;
    scene->listed += count == 0;
    scene->rows++;
    scene->bytes += audit_row_weight(row);
    json_decref(detail);
    audit_row_free(row);
}

/* Returns whether it was listed. */
static bool refuse(struct scene *scene, struct audit_entry entry)
{
    struct audit_row row;
    entry.time = scene->now;
    entry.action = entry.action ? entry.action : "connect";
    entry.outcome = AUDIT_REFUSED;
    scene->made++;
    bool is_listed = refusals_list(scene->refusals, &entry, true, scene->now, &row);
    if (is_listed)
        take(scene, &row);
    return is_listed;
}

static void collect(struct scene *scene, enum refusals_urge urge)
{
    struct audit_rows rows = {0};
    refusals_collect(scene->refusals, urge, scene->now, &rows);
    for (size_t i = 0; i < rows.count; i++)
        take(scene, &rows.rows[i]);
    free(rows.rows);
}

static void end(struct scene *scene)
{
    collect(scene, REFUSALS_ALL);
    assert_int_equal(scene->listed + scene->counted, scene->made);
    refusals_free(scene->refusals);
}

static void refuse_anyone(struct scene *scene, uint64_t *seed, uint64_t party, const char *who)
{
    char address[32];
    char resource[32];
    snprintf(address, sizeof address, "10.0.%u.%u:1", random_below(seed, 256),
             random_below(seed, 256));
    snprintf(resource, sizeof resource, "topic/%u", random_below(seed, 1000000));
    refuse(scene, (struct audit_entry){.party = party,
                                       .who = who,
                                       .address = address,
                                       .resource = resource,
                                       .owner = random_below(seed, 20)});
}

TEST(a_flood_of_strangers_hides_no_refusal_of_a_party)
{
    struct scene scene = begin(KEEP_AGE, KEEP_BYTES);
    uint64_t seed = 1;
    for (int minute = 0; minute < 24 * 60; minute++, scene.now += MINUTE) {
        for (int i = 0; i < 100; i++)
            refuse_anyone(&scene, &seed, 0, NULL);
        if (minute % 10 == 0)
            assert_true(refuse(&scene, (struct audit_entry){.party = PARTY, .who = "uni"}));
        collect(&scene, REFUSALS_EARLY);
    }
    assert_in_range(scene.bytes, 256 * KIB, 2 * MIB);
    end(&scene);
}

TEST(one_sender_does_not_use_up_the_room_of_others)
{
    struct scene scene = begin(KEEP_AGE, KEEP_BYTES);
    for (int port = 0; port < 10000; port++) {
        char address[32];
        snprintf(address, sizeof address, "[fd00::1]:%d", port);
        refuse(&scene, (struct audit_entry){.address = address});
        refuse(&scene, (struct audit_entry){.party = PARTY, .who = "uni", .owner = 2});
    }
    assert_in_range(scene.listed, 500, 1200);
    assert_true(refuse(&scene, (struct audit_entry){.address = "[fd00::2]:1"}));
    assert_true(refuse(&scene, (struct audit_entry){.party = PARTY + 1, .who = "lab", .owner = 2}));
    /* Nor can a party hide what it tries with one owner's data behind what it tries with another's.
     */
    assert_true(refuse(&scene, (struct audit_entry){.party = PARTY, .who = "uni", .owner = 3}));
    assert_false(refuse(&scene, (struct audit_entry){.party = PARTY, .who = "uni", .owner = 2}));
    scene.now += HOUR;
    assert_true(refuse(&scene, (struct audit_entry){.party = PARTY, .who = "uni", .owner = 2}));
    end(&scene);
}

TEST(a_count_says_what_it_stands_for_and_comes_less_often_as_a_flood_lasts)
{
    struct scene scene = begin(KEEP_AGE, KEEP_BYTES);
    struct audit_entry entry = {.address = "10.0.0.1:5", .resource = "topic/a", .owner = 2};
    while (refuse(&scene, entry))
        continue;
    refuse(&scene, entry);
    struct audit_rows rows = {0};
    refusals_collect(scene.refusals, REFUSALS_DUE, scene.now + 9 * SECOND, &rows);
    assert_int_equal(rows.count, 0);
    refusals_collect(scene.refusals, REFUSALS_DUE, scene.now += 10 * SECOND, &rows);
    CHECK(rows.count == 1, "%zu rows", rows.count);
    assert_string_equal(rows.rows->address, "10.0.0.1");
    assert_string_equal(rows.rows->resource, "topic/a");
    assert_int_equal(rows.rows->owner, 2);
    assert_contains(rows.rows->detail, "{\"count\":2,\"since\":\"1970-01-02T00:00:00Z\"");
    take(&scene, rows.rows);
    free(rows.rows);

    size_t counts_before = scene.rows - scene.listed;
    for (int second = 0; second < 3600; second++, scene.now += SECOND) {
        refuse(&scene, entry);
        collect(&scene, REFUSALS_DUE);
    }
    assert_in_range(scene.rows - scene.listed - counts_before, 6, 12);
    end(&scene);
}

TEST(no_mix_of_floods_takes_more_than_a_third_of_the_trail)
{
    for (uint64_t round = 0; round < 6; round++) {
        uint64_t seed = round;
        int64_t keep_bytes = (int64_t)MIB << random_below(&seed, 6);
        uint32_t senders = 1 + random_below(&seed, 3000);
        struct scene scene = begin(DAY, keep_bytes);
        for (; scene.now < 2 * DAY; scene.now += 10 * MINUTE) {
            for (int i = 0; i < 200; i++) {
                uint32_t sender = 1 + random_below(&seed, senders);
                char who[32];
                snprintf(who, sizeof who, "subject/%u", sender);
                refuse_anyone(&scene, &seed, i % 3 == 0 ? sender : 0, i % 3 == 1 ? NULL : who);
            }
            collect(&scene, random_below(&seed, 2) ? REFUSALS_EARLY : REFUSALS_DUE);
        }
        assert_in_range(scene.bytes, 1, keep_bytes / 3);
        size_t rows_before = scene.rows;
        end(&scene);
        assert_in_range(scene.rows - rows_before, 0, REFUSALS_SOURCES_MAX + 1);
    }
}

TEST(subjects_cannot_take_the_place_in_which_a_party_is_counted)
{
    struct scene scene = begin(KEEP_AGE, KEEP_BYTES);
    for (int i = 0; i < 3 * REFUSALS_SOURCES_MAX; i++) {
        char who[32];
        snprintf(who, sizeof who, "subject/%d", i);
        refuse(&scene, (struct audit_entry){.who = who});
    }
    assert_true(refuse(&scene, (struct audit_entry){.party = PARTY, .who = "uni"}));
    end(&scene);
}

static void a_link_has_a_burst_and_then_a_pace(void **state)
{
    (void)state;
    struct pace pace = {0};
    int allowed = 0;
    for (int64_t now = DAY; now <= 2 * DAY; now += MINUTE) {
        for (; pace_allows(&pace, "subject/a", now); allowed++)
            pace_spend(&pace, "subject/a", now);
        assert_true(pace_allows(&pace, "subject/b", now));
        pace_tidy(&pace, now);
    }
    assert_int_equal(allowed, PACE_BURST + DAY / PACE_INTERVAL);
    pace_tidy(&pace, 2 * DAY + PACE_BURST * PACE_INTERVAL);
    assert_int_equal(map_count(&pace.rested), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_of_strangers_hides_no_refusal_of_a_party),
        cmocka_unit_test(one_sender_does_not_use_up_the_room_of_others),
        cmocka_unit_test(a_count_says_what_it_stands_for_and_comes_less_often_as_a_flood_lasts),
        cmocka_unit_test(no_mix_of_floods_takes_more_than_a_third_of_the_trail),
        cmocka_unit_test(subjects_cannot_take_the_place_in_which_a_party_is_counted),
        cmocka_unit_test(a_link_has_a_burst_and_then_a_pace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
