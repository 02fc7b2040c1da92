/* A survey is a watch that is felled after its first report. Each hub adds a part to that. */
#include "base/memory.h"
#include "broker/headcount/headcount.h"
#include "catalog/keys.h"
#include "mqtt/topic.h"
#include "network/internal.h"

#define SURVEYS_MAX 16
#define SURVEY_PATIENCE (10 * SECOND)
#define LOOK_INTERVAL (5 * MILLISECOND)
#define LINKS_MAX 2000 /* in one part */

/* A call of network_survey, on its caller's stack. */
struct canvass {
    struct announcer announcer;
    struct network *network;
    struct question question;
    struct branch *branch; /* NULL if there is no room */
    json_t *answer;
    atomic_bool is_answered;
};

static json_t *describe_link(const struct contact *contact)
{
    struct peer_facts facts = peer_facts(contact->peer);
    const struct identity *hub = &contact->hello.hub;
    return json_pack(
        "{sssbsbsbso*ss*}", "name", contact->link ? contact->link->name : contact->hello.link,
        "own", facts.is_own, "connected", facts.is_connected, "broker", facts.terms.is_broker,
        "hub", hub->id ? hello_write_id(hub->id) : NULL, "hub_name", hub->id ? hub->name : NULL);
}

static bool carries_any(const struct border *border, const struct topic_set *topics)
{
    struct topic_set common = topic_set_copy(topics);
    topic_set_narrow(&common, &border->either);
    bool is_empty = topic_set_is_empty(&common);
    topic_set_free(&common);
    return !is_empty;
}

json_t *survey_describe_hub(struct network *network, const struct topic_set *topics)
{
    json_t *part = headcount_tabulate(network->broker, topics);
    json_t *links = json_array();
    for (const struct contact *each = network->contacts; each; each = each->next) {
        if (!carries_any(&each->border, topics))
            continue;
        if (json_array_size(links) < LINKS_MAX)
            json_array_append_new(links, describe_link(each));
        else
            json_object_set_new(part, "cut", json_true());
    }
    json_object_update_new(part, json_pack("{sossso}", "id", hello_write_id(network->identity.id),
                                           "name", network->identity.name, "links", links));
    return part;
}

/* What follows makes each piece of a part anew, or NULL if it is malformed. */

static bool carry_home(const struct border *border, const char *filter, struct topic_set *topics)
{
    if (!filter || topic_filter_problem(slice_of(filter)))
        return false;
    border_carry_home(border, slice_of(filter), topics);
    return true;
}

static bool is_count(const json_t *number)
{
    return json_integer_value(number) > 0 && json_integer_value(number) <= INT32_MAX;
}

static json_t *keep_if(bool is_sound, json_t *value)
{
    if (is_sound)
        return value;
    json_decref(value);
    return NULL;
}

static json_t *translate_supply(const struct border *border, json_t *supply)
{
    json_t *own = json_object();
    bool is_sound = json_is_object(supply);
    const char *topic = NULL;
    json_t *publishers = NULL;
    json_object_foreach(supply, topic, publishers) {
        struct topic_set topics = {0};
        is_sound &= carry_home(border, topic, &topics) && is_count(publishers);
        for (size_t i = 0; i < topics.included.count; i++)
            json_object_set(own, topics.included.each[i], publishers);
        topic_set_free(&topics);
    }
    return keep_if(is_sound, own);
}

static json_t *translate_demand(const struct border *border, const json_t *demand)
{
    const json_t *filters = json_object_get(demand, "filters");
    json_t *clients = json_object_get(demand, "clients");
    struct topic_set topics = {0};
    bool is_sound = is_count(clients);
    for (size_t i = 0; i < json_array_size(filters); i++)
        is_sound &= carry_home(border, json_string_value(json_array_get(filters, i)), &topics);
    json_t *own = json_array();
    for (size_t i = 0; i < topics.included.count; i++)
        json_array_append_new(own, json_string(topics.included.each[i]));
    topic_set_free(&topics);
    return keep_if(is_sound, json_pack("{sosO?}", "filters", own, "clients", clients));
}

