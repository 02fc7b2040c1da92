/* Reads DuckDB's optimised plan, in which constants are folded and filters lie directly over
 * their scans, to learn what rows a query can use. The C API pushes down no filters itself.
 * Whatever is not recognised rules nothing out. */
#include "base/memory.h"
#include "catalog/keys.h"
#include "lake/condition.h"
#include "query/job.h"

/* A scan, and where its condition is written. */
struct source {
    const struct job_table *table;
    const json_t *scan;
    struct buffer *out;
};

static bool has(const json_t *node, const char *key, const char *value)
{
    const char *text = keys_get_text(node, key);
    return text && strcmp(text, value) == 0;
}

static const struct column *column_of(const struct source *source, const json_t *expression)
{
    if (!has(expression, "type", "BOUND_REF"))
        return NULL;
    size_t output = (size_t)json_integer_value(keys_get(expression, "index"));
    const json_t *read = json_array_get(keys_get(source->scan, "column_indexes"), output);
    const json_t *index = keys_get(read, "index");
    const struct schema *schema = source->table->schema;
    if (!json_is_integer(index) || (size_t)json_integer_value(index) >= schema->count ||
        keys_get(source->scan, "projection_ids"))
        return NULL;
    return &schema->columns[json_integer_value(index)];
}

static bool constant_of(const json_t *expression, enum column_type type, struct scalar *scalar)
{
    const json_t *constant = keys_get(expression, "value");
    const json_t *constant_type = keys_get(constant, "type");
    const json_t *value = keys_get(constant, "value");
    const char *id = type == COLUMN_TIME ? "TIMESTAMP WITH TIME ZONE" : duck_type_name(type);
    /* A collation changes what text is equal to. */
    if (!has(expression, "type", "VALUE_CONSTANT") || !has(constant_type, "id", id) ||
        keys_get(keys_get(constant_type, "type_info"), "collation"))
        return false;
    *scalar = (struct scalar){.text = {json_string_value(value), json_string_length(value)}};
    if (type == COLUMN_FLOAT)
        scalar->cell.real = json_number_value(value);
    else
        scalar->cell.integer = json_is_true(value) + json_integer_value(value);
    if (column_type_is_text(type))
        return json_is_string(value);
    return type == COLUMN_FLOAT ? json_is_real(value)
                                : json_is_integer(value) || json_is_boolean(value);
}

static void write_comparison(const struct source *source, const json_t *subject,
                             enum comparison comparison, const json_t *other)
{
    const struct column *column = column_of(source, subject);
    struct scalar value;
    if (column && constant_of(other, column->type, &value))
        condition_compare(source->out, column->name, column->type, comparison, &value);
    else
        condition_unknown(source->out);
}

static bool write_if_comparison(const struct source *source, const json_t *expression)
{
    static const struct {
        const char *type;
        enum comparison as_written, mirrored;
    } forms[] = {
        {"COMPARE_EQUAL", COMPARE_EQUAL, COMPARE_EQUAL},
        {"COMPARE_LESSTHAN", COMPARE_LESS, COMPARE_GREATER},
        {"COMPARE_LESSTHANOREQUALTO", COMPARE_LESS_OR_EQUAL, COMPARE_GREATER_OR_EQUAL},
        {"COMPARE_GREATERTHAN", COMPARE_GREATER, COMPARE_LESS},
        {"COMPARE_GREATERTHANOREQUALTO", COMPARE_GREATER_OR_EQUAL, COMPARE_LESS_OR_EQUAL},
    };
    const json_t *left = keys_get(expression, "left");
    const json_t *right = keys_get(expression, "right");
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (!has(expression, "type", forms[i].type))
            continue;
        if (column_of(source, left))
            write_comparison(source, left, forms[i].as_written, right);
        else
            write_comparison(source, right, forms[i].mirrored, left);
        return true;
    }
    return false;
}

static void write_between(const struct source *source, const json_t *between)
{
    const json_t *input = keys_get(between, "input");
    bool above = json_is_false(keys_get(between, "lower_inclusive"));
    bool below = json_is_false(keys_get(between, "upper_inclusive"));
    condition_all_of(source->out, 2);
    write_comparison(source, input, above ? COMPARE_GREATER : COMPARE_GREATER_OR_EQUAL,
                     keys_get(between, "lower"));
    write_comparison(source, input, below ? COMPARE_LESS : COMPARE_LESS_OR_EQUAL,
                     keys_get(between, "upper"));
}

