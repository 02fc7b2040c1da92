#include "base/memory.h"
#include "base/text.h"
#include "catalog/notation.h"

#include <errno.h>
#include <math.h>
#include <yaml.h>

#define DEPTH_MAX 32
/* Aliases multiply, so what they copy is counted. */
#define ALIASED_BYTES_MAX (4 * MIB)

struct reading {
    yaml_parser_t parser;
    yaml_event_t event; /* the one in hand */
    json_t *anchors;
    size_t aliased_bytes;
    const char *name;
    struct error *err;
};

static bool is_any_of(const char *text, const char *a, const char *b, const char *c)
{
    return strcmp(text, a) == 0 || strcmp(text, b) == 0 || strcmp(text, c) == 0;
}

static json_t *plain_number(const char *text)
{
    const char *digits = text + (*text == '-' || *text == '+');
    /* 007 is more likely a code than a number. */
    bool padded = digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9';
    if (padded || text[strspn(text, "0123456789+-.eE")])
        return NULL;
    char *end = NULL;
    errno = 0;
    long long integer = strtoll(text, &end, 10);
    if (!*end && errno == 0)
        return json_integer(integer);
    double real = strtod(text, &end);
    return !*end && isfinite(real) ? json_real(real) : NULL;
}

json_t *notation_plain_value(const char *text)
{
    if (!*text || strcmp(text, "~") == 0 || is_any_of(text, "null", "Null", "NULL"))
        return json_null();
    if (is_any_of(text, "true", "True", "TRUE"))
        return json_true();
    if (is_any_of(text, "false", "False", "FALSE"))
        return json_false();
    json_t *number = plain_number(text);
    return number ? number : json_string(text);
}

static json_t *refuse(struct reading *reading, const char *problem)
{
    error_format(reading->err, ERROR_INVALID, "%s:%zu: %s", reading->name,
                 reading->event.start_mark.line + 1, problem);
    return NULL;
}

static bool advance(struct reading *reading)
{
    const yaml_parser_t *parser = &reading->parser;
    yaml_event_delete(&reading->event);
    if (yaml_parser_parse(&reading->parser, &reading->event))
        return true;
    if (parser->error == YAML_READER_ERROR)
        error_format(reading->err, ERROR_INVALID, "%s: %s at byte %zu (save it as UTF-8)",
                     reading->name, parser->problem, parser->problem_offset);
    else
        error_format(reading->err, ERROR_INVALID,
                     "%s:%zu: %s %s (indent with spaces, and quote text that holds { } [ ] # or :)",
                     reading->name, parser->problem_mark.line + 1, parser->problem,
                     parser->context ? parser->context : "here");
    return false;
}

static json_t *read_value(struct reading *reading, int depth);

static json_t *read_scalar(struct reading *reading)
{
    const char *text = (const char *)reading->event.data.scalar.value;
    if (strlen(text) != reading->event.data.scalar.length)
        return refuse(reading, "text cannot hold a NUL");
    return reading->event.data.scalar.plain_implicit ? notation_plain_value(text)
                                                     : json_string(text);
}

static json_t *read_alias(struct reading *reading)
{
    json_t *value = json_object_get(reading->anchors, (char *)reading->event.data.alias.anchor);
    if (!value)
        return refuse(reading, "the alias has no anchor before it");
    reading->aliased_bytes += json_dumpb(value, NULL, 0, JSON_ENCODE_ANY);
    if (reading->aliased_bytes > ALIASED_BYTES_MAX)
        return refuse(reading, "aliases copy more than 4 MB");
    return json_deep_copy(value);
}

static bool read_item(struct reading *reading, json_t *list, int depth)
{
    return json_array_append_new(list, read_value(reading, depth)) == 0;
}

