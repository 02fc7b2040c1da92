/* JSON and NDJSON, as a sheet. */
#include "refine/file/cell.h"
#include "refine/file/flatten.h"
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
    struct flattener flattener;
    bool in_array, has_ended;
};

static int refuse(const struct json_sheet *self, const char *problem, struct error *err)
{
    return error_set(err, ERROR_INVALID, "line %" PRIu64 ": %s", source_line(self->sheet.source),
                     problem);
}

/* Moves to the start of the next record. At the end, *text is empty. */
static int find_record(struct json_sheet *self, struct slice *text, struct error *err)
{
    struct source *source = self->sheet.source;
    while (!self->has_ended) {
        if (source_peek(source, text, err) < 0)
            return -1;
        if (text->length == 0)
            return self->in_array ? refuse(self, "it is not JSON: it ends inside an array", err)
                                  : 0;
        size_t gap = json_text_gap(*text);
        if (gap == 0 && self->shape >= SHAPE_ARRAYS &&
            text->data[0] == (self->in_array ? ']' : '[')) {
            self->has_ended = self->in_array && self->shape == SHAPE_WRAPPED;
            self->in_array = !self->in_array;
            gap = 1;
        }
        if (gap == 0)
            return 0;
        source_advance(source, gap);
    }
    text->length = 0;
    return 0;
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
    if (text.length >= SOURCE_ROW_MAX)
        return refuse(self, "a record is larger than 1 MB, or is not closed", err);
    if (flatten(&self->flattener, sheet, text, buffer_slice(&self->wrapper.shared), row, err) < 0)
        return -1;
    /* Where the next record starts is then in doubt. */
    if (row->kind == SHEET_ROW_BROKEN && self->shape != SHAPE_LINES &&
        (!walk.has_ended || strchr("{[]}", text.data[0])))
        return refuse(self, row->problem, err);
    row->line = source_line(sheet->source);
    source_advance(sheet->source, text.length);
    return 1;
}

static int rewind_sheet(struct sheet *sheet, struct error *err)
{
    struct json_sheet *self = CONTAINER_OF(sheet, struct json_sheet, sheet);
    self->in_array = self->has_ended = false;
    if (source_rewind(sheet->source, err) < 0)
        return -1;
    struct slice text = SLICE(" ");
    for (uint64_t left = self->wrapper.offset; left > 0 && text.length > 0; left -= text.length) {
        if (source_peek(sheet->source, &text, err) < 0)
            return -1;
        text.length = (size_t)MIN(text.length, left);
        source_advance(sheet->source, text.length);
    }
    return 0;
}

static void close_sheet(struct sheet *sheet)
{
    struct json_sheet *self = CONTAINER_OF(sheet, struct json_sheet, sheet);
    wrapper_free(&self->wrapper);
    flattener_free(&self->flattener);
    free(self);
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
    if (source_peek(self->sheet.source, &text, err) < 0)
        return -1;
    bool is_array = text.data[json_text_gap(text)] == '[';
    self->shape = has_lines(text) ? SHAPE_LINES : is_array ? SHAPE_ARRAYS : SHAPE_SEQUENCE;
    self->sheet.counts_records = self->shape != SHAPE_LINES;
    buffer_append_text(&self->sheet.format, self->shape == SHAPE_LINES ? "NDJSON" : "JSON");
    if (self->shape != SHAPE_SEQUENCE)
        return 0;
    int found = wrapper_find(&self->wrapper, self->sheet.source, records, err);
    if (found == 1) {
        self->shape = SHAPE_WRAPPED;
        buffer_printf(&self->sheet.format, ", only the records under \"%.*s\"",
                      CELL_SHOWN(buffer_slice(&self->wrapper.path)));
    } else {
        self->wrapper.offset = self->wrapper.shared.length = 0;
    }
    return found < 0 ? -1 : rewind_sheet(&self->sheet, err);
}

struct sheet *sheet_open_json(struct source *source, const struct import_options *options,
                              struct error *err)
{
    static const struct sheet_operations operations = {next, rewind_sheet, NULL, close_sheet};
    struct json_sheet *self = memory_new(1, sizeof *self);
    self->sheet = (struct sheet){.operations = &operations, .source = source};
    if (find_shape(self, options->given[IMPORT_RECORDS], err) == 0)
        return &self->sheet;
    sheet_close(&self->sheet);
    return NULL;
}
