#include "api/readings_preview.h"

#define FIRST_ROWS_MAX 10
#define ROW_BYTES_MAX (64 * KIB)

static json_t *describe_columns(const struct import *import)
{
    json_t *columns = json_array();
    struct import_column column;
    for (size_t i = 0; import_describe_column(import, i, &column); i++)
        json_array_append_new(columns,
                              json_pack("{sssssssssIss*}", "heading", column.heading, "use",
                                        column.use, "type", column.type, "unit", column.unit,
                                        "missing", (json_int_t)column.missing, "key", column.key));
    return columns;
}

json_t *readings_preview_new(const struct import *import)
{
    json_t *preview = json_object();
    struct buffer text = {0};
    const char *name = NULL;
    for (size_t i = 0; (name = import_describe_aspect(import, i, &text)); i++)
        if (text.length > 0)
            json_object_set_new(preview, name, json_string(buffer_text(&text)));
    buffer_free(&text);
    json_object_update_new(preview, json_pack("{sosis[]}", "columns", describe_columns(import),
                                              "readable", 0, "first"));
    return preview;
}

/* An integer that is too large for the library is shown rounded. */
static json_t *parse_reading(struct slice json)
{
    json_t *exact = json_loadb(json.data, json.length, JSON_ALLOW_NUL, NULL);
    return exact
               ? exact
               : json_loadb(json.data, json.length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
}

void readings_preview_add(json_t *preview, const struct import_row *row)
{
    json_t *readable = json_object_get(preview, "readable");
    json_t *first = json_object_get(preview, "first");
    json_integer_set(readable, json_integer_value(readable) + 1);
    if (json_array_size(first) == FIRST_ROWS_MAX || row->json.length >= ROW_BYTES_MAX)
        return;
    json_t *reading = parse_reading(row->json);
    if (reading)
        json_array_append_new(
            first, json_pack("{sIso}", "line", (json_int_t)row->line, "reading", reading));
}
