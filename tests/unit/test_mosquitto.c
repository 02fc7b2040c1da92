#include "access/mosquitto.h"
#include "access/party.h"
#include "base/clock.h"
#include "support/hashes.h"
#include "support/unit.h"
#include "support/world.h"

#define ANN "ann:" HASH_7 "\n"
#define BOB "bob:" HASH_6 "\n"

static struct world world;
static struct error err;
/* As the latest import left them. */
static struct snapshot *snapshot;
static struct buffer told; /* "created updated unchanged revoked", then a note on each line */

static int set_up(void **state)
{
    (void)state;
    world_make(&world);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    snapshot_release(snapshot);
    snapshot = NULL;
    buffer_free(&told);
    world_remove(&world);
    return 0;
}

static struct mosquitto_file file_of(const char *name, const char *text)
{
    return (struct mosquitto_file){name, text ? slice_of(text) : (struct slice){0}};
}

/* `import` holds only the options. */
static int try_import(struct mosquitto_import import, const char *party, const char *passwords,
                      const char *acl)
{
    catalog_refresh(world.catalog, &snapshot);
    import.grantor = (struct grantor){PARTY_ADMIN_ID, NEVER};
    import.party = snapshot_find(snapshot, &party_kind, party);
    import.passwords = file_of("passwd", passwords);
    import.acl = file_of("acl", acl);
    struct mosquitto_report report = {0};
    int result = mosquitto_import(world.catalog, &import, &report, &err);
    told.length = 0;
    buffer_printf(&told, "%zu %zu %zu %zu", report.created, report.updated, report.unchanged,
                  report.revoked);
    for (size_t i = 0; i < report.note_count; i++)
        buffer_printf(&told, "\n%s:%zu: %s", report.notes[i].file->name, report.notes[i].line,
                      report.notes[i].reason);
    mosquitto_report_free(&report);
    catalog_refresh(world.catalog, &snapshot);
    return result;
}

static void import(const char *passwords, const char *acl)
{
    SUCCEEDS(try_import((struct mosquitto_import){0}, "estate", passwords, acl));
}

static const struct document *user(const char *name)
{
    return credential_find_password(snapshot, slice_of(name));
}

/* "r", "w", both or neither, for the client "c". */
static const char *access_to(const char *name, const char *topic)
{
    static const char *const words[] = {"", "r", "w", "rw"};
    CHECK(user(name), "%s was not imported", name);
    return words[rights_credential_allows(user(name), SLICE("c"), RIGHTS_RECEIVE, slice_of(topic)) +
                 2 * rights_credential_allows(user(name), SLICE("c"), RIGHTS_PUBLISH,
                                              slice_of(topic))];
}

