#include "lake/sight/scene.h"

#include "lake/internal.h"
#include "lake/sight/tenure.h"

void scene_make(struct scene *scene, const struct view *view, enum tier tier)
{
    *scene = (struct scene){.view = view, .tier = tier};
    if (tier == TIER_RAW)
        return;
    const char **counters = memory_new(view->schema->count, sizeof *counters);
    struct table_rules rules = {.counters = counters};
    for (size_t i = READING_FIRST_FIELD; i < view->schema->count; i++)
        if (view->is_counter[i])
            counters[rules.counter_count++] = view->schema->columns[i].name;
    scene->recipe = recipe_new(&rules, &(struct error){0}); /* only a zone can fail */
    rollup_layout_make(&scene->layout, view->schema, scene->recipe);
    free(counters);
}

void scene_free(struct scene *scene)
{
    rollup_layout_free(&scene->layout);
    recipe_release(scene->recipe);
    lake_snapshot_free(&scene->readings);
    lake_snapshot_free(&scene->stored);
    *scene = (struct scene){0};
}

const struct schema *scene_schema(const struct scene *scene)
{
    return scene->tier == TIER_RAW ? scene->view->schema : scene->layout.schema;
}

size_t scene_shown_count(const struct scene *scene)
{
    return scene->tier == TIER_RAW
               ? scene->view->schema->count - (READING_FIRST_FIELD - READING_RECEIVED)
               : scene->layout.shown_count;
}

size_t scene_shown(const struct scene *scene, size_t place)
{
    return scene->tier == TIER_RAW ? schema_shown(scene->view->schema, place)
                                   : scene->layout.shown[place];
}

uint64_t scene_place_needs(const struct scene *scene, size_t pair)
{
    return tenure_needs(scene->view, scene->layout.place.pairs[pair].lat) |
           tenure_needs(scene->view, scene->layout.place.pairs[pair].lon);
}

bool scene_shows_all_of(const struct scene *scene, const struct lake_file *file)
{
    return !scene->view->where && !scene->view->names_devices && !scene->view->grants &&
           file->oldest >= scene->limits.from && file->newest < scene->limits.until;
}

static bool judges_only_devices(const struct view *view)
{
    size_t count = 0;
    const size_t *inputs = view->where ? expr_inputs(view->where, &count) : NULL;
    return count == 0 || (count == 1 && inputs[0] == READING_DEVICE);
}

/* A disguised field is text, which has no part in a bucket. */
static bool has_same_types(const struct scene *scene)
{
    const struct schema *shown = scene->view->schema;
    const struct schema *stream = scene->readings.schema;
    for (size_t i = READING_FIRST_FIELD; i < shown->count; i++) {
        int found = schema_find(stream, shown->columns[i].name);
        bool is_disguised = scene->view->masks && scene->view->masks[i].is_disguised;
        if (found >= 0 && !is_disguised && stream->columns[found].type != shown->columns[i].type)
            return false;
    }
    return true;
}

static bool is_same_name(const struct place_columns *a, size_t first, const struct place_columns *b,
                         size_t second)
{
    return strcmp(a->schema->columns[first].name, b->schema->columns[second].name) == 0;
}

/* A stored location may come from any of the stream's pairs of fields, so all must be shown
 * together. */
static bool has_same_places(const struct scene *scene)
{
    const struct place_columns *shown = &scene->layout.place;
    struct place_columns stream = place_find(scene->readings.schema);
    bool is_same = shown->count == stream.count;
    for (size_t i = 0; is_same && i < shown->count; i++)
        is_same = is_same_name(shown, shown->pairs[i].lat, &stream, stream.pairs[i].lat) &&
                  is_same_name(shown, shown->pairs[i].lon, &stream, stream.pairs[i].lon) &&
                  scene_place_needs(scene, i) == scene_place_needs(scene, 0);
    return is_same || shown->count == 0;
}

/* A day that began within an hour would give away a part of that hour. */
static bool has_same_days(const struct scene *scene, int64_t now)
{
    const struct view *view = scene->view;
    bool splits_hours = bucket_start(TIER_DAY, view->zone, now) % HOUR != 0 ||
                        bucket_start(TIER_DAY, view->zone, now - 182 * DAY) % HOUR != 0;
    return strcmp(view->zone_name ? view->zone_name : "UTC", scene->readings.recipe->zone_name) ==
               0 &&
           !(view->resolution == TIER_HOUR && splits_hours);
}

