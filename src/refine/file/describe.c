/* What was understood of a file, in words. */
#include "refine/file/plan.h"

#include "base/time_parts.h"
#include "refine/file/cell.h"
#include "refine/row.h"

#include <inttypes.h>

#define EXTRAS_LISTED_MAX 8
#define ASPECT_WIDTH 7

const char *import_line_word(const struct import *import)
{
    return source_is_parquet(import->source) ? "row" : "line";
}

static void describe_format(const struct import *import, struct buffer *out)
{
    buffer_append_slice(out, buffer_slice(&import->sheet->format));
    if (!source_is_parquet(import->source))
        buffer_printf(out, ", %s", inlet_encoding(import->source));
    if (source_is_compressed(import->source))
        buffer_append_text(out, ", gzipped");
    bool has_commas = false;
    for (size_t i = 0; i < import->bindings.count; i++)
        has_commas |= import->bindings.list[i].decimal == ',';
    buffer_append_text(out, has_commas ? ", decimal commas" : "");
}

static void describe_notation(const struct import *import, struct buffer *out)
{
    static const char *const orders[] = {"day", "month", "year"};
    const struct timing *timing = &import->timing;
    if (timing->format)
        buffer_printf(out, ", as %s", timing->format);
    else if (timing->unit == DAY)
        buffer_append_text(out, ", as a spreadsheet's day number");
    else if (timing->unit || timing->is_epoch)
        buffer_append_text(out, ", as an epoch");
    else if (timing->order != DATE_DAY_FIRST || import->options->order != DATE_ORDERS ||
             import->census.ambiguous[DATE_YEAR_FIRST].line > 0 ||
             import->census.orders[DATE_DAY_FIRST].alone > 0)
        buffer_printf(out, ", %s first", orders[timing->order]);
    if (import->census.zoneless > 0)
        buffer_printf(out, ", in %s", import->zone_name);
}

static void append_time(const struct import *import, int64_t time, struct buffer *out)
{
    const struct local_time *local = &import->local_time;
    if (import->census.zoneless > 0)
        time = local->zone ? zone_to_utc(local->zone, time) : time - local->offset;
    out->length += timestamp_format(time, buffer_reserve(out, TIMESTAMP_SIZE));
}

static void describe_time(const struct import *import, struct buffer *out)
{
    const struct timing *timing = &import->timing;
    if (timing->count == 0) {
        buffer_append_text(out, "none, so each row gets its time of arrival");
        return;
    }
    for (size_t i = 0; i < timing->count; i++)
        buffer_printf(out, "%s\"%.*s\"", i ? " + " : "",
                      CELL_SHOWN(sheet_heading(import->sheet, timing->columns[i])));
    buffer_append_text(out, timing->is_guess ? " (guessed)" : "");
    describe_notation(import, out);
}

static void describe_rows(const struct import *import, struct buffer *out)
{
    const struct timing *timing = &import->timing;
    if (timing->count == 0)
        return;
    const struct course *course = &import->census.orders[timing->order].course;
    buffer_printf(out, "%" PRIu64 ", from ", course->rows);
    append_time(import, course->earliest, out);
    buffer_append_text(out, " to ");
    append_time(import, course->latest, out);
}

static void describe_device(const struct import *import, struct buffer *out)
{
    size_t column = import->device_column;
    if (column == SHEET_NO_COLUMN) {
        buffer_printf(out, "%s%s", import->device ? import->device : ROW_DEFAULT_DEVICE,
                      !import->device_is_guess ? ""
                      : import->device         ? " (from the file's name)"
                                               : " (no column names one: see --device)");
        return;
    }
    buffer_printf(out, "the column \"%.*s\"%s", CELL_SHOWN(sheet_heading(import->sheet, column)),
                  import->device_is_guess ? " (guessed)" : "");
    size_t count = map_count(&import->census.columns[column].partition.courses);
    if (count > 0)
        buffer_printf(out, ", which names %zu", count);
}

const char *import_describe_aspect(const struct import *import, size_t index, struct buffer *out)
{
    static const struct {
        const char *name;
        void (*describe)(const struct import *import, struct buffer *out);
    } aspects[] = {{"format", describe_format},
                   {"device", describe_device},
                   {"time", describe_time},
                   {"rows", describe_rows}};
    out->length = 0;
    if (index >= COUNT_OF(aspects))
        return NULL;
    aspects[index].describe(import, out);
    return aspects[index].name;
}

void import_describe(const struct import *import, struct buffer *out)
{
    struct buffer text = {0};
    const char *name = NULL;
    for (size_t i = 0; (name = import_describe_aspect(import, i, &text)); i++)
        if (text.length > 0)
            buffer_printf(out, "%s:%*s%s\n", name, ASPECT_WIDTH - (int)strlen(name), "",
                          buffer_text(&text));
    buffer_free(&text);
}

static void warn_of_extras(const struct import *import, struct buffer *out)
{
    size_t count = 0;
    for (size_t i = 0; i < import->bindings.count; i++) {
        const struct binding *binding = &import->bindings.list[i];
        if (binding->use == BINDING_EXTRA && binding->type != COLUMN_JSON &&
            count++ < EXTRAS_LISTED_MAX)
            buffer_printf(out, "%s\"%.*s\"", count > 1 ? ", " : "the stream has no field for ",
                          CELL_SHOWN(sheet_heading(import->sheet, i)));
    }
    if (count > EXTRAS_LISTED_MAX)
        buffer_printf(out, " and %zu more", count - EXTRAS_LISTED_MAX);
    if (count > 0)
        buffer_append_text(out, ": those values are kept in _extra\n");
}

