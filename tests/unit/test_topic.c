#include "mqtt/topic.h"
#include "mqtt/topic_set.h"
#include "mqtt/topic_tree.h"
#include "support/unit.h"

TEST(filters_match_as_section_4_7_says)
{
    static const struct {
        const char *filter, *topic;
        bool matches;
    } cases[] = {
        {"a/b/#", "a/b", true}, {"a/b/#", "a/b/c/d", true}, {"a/+", "a", false},
        {"a/+", "a/", true},    {"+/+", "/a", true},        {"+", "/a", false},
        {"#", "$SYS/x", false}, {"+/x", "$SYS/x", false},   {"$SYS/#", "$SYS/x", true},
        {"a", "A", false},      {"a/+/c", "a/b/c", true},   {"a/b", "a/b/", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(topic_matches(slice_of(cases[i].filter), slice_of(cases[i].topic)) ==
                  cases[i].matches,
              "%s and %s", cases[i].filter, cases[i].topic);
}

TEST(malformed_names_and_filters_are_named)
{
    assert_contains(topic_filter_problem(SLICE("a/#/b")), "last level");
    assert_contains(topic_filter_problem(SLICE("a+")), "whole level");
    assert_contains(topic_filter_problem(SLICE("")), "empty");
    assert_contains(topic_name_problem(SLICE("a/+")), "wildcard");
    assert_contains(topic_name_problem(SLICE("a\xff")), "UTF-8");
    char slashes[TOPIC_MAX_LEVELS];
    memset(slashes, '/', sizeof slashes);
    assert_null(topic_name_problem((struct slice){slashes, sizeof slashes - 1}));
    assert_contains(topic_name_problem((struct slice){slashes, sizeof slashes}), "levels");
}

TEST(a_word_is_more_specific_than_a_wildcard)
{
    static const char *const descending[] = {"a/b", "a/b/#", "a/+", "a/#", "+/b", "#"};
    for (size_t i = 0; i + 1 < COUNT_OF(descending); i++)
        assert_true(
            topic_compare_specificity(slice_of(descending[i]), slice_of(descending[i + 1])) > 0);
}

struct texts {
    char *items[512];
    size_t count;
};

/* Every valid filter of up to `depth` levels, taken from `levels`. */
static void enumerate(struct texts *texts, const char *prefix, const char *const *levels, int depth)
{
    for (const char *const *level = levels; depth > 0 && *level; level++) {
        char *text = memory_printf("%s%s%s", prefix ? prefix : "", prefix ? "/" : "", *level);
        enumerate(texts, text, levels, depth - 1);
        if (topic_filter_problem(slice_of(text)))
            free(text);
        else
            texts->items[texts->count++] = text;
    }
}

static void free_texts(struct texts *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        free(texts->items[i]);
}

static const char *const filter_levels[] = {"a", "$b", "+", "#", NULL};
static const char *const name_levels[] = {"a", "$b", "other", NULL};

TEST(covering_and_overlap_agree_with_trying_every_topic)
{
    struct texts filters = {0};
    struct texts topics = {0};
    enumerate(&filters, NULL, filter_levels, 3);
    enumerate(&topics, NULL, name_levels, 4);
    for (size_t pair = 0; pair < filters.count * filters.count; pair++) {
        struct slice a = slice_of(filters.items[pair / filters.count]);
        struct slice b = slice_of(filters.items[pair % filters.count]);
        bool covers = true;
        bool overlaps = false;
        for (size_t i = 0; i < topics.count; i++) {
            struct slice topic = slice_of(topics.items[i]);
            covers &= topic_matches(a, topic) || !topic_matches(b, topic);
            overlaps |= topic_matches(a, topic) && topic_matches(b, topic);
        }
        CHECK(topic_filter_covers(a, b) == covers, "%s covers %s", a.data, b.data);
        CHECK(topic_filters_overlap(a, b) == overlaps, "%s overlaps %s", a.data, b.data);
    }
    free_texts(&filters);
    free_texts(&topics);
}

static void count_visit(void *context, void *count)
{
    (void)context;
    ++*(int *)count;
}

static bool matches(const char *filter, const char *topic)
{
    return topic_matches(slice_of(filter), slice_of(topic));
}

TEST(an_intersection_matches_just_what_both_filters_do)
{
    struct texts filters = {0};
    struct texts topics = {0};
    struct buffer common = {0};
    enumerate(&filters, NULL, filter_levels, 3);
    enumerate(&topics, NULL, name_levels, 4);
    for (size_t pair = 0; pair < filters.count * filters.count; pair++) {
        const char *a = filters.items[pair / filters.count];
        const char *b = filters.items[pair % filters.count];
        bool is_any = topic_filters_intersect(slice_of(a), slice_of(b), &common);
        assert_true(!is_any || !topic_filter_problem(buffer_slice(&common)));
        for (size_t i = 0; i < topics.count; i++)
            CHECK((is_any && matches(buffer_text(&common), topics.items[i])) ==
                      (matches(a, topics.items[i]) && matches(b, topics.items[i])),
                  "%s and %s, on %s", a, b, topics.items[i]);
    }
    buffer_free(&common);
    free_texts(&filters);
    free_texts(&topics);
}

/* Sets has[] by trying each topic. */
static struct topic_set draw_set(uint64_t *seed, const struct texts *filters,
                                 const struct texts *topics, bool *has)
{
    struct topic_set set = {0};
    memset(has, 0, topics->count);
    for (uint32_t n = 0, count = random_below(seed, 9); n < count; n++) {
        const char *filter = filters->items[random_below(seed, (uint32_t)filters->count)];
        bool includes = n < 6;
        (includes ? topic_set_include : topic_set_exclude)(&set, slice_of(filter));
        for (size_t i = 0; i < topics->count; i++)
            has[i] = matches(filter, topics->items[i]) ? includes : has[i];
    }
    return set;
}

TEST(a_narrowed_set_has_just_the_topics_that_both_had)
{
    struct texts filters = {0};
    struct texts topics = {0};
    enumerate(&filters, NULL, filter_levels, 3);
    enumerate(&topics, NULL, name_levels, 4);
    bool first_has[COUNT_OF(topics.items)];
    bool second_has[COUNT_OF(topics.items)];
    for (uint64_t round = 0, seed = 1; round < 500; round++) {
        struct topic_set first = draw_set(&seed, &filters, &topics, first_has);
        struct topic_set second = draw_set(&seed, &filters, &topics, second_has);
        bool covers = topic_set_covers(&first, &second);
        topic_set_narrow(&first, &second);
        for (size_t i = 0; i < topics.count; i++) {
            assert_int_equal(topic_set_overlaps(&first, slice_of(topics.items[i])),
                             first_has[i] && second_has[i]);
            assert_true(!covers || first_has[i] || !second_has[i]);
        }
        assert_true(topic_set_covers(&second, &first) && topic_set_equal(&first, &first));
        topic_set_free(&first);
        topic_set_free(&second);
    }
    free_texts(&filters);
    free_texts(&topics);
}

TEST(the_tree_finds_exactly_the_matching_filters_as_they_come_and_go)
{
    struct texts filters = {0};
    struct texts topics = {0};
    enumerate(&filters, NULL, filter_levels, 3);
    enumerate(&topics, NULL, name_levels, 4);
    struct topic_tree *tree = topic_tree_new();
    struct topic_entry *entries[COUNT_OF(filters.items)] = {0};
    int visits[COUNT_OF(filters.items)];
    uint64_t seed = 1;
    for (int step = 0; step < 5000; step++) {
        size_t chosen = random_below(&seed, (uint32_t)filters.count);
        if (entries[chosen])
            topic_tree_remove(entries[chosen]);
        entries[chosen] = entries[chosen] ? NULL
                                          : topic_tree_add(tree, slice_of(filters.items[chosen]),
                                                           &visits[chosen]);

        struct slice topic = slice_of(topics.items[random_below(&seed, (uint32_t)topics.count)]);
        memset(visits, 0, sizeof visits);
        topic_tree_match(tree, topic, count_visit, NULL);
        for (size_t i = 0; i < filters.count; i++)
            assert_int_equal(visits[i],
                             entries[i] && topic_matches(slice_of(filters.items[i]), topic));
    }
    topic_tree_free(tree);
    free_texts(&filters);
    free_texts(&topics);
}

TEST(a_tree_of_topics_gives_exactly_those_that_a_filter_matches)
{
    struct texts filters = {0};
    struct texts topics = {0};
    enumerate(&filters, NULL, filter_levels, 3);
    enumerate(&topics, NULL, name_levels, 4);
    struct topic_tree *tree = topic_tree_new();
    int visits[COUNT_OF(topics.items)];
    for (size_t i = 0; i < topics.count; i++)
        topic_tree_add(tree, slice_of(topics.items[i]), &visits[i]);
    for (size_t chosen = 0; chosen < filters.count; chosen++) {
        struct slice filter = slice_of(filters.items[chosen]);
        memset(visits, 0, sizeof visits);
        topic_tree_search(tree, filter, count_visit, NULL);
        for (size_t i = 0; i < topics.count; i++)
            assert_int_equal(visits[i], topic_matches(filter, slice_of(topics.items[i])));
    }
    topic_tree_free(tree);
    free_texts(&filters);
    free_texts(&topics);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_match_as_section_4_7_says),
        cmocka_unit_test(malformed_names_and_filters_are_named),
        cmocka_unit_test(a_word_is_more_specific_than_a_wildcard),
        cmocka_unit_test(covering_and_overlap_agree_with_trying_every_topic),
        cmocka_unit_test(an_intersection_matches_just_what_both_filters_do),
        cmocka_unit_test(a_narrowed_set_has_just_the_topics_that_both_had),
        cmocka_unit_test(the_tree_finds_exactly_the_matching_filters_as_they_come_and_go),
        cmocka_unit_test(a_tree_of_topics_gives_exactly_those_that_a_filter_matches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
