#include "refine/file/plan.h"

#include "base/time_parts.h"
#include "catalog/keys.h"
#include "refine/file/cell.h"
#include "refine/row.h"

/* The hub takes no larger reading. */
#define READING_BYTES_MAX (4 * MIB)

/* Loggers write headings such as "Date Time, GMT-05:00". */
static char *zone_in_heading(struct slice heading)
{
    for (struct slice rest = heading; words_include(heading, "utc gmt") && rest.length > 0;
         rest = slice_after(rest, 1)) {
        struct slice after = rest;
        struct time_parts parts = {0};
        if (!time_take_word(&after, "UTC") && !time_take_word(&after, "GMT"))
            continue;
        time_take_spaces(&after);
        const char *start = after.data;
        bool has_offset =
            after.length > 0 && strchr("+-", *start) && time_take_zone(&after, &parts);
        return memory_printf("UTC%.*s", has_offset ? (int)(after.data - start) : 0, start);
    }
    return NULL;
}

/* As in "Time (Europe/Oslo)". */
static char *zone_in_brackets(struct slice heading)
{
    struct slice inside;
    words_before_brackets(heading, &inside);
    char *name = slice_copy(inside);
    struct zone *zone = strchr(name, '/') ? zone_load(name, &(struct error){0}) : NULL;
    if (!zone) {
        free(name);
        return NULL;
    }
    zone_free(zone);
    return name;
}

static int choose_zone(struct import *import, struct error *err)
{
    const char *given = import->options->given[IMPORT_ZONE];
    const char *declared = keys_get_text(keys_get(import->stream, "time"), "zone");
    for (size_t i = 0; !given && !import->zone_name && i < import->timing.count; i++) {
        struct slice heading = sheet_heading(import->sheet, import->timing.columns[i]);
        char *named = zone_in_brackets(heading);
        import->zone_name = named ? named : zone_in_heading(heading);
    }
    declared = *import->sheet->zone ? import->sheet->zone : declared;
    import->zone_is_assumed = !import->zone_name && !given && !declared;
    if (!import->zone_name)
        import->zone_name = memory_copy_text(given ? given : declared ? declared : "UTC");
    return import_parse_zone(import->zone_name, &import->local_time.zone,
                             &import->local_time.offset, err);
}

static int choose_device(struct import *import, struct error *err)
{
    const struct import_options *options = import->options;
    const char *named = options->given[IMPORT_DEVICE_COLUMN];
    const json_t *declared = keys_get(import->stream, "device");
    import->device = options->given[IMPORT_DEVICE];
    import->device_column = SHEET_NO_COLUMN;
    if (named)
        return sheet_require_column(import->sheet, IMPORT_DEVICE_COLUMN, slice_of(named),
                                    &import->device_column, err);
    if (declared && (!import->device || options->declared_device_wins))
        import->device_column = sheet_find_declared(import->sheet, declared);
    if (import->device || import->device_column != SHEET_NO_COLUMN)
        return 0;
    import->device_is_guess = true;
    import->device_column = census_guess_device(&import->census, import->sheet, &import->timing);
    import->device = options->fallback_device;
    if (declared && import->device_column == SHEET_NO_COLUMN)
        return error_set(
            err, ERROR_INVALID,
            "the stream takes its device from \"%s\", and there is no such column: "
            "give --device or --device-column",
            json_string_value(json_is_array(declared) ? json_array_get(declared, 0) : declared));
    return 0;
}

static int study(struct import *import, struct inlet_input input, struct error *err)
{
    const struct import_options *options = import->options;
    const json_t *time = keys_get(import->stream, "time");
    import->source = inlet_open(input, options->given[IMPORT_ENCODING], err);
    import->sheet = import->source ? sheet_open(import->source, options, err) : NULL;
    if (!import->sheet || timing_choose(&import->timing, import->sheet, options, time, err) < 0 ||
        census_take(&import->census, import->sheet, &import->timing, options, err) < 0 ||
        choose_zone(import, err) < 0 || choose_device(import, err) < 0)
        return -1;
    import->local_time.runs_backwards = import->census.course.downs > import->census.course.ups;
    struct findings findings = {import->sheet, &import->census, &import->timing,
                                import->device_column, options->decimal};
    if (bindings_make(&import->bindings, &findings, import->stream, err) < 0)
        return -1;
    return import->sheet->operations->rewind(import->sheet, err);
}

struct import *import_open(struct inlet_input input, const struct import_options *options,
                           const json_t *stream, struct error *err)
{
    struct import *import = memory_new(1, sizeof *import);
    import->options = options;
    import->stream = stream;
    if (study(import, input, err) == 0)
        return import;
    import_close(import);
    return NULL;
}

void import_close(struct import *import)
{
    if (!import)
        return;
    bindings_free(&import->bindings);
    local_time_free(&import->local_time);
    census_free(&import->census);
    sheet_close(import->sheet);
    inlet_close(import->source);
    free(import->zone_name);
    buffer_free(&import->json);
    buffer_free(&import->note);
    buffer_free(&import->scratch);
    free(import);
}

json_t *import_declaration(const struct import *import, const json_t *stream)
{
    return bindings_declare(&import->bindings, stream);
}

static bool has_numbers(const struct census *census)
{
    for (size_t i = 0; i < census->column_count; i++)
        if (census->columns[i].tally.numbers > 0)
            return true;
    return false;
}

