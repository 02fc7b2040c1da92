#include "contract/odcs_schema.h"

#include "base/memory.h"
#include "contract/coverage.h"
#include "lake/duck.h"
#include "lake/sight/scene.h"

#include <math.h>

/* Beyond this a double is no longer sure to be the whole number that was written. */
#define WHOLE_MAX 0x1p53

json_t *odcs_number(double value)
{
    bool is_whole = fabs(value) <= WHOLE_MAX && value == floor(value);
    return is_whole ? json_integer((json_int_t)value) : json_real(value);
}

void odcs_add_custom(json_t *object, const char *property, json_t *value)
{
    if (!value)
        return;
    if (!keys_get(object, "customProperties"))
        json_object_set_new(object, "customProperties", json_array());
    json_array_append_new(keys_get(object, "customProperties"),
                          json_pack("{ss so}", "property", property, "value", value));
}

static json_t *describe_column(const struct column *column, bool is_required)
{
    static const char *const logical_types[] = {
        [COLUMN_FLOAT] = "number", [COLUMN_INT] = "integer",    [COLUMN_BOOL] = "boolean",
        [COLUMN_TEXT] = "string",  [COLUMN_TIME] = "timestamp", [COLUMN_JSON] = "string",
    };
    json_t *property =
        json_pack("{ss ss ss sb}", "name", column->name, "logicalType", logical_types[column->type],
                  "physicalType", duck_type_name(column->type), "required", is_required);
    /* The standard's default is 32 bits. */
    if (column_type_is_number(column->type))
        json_object_set_new(
            property, "logicalTypeOptions",
            json_pack("{ss}", "format", column->type == COLUMN_INT ? "i64" : "f64"));
    return property;
}

/* A field declares its limits and values in the unit that is sent. */
static double as_stored(const struct field *field, double sent)
{
    return field->converts && isfinite(sent) ? unit_convert(&field->conversion, sent) : sent;
}

static void add_limit(json_t *property, const char *name, double limit)
{
    if (isfinite(limit))
        json_object_set_new(keys_get(property, "logicalTypeOptions"), name, odcs_number(limit));
}

static void add_limits(json_t *property, const struct field *field)
{
    add_limit(property, "minimum", as_stored(field, field->minimum));
    add_limit(property, "maximum", as_stored(field, field->maximum));
}

static json_t *describe_value(const struct field *field, const struct scalar *value)
{
    if (field->type == COLUMN_TEXT)
        return json_stringn(value->text.data, value->text.length);
    if (field->type == COLUMN_FLOAT)
        return json_real(as_stored(field, value->cell.real));
    return field->type == COLUMN_INT ? json_integer(value->cell.integer)
                                     : json_boolean(value->cell.integer);
}

static void add_values(json_t *property, const struct field *field)
{
    if (field->value_count == 0)
        return;
    json_t *values = json_array();
    for (size_t i = 0; i < field->value_count; i++)
        json_array_append_new(values, describe_value(field, &field->values[i]));
    json_object_set_new(property, "quality",
                        json_pack("[{ss ss ss s{so} si}]", "type", "library", "metric",
                                  "invalidValues", "dimension", "conformity", "arguments",
                                  "validValues", values, "mustBe", 0));
}

/* `declared` is from coverage_describe. */
static void add_unit(json_t *property, const json_t *declared, const struct field *field)
{
    const json_t *keys = keys_get(keys_get(declared, "fields"), field->name);
    const char *unit = field->converts ? field->conversion.symbol : keys_get_text(keys, "unit");
    odcs_add_custom(property, "unit", json_string(unit));
}

static const struct field *field_of(const struct covered_stream *stream, size_t column)
{
    return &stream->spec->fields[column - READING_FIRST_FIELD];
}

static json_t *describe_readings(const struct covered_stream *stream, const json_t *declared)
{
    const struct schema *schema = stream->view->schema;
    json_t *properties = json_pack("[oo]", describe_column(&schema->columns[READING_TS], true),
                                   describe_column(&schema->columns[READING_DEVICE], true));
    for (size_t i = READING_FIRST_FIELD; i < schema->count; i++) {
        const struct field *field = field_of(stream, i);
        struct view_mask mask =
            stream->view->masks ? stream->view->masks[i] : (struct view_mask){0};
        json_t *property = describe_column(&schema->columns[i], !field->is_optional && !mask.needs);
        json_array_append_new(properties, property);
        if (mask.is_disguised)
            continue;
        add_limits(property, field);
        add_values(property, field);
        add_unit(property, declared, field);
        odcs_add_custom(property, "kind", field->is_counter ? json_string("counter") : NULL);
    }
    return properties;
}

static json_t *describe_bucket_column(const struct covered_stream *stream, const json_t *declared,
                                      const struct rollup_layout *layout, size_t column)
{
    json_t *property = describe_column(&layout->schema->columns[column], column <= BUCKET_N);
    if (column < BUCKET_FIRST_MEASURE)
        return property;
    size_t part = (column - BUCKET_FIRST_MEASURE) % MEASURE_COLUMNS;
    size_t measure = (column - BUCKET_FIRST_MEASURE) / MEASURE_COLUMNS;
    const struct field *field = field_of(stream, layout->measures[measure].field);
    if (part >= MEASURE_MIN && part <= MEASURE_LAST)
        add_limits(property, field);
    if (part != MEASURE_COUNT)
        add_unit(property, declared, field);
    return property;
}

static json_t *describe_buckets(const struct covered_stream *stream, const json_t *declared,
                                enum tier tier)
{
    struct scene scene;
    scene_make(&scene, stream->view, tier);
    json_t *properties = json_array();
    for (size_t i = 0; i < scene_shown_count(&scene); i++)
        json_array_append_new(properties, describe_bucket_column(stream, declared, &scene.layout,
                                                                 scene_shown(&scene, i)));
    scene_free(&scene);
    return properties;
}

char *odcs_table_name(const struct covered_stream *stream, enum tier tier)
{
    return tier == TIER_RAW ? memory_copy_text(stream->table)
                            : memory_printf("%s_%s", stream->table, tier_names[tier]);
}

static json_t *describe_grain(const struct view *view, enum tier tier)
{
    if (tier == TIER_RAW)
        return json_string("One row for each reading");
    if (tier == TIER_DAY && view->zone_name)
        return json_sprintf("One row for each device and day in %s", view->zone_name);
    return json_sprintf("One row for each device and %s", tier_names[tier]);
}

void odcs_append_tables(json_t *schema, const struct covered_stream *stream)
{
    json_t *declared = coverage_describe(stream);
    for (enum tier tier = stream->view->resolution; tier <= TIER_DAY; tier++) {
        char *name = odcs_table_name(stream, tier);
        json_t *properties = tier == TIER_RAW ? describe_readings(stream, declared)
                                              : describe_buckets(stream, declared, tier);
        json_array_append_new(
            schema, json_pack("{ss ss ss so so}", "name", name, "logicalType", "object",
                              "physicalType", "table", "dataGranularityDescription",
                              describe_grain(stream->view, tier), "properties", properties));
        free(name);
    }
    json_decref(declared);
}
