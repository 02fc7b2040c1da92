#include "compute/rule/alert.h"

#include "base/text.h"

/* As JSON, but for the quotes round a time. A duration is in seconds. */
static void append_plain(struct buffer *out, const struct expr_value *value)
{
    char time[TIMESTAMP_SIZE];
    if (value->type == EXPR_FLOAT)
        text_append_number(out, value->real);
    else if (value->type == EXPR_DURATION)
        text_append_number(out, (double)value->integer / SECOND);
    else if (value->type == EXPR_BOOL)
        buffer_append_text(out, value->integer ? "true" : "false");
    else if (value->type == EXPR_TIME)
        buffer_append(out, time, timestamp_format(value->integer, time));
    else
        text_append_integer(out, value->integer);
}

/* So that no two lists of values have one name. */
static void append_escaped(struct buffer *out, struct slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '/' || text.data[i] == '%')
            buffer_printf(out, "%%%02X", text.data[i]);
        else
            buffer_append_byte(out, (uint8_t)text.data[i]);
    }
}

bool alert_name_group(struct buffer *out, const struct rule *rule, const struct program *program)
{
    if (rule->group_count == 0)
        buffer_append_text(out, "all");
    for (size_t i = 0; i < rule->group_count; i++) {
        struct expr_value value = expr_evaluate(program->group[i], program->values);
        if (value.type == EXPR_NULL)
            return false;
        if (i > 0)
            buffer_append_byte(out, '/');
        if (value.type != EXPR_TEXT)
            append_plain(out, &value);
        else if (rule->group_count > 1)
            append_escaped(out, value.text);
        else
            buffer_append_slice(out, value.text);
    }
    return true;
}

static void append_field(struct buffer *out, const char *name, struct expr_value value)
{
    if (value.type == EXPR_NULL)
        return;
    buffer_append_byte(out, ',');
    text_append_json_string(out, slice_of(name));
    buffer_append_byte(out, ':');
    if (value.type == EXPR_TEXT)
        text_append_json_string(out, text_shorten(value.text, ALERT_BYTES_MAX));
    else if (value.type == EXPR_TIME)
        timestamp_append_json(out, value.integer);
    else
        append_plain(out, &value);
}

void alert_yield(struct yield *yield, const struct cause *cause, enum verdict verdict,
                 struct slice group, const struct rule *rule, const struct program *program)
{
    yield_begin_cause(yield, cause);
    struct buffer *out = yield_open(yield);
    size_t start = out->length;
    buffer_append_text(out, verdict == VERDICT_RAISED ? ",\"state\":\"raised\""
                                                      : ",\"state\":\"cleared\"");
    buffer_append_text(out, cause->ts < yield->now - ALERT_FRESH_MAX ? ",\"historical\":true"
                                                                     : ",\"historical\":false");
    if (rule->computation.mixes_devices)
        append_field(out, "group", (struct expr_value){EXPR_TEXT, .text = group});
    for (size_t i = 0; i < rule->field_count; i++) {
        size_t before = out->length;
        append_field(out, rule->fields[i].name, expr_evaluate(program->fields[i], program->values));
        if (out->length - start > ALERT_BYTES_MAX)
            out->length = before; /* better than no alert */
    }
    yield_close(yield);
}
