/* Policies, on a simulated clock. */
#include "support/unit.h"

#include "access/party.h"
#include "access/policy/alerts.h"
#include "base/timestamp.h"
#include "catalog/notation.h"

#include <arpa/inet.h>

enum {
    ESTATE = 2,
    UNIVERSITY,
};

/* A stream, without all that a real one needs. */
static const struct kind plain_stream = {.name = "stream", .owned = true};
static const struct kind *const kinds[] = {&party_kind, &plain_stream, &policy_kind, NULL};

static struct snapshot *snapshot;

static struct document *parse(const struct kind *kind, const char *name, uint64_t owner,
                              const char *yaml, struct error *err)
{
    json_t *documents = notation_read(slice_of(yaml), "the test", err);
    CHECK(documents, "%s", err->message);
    struct document *document =
        document_new(kind, name, owner, keys_get(json_array_get(documents, 0), "document"), err);
    json_decref(documents);
    return document;
}

static void put(const struct kind *kind, const char *name, uint64_t id, uint64_t owner,
                const char *yaml)
{
    struct error err;
    struct document *document = parse(kind, name, owner, yaml, &err);
    CHECK(document, "%s", err.message);
    document->id = id;
    snapshot_put(snapshot, document);
    document_release(document);
}

/* In place of the last. */
static void rule(uint64_t owner, const char *yaml)
{
    put(&policy_kind, "rule", 10, owner, yaml);
}

static int begin(void **state)
{
    (void)state;
    snapshot = snapshot_new(kinds);
    put(&party_kind, "admin", PARTY_ADMIN_ID, 0, "{}");
    put(&party_kind, "estate", ESTATE, 0, "{}");
    put(&party_kind, "university", UNIVERSITY, 0, "{}");
    return 0;
}

static int end(void **state)
{
    (void)state;
    snapshot_release(snapshot);
    return 0;
}

static struct access usual(void)
{
    return (struct access){UNIVERSITY, "university",   "10.1.2.3:5000", ACTION_QUERY,
                           "contract", SLICE("study"), "heat",          ESTATE};
}

static bool denies(struct access access)
{
    return policy_judge(snapshot, &access, 0).denier != NULL;
}

static bool denies_action(enum action action)
{
    struct access access = usual();
    access.action = action;
    return denies(access);
}

static bool denies_resource(const char *kind, const char *name)
{
    struct access access = usual();
    access.kind = kind;
    access.name = slice_of(name);
    access.stream = NULL;
    return denies(access);
}

static bool denies_address(const char *address)
{
    struct access access = usual();
    access.address = address;
    return denies(access);
}

static int64_t time_of(const char *text)
{
    int64_t time = 0;
    CHECK(timestamp_parse(slice_of(text), &time, &(bool){false}), "%s", text);
    return time;
}

static bool denies_at(const char *time)
{
    struct access access = usual();
    return policy_judge(snapshot, &access, time_of(time)).denier != NULL;
}

TEST(every_condition_must_match_by_any_of_its_items)
{
    assert_false(denies(usual()));
    rule(ESTATE, "{effect: deny, parties: [admin, university], actions: [export, query]}");
    assert_true(denies(usual()));
    assert_false(denies_action(ACTION_SUBSCRIBE));
    assert_true(policy_watches(snapshot, ACTION_EXPORT));
    assert_false(policy_watches(snapshot, ACTION_PUBLISH));
    rule(ESTATE, "{effect: deny, parties: admin, actions: query}");
    assert_false(denies(usual()));
}

TEST(a_party_governs_its_own_and_admin_all)
{
    rule(UNIVERSITY, "{effect: deny}");
    assert_false(denies(usual()));
    rule(PARTY_ADMIN_ID, "{effect: deny}");
    assert_true(denies(usual()));
}