static bool read_member(struct reading *reading, json_t *object, int depth)
{
    if (reading->event.type != YAML_SCALAR_EVENT)
        return refuse(reading, "a key must be text (quote text that starts with { or [)");
    char *key = memory_copy_text((const char *)reading->event.data.scalar.value);
    bool done = false;
    if (json_object_get(object, key))
        error_format(reading->err, ERROR_INVALID,
                     "%s:%zu: the key \"%.100s\" comes twice (a line of --- starts a new document)",
                     reading->name, reading->event.start_mark.line + 1, key);
    else
        done =
            advance(reading) && json_object_set_new(object, key, read_value(reading, depth)) == 0;
    free(key);
    return done;
}

static json_t *read_collection(struct reading *reading, int depth)
{
    if (depth >= DEPTH_MAX)
        return refuse(reading, "it is nested more than 32 deep");
    bool is_list = reading->event.type == YAML_SEQUENCE_START_EVENT;
    json_t *collection = is_list ? json_array() : json_object();
    while (advance(reading)) {
        if (reading->event.type == (is_list ? YAML_SEQUENCE_END_EVENT : YAML_MAPPING_END_EVENT))
            return collection;
        if (!(is_list ? read_item : read_member)(reading, collection, depth + 1))
            break;
    }
    json_decref(collection);
    return NULL;
}

static const yaml_char_t *anchor_of(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return event->data.scalar.anchor;
    return event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                                                    : event->data.mapping_start.anchor;
}

/* Reads the value that starts with the event in hand. */
static json_t *read_value(struct reading *reading, int depth)
{
    if (reading->event.type == YAML_ALIAS_EVENT)
        return read_alias(reading);
    const yaml_char_t *anchor = anchor_of(&reading->event);
    char *name = anchor ? memory_copy_text((const char *)anchor) : NULL;
    json_t *value = reading->event.type == YAML_SCALAR_EVENT ? read_scalar(reading)
                                                             : read_collection(reading, depth);
    if (value && name)
        json_object_set(reading->anchors, name, value);
    free(name);
    return value;
}

/* Takes the value. */
static void add_documents(json_t *documents, json_t *value, size_t line)
{
    json_t *list = json_object_size(value) == 1 && json_object_get(value, "items")
                       ? json_object_get(value, "items")
                       : value;
    size_t count = json_is_array(list) ? json_array_size(list) : !json_is_null(value);
    for (size_t i = 0; i < count; i++) {
        json_t *document = json_is_array(list) ? json_array_get(list, i) : value;
        json_array_append_new(documents,
                              json_pack("{sIsO}", "line", (json_int_t)line, "document", document));
    }
    json_decref(value);
}

static int read_yaml(struct reading *reading, json_t *documents)
{
    while (advance(reading)) {
        if (reading->event.type == YAML_STREAM_END_EVENT)
            return 0;
        if (reading->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (!advance(reading))
            break;
        size_t line = reading->event.start_mark.line + 1;
        json_t *value = read_value(reading, 0);
        if (!value)
            break;
        add_documents(documents, value, line);
    }
    return -1;
}

json_t *notation_read(struct slice text, const char *name, struct error *err)
{
    json_t *documents = json_array();
    /* JSON is nearly YAML, but libyaml refuses tabs and escaped surrogate pairs. */
    struct slice bare = text_without_byte_order_mark(text);
    json_t *value = json_loadb(bare.data, bare.length, JSON_REJECT_DUPLICATES, NULL);
    if (value) {
        add_documents(documents, value, 1);
        return documents;
    }

    struct reading reading = {.anchors = json_object(), .name = name, .err = err};
    yaml_parser_initialize(&reading.parser);
    yaml_parser_set_input_string(&reading.parser, (const yaml_char_t *)text.data, text.length);
    if (read_yaml(&reading, documents) < 0) {
        json_decref(documents);
        documents = NULL;
    }
    yaml_event_delete(&reading.event);
    yaml_parser_delete(&reading.parser);
    json_decref(reading.anchors);
    return documents;
}
