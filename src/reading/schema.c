#include "reading/schema.h"

#include "base/memory.h"

const char *const column_type_names[] = {"float", "int", "bool", "text", "time", "json", NULL};

struct schema *schema_new(bool holds_readings)
{
    struct schema *schema = memory_new(1, sizeof *schema);
    schema->references = 1;
    schema->holds_readings = holds_readings;
    return schema;
}

struct schema *schema_for_readings(void)
{
    struct schema *schema = schema_new(true);
    schema_add(schema, "ts", COLUMN_TIME, NULL);
    schema_add(schema, "device", COLUMN_TEXT, NULL);
    schema_add(schema, "_received", COLUMN_TIME, NULL);
    schema_add(schema, "_position", COLUMN_INT, NULL);
    schema_add(schema, "_extra", COLUMN_JSON, NULL);
    return schema;
}

struct schema *schema_for_rejects(void)
{
    struct schema *schema = schema_new(false);
    schema_add(schema, "_received", COLUMN_TIME, NULL);
    schema_add(schema, "topic", COLUMN_TEXT, NULL);
    schema_add(schema, "payload", COLUMN_TEXT, NULL);
    schema_add(schema, "reason", COLUMN_TEXT, NULL);
    return schema;
}

struct schema *schema_copy(const struct schema *schema)
{
    struct schema *copy = schema_new(schema->holds_readings);
    for (size_t i = 0; i < schema->count; i++)
        schema_add(copy, schema->columns[i].name, schema->columns[i].type,
                   schema->columns[i].source);
    return copy;
}

void schema_add(struct schema *schema, const char *name, enum column_type type, const char *source)
{
    struct column column = {memory_copy_text(name), type, source ? memory_copy_text(source) : NULL};
    ARRAY_PUSH(schema->columns, schema->count, schema->capacity, column);
}

struct schema *schema_retain(const struct schema *schema)
{
    struct schema *shared = (struct schema *)schema;
    references_add(&shared->references);
    return shared;
}

void schema_release(struct schema *schema)
{
    if (!schema || !references_drop(&schema->references))
        return;
    for (size_t i = 0; i < schema->count; i++) {
        free(schema->columns[i].name);
        free(schema->columns[i].source);
    }
    free(schema->columns);
    free(schema);
}

bool schema_equal(const struct schema *a, const struct schema *b)
{
    if (!b || a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (strcmp(a->columns[i].name, b->columns[i].name) != 0 ||
            a->columns[i].type != b->columns[i].type)
            return false;
    return true;
}

int schema_find(const struct schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->count; i++)
        if (strcmp(schema->columns[i].name, name) == 0)
            return (int)i;
    return -1;
}

size_t schema_shown(const struct schema *schema, size_t place)
{
    if (!schema->holds_readings || place <= READING_DEVICE)
        return place;
    size_t fields = schema->count - READING_FIRST_FIELD;
    size_t after_device = place - READING_RECEIVED;
    return after_device < fields ? READING_FIRST_FIELD + after_device : place - fields;
}
