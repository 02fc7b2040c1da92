#include "refine/field_index.h"

#include "base/memory.h"

#include <stdint.h>

void field_index_add(struct field_index *index, const char *text, const struct field *field,
                     int rank)
{
    struct field_key key = {slice_of(text), field, rank};
    ARRAY_PUSH(index->keys, index->count, index->capacity, key);
}

static int compare_keys(const void *first, const void *second)
{
    const struct field_key *a = first;
    const struct field_key *b = second;
    int order = slice_compare(a->text, b->text);
    return order ? order : COMPARE(a->rank, b->rank);
}

void field_index_sort(struct field_index *index)
{
    if (index->count > 1)
        qsort(index->keys, index->count, sizeof *index->keys, compare_keys);
}

void field_index_free(struct field_index *index)
{
    free(index->keys);
}

static bool comes_before(struct slice key, struct slice text, char next)
{
    if (!slice_starts_with(key, text))
        return slice_compare(key, text) < 0;
    return (uint8_t)key.data[text.length] < (uint8_t)next;
}

/* The first key that starts with `text` and then `next`, where a NUL is the key's end; or NULL. */
static const struct field_key *search(const struct field_index *index, struct slice text, char next)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (comes_before(index->keys[middle].text, text, next))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == index->count)
        return NULL;
    const struct field_key *key = &index->keys[low];
    return slice_starts_with(key->text, text) && key->text.data[text.length] == next ? key : NULL;
}

const struct field_key *field_index_find(const struct field_index *index, struct slice text)
{
    return search(index, text, '\0');
}

bool field_index_has_within(const struct field_index *index, struct slice outer, char separator)
{
    return search(index, outer, separator) != NULL;
}
