#include "access/scope.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "mqtt/topic.h"

const char *const scope_keys[SCOPE_LISTS] = {"publish", "subscribe", "deny"};

struct filters {
    char **texts;
    size_t count;
};

struct scope {
    struct filters lists[SCOPE_LISTS];
};

/* A filter with the names filled in. */
struct filled {
    struct slice filter;
    bool is_unsafe; /* a name changes the filter's shape */
    bool is_cut;    /* it is longer than any topic */
    char room[TOPIC_MAX_BYTES];
};

bool scope_is_given(const json_t *body)
{
    for (size_t list = 0; list < SCOPE_LISTS; list++)
        if (keys_get(body, scope_keys[list]))
            return true;
    return false;
}

static int parse_filters(const json_t *array, struct filters *filters, struct error *err)
{
    if (json_array_size(array) > SCOPE_FILTERS_MAX)
        return error_set(err, ERROR_INVALID, "there may be at most %d filters", SCOPE_FILTERS_MAX);
    filters->texts = memory_new(json_array_size(array), sizeof *filters->texts);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *filter = json_string_value(json_array_get(array, i));
        if (!filter)
            return error_set(err, ERROR_INVALID, "it must be a list of topic filters");
        const char *problem = topic_filter_problem(slice_of(filter));
        if (problem)
            return error_set(err, ERROR_INVALID, "filter \"%.200s\": %s", filter, problem);
        filters->texts[filters->count++] = memory_copy_text(filter);
    }
    return 0;
}

struct scope *scope_parse(const json_t *body, struct error *err)
{
    struct scope *scope = memory_new(1, sizeof *scope);
    for (size_t list = 0; list < SCOPE_LISTS; list++) {
        if (parse_filters(keys_get(body, scope_keys[list]), &scope->lists[list], err) < 0) {
            error_format_prefix(err, "\"%s\"", scope_keys[list]);
            scope_free(scope);
            return NULL;
        }
    }
    return scope;
}

void scope_free(struct scope *scope)
{
    for (size_t list = 0; scope && list < SCOPE_LISTS; list++) {
        for (size_t i = 0; i < scope->lists[list].count; i++)
            free(scope->lists[list].texts[i]);
        free(scope->lists[list].texts);
    }
    free(scope);
}

bool scope_name_is_safe(struct slice name)
{
    return name.length > 0 && !slice_contains(name, '+') && !slice_contains(name, '#') &&
           !slice_contains(name, '/');
}

/* Takes a byte or a % sign from *rest. Returns 'c' or 'u', or else 0 and sets *literal. */
static char take_piece(struct slice *rest, struct slice *literal)
{
    const char *at = rest->data;
    bool is_sign = at[0] == '%' && rest->length > 1 && strchr("cu%", at[1]);
    *literal = (struct slice){at, 1};
    *rest = slice_after(*rest, is_sign ? 2 : 1);
    return (char)(is_sign && at[1] != '%' ? at[1] : 0);
}

static void fill(struct slice filter, struct scope_names names, struct filled *out)
{
    out->is_unsafe = out->is_cut = false;
    out->filter = filter;
    if (!slice_contains(filter, '%'))
        return;
    out->filter = (struct slice){out->room, 0};
    for (struct slice rest = filter, piece; rest.length > 0 && !out->is_cut;) {
        char sign = take_piece(&rest, &piece);
        if (sign) {
            piece = sign == 'c' ? names.client_id : names.username;
            out->is_unsafe |= !scope_name_is_safe(piece);
        }
        out->is_cut = piece.length > sizeof out->room - out->filter.length;
        if (!out->is_cut && piece.length > 0) {
            memcpy(out->room + out->filter.length, piece.data, piece.length);
            out->filter.length += piece.length;
        }
    }
    /* A client that calls itself $SYS gains nothing by "%c/#". */
    out->is_unsafe |= topic_is_hidden(out->filter) != topic_is_hidden(filter) ||
                      topic_is_reserved(out->filter) != topic_is_reserved(filter);
}

static bool any_allows(const struct filters *filters, struct scope_names names, struct slice wanted)
{
    struct filled filled;
    for (size_t i = 0; i < filters->count; i++) {
        fill(slice_of(filters->texts[i]), names, &filled);
        if (!filled.is_unsafe && !filled.is_cut && topic_filters_overlap(filled.filter, wanted))
            return true;
    }
    return false;
}

/* An unsafe name is filled in all the same: the most that it can do is deny more. */
static bool any_denies(const struct filters *filters, struct scope_names names, struct slice wanted)
{
    struct filled filled;
    for (size_t i = 0; i < filters->count; i++) {
        fill(slice_of(filters->texts[i]), names, &filled);
        if (filled.is_cut || topic_filter_covers(filled.filter, wanted))
            return true;
    }
    return false;
}

bool scope_admits(const struct scope *scope, enum scope_list list, struct scope_names names,
                  struct slice wanted)
{
    return any_allows(&scope->lists[list], names, wanted) &&
           !any_denies(&scope->lists[SCOPE_DENY], names, wanted);
}

void scope_narrow(const struct scope *scope, enum scope_list list, struct scope_names names,
                  struct topic_set *topics)
{
    struct topic_set allowed = {0};
    struct filled filled;
    for (size_t i = 0; i < scope->lists[list].count; i++) {
        fill(slice_of(scope->lists[list].texts[i]), names, &filled);
        if (!filled.is_unsafe && !filled.is_cut && topic_set_overlaps(topics, filled.filter))
            topic_set_include(&allowed, filled.filter);
    }
    topic_set_narrow(topics, &allowed);
    topic_set_free(&allowed);
    for (size_t i = 0; i < scope->lists[SCOPE_DENY].count; i++) {
        fill(slice_of(scope->lists[SCOPE_DENY].texts[i]), names, &filled);
        if (filled.is_cut || topic_filter_problem(filled.filter))
            topic_set_free(topics);
        else
            topic_set_exclude(topics, filled.filter);
    }
}

static void append_widest_level(struct buffer *out, struct slice level)
{
    size_t start = out->length;
    for (struct slice piece; level.length > 0; buffer_append_slice(out, piece)) {
        if (take_piece(&level, &piece)) {
            out->length = start;
            buffer_append_byte(out, '+');
            return;
        }
    }
}

char *scope_widest(const char *filter)
{
    struct buffer out = {0};
    for (struct slice rest = slice_of(filter), level; slice_split(&rest, '/', &level);) {
        append_widest_level(&out, level);
        buffer_append_text(&out, rest.data ? "/" : "");
    }
    return buffer_text(&out);
}
