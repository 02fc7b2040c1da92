/* The outbox and its rounds, on a simulated clock. tests/e2e/test_notices.py sends for real. */
#include "support/unit.h"
#include "support/world.h"

#include "access/party.h"
#include "base/report.h"
#include "catalog/keys.h"
#include "contract/courier.h"
#include "contract/courier/round.h"

#define HOOK "http://127.0.0.1:1/secret"
#define OTHER_HOOK "http://127.0.0.1:2/"

static const struct error refusal = {ERROR_IO, "it answered 500"};

/* The courier is never started: it only adds, and the test serves a round of its own. */
static struct {
    struct world world;
    struct courier *courier;
    struct round *round;
    int64_t now;
    struct recipient topic, hook, other_hook;
} at;

static void set_webhooks(const char *list)
{
    char *yaml = memory_printf("notify: [%s]", list);
    world_put(&at.world, &party_kind, "estate", 0, yaml);
    free(yaml);
}

static int set_up(void **state)
{
    (void)state;
    world_make(&at.world);
    set_webhooks("'" HOOK "'");
    at.courier = courier_open(at.world.catalog);
    at.round = round_new(at.world.catalog, 3);
    at.now = HOUR;
    at.topic = (struct recipient){WORLD_ESTATE_ID, ADDRESS_OF_TOPIC};
    at.hook = (struct recipient){WORLD_ESTATE_ID, outbox_address_of(HOOK)};
    at.other_hook = (struct recipient){WORLD_ESTATE_ID, outbox_address_of(OTHER_HOOK)};
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    round_free(at.round);
    courier_close(at.courier);
    world_remove(&at.world);
    return 0;
}

struct adding {
    uint64_t party;
    int count;
    const char *detail;
    bool then_fails;
};

static int add_within(struct database *database, void *context, struct error *err)
{
    (void)database;
    const struct adding *adding = context;
    json_t *notice =
        json_pack("{ssssss*}", "type", "started", "contract", "study", "detail", adding->detail);
    int result = 0;
    for (int i = 0; result == 0 && i < adding->count; i++)
        result = courier_add(at.courier, adding->party, notice, err);
    json_decref(notice);
    return adding->then_fails ? error_set(err, ERROR_INVALID, "on purpose") : result;
}

static void add_as(struct adding adding)
{
    struct error err = {0};
    int result = database_transact(at.world.database, add_within, &adding, &err);
    CHECK((result < 0) == adding.then_fails, "%s", err.message);
}

static void add(int count)
{
    add_as((struct adding){.party = WORLD_ESTATE_ID, .count = count});
}

/* The one bundle that is due, or NULL. */
static struct bundle *collect(void)
{
    size_t count = 0;
    struct bundle **bundles = round_collect(at.round, at.now, &count);
    assert_in_range(count, 0, 1);
    struct bundle *bundle = count > 0 ? bundles[0] : NULL;
    free(bundles);
    return bundle;
}

/* Each notice is written as its id, after its count if it tells of a loss. */
static void expect(const char *expected, const struct error *outcome)
{
    struct bundle *bundle = collect();
    struct buffer ids = {0};
    for (size_t i = 0; bundle && i < bundle->count; i++) {
        json_t *notice = json_loads(bundle->notices[i], JSON_REJECT_DUPLICATES, NULL);
        CHECK(keys_get_text(notice, "ts"), "%s", bundle->notices[i]);
        if (strcmp(keys_get_text(notice, "type"), "dropped") == 0)
            buffer_printf(&ids, "%lld-to-", json_integer_value(keys_get(notice, "count")));
        buffer_printf(&ids, "%lld ", json_integer_value(keys_get(notice, "id")));
        json_decref(notice);
    }
    assert_slice_equal(slice_trim(buffer_slice(&ids)), expected);
    buffer_free(&ids);
    if (bundle)
        round_settle(bundle, outcome, at.now);
}

static void expect_for(struct recipient recipient, const char *expected)
{
    round_alert(at.round, recipient);
    expect(expected, NULL);
}

static void crash(void)
{
    round_free(at.round);
    at.round = round_new(at.world.catalog, 3);
}

static void wait_for_the_save(void)
{
    at.now += ROUND_SAVE_DELAY;
    expect("", NULL);
}

static int count_row(void *count, sqlite3_stmt *row, struct error *err)
{
    (void)row;
    (void)err;
    ++*(int *)count;
    return 0;
}

