/* Readings are folded into minutes, and minutes into each rollup. Where readings are sparse, a
 * rollup is several times their size, so that is done a piece at a time. */
#include "lake/rollup/summary.h"

#include "base/memory.h"
#include "lake/rollup/fold.h"
#include "lake/rollup/newest.h"

#define PIECE_WEIGHT (8 * MIB)
#define FILE_WEIGHT (16 * MIB)

static void keep_taken(const struct summary *summary, enum tier tier, struct ordered_rows *minutes)
{
    size_t kept = 0;
    for (size_t i = 0; i < minutes->count; i++)
        if (summary->takes(summary->context, tier, order_batch(minutes, i), minutes->places[i].row))
            minutes->places[kept++] = minutes->places[i];
    minutes->count = kept;
}

static void fold_minutes(const struct summary *summary, const struct batch *minutes, enum tier tier,
                         struct batch *out)
{
    struct ordered_rows rows = order_as_given(&minutes, 1);
    order_keep_from(&rows, summary->from[tier]);
    if (summary->takes)
        keep_taken(summary, tier, &rows);
    order_sort(&rows, false);
    struct fold fold = {&rows, tier, .zone = summary->layout->recipe->zone};
    fold_buckets(&fold, summary->layout->schema, out, SIZE_MAX);
    order_free(&rows);
}

static int write_rollups(struct revision *revision, const struct summary *summary,
                         struct error *err)
{
    struct fold fold = {summary->readings, .tier = TIER_MINUTE};
    struct batch minutes = {0};
    struct batch waiting[TIERS] = {0};
    int result = 0;
    for (bool is_last = false; result == 0 && !is_last; batch_clear(&minutes)) {
        fold_readings(&fold, summary->layout, summary->rises, &minutes, PIECE_WEIGHT);
        is_last = fold.next == summary->readings->count;
        if (is_last && summary->repairs)
            batch_append(&minutes, summary->repairs);
        for (enum tier tier = TIER_MINUTE; result == 0 && tier <= TIER_DAY; tier++) {
            fold_minutes(summary, &minutes, tier, &waiting[tier]);
            if (!is_last && batch_weight(&waiting[tier]) < FILE_WEIGHT)
                continue;
            result = revision_sort_and_write(revision, tier, summary->layout->schema,
                                             &waiting[tier], err);
            batch_free(&waiting[tier]);
        }
    }
    batch_free(&minutes);
    for (enum tier tier = 0; tier < TIERS; tier++)
        batch_free(&waiting[tier]);
    return result;
}

int summary_write(struct revision *revision, const struct summary *summary, struct error *err)
{
    if (write_rollups(revision, summary, err) < 0)
        return -1;
    struct batch newest = {0};
    newest_choose(summary->layout->readings, summary->readings, &newest);
    int result =
        revision_sort_and_write(revision, TIER_LATEST, summary->layout->readings, &newest, err);
    batch_free(&newest);
    return result;
}
