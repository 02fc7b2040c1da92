#include "refine/shape.h"

#include "base/memory.h"
#include "refine/convert.h"
#include "refine/paths.h"

#define NESTED 3

struct shape {
    size_t values, numbers;
    size_t named_values; /* those outside arrays */
    int depth;
    bool items_have_time;
};

static bool is_among(struct slice level, const char *const *words)
{
    while (*words && !slice_is(level, *words))
        words++;
    return *words != NULL;
}

/* Few and exact, since a data logger may well publish on `log`, and a bridge may carry sensors. */
bool shape_topic_hints(struct slice levels)
{
    static const char *const endings[] = {"config", "debug", "logging", NULL};
    static const char *const of_bridge[] = {
        "converters", "definitions", "devices", "event",    "extensions", "groups", "health",
        "info",       "log",         "request", "response", "state",      NULL};
    struct slice last = SLICE("");
    for (struct slice level; slice_split(&levels, '/', &level); last = level)
        if (slice_is(last, "bridge") && is_among(level, of_bridge))
            return true;
    return is_among(last, endings);
}

static bool is_number(const struct token *value)
{
    enum column_type type = COLUMN_TEXT;
    return convert_infer_type(value, SLICE(""), &type) && type == COLUMN_FLOAT;
}

static void survey(struct scan *scan, struct shape *shape, bool is_in_array)
{
    struct token token;
    if (!scan_value(scan, &token) || (token.kind == TOKEN_NULL && !token_is_nan(&token)))
        return;
    shape->depth = MAX(shape->depth, scan->depth);
    if (token.kind == TOKEN_ARRAY) {
        while (scan_item(scan))
            survey(scan, shape, true);
    } else if (token.kind == TOKEN_OBJECT) {
        for (struct token key; scan_member(scan, &key); survey(scan, shape, is_in_array))
            shape->items_have_time |=
                scan->depth == 2 && path_is_named_like_a_time(token_unquoted(&key));
    } else {
        shape->values++;
        shape->named_values += !is_in_array;
        shape->numbers += is_number(&token);
    }
}

bool shape_is_description(struct slice json, bool topic_hints)
{
    struct scan scan = scan_begin(json);
    struct shape shape = {0};
    survey(&scan, &shape, false);
    if (!scan_finish(&scan))
        return false;
    bool is_wordy = 2 * shape.numbers < shape.values;
    if (slice_starts_with(slice_trim(json), SLICE("[")))
        return topic_hints && is_wordy && !shape.items_have_time;
    if (topic_hints)
        return is_wordy || shape.depth >= NESTED;
    return is_wordy && shape.depth >= NESTED && shape.named_values > STREAM_FIELDS_MAX;
}
