#include "lake/checkpoint_file.h"

#include "base/memory.h"
#include "lake/duck.h"

#define DRAFT DELTA_LOG_DIRECTORY "/_checkpoint.tmp"
#define MEMORY_BYTES (512 * MIB)
/* A wide table's statistics take many kilobytes a file, and DuckDB holds a whole row group. */
#define GROUP_ROWS 512

/* The protocol's columns. Older readers want `txn` and `remove`, though no row has either. */
static const char from_actions[] =
    "SELECT unnest(from_json(action, '{"
    "\"txn\": {\"appId\": \"VARCHAR\", \"version\": \"BIGINT\", \"lastUpdated\": \"BIGINT\"},"
    "\"add\": {\"path\": \"VARCHAR\", \"partitionValues\": \"MAP(VARCHAR, VARCHAR)\", \"size\": "
    "\"BIGINT\","
    " \"modificationTime\": \"BIGINT\", \"dataChange\": \"BOOLEAN\", \"stats\": \"VARCHAR\","
    " \"tags\": \"MAP(VARCHAR, VARCHAR)\"},"
    "\"remove\": {\"path\": \"VARCHAR\", \"deletionTimestamp\": \"BIGINT\", \"dataChange\": "
    "\"BOOLEAN\"},"
    "\"metaData\": {\"id\": \"VARCHAR\", \"name\": \"VARCHAR\","
    " \"format\": {\"provider\": \"VARCHAR\", \"options\": \"MAP(VARCHAR, VARCHAR)\"},"
    " \"schemaString\": \"VARCHAR\", \"partitionColumns\": [\"VARCHAR\"],"
    " \"configuration\": \"MAP(VARCHAR, VARCHAR)\"},"
    "\"protocol\": {\"minReaderVersion\": \"INTEGER\", \"minWriterVersion\": \"INTEGER\"}"
    "}')) FROM weir_actions()";

struct actions {
    const struct delta_commit *whole;
    size_t next;
};

static void bind_actions(duckdb_bind_info info)
{
    duck_bind_column(info, "action", COLUMN_TEXT);
}

static void scan_actions(duckdb_function_info info, duckdb_data_chunk output)
{
    struct actions *actions = duckdb_function_get_extra_info(info);
    size_t count = MIN(GROUP_ROWS, delta_state_size(actions->whole) - actions->next);
    for (size_t row = 0; row < count; row++) {
        char *text = delta_state_action(actions->whole, actions->next++);
        duckdb_vector_assign_string_element(duckdb_data_chunk_get_vector(output, 0), row, text);
        free(text);
    }
    duckdb_data_chunk_set_size(output, count);
}

/* DuckDB writes past the file-system seam, but it is here that the file is made durable. */
static int copy_to(struct duck *duck, const char *select, struct fs *fs, const char *directory,
                   int64_t version, struct error *err)
{
    char path[PATH_MAX];
    const char *draft = PATH_JOIN(directory, DRAFT);
    struct buffer sql = {0};
    buffer_printf(&sql, "COPY (%s) TO ", select);
    buffer_append_quoted(&sql, slice_of(draft), '\'');
    buffer_printf(&sql,
                  " (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false, ROW_GROUP_SIZE %d)",
                  GROUP_ROWS);
    struct file file = {0};
    bool failed =
        duck_execute(duck->connection, buffer_text(&sql), err) < 0 ||
        file_open(&file, fs, draft, FS_UPDATE, err) < 0 ||
        file_publish(&file, delta_path(directory, DELTA_CHECKPOINT, version, path), err) < 0;
    file_close(&file);
    buffer_free(&sql);
    if (failed)
        fs_remove(fs, draft, &(struct error){0});
    return failed ? -1 : 0;
}

int checkpoint_file_write(struct fs *fs, const char *directory, const struct delta_commit *whole,
                          struct error *err)
{
    char path[PATH_MAX];
    int exists = fs_exists(fs, delta_path(directory, DELTA_CHECKPOINT, whole->version, path), err);
    if (exists != 0)
        return exists < 0 ? -1 : delta_sync(fs, directory, err);
    struct duck duck;
    if (duck_open(&duck, (struct duck_options){1, MEMORY_BYTES}, err) < 0)
        return -1;
    struct actions actions = {whole, 0};
    struct duck_function function = {
        .name = "weir_actions", .bind = bind_actions, .scan = scan_actions, .context = &actions};
    int result = duck_register(&duck, &function, err) < 0
                     ? -1
                     : copy_to(&duck, from_actions, fs, directory, whole->version, err);
    duck_close(&duck);
    return result;
}

/* Of the view `stored`. Returns 1 or 0, or -1. */
static int has_statistics(struct duck *duck, struct error *err)
{
    duckdb_result rows;
    if (duck_query(duck->connection, "SELECT 1 FROM stored WHERE add.stats IS NOT NULL LIMIT 1",
                   &rows, err) < 0)
        return -1;
    bool has_any = duckdb_row_count(&rows) > 0;
    duckdb_destroy_result(&rows);
    return has_any;
}

int checkpoint_file_strip(struct fs *fs, const char *directory, int64_t version, struct error *err)
{
    static const char stripped[] = "SELECT * REPLACE (CASE WHEN add IS NOT NULL THEN"
                                   " struct_update(add, stats := NULL::VARCHAR) END AS add)"
                                   " FROM stored";
    struct duck duck;
    if (duck_open(&duck, (struct duck_options){1, MEMORY_BYTES}, err) < 0)
        return -1;
    char path[PATH_MAX];
    struct buffer view = {0};
    /* DuckDB takes a path for a pattern. */
    buffer_append_text(&view, "CREATE VIEW stored AS FROM read_parquet(regexp_replace(");
    buffer_append_quoted(&view, slice_of(delta_path(directory, DELTA_CHECKPOINT, version, path)),
                         '\'');
    buffer_append_text(&view, ", '[*?[]', '[\\0]', 'g'), hive_partitioning = false)");
    int result = duck_execute(duck.connection, buffer_text(&view), err) < 0
                     ? -1
                     : has_statistics(&duck, err);
    if (result > 0)
        result = copy_to(&duck, stripped, fs, directory, version, err);
    buffer_free(&view);
    duck_close(&duck);
    return result;
}

int checkpoint_file_remove_draft(struct fs *fs, const char *directory, struct error *err)
{
    return fs_remove(fs, PATH_JOIN(directory, DRAFT), err);
}
