/* The catalogue is the authority on what the lake holds: a file counts from the moment that it is
 * listed here, together with its range of the log. */
#include "base/clock.h"
#include "base/memory.h"
#include "lake/internal.h"

#include <stdio.h>

struct loading {
    struct lake *lake;
    int64_t file_id;
    struct lake_file *file;
};

static int load_resume(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    struct lake *lake = context;
    lake->advanced = (log_position)sqlite3_column_int64(row, 0);
    lake->status.resume = lake->status.high = lake->advanced;
    return 0;
}

static int load_table(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    struct lake *lake = context;
    struct lake_table *table =
        lake_table_add(lake, database_text(row, 0), (uint64_t)sqlite3_column_int64(row, 1));
    table->schema = schema_new(sqlite3_column_int(row, 2));
    table->committed_schema = schema_retain(table->schema);
    snprintf(table->delta_id, sizeof table->delta_id, "%s", database_text(row, 3));
    table->stored_end = (log_position)sqlite3_column_int64(row, 4);
    table->versions = sqlite3_column_int64(row, 5);
    table->unpublished = memory_copy_text(database_text(row, 6));
    table->described = memory_copy_text(database_text(row, 7));
    table->staleness = sqlite3_column_int(row, 8);
    table->horizon = (struct horizon){sqlite3_column_int64(row, 9), sqlite3_column_int64(row, 10)};
    table->has_folder = true;
    lake->status.high = MAX(lake->status.high, table->stored_end);
    return 0;
}

static int refuse_damaged(const char *table, struct error *err)
{
    return error_set(err, ERROR_IO, "the catalogue's listing of the table \"%s\" is damaged",
                     table);
}

static int load_column(void *context, sqlite3_stmt *row, struct error *err)
{
    struct lake *lake = context;
    struct lake_table *table = map_find(&lake->tables, slice_of(database_text(row, 0)));
    const char *source = (const char *)sqlite3_column_text(row, 3);
    for (int type = 0; table && column_type_names[type]; type++) {
        if (strcmp(column_type_names[type], database_text(row, 2)) == 0) {
            schema_add(table->schema, database_text(row, 1), type, source);
            return 0;
        }
    }
    return refuse_damaged(database_text(row, 0), err);
}

static struct scalar read_scalar(sqlite3_stmt *row, int index, enum column_type type)
{
    if (type == COLUMN_FLOAT)
        return (struct scalar){.cell.real = sqlite3_column_double(row, index)};
    if (!column_type_is_text(type))
        return (struct scalar){.cell.integer = sqlite3_column_int64(row, index)};
    const char *text = database_text(row, index);
    return (struct scalar){.text = {text, (size_t)sqlite3_column_bytes(row, index)}};
}

static struct lake_file *add_file(struct file_set *set, sqlite3_stmt *row)
{
    struct lake_file *file = lake_file_new(database_text(row, 2));
    file->rows = sqlite3_column_int64(row, 3);
    file->bytes = sqlite3_column_int64(row, 4);
    file->log_start = (log_position)sqlite3_column_int64(row, 5);
    file->log_end = (log_position)sqlite3_column_int64(row, 6);
    file->written_at = clock_steady();
    file->weight = sqlite3_column_int64(row, 12);
    ARRAY_PUSH(set->files, set->count, set->capacity, file);
    return file;
}

/* Rows come a file at a time, one for each of its columns. */
static int load_file_column(void *context, sqlite3_stmt *row, struct error *err)
{
    struct loading *loading = context;
    struct lake_table *table = map_find(&loading->lake->tables, slice_of(database_text(row, 1)));
    int column = table ? schema_find(table->schema, database_text(row, 7)) : -1;
    int tier = sqlite3_column_int(row, 11);
    if (column < 0 || tier < 0 || tier >= TIERS)
        return refuse_damaged(database_text(row, 1), err);
    if (sqlite3_column_int64(row, 0) != loading->file_id)
        loading->file = add_file(&table->tiers[tier], row);
    loading->file_id = sqlite3_column_int64(row, 0);

    struct bounds bounds = {
        .column = table->schema->columns[column].name,
        .type = table->schema->columns[column].type,
        .count = sqlite3_column_int64(row, 8),
        .known = sqlite3_column_type(row, 9) != SQLITE_NULL,
    };
    bounds.minimum = read_scalar(row, 9, bounds.type);
    bounds.maximum = read_scalar(row, 10, bounds.type);
    struct lake_file *file = loading->file;
    lake_file_add_bounds(file, &bounds);
    if (column == 0) {
        file->oldest = bounds.minimum.cell.integer;
        file->newest = bounds.maximum.cell.integer;
    }
    return 0;
}

int listing_load(struct lake *lake, struct error *err)
{
    static const char tables[] = "SELECT name, stream, holds_readings, delta_id, stored_end,"
                                 " versions, last_commit, recipe, staleness, whole_from,"
                                 " days_from FROM tables";
    static const char columns[] =
        "SELECT table_name, name, type, source FROM columns ORDER BY table_name, ordinal";
    static const char files[] =
        "SELECT id, table_name, name, rows, bytes, log_start, log_end, column_name, count,"
        " minimum, maximum, tier, weight FROM files JOIN bounds ON file = id ORDER BY id";
    struct database *database = lake->options.database;
    if (database_each(database, "SELECT resume_position FROM lake", load_resume, lake, err) < 0 ||
        database_each(database, tables, load_table, lake, err) < 0 ||
        database_each(database, columns, load_column, lake, err) < 0)
        return -1;
    return database_each(database, files, load_file_column, &(struct loading){lake, -1, NULL}, err);
}

