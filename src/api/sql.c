/* /v1/sql. */
#include "access/rights.h"
#include "api/routes.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "refine/stream.h"

#include <ctype.h>

#define SUGGESTED_TABLES_MAX 32

struct tables {
    struct lake_snapshot *snapshots;
    size_t count, capacity;
};

/* The first of the types that `Accept` names and that is on offer; JSON if none is. */
static enum query_format choose_format(struct request *request)
{
    static const struct {
        const char *word;
        enum query_format format;
        const char *media_type;
    } offers[] = {
        {"ndjson", QUERY_NDJSON, MEDIA_NDJSON},
        {"json", QUERY_JSON, MEDIA_JSON},
        {"csv", QUERY_CSV, MEDIA_CSV "; charset=utf-8"},
        {"parquet", QUERY_PARQUET, MEDIA_PARQUET},
    };
    const char *accept = request_header(request, "Accept");
    const char *earliest = NULL;
    enum query_format format = QUERY_JSON;
    for (size_t i = 0; i < COUNT_OF(offers); i++) {
        const char *found = strcasestr(accept, offers[i].word);
        if (found && (!earliest || found < earliest)) {
            earliest = found;
            format = offers[i].format;
            request->media_type = offers[i].media_type;
        }
    }
    return format;
}

/* With NULL for the SQL, the first few are wanted. */
static bool is_wanted(const struct tables *tables, const char *sql, const char *name)
{
    return sql ? query_may_need_table(sql, name) : tables->count < SUGGESTED_TABLES_MAX;
}

static void add_table(struct tables *tables, struct lake *lake, const char *sql,
                      const struct document *stream, const char *ending)
{
    char *name = memory_printf("%s%s", stream->name, ending);
    struct lake_snapshot snapshot;
    if (is_wanted(tables, sql, name) && lake_snapshot(lake, name, stream->id, &snapshot))
        ARRAY_PUSH(tables->snapshots, tables->count, tables->capacity, snapshot);
    free(name);
}

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strcasestr(at, word)); at++)
        if ((at == text || !is_in_word(at[-1])) && !is_in_word(at[strlen(word)]))
            return true;
    return false;
}

/* Only a query that names a stale rollup waits for it, and not one that lists tables. */
static int add_rollup(struct tables *tables, struct lake *lake, const char *sql,
                      const struct document *stream, enum tier tier, struct error *err)
{
    char *name = memory_printf("%s_%s", stream->name, tier_names[tier]);
    int result =
        sql && has_word(sql, name) ? lake_wait_for_rollups(lake, stream->name, stream->id, err) : 0;
    struct lake_snapshot snapshot;
    if (is_wanted(tables, sql, name) &&
        lake_snapshot_tier(lake, stream->name, stream->id, tier, &snapshot))
        ARRAY_PUSH(tables->snapshots, tables->count, tables->capacity, snapshot);
    free(name);
    return result;
}

/* A worker learns of no table but these. */
static int add_visible(struct tables *tables, const struct request *request, const char *sql,
                       struct error *err)
{
    struct lake *lake = request->hub->lake;
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    int result = 0;
    for (size_t i = 0; result == 0 && i < streams->count; i++) {
        const struct document *stream = streams->documents[i];
        if (!rights_may_see(request->caller, stream) || !is_wanted(tables, sql, stream->name))
            continue;
        add_table(tables, lake, sql, stream, "");
        add_table(tables, lake, sql, stream, STREAM_REJECTS_ENDING);
        for (enum tier tier = TIER_MINUTE; result == 0 && tier <= TIER_DAY; tier++)
            result = add_rollup(tables, lake, sql, stream, tier, err);
    }
    snapshot_release(snapshot);
    return result;
}

static int answer(struct request *request, const char *sql, struct error *err)
{
    if (refinery_catch_up(request->hub->refinery, err) < 0)
        return -1;
    struct tables tables = {0};
    int result = add_visible(&tables, request, sql, err);
    /* Then a name is probably misspelt, and DuckDB can suggest the right one. */
    if (result == 0 && tables.count == 0)
        result = add_visible(&tables, request, NULL, err);
    struct query query = {sql,          choose_format(request), tables.snapshots,
                          tables.count, request->caller,        request_socket(request)};
    if (result == 0)
        result = query_run(request->hub->queries, &query, &request->reply, err);
    for (size_t i = 0; i < tables.count; i++)
        lake_snapshot_free(&tables.snapshots[i]);
    free(tables.snapshots);
    return result;
}

int sql_get(struct request *request, struct error *err)
{
    const char *sql = NULL;
    if (request_parameter(request, "q", &sql, err) < 0)
        return -1;
    return sql ? answer(request, sql, err)
               : error_set(err, ERROR_INVALID, "give the query as the parameter q");
}

int sql_post(struct request *request, struct error *err)
{
    json_t *body = request_object(request, (const struct key[]){{"sql", KEY_TEXT, true}, {0}}, err);
    int result = body ? answer(request, keys_get_text(body, "sql"), err) : -1;
    json_decref(body);
    return result;
}