TEST(rules_mean_what_they_do_in_mosquitto)
{
    import(ANN BOB, "user ann\n"
                    "topic read estate/r/#\n"
                    "topic write estate/w\n"
                    "topic estate/both\n"
                    "topic readwrite estate/living room/+\n"
                    "pattern write estate/%u/id-%c\n"
                    "user bob\n"
                    "user ann\n"
                    "topic deny estate/r/key\n"
                    "topic estate/%u\n"
                    "pattern estate/5%/%%c\n");
    assert_string_equal(buffer_text(&told), "2 0 0 0");
    static const char *const cases[][3] = {
        {"ann", "estate/r/a", "r"},      {"ann", "estate/w", "w"},
        {"ann", "estate/both", "rw"},    {"ann", "estate/living room/a", "rw"},
        {"ann", "estate/r/key", ""},     {"ann", "estate/ann/id-c", "w"},
        {"bob", "estate/bob/id-c", "w"}, {"bob", "estate/ann/id-c", ""},
        {"bob", "estate/both", ""},      {"ann", "estate/%u", "rw"},
        {"ann", "estate/ann", ""},       {"bob", "estate/5%/%c", "rw"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(strcmp(access_to(cases[i][0], cases[i][1]), cases[i][2]) == 0, "%s on %s",
              cases[i][0], cases[i][1]);
    assert_true(credential_password_matches(user("ann"), SLICE(PASSWORD_7)));
    assert_true(rights_credential_may_subscribe(user("bob"), SLICE("c"), SLICE("estate/both")));
}

TEST(no_acl_file_allows_all_and_an_empty_one_nothing)
{
    import(ANN, NULL);
    assert_string_equal(access_to("ann", "estate/a"), "rw");
    import(ANN, "");
    assert_string_equal(access_to("ann", "estate/a"), "");
}

TEST(importing_again_neither_widens_nor_keeps_old_rights_by_a_slip)
{
    import(ANN BOB, "user ann\ntopic estate/a");
    assert_int_equal(try_import((struct mosquitto_import){0}, "estate", ANN BOB, NULL), -1);
    assert_contains(err.message, "give the ACL file");
    assert_int_equal(try_import((struct mosquitto_import){0}, "estate", BOB "ann:plain", ""), -1);
    assert_contains(err.message, "passwd:2: this password cannot be imported");
    assert_string_equal(access_to("ann", "estate/b"), "");
}

TEST(files_read_alike_however_they_were_saved)
{
    import(ANN BOB, "user ann\ntopic read estate/a b\n");
    import("\xef\xbb\xbf ann : " HASH_7 " \r\n\r\n# caf\xe9\r\nbob:" HASH_6,
           "\xef\xbb\xbf# caf\xe9\ruser\tann \r\r  # indented\r\ttopic  read\testate/a b\t");
    assert_string_equal(buffer_text(&told), "0 0 2 0");
}

TEST(what_is_not_carried_over_is_listed_by_file_and_line)
{
    import(ANN "eve:hunter2\n"
               "hunter2\n"
               "new:$argon2id$v=19$x\n"
               "ann:" HASH_6 "\n"
               "a/b:" HASH_6 "\n"
               "nil:\n",
           "topic read public/#\n"
           "user ann\n"
           "topic other/#\n"
           "topic read $SYS/#\n"
           "topic read #\n"
           "user ghost\n"
           "pattern write estate/%u/#\n"
           "pattern deny estate/+/key\n");
    static const char *const expected[] = {
        "2 0 0 0",
        "passwd:1: left out: line 5 names \"ann\" again",
        "passwd:2: the user \"eve\" is left out: the password is plain text",
        "passwd:3: left out: the line is not of the form",
        "passwd:4: the user \"new\" is left out: the hash is of a kind",
        "passwd:6: the user \"a/b\" gets nothing from patterns",
        "passwd:7: the user \"nil\" is left out: it has no password",
        "acl:1: \"public/#\" is left out: it is for anonymous",
        "acl:2: \"pattern deny estate/+/key\" now wins",
        "acl:3: \"other/#\" is left out: it is outside",
        "acl:4: \"$SYS/#\" is left out",
        "acl:5: \"#\" holds only within",
        "acl:6: the user \"ghost\" is left out: the password file lacks it",
    };
    assert_null(strstr(buffer_text(&told), "hunter2"));
    struct slice rest = buffer_slice(&told);
    struct slice line;
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        CHECK(slice_split(&rest, '\n', &line) && slice_starts_with(line, slice_of(expected[i])),
              "no %s in %s", expected[i], told.data);
    assert_null(rest.data);
    assert_true(credential_password_matches(user("ann"), SLICE(PASSWORD_6)));
    assert_string_equal(access_to("ann", "estate/ann/key"), "");
    assert_string_equal(access_to("a/b", "estate/a/b/x"), "");
}

TEST(a_user_name_with_a_wildcard_gets_no_pattern)
{
    import("+:" HASH_6, "pattern estate/%u/#\npattern estate/all\nuser +\ntopic estate/own\n");
    assert_string_equal(access_to("+", "estate/ann/x"), "");
    assert_string_equal(access_to("+", "estate/all"), "");
    assert_string_equal(access_to("+", "estate/own"), "rw");
}

TEST(an_acl_line_that_is_not_understood_stops_the_import)
{
    static const char *const cases[][2] = {
        {"topic denny estate/key", "acl:3: \"denny\" is not read"},
        {"topic deny estate/key # why", "acl:3: filter"},
        {"deny estate/key", "acl:3: a line must start"},
        {"topic", "acl:3: filter \"\": it is empty"},
        {"user ", "acl:3: \"user\" needs a name"},
        {"topic deny estate/caf\xef\xbf\xbd", "acl:3: the line is not UTF-8"},
        {"topic read estate/a\rtopic deny estate/key", "acl:3: the line holds a carriage"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *acl = memory_printf("user ann\ntopic estate/#\n%s\n", cases[i][0]);
        assert_int_equal(try_import((struct mosquitto_import){0}, "estate", ANN, acl), -1);
        assert_contains(err.message, cases[i][1]);
        assert_null(user("ann"));
        free(acl);
    }
}

TEST(importing_again_touches_only_what_has_changed)
{
    import(ANN BOB "old:" HASH_6, "user ann\ntopic estate/a\n");
    const struct document *ann = user("ann");
    uint64_t bob = user("bob")->id;
    import("new:" HASH_6 "\n" BOB ANN, "user ann\ntopic estate/a\nuser bob\ntopic estate/b\n");
    assert_contains(buffer_text(&told), "1 1 1 0\npasswd:0: the user \"old\" of an earlier");
    assert_ptr_equal(user("ann"), ann);
    assert_int_equal(user("bob")->id, bob);
    assert_string_equal(access_to("bob", "estate/b"), "rw");
    assert_non_null(user("old"));
}

TEST(pruning_revokes_only_the_partys_own_imports)
{
    struct mosquitto_import pruning = {.prunes = true};
    SUCCEEDS(try_import(pruning, "admin", "root:" HASH_6, NULL));
    world_put(&world, &credential_kind, "a_token", WORLD_ESTATE_ID, "username: estate");
    import(ANN BOB, NULL);
    assert_int_equal(try_import(pruning, "estate", "# empty\n", NULL), -1);
    SUCCEEDS(try_import(pruning, "estate", ANN, NULL));
    assert_string_equal(buffer_text(&told), "0 0 1 1");
    assert_null(user("bob"));
    assert_non_null(user("root"));
    assert_int_equal(credential_count(snapshot, WORLD_ESTATE_ID), 2);
}

TEST(a_dry_run_reports_the_same_and_stores_nothing)
{
    import(ANN, NULL);
    struct mosquitto_import dry = {.prunes = true, .is_dry_run = true};
    SUCCEEDS(try_import(dry, "estate", BOB, NULL));
    assert_string_equal(buffer_text(&told), "1 0 0 1");
    assert_non_null(user("ann"));
    assert_null(user("bob"));
}

TEST(a_user_name_stays_with_the_party_that_has_it)
{
    SUCCEEDS(try_import((struct mosquitto_import){0}, "admin", ANN, NULL));
    import("ann:" HASH_6 "\n" BOB, NULL);
    assert_contains(buffer_text(&told), "1 0 0 0\npasswd:1: the user \"ann\" is left out: another");
    assert_int_equal(user("ann")->owner, PARTY_ADMIN_ID);
}

TEST(only_a_user_that_the_password_file_lacks_gets_a_certificate)
{
    struct mosquitto_import options = {.admits_certificates = true};
    SUCCEEDS(try_import(options, "estate", ANN "eve:plain", "user ann\nuser eve\nuser meter\n"));
    assert_non_null(credential_find_certificate(snapshot, SLICE("meter")));
    assert_null(credential_find_certificate(snapshot, SLICE("ann")));
    assert_null(credential_find_certificate(snapshot, SLICE("eve")));
}

TEST(patterns_cannot_multiply_without_bound)
{
    struct buffer passwords = {0};
    struct buffer acl = {0};
    for (int i = 0; i < 150; i++) {
        buffer_printf(&passwords, "u%d:" HASH_6 "\n", i);
        buffer_printf(&acl, "pattern estate/%04000d\n", i);
    }
    assert_int_equal(try_import((struct mosquitto_import){0}, "estate", buffer_text(&passwords),
                                buffer_text(&acl)),
                     -1);
    assert_int_equal(err.code, ERROR_TOO_LARGE);
    assert_null(user("u0"));
    buffer_free(&passwords);
    buffer_free(&acl);
}

#define IN_WORLD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_WORLD(rules_mean_what_they_do_in_mosquitto),
        IN_WORLD(no_acl_file_allows_all_and_an_empty_one_nothing),
        IN_WORLD(importing_again_neither_widens_nor_keeps_old_rights_by_a_slip),
        IN_WORLD(files_read_alike_however_they_were_saved),
        IN_WORLD(what_is_not_carried_over_is_listed_by_file_and_line),
        IN_WORLD(a_user_name_with_a_wildcard_gets_no_pattern),
        IN_WORLD(an_acl_line_that_is_not_understood_stops_the_import),
        IN_WORLD(importing_again_touches_only_what_has_changed),
        IN_WORLD(pruning_revokes_only_the_partys_own_imports),
        IN_WORLD(a_dry_run_reports_the_same_and_stores_nothing),
        IN_WORLD(a_user_name_stays_with_the_party_that_has_it),
        IN_WORLD(only_a_user_that_the_password_file_lacks_gets_a_certificate),
        IN_WORLD(patterns_cannot_multiply_without_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
