/* CSV, TSV and text that is aligned with spaces, as a sheet. */
#include "base/map.h"
#include "refine/file/cell.h"
#include "refine/file/spacing.h"
#include "refine/file/words.h"

#include <inttypes.h>
#include <stdio.h>

struct delimited {
    struct sheet sheet;
    struct dialect dialect;
    bool has_comments;
    uint64_t names_line, units_line, data_line;
    struct buffer names_text, units_text; /* those lines, to know them again */
    struct map headings;                  /* bare */
    size_t shift;
    size_t needed; /* a row with fewer cells than this is short */
    struct spacing spacing;
    struct cells cells;
    char problem[128];
};

static size_t count_headings_among(const struct delimited *self, size_t *in_place)
{
    size_t count = 0;
    for (size_t i = 0; i < self->cells.used; i++) {
        struct slice text = self->cells.list[i].text;
        char *bare = sheet_bare_heading(text);
        count += *bare && map_find(&self->headings, slice_of(bare));
        *in_place += i + self->shift < self->sheet.column_count &&
                     sheet_headings_match(text, sheet_heading(&self->sheet, i + self->shift));
        free(bare);
    }
    return count;
}

/* A stray quote that a later one closes takes the rows between for a text. */
static bool swallows_rows(const struct delimited *self)
{
    for (size_t i = 0; i < self->cells.used; i++) {
        struct slice text = self->cells.list[i].text;
        size_t separators = 0;
        if (!slice_contains(text, '\n') || self->dialect.separator == CSV_BLANKS)
            continue;
        for (size_t at = 0; at < text.length; at++)
            separators += text.data[at] == self->dialect.separator;
        if (separators >= MAX(self->needed, 2) - 1)
            return true;
    }
    return false;
}

/* Files that were joined repeat their header. If it differs, what follows would be misread. */
static int check_for_header(const struct delimited *self, struct sheet_row *row, struct error *err)
{
    size_t filled = 0;
    size_t in_place = 0;
    for (size_t i = 0; i < self->cells.used; i++) {
        if (cell_starts_with_digit(self->cells.list[i].text))
            return 0;
        filled += self->cells.list[i].text.length > 0;
    }
    size_t known = self->names_line ? count_headings_among(self, &in_place) : 0;
    if (known * 2 < filled || known == 0 || filled * 2 < self->needed || filled < 2)
        return 0;
    row->kind = SHEET_ROW_REMARK;
    if (in_place == filled)
        return 0;
    return error_set(err, ERROR_INVALID,
                     "line %" PRIu64 " is a header with other columns than that on line %" PRIu64
                     ": cut the file there, and import each part",
                     row->line, self->names_line);
}

static void check_shape(struct delimited *self, struct sheet_row *row)
{
    const struct cells *cells = &self->cells;
    size_t width = self->sheet.column_count;
    bool is_short = cells->count < self->needed;
    if (cells->has_open_quote)
        row->problem = "a quote is not closed";
    else if (cells->is_misaligned)
        row->problem = "it does not line up with the rows above";
    if (row->problem || (!is_short && cells->used <= width)) {
        row->kind = row->problem ? SHEET_ROW_BROKEN : SHEET_ROW_CELLS;
        return;
    }
    /* Between blanks, there is no telling which cell is missing. */
    bool is_usable = is_short && self->dialect.separator != CSV_BLANKS;
    snprintf(self->problem, sizeof self->problem, "it has %zu cells for %zu columns%s",
             cells->count, width, is_usable ? ", and the last were taken as missing" : "");
    row->problem = self->problem;
    row->kind = is_usable ? SHEET_ROW_CELLS : SHEET_ROW_BROKEN;
}

static int classify(struct delimited *self, struct sheet_row *row, struct error *err)
{
    row->kind = SHEET_ROW_REMARK;
    if (row->line < self->data_line || (self->has_comments && dialect_comment_mark(row->raw)) ||
        slice_equal(row->raw, buffer_slice(&self->names_text)) ||
        slice_equal(row->raw, buffer_slice(&self->units_text)))
        return 0;
    check_shape(self, row);
    if (!row->problem && slice_contains(row->raw, '\n') && swallows_rows(self))
        row->problem = "a text in quotes runs on over what may be rows";
    return check_for_header(self, row, err);
}

