#include "base/encoding.h"
#include "base/memory.h"
#include "catalog/notation.h"
#include "catalog/notation_slips.h"

#include <errno.h>
#include <math.h>
#include <yaml.h>

#define DEPTH_MAX 32
/* Aliases multiply, so what they copy is counted. */
#define ALIASED_BYTES_MAX (4 * MIB)

struct reading {
    struct slice text;
    yaml_parser_t parser;
    yaml_event_t event; /* the one in hand */
    json_t *anchors;
    size_t aliased_bytes;
    size_t number_end; /* of the last member whose value was a number */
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

static size_t count_line_ends(struct slice text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += text.data[i] == '\n';
    return count;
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
    size_t line = parser->problem_mark.line + 1;
    const char *slip = slip_near_line(reading->text, &line);
    if (parser->error == YAML_READER_ERROR)
        error_format(reading->err, ERROR_INVALID, "%s: %s at byte %zu (save it as text, in UTF-8)",
                     reading->name, parser->problem, parser->problem_offset);
    else if (slip)
        error_format(reading->err, ERROR_INVALID, "%s:%zu: %s", reading->name, line, slip);
    else
        error_format(reading->err, ERROR_INVALID,
                     "%s:%zu: %s %s (indent with spaces, and quote text that holds { } [ ] # or :)",
                     reading->name, line, parser->problem,
                     parser->context ? parser->context : "here");
    return false;
}

static json_t *read_value(struct reading *reading, int depth);

static const char *scalar_problem(const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value;
    if (strlen(text) != event->data.scalar.length)
        return "text cannot hold a NUL";
    return event->data.scalar.plain_implicit ? slip_in_scalar(text) : NULL;
}

static json_t *read_scalar(struct reading *reading)
{
    const char *text = (const char *)reading->event.data.scalar.value;
    if (scalar_problem(&reading->event))
        return refuse(reading, scalar_problem(&reading->event));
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
    if (scalar_problem(&reading->event))
        return refuse(reading, scalar_problem(&reading->event));
    char *key = memory_copy_text((const char *)reading->event.data.scalar.value);
    bool done = false;
    /* {min: 0,5} is two members, and the second has no value. */
    bool is_fraction = reading->number_end > 0 &&
                       reading->event.start_mark.index == reading->number_end + 1 && *key &&
                       !key[strspn(key, "0123456789")];
    if (is_fraction)
        refuse(reading, "a number has a comma in it: write 1200.5, with a decimal point");
    else if (json_object_get(object, key))
        error_format(reading->err, ERROR_INVALID,
                     "%s:%zu: the key \"%.100s\" comes twice (a line of --- starts a new document)",
                     reading->name, reading->event.start_mark.line + 1, key);
    else
        done =
            advance(reading) && json_object_set_new(object, key, read_value(reading, depth)) == 0;
    if (done && json_is_number(json_object_get(object, key)))
        reading->number_end = reading->event.end_mark.index;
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
static void add_entry(json_t *entries, json_t *value, json_int_t line)
{
    json_array_append_new(entries, json_pack("{sIso}", "line", line, "document", value));
}

static int read_yaml_documents(struct reading *reading, json_t *entries)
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
        if (!json_is_null(value))
            add_entry(entries, value, (json_int_t)line);
    }
    return -1;
}

static int read_yaml(struct slice text, const char *name, json_t *entries, struct error *err)
{
    struct reading reading = {.text = text, .anchors = json_object(), .name = name, .err = err};
    yaml_parser_initialize(&reading.parser);
    yaml_parser_set_input_string(&reading.parser, (const yaml_char_t *)text.data, text.length);
    int result = read_yaml_documents(&reading, entries);
    yaml_event_delete(&reading.event);
    yaml_parser_delete(&reading.parser);
    json_decref(reading.anchors);
    return result;
}

/* JSON is nearly YAML, but libyaml refuses tabs and escaped surrogate pairs. Several objects may
 * follow each other, as jq writes them. */
static bool read_json(struct slice text, json_t *entries)
{
    json_int_t line = 1;
    while (slice_trim(text).length > 0) {
        json_error_t end;
        json_t *value = json_loadb(text.data, text.length,
                                   JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK, &end);
        if (!value) {
            json_array_clear(entries);
            return false;
        }
        const char *start = slice_trim(text).data;
        line += (json_int_t)count_line_ends(slice_between(text.data, start));
        add_entry(entries, value, line);
        line += (json_int_t)count_line_ends(slice_between(start, text.data + end.position));
        text = slice_after(text, (size_t)end.position);
    }
    return true;
}

/* An entry for each of the text's values. */
static json_t *read_entries(struct slice saved, const char *name, struct error *err)
{
    struct buffer text = {0};
    json_t *entries = json_array();
    int result = encoding_to_utf8(saved, &text, err) < 0 ? error_prefix(err, "%s", name) : 0;
    slip_remove_fence(&text);
    if (result == 0 && !read_json(buffer_slice(&text), entries))
        result = read_yaml(buffer_slice(&text), name, entries, err);
    buffer_free(&text);
    if (result == 0)
        return entries;
    json_decref(entries);
    return NULL;
}

json_t *notation_read(struct slice text, const char *name, struct error *err)
{
    json_t *entries = read_entries(text, name, err);
    json_t *documents = entries ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        json_t *list = json_object_get(entry, "document");
        if (json_object_size(list) == 1 && json_object_get(list, "items"))
            list = json_object_get(list, "items");
        if (!json_is_array(list))
            json_array_append(documents, entry);
        for (size_t j = 0; j < json_array_size(list); j++)
            add_entry(documents, json_incref(json_array_get(list, j)),
                      json_integer_value(json_object_get(entry, "line")));
    }
    json_decref(entries);
    return documents;
}

json_t *notation_read_value(struct slice text, const char *name, struct error *err)
{
    json_t *entries = read_entries(text, name, err);
    size_t count = json_array_size(entries);
    json_t *value =
        count == 1 ? json_incref(json_object_get(json_array_get(entries, 0), "document")) : NULL;
    if (entries && !value)
        error_format(err, ERROR_INVALID, "%s must hold one document, and holds %zu", name, count);
    json_decref(entries);
    return value;
}
