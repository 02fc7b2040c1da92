#include "refine/stream.h"

#include "access/party.h"
#include "access/share.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/time_format.h"
#include "catalog/keys.h"
#include "mqtt/topic.h"
#include "refine/field.h"

#define STREAMS_PER_PARTY_MAX 10000

static const struct key stream_keys[] = {
    {"owner", KEY_TEXT, false},
    {"topic", KEY_TEXT, false},
    {"format", KEY_TEXT, false},
    {"device", KEY_TEXT | KEY_LIST, false},
    {"time", KEY_OBJECT | KEY_TEXT | KEY_LIST, false},
    {"every", KEY_TEXT | KEY_NUMBER, false},
    {"fields", KEY_OBJECT, false},
    {"infer", KEY_BOOL, false},
    {"invalid", KEY_TEXT, false},
    {"keep", KEY_OBJECT | KEY_TEXT | KEY_NUMBER, false},
    {"personal", KEY_BOOL, false},
    {"offer", KEY_OBJECT, false},
    {"origin", KEY_TEXT, false},
    {0},
};

static const struct key time_keys[] = {
    {"from", KEY_TEXT | KEY_LIST, false},
    {"zone", KEY_TEXT, false},
    {"format", KEY_TEXT, false},
    {0},
};

static void free_stream(void *opaque)
{
    struct stream_spec *spec = opaque;
    for (size_t i = 0; i < spec->field_count; i++)
        field_free(&spec->fields[i]);
    free(spec->fields);
    field_index_free(&spec->by_path);
    field_index_free(&spec->by_name);
    free(spec->filter);
    sources_free(spec->device_from);
    sources_free(spec->time_from);
    free(spec->time_format);
    zone_free(spec->zone);
    free(spec->zone_name);
    offer_free(spec->offer);
    free(spec->origin);
    free(spec);
}

static const char *make_filter(struct stream_spec *spec, struct slice topic)
{
    struct buffer filter = {0};
    struct slice level;
    for (int index = 0; slice_split(&topic, '/', &level); index++) {
        int *marked = slice_is(level, STREAM_DEVICE_MARK)  ? &spec->device_level
                      : slice_is(level, STREAM_FIELD_MARK) ? &spec->field_level
                                                           : NULL;
        if (marked && *marked < 0) {
            *marked = index;
            level = SLICE("+");
        }
        buffer_printf(&filter, "%s%.*s", index ? "/" : "", SLICE_ARGS(level));
    }
    spec->filter = buffer_text(&filter);
    return topic_ordinary_filter_problem(slice_of(spec->filter));
}

static int parse_topic(struct stream_spec *spec, const json_t *body, struct error *err)
{
    const char *topic = keys_get_text(body, "topic");
    if (json_is_null(json_object_get(body, "topic")))
        return error_set(err, ERROR_INVALID, "\"topic\" is empty: in YAML, put a lone # in quotes");
    const char *problem = topic ? make_filter(spec, slice_of(topic)) : NULL;
    if (problem)
        return error_set(err, ERROR_INVALID, "topic \"%.200s\": %s", topic, problem);
    if (spec->device_level >= 0 && keys_get(body, "device"))
        return error_set(err, ERROR_INVALID,
                         "the device comes from " STREAM_DEVICE_MARK
                         " or from \"device\", not both");
    return sources_parse(body, "device", &spec->device_from, err);
}

static int parse_time(struct stream_spec *spec, const json_t *body, struct error *err)
{
    json_t *time = keys_get(body, "time");
    /* `time: ts` is short for `time: {from: ts}`. */
    if (time && !json_is_object(time))
        return sources_parse(body, "time", &spec->time_from, err);
    const char *format = keys_get_text(time, "format");
    if (time && (keys_check(time, time_keys, err) < 0 ||
                 sources_parse(time, "from", &spec->time_from, err) < 0 ||
                 (format && time_format_check(format, err) < 0)))
        return error_prefix(err, "time");
    spec->time_format = format ? memory_copy_text(format) : NULL;
    const char *zone = keys_get_text(time, "zone");
    if (!zone)
        return 0;
    spec->zone_name = memory_copy_text(zone);
    spec->zone = zone_load(zone, err);
    return spec->zone ? 0 : -1;
}

