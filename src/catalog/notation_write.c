#include "base/memory.h"
#include "catalog/keys.h"
#include "catalog/notation.h"
#include "catalog/notation_slips.h"

#include <yaml.h>

static int write_bytes(void *out, unsigned char *bytes, size_t count)
{
    buffer_append(out, bytes, count);
    return 1;
}

static void emit_scalar(yaml_emitter_t *emitter, struct slice text, bool quoted)
{
    yaml_event_t event;
    yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text.data,
                                 (int)text.length, 1, 1,
                                 quoted ? YAML_SINGLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
    yaml_emitter_emit(emitter, &event);
}

static void emit_text(yaml_emitter_t *emitter, struct slice text)
{
    json_t *if_plain = notation_plain_value(text.data);
    emit_scalar(emitter, text, !json_is_string(if_plain) || slip_in_scalar(text.data));
    json_decref(if_plain);
}

static void emit_value(yaml_emitter_t *emitter, json_t *value, int depth);

static void emit_list(yaml_emitter_t *emitter, json_t *list, int depth)
{
    yaml_event_t event;
    yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_FLOW_SEQUENCE_STYLE);
    yaml_emitter_emit(emitter, &event);
    for (size_t i = 0; i < json_array_size(list); i++)
        emit_value(emitter, json_array_get(list, i), depth + 1);
    yaml_sequence_end_event_initialize(&event);
    yaml_emitter_emit(emitter, &event);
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

static void emit_object(yaml_emitter_t *emitter, json_t *object, int depth)
{
    /* Deep down, one line reads better: a field and all its keys. */
    bool one_line = depth >= 2 && !holds_object(object);
    yaml_event_t event;
    yaml_mapping_start_event_initialize(
        &event, NULL, NULL, 1, one_line ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE);
    yaml_emitter_emit(emitter, &event);
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(object, key, member) {
        emit_text(emitter, slice_of(key));
        emit_value(emitter, member, depth + 1);
    }
    yaml_mapping_end_event_initialize(&event);
    yaml_emitter_emit(emitter, &event);
}

static void emit_value(yaml_emitter_t *emitter, json_t *value, int depth)
{
    if (json_is_object(value)) {
        emit_object(emitter, value, depth);
    } else if (json_is_array(value)) {
        emit_list(emitter, value, depth);
    } else if (json_is_string(value)) {
        emit_text(emitter, (struct slice){json_string_value(value), json_string_length(value)});
    } else {
        char *text = keys_to_text(value);
        emit_scalar(emitter, slice_of(text), false);
        free(text);
    }
}

void notation_write_yaml(struct buffer *out, json_t *document)
{
    yaml_emitter_t emitter;
    yaml_event_t event;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, write_bytes, out);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING);
    yaml_emitter_emit(&emitter, &event);
    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1);
    yaml_emitter_emit(&emitter, &event);
    emit_value(&emitter, document, 0);
    yaml_document_end_event_initialize(&event, 1);
    yaml_emitter_emit(&emitter, &event);
    yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
}
