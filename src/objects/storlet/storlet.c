#include "objects/storlet/storlet.h"

#include "access/party.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "objects/storlet/program.h"

#include <ctype.h>
#include <elf.h>
#include <openssl/evp.h>

#define STORLETS_PER_PARTY_MAX 50
#define PARAMETERS_MAX 32
#define MEDIA_TYPE_MAX 127
#define PROCESSES_DEFAULT 16
#define PROCESSES_MAX 64

static const struct key storlet_keys[] = {
    {"owner", KEY_TEXT, false},
    {"script", KEY_TEXT, false},
    {"binary", KEY_TEXT, false},
    {"parameters", KEY_OBJECT, false},
    {"limits", KEY_OBJECT, false},
    {"media_type", KEY_TEXT, false},
    {0},
};

static const struct key limit_keys[] = {
    {"time", KEY_TEXT, false},
    {"memory", KEY_TEXT, false},
    {"processes", KEY_NUMBER, false},
    {"output", KEY_TEXT, false},
    {0},
};

struct amount {
    const char *key, *usual, *most;
    int (*parse)(const char *text, int64_t *value, struct error *err);
};

static const struct amount time_limit = {"time", "30s", "5m", quantity_parse_duration};
static const struct amount memory_limit = {"memory", "256MB", "2GB", quantity_parse_size};
static const struct amount output_limit = {"output", "256MB", "4GB", quantity_parse_size};

static bool is_token(struct slice text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!isalnum((unsigned char)text.data[i]) &&
            !slice_contains(SLICE("!#$&^_.+-"), text.data[i]))
            return false;
    return text.length > 0;
}

bool program_is_media_type(struct slice text)
{
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] < ' ' || text.data[i] > '~')
            return false;
    struct slice rest = text;
    struct slice type;
    struct slice subtype;
    return text.length <= MEDIA_TYPE_MAX && slice_split(&rest, '/', &type) && is_token(type) &&
           slice_split(&rest, ';', &subtype) && is_token(slice_trim(subtype));
}

static int parse_script(struct buffer *code, struct slice text, struct error *err)
{
    text = text_without_byte_order_mark(text);
    if (!slice_starts_with(text, SLICE("#!")))
        return error_set(err, ERROR_INVALID,
                         "\"script\" must start with a line such as #!/bin/sh or "
                         "#!/usr/bin/python3");
    /* As saved on Windows, it would name an interpreter that ends in a carriage return. */
    for (size_t i = 0; i < text.length; i++)
        if (!slice_starts_with(slice_after(text, i), SLICE("\r\n")))
            buffer_append_byte(code, (uint8_t)text.data[i]);
    return 0;
}

static int parse_binary(struct buffer *code, struct slice text, struct error *err)
{
    unsigned char *bytes = (unsigned char *)buffer_reserve(code, text.length + SELFMAG);
    int length = 0;
    int rest = 0;
    EVP_ENCODE_CTX *decoder = EVP_ENCODE_CTX_new();
    if (decoder)
        EVP_DecodeInit(decoder);
    bool is_decoded = decoder &&
                      EVP_DecodeUpdate(decoder, bytes, &length, (const unsigned char *)text.data,
                                       (int)text.length) >= 0 &&
                      EVP_DecodeFinal(decoder, bytes + length, &rest) >= 0;
    EVP_ENCODE_CTX_free(decoder);
    if (!is_decoded)
        return error_set(err, ERROR_INVALID, "\"binary\" must be in base64");
    code->length = (size_t)length + (size_t)rest;
    return slice_starts_with(buffer_slice(code), SLICE(ELFMAG))
               ? 0
               : error_set(err, ERROR_INVALID, "\"binary\" must be a program for Linux (ELF)");
}

static int parse_code(struct buffer *code, const json_t *body, struct error *err)
{
    const char *script = keys_get_text(body, "script");
    const char *binary = keys_get_text(body, "binary");
    if (!script == !binary)
        return error_set(err, ERROR_INVALID,
                         "it needs exactly one of \"script\" and \"binary\", or for weir apply a "
                         "\"file\"");
    if ((script ? parse_script(code, slice_of(script), err)
                : parse_binary(code, slice_of(binary), err)) < 0)
        return -1;
    return code->length <= STORLET_PROGRAM_MAX
               ? 0
               : error_set(err, ERROR_TOO_LARGE, "a program is at most %zu KB",
                           STORLET_PROGRAM_MAX / KIB);
}

