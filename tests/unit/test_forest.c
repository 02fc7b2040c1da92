/* Watches over simulated networks. It prints the traffic that docs/performance.md has. */
#include "support/mesh.h"

#include <math.h>
#include <stdio.h>

enum shape {
    SHAPE_TREE,
    SHAPE_CHAIN,
    SHAPE_STAR,
    SHAPE_RING,
    SHAPE_WEB, /* a ring with chords */
    SHAPES,
};

static const char *const shape_names[SHAPES] = {"tree", "chain", "star", "ring", "web"};

static size_t any_below(size_t bound)
{
    return random_below(&mesh.seed, (uint32_t)bound);
}

static void build(uint64_t seed, enum shape shape, size_t hubs)
{
    mesh_start(seed, hubs);
    for (size_t i = 1; i < hubs; i++)
        mesh_join(shape == SHAPE_TREE ? any_below(i) : shape == SHAPE_STAR ? 0 : i - 1, i);
    if (shape >= SHAPE_RING && hubs > 1)
        mesh_join(hubs - 1, 0);
    for (size_t i = 0; shape == SHAPE_WEB && i + 2 < hubs; i++)
        mesh_join(i, i + 2 + any_below(hubs - i - 2));
}

static size_t index_of(const struct mesh_end *end)
{
    return (size_t)(end->hub - mesh.hubs);
}

/* As bits: those that hub 0 can reach, and those just beyond. */
static unsigned find_reachable(unsigned *beyond)
{
    unsigned reached = 1;
    *beyond = 0;
    for (size_t round = 0; round < mesh.hub_count; round++) {
        for (const struct mesh_link *link = mesh.links; link < mesh.links + mesh.link_count;
             link++) {
            unsigned ends = 1U << index_of(&link->ends[0]) | 1U << index_of(&link->ends[1]);
            if (reached & ends)
                *(link->is_up ? &reached : beyond) |= ends;
        }
    }
    *beyond &= ~reached;
    return reached;
}

static double true_value(enum metric metric, unsigned hubs)
{
    double value = metric == METRIC_MIN || metric == METRIC_MAX ? NAN : 0;
    for (size_t i = 0; i < mesh.hub_count; i++) {
        double own = mesh.hubs[i].value;
        if (hubs >> i & 1)
            value = metric == METRIC_MIN   ? fmin(value, own)
                    : metric == METRIC_MAX ? fmax(value, own)
                                           : value + own;
    }
    return value;
}

static void check_report(enum metric metric, const char *label)
{
    unsigned beyond = 0;
    unsigned reached = find_reachable(&beyond);
    double value = true_value(metric, reached);
    struct figure figure = mesh.report.figure;
    CHECK(isnan(value) ? figure.is_void
                       : !figure.is_void && figure.low <= value && value <= figure.high,
          "%s: %g is not in [%g, %g]", label, value, figure.low, figure.high);
    CHECK(mesh.report.hubs == (size_t)__builtin_popcount(reached) &&
              mesh.report.unreachable == (size_t)__builtin_popcount(beyond) &&
              mesh.report.is_complete == !beyond,
          "%s: it counts %zu hubs and misses %zu", label, mesh.report.hubs,
          mesh.report.unreachable);
    for (size_t i = 0; i < mesh.hub_count; i++)
        CHECK(mesh.hubs[i].gauges == (reached >> i & 1), "%s: hub %zu measures", label, i);
}

/* Eighths add up exactly, in any order. */
static void change_value(enum metric metric)
{
    double *value = &mesh.hubs[any_below(mesh.hub_count)].value;
    if (metric == METRIC_PUBLISHERS)
        *value = fmax(*value + (double)any_below(7) - 3, 0);
    else if (metric != METRIC_SUM && any_below(3) == 0)
        *value = NAN;
    else
        *value = (isnan(*value) ? 0 : *value) + ((double)any_below(161) - 80) / 8;
}

static void churn(enum metric metric)
{
    mesh.has_messages = any_below(2);
    for (size_t steps = any_below(30); steps > 0; steps--) {
        change_value(metric);
        if (mesh.link_count > 0 && any_below(12) == 0)
            mesh_set_link(&mesh.links[any_below(mesh.link_count)], any_below(3) > 0);
        if (any_below(100) == 0)
            mesh_watch(metric, mesh.imprecision);
        mesh_step();
    }
}

static void check_all_is_forgotten(void)
{
    mesh_unwatch();
    mesh_settle();
    mesh_step();
    for (size_t i = 0; i < mesh.hub_count; i++)
        assert_true(forest_is_empty(mesh.hubs[i].forest));
}

