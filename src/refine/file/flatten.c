#include "refine/file/flatten.h"

#include "refine/file/cell.h"
#include "refine/file/json_text.h"
#include "refine/scan.h"

#include <stdio.h>

/* The record in hand. */
struct record {
    struct flattener *flattener;
    struct sheet *sheet;
    struct scan scan;
    bool is_shared;
    bool has_failed;
    struct error *err;
};

void flattener_free(struct flattener *flattener)
{
    map_clear(&flattener->columns);
    free(flattener->cells);
    buffer_free(&flattener->path);
    buffer_free(&flattener->key);
    buffer_free(&flattener->unescaped);
    buffer_free(&flattener->repaired);
}

static struct sheet_cell *cell_for(struct record *record, struct slice path, struct slice heading)
{
    struct flattener *flattener = record->flattener;
    size_t *column = map_find(&flattener->columns, path);
    if (column)
        return &flattener->cells[*column];
    size_t added = record->sheet->column_count;
    record->has_failed = sheet_add_column(record->sheet, heading, record->err) < 0;
    if (record->has_failed)
        return NULL;
    *(size_t *)map_add(&flattener->columns, path, sizeof added) = added;
    flattener->cells =
        memory_grow(flattener->cells, &flattener->capacity, added + 1, sizeof *flattener->cells);
    flattener->cells[added] = (struct sheet_cell){SLICE(""), SHEET_WRITTEN};
    return &flattener->cells[added];
}

static struct sheet_cell cell_of(struct flattener *flattener, const struct token *value)
{
    if (value->kind == TOKEN_NULL)
        return (struct sheet_cell){SLICE(""), SHEET_WRITTEN};
    if (value->kind == TOKEN_BOOL)
        return (struct sheet_cell){value->raw, SHEET_WRITTEN};
    if (value->kind != TOKEN_STRING)
        return (struct sheet_cell){value->raw,
                                   value->kind == TOKEN_NUMBER ? SHEET_NUMBER : SHEET_LIST};
    struct slice text = scan_text(value, &flattener->key);
    if (value->has_escapes) {
        const char *kept = buffer_reserve(&flattener->unescaped, text.length);
        buffer_append_slice(&flattener->unescaped, text);
        text.data = kept;
    }
    return (struct sheet_cell){cell_trim(text), flattener->strings};
}

/* A second value for one path gets a column of its own, so that neither is lost. */
static void set_cell(struct record *record, const struct token *value, bool is_named)
{
    struct buffer *path = &record->flattener->path;
    size_t length = is_named ? path->length : 0;
    struct sheet_cell *cell = NULL;
    while ((cell = cell_for(record, buffer_slice(path),
                            (struct slice){buffer_slice(path).data, length})) &&
           cell->text.length > 0 && !record->is_shared)
        buffer_append_byte(path, '\0');
    if (cell && cell->text.length == 0)
        *cell = cell_of(record->flattener, value);
}

static void read_members(struct record *record, size_t prefix_length)
{
    struct buffer *path = &record->flattener->path;
    struct token key;
    struct token value;
    while (!record->has_failed && scan_member(&record->scan, &key) &&
           scan_value(&record->scan, &value)) {
        path->length = prefix_length;
        buffer_append_slice(path, scan_text(&key, &record->flattener->key));
        if (value.kind == TOKEN_OBJECT) {
            buffer_append_byte(path, '.');
            read_members(record, path->length);
        } else if (scan_skip(&record->scan, &value)) {
            set_cell(record, &value, true);
        }
    }
}

static void read_record(struct record *record, struct slice text)
{
    struct buffer *path = &record->flattener->path;
    struct token token;
    record->scan = scan_begin(text);
    scan_value(&record->scan, &token);
    if (token.kind == TOKEN_OBJECT) {
        read_members(record, 0);
        return;
    }
    for (size_t place = 0; !record->has_failed && scan_whole_item(&record->scan, &token); place++) {
        path->length = 0;
        buffer_append(path, &place, sizeof place);
        set_cell(record, &token, false);
    }
}

/* The record as strict JSON; or else nothing, and the problem. */
static struct slice check(struct flattener *flattener, struct slice text)
{
    struct scan scan = scan_begin(text);
    struct token token;
    if (!scan_whole(&scan, &token)) {
        flattener->repaired.length = 0;
        json_text_repair(text, &flattener->repaired);
        text = buffer_slice(&flattener->repaired);
        scan = scan_begin(text);
        scan_whole(&scan, &token);
    }
    if (!scan.problem && token.kind >= TOKEN_ARRAY)
        return text;
    snprintf(flattener->problem, sizeof flattener->problem, "it is not %s: %s",
             scan.problem ? "JSON" : "a reading", scan.problem ? scan.problem : "it has no keys");
    return SLICE("");
}

int flatten(struct flattener *flattener, struct sheet *sheet, struct slice record,
            struct slice shared, struct sheet_row *row, struct error *err)
{
    struct slice text = check(flattener, record);
    *row = (struct sheet_row){SHEET_ROW_BROKEN, .raw = record, .problem = flattener->problem};
    if (text.length == 0)
        return 0;
    for (size_t i = 0; i < sheet->column_count; i++)
        flattener->cells[i].text = SLICE("");
    /* With room for all, earlier cells do not move when a later one is added. */
    flattener->unescaped.length = 0;
    buffer_reserve(&flattener->unescaped, text.length + shared.length);
    struct record reading = {.flattener = flattener, .sheet = sheet, .err = err};
    read_record(&reading, text);
    reading.is_shared = true;
    if (shared.length > 0)
        read_record(&reading, shared);
    *row =
        (struct sheet_row){.raw = record, .cells = flattener->cells, .count = sheet->column_count};
    return reading.has_failed ? -1 : 0;
}
