/* Follows PROTOCOL.md of delta-io/delta, at reader version 1 and writer version 2. */
#include "lake/delta.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/timestamp.h"
#include "catalog/keys.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#define LAST_CHECKPOINT DELTA_LOG_DIRECTORY "/" DELTA_POINTER
#define VERSION_DIGITS 20
/* The protocol and the metadata. */
#define STATE_HEADINGS 2

static const char *const type_names[] = {
    [COLUMN_FLOAT] = "double", [COLUMN_INT] = "long",       [COLUMN_BOOL] = "boolean",
    [COLUMN_TEXT] = "string",  [COLUMN_TIME] = "timestamp", [COLUMN_JSON] = "string",
};

static const char *const entry_endings[DELTA_ENTRY_KINDS] = {
    [DELTA_COMMIT] = ".json",
    [DELTA_CHECKPOINT] = ".checkpoint.parquet",
    [DELTA_UNFINISHED] = ".json.tmp",
};

void delta_make_id(char id[DELTA_ID_SIZE])
{
    uint16_t parts[8];
    random_fill(parts, sizeof parts);
    snprintf(id, DELTA_ID_SIZE, "%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", parts[0], parts[1],
             parts[2], parts[3] & 0xfff, (parts[4] & 0x3fff) | 0x8000, parts[5], parts[6],
             parts[7]);
}

/* Delta nests JSON as text within JSON. Takes the value. */
static json_t *as_text(json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);
    json_t *string = json_string(text);
    free(text);
    json_decref(value);
    return string;
}

static json_t *protocol_action(void)
{
    return json_pack("{s{sisi}}", "protocol", "minReaderVersion", 1, "minWriterVersion", 2);
}

static json_t *metadata_action(const struct delta_commit *commit)
{
    json_t *fields = json_array();
    for (size_t place = 0; place < commit->schema->count; place++) {
        const struct column *column = &commit->schema->columns[schema_shown(commit->schema, place)];
        json_array_append_new(fields,
                              json_pack("{sssssbs{}}", "name", column->name, "type",
                                        type_names[column->type], "nullable", 1, "metadata"));
    }
    json_t *schema = as_text(json_pack("{ssso}", "type", "struct", "fields", fields));
    /* Unless it is told otherwise, Spark skips files only by the first 32 columns. */
    return json_pack("{s{sssss{sss{}}sos[]s{ss}}}", "metaData", "id", commit->id, "name",
                     commit->table, "format", "provider", "parquet", "options", "schemaString",
                     schema, "partitionColumns", "configuration",
                     "delta.dataSkippingNumIndexedCols", "-1");
}

/* Statistics hold whole milliseconds, so a time is rounded outwards. */
static json_t *time_bound(int64_t time, bool is_maximum)
{
    int64_t rounded = clock_floor(time, MILLISECOND);
    if (is_maximum && rounded < time && rounded + MILLISECOND <= TIMESTAMP_MAX)
        rounded += MILLISECOND;
    return keys_from_time(rounded);
}

static json_t *bound(enum column_type type, const struct scalar *value, bool is_maximum)
{
    switch (type) {
    case COLUMN_FLOAT:
        return json_real(value->cell.real);
    case COLUMN_INT:
        return json_integer(value->cell.integer);
    case COLUMN_BOOL:
        return json_boolean(value->cell.integer);
    case COLUMN_TIME:
        return time_bound(value->cell.integer, is_maximum);
    default:
        return json_stringn(value->text.data, value->text.length);
    }
}

static json_t *statistics(const struct schema *schema, const struct lake_file *file)
{
    json_t *minima = json_object();
    json_t *maxima = json_object();
    json_t *nulls = json_object();
    for (size_t i = 0; i < schema->count; i++) {
        const char *name = schema->columns[i].name;
        const struct bounds *bounds = lake_file_bounds(file, name);
        json_object_set_new(nulls, name, json_integer(file->rows - (bounds ? bounds->count : 0)));
        if (bounds && bounds->known) {
            json_object_set_new(minima, name, bound(bounds->type, &bounds->minimum, false));
            json_object_set_new(maxima, name, bound(bounds->type, &bounds->maximum, true));
        }
    }
    return as_text(json_pack("{sIsososo}", "numRecords", (json_int_t)file->rows, "minValues",
                             minima, "maxValues", maxima, "nullCount", nulls));
}

