#include "refine/file/csv.h"

static bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

static const char *skip_blanks(const struct csv *csv, const char *at, const char *end)
{
    while (at < end && is_blank(*at) && (*at != csv->separator || *at == CSV_BLANKS))
        at++;
    return at;
}

static bool ends_cell(const struct csv *csv, const char *at, const char *end)
{
    return at == end || *at == csv->separator || is_line_end(*at) ||
           (csv->separator == CSV_BLANKS && *at == '\t');
}

/* The first quote that `escape` does not make part of the text, or NULL. */
static const char *find_bare_quote(const char *start, const char *end, char escape)
{
    const char *at = start;
    while ((at = memchr(at, '"', (size_t)(end - at))) != NULL) {
        if (escape == '"' ? at + 1 == end || at[1] != '"' : at[-1] != escape)
            break;
        at += escape == '"' ? 2 : 1;
    }
    return at;
}

/* Returns what follows the closing quote, or NULL if the cell is not a quoted one after all. */
static const char *read_quoted(struct csv *csv, const char *start, const char *end,
                               struct csv_cell *cell)
{
    const char *quote = NULL;
    for (const char *escape = "\"\\"; *escape; escape++) {
        quote = find_bare_quote(start, end, *escape);
        if (quote && (ends_cell(csv, quote + 1, end) ||
                      ends_cell(csv, skip_blanks(csv, quote + 1, end), end))) {
            struct slice raw = slice_between(start, quote);
            *cell = (struct csv_cell){raw, true, slice_contains(raw, '"'), *escape};
            return quote + 1;
        }
    }
    csv->has_open_quote |= !quote || slice_contains(slice_between(start, quote), '\n');
    return NULL;
}

bool csv_next_cell(struct csv *csv, struct csv_cell *cell)
{
    if (csv->has_ended)
        return false;
    const char *end = csv->rest.data + csv->rest.length;
    const char *start = skip_blanks(csv, csv->rest.data, end);
    const char *at = start < end && *start == '"' ? read_quoted(csv, start + 1, end, cell) : NULL;
    if (!at) {
        for (at = start; !ends_cell(csv, at, end);)
            at++;
        *cell = (struct csv_cell){.raw = slice_trim(slice_between(start, at))};
    }
    at = skip_blanks(csv, at, end);
    csv->has_ended = at == end || is_line_end(*at);
    if (csv->has_ended) {
        /* CR CR LF is what CRLF becomes when Windows translates it again. */
        struct slice ending = slice_between(at, end);
        at += slice_starts_with(ending, SLICE("\r\r\n")) ? 3
              : slice_starts_with(ending, SLICE("\r\n")) ? 2
                                                         : at < end;
    } else if (csv->separator != CSV_BLANKS) {
        at++;
    }
    csv->rest = slice_between(at, end);
    return true;
}

struct slice csv_cell_text(const struct csv_cell *cell, struct buffer *scratch)
{
    if (!cell->has_escapes)
        return cell->raw;
    char *start = buffer_reserve(scratch, cell->raw.length);
    char *out = start;
    const char *end = cell->raw.data + cell->raw.length;
    for (const char *at = cell->raw.data; at < end; at++) {
        if (*at == cell->escape && at + 1 < end && at[1] == '"')
            at++;
        *out++ = *at;
    }
    scratch->length += (size_t)(out - start);
    return slice_between(start, out);
}
