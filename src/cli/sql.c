#include "base/text.h"
#include "cli/remote.h"
#include "cli/results.h"
#include "query/query.h"

static int ask(struct remote *remote, const char *sql, enum results_format format,
               struct error *err)
{
    struct slice reply = {0};
    if (remote_sql(remote, sql, results_media_types[format], &reply, err) < 0)
        return -1;
    return results_print(reply, format, err);
}

static int sql(struct remote *remote, struct arguments *arguments, struct error *err)
{
    int format = results_choose_format(arguments, err);
    if (format < 0)
        return -1;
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
    RESULTS_FORMAT_FLAG,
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
