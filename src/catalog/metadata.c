#include "catalog/metadata.h"

#include "base/buffer.h"
#include "catalog/keys.h"

#include <inttypes.h>
#include <stdlib.h>

struct setting {
    const struct document *stream;
    const char *device;
    const char *json; /* NULL to remove it */
};

struct visitor {
    metadata_visit *visit;
    void *context;
};

/* A query takes no parameters, and in hexadecimal any bytes stay text. */
static void append_literal(struct buffer *sql, struct slice text)
{
    buffer_append_text(sql, "CAST(x'");
    for (size_t i = 0; i < text.length; i++)
        buffer_printf(sql, "%02x", (uint8_t)text.data[i]);
    buffer_append_text(sql, "' AS TEXT)");
}

/* Of the rows that meet the condition, which it frees; or -1. */
static int64_t count_where(struct database *database, struct buffer *condition, struct error *err)
{
    struct buffer sql = {0};
    int64_t count = 0;
    buffer_printf(&sql, "SELECT count(*) FROM devices WHERE %s", buffer_text(condition));
    int result = database_each(database, buffer_text(&sql), database_read_integer, &count, err);
    buffer_free(&sql);
    buffer_free(condition);
    return result < 0 ? -1 : count;
}

static int64_t count_device(struct database *database, const struct document *stream,
                            struct slice device, struct error *err)
{
    struct buffer condition = {0};
    buffer_printf(&condition, "stream = %" PRIu64 " AND name = ", stream->id);
    append_literal(&condition, device);
    return count_where(database, &condition, err);
}

/* Returns 1 if the device is new. Calls at the same moment can each take the last place. */
static int check_room(struct database *database, const struct setting *setting, struct error *err)
{
    if (strlen(setting->json) > METADATA_BYTES_MAX)
        return error_set(err, ERROR_TOO_LARGE, "a device's metadata is at most %d bytes of JSON",
                         METADATA_BYTES_MAX);
    int64_t count = count_device(database, setting->stream, slice_of(setting->device), err);
    if (count != 0)
        return count < 0 ? -1 : 0;
    struct buffer condition = {0};
    buffer_printf(&condition, "stream IN (SELECT id FROM documents WHERE owner = %" PRIu64 ")",
                  setting->stream->owner);
    count = count_where(database, &condition, err);
    if (count >= METADATA_DEVICES_MAX)
        return error_set(err, ERROR_TOO_LARGE,
                         "a party has metadata for at most %d devices: remove some, by setting {}",
                         METADATA_DEVICES_MAX);
    return count < 0 ? -1 : 1;
}

static int write_row(struct database *database, void *context, struct error *err)
{
    const struct setting *setting = context;
    if (!setting->json)
        return database_run(database, err, "DELETE FROM devices WHERE stream = ? AND name = ?",
                            "it", setting->stream->id, setting->device);
    return database_run(database, err, "INSERT OR REPLACE INTO devices VALUES (?, ?, ?)", "itt",
                        setting->stream->id, setting->device, setting->json);
}

int metadata_set(struct catalog *catalog, const struct document *stream, const char *device,
                 const json_t *metadata, struct error *err)
{
    struct database *database = catalog_database(catalog);
    char *json = json_object_size(metadata) > 0 ? keys_to_text(metadata) : NULL;
    struct setting setting = {stream, device, json};
    int result = json ? check_room(database, &setting, err) : 0;
    if (result >= 0 && database_transact(database, write_row, &setting, err) < 0)
        result = -1;
    catalog_count_change(catalog);
    free(json);
    return result;
}

int metadata_erase(struct catalog *catalog, const struct document *stream, struct slice device,
                   bool is_rehearsal, uint64_t *count, struct error *err)
{
    int64_t found = count_device(catalog_database(catalog), stream, device, err);
    if (found <= 0)
        return (int)found;
    char *name = slice_copy(device);
    int result = is_rehearsal ? 0 : metadata_set(catalog, stream, name, NULL, err);
    free(name);
    *count += result == 0;
    return result;
}

static int visit_row(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    const struct visitor *visitor = context;
    visitor->visit(visitor->context, slice_of(database_text(row, 0)),
                   slice_of(database_text(row, 1)));
    return 0;
}

int metadata_each(struct catalog *catalog, const struct document *stream, struct slice first,
                  size_t limit, metadata_visit *visit, void *context, struct error *err)
{
    struct buffer sql = {0};
    buffer_printf(
        &sql,
        "SELECT name, metadata FROM devices WHERE stream = %" PRIu64 " AND name >= ", stream->id);
    append_literal(&sql, first);
    buffer_printf(&sql, " ORDER BY name LIMIT %zu", limit);
    int result = database_each(catalog_database(catalog), buffer_text(&sql), visit_row,
                               &(struct visitor){visit, context}, err);
    buffer_free(&sql);
    return result;
}
