#include "reading/sequence.h"

#include "base/memory.h"

void sequence_free(struct sequence *sequence)
{
    free(sequence->entries);
    *sequence = (struct sequence){0};
}

void sequence_add(struct sequence *sequence, const struct batch *batch, size_t first_row,
                  size_t source)
{
    sequence->entries =
        memory_grow(sequence->entries, &sequence->capacity,
                    sequence->count + batch->rows - first_row, sizeof *sequence->entries);
    for (size_t row = first_row; row < batch->rows; row++)
        sequence->entries[sequence->count++] = (struct sequence_entry){
            reading_position(batch, row), batch, (uint32_t)row, (uint32_t)source};
}

static int compare_entries(const void *first, const void *second)
{
    const struct sequence_entry *a = first;
    const struct sequence_entry *b = second;
    if (a->position != b->position)
        return COMPARE(a->position, b->position);
    int order = COMPARE(batch_cell(a->batch, READING_TS, a->row).integer,
                        batch_cell(b->batch, READING_TS, b->row).integer);
    if (order == 0)
        order = slice_compare(batch_text(a->batch, READING_DEVICE, a->row),
                              batch_text(b->batch, READING_DEVICE, b->row));
    return order != 0 ? order : COMPARE(a->row, b->row);
}

void sequence_sort(struct sequence *sequence)
{
    /* One stream's new readings are usually in order already. */
    size_t sorted = 1;
    while (sorted < sequence->count &&
           compare_entries(&sequence->entries[sorted - 1], &sequence->entries[sorted]) < 0)
        sorted++;
    if (sorted < sequence->count)
        qsort(sequence->entries, sequence->count, sizeof *sequence->entries, compare_entries);
}
