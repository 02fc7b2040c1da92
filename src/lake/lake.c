/* Opening the lake, and the set of its tables. */
#include "base/memory.h"
#include "base/report.h"
#include "lake/internal.h"

#include <inttypes.h>

#define FORMAT_FILE "_weir_format"
#define FORMAT_VERSION 1
#define DELETED_PREFIX "_deleted-"

const char *lake_table_directory(const struct lake_table *table, char path[PATH_MAX])
{
    return path_format(path, "%s/%s", table->lake->options.directory, table->name);
}

struct lake_table *lake_table_add(struct lake *lake, const char *name, uint64_t stream)
{
    struct lake_table *table = map_add(&lake->tables, slice_of(name), sizeof *table);
    table->lake = lake;
    table->name = map_key(table).data;
    table->stream = stream;
    delta_make_id(table->delta_id);
    return table;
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

static void remove_from_memory(struct lake_table *table)
{
    struct lake *lake = table->lake;
    abandon_rows(table);
    for (size_t i = 0; i < table->file_count; i++)
        lake_file_release(table->files[i]);
    free(table->files);
    schema_release(table->schema);
    schema_release(table->committed_schema);
    map_clear(&table->devices);
    map_remove(&lake->tables, table);
}

static int check_format(const struct lake_options *options, struct error *err)
{
    const char *path = PATH_JOIN(options->directory, FORMAT_FILE);
    struct buffer text = {0};
    int result = fs_read_file(options->fs, path, 64, &text, err);
    long version = strtol(buffer_text(&text), NULL, 10);
    buffer_free(&text);
    if (result < 0 && err->code == ERROR_NOT_FOUND)
        return fs_make_directory(options->fs, options->directory, err) < 0
                   ? -1
                   : fs_write_file(options->fs, path, SLICE("1\n"), err);
    if (result == 0 && version > FORMAT_VERSION)
        return error_set(err, ERROR_UNSUPPORTED,
                         "%s has lake format %ld, and this Weir knows only %d: run a newer Weir",
                         options->directory, version, FORMAT_VERSION);
    return result;
}

static void remove_deleted(struct fs *fs, const char *directory)
{
    struct error err;
    if (fs_remove_tree(fs, directory, &err) < 0)
        report(REPORT_ERROR, "the files of a deleted stream remain: %s", err.message);
}

static int check_directory(struct lake *lake, const char *name, struct error *err)
{
    const char *directory = PATH_JOIN(lake->options.directory, name);
    if (slice_starts_with(slice_of(name), SLICE(DELETED_PREFIX))) {
        remove_deleted(lake->options.fs, directory);
        return 0;
    }
    /* A Delta log follows the catalogue. If one is ahead, writing on would overwrite its files. */
    const struct lake_table *table = map_find(&lake->tables, slice_of(name));
    int ahead = delta_has_version(lake->options.fs, directory, table ? table->versions : 0, err);
    if (ahead <= 0)
        return ahead;
    return error_set(err, ERROR_CONFLICT,
                     "%s holds more than the catalogue lists: restore the catalog.db that "
                     "belongs with it, or move the directory away",
                     directory);
}

static int check_directories(struct lake *lake, struct error *err)
{
    struct fs_names names;
    int result = fs_list(lake->options.fs, lake->options.directory, &names, err);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = check_directory(lake, names.names[i], err);
    fs_names_free(&names);
    return result;
}

struct lake *lake_open(const struct lake_options *options, struct error *err)
{
    struct lake *lake = memory_new(1, sizeof *lake);
    lake->options = *options;
    lake->options.directory = memory_copy_text(options->directory);
    pthread_mutex_init(&lake->flush_lock, NULL);
    pthread_mutex_init(&lake->lock, NULL);
    pthread_cond_init(&lake->work, NULL);
    pthread_cond_init(&lake->room, NULL);
    if (check_format(options, err) == 0 && listing_load(lake, err) == 0 &&
        check_directories(lake, err) == 0)
        return lake;
    lake_close(lake);
    return NULL;
}

void lake_close(struct lake *lake)
{
    if (!lake)
        return;
    lake_stop(lake);
    for (struct lake_table *table; (table = map_first(&lake->tables));)
        remove_from_memory(table);
    parquet_writer_close(lake->writer);
    duck_close(&lake->reader);
    free((char *)lake->options.directory);
    free(lake);
}

struct lake_status lake_status(struct lake *lake)
{
    pthread_mutex_lock(&lake->lock);
    struct lake_status status = lake->status;
    pthread_mutex_unlock(&lake->lock);
    return status;
}

/* Its directory is moved aside first, so that its name is free even if its files cannot be removed.
 * Until the listing has gone too, the next start finishes the job. */
static int drop_table(struct lake_table *table, struct error *err)
{
    struct lake *lake = table->lake;
    char directory[PATH_MAX];
    const char *aside = PATH_FORMAT("%s/" DELETED_PREFIX "%" PRIu64 "-%s", lake->options.directory,
                                    table->stream, table->name);
    pthread_mutex_lock(&lake->flush_lock);
    bool gone =
        (fs_rename(lake->options.fs, lake_table_directory(table, directory), aside, err) == 0 ||
         err->code == ERROR_NOT_FOUND) &&
        listing_remove(lake, table->name, err) == 0;
    pthread_mutex_lock(&lake->lock);
    (gone ? remove_from_memory : abandon_rows)(table);
    pthread_mutex_unlock(&lake->lock);
    pthread_mutex_unlock(&lake->flush_lock);
    remove_deleted(lake->options.fs, aside);
    return gone ? 0 : -1;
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

static bool files_hold(const struct lake_table *table, const char *column)
{
    for (size_t i = table->file_count; i-- > 0;)
        if (lake_file_bounds(table->files[i], column))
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

struct lake_table *lake_table_define(struct lake *lake, const char *name, uint64_t stream,
                                     const struct schema *schema, struct error *err)
{
    struct lake_table *table = map_find(&lake->tables, slice_of(name));
    if (table && table->stream != stream) {
        if (drop_table(table, err) < 0)
            return NULL;
        table = NULL;
    }
    pthread_mutex_lock(&lake->lock);
    if (!table)
        table = lake_table_add(lake, name, stream);
    merge_schema(table, schema);
    table->stored_end_when_defined = table->stored_end;
    pthread_mutex_unlock(&lake->lock);
    return table;
}
