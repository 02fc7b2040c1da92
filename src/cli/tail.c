/* Follows a stream by asking for the rows after the last _position seen, so it needs only HTTP,
 * and misses nothing however slowly its output is read. */
#include "cli/tail.h"

#include "api/request.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "refine/scan.h"
#include "refine/stream.h"

#include <inttypes.h>

#define POLL_INTERVAL (400 * MILLISECOND)
#define POSITIONS_PER_POLL 50000

int tail_poll(struct remote *remote, const char *sql, int64_t *left,
              void (*note)(void *context, struct slice line), void *context, struct error *err)
{
    struct slice reply;
    if (remote_sql(remote, sql, MEDIA_NDJSON, &reply, err) < 0)
        return -1;
    struct slice rest = reply;
    size_t length = 0;
    for (struct slice line; *left > 0 && slice_split(&rest, '\n', &line) && line.length > 0;
         --*left) {
        note(context, line);
        length += line.length + 1;
    }
    if (length == 0)
        clock_sleep(POLL_INTERVAL);
    return command_write_output((struct slice){reply.data, MIN(length, reply.length)}, err);
}

static void read_position(void *position, struct slice line)
{
    struct scan scan = scan_begin(line);
    struct token key;
    struct token value;
    scan_value(&scan, &value);
    while (scan_whole_member(&scan, &key, &value))
        if (slice_is(key.raw, "\"_position\""))
            *(int64_t *)position = value.integer;
}

/* Prints at most *left lines, and moves *position to the last of them. */
static int print_new(struct remote *remote, const char *stream, int64_t *position, int64_t *left,
                     struct error *err)
{
    /* The readings of one message share a position, and must not be cut apart. */
    char *sql = memory_printf(
        "WITH new AS NOT MATERIALIZED (FROM main.\"%s\" WHERE _position > %" PRId64 ")"
        " FROM new WHERE _position <= (SELECT max(_position) FROM"
        " (SELECT _position FROM new ORDER BY 1 LIMIT %d)) ORDER BY _position, ts",
        stream, *position, POSITIONS_PER_POLL);
    int result = tail_poll(remote, sql, left, read_position, position, err);
    free(sql);
    return result;
}

/* `err` says why there is no such stream. */
static int follow_contract(struct remote *remote, const char *name, int64_t last, int64_t count,
                           struct error *err)
{
    struct error no_stream = *err;
    char *table = NULL;
    if (document_check_name(name, &(struct error){0}) < 0 ||
        tail_find_table(remote, name, &table, err) < 0)
        return -1;
    if (!table)
        return error_set(err, ERROR_NOT_FOUND,
                         "%s; nor can you read a contract of that name now (for one of its "
                         "streams, write <contract>_<stream>)",
                         no_stream.message);
    int result = tail_follow_table(remote, table, last, count, err);
    free(table);
    return result;
}

static int follow(struct remote *remote, struct arguments *arguments, struct error *err)
{
    const char *stream = arguments->words[0];
    int64_t last = 0;
    int64_t left = INT64_MAX;
    struct slice reply;
    if (stream_name_is_reserved(stream))
        return error_set(err, ERROR_INVALID, "\"%s\" is no stream; for a table, use weir sql",
                         stream);
    if (arguments_quantity(arguments, "last", quantity_parse_count, 0, 1000000, &last, err) < 0 ||
        (arguments_has(arguments, "count") &&
         arguments_quantity(arguments, "count", quantity_parse_count, 1, INT64_MAX, &left, err) <
             0))
        return -1;
    if (remote_call(remote, &(struct call){"GET", .path = {"streams", stream}}, &reply, err) < 0)
        return follow_contract(remote, stream, last, left, err);

    int64_t position = 0;
    char *sql = memory_printf(
        "SELECT coalesce(%s, 0) FROM (SELECT _position FROM \"%s\" ORDER BY 1 DESC LIMIT %" PRId64
        ")",
        last > 0 ? "min(_position) - 1" : "max(_position)", stream, MAX(last, 1));
    int result = remote_sql_integer(remote, sql, &position, err);
    free(sql);
    while (result == 0 && left > 0)
        result = print_new(remote, stream, &position, &left, err);
    return result;
}

static const struct flag flags[] = {
    {"last", "N", "10", "start this many readings back", 'n'},
    {"count", "N", NULL, "stop after this many readings", 0},
    {0},
};

const struct command tail_command = {
    .name = "tail",
    .usage = "STREAM|CONTRACT",
    .summary = "Print the latest readings, and then each new one, as lines of JSON",
    .example = "weir tail rooms",
    .words_min = 1,
    .words_max = 1,
    .flags = {flags, remote_flags},
    .run_on_hub = follow,
};
