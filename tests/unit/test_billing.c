#include "base/timestamp.h"
#include "contract/billing/money.h"
#include "contract/billing/statement.h"
#include "support/unit.h"

#define UNIT INT64_C(1000000000)
#define CLOSED_MAX 4096
#define EUR(amount, per) ((struct price){(amount), "EUR", PRICE_PER_##per})

struct closed {
    struct account account;
    int64_t until;
    struct usage total;
};

/* A contract on a simulated clock, settled as the ledger does it. */
struct story {
    struct standing standing;
    struct account account;
    struct usage total;
    int64_t now;
    struct closed *closed;
    size_t count, capacity;
};

static int64_t at(const char *text)
{
    int64_t time = 0;
    assert_true(timestamp_parse(slice_of(text), &time, &(bool){false}));
    return time;
}

static void settle(struct story *story)
{
    account_follow(&story->account, &story->standing, story->now);
    for (int64_t due = 0; (due = account_due(&story->account, &story->standing)) <= story->now;) {
        CHECK(story->count < CLOSED_MAX, "statements do not stop");
        struct closed closed = {story->account, due, story->total};
        ARRAY_PUSH(story->closed, story->count, story->capacity, closed);
        account_turn(&story->account, &story->standing, story->total);
    }
}

static struct story agree(int64_t starts, struct price price)
{
    struct story story = {.standing = {starts, NEVER, 1, starts, price, CONTRACT_ACTIVE},
                          .now = starts};
    settle(&story);
    return story;
}

static void go_to(struct story *story, const char *time)
{
    story->now = at(time);
    settle(story);
}

/* None of these three settles, which a crash may put off. */
static void amend(struct story *story, struct price price)
{
    story->standing.price = price;
    story->standing.revision++;
    story->standing.agreed_at = story->now;
}

static void terminate(struct story *story)
{
    story->standing.state = CONTRACT_ENDED;
    story->standing.ends = story->now;
}

static void use(struct story *story, uint64_t messages, uint64_t bytes)
{
    story->total.messages += messages;
    story->total.bytes += bytes;
}

static json_t *describe(const struct closed *closed, const json_t *violations)
{
    return statement_describe(&(struct statement){"study", "estate", "university", &closed->account,
                                                  closed->until, false, closed->total, violations,
                                                  (int64_t)json_array_size(violations)});
}

/* Each closed statement as "until amount currency;". Ends the story. */
static void assert_closed(struct story *story, const char *expected)
{
    struct buffer text = {0};
    for (size_t i = 0; i < story->count; i++) {
        json_t *statement = describe(&story->closed[i], NULL);
        const char *currency = keys_get_text(statement, "currency");
        buffer_printf(&text, "%s%.16s %s %s;", i > 0 ? " " : "", keys_get_text(statement, "until"),
                      keys_get_text(statement, "amount_due"), currency ? currency : "-");
        json_decref(statement);
    }
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
    free(story->closed);
}

