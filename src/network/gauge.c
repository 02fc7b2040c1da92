/* The forest's hooks: what answers a question at this hub, and what judges its crossings. */
#include "base/memory.h"
#include "broker/headcount/headcount.h"
#include "network/internal.h"
#include "network/tally/tally.h"

/* Just one of these is set. */
struct gauge {
    struct count *count;
    struct tally *tally;
    json_t *part;
};

static void *open_gauge(void *context, const struct question *question)
{
    struct network *network = context;
    struct gauge *gauge = memory_new(1, sizeof *gauge);
    if (question->metric == METRIC_SURVEY)
        gauge->part = survey_describe_hub(network, &question->topics);
    else if (question_is_of_readings(question))
        gauge->tally = tally_open(network->options.tallies, question);
    else
        gauge->count = headcount_open(network->broker, question);
    return gauge;
}

static bool read_gauge(void *context, struct figure *figure, json_t **part, int64_t *due)
{
    const struct gauge *gauge = context;
    *part = gauge->part;
    if (gauge->count)
        figure->low = figure->high = headcount_read(gauge->count, due);
    return !gauge->tally || tally_read(gauge->tally, figure);
}

static void close_gauge(void *context)
{
    struct gauge *gauge = context;
    if (gauge->count)
        headcount_close(gauge->count);
    if (gauge->tally)
        tally_close(gauge->tally);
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
