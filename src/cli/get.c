#include "api/resources.h"
#include "catalog/keys.h"
#include "catalog/notation.h"
#include "cli/remote.h"
#include "cli/table.h"
#include "cli/token.h"

enum format {
    FORMAT_TABLE,
    FORMAT_YAML,
    FORMAT_JSON,
};

/* What to ask for, and how a table shows the answer. */
struct view {
    struct call call;
    const char *first_column;
    const char *const *columns;
    enum format format; /* unless one is given */
};

static void write_plainly(struct buffer *out, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        buffer_append_text(out, i > 0 ? ", " : "");
        write_plainly(out, json_array_get(value, i));
    }
    if (json_is_string(value)) {
        buffer_append_text(out, json_string_value(value));
    } else if (value && !json_is_array(value)) {
        char *text = keys_to_text(value);
        buffer_append_text(out, text);
        free(text);
    }
}

static void add_cell(struct table *table, const json_t *document, const char *key)
{
    const json_t *value = keys_get(document, key);
    if (!value)
        value = keys_get(keys_get(document, "status"), key);
    struct buffer text = {0};
    write_plainly(&text, value);
    table_add(table, buffer_slice(&text), json_is_number(value));
    buffer_free(&text);
}

static void write_table(struct buffer *out, const struct view *view, const json_t *documents)
{
    struct table table = {0};
    table_add(&table, slice_of(view->first_column), false);
    for (const char *const *column = view->columns; *column; column++)
        table_add(&table, slice_of(*column), false);
    table.columns = table.count;
    for (size_t i = 0; i < json_array_size(documents); i++) {
        add_cell(&table, json_array_get(documents, i), view->first_column);
        for (const char *const *column = view->columns; *column; column++)
            add_cell(&table, json_array_get(documents, i), *column);
    }
    table_write(&table, out);
    table_free(&table);
}

static void write_reply(struct buffer *out, const struct view *view, json_t *reply,
                        enum format format)
{
    json_t *items = keys_get(reply, "items");
    json_t *documents = items ? json_incref(items) : json_pack("[O]", reply);
    if (format == FORMAT_TABLE)
        write_table(out, view, documents);
    if (format == FORMAT_JSON) {
        write_plainly(out, reply);
        buffer_append_byte(out, '\n');
    }
    for (size_t i = 0; format == FORMAT_YAML && i < json_array_size(documents); i++) {
        buffer_append_text(out, i > 0 ? "---\n" : "");
        notation_write_yaml(out, json_array_get(documents, i));
    }
    json_decref(documents);
}

/* After `tokens`, the name is a party's. */
static int choose_view(const char *kind, const char *name, struct view *view, struct error *err)
{
    if (token_is_kind(kind)) {
        struct call all = {"GET", .path = {"tokens"}};
        struct call of_party = {"GET", .path = {"parties", name, "tokens"}};
        *view = (struct view){name ? of_party : all, "id", token_columns, FORMAT_TABLE};
        return 0;
    }
    const struct resource *resource = resource_find(kind, err);
    if (!resource)
        return -1;
    struct call call = {"GET", .path = {resource->kind->plural, name}};
    *view = (struct view){call, "name", resource->columns, name ? FORMAT_YAML : FORMAT_TABLE};
    return 0;
}

static int get(struct remote *remote, struct arguments *arguments, struct error *err)
{
    static const char *const formats[] = {"table", "yaml", "json", NULL};
    const char *name = arguments->word_count > 1 ? arguments->words[1] : NULL;
    struct view view;
    if (choose_view(arguments->words[0], name, &view, err) < 0)
        return arguments_blame(arguments);
    int format = arguments_has(arguments, "format")
                     ? arguments_choice(arguments, "format", formats, err)
                     : (int)view.format;
    json_t *reply = format < 0 ? NULL : remote_call_json(remote, &view.call, err);
    if (!reply)
        return -1;
    struct buffer out = {0};
    write_reply(&out, &view, reply, format);
    int result = command_write_output(buffer_slice(&out), err);
    buffer_free(&out);
    json_decref(reply);
    return result;
}

static const struct flag flags[] = {
    {"format", "FORMAT", NULL, "table, yaml or json", 0},
    {0},
};

const struct command get_command = {
    .name = "get",
    .usage = "KIND [NAME]",
    .summary = "List the parties, streams or tokens, or print one document",
    .example = "weir get stream rooms",
    .words_min = 1,
    .words_max = 2,
    .flags = {flags, remote_flags},
    .run_on_hub = get,
};
