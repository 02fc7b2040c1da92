/* Reads DuckDB's optimised plan, in which constants are folded and filters lie close above
 * their scans, to learn what rows a query can use. The C API pushes down no filters itself.
 * Whatever is not recognised rules nothing out. */
#include "base/memory.h"
#include "base/timestamp.h"
#include "catalog/keys.h"
#include "lake/condition.h"
#include "query/job.h"

#include <ctype.h>

/* A node of the plan, with the way back to the root. */
struct trail {
    const json_t *node;
    const struct trail *parent;
};

/* What a filter reads: a node with only filters and projections between it and a table's scan. */
struct source {
    const struct job_table *table;
    const json_t *node;
    struct buffer *out;
};

static bool has(const json_t *node, const char *key, const char *value)
{
    const char *text = keys_get_text(node, key);
    return text && strcmp(text, value) == 0;
}

static const json_t *item_at(const json_t *node, const char *key, const json_t *index)
{
    return json_is_integer(index)
               ? json_array_get(keys_get(node, key), (size_t)json_integer_value(index))
               : NULL;
}

static const json_t *index_of(const json_t *expression)
{
    return has(expression, "type", "BOUND_REF") ? keys_get(expression, "index") : NULL;
}

/* The table's column that `expression` is, unchanged, or NULL. */
static const struct column *column_of(const struct source *source, const json_t *expression)
{
    const json_t *node = source->node;
    const json_t *index = index_of(expression);
    for (; !has(node, "type", "LOGICAL_GET");
         node = json_array_get(keys_get(node, "children"), 0)) {
        if (has(node, "type", "LOGICAL_PROJECTION"))
            index = index_of(item_at(node, "expressions", index));
        else if (keys_get(node, "projection_map"))
            index = item_at(node, "projection_map", index);
    }
    index = keys_get(item_at(node, "column_indexes", index), "index");
    const struct schema *schema = source->table->schema;
    if (!json_is_integer(index) || (size_t)json_integer_value(index) >= schema->count ||
        keys_get(node, "projection_ids"))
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

/* What `expression` casts to that type, or NULL. */
static const json_t *cast_from(const json_t *expression, const char *type)
{
    return has(expression, "type", "OPERATOR_CAST") &&
                   has(keys_get(expression, "return_type"), "id", type)
               ? keys_get(expression, "child")
               : NULL;
}

/* The same as column_of, for a time. Dropping its zone changes nothing, as the session's is UTC. */
static const struct column *time_of(const struct source *source, const json_t *expression)
{
    const json_t *zoned = cast_from(expression, "TIMESTAMP");
    const struct column *column = column_of(source, zoned ? zoned : expression);
    return column && column->type == COLUMN_TIME ? column : NULL;
}

/* A constant of that type, which is no further from zero than `limit`. */
static bool count_of(const json_t *expression, const char *type, int64_t limit, int64_t *count)
{
    const json_t *constant = keys_get(expression, "value");
    const json_t *value = keys_get(constant, "value");
    *count = json_integer_value(value);
    return has(keys_get(constant, "type"), "id", type) && json_is_integer(value) &&
           *count >= -limit && *count <= limit;
}

static void compare_time(struct buffer *out, const char *column, enum comparison comparison,
                         int64_t time)
{
    condition_compare(out, column, COLUMN_TIME, comparison, &(struct scalar){.cell.integer = time});
}

/* Compares with a whole day or hour, which begins at `first`. */
static void write_period(struct buffer *out, const char *column,
                         void (*compare)(struct buffer *, const char *, enum comparison, int64_t),
                         enum comparison comparison, int64_t first, int64_t length)
{
    if (comparison == COMPARE_EQUAL) {
        condition_all_of(out, 2);
        compare(out, column, COMPARE_GREATER_OR_EQUAL, first);
        comparison = COMPARE_LESS_OR_EQUAL;
    }
    bool is_from_first = comparison == COMPARE_LESS || comparison == COMPARE_GREATER_OR_EQUAL;
    compare(out, column, comparison, is_from_first ? first : first + length - 1);
}

/* A time cast to DATE, against a constant. */
static bool write_if_by_day(const struct source *source, const json_t *cast,
                            enum comparison comparison, const json_t *other)
{
    const struct column *column = time_of(source, cast_from(cast, "DATE"));
    int64_t day = 0;
    if (!column || !count_of(other, "DATE", TIMESTAMP_MAX / DAY, &day))
        return false;
    write_period(source->out, column->name, compare_time, comparison, day * DAY, DAY);
    return true;
}

/* The column of times or of text that `cast` casts to TIME, or NULL. */
static const struct column *clock_of(const struct source *source, const json_t *cast)
{
    const json_t *child = cast_from(cast, "TIME");
    const struct column *column = column_of(source, child);
    return column && column->type == COLUMN_TEXT ? column : time_of(source, child);
}

/* A time of day, or its hour, against a constant. */
static bool write_if_by_clock(const struct source *source, const json_t *subject,
                              enum comparison comparison, const json_t *other)
{
    bool is_hour = has(subject, "type", "BOUND_FUNCTION") && has(subject, "name", "hour");
    const json_t *clock = is_hour ? json_array_get(keys_get(subject, "children"), 0) : subject;
    const struct column *column = clock_of(source, clock);
    if (!column && is_hour)
        column = time_of(source, clock);
    int64_t unit = is_hour ? HOUR : 1;
    int64_t count = 0;
    if (!column || !count_of(other, is_hour ? "BIGINT" : "TIME", DAY / unit, &count))
        return false;
    write_period(source->out, column->name, condition_compare_clock, comparison, count * unit,
                 unit);
    return true;
}

static void write_comparison(const struct source *source, const json_t *subject,
                             enum comparison comparison, const json_t *other)
{
    const struct column *column = column_of(source, subject);
    struct scalar value;
    if (column && constant_of(other, column->type, &value))
        condition_compare(source->out, column->name, column->type, comparison, &value);
    else if (!write_if_by_day(source, subject, comparison, other) &&
             !write_if_by_clock(source, subject, comparison, other))
        condition_unknown(source->out);
}

/* What LIKE 'text%' becomes. No UTF-8 holds the byte 0xff. */
static void write_prefix(const struct source *source, const struct column *column,
                         const json_t *prefix)
{
    struct scalar value;
    if (!constant_of(prefix, COLUMN_TEXT, &value)) {
        condition_unknown(source->out);
        return;
    }
    struct buffer beyond = {0};
    buffer_append_slice(&beyond, value.text);
    buffer_append_byte(&beyond, 0xff);
    condition_all_of(source->out, 2);
    condition_compare(source->out, column->name, COLUMN_TEXT, COMPARE_GREATER_OR_EQUAL, &value);
    condition_compare(source->out, column->name, COLUMN_TEXT, COMPARE_LESS,
                      &(struct scalar){.text = buffer_slice(&beyond)});
    buffer_free(&beyond);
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
        if (!has(left, "type", "VALUE_CONSTANT"))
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
    } else if (first && has(expression, "type", "COMPARE_IN")) {
        condition_any_of(source->out, json_array_size(children) - 1);
        for (size_t i = 1; i < json_array_size(children); i++)
            write_comparison(source, first, COMPARE_EQUAL, json_array_get(children, i));
    } else if (column && has(expression, "type", "OPERATOR_IS_NOT_NULL")) {
        condition_not_null(source->out, column->name);
    } else if (column && has(expression, "name", "prefix")) {
        write_prefix(source, column, json_array_get(children, 1));
    } else if (column_of(source, expression)) {
        condition_compare(source->out, column_of(source, expression)->name, COLUMN_BOOL,
                          COMPARE_EQUAL, &(struct scalar){.cell.integer = true});
    } else if (has(expression, "type", "COMPARE_BETWEEN")) {
        write_between(source, expression);
    } else if (!write_if_comparison(source, expression)) {
        condition_unknown(source->out);
    }
}

