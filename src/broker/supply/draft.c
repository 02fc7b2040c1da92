#include "broker/supply/draft.h"

#include "base/memory.h"

void draft_note(struct draft *draft, log_position position, size_t offset)
{
    struct draft_entry entry = {position, offset, draft->records.length - offset};
    if (entry.length > 0)
        ARRAY_PUSH(draft->entries, draft->count, draft->capacity, entry);
}

static int compare_entries(const void *first, const void *second)
{
    const struct draft_entry *a = first;
    const struct draft_entry *b = second;
    if (a->position != b->position)
        return a->position < b->position ? -1 : 1;
    return COMPARE(a->offset, b->offset);
}

/* Leaves only what belongs in the answer, in order. A position's records stay or go together. */
static void cut(struct draft *draft)
{
    if (draft->count == 0)
        return;
    qsort(draft->entries, draft->count, sizeof *draft->entries, compare_entries);
    struct buffer kept = {0};
    size_t count = 0;
    for (; count < draft->count && draft->entries[count].position < draft->end; count++) {
        struct draft_entry *entry = &draft->entries[count];
        buffer_append(&kept, draft->records.data + entry->offset, entry->length);
        entry->offset = kept.length - entry->length;
        if (kept.length >= draft->bytes_max)
            draft->end = LOG_AFTER(entry->position);
    }
    buffer_free(&draft->records);
    draft->records = kept;
    draft->count = count;
    draft->tidied = kept.length;
}

/* One position can be far longer than `bytes_max`, and must not be copied at every call. */
void draft_tidy(struct draft *draft)
{
    if (draft->records.length / 2 > MAX(draft->bytes_max, draft->tidied))
        cut(draft);
}

void draft_finish(struct draft *draft, struct buffer *out)
{
    cut(draft);
    buffer_append_slice(out, buffer_slice(&draft->records));
    buffer_free(&draft->records);
    free(draft->entries);
}
