/* The indicators' arithmetic, and the topology, on surveys that are written out or drawn by lot. */
#include "support/unit.h"

#include "base/memory.h"
#include "base/random.h"
#include "catalog/keys.h"
#include "mqtt/topic.h"
#include "network/indicators/balance.h"
#include "network/indicators/indicators.h"
#include "network/indicators/topology.h"

/* With ' for ". */
static json_t *load(const char *text)
{
    char *copy = memory_copy_text(text);
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    json_t *value = json_loads(copy, 0, NULL);
    free(copy);
    assert_non_null(value);
    return value;
}

static void expect(const json_t *value, const char *text)
{
    json_t *expected = load(text);
    if (!json_equal(value, expected))
        fail_msg("%s", keys_to_text(value));
    json_decref(expected);
}

static json_t *make(indicators_maker *maker, const char *survey_text, const char *list_text)
{
    json_t *survey = load(survey_text);
    json_t *list = list_text ? load(list_text) : NULL;
    json_t *reply = maker(survey, list);
    json_decref(survey);
    json_decref(list);
    return reply;
}

static const char two_hubs[] =
    "{'complete': true, 'unreachable': 0, 'hubs': ["
    "{'supply': {'a/1': 1, 'a/2': 1}, 'demand': [{'filters': ['a/#', 'a/1'], 'clients': 1}]},"
    "{'supply': {'a/1': 3, 'a/2': 1, 'b/+': 1}, 'demand': [{'filters': ['+/1'], 'clients': 3},"
    "{'filters': ['c/#'], 'clients': 8}]}]}";
static const char own_clients[] = "{'publishers': [{'client': 'p', 'topics': ['a/2', 'a/1']}],"
                                  "'subscribers': [{'client': 's', 'filters': ['a/#', 'a/1']}]}";

TEST(topics_share_all_demand_whether_it_is_met_or_not)
{
    json_t *reply = make(indicators_of_topics, two_hubs, NULL);
    expect(reply,
           "{'complete': true, 'cut': false, 'hubs': 2, 'unreachable': 0, 'items': ["
           "{'topic': 'a/1', 'publishers': 4, 'subscribers': 4, 'share_of_all_demand': 0.25},"
           "{'topic': 'a/2', 'publishers': 2, 'subscribers': 1, 'share_of_all_demand': 0.0625},"
           "{'topic': 'b/+', 'publishers': 1, 'subscribers': 3, 'share_of_all_demand': 0.1875},"
           "{'topic': 'c/#', 'publishers': 0, 'subscribers': 8, 'share_of_all_demand': 0.5}]}");
    json_decref(reply);
}

TEST(a_publisher_serves_each_subscriber_once)
{
    json_t *reply = make(indicators_of_publishers, two_hubs, own_clients);
    expect(keys_get(reply, "items"),
           "[{'client': 'p', 'subscribers': 4, 'topics': ["
           "{'topic': 'a/1', 'publishers': 4, 'subscribers': 4, 'share_of_supply': 0.25},"
           "{'topic': 'a/2', 'publishers': 2, 'subscribers': 1, 'share_of_supply': 0.5}]}]");
    json_decref(reply);
}

TEST(a_subscribers_publishers_on_other_hubs_are_bounded)
{
    json_t *reply = make(indicators_of_subscribers, two_hubs, own_clients);
    expect(
        keys_get(reply, "items"),
        "[{'client': 's', 'filters': ['a/#', 'a/1'], 'publishers_low': 4, 'publishers_high': 5,"
        "'topics': [{'topic': 'a/1', 'publishers': 4, 'subscribers': 4, 'share_of_demand': 0.25},"
        "{'topic': 'a/2', 'publishers': 2, 'subscribers': 1, 'share_of_demand': 1.0}]}]");
    json_decref(reply);
}

TEST(a_client_that_came_after_the_survey_has_the_whole_share)
{
    json_t *reply = make(indicators_of_publishers, "{'hubs': [{}]}",
                         "{'publishers': [{'client': 'p', 'topics': ['a']}]}");
    expect(keys_get(reply, "items"),
           "[{'client': 'p', 'subscribers': 0, 'topics': ["
           "{'topic': 'a', 'publishers': 1, 'subscribers': 0, 'share_of_supply': 1.0}]}]");
    json_decref(reply);
}

