#include "network/watch/watch.h"

#include "access/party.h"
#include "access/rights.h"
#include "access/share.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "broker/headcount/condition.h"
#include "catalog/keys.h"
#include "compute/outlet.h"
#include "contract/contract.h"
#include "contract/origin.h"
#include "contract/personal/descent.h"
#include "expr/dialect.h"
#include "mqtt/topic.h"
#include "network/watch/purview.h"
#include "reading/render.h"

#define WATCHES_MAX 500
#define WATCHES_PER_PARTY_MAX 200

struct watch {
    struct question terms; /* without topics and party */
    char *filter;
    char *contract; /* whose feed the filter lies in; or NULL */
    char *covering; /* an ordinary `topic` that was given with it; or NULL */
    double imprecision;
};

static const struct key watch_keys[] = {
    {"owner", KEY_TEXT, false},         {"metric", KEY_TEXT, true},  {"topic", KEY_TEXT, false},
    {"contract", KEY_TEXT, false},      {"where", KEY_TEXT, false},  {"value", KEY_TEXT, false},
    {"imprecision", KEY_NUMBER, false}, {"window", KEY_TEXT, false}, {0},
};

static void free_watch(void *spec)
{
    struct watch *watch = spec;
    question_free(&watch->terms);
    free(watch->filter);
    free(watch->contract);
    free(watch->covering);
    free(watch);
}

static int refuse_beside_contract(const char *contract, struct error *err)
{
    return error_set(
        err, ERROR_INVALID,
        "topic: a watch on a contract sees only its feed: leave \"topic\" out, or pick "
        "devices as the feed names them, under " SHARE_FEED_PREFIX "%s/",
        contract);
}

static int parse_feed(struct watch *watch, const char *topic, const char *contract,
                      struct error *err)
{
    bool is_reserved = topic_is_reserved(slice_of(topic));
    watch->contract = contract ? memory_copy_text(contract) : purview_source_name(topic);
    if (document_check_name(watch->contract, err) < 0)
        return error_prefix(err, contract ? "contract" : "topic: it must name one contract");
    watch->filter = memory_printf(SHARE_FEED_PREFIX "%s/#", watch->contract);
    if (!is_reserved) {
        watch->covering = strcmp(topic, "#") == 0 ? NULL : memory_copy_text(topic);
        return 0;
    }
    if (!topic_filter_covers(slice_of(watch->filter), slice_of(topic)))
        return refuse_beside_contract(watch->contract, err);
    free(watch->filter);
    watch->filter = memory_copy_text(topic);
    return 0;
}

static int parse_topic(struct watch *watch, const json_t *body, struct error *err)
{
    const char *contract = keys_get_text(body, "contract");
    const char *topic = keys_get_text(body, "topic");
    if (!topic && !contract)
        return error_set(err, ERROR_INVALID, "it needs a \"topic\", or a \"contract\"");
    topic = topic ? topic : "#";
    struct slice filter = slice_of(topic);
    const char *problem = topic_filter_problem(filter);
    if (problem)
        return error_set(err, ERROR_INVALID, "topic: %s", problem);
    if (contract || slice_starts_with(filter, SLICE(SHARE_FEED_PREFIX)))
        return parse_feed(watch, topic, contract, err);
    if (topic_is_reserved(filter) && !slice_starts_with(filter, SLICE(RENDER_STREAM_PREFIX)))
        return error_set(err, ERROR_INVALID,
                         "topic: of the hub's own topics, only those under " RENDER_STREAM_PREFIX
                         " and " SHARE_FEED_PREFIX " can be watched");
    watch->filter = memory_copy_text(topic);
    return 0;
}

static const char *no_function(size_t index)
{
    (void)index;
    return NULL;
}

static bool excuse_name(void *context, const char *name, const struct error *refusal)
{
    (void)context, (void)name, (void)refusal;
    return true;
}

/* The fields are those of streams on any hub, so their names and types cannot be checked here. */
static int check_value(enum metric metric, const char *text, struct error *err)
{
    struct expr_dialect dialect = {NULL, no_function, .excuse = excuse_name};
    struct expr *expr = expr_compile_dialect(text, NULL, 0, &dialect, err);
    if (!expr)
        return -1;
    enum expr_type type = expr_type(expr);
    expr_free(expr);
    if (metric == METRIC_COUNT || type == EXPR_NULL || type == EXPR_INT || type == EXPR_FLOAT)
        return 0;
    return error_set(err, ERROR_INVALID, "it must be a number, not %s", expr_type_words(type));
}

static int parse_expressions(struct question *terms, const json_t *body, struct error *err)
{
    const char *where = keys_get_text(body, "where");
    const char *value = keys_get_text(body, "value");
    if (where && condition_check(where, err) < 0)
        return error_prefix(err, "where");
    if (value && check_value(terms->metric, value, err) < 0)
        return error_prefix(err, "value");
    terms->where = where ? memory_copy_text(where) : NULL;
    terms->value = value ? memory_copy_text(value) : NULL;
    return 0;
}

