#include "api/viewing.h"

#include "access/rights.h"
#include "catalog/keys.h"

#define TRIES_MAX 4

char *viewing_table_name(const char *share, enum tier tier)
{
    return tier == TIER_RAW ? memory_copy_text(share)
                            : memory_printf("%s_%s", share, tier_names[tier]);
}

int viewing_take(struct scene *scene, struct lake *lake, int64_t now, struct error *err)
{
    if (scene_take(scene, lake, now, err) == 0)
        return 0;
    if (lake_wait_for_rollups(lake, scene->view->stream_name, scene->view->stream, err) < 0)
        return -1;
    return scene_take(scene, lake, now, err);
}

void viewing_free(struct query_view *table)
{
    scene_free(&table->scene);
    free(table->name);
    table->name = NULL;
}

void viewing_explain(const struct document *document, uint64_t caller, enum tier tier, int64_t now,
                     struct error *err)
{
    const struct share *share = document->spec;
    bool is_reader = caller == share->consumer || rights_is_admin(caller);
    if (!is_reader && caller == share->provider)
        error_format(err, ERROR_INVALID,
                     "that table does not exist for the provider: see what it holds with \"weir "
                     "contract preview %s\"",
                     share->contract);
    else if (is_reader && (!share->view || now >= share->ends))
        error_format(
            err, ERROR_INVALID,
            "that table does not exist, for the contract \"%s\" has ended or is not agreed",
            share->contract);
    if (!is_reader || !share->view || now >= share->ends)
        return;
    char start[TIMESTAMP_SIZE];
    timestamp_format(share->starts, start);
    const char *resolution = tier_names[share->view->resolution];
    if (tier < share->view->resolution)
        error_format(err, ERROR_INVALID,
                     "that table does not exist, for the contract \"%s\" has the resolution %s: "
                     "its finest is %s_%s",
                     share->contract, resolution, document->name, resolution);
    else if (share->is_suspended)
        error_format(err, ERROR_FORBIDDEN,
                     "the contract \"%s\" is suspended: nothing can be read until it is resumed",
                     share->contract);
    else if (now < share->starts)
        error_format(err, ERROR_FORBIDDEN,
                     "the contract \"%s\" starts at %s: nothing can be read until then",
                     share->contract, start);
}

static int refuse_changed(struct request *request, const struct share *then, const struct view *now,
                          struct error *err)
{
    request->has_lost_consent = strcmp(now->description, then->view->description) == 0;
    return error_set(
        err, ERROR_CONFLICT,
        request->has_lost_consent
            ? "consents under the contract \"%s\" kept changing while it was being read: try again"
            : "the contract \"%s\" was amended, or its purpose changed, while it was being read: "
              "try again",
        then->contract);
}

int viewing_confirm(struct request *request, const struct document *share, struct error *err)
{
    const struct share *then = share->spec;
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    const struct document *now = snapshot_find(snapshot, &share_kind, share->name);
    const struct view *view = now ? share_view_for(now, request->caller, clock_now()) : NULL;
    int result = 0;
    if (!view)
        result = error_set(err, ERROR_FORBIDDEN,
                           "the contract \"%s\" was ended or suspended while it was being read",
                           then->contract);
    else if (!view_still_shows(view, then->view))
        result = refuse_changed(request, then, view, err);
    snapshot_release(snapshot);
    return result;
}

int viewing_persist(struct request *request,
                    int (*read)(struct request *, const void *context, struct error *),
                    const void *context, struct error *err)
{
    for (int tries = 1; read(request, context, err) < 0; tries++) {
        if (!request->has_lost_consent || tries == TRIES_MAX)
            return -1;
        request->has_lost_consent = false;
        request->reply.length = 0;
    }
    return 0;
}

int viewing_open(struct viewing *viewing, struct request *request, const struct view *view,
                 enum tier tier, struct error *err)
{
    int64_t now = clock_now();
    *viewing = (struct viewing){request, {.name = memory_copy_text(VIEWING_TABLE)}};
    scene_make(&viewing->table.scene, view, tier);
    if (refinery_catch_up(request->hub->refinery, err) < 0)
        return -1;
    return viewing_take(&viewing->table.scene, request->hub->lake, now, err);
}

int viewing_query(const struct viewing *viewing, const char *sql, enum query_format format,
                  struct buffer *out, struct error *err)
{
    const struct request *request = viewing->request;
    struct query query = {.sql = sql,
                          .format = format,
                          .views = &viewing->table,
                          .view_count = 1,
                          .caller = request->caller,
                          .socket = request_socket(request)};
    return query_run(request->hub->queries, &query, out, err);
}

int viewing_integer(const struct viewing *viewing, const char *sql, int64_t *value,
                    struct error *err)
{
    struct buffer text = {0};
    int result = viewing_query(viewing, sql, QUERY_JSON, &text, err);
    json_t *reply = result < 0 ? NULL : json_loads(buffer_text(&text), 0, NULL);
    const json_t *number = json_array_get(json_array_get(keys_get(reply, "rows"), 0), 0);
    if (json_is_integer(number))
        *value = json_integer_value(number);
    json_decref(reply);
    buffer_free(&text);
    return result;
}