/* A row of text with no time may be a heading, a total or a notice. In doubt it counts as data. */
static bool is_remark(const struct import *import, const struct sheet_row *row, struct slice time)
{
    size_t filled = 0;
    size_t numbers = 0;
    bool sums_up = false;
    if (!import->sheet->separator ||
        (cell_starts_with_digit(time) && !words_like_summary(row->raw)))
        return false;
    for (size_t i = 0; i < row->count; i++) {
        struct cell_number number;
        struct slice text = row->cells[i].text;
        filled += cell_absence(text, NULL) == CELL_PRESENT;
        numbers += cell_read_any_number(text, &number);
        sums_up |= words_like_summary(text);
    }
    struct slice first = sheet_cell(row, 0).text;
    bool is_label = first.length > 0 && !cell_starts_with_digit(first);
    bool is_last = row->line > import->census.last_line;
    if (sums_up || filled == 0 || (filled == 1 && (is_label || (is_last && numbers == 0))))
        return true;
    if (is_last && is_label &&
        (first.data[first.length - 1] == ':' || filled * 3 <= import->sheet->column_count))
        return true;
    return is_last && time.length > 0 &&
           ((numbers == 0 && has_numbers(&import->census)) || import->sheet->separator == ' ');
}

static struct slice device_of(struct import *import, const struct sheet_row *row)
{
    if (import->device_column == SHEET_NO_COLUMN)
        return slice_of(import->device ? import->device : ROW_DEFAULT_DEVICE);
    struct slice name = sheet_cell(row, import->device_column).text;
    const struct tally *tally = &import->census.columns[import->device_column].tally;
    /* pandas writes 660.0 for the 660 in a column that has a gap. */
    if (tally->numbers == tally->present && name.length > 2 &&
        slice_is(slice_after(name, name.length - 2), ".0"))
        name.length -= 2;
    if (name.length == 0 && import->options->given[IMPORT_DEVICE])
        return slice_of(import->options->given[IMPORT_DEVICE]);
    return sheet_compose(name, &import->scratch);
}

static enum import_row_kind explain(struct import *import, const struct sheet_row *row,
                                    bool has_time)
{
    char text[TIMING_TEXT_SIZE];
    struct slice time = timing_text(&import->timing, row, text);
    if (row->kind == SHEET_ROW_REMARK || (!has_time && is_remark(import, row, time))) {
        buffer_append_slice(&import->note, text_shorten(row->raw, 60));
        return IMPORT_REMARK;
    }
    if (row->kind == SHEET_ROW_BROKEN)
        buffer_append_text(&import->note, row->problem);
    else if (time.length == 0)
        buffer_append_text(&import->note, "it has no time");
    else
        buffer_printf(&import->note, "\"%.*s\" is not a time like the others", CELL_SHOWN(time));
    return IMPORT_UNREADABLE;
}

static enum import_row_kind make_reading(struct import *import, const struct sheet_row *row)
{
    const struct timing *timing = &import->timing;
    struct buffer *json = &import->json;
    struct moment moment = {0};
    bool has_time = timing->count == 0 || timing_read(timing, row, timing->order, &moment);
    if (row->kind != SHEET_ROW_CELLS || !has_time)
        return explain(import, row, has_time);
    struct slice device = device_of(import, row);
    if (device.length == 0) {
        buffer_printf(&import->note, "it has no device in the column \"%.*s\"",
                      CELL_SHOWN(sheet_heading(import->sheet, import->device_column)));
        return IMPORT_UNREADABLE;
    }
    buffer_append_byte(json, '{');
    if (timing->count > 0) {
        buffer_append_text(json, "\"" ROW_TIME_KEY "\":");
        int64_t time = moment.has_zone
                           ? moment.time
                           : local_time_to_utc(&import->local_time, device, moment.time);
        timestamp_append_json(json, time);
        buffer_append_byte(json, ',');
    }
    buffer_append_text(json, "\"" ROW_DEVICE_KEY "\":");
    text_append_json_string(json, device);
    buffer_append_text(&import->note, row->problem ? row->problem : "");
    size_t bare_length = json->length;
    import_render_fields(import, row);
    /* What is left of the time may be a time as well, but not the right one. */
    bool is_cut_off =
        row->problem && json->length == bare_length && row->line == import->census.last_line;
    buffer_append_byte(json, '}');
    if (json->length <= READING_BYTES_MAX && !is_cut_off)
        return IMPORT_READING;
    import->note.length = 0;
    if (is_cut_off)
        buffer_append_text(&import->note, "it ends before its values");
    else
        buffer_printf(&import->note, "it makes a reading of more than %zu MB",
                      READING_BYTES_MAX / MIB);
    return IMPORT_UNREADABLE;
}

int import_next(struct import *import, struct import_row *row, struct error *err)
{
    struct sheet_row cells;
    int result = sheet_next(import->sheet, import->options, &cells, err);
    if (result <= 0)
        return result;
    import->json.length = import->note.length = 0;
    import->records += import->sheet->counts_records;
    enum import_row_kind kind = make_reading(import, &cells);
    *row = (struct import_row){kind, cells.line, import->records, buffer_slice(&import->json),
                               buffer_slice(&import->note)};
    return 1;
}
