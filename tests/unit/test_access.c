#include "access/keyring.h"
#include "access/party.h"
#include "access/password.h"
#include "base/clock.h"
#include "mqtt/topic.h"
#include "support/hashes.h"
#include "support/unit.h"
#include "support/world.h"

#define NOW (INT64_C(1800000000) * SECOND) /* 2027-01-15T08:00:00Z */

static const struct grantor admin = {PARTY_ADMIN_ID, NEVER};
static const struct grantor estate = {WORLD_ESTATE_ID, NEVER};

static struct world world;
static struct error err;
static char token[CREDENTIAL_TOKEN_SIZE];

static int set_up(void **state)
{
    (void)state;
    world_make(&world);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    world_remove(&world);
    return 0;
}

/* JSON, with ' for ". */
static json_t *json_of(const char *notation)
{
    char *text = memory_copy_text(notation);
    for (char *at = text; (at = strchr(at, '\''));)
        *at = '"';
    json_t *value = json_loads(text, 0, NULL);
    free(text);
    CHECK(value, "%s is not JSON", notation);
    return value;
}

static struct document *ask(struct grantor grantor, const char *party, const char *terms)
{
    struct snapshot *snapshot = catalog_snapshot(world.catalog);
    struct keyring_request request = {grantor, snapshot_find(snapshot, &party_kind, party),
                                      json_of(terms), NOW};
    struct document *credential = keyring_add(world.catalog, &request, token, &err);
    json_decref(request.terms);
    snapshot_release(snapshot);
    return credential;
}

/* What it returns lives as long as the catalogue holds it. */
static const struct document *grant(const char *party, const char *terms)
{
    struct document *credential = ask(admin, party, terms);
    CHECK(credential, "%s: %s", terms, err.message);
    document_release(credential);
    return credential;
}

static void assert_refused(struct grantor grantor, const char *terms, const char *words)
{
    CHECK(!ask(grantor, "estate", terms), "%s was granted", terms);
    assert_contains(err.message, words);
}

static bool may(const struct document *credential, const char *id, enum rights_use use,
                const char *topic)
{
    return rights_credential_allows(credential, slice_of(id), use, slice_of(topic));
}

TEST(both_of_mosquittos_hashes_match_only_their_password)
{
    static const char *const cases[][2] = {{HASH_7, PASSWORD_7}, {HASH_6, PASSWORD_6}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct password *password = password_parse(slice_of(cases[i][0]), &err);
        struct slice right = slice_of(cases[i][1]);
        CHECK(password, "%s", err.message);
        assert_true(password_matches(password, right));
        assert_false(password_matches(password, (struct slice){right.data, right.length - 1}));
        assert_false(password_matches(password, (struct slice){0}));
        assert_false(password_matches(password, slice_of(cases[i][0])));
        free(password);
    }
}

