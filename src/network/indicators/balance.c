#include "network/indicators/balance.h"

#include "base/memory.h"
#include "catalog/keys.h"
#include "mqtt/topic.h"

/* Another hub's figure could otherwise overflow a sum. */
#define CLIENTS_MAX INT32_MAX

struct search {
    uint64_t mark;
    struct trades *found;
    size_t hits;
};

static int64_t read_clients(const json_t *number)
{
    int64_t clients = json_integer_value(number);
    return clients < 0 ? 0 : MIN(clients, CLIENTS_MAX);
}

static bool spend(struct balance *balance, size_t steps)
{
    balance->steps += steps;
    balance->is_cut |= balance->steps > BALANCE_STEPS_MAX;
    return balance->steps <= BALANCE_STEPS_MAX;
}

static void add_to(struct trades *trades, struct trade *trade)
{
    ARRAY_PUSH(trades->each, trades->count, trades->capacity, trade);
}

static struct trade *trade_of(struct balance *balance, const char *topic)
{
    struct trade *trade = map_find(&balance->trades, slice_of(topic));
    if (!trade) {
        trade = map_add(&balance->trades, slice_of(topic), sizeof *trade);
        trade->topic = map_key(trade).data;
    }
    return trade;
}

static void add_named(struct balance *balance, const json_t *publishers)
{
    balance->publishers = memory_new(json_array_size(publishers), sizeof *balance->publishers);
    for (size_t i = 0; i < json_array_size(publishers); i++) {
        const json_t *topics = keys_get(json_array_get(publishers, i), "topics");
        balance->publishers[i].clients = 1;
        for (size_t j = 0; j < json_array_size(topics); j++) {
            struct trade *trade = trade_of(balance, json_string_value(json_array_get(topics, j)));
            ARRAY_PUSH(trade->named, trade->named_count, trade->named_capacity,
                       &balance->publishers[i]);
            trade->publishers++;
        }
    }
}

/* The first hub's counts include the named. */
static void add_supply(struct balance *balance, size_t hub, json_t *supply)
{
    const char *topic = NULL;
    json_t *count = NULL;
    json_object_foreach(supply, topic, count) {
        struct strangers strangers = {hub, read_clients(count)};
        if (strangers.clients == 0)
            continue;
        struct trade *trade = trade_of(balance, topic);
        strangers.clients -= hub == 0 ? (int64_t)trade->named_count : 0;
        if (strangers.clients <= 0)
            continue;
        ARRAY_PUSH(trade->others, trade->other_count, trade->other_capacity, strangers);
        trade->publishers += strangers.clients;
    }
}

static void index_supply(struct balance *balance)
{
    balance->exact = topic_tree_new();
    for (struct trade *trade = map_first(&balance->trades); trade; trade = map_next(trade)) {
        if (strpbrk(trade->topic, "+#"))
            add_to(&balance->advertised, trade);
        else
            topic_tree_add(balance->exact, slice_of(trade->topic), trade);
    }
}

static void note_hit(void *context, void *value)
{
    struct search *search = context;
    struct trade *trade = value;
    search->hits++;
    if (trade->mark != search->mark)
        add_to(search->found, trade);
    trade->mark = search->mark;
}

/* A filter that matches nothing stands for itself: it is demand that is not met. */
static void match_filter(struct balance *balance, const char *filter, struct search *search)
{
    search->hits = 0;
    spend(balance, topic_tree_search(balance->exact, slice_of(filter), note_hit, search));
    for (size_t i = 0; i < balance->advertised.count; i++)
        if (topic_filters_overlap(slice_of(filter), slice_of(balance->advertised.each[i]->topic)))
            note_hit(search, balance->advertised.each[i]);
    if (search->hits == 0)
        note_hit(search, trade_of(balance, filter));
}

void balance_match(struct balance *balance, const json_t *filters, struct trades *found)
{
    struct search search = {++balance->marks, found, 0};
    found->count = 0;
    for (size_t i = 0; i < json_array_size(filters) && spend(balance, balance->advertised.count);
         i++)
        match_filter(balance, json_string_value(json_array_get(filters, i)), &search);
}

