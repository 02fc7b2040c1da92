#include "cli/results.h"

#include "api/request.h"
#include "cli/table.h"
#include "refine/scan.h"

#include <unistd.h>

const char *const results_media_types[] = {MEDIA_JSON, MEDIA_CSV, MEDIA_JSON, MEDIA_NDJSON,
                                           MEDIA_PARQUET};

int results_choose_format(struct arguments *arguments, struct error *err)
{
    static const char *const formats[] = {"table", "csv", "json", "ndjson", "parquet", NULL};
    int format = arguments_choice(arguments, "format", formats, err);
    if (format != RESULTS_PARQUET || !isatty(STDOUT_FILENO))
        return format;
    error_format(err, ERROR_INVALID, "Parquet is binary: send it to a file with > result.parquet");
    return arguments_blame(arguments);
}

/* The reply is read with the scanner, which leaves numbers exactly as they were written. */
struct reading {
    struct scan scan;
    struct table table;
    struct buffer scratch;
};

static void add_value(struct reading *reading, const struct token *value)
{
    struct slice text = value->kind == TOKEN_STRING ? scan_text(value, &reading->scratch)
                        : value->kind == TOKEN_NULL ? SLICE("NULL")
                                                    : value->raw;
    table_add(&reading->table, text, value->kind == TOKEN_NUMBER);
}

static void read_column(struct reading *reading)
{
    struct scan *scan = &reading->scan;
    struct token key;
    struct token value;
    while (scan_whole_member(scan, &key, &value))
        if (slice_is(key.raw, "\"name\""))
            add_value(reading, &value);
    reading->table.columns = reading->table.count;
}

static void read_row(struct reading *reading)
{
    struct scan *scan = &reading->scan;
    struct token value;
    /* The reply's own brackets must not count against a value's depth. */
    int depth = scan->depth;
    scan->depth = 0;
    while (scan_whole_item(scan, &value))
        add_value(reading, &value);
    scan->depth += depth;
}

int results_print_table(struct slice reply, struct error *err)
{
    struct reading reading = {.scan = scan_begin(reply)};
    struct scan *scan = &reading.scan;
    struct token key;
    struct token value;
    scan_value(scan, &value);
    while (scan_member(scan, &key) && scan_value(scan, &value)) {
        bool is_rows = slice_is(key.raw, "\"rows\"");
        if (!is_rows && !slice_is(key.raw, "\"columns\""))
            scan_skip(scan, &value);
        else
            while (scan_item(scan) && scan_value(scan, &value))
                (is_rows ? read_row : read_column)(&reading);
    }
    struct buffer out = {0};
    table_write(&reading.table, &out);
    int result = scan_finish(scan)
                     ? command_write_output(buffer_slice(&out), err)
                     : error_set(err, ERROR_IO, "cannot show the result (%s): try --format json",
                                 scan->problem);
    buffer_free(&out);
    buffer_free(&reading.scratch);
    table_free(&reading.table);
    return result;
}

int results_print(struct slice reply, enum results_format format, struct error *err)
{
    return format == RESULTS_TABLE ? results_print_table(reply, err)
                                   : command_write_output(reply, err);
}
