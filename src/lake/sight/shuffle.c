/* Pseudonyms are spread evenly, so dealing runs into piles by their first digits leaves little to
 * compare. */
#include "lake/sight/shuffle.h"

#include "base/memory.h"

#define PILE_DIGITS 4
#define PILES_FOR_EACH 4

struct card {
    char name[VIEW_PSEUDONYM_SIZE];
    uint32_t pile;
};

static uint32_t pile_of(const char *name, size_t pile_count)
{
    size_t number = 0;
    for (const char *digit = name; digit < name + PILE_DIGITS; digit++)
        number = number * 16 + (size_t)(*digit - '0' - (*digit >= 'a') * ('a' - '0' - 10));
    return (uint32_t)(number * pile_count >> 4 * PILE_DIGITS);
}

static int compare_cards(const void *first, const void *second, void *opaque)
{
    const struct card *cards = opaque;
    uint32_t a = *(const uint32_t *)first;
    uint32_t b = *(const uint32_t *)second;
    int order = memcmp(cards[a].name, cards[b].name, sizeof cards->name);
    return order != 0 ? order : COMPARE(a, b);
}

/* The cards' numbers, in the order of their names. For free(). */
static uint32_t *sort_cards(struct card *cards, size_t count, size_t pile_count)
{
    uint32_t *ends = memory_new(pile_count + 1, sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[cards[i].pile + 1]++;
    for (size_t pile = 1; pile < pile_count; pile++)
        ends[pile] += ends[pile - 1];
    uint32_t *order = memory_resize(NULL, count, sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[ends[cards[i].pile]++] = i;
    for (size_t first = 0, end = 0; first < count; first = end) {
        end = ends[cards[order[first]].pile];
        if (end - first > 1)
            qsort_r(order + first, end - first, sizeof *order, compare_cards, cards);
    }
    free(ends);
    return order;
}

void shuffle_by_pseudonym(struct lens *lens, struct lens_run *runs, size_t count)
{
    if (count < 2)
        return;
    size_t pile_count = MIN(PILES_FOR_EACH * count, (size_t)1 << 4 * PILE_DIGITS);
    struct card *cards = memory_resize(NULL, count, sizeof *cards);
    for (size_t i = 0; i < count; i++) {
        const char *name = lens_name_device(lens, runs[i].device).data;
        memcpy(cards[i].name, name, sizeof cards[i].name);
        cards[i].pile = pile_of(name, pile_count);
    }
    uint32_t *order = sort_cards(cards, count, pile_count);
    struct lens_run *given = memory_resize(NULL, count, sizeof *given);
    memcpy(given, runs, count * sizeof *given);
    for (size_t i = 0; i < count; i++)
        runs[i] = given[order[i]];
    free(given);
    free(order);
    free(cards);
}
