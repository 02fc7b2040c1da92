#include "compute/dolce/columns.h"

#include "base/memory.h"
#include "catalog/keys.h"
#include "reading/name.h"
#include "refine/stream.h"

static const char *const field_types[] = {
    [DOLCE_INT] = "int",   [DOLCE_FLOAT] = "float", [DOLCE_DURATION] = "int",
    [DOLCE_CHAR] = "text", [DOLCE_STRING] = "text", [DOLCE_TIME] = "time",
    [DOLCE_POS] = "float", [DOLCE_AREA] = "float",
};

static const char *regular(struct work *work, const char *name)
{
    return work_keep(work, name_from_data(slice_of(name)));
}

const char *columns_name_stream(struct work *work, const char *what, const char *name,
                                const char *ending)
{
    const char *stem = regular(work, name);
    const char *stream = work_print(work, "%s%s", stem, ending);
    if (stem[0] < 'a' || stem[0] > 'z' || strlen(stream) > DOCUMENT_NAME_MAX ||
        stream[strspn(stream, "abcdefghijklmnopqrstuvwxyz0123456789_")] ||
        stream_name_is_reserved(stream))
        work_fail(work, work->line, "%s would make \"%.100s\", which cannot name a stream", what,
                  stream);
    return stream;
}

const char *columns_field(struct work *work, const struct dolce_attribute *attribute, size_t part)
{
    return dolce_part_count(attribute->type) == 1
               ? attribute->column
               : work_print(work, "%s_%s", attribute->column, dolce_part_names[part]);
}

void columns_name(struct work *work, struct declaration *declaration, const char *const *taken)
{
    struct map fields = {0};
    for (size_t i = 0; i < declaration->attribute_count; i++) {
        struct dolce_attribute *attribute = &declaration->attributes[i];
        attribute->column = regular(work, attribute->name);
        if (!*attribute->column)
            work_fail(work, attribute->line, "an attribute's name needs a letter or a digit");
        for (const char *const *name = taken; *name; name++)
            if (strcmp(*name, attribute->column) == 0 && dolce_part_count(attribute->type) == 1)
                attribute->column = work_print(work, "%s_2", *name);
        for (size_t part = 0; part < dolce_part_count(attribute->type); part++) {
            const char *field = columns_field(work, attribute, part);
            if (map_find(&fields, slice_of(field)))
                work_fail(work, attribute->line, "two attributes of %s would be the column \"%s\"",
                          declaration->name, field);
            else
                map_add(&fields, slice_of(field), 1);
        }
    }
    map_clear(&fields);
}

static bool is_number(const char *type)
{
    return strcmp(type, "int") == 0 || strcmp(type, "float") == 0;
}

static void declare_part(struct work *work, const struct dolce_attribute *attribute, size_t part,
                         json_t *fields)
{
    const char *name = columns_field(work, attribute, part);
    const char *type = field_types[attribute->type];
    const char *known = keys_get_text(json_object_get(fields, name), "type");
    if (known && strcmp(known, type) != 0) {
        if (!is_number(known) || !is_number(type))
            work_refuse(work, attribute->line,
                        work_print(work, "\"%s\" as %s here and as %s in another event",
                                   attribute->name, type, known),
                        "rename one, or give one event a stream of its own with --events");
        type = "float";
    }
    json_t *field = json_pack("{sssb}", "type", type, "optional", true);
    /* A payload is sent under its columns' names, and an event is not. */
    if (!attribute->value && dolce_part_count(attribute->type) > 1)
        json_object_set_new(field, "from",
                            json_sprintf("%s.%s", attribute->name, dolce_part_names[part]));
    else if (!attribute->value && strcmp(name, regular(work, attribute->name)) != 0)
        json_object_set_new(field, "from", json_string(attribute->name));
    json_object_set_new(fields, name, field);
}

void columns_declare(struct work *work, const struct declaration *declaration, json_t *fields)
{
    for (size_t i = 0; i < declaration->attribute_count; i++)
        for (size_t part = 0; part < dolce_part_count(declaration->attributes[i].type); part++)
            declare_part(work, &declaration->attributes[i], part, fields);
}
