#include "api/resources.h"
#include "catalog/keys.h"
#include "catalog/notation.h"
#include "cli/devices.h"
#include "cli/remote.h"
#include "cli/table.h"
#include "cli/terminal.h"
#include "cli/token.h"

enum format {
    FORMAT_TABLE,
    FORMAT_YAML,
    FORMAT_JSON,
};

/* What to ask for, and how a table shows the answer. */
struct listing {
    struct call call;
    const char *first_column;
    const char *const *columns;
    enum format format;     /* unless one is given */
    const char *devices_of; /* a stream, in place of the call; or NULL */
};

static void write_plainly(struct buffer *out, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        buffer_append_text(out, i > 0 ? ", " : "");
        write_plainly(out, json_array_get(value, i));
    }
    if (json_is_string(value)) {
        buffer_append(out, json_string_value(value), json_string_length(value));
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

static void write_table(struct buffer *out, const struct listing *listing, const json_t *documents)
{
    struct table table = {0};
    table_add(&table, slice_of(listing->first_column), false);
    for (const char *const *column = listing->columns; *column; column++)
        table_add(&table, slice_of(*column), false);
    table.columns = table.count;
    for (size_t i = 0; i < json_array_size(documents); i++) {
        add_cell(&table, json_array_get(documents, i), listing->first_column);
        for (const char *const *column = listing->columns; *column; column++)
            add_cell(&table, json_array_get(documents, i), *column);
    }
    table_write(&table, out);
    table_free(&table);
}

static void write_yaml(struct buffer *out, const struct listing *listing, json_t *item)
{
    json_t *document =
        listing->devices_of ? devices_to_document(listing->devices_of, item) : json_incref(item);
    /* Of two lists of fields, people would edit the one that is not read. */
    json_object_del(keys_get(document, "status"), "fields");
    notation_write_yaml(out, document);
    json_decref(document);
}

static void write_reply(struct buffer *out, const struct listing *listing, json_t *reply,
                        enum format format)
{
    json_t *items = keys_get(reply, "items");
    json_t *documents = items ? json_incref(items) : json_pack("[O]", reply);
    if (format == FORMAT_TABLE)
        write_table(out, listing, documents);
    if (format == FORMAT_JSON) {
        char *text = keys_to_text(reply);
        terminal_append_json(out, slice_of(text));
        free(text);
        buffer_append_byte(out, '\n');
    }
    for (size_t i = 0; format == FORMAT_YAML && i < json_array_size(documents); i++) {
        buffer_append_text(out, i > 0 ? "---\n" : "");
        write_yaml(out, listing, json_array_get(documents, i));
    }
    json_decref(documents);
}

/* After `tokens`, the name is a party's, and after `devices` a stream's. */
static int choose_listing(const char *kind, const char *name, const char *device,
                          struct listing *listing, struct error *err)
{
    if (devices_is_kind(kind)) {
        *listing = (struct listing){.first_column = "device",
                                    .columns = devices_columns,
                                    .format = device ? FORMAT_YAML : FORMAT_TABLE,
                                    .devices_of = name};
        return name ? 0 : error_set(err, ERROR_INVALID, "it needs a stream, after \"%s\"", kind);
    }
    if (device)
        return error_set(err, ERROR_INVALID, "\"%s\" is one word too many", device);
    if (token_is_kind(kind)) {
        struct call all = {"GET", .path = {"tokens"}};
        struct call of_party = {"GET", .path = {"parties", name, "tokens"}};
        *listing = (struct listing){name ? of_party : all, "id", token_columns, FORMAT_TABLE, NULL};
        return 0;
    }
    if (strcmp(kind, "offer") == 0 || strcmp(kind, "offers") == 0)
        return error_set(err, ERROR_INVALID, "offers have a command of their own: weir offers");
    const struct resource *resource = resource_find(kind, err);
    if (!resource)
        return -1;
    struct call call = {"GET", .path = {resource->kind->plural, name}};
    *listing =
        (struct listing){call, "name", resource->columns, name ? FORMAT_YAML : FORMAT_TABLE, NULL};
    return 0;
}

static int get(struct remote *remote, struct arguments *arguments, struct error *err)
{
    static const char *const formats[] = {"table", "yaml", "json", NULL};
    const char *name = arguments->word_count > 1 ? arguments->words[1] : NULL;
    const char *device = arguments->word_count > 2 ? arguments->words[2] : NULL;
    struct listing listing;
    if (choose_listing(arguments->words[0], name, device, &listing, err) < 0)
        return arguments_blame(arguments);
    int format = arguments_has(arguments, "format")
                     ? arguments_choice(arguments, "format", formats, err)
                     : (int)listing.format;
    if (format < 0)
        return -1;
    json_t *reply = listing.devices_of ? devices_fetch(remote, name, device, err)
                                       : remote_call_json(remote, &listing.call, err);
    if (!reply)
        return -1;
    struct buffer out = {0};
    write_reply(&out, &listing, reply, format);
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
    .usage = "KIND [NAME] | devices STREAM [DEVICE]",
    .summary = "List the parties, streams, contracts, tokens or devices, or print one document",
    .example = "weir get stream rooms",
    .words_min = 1,
    .words_max = 3,
    .flags = {flags, remote_flags},
    .run_on_hub = get,
};
