#include "refine/payload/csv_lines.h"

#include "base/text.h"
#include "base/time_format.h"
#include "refine/file/csv.h"
#include "refine/row.h"

#include <ctype.h>

#define NAMES_MAX (1 + SOURCES_MAX + STREAM_FIELDS_MAX)
#define NAMES_SHOWN_MAX 12

struct table {
    struct translation *translation;
    struct paths *paths;
    char separator;
    struct slice header; /* if there is one; else the cells have these names, if any */
    const char *names[NAMES_MAX];
    size_t fewest, most; /* cells in a line */
};

struct line {
    struct slice text;
    size_t cells, numbers;
    bool has_open_quote;
};

/* Where semicolons part the cells, that is because the comma is the decimal mark. */
static struct slice cell_text(const struct table *table, const struct csv_cell *cell)
{
    struct buffer *scratch = &table->translation->scratch;
    scratch->length = 0;
    if (table->separator != ';' || !slice_contains(cell->raw, ',') || cell->has_escapes)
        return csv_cell_text(cell, scratch);
    buffer_append_slice(scratch, cell->raw);
    *(char *)memchr(scratch->data, ',', scratch->length) = '.';
    return convert_written_number(buffer_slice(scratch), &(struct token){0}) ? buffer_slice(scratch)
                                                                             : cell->raw;
}

static bool take_line(const struct table *table, struct slice *rest, struct line *line)
{
    while (rest->length > 0 && (rest->data[0] == '\n' || rest->data[0] == '\r'))
        *rest = slice_after(*rest, 1);
    *line = (struct line){0};
    if (rest->length == 0)
        return false;
    struct csv csv = csv_begin(*rest, table->separator);
    for (struct csv_cell cell; csv_next_cell(&csv, &cell); line->cells++) {
        struct token token;
        line->numbers += convert_written_number(cell_text(table, &cell), &token) ||
                         (scan_scalar(cell.raw, &token) && token_is_nan(&token));
    }
    line->text = slice_between(rest->data, csv.rest.data);
    line->has_open_quote = csv.has_open_quote;
    *rest = csv.rest;
    return true;
}

/* Leaves `rest` after the first line. */
static struct line choose_separator(struct table *table, struct slice text, struct slice *rest)
{
    struct line first = {0};
    for (const char *separator = ";\t,"; *separator && first.cells < 2; separator++) {
        table->separator = *separator;
        *rest = text;
        take_line(table, rest, &first);
    }
    return first;
}

static bool is_header(const struct table *table, const struct line *first, struct slice rest)
{
    struct line second;
    if (first->numbers > 0 || !take_line(table, &rest, &second))
        return false;
    size_t declared = 0;
    struct csv csv = csv_begin(first->text, table->separator);
    for (struct csv_cell cell; csv_next_cell(&csv, &cell);) {
        if (cell.raw.length > STREAM_PATH_MAX || first->cells > ROW_DECLARED_POSITIONS_MAX)
            return false;
        const struct path_use *use = paths_look_up(table->paths, cell_text(table, &cell));
        declared += use->field || use->is_time || use->may_be_time || use->is_device;
    }
    if (table->paths->stream->spec->field_count > 0)
        return declared == first->cells || (declared > 0 && second.numbers > 0);
    return second.numbers > 0 && second.cells == first->cells;
}

static bool reads_positions(const struct stream_spec *spec)
{
    struct slice bare = SLICE(ROW_BARE_FIELD);
    return field_index_has_within(&spec->by_path, bare, '.') ||
           sources_lie_within(spec->time_from, bare) || sources_lie_within(spec->device_from, bare);
}

static void add_leading_name(struct table *table, const char *path)
{
    if (!paths_look_up(table->paths, slice_of(path))->field)
        table->names[table->most++] = path;
}

/* A line may stop before fields that are optional. */
static void name_by_fields(struct table *table)
{
    const struct stream_spec *spec = table->paths->stream->spec;
    if (spec->time_from)
        add_leading_name(table, spec->time_from->each[0].path);
    for (size_t i = 0; spec->device_from && i < spec->device_from->count; i++)
        add_leading_name(table, spec->device_from->each[i].path);
    table->fewest = table->most;
    for (size_t i = 0; i < spec->field_count; i++) {
        table->names[table->most++] = spec->fields[i].from->each[0].path;
        table->fewest = spec->fields[i].is_optional ? table->fewest : table->most;
    }
}

static size_t count_digits(struct slice text)
{
    size_t count = 0;
    while (count < text.length && isdigit((unsigned char)text.data[count]))
        count++;
    return count;
}

