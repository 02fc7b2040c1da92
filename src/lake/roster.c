/* Which devices a table has, as a set of their names' hashes, so that their number can be bounded.
 * Two names with one hash would count as one device, and nothing worse. */
#include "base/memory.h"
#include "base/report.h"
#include "lake/internal.h"

#include <xxhash.h>

#define FIRST_CAPACITY 16

/* Never zero, which is an empty slot. */
static uint64_t hash_name(struct slice name)
{
    return XXH3_64bits(name.data, name.length) | 1;
}

/* The slot that has the hash, or else the empty one where it belongs. */
static uint64_t *slot_for(const struct roster *roster, uint64_t hash)
{
    size_t index = hash >> 1;
    while (roster->slots[index &= roster->capacity - 1] && roster->slots[index] != hash)
        index++;
    return &roster->slots[index];
}

static void grow(struct roster *roster)
{
    struct roster larger = {NULL, roster->count, MAX(2 * roster->capacity, FIRST_CAPACITY)};
    larger.slots = memory_new(larger.capacity, sizeof *larger.slots);
    for (size_t i = 0; i < roster->capacity; i++)
        if (roster->slots[i])
            *slot_for(&larger, roster->slots[i]) = roster->slots[i];
    free(roster->slots);
    *roster = larger;
}

static bool admit(struct roster *roster, struct slice name, size_t limit)
{
    uint64_t hash = hash_name(name);
    uint64_t *slot = slot_for(roster, hash);
    if (*slot || roster->count >= limit)
        return *slot != 0;
    *slot = hash;
    if (++roster->count > roster->capacity / 4 * 3)
        grow(roster);
    return true;
}

static void admit_stored(void *roster, const struct batch *rows)
{
    for (size_t row = 0; row < rows->rows; row++)
        admit(roster, batch_text(rows, READING_DEVICE, row), SIZE_MAX);
}

static void load(struct lake_table *table)
{
    grow(&table->roster);
    bool *columns = lake_first_columns(table->schema, READING_DEVICE + 1);
    struct readback readback = {NULL, columns, NULL, admit_stored, &table->roster};
    struct error err;
    if (lake_table_read_latest(table, readback, &err) < 0)
        report(REPORT_WARNING, "cannot count the devices of \"%s\": %s", table->name, err.message);
    free(columns);
}

bool lake_knows_device(const struct lake_table *table, struct slice name)
{
    const struct roster *roster = &(table->original ? table->original : table)->roster;
    return roster->capacity > 0 && *slot_for(roster, hash_name(name));
}

bool lake_admit_device(struct lake_table *table, struct slice name, size_t limit)
{
    table = table->original ? table->original : table;
    if (table->roster.capacity == 0)
        load(table);
    return admit(&table->roster, name, limit);
}
