#include "lake/rollup/layout.h"

#include "base/memory.h"

static void add_bucket_columns(struct schema *schema)
{
    static const struct {
        const char *name;
        enum column_type type;
    } columns[BUCKET_FIRST_MEASURE] = {
        {"ts", COLUMN_TIME},   {"device", COLUMN_TEXT},    {"n", COLUMN_INT},
        {"_at", COLUMN_TIME},  {"_position", COLUMN_INT},  {"lat", COLUMN_FLOAT},
        {"lon", COLUMN_FLOAT}, {"_place_at", COLUMN_TIME}, {"_place_position", COLUMN_INT},
    };
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        schema_add(schema, columns[i].name, columns[i].type, NULL);
}

/* No ending has a _ of its own, so no two fields can make the same name. */
static void add_measure(struct rollup_layout *layout, size_t index)
{
    static const char *const endings[MEASURE_COLUMNS] = {"count", "sum",   "min", "max",     "avg",
                                                         "last",  "delta", "at",  "position"};
    const struct column *field = &layout->readings->columns[index];
    const enum column_type types[MEASURE_COLUMNS] = {COLUMN_INT,   COLUMN_FLOAT, field->type,
                                                     field->type,  COLUMN_FLOAT, field->type,
                                                     COLUMN_FLOAT, COLUMN_TIME,  COLUMN_INT};
    struct measure measure = {index, layout->schema->count, field->type,
                              recipe_is_counter(layout->recipe, field->name)};
    layout->measures[layout->measure_count++] = measure;
    for (size_t i = 0; i < MEASURE_COLUMNS; i++) {
        char *name = memory_printf("%s_%s", field->name, endings[i]);
        schema_add(layout->schema, name, types[i], NULL);
        free(name);
        if (i < MEASURE_DELTA || (i == MEASURE_DELTA && measure.is_counter))
            layout->shown[layout->shown_count++] = measure.column + i;
    }
}

void rollup_layout_make(struct rollup_layout *layout, const struct schema *readings,
                        const struct recipe *recipe)
{
    *layout = (struct rollup_layout){
        .readings = readings,
        .recipe = recipe,
        .schema = schema_new(false),
        .measures = memory_new(readings->count, sizeof *layout->measures),
        .place = place_find(readings),
        .shown = memory_new(readings->count * MEASURE_COLUMNS, sizeof *layout->shown),
    };
    add_bucket_columns(layout->schema);
    for (size_t i = 0; i <= BUCKET_N; i++)
        layout->shown[layout->shown_count++] = i;
    for (size_t i = READING_FIRST_FIELD; i < readings->count; i++)
        if (column_type_is_number(readings->columns[i].type))
            add_measure(layout, i);
    for (size_t i = BUCKET_LAT; layout->place.count > 0 && i <= BUCKET_LON; i++)
        layout->shown[layout->shown_count++] = i;
}

void rollup_layout_free(struct rollup_layout *layout)
{
    schema_release(layout->schema);
    free(layout->measures);
    free(layout->shown);
}

void rollup_want(bool *wanted, size_t column)
{
    wanted[BUCKET_TS] = wanted[BUCKET_DEVICE] = wanted[BUCKET_N] = true;
    if (column == BUCKET_LAT || column == BUCKET_LON)
        memset(wanted + BUCKET_AT, true, BUCKET_FIRST_MEASURE - BUCKET_AT);
    if (column < BUCKET_FIRST_MEASURE)
        return;
    size_t part = (column - BUCKET_FIRST_MEASURE) % MEASURE_COLUMNS;
    bool *measure = wanted + column - part;
    measure[part == MEASURE_AVG ? MEASURE_SUM : part] = true;
    if (part != MEASURE_DELTA)
        measure[MEASURE_COUNT] = measure[MEASURE_LAST] = true;
    if (part == MEASURE_LAST)
        measure[MEASURE_AT] = measure[MEASURE_POSITION] = wanted[BUCKET_AT] =
            wanted[BUCKET_POSITION] = true;
}
