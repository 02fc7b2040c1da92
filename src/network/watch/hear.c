/* A neighbour's offers and answers. It is another company's program, so all is checked. */
#include "access/share.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "expr/expr.h"
#include "mqtt/topic.h"
#include "network/hello.h"
#include "network/watch/state.h"
#include "reading/render.h"

#include <math.h>

static bool read_hubs(const json_t *ids, size_t limit, struct hub_list *list)
{
    if (!json_is_array(ids) || json_array_size(ids) > limit)
        return false;
    for (size_t i = 0; i < json_array_size(ids); i++)
        hub_list_add(list, hello_read_id(json_array_get(ids, i)));
    return !hub_list_has(list, 0);
}

static bool read_filters(const json_t *texts, struct topic_set *topics,
                         void (*add)(struct topic_set *set, struct slice filter))
{
    size_t bytes = 0;
    if (!json_is_array(texts) || json_array_size(texts) > TOPIC_SET_FILTERS_MAX)
        return false;
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const char *filter = json_string_value(json_array_get(texts, i));
        if (!filter || topic_filter_problem(slice_of(filter)) ||
            (bytes += strlen(filter)) > FOREST_FILTER_BYTES_MAX)
            return false;
        add(topics, slice_of(filter));
    }
    return true;
}

/* As a question must be: all ordinary, all of streams, or all of feeds. */
static bool is_of_one_kind(const struct topic_filters *filters)
{
    size_t ordinary = 0;
    size_t streams = 0;
    size_t feeds = 0;
    for (size_t i = 0; i < filters->count; i++) {
        struct slice filter = slice_of(filters->each[i]);
        ordinary += !topic_is_reserved(filter);
        streams += slice_starts_with(filter, SLICE(RENDER_STREAM_PREFIX));
        feeds += slice_starts_with(filter, SLICE(SHARE_FEED_PREFIX));
    }
    return ordinary == filters->count || streams == filters->count || feeds == filters->count;
}

static bool read_expression(const json_t *body, const char *key, char **text)
{
    const char *given = keys_get_text(body, key);
    if (given && strlen(given) > EXPR_TEXT_MAX)
        return false;
    *text = given ? memory_copy_text(given) : NULL;
    return true;
}

/* METRICS for one that only a later version knows. */
static enum metric read_metric(const char *name)
{
    for (enum metric metric = 0; name && metric < METRICS; metric++)
        if (strcmp(name, metric_names[metric] ? metric_names[metric] : SURVEY_NAME) == 0)
            return metric;
    return METRICS;
}

static bool read_offer(const json_t *body, struct offer *offer, struct hub_list *path)
{
    struct question *question = &offer->question;
    offer->serial = json_integer_value(json_object_get(body, "serial"));
    offer->width = json_number_value(json_object_get(body, "width"));
    question->metric = read_metric(keys_get_text(body, "metric"));
    question->window = json_integer_value(json_object_get(body, "window"));
    return offer->width >= 0 && offer->width <= FOREST_WIDTH_MAX &&
           (question->window == 0 ||
            (question->window >= SECOND && question->window <= QUESTION_WINDOW_MAX)) &&
           read_expression(body, "where", &question->where) &&
           read_expression(body, "value", &question->value) &&
           read_filters(json_object_get(body, "topics"), &question->topics, topic_set_include) &&
           is_of_one_kind(&question->topics.included) &&
           read_filters(json_object_get(body, "except"), &question->topics, topic_set_exclude) &&
           read_hubs(json_object_get(body, "path"), PATH_HUBS_MAX, path);
}

static size_t weigh(const struct question *question)
{
    size_t filters = question->topics.included.count + question->topics.excluded.count;
    return filters * filters + (question->metric == METRIC_SURVEY ? SURVEY_WEIGHT : 0);
}

/* NULL if there is no room. The neighbour then gets no answer, and so reports this hub as missing.
 */
static struct tie *tie_for_offer(struct neighbour *neighbour, uint64_t id, size_t weight)
{
    struct forest *forest = neighbour->forest;
    struct branch *branch = branch_find(forest, id);
    struct tie *tie = branch ? tie_find(branch, neighbour) : NULL;
    if (neighbour->weight - (tie ? tie->up.offer.weight : 0) + weight > OFFERS_WEIGHT_MAX) {
        if (tie)
            tie_drop_heard_offer(tie);
        return NULL;
    }
    if (tie && tie->up.offer.is_made)
        return tie;
    if (neighbour->offers == OFFERS_PER_NEIGHBOUR_MAX ||
        (!branch && map_count(&forest->branches) - forest->own_count >= FOREIGN_BRANCHES_MAX))
        return NULL;
    return tie_between(branch ? branch : branch_add(forest, id), neighbour);
}

