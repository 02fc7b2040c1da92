#include "api/tables.h"

#include "access/rights.h"
#include "api/viewing.h"
#include "api/visit.h"
#include "base/memory.h"
#include "contract/contract.h"

#include <ctype.h>
#include <strings.h>

#define SUGGESTED_TABLES_MAX 32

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

bool tables_named(const char *sql, const char *name)
{
    for (const char *at = sql; (at = strcasestr(at, name)); at++)
        if ((at == sql || !is_in_word(at[-1])) && !is_in_word(at[strlen(name)]))
            return true;
    return false;
}

/* Only a query that names a stale rollup waits for it, and not one that lists tables. */
static int add_rollup(struct tables *tables, struct lake *lake, const char *sql,
                      const struct document *stream, enum tier tier, struct error *err)
{
    char *name = memory_printf("%s_%s", stream->name, tier_names[tier]);
    int result = sql && tables_named(sql, name)
                     ? lake_wait_for_rollups(lake, stream->name, stream->id, err)
                     : 0;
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
    bool is_named = sql && tables_named(sql, table.name);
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

/* Gives the tables that were last added their origin. */
static void note_origin(struct tables *tables, const struct document *origin)
{
    while (tables->origin_count < tables->count + tables->view_count)
        ARRAY_PUSH(tables->origins, tables->origin_count, tables->origin_capacity, origin);
}

static int add_stream(struct tables *tables, const char *sql, const struct document *stream,
                      struct error *err)
{
    const struct request *request = tables->request;
    struct lake *lake = request->hub->lake;
    if (request->only_contract || !rights_may_see(request->caller, stream) ||
        !is_wanted(tables, sql, stream->name) ||
        visit_is_denied(request, ACTION_QUERY, stream, NULL))
        return 0;
    add_table(tables, lake, sql, stream, "");
    add_table(tables, lake, sql, stream, STREAM_REJECTS_ENDING);
    for (enum tier tier = TIER_MINUTE; tier <= TIER_DAY; tier++)
        if (add_rollup(tables, lake, sql, stream, tier, err) < 0)
            return -1;
    note_origin(tables, stream);
    return 0;
}

/* A share is never without it. */
static const struct document *contract_of(const struct tables *tables, const struct document *share)
{
    return snapshot_find(tables->documents, &contract_kind,
                         ((const struct share *)share->spec)->contract);
}

static bool token_reaches(const struct request *request, const struct document *share)
{
    return !request->only_contract ||
           strcmp(request->only_contract, ((const struct share *)share->spec)->contract) == 0;
}

static int add_share(struct tables *tables, const char *sql, const struct document *share,
                     struct error *err)
{
    const struct request *request = tables->request;
    const struct view *view = share_view_for(share, request->caller, tables->now);
    if (!view || !token_reaches(request, share) || !is_wanted(tables, sql, share->name) ||
        visit_is_denied(request, ACTION_QUERY, contract_of(tables, share), view->stream_name))
        return 0;
    for (enum tier tier = view->resolution; tier <= TIER_DAY; tier++)
        if (add_view(tables, sql, share, view, tier, err) < 0)
            return -1;
    note_origin(tables, share);
    return 0;
}

/* A worker learns of no table but these. */
static int add_visible(struct tables *tables, const char *sql, struct error *err)
{
    const struct shelf *streams = snapshot_shelf(tables->documents, &stream_kind);
    int result = 0;
    for (size_t i = 0; result == 0 && i < streams->count; i++)
        result = add_stream(tables, sql, streams->documents[i], err);
    const struct shelf *shares = snapshot_shelf(tables->documents, &share_kind);
    for (size_t i = 0; result == 0 && i < shares->count; i++)
        result = add_share(tables, sql, shares->documents[i], err);
    return result;
}

int tables_gather(struct tables *tables, const char *sql, struct error *err)
{
    if (add_visible(tables, sql, err) < 0)
        return -1;
    /* Then a name is probably misspelt, and DuckDB can suggest the right one. */
    return tables->origin_count == 0 ? add_visible(tables, NULL, err) : 0;
}

void tables_free(struct tables *tables)
{
    for (size_t i = 0; i < tables->count; i++)
        lake_snapshot_free(&tables->snapshots[i]);
    for (size_t i = 0; i < tables->view_count; i++)
        viewing_free(&tables->views[i]);
    free(tables->snapshots);
    free(tables->views);
    free(tables->origins);
}

struct visit *tables_visit(const struct tables *tables, const struct document *origin)
{
    if (origin->kind == &stream_kind)
        return visit_document(tables->request, ACTION_QUERY, origin, NULL);
    const struct share *share = origin->spec;
    return visit_document(tables->request, ACTION_QUERY, contract_of(tables, origin),
                          share->view ? share->view->stream_name : NULL);
}

bool tables_name_others(const struct tables *tables, const char *sql, uint64_t owner)
{
    for (size_t i = 0; i < tables->origin_count; i++) {
        const struct document *origin = tables->origins[i];
        const struct document *whole =
            origin->kind == &share_kind ? contract_of(tables, origin) : origin;
        const char *name =
            i < tables->count ? tables->snapshots[i].name : tables->views[i - tables->count].name;
        if (whole->owner != owner && tables_named(sql, name))
            return true;
    }
    return false;
}

bool tables_missed(const struct error *err, const char *name)
{
    static const char sign[] = "Catalog Error: Table with name ";
    if (!slice_starts_with(slice_of(err->message), slice_of(sign)))
        return false;
    const char *missed = err->message + strlen(sign);
    return strncasecmp(missed, name, strlen(name)) == 0 && missed[strlen(name)] == ' ';
}

static bool misses_tier(const struct error *err, const struct document *origin, enum tier *tier)
{
    for (*tier = TIER_RAW; *tier <= TIER_DAY; ++*tier) {
        char *name = viewing_table_name(origin->name, *tier);
        bool is_it = tables_missed(err, name);
        free(name);
        if (is_it)
            return true;
    }
    *tier = TIER_RAW;
    char *rejects = memory_printf("%s" STREAM_REJECTS_ENDING, origin->name);
    bool is_it = origin->kind == &stream_kind && tables_missed(err, rejects);
    free(rejects);
    return is_it;
}

static void explain(const struct tables *tables, const struct document *origin, enum tier tier,
                    struct error *err)
{
    const struct request *request = tables->request;
    struct visit *visit = tables_visit(tables, origin);
    bool is_share = origin->kind == &share_kind;
    bool is_in_reach = is_share ? token_reaches(request, origin) : !request->only_contract;
    if (is_in_reach && !visit->is_hidden && visit_judge(request, visit, err) < 0)
        return;
    visit->is_refused = is_share || !is_in_reach;
    if (is_share && is_in_reach)
        viewing_explain(origin, request->caller, tier, tables->now, err);
}

void tables_explain_absence(const struct tables *tables, struct error *err)
{
    const struct kind *const kinds[] = {&stream_kind, &share_kind};
    enum tier tier = TIER_RAW;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        const struct shelf *shelf = snapshot_shelf(tables->documents, kinds[kind]);
        for (size_t i = 0; i < shelf->count; i++) {
            if (misses_tier(err, shelf->documents[i], &tier)) {
                explain(tables, shelf->documents[i], tier, err);
                return;
            }
        }
    }
}
