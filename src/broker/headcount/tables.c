/* Supply and demand at one moment, topic by topic or client by client. */
#include "broker/headcount/parts.h"

/* For each of the two sides. */
#define SIDE_BYTES_MAX (127 * KIB)
/* For what surrounds a topic with its number, and an item of a list. */
#define TOPIC_OVERHEAD 16
#define ITEM_OVERHEAD 80

struct budget {
    size_t spent;
    bool is_cut;
};

static bool afford(struct budget *budget, size_t cost)
{
    bool fits = budget->spent + cost <= SIDE_BYTES_MAX;
    budget->spent += fits ? cost : 0;
    budget->is_cut |= !fits;
    return fits;
}

/* No less than it takes as an item in JSON. */
static size_t cost_of(struct slice text)
{
    size_t cost = sizeof "\"\", ";
    for (size_t i = 0; i < text.length; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        cost += byte < ' ' ? strlen("\\u0000") : byte == '"' || byte == '\\' ? 2 : 1;
    }
    return cost;
}

static int compare_slices(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

/* For free(). */
static struct slice *sort_keys(const struct map *keys)
{
    struct slice *sorted = memory_new(map_count(keys) + 1, sizeof *sorted);
    size_t count = 0;
    for (const void *each = map_first(keys); each; each = map_next(each))
        sorted[count++] = map_key(each);
    qsort(sorted, count, sizeof *sorted, compare_slices);
    return sorted;
}

/* In order, as many as the budget allows. */
static json_t *list_keys(const struct map *keys, struct budget *budget)
{
    struct slice *sorted = sort_keys(keys);
    json_t *list = json_array();
    for (size_t i = 0; i < map_count(keys) && afford(budget, cost_of(sorted[i])); i++)
        json_array_append_new(list, json_stringn(sorted[i].data, sorted[i].length));
    free(sorted);
    return list;
}

static void add_one(json_t *number)
{
    json_integer_set(number, json_integer_value(number) + 1);
}

static json_t *tabulate_supply(const struct headcount *headcount, const struct topic_set *topics,
                               struct budget *budget)
{
    json_t *table = json_object();
    for (const struct supply *supply = headcount->supplies; supply; supply = supply->next) {
        struct map keys = {0};
        publishers_list_topics(supply, topics, &keys);
        for (const void *each = map_first(&keys); each; each = map_next(each)) {
            struct slice topic = map_key(each);
            json_t *publishers = json_object_get(table, topic.data);
            if (publishers)
                add_one(publishers);
            else if (afford(budget, TOPIC_OVERHEAD + cost_of(topic)))
                json_object_set_new(table, topic.data, json_integer(1));
        }
        budget->is_cut |= supply->is_cut && map_count(&keys) > 0;
        map_clear(&keys);
    }
    return table;
}

/* Writes what clients with the same filters have in common, and returns what those would cost. */
static size_t sign(const struct map *filters, struct buffer *signature)
{
    struct slice *sorted = sort_keys(filters);
    size_t cost = 0;
    signature->length = 0;
    for (size_t i = 0; i < map_count(filters); i++) {
        buffer_append_sized(signature, sorted[i]);
        cost += cost_of(sorted[i]);
    }
    free(sorted);
    return cost;
}

static json_t *tabulate_demand(struct headcount *headcount, const struct topic_set *topics,
                               struct budget *budget)
{
    json_t *table = json_array();
    struct map numbers = {0}; /* of clients, by signature */
    for (const struct demand *demand = headcount->demands; demand; demand = demand->next) {
        struct map filters = {0};
        subscribers_list_filters(demand, topics, CALLER_ANONYMOUS, &filters);
        if (map_count(&filters) == 0)
            continue;
        size_t cost = sign(&filters, &headcount->key);
        json_t **clients = map_find(&numbers, buffer_slice(&headcount->key));
        if (clients) {
            add_one(*clients);
        } else if (afford(budget, ITEM_OVERHEAD + cost)) {
            clients = map_add(&numbers, buffer_slice(&headcount->key), sizeof(json_t *));
            *clients = json_integer(1);
            json_array_append_new(table, json_pack("{soso}", "filters",
                                                   list_keys(&filters, &(struct budget){0}),
                                                   "clients", *clients));
        }
        map_clear(&filters);
    }
    map_clear(&numbers);
    return table;
}

json_t *headcount_tabulate(struct broker *broker, const struct topic_set *topics)
{
    struct budget for_supply = {0};
    struct budget for_demand = {0};
    json_t *supply = tabulate_supply(broker->headcount, topics, &for_supply);
    json_t *demand = tabulate_demand(broker->headcount, topics, &for_demand);
    return json_pack("{sososb}", "supply", supply, "demand", demand, "cut",
                     for_supply.is_cut || for_demand.is_cut);
}

/* Appends the start of a client's item, and returns it; or NULL if it has no keys, or no room. */
static json_t *add_client(json_t *list, const struct session *session, const struct map *keys,
                          struct budget *budget)
{
    const char *party = session->account->name;
    if (map_count(keys) == 0 ||
        !afford(budget, ITEM_OVERHEAD + cost_of(session->id) + (party ? strlen(party) : 0)))
        return NULL;
    json_t *item = json_object();
    json_object_set_new(item, "client", json_stringn(session->id.data, session->id.length));
    json_object_set_new(item, "party", party ? json_string(party) : json_null());
    json_array_append_new(list, item);
    return item;
}

static json_t *list_publishers(const struct headcount *headcount, const struct topic_set *topics,
                               uint64_t caller, struct budget *budget)
{
    json_t *list = json_array();
    for (const struct supply *each = headcount->supplies; each && !budget->is_cut;
         each = each->next) {
        const struct session *session = each->client->session;
        struct map keys = {0};
        if (headcount_may_know(caller, session))
            publishers_list_topics(each, topics, &keys);
        json_t *item = add_client(list, session, &keys, budget);
        if (item)
            json_object_set_new(item, "topics", list_keys(&keys, budget));
        map_clear(&keys);
    }
    return list;
}

static json_t *list_subscribers(const struct headcount *headcount, const struct topic_set *topics,
                                uint64_t caller, struct budget *budget)
{
    json_t *list = json_array();
    for (const struct demand *each = headcount->demands; each && !budget->is_cut;
         each = each->next) {
        struct map keys = {0};
        if (headcount_may_know(caller, each->session))
            subscribers_list_filters(each, topics, caller, &keys);
        json_t *item = add_client(list, each->session, &keys, budget);
        if (item) {
            json_object_set_new(item, "connected", json_boolean(each->session->client));
            json_object_set_new(item, "filters", list_keys(&keys, budget));
        }
        map_clear(&keys);
    }
    return list;
}

json_t *headcount_list(struct broker *broker, const struct topic_set *topics, uint64_t caller)
{
    struct budget for_supply = {0};
    struct budget for_demand = {0};
    json_t *publishers = list_publishers(broker->headcount, topics, caller, &for_supply);
    json_t *subscribers = list_subscribers(broker->headcount, topics, caller, &for_demand);
    return json_pack("{sososb}", "publishers", publishers, "subscribers", subscribers, "cut",
                     for_supply.is_cut || for_demand.is_cut);
}