TEST(every_settled_report_holds_the_true_value)
{
    static const enum metric metrics[] = {METRIC_PUBLISHERS, METRIC_SUM, METRIC_MIN, METRIC_MAX};
    static const double imprecisions[] = {0, 0.5, 1, 5, 10, 100};
    for (uint64_t seed = 0; seed < (uint64_t)SHAPES * MESH_HUBS_MAX * COUNT_OF(metrics); seed++) {
        enum shape shape = seed % SHAPES;
        enum metric metric = metrics[seed / SHAPES / MESH_HUBS_MAX];
        build(seed, shape, 1 + seed / SHAPES % MESH_HUBS_MAX);
        char label[64];
        snprintf(label, sizeof label, "seed %d, a %s of %zu", (int)seed, shape_names[shape],
                 mesh.hub_count);
        mesh_watch(metric, imprecisions[any_below(COUNT_OF(imprecisions))]);
        for (int round = 0; round < 12; round++) {
            churn(metric);
            mesh_settle();
            check_report(metric, label);
        }
        check_all_is_forgotten();
        mesh_stop();
    }
}

static void give_all(double value)
{
    for (size_t i = 0; i < mesh.hub_count; i++)
        mesh.hubs[i].value = value;
}

TEST(the_first_report_waits_for_every_hub)
{
    for (enum shape shape = 0; shape < SHAPES; shape++) {
        build(7, shape, MESH_HUBS_MAX);
        give_all(100);
        mesh_watch(METRIC_PUBLISHERS, 0);
        mesh_settle();
        assert_int_equal(mesh.reports, 1);
        check_report(METRIC_PUBLISHERS, shape_names[shape]);
        mesh_stop();
    }
}

/* Each step of ±1 is at a hub of its own, and settles. Counts only what follows the first report.
 */
static void walk(enum shape shape, size_t hubs, double imprecision, int steps)
{
    build(1, shape, hubs);
    give_all(10000);
    mesh_watch(METRIC_PUBLISHERS, imprecision);
    mesh_settle();
    mesh.reports = mesh.alone = mesh.bytes = 0;
    uint64_t seed = 2;
    for (int i = 0; i < steps; i++) {
        mesh.hubs[random_below(&seed, (uint32_t)hubs)].value += random_below(&seed, 2) ? 1 : -1;
        struct figure before = mesh.report.figure;
        size_t reports = mesh.reports;
        mesh_settle();
        check_report(METRIC_PUBLISHERS, shape_names[shape]);
        double value = mesh.hubs[0].value;
        if (hubs == 1)
            assert_int_equal(mesh.reports - reports, value < before.low || value > before.high);
    }
    print_message("%s of %zu, imprecision %g, %d steps: %zu reports, %zu updates, %zu bytes\n",
                  shape_names[shape], hubs, imprecision, steps, mesh.reports, mesh.alone,
                  mesh.bytes);
    mesh_stop();
}

TEST(on_one_hub_imprecision_saves_most_reports)
{
    walk(SHAPE_TREE, 1, 1, 100000);
    double reports = (double)mesh.reports;
    walk(SHAPE_TREE, 1, 5, 100000);
    assert_true((double)mesh.reports <= 0.15 * reports);
    walk(SHAPE_TREE, 1, 10, 100000);
    assert_true((double)mesh.reports <= 0.05 * reports);
}

TEST(between_sixteen_hubs_imprecision_saves_traffic)
{
    static const double imprecisions[] = {0, 10, 50, 200};
    static const enum shape shapes[] = {SHAPE_STAR, SHAPE_TREE, SHAPE_RING};
    for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
        size_t updates[COUNT_OF(imprecisions)];
        for (size_t i = 0; i < COUNT_OF(imprecisions); i++) {
            walk(shapes[shape], MESH_HUBS_MAX, imprecisions[i], 2000);
            updates[i] = mesh.alone;
            assert_true(i == 0 || updates[i] <= updates[i - 1]);
        }
        assert_true(updates[3] * 10 < updates[0]);
    }
}

TEST(a_small_change_causes_no_traffic_anywhere)
{
    build(3, SHAPE_TREE, MESH_HUBS_MAX);
    give_all(100);
    mesh_watch(METRIC_PUBLISHERS, 64);
    mesh_settle();
    give_all(1000); /* so that each reports again, with all of its share */
    mesh_settle();
    for (size_t i = 0; i < mesh.hub_count; i++) {
        mesh.alone = mesh.reports = 0;
        mesh.hubs[i].value++;
        mesh_settle();
        assert_int_equal(mesh.alone + mesh.reports, 0);
        mesh.hubs[i].value--;
    }
    mesh_stop();
}