static int parse_metric(struct question *terms, const json_t *body, struct error *err)
{
    int metric = 0;
    if (keys_get_choice(body, "metric", metric_names, &metric, err) < 0)
        return -1;
    terms->metric = metric;
    bool has_value = keys_get(body, "value") != NULL;
    if (has_value && metric < METRIC_SUM)
        return error_set(err, ERROR_INVALID,
                         "\"value\" is only for the metrics sum, count, min and max");
    if (!has_value && metric >= METRIC_SUM && metric != METRIC_COUNT)
        return error_set(err, ERROR_INVALID,
                         "the metric %s needs a \"value\": a field, or an expression over fields",
                         metric_names[metric]);
    return parse_expressions(terms, body, err);
}

static int parse_amounts(struct watch *watch, const json_t *body, struct error *err)
{
    watch->imprecision = json_number_value(keys_get(body, "imprecision"));
    if (watch->imprecision < 0 || watch->imprecision > 1e15)
        return error_set(err, ERROR_INVALID, "\"imprecision\" must be from 0 to 1e15");
    const char *window = keys_get_text(body, "window");
    if (!window)
        return 0;
    if (quantity_parse_duration(window, &watch->terms.window, err) < 0)
        return error_prefix(err, "window");
    if (watch->terms.window < SECOND || watch->terms.window > QUESTION_WINDOW_MAX)
        return error_set(err, ERROR_INVALID, "\"window\" must be from 1s to 1h");
    return 0;
}

static void *parse_watch(json_t *body, struct error *err)
{
    struct watch *watch = memory_new(1, sizeof *watch);
    if (parse_metric(&watch->terms, body, err) == 0 && parse_topic(watch, body, err) == 0 &&
        parse_amounts(watch, body, err) == 0)
        return watch;
    free_watch(watch);
    return NULL;
}

double watch_imprecision(const struct document *watch)
{
    return ((const struct watch *)watch->spec)->imprecision;
}

const struct document *watch_history(const struct snapshot *snapshot, const struct document *watch)
{
    return snapshot_find(snapshot, &stream_kind, watch->name);
}

const struct document *watch_contract(const struct snapshot *snapshot, const struct document *watch)
{
    const char *name = ((const struct watch *)watch->spec)->contract;
    const struct document *contract = name ? snapshot_find(snapshot, &contract_kind, name) : NULL;
    return contract && rights_may_see(watch->owner, contract) ? contract : NULL;
}

static struct question ask(const struct snapshot *snapshot, const struct document *document,
                           int64_t now, const struct document **denier)
{
    const struct watch *watch = document->spec;
    struct question question = question_copy_terms(&watch->terms);
    struct asker asker = {document->owner, NULL, question_is_of_content(&question), now};
    question.party = document->owner;
    question.topics = purview_of(snapshot, asker, watch->filter, denier);
    return question;
}

struct question watch_question(const struct snapshot *snapshot, const struct document *watch,
                               int64_t now)
{
    return ask(snapshot, watch, now, &(const struct document *){NULL});
}

static bool names_anothers_stream(const struct snapshot *snapshot, const struct document *document)
{
    const struct watch *watch = document->spec;
    if (!slice_starts_with(slice_of(watch->filter), SLICE(RENDER_STREAM_PREFIX)))
        return false;
    char *name = purview_source_name(watch->filter);
    const struct document *stream = snapshot_find(snapshot, &stream_kind, name);
    free(name);
    return stream && !rights_may_see(document->owner, stream);
}

int watch_check_purview(const struct snapshot *snapshot, const struct document *watch, int64_t now,
                        struct error *err)
{
    const struct document *denier = NULL;
    struct question question = ask(snapshot, watch, now, &denier);
    bool is_empty = topic_set_is_empty(&question.topics);
    question_free(&question);
    if (is_empty && denier)
        return error_set(err, ERROR_FORBIDDEN, "the policy \"%s\" denies its owner all it watches",
                         denier->name);
    if (is_empty || names_anothers_stream(snapshot, watch))
        return error_set(err, ERROR_FORBIDDEN,
                         "topic: no part of it is its owner's: to watch what another party shares, "
                         "name the \"contract\"");
    return 0;
}

/* A topic with no wildcard can name its one device, and the answer would confirm a guess. */
static bool covers_stream(const struct snapshot *snapshot, const char *filter,
                          const struct view *view)
{
    const struct document *stream = snapshot_find_id(snapshot, &stream_kind, view->stream);
    const char *topic = stream ? stream_filter(stream) : NULL;
    return topic && (strpbrk(topic, "+#") || !view->key) &&
           topic_filter_covers(slice_of(filter), slice_of(topic));
}