static int check_distinct(const struct stream_spec *spec, const struct field *field,
                          struct error *err)
{
    for (const struct field *other = spec->fields; other < field; other++) {
        if (strcmp(other->name, field->name) == 0)
            return error_set(err, ERROR_INVALID, "two fields make the column \"%s\"", field->name);
        for (size_t i = 0; i < field->from->count; i++)
            if (sources_find(other->from, slice_of(field->from->each[i].dotted)) >= 0)
                return error_set(err, ERROR_INVALID,
                                 "the fields \"%s\" and \"%s\" both read \"%s\"", other->name,
                                 field->name, field->from->each[i].path);
    }
    return 0;
}

static void index_field(struct stream_spec *spec, const struct field *field)
{
    for (size_t i = 0; i < field->from->count; i++) {
        const struct source_path *source = &field->from->each[i];
        field_index_add(&spec->by_path, source->path, field, (int)i);
        if (strcmp(source->dotted, source->path) != 0)
            field_index_add(&spec->by_path, source->dotted, field, (int)i);
    }
    if (!field->from_given)
        field_index_add(&spec->by_name, field->name, field, 0);
}

static int parse_fields(struct stream_spec *spec, json_t *fields, struct error *err)
{
    if (json_object_size(fields) > STREAM_FIELDS_MAX)
        return error_set(err, ERROR_INVALID, "a stream has at most %d fields", STREAM_FIELDS_MAX);
    spec->fields = memory_new(json_object_size(fields), sizeof *spec->fields);
    spec->has_alternatives = spec->time_from && spec->time_from->count > 1;
    const char *key = NULL;
    json_t *body = NULL;
    json_object_foreach(fields, key, body) {
        struct field *field = &spec->fields[spec->field_count++];
        if (field_parse(field, key, body, err) < 0 || check_distinct(spec, field, err) < 0)
            return -1;
        spec->has_alternatives |= field->from->count > 1;
        index_field(spec, field);
    }
    field_index_sort(&spec->by_path);
    field_index_sort(&spec->by_name);
    return 0;
}

static int parse_options(struct stream_spec *spec, const json_t *body, struct error *err)
{
    static const char *const treatments[] = {"reject", "blank", NULL};
    static const char *const formats[] = {"auto",   "json",  "senml", "xml", "csv",
                                          "influx", "dolce", "text",  NULL};
    const char *every = keys_get_text(body, "every");
    int treatment = 0;
    int format = PAYLOAD_AUTO;
    if (!every && keys_get(body, "every"))
        return error_set(err, ERROR_INVALID, "\"every\" needs a unit, as in 10s or 5m");
    if (every && quantity_parse_duration(every, &spec->every, err) < 0)
        return error_prefix(err, "every");
    if (keys_get_choice(body, "invalid", treatments, &treatment, err) < 0 ||
        keys_get_choice(body, "format", formats, &format, err) < 0)
        return -1;
    spec->format = format;
    const json_t *infer = keys_get(body, "infer");
    spec->infers_fields = infer ? json_is_true(infer) : !keys_get(body, "fields");
    spec->blanks_invalid = treatment == 1;
    spec->is_personal = json_is_true(keys_get(body, "personal"));
    const char *origin = keys_get_text(body, "origin");
    spec->origin = origin ? memory_copy_text(origin) : NULL;
    return keep_parse(&spec->keep, keys_get(body, "keep"), err);
}

static void *parse_stream(json_t *body, struct error *err)
{
    struct stream_spec *spec = memory_new(1, sizeof *spec);
    spec->device_level = spec->field_level = -1;
    if (parse_topic(spec, body, err) == 0 && parse_time(spec, body, err) == 0 &&
        parse_fields(spec, keys_get(body, "fields"), err) == 0 &&
        parse_options(spec, body, err) == 0 && offer_parse(&spec->offer, body, err) == 0)
        return spec;
    free_stream(spec);
    return NULL;
}

