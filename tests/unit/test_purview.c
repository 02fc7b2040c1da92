/* What a watch is left to ask about, and how many there may be. */
#include "support/unit.h"

#include "access/party.h"
#include "access/policy/policy.h"
#include "api/resources.h"
#include "base/clock.h"
#include "catalog/keys.h"
#include "catalog/notation.h"
#include "network/border.h"
#include "network/watch/purview.h"
#include "network/watch/watch.h"
#include "refine/stream.h"

enum {
    ADMIN = PARTY_ADMIN_ID,
    DEPOT,
    RIVAL
};

static struct document *make(const struct kind *kind, const char *name, uint64_t owner,
                             const char *yaml)
{
    struct error err;
    json_t *read = notation_read(slice_of(yaml), name, &err);
    CHECK(read, "%s", err.message);
    struct document *document =
        document_new(kind, name, owner, keys_get(json_array_get(read, 0), "document"), &err);
    CHECK(document, "%s", err.message);
    json_decref(read);
    return document;
}

static void add(struct snapshot *snapshot, uint64_t id, struct document *document)
{
    document->id = id;
    snapshot_put(snapshot, document);
    document_release(document);
}

static struct snapshot *make_hub(void)
{
    struct snapshot *snapshot = snapshot_new(resource_kinds);
    add(snapshot, ADMIN, make(&party_kind, "admin", 0, "{}"));
    add(snapshot, DEPOT, make(&party_kind, "depot", 0, "{topics: ['d/#']}"));
    add(snapshot, RIVAL, make(&party_kind, "rival", 0, "{topics: ['r/#']}"));
    add(snapshot, 4, make(&stream_kind, "vault", DEPOT, "{topic: 'd/vault/+'}"));
    return snapshot;
}

TEST(a_policy_takes_away_what_it_denies_and_no_more)
{
    static const struct {
        uint64_t author, asker;
        const char *policy, *filter, *lost, *kept;
    } cases[] = {
        {DEPOT, DEPOT, "resources: topic/d/a/#", "#", "d/a/1", "d/b"},
        {DEPOT, DEPOT, "resources: topic/*", "#", "d/b", NULL},
        {DEPOT, ADMIN, "parties: admin", "#", "d/b", "r/b"},
        {DEPOT, ADMIN, "resources: topic/+/a", "#", "d/a", "r/a"},
        {RIVAL, DEPOT, "resources: topic/#", "#", "r/a", "d/a"},
        {ADMIN, DEPOT, "resources: stream/vault", "#", "d/vault/1", "d/a"},
        {DEPOT, DEPOT, "resources: stream/vault", "$weir/stream/#", "$weir/stream/vault/1",
         "$weir/stream/other/1"},
        {DEPOT, DEPOT, "resources: stream/far*", "$weir/stream/far/#", "$weir/stream/far/1", NULL},
        {ADMIN, DEPOT, "resources: contract/c*", "$weir/feed/c/#", "$weir/feed/c/1", NULL},
        {ADMIN, DEPOT, "resources: contract/d*", "$weir/feed/c/#", NULL, "$weir/feed/c/1"},
        {DEPOT, DEPOT, "actions: [write, query]", "#", NULL, "d/a"},
        {DEPOT, DEPOT, "unless: {resources: topic/d/open/#}", "d/open/+", NULL, "d/open/1"},
        {DEPOT, DEPOT, "unless: {addresses: 10.0.0.0/8}", "#", "d/a", NULL},
        {DEPOT, DEPOT, "hours: '11:00-13:00'", "#", "d/a", NULL},
        {DEPOT, DEPOT, "hours: '13:00-14:00'", "#", NULL, "d/a"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct snapshot *snapshot = make_hub();
        char *policy = memory_printf("effect: deny\n%s", cases[i].policy);
        add(snapshot, 5, make(&policy_kind, "policy", cases[i].author, policy));
        struct asker asker = {cases[i].asker, .now = 12 * HOUR};
        struct topic_set left =
            purview_of(snapshot, asker, cases[i].filter, &(const struct document *){NULL});
        CHECK(!cases[i].lost || !topic_set_overlaps(&left, slice_of(cases[i].lost)), "%s", policy);
        CHECK(!cases[i].kept || topic_set_overlaps(&left, slice_of(cases[i].kept)), "%s", policy);
        topic_set_free(&left);
        free(policy);
        snapshot_release(snapshot);
    }
}

TEST(a_border_lasts_only_until_a_policys_hours_can_turn)
{
    struct snapshot *snapshot = make_hub();
    struct passages all = {0};
    passages_add(&all, SLICE("#"), SLICE(""), SLICE(""));
    struct peer_facts peer = {.party = DEPOT};
    struct border open = border_new(snapshot, &peer, &all, &all);
    assert_int_equal(open.until, 0);
    add(snapshot, 5, make(&policy_kind, "policy", DEPOT, "{effect: deny, hours: '11:00-13:00'}"));
    int64_t before = clock_now();
    struct border timed = border_new(snapshot, &peer, &all, &all);
    assert_true(timed.until > before && timed.until <= clock_now() + MINUTE);
    border_free(&open);
    border_free(&timed);
    passages_free(&all);
    snapshot_release(snapshot);
}

/* Returns how many of the party's it has taken. */
static size_t fill(struct snapshot *snapshot, uint64_t party, struct error *err)
{
    for (size_t count = 0;; count++) {
        char *name = memory_printf("w%d_%zu", (int)party, count);
        struct document *watch = make(&watch_kind, name, party, "{metric: count, contract: c}");
        free(name);
        if (count == 1000 || watch_kind.admit(snapshot, watch, err) < 0) {
            document_release(watch);
            return count;
        }
        add(snapshot, 1000 * party + count, watch);
    }
}

TEST(a_party_and_a_hub_have_only_so_many_watches)
{
    struct snapshot *snapshot = make_hub();
    struct error err;
    assert_int_equal(fill(snapshot, ADMIN, &err), 200);
    assert_contains(err.message, "a party has at most 200 watches");
    assert_int_equal(fill(snapshot, DEPOT, &err), 200);
    assert_int_equal(fill(snapshot, RIVAL, &err), 100);
    assert_contains(err.message, "a hub has at most 500 watches");
    SUCCEEDS(watch_kind.admit(snapshot, snapshot_find(snapshot, &watch_kind, "w1_0"), &err));
    snapshot_release(snapshot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_policy_takes_away_what_it_denies_and_no_more),
        cmocka_unit_test(a_border_lasts_only_until_a_policys_hours_can_turn),
        cmocka_unit_test(a_party_and_a_hub_have_only_so_many_watches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