TEST(read_and_write_stand_for_the_ways_to_readings)
{
    rule(ESTATE, "{effect: deny, actions: read}");
    assert_true(denies_action(ACTION_SUBSCRIBE) && denies_action(ACTION_DOWNLOAD));
    assert_false(denies_action(ACTION_PUBLISH));
    rule(ESTATE, "{effect: deny, actions: write}");
    assert_true(denies_action(ACTION_PUBLISH));
    rule(ESTATE, "{effect: deny, actions: write, unless: {actions: publish}}");
    assert_true(denies_action(ACTION_WRITE));
    assert_false(denies_action(ACTION_PUBLISH));
}

TEST(subjects_and_anonymous_clients_have_names)
{
    struct access access = usual();
    rule(ESTATE, "{effect: deny, parties: [subject/*, anonymous]}");
    assert_false(denies(access));
    access.who = "subject/resident7";
    assert_true(denies(access));
    access.who = NULL;
    assert_true(denies(access));
}

TEST(resources_match_by_name_prefix_filter_and_the_stream_behind)
{
    rule(ESTATE, "{effect: deny, resources: [stream/heat, subject/flat*, topic/a/+/c/#]}");
    assert_true(denies(usual()));
    assert_true(denies_resource("stream", "heat") && denies_resource("subject", "flat7"));
    assert_false(denies_resource("stream", "heater") || denies_resource("contract", "heat"));
    assert_true(denies_resource("topic", "a/b/c/d") && denies_resource("topic", "a/b/c/+"));
    assert_false(denies_resource("topic", "a/b/d") || denies_resource("topic", "a/#"));
    rule(ESTATE, "{effect: deny, resources: stream/heat, unless: {resources: contract/study}}");
    assert_false(denies(usual()));
    assert_true(denies_resource("stream", "heat"));
}

TEST(addresses_match_in_every_spelling)
{
    rule(ESTATE, "{effect: deny, addresses: [10.0.0.0/9, '2001:db8::/32', '::ffff:1.2.3.4']}");
    static const char *const inside[] = {"10.127.255.255", "[::ffff:10.0.0.1]:80", "1.2.3.4:9",
                                         "[2001:db8::1%e]:1", "2001:DB8:ffff::"};
    static const char *const outside[] = {"10.128.0.0:1", "[2001:db9::]:1", "::10.0.0.1",
                                          "1.2.3.5"};
    for (size_t i = 0; i < COUNT_OF(inside); i++)
        CHECK(denies_address(inside[i]), "%s", inside[i]);
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        CHECK(!denies_address(outside[i]), "%s", outside[i]);
}

TEST(a_range_holds_what_its_mask_says)
{
    uint64_t seed = 6;
    for (int round = 0; round < 5000; round++) {
        int bits = (int)random_below(&seed, 33);
        uint32_t mask = (uint32_t) ~(UINT64_C(0xffffffff) >> bits);
        uint32_t first = (uint32_t)random_next(&seed) & mask;
        uint32_t other = first ^ UINT32_C(1) << random_below(&seed, 32);
        char *text = memory_printf("%s/%d", inet_ntoa((struct in_addr){htonl(first)}), bits);
        struct subnet range;
        struct subnet peer;
        struct error err;
        SUCCEEDS(subnet_parse(text, &range, &err));
        assert_true(subnet_of_peer(inet_ntoa((struct in_addr){htonl(other)}), &peer));
        CHECK(subnet_holds(&range, &peer) == ((other & mask) == first), "%s", text);
        free(text);
    }
}

TEST(an_unknown_address_is_denied_either_way)
{
    rule(ESTATE, "{effect: deny, addresses: 192.168.0.0/16}");
    assert_true(denies_address(NULL) && denies_address("nowhere"));
    assert_false(denies(usual()));
    rule(ESTATE, "{effect: deny, unless: {addresses: '::/0'}}");
    assert_true(denies_address(NULL) && denies_address(":"));
    assert_false(denies(usual()));
}