TEST(whatever_is_left_out_makes_it_incomplete)
{
    static const char *const cases[][2] = {
        {"{'complete': false, 'hubs': [{}]}", "{}"},
        {"{'complete': true, 'hubs': [{}, {'cut': true}]}", "{}"},
        {"{'complete': true, 'hubs': [{}]}", "{'cut': true}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *reply = make(indicators_of_subscribers, cases[i][0], cases[i][1]);
        assert_true(json_is_false(keys_get(reply, "complete")));
        assert_int_equal(json_is_true(keys_get(reply, "cut")), i > 0);
        json_decref(reply);
    }
}

static json_t *make_crowded_survey(size_t topics, size_t groups)
{
    json_t *supply = json_object();
    json_t *demand = json_array();
    for (size_t i = 0; i < topics; i++) {
        char *topic = memory_printf("t/%zu", i);
        json_object_set_new(supply, topic, json_integer(INT64_MAX));
        free(topic);
    }
    for (size_t i = 0; i < groups; i++)
        json_array_append_new(demand, json_pack("{s[s]si}", "filters", "t/#", "clients", 1));
    return json_pack("{sbs[{soso}]}", "complete", true, "hubs", "supply", supply, "demand", demand);
}

TEST(the_work_and_the_reply_are_bounded)
{
    json_t *survey = make_crowded_survey(5000, 5000);
    struct balance *balance = balance_new(survey, NULL);
    assert_true(balance->is_cut);
    assert_in_range(balance->demand, 1, BALANCE_STEPS_MAX + 5000);
    balance_free(balance);
    json_decref(survey);

    survey = make_crowded_survey(INDICATORS_TOPICS_MAX + 1, 0);
    json_t *reply = indicators_of_topics(survey, NULL);
    assert_int_equal(json_array_size(keys_get(reply, "items")), INDICATORS_TOPICS_MAX);
    assert_true(json_is_true(keys_get(reply, "cut")));
    json_decref(reply);
    json_decref(survey);
}

#define HUBS 3
#define CLIENTS 12

/* Each publishes on its topics, and subscribes to its filters. */
struct person {
    size_t hub;
    json_t *topics, *filters;
};

static json_t *draw_some(uint64_t *seed, const char *const *words)
{
    json_t *some = json_array();
    for (; *words; words++)
        if (random_below(seed, 3) == 0)
            json_array_append_new(some, json_string(*words));
    return some;
}

static void enter(const struct person *person, size_t number, json_t *survey, json_t *list)
{
    json_t *hub = json_array_get(keys_get(survey, "hubs"), person->hub);
    for (size_t i = 0; i < json_array_size(person->topics); i++) {
        const char *topic = json_string_value(json_array_get(person->topics, i));
        json_int_t count = json_integer_value(keys_get(keys_get(hub, "supply"), topic));
        json_object_set_new(keys_get(hub, "supply"), topic, json_integer(count + 1));
    }
    json_array_append_new(keys_get(hub, "demand"),
                          json_pack("{sOsi}", "filters", person->filters, "clients", 1));
    if (person->hub > 0)
        return;
    json_t *client =
        json_pack("{sosIsOsO}", "client", json_sprintf("%zu", number), "number", (json_int_t)number,
                  "topics", person->topics, "filters", person->filters);
    json_array_append(keys_get(list, "publishers"), client);
    json_array_append_new(keys_get(list, "subscribers"), client);
}

static bool serves(const struct person *publisher, const struct person *subscriber)
{
    for (size_t i = 0; i < json_array_size(publisher->topics); i++)
        for (size_t j = 0; j < json_array_size(subscriber->filters); j++)
            if (topic_filters_overlap(
                    slice_of(json_string_value(json_array_get(publisher->topics, i))),
                    slice_of(json_string_value(json_array_get(subscriber->filters, j)))))
                return true;
    return false;
}

static json_int_t figure(const json_t *reply, size_t item, const char *key)
{
    return json_integer_value(keys_get(json_array_get(keys_get(reply, "items"), item), key));
}

static void compare(const struct person *people, const json_t *survey, const json_t *list,
                    bool is_one_hub)
{
    json_t *publishers = indicators_of_publishers(survey, list);
    json_t *subscribers = indicators_of_subscribers(survey, list);
    for (size_t i = 0; i < json_array_size(keys_get(list, "publishers")); i++) {
        const struct person *person = &people[figure(publishers, i, "number")];
        json_int_t served = 0;
        json_int_t serving = 0;
        for (size_t j = 0; j < CLIENTS; j++) {
            served += serves(person, &people[j]);
            serving += serves(&people[j], person);
        }
        json_int_t low = figure(subscribers, i, "publishers_low");
        json_int_t high = figure(subscribers, i, "publishers_high");
        assert_int_equal(figure(publishers, i, "subscribers"), served);
        assert_in_range(serving, low, high);
        assert_true(!is_one_hub || low == high);
    }
    json_decref(publishers);
    json_decref(subscribers);
}

TEST(the_figures_agree_with_asking_every_pair_of_clients)
{
    static const char *const topics[] = {"a/1", "a/2", "a", "b/1", "b/+", "$x/1", NULL};
    static const char *const filters[] = {"a/#", "+/1", "b/2", "#", "c", "$x/+", NULL};
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        size_t hubs = 1 + round % HUBS;
        json_t *survey = load("{'hubs': []}");
        json_t *list = load("{'publishers': [], 'subscribers': []}");
        for (size_t i = 0; i < hubs; i++)
            json_array_append_new(keys_get(survey, "hubs"), load("{'supply': {}, 'demand': []}"));
        struct person people[CLIENTS];
        for (size_t i = 0; i < CLIENTS; i++) {
            people[i].hub = i % hubs;
            people[i].topics = draw_some(&seed, topics);
            people[i].filters = draw_some(&seed, filters);
            enter(&people[i], i, survey, list);
        }
        compare(people, survey, list, hubs == 1);
        for (size_t i = 0; i < CLIENTS; i++) {
            json_decref(people[i].topics);
            json_decref(people[i].filters);
        }
        json_decref(survey);
        json_decref(list);
    }
}