/* Every filter above the scan must hold, up to the first node that could make rows of its own. */
static void write_filters(const struct job_table *table, const struct trail *below,
                          struct buffer *out)
{
    for (const struct trail *above; (above = below->parent); below = above) {
        bool is_filter = has(above->node, "type", "LOGICAL_FILTER");
        if (!is_filter && !has(above->node, "type", "LOGICAL_PROJECTION"))
            break;
        if (is_filter) {
            condition_all_of(out, 2);
            write_each(&(struct source){table, below->node, out}, condition_all_of,
                       keys_get(above->node, "expressions"));
        }
    }
    condition_unknown(out);
}

/* A table may be scanned more than once, and then a file is needed if any scan needs it. */
static void add_scan(struct job *job, const struct trail *scan)
{
    const json_t *parameter = json_array_get(keys_get(scan->node, "parameters"), 0);
    size_t index = (size_t)json_integer_value(keys_get(parameter, "value"));
    if (index >= job->table_count)
        return;
    struct job_table *table = &job->tables[index];
    struct buffer condition = {0};
    if (table->condition.length > 0)
        condition_any_of(&condition, 2);
    buffer_append_slice(&condition, buffer_slice(&table->condition));
    write_filters(table, scan, &condition);
    buffer_free(&table->condition);
    table->condition = condition;
}

