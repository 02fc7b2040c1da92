/* weir object put, get, list and delete. */
#include "api/objects.h"
#include "base/memory.h"
#include "base/random.h"
#include "catalog/keys.h"
#include "cli/remote.h"
#include "cli/table.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* BUCKET/KEY */
struct address {
    char bucket[DOCUMENT_NAME_MAX + 2]; /* one that is too long stays so */
    const char *key;
};

static struct address split_address(const char *word)
{
    struct address address = {.key = word + strcspn(word, "/")};
    snprintf(address.bucket, sizeof address.bucket, "%.*s", (int)(address.key - word), word);
    address.key += *address.key == '/';
    return address;
}

static int read_address(struct arguments *arguments, struct address *address, struct error *err)
{
    *address = split_address(arguments->words[0]);
    if (*address->key)
        return object_check_key(address->key, err) < 0 ? arguments_blame(arguments) : 0;
    error_format(err, ERROR_INVALID, "name the object as BUCKET/KEY, such as photos/gate/1.jpg");
    return arguments_blame(arguments);
}

/* Each use of --meta goes to the call's headers, and of --param to its parameters. */
static int add_pair(struct call *call, struct repeat use, struct error *err)
{
    struct slice value = slice_of(use.value);
    struct slice name;
    slice_split(&value, '=', &name);
    if (!value.data)
        return error_set(err, ERROR_INVALID, "write \"%.100s\" as NAME=VALUE", use.value);
    bool is_meta = strcmp(use.name, "meta") == 0;
    struct meta trial = {0};
    int result = is_meta ? meta_set(&trial, name, value, NULL, err) : 0;
    meta_free(&trial);
    json_t *pairs = is_meta ? call->headers : call->more_parameters;
    char *key = memory_printf("%s%.*s", is_meta ? OBJECT_META_HEADER : "", SLICE_ARGS(name));
    if (result == 0 && json_object_get(pairs, key))
        result = error_set(err, ERROR_INVALID, "\"%.*s\" is given twice", SLICE_ARGS(name));
    if (result == 0 && json_object_set_new(pairs, key, json_string(value.data)) < 0)
        result = error_set(err, ERROR_INVALID, "it is not UTF-8 text");
    free(key);
    return result;
}

/* Makes the call about the object that the first word names, with the flags' pairs. */
static int transfer(struct remote *remote, struct arguments *arguments, struct call call,
                    struct error *err)
{
    struct address address;
    if (read_address(arguments, &address, err) < 0)
        return -1;
    call.path[0] = "objects";
    call.path[1] = address.bucket;
    call.key = address.key;
    call.parameters[1] = arguments_text(arguments, "storlet");
    call.parameters[0] = call.parameters[1] ? "storlet" : NULL;
    call.headers = json_object();
    call.more_parameters = json_object();
    int result = 0;
    for (size_t i = 0; result == 0 && i < arguments->repeat_count; i++)
        if (add_pair(&call, arguments->repeats[i], err) < 0)
            result = arguments_blame_flag(arguments, arguments->repeats[i].name, err);
    if (result == 0)
        result = remote_call(remote, &call, &(struct slice){0}, err);
    json_decref(call.headers);
    json_decref(call.more_parameters);
    return result;
}

static const char *guess_media_type(const char *key)
{
    static const char *const types[][2] = {
        {".csv", "text/csv"},  {".jpeg", "image/jpeg"},     {".jpg", "image/jpeg"},
        {".json", MEDIA_JSON}, {".mp4", "video/mp4"},       {".parquet", MEDIA_PARQUET},
        {".png", "image/png"}, {".pdf", "application/pdf"}, {".txt", "text/plain"},
    };
    const char *ending = strrchr(key, '.');
    for (size_t i = 0; ending && i < COUNT_OF(types); i++)
        if (slice_is_any_case(slice_of(ending), types[i][0]))
            return types[i][1];
    return "application/octet-stream";
}

static int put(struct remote *remote, struct arguments *arguments, struct error *err)
{
    const char *type = arguments_text(arguments, "type");
    if (type && (!*type || strpbrk(type, "\r\n"))) {
        error_format(err, ERROR_INVALID, "it must be such as image/jpeg");
        return arguments_blame_flag(arguments, "type", err);
    }
    const char *path = arguments->words[1];
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return error_system(err, errno, "cannot open %s", path);
    struct call call = {"PUT", .lines_type = type ? type : guess_media_type(arguments->words[0]),
                        .source = file};
    int status = transfer(remote, arguments, call, err);
    if (file != stdin)
        fclose(file);
    if (status > 0)
        printf("object %s %s\n", arguments->words[0],
               status == STATUS_CREATED ? "created" : "replaced");
    return MIN(status, 0);
}

static int get_into(struct remote *remote, struct arguments *arguments, FILE *file,
                    struct error *err)
{
    if (!file)
        return error_system(err, errno, "cannot write %s", arguments->words[1]);
    int status = transfer(remote, arguments, (struct call){"GET", .sink = file}, err);
    if (fclose(file) != 0 && status > 0)
        return error_system(err, errno, "cannot write %s", arguments->words[1]);
    return MIN(status, 0);
}

