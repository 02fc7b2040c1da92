#include "refine/tables.h"

#include "base/memory.h"

/* Takes the schema. */
static struct lake_table *define(struct lake *lake, const struct document *document,
                                 const char *ending, struct schema *schema,
                                 const struct table_rules *rules, struct error *err)
{
    char *name = memory_printf("%s%s", document->name, ending);
    struct lake_table *table = lake_table_define(lake, name, document->id, schema, rules, err);
    schema_release(schema);
    free(name);
    return table;
}

static struct lake_table *define_readings(struct lake *lake, const struct document *document,
                                          struct error *err)
{
    const struct stream_spec *spec = document->spec;
    const char **counters = memory_new(spec->field_count, sizeof(char *));
    struct table_rules rules = {.zone = spec->zone_name, .counters = counters};
    for (size_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].is_counter)
            counters[rules.counter_count++] = spec->fields[i].name;
    memcpy(rules.keep, spec->keep.tiers, sizeof rules.keep);
    struct lake_table *table = define(lake, document, "", stream_spec_schema(spec), &rules, err);
    free(counters);
    return table;
}

int tables_define(struct stream *stream, struct lake *lake, const struct document *document,
                  struct error *err)
{
    *stream = (struct stream){.spec = document->spec};
    struct table_rules for_rejects = {.keep[TIER_RAW] = stream->spec->keep.rejects};
    stream->readings = define_readings(lake, document, err);
    if (stream->readings)
        stream->rejects =
            define(lake, document, STREAM_REJECTS_ENDING, schema_for_rejects(), &for_rejects, err);
    return stream->rejects ? 0 : -1;
}
