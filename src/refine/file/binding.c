#include "refine/file/binding.h"

#include "catalog/keys.h"
#include "reading/name.h"
#include "refine/file/cell.h"
#include "refine/stream.h"

/* From the surest match of a heading with a field to the loosest. */
enum match {
    MATCH_PATH,
    MATCH_LIKE_PATH,
    MATCH_LIKE_NAME,
    MATCH_WITHOUT_UNIT,
    MATCHES,
};

void bindings_free(struct bindings *bindings)
{
    for (size_t i = 0; i < bindings->count; i++)
        free(bindings->list[i].key);
    map_clear(&bindings->names);
    free(bindings->list);
}

static json_t *columns_of(const json_t *stream)
{
    return keys_get(keys_get(stream, "status"), "fields");
}

static bool infers(const json_t *stream)
{
    const json_t *infer = keys_get(stream, "infer");
    return infer ? json_is_true(infer) : !keys_get(stream, "fields");
}

/* A document shows the fields that were inferred, too. */
static bool is_declared(const json_t *field)
{
    return !json_is_true(keys_get(field, "inferred"));
}

/* Whether a value of the wrong type goes to _extra, as it does where no field is declared. */
static bool blanks(const json_t *stream)
{
    const char *invalid = keys_get_text(stream, "invalid");
    if (invalid && slice_is_any_case(slice_of(invalid), "blank"))
        return true;
    const char *key = NULL;
    json_t *field = NULL;
    json_object_foreach(keys_get(stream, "fields"), key, field)
        if (is_declared(field))
            return false;
    return !invalid;
}

static const json_t *find_declaration(const json_t *stream, const char *name)
{
    const char *key = NULL;
    json_t *field = NULL;
    json_object_foreach(keys_get(stream, "fields"), key, field) {
        char *made = name_from_data(slice_of(key));
        bool is_it = strcmp(made, name) == 0;
        free(made);
        if (is_it && is_declared(field))
            return field;
    }
    return NULL;
}

static bool is_taken(const struct bindings *bindings, const char *name)
{
    return map_find(&bindings->names, slice_of(name)) != NULL;
}

static const char *take_name(struct bindings *bindings, const char *name)
{
    return map_key(map_add(&bindings->names, slice_of(name), 1)).data;
}

static bool matches(enum match match, struct slice heading, const char *name, const char *path)
{
    struct slice inside;
    switch (match) {
    case MATCH_PATH:
        return slice_is(heading, path);
    case MATCH_LIKE_PATH:
        return sheet_headings_match(heading, slice_of(path));
    case MATCH_LIKE_NAME:
        return sheet_headings_match(heading, slice_of(name));
    default:
        heading = words_before_brackets(heading, &inside);
        return sheet_headings_match(heading, slice_of(path)) ||
               sheet_headings_match(heading, slice_of(name));
    }
}

/* A declared field may have a list of paths. */
static bool matches_field(enum match match, struct slice heading, const char *name,
                          const json_t *stream)
{
    const char *path = keys_get_text(keys_get(columns_of(stream), name), "from");
    const json_t *paths = keys_get(keys_get(keys_get(stream, "fields"), name), "from");
    bool found = matches(match, heading, name, path ? path : name);
    for (size_t i = 0; !found && json_is_string(json_array_get(paths, i)); i++)
        found = matches(match, heading, name, json_string_value(json_array_get(paths, i)));
    return found;
}

static void bind_to_existing(struct bindings *bindings, struct binding *binding,
                             struct slice heading, enum match match, const json_t *stream)
{
    const char *name = NULL;
    json_t *column = NULL;
    json_object_foreach(columns_of(stream), name, column) {
        const char *path = keys_get_text(column, "from");
        if (!matches_field(match, heading, name, stream) || is_taken(bindings, name))
            continue;
        const json_t *declaration = find_declaration(stream, name);
        /* A time or a device is a field as well only where that is declared. */
        if (!declaration &&
            (!infers(stream) || binding->use >= BINDING_TIME || match == MATCH_WITHOUT_UNIT))
            continue;
        int type = COLUMN_FLOAT;
        keys_get_choice(column, "type", column_type_names, &type, &(struct error){0});

        binding->use = BINDING_FIELD;
        binding->name = take_name(bindings, name);
        binding->key = memory_copy_text(path ? path : name);
        binding->type = (enum column_type)type;
        binding->strays_reject = declaration && !blanks(stream);
        return;
    }
}

struct names {
    const struct bindings *bindings;
    const json_t *stream;
};

static bool is_in_use(const void *context, const char *name)
{
    const struct names *names = context;
    return is_taken(names->bindings, name) || keys_get(columns_of(names->stream), name);
}

static void bind_to_new(struct bindings *bindings, struct binding *binding, struct slice heading,
                        const json_t *stream)
{
    char *name = name_for_field(heading, is_in_use, &(struct names){bindings, stream});
    char *made = name_from_data(heading);
    bool is_plain = strcmp(name, made) == 0 && heading.length <= NAME_SOURCE_MAX;
    binding->name = take_name(bindings, name);
    binding->key = is_plain ? slice_copy(heading) : memory_copy_text(name);
    binding->is_new = true;
    free(name);
    free(made);
}

