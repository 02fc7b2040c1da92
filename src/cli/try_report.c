#include "cli/try_report.h"

#include "base/map.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "cli/table.h"
#include "cli/terminal.h"
#include "query/cell.h"
#include "refine/scan.h"

#include <stdio.h>

/* Outputs stay as text, so that their numbers stay exact. */
struct answer {
    json_t *facts;
    struct slice *outputs;
    size_t count, capacity;
};

static void read_outputs(struct answer *answer, struct scan *scan)
{
    /* The reply's own brackets must not count against an output's depth. */
    int depth = scan->depth;
    scan->depth = 0;
    for (struct token output; scan_whole_item(scan, &output);)
        ARRAY_PUSH(answer->outputs, answer->count, answer->capacity, output.raw);
    scan->depth += depth;
}

static int read_answer(struct answer *answer, struct slice reply, struct error *err)
{
    struct scan scan = scan_begin(reply);
    struct token key;
    struct token value;
    scan_value(&scan, &value);
    while (scan_member(&scan, &key) && scan_value(&scan, &value)) {
        struct slice name = token_unquoted(&key);
        if (slice_is(name, "outputs"))
            read_outputs(answer, &scan);
        else if (scan_skip(&scan, &value))
            json_object_setn_new(answer->facts, name.data, name.length,
                                 json_loadb(value.raw.data, value.raw.length,
                                            JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL));
    }
    return scan_finish(&scan)
               ? 0
               : error_set(err, ERROR_IO, "cannot show the result (%s): try --format json",
                           scan.problem);
}

/* The outputs, with a column for each key that any of them has. */
struct grid {
    enum results_format format;
    struct map columns; /* each holds its value in the present row */
    struct table table;
    struct buffer *out;
    struct buffer scratch;
};

static void read_row(struct grid *grid, struct slice output)
{
    for (struct token *cell = map_first(&grid->columns); cell; cell = map_next(cell))
        *cell = (struct token){.kind = TOKEN_NULL};
    struct scan scan = scan_begin(output);
    struct token key;
    struct token value;
    scan_value(&scan, &value);
    while (scan_whole_member(&scan, &key, &value)) {
        struct slice name = scan_text(&key, &grid->scratch);
        struct token *cell = map_find(&grid->columns, name);
        *(cell ? cell : (struct token *)map_add(&grid->columns, name, sizeof *cell)) = value;
    }
}

static void add_cell(struct grid *grid, struct slice text, enum token_kind kind, bool is_last)
{
    if (grid->format == RESULTS_TABLE) {
        table_add(&grid->table, kind == TOKEN_NULL ? SLICE("NULL") : text, kind == TOKEN_NUMBER);
        return;
    }
    if (kind != TOKEN_NULL)
        cell_write_csv(grid->out, text, kind == TOKEN_STRING);
    buffer_append_byte(grid->out, is_last ? '\n' : ',');
}

static void write_grid(const struct answer *answer, enum results_format format, struct buffer *out)
{
    struct grid grid = {.format = format, .out = out};
    read_row(&grid, SLICE("{\"ts\":null,\"device\":null}"));
    for (size_t i = 0; i < answer->count; i++)
        read_row(&grid, answer->outputs[i]);
    for (const struct token *cell = map_first(&grid.columns); cell; cell = map_next(cell))
        add_cell(&grid, map_key(cell), TOKEN_STRING, !map_next(cell));
    grid.table.columns = grid.table.count;
    for (size_t i = 0; i < answer->count; i++) {
        read_row(&grid, answer->outputs[i]);
        for (const struct token *cell = map_first(&grid.columns); cell; cell = map_next(cell))
            add_cell(&grid, cell->kind == TOKEN_STRING ? scan_text(cell, &grid.scratch) : cell->raw,
                     cell->kind, !map_next(cell));
    }
    if (format == RESULTS_TABLE && answer->count > 0)
        table_write(&grid.table, out);
    table_free(&grid.table);
    map_clear(&grid.columns);
    buffer_free(&grid.scratch);
}

static json_int_t count_of(const struct answer *answer, const char *key)
{
    return json_integer_value(keys_get(keys_get(answer->facts, "counts"), key));
}

static void write_count(struct buffer *out, json_int_t count, const char *noun, size_t shown)
{
    buffer_printf(out, "%lld %s%s", count, noun, count == 1 ? "" : "s");
    if ((json_int_t)shown < count)
        buffer_printf(out, " (%zu shown)", shown);
}

static void write_summary(const struct answer *answer, struct buffer *out)
{
    const json_t *facts = answer->facts;
    const json_t *warnings = keys_get(facts, "warnings");
    const json_t *errors = keys_get(facts, "errors");
    if (json_array_size(errors) > 0)
        table_write_items(errors, "ts", (const char *const[]){"device", "reason", NULL}, out);
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        buffer_append_text(out, "warning: ");
        terminal_append_text(out, slice_of(json_string_value(json_array_get(warnings, i))));
        buffer_append_byte(out, '\n');
    }
    buffer_printf(out, "%s %s: ", keys_get_text(facts, "kind"), keys_get_text(facts, "name"));
    write_count(out, count_of(answer, "readings"), "reading", (size_t)count_of(answer, "readings"));
    buffer_append_text(out, ", ");
    write_count(out, count_of(answer, "outputs"), "output", answer->count);
    buffer_append_text(out, ", ");
    write_count(out, count_of(answer, "errors"), "error", json_array_size(errors));
    if (keys_get_text(facts, "stopped"))
        buffer_printf(out,
                      ". It stopped early, at the limit on %s: narrow it with --since, --until or "
                      "--device",
                      keys_get_text(facts, "stopped"));
    buffer_append_byte(out, '\n');
}

static void write_outputs(const struct answer *answer, struct slice reply,
                          enum results_format format, struct buffer *out)
{
    if (format == RESULTS_JSON)
        terminal_append_json(out, reply);
    else if (format != RESULTS_NDJSON)
        write_grid(answer, format, out);
    for (size_t i = 0; format == RESULTS_NDJSON && i < answer->count; i++) {
        terminal_append_json(out, answer->outputs[i]);
        buffer_append_byte(out, '\n');
    }
}

int try_report(struct slice reply, enum results_format format, struct error *err)
{
    struct answer answer = {.facts = json_object()};
    struct buffer out = {0};
    struct buffer aside = {0};
    int result = read_answer(&answer, reply, err);
    if (result == 0) {
        write_outputs(&answer, reply, format, &out);
        if (format != RESULTS_JSON)
            write_summary(&answer, format == RESULTS_TABLE ? &out : &aside);
        result = command_write_output(buffer_slice(&out), err);
        fputs(buffer_text(&aside), stderr);
    }
    buffer_free(&out);
    buffer_free(&aside);
    json_decref(answer.facts);
    free(answer.outputs);
    return result;
}
