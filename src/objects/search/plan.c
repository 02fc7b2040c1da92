/* An `or` needs the ranges of all its parts, and an `and` those of just one. There are no stored
 * statistics to tell which: the index itself is asked, for a little more each time. */
#include "objects/search/plan.h"

#include "base/memory.h"
#include "base/reader.h"

#define COUNT_FIRST 64
#define COUNT_GROWTH 8
#define COUNT_MAX 4096
#define SAMPLE_SIZE 32

struct planner {
    struct search *search;
    const struct search_bucket *bucket;
    struct reader earlier; /* choices */
    struct buffer choices;
    struct error *err;
};

/* The swaths of the parts of an `and`, any of which would do. */
struct options {
    struct swath *swaths;
    size_t count, capacity;
};

/* Returns how many objects it has, counting no further than `limit`; or -1. */
static int count_objects(struct planner *planner, const struct swath *swath, int limit)
{
    const struct search_bucket *bucket = planner->bucket;
    int total = 0;
    for (size_t i = 0; i < swath->count && total < limit; i++) {
        if (planner->search->work_left <= 0)
            return limit;
        int count = object_index_count(bucket->index, bucket->id, &swath->ranges[i],
                                       (size_t)(limit - total), planner->err);
        if (count < 0)
            return -1;
        planner->search->work_left -= SEARCH_OBJECT_WORK + count;
        total += count;
    }
    return total;
}

/* Returns 1 with *best set, 0 if all have at least COUNT_MAX objects, or -1. */
static int choose_by_count(struct planner *planner, const struct options *options, size_t *best)
{
    for (int limit = COUNT_FIRST; limit <= COUNT_MAX; limit *= COUNT_GROWTH) {
        int fewest = limit;
        for (size_t i = 0; i < options->count; i++) {
            int count = count_objects(planner, &options->swaths[i], fewest);
            if (count < 0)
                return -1;
            *best = count < fewest ? i : *best;
            fewest = count;
        }
        if (fewest < limit)
            return 1;
    }
    return 0;
}

/* Returns how often the first few objects of one option lie in the others; or -1. */
static int count_agreement(struct planner *planner, const struct options *options, size_t which)
{
    const struct search_bucket *bucket = planner->bucket;
    const struct swath *swath = &options->swaths[which];
    struct object sample[SAMPLE_SIZE];
    int agreement = 0;
    size_t left = SAMPLE_SIZE;
    for (size_t i = 0; i < swath->count && left > 0 && search_goes_on(planner->search); i++) {
        int count = object_index_scan(bucket->index, bucket->id, &swath->ranges[i],
                                      &(struct term_mark){0}, sample, left, planner->err);
        if (count < 0)
            return -1;
        for (int j = 0; j < count; j++) {
            for (size_t k = 0; k < options->count; k++)
                agreement += swath_has(&options->swaths[k], options->swaths[k].count, &sample[j]);
            object_free(&sample[j]);
        }
        planner->search->work_left -= SEARCH_OBJECT_WORK * (count + 1);
        left -= (size_t)count;
    }
    return agreement;
}

/* Of large sets, the smallest is likely the one that the others cover best. */
static int choose_by_sample(struct planner *planner, const struct options *options, size_t *best)
{
    int most = 0;
    for (size_t i = 0; i < options->count; i++) {
        int agreement = count_agreement(planner, options, i);
        if (agreement < 0)
            return -1;
        *best = agreement > most ? i : *best;
        most = MAX(most, agreement);
    }
    return 0;
}

static int choose(struct planner *planner, const struct options *options, size_t *best)
{
    int result = 0;
    if (reader_has_more(&planner->earlier))
        *best = reader_varint(&planner->earlier) % options->count;
    else if ((result = choose_by_count(planner, options, best)) == 0)
        result = choose_by_sample(planner, options, best);
    buffer_append_varint(&planner->choices, *best);
    return result < 0 ? -1 : 0;
}

/* Takes the swath. Returns false once it is plain that no object is in all of them. */
static bool add_option(struct options *options, struct swath swath)
{
    if (swath.count == 0 || swath_is_everything(&swath)) {
        bool has_any = swath.count > 0;
        swath_free(&swath);
        return has_any;
    }
    for (size_t i = 0; i < options->count; i++)
        if (swath_intersect(&options->swaths[i], &swath))
            return options->swaths[i].count > 0;
    ARRAY_PUSH(options->swaths, options->count, options->capacity, swath);
    return true;
}

static int plan(struct planner *planner, const struct predicate *predicate, struct swath *swath);

static int plan_all(struct planner *planner, const struct predicate *all, struct swath *swath)
{
    struct options options = {0};
    bool is_possible = true;
    int result = 0;
    for (size_t i = 0; result == 0 && is_possible && i < all->count; i++) {
        struct swath part = {0};
        result = plan(planner, all->parts[i], &part);
        is_possible = add_option(&options, part);
    }
    size_t best = 0;
    if (result == 0 && is_possible && options.count > 1)
        result = choose(planner, &options, &best);
    if (is_possible && options.count == 0)
        *swath = swath_of_everything();
    for (size_t i = 0; i < options.count; i++) {
        if (is_possible && i == best)
            *swath = options.swaths[i];
        else
            swath_free(&options.swaths[i]);
    }
    free(options.swaths);
    return result;
}

/* Whether the test has the same outcome for all of the bucket's objects. */
static bool is_settled(const struct search_bucket *bucket, const struct predicate *test)
{
    for (size_t i = 0; i < test->name_count; i++) {
        const char *name = test->names[i];
        if (strcmp(name, "key") == 0 ||
            (strcmp(name, "bucket") != 0 && bucket->shows(bucket->context, name)))
            return false;
    }
    return true;
}

static struct extent look_up_settled(const void *context, const char *name)
{
    const struct search_bucket *bucket = context;
    return strcmp(name, "bucket") == 0 ? (struct extent){.least = datum_of_text(bucket->name)}
                                       : (struct extent){0};
}

static int plan(struct planner *planner, const struct predicate *predicate, struct swath *swath)
{
    if (predicate->kind == PREDICATE_ALL)
        return plan_all(planner, predicate, swath);
    int result = 0;
    if (predicate->kind == PREDICATE_ANY) {
        for (size_t i = 0; result == 0 && i < predicate->count; i++) {
            struct swath part = {0};
            result = plan(planner, predicate->parts[i], &part);
            swath_unite(swath, &part);
        }
    } else if (!is_settled(planner->bucket, predicate)) {
        *swath = swath_of_test(predicate);
    } else if (predicate_may_hold(predicate, look_up_settled, planner->bucket)) {
        *swath = swath_of_everything();
    }
    return result;
}

int search_plan(struct search *search, const struct search_bucket *bucket, struct swath *swath,
                struct error *err)
{
    struct buffer *choices = &search->cursor.choices;
    struct planner planner = {search, bucket, {.rest = buffer_slice(choices)}, .err = err};
    int result = plan(&planner, search->predicate, swath);
    buffer_free(choices);
    *choices = planner.choices;
    return result;
}
