#include "lake/mirror/rebuild.h"

#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "catalog/inventory.h"
#include "catalog/keys.h"
#include "lake/mirror/layout.h"
#include "lake/mirror/manifest.h"

#define FETCHES_AT_ONCE 8

struct rebuilding {
    const struct lake_options *options;
    bool is_per_stream;
    struct table_address *tables;
    size_t count, capacity;
};

/* One table's. */
struct salvage {
    const struct lake_options *options;
    const struct table_address *address;
    struct database *database;
    struct store *store;
    char folder[PATH_MAX]; /* on the disk */
    int64_t versions;
    char **keys; /* of the Delta log's files */
    size_t count, capacity;
};

static int note_table(void *context, const char *key, uint64_t bytes, struct error *err)
{
    (void)bytes;
    (void)err;
    struct rebuilding *rebuilding = context;
    struct table_address address;
    const char *part = layout_read_label(key, &address);
    if (part && strcmp(part, LAYOUT_HEAD) == 0)
        ARRAY_PUSH(rebuilding->tables, rebuilding->count, rebuilding->capacity, address);
    return 0;
}

static int note_log_part(void *context, const char *key, uint64_t bytes, struct error *err)
{
    (void)bytes;
    struct salvage *salvage = context;
    int64_t version = -1;
    const char *name = key + strlen(salvage->address->table) + strlen("/" DELTA_LOG_DIRECTORY "/");
    if (layout_read_log_name(name, &version) == LOG_PART_FOREIGN)
        return 0;
    if (version >= salvage->versions)
        return error_set(err, ERROR_CONFLICT,
                         "%s was written by another program, or by a hub that is still running",
                         key);
    ARRAY_PUSH(salvage->keys, salvage->count, salvage->capacity, memory_copy_text(key));
    return 0;
}

static int fetch_log_part(void *context, size_t index, struct error *err)
{
    const struct salvage *salvage = context;
    const char *key = salvage->keys[index];
    struct buffer content = {0};
    int result =
        store_get(salvage->store, key, MANIFEST_BYTES_MAX, &content, err) < 0
            ? -1
            : fs_write_file(salvage->options->fs, PATH_JOIN(salvage->options->directory, key),
                            buffer_slice(&content), err);
    buffer_free(&content);
    return result;
}

static int fetch_log(struct salvage *salvage, struct error *err)
{
    const struct lake_options *options = salvage->options;
    const struct table_address *address = salvage->address;
    path_format(salvage->folder, "%s/%s", options->directory, address->table);
    if (delta_make_directories(options->fs, salvage->folder, err) < 0 ||
        (*address->rollups &&
         fs_make_directory(options->fs, PATH_JOIN(options->directory, address->rollups), err) <
             0) ||
        store_list(salvage->store, PATH_FORMAT("%s/" DELTA_LOG_DIRECTORY "/", address->table),
                   note_log_part, salvage, err) < 0)
        return -1;
    return thread_share_out(salvage->count, FETCHES_AT_ONCE, fetch_log_part, salvage, err);
}

#define COMMIT_PATH(salvage, version) \
    delta_path((salvage)->folder, DELTA_COMMIT, version, (char[PATH_MAX]){0})

typedef int line_work(struct salvage *salvage, const json_t *line, struct error *err);

/* One that the Delta log has is left alone, for an erasure may have scrubbed it since. */
static int write_commit(struct salvage *salvage, const json_t *line, struct error *err)
{
    const char *commit = keys_get_text(line, "commit");
    const char *path = COMMIT_PATH(salvage, json_integer_value(keys_get(line, "version")));
    int exists = commit ? fs_exists(salvage->options->fs, path, err) : 1;
    return exists ? MIN(exists, 0)
                  : fs_write_file(salvage->options->fs, path, slice_of(commit), err);
}

static int list_file(struct salvage *salvage, const json_t *line, struct error *err)
{
    return keys_get(line, "commit")
               ? 0
               : manifest_restore_file(salvage->database, salvage->address->table, line, err);
}

static int each_line(struct salvage *salvage, struct slice text, line_work *work, struct error *err)
{
    int result = 0;
    for (struct slice line; result == 0 && slice_split(&text, '\n', &line) && line.length > 0;) {
        json_t *value = manifest_parse_line(line, err);
        result = value ? work(salvage, value, err) : -1;
        json_decref(value);
    }
    return result;
}

