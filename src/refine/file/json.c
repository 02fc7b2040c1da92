/* JSON and NDJSON, as a sheet. */
#include "refine/file/cell.h"
#include "refine/file/dialect.h"
#include "refine/file/flatten.h"
#include "refine/file/json_table.h"
#include "refine/file/json_text.h"
#include "refine/file/wrapper.h"

#include <inttypes.h>

enum shape {
    SHAPE_LINES,    /* a record on each; a broken one spoils only its line */
    SHAPE_SEQUENCE, /* records one after another, or only one */
    SHAPE_ARRAYS,   /* an array of records, or several such */
    SHAPE_WRAPPED,
};

struct json_sheet {
    struct sheet sheet;
    enum shape shape;
    struct wrapper wrapper;
    struct json_table *table; /* or NULL; with one, the shape does not matter */
    struct flattener flattener;
    const struct import_options *options;
    size_t depth; /* in arrays of records */
    bool has_begun, has_ended;
};

static int refuse(const struct json_sheet *self, const char *problem, struct error *err)
{
    return error_set(err, ERROR_INVALID, "line %" PRIu64 ": %s", inlet_line(self->sheet.source),
                     problem);
}

/* An array within the records is a row of cells, unless it holds records in turn. */
static bool opens_records(const struct json_sheet *self, struct slice text)
{
    struct slice inside = slice_after(text, 1);
    inside = slice_after(inside, json_text_gap(inside));
    return text.data[0] == '[' && (self->depth == 0 || slice_starts_with(inside, SLICE("{")) ||
                                   slice_starts_with(inside, SLICE("]")));
}

/* Moves to the start of the next record. At the end, *text is empty. */
static int find_record(struct json_sheet *self, struct slice *text, struct error *err)
{
    struct inlet *source = self->sheet.source;
    while (!self->has_ended) {
        if (inlet_peek(source, text, err) < 0)
            return -1;
        if (text->length == 0)
            return self->depth > 0 ? refuse(self, "it is not JSON: it ends inside an array", err)
                                   : 0;
        size_t gap = json_text_gap(*text);
        if (gap == 0 && self->shape >= SHAPE_ARRAYS && opens_records(self, *text)) {
            self->depth++;
            gap = 1;
        } else if (gap == 0 && self->depth > 0 && text->data[0] == ']') {
            self->has_ended = --self->depth == 0 && self->shape == SHAPE_WRAPPED;
            gap = 1;
        }
        if (gap == 0)
            return 0;
        inlet_advance(source, gap);
    }
    text->length = 0;
    return 0;
}

/* Among rows that are arrays, a first one of nothing but words is the header. */
static void take_if_header(struct json_sheet *self, struct sheet_row *row)
{
    struct sheet *sheet = &self->sheet;
    bool is_first = !self->has_begun;
    self->has_begun = true;
    if (!is_first || row->kind != SHEET_ROW_CELLS || row->raw.data[0] != '[')
        return;
    size_t count = row->count;
    while (count > 0 && row->cells[count - 1].text.length == 0)
        count--;
    for (size_t i = 0; i < count; i++)
        if (row->cells[i].kind == SHEET_LIST ||
            dialect_look(row->cells[i].text, self->options) != LOOK_WORD)
            return;
    for (size_t i = 0; i < count && !sheet->has_header; i++) {
        free(sheet->columns[i].heading);
        sheet->columns[i] = (struct sheet_column){.heading = slice_copy(row->cells[i].text)};
    }
    sheet->has_header = true;
    row->kind = SHEET_ROW_REMARK;
}

static int next(struct sheet *sheet, struct sheet_row *row, struct error *err)
{
    struct json_sheet *self = CONTAINER_OF(sheet, struct json_sheet, sheet);
    struct slice text = {0};
    if (find_record(self, &text, err) < 0)
        return -1;
    if (text.length == 0)
        return 0;
    struct json_walk walk = {0};
    if (self->shape == SHAPE_LINES)
        text = source_first_line(text);
    size_t length = json_text_walk(&walk, text);
    if (self->shape != SHAPE_LINES || (walk.has_ended && text.data[0] == '{'))
        text.length = MAX(length, 1);
    if (text.length >= INLET_ROW_MAX)
        return refuse(self, "a record is larger than 1 MB, or is not closed", err);
    if (flatten(&self->flattener, sheet, text, buffer_slice(&self->wrapper.shared), row, err) < 0)
        return -1;
    /* Where the next record starts is then in doubt. */
    if (row->kind == SHEET_ROW_BROKEN && self->shape != SHAPE_LINES &&
        (!walk.has_ended || strchr("{[]}", text.data[0])))
        return refuse(self, row->problem, err);
    take_if_header(self, row);
    row->line = inlet_line(sheet->source);
    inlet_advance(sheet->source, text.length);
    return 1;
}