TEST(a_link_is_listed_once_and_with_both_of_its_ends)
{
    json_t *survey = load(
        "{'complete': false, 'unreachable': 2, 'hubs': [{'id': '1', 'name': 'depot', 'links': ["
        "{'name': 'up', 'own': true, 'connected': false, 'hub': '2', 'hub_name': 'office'},"
        "{'name': 'up', 'own': false, 'connected': false, 'hub': '3', 'hub_name': 'truck'},"
        "{'name': 'old', 'own': true, 'connected': true, 'broker': true},"
        "{'name': 'new', 'own': true, 'connected': false}]},"
        "{'id': '2', 'name': 'office', 'links': ["
        "{'name': 'up', 'own': false, 'connected': true, 'hub': '1', 'hub_name': 'depot'}]}]}");
    json_t *topology = topology_of(survey);
    expect(topology, "{'complete': false, 'unreachable': 2, 'hubs': ["
                     "{'id': '1', 'name': 'depot', 'kind': 'weir', 'answered': true},"
                     "{'id': '2', 'name': 'office', 'kind': 'weir', 'answered': true},"
                     "{'id': '3', 'name': 'truck', 'kind': 'weir', 'answered': false},"
                     "{'id': 'other1', 'kind': 'broker', 'answered': false},"
                     "{'id': 'other2', 'kind': 'unknown', 'answered': false}], 'links': ["
                     "{'name': 'up', 'from': '1', 'to': '2', 'connected': false},"
                     "{'name': 'up', 'from': '3', 'to': '1', 'connected': false},"
                     "{'name': 'old', 'from': '1', 'to': 'other1', 'connected': true},"
                     "{'name': 'new', 'from': '1', 'to': 'other2', 'connected': false}]}");
    json_decref(topology);
    json_decref(survey);
}

TEST(names_stay_text_in_graphml)
{
    json_t *topology = load("{'hubs': [{'id': '1', 'name': '<a>&\\\"\\r\\u0007\\uffffé'}]}");
    struct buffer out = {0};
    topology_write_graphml(topology, &out);
    assert_non_null(
        strstr(buffer_text(&out), "\"node_name\">&#60;a&#62;&#38;&#34;&#13;\ufffd\ufffdé</data>"));
    buffer_free(&out);
    json_decref(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(topics_share_all_demand_whether_it_is_met_or_not),
        cmocka_unit_test(a_publisher_serves_each_subscriber_once),
        cmocka_unit_test(a_subscribers_publishers_on_other_hubs_are_bounded),
        cmocka_unit_test(a_client_that_came_after_the_survey_has_the_whole_share),
        cmocka_unit_test(whatever_is_left_out_makes_it_incomplete),
        cmocka_unit_test(the_work_and_the_reply_are_bounded),
        cmocka_unit_test(the_figures_agree_with_asking_every_pair_of_clients),
        cmocka_unit_test(a_link_is_listed_once_and_with_both_of_its_ends),
        cmocka_unit_test(names_stay_text_in_graphml),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
