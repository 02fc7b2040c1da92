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

/* Of the list with which `rest` starts, or -1. */
static int count_list(struct slice rest)
{
    if (!slice_is(next_token(&rest), "("))
        return -1;
    int count = 0;
    for (struct slice token; (token = next_token(&rest)).length > 0 && !slice_is(token, ")");)
        count += slice_is(token, "...") ? PARAMETER_NEWEST : !slice_is(token, ",");
    return MIN(count, PARAMETER_NEWEST);
}

/* For a "process" that stands between these. */
static int count_declared(struct slice before, struct slice rest)
{
    if (slice_is(before, "function"))
        return count_list(rest);
    bool is_assigned = !slice_is(before, ".") && slice_is(next_token(&rest), "=") &&
                       slice_is(next_token(&rest), "function");
    return is_assigned ? count_list(rest) : -1;
}

int signature_count_parameters(struct slice code)
{
    int most = -1;
    struct slice before = SLICE("");
    for (struct slice token; (token = next_token(&code)).length > 0; before = token) {
        int count = slice_is(token, "process") ? count_declared(before, code) : -1;
        most = MAX(most, count);
    }
    return most;
}
