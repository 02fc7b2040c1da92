#include "base/fs.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "catalog/keys.h"
#include "cli/remote.h"

#include <stdio.h>

/* Spark and pyarrow read a directory as one table, and pass over names that start with _. */
#define MANIFEST "_manifest.json"

struct copy {
    struct remote *remote;
    const char *contract, *directory;
    json_t *manifest;
    size_t written; /* of its parts */
};

/* Files of an earlier export would be taken for parts of this one. */
static int check_directory(const char *directory, struct error *err)
{
    int exists = fs_exists(fs_system(), directory, err);
    struct fs_names names = {0};
    int result = exists <= 0 ? exists : fs_list(fs_system(), directory, &names, err);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        if (strcmp(names.names[i], MANIFEST) == 0 || strstr(names.names[i], ".parquet"))
            result =
                error_set(err, ERROR_CONFLICT,
                          "%s holds %s already: export to another directory, or empty this one",
                          directory, names.names[i]);
    fs_names_free(&names);
    return result;
}

static json_t *part_at(const struct copy *copy, size_t index)
{
    return json_array_get(keys_get(copy->manifest, "parts"), index);
}

static int fetch_part(struct copy *copy, const json_t *part, struct slice *reply, struct error *err)
{
    static const char *const keys[] = {"stream", "from", "until"};
    char *revision =
        memory_printf("%lld", json_integer_value(keys_get(copy->manifest, "revision")));
    struct call call = {"GET",
                        {"contracts", copy->contract, "export"},
                        .parameters = {"revision", revision, "resolution",
                                       keys_get_text(copy->manifest, "resolution")}};
    for (size_t i = 0, count = 4; i < COUNT_OF(keys); i++) {
        if (!keys_get_text(part, keys[i]))
            continue;
        call.parameters[count++] = keys[i];
        call.parameters[count++] = keys_get_text(part, keys[i]);
    }
    int status = remote_call(copy->remote, &call, reply, err);
    free(revision);
    return status;
}

static int write_part(struct copy *copy, struct error *err)
{
    json_t *part = part_at(copy, copy->written);
    const char *table = keys_get_text(part, "table");
    if (!table || strchr(table, '/'))
        return error_set(err, ERROR_IO, "the hub's manifest is malformed");
    struct slice reply;
    if (fetch_part(copy, part, &reply, err) < 0)
        return error_prefix(err, "part %zu", copy->written + 1);
    json_object_set_new(part, "file", json_sprintf("%s-%05zu.parquet", table, ++copy->written));
    return fs_write_file(fs_system(), PATH_JOIN(copy->directory, keys_get_text(part, "file")),
                         reply, err);
}

/* The manifest comes last, so an export that has one is whole. */
static int write_all(struct copy *copy, struct error *err)
{
    if (fs_make_directory(fs_system(), copy->directory, err) < 0)
        return -1;
    while (part_at(copy, copy->written))
        if (write_part(copy, err) < 0)
            return -1;
    char *text = keys_to_text(copy->manifest);
    int result =
        fs_write_file(fs_system(), PATH_JOIN(copy->directory, MANIFEST), slice_of(text), err);
    free(text);
    return result;
}

static void remove_parts(const struct copy *copy)
{
    struct error ignored;
    for (size_t i = 0; i < copy->written; i++) {
        const char *file = keys_get_text(part_at(copy, i), "file");
        fs_remove(fs_system(), PATH_JOIN(copy->directory, file), &ignored);
        fs_remove(fs_system(), PATH_FORMAT("%s/%s.tmp", copy->directory, file), &ignored);
    }
}

static int export_contract(struct remote *remote, struct arguments *arguments, struct error *err)
{
    struct copy copy = {remote, arguments->words[0], .directory = arguments_text(arguments, "to")};
    if (!copy.directory || !*copy.directory) {
        error_format(err, ERROR_INVALID, "say where the files are to go, with --to DIR");
        return arguments_blame(arguments);
    }
    int64_t rows = 0;
    if (arguments_quantity(arguments, "part-rows", quantity_parse_count, 1, INT32_MAX, &rows, err) <
            0 ||
        check_directory(copy.directory, err) < 0)
        return -1;
    const char *resolution = arguments_text(arguments, "resolution");
    struct call call = {"GET",
                        {"contracts", copy.contract, "export"},
                        .parameters = {"rows", arguments_text(arguments, "part-rows"),
                                       resolution ? "resolution" : NULL, resolution}};
    copy.manifest = remote_call_json(remote, &call, err);
    int result = copy.manifest ? write_all(&copy, err) : -1;
    if (result < 0)
        remove_parts(&copy);
    else
        printf("wrote %zu Parquet file%s and " MANIFEST " to %s\n", copy.written,
               copy.written == 1 ? "" : "s", copy.directory);
    json_decref(copy.manifest);
    return result;
}

static const struct flag flags[] = {
    {"to", "DIR", NULL, "the directory for the files, which is made if need be", 0},
    {"resolution", "TIER", NULL, "minute, hour or day, for a rollup in place of the finest table",
     0},
    {"part-rows", "N", "1000000", "the most rows in a file", 0},
    {0},
};

const struct command export_command = {
    .name = "export",
    .usage = "CONTRACT",
    .summary = "Copy what a contract shows to Parquet files, if it allows reproduction",
    .example = "weir export heat_study --to heat",
    .words_min = 1,
    .words_max = 1,
    .flags = {flags, remote_flags},
    .run_on_hub = export_contract,
};
