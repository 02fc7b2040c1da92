/* A contract's table has no _position, so it is followed by time: a row is new if it is later than
 * the last that was printed of its device. */
#include "cli/tail.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "reading/tier.h"

#include <inttypes.h>

#define ROWS_PER_POLL 50000
/* How far a device may be behind the others. */
#define LAG_MAX HOUR
#define MARKS_BYTES_MAX (512 * KIB)

struct follower {
    const char *table;
    int64_t floor;    /* no row up to this time is new */
    int64_t newest;   /* that has been printed, and is not in the future */
    struct map marks; /* the time of each device's last row */
};

int tail_find_table(struct remote *remote, const char *name, char **table, struct error *err)
{
    for (enum tier tier = TIER_RAW; tier <= TIER_DAY; tier++) {
        *table = tier == TIER_RAW ? memory_copy_text(name)
                                  : memory_printf("%s_%s", name, tier_names[tier]);
        char *sql = memory_printf("SELECT count(*) FROM (SHOW TABLES) WHERE name = '%s'", *table);
        int64_t count = 0;
        int result = remote_sql_integer(remote, sql, &count, err);
        free(sql);
        if (result == 0 && count > 0)
            return 0;
        free(*table);
        *table = NULL;
        if (result < 0)
            return -1;
    }
    return 0;
}

static void note_printed(void *context, struct slice line)
{
    struct follower *follower = context;
    json_t *row = json_loadb(line.data, line.length, JSON_DECODE_INT_AS_REAL, NULL);
    const char *device = json_string_value(json_object_get(row, "device"));
    const char *text = json_string_value(json_object_get(row, "ts"));
    int64_t time = 0;
    if (device && text && timestamp_parse(slice_of(text), &time, &(bool){false})) {
        int64_t *mark = map_find(&follower->marks, slice_of(device));
        *(mark ? mark : (int64_t *)map_add(&follower->marks, slice_of(device), sizeof time)) = time;
        follower->newest = MAX(follower->newest, MIN(time, clock_now()));
    }
    json_decref(row);
}

/* Forgets the marks that the floor has passed. */
static void write_marks(struct follower *follower, struct buffer *sql)
{
    buffer_append_text(sql, "(NULL::VARCHAR, NULL::BIGINT)");
    for (int64_t *mark = map_first(&follower->marks), *next; mark; mark = next) {
        next = map_next(mark);
        if (*mark <= follower->floor) {
            map_remove(&follower->marks, mark);
            continue;
        }
        buffer_append_text(sql, ", (");
        buffer_append_quoted(sql, map_key(mark), '\'');
        buffer_printf(sql, ", %" PRId64 ")", *mark);
    }
}

/* The rows of one time must not be cut apart. */
static void write_query(struct follower *follower, struct buffer *sql)
{
    struct buffer marks = {0};
    follower->floor = MAX(follower->floor, follower->newest - LAG_MAX);
    write_marks(follower, &marks);
    if (marks.length > MARKS_BYTES_MAX) {
        follower->floor = follower->newest;
        marks.length = 0;
        write_marks(follower, &marks);
    }
    buffer_printf(
        sql,
        "WITH _new AS (SELECT t.* FROM main.\"%s\" t ANTI JOIN (VALUES %s) m(device, mark)"
        " ON t.device = m.device AND epoch_us(t.ts) <= m.mark"
        " WHERE t.ts > make_timestamptz(%" PRId64 "::BIGINT))"
        " FROM _new WHERE ts <= (SELECT max(ts) FROM"
        " (SELECT ts FROM _new ORDER BY 1 LIMIT %d)) ORDER BY ts, device",
        follower->table, buffer_text(&marks), follower->floor, ROWS_PER_POLL);
    buffer_free(&marks);
}

int tail_follow_table(struct remote *remote, const char *table, int64_t last, int64_t count,
                      struct error *err)
{
    struct follower follower = {.table = table, .newest = TIMESTAMP_MIN};
    char *sql = memory_printf("SELECT coalesce(epoch_us(min(ts)) - %d, %" PRId64
                              ") FROM (SELECT ts FROM \"%s\" ORDER BY 1 DESC LIMIT %" PRId64 ")",
                              last > 0, TIMESTAMP_MIN, table, MAX(last, 1));
    int result = remote_sql_integer(remote, sql, &follower.floor, err);
    free(sql);
    while (result == 0 && count > 0) {
        struct buffer query = {0};
        write_query(&follower, &query);
        result = tail_poll(remote, buffer_text(&query), &count, note_printed, &follower, err);
        buffer_free(&query);
    }
    map_clear(&follower.marks);
    return result;
}
