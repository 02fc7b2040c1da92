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

static const char *const unit_columns[] = {"party",     "functions", "active", "running",
                                           "completed", "failed",    "missed", NULL};

static const char *const peer_columns[] = {"hub", "link",       "party", "connected",
                                           "lag", "last_error", NULL};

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
        table_write_items(documents, listing->first_column, listing->columns, out);
    if (format == FORMAT_JSON)
        terminal_append_value(out, reply);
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
    bool is_unit = command_word_is(kind, "unit");
    if (is_unit || command_word_is(kind, "peer")) {
        *listing = (struct listing){{"GET", .path = {is_unit ? "units" : "peers"}},
                                    "id",
                                    is_unit ? unit_columns : peer_columns,
                                    FORMAT_TABLE,
                                    NULL};
        return name ? error_set(err, ERROR_INVALID, "\"%s\" is one word too many", name) : 0;
    }
    if (command_word_is(kind, "offer"))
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
    .summary = "List the documents of a kind, tokens, units, peers or devices, or print one",
    .example = "weir get stream rooms",
    .words_min = 1,
    .words_max = 3,
    .flags = {flags, remote_flags},
    .run_on_hub = get,
};
