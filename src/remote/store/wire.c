#include "remote/store/wire.h"

#include "base/text.h"
#include "base/url.h"

#define VARIABLE_MAX (8 * KIB)
#define PIECE_BYTES (256 * KIB)

static const char *find_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

int wire_read_variable(const char *name, char **value, struct error *err)
{
    const char *text = find_variable(name);
    *value = NULL;
    if (!text)
        return 0;
    if (strlen(text) > VARIABLE_MAX)
        return error_set(err, ERROR_INVALID, "%s has more than %zu bytes", name, VARIABLE_MAX);
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ')
            return error_set(err, ERROR_INVALID, "%s has a line break or other control character",
                             name);
    *value = memory_copy_text(text);
    return 0;
}

int wire_read_address(const char *name, char **value, struct error *err)
{
    if (wire_read_variable(name, value, err) < 0)
        return -1;
    char *url = *value;
    if (!url)
        return 0;
    if (strpbrk(url, "@?#"))
        return error_set(err, ERROR_INVALID,
                         "%s cannot have \"@\", \"?\" or \"#\": credentials have variables of "
                         "their own",
                         name);
    if (url_check(url, &(struct error){0}) < 0)
        return error_set(err, ERROR_INVALID, "%s must be like https://store.example.org:9000",
                         name);
    for (size_t length = strlen(url); url[length - 1] == '/';)
        url[--length] = '\0';
    return 0;
}

int wire_require_variables(const char *service, const char *const *names, struct error *err)
{
    struct buffer missing = {0};
    for (; *names; names++)
        if (!find_variable(*names))
            buffer_printf(&missing, "%s%s", missing.length > 0 ? " and " : "", *names);
    int result = missing.length == 0
                     ? 0
                     : error_set(err, ERROR_INVALID, "%s needs %s in the environment", service,
                                 buffer_text(&missing));
    buffer_free(&missing);
    return result;
}

static bool is_plain_in_lower_case(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '-' ||
           byte == '.';
}

void wire_append_escaped(struct buffer *out, struct slice text, const char *spared)
{
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        if (is_plain_in_lower_case(byte) || (byte >= 'A' && byte <= 'Z') || byte == '_' ||
            byte == '~' || slice_contains(slice_of(spared), byte))
            buffer_append_byte(out, (uint8_t)byte);
        else
            buffer_printf(out, "%%%02X", (uint8_t)byte);
    }
}

void headers_add(struct headers *headers, const char *name, const char *value)
{
    struct header header = {memory_copy_text(name), memory_copy_text(value)};
    ARRAY_PUSH(headers->items, headers->count, headers->capacity, header);
}

const char *headers_find(const struct headers *headers, const char *name)
{
    for (size_t i = 0; i < headers->count; i++)
        if (strcmp(headers->items[i].name, name) == 0)
            return headers->items[i].value;
    return "";
}

void headers_free(struct headers *headers)
{
    for (size_t i = 0; i < headers->count; i++) {
        free(headers->items[i].name);
        free(headers->items[i].value);
    }
    free(headers->items);
    *headers = (struct headers){0};
}

/* Headers have no case, so capitals are escaped too. */
static void append_label_name(struct buffer *out, const char *name, const struct label_rules *rules)
{
    buffer_append_text(out, rules->prefix);
    for (; *name; name++)
        if (is_plain_in_lower_case(*name) || (*name == '_' && rules->keeps_underscores))
            buffer_append_byte(out, (uint8_t)*name);
        else
            buffer_printf(out, "%%%02x", (uint8_t)*name);
}

void headers_add_labels(struct headers *headers, const struct store_upload *upload,
                        const struct label_rules *rules)
{
    struct buffer name = {0};
    struct buffer value = {0};
    size_t count = 0;
    size_t total = 0;
    for (size_t i = 0; i < upload->label_count && count < LABEL_COUNT_MAX; i++) {
        const struct store_label *label = &upload->labels[i];
        /* To Swift, an empty value means none. */
        if (!*label->name || label->value.length == 0 || label->value.length > LABEL_VALUE_MAX)
            continue;
        name.length = value.length = 0;
        append_label_name(&name, label->name, rules);
        wire_append_escaped(&value, label->value, ":/");
        if (name.length - strlen(rules->prefix) > LABEL_NAME_MAX ||
            value.length > LABEL_VALUE_MAX || *headers_find(headers, buffer_text(&name)))
            continue;
        total += name.length + value.length + rules->overhead;
        if (total > rules->total_max)
            break;
        headers_add(headers, buffer_text(&name), buffer_text(&value));
        count++;
    }
    buffer_free(&name);
    buffer_free(&value);
}

int64_t wire_digest(const struct store *store, const struct store_upload *upload,
                    const EVP_MD *kind, char text[DIGEST_TEXT_SIZE], struct error *err)
{
    int64_t size = upload_size(upload, err);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (!context || !EVP_DigestInit_ex(context, kind, NULL))
        size = error_set(err, ERROR_IO, "OpenSSL does not offer %s", EVP_MD_get0_name(kind));
    char *piece = memory_resize(NULL, PIECE_BYTES, 1);
    for (int64_t at = 0; at < size; at += PIECE_BYTES) {
        size_t length = MIN(PIECE_BYTES, (size_t)(size - at));
        if (store_check_cancelled(store, err) < 0 ||
            upload_read(upload, piece, length, (uint64_t)at, err) < 0)
            size = -1;
        else
            EVP_DigestUpdate(context, piece, length);
    }
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    if (size >= 0)
        EVP_DigestFinal_ex(context, digest, &length);
    text_write_hex(text, digest, length);
    free(piece);
    EVP_MD_CTX_free(context);
    return size;
}