static json_t *add_action(const struct delta_commit *commit, const struct lake_file *file)
{
    return json_pack("{s{sss{}sIsIsbsos{soso}}}", "add", "path", file->name, "partitionValues",
                     "size", (json_int_t)file->bytes, "modificationTime",
                     (json_int_t)(commit->time / MILLISECOND), "dataChange", commit->changes_data,
                     "stats", statistics(commit->schema, file), "tags", "weir.logStart",
                     json_sprintf("%" PRIu64, file->log_start), "weir.logEnd",
                     json_sprintf("%" PRIu64, file->log_end));
}

static json_t *remove_action(const struct delta_commit *commit, const struct lake_file *file)
{
    return json_pack("{s{sssIsb}}", "remove", "path", file->name, "deletionTimestamp",
                     (json_int_t)(commit->time / MILLISECOND), "dataChange", commit->changes_data);
}

static void write_action(struct buffer *out, json_t *action)
{
    char *line = json_dumps(action, JSON_COMPACT);
    buffer_printf(out, "%s\n", line);
    free(line);
    json_decref(action);
}

char *delta_commit_text(const struct delta_commit *commit)
{
    struct buffer text = {0};
    write_action(&text, json_pack("{s{sIssss}}", "commitInfo", "timestamp",
                                  (json_int_t)(commit->time / MILLISECOND), "operation",
                                  commit->operation, "engineInfo", "Weir " WEIR_VERSION));
    if (commit->version == 0)
        write_action(&text, protocol_action());
    if (commit->version == 0 || commit->schema_changed)
        write_action(&text, metadata_action(commit));
    for (size_t i = 0; i < commit->removed->count; i++)
        write_action(&text, remove_action(commit, commit->removed->files[i]));
    for (size_t i = 0; i < commit->added->count; i++)
        write_action(&text, add_action(commit, commit->added->files[i]));
    return buffer_text(&text);
}

size_t delta_state_size(const struct delta_commit *whole)
{
    return STATE_HEADINGS + whole->added->count;
}

/* When a file was written is not kept, so the arrival of its last row stands in. */
static json_t *kept_action(const struct delta_commit *whole, const struct lake_file *file)
{
    const struct bounds *arrivals = lake_file_bounds(file, "_received");
    struct delta_commit commit = *whole;
    commit.time = arrivals ? arrivals->maximum.cell.integer : 0;
    return add_action(&commit, file);
}

char *delta_state_action(const struct delta_commit *whole, size_t index)
{
    struct buffer text = {0};
    if (index < STATE_HEADINGS)
        write_action(&text, index == 0 ? protocol_action() : metadata_action(whole));
    else
        write_action(&text, kept_action(whole, whole->added->files[index - STATE_HEADINGS]));
    return buffer_text(&text);
}

const char *delta_path(const char *directory, enum delta_entry kind, int64_t version,
                       char path[PATH_MAX])
{
    return path_format(path, "%s/" DELTA_LOG_DIRECTORY "/%0*" PRId64 "%s", directory,
                       VERSION_DIGITS, version, entry_endings[kind]);
}

int delta_make_directories(struct fs *fs, const char *directory, struct error *err)
{
    return fs_make_directory(fs, directory, err) < 0
               ? -1
               : fs_make_directory(fs, PATH_JOIN(directory, DELTA_LOG_DIRECTORY), err);
}

int delta_has_version(struct fs *fs, const char *directory, int64_t version, struct error *err)
{
    char path[PATH_MAX];
    return fs_exists(fs, delta_path(directory, DELTA_COMMIT, version, path), err);
}

int delta_has_reached(struct fs *fs, const char *directory, int64_t version, struct error *err)
{
    int64_t checkpointed = 0;
    if (delta_last_checkpoint(fs, directory, &checkpointed, err) < 0)
        return -1;
    return checkpointed > version ? 1 : delta_has_version(fs, directory, version, err);
}

int delta_publish(struct fs *fs, const char *directory, int64_t version, const char *text,
                  struct error *err)
{
    int exists = delta_has_version(fs, directory, version, err);
    if (exists < 0)
        return -1;
    return exists ? delta_sync(fs, directory, err)
                  : delta_overwrite(fs, directory, version, text, err);
}

