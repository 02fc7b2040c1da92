/* Finds a stream's files by the bounds that the lake holds in memory. There is no copy of those, so
 * a flush has nothing more to write, and an erasure nothing more to remove. */
#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "objects/search/search.h"

#include <inttypes.h>
#include <strings.h>

#define FILE_WORK 4

struct sighting {
    const struct lake_snapshot *table;
    const struct lake_file *file; /* NULL for any of the table's */
    const char *key;
};

/* A column of such a name cannot be searched. */
static bool is_reserved(const char *name)
{
    return strcasecmp(name, "stream") == 0 || strcasecmp(name, "rows") == 0 ||
           strcasecmp(name, "key") == 0 || strcasecmp(name, "bucket") == 0;
}

static struct expr_value value_of(enum column_type type, const struct scalar *scalar)
{
    if (type == COLUMN_FLOAT)
        return (struct expr_value){EXPR_FLOAT, .real = scalar->cell.real};
    if (type == COLUMN_BOOL)
        return datum_of_text(scalar->cell.integer ? "true" : "false").value;
    if (column_type_is_text(type))
        return (struct expr_value){EXPR_TEXT, .text = scalar->text};
    return (struct expr_value){type == COLUMN_TIME ? EXPR_TIME : EXPR_INT,
                               .integer = scalar->cell.integer};
}

static struct extent any_value(enum column_type type)
{
    struct extent extent = {datum_of_text(""), true, datum_of_text("\xff").value, true};
    if (column_type_is_number(type)) {
        extent.least = datum_of_number(-INFINITY);
        extent.most = datum_of_number(INFINITY).value;
    } else if (type == COLUMN_TIME) {
        extent.least.value = (struct expr_value){EXPR_TIME, .integer = INT64_MIN};
        extent.most = (struct expr_value){EXPR_TIME, .integer = INT64_MAX};
    }
    return extent;
}

static struct extent look_up_in_table(const struct schema *schema, const char *name)
{
    if (strcmp(name, "key") == 0)
        return any_value(COLUMN_TEXT);
    if (strcmp(name, "rows") == 0 || strcmp(name, "_bytes") == 0)
        return any_value(COLUMN_FLOAT);
    for (size_t i = 0; i < schema->count; i++)
        if (strcasecmp(schema->columns[i].name, name) == 0)
            return any_value(schema->columns[i].type);
    return (struct extent){0};
}

static struct extent look_up_column(const struct lake_file *file, const char *name)
{
    for (size_t i = 0; i < file->bounds_count; i++) {
        const struct bounds *bounds = &file->bounds[i];
        if (strcasecmp(bounds->column, name) != 0)
            continue;
        struct extent extent = any_value(bounds->type);
        extent.has_gaps = bounds->count < file->rows;
        if (bounds->known) {
            extent.least.value = value_of(bounds->type, &bounds->minimum);
            extent.most = value_of(bounds->type, &bounds->maximum);
        }
        return extent;
    }
    return (struct extent){0};
}

static struct extent look_up(const void *context, const char *name)
{
    const struct sighting *sighting = context;
    const struct lake_file *file = sighting->file;
    if (strcmp(name, "bucket") == 0)
        return (struct extent){.least = datum_of_text(SEARCH_LAKE)};
    if (strcmp(name, "stream") == 0)
        return (struct extent){.least = datum_of_text(sighting->table->name)};
    if (!file)
        return look_up_in_table(sighting->table->schema, name);
    if (strcmp(name, "key") == 0)
        return (struct extent){.least = datum_of_text(sighting->key)};
    if (strcmp(name, "rows") == 0)
        return (struct extent){.least = datum_of_number((double)file->rows)};
    if (strcmp(name, "_bytes") == 0)
        return (struct extent){.least = datum_of_number((double)file->bytes)};
    return look_up_column(file, name);
}

static void write_bound(struct buffer *out, const struct bounds *bounds, const struct scalar *value)
{
    if (!bounds->known)
        buffer_append_text(out, "null");
    else if (bounds->type == COLUMN_FLOAT)
        text_append_number(out, value->cell.real);
    else if (bounds->type == COLUMN_BOOL)
        buffer_append_text(out, value->cell.integer ? "true" : "false");
    else if (bounds->type == COLUMN_TIME)
        timestamp_append_json(out, value->cell.integer);
    else if (bounds->type == COLUMN_INT)
        text_append_integer(out, value->cell.integer);
    else
        text_append_json_string(out, value->text);
}

static void write_meta(struct buffer *out, const char *stream, const struct lake_file *file)
{
    buffer_append_text(out, "\"stream\":");
    text_append_json_string(out, slice_of(stream));
    buffer_printf(out, ",\"rows\":%" PRId64, file->rows);
    for (size_t i = 0; i < file->bounds_count; i++) {
        const struct bounds *bounds = &file->bounds[i];
        if (is_reserved(bounds->column))
            continue;
        buffer_append_byte(out, ',');
        text_append_json_string(out, slice_of(bounds->column));
        buffer_append_text(out, ":{\"min\":");
        write_bound(out, bounds, &bounds->minimum);
        buffer_append_text(out, ",\"max\":");
        write_bound(out, bounds, &bounds->maximum);
        buffer_append_byte(out, '}');
    }
    buffer_append_text(out, "}}");
}

static int compare_names(const void *first, const void *second)
{
    return strcmp((*(struct lake_file *const *)first)->name,
                  (*(struct lake_file *const *)second)->name);
}

static void examine(struct search *search, const struct lake_snapshot *table,
                    const struct lake_file *file)
{
    char *key = memory_printf("%s/%s", table->folder, file->name);
    if (predicate_may_hold(search->predicate, look_up, &(struct sighting){table, file, key}) &&
        search_begin_item(search, SEARCH_LAKE, key))
        write_meta(search->out, table->name, file);
    free(key);
    if (search->is_cut)
        return;
    search->cursor.mark.key.length = 0;
    buffer_append_text(&search->cursor.mark.key, file->name);
    search->work_left -= FILE_WORK;
    search_goes_on(search);
}

/* By its name and its columns alone. */
static bool table_may_hold(const struct search *search, struct lake *lake, const char *stream,
                           uint64_t id)
{
    struct lake_snapshot table;
    if (!lake_snapshot_from(lake, stream, id, UINT64_MAX, &table))
        return false;
    bool may = predicate_may_hold(search->predicate, look_up, &(struct sighting){.table = &table});
    lake_snapshot_free(&table);
    return may;
}

void search_files(struct search *search, struct lake *lake, const char *stream, uint64_t id)
{
    struct lake_snapshot table;
    if (!table_may_hold(search, lake, stream, id) || !lake_snapshot(lake, stream, id, &table))
        return;
    qsort((void *)table.files, table.file_count, sizeof(struct lake_file *), compare_names);
    const struct buffer *passed = &search->cursor.mark.key;
    for (size_t i = 0; i < table.file_count && !search->is_cut; i++)
        if (slice_compare(slice_of(table.files[i]->name), buffer_slice(passed)) > 0)
            examine(search, &table, table.files[i]);
    lake_snapshot_free(&table);
}
