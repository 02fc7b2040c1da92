#include "api/request.h"
#include "base/text.h"
#include "cli/remote.h"
#include "cli/table.h"
#include "refine/scan.h"

#include <unistd.h>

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

static int print_table(struct slice reply, struct error *err)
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

enum format {
    FORMAT_TABLE,
    FORMAT_CSV,
    FORMAT_JSON,
    FORMAT_NDJSON,
    FORMAT_PARQUET,
};

static const char *const formats[] = {"table", "csv", "json", "ndjson", "parquet", NULL};
static const char *const media_types[] = {MEDIA_JSON, MEDIA_CSV, MEDIA_JSON, MEDIA_NDJSON,
                                          MEDIA_PARQUET};

static int ask(struct remote *remote, const char *sql, enum format format, struct error *err)
{
    struct slice reply = {0};
    if (remote_sql(remote, sql, media_types[format], &reply, err) < 0)
        return -1;
    return format == FORMAT_TABLE ? print_table(reply, err) : command_write_output(reply, err);
}

static int sql(struct remote *remote, struct arguments *arguments, struct error *err)
{
    int format = arguments_choice(arguments, "format", formats, err);
    if (format < 0)
        return -1;
    if (format == FORMAT_PARQUET && isatty(STDOUT_FILENO)) {
        error_format(err, ERROR_INVALID,
                     "Parquet is binary: send it to a file with > result.parquet");
        return arguments_blame(arguments);
    }
    if (strcmp(arguments->words[0], "-") != 0)
        return ask(remote, arguments->words[0], format, err);
    struct buffer input = {0};
    int result = command_read_input("-", QUERY_SQL_MAX, &input, err);
    if (result == 0)
        result = ask(remote, text_without_byte_order_mark(slice_of(buffer_text(&input))).data,
                     format, err);
    buffer_free(&input);
    return result;
}

static const struct flag flags[] = {
    {"format", "FORMAT", "table", "table, csv, json, ndjson or parquet", 0},
    {0},
};

const struct command sql_command = {
    .name = "sql",
    .usage = "QUERY",
    .summary = "Run one SELECT, in DuckDB's dialect; - reads it from standard input",
    .example = "weir sql \"SELECT device, avg(temperature) FROM rooms GROUP BY device\"",
    .words_min = 1,
    .words_max = 1,
    .flags = {flags, remote_flags},
    .run_on_hub = sql,
};
