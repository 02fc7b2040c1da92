#include "network/indicators/indicators.h"

#include "base/memory.h"
#include "catalog/keys.h"
#include "network/indicators/balance.h"

struct sheet {
    struct balance *balance;
    struct trades found;
    size_t topics; /* written so far */
};

typedef json_t *trade_writer(const struct balance *balance, const struct trade *trade);
typedef void client_writer(struct sheet *sheet, json_t *client);

static int compare_trades(const void *a, const void *b)
{
    return strcmp((*(struct trade *const *)a)->topic, (*(struct trade *const *)b)->topic);
}

static json_t *write_found(struct sheet *sheet, trade_writer *write)
{
    json_t *items = json_array();
    size_t count = MIN(sheet->found.count, INDICATORS_TOPICS_MAX - sheet->topics);
    sheet->balance->is_cut |= count < sheet->found.count;
    sheet->topics += count;
    if (count > 0)
        qsort(sheet->found.each, sheet->found.count, sizeof(struct trade *), compare_trades);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(items, write(sheet->balance, sheet->found.each[i]));
    return items;
}

/* A client can come between the survey and the list, and is then the only one that is known. */
static json_t *write_trade(const struct trade *trade, const char *key, int64_t part, int64_t whole)
{
    return json_pack("{sssIsIsf}", "topic", trade->topic, "publishers",
                     (json_int_t)trade->publishers, "subscribers", (json_int_t)trade->subscribers,
                     key, (double)part / (double)MAX(whole, 1));
}

static json_t *write_topic(const struct balance *balance, const struct trade *trade)
{
    return write_trade(trade, "share_of_all_demand", trade->subscribers, balance->demand);
}

static json_t *write_supplied(const struct balance *balance, const struct trade *trade)
{
    (void)balance;
    return write_trade(trade, "share_of_supply", 1, trade->publishers);
}

static json_t *write_demanded(const struct balance *balance, const struct trade *trade)
{
    (void)balance;
    return write_trade(trade, "share_of_demand", 1, trade->subscribers);
}

/* Takes the items, and frees the sheet. */
static json_t *finish(struct sheet *sheet, const json_t *survey, json_t *items)
{
    bool is_cut = sheet->balance->is_cut;
    json_t *reply =
        json_pack("{sbsbsIsIso}", "complete", json_is_true(keys_get(survey, "complete")) && !is_cut,
                  "cut", is_cut, "hubs", (json_int_t)sheet->balance->hub_count, "unreachable",
                  json_integer_value(keys_get(survey, "unreachable")), "items", items);
    balance_free(sheet->balance);
    free(sheet->found.each);
    return reply;
}

json_t *indicators_of_topics(const json_t *survey, const json_t *list)
{
    struct sheet sheet = {.balance = balance_new(survey, list)};
    for (struct trade *trade = map_first(&sheet.balance->trades); trade; trade = map_next(trade))
        ARRAY_PUSH(sheet.found.each, sheet.found.count, sheet.found.capacity, trade);
    return finish(&sheet, survey, write_found(&sheet, write_topic));
}

static int compare_clients(const void *a, const void *b)
{
    return strcmp(keys_get_text(*(json_t *const *)a, "client"),
                  keys_get_text(*(json_t *const *)b, "client"));
}

static json_t *write_clients(const json_t *survey, const json_t *list, const char *role,
                             client_writer *write)
{
    struct sheet sheet = {.balance = balance_new(survey, list)};
    size_t count = json_array_size(keys_get(list, role));
    json_t **clients = memory_new(count, sizeof(json_t *));
    for (size_t i = 0; i < count; i++)
        clients[i] = json_copy(json_array_get(keys_get(list, role), i));
    qsort(clients, count, sizeof(json_t *), compare_clients);
    json_t *items = json_array();
    for (size_t i = 0; i < count; i++) {
        write(&sheet, clients[i]);
        json_array_append_new(items, clients[i]);
    }
    free(clients);
    return finish(&sheet, survey, items);
}

static void write_publisher(struct sheet *sheet, json_t *client)
{
    balance_find(sheet->balance, keys_get(client, "topics"), &sheet->found);
    json_object_del(client, "topics");
    json_object_set_new(client, "subscribers",
                        json_integer(balance_count_subscribers(sheet->balance, &sheet->found)));
    json_object_set_new(client, "topics", write_found(sheet, write_supplied));
}

json_t *indicators_of_publishers(const json_t *survey, const json_t *list)
{
    return write_clients(survey, list, "publishers", write_publisher);
}

static void write_subscriber(struct sheet *sheet, json_t *client)
{
    balance_match(sheet->balance, keys_get(client, "filters"), &sheet->found);
    struct bounds publishers = balance_count_publishers(sheet->balance, &sheet->found);
    json_object_set_new(client, "publishers_low", json_integer(publishers.low));
    json_object_set_new(client, "publishers_high", json_integer(publishers.high));
    json_object_set_new(client, "topics", write_found(sheet, write_demanded));
}

json_t *indicators_of_subscribers(const json_t *survey, const json_t *list)
{
    return write_clients(survey, list, "subscribers", write_subscriber);
}