/* Takes both. A mere change of path or width leaves the answer standing. */
static void take_offer(struct tie *tie, struct offer offer, struct hub_list path)
{
    if (!tie->up.offer.is_made || tie->up.offer.serial != offer.serial) {
        tie_drop_heard_offer(tie);
        tie->up.is_offer_new = true;
        tie->up.offer = offer;
        tie->neighbour->offers++;
        tie->neighbour->weight += offer.weight;
    } else {
        tie->up.offer.width = offer.width;
        question_free(&offer.question);
    }
    hub_list_free(&tie->up.path);
    tie->up.path = path;
    tie->branch->is_unplanned = true;
}

static bool hear_offer(struct neighbour *neighbour, uint64_t id, const json_t *body)
{
    struct offer offer = {.is_made = true};
    struct hub_list path = {0};
    bool is_sound = read_offer(body, &offer, &path);
    offer.weight = weigh(&offer.question);
    struct tie *tie = is_sound && offer.question.metric != METRICS
                          ? tie_for_offer(neighbour, id, offer.weight)
                          : NULL;
    if (tie) {
        take_offer(tie, offer, path);
    } else {
        question_free(&offer.question);
        hub_list_free(&path);
    }
    return is_sound;
}

static bool hear_refusal(struct tie *tie, const char *name)
{
    tie_drop_heard_answer(tie);
    tie->down.answer = ANSWER_PARTLY;
    for (enum answer answer = ANSWER_BARRED; answer < ANSWER_REPORT; answer++)
        if (strcmp(name, answer_names[answer]) == 0)
            tie->down.answer = answer;
    tie->branch->is_unplanned = true;
    return true;
}

static bool hear_coverage(struct tie *tie, const json_t *body)
{
    struct coverage coverage = {.is_partial = json_is_true(json_object_get(body, "partial"))};
    bool is_survey = tie->branch->question.metric == METRIC_SURVEY;
    if (is_survey)
        coverage.parts = tie->branch->forest->hooks.translate(
            tie->neighbour->border, json_object_get(body, "parts"), false);
    if (!read_hubs(json_object_get(body, "hubs"), SUMMARY_HUBS_MAX, &coverage.counted) ||
        !read_hubs(json_object_get(body, "missing"), SUMMARY_HUBS_MAX, &coverage.missing) ||
        coverage.counted.count == 0 || (is_survey && !coverage.parts)) {
        coverage_free(&coverage);
        return false;
    }
    coverage_free(&tie->down.coverage);
    tie->down.coverage = coverage;
    tie->branch->is_unplanned = true;
    return true;
}

static bool is_possible(enum metric metric, struct figure figure, bool is_partial)
{
    if (figure.is_void) /* also from hubs that cannot measure */
        return metric == METRIC_MIN || metric == METRIC_MAX || is_partial;
    if (metric_is_whole(metric) &&
        (figure.low != floor(figure.low) || figure.high != floor(figure.high)))
        return false;
    return figure.low <= figure.high && (figure.low >= 0 || metric_is_signed(metric));
}

static bool hear_answer(struct tie *tie, const json_t *body)
{
    if (!tie || !tie->down.offer.is_made ||
        json_integer_value(json_object_get(body, "serial")) != tie->down.offer.serial)
        return true; /* it has crossed with a newer offer */
    if (keys_get_text(body, "declined"))
        return hear_refusal(tie, keys_get_text(body, "declined"));
    const json_t *low = json_object_get(body, "low");
    const json_t *high = json_object_get(body, "high");
    struct figure figure = {!low, json_number_value(low), json_number_value(high)};
    bool has_coverage = json_object_get(body, "hubs") != NULL;
    bool is_partial = has_coverage ? json_is_true(json_object_get(body, "partial"))
                                   : tie->down.coverage.is_partial;
    if (((low || high) && !(json_is_number(low) && json_is_number(high))) ||
        !is_possible(tie->branch->question.metric, figure, is_partial) ||
        (has_coverage ? !hear_coverage(tie, body) : tie->down.answer != ANSWER_REPORT))
        return false;
    tie->down.answer = ANSWER_REPORT;
    tie->down.figure = figure;
    tie->branch->is_unsummed = true;
    return true;
}

static bool hear_item(struct neighbour *neighbour, const json_t *item)
{
    uint64_t id = hello_read_id(json_object_get(item, "id"));
    const json_t *offer = json_object_get(item, "offer");
    const json_t *answer = json_object_get(item, "answer");
    const struct branch *branch = branch_find(neighbour->forest, id);
    struct tie *tie = branch ? tie_find(branch, neighbour) : NULL;
    if (!id || (answer && !hear_answer(tie, answer)))
        return false;
    if (json_is_null(offer) && tie)
        tie_drop_heard_offer(tie);
    return !offer || json_is_null(offer) || hear_offer(neighbour, id, offer);
}

int neighbour_hear(struct neighbour *neighbour, const json_t *news, struct error *err)
{
    for (size_t i = 0; i < json_array_size(news); i++)
        if (!hear_item(neighbour, json_array_get(news, i)))
            return error_set(err, ERROR_INVALID, "its news of a watch is malformed");
    return 0;
}