TEST(office_hours_follow_the_zone_through_summer_time)
{
    rule(ESTATE,
         "{effect: deny, zone: Europe/London, unless: {days: mon-fri, hours: 08:00-18:00}}");
    assert_true(denies_at("2027-03-26T07:59:59Z"));
    assert_false(denies_at("2027-03-26T08:00:00Z") || denies_at("2027-03-26T17:59:59Z"));
    assert_true(denies_at("2027-03-26T18:00:00Z") && denies_at("2027-03-27T12:00:00Z"));
    assert_false(denies_at("2027-03-29T07:00:00Z"));
    assert_true(denies_at("2027-03-29T17:00:00Z"));
}

TEST(a_night_belongs_to_the_day_on_which_it_begins)
{
    rule(ESTATE, "{effect: deny, days: Sunday, hours: 22:00-06:00}");
    assert_false(denies_at("2027-01-03T05:00:00Z") || denies_at("2027-01-03T21:59:00Z"));
    assert_true(denies_at("2027-01-03T22:00:00Z") && denies_at("2027-01-04T05:59:00Z"));
    assert_false(denies_at("2027-01-04T06:00:00Z") || denies_at("2027-01-04T23:00:00Z"));
    rule(ESTATE, "{effect: deny, days: sat-mon}");
    assert_true(denies_at("2027-01-02T00:00:00Z") && denies_at("2027-01-04T23:59:59Z"));
    assert_false(denies_at("2027-01-01T23:59:59Z") || denies_at("2027-01-05T00:00:00Z"));
}

TEST(a_verdict_stands_until_the_time_that_it_names)
{
    struct access access = usual();
    rule(ESTATE, "{effect: deny, actions: export, hours: 01:00-02:00}");
    assert_true(policy_judge(snapshot, &access, 0).until == NEVER);
    rule(ESTATE, "{effect: deny, zone: Australia/Lord_Howe, hours: [01:45-02:15, 23:59-00:01],"
                 " unless: {days: mon}}");
    int changes = 0;
    int64_t now = time_of("2027-03-31T00:00:07Z");
    for (int64_t last = now + 7 * DAY; now < last;) {
        struct verdict verdict = policy_judge(snapshot, &access, now);
        assert_true(verdict.until > now && verdict.until != NEVER);
        assert_ptr_equal(policy_judge(snapshot, &access, verdict.until - 1).denier, verdict.denier);
        now = verdict.until;
        changes += policy_judge(snapshot, &access, now).denier != verdict.denier;
    }
    assert_true(changes >= 20);
}

TEST(some_things_cannot_be_denied)
{
    struct access own = {ESTATE, "estate", NULL, ACTION_DELETE, "policy", .owner = ESTATE};
    struct access admins = own;
    admins.party = PARTY_ADMIN_ID;
    rule(ESTATE, "{effect: deny, actions: '*'}");
    assert_false(denies_action(ACTION_WITHDRAW) || denies_action(ACTION_TERMINATE));
    assert_false(denies(own) || denies(admins));
    assert_true(denies_action(ACTION_CONSENT));
    rule(PARTY_ADMIN_ID, "{effect: deny}");
    assert_false(denies_action(ACTION_WITHDRAW) || denies(admins));
    assert_true(denies(own) && denies_action(ACTION_TERMINATE));
}

