#include "broker/headcount/content.h"

#include "base/memory.h"
#include "base/text.h"
#include "reading/name.h"
#include "refine/scan.h"

#include <math.h>

#define NAME_BYTES_MAX 256
#define BARE_TEXT_MAX 256
#define EXACT_INTEGER_MAX (INT64_C(1) << 53)

/* Its name, and then any text, lie at `offset` in the texts, which move as they grow. */
struct content_value {
    size_t offset, name_length;
    struct expr_value value;
};

static void wipe(struct buffer *buffer)
{
    if (buffer->data)
        explicit_bzero(buffer->data, buffer->capacity);
    buffer_free(buffer);
}

void content_free(struct content *content)
{
    if (content->values)
        explicit_bzero(content->values, content->value_capacity * sizeof *content->values);
    free(content->values);
    free(content->reading_ends);
    wipe(&content->texts);
    wipe(&content->name);
    wipe(&content->scratch);
    *content = (struct content){0};
}

static void add_value(struct content *content, struct expr_value value)
{
    struct slice name = content->name.length > 0 ? buffer_slice(&content->name) : SLICE("value");
    if (content->value_count == CONTENT_VALUES_MAX || name.length > NAME_BYTES_MAX)
        return;
    struct content_value entry = {content->texts.length, name.length, value};
    buffer_append_slice(&content->texts, name);
    if (value.type == EXPR_TEXT)
        buffer_append_slice(&content->texts, value.text);
    ARRAY_PUSH(content->values, content->value_count, content->value_capacity, entry);
}

static void end_reading(struct content *content)
{
    ARRAY_PUSH(content->reading_ends, content->reading_count, content->reading_capacity,
               content->value_count);
}

static struct expr_value value_of(const struct token *token, struct buffer *scratch)
{
    if (token->kind == TOKEN_BOOL)
        return (struct expr_value){EXPR_BOOL, .integer = token->integer};
    if (token->kind == TOKEN_STRING)
        return (struct expr_value){EXPR_TEXT, .text = scan_text(token, scratch)};
    if (token->kind != TOKEN_NUMBER || !isfinite(token->real))
        return (struct expr_value){0};
    if (token->fits && (token->integer > EXACT_INTEGER_MAX || token->integer < -EXACT_INTEGER_MAX))
        return (struct expr_value){EXPR_INT, .integer = token->integer};
    return (struct expr_value){EXPR_FLOAT, .real = token->real};
}

/* As name_from_data, but allocating nothing. False for a key that is not ASCII. */
static bool extend_name_quickly(struct buffer *name, struct slice key)
{
    bool after_gap = true;
    for (size_t i = 0; i < key.length; i++) {
        uint8_t byte = (uint8_t)key.data[i];
        if (byte >= 0x80)
            return false;
        if (byte >= 'A' && byte <= 'Z')
            byte += 'a' - 'A';
        bool is_gap = (byte < 'a' || byte > 'z') && (byte < '0' || byte > '9');
        if (!is_gap && after_gap && name->length > 0)
            buffer_append_byte(name, '_');
        if (!is_gap)
            buffer_append_byte(name, byte);
        after_gap = is_gap;
    }
    return true;
}

static void extend_name(struct buffer *name, struct slice key)
{
    size_t before = name->length;
    if (extend_name_quickly(name, key))
        return;
    char *part = name_from_data(key);
    name->length = before;
    buffer_printf(name, "%s%s", before > 0 && *part ? "_" : "", part);
    free(part);
}

/* The scanner bounds the depth. */
static void read_value(struct content *content, struct scan *scan, struct token *token)
{
    struct buffer *name = &content->name;
    size_t before = name->length;
    struct token inner;
    if (content->value_count == CONTENT_VALUES_MAX) {
        scan_skip(scan, token);
    } else if (token->kind == TOKEN_OBJECT) {
        for (struct token key; scan_member(scan, &key) && scan_value(scan, &inner);) {
            extend_name(name, scan_text(&key, &content->scratch));
            read_value(content, scan, &inner);
            name->length = before;
        }
    } else if (token->kind == TOKEN_ARRAY) {
        for (int64_t index = 0; scan_item(scan) && scan_value(scan, &inner); index++) {
            if (before > 0)
                buffer_append_byte(name, '_');
            text_append_integer(name, index);
            read_value(content, scan, &inner);
            name->length = before;
        }
    } else {
        add_value(content, value_of(token, &content->scratch));
    }
}

static bool read_json(struct content *content, struct slice text)
{
    struct scan scan = scan_begin(text);
    struct token token;
    if (!scan_value(&scan, &token))
        return false;
    if (token.kind != TOKEN_ARRAY) {
        read_value(content, &scan, &token);
        return scan_finish(&scan);
    }
    while (scan_item(&scan) && scan_value(&scan, &token)) {
        size_t before = content->value_count;
        read_value(content, &scan, &token);
        if (content->value_count > before)
            end_reading(content);
    }
    return scan_finish(&scan);
}

/* Such as ON. What starts as JSON or XML does is not. */
static bool is_bare_text(struct slice text)
{
    return text.length > 0 && text.length <= BARE_TEXT_MAX &&
           !slice_contains(SLICE("{[<\""), text.data[0]) && text_is_utf8(text);
}

static void forget_values(struct content *content)
{
    content->value_count = content->reading_count = 0;
    content->texts.length = content->name.length = 0;
}

size_t content_count_readings(struct content *content)
{
    if (content->is_read)
        return content->reading_count;
    content->is_read = true;
    forget_values(content);
    struct slice text = slice_trim(text_without_byte_order_mark(content->payload));
    if (text.length > 0 && !read_json(content, text)) {
        forget_values(content);
        if (is_bare_text(text))
            add_value(content, (struct expr_value){EXPR_TEXT, .text = text});
    }
    if (content->reading_count == 0)
        end_reading(content);
    return content->reading_count;
}

struct expr_value content_find(const struct content *content, size_t reading, struct slice name)
{
    size_t first = reading > 0 ? content->reading_ends[reading - 1] : 0;
    for (size_t i = first; i < content->reading_ends[reading]; i++) {
        const struct content_value *each = &content->values[i];
        const char *at = content->texts.data + each->offset;
        if (!slice_equal((struct slice){at, each->name_length}, name))
            continue;
        struct expr_value value = each->value;
        if (value.type == EXPR_TEXT)
            value.text.data = at + each->name_length;
        return value;
    }
    if (slice_equal(name, SLICE("topic")))
        return (struct expr_value){EXPR_TEXT, .text = content->topic};
    if (slice_equal(name, SLICE("client")) && !content->hides_client)
        return (struct expr_value){EXPR_TEXT, .text = content->client};
    return (struct expr_value){0};
}