static bool needs_readings(const struct watch *watch)
{
    struct question question = watch->terms;
    question.topics = (struct topic_set){0};
    topic_set_include(&question.topics, slice_of(watch->filter));
    bool needs = question_is_of_readings(&question);
    topic_set_free(&question.topics);
    return needs;
}

static int check_contract(const struct snapshot *snapshot, const struct document *document,
                          struct error *err)
{
    const struct watch *watch = document->spec;
    const struct document *contract = watch_contract(snapshot, document);
    const struct contract_revision *agreed =
        contract ? ((const struct contract *)contract->spec)->agreed : NULL;
    if (!agreed)
        return watch->covering ? refuse_beside_contract(watch->contract, err) : 0;
    for (size_t i = 0; i < agreed->terms.stream_count; i++) {
        const struct view *view = agreed->streams[i].view;
        if (watch->covering && !covers_stream(snapshot, watch->covering, view))
            return refuse_beside_contract(watch->contract, err);
        if (view->resolution != TIER_RAW && needs_readings(watch))
            return error_set(err, ERROR_FORBIDDEN,
                             "the contract \"%s\" shows no single readings, which the metric %s "
                             "needs: ask its provider to amend \"resolution\" to raw",
                             watch->contract, metric_names[watch->terms.metric]);
    }
    return 0;
}

static int admit_watch(const struct snapshot *snapshot, const struct document *document,
                       struct error *err)
{
    if (party_check_room(snapshot, document, WATCHES_PER_PARTY_MAX, err) < 0 ||
        outlet_check_name(snapshot, document, watch_history(snapshot, document), err) < 0)
        return -1;
    if (snapshot_shelf(snapshot, &watch_kind)->count >= WATCHES_MAX &&
        !snapshot_find(snapshot, &watch_kind, document->name))
        return error_set(err, ERROR_TOO_LARGE, "a hub has at most %d watches", WATCHES_MAX);
    return check_contract(snapshot, document, err);
}

/* The least or greatest of nothing is null. */
static json_t *history_fields(void)
{
    return json_pack("{s{sssb}s{sssb}s{ss}s{ss}s{ss}}", "low", "type", "float", "optional", true,
                     "high", "type", "float", "optional", true, "complete", "type", "bool", "hubs",
                     "type", "int", "unreachable", "type", "int");
}

/* Whether its reports can tell what consent or a contract's rights protect. The content on other
 * hubs may, for all that is known here. */
static bool is_confidential(const struct snapshot *snapshot, const struct document *document)
{
    const struct watch *watch = document->spec;
    if (watch->contract || question_is_of_content(&watch->terms))
        return true;
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    struct topic_set topics = {0};
    topic_set_include(&topics, slice_of(watch->filter));
    bool is = false;
    for (size_t i = 0; !is && i < streams->count; i++) {
        const struct document *stream = streams->documents[i];
        is = (stream_is_personal(stream) || origin_of(stream)) &&
             rights_may_see(document->owner, stream) && purview_has_stream(&topics, stream);
    }
    topic_set_free(&topics);
    return is;
}

/* Only as a watch is applied, so that it stands in the way of no other change, nor of a start. */
static int seal_history(struct change *change, const struct snapshot *before,
                        const struct document *watch, struct error *err)
{
    const struct snapshot *after = change_snapshot(change);
    bool is_start = snapshot_shelf(before, &party_kind)->count == 0;
    if (is_start || snapshot_find(before, &watch_kind, watch->name) == watch ||
        !is_confidential(after, watch))
        return 0;
    int sealed = descent_seal(change, watch_history(after, watch)->id, err);
    return sealed <= 0 ? sealed : origin_check_seals(after, err);
}

static int keep_histories(struct change *change, const struct snapshot *before, struct error *err)
{
    const struct snapshot *after = change_snapshot(change);
    const struct shelf *watches = snapshot_shelf(after, &watch_kind);
    json_t *fields = history_fields();
    bool is_kept = true;
    for (size_t i = 0; is_kept && i < watches->count; i++) {
        const struct document *watch = watches->documents[i];
        is_kept = outlet_keep(change, before, watch, fields, err) == 0 &&
                  descent_begin(change, watch_history(after, watch)->id, err) == 0 &&
                  seal_history(change, before, watch, err) == 0;
    }
    json_decref(fields);
    return is_kept ? 0 : -1;
}

const struct kind watch_kind = {
    .name = "watch",
    .plural = "watches",
    .owned = true,
    .has_outlet = true,
    .writes_changes = true,
    .keys = watch_keys,
    .parse = parse_watch,
    .free = free_watch,
    .admit = admit_watch,
    .follow = keep_histories,
};
