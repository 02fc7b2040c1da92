#include "base/memory.h"
#include "base/text.h"
#include "catalog/notation.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "refine/schema/translate.h"
#include "refine/stream.h"

#define FILE_BYTES_MAX MIB
#define AVRO_DATA_MARK "Obj\x01"

static json_t *read_schema(const char *path, const char *name, struct error *err)
{
    struct buffer text = {0};
    int result = command_read_input(path, FILE_BYTES_MAX, &text, err);
    if (result == 0 && slice_starts_with(buffer_slice(&text), SLICE(AVRO_DATA_MARK)))
        result =
            error_set(err, ERROR_INVALID, "%s holds Avro data: give its schema, the .avsc", name);
    json_t *schema = result < 0 ? NULL : notation_read_value(buffer_slice(&text), name, err);
    buffer_free(&text);
    return schema;
}

static int print(json_t *document, const json_t *notes, struct error *err)
{
    for (size_t i = 0; i < json_array_size(notes); i++)
        terminal_tell("weir schema", json_string_value(json_array_get(notes, i)));
    struct buffer text = {0};
    notation_write_yaml(&text, document);
    int result = command_write_output(buffer_slice(&text), err);
    buffer_free(&text);
    return result;
}

static int check_flags(struct arguments *arguments, struct error *err)
{
    const char *name = arguments_text(arguments, "name");
    const char *topic = arguments_text(arguments, "topic");
    if (name && document_check_name(name, err) < 0)
        return arguments_blame_flag(arguments, "name", err);
    if (!topic || text_is_utf8(slice_of(topic)))
        return 0;
    error_format(err, ERROR_INVALID, "it is not UTF-8");
    return arguments_blame_flag(arguments, "topic", err);
}

static int translate(struct arguments *arguments, struct error *err)
{
    const char *path = arguments->words[0];
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    json_t *schema = check_flags(arguments, err) < 0 ? NULL : read_schema(path, name, err);
    if (!schema)
        return -1;
    struct translation translation = {
        .name = arguments_text(arguments, "name"),
        .file_name = basename(path),
        .topic = arguments_text(arguments, "topic"),
        .notes = json_array(),
    };
    json_t *document = translate_schema(schema, &translation, err);
    int result = document ? print(document, translation.notes, err) : error_prefix(err, "%s", name);
    json_decref(document);
    json_decref(translation.notes);
    json_decref(schema);
    return result < 0 ? terminal_clean_error(err) : 0;
}

static const struct flag flags[] = {
    {"name", "NAME", NULL, "the stream's name, if not the schema's or the file's", 0},
    {"topic", "TOPIC", NULL, "the topics that it takes, such as heat/{device}", 0},
    {0},
};

const struct command schema_command = {
    .name = "schema",
    .usage = "FILE",
    .summary = "Print a stream document made from an Avro schema or a JSON Schema",
    .example = "weir schema meter.avsc --topic 'heat/{device}' | weir apply -f -",
    .words_min = 1,
    .words_max = 1,
    .flags = {flags},
    .run = translate,
};
