#include "query/form.h"

#include "base/memory.h"

static const struct {
    duckdb_type id;
    const char *name;
} form_types[] = {
    [FORM_TEXT] = {DUCKDB_TYPE_VARCHAR, "VARCHAR"},
    [FORM_WRITTEN] = {DUCKDB_TYPE_VARCHAR, "VARCHAR"},
    [FORM_LITERAL] = {DUCKDB_TYPE_VARCHAR, "VARCHAR"},
    [FORM_JSON] = {DUCKDB_TYPE_VARCHAR, "VARCHAR"},
    [FORM_TIME] = {DUCKDB_TYPE_TIMESTAMP_TZ, "TIMESTAMPTZ"},
    [FORM_REAL] = {DUCKDB_TYPE_DOUBLE, "DOUBLE"},
    [FORM_INTEGER] = {DUCKDB_TYPE_BIGINT, "BIGINT"},
    [FORM_BOOLEAN] = {DUCKDB_TYPE_BOOLEAN, "BOOLEAN"},
};

static enum form form_of(duckdb_logical_type type)
{
    switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_BOOLEAN:
        return FORM_BOOLEAN;
    case DUCKDB_TYPE_BIGINT:
        return FORM_INTEGER;
    case DUCKDB_TYPE_DOUBLE:
        return FORM_REAL;
    case DUCKDB_TYPE_TINYINT:
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_UTINYINT:
    case DUCKDB_TYPE_USMALLINT:
    case DUCKDB_TYPE_UINTEGER:
    case DUCKDB_TYPE_UBIGINT:
    case DUCKDB_TYPE_UHUGEINT:
    case DUCKDB_TYPE_BIGNUM:
    case DUCKDB_TYPE_FLOAT:
    case DUCKDB_TYPE_DECIMAL:
        return FORM_LITERAL;
    case DUCKDB_TYPE_TIMESTAMP:
    case DUCKDB_TYPE_TIMESTAMP_S:
    case DUCKDB_TYPE_TIMESTAMP_MS:
    case DUCKDB_TYPE_TIMESTAMP_NS:
    case DUCKDB_TYPE_TIMESTAMP_TZ:
        return FORM_TIME;
    case DUCKDB_TYPE_LIST:
    case DUCKDB_TYPE_ARRAY:
    case DUCKDB_TYPE_STRUCT:
    case DUCKDB_TYPE_MAP:
    case DUCKDB_TYPE_UNION:
        return FORM_JSON;
    case DUCKDB_TYPE_INTERVAL:
        return FORM_WRITTEN;
    default: {
        char *alias = duckdb_logical_type_get_alias(type);
        bool is_json = alias && strcmp(alias, "JSON") == 0;
        duckdb_free(alias);
        return is_json ? FORM_JSON : FORM_TEXT;
    }
    }
}

duckdb_type form_type(enum form form)
{
    return form_types[form].id;
}

bool form_is_ready(duckdb_logical_type type)
{
    enum form form = form_of(type);
    return form != FORM_JSON && duckdb_get_type_id(type) == form_type(form);
}

const char *form_type_name(duckdb_logical_type type)
{
    if (form_is_ready(type))
        return form_types[form_of(type)].name;
    switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_VARCHAR:
        return "JSON";
    case DUCKDB_TYPE_HUGEINT:
        return "HUGEINT";
    case DUCKDB_TYPE_DATE:
        return "DATE";
    default:
        return NULL;
    }
}

static void write_json(struct buffer *sql, const char *subject, duckdb_logical_type type,
                       int depth);

static void write_time(struct buffer *sql, const char *subject)
{
    buffer_printf(sql,
                  "regexp_replace(strftime(%s::TIMESTAMP, '%%Y-%%m-%%dT%%H:%%M:%%S.%%fZ'),"
                  " '([.]000)?000Z', 'Z')",
                  subject);
}

/* Takes the type. */
static void write_each(struct buffer *sql, const char *list, duckdb_logical_type item_type,
                       int depth)
{
    char *item = memory_printf("item%d", depth);
    buffer_printf(sql, "list_transform(%s, lambda %s: ", list, item);
    write_json(sql, item, item_type, depth + 1);
    buffer_append_byte(sql, ')');
    duckdb_destroy_logical_type(&item_type);
    free(item);
}

static void write_map(struct buffer *sql, const char *subject, duckdb_logical_type type, int depth)
{
    char *values = memory_printf("map_values(%s)", subject);
    duckdb_logical_type key_type = duckdb_map_type_key_type(type);
    buffer_printf(sql, "map(list_transform(map_keys(%s), lambda k: ", subject);
    if (form_of(key_type) == FORM_TIME)
        write_time(sql, "k");
    else
        buffer_append_text(sql, "k");
    buffer_append_text(sql, "), ");
    duckdb_destroy_logical_type(&key_type);
    write_each(sql, values, duckdb_map_type_value_type(type), depth);
    buffer_append_byte(sql, ')');
    free(values);
}

/* One with no names, such as (1, 2), is an array. */
static void write_struct(struct buffer *sql, const char *subject, duckdb_logical_type type,
                         int depth)
{
    buffer_printf(sql, "CASE WHEN %s IS NOT NULL THEN ", subject);
    for (idx_t i = 0; i < duckdb_struct_type_child_count(type); i++) {
        char *name = duckdb_struct_type_child_name(type, i);
        char *member = memory_printf("struct_extract_at(%s, %d)", subject, (int)i + 1);
        duckdb_logical_type member_type = duckdb_struct_type_child_type(type, i);
        buffer_append_text(sql, i > 0 ? ", " : *name ? "json_object(" : "json_array(");
        if (*name) {
            buffer_append_quoted(sql, slice_of(name), '\'');
            buffer_append_text(sql, ", ");
        }
        write_json(sql, member, member_type, depth);
        duckdb_destroy_logical_type(&member_type);
        free(member);
        duckdb_free(name);
    }
    buffer_append_text(sql, ") END");
}

/* to_json alone would write the times inside a value in DuckDB's way, not as RFC 3339. */
static void write_json(struct buffer *sql, const char *subject, duckdb_logical_type type, int depth)
{
    duckdb_type id = duckdb_get_type_id(type);
    buffer_append_text(sql, "to_json(");
    if (id == DUCKDB_TYPE_LIST)
        write_each(sql, subject, duckdb_list_type_child_type(type), depth);
    else if (id == DUCKDB_TYPE_ARRAY)
        write_each(sql, subject, duckdb_array_type_child_type(type), depth);
    else if (id == DUCKDB_TYPE_MAP)
        write_map(sql, subject, type, depth);
    else if (id == DUCKDB_TYPE_STRUCT)
        write_struct(sql, subject, type, depth);
    else if (form_of(type) == FORM_TIME)
        write_time(sql, subject);
    else
        buffer_append_text(sql, subject);
    buffer_append_byte(sql, ')');
}

enum form form_write(struct buffer *sql, const char *subject, duckdb_logical_type type)
{
    enum form form = form_of(type);
    if (form == FORM_JSON)
        write_json(sql, subject, type, 0);
    else
        buffer_append_text(sql, subject);
    buffer_printf(sql, "::%s", form_types[form].name);
    return form;
}