void balance_find(const struct balance *balance, const json_t *topics, struct trades *found)
{
    found->count = 0;
    for (size_t i = 0; i < json_array_size(topics); i++) {
        struct trade *trade =
            map_find(&balance->trades, slice_of(json_string_value(json_array_get(topics, i))));
        if (trade)
            add_to(found, trade);
    }
}

static void add_demand(struct balance *balance, const json_t *demands)
{
    balance->subscribers = memory_new(json_array_size(demands), sizeof *balance->subscribers);
    struct trades found = {0};
    for (size_t i = 0; i < json_array_size(demands); i++) {
        const json_t *demand = json_array_get(demands, i);
        struct crowd *crowd = &balance->subscribers[i];
        crowd->clients = read_clients(keys_get(demand, "clients"));
        balance_match(balance, crowd->clients > 0 ? keys_get(demand, "filters") : NULL, &found);
        for (size_t j = 0; j < found.count; j++) {
            struct trade *trade = found.each[j];
            ARRAY_PUSH(trade->takers, trade->taker_count, trade->taker_capacity, crowd);
            trade->subscribers += crowd->clients;
            balance->demand += crowd->clients;
        }
    }
    free(found.each);
}

struct balance *balance_new(const json_t *survey, const json_t *list)
{
    struct balance *balance = memory_new(1, sizeof *balance);
    const json_t *hubs = keys_get(survey, "hubs");
    json_t *demands = json_array();
    balance->hub_count = json_array_size(hubs);
    balance->is_cut = json_is_true(keys_get(list, "cut"));
    add_named(balance, keys_get(list, "publishers"));
    for (size_t i = 0; i < balance->hub_count; i++) {
        const json_t *hub = json_array_get(hubs, i);
        add_supply(balance, i, keys_get(hub, "supply"));
        json_array_extend(demands, keys_get(hub, "demand"));
        balance->is_cut |= json_is_true(keys_get(hub, "cut"));
    }
    index_supply(balance);
    add_demand(balance, demands);
    json_decref(demands);
    return balance;
}

void balance_free(struct balance *balance)
{
    for (struct trade *trade = map_first(&balance->trades); trade; trade = map_next(trade)) {
        free(trade->takers);
        free(trade->named);
        free(trade->others);
    }
    map_clear(&balance->trades);
    topic_tree_free(balance->exact);
    free(balance->advertised.each);
    free(balance->publishers);
    free(balance->subscribers);
    free(balance);
}

static int64_t count_unmarked(struct crowd *const *crowds, size_t count, uint64_t mark)
{
    int64_t clients = 0;
    for (size_t i = 0; i < count; i++) {
        clients += crowds[i]->mark == mark ? 0 : crowds[i]->clients;
        crowds[i]->mark = mark;
    }
    return clients;
}

int64_t balance_count_subscribers(struct balance *balance, const struct trades *trades)
{
    uint64_t mark = ++balance->marks;
    int64_t clients = 0;
    for (size_t i = 0; i < trades->count && spend(balance, trades->each[i]->taker_count); i++)
        clients += count_unmarked(trades->each[i]->takers, trades->each[i]->taker_count, mark);
    return clients;
}

/* A hub has at least as many as its busiest topic, and at most the sum of them all. */
struct bounds balance_count_publishers(struct balance *balance, const struct trades *trades)
{
    uint64_t mark = ++balance->marks;
    int64_t *most = memory_new(balance->hub_count, sizeof *most);
    struct bounds bounds = {0};
    for (size_t i = 0; i < trades->count; i++) {
        const struct trade *trade = trades->each[i];
        if (!spend(balance, trade->named_count + trade->other_count))
            break;
        int64_t named = count_unmarked(trade->named, trade->named_count, mark);
        bounds.low += named;
        bounds.high += named;
        for (size_t j = 0; j < trade->other_count; j++) {
            struct strangers others = trade->others[j];
            bounds.low += MAX(others.clients - most[others.hub], 0);
            bounds.high += others.clients;
            most[others.hub] = MAX(most[others.hub], others.clients);
        }
    }
    free(most);
    return bounds;
}