static void walk(struct job *job, const json_t *nodes, const struct trail *parent)
{
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        struct trail trail = {json_array_get(nodes, i), parent};
        if (has(trail.node, "type", "LOGICAL_GET") && has(trail.node, "name", JOB_SCAN_FUNCTION))
            add_scan(job, &trail);
        walk(job, keys_get(trail.node, "children"), &trail);
    }
}

/* The plan has 2^64 - 1 for "none", which Jansson cannot hold. Inside a string a quote follows a
 * backslash, so only what comes after a key is replaced. */
static json_t *parse_plan(struct slice plan)
{
    static const char huge[] = "\":1844674407370955161";
    static const char null[] = {'n', 'u', 'l', 'l'};
    char *text = slice_copy(plan);
    for (char *at = text; (at = strstr(at, huge)); at++) {
        if (at > text && islower((unsigned char)at[-1]) &&
            isdigit((unsigned char)at[strlen(huge)])) {
            memset(at + 2, ' ', strlen(huge) - 1);
            memcpy(at + 2, null, sizeof null);
        }
    }
    json_t *parsed = json_loadb(text, plan.length, JSON_ALLOW_NUL, NULL);
    free(text);
    return parsed;
}

/* NULL if it cannot be had. Any function around json_serialize_plan would run it twice. */
static json_t *fetch_plan(struct job *job)
{
    struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT json_serialize_plan(");
    buffer_append_quoted(&sql, slice_of(job->sql), '\'');
    buffer_append_text(&sql, ", optimize := true, skip_null := true, skip_empty := true)");
    json_t *plan = NULL;
    duckdb_result result;
    if (duckdb_query(job->callers.connection, buffer_text(&sql), &result) == DuckDBSuccess) {
        duckdb_data_chunk chunk = duckdb_fetch_chunk(result);
        plan = chunk ? parse_plan(duck_text(duckdb_data_chunk_get_vector(chunk, 0), 0)) : NULL;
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
        has_files |= job->tables[i].files > 0 || job->tables[i].is_view;
    if (!has_files)
        return;
    /* A long IN list is best run as a join, but can only be read as a list. */
    struct error ignored;
    bool may_have_list = strchr(job->sql, ',') != NULL;
    if (may_have_list)
        duck_execute(job->callers.connection, "SET disabled_optimizers = 'in_clause'", &ignored);
    json_t *plan = fetch_plan(job);
    if (may_have_list)
        duck_execute(job->callers.connection, "RESET disabled_optimizers", &ignored);
    walk(job, keys_get(plan, "plans"), NULL);
    json_decref(plan);
}
