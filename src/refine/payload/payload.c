#include "refine/payload/payload.h"

#include "base/text.h"
#include "refine/payload/bundle.h"
#include "refine/payload/csv_lines.h"
#include "refine/payload/dolce_lines.h"
#include "refine/payload/line_protocol.h"
#include "refine/row.h"
#include "refine/shape.h"

#define ESCAPE 0x1b /* colours a log line */

void payload_reader_free(struct payload_reader *reader)
{
    translation_free(&reader->translation);
    xml_reader_free(&reader->xml);
    buffer_free(&reader->senml.records);
}

bool payload_is_binary(struct slice bytes)
{
    for (size_t i = 0; i < bytes.length; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        if (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r' && byte != ESCAPE)
            return true;
    }
    return !text_is_utf8(bytes);
}

static bool is_padding(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r';
}

/* A tab at either end is an empty cell. */
struct slice payload_trim(struct slice bytes)
{
    struct slice text = text_without_byte_order_mark(bytes);
    /* Firmware in C often sends the end of its string too; but four bytes may be an integer. */
    if (text.length > 1 && text.data[text.length - 1] == '\0' &&
        (text.length > 4 || text.data[text.length - 2] == '}'))
        text.length--;
    while (text.length > 0 && is_padding(text.data[text.length - 1]))
        text.length--;
    while (text.length > 0 && is_padding(text.data[0]))
        text = slice_after(text, 1);
    return text;
}

bool payload_seems_plain(const struct payload *payload)
{
    struct slice text = payload->text;
    if (payload->paths->stream->spec->format > PAYLOAD_JSON || payload->field.length > 0 ||
        payload->topic_hints)
        return false;
    if (text.data[0] != '{')
        return text.data[0] == '-' || (text.data[0] >= '0' && text.data[0] <= '9');
    return !bundle_may_be_within(text);
}

static bool is_json_lines(struct slice text)
{
    struct slice first;
    struct token token;
    slice_split(&text, '\n', &first);
    struct scan scan = scan_begin(first);
    return text.data && scan_whole(&scan, &token) && token.kind == TOKEN_OBJECT;
}

bool payload_may_be_other(const struct payload *payload)
{
    return payload->text.data[0] != '{' || is_json_lines(payload->text);
}

/* Under the field that the topic names, if it names one. */
static void add_json(struct translation *translation, const struct payload *payload,
                     struct slice json, struct slice source)
{
    if (payload->field.length > 0) {
        buffer_append_byte(&translation->json, '{');
        translation_append_key(&translation->json, payload->field);
        buffer_append_slice(&translation->json, json);
        buffer_append_byte(&translation->json, '}');
    } else if (json.data != source.data) {
        buffer_append_slice(&translation->json, json);
    }
    translation_end_reading(translation, source);
}

static void add_text(struct translation *translation, const struct payload *payload)
{
    buffer_append_byte(&translation->json, '{');
    translation_append_key(&translation->json,
                           payload->field.length ? payload->field : SLICE(ROW_BARE_FIELD));
    text_append_json_string(&translation->json, payload->text);
    buffer_append_byte(&translation->json, '}');
    translation_end_reading(translation, payload->text);
}

static void translate_valid_json(struct payload_reader *reader, const struct payload *payload,
                                 struct slice json)
{
    const struct stream_spec *spec = payload->paths->stream->spec;
    struct translation *translation = &reader->translation;
    if (json.data[0] == '[' && spec->format == PAYLOAD_AUTO &&
        senml_translate(translation, &reader->senml, json, false))
        return;
    reader->is_description =
        spec->infers_fields && payload->topic_hints && shape_is_description(json, true);
    struct bundle bundle;
    bool is_one_field = payload->field.length > 0 && json.data[0] == '{';
    if (reader->is_description || is_one_field || !bundle_open(&bundle, json, payload->paths)) {
        add_json(translation, payload, json, json);
        return;
    }
    for (struct slice item; translation_may_go_on(translation) && bundle_next(&bundle, &item);)
        add_json(translation, payload, bundle_complete(&bundle, item, &translation->scratch), item);
}

static void translate_json_lines(struct translation *translation, const struct payload *payload)
{
    struct slice rest = payload->text;
    for (struct slice line; translation_may_go_on(translation) && slice_split(&rest, '\n', &line);)
        if (slice_trim(line).length > 0)
            translation_end_reading(translation, slice_trim(line));
}

/* Returns false, with the reason, if it is not JSON. */
static bool translate_json(struct payload_reader *reader, const struct payload *payload)
{
    struct scan scan = scan_begin(payload->text);
    struct token whole;
    if (scan_whole(&scan, &whole))
        translate_valid_json(reader, payload, whole.raw);
    else if (payload->field.length == 0 && is_json_lines(payload->text))
        translate_json_lines(&reader->translation, payload);
    else
        scan_explain(&scan, &reader->translation.problem);
    return reader->translation.count > 0 || !scan.problem;
}

/* A stream that has nowhere to put a word was not meant to get one. */
static bool takes_words(const struct payload *payload)
{
    return payload->paths->stream->spec->infers_fields || payload->field.length > 0 ||
           paths_look_up(payload->paths, SLICE(ROW_BARE_FIELD))->field;
}

static bool has_text_column(struct paths *paths, struct slice path)
{
    struct path_use *use = paths_look_up(paths, path);
    if (use->field)
        return use->field->type == COLUMN_TEXT;
    return (use->column >= 0 || paths_find_column(paths, use)) && use->type == COLUMN_TEXT;
}

/* A log's "3 errors string not found" would pass for an event. So a stream that declares a text for
 * the whole payload goes on getting it there, as does one that has had texts and no events. */
static bool keeps_text(struct paths *paths)
{
    return has_text_column(paths, SLICE(ROW_BARE_FIELD)) &&
           (paths_look_up(paths, SLICE(ROW_BARE_FIELD))->field ||
            !has_text_column(paths, SLICE(DOLCE_EVENT_FIELD)));
}

static bool translate_lines(struct translation *translation, const struct payload *payload)
{
    if (payload->field.length > 0 || payload->topic_hints)
        return false;
    const struct sources *time_from = payload->paths->stream->spec->time_from;
    if (line_protocol_is_likely(payload->text))
        line_protocol_translate(translation, payload->text, time_from);
    else if (dolce_lines_are_likely(payload->text) && !keeps_text(payload->paths))
        dolce_lines_translate(translation, payload->text);
    else
        return csv_lines_translate(translation, payload->paths, payload->text, false);
    return true;
}

/* As in "[INFO] started" or "[12:00:01][D] 5 left". */
static bool is_log_line(struct slice text)
{
    const char *close = memchr(text.data, ']', text.length);
    if (!close || text.data[text.length - 1] == ']')
        return false;
    struct slice tag = slice_between(text.data + 1, close);
    return !slice_contains(tag, '[') && !slice_contains(tag, '{') && !slice_contains(tag, '"') &&
           !slice_contains(tag, ',');
}

static void recognise(struct payload_reader *reader, const struct payload *payload)
{
    struct translation *translation = &reader->translation;
    struct slice text = payload->text;
    if (xml_is_likely(text)) {
        xml_translate(translation, &reader->xml, text);
        reader->is_description = payload->topic_hints && translation->count == 1 &&
                                 shape_is_description(translation_get(translation, 0).json, true);
        return;
    }
    /* What starts as JSON does and is broken is no word; but a log line may start with [. */
    if (translate_json(reader, payload) || text.data[0] == '{' ||
        (text.data[0] == '[' && !payload->topic_hints && !is_log_line(text)))
        return;
    size_t not_json = translation->problem.length;
    translation->problem.length = 0;
    if (payload_is_binary(text)) {
        buffer_append_text(&translation->problem, "the payload is in no format that is known");
    } else if (translate_lines(translation, payload)) {
        return;
    } else if (takes_words(payload)) {
        reader->is_description = payload->topic_hints;
        add_text(translation, payload);
    } else {
        translation->problem.length = not_json;
        buffer_append_text(&translation->problem,
                           "; and as text, it would need a field called \"" ROW_BARE_FIELD "\"");
    }
}

void payload_translate(struct payload_reader *reader, const struct payload *payload)
{
    struct translation *translation = &reader->translation;
    const struct stream_spec *spec = payload->paths->stream->spec;
    enum payload_format format = spec->format;
    reader->senml.received = payload->received;
    reader->senml.time_key = translation_time_key(spec->time_from);
    translation_clear(translation);
    reader->is_description = false;
    if (format == PAYLOAD_AUTO)
        recognise(reader, payload);
    else if (format == PAYLOAD_JSON)
        translate_json(reader, payload);
    else if (format == PAYLOAD_XML)
        xml_translate(translation, &reader->xml, payload->text);
    else if (payload_is_binary(payload->text))
        buffer_append_text(&translation->problem, "the payload is not in the stream's format");
    else if (format == PAYLOAD_SENML)
        senml_translate(translation, &reader->senml, payload->text, true);
    else if (format == PAYLOAD_CSV)
        csv_lines_translate(translation, payload->paths, payload->text, true);
    else if (format == PAYLOAD_INFLUX)
        line_protocol_translate(translation, payload->text, spec->time_from);
    else if (format == PAYLOAD_DOLCE)
        dolce_lines_translate(translation, payload->text);
    else
        add_text(translation, payload);
}

struct slice payload_escape(struct buffer *scratch, struct slice payload)
{
    scratch->length = 0;
    for (size_t i = 0; i < payload.length; i++) {
        uint8_t byte = (uint8_t)payload.data[i];
        if (byte >= ' ' && byte <= '~' && byte != '\\')
            buffer_append_byte(scratch, byte);
        else
            buffer_printf(scratch, "\\x%02X", byte);
    }
    return buffer_slice(scratch);
}