static struct binding first_look(const struct findings *findings, size_t column)
{
    const struct sheet_column *own = &findings->sheet->columns[column];
    const struct tally *tally = &findings->census->columns[column].tally;
    struct binding binding = {
        .type = tally_type(tally, slice_of(own->heading)),
        .unit = tally_unit(tally) ? tally_unit(tally) : own->unit,
        .has_unit_in_cells = tally_unit(tally) != NULL,
        .decimal = findings->decimal,
    };
    binding.may_mislead = tally_may_mislead(tally, binding.type);
    bool is_at_edge = column == 0 || column + 1 == findings->sheet->column_count;
    if (timing_uses(findings->timing, column))
        binding.use = BINDING_TIME;
    else if (column == findings->device_column)
        binding.use = BINDING_DEVICE;
    else if (own->is_unnamed && is_at_edge && findings->sheet->has_header &&
             tally->numbers == findings->census->rows && tally->fractions == 0 &&
             !tally->has_repeats)
        binding.use = BINDING_ROW_NUMBER;
    else if (tally->present == 0)
        binding.use = BINDING_EMPTY;
    return binding;
}

/* A file in °F must not go into a field in °C as it is. */
static void bind_unit(struct binding *binding, struct slice heading, const json_t *stream)
{
    struct slice given;
    struct error unknown;
    words_before_brackets(heading, &given);
    given = binding->unit ? slice_of(binding->unit) : given;
    const char *declared = keys_get_text(find_declaration(stream, binding->name), "unit");
    struct unit_conversion *conversion = &binding->conversion;
    if (declared && unit_conversion_find(given, slice_of(declared), conversion, &unknown) == 0)
        binding->converts = conversion->factor != conversion->divisor || conversion->offset != 0;
    else if (declared ? !slice_is(given, declared)
                      : !binding->is_new && unit_find(given, &(struct unit){0}, &unknown) == 0)
        binding->lost_unit = given;
}

static bool is_read_by_another(const json_t *stream, const char *name)
{
    const char *other = NULL;
    json_t *column = NULL;
    json_object_foreach(columns_of(stream), other, column)
        if (strcmp(other, name) != 0 && matches_field(MATCH_PATH, slice_of(name), other, stream))
            return true;
    return false;
}

/* The hub takes a field by its name from a reading that states its time. That holds even if the
 * field's paths are changed and the log is reprocessed. */
static void prefer_name(struct binding *binding, const json_t *stream)
{
    if (!find_declaration(stream, binding->name) || is_read_by_another(stream, binding->name))
        return;
    free(binding->key);
    binding->key = memory_copy_text(binding->name);
}

int bindings_make(struct bindings *bindings, const struct findings *findings, const json_t *stream,
                  struct error *err)
{
    const struct sheet *sheet = findings->sheet;
    *bindings = (struct bindings){memory_new(sheet->column_count, sizeof *bindings->list),
                                  .count = sheet->column_count};
    for (size_t i = 0; i < bindings->count; i++)
        bindings->list[i] = first_look(findings, i);
    for (enum match match = 0; match < MATCHES; match++)
        for (size_t i = 0; i < bindings->count; i++)
            if (!bindings->list[i].name && bindings->list[i].use != BINDING_ROW_NUMBER)
                bind_to_existing(bindings, &bindings->list[i], sheet_heading(sheet, i), match,
                                 stream);
    size_t fields = json_object_size(columns_of(stream));
    for (size_t i = 0; i < bindings->count; i++) {
        struct binding *binding = &bindings->list[i];
        if (binding->use != BINDING_FIELD)
            continue;
        if (!binding->name)
            bind_to_new(bindings, binding, sheet_heading(sheet, i), stream);
        if (binding->is_new &&
            (!infers(stream) || binding->type == COLUMN_JSON || fields++ >= STREAM_FIELDS_MAX))
            binding->use = BINDING_EXTRA;
        bool is_numeric = column_type_is_number(binding->type);
        if (is_numeric && !binding->decimal &&
            census_find_decimal(findings->census, sheet, i, &binding->decimal, err) < 0)
            return -1;
        if (is_numeric)
            bind_unit(binding, sheet_heading(sheet, i), stream);
        if (findings->timing->count > 0)
            prefer_name(binding, stream);
    }
    return 0;
}

static json_t *declare_field(const struct binding *binding)
{
    json_t *field = json_pack("{ss}", "type", column_type_names[binding->type]);
    struct unit unit;
    if (binding->unit && binding->type == COLUMN_FLOAT &&
        unit_find(slice_of(binding->unit), &unit, &(struct error){0}) == 0)
        json_object_set_new(field, "unit", json_string(binding->unit));
    return field;
}

json_t *bindings_declare(const struct bindings *bindings, const json_t *stream)
{
    /* A stream that devices or its owner's checks shape is changed only where it must be. */
    bool is_for_files = !keys_get(stream, "topic") && blanks(stream);
    json_t *added = json_object();
    for (const struct binding *each = bindings->list; each < bindings->list + bindings->count;
         each++)
        if (each->use == BINDING_FIELD && each->is_new && (is_for_files || each->may_mislead) &&
            !keys_get(columns_of(stream), each->name))
            json_object_set_new(added, each->name, declare_field(each));
    json_t *document = NULL;
    if (json_object_size(added) > 0 && infers(stream)) {
        document = stream ? json_deep_copy(stream) : json_object();
        json_object_del(document, "status");
        json_object_set_new(document, "infer", json_true());
        if (blanks(stream))
            json_object_set_new(document, "invalid", json_string("blank"));
        if (!keys_get(document, "fields"))
            json_object_set_new(document, "fields", json_object());
        json_object_update(keys_get(document, "fields"), added);
    }
    json_decref(added);
    return document;
}
