/* User-based collaborative filtering. Most pairs of parties have rated only one or two streams in
 * common, where a correlation is undefined, so their likeness is how near their stars were. */
#include "contract/market/recommend.h"

#include "base/map.h"
#include "base/memory.h"

#define STARS_GOOD 3.5
#define STARS_BAD 2.5

/* A weighted mean. */
struct mean {
    double sum, weight;
};

static void mean_add(struct mean *mean, double value, double weight)
{
    mean->sum += value * weight;
    mean->weight += weight;
}

/* As if `prior` had also been seen, once. */
static double mean_towards(struct mean mean, double prior)
{
    return (mean.sum + prior) / (mean.weight + 1);
}

static struct ratings of_stream(const struct ratings *all, uint64_t stream)
{
    if (all->count == 0)
        return *all;
    size_t first = 0;
    for (size_t high = all->count; first < high;) {
        size_t middle = (first + high) / 2;
        if (all->each[middle].stream < stream)
            first = middle + 1;
        else
            high = middle;
    }
    size_t end = first;
    while (end < all->count && all->each[end].stream == stream)
        end++;
    return (struct ratings){.each = all->each + first, .count = end - first};
}

struct reputation ratings_reputation(const struct ratings *ratings, uint64_t stream, uint64_t party)
{
    struct ratings given = of_stream(ratings, stream);
    struct reputation reputation = {.count = given.count};
    double sum = 0;
    for (size_t i = 0; i < given.count; i++) {
        sum += given.each[i].stars;
        if (given.each[i].party == party)
            reputation.own = given.each[i].stars;
    }
    reputation.average = given.count > 0 ? sum / (double)given.count : 0;
    return reputation;
}

/* Each stream that both have rated counts from 1, for the same stars, to -1, for opposite ones. */
static void note_agreements(struct map *agreements, const struct rating *own, struct ratings given)
{
    for (size_t i = 0; i < given.count; i++) {
        const struct rating *other = &given.each[i];
        struct mean *agreement = map_find(agreements, MAP_KEY(other->party));
        if (!agreement)
            agreement = map_add(agreements, MAP_KEY(other->party), sizeof *agreement);
        mean_add(agreement, 1 - 2.0 * abs(own->stars - other->stars) / (STARS_MAX - 1), 1);
    }
}

static void settle(struct candidate *candidate, enum basis basis, struct mean stars)
{
    candidate->basis = basis;
    candidate->stars = stars.weight > 0 ? stars.sum / stars.weight : 0;
    candidate->merit = mean_towards(stars, STARS_NEUTRAL);
}

static void judge(struct candidate *candidate, struct ratings given, const struct map *agreements)
{
    struct mean of_all = {0};
    struct mean of_alike = {0};
    for (size_t i = 0; i < given.count; i++) {
        const struct mean *agreement = map_find(agreements, MAP_KEY(given.each[i].party));
        mean_add(&of_all, given.each[i].stars, 1);
        if (agreement && agreement->sum > 0)
            mean_add(&of_alike, given.each[i].stars, mean_towards(*agreement, 0));
    }
    bool is_known = of_alike.weight > 0;
    bool is_unwanted = is_known && of_alike.sum < STARS_BAD * of_alike.weight;
    if (is_known && of_alike.sum >= STARS_GOOD * of_alike.weight)
        settle(candidate, BASIS_ALIKE, of_alike);
    else if (!is_unwanted && candidate->shared_tags > 0)
        settle(candidate, BASIS_TAGS, of_all);
    else if (!is_unwanted && given.count > 0 && of_all.sum >= STARS_GOOD * of_all.weight)
        settle(candidate, BASIS_TOP, of_all);
    else
        settle(candidate, BASIS_NONE, of_all);
}

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first;
    const struct candidate *b = second;
    if (a->basis != b->basis)
        return COMPARE(b->basis, a->basis);
    if (a->basis == BASIS_TAGS && a->shared_tags != b->shared_tags)
        return COMPARE(b->shared_tags, a->shared_tags);
    return a->merit != b->merit ? COMPARE(b->merit, a->merit) : COMPARE(a->stream, b->stream);
}

size_t recommend(const struct ratings *ratings, uint64_t party, struct candidate *candidates,
                 size_t count)
{
    struct map agreements = {0}; /* by party */
    for (size_t i = 0; i < ratings->count; i++)
        if (ratings->each[i].party == party)
            note_agreements(&agreements, &ratings->each[i],
                            of_stream(ratings, ratings->each[i].stream));
    size_t recommended = 0;
    for (size_t i = 0; i < count; i++) {
        judge(&candidates[i], of_stream(ratings, candidates[i].stream), &agreements);
        recommended += candidates[i].basis != BASIS_NONE;
    }
    map_clear(&agreements);
    if (count > 1)
        qsort(candidates, count, sizeof *candidates, compare_candidates);
    return recommended;
}
