#include "api/sql.h"

#include "api/audit_table.h"
#include "api/computations.h"
#include "api/routes.h"
#include "api/tables.h"
#include "api/viewing.h"
#include "api/visit.h"
#include "base/clock.h"
#include "base/memory.h"
#include "catalog/keys.h"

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

/* For the hub's own table, and for a query that reads no table at all. */
static struct visit *visit_hub(struct request *request, const char *name)
{
    return visit_name(request, ACTION_QUERY, ACCESS_HUB, name, request->caller);
}

/* It comes after a failure too, whose words can quote a value. */
static int visit_all_read(const struct tables *tables, const bool *was_read, struct error *err)
{
    int result = 0;
    if (was_read[tables->origin_count])
        visit_hub(tables->request, AUDIT_TABLE);
    for (size_t i = 0; i < tables->origin_count; i++) {
        const struct document *origin = tables->origins[i];
        if (!was_read[i])
            continue;
        tables_visit(tables, origin)->has_read = true;
        if (result == 0 && origin->kind == &share_kind)
            result = viewing_confirm(tables->request, origin, err);
    }
    return result;
}

/* A query that fails may not have reached all the tables that its text is about. */
static void guard_text(const struct tables *tables, const char *sql)
{
    struct request *request = tables->request;
    const struct visit *first = map_first(&request->visits);
    if (first && first->owner != request->caller && tables_name_others(tables, sql, first->owner))
        visit_hub(request, "sql");
}

static int run(const struct tables *tables, const char *sql, struct error *err)
{
    struct request *request = tables->request;
    /* Listings of tables are of readings only. */
    bool has_trail = tables_named(sql, AUDIT_TABLE) && !request->only_contract &&
                     !visit_hub_is_denied(request, ACTION_QUERY, AUDIT_TABLE);
    bool *was_read = memory_new(tables->origin_count + 1, sizeof *was_read);
    struct query query = {
        sql,           sql_choose_format(request), tables->snapshots, tables->count,
        tables->views, tables->view_count,         request->caller,   request_socket(request),
        was_read};
    int result = has_trail ? audit_table_query(request->hub, &query, &request->reply, err)
                           : query_run(request->hub->queries, &query, &request->reply, err);
    if (result < 0 && tables_missed(err, AUDIT_TABLE)) {
        struct visit *visit = visit_hub(request, AUDIT_TABLE);
        visit->is_refused = true;
        visit_judge(request, visit, err);
    } else if (result < 0) {
        tables_explain_absence(tables, err);
    }
    result = visit_all_read(tables, was_read, err) < 0 ? -1 : result;
    if (result < 0)
        guard_text(tables, sql);
    free(was_read);
    return result;
}

static int try_query(struct request *request, const void *sql, struct error *err)
{
    int64_t now = clock_now();
    if (refinery_catch_up(request->hub->refinery, err) < 0)
        return -1;
    computations_settle(request, sql);
    struct snapshot *documents = catalog_snapshot(request->hub->catalog);
    struct tables tables = {request, documents, .now = now};
    int result = tables_gather(&tables, sql, err) < 0 ? -1 : run(&tables, sql, err);
    tables_free(&tables);
    snapshot_release(documents);
    return result;
}

static bool has_several_owners(const struct request *request)
{
    const struct visit *first = map_first(&request->visits);
    for (const struct visit *visit = first; visit; visit = map_next(visit))
        if (visit->owner != first->owner)
            return true;
    return false;
}

/* Text that is about one party's tables is not for another, so then only the caller's entry has
 * it. */
static void note_text(struct request *request, const char *sql)
{
    const struct visit *own = has_several_owners(request) ? visit_hub(request, "sql") : NULL;
    json_t *text = json_string(sql);
    for (struct visit *visit = map_first(&request->visits); visit; visit = map_next(visit)) {
        if (own && visit != own)
            json_object_set_new(visit->detail, "sql_withheld", json_true());
        else
            json_object_set(visit->detail, "sql", text);
    }
    json_decref(text);
}

static int answer(struct request *request, const char *sql, struct error *err)
{
    int result = viewing_persist(request, try_query, sql, err);
    if (map_count(&request->visits) == 0 &&
        visit_judge(request, visit_hub(request, "sql"), err) < 0)
        result = -1;
    note_text(request, sql);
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