bool stream_name_is_reserved(const char *name)
{
    static const char *const endings[] = {STREAM_REJECTS_ENDING, "_minute", "_hour", "_day"};
    const char *ending = strrchr(name, '_');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return true;
    return strcmp(name, "audit") == 0;
}

int stream_check_unreserved(const char *name, struct error *err)
{
    if (!stream_name_is_reserved(name))
        return 0;
    return error_set(err, ERROR_INVALID,
                     "the name is reserved: audit, and those that end in _rejects, _minute, "
                     "_hour or _day");
}

const char *stream_filter(const struct document *stream)
{
    return ((const struct stream_spec *)stream->spec)->filter;
}

/* A stream takes only messages that its owner owns. So admin's may reach across other parties'
 * topics, but one that lies wholly in them would take nothing. */
int stream_check_topic(const struct snapshot *snapshot, const struct document *stream,
                       struct error *err)
{
    const char *filter = stream_filter(stream);
    /* An automatic stream has all of a first level, of which its owner may have only part. */
    if (!filter || stream->automatic)
        return 0;
    if (strpbrk(filter, "{}"))
        return error_set(err, ERROR_INVALID,
                         "in a topic, only " STREAM_DEVICE_MARK " and " STREAM_FIELD_MARK
                         " may be in braces, once each, and filling a whole level");
    const struct document *covering = party_covering(snapshot, slice_of(filter));
    if (covering ? covering->id == stream->owner : stream->owner == PARTY_ADMIN_ID)
        return 0;
    if (covering && stream->owner == PARTY_ADMIN_ID)
        return error_set(err, ERROR_INVALID,
                         "the topic %.200s belongs to \"%s\": add \"owner: %s\"", filter,
                         covering->name, covering->name);
    return error_set(err, ERROR_FORBIDDEN, "the topic %.200s is not within its owner's topics",
                     filter);
}

static bool is_rival(const struct document *stream, const struct document *other)
{
    const char *filter = stream_filter(stream);
    const char *other_filter = stream_filter(other);
    return filter && other_filter && !stream->automatic && !other->automatic &&
           strcmp(filter, other_filter) == 0;
}

static int admit_stream(const struct snapshot *snapshot, const struct document *stream,
                        struct error *err)
{
    const struct stream_spec *spec = stream->spec;
    if (!snapshot_find_id(snapshot, &party_kind, stream->owner))
        return error_set(err, ERROR_NOT_FOUND, "its owner has been deleted");
    if (stream_check_unreserved(stream->name, err) < 0)
        return -1;
    if (snapshot_find(snapshot, &share_kind, stream->name))
        return error_set(err, ERROR_CONFLICT, "the name is taken: choose another");
    const struct document *before = snapshot_find(snapshot, &stream_kind, stream->name);
    if (before && before->automatic && stream_filter(before) && !spec->filter)
        return error_set(err, ERROR_INVALID,
                         "it takes the topics %.200s, and would stop: add that as \"topic\"",
                         stream_filter(before));
    if (stream_check_topic(snapshot, stream, err) < 0)
        return -1;
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    size_t owned = 0;
    for (size_t i = 0; i < streams->count; i++) {
        const struct document *other = streams->documents[i];
        if (other->owner != stream->owner || strcmp(other->name, stream->name) == 0)
            continue;
        if (is_rival(stream, other))
            return error_set(err, ERROR_CONFLICT, "the stream \"%s\" has that topic already",
                             other->name);
        owned++;
    }
    /* Those made for a topic have their own, lower limit, and a message must not be refused. */
    if (owned >= STREAMS_PER_PARTY_MAX && !(stream->automatic && spec->filter))
        return error_set(err, ERROR_TOO_LARGE, "a party has at most %d streams",
                         STREAMS_PER_PARTY_MAX);
    return 0;
}