static bool can_use_stored(const struct scene *scene, int64_t now)
{
    return judges_only_devices(scene->view) && has_same_types(scene) && has_same_places(scene) &&
           (scene->tier != TIER_DAY || has_same_days(scene, now));
}

static int limit_buckets(struct scene *scene, struct horizon horizon, int64_t now,
                         struct error *err)
{
    const struct zone *zone = scene->view->zone;
    const struct recipe *recipe = scene->readings.recipe;
    struct scene_limits *limits = &scene->limits;
    bool has_lost = horizon.readings > limits->from;
    limits->kept_from = scene_clamp(recipe_cutoff(recipe, scene->tier, now));
    limits->whole_from =
        has_lost ? bucket_start_from(scene->tier, zone, horizon.readings) : SCENE_TIME_MIN;
    limits->stored_from = limits->stored_until = SCENE_TIME_MIN;
    if (!can_use_stored(scene, now) || (scene->stored.is_stale && !has_lost))
        return 0;
    if (scene->stored.is_stale)
        return error_set(err, ERROR_BUSY, "its rollups are being made again: try again soon");

    int64_t from = bucket_start_from(scene->tier, zone, limits->from);
    int64_t until = bucket_start(scene->tier, zone, limits->until);
    limits->rezoned_until = scene->tier == TIER_DAY ? horizon.days : INT64_MIN;
    if (until <= limits->rezoned_until) /* the stored day may have ended later */
        until = MIN(until, bucket_start_from(TIER_DAY, zone, limits->until - SCENE_BUCKET_MAX + 1));
    if (from < until) {
        limits->stored_from = from;
        limits->stored_until = until;
    }
    limits->has_deltas = true;
    for (size_t i = 0; i < scene->recipe->counter_count; i++)
        limits->has_deltas &= recipe_is_counter(recipe, scene->recipe->counters[i]);
    return 0;
}

static bool may_hold_devices(const struct view *view, const struct lake_file *file)
{
    for (const void *device = map_first(&view->devices); device; device = map_next(device))
        if (lake_file_may_hold_device(file, map_key(device)))
            return true;
    return !view->names_devices;
}

static void keep_files(struct lake_snapshot *snapshot, const struct view *view, int64_t from,
                       int64_t until)
{
    size_t kept = 0;
    for (size_t i = 0; i < snapshot->file_count; i++) {
        struct lake_file *file = snapshot->files[i];
        if (file->newest >= from && file->oldest < until && may_hold_devices(view, file))
            snapshot->files[kept++] = file;
        else
            lake_file_release(file);
    }
    snapshot->file_count = kept;
    if (kept > 1)
        qsort(snapshot->files, kept, sizeof(struct lake_file *), lake_file_compare_oldest);
}

int scene_take(struct scene *scene, struct lake *lake, int64_t now, struct error *err)
{
    const struct view *view = scene->view;
    lake_snapshot_free(&scene->readings);
    lake_snapshot_free(&scene->stored);
    pthread_mutex_lock(&lake->lock);
    const struct lake_table *table = lake_table_find(lake, view->stream_name, view->stream);
    bool is_there = table && table->recipe;
    struct horizon horizon = is_there ? table->horizon : HORIZON_OPEN;
    if (is_there)
        lake_table_snapshot_locked(table, TIER_RAW, LOG_START, &scene->readings);
    if (is_there && scene->tier != TIER_RAW)
        lake_table_snapshot_locked(table, scene->tier, LOG_START, &scene->stored);
    pthread_mutex_unlock(&lake->lock);
    if (!is_there)
        return 0;

    struct scene_limits *limits = &scene->limits;
    limits->from = scene_clamp(view->from);
    limits->until = scene_clamp(view_until(view, now));
    if (scene->tier != TIER_RAW && limit_buckets(scene, horizon, now, err) < 0)
        return -1;
    keep_files(&scene->readings, view, limits->from, limits->until);
    keep_files(&scene->stored, view, limits->stored_from, limits->stored_until);
    return 0;
}
