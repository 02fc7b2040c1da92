#include "compute/lua/signature.h"

#include "base/memory.h"

#include <ctype.h>

static bool skip(struct slice *rest, struct slice prefix)
{
    bool is_there = slice_starts_with(*rest, prefix);
    if (is_there)
        *rest = slice_after(*rest, prefix.length);
    return is_there;
}

/* The length of the [==[ or ]==] with which `text` starts, or 0. */
static size_t bracket_length(struct slice text, char bracket)
{
    if (text.length == 0 || text.data[0] != bracket)
        return 0;
    size_t end = 1;
    while (end < text.length && text.data[end] == '=')
        end++;
    return end < text.length && text.data[end] == bracket ? end + 1 : 0;
}

/* Of a long string, or 0. */
static size_t long_length(struct slice text)
{
    size_t opening = bracket_length(text, '[');
    if (opening == 0)
        return 0;
    for (size_t at = opening; at < text.length; at++)
        if (bracket_length(slice_after(text, at), ']') == opening)
            return at + opening;
    return text.length;
}

static size_t quoted_length(struct slice text)
{
    size_t at = 1;
    while (at < text.length && text.data[at] != text.data[0])
        at += text.data[at] == '\\' ? 2 : 1;
    return MIN(at + 1, text.length);
}

static size_t line_length(struct slice text)
{
    size_t at = 0;
    while (at < text.length && text.data[at] != '\n' && text.data[at] != '\r')
        at++;
    return at;
}

static size_t word_length(struct slice text)
{
    size_t at = 0;
    while (at < text.length && (isalnum((unsigned char)text.data[at]) || text.data[at] == '_'))
        at++;
    return at;
}

static size_t token_length(struct slice text)
{
    if (text.length == 0)
        return 0;
    if (text.data[0] == '"' || text.data[0] == '\'')
        return quoted_length(text);
    if (slice_starts_with(text, SLICE("...")))
        return strlen("...");
    size_t length = text.data[0] == '[' ? long_length(text) : word_length(text);
    return MAX(length, 1);
}

/* Empty at the end. */
static struct slice next_token(struct slice *rest)
{
    for (*rest = slice_trim(*rest); skip(rest, SLICE("--")); *rest = slice_trim(*rest)) {
        size_t length = long_length(*rest);
        *rest = slice_after(*rest, length ? length : line_length(*rest));
    }
    struct slice token = {rest->data, token_length(*rest)};
    *rest = slice_after(*rest, token.length);
    return token;
}

/* Moves *rest from after a "process" to the start of its parameters, if it is being declared. */
static bool enter_declaration(struct slice before, struct slice *rest)
{
    bool is_function = slice_is(before, "function") ||
                       (!slice_is(before, ".") && slice_is(next_token(rest), "=") &&
                        slice_is(next_token(rest), "function"));
    return is_function && slice_is(next_token(rest), "(");
}

static int count_parameters(struct slice rest)
{
    int count = 0;
    for (struct slice token; (token = next_token(&rest)).length > 0 && !slice_is(token, ")");)
        count += slice_is(token, "...") ? PARAMETER_NEWEST : !slice_is(token, ",");
    return MIN(count, PARAMETER_NEWEST);
}

/* Only its name reaches a parameter. False unless a dot and a field follow that everywhere. */
static bool list_fields(struct slice parameters, struct map *fields)
{
    struct slice rest = parameters;
    struct slice reading = next_token(&rest);
    if (word_length(reading) == 0)
        return slice_is(reading, ")");
    for (struct slice token; (token = next_token(&rest)).length > 0;) {
        if (!slice_equal(token, reading))
            continue;
        struct slice field = slice_is(next_token(&rest), ".") ? next_token(&rest) : SLICE("");
        if (word_length(field) == 0)
            return false;
        if (!map_find(fields, field))
            map_add(fields, field, 1);
    }
    return true;
}

/* Each of these is a way to put another function in the place of the one that was declared. */
static bool reaches_process(struct slice token)
{
    return slice_is(token, "process") || slice_is(token, "_G") || slice_is(token, "_ENV");
}

struct signature signature_read(struct slice code)
{
    struct signature signature = {.parameters = -1};
    struct slice parameters = SLICE("");
    struct slice before = SLICE("");
    size_t reaches = 0;
    for (struct slice token; (token = next_token(&code)).length > 0; before = token) {
        struct slice rest = code;
        reaches += reaches_process(token);
        if (slice_is(token, "process") && enter_declaration(before, &rest)) {
            int count = count_parameters(rest);
            signature.parameters = MAX(signature.parameters, count);
            parameters = rest;
        }
    }
    signature.reads_any_field = reaches != 1 || !list_fields(parameters, &signature.fields);
    return signature;
}

void signature_free(struct signature *signature)
{
    map_clear(&signature->fields);
}

bool signature_may_read(const struct signature *signature, struct slice field)
{
    return signature->reads_any_field || map_find(&signature->fields, field);
}
