#include "lake/part.h"

#include "base/map.h"
#include "base/memory.h"
#include "lake/mirror/cache.h"
#include "lake/rollup/recipe.h"

#define BOUND_TEXT_MAX 256

int scalar_compare(enum column_type type, const struct scalar *a, const struct scalar *b)
{
    if (column_type_is_text(type))
        return slice_compare(a->text, b->text);
    if (type == COLUMN_FLOAT)
        return COMPARE(a->cell.real, b->cell.real);
    return COMPARE(a->cell.integer, b->cell.integer);
}

struct lake_file *lake_file_new(const char *name)
{
    struct lake_file *file = memory_new(1, sizeof *file);
    file->references = 1;
    file->name = memory_copy_text(name);
    return file;
}

struct lake_file *lake_file_retain(struct lake_file *file)
{
    references_add(&file->references);
    return file;
}

void lake_file_drop_bounds(struct lake_file *file, size_t kept)
{
    for (size_t i = kept; i < file->bounds_count; i++) {
        free(file->bounds[i].column);
        free((char *)file->bounds[i].minimum.text.data);
        free((char *)file->bounds[i].maximum.text.data);
    }
    file->bounds_count = file->bounds_capacity = MIN(file->bounds_count, kept);
    file->bounds = memory_resize(file->bounds, file->bounds_count, sizeof *file->bounds);
}

void lake_file_release(struct lake_file *file)
{
    if (!file || !references_drop(&file->references))
        return;
    cache_entry_abandon(file->entry);
    lake_file_drop_bounds(file, 0);
    free(file->bounds);
    free(file->name);
    free(file);
}

void lake_file_add_bounds(struct lake_file *file, const struct bounds *bounds)
{
    struct bounds copy = *bounds;
    bool has_text = bounds->known && bounds->type == COLUMN_TEXT;
    copy.column = memory_copy_text(bounds->column);
    copy.minimum.text.data = has_text ? slice_copy(bounds->minimum.text) : NULL;
    copy.maximum.text.data = has_text ? slice_copy(bounds->maximum.text) : NULL;
    ARRAY_PUSH(file->bounds, file->bounds_count, file->bounds_capacity, copy);
}

const struct bounds *lake_file_bounds(const struct lake_file *file, const char *column)
{
    for (size_t i = 0; i < file->bounds_count; i++)
        if (strcmp(file->bounds[i].column, column) == 0)
            return &file->bounds[i];
    return NULL;
}

bool lake_file_may_hold_device(const struct lake_file *file, struct slice device)
{
    const struct bounds *bounds = lake_file_bounds(file, "device");
    return !bounds || !bounds->known ||
           (slice_compare(bounds->minimum.text, device) <= 0 &&
            slice_compare(bounds->maximum.text, device) >= 0);
}

int lake_file_compare_oldest(const void *first, const void *second)
{
    return COMPARE((*(struct lake_file *const *)first)->oldest,
                   (*(struct lake_file *const *)second)->oldest);
}

static void widen(struct bounds *bounds, const struct batch *batch, size_t column)
{
    if (!batch_has_column(batch, column))
        return;
    /* Locals, which the compiler can keep in registers. */
    const enum column_type type = bounds->type;
    struct scalar minimum = bounds->minimum;
    struct scalar maximum = bounds->maximum;
    int64_t count = bounds->count;
    for (size_t row = 0; row < batch->rows; row++) {
        if (!batch->columns[column].present[row])
            continue;
        struct scalar value = {.cell = batch_cell(batch, column, row)};
        if (column_type_is_text(type))
            value.text = batch_text(batch, column, row);
        if (count++ == 0)
            minimum = maximum = value;
        else if (scalar_compare(type, &value, &maximum) > 0)
            maximum = value;
        else if (scalar_compare(type, &value, &minimum) < 0)
            minimum = value;
    }
    bounds->minimum = minimum;
    bounds->maximum = maximum;
    bounds->count = count;
}

