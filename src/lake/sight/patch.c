/* Each of many devices may have a flaw at a time of its own. So they are taken in patches: those
 * that lie in the same files are computed in one pass, over a clipping of their readings. */
#include "lake/sight/patch.h"

#include "lake/sight/clipping.h"
#include "lake/sight/tenure.h"

struct patch {
    struct leg *stored;
    struct view view; /* the scene's, with real names, and the flaws' devices: a span for each */
    struct scene scene;
    struct leg_plan plan;
    struct lake_snapshot clipping;
    struct map flaws; /* by time and device */
    struct buffer key;
};

static struct slice key_of(struct patch *patch, const struct batch *buckets, size_t row)
{
    patch->key.length = 0;
    buffer_append(&patch->key, &buckets->columns[BUCKET_TS].cells[row], sizeof(union cell));
    buffer_append_slice(&patch->key, batch_text(buckets, BUCKET_DEVICE, row));
    return buffer_slice(&patch->key);
}

static void note_mended(struct leg *stored, size_t first, size_t end)
{
    for (size_t row = first; stored->mended.count > 0 && row < end; row++)
        if (batch_cell(&stored->buckets, BUCKET_TS, row).integer >=
            stored->plan.scene->limits.whole_from)
            antecedents_note(&stored->mended, &stored->buckets, row);
}

/* A device's last visible value can be as old as a flat was empty. The buckets before its first
 * flaw have it, which saves searching the readings for it. */
static struct clipping_span *add_device(struct patch *patch, const struct flaw *flaw)
{
    struct leg *stored = patch->stored;
    struct slice device = batch_text(&stored->buckets, BUCKET_DEVICE, flaw->row);
    size_t first = flaw->row;
    while (stored->mended.count > 0 && first > 0 &&
           slice_equal(batch_text(&stored->buckets, BUCKET_DEVICE, first - 1), device))
        first--;
    note_mended(stored, first, flaw->row);
    struct clipping_span *span = map_add(&patch->view.devices, device, sizeof *span);
    span->from = antecedents_suffice(&stored->mended, device) ? flaw->start : patch->plan.from;
    return span;
}

static int64_t end_of(const struct scene *scene, int64_t start)
{
    return bucket_start_from(scene->tier, scene->view->zone, start + 1);
}

static void add_flaw(struct patch *patch, const struct flaw *flaw)
{
    const struct batch *buckets = &patch->stored->buckets;
    *(struct flaw *)map_add(&patch->flaws, key_of(patch, buckets, flaw->row), sizeof *flaw) = *flaw;
    if (flaw->start >= patch->plan.until)
        patch->plan.until = end_of(&patch->scene, flaw->start);
    struct clipping_span *span =
        map_find(&patch->view.devices, batch_text(buckets, BUCKET_DEVICE, flaw->row));
    (span ? span : add_device(patch, flaw))->until = patch->plan.until;
}

static void inherit_antecedents(const struct patch *patch, struct antecedents *antecedents)
{
    const struct leg *stored = patch->stored;
    bool has_all = true;
    for (const void *each = map_first(&patch->view.devices); each; each = map_next(each)) {
        if (antecedents_suffice(&stored->mended, map_key(each)))
            antecedents_inherit(antecedents, &stored->mended, map_key(each));
        else
            has_all = false;
    }
    if (has_all)
        antecedents_skip(antecedents, MAX(stored->plan.from, patch->scene.limits.whole_from));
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
    const struct flaw *flaw = map_find(&patch->flaws, key_of(patch, computed, source));
    for (size_t i = BUCKET_N; flaw && flaw->is_cut && i < computed->column_count; i++)
        copy_cell(&stored->buckets, flaw->row, computed, source, i);
    for (size_t i = 0; flaw && i < stored->antecedents.count; i++)
        copy_cell(&stored->buckets, flaw->row, computed, source,
                  stored->antecedents.counters[i].column + MEASURE_DELTA);
}

/* Where the spans hold too much, all of their devices' readings are swept through instead. */
static int compute(struct patch *patch, struct error *err)
{
    struct leg leg = {0};
    int found = clipping_make(&patch->clipping, &patch->plan, &patch->view.devices, err);
    patch->plan.clipping = found > 0 ? &patch->clipping : NULL;
    if (found >= 0)
        leg_open(&leg, &patch->plan);
    if (found > 0)
        inherit_antecedents(patch, &leg.antecedents);
    while (found >= 0 && (found = leg_next(&leg, err)) > 0)
        for (size_t source = 0; source < leg.buckets.rows; source++)
            take_computed(patch, &leg.buckets, source);
    leg_close(&leg);
    lake_snapshot_free(&patch->clipping);
    return found;
}

static int apply(struct leg *stored, const struct flaw *flaws, size_t count, struct error *err)
{
    const struct scene *scene = stored->plan.scene;
    struct patch patch = {stored, *scene->view, *scene, .plan = stored->plan};
    patch.view.key = NULL;
    patch.view.where = NULL; /* it judges only devices, and has let these through */
    patch.view.names_devices = true;
    patch.view.devices = (struct map){0};
    patch.scene.view = &patch.view;
    patch.plan.scene = &patch.scene;
    patch.plan.devices = (struct slice){0};
    patch.plan.is_stored = false;
    patch.plan.from = patch.plan.until = flaws[0].start;
    for (size_t i = 0; i < count; i++)
        add_flaw(&patch, &flaws[i]);
    for (struct clipping_span *span = map_first(&patch.view.devices); span; span = map_next(span))
        tenure_trim(tenure_find(scene->view, map_key(span)), &span->from, &span->until);
    int result = compute(&patch, err);
    map_clear(&patch.view.devices);
    map_clear(&patch.flaws);
    buffer_free(&patch.key);
    return result;
}

/* The last time in the files that a bucket's readings can be in, or NEVER if there are none. */
static int64_t reach_of(const struct scene *scene, int64_t start)
{
    int64_t end = end_of(scene, start);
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
    note_mended(stored, 0, stored->buckets.rows);
    return 0;
}
