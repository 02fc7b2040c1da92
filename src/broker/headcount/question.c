#include "broker/headcount/question.h"

#include "base/memory.h"
#include "mqtt/topic.h"

const char *const metric_names[METRICS] = {"publishers",    "subscribers", "publish_rate",
                                           "delivery_rate", "sum",         "count",
                                           "min",           "max",         NULL};

static char *copy_text(const char *text)
{
    return text ? memory_copy_text(text) : NULL;
}

struct question question_copy_terms(const struct question *question)
{
    return (struct question){.metric = question->metric,
                             .party = question->party,
                             .where = copy_text(question->where),
                             .value = copy_text(question->value),
                             .window = question->window,
                             .is_foreign = question->is_foreign};
}

void question_free(struct question *question)
{
    topic_set_free(&question->topics);
    free(question->where);
    free(question->value);
    *question = (struct question){0};
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool question_equal(const struct question *a, const struct question *b)
{
    return a->metric == b->metric && a->party == b->party && a->window == b->window &&
           a->is_foreign == b->is_foreign && is_same_text(a->where, b->where) &&
           is_same_text(a->value, b->value) && topic_set_equal(&a->topics, &b->topics);
}

static bool is_over_devices(enum metric metric)
{
    return metric >= METRIC_SUM && metric <= METRIC_MAX;
}

bool question_is_of_content(const struct question *question)
{
    return is_over_devices(question->metric) ||
           (question->where && question->metric != METRIC_SUBSCRIBERS);
}

bool question_is_of_readings(const struct question *question)
{
    const struct topic_filters *filters = &question->topics.included;
    bool is_of_supply =
        question->metric == METRIC_PUBLISHERS || question->metric == METRIC_PUBLISH_RATE;
    return is_over_devices(question->metric) ||
           (is_of_supply && filters->count > 0 && topic_is_reserved(slice_of(filters->each[0])));
}
