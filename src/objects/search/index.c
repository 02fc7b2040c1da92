#include "objects/search/index.h"

#include "base/memory.h"
#include "catalog/database.h"
#include "objects/search/lookup.h"
#include "objects/search/term.h"

#include <stdio.h>

#define OBJECT_COLUMNS "o.bucket, o.key, blob, media_type, checksum, bytes, modified, meta"
#define PAST_ALL_TEXT "\xff" /* no UTF-8 has this byte */

struct object_index {
    struct database *database;
};

/* docs/storage-format.md explains the tables. */
static const char first_schema[] =
    "CREATE TABLE objects (bucket INTEGER NOT NULL, key TEXT NOT NULL, blob TEXT,"
    "  media_type TEXT, checksum TEXT, bytes INTEGER NOT NULL, modified INTEGER NOT NULL,"
    "  meta TEXT NOT NULL, UNIQUE (bucket, key));"
    "CREATE TABLE terms (bucket INTEGER NOT NULL, name TEXT NOT NULL, term BLOB NOT NULL,"
    "  key TEXT NOT NULL, PRIMARY KEY (bucket, name, term, key)) WITHOUT ROWID;";

static const char *const migrations[] = {first_schema};
static const struct database_format format = {"object index", migrations, COUNT_OF(migrations)};

/* With the metadata, these have rows in `terms`. Keys are in order in `objects` itself. */
static const char *const properties[] = {"_bytes", "_modified", "_media_type"};

void object_free(struct object *object)
{
    free(object->key);
    free(object->blob);
    free(object->media_type);
    free(object->checksum);
    meta_free(&object->meta);
    *object = (struct object){0};
}

static struct datum datum_of_item(const struct meta_item *item)
{
    if (!item)
        return (struct datum){0};
    if (item->type == META_TEXT)
        return datum_of_text(item->text);
    struct datum datum = {0};
    if (item->type == META_POSITION)
        datum = (struct datum){.is_position = true, .position = {item->number, item->longitude}};
    else if (item->type == META_TIME)
        datum.value = (struct expr_value){EXPR_TIME, .integer = item->time};
    else
        datum = datum_of_number(item->number);
    datum.spelling = item->text;
    return datum;
}

struct datum object_datum(const struct object *object, const char *name)
{
    if (strcmp(name, "key") == 0)
        return datum_of_text(object->key);
    if (strcmp(name, "_bytes") == 0)
        return datum_of_number((double)object->bytes);
    if (strcmp(name, "_modified") == 0)
        return (struct datum){.value = {EXPR_TIME, .integer = object->modified}};
    if (strcmp(name, "_media_type") == 0 && object->media_type)
        return datum_of_text(object->media_type);
    if (!slice_starts_with(slice_of(name), SLICE(SPELLING_PREFIX)))
        return datum_of_item(meta_find(&object->meta, name));
    const struct meta_item *item = meta_find(&object->meta, name + strlen(SPELLING_PREFIX));
    return item && item->type != META_TEXT ? datum_of_text(item->text) : (struct datum){0};
}

struct object_index *object_index_open(const char *path, struct error *err)
{
    struct database *database = database_open_as(path, &format, DATABASE_UPDATE, err);
    if (!database)
        return NULL;
    struct object_index *index = memory_new(1, sizeof *index);
    index->database = database;
    return index;
}

void object_index_close(struct object_index *index)
{
    if (!index)
        return;
    database_close(index->database);
    free(index);
}

/* Objects that a query has read so far. */
struct haul {
    struct object *objects;
    int count;
};

static char *copy_column(sqlite3_stmt *row, int column)
{
    bool is_null = sqlite3_column_type(row, column) == SQLITE_NULL;
    return is_null ? NULL : memory_copy_text(database_text(row, column));
}

