/* Opening the lake, and the set of its tables. */
#include "base/clock.h"
#include "base/memory.h"
#include "lake/internal.h"
#include "lake/upkeep/upkeep.h"

struct lake_table *lake_table_add(struct lake *lake, const char *name, uint64_t stream)
{
    struct lake_table *table = map_add(&lake->tables, slice_of(name), sizeof *table);
    table->lake = lake;
    table->name = map_key(table).data;
    table->stream = stream;
    table->horizon = HORIZON_OPEN;
    table->upkeep_due = NEVER;
    table->versions_needed = lake->options.store ? 0 : INT64_MAX;
    delta_make_id(table->delta_id);
    return table;
}

struct lake_table *lake_table_find(const struct lake *lake, const char *name, uint64_t stream)
{
    struct lake_table *table = map_find(&lake->tables, slice_of(name));
    return table && table->stream == stream ? table : NULL;
}

void tail_clear(struct tail *tail)
{
    for (size_t i = 0; i < tail->count; i++)
        lake_chunk_release(tail->chunks[i]);
    free(tail->chunks);
    *tail = (struct tail){0};
}

/* With both locks. Leaves the table nothing to write. */
static void abandon_rows(struct lake_table *table)
{
    table->lake->status.tail_bytes -= table->sealed.bytes + table->open.bytes;
    tail_clear(&table->sealed);
    tail_clear(&table->open);
    free(table->unpublished);
    table->unpublished = NULL;
    table->retry_at = 0;
    pthread_cond_broadcast(&table->lake->room);
}

void lake_table_forget(struct lake_table *table)
{
    map_clear(&table->devices);
    table->knows_devices = false;
    table->lake->counter_bytes -= table->counters.bytes;
    counters_forget(&table->counters);
    table->counters.are_too_many = false;
    free(table->roster.slots);
    table->roster = (struct roster){0};
}

/* Whoever keeps rows of the table tells by its schema's address whether they still hold. */
void lake_table_renew(struct lake_table *table)
{
    struct schema *before = table->schema;
    pthread_mutex_lock(&table->lake->lock);
    table->schema = schema_copy(before);
    pthread_mutex_unlock(&table->lake->lock);
    schema_release(before);
    lake_table_forget(table);
    /* The lake's thread tries again, and reports it. */
    revision_publish(table, &(struct error){0});
}

void lake_table_clear(struct lake_table *table)
{
    tail_clear(&table->open);
    for (enum tier tier = 0; tier < TIERS; tier++) {
        file_set_clear(&table->tiers[tier]);
        file_set_clear(&table->retired[tier]);
    }
    schema_release(table->schema);
    schema_release(table->committed_schema);
    recipe_release(table->recipe);
    free(table->described);
    map_clear(&table->devices);
    counters_free(&table->counters);
    free(table->roster.slots);
}

static void remove_from_memory(struct lake_table *table)
{
    abandon_rows(table);
    lake_table_forget(table);
    lake_table_clear(table);
    map_remove(&table->lake->tables, table);
}

struct lake *lake_open(const struct lake_options *options, struct error *err)
{
    struct lake *lake = memory_new(1, sizeof *lake);
    lake->options = *options;
    lake->options.directory = memory_copy_text(options->directory);
    lake->reader.directory = lake->options.directory;
    lake->reader.lender = stall_lender(lake);
    lake->held = UINT64_MAX;
    pthread_mutex_init(&lake->flush_lock, NULL);
    pthread_mutex_init(&lake->hold_lock, NULL);
    pthread_mutex_init(&lake->lock, NULL);
    pthread_cond_init(&lake->work, NULL);
    pthread_cond_init(&lake->room, NULL);
    pthread_cond_init(&lake->upkeep_changed, NULL);
    if (format_check(options, err) == 0 && listing_load(lake, err) == 0 &&
        folder_recover(lake, err) == 0 && mirror_open(lake, &lake->mirror, err) == 0)
        return lake;
    lake_close(lake);
    return NULL;
}

void lake_close(struct lake *lake)
{
    if (!lake)
        return;
    lake_stop(lake);
    mirror_close(lake->mirror);
    for (struct lake_table *table; (table = map_first(&lake->tables));)
        remove_from_memory(table);
    workshop_close(&lake->flushing);
    lake_reader_close(&lake->reader);
    free((char *)lake->options.directory);
    free(lake);
}

const char *lake_directory(const struct lake *lake)
{
    return lake->options.directory;
}

struct lake_status lake_status(struct lake *lake)
{
    pthread_mutex_lock(&lake->lock);
    struct lake_status status = lake->status;
    pthread_mutex_unlock(&lake->lock);
    mirror_add_status(lake->mirror, &status);
    return status;
}

int lake_ship(struct lake *lake, struct error *err)
{
    return mirror_wait(lake->mirror, err);
}

