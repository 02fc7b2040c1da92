#include "refine/tables.h"

#include "base/memory.h"

/* Takes the schema. */
static struct lake_table *define(struct lake *lake, const struct document *document,
                                 const char *ending, struct schema *schema, struct error *err)
{
    char *name = memory_printf("%s%s", document->name, ending);
    struct lake_table *table = lake_table_define(lake, name, document->id, schema, err);
    schema_release(schema);
    free(name);
    return table;
}

int tables_define(struct stream *stream, struct lake *lake, const struct document *document,
                  struct error *err)
{
    *stream = (struct stream){.spec = document->spec};
    stream->readings = define(lake, document, "", stream_spec_schema(stream->spec), err);
    if (stream->readings)
        stream->rejects = define(lake, document, STREAM_REJECTS_ENDING, schema_for_rejects(), err);
    return stream->rejects ? 0 : -1;
}
