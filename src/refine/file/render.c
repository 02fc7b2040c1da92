/* From a row's cells to JSON values of their fields' types. */
#include "refine/file/plan.h"

#include "base/timestamp.h"
#include "refine/file/cell.h"
#include "refine/scan.h"

#include <math.h>

static bool append_number(struct buffer *json, const struct binding *binding, struct slice number)
{
    if (!binding->converts) {
        buffer_append_slice(json, number);
        return true;
    }
    struct scan scan = scan_begin(number);
    struct token token;
    double value = scan_whole(&scan, &token) && token.kind == TOKEN_NUMBER
                       ? unit_convert(&binding->conversion, token.real)
                       : NAN;
    if (isfinite(value))
        text_append_number(json, value);
    return isfinite(value);
}

static bool render_number(struct import *import, const struct binding *binding,
                          struct sheet_cell cell)
{
    struct cell_number number;
    if (cell.kind == SHEET_NUMBER)
        return append_number(&import->json, binding, cell.text);
    /* A cell that only the other mark can read is a slip, unless the mark was given. */
    char other = binding->decimal == '.' ? ',' : '.';
    if (!cell_read_number(cell.text, binding->decimal, &number) &&
        (import->options->decimal || !cell_read_number(cell.text, other, &number)))
        return false;
    if (number.unit.length > 0 && !binding->has_unit_in_cells)
        return false;
    return append_number(&import->json, binding, (struct slice){number.json, number.length});
}

static bool render_bool(struct import *import, struct slice text)
{
    bool is_true = cell_is_one_of(text, "true t yes y on 1 1.0");
    if (!is_true && !cell_is_one_of(text, "false f no n off 0 0.0"))
        return false;
    buffer_append_text(&import->json, is_true ? "true" : "false");
    return true;
}

static bool render_time(struct import *import, struct slice text)
{
    const struct timing *timing = &import->timing;
    const struct local_time *local = &import->local_time;
    const struct census_order *order = &import->census.orders[timing->order];
    struct moment moment;
    bool knows_order = order->alone > 0 || import->options->order != DATE_ORDERS;
    if (!(timing->format &&
          time_format_parse(timing->format, text, &moment.time, &moment.has_zone)) &&
        !(knows_order ? time_recognise_in_order(text, timing->order, &moment.time, &moment.has_zone)
                      : time_recognise(text, &moment.time, &moment.has_zone)))
        return false;
    if (!moment.has_zone)
        moment.time =
            local->zone ? zone_to_utc(local->zone, moment.time) : moment.time - local->offset;
    timestamp_append_json(&import->json, moment.time);
    return true;
}

static void note_stray(struct import *import, size_t column, struct slice text)
{
    const struct binding *binding = &import->bindings.list[column];
    if (import->note.length == 0 && !binding->strays_reject)
        buffer_printf(&import->note,
                      "\"%.*s\" in the column \"%.*s\" is not %s, and is kept in _extra",
                      CELL_SHOWN(text), CELL_SHOWN(sheet_heading(import->sheet, column)),
                      binding->type == COLUMN_BOOL ? "true or false" : "a number");
}

/* What does not suit its field goes as text, for the stream to reject or keep. */
static void render_value(struct import *import, size_t column, struct sheet_cell cell)
{
    const struct binding *binding = &import->bindings.list[column];
    bool is_numeric = column_type_is_number(binding->type);
    if (cell.kind == SHEET_LIST) {
        /* A reading is one line. */
        for (size_t i = 0; i < cell.text.length; i++)
            if (cell.text.data[i] != '\n' && cell.text.data[i] != '\r')
                buffer_append_byte(&import->json, (uint8_t)cell.text.data[i]);
        return;
    }
    if ((is_numeric && render_number(import, binding, cell)) ||
        (binding->type == COLUMN_BOOL && render_bool(import, cell.text)) ||
        (binding->type == COLUMN_TIME && render_time(import, cell.text)))
        return;
    if (is_numeric || binding->type == COLUMN_BOOL)
        note_stray(import, column, cell.text);
    text_append_json_string(&import->json, sheet_compose(cell.text, &import->scratch));
}

void import_render_fields(struct import *import, const struct sheet_row *row)
{
    const char *missing = import->options->given[IMPORT_MISSING];
    for (size_t i = 0; i < MIN(row->count, import->bindings.count); i++) {
        const struct binding *binding = &import->bindings.list[i];
        if (binding->use > BINDING_EXTRA)
            continue;
        enum cell_absence absence = cell_absence(row->cells[i].text, missing);
        if (absence == CELL_MISSING ||
            (absence == CELL_MAY_BE_MISSING && binding->type != COLUMN_TEXT))
            continue;
        if (import->json.length > 1)
            buffer_append_byte(&import->json, ',');
        text_append_json_string(&import->json, slice_of(binding->key));
        buffer_append_byte(&import->json, ':');
        render_value(import, i, row->cells[i]);
    }
}
