#include "mesh.h"

#include "base/reader.h"

#include <math.h>

#define DELAY_MAX_MILLISECONDS 40
#define SETTLING_STEPS_MAX 3000

struct mesh mesh;

static void *open_gauge(void *context, const struct question *question)
{
    (void)question;
    ((struct mesh_hub *)context)->gauges++;
    return context;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the hook's type */
static bool read_gauge(void *hub, struct measurement *out, int64_t *due)
{
    (void)due;
    double value = ((struct mesh_hub *)hub)->value;
    out->figure =
        isnan(value) ? (struct figure){.is_void = true} : (struct figure){false, value, value};
    return !((struct mesh_hub *)hub)->is_blind;
}

static void close_gauge(void *hub)
{
    ((struct mesh_hub *)hub)->gauges--;
}

static struct topic_set ask(void *end, const struct question *question, bool is_own)
{
    (void)is_own;
    struct topic_set topics = {0};
    topic_set_include(&topics, slice_of(((struct mesh_end *)end)->link->filter));
    topic_set_narrow(&topics, &question->topics);
    return topics;
}

static void admit(void *end, const struct question *heard, struct question *own)
{
    own->topics = ask(end, heard, false);
}

static bool announce(void *owner, const struct report *report)
{
    (void)owner;
    double width = report->figure.high - report->figure.low;
    CHECK(report->figure.is_void || width <= 2 * mesh.imprecision, "a report is %g wide", width);
    mesh.report = *report;
    mesh.reports++;
    return true;
}

static uint64_t id_of(const struct mesh_hub *hub)
{
    return (uint64_t)(hub - mesh.hubs) + 1;
}

void mesh_start(uint64_t seed, size_t hubs)
{
    mesh = (struct mesh){.seed = seed, .now = SECOND, .hub_count = hubs};
    for (struct mesh_hub *hub = mesh.hubs; hub < mesh.hubs + hubs; hub++)
        hub->forest =
            forest_new(id_of(hub), &(struct forest_hooks){open_gauge, read_gauge, close_gauge, ask,
                                                          admit, NULL, announce, hub});
}

void mesh_stop(void)
{
    for (size_t i = 0; i < 2 * mesh.link_count; i++) {
        neighbour_remove(mesh.links[i / 2].ends[i % 2].neighbour);
        queue_free(&mesh.links[i / 2].ends[i % 2].arriving);
    }
    for (size_t i = 0; i < mesh.hub_count; i++)
        forest_free(mesh.hubs[i].forest);
}

void mesh_set_filter(struct mesh_link *link, const char *filter)
{
    link->filter = filter;
    for (int i = 0; i < 2; i++)
        neighbour_review(link->ends[i].neighbour, id_of(link->ends[!i].hub));
}

void mesh_set_link(struct mesh_link *link, bool is_up)
{
    link->is_up = is_up;
    for (int i = 0; i < 2; i++) {
        neighbour_set_connected(link->ends[i].neighbour, is_up);
        queue_free(&link->ends[i].arriving);
    }
}

struct mesh_link *mesh_join(size_t a, size_t b)
{
    struct mesh_link *link = &mesh.links[mesh.link_count++];
    for (int i = 0; i < 2; i++) {
        struct mesh_end *end = &link->ends[i];
        *end = (struct mesh_end){&mesh.hubs[i == 0 ? a : b], .link = link};
        end->neighbour = neighbour_add(end->hub->forest, end);
    }
    mesh_set_filter(link, "#");
    mesh_set_link(link, true);
    return link;
}

void mesh_unwatch(void)
{
    if (mesh.watch)
        forest_fell(mesh.watch);
    mesh.watch = NULL;
}

void mesh_watch(enum metric metric, double imprecision)
{
    struct question question = {.metric = metric};
    topic_set_include(&question.topics, SLICE("#"));
    mesh_unwatch();
    mesh.imprecision = imprecision;
    mesh.reports = 0;
    mesh.watch = forest_plant(mesh.hubs[0].forest, random_next(&mesh.seed) | 1, question,
                              imprecision, &mesh);
}

static void hear_due(struct mesh_end *end)
{
    while (queue_length(&end->arriving) > 0 && !end->hub->is_silent) {
        struct reader reader = {.rest = queue_front(&end->arriving)};
        if ((int64_t)reader_varint(&reader) > mesh.now)
            return;
        struct slice text = reader_sized(&reader);
        json_t *news = json_loadb(text.data, text.length, 0, NULL);
        struct error err;
        SUCCEEDS(neighbour_hear(end->neighbour, news, &err));
        json_decref(news);
        queue_take(&end->arriving, queue_length(&end->arriving) - reader.rest.length);
    }
}

/* Takes the news. Says whether there was any. */
static bool send_to(struct mesh_end *far, json_t *news)
{
    if (!news)
        return false;
    char *text = json_dumps(news, JSON_COMPACT);
    int64_t arrival = mesh.now + random_below(&mesh.seed, DELAY_MAX_MILLISECONDS) * MILLISECOND;
    far->last_arrival = MAX(far->last_arrival, arrival);
    buffer_append_varint(&far->arriving.bytes, (uint64_t)far->last_arrival);
    buffer_append_sized(&far->arriving.bytes, slice_of(text));
    mesh.bytes += strlen(text);
    free(text);
    json_decref(news);
    return true;
}

/* Says whether it has more to say, or to be heard. */
static bool speak(struct mesh_end *end, struct mesh_end *far)
{
    if (end->hub->is_silent)
        return false;
    CHECK(end->link->is_up || neighbour_news_due(end->neighbour) == NEVER, "news for a dead link");
    while (neighbour_news_due(end->neighbour) <= mesh.now)
        mesh.alone += send_to(far, neighbour_take_news(end->neighbour, false));
    if (mesh.has_messages)
        mesh.ridden += send_to(far, neighbour_take_news(end->neighbour, true));
    return neighbour_news_due(end->neighbour) != NEVER ||
           (queue_length(&far->arriving) > 0 && !far->hub->is_silent);
}

bool mesh_step(void)
{
    bool is_busy = false;
    mesh.now += MESH_STEP;
    for (size_t i = 0; i < 2 * mesh.link_count; i++)
        hear_due(&mesh.links[i / 2].ends[i % 2]);
    for (size_t i = 0; i < mesh.hub_count; i++)
        is_busy |= forest_tend(mesh.hubs[i].forest, mesh.now) != NEVER;
    for (size_t i = 0; i < 2 * mesh.link_count; i++)
        is_busy |= speak(&mesh.links[i / 2].ends[i % 2], &mesh.links[i / 2].ends[1 - i % 2]);
    return is_busy;
}

void mesh_settle(void)
{
    for (int steps = 0; mesh_step(); steps++)
        CHECK(steps < SETTLING_STEPS_MAX, "the network does not settle");
}