TEST(mistakes_are_refused_by_name)
{
    static const char *const cases[][2] = {
        {"effect: allow", "must be one of: deny, alert"},
        {"actions: [qeury]", "actions: \"qeury\": there is no such action"},
        {"actions: [withdraw]", "no policy can deny \"withdraw\""},
        {"actions: []", "leave it out to mean any"},
        {"parties: null", "leave it out to mean any"},
        {"parties: [7]", "must be text"},
        {"parties: [univresity]", "parties: \"univresity\": there is no such party"},
        {"unless: [{parties: nobody}]", "unless: parties: \"nobody\""},
        {"unless: {}", "every access"},
        {"unless: {adresses: 10.0.0.1}", "did you mean \"addresses\""},
        {"resources: heat", "write a kind and a name"},
        {"resources: steam/*", "no such kind"},
        {"resources: stream/haet", "has no such stream"},
        {"resources: party/university", "has no such party"},
        {"resources: stream/*s", "only at the end"},
        {"resources: topic/a/*", "+ and #"},
        {"resources: topic/a/#/b", "resources: \"topic/a/#/b\""},
        {"addresses: 10.0.0.256", "not an IP address"},
        {"addresses: localhost", "not an IP address"},
        {"addresses: 10.0.0.0/33", "from 0 to 32"},
        {"addresses: 10.0.0.0/", "from 0 to 32"},
        {"addresses: 10.0.0.1/8", "first address"},
        {"days: mondays", "such as mon-fri"},
        {"hours: 8-18", "such as 08:00-18:00"},
        {"hours: 08:00-24:01", "such as 08:00-18:00"},
        {"hours: 08:00-08:00", "a whole day"},
        {"zone: London", "unknown time zone"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        char *yaml = memory_printf("%s%s", i ? "effect: deny\n" : "", cases[i][0]);
        struct document *policy = parse(&policy_kind, "rule", ESTATE, yaml, &err);
        CHECK(!policy || policy_kind.admit(snapshot, policy, &err) < 0, "%s was taken", yaml);
        assert_contains(err.message, cases[i][1]);
        document_release(policy);
        free(yaml);
    }
}

static json_int_t count_taken(struct alerts *alerts, int64_t now, size_t notices)
{
    json_t *due = alerts_take(alerts, now);
    json_int_t count = 0;
    assert_int_equal(json_array_size(due), notices);
    for (size_t i = 0; i < notices; i++) {
        assert_int_equal(json_integer_value(keys_get(json_array_get(due, i), "to")), ESTATE);
        count += json_integer_value(keys_get(keys_get(json_array_get(due, i), "notice"), "count"));
    }
    json_decref(due);
    return count;
}

TEST(alerts_past_the_burst_are_counted)
{
    struct access access = usual();
    struct alerts *alerts = alerts_new();
    rule(ESTATE, "{effect: alert}");
    struct verdict verdict = policy_judge(snapshot, &access, 0);
    assert_true(verdict.is_alerted && !verdict.denier);
    for (int i = 0; i < 1000; i++)
        assert_int_equal(alerts_raise(alerts, snapshot, &access, i, NULL), i < ALERTS_BURST);
    assert_int_equal(count_taken(alerts, SECOND, ALERTS_BURST), ALERTS_BURST);
    assert_int_equal(count_taken(alerts, ALERTS_PERIOD - 1, 0), 0);
    assert_int_equal(count_taken(alerts, ALERTS_PERIOD, 1), 1000 - ALERTS_BURST);

    json_t *detail = json_object();
    assert_true(alerts_raise(alerts, snapshot, &access, ALERTS_PERIOD, detail));
    alerts_raise(alerts, snapshot, &access, ALERTS_PERIOD, detail);
    assert_int_equal(json_array_size(keys_get(detail, "alerts")), 1);
    assert_int_equal(count_taken(alerts, NEVER, 1), 1);
    json_decref(detail);
    alerts_free(alerts);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_condition_must_match_by_any_of_its_items),
        CASE(a_party_governs_its_own_and_admin_all),
        CASE(read_and_write_stand_for_the_ways_to_readings),
        CASE(subjects_and_anonymous_clients_have_names),
        CASE(resources_match_by_name_prefix_filter_and_the_stream_behind),
        CASE(addresses_match_in_every_spelling),
        CASE(a_range_holds_what_its_mask_says),
        CASE(an_unknown_address_is_denied_either_way),
        CASE(office_hours_follow_the_zone_through_summer_time),
        CASE(a_night_belongs_to_the_day_on_which_it_begins),
        CASE(a_verdict_stands_until_the_time_that_it_names),
        CASE(some_things_cannot_be_denied),
        CASE(mistakes_are_refused_by_name),
        CASE(alerts_past_the_burst_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