static void warn_of_sentinels(const struct import *import, struct buffer *out)
{
    const char *last = "";
    for (size_t i = 0; i < import->bindings.count; i++) {
        const char *sentinel = import->census.columns[i].tally.sentinel;
        if (import->bindings.list[i].use != BINDING_FIELD || !*sentinel ||
            strtod(sentinel, NULL) == strtod(last, NULL))
            continue;
        buffer_printf(out,
                      "the column \"%.*s\" has the value %s: if that means \"missing\", "
                      "give --missing=%s\n",
                      CELL_SHOWN(sheet_heading(import->sheet, i)), sentinel, sentinel);
        last = sentinel;
    }
}

static void warn_of_types(const struct import *import, struct buffer *out)
{
    bool has_points = false;
    for (size_t i = 0; i < import->bindings.count; i++)
        has_points |=
            import->bindings.list[i].decimal == '.' && import->census.columns[i].tally.by_point > 0;
    for (size_t i = 0; i < import->bindings.count; i++) {
        const struct binding *binding = &import->bindings.list[i];
        const struct tally *tally = &import->census.columns[i].tally;
        struct slice heading = sheet_heading(import->sheet, i);
        if (binding->use != BINDING_FIELD || !binding->is_new)
            continue;
        if (binding->decimal == ',' && tally->by_comma > 0 && has_points)
            buffer_printf(out,
                          "the column \"%.*s\" is read with decimal commas, though others have "
                          "points: to have its text, declare its field first\n",
                          CELL_SHOWN(heading));
        if (binding->type == COLUMN_TEXT && !words_like_code(heading) &&
            (tally->numbers + tally->suffixed) * 2 >= tally->present)
            buffer_printf(out,
                          "the column \"%.*s\" is taken as text, since %s: to have numbers, "
                          "declare its field first\n",
                          CELL_SHOWN(heading),
                          tally->codes + tally->suffixed ? "some of its cells have letters"
                                                         : "it has zeros in front");
    }
}

static void warn_of_units(const struct import *import, struct buffer *out)
{
    for (size_t i = 0; i < import->bindings.count; i++) {
        const struct binding *binding = &import->bindings.list[i];
        struct slice heading = sheet_heading(import->sheet, i);
        if (binding->converts)
            buffer_printf(out,
                          "the column \"%.*s\" is converted to %s, the unit of the field \"%s\"\n",
                          CELL_SHOWN(heading), binding->conversion.symbol, binding->name);
        if (binding->lost_unit.length > 0)
            buffer_printf(
                out,
                "the column \"%.*s\" is in %.*s, and is stored as it is: the field \"%s\" "
                "has no \"unit\" that this can be converted to\n",
                CELL_SHOWN(heading), CELL_SHOWN(binding->lost_unit), binding->name);
    }
}

/* "CET" is written both for the offset and for the zone, with its summer time. */
static bool hints_at_zone(struct slice heading)
{
    struct slice inside;
    struct time_parts parts = {0};
    words_before_brackets(heading, &inside);
    return words_include(heading, "local lst") || time_take_zone(&inside, &parts);
}

static void warn_of_times(const struct import *import, struct buffer *out)
{
    const struct census *census = &import->census;
    const struct timing *timing = &import->timing;
    for (size_t i = 0; import->zone_is_assumed && census->zoneless > 0 && i < timing->count; i++) {
        struct slice heading = sheet_heading(import->sheet, timing->columns[i]);
        if (!hints_at_zone(heading))
            continue;
        buffer_printf(out, "\"%.*s\" seems to be local time, but is taken as UTC: give --zone\n",
                      CELL_SHOWN(heading));
        break;
    }
    if (timing->count == 0)
        return;
    uint64_t ties = census->course.ties;
    if (import->device_column != SHEET_NO_COLUMN)
        ties = partition_count_ties(&census->columns[import->device_column].partition);
    if (ties * 4 >= census->rows)
        buffer_append_text(out, "many rows share a device and a time: if a column tells them "
                                "apart, name it with --device-column or --time-column\n");
}

void import_warn(const struct import *import, struct buffer *out)
{
    warn_of_extras(import, out);
    warn_of_sentinels(import, out);
    warn_of_types(import, out);
    warn_of_units(import, out);
    warn_of_times(import, out);
}

bool import_describe_column(const struct import *import, size_t index, struct import_column *column)
{
    static const char *const uses[] = {
        [BINDING_EXTRA] = "(kept in _extra)",
        [BINDING_EMPTY] = "(empty)",
        [BINDING_ROW_NUMBER] = "(row numbers, left out)",
        [BINDING_TIME] = "(the time)",
        [BINDING_DEVICE] = "(the device)",
    };
    if (index >= import->bindings.count)
        return false;
    const struct binding *binding = &import->bindings.list[index];
    const struct tally *tally = &import->census.columns[index].tally;
    bool is_field = binding->use == BINDING_FIELD;
    uint64_t present = tally->present + (binding->type == COLUMN_TEXT ? tally->doubtful : 0);
    *column = (struct import_column){
        .heading = import->sheet->columns[index].heading,
        .use = is_field ? binding->name : uses[binding->use],
        .key = binding->use <= BINDING_EXTRA ? binding->key : NULL,
        .type = is_field ? column_type_names[binding->type] : "",
        .unit = is_field && binding->unit ? binding->unit : "",
        .missing = timing_uses(&import->timing, index) ? 0 : import->census.rows - present,
    };
    return true;
}
