#include "lake/upkeep/merge.h"

#include "base/clock.h"
#include "base/memory.h"

#define SMALL_WEIGHT (MERGE_WEIGHT / 8 * 3)
#define FILES_MAX 256
/* So many large files that share an instant are worth sorting, and up to twice that at once. */
#define TANGLE_FILES 6
/* After this long with no new file a burst is over, and after that long so is the window. */
#define PAUSE (5 * SECOND)
#define REST (10 * MINUTE)
/* Retention removes whole files, so a window is at most this share of `keep`. */
#define WINDOWS_KEPT 4

/* Each divides the one before. */
static const int64_t widths[] = {256 * DAY, 64 * DAY, 16 * DAY, 4 * DAY, DAY, 6 * HOUR, HOUR};

static const struct patience {
    size_t at_once, after_pause; /* how many files are worth merging */
    int64_t trifle;              /* a file this light is rewritten for the sake of any other */
} patiences[TIERS] = {
    [TIER_RAW] = {32, 8, 256 * KIB},
    [TIER_MINUTE] = {32, 8, 256 * KIB},
    [TIER_HOUR] = {16, 4, MIB},
    /* Most queries of days read every file. */
    [TIER_DAY] = {8, 2, 4 * MIB},
    [TIER_LATEST] = {8, 8, MIB},
};

struct choice {
    enum tier tier;
    int64_t keep, now;
    struct merge merge;
};

static bool is_large(const struct lake_file *file)
{
    return file->weight >= SMALL_WEIGHT;
}

static int compare_weights(const void *first, const void *second)
{
    return COMPARE((*(struct lake_file *const *)first)->weight,
                   (*(struct lake_file *const *)second)->weight);
}

/* How many of the lightest go together. A file that outweighs all before it twice over waits, or a
 * steady trickle would have it rewritten each time. */
static size_t count_mergeable(const struct choice *choice, const struct file_set *small,
                              bool is_resting)
{
    int64_t trifle = patiences[choice->tier].trifle;
    int64_t total = 0;
    size_t count = 0;
    for (; count < MIN(small->count, FILES_MAX); total += small->files[count++]->weight) {
        int64_t weight = small->files[count]->weight;
        if (total + weight > MERGE_WEIGHT && choice->tier != TIER_LATEST)
            break;
        if (count > 0 && !is_resting && weight > MAX(2 * total, trifle))
            break;
    }
    return count;
}

/* One very light file must not hold up many that are alike. */
static size_t count_due(const struct choice *choice, struct file_set *small, int64_t quiet,
                        size_t *first)
{
    const struct patience *patience = &patiences[choice->tier];
    size_t least = quiet >= REST ? 2 : quiet >= PAUSE ? patience->after_pause : patience->at_once;
    for (*first = 0; *first + least <= small->count; ++*first) {
        struct file_set rest = {small->files + *first, small->count - *first, 0};
        size_t count = count_mergeable(choice, &rest, quiet >= REST);
        if (count >= least)
            return count;
    }
    return 0;
}

static bool consider(struct choice *choice, const struct file_set *group, int64_t window)
{
    struct file_set small = {0};
    int64_t written_at = 0;
    for (size_t i = 0; i < group->count; i++) {
        struct lake_file *file = group->files[i];
        if (file->is_settled || (is_large(file) && choice->tier != TIER_LATEST))
            continue;
        file_set_add(&small, file);
        written_at = MAX(written_at, file->written_at);
    }
    int64_t quiet = choice->now - written_at;
    size_t first = 0;
    size_t count = 0;
    if (small.count > 1) {
        qsort(small.files, small.count, sizeof(struct lake_file *), compare_weights);
        count = count_due(choice, &small, quiet, &first);
        if (quiet < REST)
            choice->merge.due = MIN(choice->merge.due, written_at + (quiet < PAUSE ? PAUSE : REST));
    }
    for (size_t i = first; i < first + count; i++)
        file_set_add(&choice->merge.files, small.files[i]);
    choice->merge.window = window;
    file_set_clear(&small);
    return count > 0;
}

static bool is_one_window(const struct choice *choice, const struct file_set *group, int64_t width)
{
    int64_t weight = 0;
    for (size_t i = 0; i < group->count; i++)
        weight += group->files[i]->weight;
    return weight <= MERGE_WEIGHT && (!choice->keep || width <= choice->keep / WINDOWS_KEPT);
}

/* The group's files, which are in order of age, are looked at by windows of widths[level]. */
static bool divide(struct choice *choice, const struct file_set *group, size_t level)
{
    int64_t width = widths[level];
    struct file_set spanning = {0};
    struct file_set inside = {0};
    bool found = false;
    for (size_t i = 0; !found && i < group->count; i++) {
        struct lake_file *file = group->files[i];
        int64_t start = clock_floor(file->oldest, width);
        file_set_add(file->newest < start + width ? &inside : &spanning, file);
        if (i + 1 < group->count && group->files[i + 1]->oldest < start + width)
            continue;
        found = level + 1 == COUNT_OF(widths) || is_one_window(choice, &inside, width)
                    ? consider(choice, &inside, 0)
                    : divide(choice, &inside, level + 1);
        file_set_clear(&inside);
    }
    found = found || consider(choice, &spanning, width);
    file_set_clear(&spanning);
    return found;
}

/* The new files share no instant, and cover no other times, so this comes to an end. */
static void untangle(struct choice *choice, const struct file_set *by_age, int64_t window)
{
    struct lake_file *tangle[2 * TANGLE_FILES];
    size_t count = 0;
    for (size_t i = 0; i < by_age->count && count < COUNT_OF(tangle); i++) {
        struct lake_file *file = by_age->files[i];
        if (!is_large(file))
            continue;
        if (choice->now < file->written_at + PAUSE) {
            choice->merge.due = MIN(choice->merge.due, file->written_at + PAUSE);
            continue;
        }
        size_t reaching = 0;
        for (size_t other = 0; other < count; other++)
            reaching += tangle[other]->newest >= file->oldest;
        if (reaching < count && count >= TANGLE_FILES)
            break;
        for (size_t other = 0, kept = 0; other < count; other++)
            if (tangle[other]->newest >= file->oldest)
                tangle[kept++] = tangle[other];
        tangle[reaching] = file;
        count = reaching + 1;
    }
    for (size_t i = 0; count >= TANGLE_FILES && i < count; i++)
        file_set_add(&choice->merge.files, tangle[i]);
    choice->merge.window = window;
}

struct merge merge_choose(const struct file_set *files, enum tier tier, struct merge_limits limits,
                          int64_t steady)
{
    struct choice choice = {tier, limits.keep, steady, .merge.due = NEVER};
    struct file_set by_age = {0};
    file_set_add_all(&by_age, files);
    if (by_age.count > 1)
        qsort(by_age.files, by_age.count, sizeof(struct lake_file *), lake_file_compare_oldest);
    size_t level = 0;
    while (limits.span && widths[level] > limits.span && level + 1 < COUNT_OF(widths))
        level++;
    if (tier == TIER_LATEST)
        consider(&choice, &by_age, 0);
    else if (!divide(&choice, &by_age, level))
        untangle(&choice, &by_age, limits.span ? widths[level] : 0);
    file_set_clear(&by_age);
    return choice.merge;
}
