/* Each of many devices may have a flaw at a time of its own. So they are taken in patches: those
 * that lie in the same files are computed in one pass, which asks only for their devices. */
#include "lake/sight/patch.h"

struct patch {
    struct leg *stored;
    const struct flaw *flaws; /* oldest first */
    size_t count;

    struct view view; /* the scene's, with real names; it has each device's first flawed row */
    struct map by_key; /* the flaws, by time and device */
    struct buffer key;
};

static struct slice key_of(struct patch *patch, const struct batch *buckets, size_t row)
{
    patch->key.length = 0;
    buffer_append(&patch->key, &buckets->columns[BUCKET_TS].cells[row], sizeof(union cell));
    buffer_append_slice(&patch->key, batch_text(buckets, BUCKET_DEVICE, row));
    return buffer_slice(&patch->key);
}

static void list_flaws(struct patch *patch)
{
    const struct batch *buckets = &patch->stored->buckets;
    for (const struct flaw *flaw = patch->flaws; flaw < patch->flaws + patch->count; flaw++) {
        struct slice device = batch_text(buckets, BUCKET_DEVICE, flaw->row);
        *(struct flaw *)map_add(&patch->by_key, key_of(patch, buckets, flaw->row), sizeof *flaw) =
            *flaw;
        if (!map_find(&patch->view.devices, device))
            *(size_t *)map_add(&patch->view.devices, device, sizeof flaw->row) = flaw->row;
    }
}

/* Tells `mended` the counters' values in the leg's rows [first, end) that start before `until`. */
static void note_mended(struct leg *stored, size_t first, size_t end, int64_t until)
{
    for (size_t row = first; row < end; row++) {
        int64_t start = batch_cell(&stored->buckets, BUCKET_TS, row).integer;
        if (start >= stored->plan.scene->limits.whole_from && start < until)
            antecedents_note(&stored->mended, &stored->buckets, row);
    }
}

/* A device's last visible value can be as old as a flat was empty. The buckets that are mended
 * already have it, which saves searching the readings for it. */
static void inherit_antecedents(const struct patch *patch, struct leg *computed)
{
    struct leg *stored = patch->stored;
    bool has_all = true;
    for (const size_t *row = map_first(&patch->view.devices); row; row = map_next(row)) {
        size_t first = *row;
        while (first > 0 &&
               slice_equal(batch_text(&stored->buckets, BUCKET_DEVICE, first - 1), map_key(row)))
            first--;
        note_mended(stored, first, *row, computed->plan.from);
        has_all &= antecedents_inherit(&computed->antecedents, &stored->mended, map_key(row));
    }
    if (has_all)
        antecedents_skip(&computed->antecedents,
                         MAX(stored->plan.from, stored->plan.scene->limits.whole_from));
}

static void copy_cell(struct batch *to, size_t row, const struct batch *from, size_t source,
                      size_t column)
{
    if (!batch_has(from, column, source))
        return;
    if (!batch_has_column(to, column))
        batch_add_column(to, column);
    to->columns[column].cells[row] = batch_cell(from, column, source);
    to->columns[column].present[row] = true;
}

static void take_computed(struct patch *patch, const struct batch *computed, size_t source)
{
    struct leg *stored = patch->stored;
    const struct flaw *flaw = map_find(&patch->by_key, key_of(patch, computed, source));
    for (size_t i = BUCKET_N; flaw && flaw->is_cut && i < computed->column_count; i++)
        copy_cell(&stored->buckets, flaw->row, computed, source, i);
    for (size_t i = 0; flaw && i < stored->antecedents.count; i++)
        copy_cell(&stored->buckets, flaw->row, computed, source,
                  stored->antecedents.counters[i].column + MEASURE_DELTA);
}

static int compute(struct patch *patch, struct error *err)
{
    struct scene scene = *patch->stored->plan.scene;
    scene.view = &patch->view;
    struct leg_plan plan = patch->stored->plan;
    plan.scene = &scene;
    plan.devices = (struct slice){0}; /* the view names them */
    plan.is_stored = false;
    plan.from = patch->flaws[0].start;
    plan.until =
        bucket_start_from(scene.tier, scene.view->zone, patch->flaws[patch->count - 1].start + 1);
    struct leg leg;
    leg_open(&leg, &plan);
    if (leg.antecedents.count > 0)
        inherit_antecedents(patch, &leg);
    int found = 0;
    while ((found = leg_next(&leg, err)) > 0)
        for (size_t source = 0; source < leg.buckets.rows; source++)
            take_computed(patch, &leg.buckets, source);
    leg_close(&leg);
    return found;
}

static int apply(struct leg *stored, const struct flaw *flaws, size_t count, struct error *err)
{
    struct patch patch = {stored, flaws, count, .view = *stored->plan.scene->view};
    patch.view.key = NULL;
    patch.view.where = NULL; /* it judges only devices, and has let these through */
    patch.view.names_devices = true;
    patch.view.devices = (struct map){0};
    list_flaws(&patch);
    int result = compute(&patch, err);
    map_clear(&patch.view.devices);
    map_clear(&patch.by_key);
    buffer_free(&patch.key);
    return result;
}

/* The last time in the files that a bucket's readings can be in, or NEVER if there are none. */
static int64_t reach_of(const struct scene *scene, int64_t start)
{
    int64_t end = bucket_start_from(scene->tier, scene->view->zone, start + 1);
    int64_t reach = INT64_MIN;
    for (size_t i = 0; i < scene->readings.file_count; i++)
        if (scene->readings.files[i]->oldest < end)
            reach = MAX(reach, scene->readings.files[i]->newest);
    return reach >= start ? reach : NEVER;
}

static int compare_flaws(const void *first, const void *second)
{
    const struct flaw *a = first;
    const struct flaw *b = second;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->row, b->row);
}

int patch_flaws(struct leg *stored, struct flaw *flaws, size_t count, struct error *err)
{
    const struct scene *scene = stored->plan.scene;
    if (count > 1)
        qsort(flaws, count, sizeof *flaws, compare_flaws);
    size_t first = 0;
    while (first < count && flaws[first].start < scene->limits.whole_from)
        first++;
    for (size_t end = first; first < count; first = end) {
        int64_t reach = reach_of(scene, flaws[first].start);
        while (end < count && flaws[end].start <= reach)
            end++;
        if (apply(stored, flaws + first, end - first, err) < 0)
            return -1;
    }
    if (stored->mended.count > 0)
        note_mended(stored, 0, stored->buckets.rows, NEVER);
    return 0;
}
