#include "base/memory.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "catalog/notation.h"
#include "catalog/notation_slips.h"

#include <ctype.h>
#include <strings.h>
#include <yaml.h>

struct writer {
    yaml_emitter_t emitter;
    bool is_portable;
};

static int write_bytes(void *out, unsigned char *bytes, size_t count)
{
    buffer_append(out, bytes, count);
    return 1;
}

static void emit_scalar(struct writer *writer, struct slice text, yaml_scalar_style_t style)
{
    yaml_event_t event;
    yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text.data,
                                 (int)text.length, 1, 1, style);
    yaml_emitter_emit(&writer->emitter, &event);
}

/* YAML 1.1 also has dates, "no" for false, 1:30 for 90, and more. */
static bool is_text_to_any_reader(struct slice text)
{
    static const char *const others[] = {"y",   "n",    "yes",   "no",  "on",
                                         "off", "true", "false", "null"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcasecmp(text.data, others[i]) == 0)
            return false;
    for (size_t i = 0; i < text.length; i++)
        if (!isalnum((uint8_t)text.data[i]) && !slice_contains(SLICE(" _.,-/"), text.data[i]))
            return false;
    return isalpha((uint8_t)text.data[0]);
}

static void emit_text(struct writer *writer, struct slice text)
{
    yaml_scalar_style_t style = YAML_ANY_SCALAR_STYLE;
    json_t *if_plain = notation_plain_value(text.data);
    if (writer->is_portable && !is_text_to_any_reader(text))
        style = YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    else if (!json_is_string(if_plain) || slip_in_scalar(text.data))
        style = YAML_SINGLE_QUOTED_SCALAR_STYLE;
    emit_scalar(writer, text, style);
    json_decref(if_plain);
}

/* To YAML 1.1 an exponent needs a point before it, and a sign. For free(). */
static char *portable_scalar(const json_t *value)
{
    char *text = keys_to_text(value);
    const char *exponent = json_is_real(value) ? strchr(text, 'e') : NULL;
    if (!exponent)
        return text;
    char *mended = memory_printf("%.*s%se%+ld", (int)(exponent - text), text,
                                 strchr(text, '.') ? "" : ".0", strtol(exponent + 1, NULL, 10));
    free(text);
    return mended;
}

static void emit_value(struct writer *writer, json_t *value, int depth);

static void emit_list(struct writer *writer, json_t *list, int depth)
{
    bool one_line = !writer->is_portable || !json_is_object(json_array_get(list, 0));
    yaml_event_t event;
    yaml_sequence_start_event_initialize(
        &event, NULL, NULL, 1, one_line ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
    yaml_emitter_emit(&writer->emitter, &event);
    for (size_t i = 0; i < json_array_size(list); i++)
        emit_value(writer, json_array_get(list, i), depth + 1);
    yaml_sequence_end_event_initialize(&event);
    yaml_emitter_emit(&writer->emitter, &event);
}

static bool holds_object(json_t *object)
{
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(object, key, member)
        if (json_is_object(member))
            return true;
    return false;
}

static void emit_object(struct writer *writer, json_t *object, int depth)
{
    /* Deep down, one line reads better: a field and all its keys. */
    bool one_line = !writer->is_portable && depth >= 2 && !holds_object(object);
    yaml_event_t event;
    yaml_mapping_start_event_initialize(
        &event, NULL, NULL, 1, one_line ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE);
    yaml_emitter_emit(&writer->emitter, &event);
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(object, key, member) {
        emit_text(writer, slice_of(key));
        emit_value(writer, member, depth + 1);
    }
    yaml_mapping_end_event_initialize(&event);
    yaml_emitter_emit(&writer->emitter, &event);
}

static void emit_value(struct writer *writer, json_t *value, int depth)
{
    if (json_is_object(value)) {
        emit_object(writer, value, depth);
    } else if (json_is_array(value)) {
        emit_list(writer, value, depth);
    } else if (json_is_string(value)) {
        emit_text(writer, (struct slice){json_string_value(value), json_string_length(value)});
    } else {
        char *text = writer->is_portable ? portable_scalar(value) : keys_to_text(value);
        emit_scalar(writer, slice_of(text), YAML_ANY_SCALAR_STYLE);
        free(text);
    }
}

static void write_document(struct buffer *out, json_t *document, bool is_portable)
{
    struct writer writer = {.is_portable = is_portable};
    yaml_emitter_t *emitter = &writer.emitter;
    yaml_event_t event;
    yaml_emitter_initialize(emitter);
    yaml_emitter_set_output(emitter, write_bytes, out);
    yaml_emitter_set_unicode(emitter, 1);
    yaml_emitter_set_width(emitter, -1);
    yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING);
    yaml_emitter_emit(emitter, &event);
    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1);
    yaml_emitter_emit(emitter, &event);
    emit_value(&writer, document, 0);
    yaml_document_end_event_initialize(&event, 1);
    yaml_emitter_emit(emitter, &event);
    yaml_emitter_flush(emitter);
    yaml_emitter_delete(emitter);
}

void notation_write_yaml(struct buffer *out, json_t *document)
{
    write_document(out, document, false);
}

void notation_write_portable_yaml(struct buffer *out, json_t *document)
{
    write_document(out, document, true);
}

void notation_write_portable_json(struct buffer *out, json_t *value)
{
    if (!json_is_object(value) && !json_is_array(value)) {
        char *text = portable_scalar(value);
        buffer_append_text(out, text);
        free(text);
        return;
    }
    const char *key = NULL;
    json_t *member = NULL;
    size_t count = 0;
    buffer_append_byte(out, json_is_object(value) ? '{' : '[');
    json_object_foreach(value, key, member) {
        buffer_append_text(out, count++ > 0 ? "," : "");
        text_append_json_string(out, slice_of(key));
        buffer_append_byte(out, ':');
        notation_write_portable_json(out, member);
    }
    json_array_foreach(value, count, member) {
        buffer_append_text(out, count > 0 ? "," : "");
        notation_write_portable_json(out, member);
    }
    buffer_append_byte(out, json_is_object(value) ? '}' : ']');
}