static int read_object(void *context, sqlite3_stmt *row, struct error *err)
{
    struct haul *haul = context;
    struct object *object = &haul->objects[haul->count++];
    *object = (struct object){
        .bucket = (uint64_t)sqlite3_column_int64(row, 0),
        .key = memory_copy_text(database_text(row, 1)),
        .blob = copy_column(row, 2),
        .media_type = copy_column(row, 3),
        .checksum = copy_column(row, 4),
        .bytes = (uint64_t)sqlite3_column_int64(row, 5),
        .modified = sqlite3_column_int64(row, 6),
    };
    json_t *packed = json_loads(database_text(row, 7), 0, NULL);
    int result = meta_unpack(&object->meta, packed, err);
    json_decref(packed);
    return result < 0 ? error_set(err, ERROR_IO, "the record of an object is damaged") : 0;
}

/* How many were read; or after a failure -1, with none left to free. */
static int finish_haul(struct haul *haul, int result)
{
    while (result < 0 && haul->count > 0)
        object_free(&haul->objects[--haul->count]);
    return result < 0 ? -1 : haul->count;
}

static const char select_one[] =
    "SELECT " OBJECT_COLUMNS " FROM objects o WHERE bucket = ? AND key = ?";

int object_index_get(struct object_index *index, uint64_t bucket, const char *key,
                     struct object *out, struct error *err)
{
    struct haul haul = {out, 0};
    return finish_haul(&haul, database_select(index->database, read_object, &haul, err, select_one,
                                              "it", bucket, key));
}

static int run_for_term(struct database *database, const char *sql, const struct object *object,
                        const char *name, struct error *err)
{
    struct datum datum = object_datum(object, name);
    if (datum_is_absent(&datum))
        return 0;
    struct buffer term = {0};
    term_append(&term, &datum);
    int result = database_run(database, err, sql, "itbt", object->bucket, name, buffer_slice(&term),
                              object->key);
    buffer_free(&term);
    return result;
}

/* Runs `sql` with each of an object's rows of `terms`. */
static int run_for_terms(struct database *database, const char *sql, const struct object *object,
                         struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (run_for_term(database, sql, object, properties[i], err) < 0)
            return -1;
    for (size_t i = 0; i < object->meta.count; i++) {
        const char *name = object->meta.items[i].name;
        char spelled[sizeof SPELLING_PREFIX + META_NAME_MAX];
        snprintf(spelled, sizeof spelled, SPELLING_PREFIX "%s", name);
        if (run_for_term(database, sql, object, name, err) < 0 ||
            run_for_term(database, sql, object, spelled, err) < 0)
            return -1;
    }
    return 0;
}

struct address {
    uint64_t bucket;
    const char *key;
};

static int delete_object(struct database *database, void *context, struct error *err)
{
    static const char terms[] =
        "DELETE FROM terms WHERE bucket = ? AND name = ? AND term = ? AND key = ?";
    const struct address *address = context;
    struct object old = {0};
    struct haul haul = {&old, 0};
    int found = finish_haul(&haul, database_query(database, read_object, &haul, err, select_one,
                                                  "it", address->bucket, address->key));
    if (found <= 0)
        return found;
    int result = run_for_terms(database, terms, &old, err);
    object_free(&old);
    return result < 0
               ? -1
               : database_run(database, err, "DELETE FROM objects WHERE bucket = ? AND key = ?",
                              "it", address->bucket, address->key);
}

int object_index_delete(struct object_index *index, uint64_t bucket, const char *key,
                        struct error *err)
{
    return database_transact(index->database, delete_object, &(struct address){bucket, key}, err);
}

static int put_object(struct database *database, const struct object *object, struct error *err)
{
    if (delete_object(database, &(struct address){object->bucket, object->key}, err) < 0)
        return -1;
    json_t *packed = meta_pack(&object->meta);
    char *meta = json_dumps(packed, JSON_COMPACT);
    int result =
        database_run(database, err, "INSERT INTO objects VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                     "ittttiit", object->bucket, object->key, object->blob, object->media_type,
                     object->checksum, object->bytes, object->modified, meta);
    free(meta);
    json_decref(packed);
    return result < 0
               ? -1
               : run_for_terms(database, "INSERT INTO terms VALUES (?, ?, ?, ?)", object, err);
}

struct delivery {
    const struct object *objects;
    size_t count;
};

static int put_objects(struct database *database, void *context, struct error *err)
{
    const struct delivery *delivery = context;
    int result = 0;
    for (size_t i = 0; result == 0 && i < delivery->count; i++)
        result = put_object(database, &delivery->objects[i], err);
    return result;
}

