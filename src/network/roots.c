/* This hub's own watches: each document is planted in the forest, and its reports are published. */
#include "base/memory.h"
#include "catalog/keys.h"
#include "network/internal.h"
#include "network/watch/summary.h"
#include "network/watch/watch.h"

#include <math.h>

#define LOOK_INTERVAL (5 * MILLISECOND)
#define WHOLE_NUMBER_MAX 9e15

static json_t *describe_bound(const struct figure *figure, double bound)
{
    if (figure->is_void)
        return json_null();
    bool is_whole = bound == floor(bound) && fabs(bound) < WHOLE_NUMBER_MAX;
    return is_whole ? json_integer((json_int_t)bound) : json_real(bound);
}

static json_t *describe_report(const struct report *report, int64_t time)
{
    const struct figure *figure = &report->figure;
    return json_pack("{sosososbsIsI}", "low", describe_bound(figure, figure->low), "high",
                     describe_bound(figure, figure->high), "ts", keys_from_time(time), "complete",
                     report->is_complete, "hubs", (json_int_t)report->hubs, "unreachable",
                     (json_int_t)report->unreachable);
}

static bool post(const struct network *network, uint64_t party, struct slice topic,
                 struct slice payload)
{
    return broker_post_later(network->broker,
                             &(struct log_record){LOG_NOTICE, .qos = 1, .retain = true,
                                                  .party = party, .time = network->wall,
                                                  .topic = topic, .payload = payload});
}

static bool publish(const struct root *root, const json_t *report)
{
    const struct network *network = root->network;
    const struct document *history = watch_history(network->snapshot, root->watch);
    char *topic = memory_printf(BROKER_WATCH_PREFIX "%s", root->watch->name);
    char *text = keys_to_text(report);
    struct log_record reading = {LOG_READING, .party = root->watch->owner, .time = network->wall,
                                 .stream = history ? history->id : 0, .payload = slice_of(text)};
    bool is_posted = post(network, root->watch->owner, slice_of(topic), slice_of(text)) &&
                     (!history || broker_post_later(network->broker, &reading));
    free(text);
    free(topic);
    return is_posted;
}

static bool announce(struct announcer *announcer, const struct report *report)
{
    struct root *root = CONTAINER_OF(announcer, struct root, announcer);
    json_decref(root->report);
    root->report = describe_report(report, root->network->wall);
    bool is_published = publish(root, root->report);
    root->updates += is_published;
    return is_published;
}

static struct question ask(const struct network *network, const struct document *watch)
{
    return watch_question(network->snapshot, watch, network->wall);
}

static void add_root(struct network *network, const struct document *watch)
{
    struct root *root = map_add(&network->roots, slice_of(watch->name), sizeof *root);
    *root = (struct root){{announce}, network, .watch = document_retain(watch)};
    root->branch = forest_plant(network->forest, identity_make_id(), ask(network, watch),
                                watch_imprecision(watch), &root->announcer);
}

static void remove_root(struct root *root)
{
    forest_fell(root->branch);
    document_release(root->watch);
    json_decref(root->report);
    map_remove(&root->network->roots, root);
}

/* Going by what is retained also finds those that a crash has left. */
static void clear_former_reports(struct network *network)
{
    struct buffer topics = {0};
    broker_save(network->broker);
    broker_list_retained_topics(network->broker, SLICE(BROKER_WATCH_PREFIX "+"), &topics);
    for (struct reader reader = {.rest = buffer_slice(&topics)}; reader_has_more(&reader);) {
        uint64_t party = reader_varint(&reader);
        struct slice topic = reader_sized(&reader);
        const struct root *root =
            map_find(&network->roots, slice_after(topic, strlen(BROKER_WATCH_PREFIX)));
        if (!root || root->watch->owner != party)
            post(network, party, topic, SLICE(""));
    }
    buffer_free(&topics);
}

void roots_follow(struct network *network)
{
    const struct shelf *watches = snapshot_shelf(network->snapshot, &watch_kind);
    struct root *next = NULL;
    for (struct root *root = map_first(&network->roots); root; root = next) {
        next = map_next(root);
        if (snapshot_find(network->snapshot, &watch_kind, root->watch->name) != root->watch)
            remove_root(root);
    }
    for (size_t i = 0; i < watches->count; i++)
        if (!map_find(&network->roots, slice_of(watches->documents[i]->name)))
            add_root(network, watches->documents[i]);
    clear_former_reports(network);
}

/* A policy's hours begin and end on the minute. */
int64_t roots_tend(struct network *network)
{
    int64_t minute = clock_floor(network->wall, MINUTE);
    if (minute != network->roots_minute)
        for (struct root *root = map_first(&network->roots); root; root = map_next(root))
            forest_requestion(root->branch, ask(network, root->watch));
    network->roots_minute = minute;
    return map_count(&network->roots) > 0 ? network->steady + minute + MINUTE - network->wall
                                          : NEVER;
}

void roots_free(struct network *network)
{
    for (struct root *root; (root = map_first(&network->roots));)
        remove_root(root);
}

struct look {
    struct network *network;
    const struct document *watch;
    json_t *status; /* NULL until there is a report */
};

static void look_at_root(struct broker *broker, void *context)
{
    (void)broker;
    struct look *look = context;
    const struct root *root = map_find(&look->network->roots, slice_of(look->watch->name));
    if (!root || root->watch->id != look->watch->id || !root->report)
        return;
    json_t *links = json_array();
    for (const struct contact *each = look->network->contacts; each; each = each->next)
        if (forest_misses(root->branch, each->neighbour))
            json_array_append_new(
                links, json_string(each->link ? each->link->name : each->hello.hub.name));
    look->status = json_deep_copy(root->report);
    json_object_update_new(look->status, json_pack("{sIso}", "updates", (json_int_t)root->updates,
                                                   "unreachable_links", links));
}

json_t *network_watch_status(struct network *network, const struct document *watch,
                             int64_t patience)
{
    struct look look = {network, watch, NULL};
    for (int64_t deadline = clock_steady() + patience;; clock_sleep(LOOK_INTERVAL)) {
        listener_run(network->listener, look_at_root, &look);
        if (look.status || clock_steady() >= deadline)
            return look.status ? look.status : json_object();
    }
}

static void repeat_report(struct broker *broker, void *context)
{
    (void)broker;
    const struct look *look = context;
    const struct root *root = map_find(&look->network->roots, slice_of(look->watch->name));
    if (!root || !root->report)
        return;
    json_object_set_new(root->report, "ts", keys_from_time(look->network->wall));
    publish(root, root->report);
}

void network_repeat_report(struct network *network, const struct document *watch)
{
    listener_run(network->listener, repeat_report, &(struct look){network, watch, NULL});
}