const struct kind stream_kind = {
    .name = "stream",
    .plural = "streams",
    .owned = true,
    .keys = stream_keys,
    .parse = parse_stream,
    .free = free_stream,
    .admit = admit_stream,
};

struct schema *stream_spec_schema(const struct stream_spec *spec)
{
    struct schema *schema = schema_for_readings();
    for (size_t i = 0; i < spec->field_count; i++)
        schema_add(schema, spec->fields[i].name, spec->fields[i].type,
                   spec->fields[i].from->each[0].path);
    return schema;
}

/* The column of a field that was renamed or removed stays, though another may now have its path. */
bool stream_spec_infers(const struct stream_spec *spec, const struct schema *table, size_t index)
{
    const struct column *column = &table->columns[index];
    for (size_t i = 0; i < spec->field_count; i++)
        if (strcmp(spec->fields[i].name, column->name) == 0 ||
            sources_find(spec->fields[i].from, slice_of(column->source)) >= 0)
            return false;
    for (size_t i = READING_FIRST_FIELD; i < index; i++)
        if (strcmp(table->columns[i].source, column->source) == 0)
            return false;
    return spec->infers_fields;
}

static bool names_field(const struct stream_spec *spec, int index, struct slice pattern)
{
    return spec->field_level >= 0 && (index == spec->field_level ||
                                      (index == spec->field_level + 1 && slice_is(pattern, "#")));
}

static bool names_device(const struct stream_spec *spec, int index, struct slice pattern)
{
    if (spec->device_level >= 0)
        return index == spec->device_level;
    return (slice_is(pattern, "+") || slice_is(pattern, "#")) && !names_field(spec, index, pattern);
}

static void join_levels(const struct stream_spec *spec, struct slice topic,
                        bool (*is_wanted)(const struct stream_spec *, int, struct slice),
                        struct buffer *out)
{
    struct slice filter = slice_of(spec->filter);
    struct slice pattern;
    struct slice level;
    bool is_first = true;
    for (int index = 0; topic.data && slice_split(&filter, '/', &pattern); index++) {
        struct slice rest = topic;
        slice_split(&topic, '/', &level);
        if (!is_wanted(spec, index, pattern))
            continue;
        if (!is_first)
            buffer_append_byte(out, '/');
        buffer_append_slice(out, slice_is(pattern, "#") ? rest : level);
        is_first = false;
    }
}

void stream_spec_device(const struct stream_spec *spec, struct slice topic, struct buffer *device)
{
    join_levels(spec, topic, names_device, device);
}

void stream_spec_field(const struct stream_spec *spec, struct slice topic, struct buffer *field)
{
    join_levels(spec, topic, names_field, field);
}

bool stream_spec_topics(const struct stream_spec *spec, struct slice device, struct buffer *out)
{
    struct slice filter = slice_of(spec->filter);
    struct slice pattern;
    out->length = 0;
    for (int index = 0; slice_split(&filter, '/', &pattern); index++) {
        struct slice level = pattern;
        if (names_device(spec, index, pattern) && slice_is(pattern, "#")) {
            if (!device.data)
                return index > 0;
            level = device;
            device.data = NULL;
        } else if (names_device(spec, index, pattern) && !slice_split(&device, '/', &level)) {
            return false;
        }
        if (index > 0)
            buffer_append_byte(out, '/');
        buffer_append_slice(out, level);
    }
    return !device.data;
}

/* As text, because the order of the fields matters. */
static char *without_sharing(const struct document *stream)
{
    json_t *body = json_loads(stream->body, 0, NULL);
    json_object_del(body, "offer");
    json_object_del(body, "personal");
    char *text = keys_to_text(body);
    json_decref(body);
    return text;
}

bool stream_refines_alike(const struct document *before, const struct document *after)
{
    char *first = without_sharing(before);
    char *second = without_sharing(after);
    bool is_same = before->automatic == after->automatic && strcmp(first, second) == 0;
    free(first);
    free(second);
    return is_same;
}
