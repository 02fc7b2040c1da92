#include "api/sql.h"

#include "access/rights.h"
#include "api/routes.h"
#include "api/viewing.h"
#include "base/clock.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "refine/stream.h"

#include <ctype.h>
#include <strings.h>

#define SUGGESTED_TABLES_MAX 32

/* Those of one query. */
struct tables {
    const struct request *request;
    const struct snapshot *documents;
    int64_t now;
    struct lake_snapshot *snapshots;
    size_t count, capacity;
    struct query_view *views;
    size_t view_count, view_capacity;
    const struct document **shares; /* that those come from */
    size_t share_count, share_capacity;
};

enum query_format sql_choose_format(struct request *request)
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
    return sql ? query_may_need_table(sql, name)
               : tables->count + tables->view_count < SUGGESTED_TABLES_MAX;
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

/* As for a stream's rollups, only a query that names the table waits for it. */
static int add_view(struct tables *tables, const char *sql, const struct document *share,
                    const struct view *view, enum tier tier, struct error *err)
{
    struct query_view table = {.name = viewing_table_name(share->name, tier)};
    struct lake *lake = tables->request->hub->lake;
    bool is_named = sql && has_word(sql, table.name);
    scene_make(&table.scene, view, tier);
    bool is_taken =
        is_wanted(tables, sql, table.name) &&
        (is_named ? viewing_take : scene_take)(&table.scene, lake, tables->now, err) == 0;
    if (is_taken)
        ARRAY_PUSH(tables->views, tables->view_count, tables->view_capacity, table);
    else
        viewing_free(&table);
    return is_named && !is_taken ? -1 : 0;
}

static int add_share(struct tables *tables, const char *sql, const struct document *share,
                     struct error *err)
{
    const struct view *view = share_view_for(share, tables->request->caller, tables->now);
    if (!view || !is_wanted(tables, sql, share->name))
        return 0;
    ARRAY_PUSH(tables->shares, tables->share_count, tables->share_capacity, share);
    for (enum tier tier = view->resolution; tier <= TIER_DAY; tier++)
        if (add_view(tables, sql, share, view, tier, err) < 0)
            return -1;
    return 0;
}

/* A worker learns of no table but these. */
static int add_visible(struct tables *tables, const char *sql, struct error *err)
{
    struct lake *lake = tables->request->hub->lake;
    const struct shelf *streams = snapshot_shelf(tables->documents, &stream_kind);
    int result = 0;
    for (size_t i = 0; result == 0 && i < streams->count; i++) {
        const struct document *stream = streams->documents[i];
        if (!rights_may_see(tables->request->caller, stream) ||
            !is_wanted(tables, sql, stream->name))
            continue;
        add_table(tables, lake, sql, stream, "");
        add_table(tables, lake, sql, stream, STREAM_REJECTS_ENDING);
        for (enum tier tier = TIER_MINUTE; result == 0 && tier <= TIER_DAY; tier++)
            result = add_rollup(tables, lake, sql, stream, tier, err);
    }
    const struct shelf *shares = snapshot_shelf(tables->documents, &share_kind);
    for (size_t i = 0; result == 0 && i < shares->count; i++)
        result = add_share(tables, sql, shares->documents[i], err);
    return result;
}

/* Where DuckDB has missed a table that is the caller's but closed, says why it is. */
static void explain_absence(const struct tables *tables, struct error *err)
{
    static const char sign[] = "Catalog Error: Table with name ";
    if (!slice_starts_with(slice_of(err->message), slice_of(sign)))
        return;
    const char *missed = err->message + strlen(sign);
    const struct shelf *shares = snapshot_shelf(tables->documents, &share_kind);
    for (size_t i = 0; i < shares->count; i++) {
        const struct document *share = shares->documents[i];
        for (enum tier tier = TIER_RAW; tier <= TIER_DAY; tier++) {
            char *name = viewing_table_name(share->name, tier);
            bool is_it =
                strncasecmp(missed, name, strlen(name)) == 0 && missed[strlen(name)] == ' ';
            free(name);
            if (is_it) {
                viewing_explain(share, tables->request->caller, tier, tables->now, err);
                return;
            }
        }
    }
}

static int run(struct request *request, const struct tables *tables, const char *sql,
               struct error *err)
{
    struct query query = {
        sql,           sql_choose_format(request), tables->snapshots, tables->count,
        tables->views, tables->view_count,         request->caller,   request_socket(request)};
    int result = query_run(request->hub->queries, &query, &request->reply, err);
    if (result < 0)
        explain_absence(tables, err);
    /* Also after a failure, whose words can quote a value. */
    for (size_t i = 0; i < tables->share_count; i++)
        if (viewing_confirm(request, tables->shares[i], err) < 0)
            return -1;
    return result;
}

static int answer(struct request *request, const char *sql, struct error *err)
{
    int64_t now = clock_now();
    if (refinery_catch_up(request->hub->refinery, err) < 0)
        return -1;
    struct snapshot *documents = catalog_snapshot(request->hub->catalog);
    struct tables tables = {request, documents, .now = now};
    int result = add_visible(&tables, sql, err);
    /* Then a name is probably misspelt, and DuckDB can suggest the right one. */
    if (result == 0 && tables.count + tables.view_count == 0)
        result = add_visible(&tables, NULL, err);
    if (result == 0)
        result = run(request, &tables, sql, err);
    for (size_t i = 0; i < tables.count; i++)
        lake_snapshot_free(&tables.snapshots[i]);
    for (size_t i = 0; i < tables.view_count; i++)
        viewing_free(&tables.views[i]);
    free(tables.snapshots);
    free(tables.views);
    free(tables.shares);
    snapshot_release(documents);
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
