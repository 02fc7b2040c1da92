#include "lake/mirror/manifest.h"

#include "base/memory.h"
#include "catalog/keys.h"
#include "lake/internal.h"
#include "lake/mirror/cache.h"

static json_t *describe_columns(const struct schema *schema)
{
    json_t *columns = json_array();
    for (const struct column *each = schema->columns; each < schema->columns + schema->count;
         each++)
        json_array_append_new(
            columns, json_pack("[sss?]", each->name, column_type_names[each->type], each->source));
    return columns;
}

struct manifest *manifest_of(const struct lake_table *table)
{
    struct manifest *manifest = memory_new(1, sizeof *manifest);
    const struct schema *schema = table->committed_schema;
    manifest->row =
        json_pack("{sssIsbsssIsIsssisIsIso}", "table", table->name, "stream",
                  (json_int_t)table->stream, "holds_readings", schema->holds_readings, "delta_id",
                  table->delta_id, "stored_end", (json_int_t)table->stored_end, "versions",
                  (json_int_t)table->versions, "recipe", table->described, "staleness",
                  table->staleness, "whole_from", (json_int_t)table->horizon.readings, "days_from",
                  (json_int_t)table->horizon.days, "columns", describe_columns(schema));
    manifest->versions = table->versions;
    for (enum tier tier = 0; tier < TIERS; tier++)
        file_set_add_all(&manifest->tiers[tier], &table->tiers[tier]);
    return manifest;
}

void manifest_free(struct manifest *manifest)
{
    if (!manifest)
        return;
    json_decref(manifest->row);
    for (enum tier tier = 0; tier < TIERS; tier++)
        file_set_clear(&manifest->tiers[tier]);
    free(manifest);
}

void manifest_succeed(struct manifest **manifest, struct manifest *next, struct file_set *passing)
{
    struct file_set unshipped = {0};
    const struct file_set *before = *manifest ? &(*manifest)->tiers[TIER_RAW] : &unshipped;
    for (size_t i = 0; i < before->count; i++)
        if (!cache_is_stored(before->files[i]))
            file_set_add(&unshipped, before->files[i]);
    if (unshipped.count > 0)
        file_set_remove_all(&unshipped, &next->tiers[TIER_RAW]);
    file_set_add_all(passing, &unshipped);
    file_set_clear(&unshipped);
    manifest_free(*manifest);
    *manifest = next;
}

size_t manifest_count_files(const struct manifest *manifest)
{
    size_t count = 0;
    for (enum tier tier = 0; tier < TIERS; tier++)
        count += manifest->tiers[tier].count;
    return count;
}

void manifest_name_files(const struct manifest *manifest, struct map *names)
{
    for (enum tier tier = 0; tier < TIERS; tier++)
        for (size_t i = 0; i < manifest->tiers[tier].count; i++)
            map_add(names, slice_of(manifest->tiers[tier].files[i]->name), 1);
}

/* Takes the value. */
static void write_line(json_t *value, struct buffer *text)
{
    char *line = json_dumps(value, JSON_COMPACT);
    buffer_printf(text, "%s\n", line);
    free(line);
    json_decref(value);
}

void manifest_write_row(const struct manifest *manifest, const char *base, struct buffer *text)
{
    json_t *row = json_copy(manifest->row);
    if (base)
        json_object_set_new(row, "base", json_string(base));
    write_line(row, text);
}

/* NULL for what JSON cannot hold. */
static json_t *describe_scalar(enum column_type type, const struct scalar *value)
{
    if (column_type_is_text(type))
        return json_stringn(value->text.data, value->text.length);
    return type == COLUMN_FLOAT ? json_real(value->cell.real) : json_integer(value->cell.integer);
}

static json_t *describe_bounds(const struct lake_file *file)
{
    json_t *all = json_array();
    for (const struct bounds *each = file->bounds; each < file->bounds + file->bounds_count;
         each++) {
        json_t *least = each->known ? describe_scalar(each->type, &each->minimum) : NULL;
        json_t *most = each->known ? describe_scalar(each->type, &each->maximum) : NULL;
        json_array_append_new(
            all, json_pack("[sIo*o*]", each->column, (json_int_t)each->count, least, most));
    }
    return all;
}

static json_t *describe_file(const struct lake_file *file, enum tier tier)
{
    return json_pack("{sssisIsIsIsIsIso}", "file", file->name, "tier", tier, "rows",
                     (json_int_t)file->rows, "bytes", (json_int_t)file->bytes, "weight",
                     (json_int_t)file->weight, "log_start", (json_int_t)file->log_start, "log_end",
                     (json_int_t)file->log_end, "bounds", describe_bounds(file));
}

