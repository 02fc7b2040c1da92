/* What was understood of a file, in words. */
#include "refine/file/plan.h"

#include "base/timestamp.h"
#include "refine/file/cell.h"
#include "refine/row.h"

#include <inttypes.h>

#define EXTRAS_LISTED_MAX 8

const char *import_line_word(const struct import *import)
{
    return source_is_parquet(import->source) ? "row" : "line";
}

static void describe_format(const struct import *import, struct buffer *out)
{
    buffer_printf(out, "format: %.*s", SLICE_ARGS(buffer_slice(&import->sheet->format)));
    if (!source_is_parquet(import->source))
        buffer_printf(out, ", %s", source_encoding(import->source));
    if (source_is_compressed(import->source))
        buffer_append_text(out, ", gzipped");
    bool has_commas = false;
    for (size_t i = 0; i < import->bindings.count; i++)
        has_commas |= import->bindings.list[i].decimal == ',';
    buffer_append_text(out, has_commas ? ", decimal commas\n" : "\n");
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
        buffer_append_text(out, "time:   none, so each row gets its time of arrival\n");
        return;
    }
    buffer_append_text(out, "time:  ");
    for (size_t i = 0; i < timing->count; i++)
        buffer_printf(out, "%s \"%.*s\"", i ? " +" : "",
                      CELL_SHOWN(sheet_heading(import->sheet, timing->columns[i])));
    buffer_append_text(out, timing->is_guess ? " (guessed)" : "");
    describe_notation(import, out);
    const struct course *course = &import->census.orders[timing->order].course;
    buffer_printf(out, "\nrows:   %" PRIu64 ", from ", course->rows);
    append_time(import, course->earliest, out);
    buffer_append_text(out, " to ");
    append_time(import, course->latest, out);
    buffer_append_byte(out, '\n');
}

static void describe_device(const struct import *import, struct buffer *out)
{
    size_t column = import->device_column;
    if (column == SHEET_NO_COLUMN) {
        buffer_printf(out, "device: %s%s\n", import->device ? import->device : ROW_DEFAULT_DEVICE,
                      !import->device_is_guess ? ""
                      : import->device         ? " (from the file's name)"
                                               : " (no column names one: see --device)");
        return;
    }
    buffer_printf(out, "device: the column \"%.*s\"%s",
                  CELL_SHOWN(sheet_heading(import->sheet, column)),
                  import->device_is_guess ? " (guessed)" : "");
    size_t count = map_count(&import->census.columns[column].partition.courses);
    if (count > 0)
        buffer_printf(out, ", which names %zu", count);
    buffer_append_byte(out, '\n');
}

void import_describe(const struct import *import, struct buffer *out)
{
    describe_format(import, out);
    describe_device(import, out);
    describe_time(import, out);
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

void import_warn(const struct import *import, struct buffer *out)
{
    const struct census *census = &import->census;
    warn_of_extras(import, out);
    for (size_t i = 0; i < import->bindings.count; i++) {
        const struct binding *binding = &import->bindings.list[i];
        const struct tally *tally = &census->columns[i].tally;
        struct slice heading = sheet_heading(import->sheet, i);
        if (binding->use == BINDING_FIELD && *tally->sentinel)
            buffer_printf(out,
                          "the column \"%.*s\" has the value %s: if that means \"missing\", "
                          "give --missing=%s\n",
                          CELL_SHOWN(heading), tally->sentinel, tally->sentinel);
        if (binding->use == BINDING_FIELD && binding->is_new && binding->type == COLUMN_TEXT &&
            tally->numbers * 2 >= tally->present)
            buffer_printf(out,
                          "the column \"%.*s\" is taken as text, since %s: to have numbers, "
                          "declare its field first\n",
                          CELL_SHOWN(heading),
                          tally->codes ? "some of its cells have letters"
                                       : "it has zeros in front");
    }
    if (import->device_column == SHEET_NO_COLUMN && import->device_is_guess &&
        import->timing.count > 0 && census->course.ties * 4 >= census->rows)
        buffer_append_text(out, "many rows share a time: if they are of several devices, give "
                                "--device-column\n");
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
        .type = is_field ? column_type_names[binding->type] : "",
        .unit = is_field && binding->unit ? binding->unit : "",
        .missing = timing_uses(&import->timing, index) ? 0 : import->census.rows - present,
    };
    return true;
}