static int next(struct sheet *sheet, struct sheet_row *row, struct error *err)
{
    struct delimited *self = CONTAINER_OF(sheet, struct delimited, sheet);
    for (struct slice text; inlet_peek(sheet->source, &text, err) == 0;) {
        if (text.length == 0)
            return 0;
        uint64_t line = inlet_line(sheet->source);
        size_t length = dialect_split(&self->dialect, text, &self->cells);
        if (length >= INLET_ROW_MAX)
            return error_set(err, ERROR_TOO_LARGE, "line %" PRIu64 " is longer than %zu MB", line,
                             INLET_ROW_MAX / MIB);
        if (self->cells.count != sheet->column_count && self->cells.used > 0)
            spacing_cut_again(&self->spacing, source_first_line(text), &self->cells);
        inlet_advance(sheet->source, length);
        if (self->cells.used == 0 || line == self->names_line || line == self->units_line)
            continue;
        *row = (struct sheet_row){.line = line,
                                  .raw = cell_trim((struct slice){text.data, length}),
                                  .cells = self->cells.list,
                                  .count = MIN(self->cells.count, sheet->column_count)};
        return classify(self, row, err) < 0 ? -1 : 1;
    }
    return -1;
}

static int rewind_sheet(struct sheet *sheet, struct error *err)
{
    return inlet_rewind(sheet->source, err);
}

static void close_sheet(struct sheet *sheet)
{
    struct delimited *self = CONTAINER_OF(sheet, struct delimited, sheet);
    free(self->dialect.cuts);
    buffer_free(&self->names_text);
    buffer_free(&self->units_text);
    map_clear(&self->headings);
    spacing_free(&self->spacing);
    cells_free(&self->cells);
    free(self);
}

static struct slice text_at(const struct sample_row *row, size_t shift, size_t column)
{
    return row && column >= shift && column - shift < row->count ? row->cells[column - shift].text
                                                                 : SLICE("");
}

static int add_given_columns(struct delimited *self, const char *names, size_t width,
                             struct error *err)
{
    struct slice rest = slice_of(names);
    for (struct slice name; slice_split(&rest, ',', &name);)
        if (sheet_add_column(&self->sheet, slice_trim(name), err) < 0)
            return -1;
    if (self->sheet.column_count < width)
        return error_set(err, ERROR_INVALID, "--columns has %zu names, but the rows have %zu cells",
                         self->sheet.column_count, width);
    return 0;
}

static int add_named_column(struct delimited *self, const struct layout *layout, size_t column,
                            struct error *err)
{
    struct slice name = text_at(layout->heading.names, self->shift, column);
    struct slice above = text_at(layout->heading.first_halves, self->shift, column);
    if (above.length == 0 || words_like_time(name) == LIKENESS_PLAIN)
        return sheet_add_column(&self->sheet, name, err);
    char *both = memory_printf("%.*s %.*s", SLICE_ARGS(above), SLICE_ARGS(name));
    int result = sheet_add_column(&self->sheet, slice_trim(slice_of(both)), err);
    free(both);
    return result;
}