size_t manifest_write_files(const struct manifest *manifest, const struct map *in_base,
                            struct buffer *text)
{
    size_t count = 0;
    struct map listed = {0};
    manifest_name_files(manifest, &listed);
    for (const void *each = map_first(in_base); each; each = map_next(each)) {
        if (map_find(&listed, map_key(each)))
            continue;
        write_line(json_pack("{ss}", "removed", map_key(each).data), text);
        count++;
    }
    map_clear(&listed);
    for (enum tier tier = 0; tier < TIERS; tier++) {
        for (size_t i = 0; i < manifest->tiers[tier].count; i++) {
            const struct lake_file *file = manifest->tiers[tier].files[i];
            if (map_find(in_base, slice_of(file->name)))
                continue;
            write_line(describe_file(file, tier), text);
            count++;
        }
    }
    return count;
}

void manifest_write_commit(int64_t version, struct slice commit, struct buffer *text)
{
    write_line(
        json_pack("{sIss%}", "version", (json_int_t)version, "commit", commit.data, commit.length),
        text);
}

static int refuse_damaged(struct error *err)
{
    return error_set(err, ERROR_IO, "it is damaged");
}

json_t *manifest_parse_line(struct slice line, struct error *err)
{
    json_t *value = json_loadb(line.data, line.length, JSON_ALLOW_NUL, NULL);
    if (!value)
        refuse_damaged(err);
    return value;
}

static int64_t integer_at(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static const char *text_at(const json_t *array, size_t index)
{
    return json_string_value(json_array_get(array, index));
}

int manifest_restore_row(struct database *database, const json_t *row, const char *last_commit,
                         struct error *err)
{
    const char *table = keys_get_text(row, "table");
    const json_t *columns = keys_get(row, "columns");
    int result = database_run(
        database, err, "INSERT INTO tables VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "tiitiittiii",
        table, integer_at(row, "stream"), (int64_t)json_is_true(keys_get(row, "holds_readings")),
        keys_get_text(row, "delta_id"), integer_at(row, "stored_end"), integer_at(row, "versions"),
        last_commit, keys_get_text(row, "recipe"), integer_at(row, "staleness"),
        integer_at(row, "whole_from"), integer_at(row, "days_from"));
    for (size_t i = 0; result == 0 && i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);
        result = database_run(database, err, "INSERT INTO columns VALUES (?, ?, ?, ?, ?)", "tittt",
                              table, (int64_t)i, text_at(column, 0), text_at(column, 1),
                              text_at(column, 2));
    }
    return result;
}

static struct scalar read_scalar(const json_t *value)
{
    if (json_is_string(value))
        return (struct scalar){.text = {json_string_value(value), json_string_length(value)}};
    return json_is_real(value) ? (struct scalar){.cell.real = json_real_value(value)}
                               : (struct scalar){.cell.integer = json_integer_value(value)};
}

/* The catalogue stores a bound only as text, a real or an integer, so no finer type is needed. */
static int read_bounds(const json_t *item, struct lake_file *file, struct error *err)
{
    const json_t *least = json_array_get(item, 2);
    const json_t *most = json_array_get(item, 3);
    struct bounds bounds = {
        .column = (char *)text_at(item, 0),
        .type = json_is_string(least) ? COLUMN_TEXT
                : json_is_real(least) ? COLUMN_FLOAT
                                      : COLUMN_INT,
        .count = json_integer_value(json_array_get(item, 1)),
        .known = most != NULL,
        .minimum = read_scalar(least),
        .maximum = read_scalar(most),
    };
    if (!bounds.column)
        return refuse_damaged(err);
    lake_file_add_bounds(file, &bounds);
    return 0;
}

int manifest_restore_file(struct database *database, const char *table, const json_t *line,
                          struct error *err)
{
    if (keys_get(line, "removed"))
        return listing_remove_file(database, table, keys_get_text(line, "removed"), err);
    const char *name = keys_get_text(line, "file");
    const json_t *bounds = keys_get(line, "bounds");
    if (!name || !folder_is_file_name(name) || json_array_size(bounds) == 0)
        return refuse_damaged(err);
    struct lake_file *file = lake_file_new(name);
    file->rows = integer_at(line, "rows");
    file->bytes = integer_at(line, "bytes");
    file->weight = integer_at(line, "weight");
    file->log_start = (log_position)integer_at(line, "log_start");
    file->log_end = (log_position)integer_at(line, "log_end");
    int result = 0;
    for (size_t i = 0; result == 0 && i < json_array_size(bounds); i++)
        result = read_bounds(json_array_get(bounds, i), file, err);
    if (result == 0)
        result = listing_add_file(database, table, (enum tier)integer_at(line, "tier"), file, err);
    lake_file_release(file);
    return result;
}
