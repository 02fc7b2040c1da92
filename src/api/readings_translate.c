#include "api/readings_translate.h"

#include "base/clock.h"
#include "refine/payload/dolce_lines.h"
#include "refine/payload/payload.h"
#include "refine/row.h"

/* A posted reading is only JSON, so what a message would keep in _extra goes in with the rest. */
static void append_reading(struct buffer *json, struct translated reading)
{
    buffer_append(json, reading.json.data, reading.json.length - 1);
    if (reading.extra.length > 0 && json->data[json->length - 1] != '{')
        buffer_append_byte(json, ',');
    buffer_append_slice(json, reading.extra);
    buffer_append_byte(json, '}');
}

static int append_readings(struct buffer *json, const struct translation *translation,
                           struct error *err)
{
    if (translation->problem.length > 0)
        return error_set(err, ERROR_INVALID, "%.*s",
                         SLICE_ARGS(buffer_slice(&translation->problem)));
    for (size_t i = 0; i < translation->count; i++) {
        struct translated reading = translation_get(translation, i);
        if (reading.is_rejected)
            return error_set(err, ERROR_INVALID, "reading %zu: %.*s", i + 1,
                             SLICE_ARGS(reading.json));
        buffer_append_byte(json, i > 0 ? ',' : '[');
        append_reading(json, reading);
    }
    buffer_append_byte(json, ']');
    return 1;
}

static bool translate(struct payload_reader *reader, struct slice text)
{
    if (xml_is_likely(text))
        xml_translate(&reader->translation, &reader->xml, text);
    else if (dolce_lines_are_likely(text))
        dolce_lines_translate(&reader->translation, text);
    else
        return senml_translate(&reader->translation, &reader->senml, text, false);
    return true;
}

int readings_translate(struct slice body, struct buffer *json, struct error *err)
{
    struct payload_reader reader = {.senml = {clock_now(), .time_key = SLICE(ROW_TIME_KEY)}};
    int result = translate(&reader, payload_trim(body))
                     ? append_readings(json, &reader.translation, err)
                     : 0;
    payload_reader_free(&reader);
    return result;
}