TEST(a_hash_that_is_not_sound_is_refused)
{
    static const char *const cases[][2] = {
        {"hunter2", "plain text"},        {"$argon2id$v=19$x", "other than"},
        {"$7$0$AAAA$AAAA", "from 1 to"},  {"$7$250001$AAAA$AAAA", "from 1 to"},
        {"$7$-1$AAAA$AAAA", "from 1 to"}, {"$6$AAAA$AAAA", "damaged"},
        {"$6$====$====", "damaged"},      {HASH_6 "AAAA", "damaged"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(password_parse(slice_of(cases[i][0]), &err));
        assert_contains(err.message, cases[i][1]);
    }
    for (size_t length = 0; length < strlen(HASH_7); length++)
        assert_null(password_parse((struct slice){HASH_7, length}, &err));
}

TEST(filters_decide_what_a_credential_may_use)
{
    static const char up[] = "{'publish': ['estate/up/#']}";
    static const char denying[] = "{'deny': ['estate/secret/#']}";
    static const char named[] =
        "{'username': 'u', 'publish': ['estate/%u/dev-%c/#', 'estate/100%%c', 'estate/5%']}";
    static const struct {
        const char *terms, *topic;
        bool may_publish, may_receive;
    } cases[] = {
        {"{}", "$weir/stream/heat/a", true, true},
        {up, "estate/up", true, false},
        {up, "estate/upper", false, false},
        {"{'subscribe': ['#']}", "estate/a", false, true},
        {"{'subscribe': ['#']}", "$weir/stream/heat/a", false, false},
        {"{'subscribe': ['$weir/stream/heat/+']}", "$weir/stream/heat/a", false, true},
        {"{'publish': []}", "estate/a", false, false},
        {denying, "estate/a", true, true},
        {denying, "estate/secret/a", false, false},
        {denying, "$weir/stream/estate/secret/a", false, false},
        {"{'publish': ['estate/a'], 'deny': ['#']}", "estate/a", false, false},
        {named, "estate/u/dev-c/x", true, false},
        {named, "estate/u/dev-d/x", false, false},
        {named, "estate/%u/dev-%c/x", false, false},
        {named, "estate/100%c", true, false},
        {named, "estate/5%", true, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct document *credential = grant("estate", cases[i].terms);
        CHECK(may(credential, "c", RIGHTS_PUBLISH, cases[i].topic) == cases[i].may_publish &&
                  may(credential, "c", RIGHTS_RECEIVE, cases[i].topic) == cases[i].may_receive,
              "%s and %s", cases[i].terms, cases[i].topic);
    }
    assert_true(may(NULL, "c", RIGHTS_PUBLISH, "any"));
}

TEST(no_client_identifier_widens_a_filter)
{
    const struct document *credential = grant("admin", "{'subscribe': ['%c/#']}");
    static const char *const cases[][2] = {
        {"+", "a/x"}, {"#", "a/x"}, {"a/b", "a/b/x"}, {"", "/x"}, {"$SYS", "$SYS/broker"}};
    assert_true(may(credential, "a", RIGHTS_RECEIVE, "a/x"));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(!may(credential, cases[i][0], RIGHTS_RECEIVE, cases[i][1]), "%s", cases[i][0]);
}

TEST(no_client_identifier_escapes_a_denial)
{
    const struct document *credential = grant("estate", "{'deny': ['estate/%c/key']}");
    assert_true(may(credential, "a/b", RIGHTS_RECEIVE, "estate/a/b/other"));
    assert_false(may(credential, "a/b", RIGHTS_RECEIVE, "estate/a/b/key"));
    char longest[TOPIC_MAX_BYTES] = {0};
    memset(longest, 'x', sizeof longest - 1);
    assert_false(may(credential, longest, RIGHTS_RECEIVE, "estate/a"));
}

TEST(a_subscription_is_granted_if_it_could_ever_match)
{
    const struct document *credential =
        grant("estate", "{'subscribe': ['estate/%c/#'], 'deny': ['estate/+/key/#']}");
    static const struct {
        const char *filter;
        bool is_granted;
    } cases[] = {{"#", true},        {"estate/+/x", true},      {"estate/d/#", false},
                 {"$weir/#", false}, {"estate/c/key/+", false}, {"estate/c/+", true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(rights_credential_may_subscribe(credential, SLICE("c"), slice_of(cases[i].filter)) ==
                  cases[i].is_granted,
              "%s", cases[i].filter);
}

TEST(wrong_terms_are_refused_with_their_cause)
{
    static const char *const cases[][2] = {
        {"{'publish': ['other/#']}", "\"publish\": filter \"other/#\": it is outside"},
        {"{'deny': ['estat/x']}", "outside"},
        {"{'publish': ['estate/#/a']}", "last level"},
        {"{'publish': null}", "not null"},
        {"{'subscribe': [1]}", "list of topic filters"},
        {"{'publish': ['$weir/stream/#']}", "only the hub"},
        {"{'subscribe': ['$SYS/#']}", "only for admin"},
        {"{'subscribe': ['$share/g/estate/#']}", "filter after them"},
        {"{'expires': 'soon'}", "must be a duration"},
        {"{'expires': '2027-01-15T08:00:00Z'}", "in the past"},
        {"{'expires': '9999999d'}", "too far ahead"},
        {"{'username': ''}", "from 1 to 1024"},
        {"{'certificate': true}", "needs a \"username\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(admin, cases[i][0], cases[i][1]);
}

TEST(an_expiry_is_a_duration_or_a_time)
{
    assert_int_equal(credential_expiry(grant("estate", "{}")), NEVER);
    assert_int_equal(credential_expiry(grant("estate", "{'expires': '90m'}")), NOW + 90 * MINUTE);
    assert_int_equal(credential_expiry(grant("estate", "{'expires': '2027-01-15T10:00+01:00'}")),
                     NOW + HOUR);
}

TEST(a_token_that_expires_makes_none_that_outlasts_it)
{
    struct grantor passing = {WORLD_ESTATE_ID, NOW + HOUR};
    assert_refused(passing, "{}", "outlasts");
    assert_refused(passing, "{'expires': '61m'}", "outlasts");
    struct document *credential = ask(passing, "estate", "{'expires': '1h'}");
    assert_non_null(credential);
    document_release(credential);
}

TEST(a_certificates_name_is_admins_to_give_and_given_once)
{
    static const char terms[] = "{'username': 'meter', 'certificate': true}";
    assert_refused(estate, terms, "only admin");
    const struct document *credential = grant("admin", terms);
    assert_string_equal(token, "");
    assert_refused(admin, terms, "already has the user name");

    struct snapshot *snapshot = catalog_snapshot(world.catalog);
    assert_ptr_equal(credential_find_certificate(snapshot, SLICE("meter")), credential);
    assert_null(credential_find_certificate(snapshot, SLICE("meter\0.example")));
    assert_null(credential_find_password(snapshot, SLICE("meter")));
    assert_false(credential_password_matches(credential, SLICE("")));
    snapshot_release(snapshot);
}

TEST(admin_keeps_one_token_that_can_run_the_hub)
{
    const struct document *first = grant("admin", "{}");
    grant("admin", "{'expires': '1d'}");
    grant("admin", "{'publish': ['#']}");
    grant("admin", "{'username': 'a', 'certificate': true}");
    grant("estate", "{}");
    assert_int_equal(keyring_revoke(world.catalog, first, &err), -1);
    assert_contains(err.message, "make another first");
    grant("admin", "{}");
    SUCCEEDS(keyring_revoke(world.catalog, first, &err));
}

/* Named in order, so that each goes at the end of the shelf. */
static int fill_party(struct change *change, void *context, struct error *problem)
{
    (void)context;
    int result = 0;
    for (int i = 0; result == 0 && i < KEYRING_CREDENTIALS_MAX; i++) {
        json_t *body = json_pack("{sosbss*}", "username", json_sprintf("%06d", i), "certificate",
                                 true, "expires", i == 7 ? "2020-01-01T00:00:00Z" : NULL);
        struct document *credential = credential_new_user(WORLD_ESTATE_ID, body, problem);
        result = change_put(change, credential, problem);
        document_release(credential);
        json_decref(body);
    }
    return result;
}

TEST(a_full_party_first_loses_what_has_expired)
{
    SUCCEEDS(catalog_change(world.catalog, fill_party, NULL, &err));
    grant("estate", "{}");
    assert_refused(estate, "{}", "at most 100000");
    grant("admin", "{}");
    struct snapshot *snapshot = catalog_snapshot(world.catalog);
    assert_int_equal(credential_count(snapshot, WORLD_ESTATE_ID), KEYRING_CREDENTIALS_MAX);
    assert_null(credential_find_certificate(snapshot, SLICE("000007")));
    SUCCEEDS(credential_issue(world.catalog, snapshot_find(snapshot, &party_kind, "estate"), token,
                              &err));
    snapshot_release(snapshot);
}

TEST(a_partys_limits_are_whole_numbers)
{
    world_put(&world, &party_kind, "p", 0, "limits: {connections: 3, messages_per_second: 50}");
    struct snapshot *snapshot = catalog_snapshot(world.catalog);
    const struct party_spec *party = snapshot_find(snapshot, &party_kind, "p")->spec;
    assert_int_equal(party->connections_max, 3);
    assert_int_equal(party->messages_per_second, 50);
    snapshot_release(snapshot);
    static const char *const wrong[] = {"limits: {connections: 0}", "limits: {connections: 1.5}",
                                        "limits: {messages_per_second: -1}", "limits: {rate: 1}"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_int_equal(world_try_put(&world, &party_kind, "p", 0, wrong[i], &err), -1);
        assert_contains(err.message, "limits: ");
    }
}

#define IN_WORLD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_of_mosquittos_hashes_match_only_their_password),
        cmocka_unit_test(a_hash_that_is_not_sound_is_refused),
        IN_WORLD(filters_decide_what_a_credential_may_use),
        IN_WORLD(no_client_identifier_widens_a_filter),
        IN_WORLD(no_client_identifier_escapes_a_denial),
        IN_WORLD(a_subscription_is_granted_if_it_could_ever_match),
        IN_WORLD(wrong_terms_are_refused_with_their_cause),
        IN_WORLD(an_expiry_is_a_duration_or_a_time),
        IN_WORLD(a_token_that_expires_makes_none_that_outlasts_it),
        IN_WORLD(a_certificates_name_is_admins_to_give_and_given_once),
        IN_WORLD(admin_keeps_one_token_that_can_run_the_hub),
        IN_WORLD(a_full_party_first_loses_what_has_expired),
        IN_WORLD(a_partys_limits_are_whole_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
