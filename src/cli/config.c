#include "cli/config.h"

#include "base/memory.h"
#include "catalog/keys.h"
#include "catalog/notation.h"

#include <sys/stat.h>

#define FILE_BYTES_MAX MIB

static int read_text(const char *path, struct buffer *text, struct error *err)
{
    struct stat status;
    /* A pipe would seem empty at a reload, and so turn every setting off. */
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return error_set(err, ERROR_INVALID, "%s: --" CONFIG_FLAG " must name an ordinary file",
                         path);
    return command_read_input(path, FILE_BYTES_MAX, text, err);
}

static json_t *read_document(const char *path, struct error *err)
{
    struct buffer text = {0};
    json_t *documents =
        read_text(path, &text, err) < 0 ? NULL : notation_read(buffer_slice(&text), path, err);
    buffer_free(&text);
    if (!documents)
        return NULL;
    json_t *first = keys_get(json_array_get(documents, 0), "document");
    json_t *second_line = keys_get(json_array_get(documents, 1), "line");
    json_t *document = second_line ? NULL : json_incref(first);
    if (!first && !second_line)
        error_format(err, ERROR_INVALID,
                     "%s: it is empty, as if it were being written (for no settings, write {})",
                     path);
    if (second_line)
        error_format(err, ERROR_INVALID,
                     "%s:%d: the settings must be one set of keys and values, with no list or "
                     "second document",
                     path, (int)json_integer_value(second_line));
    json_decref(documents);
    return document;
}

static int check_keys(const struct arguments *arguments, json_t *document, struct error *err)
{
    if (!json_is_object(document))
        return error_set(err, ERROR_INVALID,
                         "expected lines such as \"mqtt: 0.0.0.0:1883\", with a flag's name, a "
                         "colon and a space");
    struct key keys[COMMAND_FLAGS_MAX + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct flag *flag = arguments->flags[i];
        if (strcmp(flag->name, CONFIG_FLAG) != 0)
            keys[count++] = (struct key){
                .name = flag->name, .types = flag->value_name ? KEY_TEXT | KEY_NUMBER : KEY_BOOL};
    }
    if (keys_check(document, keys, err) < 0)
        return -1;
    /* A template whose variable was not set must not turn a safeguard off. */
    for (size_t i = 0; i < count; i++)
        if (json_is_null(json_object_get(document, keys[i].name)))
            return error_set(err, ERROR_INVALID, "\"%s\" has no value: give one, or remove the key",
                             keys[i].name);
    return 0;
}

static bool takes_path(const struct flag *flag)
{
    return strcmp(flag->value_name, "FILE") == 0 || strcmp(flag->value_name, "DIR") == 0;
}

/* What would stand on the command line, or NULL for nothing. */
static char *text_of(const struct flag *flag, const json_t *value, const char *file)
{
    if (!flag->value_name)
        return json_is_true(value) ? memory_copy_text("") : NULL;
    if (!value)
        return NULL;
    char *text =
        json_is_string(value) ? memory_copy_text(json_string_value(value)) : keys_to_text(value);
    const char *slash = strrchr(file, '/');
    if (!takes_path(flag) || !slash || text[0] == '/' || !text[0])
        return text;
    char *path = memory_printf("%.*s/%s", SLICE_ARGS(slice_between(file, slash)), text);
    free(text);
    return path;
}

static void fill_gaps(struct config *config, const json_t *document, const char *file)
{
    struct arguments *arguments = &config->arguments;
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct flag *flag = arguments->flags[i];
        if (arguments->values[i])
            continue;
        arguments->values[i] = config->texts[i] =
            text_of(flag, keys_get(document, flag->name), file);
        arguments->files[i] = config->texts[i] ? file : NULL;
    }
}

int config_read(struct config *config, const struct arguments *given, struct error *err)
{
    *config = (struct config){.arguments = *given};
    const char *file = arguments_text(given, CONFIG_FLAG);
    if (!file)
        return 0;
    json_t *document = read_document(file, err);
    if (!document)
        return -1;
    int result = check_keys(given, document, err) < 0 ? error_prefix(err, "%s", file) : 0;
    if (result == 0)
        fill_gaps(config, document, file);
    json_decref(document);
    return result;
}

void config_free(struct config *config)
{
    for (size_t i = 0; i < COMMAND_FLAGS_MAX; i++)
        free(config->texts[i]);
}