int object_index_put(struct object_index *index, const struct object *objects, size_t count,
                     struct error *err)
{
    return database_transact(index->database, put_objects, &(struct delivery){objects, count}, err);
}

/* The keys from `low` up to, and without, `high`. */
static int list_between(struct object_index *index, uint64_t bucket, struct slice low,
                        struct slice high, struct slice after, struct object *out, size_t limit,
                        struct error *err)
{
    static const char sql[] = "SELECT " OBJECT_COLUMNS " FROM objects o WHERE bucket = ?"
                              " AND key >= ? AND key < ? AND key != ? ORDER BY key LIMIT ?";
    struct slice from = slice_compare(after, low) > 0 ? after : low;
    struct haul haul = {out, 0};
    return finish_haul(&haul, database_select(index->database, read_object, &haul, err, sql,
                                              "isssi", bucket, from, high, after, (int64_t)limit));
}

int object_index_list(struct object_index *index, uint64_t bucket, const char *prefix,
                      const char *after, struct object *out, size_t limit, struct error *err)
{
    const char *low = prefix ? prefix : "";
    char *high = memory_printf("%s" PAST_ALL_TEXT, low);
    int count = list_between(index, bucket, slice_of(low), slice_of(high),
                             slice_of(after ? after : ""), out, limit, err);
    free(high);
    return count;
}

/* Where a term falls among keys, which are all text. */
static struct slice key_at(const struct buffer *term)
{
    if (term->length == 0 || term->data[0] < TERM_TEXT)
        return SLICE("");
    return term->data[0] > TERM_TEXT ? SLICE(PAST_ALL_TEXT) : slice_after(buffer_slice(term), 1);
}

static int read_count(void *count, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    *(int *)count = sqlite3_column_int(row, 0);
    return 0;
}

int object_index_count(struct object_index *index, uint64_t bucket, const struct term_range *range,
                       size_t limit, struct error *err)
{
    static const char keys[] = "SELECT count(*) FROM (SELECT 1 FROM objects WHERE bucket = ?"
                               " AND key >= ? AND key < ? LIMIT ?)";
    static const char terms[] = "SELECT count(*) FROM (SELECT 1 FROM terms WHERE bucket = ?"
                                " AND name = ? AND term >= ? AND term < ? LIMIT ?)";
    int count = 0;
    int result =
        strcmp(range->name, "key") == 0
            ? database_select(index->database, read_count, &count, err, keys, "issi", bucket,
                              key_at(&range->low), key_at(&range->high), (int64_t)limit)
            : database_select(index->database, read_count, &count, err, terms, "itbbi", bucket,
                              range->name, buffer_slice(&range->low), buffer_slice(&range->high),
                              (int64_t)limit);
    return result < 0 ? -1 : count;
}

int object_index_scan(struct object_index *index, uint64_t bucket, const struct term_range *range,
                      const struct term_mark *after, struct object *out, size_t limit,
                      struct error *err)
{
    /* CROSS JOIN fixes which table leads. */
    static const char sql[] =
        "SELECT " OBJECT_COLUMNS " FROM terms t CROSS JOIN objects o"
        " ON o.bucket = t.bucket AND o.key = t.key WHERE t.bucket = ? AND name = ?"
        " AND (term, t.key) > (?, ?) AND term < ? ORDER BY term, t.key LIMIT ?";
    if (strcmp(range->name, "key") == 0)
        return list_between(index, bucket, key_at(&range->low), key_at(&range->high),
                            buffer_slice(&after->key), out, limit, err);
    bool has_begun = slice_compare(buffer_slice(&after->term), buffer_slice(&range->low)) >= 0;
    struct haul haul = {out, 0};
    return finish_haul(&haul, database_select(index->database, read_object, &haul, err, sql,
                                              "itbsbi", bucket, range->name,
                                              buffer_slice(has_begun ? &after->term : &range->low),
                                              has_begun ? buffer_slice(&after->key) : SLICE(""),
                                              buffer_slice(&range->high), (int64_t)limit));
}
