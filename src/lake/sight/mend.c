#include "lake/sight/mend.h"

#include "lake/sight/sight.h"

struct mending {
    struct leg *stored;
    struct map rows;    /* of the doubted buckets, by time and device */
    struct map devices; /* that have any */
    int64_t first, last;
    struct buffer key;
};

static struct slice key_of(struct mending *mending, const struct batch *buckets, size_t row)
{
    mending->key.length = 0;
    buffer_append(&mending->key, &buckets->columns[BUCKET_TS].cells[row], sizeof(union cell));
    buffer_append_slice(&mending->key, batch_text(buckets, BUCKET_DEVICE, row));
    return buffer_slice(&mending->key);
}

/* With no `computed`, they become NULL. */
static void set_deltas(struct leg *stored, size_t row, const struct batch *computed, size_t source)
{
    for (size_t i = 0; i < stored->antecedents.count; i++) {
        size_t column = stored->antecedents.counters[i].column + MEASURE_DELTA;
        if (!batch_has_column(&stored->buckets, column))
            batch_add_column(&stored->buckets, column);
        bool is_known = computed && batch_has(computed, column, source);
        stored->buckets.columns[column].present[row] = is_known;
        if (is_known)
            stored->buckets.columns[column].cells[row] = batch_cell(computed, column, source);
    }
}

static void withdraw(struct mending *mending, size_t row)
{
    const struct batch *buckets = &mending->stored->buckets;
    struct slice device = batch_text(buckets, BUCKET_DEVICE, row);
    set_deltas(mending->stored, row, NULL, 0);
    *(size_t *)map_add(&mending->rows, key_of(mending, buckets, row), sizeof row) = row;
    if (!map_find(&mending->devices, device))
        map_add(&mending->devices, device, 0);
    mending->first = MIN(mending->first, batch_cell(buckets, BUCKET_TS, row).integer);
    mending->last = MAX(mending->last, batch_cell(buckets, BUCKET_TS, row).integer);
}

static int compute(struct mending *mending, struct error *err)
{
    struct leg_plan plan = mending->stored->plan;
    struct buffer devices = {0};
    if (map_count(&mending->devices) <= SIGHT_DEVICES_MAX) {
        passage_find_devices(&mending->stored->passage, &mending->devices, &devices);
        plan.devices = buffer_slice(&devices);
    }
    plan.is_stored = false;
    plan.from = mending->first;
    plan.until = bucket_start_from(plan.scene->tier, plan.scene->view->zone, mending->last + 1);
    struct leg leg;
    leg_open(&leg, &plan);
    int found = 0;
    while ((found = leg_next(&leg, err)) > 0) {
        for (size_t source = 0; source < leg.buckets.rows; source++) {
            const size_t *row = map_find(&mending->rows, key_of(mending, &leg.buckets, source));
            if (row)
                set_deltas(mending->stored, *row, &leg.buckets, source);
        }
    }
    leg_close(&leg);
    buffer_free(&devices);
    return found;
}

int mend_deltas(struct leg *stored, struct error *err)
{
    const struct scene *scene = stored->plan.scene;
    bool hides_past = scene->limits.from > SCENE_TIME_MIN;
    if (stored->antecedents.count == 0 || (scene->limits.has_deltas && !hides_past))
        return 0;
    struct mending mending = {stored, .first = NEVER, .last = INT64_MIN};
    bool *doubted = memory_new(stored->buckets.rows, sizeof *doubted);
    int result = scene->limits.has_deltas
                     ? antecedents_doubt(&stored->antecedents, &stored->buckets, doubted, err)
                     : 0;
    for (size_t row = 0; row < stored->buckets.rows; row++)
        if (doubted[row] || !scene->limits.has_deltas)
            withdraw(&mending, row);
    if (result == 0 && map_count(&mending.rows) > 0)
        result = compute(&mending, err);
    free(doubted);
    map_clear(&mending.rows);
    map_clear(&mending.devices);
    buffer_free(&mending.key);
    return result;
}
