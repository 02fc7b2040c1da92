#include "refine/payload/translation.h"

#include "base/text.h"
#include "refine/convert.h"

/* Each starts where the one before it ends. */
struct entry {
    size_t json_end, extra_end;
    struct slice source, place;
    bool is_rejected;
};

void translation_free(struct translation *translation)
{
    buffer_free(&translation->json);
    buffer_free(&translation->extra);
    buffer_free(&translation->problem);
    buffer_free(&translation->scratch);
    buffer_free(&translation->entries);
}

void translation_clear(struct translation *translation)
{
    translation->json.length = translation->extra.length = translation->problem.length = 0;
    translation->entries.length = translation->count = 0;
}

size_t translation_memory(const struct translation *translation)
{
    return translation->json.capacity + translation->extra.capacity + translation->scratch.capacity;
}

bool translation_may_go_on(struct translation *translation)
{
    if (translation->problem.length == 0 &&
        translation->json.length + translation->extra.length > TRANSLATION_BYTES_MAX)
        buffer_printf(&translation->problem, "the message's readings make more than %zu MB of JSON",
                      TRANSLATION_BYTES_MAX / MIB);
    return translation->problem.length == 0;
}

static void end_entry(struct translation *translation, struct entry entry)
{
    if (!translation_may_go_on(translation))
        return;
    entry.json_end = translation->json.length;
    entry.extra_end = translation->extra.length;
    buffer_append(&translation->entries, &entry, sizeof entry);
    if (++translation->count > TRANSLATION_READINGS_MAX)
        buffer_printf(&translation->problem, "the message holds more than the limit of %d readings",
                      TRANSLATION_READINGS_MAX);
}

void translation_end_reading(struct translation *translation, struct slice source)
{
    end_entry(translation, (struct entry){.source = source, .place = source});
}

void translation_end_part(struct translation *translation, struct slice source, struct slice place)
{
    end_entry(translation, (struct entry){.source = source, .place = place});
}

void translation_end_reject(struct translation *translation, struct slice source)
{
    end_entry(translation, (struct entry){.source = source, .place = source, .is_rejected = true});
}

static struct slice part_of(const struct buffer *buffer, size_t start, size_t end)
{
    return (struct slice){buffer_slice(buffer).data + start, end - start};
}

struct translated translation_get(const struct translation *translation, size_t index)
{
    const struct entry *entry = (const struct entry *)translation->entries.data + index;
    struct entry before = index > 0 ? entry[-1] : (struct entry){0};
    struct slice json = part_of(&translation->json, before.json_end, entry->json_end);
    return (struct translated){
        .json = json.length ? json : entry->source,
        .extra = part_of(&translation->extra, before.extra_end, entry->extra_end),
        .source = entry->source.length ? entry->source : json,
        .place = entry->place,
        .is_rejected = entry->is_rejected,
    };
}

void translation_append_key(struct buffer *json, struct slice key)
{
    if (json->data[json->length - 1] != '{')
        buffer_append_byte(json, ',');
    text_append_json_string(json, key);
    buffer_append_byte(json, ':');
}

void translation_append_untyped(struct buffer *json, struct slice text)
{
    if (slice_is(text, "true") || slice_is(text, "false"))
        buffer_append_slice(json, text);
    else
        text_append_json_string(json, text);
}

void translation_append_text(struct buffer *json, struct slice text)
{
    struct token number;
    if (!convert_written_number(text, &number)) {
        text_append_json_string(json, text);
        return;
    }
    /* A string with an escape in it is never inferred to be a number. */
    buffer_append_byte(json, '"');
    for (size_t i = 0; i < text.length; i++)
        if (i == 0 || text.data[i] < ' ')
            buffer_printf(json, "\\u%04x", text.data[i]);
        else
            buffer_append_byte(json, text.data[i]);
    buffer_append_byte(json, '"');
}

struct slice translation_time_key(const struct sources *time_from)
{
    return time_from ? slice_of(time_from->each[0].path) : SLICE("time");
}