TEST(updates_ride_on_messages_and_go_alone_only_without)
{
    build(4, SHAPE_CHAIN, 4);
    mesh_watch(METRIC_PUBLISHERS, 0);
    mesh_settle();
    for (int has_messages = 0; has_messages < 2; has_messages++) {
        mesh.has_messages = has_messages;
        mesh.alone = mesh.ridden = 0;
        mesh.hubs[3].value++;
        mesh_settle();
        check_report(METRIC_PUBLISHERS, "riding");
        assert_int_equal(mesh.ridden, has_messages ? 3 : 0);
        assert_int_equal(mesh.alone, has_messages ? 0 : 3);
    }
    mesh_stop();
}

TEST(a_hub_that_does_not_answer_is_the_only_one_missed)
{
    build(5, SHAPE_CHAIN, 4);
    give_all(1);
    mesh.hubs[3].is_silent = true;
    mesh_watch(METRIC_PUBLISHERS, 0);
    mesh_settle();
    assert_true(mesh.report.figure.low == 3 && mesh.report.unreachable == 1);
    assert_false(mesh.report.is_complete);
    mesh.hubs[3].is_silent = false;
    mesh_settle();
    check_report(METRIC_PUBLISHERS, "woken");
    mesh_stop();
}

TEST(a_hub_that_cannot_measure_passes_the_others_on_and_says_so)
{
    build(5, SHAPE_CHAIN, 3);
    give_all(1);
    mesh_watch(METRIC_SUM, 0);
    mesh_settle();
    mesh.hubs[1].is_blind = true;
    mesh.hubs[2].value = 5;
    mesh_settle();
    assert_true(mesh.report.figure.low == 6 && !mesh.report.is_complete);
    mesh.hubs[1].is_blind = false;
    mesh_settle();
    check_report(METRIC_SUM, "seeing again");
    mesh_stop();
}

TEST(a_hub_reports_by_the_way_that_has_the_most_topics)
{
    mesh_start(6, 3);
    give_all(1);
    mesh_set_filter(mesh_join(0, 1), "a/#");
    struct mesh_link *detour = mesh_join(2, 1);
    mesh_join(0, 2);
    mesh_watch(METRIC_PUBLISHERS, 0);
    mesh_settle();
    check_report(METRIC_PUBLISHERS, "by the detour");
    mesh_set_filter(detour, "b/#");
    mesh_settle();
    assert_true(mesh.report.figure.low == 3 && mesh.report.unreachable == 0);
    assert_false(mesh.report.is_complete);
    mesh_stop();
}

TEST(malformed_news_is_refused)
{
    static const char *const spoilers[] = {
        "{\"topics\":[\"#/a\"]}",
        "{\"except\":7}",
        "{\"path\":[3]}",
        "{\"width\":-1}",
        "{\"window\":10}",
        "{\"topics\":[\"a\",\"$weir/stream/s/#\"]}",
        "{\"topics\":[\"$weir/#\"]}",
        "{}",
    };
    mesh_start(8, 2);
    struct neighbour *neighbour = mesh_join(0, 1)->ends[0].neighbour;
    for (size_t i = 0; i < COUNT_OF(spoilers); i++) {
        json_t *offer =
            json_pack("{sss[s]s[]s[]}", "metric", "sum", "topics", "#", "except", "path");
        json_object_update_new(offer, json_loads(spoilers[i], 0, NULL));
        json_t *news = json_pack("[{ssso}]", "id", "0000000000000001", "offer", offer);
        bool is_sound = i == COUNT_OF(spoilers) - 1;
        assert_int_equal(neighbour_hear(neighbour, news, &(struct error){0}), is_sound ? 0 : -1);
        assert_int_equal(forest_is_empty(mesh.hubs[0].forest), !is_sound);
        json_decref(news);
    }
    mesh_stop();
}

/* Hub 0 has a watch, and hears this of it from its one neighbour. */
static int hear_answer(enum metric metric, const char *text)
{
    mesh_start(9, 2);
    struct neighbour *neighbour = mesh_join(0, 1)->ends[0].neighbour;
    mesh_watch(metric, 5);
    forest_tend(mesh.hubs[0].forest, mesh.now);
    json_t *news = neighbour_take_news(neighbour, false);
    json_t *item = json_array_get(news, 0);
    json_t *answer = json_pack("{sOs[s]s[]}", "serial",
                               json_object_get(json_object_get(item, "offer"), "serial"), "hubs",
                               "0000000000000002", "missing");
    json_object_update_new(answer, json_loads(text, 0, NULL));
    json_object_set_new(item, "answer", answer);
    json_object_del(item, "offer");
    int result = neighbour_hear(neighbour, news, &(struct error){0});
    json_decref(news);
    forest_tend(mesh.hubs[0].forest, mesh.now);
    mesh_stop();
    return result;
}