/* 21,5 and 1.234,5 with a decimal comma, or 1,234,567.5 with commas between its thousands. */
static bool may_be_one_number(struct slice text)
{
    text = slice_after(text, text.data[0] == '-' || text.data[0] == '+');
    size_t lead = count_digits(text);
    text = slice_after(text, lead);
    char mark = text.length > 0 && text.data[0] == '.' ? '.' : ',';
    size_t ungrouped = text.length;
    while (lead <= 3 && text.length > 0 && text.data[0] == mark &&
           count_digits(slice_after(text, 1)) == 3)
        text = slice_after(text, 4);
    if (lead == 0 || !slice_contains(text, ','))
        return lead > 0;
    if (mark == ',' && text.length < ungrouped)
        return false;
    struct slice decimals = slice_after(text, 1);
    return text.data[0] == ',' && count_digits(decimals) > 0 && !slice_contains(decimals, ',') &&
           !slice_contains(decimals, '.');
}

static bool starts_with_time(const struct table *table, const struct line *line)
{
    struct csv csv = csv_begin(line->text, table->separator);
    struct csv_cell cell;
    return csv_next_cell(&csv, &cell) &&
           time_recognise_in_order(cell.raw, DATE_DAY_FIRST, &(int64_t){0}, &(bool){0});
}

/* Nothing says that it is CSV, so it must not be a sentence, or one number. */
static bool is_plainly_a_list(const struct table *table, const struct line *first,
                              struct slice rest)
{
    if (table->separator == ',' && may_be_one_number(first->text))
        return false;
    for (struct line line; take_line(table, &rest, &line);)
        if (line.cells != first->cells)
            return false;
    return 2 * first->numbers > first->cells ||
           (first->numbers > 0 &&
            (!slice_contains(first->text, ' ') || starts_with_time(table, first)));
}

static void reject_line(const struct table *table, const struct line *line)
{
    struct buffer *reason = &table->translation->json;
    if (line->has_open_quote) {
        buffer_append_text(reason, "the line of CSV has a quote that is never closed");
    } else {
        buffer_printf(reason, "the line of CSV has %zu values, and %s %zu", line->cells,
                      table->header.length ? "its header" : "the stream takes", table->most);
        for (size_t i = 0; table->names[0] && i < MIN(table->most, NAMES_SHOWN_MAX); i++)
            buffer_printf(reason, "%s %s", i ? "," : ":", table->names[i]);
        if (table->names[0] && table->most > NAMES_SHOWN_MAX)
            buffer_append_text(reason, ", ...");
    }
    translation_end_reject(table->translation, slice_trim(line->text));
}

static void append_line(const struct table *table, const struct line *line)
{
    struct buffer *json = &table->translation->json;
    bool is_named = table->header.length > 0 || table->names[0];
    struct csv header = csv_begin(table->header, table->separator);
    struct csv csv = csv_begin(line->text, table->separator);
    struct csv_cell name;
    struct csv_cell cell;
    buffer_append_byte(json, is_named ? '{' : '[');
    for (size_t i = 0; csv_next_cell(&csv, &cell); i++) {
        if (i < NAMES_MAX && table->names[i])
            translation_append_key(json, slice_of(table->names[i]));
        else if (is_named && csv_next_cell(&header, &name))
            translation_append_key(json, cell_text(table, &name));
        else if (i > 0)
            buffer_append_byte(json, ',');
        if (cell.raw.length == 0)
            buffer_append_text(json, "null");
        else
            translation_append_untyped(json, cell_text(table, &cell));
    }
    buffer_append_byte(json, is_named ? '}' : ']');
    struct slice place = line->text;
    while (place.length > 0 && slice_contains(SLICE("\r\n"), place.data[place.length - 1]))
        place.length--;
    /* Without its header, the line alone would not say what it holds. */
    translation_end_part(table->translation, table->header.length ? SLICE("") : slice_trim(place),
                         place);
}

bool csv_lines_translate(struct translation *translation, struct paths *paths, struct slice text,
                         bool must)
{
    const struct stream_spec *spec = paths->stream->spec;
    struct table table = {.translation = translation, .paths = paths};
    struct slice rest;
    struct line line = choose_separator(&table, text, &rest);
    if (line.cells < 2 && !must)
        return false;
    if (is_header(&table, &line, rest)) {
        table.header = line.text;
        table.fewest = table.most = line.cells;
        text = rest;
    } else if (reads_positions(spec) || spec->field_count == 0) {
        if (!must && !reads_positions(spec) && !is_plainly_a_list(&table, &line, rest))
            return false;
        table.most = SIZE_MAX;
    } else {
        name_by_fields(&table);
        if (!must && table.most == 1)
            return false;
    }
    while (translation_may_go_on(translation) && take_line(&table, &text, &line))
        if (line.has_open_quote || line.cells < table.fewest || line.cells > table.most)
            reject_line(&table, &line);
        else
            append_line(&table, &line);
    return true;
}
