#include "refine/file/dialect.h"

#include "refine/file/cell.h"

void cells_free(struct cells *cells)
{
    free(cells->list);
    buffer_free(&cells->unescaped);
}

static void add_cell(struct cells *cells, struct slice text)
{
    if (cells->count > SHEET_COLUMNS_MAX)
        return;
    struct sheet_cell cell = {cell_trim(text), SHEET_WRITTEN};
    /* Exports write ="0042" so that Excel keeps the zeros. */
    if (cell.text.length > 2 && slice_starts_with(cell.text, SLICE("=\"")) &&
        cell.text.data[cell.text.length - 1] == '"')
        cell.text = (struct slice){cell.text.data + 2, cell.text.length - 3};
    ARRAY_PUSH(cells->list, cells->count, cells->capacity, cell);
    if (cell.text.length > 0)
        cells->used = cells->count;
}

static bool is_date(struct slice text)
{
    int64_t time = 0;
    bool has_zone = false;
    return cell_read_time(text, DATE_ORDERS, &time, &has_zone);
}

/* Adds a time of day, AM or PM, or a zone to the cell before it, if they make one time. */
static bool join_clock(const struct dialect *dialect, struct cells *cells,
                       const struct csv_cell *cell)
{
    struct slice *last = &cells->list[cells->count - 1].text;
    struct slice joined = slice_between(last->data, cell->raw.data + cell->raw.length);
    bool may_join = (dialect->joins_clock && time_is_clock(cell->raw)) ||
                    (slice_contains(*last, ':') &&
                     cell_is_one_of(cell->raw, dialect->joins_clock ? "AM PM UTC GMT" : "AM PM"));
    if (cell->is_quoted || !may_join || !(is_date(joined) || time_is_clock(joined)))
        return false;
    *last = joined;
    return true;
}

static size_t split_at_cuts(const struct dialect *dialect, struct slice text, struct cells *cells)
{
    struct slice line = source_first_line(text);
    size_t at = 0;
    size_t place = 0;
    for (size_t i = 0; i < dialect->cut_count; i++) {
        size_t start = at;
        for (; at < line.length && place < dialect->cuts[i]; place++)
            at += MAX(1, text_character_length(slice_after(line, at)));
        cells->is_misaligned |=
            at < line.length && line.data[at] != ' ' && line.data[at - 1] != ' ';
        add_cell(cells, slice_between(line.data + start, line.data + at));
    }
    add_cell(cells, slice_after(line, at));
    struct slice ending = slice_after(text, line.length);
    return line.length + (slice_starts_with(ending, SLICE("\r\n")) ? 2 : ending.length > 0);
}

size_t dialect_split(const struct dialect *dialect, struct slice text, struct cells *cells)
{
    cells->count = cells->used = cells->unescaped.length = 0;
    cells->has_open_quote = cells->is_misaligned = false;
    if (dialect->cut_count > 0)
        return split_at_cuts(dialect, text, cells);
    struct csv csv = csv_begin(text, dialect->separator);
    bool may_join = false;
    for (struct csv_cell cell; csv_next_cell(&csv, &cell);) {
        /* With room for all, earlier cells do not move when a later one is added. */
        if (cell.has_escapes && cells->unescaped.length == 0)
            buffer_reserve(&cells->unescaped, text.length);
        if (!may_join || !join_clock(dialect, cells, &cell))
            add_cell(cells, csv_cell_text(&cell, &cells->unescaped));
        may_join = dialect->separator == CSV_BLANKS && !cell.is_quoted;
    }
    cells->has_open_quote = csv.has_open_quote;
    return text.length - csv.rest.length;
}

size_t dialect_comment_mark(struct slice line)
{
    if (slice_starts_with(line, SLICE("//")))
        return 2;
    if (slice_starts_with(line, SLICE("#N/A")))
        return 0;
    size_t length = 0;
    while (length < line.length && line.data[length] == '#')
        length++;
    return length;
}

enum look dialect_look(struct slice text, const struct import_options *options)
{
    const char *format = options->time_unit ? NULL : options->given[IMPORT_TIME_FORMAT];
    struct cell_number number;
    int64_t time = 0;
    bool has_zone = false;
    if (text.length == 0)
        return LOOK_EMPTY;
    if (cell_absence(text, NULL) != CELL_PRESENT)
        return LOOK_MISSING;
    bool is_number = cell_read_any_number(text, &number);
    if (is_number && number.unit.length == 0)
        return LOOK_NUMBER;
    if (is_date(text) || (format && time_format_parse(format, text, &time, &has_zone)))
        return LOOK_DATE;
    if (time_is_clock(text))
        return LOOK_CLOCK;
    /* 21.5 °C is a value; 10m and 5s are more often headings. */
    return is_number && (!number.is_whole || number.unit.data[-1] == ' ') ? LOOK_NUMBER : LOOK_WORD;
}