static int count_stored(void)
{
    struct error err;
    int count = 0;
    SUCCEEDS(database_each(at.world.database, "SELECT 1 FROM notices", count_row, &count, &err));
    return count;
}

TEST(each_recipient_gets_its_own_partys_notices_in_order)
{
    add_as((struct adding){.party = PARTY_ADMIN_ID, .count = 2});
    add(4);
    expect_for(at.topic, "1 2 3");
    expect("4", NULL);
    expect("", NULL);
    expect_for(at.hook, "1 2 3");
    expect("4", NULL);
    expect_for((struct recipient){PARTY_ADMIN_ID, ADDRESS_OF_TOPIC}, "1 2");
    wait_for_the_save();
    assert_int_equal(round_deadline(at.round), NEVER);
}

TEST(a_recipient_gets_one_bundle_at_a_time)
{
    add(1);
    round_alert(at.round, at.hook);
    struct bundle *bundle = collect();
    CHECK(bundle, "nothing was collected");
    assert_string_equal(bundle->target, HOOK);
    add(1);
    expect_for(at.hook, "");
    expect_for(at.topic, "1 2");
    round_settle(bundle, NULL, at.now);
    expect("2", NULL);
}

TEST(a_change_that_fails_tells_nothing)
{
    add_as((struct adding){.party = WORLD_ESTATE_ID, .count = 2, .then_fails = true});
    expect_for(at.topic, "");
    add(1);
    expect_for(at.topic, "1");
}

TEST(failures_are_tried_again_ever_later)
{
    add(1);
    round_alert(at.round, at.hook);
    static const int64_t waits[] = {250, 500, 1000, 2000, 4000, 8000, 16000, 32000, 60000};
    for (size_t i = 0; i < 100; i++) {
        expect("1", &refusal);
        at.now += waits[MIN(i, COUNT_OF(waits) - 1)] * MILLISECOND - 1;
        expect_for(at.hook, "");
        assert_int_equal(round_deadline(at.round), ++at.now);
    }
    assert_int_equal(round_state(at.round, at.hook).failures, 100);
    expect("1", NULL);
    assert_int_equal(round_state(at.round, at.hook).failures, 0);
}

TEST(a_crash_repeats_only_what_was_not_saved)
{
    add(2);
    expect_for(at.topic, "1 2");
    wait_for_the_save();
    add(1);
    expect_for(at.topic, "3");
    crash();
    expect_for(at.topic, "3");
    expect_for(at.hook, "1 2 3");
}

TEST(what_all_have_had_is_deleted_and_numbers_go_on)
{
    add(2);
    expect_for(at.topic, "1 2");
    wait_for_the_save();
    assert_int_equal(count_stored(), 2);
    expect_for(at.hook, "1 2");
    wait_for_the_save();
    assert_int_equal(count_stored(), 1);
    crash();
    add(1);
    expect_for(at.hook, "3");
}

TEST(a_webhook_gets_notices_only_while_it_is_listed)
{
    add(2);
    round_alert(at.round, at.hook);
    expect("1 2", &refusal);
    set_webhooks("'" OTHER_HOOK "'");
    at.now += MINUTE;
    expect_for(at.other_hook, "");
    assert_int_equal(round_deadline(at.round), NEVER);
    add(1);
    expect_for(at.other_hook, "3");
    expect_for(at.topic, "1 2 3");
    wait_for_the_save();
    assert_int_equal(count_stored(), 1);
}

TEST(a_deleted_party_takes_its_notices_along)
{
    add(2);
    world_delete(&at.world, &party_kind, "estate");
    add(1);
    expect_for(at.topic, "");
    assert_int_equal(count_stored(), 0);
}

static void assert_status(const char *expected)
{
    struct snapshot *snapshot = catalog_snapshot(at.world.catalog);
    json_t *status = courier_status(at.courier, snapshot_find(snapshot, &party_kind, "estate"));
    char *text = keys_to_text(status);
    assert_contains(text, expected);
    free(text);
    json_decref(status);
    snapshot_release(snapshot);
}

