/* The forest's hooks: what answers a question at this hub, and what judges its crossings. */
#include "base/memory.h"
#include "broker/headcount/headcount.h"
#include "network/internal.h"
#include "network/tally/tally.h"
#include "refine/stream.h"

struct gauge {
    struct network *network;
    const struct question *question;
    /* Just one of these is set. */
    struct count *count;
    struct tally *tally;
    json_t *part;

    /* Beside a tally: the publishers whose readings no hub counts, as this one does not store them.
     */
    struct question unstored;
    struct count *strays;
    uint64_t streams_version;
};

static void forget_strays(struct gauge *gauge)
{
    if (gauge->strays)
        headcount_close(gauge->strays);
    gauge->strays = NULL;
    question_free(&gauge->unstored);
}

static void look_for_strays(struct gauge *gauge)
{
    const struct network *network = gauge->network;
    const struct topic_filters *automatic = &network->automatic.included;
    const struct shelf *streams = snapshot_shelf(network->snapshot, &stream_kind);
    struct topic_set *topics = &gauge->unstored.topics;
    forget_strays(gauge);
    gauge->streams_version = streams->version;
    if (!network->options.automatic)
        return;
    gauge->unstored = (struct question){METRIC_PUBLISHERS, topic_set_copy(&gauge->question->topics),
                                        .party = gauge->question->party};
    topic_set_exclude(topics, SLICE("$weir/#"));
    for (size_t i = 0; i < automatic->count; i++)
        topic_set_exclude(topics, slice_of(automatic->each[i]));
    for (size_t i = 0; i < streams->count; i++)
        if (stream_filter(streams->documents[i]))
            topic_set_exclude(topics, slice_of(stream_filter(streams->documents[i])));
    if (!topic_set_is_empty(topics))
        gauge->strays = headcount_open(network->broker, &gauge->unstored);
}

static void *open_gauge(void *context, const struct question *question)
{
    struct network *network = context;
    struct gauge *gauge = memory_new(1, sizeof *gauge);
    *gauge = (struct gauge){network, .question = question};
    if (question->metric == METRIC_SURVEY) {
        gauge->part = survey_describe_hub(network, &question->topics);
    } else if (question_is_of_readings(question)) {
        gauge->tally = tally_open(network->options.tallies, question);
        look_for_strays(gauge);
    } else {
        gauge->count = headcount_open(network->broker, question);
    }
    return gauge;
}

static bool read_gauge(void *context, struct measurement *out, int64_t *due)
{
    struct gauge *gauge = context;
    out->part = gauge->part;
    if (gauge->count)
        out->figure.low = out->figure.high = headcount_read(gauge->count, due);
    if (!gauge->tally)
        return true;
    if (gauge->streams_version != snapshot_shelf(gauge->network->snapshot, &stream_kind)->version)
        look_for_strays(gauge);
    out->is_partial = gauge->strays && headcount_read(gauge->strays, due) > 0;
    return tally_read(gauge->tally, &out->figure);
}

static void close_gauge(void *context)
{
    struct gauge *gauge = context;
    if (gauge->count)
        headcount_close(gauge->count);
    if (gauge->tally)
        tally_close(gauge->tally);
    forget_strays(gauge);
    json_decref(gauge->part);
    free(gauge);
}

static struct topic_set ask(void *context, const struct question *question, bool is_own)
{
    const struct contact *contact = context;
    return contact_is_hub(contact) ? border_ask(&contact->border, question, is_own)
                                   : (struct topic_set){0};
}

static void admit(void *contact, const struct question *heard, struct question *own)
{
    border_admit(&((struct contact *)contact)->border, heard, own);
}

static json_t *translate(void *contact, const json_t *parts, bool is_leaving)
{
    const struct border *border = &((struct contact *)contact)->border;
    /* The way out is the way home through the opposite passages. */
    struct border mirror = {.out = border->in, .in = border->out};
    return survey_translate(is_leaving ? &mirror : border, parts);
}

static bool announce(void *owner, const struct report *report)
{
    struct announcer *announcer = owner;
    return announcer->announce(announcer, report);
}

struct forest_hooks gauge_hooks(struct network *network)
{
    return (struct forest_hooks){open_gauge, read_gauge, close_gauge, ask,
                                 admit,      translate,  announce,    network};
}