TEST(a_figure_that_cannot_be_is_refused)
{
    static const struct {
        const char *answer;
        enum metric refusing, taking;
    } cases[] = {
        {"{\"low\":-1,\"high\":1}", METRIC_PUBLISH_RATE, METRIC_SUM},
        {"{\"low\":1,\"high\":1.5}", METRIC_PUBLISHERS, METRIC_PUBLISH_RATE},
        {"{}", METRIC_COUNT, METRIC_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(hear_answer(cases[i].refusing, cases[i].answer) < 0 &&
                  hear_answer(cases[i].taking, cases[i].answer) == 0,
              "%s", cases[i].answer);
    assert_int_equal(hear_answer(METRIC_COUNT, "{\"partial\":true}"), 0);
    assert_int_equal(hear_answer(METRIC_SUM, "{\"low\":\"0\",\"high\":1}"), -1);
}

TEST(a_report_that_counts_a_hub_twice_is_not_complete)
{
    hear_answer(METRIC_COUNT, "{\"low\":1,\"high\":1}");
    assert_true(mesh.reports == 1 && mesh.report.is_complete);
    hear_answer(METRIC_COUNT, "{\"low\":1,\"high\":1,\"hubs\":[\"0000000000000001\"]}");
    assert_true(mesh.reports == 1 && !mesh.report.is_complete);
}

TEST(silent_hubs_that_keep_reconnecting_do_not_hold_reports_back)
{
    mesh_start(10, 3);
    struct mesh_link *links[] = {mesh_join(0, 1), mesh_join(0, 2)};
    give_all(1);
    mesh_watch(METRIC_PUBLISHERS, 0);
    mesh_settle();
    mesh.hubs[1].is_silent = mesh.hubs[2].is_silent = true;
    mesh.hubs[0].value = 7;
    for (int turn = 0; turn < 4; turn++) {
        mesh_set_link(links[turn % 2], true);
        for (int64_t end = mesh.now + FOREST_ANSWER_PATIENCE / 3; mesh.now < end;)
            mesh_step();
    }
    assert_true(mesh.report.figure.low == 7 && !mesh.report.is_complete);
    mesh_stop();
}

/* Returns how many of them hub 0 measures. */
static size_t offer_many(const char *metric, size_t filters)
{
    mesh_start(11, 2);
    struct neighbour *neighbour = mesh_join(0, 1)->ends[0].neighbour;
    json_t *topics = json_array();
    for (size_t i = 0; i < filters; i++)
        json_array_append_new(topics, json_sprintf("t%zu", i));
    for (int id = 1; id <= 70; id++) {
        json_t *news =
            json_pack("[{sos{sssOs[]s[s]}}]", "id", json_sprintf("%016x", id), "offer", "metric",
                      metric, "topics", topics, "except", "path", "0000000000000002");
        assert_int_equal(neighbour_hear(neighbour, news, &(struct error){0}), 0);
        json_decref(news);
    }
    forest_tend(mesh.hubs[0].forest, mesh.now);
    size_t gauges = mesh.hubs[0].gauges;
    json_decref(topics);
    mesh_stop();
    return gauges;
}

TEST(one_link_can_ask_for_only_so_much_work)
{
    assert_int_equal(offer_many("publishers", 10), 70);
    assert_int_equal(offer_many("publishers", 512), 32);
    assert_int_equal(offer_many("survey", 1), 63);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_settled_report_holds_the_true_value),
        cmocka_unit_test(the_first_report_waits_for_every_hub),
        cmocka_unit_test(on_one_hub_imprecision_saves_most_reports),
        cmocka_unit_test(between_sixteen_hubs_imprecision_saves_traffic),
        cmocka_unit_test(a_small_change_causes_no_traffic_anywhere),
        cmocka_unit_test(updates_ride_on_messages_and_go_alone_only_without),
        cmocka_unit_test(a_hub_that_does_not_answer_is_the_only_one_missed),
        cmocka_unit_test(a_hub_that_cannot_measure_passes_the_others_on_and_says_so),
        cmocka_unit_test(a_hub_reports_by_the_way_that_has_the_most_topics),
        cmocka_unit_test(malformed_news_is_refused),
        cmocka_unit_test(a_figure_that_cannot_be_is_refused),
        cmocka_unit_test(a_report_that_counts_a_hub_twice_is_not_complete),
        cmocka_unit_test(silent_hubs_that_keep_reconnecting_do_not_hold_reports_back),
        cmocka_unit_test(one_link_can_ask_for_only_so_much_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
