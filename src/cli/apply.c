#include "api/request.h"
#include "api/resources.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "cli/apply_draft.h"
#include "cli/apply_order.h"
#include "cli/apply_program.h"
#include "cli/contract.h"
#include "cli/devices.h"
#include "cli/document_file.h"
#include "cli/remote.h"
#include "cli/terminal.h"
#include "objects/storlet/storlet.h"
#include "refine/stream.h"

#include <strings.h>

/* Each entry is one of notation_read's, with the name of its "file", and "is_draft". */

struct pile {
    json_t *entries;
    json_t *compiled; /* from DOLCE. They go last, so that drafts add to the streams of the rest */
    const char *events; /* the flag */
};

static int blame(const json_t *entry, struct error *err)
{
    return error_prefix(err, "%s:%lld", keys_get_text(entry, "file"),
                        json_integer_value(keys_get(entry, "line")));
}

static const struct resource *resource_of(const json_t *entry, struct error *err)
{
    json_t *document = keys_get(entry, "document");
    const char *kind = keys_get_text(document, "kind");
    if (kind && keys_get_text(document, "name"))
        return resource_find(kind, err);
    const char *missing = kind ? "name" : "kind";
    const char *key = NULL;
    json_t *value = NULL;
    error_format(err, ERROR_INVALID, "a document needs \"%s\", as text", missing);
    json_object_foreach(document, key, value)
        if (strcmp(key, missing) != 0 && strcasecmp(key, missing) == 0)
            error_format(err, ERROR_INVALID, "keys are in lower case: write \"%s\", not \"%s\"",
                         missing, key);
    return NULL;
}

static bool is_device(const json_t *entry)
{
    return devices_is_kind(keys_get_text(keys_get(entry, "document"), "kind"));
}

static int prepare(const json_t *entry, struct error *err)
{
    json_t *document = keys_get(entry, "document");
    if (is_device(entry))
        return devices_check_document(document, err) < 0 ? blame(entry, err) : 0;
    const struct resource *resource = resource_of(entry, err);
    if (!resource || (resource->kind == &storlet_kind &&
                      apply_program_embed(document, keys_get_text(entry, "file"), err) < 0))
        return blame(entry, err);
    return 0;
}

static int read_file(const char *path, struct pile *pile, struct error *err)
{
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    bool is_dolce = document_file_is_dolce(path);
    json_t *read = document_file_read(path, name, pile->events, err);
    int result = read ? 0 : -1;
    for (size_t i = 0; result == 0 && i < json_array_size(read); i++) {
        json_t *entry = json_array_get(read, i);
        json_object_set_new(entry, "file", json_string_nocheck(name));
        json_object_set_new(entry, "is_draft", json_boolean(is_dolce));
        json_array_append(is_dolce ? pile->compiled : pile->entries, entry);
        result = prepare(entry, err);
    }
    json_decref(read);
    return result;
}

static int read_path(const char *path, struct pile *pile, struct error *err)
{
    struct fs_names names;
    if (fs_list(fs_system(), path, &names, err) < 0)
        return read_file(path, pile, err);
    int result = 0;
    for (size_t i = 0; result == 0 && i < names.count; i++)
        if (document_file_is_listed(names.names[i]))
            result = read_file(PATH_JOIN(path, names.names[i]), pile, err);
    fs_names_free(&names);
    return result;
}

static void print_warnings(const json_t *document)
{
    const json_t *warnings = keys_get(keys_get(document, "status"), "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        terminal_tell("weir apply: warning", json_string_value(json_array_get(warnings, i)));
}

static int put(struct remote *remote, const char *kind, const struct call *call,
               const json_t *entry, struct error *err)
{
    struct slice reply;
    int status = remote_call(remote, call, &reply, err);
    if (status < 0)
        return blame(entry, err);
    struct buffer line = {0};
    buffer_printf(&line, "%s ", kind);
    terminal_append_text(&line, slice_of(keys_get_text(keys_get(entry, "document"), "name")));
    json_t *document = json_loadb(reply.data, reply.length, 0, NULL);
    if (strcmp(kind, contract_kind.name) == 0)
        contract_append_standing(&line, document);
    else
        buffer_printf(&line, " %s\n", status == STATUS_CREATED ? "created" : "applied");
    int result = command_write_output(buffer_slice(&line), err);
    buffer_free(&line);
    print_warnings(document);
    json_decref(document);
    return result;
}

static int put_document(struct remote *remote, const struct kind *kind, const json_t *entry,
                        struct error *err)
{
    json_t *document = keys_get(entry, "document");
    json_object_set_new(document, "kind", json_string(kind->name)); /* it may be in another case */
    if (kind == &stream_kind && json_is_true(keys_get(entry, "is_draft")) &&
        apply_draft_complete(remote, document, err) < 0)
        return blame(entry, err);
    struct call call = {"PUT", {kind->plural, keys_get_text(document, "name")}, .body = document};
    return put(remote, kind->name, &call, entry, err);
}

static int put_devices(struct remote *remote, const json_t *entries, struct error *err)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        struct call call = devices_call(keys_get(entry, "document"));
        if (is_device(entry) && put(remote, DEVICES_KIND, &call, entry, err) < 0)
            return -1;
    }
    return 0;
}

static int put_all(struct remote *remote, const json_t *entries, struct error *err)
{
    json_t *ordered = apply_order(entries);
    int result = 0;
    for (size_t i = 0; result == 0 && i < json_array_size(ordered); i++) {
        const json_t *entry = json_array_get(ordered, i);
        result = put_document(remote, resource_of(entry, err)->kind, entry, err);
    }
    json_decref(ordered);
    return result < 0 ? -1 : put_devices(remote, entries, err);
}

static int apply(struct remote *remote, struct arguments *arguments, struct error *err)
{
    const char *path = arguments_text(arguments, "file");
    if (!path) {
        error_format(err, ERROR_INVALID, "it needs -f FILE or -f DIR");
        return arguments_blame(arguments);
    }
    json_t *entries = json_array();
    struct pile pile = {entries, json_array(), arguments_text(arguments, "events")};
    int result = read_path(path, &pile, err);
    /* What a shell makes of -f *.yaml. */
    for (int i = 0; result == 0 && i < arguments->word_count; i++)
        result = read_path(arguments->words[i], &pile, err);
    if (result == 0)
        result = apply_draft_check_rules(remote, pile.compiled, err);
    json_array_extend(entries, pile.compiled);
    json_decref(pile.compiled);
    if (result == 0 && json_array_size(entries) == 0)
        result = error_set(err, ERROR_INVALID, "%s holds no document", path);
    if (result == 0)
        result = put_all(remote, entries, err);
    json_decref(entries);
    return result < 0 ? terminal_clean_error(err) : 0;
}

static const struct flag flags[] = {
    {"file", "FILE|DIR", NULL, "YAML or JSON documents, or DOLCE; - for standard input", 'f'},
    DOCUMENT_FILE_EVENTS_FLAG,
    {0},
};

const struct command apply_command = {
    .name = "apply",
    .usage = "-f FILE|DIR...",
    .summary = "Create or replace documents and devices' metadata, and propose contracts",
    .example = "weir apply -f examples/heat.yaml",
    .words_max = INT_MAX,
    .flags = {flags, remote_flags},
    .run_on_hub = apply,
};
