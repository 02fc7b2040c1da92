#include "compute/model/kmeans.h"

#include "base/memory.h"
#include "base/random.h"

#include <math.h>

#define RUNS 10
#define STEPS_MAX 1000

struct line {
    const double *values; /* sorted */
    size_t count, k;
    /* Differences of `sums` are sums of values less `middle`. They run outwards from the median, so
     * that an outlier costs the others no precision. */
    double middle;
    double *sums;
    double *distances; /* squared, from each value to the nearest centre so far */
    uint64_t random;
};

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static void add_up(struct line *line)
{
    size_t median = line->count / 2;
    line->middle = line->values[median];
    for (size_t i = median; i < line->count; i++)
        line->sums[i + 1] = line->sums[i] + (line->values[i] - line->middle);
    for (size_t i = median; i-- > 0;)
        line->sums[i] = line->sums[i + 1] - (line->values[i] - line->middle);
}

/* Returns the sum of the distances. */
static double note_centre(struct line *line, double centre, bool is_first)
{
    double total = 0;
    for (size_t i = 0; i < line->count; i++) {
        double distance = (line->values[i] - centre) * (line->values[i] - centre);
        if (is_first || distance < line->distances[i])
            line->distances[i] = distance;
        total += line->distances[i];
    }
    return total;
}

/* A value, with a chance in proportion to its distance. */
static double draw(struct line *line, double total)
{
    double rest = ldexp((double)(random_next(&line->random) >> 11), -53) * total;
    size_t chosen = 0;
    for (size_t i = 0; i < line->count && rest >= 0; i++) {
        if (line->distances[i] > 0)
            chosen = i;
        rest -= line->distances[i];
    }
    return line->values[chosen];
}

static bool choose_start(struct line *line, double *centres)
{
    centres[0] = line->values[random_below(&line->random, (uint32_t)line->count)];
    for (size_t i = 1; i < line->k; i++) {
        double total = note_centre(line, centres[i - 1], i == 1);
        if (total == 0)
            return false;
        centres[i] = draw(line, total);
    }
    qsort(centres, line->k, sizeof *centres, compare_numbers);
    return true;
}

static size_t count_up_to(const struct line *line, double limit)
{
    size_t low = 0;
    for (size_t high = line->count; low < high;) {
        size_t probe = low + (high - low) / 2;
        if (line->values[probe] <= limit)
            low = probe + 1;
        else
            high = probe;
    }
    return low;
}

/* Gives each value to its nearest centre, and moves those to their means. Returns the part of the
 * values' spread that the clusters explain; or -1, with nothing changed, if one would be empty. */
static double improve(const struct line *line, struct clusters *clusters)
{
    struct clusters next = {0};
    double explained = 0;
    for (size_t i = 0, start = 0; i < line->k; start += next.sizes[i++]) {
        size_t end = i + 1 < line->k ? count_up_to(line, kmeans_boundary(clusters->centres, i))
                                     : line->count;
        if (end <= start)
            return -1;
        double sum = line->sums[end] - line->sums[start];
        next.sizes[i] = (uint32_t)(end - start);
        next.centres[i] = line->middle + sum / next.sizes[i];
        explained += sum * sum / next.sizes[i];
    }
    *clusters = next;
    return explained;
}

static double run(struct line *line, struct clusters *clusters)
{
    double explained = -1;
    if (!choose_start(line, clusters->centres))
        return explained;
    for (int step = 0; step < STEPS_MAX; step++) {
        double now = improve(line, clusters);
        if (now <= explained)
            break;
        explained = now;
    }
    return explained;
}

bool kmeans_fit(double *values, size_t count, size_t k, uint64_t seed, struct clusters *clusters)
{
    if (count < k)
        return false;
    qsort(values, count, sizeof *values, compare_numbers);
    struct line line = {values,
                        count,
                        k,
                        .sums = memory_new(count + 1, sizeof(double)),
                        .distances = memory_new(count, sizeof(double)),
                        .random = seed};
    add_up(&line);
    double best = -1;
    for (int i = 0; i < RUNS; i++) {
        struct clusters tried = {0};
        double explained = run(&line, &tried);
        if (explained > best) {
            best = explained;
            *clusters = tried;
        }
    }
    free(line.sums);
    free(line.distances);
    return best >= 0;
}