static int list_base(struct salvage *salvage, const char *name, struct error *err)
{
    struct buffer text = {0};
    int result = store_get(salvage->options->store, LAYOUT_PART(salvage->address, name),
                           MANIFEST_BYTES_MAX, &text, err) < 0
                     ? -1
                     : each_line(salvage, buffer_slice(&text), list_file, err);
    buffer_free(&text);
    return result;
}

static int list_row(struct salvage *salvage, json_t *row, struct error *err)
{
    /* Its folders are those of its address, whatever the row says. */
    json_object_set_new(row, "table", json_string(salvage->address->table));
    struct buffer last = {0};
    int result = fs_read_file(salvage->options->fs, COMMIT_PATH(salvage, salvage->versions - 1),
                              MANIFEST_BYTES_MAX, &last, err) < 0
                     ? -1
                     : manifest_restore_row(salvage->database, row, buffer_text(&last), err);
    buffer_free(&last);
    return result;
}

static int restore_from_head(struct salvage *salvage, struct slice head, struct error *err)
{
    struct slice first = {0};
    slice_split(&head, '\n', &first);
    json_t *row = manifest_parse_line(first, err);
    const char *base = keys_get_text(row, "base");
    salvage->versions = json_integer_value(keys_get(row, "versions"));
    bool done = row && fetch_log(salvage, err) == 0 &&
                each_line(salvage, head, write_commit, err) == 0 &&
                list_row(salvage, row, err) == 0 && (!base || list_base(salvage, base, err) == 0) &&
                each_line(salvage, head, list_file, err) == 0;
    json_decref(row);
    return done ? 0 : -1;
}

static int restore_table(const struct rebuilding *rebuilding, const struct table_address *address,
                         struct database *database, struct error *err)
{
    struct store *home = rebuilding->options->store;
    struct salvage salvage = {
        rebuilding->options, address, database,
        .store = rebuilding->is_per_stream ? store_open_sibling(home, address->stream_name) : home};
    struct buffer head = {0};
    int result =
        store_get(home, LAYOUT_PART(address, LAYOUT_HEAD), MANIFEST_BYTES_MAX, &head, err) < 0
            ? -1
            : restore_from_head(&salvage, buffer_slice(&head), err);
    buffer_free(&head);
    for (size_t i = 0; i < salvage.count; i++)
        free(salvage.keys[i]);
    free(salvage.keys);
    if (salvage.store != home)
        store_close(salvage.store);
    return result < 0 ? error_prefix(err, "the table \"%s\"", address->table) : 0;
}

/* Without its stream a table would be taken for one that has been dropped. */
static int restore_inventory(const struct rebuilding *rebuilding, struct database *database,
                             struct error *err)
{
    struct buffer text = {0};
    int result =
        store_get(rebuilding->options->store, LAYOUT_INVENTORY, INVENTORY_BYTES_MAX, &text, err);
    if (result == 0)
        result = inventory_restore(database, buffer_slice(&text), err);
    else if (err->code == ERROR_NOT_FOUND && rebuilding->count == 0)
        result = 0;
    buffer_free(&text);
    return result < 0 ? error_prefix(err, LAYOUT_INVENTORY) : 0;
}

static int restore_all(struct database *database, void *context, struct error *err)
{
    const struct rebuilding *rebuilding = context;
    if (restore_inventory(rebuilding, database, err) < 0)
        return -1;
    for (size_t i = 0; i < rebuilding->count; i++)
        if (restore_table(rebuilding, &rebuilding->tables[i], database, err) < 0)
            return -1;
    /* The new log begins after every position that a row has. */
    return database_run(
        database, err,
        "UPDATE lake SET resume_position = (SELECT coalesce(max(stored_end), 0) FROM tables)", "");
}

int rebuild_catalogue(const struct lake_options *options, bool is_per_stream, struct error *err)
{
    report(REPORT_INFO, "taking over the lake in %s", store_url(options->store));
    struct rebuilding rebuilding = {.options = options, .is_per_stream = is_per_stream};
    int result = store_list(options->store, LAYOUT_TABLES, note_table, &rebuilding, err) < 0
                     ? -1
                     : database_transact(options->database, restore_all, &rebuilding, err);
    free(rebuilding.tables);
    if (result < 0)
        return error_prefix(err, "cannot rebuild the catalogue");
    report(REPORT_INFO,
           "rebuilt the catalogue, with %zu table%s. Credentials, contracts, consents, links and "
           "webhooks are not kept in a store, and must be made again",
           rebuilding.count, rebuilding.count == 1 ? "" : "s");
    return 0;
}