static bool is_name(const json_t *name)
{
    return json_is_string(name) &&
           hello_check_name(slice_of(json_string_value(name)), &(struct error){0}) == 0;
}

static json_t *translate_link(const struct border *border, const json_t *link)
{
    (void)border;
    json_t *name = json_object_get(link, "name");
    json_t *hub = json_object_get(link, "hub");
    json_t *hub_name = json_object_get(link, "hub_name");
    if (!json_is_string(name) || (json_string_length(name) > 0 && !is_name(name)) ||
        ((hub || hub_name) && !(hello_read_id(hub) && is_name(hub_name))))
        return NULL;
    return json_pack(
        "{sOsbsbsbsO*sO*}", "name", name, "own", json_is_true(json_object_get(link, "own")),
        "connected", json_is_true(json_object_get(link, "connected")), "broker",
        json_is_true(json_object_get(link, "broker")), "hub", hub, "hub_name", hub_name);
}

static json_t *translate_each(const struct border *border, const json_t *items,
                              json_t *(*translate)(const struct border *border, const json_t *item))
{
    json_t *own = json_array();
    bool is_sound = json_is_array(items);
    for (size_t i = 0; i < json_array_size(items) && is_sound; i++)
        is_sound = json_array_append_new(own, translate(border, json_array_get(items, i))) == 0;
    return keep_if(is_sound, own);
}

static json_t *translate_part(const struct border *border, const json_t *part)
{
    json_t *id = json_object_get(part, "id");
    json_t *name = json_object_get(part, "name");
    if (!hello_read_id(id) || !is_name(name))
        return NULL;
    return json_pack(
        "{sOsOsbsososo}", "id", id, "name", name, "cut", json_is_true(json_object_get(part, "cut")),
        "supply", translate_supply(border, json_object_get(part, "supply")), "demand",
        translate_each(border, json_object_get(part, "demand"), translate_demand), "links",
        translate_each(border, json_object_get(part, "links"), translate_link));
}

json_t *survey_translate(const struct border *border, const json_t *parts)
{
    return translate_each(border, parts, translate_part);
}

static bool announce(struct announcer *announcer, const struct report *report)
{
    struct canvass *canvass = CONTAINER_OF(announcer, struct canvass, announcer);
    json_decref(canvass->answer);
    canvass->answer =
        json_pack("{sbsIso}", "complete", report->is_complete, "unreachable",
                  (json_int_t)report->unreachable, "hubs", json_deep_copy(report->parts));
    canvass->is_answered = true;
    return true;
}

static void begin(struct broker *broker, void *context)
{
    (void)broker;
    struct canvass *canvass = context;
    struct network *network = canvass->network;
    if (network->surveys == SURVEYS_MAX) {
        question_free(&canvass->question);
        return;
    }
    network->surveys++;
    network_refresh_contacts(network);
    canvass->branch = forest_plant(network->forest, identity_make_id(), canvass->question, 0,
                                   &canvass->announcer);
}

static void end(struct broker *broker, void *context)
{
    (void)broker;
    struct canvass *canvass = context;
    canvass->network->surveys--;
    forest_fell(canvass->branch);
}

json_t *network_survey(struct network *network, uint64_t party, const struct topic_set *topics,
                       struct error *err)
{
    struct canvass canvass = {
        {announce}, network, .question = {METRIC_SURVEY, topic_set_copy(topics), .party = party}};
    listener_run(network->listener, begin, &canvass);
    if (!canvass.branch) {
        error_format(err, ERROR_BUSY, "%d surveys of the network are under way", SURVEYS_MAX);
        return NULL;
    }
    int64_t deadline = clock_steady() + SURVEY_PATIENCE;
    while (!canvass.is_answered && clock_steady() < deadline)
        clock_sleep(LOOK_INTERVAL);
    listener_run(network->listener, end, &canvass);
    if (!canvass.answer)
        error_format(err, ERROR_BUSY, "the network is changing too fast to be surveyed");
    return canvass.answer;
}