void lake_file_measure(struct lake_file *file, const struct schema *schema,
                       const struct batch *const *batches, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        file->rows += (int64_t)batches[i]->rows;
        file->weight += (int64_t)batch_weight(batches[i]);
    }
    for (size_t column = 0; column < schema->count; column++) {
        struct bounds bounds = {.column = schema->columns[column].name,
                                .type = schema->columns[column].type};
        for (size_t i = 0; i < count; i++)
            widen(&bounds, batches[i], column);
        bounds.known = bounds.type != COLUMN_JSON && bounds.minimum.text.length <= BOUND_TEXT_MAX &&
                       bounds.maximum.text.length <= BOUND_TEXT_MAX;
        if (bounds.count > 0)
            lake_file_add_bounds(file, &bounds);
    }
    file->oldest = file->bounds[0].minimum.cell.integer;
    file->newest = file->bounds[0].maximum.cell.integer;
}

void file_set_add(struct file_set *set, struct lake_file *file)
{
    ARRAY_PUSH(set->files, set->count, set->capacity, lake_file_retain(file));
}

void file_set_add_all(struct file_set *set, const struct file_set *more)
{
    for (size_t i = 0; i < more->count; i++)
        file_set_add(set, more->files[i]);
}

void file_set_remove_all(struct file_set *set, const struct file_set *unwanted)
{
    if (unwanted->count == 0)
        return;
    struct map names = {0};
    for (size_t i = 0; i < unwanted->count; i++)
        map_add(&names, slice_of(unwanted->files[i]->name), 1);
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (map_find(&names, slice_of(set->files[i]->name)))
            lake_file_release(set->files[i]);
        else
            set->files[kept++] = set->files[i];
    }
    set->count = kept;
    map_clear(&names);
}

void file_set_clear(struct file_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        lake_file_release(set->files[i]);
    free(set->files);
    *set = (struct file_set){0};
}

struct lake_chunk *lake_chunk_new(void)
{
    struct lake_chunk *chunk = memory_new(1, sizeof *chunk);
    chunk->references = 1;
    chunk->oldest = INT64_MAX;
    chunk->newest = INT64_MIN;
    return chunk;
}

struct lake_chunk *lake_chunk_retain(struct lake_chunk *chunk)
{
    references_add(&chunk->references);
    return chunk;
}

void lake_chunk_release(struct lake_chunk *chunk)
{
    if (!references_drop(&chunk->references))
        return;
    batch_free(&chunk->batch);
    batch_free(&chunk->rises);
    batch_free(&chunk->repairs);
    free(chunk);
}

void lake_chunk_append(struct lake_chunk *chunk, const struct batch *batch)
{
    for (size_t row = 0; row < batch->rows; row++) {
        int64_t time = batch_cell(batch, 0, row).integer;
        chunk->oldest = MIN(chunk->oldest, time);
        chunk->newest = MAX(chunk->newest, time);
    }
    batch_append(&chunk->batch, batch);
}

size_t lake_chunk_memory(const struct lake_chunk *chunk)
{
    return batch_memory(&chunk->batch) + batch_memory(&chunk->rises) +
           batch_memory(&chunk->repairs);
}

void lake_snapshot_free(struct lake_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->file_count; i++)
        lake_file_release(snapshot->files[i]);
    for (size_t i = 0; i < snapshot->chunk_count; i++)
        lake_chunk_release(snapshot->chunks[i]);
    free(snapshot->files);
    free(snapshot->chunks);
    free(snapshot->name);
    free(snapshot->folder);
    recipe_release(snapshot->recipe);
    schema_release(snapshot->schema);
    *snapshot = (struct lake_snapshot){0};
}

uint64_t lake_snapshot_rows(const struct lake_snapshot *snapshot)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < snapshot->file_count; i++)
        rows += (uint64_t)snapshot->files[i]->rows;
    for (size_t i = 0; i < snapshot->chunk_count; i++)
        rows += snapshot->chunks[i]->batch.rows;
    return rows;
}