int lake_ship_documents(struct lake *lake, struct error *err)
{
    return mirror_wait_for_inventory(lake->mirror, err);
}

static int drop_table(struct lake_table *table, struct error *err)
{
    struct lake *lake = table->lake;
    struct abandoned abandoned;
    upkeep_bar(table);
    pthread_mutex_lock(&lake->flush_lock);
    mirror_drop(lake->mirror, table);
    int result = folder_abandon(table, &abandoned, err);
    pthread_mutex_lock(&lake->lock);
    if (result == 0)
        remove_from_memory(table);
    else
        abandon_rows(table);
    pthread_mutex_unlock(&lake->lock);
    pthread_mutex_unlock(&lake->flush_lock);
    folder_remove_abandoned(lake->options.fs, &abandoned);
    return result;
}

int lake_drop_unwanted(struct lake *lake, bool (*is_wanted)(void *context, uint64_t stream),
                       void *context, struct error *err)
{
    for (struct lake_table *table = map_first(&lake->tables), *next; table; table = next) {
        next = map_next(table);
        if (!is_wanted(context, table->stream) && drop_table(table, err) < 0)
            return -1;
    }
    return 0;
}

/* The latest readings have a value of each field for as long as a rollup can. */
static bool files_hold(const struct lake_table *table, const char *column)
{
    static const enum tier tiers[] = {TIER_LATEST, TIER_RAW};
    for (const enum tier *tier = tiers; tier < tiers + COUNT_OF(tiers); tier++)
        for (size_t i = table->tiers[*tier].count; i-- > 0;)
            if (lake_file_bounds(table->tiers[*tier].files[i], column))
                return true;
    return false;
}

int lake_check_schema(struct lake *lake, const char *name, const struct schema *schema,
                      struct error *err)
{
    int result = 0;
    pthread_mutex_lock(&lake->lock);
    const struct lake_table *table = map_find(&lake->tables, slice_of(name));
    for (size_t i = 0; table && result == 0 && i < schema->count; i++) {
        const struct column *column = &schema->columns[i];
        int found = schema_find(table->schema, column->name);
        enum column_type stored = found < 0 ? column->type : table->schema->columns[found].type;
        if (stored != column->type && files_hold(table, column->name))
            result =
                error_set(err, ERROR_CONFLICT,
                          "field \"%s\" has values stored as %s, so it cannot become %s: keep "
                          "the type, or give the field a new name and a \"from\"",
                          column->name, column_type_names[stored], column_type_names[column->type]);
    }
    pthread_mutex_unlock(&lake->lock);
    return result;
}

static void merge_schema(struct lake_table *table, const struct schema *wanted)
{
    struct schema *schema = schema_copy(wanted);
    for (size_t i = 0; table->schema && i < table->schema->count; i++) {
        const struct column *column = &table->schema->columns[i];
        if (schema_find(schema, column->name) < 0 && files_hold(table, column->name))
            schema_add(schema, column->name, column->type, column->source);
    }
    schema_release(table->schema);
    table->schema = schema;
}

/* With both locks, unless the table is new. Takes the recipe. */
static void redefine(struct lake_table *table, const struct schema *schema, struct recipe *recipe)
{
    merge_schema(table, schema);
    recipe_release(table->recipe);
    table->recipe = recipe;
    table->stored_end_when_defined = table->stored_end;
    if (table->versions == 0)
        return;
    if (schema->holds_readings && recipe_outdates(recipe, table->schema, table->described))
        table->staleness = MAX(table->staleness, STALE_ROLLUPS);
    table->upkeep_fails = false;
    upkeep_wake(table);
}

static void choose_counters(struct lake_table *table)
{
    table->lake->counter_bytes -= table->counters.bytes;
    counters_free(&table->counters);
    if (table->recipe->counter_count == 0)
        return;
    struct rollup_layout layout;
    rollup_layout_make(&layout, table->schema, table->recipe);
    counters_make(&table->counters, &layout);
    rollup_layout_free(&layout);
}

struct lake_table *lake_table_define(struct lake *lake, const char *name, uint64_t stream,
                                     const struct schema *schema, const struct table_rules *rules,
                                     struct error *err)
{
    struct lake_table *table = map_find(&lake->tables, slice_of(name));
    if (table && table->stream != stream) {
        if (drop_table(table, err) < 0)
            return NULL;
        table = NULL;
    }
    struct recipe *recipe = recipe_new(rules, err);
    if (!recipe)
        return NULL;
    /* A new stream must not wait for another's flush. */
    bool is_new = !table;
    if (!is_new)
        pthread_mutex_lock(&lake->flush_lock);
    pthread_mutex_lock(&lake->lock);
    table = is_new ? lake_table_add(lake, name, stream) : table;
    redefine(table, schema, recipe);
    pthread_mutex_unlock(&lake->lock);
    if (!is_new)
        pthread_mutex_unlock(&lake->flush_lock);
    choose_counters(table);
    return table;
}
