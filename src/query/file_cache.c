#include "query/file_cache.h"

#include "base/memory.h"

#include <xxhash.h>

#define FILES_MAX 1024

static void drop_oldest(struct file_cache *cache)
{
    struct batch *rows = map_first(&cache->files);
    cache->weight -= batch_memory(rows);
    batch_free(rows);
    map_remove(&cache->files, rows);
}

void file_cache_free(struct file_cache *cache)
{
    while (map_count(&cache->files) > 0)
        drop_oldest(cache);
}

/* The same file is other rows once its table has other columns. */
static char *key_for(const struct lake_snapshot *source, const struct lake_file *file)
{
    unsigned long long columns = 0;
    for (size_t i = 0; i < source->schema->count; i++) {
        const struct column *column = &source->schema->columns[i];
        columns = XXH3_64bits_withSeed(column->name, strlen(column->name), columns + column->type);
    }
    return memory_printf("%s/%s %llx", source->folder, file->name, columns);
}

static void keep_rows(void *batch, const struct batch *rows)
{
    batch_append(batch, rows);
}

static int decode(struct lake_reader *reader, const struct lake_snapshot *source, size_t index,
                  struct batch *rows, struct error *err)
{
    struct lake_snapshot one = *source;
    one.files += index;
    one.file_count = 1;
    batch_reserve(rows, (size_t)one.files[0]->rows);
    if (lake_read_back(reader, &one, &(struct readback){.visit = keep_rows, .context = rows},
                       err) == 0)
        return 0;
    batch_free(rows);
    return -1;
}

const struct batch *file_cache_get(struct file_cache *cache, struct lake_reader *reader,
                                   const struct lake_snapshot *source, size_t index,
                                   struct error *err)
{
    char *key = key_for(source, source->files[index]);
    struct batch *kept = map_find(&cache->files, slice_of(key));
    struct batch rows = kept ? *kept : (struct batch){0};
    int result = kept ? 0 : decode(reader, source, index, &rows, err);
    if (kept)
        map_remove(&cache->files, kept);
    else
        cache->weight += batch_memory(&rows);
    while (map_count(&cache->files) > 0 &&
           (cache->weight > FILE_CACHE_WEIGHT || map_count(&cache->files) >= FILES_MAX))
        drop_oldest(cache);
    kept = result < 0 ? NULL : map_add(&cache->files, slice_of(key), sizeof rows);
    if (kept)
        *kept = rows;
    free(key);
    return kept;
}