static int parse_default(json_t *defaults, const char *name, const json_t *value, struct error *err)
{
    if (document_check_name(name, err) < 0)
        return -1;
    if (strcmp(name, storlet_kind.name) == 0)
        return error_set(err, ERROR_INVALID, "the name \"%s\" is taken, by ?%s=", name, name);
    if (json_is_array(value) || json_is_object(value))
        return error_set(err, ERROR_INVALID, "\"%s\" must have its default, as text or a number",
                         name);
    char *text = json_is_string(value) ? memory_copy_text(json_string_value(value))
                 : json_is_null(value) ? memory_copy_text("")
                                       : keys_to_text(value);
    size_t length = strlen(text);
    json_object_set_new(defaults, name, json_string(text));
    free(text);
    return length <= PARAMETER_BYTES_MAX
               ? 0
               : error_set(err, ERROR_INVALID, "\"%s\" is longer than %d bytes", name,
                           PARAMETER_BYTES_MAX);
}

static int parse_parameters(json_t *defaults, json_t *parameters, struct error *err)
{
    if (json_object_size(parameters) > PARAMETERS_MAX)
        return error_set(err, ERROR_INVALID, "it may have at most %d parameters", PARAMETERS_MAX);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(parameters, name, value)
        if (parse_default(defaults, name, value, err) < 0)
            return error_prefix(err, "parameters");
    return 0;
}

static int parse_amount(const json_t *limits, const struct amount *amount, int64_t *value,
                        struct error *err)
{
    const char *text = keys_get_text(limits, amount->key);
    int64_t most = 0;
    if (amount->parse(amount->most, &most, err) < 0 ||
        amount->parse(text ? text : amount->usual, value, err) < 0)
        return error_prefix(err, "%s", amount->key);
    return *value <= most
               ? 0
               : error_set(err, ERROR_INVALID, "\"%s\" is at most %s", amount->key, amount->most);
}

static int parse_processes(const json_t *given, int64_t *processes, struct error *err)
{
    *processes = given ? json_integer_value(given) : PROCESSES_DEFAULT;
    return *processes >= 1 && *processes <= PROCESSES_MAX
               ? 0
               : error_set(err, ERROR_INVALID, "\"processes\" must be a whole number from 1 to %d",
                           PROCESSES_MAX);
}

static int parse_limits(struct program_limits *limits, json_t *given, struct error *err)
{
    if ((given && keys_check(given, limit_keys, err) < 0) ||
        parse_amount(given, &time_limit, &limits->time, err) < 0 ||
        parse_amount(given, &memory_limit, &limits->memory, err) < 0 ||
        parse_amount(given, &output_limit, &limits->output, err) < 0 ||
        parse_processes(keys_get(given, "processes"), &limits->processes, err) < 0)
        return error_prefix(err, "limits");
    return 0;
}

static int parse_media_type(struct program *program, const char *text, struct error *err)
{
    if (text && !program_is_media_type(slice_of(text)))
        return error_set(err, ERROR_INVALID, "\"media_type\" must be such as text/csv");
    program->media_type = text ? memory_copy_text(text) : NULL;
    return 0;
}

static void free_program(void *spec)
{
    struct program *program = spec;
    buffer_free(&program->code);
    json_decref(program->defaults);
    free(program->media_type);
    free(program);
}

static void *parse_program(json_t *body, struct error *err)
{
    struct program *program = memory_new(1, sizeof *program);
    program->defaults = json_object();
    if (parse_code(&program->code, body, err) == 0 &&
        parse_parameters(program->defaults, keys_get(body, "parameters"), err) == 0 &&
        parse_limits(&program->limits, keys_get(body, "limits"), err) == 0 &&
        parse_media_type(program, keys_get_text(body, "media_type"), err) == 0)
        return program;
    free_program(program);
    return NULL;
}

static int admit_storlet(const struct snapshot *snapshot, const struct document *storlet,
                         struct error *err)
{
    return party_check_room(snapshot, storlet, STORLETS_PER_PARTY_MAX, err);
}

const struct kind storlet_kind = {
    .name = "storlet",
    .plural = "storlets",
    .owned = true,
    .keys = storlet_keys,
    .parse = parse_program,
    .free = free_program,
    .admit = admit_storlet,
};