/* With the mode of the file that it is to replace, if any, so that a private one stays so. */
static FILE *open_partial(const char *path, const struct stat *replaced)
{
    mode_t mode = replaced ? replaced->st_mode & ACCESSPERMS : DEFFILEMODE;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return descriptor < 0 ? NULL : fdopen(descriptor, "w");
}

/* A file is only replaced by a whole object. A device, a pipe or a link is written through. */
static int get(struct remote *remote, struct arguments *arguments, struct error *err)
{
    const char *path = arguments->word_count > 1 ? arguments->words[1] : "-";
    if (strcmp(path, "-") == 0)
        return transfer(remote, arguments, (struct call){"GET", .sink = stdout}, err) < 0 ? -1 : 0;
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return get_into(remote, arguments, fopen(path, "we"), err);
    uint32_t mark = 0;
    random_fill(&mark, sizeof mark);
    const char *partial = PATH_FORMAT("%s.%08" PRIx32 ".part", path, mark);
    int result = get_into(remote, arguments, open_partial(partial, exists ? &status : NULL), err);
    if (result == 0 && rename(partial, path) != 0)
        result = error_system(err, errno, "cannot write %s", path);
    if (result < 0)
        unlink(partial);
    return result;
}

static int print_page(const json_t *items, bool is_json, struct error *err)
{
    struct buffer out = {0};
    for (size_t i = 0; is_json && i < json_array_size(items); i++) {
        char *line = keys_to_text(json_array_get(items, i));
        buffer_printf(&out, "%s\n", line);
        free(line);
    }
    if (!is_json)
        table_write_items(items, "key", (const char *const[]){"bytes", "modified", "meta", NULL},
                          &out);
    int result = command_write_output(buffer_slice(&out), err);
    buffer_free(&out);
    return result;
}

static int list(struct remote *remote, struct arguments *arguments, struct error *err)
{
    int format =
        arguments_choice(arguments, "format", (const char *const[]){"table", "ndjson", NULL}, err);
    struct address address = split_address(arguments->words[0]);
    json_t *page = NULL;
    int result = MIN(format, 0);
    for (const char *after = ""; result == 0 && after; after = keys_get_text(page, "next")) {
        struct call call = {"GET",
                            {"objects", address.bucket},
                            .parameters = {"prefix", address.key, "after", after, "limit", "1000"}};
        json_t *next = remote_call_json(remote, &call, err);
        json_decref(page);
        page = next;
        result = page ? print_page(keys_get(page, "items"), format == 1, err) : -1;
    }
    json_decref(page);
    return result;
}

static int delete_object(struct remote *remote, struct arguments *arguments, struct error *err)
{
    struct address address;
    if (read_address(arguments, &address, err) < 0)
        return -1;
    struct call call = {"DELETE", {"objects", address.bucket}, .key = address.key};
    if (remote_call(remote, &call, &(struct slice){0}, err) < 0)
        return -1;
    printf("object %s deleted\n", arguments->words[0]);
    return 0;
}

static const struct flag put_flags[] = {
    {"meta", "NAME=VALUE...", NULL, "an item of its metadata; may be repeated", 0},
    {"type", "TYPE", NULL, "its media type; by default that which the key's ending suggests", 0},
    {0},
};

static const struct flag storlet_flags[] = {
    {"storlet", "NAME", NULL, "pass it through this storlet", 0},
    {"param", "NAME=VALUE...", NULL, "a parameter of the storlet; may be repeated", 0},
    {0},
};

static const struct flag list_flags[] = {{"format", "FORMAT", "table", "table or ndjson", 0}, {0}};

const struct command object_put_command = {
    .name = "object put",
    .usage = "BUCKET/KEY FILE",
    .summary = "Store a file as an object, or with - standard input",
    .example = "weir object put photos/gate/1.jpg 1.jpg --meta where=53.41,-2.98",
    .words_min = 2,
    .words_max = 2,
    .flags = {put_flags, storlet_flags, remote_flags},
    .run_on_hub = put,
};

const struct command object_get_command = {
    .name = "object get",
    .usage = "BUCKET/KEY [FILE]",
    .summary = "Write an object to a file, or to standard output",
    .example = "weir object get photos/gate/1.jpg blurred.jpg --storlet blur",
    .words_min = 1,
    .words_max = 2,
    .flags = {storlet_flags, remote_flags},
    .run_on_hub = get,
};

const struct command object_list_command = {
    .name = "object list",
    .usage = "BUCKET[/PREFIX]",
    .summary = "List a bucket's objects, with their metadata",
    .example = "weir object list photos/gate/",
    .words_min = 1,
    .words_max = 1,
    .flags = {list_flags, remote_flags},
    .run_on_hub = list,
};

const struct command object_delete_command = {
    .name = "object delete",
    .usage = "BUCKET/KEY",
    .summary = "Delete an object",
    .example = "weir object delete photos/gate/1.jpg",
    .words_min = 1,
    .words_max = 1,
    .flags = {remote_flags},
    .run_on_hub = delete_object,
};