static int rewind_sheet(struct sheet *sheet, struct error *err)
{
    struct json_sheet *self = CONTAINER_OF(sheet, struct json_sheet, sheet);
    self->depth = 0;
    self->has_begun = self->has_ended = false;
    if (inlet_rewind(sheet->source, err) < 0)
        return -1;
    struct slice text = SLICE(" ");
    for (uint64_t left = self->wrapper.offset; left > 0 && text.length > 0; left -= text.length) {
        if (inlet_peek(sheet->source, &text, err) < 0)
            return -1;
        text.length = (size_t)MIN(text.length, left);
        inlet_advance(sheet->source, text.length);
    }
    return 0;
}

static void close_sheet(struct sheet *sheet)
{
    struct json_sheet *self = CONTAINER_OF(sheet, struct json_sheet, sheet);
    wrapper_free(&self->wrapper);
    json_table_close(self->table);
    flattener_free(&self->flattener);
    free(self);
}

static int next_in_table(struct sheet *sheet, struct sheet_row *row, struct error *err)
{
    struct json_sheet *self = CONTAINER_OF(sheet, struct json_sheet, sheet);
    struct slice record;
    int result = json_table_next(self->table, &record, err);
    if (result <= 0)
        return result;
    if (flatten(&self->flattener, sheet, record, SLICE(""), row, err) < 0)
        return -1;
    row->line = json_table_line(self->table);
    return 1;
}

static int rewind_table(struct sheet *sheet, struct error *err)
{
    (void)err;
    json_table_rewind(CONTAINER_OF(sheet, struct json_sheet, sheet)->table);
    return 0;
}

static double progress_in_table(const struct sheet *sheet)
{
    return json_table_progress(CONTAINER_OF(sheet, struct json_sheet, sheet)->table);
}

/* Returns 1 if there is one, 0 with *err as it was, or -1. */
static int find_table(struct json_sheet *self, const char *path, struct error *err)
{
    static const struct sheet_operations operations = {next_in_table, rewind_table,
                                                       progress_in_table, close_sheet};
    int found = json_table_open(&self->sheet, path, &self->table, err);
    if (found > 0) {
        self->sheet.operations = &operations;
        self->sheet.has_header = true;
    }
    return found;
}

static bool is_whole_value(struct slice line)
{
    struct json_walk walk = {0};
    size_t length = json_text_walk(&walk, line);
    return walk.has_ended && json_text_gap(slice_after(line, length)) == line.length - length;
}

/* One of the first two is a whole record, and the first does not just open something. */
static bool has_lines(struct slice text)
{
    text = slice_after(text, json_text_gap(text));
    struct slice first = source_first_line(text);
    text = slice_after(text, first.length);
    struct slice second = source_first_line(slice_after(text, json_text_gap(text)));
    first = slice_trim(first);
    if (second.length == 0 || first.data[first.length - 1] == '[')
        return false;
    if (first.data[0] == '[')
        return is_whole_value(first) && !slice_contains(first, '{');
    return is_whole_value(first) ||
           (second.data[0] == '{' && is_whole_value(second) && !slice_contains(first, '['));
}

static int find_shape(struct json_sheet *self, const char *records, struct error *err)
{
    struct slice text;
    if (inlet_peek(self->sheet.source, &text, err) < 0)
        return -1;
    bool is_array = text.data[json_text_gap(text)] == '[';
    self->shape = has_lines(text) ? SHAPE_LINES : is_array ? SHAPE_ARRAYS : SHAPE_SEQUENCE;
    self->sheet.counts_records = self->shape != SHAPE_LINES;
    buffer_append_text(&self->sheet.format, self->shape == SHAPE_LINES ? "NDJSON" : "JSON");
    if (self->shape != SHAPE_SEQUENCE)
        return 0;
    int found = wrapper_find(&self->wrapper, self->sheet.source, records, err);
    int has_table = self->wrapper.may_be_table ? find_table(self, records, err) : 0;
    if (has_table != 0)
        return has_table < 0 ? -1 : 0;
    if (found == 1) {
        self->shape = SHAPE_WRAPPED;
        buffer_printf(&self->sheet.format, ", only the records under \"%.*s\"",
                      CELL_SHOWN(buffer_slice(&self->wrapper.path)));
    } else {
        self->wrapper.offset = self->wrapper.shared.length = 0;
    }
    return found < 0 ? -1 : rewind_sheet(&self->sheet, err);
}

struct sheet *sheet_open_json(struct inlet *source, const struct import_options *options,
                              struct error *err)
{
    static const struct sheet_operations operations = {next, rewind_sheet, NULL, close_sheet};
    struct json_sheet *self = memory_new(1, sizeof *self);
    self->sheet = (struct sheet){.operations = &operations, .source = source};
    self->options = options;
    if (find_shape(self, options->given[IMPORT_RECORDS], err) == 0)
        return &self->sheet;
    sheet_close(&self->sheet);
    return NULL;
}
