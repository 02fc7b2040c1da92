#include "api/readings_translate.h"

#include "base/clock.h"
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
        buffer_append_byte(json, i > 0 ? ',' : '[');
        append_reading(json, translation_get(translation, i));
    }
    buffer_append_byte(json, ']');
    return 1;
}

int readings_translate(struct slice body, struct buffer *json, struct error *err)
{
    struct payload_reader reader = {.senml = {clock_now(), .time_key = SLICE(ROW_TIME_KEY)}};
    struct slice text = payload_trim(body);
    bool is_xml = xml_is_likely(text);
    if (is_xml)
        xml_translate(&reader.translation, &reader.xml, text);
    int result = is_xml || senml_translate(&reader.translation, &reader.senml, text, false)
                     ? append_readings(json, &reader.translation, err)
                     : 0;
    payload_reader_free(&reader);
    return result;
}
