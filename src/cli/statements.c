#include "base/memory.h"
#include "catalog/keys.h"
#include "cli/remote.h"
#include "cli/table.h"
#include "cli/terminal.h"

/* All of them, in however many replies they come. */
static json_t *fetch(struct remote *remote, const char *contract, struct error *err)
{
    json_t *statements = json_array();
    for (json_int_t next = 1; next > 0;) {
        char *first = memory_printf("%lld", next);
        struct call call = {
            "GET", {"contracts", contract, "statements"}, .parameters = {"first", first}};
        json_t *reply = remote_call_json(remote, &call, err);
        free(first);
        if (!reply) {
            json_decref(statements);
            return NULL;
        }
        json_array_extend(statements, keys_get(reply, "items"));
        const char *delay = keys_get_text(reply, "delayed");
        if (delay)
            terminal_tell("weir: warning: the open statement is left out", delay);
        next = json_integer_value(keys_get(reply, "next"));
        json_decref(reply);
    }
    return statements;
}

static void add_text(struct table *table, const json_t *object, const char *key, bool is_number)
{
    const char *text = keys_get_text(object, key);
    table_add(table, slice_of(text ? text : ""), is_number);
}

static void add_count(struct table *table, const json_t *object, const char *key)
{
    const json_t *count = keys_get(object, key);
    char *text = count ? keys_to_text(count) : NULL;
    table_add(table, slice_of(text ? text : ""), true);
    free(text);
}

static void add_row(struct table *table, const json_t *statement)
{
    add_count(table, statement, "number");
    add_text(table, statement, "from", false);
    add_text(table, statement, "until", false);
    table_add(table, slice_of(json_is_true(keys_get(statement, "open")) ? "open" : "closed"),
              false);
    add_count(table, keys_get(statement, "usage"), "messages");
    add_count(table, keys_get(statement, "usage"), "bytes");
    add_text(table, statement, "amount_due", true);
    add_text(table, statement, "currency", false);
    add_count(table, statement, "violation_count");
}

static void write_table(struct buffer *out, const json_t *statements)
{
    static const char *const headings[] = {"number",     "from",     "until",
                                           "state",      "messages", "bytes",
                                           "amount_due", "currency", "violations"};
    struct table table = {0};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_add(&table, slice_of(headings[i]), false);
    table.columns = table.count;
    for (size_t i = 0; i < json_array_size(statements); i++)
        add_row(&table, json_array_get(statements, i));
    table_write(&table, out);
    table_free(&table);
}

static void write_json(struct buffer *out, json_t *statements)
{
    json_t *list = json_pack("{sO}", "items", statements);
    char *text = keys_to_text(list);
    terminal_append_json(out, slice_of(text));
    buffer_append_byte(out, '\n');
    free(text);
    json_decref(list);
}

static int list_statements(struct remote *remote, struct arguments *arguments, struct error *err)
{
    static const char *const formats[] = {"table", "json", NULL};
    int format = arguments_choice(arguments, "format", formats, err);
    json_t *statements = format < 0 ? NULL : fetch(remote, arguments->words[0], err);
    if (!statements)
        return -1;
    struct buffer out = {0};
    if (format == 0)
        write_table(&out, statements);
    else
        write_json(&out, statements);
    int result = command_write_output(buffer_slice(&out), err);
    buffer_free(&out);
    json_decref(statements);
    return result;
}

static const struct flag flags[] = {
    {"format", "FORMAT", "table", "table or json", 0},
    {0},
};

const struct command statements_command = {
    .name = "contract statements",
    .usage = "NAME",
    .summary = "List a contract's usage, amount due and violations, by billing period",
    .example = "weir contract statements heat_study",
    .words_min = 1,
    .words_max = 1,
    .flags = {flags, remote_flags},
    .run_on_hub = list_statements,
};