/* Returns as delta_read_scrubbed does. */
static int scrub_action(struct slice line, const struct map *listed, struct buffer *text)
{
    json_t *action = json_loadb(line.data, line.length, 0, NULL);
    if (!action)
        return -1;
    json_t *add = json_object_get(action, "add");
    const char *name = json_string_value(json_object_get(add, "path"));
    bool had_any = name && !map_find(listed, slice_of(name)) && json_object_del(add, "stats") == 0;
    write_action(text, action);
    return had_any;
}

int delta_read_scrubbed(struct fs *fs, const char *directory, int64_t version,
                        const struct map *listed, struct buffer *text, struct error *err)
{
    char path[PATH_MAX];
    struct buffer stored = {0};
    int result = fs_read_file(fs, delta_path(directory, DELTA_COMMIT, version, path),
                              DELTA_COMMIT_BYTES_MAX, &stored, err);
    struct slice rest = buffer_slice(&stored);
    for (struct slice line; result >= 0 && slice_split(&rest, '\n', &line);) {
        int had_any = line.length > 0 ? scrub_action(line, listed, text) : 0;
        result = had_any < 0 ? error_set(err, ERROR_IO, "%s is damaged", path) : result | had_any;
    }
    buffer_free(&stored);
    return result < 0 && err->code == ERROR_NOT_FOUND ? 0 : result;
}

int delta_overwrite(struct fs *fs, const char *directory, int64_t version, const char *text,
                    struct error *err)
{
    char path[PATH_MAX];
    return fs_write_file(fs, delta_path(directory, DELTA_COMMIT, version, path), slice_of(text),
                         err);
}

int delta_sync(struct fs *fs, const char *directory, struct error *err)
{
    return fs_sync_directory(fs, PATH_JOIN(directory, DELTA_LOG_DIRECTORY), err);
}

void delta_log_free(struct delta_log *log)
{
    for (enum delta_entry kind = 0; kind < DELTA_ENTRY_KINDS; kind++)
        free(log->entries[kind].each);
    *log = (struct delta_log){0};
}

bool delta_read_name(const char *name, enum delta_entry *kind, int64_t *version)
{
    if (strspn(name, "0123456789") != VERSION_DIGITS)
        return false;
    *version = strtoll(name, NULL, 10);
    for (*kind = 0; *kind < DELTA_ENTRY_KINDS; ++*kind)
        if (strcmp(name + VERSION_DIGITS, entry_endings[*kind]) == 0)
            return true;
    return false;
}

static void add_entry(struct delta_log *log, const char *name)
{
    enum delta_entry kind = DELTA_COMMIT;
    int64_t version = 0;
    if (!delta_read_name(name, &kind, &version))
        return;
    struct delta_versions *versions = &log->entries[kind];
    ARRAY_PUSH(versions->each, versions->count, versions->capacity, version);
}

int delta_list(struct fs *fs, const char *directory, struct delta_log *log, struct error *err)
{
    *log = (struct delta_log){0};
    struct fs_names names;
    if (fs_list(fs, PATH_JOIN(directory, DELTA_LOG_DIRECTORY), &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++)
        add_entry(log, names.names[i]);
    fs_names_free(&names);
    return 0;
}

int delta_remove(struct fs *fs, const char *directory, enum delta_entry kind, int64_t version,
                 struct error *err)
{
    char path[PATH_MAX];
    return fs_remove(fs, delta_path(directory, kind, version, path), err);
}

int delta_name_checkpoint(struct fs *fs, const char *directory, const struct delta_commit *whole,
                          struct error *err)
{
    const char *text = PATH_FORMAT("{\"version\":%" PRId64 ",\"size\":%zu}\n", whole->version,
                                   delta_state_size(whole));
    return fs_write_file(fs, PATH_JOIN(directory, LAST_CHECKPOINT), slice_of(text), err);
}

/* The file is only a hint, so one that cannot be understood names none. */
int delta_last_checkpoint(struct fs *fs, const char *directory, int64_t *version, struct error *err)
{
    const char *path = PATH_JOIN(directory, LAST_CHECKPOINT);
    struct buffer text = {0};
    int result = fs_exists(fs, path, err);
    if (result > 0)
        result = fs_read_file(fs, path, MIB, &text, err);
    json_t *pointer = json_loads(buffer_text(&text), 0, NULL);
    *version = json_integer_value(json_object_get(pointer, "version"));
    json_decref(pointer);
    buffer_free(&text);
    return result;
}
