/* The rules of negotiation on a simulated clock, and deals against a catalogue in memory. */
#include "support/unit.h"
#include "support/world.h"

#include "access/party.h"
#include "access/share.h"
#include "base/clock.h"
#include "catalog/notation.h"
#include "contract/negotiation.h"
#include "contract/record.h"

#include <stdio.h>

#define START (20000 * DAY)
#define WALKS 3000
#define STEPS 40

static struct error err;

static struct contract_revision revision_of(int64_t number, enum side side, int64_t from,
                                            int64_t until)
{
    return (struct contract_revision){
        .number = number, .side = side, .terms = {.from = from, .until = until}};
}

static int agree(struct contract *contract, struct contract_revision *revision, int64_t now)
{
    SUCCEEDS(negotiation_propose(contract, revision, now, &err));
    return negotiation_accept(contract, SIDES_BOTH, revision->number, now, &err);
}

TEST(a_contract_starts_and_ends_at_its_instants)
{
    struct contract contract = {0};
    struct contract_revision terms = revision_of(1, SIDE_PROVIDER, START + DAY, START + 2 * DAY);
    assert_int_equal(agree(&contract, &terms, START), EVENT_ACCEPTED);
    struct contract slept = contract;
    assert_int_equal(negotiation_advance(&contract, START + DAY - 1), 0);
    assert_int_equal(negotiation_advance(&contract, START + DAY), EVENT_STARTED);
    assert_int_equal(negotiation_advance(&contract, START + 2 * DAY - 1), 0);
    assert_int_equal(negotiation_advance(&contract, START + 2 * DAY), EVENT_ENDED);
    assert_int_equal(negotiation_due(&contract), NEVER);
    assert_int_equal(negotiation_advance(&slept, START + 9 * DAY), EVENT_STARTED | EVENT_ENDED);
    assert_int_equal(slept.ends, START + 2 * DAY);
}

TEST(an_amendment_keeps_the_start_unless_it_says_otherwise)
{
    struct contract contract = {0};
    struct contract_revision revisions[] = {revision_of(1, SIDE_PROVIDER, 0, NEVER),
                                            revision_of(2, SIDE_CONSUMER, 0, START + DAY),
                                            revision_of(3, SIDE_CONSUMER, START - DAY, NEVER)};
    assert_int_equal(agree(&contract, &revisions[0], START), EVENT_ACCEPTED | EVENT_STARTED);
    assert_int_equal(agree(&contract, &revisions[1], START + HOUR), EVENT_ACCEPTED);
    assert_int_equal(contract.from, START);
    assert_int_equal(agree(&contract, &revisions[2], START + 2 * HOUR), EVENT_ACCEPTED);
    assert_int_equal(contract.from, START - DAY);
    assert_int_equal(contract.starts, START);
}

TEST(a_proposal_cannot_be_accepted_once_its_period_is_over)
{
    struct contract contract = {0};
    struct contract_revision terms = revision_of(1, SIDE_PROVIDER, 0, START + HOUR);
    SUCCEEDS(negotiation_propose(&contract, &terms, START, &err));
    assert_int_equal(negotiation_accept(&contract, SIDE_CONSUMER, 1, START + HOUR, &err), -1);
    assert_int_equal(err.code, ERROR_CONFLICT);
}

/* Random moves, and what an observer who saw only those that succeeded would believe. */
struct walk {
    uint64_t random;
    int64_t now;
    struct contract contract;
    struct contract_revision revisions[STEPS + 1];
    unsigned acceptors[STEPS + 1]; /* by number */
    unsigned suspenders;
    int told; /* all events so far */
};

static int propose_at_random(struct walk *walk, enum side side)
{
    int64_t number = walk->contract.revisions + 1;
    int64_t from = walk->now + random_below(&walk->random, 20) - 10;
    int64_t until = walk->now + random_below(&walk->random, 60) - 5;
    walk->revisions[number] = revision_of(number, side, random_below(&walk->random, 2) ? from : 0,
                                          random_below(&walk->random, 2) ? until : NEVER);
    walk->acceptors[number] = side;
    return negotiation_propose(&walk->contract, &walk->revisions[number], walk->now, &err);
}

static int move_at_random(struct walk *walk)
{
    struct contract *contract = &walk->contract;
    enum side side = random_below(&walk->random, 2) ? SIDE_PROVIDER : SIDE_CONSUMER;
    int64_t number = contract->revisions - (random_below(&walk->random, 4) == 0);
    uint32_t choice = contract->revisions ? random_below(&walk->random, 30) : 0;
    if (choice < 8)
        return propose_at_random(walk, side);
    if (choice < 18) {
        int events = negotiation_accept(contract, side, MAX(number, 1), walk->now, &err);
        walk->acceptors[MAX(number, 1)] |= events < 0 ? 0 : side;
        return events;
    }
    if (choice < 21)
        return negotiation_reject(contract, number, &err);
    if (choice == 21)
        return negotiation_terminate(contract, side, walk->now, &err);
    bool suspends = choice < 25;
    int events = (suspends ? negotiation_suspend : negotiation_resume)(contract, side, &err);
    if (events >= 0)
        walk->suspenders = suspends ? walk->suspenders | side : walk->suspenders & ~side;
    return events;
}