static int add_columns(struct delimited *self, const struct layout *layout, const char *given,
                       struct error *err)
{
    const struct sample_row *model = layout->sample.model;
    const struct sample_row *names = layout->heading.names;
    const struct sample_row *units = layout->heading.units;
    const struct sample_row *widest =
        model ? model : &layout->sample.rows[layout->sample.count - 1];
    /* Cells beyond the header's are not given columns: they may be halves of decimal numbers. */
    size_t width = names ? names->count + self->shift : widest->count;
    if (given && add_given_columns(self, given, widest->used, err) < 0)
        return -1;
    for (size_t i = 0; !given && i < width; i++)
        if (add_named_column(self, layout, i, err) < 0)
            return -1;
    for (size_t i = 0; units && i < self->sheet.column_count; i++) {
        struct slice inside;
        struct slice unit = text_at(units, units->count < width ? self->shift : 0, i);
        unit = words_before_brackets(unit, &inside).length == 0 ? inside : unit;
        if (cell_absence(unit, NULL) == CELL_PRESENT || cell_is_one_of(unit, "m mm"))
            self->sheet.columns[i].unit = slice_copy(unit);
    }
    for (size_t i = 0; i < self->sheet.column_count; i++) {
        char *bare = sheet_bare_heading(sheet_heading(&self->sheet, i));
        if (!map_find(&self->headings, slice_of(bare)))
            map_add(&self->headings, slice_of(bare), 1);
        free(bare);
    }
    self->needed = names && !given ? names->used + self->shift : widest->used;
    return 0;
}

static void describe(struct delimited *self)
{
    struct buffer *out = &self->sheet.format;
    char separator = self->dialect.separator;
    if (separator == CSV_BLANKS)
        buffer_append_text(out, self->dialect.cut_count ? "text in columns of fixed width"
                                                        : "text separated by spaces");
    else if (separator == '\t')
        buffer_append_text(out, "text separated by tabs");
    else
        buffer_printf(out, "text separated by \"%c\"", separator);
    if (self->names_line)
        buffer_printf(out, ", header on line %" PRIu64, self->names_line);
    else
        buffer_append_text(out, ", no header");
    if (self->units_line)
        buffer_printf(out, ", units on line %" PRIu64, self->units_line);
}

/* Above the header may stand a little table about the place. */
static void find_offset(struct delimited *self, const struct sample *sample)
{
    const struct sample_row *end = sample->rows + sample->count - 1;
    for (const struct sample_row *row = sample->rows; row < end && row->line < self->names_line;
         row++)
        for (size_t i = 0; i < row->used; i++)
            if (slice_is(row->cells[i].text, SHEET_OFFSET_NAME))
                sheet_set_offset(&self->sheet, text_at(row + 1, 0, i));
}

static int adopt(struct delimited *self, struct layout *layout, const char *given_names,
                 struct error *err)
{
    const struct heading *heading = &layout->heading;
    const struct sample *sample = &layout->sample;
    spacing_find(&self->spacing, layout);
    self->dialect = layout->dialect;
    layout->dialect.cuts = NULL;
    self->sheet.separator = self->dialect.separator;
    self->has_comments = sample->has_comments;
    self->sheet.has_header = heading->names != NULL;
    self->shift = heading->is_shifted;
    self->data_line = heading->first_data < sample->count
                          ? sample->rows[heading->first_data].line
                          : sample->rows[sample->count - 1].line + 1;
    if (heading->names) {
        self->names_line = heading->names->line;
        buffer_append_slice(&self->names_text, cell_trim(heading->names->raw));
    }
    if (heading->units) {
        self->units_line = heading->units->line;
        buffer_append_slice(&self->units_text, cell_trim(heading->units->raw));
    }
    find_offset(self, sample);
    describe(self);
    return add_columns(self, layout, given_names, err);
}

struct sheet *sheet_open_delimited(struct inlet *source, const struct import_options *options,
                                   struct error *err)
{
    static const struct sheet_operations operations = {next, rewind_sheet, NULL, close_sheet};
    struct slice text;
    if (inlet_peek(source, &text, err) < 0)
        return NULL;
    size_t whole = text.length;
    while (!source_is_whole(source) && whole > 0 && !strchr("\r\n", text.data[whole - 1]))
        whole--;
    text.length = whole ? whole : text.length;

    struct delimited *self = memory_new(1, sizeof *self);
    self->sheet = (struct sheet){.operations = &operations, .source = source};
    struct layout layout;
    int result = layout_find(&layout, text, options, err);
    if (result == 0)
        result = adopt(self, &layout, options->given[IMPORT_COLUMNS], err);
    layout_free(&layout);
    if (result == 0)
        return &self->sheet;
    sheet_close(&self->sheet);
    return NULL;
}
