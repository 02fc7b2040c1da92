#include "refine/file/sheet.h"

#include "reading/name.h"
#include "refine/file/cell.h"
#include "refine/file/json_text.h"

#include <utf8proc.h>

#define LISTED_MAX 12
#define ROWS_PER_PROGRESS 1024

struct sheet *sheet_open(struct inlet *source, const struct import_options *options,
                         struct error *err)
{
    struct slice start;
    if (source_is_parquet(source))
        return sheet_open_parquet(source, err);
    if (inlet_peek(source, &start, err) < 0)
        return NULL;
    if (!options->separator && json_text_starts(start))
        return sheet_open_json(source, options, err);
    start = cell_trim(start);
    if (start.length == 0)
        error_format(err, ERROR_INVALID, "it is empty");
    else if (start.data[0] == '<' && start.data[start.length - 1] == '>')
        error_format(err, ERROR_INVALID, "it is XML or HTML: save its table as CSV or JSON");
    else
        return sheet_open_delimited(source, options, err);
    return NULL;
}

void sheet_close(struct sheet *sheet)
{
    if (!sheet)
        return;
    for (size_t i = 0; i < sheet->column_count; i++) {
        free(sheet->columns[i].heading);
        free(sheet->columns[i].unit);
    }
    free(sheet->columns);
    buffer_free(&sheet->format);
    sheet->operations->close(sheet);
}

int sheet_next(struct sheet *sheet, const struct import_options *options, struct sheet_row *row,
               struct error *err)
{
    const struct sheet_operations *operations = sheet->operations;
    if (options->on_progress && sheet->turns++ % ROWS_PER_PROGRESS == 0)
        options->on_progress(options->context, operations->progress
                                                   ? operations->progress(sheet)
                                                   : inlet_progress(sheet->source));
    return operations->next(sheet, row, err);
}

struct slice sheet_compose(struct slice text, struct buffer *scratch)
{
    /* The combining accents all start with one of these bytes. */
    if (!slice_contains(text, '\xcc') && !slice_contains(text, '\xcd'))
        return text;
    utf8proc_uint8_t *composed = NULL;
    utf8proc_ssize_t length =
        utf8proc_map((const uint8_t *)text.data, (utf8proc_ssize_t)text.length, &composed,
                     UTF8PROC_STABLE | UTF8PROC_COMPOSE);
    if (length < 0)
        return text;
    scratch->length = 0;
    buffer_append(scratch, composed, (size_t)length);
    free(composed);
    return buffer_slice(scratch);
}

int sheet_add_column(struct sheet *sheet, struct slice heading, struct error *err)
{
    if (sheet->column_count == SHEET_COLUMNS_MAX)
        return error_set(err, ERROR_TOO_LARGE, "it has more than %d columns", SHEET_COLUMNS_MAX);
    struct buffer scratch = {0};
    /* These are what pandas and loggers call a column that has no name. */
    bool is_unnamed = heading.length == 0 || slice_starts_with(heading, SLICE("Unnamed: ")) ||
                      slice_is(heading, "__index_level_0__") || slice_is(heading, "#");
    struct sheet_column column = {
        .heading = is_unnamed ? memory_printf("column_%zu", sheet->column_count + 1)
                              : slice_copy(sheet_compose(heading, &scratch)),
        .is_unnamed = is_unnamed,
    };
    ARRAY_PUSH(sheet->columns, sheet->column_count, sheet->column_capacity, column);
    buffer_free(&scratch);
    return 0;
}

void sheet_set_offset(struct sheet *sheet, struct slice seconds)
{
    struct cell_number number;
    if (!cell_read_number(seconds, '.', &number) || number.length > strlen("-86400"))
        return;
    int minutes = (int)labs(strtol(number.json, NULL, 10)) / 60;
    snprintf(sheet->zone, sizeof sheet->zone, "UTC%c%02d:%02d", *number.json == '-' ? '-' : '+',
             minutes / 60, minutes % 60);
}

char *sheet_bare_heading(struct slice heading)
{
    char *name = name_from_data(heading);
    char *out = name;
    for (const char *at = name; *at; at++)
        if (*at != '_' ||
            (cell_starts_with_digit(slice_of(at - 1)) && cell_starts_with_digit(slice_of(at + 1))))
            *out++ = *at;
    *out = '\0';
    return name;
}

bool sheet_headings_match(struct slice a, struct slice b)
{
    char *first = sheet_bare_heading(a);
    char *second = sheet_bare_heading(b);
    bool match = *first && strcmp(first, second) == 0;
    free(first);
    free(second);
    return match;
}

size_t sheet_find_column(const struct sheet *sheet, struct slice name)
{
    for (size_t i = 0; i < sheet->column_count; i++)
        if (slice_equal(sheet_heading(sheet, i), name))
            return i;
    for (size_t i = 0; i < sheet->column_count; i++)
        if (sheet_headings_match(sheet_heading(sheet, i), name))
            return i;
    struct cell_number number;
    size_t place = cell_read_number(name, '.', &number) && number.is_whole && !number.unit.length
                       ? strtoul(number.json, NULL, 10)
                       : 0;
    return place > 0 && place <= sheet->column_count ? place - 1 : SHEET_NO_COLUMN;
}

size_t sheet_find_declared(const struct sheet *sheet, const json_t *paths)
{
    if (json_is_string(paths))
        return sheet_find_column(sheet, slice_of(json_string_value(paths)));
    size_t column = SHEET_NO_COLUMN;
    for (size_t i = 0; column == SHEET_NO_COLUMN && i < json_array_size(paths); i++)
        column = sheet_find_declared(sheet, json_array_get(paths, i));
    return column;
}

char *sheet_list_headings(const struct sheet *sheet)
{
    struct buffer list = {0};
    for (size_t i = 0; i < MIN(sheet->column_count, LISTED_MAX); i++)
        buffer_printf(&list, "%s\"%.*s\"", i ? ", " : "",
                      SLICE_ARGS(text_shorten(sheet_heading(sheet, i), 40)));
    if (sheet->column_count > LISTED_MAX)
        buffer_printf(&list, " and %zu more", sheet->column_count - LISTED_MAX);
    return buffer_text(&list);
}

int sheet_require_column(const struct sheet *sheet, enum import_option option, struct slice name,
                         size_t *column, struct error *err)
{
    *column = sheet_find_column(sheet, name);
    if (*column != SHEET_NO_COLUMN)
        return 0;
    char *headings = sheet_list_headings(sheet);
    error_format(err, ERROR_INVALID, "--%s: there is no column \"%.*s\", only %s",
                 import_option_names[option], CELL_SHOWN(name), headings);
    free(headings);
    return -1;
}
