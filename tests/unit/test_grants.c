/* Random grants, against a table of what holds for each device at each moment. */
#include "access/grants.h"
#include "support/unit.h"

#define DEVICES 40
#define TIMES 24
#define NONE UINT64_MAX
#define ROUNDS 300

struct model {
    uint64_t agreed[DEVICES][TIMES]; /* or NONE */
};

/* Some begin with others. */
static struct slice name_of(size_t device)
{
    static const char letters[] = "abcdefghijklmn";
    return (struct slice){letters + device / 5, device % 5 + 1};
}

static void paint(uint64_t *agreed, struct grant grant)
{
    for (int64_t time = grant.from; time < grant.until; time++)
        if (agreed[time] == NONE)
            agreed[time] = grant.agreed;
}

/* They may overlap or touch, and are drafted in no order. */
static struct grants *draw(uint64_t *seed, size_t devices, struct model *model)
{
    struct {
        size_t device;
        struct grant grant;
    } drawn[DEVICES * TIMES];
    size_t count = 0;
    memset(model, 0xff, sizeof *model);
    for (size_t device = 0; device < devices; device++) {
        for (int64_t from = 0; from < TIMES; from++) {
            if (random_below(seed, 10) > 0)
                continue;
            int64_t until = from + 1 + random_below(seed, (uint32_t)(TIMES - from));
            drawn[count].device = device;
            drawn[count].grant = (struct grant){from, until, random_below(seed, 4)};
            paint(model->agreed[device], drawn[count++].grant);
        }
    }
    struct grants_draft draft = {0};
    for (; count > 0; count--) {
        size_t pick = random_below(seed, (uint32_t)count);
        grants_draft_add(&draft, name_of(drawn[pick].device), drawn[pick].grant);
        drawn[pick] = drawn[count - 1];
    }
    return grants_make(&draft);
}

/* One for each moment. */
static struct grants *grants_of(const struct model *model)
{
    struct grants_draft draft = {0};
    for (size_t device = 0; device < DEVICES; device++)
        for (int64_t time = 0; time < TIMES; time++)
            if (model->agreed[device][time] != NONE)
                grants_draft_add(&draft, name_of(device),
                                 (struct grant){time, time + 1, model->agreed[device][time]});
    return grants_make(&draft);
}

static void assert_matches(const struct grants *grants, const struct model *model)
{
    size_t listed = 0;
    for (size_t device = 0; device < DEVICES; device++) {
        struct grant_list list = grants_find(grants, name_of(device));
        listed += list.count > 0;
        assert_null(grant_at(list, -1));
        assert_null(grant_from(list, TIMES));
        const struct grant *next = NULL;
        for (int64_t time = TIMES - 1; time >= 0; time--) {
            const struct grant *grant = grant_at(list, time);
            assert_int_equal(grant ? grant->agreed : NONE, model->agreed[device][time]);
            next = grant ? grant : next;
            assert_ptr_equal(grant_from(list, time), next);
        }
    }
    assert_int_equal(grants_device_count(grants), listed);
    for (size_t i = 1; i < listed; i++)
        assert_true(
            slice_compare(grants_device_name(grants, i - 1), grants_device_name(grants, i)) < 0);
}

TEST(at_each_time_the_grant_that_started_first_holds)
{
    uint64_t seed = 1;
    for (size_t round = 0; round < ROUNDS; round++) {
        struct model model;
        struct grants *grants = draw(&seed, round % (DEVICES + 1), &model);
        assert_matches(grants, &model);
        assert_int_equal(grants_find(grants, SLICE("")).count, 0);
        struct grants *copy = grants_unpack(grants_pack(grants));
        grants_release(grants);
        assert_matches(copy, &model);
        grants_release(copy);
    }
}

TEST(identity_goes_by_what_is_granted_and_not_by_how_it_was_drafted)
{
    uint64_t seed = 2;
    for (size_t round = 0; round < ROUNDS; round++) {
        struct model model;
        struct grants *drawn = draw(&seed, DEVICES, &model);
        struct grants *same = grants_of(&model);
        uint64_t *agreed = &model.agreed[round % DEVICES][random_below(&seed, TIMES)];
        *agreed = *agreed == NONE ? 0 : *agreed ^ 1;
        struct grants *other = grants_of(&model);
        assert_int_equal(grants_identity(drawn), grants_identity(same));
        assert_int_not_equal(grants_identity(drawn), grants_identity(other));
        grants_release(drawn);
        grants_release(same);
        grants_release(other);
    }
}

static bool allows(uint64_t wide, uint64_t narrow)
{
    return narrow == NONE || (wide != NONE && (narrow & ~wide) == 0);
}

TEST(grants_cover_others_unless_a_moment_or_a_field_is_missing)
{
    uint64_t seed = 3;
    for (size_t round = 0; round < ROUNDS; round++) {
        struct model model;
        struct grants *before = draw(&seed, DEVICES, &model);
        uint64_t *agreed = &model.agreed[round % DEVICES][random_below(&seed, TIMES)];
        uint64_t was = *agreed;
        *agreed = random_below(&seed, 3) ? random_below(&seed, 4) : NONE;
        struct grants *after = grants_of(&model);
        assert_int_equal(grants_cover(before, after), allows(was, *agreed));
        assert_int_equal(grants_cover(after, before), allows(*agreed, was));
        grants_release(before);
        grants_release(after);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(at_each_time_the_grant_that_started_first_holds),
        cmocka_unit_test(identity_goes_by_what_is_granted_and_not_by_how_it_was_drafted),
        cmocka_unit_test(grants_cover_others_unless_a_moment_or_a_field_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
