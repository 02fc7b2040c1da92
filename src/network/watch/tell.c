/* Offers and answers, as news for a neighbour. hear.c reads them. */
#include "base/memory.h"
#include "network/hello.h"
#include "network/watch/state.h"

#include <utlist.h>

/* Each is under 140 bytes. */
#define RIDING_ITEMS_MAX 200
/* One more item may follow, which a survey's bound keeps within a packet. */
#define NEWS_BYTES_MAX (512 * KIB)

const char *const answer_names[ANSWER_REPORT] = {NULL, "barred", "elsewhere", "partly"};

static json_t *write_hubs(const struct hub_list *list)
{
    json_t *ids = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(ids, hello_write_id(list->ids[i]));
    return ids;
}

static json_t *write_filters(const struct topic_filters *filters)
{
    json_t *texts = json_array();
    for (size_t i = 0; i < filters->count; i++)
        json_array_append_new(texts, json_string(filters->each[i]));
    return texts;
}

static json_t *write_offer(const struct tie *tie)
{
    const struct offer *offer = &tie->down.offer;
    const struct question *question = &offer->question;
    if (!offer->is_made)
        return json_null();
    const char *metric = metric_names[question->metric];
    return json_pack("{sIsssososs*ss*sIsosf}", "serial", (json_int_t)offer->serial, "metric",
                     metric ? metric : SURVEY_NAME, "topics",
                     write_filters(&question->topics.included), "except",
                     write_filters(&question->topics.excluded), "where", question->where, "value",
                     question->value, "window", (json_int_t)question->window, "path",
                     write_hubs(&tie->branch->path), "width", offer->width);
}

static json_t *write_answer(const struct tie *tie)
{
    const struct branch *branch = tie->branch;
    const struct coverage *coverage = &branch->coverage;
    json_t *answer = json_pack("{sI}", "serial", (json_int_t)tie->up.offer.serial);
    if (tie->up.answer != ANSWER_REPORT) {
        json_object_set_new(answer, "declined", json_string(answer_names[tie->up.answer]));
        return answer;
    }
    if (!branch->report.is_void)
        json_object_update_new(
            answer, json_pack("{sfsf}", "low", branch->report.low, "high", branch->report.high));
    if (!tie->up.is_coverage_untold)
        return answer;
    json_t *parts = coverage->parts ? branch->forest->hooks.translate(tie->neighbour->border,
                                                                      coverage->parts, true)
                                    : NULL;
    json_object_update_new(answer, json_pack("{sososbso*}", "hubs", write_hubs(&coverage->counted),
                                             "missing", write_hubs(&coverage->missing), "partial",
                                             coverage->is_partial, "parts", parts));
    return answer;
}

static json_t *take_item(struct tie *tie)
{
    json_t *item = json_pack("{so}", "id", hello_write_id(tie->branch->id));
    if (tie->down.is_offer_untold)
        json_object_set_new(item, "offer", write_offer(tie));
    if (tie->up.is_answer_untold)
        json_object_set_new(item, "answer", write_answer(tie));
    tie->down.is_offer_untold = tie->up.is_answer_untold = tie->up.is_coverage_untold = false;
    DL_DELETE2(tie->neighbour->untold, tie, prev_untold, next_untold);
    tie->prev_untold = NULL;
    return item;
}

static bool can_ride(const struct tie *tie)
{
    return !tie->down.is_offer_untold && !tie->up.is_coverage_untold;
}

json_t *neighbour_take_news(struct neighbour *neighbour, bool rides)
{
    json_t *news = json_array();
    size_t bytes = 0;
    struct tie *next = NULL;
    for (struct tie *tie = neighbour->untold; tie && bytes < NEWS_BYTES_MAX; tie = next) {
        next = tie->next_untold;
        if (rides && (!can_ride(tie) || json_array_size(news) == RIDING_ITEMS_MAX))
            continue;
        json_t *item = take_item(tie);
        bytes += rides ? 0 : json_dumpb(item, NULL, 0, JSON_COMPACT);
        json_array_append_new(news, item);
    }
    if (!neighbour->untold)
        neighbour->news_due = NEVER;
    if (json_array_size(news) > 0)
        return news;
    json_decref(news);
    return NULL;
}
