#include "network/link/filters.h"

#include "access/rights.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "mqtt/topic.h"
#include "reading/render.h"

#define FEED_PREFIX "$weir/feed/"
#define REPLAY_PREFIX "$replay/"
/* It leaves room for the names, within what a hub takes. */
#define HELLO_BYTES_MAX (40 * KIB)

struct direction {
    const char *key;
    struct link_spec *spec;
    struct slice from, to; /* the prefixes where messages come from, and where they arrive */
    bool is_in;
};

static int read_prefix(const json_t *body, const char *key, struct buffer *prefix,
                       struct error *err)
{
    const char *text = keys_get_text(body, key);
    if (!text || !*text)
        return 0;
    buffer_append_text(prefix, text);
    if (text[prefix->length - 1] != '/')
        buffer_append_byte(prefix, '/');
    const char *problem = topic_ordinary_name_problem(buffer_slice(prefix));
    return problem ? error_set(err, ERROR_INVALID, "%s \"%.200s\": %s", key, text, problem) : 0;
}

/* Takes $replay/<since>/ from the front. The far end judges the time. */
static struct slice take_replay(struct slice *filter)
{
    struct slice rest = *filter;
    struct slice word;
    if (!slice_starts_with(rest, SLICE(REPLAY_PREFIX)) || !slice_split(&rest, '/', &word) ||
        !slice_split(&rest, '/', &word) || rest.length == 0)
        return SLICE("");
    struct slice replay = slice_between(filter->data, rest.data);
    *filter = rest;
    return replay;
}

/* What gives way to the prefix in a filter of readings, or else nothing. */
static struct slice readings_prefix(const struct direction *direction, struct slice filter)
{
    if (slice_starts_with(filter, SLICE(RENDER_STREAM_PREFIX)))
        return SLICE(RENDER_STREAM_PREFIX);
    if (direction->is_in && slice_starts_with(filter, SLICE(FEED_PREFIX)))
        return SLICE(FEED_PREFIX);
    return SLICE("");
}

/* Returns what is wrong with it, or NULL. */
static const char *add_filter(const struct direction *direction, struct slice filter)
{
    const char *problem = topic_filter_problem(filter);
    if (problem)
        return problem;
    struct slice replay = direction->is_in ? take_replay(&filter) : SLICE("");
    struct slice readings = readings_prefix(direction, filter);
    if (readings.length == 0 && topic_is_reserved(filter))
        return direction->is_in
                   ? "of a hub's own topics, a link can take only $weir/feed/<contract>/# and "
                     "$weir/stream/<stream>/#"
                   : "of the hub's own topics, a link can send only $weir/stream/<stream>/#";
    if (replay.length > 0 && slice_is(readings, RENDER_STREAM_PREFIX))
        return "a stream's checked readings have no replay: leave out \"$replay/<since>/\"";
    char *source = readings.length > 0
                       ? slice_copy(filter)
                       : memory_printf("%.*s%.*s", SLICE_ARGS(direction->from), SLICE_ARGS(filter));
    struct passages *passages = direction->is_in ? &direction->spec->in : &direction->spec->out;
    size_t index = passages->count;
    passages_add(passages, slice_of(source), readings.length > 0 ? readings : direction->from,
                 direction->to);
    char *whole = memory_printf("%.*s%s", SLICE_ARGS(replay), source);
    free(source);
    problem = topic_filter_problem(slice_of(whole));
    if (direction->is_in)
        direction->spec->subscriptions[index] = whole;
    else
        free(whole);
    return problem ? problem : topic_ordinary_filter_problem(slice_of(passages->each[index].image));
}

static int add_filters(const json_t *body, const struct direction *direction, struct error *err)
{
    const json_t *list = keys_get(body, direction->key);
    if (json_array_size(list) > LINK_FILTERS_MAX)
        return error_set(err, ERROR_INVALID, "\"%s\" has at most %d filters", direction->key,
                         LINK_FILTERS_MAX);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *filter = json_string_value(json_array_get(list, i));
        if (!filter)
            return error_set(err, ERROR_INVALID,
                             "\"%s\" must be a list of topic filters; in YAML, quote a \"#\"",
                             direction->key);
        const char *problem = add_filter(direction, slice_of(filter));
        if (problem)
            return error_set(err, ERROR_INVALID, "%s: \"%.200s\": %s", direction->key, filter,
                             problem);
    }
    return 0;
}

static int check_totals(const struct link_spec *spec, struct error *err)
{
    if (spec->out.count + spec->in.count == 0)
        return error_set(err, ERROR_INVALID,
                         "it would carry nothing: give \"out\" or \"in\" a topic filter");
    struct buffer hello = {0};
    hello_write(&(struct hello){.link = "link", .sends = spec->out}, &hello);
    size_t length = hello.length;
    buffer_free(&hello);
    if (length > HELLO_BYTES_MAX)
        return error_set(err, ERROR_INVALID, "the filters of \"out\" have at most 40 KB in all");
    return 0;
}

int filters_parse(const json_t *body, struct link_spec *spec, struct error *err)
{
    struct buffer far = {0};
    struct buffer local = {0};
    bool is_valid = read_prefix(body, "prefix", &far, err) == 0 &&
                    read_prefix(body, "local_prefix", &local, err) == 0;
    struct direction out = {"out", spec, buffer_slice(&local), buffer_slice(&far), false};
    struct direction in = {"in", spec, out.to, out.from, true};
    is_valid = is_valid && add_filters(body, &out, err) == 0 && add_filters(body, &in, err) == 0;
    buffer_free(&far);
    buffer_free(&local);
    return is_valid ? check_totals(spec, err) : -1;
}

int filters_check_rights(const struct snapshot *snapshot, const struct document *link,
                         struct error *err)
{
    const struct link_spec *spec = link_spec(link);
    for (size_t i = 0; i < spec->out.count; i++)
        if (!rights_may_subscribe(snapshot, link->owner, slice_of(spec->out.each[i].filter)))
            return error_set(err, ERROR_FORBIDDEN,
                             "out: \"%.200s\" matches none of its owner's topics: name one of "
                             "those, or have admin add it to the party",
                             spec->out.each[i].filter);
    for (size_t i = 0; i < spec->in.count; i++)
        if (!rights_may_subscribe(snapshot, link->owner, slice_of(spec->in.each[i].image)))
            return error_set(err, ERROR_FORBIDDEN,
                             "in: messages would arrive on \"%.200s\", which matches none of its "
                             "owner's topics: a \"local_prefix\" can put them under one",
                             spec->in.each[i].image);
    return 0;
}
