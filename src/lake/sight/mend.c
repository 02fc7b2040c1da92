#include "lake/sight/mend.h"

#include "lake/sight/patch.h"
#include "lake/sight/tenure.h"

struct mending {
    struct leg *stored;
    const struct scene *scene;
    struct flaw *flaws;
    size_t count, capacity;
};

static void blank(struct batch *buckets, size_t row, size_t first, size_t end)
{
    for (size_t column = first; column < end; column++)
        if (batch_has_column(buckets, column))
            buckets->columns[column].present[row] = false;
}

static void empty(struct batch *buckets, size_t row)
{
    blank(buckets, row, BUCKET_AT, buckets->column_count);
    buckets->columns[BUCKET_N].cells[row].integer = 0;
}

static void withhold(const struct scene *scene, uint64_t agreed, struct batch *buckets, size_t row)
{
    const struct rollup_layout *layout = &scene->layout;
    for (size_t i = 0; i < layout->measure_count; i++) {
        const struct measure *measure = &layout->measures[i];
        if (tenure_needs(scene->view, measure->field) & ~agreed)
            blank(buckets, row, measure->column, measure->column + MEASURE_COLUMNS);
    }
    if (layout->place.count > 0 && (scene_place_needs(scene, 0) & ~agreed))
        blank(buckets, row, BUCKET_LAT, BUCKET_FIRST_MEASURE);
}

static void blank_deltas(struct leg *stored, size_t row)
{
    for (size_t i = 0; i < stored->antecedents.count; i++) {
        size_t column = stored->antecedents.counters[i].column + MEASURE_DELTA;
        blank(&stored->buckets, row, column, column + 1);
    }
}

static int sift_bucket(struct mending *mending, struct grant_list grants, size_t row,
                       struct error *err)
{
    struct leg *stored = mending->stored;
    struct batch *buckets = &stored->buckets;
    struct flaw flaw = {batch_cell(buckets, BUCKET_TS, row).integer, row, false};
    uint64_t agreed = 0;
    enum tenure_cover cover = tenure_cover(mending->scene, grants, flaw.start, &agreed);
    if (cover == TENURE_NONE) {
        empty(buckets, row);
        return 0;
    }
    int is_doubted = mending->scene->limits.has_deltas
                         ? antecedents_doubt(&stored->antecedents, grants, buckets, row, err)
                         : stored->antecedents.count > 0;
    flaw.is_cut = cover == TENURE_PART;
    if (flaw.is_cut)
        empty(buckets, row);
    else if (mending->scene->view->masks)
        withhold(mending->scene, agreed, buckets, row);
    if (is_doubted)
        blank_deltas(stored, row);
    if (is_doubted || flaw.is_cut)
        ARRAY_PUSH(mending->flaws, mending->count, mending->capacity, flaw);
    return is_doubted < 0 ? -1 : 0;
}

static int sift(struct mending *mending, struct error *err)
{
    const struct view *view = mending->scene->view;
    const struct batch *buckets = &mending->stored->buckets;
    struct grant_list grants = {0};
    for (size_t row = 0; row < buckets->rows; row++) {
        struct slice device = batch_text(buckets, BUCKET_DEVICE, row);
        if (row == 0 || !slice_equal(device, batch_text(buckets, BUCKET_DEVICE, row - 1)))
            grants = !view->where || view_may_show_device(view, device) ? tenure_find(view, device)
                                                                        : (struct grant_list){0};
        if (sift_bucket(mending, grants, row, err) < 0)
            return -1;
    }
    return 0;
}

int mend_buckets(struct leg *stored, struct error *err)
{
    struct mending mending = {stored, .scene = stored->plan.scene};
    int result = sift(&mending, err);
    if (result == 0)
        result = patch_flaws(stored, mending.flaws, mending.count, err);
    free(mending.flaws);
    return result;
}