static bool is_same(const struct contract *a, const struct contract *b)
{
    return a->state == b->state && a->agreed == b->agreed && a->pending == b->pending &&
           a->declined == b->declined && a->starts == b->starts && a->ends == b->ends &&
           a->from == b->from && a->revisions == b->revisions && a->suspenders == b->suspenders;
}

static void check_step(struct walk *walk, const struct contract *before, int events)
{
    const struct contract *after = &walk->contract;
    assert_true(events > 0 || is_same(before, after));
    if (events <= 0)
        return;
    assert_false(walk->told & EVENT_ENDED);
    assert_false(walk->told & events & EVENT_STARTED);
    walk->told |= events;
    assert_int_equal(after->agreed != before->agreed, (events & EVENT_ACCEPTED) != 0);
    if (events & EVENT_ACCEPTED) {
        assert_ptr_equal(after->agreed, &walk->revisions[after->revisions]);
        assert_int_equal(walk->acceptors[after->revisions], SIDES_BOTH);
        assert_true(before->has_started ? after->starts == before->starts
                                        : after->starts >= walk->now);
    }
}

static void check_state(const struct walk *walk)
{
    const struct contract *contract = &walk->contract;
    enum contract_state expected = contract->pending ? CONTRACT_PROPOSED : CONTRACT_REJECTED;
    if (contract->agreed) {
        expected = walk->suspenders ? CONTRACT_SUSPENDED : CONTRACT_ACTIVE;
        expected = walk->now >= contract->ends ? CONTRACT_ENDED : expected;
        assert_true(contract->starts <= contract->ends);
        assert_true(contract->ends <= contract->agreed->terms.until);
    }
    assert_true(contract->revisions == 0 || contract_current(contract));
    assert_true(contract->revisions == 0 || contract->state == expected);
    assert_int_equal(expected == CONTRACT_ENDED, (walk->told & EVENT_ENDED) != 0);
    assert_true(negotiation_due(contract) > walk->now);
}

TEST(whatever_the_sides_do_only_what_both_accepted_is_in_force)
{
    int all_told = 0;
    for (uint64_t seed = 0; seed < WALKS; seed++) {
        struct walk walk = {.random = seed, .now = START};
        for (int step = 0; step < STEPS; step++) {
            struct contract before = walk.contract;
            walk.now += random_below(&walk.random, 4);
            check_step(&walk, &before, negotiation_advance(&walk.contract, walk.now));
            before = walk.contract;
            check_step(&walk, &before, move_at_random(&walk));
            check_state(&walk);
        }
        all_told |= walk.told;
    }
    assert_int_equal(all_told, 2 * EVENT_ENDED - 1);
}

static struct world world;
static struct courier *courier;
static uint64_t university;
static int64_t now;

static int open_world(void **state)
{
    (void)state;
    world_make(&world);
    courier = courier_open(world.catalog);
    university = world_put(&world, &party_kind, "university", 0, "{}");
    world_put(&world, &stream_kind, "heat", WORLD_ESTATE_ID,
              "{fields: {temp: float, energy: {kind: counter}}, time: {zone: Asia/Kolkata}, "
              "offer: {accept: {resolution: hour}}}");
    now = START;
    return 0;
}

static int close_world(void **state)
{
    (void)state;
    courier_close(courier);
    world_remove(&world);
    return 0;
}

static int make_and_record(struct change *change, void *move, struct error *failure)
{
    struct deal deal = {move, change_snapshot(change), .now = now};
    struct document *stored = NULL;
    int result =
        deal_make(&deal, failure) < 0 ? -1 : record_deal(change, courier, &deal, &stored, failure);
    document_release(stored);
    deal_free(&deal);
    return result;
}

static int make(struct move move)
{
    return catalog_change(world.catalog, make_and_record, &move, &err);
}

static int propose(const char *name, uint64_t caller, const char *terms)
{
    char *yaml = memory_printf("{stream: heat, consumer: university, %s}", terms);
    json_t *read = notation_read(slice_of(yaml), "test", &err);
    json_t *document = keys_get(json_array_get(read, 0), "document");
    int result = make((struct move){MOVE_PROPOSE, name, caller, .document = document});
    json_decref(read);
    free(yaml);
    return result;
}

