#include "refine/paths.h"

#include "base/memory.h"
#include "reading/name.h"

#define USE_OVERHEAD 128
#define TWIN_ENDING ".as_number"

void paths_free(struct paths *paths)
{
    map_clear(&paths->uses);
}

static void find_field(const struct stream_spec *spec, struct path_use *use)
{
    const struct field_key *key = field_index_find(&spec->by_path, use->path);
    use->leads_further |= field_index_has_within(&spec->by_path, use->path, '.');
    if (!key && spec->by_name.count > 0) {
        char *name = name_from_data(use->path);
        key = field_index_find(&spec->by_name, slice_of(name));
        /* That there is a field temp_max does not excuse an object in place of temp. */
        use->leads_further |=
            !key && (!*name || field_index_has_within(&spec->by_name, slice_of(name), '_'));
        free(name);
    }
    if (!key)
        return;
    use->field = key->field;
    use->field_rank = (uint8_t)key->rank;
    use->column = READING_FIRST_FIELD + (int)(key->field - spec->fields);
    use->type = key->field->type;
}

bool path_is_named_like_a_time(struct slice path)
{
    return slice_is_any_case(path, "ts") || slice_is_any_case(path, "timestamp") ||
           slice_is_any_case(path, "time") || slice_is_any_case(path, "tst");
}

struct path_use *paths_look_up(struct paths *paths, struct slice path)
{
    struct path_use *use = map_find(&paths->uses, path);
    if (use)
        return use;
    const struct stream_spec *spec = paths->stream->spec;
    int time_rank = sources_find(spec->time_from, path);
    int device_rank = sources_find(spec->device_from, path);
    use = map_add(&paths->uses, path, sizeof *use);
    *use = (struct path_use){
        .path = map_key(use),
        .column = -1,
        .is_time = time_rank >= 0,
        .may_be_time = !spec->time_from && path_is_named_like_a_time(path),
        .is_device = device_rank >= 0,
        .may_be_device = !spec->device_from && slice_is(path, "device"),
        .leads_further = sources_lie_within(spec->time_from, path) ||
                         sources_lie_within(spec->device_from, path),
        .time_rank = (uint8_t)MAX(time_rank, 0),
        .device_rank = (uint8_t)MAX(device_rank, 0),
    };
    find_field(spec, use);
    paths->bytes += USE_OVERHEAD + path.length;
    return use;
}

struct path_use *paths_twin(struct paths *paths, struct path_use *use)
{
    if (!use->twin && use->path.length + strlen(TWIN_ENDING) <= STREAM_PATH_MAX) {
        char *path = memory_printf("%s" TWIN_ENDING, use->path.data);
        use->twin = paths_look_up(paths, slice_of(path));
        free(path);
    }
    return use->twin;
}

const struct field *paths_namesake(const struct paths *paths, struct path_use *use)
{
    const struct stream_spec *spec = paths->stream->spec;
    if (!use->knows_namesake) {
        char *name = name_from_data(use->path);
        for (size_t i = 0; i < spec->field_count; i++)
            if (strcmp(spec->fields[i].name, name) == 0)
                use->namesake = &spec->fields[i];
        use->knows_namesake = true;
        free(name);
    }
    bool has_column =
        use->namesake && spec->infers_fields && (use->column >= 0 || paths_find_column(paths, use));
    return has_column ? NULL : use->namesake;
}

bool paths_find_column(const struct paths *paths, struct path_use *use)
{
    const struct schema *schema = lake_table_schema(paths->stream->readings);
    for (size_t i = READING_FIRST_FIELD; i < schema->count; i++) {
        if (slice_is(use->path, schema->columns[i].source)) {
            use->column = (int)i;
            use->type = schema->columns[i].type;
            return true;
        }
    }
    return false;
}

bool paths_may_add_column(const struct paths *paths)
{
    const struct schema *schema = lake_table_schema(paths->stream->readings);
    return schema->count < READING_FIRST_FIELD + STREAM_FIELDS_MAX;
}

static bool is_column(const void *schema, const char *name)
{
    return schema_find(schema, name) >= 0;
}

void paths_add_column(const struct paths *paths, struct path_use *use, enum column_type type)
{
    const struct schema *schema = lake_table_schema(paths->stream->readings);
    char *name = name_for_field(use->path, is_column, schema);
    use->column = (int)schema->count;
    use->type = type;
    lake_table_add_column(paths->stream->readings, name, type, use->path.data);
    free(name);
}
