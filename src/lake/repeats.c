/* Finding the rejects that a table has already. */
#include "base/memory.h"
#include "base/report.h"
#include "lake/condition.h"
#include "lake/internal.h"

#include <xxhash.h>

struct search {
    struct map rows; /* the first candidate with each hash */
    struct scalar least, most;
    bool *repeated;
};

static XXH128_hash_t hash_reject(const struct batch *batch, size_t row)
{
    struct slice topic = batch_text(batch, REJECT_TOPIC, row);
    struct slice payload = batch_text(batch, REJECT_PAYLOAD, row);
    return XXH3_128bits_withSeed(payload.data, payload.length,
                                 XXH3_64bits(topic.data, topic.length));
}

static void add_candidate(struct search *search, const struct batch *batch, size_t row)
{
    XXH128_hash_t hash = hash_reject(batch, row);
    struct slice payload = batch_text(batch, REJECT_PAYLOAD, row);
    bool is_first = map_count(&search->rows) == 0;
    search->repeated[row] = map_find(&search->rows, MAP_KEY(hash)) != NULL;
    if (!search->repeated[row])
        *(size_t *)map_add(&search->rows, MAP_KEY(hash), sizeof row) = row;
    if (is_first || slice_compare(payload, search->least.text) < 0)
        search->least.text = payload;
    if (is_first || slice_compare(payload, search->most.text) > 0)
        search->most.text = payload;
}

static void search_stored(void *context, const struct batch *rows)
{
    struct search *search = context;
    for (size_t row = 0; row < rows->rows; row++) {
        XXH128_hash_t hash = hash_reject(rows, row);
        const size_t *found = map_find(&search->rows, MAP_KEY(hash));
        if (found)
            search->repeated[*found] = true;
    }
}

/* Candidates start with their times, so a batch's payloads mostly lie in a narrow range. */
static void search_table(struct search *search, struct lake_table *table)
{
    struct lake_snapshot snapshot;
    lake_table_snapshot(table, TIER_RAW, &snapshot);
    const char *column = snapshot.schema->columns[REJECT_PAYLOAD].name;
    struct buffer range = {0};
    condition_all_of(&range, 2);
    condition_compare(&range, column, COLUMN_TEXT, COMPARE_GREATER_OR_EQUAL, &search->least);
    condition_compare(&range, column, COLUMN_TEXT, COMPARE_LESS_OR_EQUAL, &search->most);
    bool *wanted = memory_new(snapshot.file_count, sizeof *wanted);
    for (size_t i = 0; i < snapshot.file_count; i++)
        wanted[i] = condition_may_hold(buffer_slice(&range), snapshot.files[i]);
    struct buffer where = {0};
    buffer_printf(&where, "c%d BETWEEN ", REJECT_PAYLOAD);
    lake_write_text(&where, search->least.text);
    buffer_append_text(&where, " AND ");
    lake_write_text(&where, search->most.text);

    struct readback readback = {wanted, NULL, buffer_text(&where), search_stored, search};
    struct error err;
    if (lake_read_all(&table->lake->reader, &snapshot, &readback, &err) < 0)
        report(REPORT_ERROR, "rejects may be stored twice in \"%s\": %s", table->name, err.message);
    buffer_free(&where);
    buffer_free(&range);
    free(wanted);
    lake_snapshot_free(&snapshot);
}

size_t lake_find_repeats(struct lake_table *table, const struct batch *batch, const bool *candidate,
                         bool *repeated)
{
    struct search search = {.repeated = memset(repeated, 0, batch->rows)};
    for (size_t row = 0; row < batch->rows; row++)
        if (candidate[row])
            add_candidate(&search, batch, row);
    if (map_count(&search.rows) > 0)
        search_table(&search, table);
    map_clear(&search.rows);
    size_t count = 0;
    for (size_t row = 0; row < batch->rows; row++)
        count += repeated[row];
    return count;
}
