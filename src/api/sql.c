/* /v1/sql. */
#include "access/rights.h"
#include "api/routes.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "refine/stream.h"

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

static void add_table(struct tables *tables, struct lake *lake, const char *sql,
                      const struct document *stream, const char *ending)
{
    char *name = memory_printf("%s%s", stream->name, ending);
    struct lake_snapshot snapshot;
    if ((sql ? query_may_need_table(sql, name) : tables->count < SUGGESTED_TABLES_MAX) &&
        lake_snapshot(lake, name, stream->id, &snapshot))
        ARRAY_PUSH(tables->snapshots, tables->count, tables->capacity, snapshot);
    free(name);
}

/* A worker learns of no table but these. With NULL for the SQL, they are the first few. */
static struct tables visible_tables(const struct request *request, const char *sql)
{
    struct tables tables = {0};
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    for (size_t i = 0; i < streams->count; i++) {
        if (!rights_may_see(request->caller, streams->documents[i]))
            continue;
        add_table(&tables, request->hub->lake, sql, streams->documents[i], "");
        add_table(&tables, request->hub->lake, sql, streams->documents[i], STREAM_REJECTS_ENDING);
    }
    snapshot_release(snapshot);
    return tables;
}

static int answer(struct request *request, const char *sql, struct error *err)
{
    if (refinery_catch_up(request->hub->refinery, err) < 0)
        return -1;
    struct tables tables = visible_tables(request, sql);
    /* Then a name is probably misspelt, and DuckDB can suggest the right one. */
    if (tables.count == 0)
        tables = visible_tables(request, NULL);
    struct query query = {sql,          choose_format(request), tables.snapshots,
                          tables.count, request->caller,        request_socket(request)};
    int result = query_run(request->hub->queries, &query, &request->reply, err);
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