static void write_expression(const struct source *source, const json_t *expression);

static void write_each(const struct source *source, void (*join)(struct buffer *, size_t),
                       const json_t *expressions)
{
    join(source->out, json_array_size(expressions));
    for (size_t i = 0; i < json_array_size(expressions); i++)
        write_expression(source, json_array_get(expressions, i));
}

static void write_expression(const struct source *source, const json_t *expression)
{
    const json_t *children = keys_get(expression, "children");
    const json_t *first = json_array_get(children, 0);
    const struct column *column = column_of(source, first);
    if (first && has(expression, "type", "CONJUNCTION_AND")) {
        write_each(source, condition_all_of, children);
    } else if (first && has(expression, "type", "CONJUNCTION_OR")) {
        write_each(source, condition_any_of, children);
    } else if (column && has(expression, "type", "COMPARE_IN")) {
        condition_any_of(source->out, json_array_size(children) - 1);
        for (size_t i = 1; i < json_array_size(children); i++)
            write_comparison(source, first, COMPARE_EQUAL, json_array_get(children, i));
    } else if (column && has(expression, "type", "OPERATOR_IS_NOT_NULL")) {
        condition_not_null(source->out, column->name);
    } else if (has(expression, "type", "COMPARE_BETWEEN")) {
        write_between(source, expression);
    } else if (!write_if_comparison(source, expression)) {
        condition_unknown(source->out);
    }
}

/* A table may be scanned more than once, and then a file is needed if any scan needs it. */
static void add_scan(struct job *job, const json_t *scan, const json_t *parent)
{
    const json_t *parameter = json_array_get(keys_get(scan, "parameters"), 0);
    size_t index = (size_t)json_integer_value(keys_get(parameter, "value"));
    if (index >= job->table_count)
        return;
    struct job_table *table = &job->tables[index];
    struct buffer condition = {0};
    if (table->condition.length > 0)
        condition_any_of(&condition, 2);
    buffer_append_slice(&condition, buffer_slice(&table->condition));
    if (has(parent, "type", "LOGICAL_FILTER"))
        write_each(&(struct source){table, scan, &condition}, condition_all_of,
                   keys_get(parent, "expressions"));
    else
        condition_unknown(&condition);
    buffer_free(&table->condition);
    table->condition = condition;
}

static void walk(struct job *job, const json_t *nodes, const json_t *parent)
{
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        if (has(node, "type", "LOGICAL_GET") && has(node, "name", JOB_SCAN_FUNCTION))
            add_scan(job, node, parent);
        walk(job, keys_get(node, "children"), node);
    }
}

/* NULL if it cannot be had. */
static json_t *fetch_plan(struct job *job)
{
    /* The plan has 2^64 - 1 for "none", which Jansson cannot hold. Inside a string a quote
     * follows a backslash, so the pattern can match only after a key. */
    struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT regexp_replace(json_serialize_plan(");
    buffer_append_quoted(&sql, slice_of(job->sql), '\'');
    buffer_append_text(&sql, ", optimize := true, skip_null := true, skip_empty := true)::VARCHAR,"
                             " '([a-z]\":)1844674407370955161[0-5]', '\\1null', 'g')");
    json_t *plan = NULL;
    duckdb_result result;
    if (duckdb_query(job->callers.connection, buffer_text(&sql), &result) == DuckDBSuccess) {
        duckdb_data_chunk chunk = duckdb_fetch_chunk(result);
        struct slice text =
            chunk ? duck_text(duckdb_data_chunk_get_vector(chunk, 0), 0) : SLICE("");
        plan = json_loadb(text.data, text.length, JSON_ALLOW_NUL, NULL);
        duckdb_destroy_data_chunk(&chunk);
    }
    duckdb_destroy_result(&result);
    buffer_free(&sql);
    return plan;
}

void plan_find_conditions(struct job *job)
{
    bool has_files = false;
    for (size_t i = 0; i < job->table_count; i++)
        has_files |= job->tables[i].files > 0;
    json_t *plan = has_files ? fetch_plan(job) : NULL;
    walk(job, keys_get(plan, "plans"), NULL);
    json_decref(plan);
}
