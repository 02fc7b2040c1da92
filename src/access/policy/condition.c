#include "access/policy/condition.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "mqtt/topic.h"

#define ITEM_BYTES_MAX 512

_Static_assert(ACTIONS <= 32, "a set of actions is 32 bits");

typedef int item_parser(struct condition *condition, const char *text, struct error *err);

static int add_pattern(json_t **patterns, const char *text, struct error *err)
{
    const char *star = strchr(text, '*');
    if (star && star[1])
        return error_set(err, ERROR_INVALID, "a * may stand only at the end");
    if (!*patterns)
        *patterns = json_array();
    return json_array_append_new(*patterns, json_string(text));
}

static int add_party(struct condition *condition, const char *text, struct error *err)
{
    return add_pattern(&condition->parties, text, err);
}

static int add_resource(struct condition *condition, const char *text, struct error *err)
{
    struct slice name = slice_of(text);
    struct slice kind;
    slice_split(&name, '/', &kind);
    if (name.length == 0 && !slice_is(kind, "*"))
        return error_set(err, ERROR_INVALID, "write a kind and a name: stream/heat, or stream/*");
    if (slice_is(kind, ACCESS_TOPIC) && !slice_is(name, "*")) {
        const char *problem = slice_contains(name, '*') ? "the wildcards of topics are + and #"
                                                        : topic_filter_problem(name);
        if (problem)
            return error_set(err, ERROR_INVALID, "%s", problem);
    }
    return add_pattern(&condition->resources, text, err);
}

/* Whoever denies `read` or `write` on a stream means its readings too. */
static bool stands_for(enum action named, enum action action)
{
    return named == action || (named == ACTION_READ && action_is(action, ACTION_SHOWS_READINGS)) ||
           (named == ACTION_WRITE && action == ACTION_PUBLISH);
}

static int add_action(struct condition *condition, const char *text, struct error *err)
{
    enum action named = 0;
    while (named < ACTIONS && !slice_is_any_case(slice_of(text), action_kinds[named].name))
        named++;
    if (named < ACTIONS || strcmp(text, "*") == 0) {
        for (enum action action = 0; action < ACTIONS; action++)
            condition->actions |= (uint32_t)(named == ACTIONS || stands_for(named, action))
                                  << action;
        return 0;
    }
    struct buffer known = {0};
    for (enum action action = 0; action < ACTIONS; action++)
        buffer_printf(&known, "%s%s", action ? ", " : "", action_kinds[action].name);
    error_format(err, ERROR_INVALID, "there is no such action; there are: %s", buffer_text(&known));
    buffer_free(&known);
    return -1;
}

static int add_subnet(struct condition *condition, const char *text, struct error *err)
{
    size_t place = condition->subnet_count++;
    condition->subnets = memory_resize(condition->subnets, place + 1, sizeof(struct subnet));
    return subnet_parse(text, &condition->subnets[place], err);
}

static int add_days(struct condition *condition, const char *text, struct error *err)
{
    return week_parse_days(text, &condition->days, err);
}

static int add_hours(struct condition *condition, const char *text, struct error *err)
{
    if (!condition->week)
        condition->week = memory_new(1, sizeof *condition->week);
    return week_add_hours(condition->week, condition->days ? condition->days : WEEK_ALL_DAYS, text,
                          err);
}

/* An empty list is refused, since it could be meant as "none" or as "any". */
static int parse_list(struct condition *condition, const json_t *body, const char *key,
                      item_parser *add, struct error *err)
{
    const json_t *given = json_object_get(body, key);
    size_t count = json_is_string(given) ? 1 : json_array_size(given);
    if (given && (count == 0 || count > CONDITION_ITEMS_MAX))
        return error_set(err, ERROR_INVALID,
                         "\"%s\" must have from 1 to %d items; leave it out to mean any", key,
                         CONDITION_ITEMS_MAX);
    for (size_t i = 0; i < count; i++) {
        const char *text =
            json_string_value(json_is_string(given) ? given : json_array_get(given, i));
        if (!text || strlen(text) > ITEM_BYTES_MAX)
            return error_set(err, ERROR_INVALID, "each item of \"%s\" must be text, up to %d bytes",
                             key, ITEM_BYTES_MAX);
        if (add(condition, text, err) < 0)
            return error_prefix(err, "%s: \"%s\"", key, text);
    }
    return 0;
}

int condition_parse(struct condition *condition, const json_t *body, struct error *err)
{
    if (parse_list(condition, body, "parties", add_party, err) < 0 ||
        parse_list(condition, body, "actions", add_action, err) < 0 ||
        parse_list(condition, body, "resources", add_resource, err) < 0 ||
        parse_list(condition, body, "addresses", add_subnet, err) < 0 ||
        parse_list(condition, body, "days", add_days, err) < 0 ||
        parse_list(condition, body, "hours", add_hours, err) < 0)
        return -1;
    return condition->days && !condition->week ? add_hours(condition, "00:00-24:00", err) : 0;
}

void condition_free(struct condition *condition)
{
    json_decref(condition->parties);
    json_decref(condition->resources);
    free(condition->subnets);
    free(condition->week);
}

static struct slice pattern_at(const json_t *patterns, size_t index)
{
    const json_t *pattern = json_array_get(patterns, index);
    return (struct slice){json_string_value(pattern), json_string_length(pattern)};
}

static bool name_fits(struct slice pattern, struct slice name)
{
    if (pattern.length > 0 && pattern.data[pattern.length - 1] == '*')
        return slice_starts_with(name, (struct slice){pattern.data, pattern.length - 1});
    return slice_equal(pattern, name);
}

static bool resource_fits(struct slice pattern, const char *kind, struct slice name)
{
    struct slice wanted;
    slice_split(&pattern, '/', &wanted);
    if (!slice_is(wanted, kind))
        return slice_is(wanted, "*");
    return name_fits(pattern, name) ||
           (slice_is(wanted, ACCESS_TOPIC) && topic_filter_covers(pattern, name));
}

static bool has_party(const json_t *patterns, const char *who)
{
    for (size_t i = 0; i < json_array_size(patterns); i++)
        if (name_fits(pattern_at(patterns, i), slice_of(who ? who : ACCESS_ANONYMOUS)))
            return true;
    return !patterns;
}

static bool has_resource(const json_t *patterns, const struct access *access)
{
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        struct slice pattern = pattern_at(patterns, i);
        if (resource_fits(pattern, access->kind, access->name) ||
            (access->stream && resource_fits(pattern, "stream", slice_of(access->stream))))
            return true;
    }
    return !patterns;
}

static bool has_address(const struct condition *condition, const char *address, bool in_doubt)
{
    struct subnet peer;
    if (!subnet_of_peer(address, &peer))
        return in_doubt;
    for (size_t i = 0; i < condition->subnet_count; i++)
        if (subnet_holds(&condition->subnets[i], &peer))
            return true;
    return false;
}

bool condition_matches(const struct condition *condition, const struct access *access,
                       bool in_doubt)
{
    return (!condition->actions || condition->actions >> access->action & 1) &&
           has_party(condition->parties, access->who) &&
           has_resource(condition->resources, access) &&
           (!condition->subnets || has_address(condition, access->address, in_doubt));
}