static int save_columns(struct database *database, const char *table, const struct schema *schema,
                        struct error *err)
{
    int result =
        database_run(database, err, "DELETE FROM columns WHERE table_name = ?", "t", table);
    for (size_t i = 0; result == 0 && i < schema->count; i++) {
        const struct column *column = &schema->columns[i];
        result = database_run(database, err, "INSERT INTO columns VALUES (?, ?, ?, ?, ?)", "tittt",
                              table, (int64_t)i, column->name, column_type_names[column->type],
                              column->source);
    }
    return result;
}

static int save_bounds(struct database *database, int64_t file, const struct bounds *bounds,
                       struct error *err)
{
    static const char sql[] = "INSERT INTO bounds VALUES (?, ?, ?, ?, ?)";
    const struct scalar *least = &bounds->minimum;
    const struct scalar *most = &bounds->maximum;
    if (!bounds->known)
        return database_run(database, err, sql, "iti--", file, bounds->column, bounds->count);
    if (bounds->type == COLUMN_TEXT)
        return database_run(database, err, sql, "itiss", file, bounds->column, bounds->count,
                            least->text, most->text);
    if (bounds->type == COLUMN_FLOAT)
        return database_run(database, err, sql, "itidd", file, bounds->column, bounds->count,
                            least->cell.real, most->cell.real);
    return database_run(database, err, sql, "itiii", file, bounds->column, bounds->count,
                        least->cell.integer, most->cell.integer);
}

int listing_add_file(struct database *database, const char *table, enum tier tier,
                     const struct lake_file *file, struct error *err)
{
    int result =
        database_run(database, err, "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                     "ttiiiiii", table, file->name, file->rows, file->bytes, file->log_start,
                     file->log_end, (int64_t)tier, file->weight);
    int64_t id = database_last_id(database);
    for (size_t i = 0; result == 0 && i < file->bounds_count; i++)
        result = save_bounds(database, id, &file->bounds[i], err);
    return result;
}

int listing_remove_file(struct database *database, const char *table, const char *name,
                        struct error *err)
{
    return database_run(database, err, "DELETE FROM files WHERE table_name = ? AND name = ?", "tt",
                        table, name);
}

static int save_files(struct database *database, const struct revision *revision, enum tier tier,
                      struct error *err)
{
    const char *table = revision->table->name;
    int result = 0;
    for (size_t i = 0; result == 0 && i < revision->removed[tier].count; i++)
        result = listing_remove_file(database, table, revision->removed[tier].files[i]->name, err);
    for (size_t i = 0; result == 0 && i < revision->added[tier].count; i++)
        result = listing_add_file(database, table, tier, revision->added[tier].files[i], err);
    return result;
}

static int save_commit(struct database *database, const struct listing_commit *commit,
                       struct error *err)
{
    static const char sql[] =
        "INSERT INTO tables VALUES (?1, ?2, ?3, ?4, ?5, ?6, coalesce(?7, ''), ?8, ?9, ?10, ?11)"
        " ON CONFLICT DO UPDATE SET stored_end = ?5, versions = ?6,"
        " last_commit = coalesce(?7, last_commit), recipe = ?8, staleness = ?9, whole_from = ?10,"
        " days_from = ?11";
    const struct lake_table *table = commit->revision->table;
    int result = database_run(database, err, sql, "tiitiittiii", table->name, table->stream,
                              (int64_t)commit->schema->holds_readings, table->delta_id,
                              commit->stored_end, table->versions + (commit->delta_text != NULL),
                              commit->delta_text, commit->described, (int64_t)commit->staleness,
                              commit->horizon.readings, commit->horizon.days);
    if (result == 0 && commit->delta_text && commit->schema != table->committed_schema)
        result = save_columns(database, table->name, commit->schema, err);
    for (enum tier tier = 0; result == 0 && tier < TIERS; tier++)
        result = save_files(database, commit->revision, tier, err);
    return result;
}

struct commits {
    const struct listing_commit *items;
    size_t count;
};

static int save_commits(struct database *database, void *context, struct error *err)
{
    const struct commits *commits = context;
    int result = 0;
    for (size_t i = 0; result == 0 && i < commits->count; i++)
        result = save_commit(database, &commits->items[i], err);
    return result;
}

int listing_commit(struct lake *lake, const struct listing_commit *commits, size_t count,
                   struct error *err)
{
    return database_transact(lake->options.database, save_commits,
                             &(struct commits){commits, count}, err);
}

static int save_resume(struct database *database, void *resume, struct error *err)
{
    return database_run(database, err, "UPDATE lake SET resume_position = ?", "i",
                        *(const log_position *)resume);
}

int listing_set_resume(struct lake *lake, log_position resume, struct error *err)
{
    return database_transact(lake->options.database, save_resume, &resume, err);
}

static int remove_table(struct database *database, void *table, struct error *err)
{
    return database_run(database, err, "DELETE FROM tables WHERE name = ?", "t", (char *)table);
}

int listing_remove(struct lake *lake, const char *table, struct error *err)
{
    return database_transact(lake->options.database, remove_table, (char *)table, err);
}