static void accept_as(uint64_t caller, const char *name, int64_t revision)
{
    SUCCEEDS(make((struct move){MOVE_ACCEPT, name, caller, .revision = revision}));
}

/* Valid until the next change. */
static const struct document *find(const struct kind *kind, const char *name)
{
    struct snapshot *snapshot = catalog_snapshot(world.catalog);
    const struct document *document = snapshot_find(snapshot, kind, name);
    snapshot_release(snapshot);
    CHECK(document, "there is no %s %s", kind->name, name);
    return document;
}

static const struct view *view_of(const char *table)
{
    const struct view *view = share_view_for(find(&share_kind, table), university, now);
    CHECK(view, "%s shows nothing", table);
    return view;
}

static bool shows_anything(const char *table)
{
    return share_view_for(find(&share_kind, table), university, now) != NULL;
}

TEST(a_share_follows_what_is_agreed_and_keeps_its_pseudonyms)
{
    SUCCEEDS(propose("study", WORLD_ESTATE_ID, "fields: [energy], pseudonymise: true"));
    assert_false(shows_anything("study"));
    now += HOUR;
    accept_as(university, "study", 1);
    assert_int_equal(view_of("study")->from, START + HOUR);
    assert_int_equal(view_of("study")->schema->count, READING_FIRST_FIELD + 1);
    assert_true(view_of("study")->is_counter[READING_FIRST_FIELD]);
    char *key = memory_copy_text(view_of("study")->key);

    struct document *share = document_retain(find(&share_kind, "study"));
    SUCCEEDS(propose("study", university, "pseudonymise: true"));
    assert_ptr_equal(find(&share_kind, "study"), share);
    document_release(share);
    now += HOUR;
    accept_as(WORLD_ESTATE_ID, "study", 2);
    assert_int_equal(view_of("study")->from, START + HOUR);
    assert_int_equal(view_of("study")->schema->count, READING_FIRST_FIELD + 2);
    assert_string_equal(view_of("study")->key, key);

    SUCCEEDS(propose("other", WORLD_ESTATE_ID, "pseudonymise: true, history: all"));
    accept_as(university, "other", 1);
    assert_string_not_equal(view_of("other")->key, key);
    assert_true(view_of("other")->from == INT64_MIN);
    free(key);
    SUCCEEDS(make((struct move){MOVE_SUSPEND, "study", .caller = university}));
    SUCCEEDS(make((struct move){MOVE_TERMINATE, "other", .caller = university}));
    assert_false(shows_anything("study") || shows_anything("other"));
}

TEST(an_offer_of_hours_does_not_accept_days_that_would_split_them)
{
    SUCCEEDS(propose("hours", university, "resolution: hour"));
    SUCCEEDS(propose("days", university, "resolution: day"));
    assert_true(shows_anything("hours"));
    assert_false(shows_anything("days"));
}

TEST(a_stranger_has_only_so_many_open_proposals)
{
    char name[DOCUMENT_NAME_MAX + 1];
    for (int i = 0; i < 1000; i++) {
        snprintf(name, sizeof name, "study%d", i);
        SUCCEEDS(propose(name, university, ""));
    }
    assert_int_equal(propose("more", university, ""), -1);
    assert_int_equal(err.code, ERROR_TOO_LARGE);
    SUCCEEDS(propose("offered", WORLD_ESTATE_ID, ""));
    accept_as(WORLD_ESTATE_ID, "study0", 1);
    SUCCEEDS(propose("more", university, ""));
}

TEST(the_last_revision_that_fits_can_still_be_agreed_and_ended)
{
    for (int i = 0; i < 1000; i++)
        SUCCEEDS(propose("study", university, i % 2 ? "purpose: a" : "purpose: b"));
    assert_int_equal(propose("study", WORLD_ESTATE_ID, ""), -1);
    assert_int_equal(err.code, ERROR_TOO_LARGE);
    accept_as(WORLD_ESTATE_ID, "study", 1000);
    SUCCEEDS(make((struct move){MOVE_TERMINATE, "study", .caller = WORLD_ESTATE_ID}));
}

#define IN_WORLD(test) cmocka_unit_test_setup_teardown(test, open_world, close_world)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_contract_starts_and_ends_at_its_instants),
        cmocka_unit_test(an_amendment_keeps_the_start_unless_it_says_otherwise),
        cmocka_unit_test(a_proposal_cannot_be_accepted_once_its_period_is_over),
        cmocka_unit_test(whatever_the_sides_do_only_what_both_accepted_is_in_force),
        IN_WORLD(a_share_follows_what_is_agreed_and_keeps_its_pseudonyms),
        IN_WORLD(an_offer_of_hours_does_not_accept_days_that_would_split_them),
        IN_WORLD(a_stranger_has_only_so_many_open_proposals),
        IN_WORLD(the_last_revision_that_fits_can_still_be_agreed_and_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