TEST(money_is_exact_and_never_overflows)
{
    const struct {
        struct price price;
        uint64_t quantity;
        const char *cost;
    } cases[] = {
        {EUR(UNIT / 10, MESSAGE), 3, "0.30"},
        {EUR(3 * UNIT, MONTH), 0, "0.00"},
        {EUR(100 * UNIT, MONTH), 1, "100.00"},
        {EUR(1, MESSAGE), 7, "0.000000007"},
        {EUR(1, MEGABYTE), 1, "0.000000000000001"},
        {EUR(2 * UNIT, MEGABYTE), 1500000, "3.00"},
        {EUR(UNIT * UNIT - 1, MESSAGE), UINT64_MAX, "18446744073709551596553255926.290448385"},
        {EUR(UNIT * UNIT - 1, MEGABYTE), UINT64_MAX, "18446744073709551596553.255926290448385"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[MONEY_SIZE];
        money_format_cost(&cases[i].price, cases[i].quantity, text);
        assert_string_equal(text, cases[i].cost);
    }
}

TEST(months_keep_their_day_where_they_have_it)
{
    struct story story = agree(at("2027-12-31T09:30"), EUR(3 * UNIT, MONTH));
    go_to(&story, "2028-04-30T09:29");
    assert_int_equal(account_due(&story.account, &story.standing), at("2028-04-30T09:30"));
    assert_closed(&story, "2028-01-31T09:30 3.00 EUR; 2028-02-29T09:30 3.00 EUR; "
                          "2028-03-31T09:30 3.00 EUR;");
}

TEST(a_period_that_was_begun_is_due_in_full_and_no_other)
{
    struct story story = agree(at("2027-01-01T06:00"), EUR(UNIT, DAY));
    go_to(&story, "2027-01-02T06:01");
    terminate(&story);
    go_to(&story, "2027-06-01");
    assert_false(account_is_open(&story.account, &story.standing));
    assert_closed(&story, "2027-01-02T06:00 1.00 EUR; 2027-01-02T06:01 1.00 EUR;");

    story = agree(at("2027-01-01"), EUR(UNIT, MONTH));
    story.standing.ends = at("2027-02-01");
    go_to(&story, "2027-06-01");
    assert_closed(&story, "2027-02-01T00:00 1.00 EUR;");
}

TEST(a_contract_that_ends_before_it_starts_has_no_statement)
{
    struct story story = {.standing = {at("2027-03-01"), NEVER, 1, at("2027-01-01"), EUR(UNIT, DAY),
                                       CONTRACT_ACTIVE}};
    go_to(&story, "2027-02-01");
    assert_int_equal(account_due(&story.account, &story.standing), at("2027-03-01"));
    terminate(&story);
    go_to(&story, "2027-06-01");
    assert_int_equal(account_due(&story.account, &story.standing), NEVER);
    assert_closed(&story, "");
}

TEST(a_period_spent_wholly_in_suspension_is_free)
{
    struct story story = agree(at("2027-01-01"), EUR(UNIT, DAY));
    go_to(&story, "2027-01-01T12:00");
    story.standing.state = CONTRACT_SUSPENDED;
    go_to(&story, "2027-01-03T12:00");
    story.standing.state = CONTRACT_ACTIVE;
    settle(&story);
    story.standing.state = CONTRACT_SUSPENDED;
    go_to(&story, "2027-01-04T12:00");
    terminate(&story);
    settle(&story);
    assert_closed(&story, "2027-01-02T00:00 1.00 EUR; 2027-01-03T00:00 0.00 EUR; "
                          "2027-01-04T00:00 1.00 EUR; 2027-01-04T12:00 0.00 EUR;");
}

TEST(usage_is_charged_at_the_price_of_its_time)
{
    struct story story = agree(at("2027-01-01"), EUR(UNIT / 100, MESSAGE));
    use(&story, 5, 0);
    go_to(&story, "2027-01-10");
    amend(&story, (struct price){2 * UNIT, "USD", PRICE_PER_MEGABYTE});
    settle(&story);
    use(&story, 9, 250000);
    go_to(&story, "2027-03-01");
    assert_closed(&story, "2027-01-10T00:00 0.05 EUR; 2027-02-01T00:00 0.50 USD; "
                          "2027-03-01T00:00 0.00 USD;");
}

TEST(a_flat_price_covers_the_rest_of_its_period)
{
    struct story story = agree(at("2027-01-01"), EUR(3 * UNIT, MONTH));
    go_to(&story, "2027-01-10");
    amend(&story, EUR(UNIT, MESSAGE));
    settle(&story);
    use(&story, 100, 0);
    go_to(&story, "2027-02-01");
    use(&story, 7, 0);
    go_to(&story, "2027-03-01");
    assert_closed(&story, "2027-02-01T00:00 3.00 EUR; 2027-03-01T00:00 7.00 EUR;");
}

TEST(a_new_flat_price_begins_a_whole_period)
{
    struct story story = agree(at("2027-01-01"), (struct price){0});
    go_to(&story, "2027-02-10");
    amend(&story, EUR(3 * UNIT, MONTH));
    go_to(&story, "2027-03-10");
    assert_closed(&story, "2027-02-01T00:00 0.00 -; 2027-02-10T00:00 0.00 -; "
                          "2027-03-10T00:00 3.00 EUR;");

    story = agree(at("2027-01-31"), EUR(3 * UNIT, MONTH));
    go_to(&story, "2027-02-10");
    amend(&story, EUR(4 * UNIT, MONTH));
    go_to(&story, "2027-04-01");
    assert_closed(&story, "2027-02-28T00:00 3.00 EUR; 2027-03-31T00:00 4.00 EUR;");
}

TEST(a_price_for_the_whole_period_is_due_once_as_last_agreed)
{
    struct story story = agree(at("2027-01-01"), EUR(100 * UNIT, PERIOD));
    go_to(&story, "2027-06-01");
    amend(&story, EUR(150 * UNIT, PERIOD));
    go_to(&story, "2028-06-01");
    amend(&story, EUR(UNIT, DAY));
    go_to(&story, "2028-06-02");
    assert_closed(&story, "2028-06-01T00:00 150.00 EUR; 2028-06-02T00:00 1.00 EUR;");
}

TEST(a_statement_counts_the_violations_that_it_cannot_list)
{
    json_t *violations = json_array();
    for (int i = 0; i < STATEMENT_VIOLATIONS_MAX + 5; i++)
        json_array_append_new(violations, json_integer(i));
    json_t *statement = describe(&(struct closed){0}, violations);
    json_t *notice = statement_notice(statement);
    assert_int_equal(json_array_size(keys_get(statement, "violations")), STATEMENT_VIOLATIONS_MAX);
    assert_int_equal(json_integer_value(keys_get(notice, "violation_count")),
                     STATEMENT_VIOLATIONS_MAX + 5);
    assert_null(keys_get(notice, "violations"));
    json_decref(notice);
    json_decref(statement);
    json_decref(violations);
}

static struct price random_price(uint64_t *seed)
{
    struct price price = EUR((1 + random_below(seed, 3)) * UNIT, PERIOD);
    price.per = random_below(seed, PRICE_PER_MEGABYTE + 1);
    return random_below(seed, 6) == 0 ? (struct price){0} : price;
}

static bool is_recurring(const struct price *price)
{
    return price->per == PRICE_PER_DAY || price->per == PRICE_PER_MONTH;
}

/* Usage goes only under the price that is in force, or under a flat one that covers it. */
static void check_use(struct story *story, uint64_t *seed)
{
    const struct account *account = &story->account;
    if (story->standing.state != CONTRACT_ACTIVE)
        return;
    use(story, 1 + random_below(seed, 9), random_below(seed, 999));
    assert_true(account->was_in_force);
    if (is_recurring(&account->price))
        return;
    assert_int_equal(account->price.amount, story->standing.price.amount);
    assert_int_equal(account->price.per, story->standing.price.per);
}

static void change_at_random(struct story *story, uint64_t *seed)
{
    bool is_active = story->standing.state == CONTRACT_ACTIVE;
    if (random_below(seed, 2))
        amend(story, random_price(seed));
    else
        story->standing.state = is_active ? CONTRACT_SUSPENDED : CONTRACT_ACTIVE;
}

/* With `crashes`, the hub goes down right after each change, and is back just before the next. */
static struct story live_at_random(uint64_t seed, bool crashes)
{
    int64_t starts = at("2027-01-25") + random_below(&seed, 9 * 24) * HOUR;
    struct story story = agree(starts, random_price(&seed));
    for (int step = 0; step < 12; step++) {
        story.now += (1 + random_below(&seed, random_below(&seed, 2) ? 30 : 2000)) * HOUR;
        settle(&story);
        check_use(&story, &seed);
        story.now += SECOND;
        settle(&story);
        if (step < 11)
            change_at_random(&story, &seed);
        else
            terminate(&story);
        if (!crashes)
            settle(&story);
    }
    story.now += 90 * DAY;
    settle(&story);
    return story;
}

static void check_length(const struct closed *closed, bool is_last)
{
    const struct account *account = &closed->account;
    int64_t length = closed->until - account->from;
    bool is_daily = account->price.per == PRICE_PER_DAY;
    assert_true(length > 0);
    if (account->price.per != PRICE_PER_PERIOD || !account->price.currency[0])
        assert_true(length <= (is_daily ? DAY : 31 * DAY));
    if (is_recurring(&account->price) && account->was_in_force && !is_last)
        assert_true(length >= (is_daily ? DAY : 28 * DAY));
}

TEST(statements_cover_each_moment_and_each_message_once)
{
    for (uint64_t seed = 0; seed < 500; seed++) {
        struct story story = live_at_random(seed, false);
        struct usage sum = {0};
        int64_t end = story.standing.starts;
        for (size_t i = 0; i < story.count; i++) {
            const struct closed *closed = &story.closed[i];
            assert_int_equal(closed->account.number, i + 1);
            assert_int_equal(closed->account.from, end);
            check_length(closed, i + 1 == story.count);
            sum.messages += account_usage(&closed->account, closed->total).messages;
            sum.bytes += account_usage(&closed->account, closed->total).bytes;
            end = closed->until;
        }
        assert_int_equal(end, story.standing.ends);
        assert_int_equal(sum.messages, story.total.messages);
        assert_int_equal(sum.bytes, story.total.bytes);
        free(story.closed);
    }
}

TEST(a_crash_after_a_change_and_downtime_alter_no_statement)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct story steady = live_at_random(seed, false);
        struct story crashing = live_at_random(seed, true);
        assert_int_equal(steady.count, crashing.count);
        for (size_t i = 0; i < steady.count; i++) {
            json_t *expected = describe(&steady.closed[i], NULL);
            json_t *actual = describe(&crashing.closed[i], NULL);
            CHECK(json_equal(expected, actual), "seed %d, statement %zu", (int)seed, i + 1);
            json_decref(expected);
            json_decref(actual);
        }
        free(steady.closed);
        free(crashing.closed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(money_is_exact_and_never_overflows),
        cmocka_unit_test(months_keep_their_day_where_they_have_it),
        cmocka_unit_test(a_period_that_was_begun_is_due_in_full_and_no_other),
        cmocka_unit_test(a_contract_that_ends_before_it_starts_has_no_statement),
        cmocka_unit_test(a_period_spent_wholly_in_suspension_is_free),
        cmocka_unit_test(usage_is_charged_at_the_price_of_its_time),
        cmocka_unit_test(a_flat_price_covers_the_rest_of_its_period),
        cmocka_unit_test(a_new_flat_price_begins_a_whole_period),
        cmocka_unit_test(a_price_for_the_whole_period_is_due_once_as_last_agreed),
        cmocka_unit_test(a_statement_counts_the_violations_that_it_cannot_list),
        cmocka_unit_test(statements_cover_each_moment_and_each_message_once),
        cmocka_unit_test(a_crash_after_a_change_and_downtime_alter_no_statement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