TEST(a_full_outbox_drops_its_oldest_and_says_so)
{
    assert_status("[{\"to\":\"http://127.0.0.1:1\",\"waiting\":0,\"dropped\":0,\"failures\":0}]");
    add(2);
    expect_for(at.hook, "1 2");
    wait_for_the_save();
    add(OUTBOX_NOTICES_MAX - 2);
    assert_int_equal(count_stored(), OUTBOX_NOTICES_MAX);
    assert_status("\"waiting\":19998,\"dropped\":0");
    add(1);
    assert_status("\"waiting\":19001,\"dropped\":998");
    round_alert(at.round, at.hook);
    expect("998-to-1000 1001 1002", &refusal);
    at.now += MINUTE;
    expect("998-to-1000 1001 1002", NULL);
    expect("1003 1004 1005", NULL);
}

TEST(a_huge_notice_is_shortened)
{
    char *detail = memory_printf("%*s", (int)COURIER_NOTICE_BYTES_MAX, "");
    add_as((struct adding){.party = WORLD_ESTATE_ID, .count = 1, .detail = detail});
    free(detail);
    round_alert(at.round, at.topic);
    struct bundle *bundle = collect();
    CHECK(bundle, "nothing was collected");
    assert_string_equal(bundle->target, "$weir/events/estate");
    assert_contains(bundle->notices[0],
                    "{\"type\":\"started\",\"contract\":\"study\",\"shortened\":true,\"ts\":");
}

static int run_sql(struct database *database, void *sql, struct error *err)
{
    return database_run(database, err, sql, "");
}

TEST(a_catalogue_that_cannot_be_written_stops_no_notice)
{
    struct error err;
    add(4);
    SUCCEEDS(database_transact(at.world.database, run_sql,
                               "CREATE TRIGGER no_room BEFORE UPDATE ON recipients"
                               " BEGIN SELECT raise(ABORT, 'no room'); END",
                               &err));
    expect_for(at.topic, "1 2 3");
    at.now += ROUND_SAVE_DELAY;
    expect("4", NULL);
    assert_true(round_deadline(at.round) > at.now);
    SUCCEEDS(database_transact(at.world.database, run_sql, "DROP TRIGGER no_room", &err));
    at.now += SECOND;
    expect("", NULL);
    crash();
    expect_for(at.topic, "");
}

TEST(a_party_takes_a_few_web_urls)
{
    static const char *const refusals[][2] = {
        {"notify: http://127.0.0.1/secret", "must be a list"},
        {"notify: [5]", "a list of URLs"},
        {"notify: ['" HOOK "', 'file:///secret']", "URL 2: it must start with http://"},
        {"notify: ['127.0.0.1/secret']", "must start with http://"},
        {"notify: ['http:///secret']", "and a host"},
        {"notify: ['http://127.0.0.1/a secret']", "with %20 for a space"},
        {"notify: [\"http://127.0.0.1/secret\\r\\nHost: x\"]", "write it like"},
        {"notify: ['http://127.0.0.1:99999/secret']", "Port number"},
        {"notify: ['" HOOK "', '" HOOK "']", "URL 2 repeats URL 1"},
        {"notify: [a, b, c, d, e]", "at most 4"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct error err;
        assert_int_equal(world_try_put(&at.world, &party_kind, "estate", 0, refusals[i][0], &err),
                         -1);
        assert_contains(err.message, refusals[i][1]);
        assert_null(strstr(err.message, "secret"));
    }
    set_webhooks("'HTTPS://user:secret@[::1]/secret?secret#secret'");
    assert_status("\"to\":\"https://[::1]:443\"");
}

#define IN_A_WORLD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    report_set_threshold(REPORT_NOTHING);
    const struct CMUnitTest tests[] = {
        IN_A_WORLD(each_recipient_gets_its_own_partys_notices_in_order),
        IN_A_WORLD(a_recipient_gets_one_bundle_at_a_time),
        IN_A_WORLD(a_change_that_fails_tells_nothing),
        IN_A_WORLD(failures_are_tried_again_ever_later),
        IN_A_WORLD(a_crash_repeats_only_what_was_not_saved),
        IN_A_WORLD(what_all_have_had_is_deleted_and_numbers_go_on),
        IN_A_WORLD(a_webhook_gets_notices_only_while_it_is_listed),
        IN_A_WORLD(a_deleted_party_takes_its_notices_along),
        IN_A_WORLD(a_full_outbox_drops_its_oldest_and_says_so),
        IN_A_WORLD(a_huge_notice_is_shortened),
        IN_A_WORLD(a_catalogue_that_cannot_be_written_stops_no_notice),
        IN_A_WORLD(a_party_takes_a_few_web_urls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
