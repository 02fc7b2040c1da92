#include "refine/payload/dolce_lines.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "refine/convert.h"

#include <ctype.h>
#include <math.h>

#define LINES_TRIED_MAX 16
#define NAME_SHOWN_MAX 100

struct line {
    struct slice rest;
    struct buffer *json, *scratch;
    struct slice attribute; /* the last that was begun */
    size_t quoted_commas;   /* and semicolons and tabs */
};

static struct slice take_word(struct slice *text)
{
    *text = slice_trim(*text);
    struct slice word = {text->data, 0};
    while (word.length < text->length && !isspace((unsigned char)word.data[word.length]))
        word.length++;
    *text = slice_after(*text, word.length);
    return word;
}

static size_t count_commas(struct slice text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += slice_contains(SLICE(",;\t"), text.data[i]);
    return count;
}

static bool is_name(struct slice word)
{
    for (size_t i = 0; i < word.length; i++)
        if (!isalnum((unsigned char)word.data[i]) && word.data[i] != '_')
            return false;
    return word.length > 0 && !isdigit((unsigned char)word.data[0]);
}

static bool append_number(struct buffer *json, struct slice word, bool must_be_whole)
{
    struct token number;
    if (!convert_written_number(word, &number) || !isfinite(number.real) ||
        (must_be_whole && !number.fits))
        return false;
    if (must_be_whole) {
        text_append_integer(json, number.integer);
    } else if (fabs(number.real) >= 0x1p53) {
        /* However many digits a float has, it is not an integer that has to stay exact. */
        buffer_printf(json, "%.16e", number.real);
    } else {
        text_append_number(json, number.real);
    }
    return true;
}

static bool read_int(struct line *line)
{
    return append_number(line->json, take_word(&line->rest), true);
}

static bool read_float(struct line *line)
{
    struct slice word = take_word(&line->rest);
    struct token token;
    if (!scan_scalar(word, &token) || !token_is_nan(&token))
        return append_number(line->json, word, false);
    buffer_append_text(line->json, "null");
    return true;
}

static bool read_char(struct line *line)
{
    struct slice word = take_word(&line->rest);
    translation_append_text(line->json, word);
    return text_count_characters(word) == 1;
}

static bool read_time(struct line *line)
{
    struct slice word = take_word(&line->rest);
    struct buffer *text = line->scratch;
    text->length = 0;
    for (size_t i = 0; i < word.length; i++)
        buffer_append_byte(text, word.data[i] == '@' ? 'T' : word.data[i]);
    if (!timestamp_parse(buffer_slice(text), &(int64_t){0}, &(bool){0}))
        return append_number(line->json, word, true);
    text_append_json_string(line->json, buffer_slice(text));
    return true;
}

/* Numbers that backslashes part, one for each of `names`. */
static bool append_coordinates(struct buffer *json, struct slice word, const char *const *names)
{
    buffer_append_byte(json, '{');
    for (struct slice part; *names && slice_split(&word, '\\', &part); names++) {
        translation_append_key(json, slice_of(*names));
        if (!append_number(json, part, false))
            return false;
    }
    buffer_append_byte(json, '}');
    return !*names && !word.data;
}

static bool read_pos(struct line *line)
{
    static const char *const names[] = {"lat", "lon", NULL};
    return append_coordinates(line->json, take_word(&line->rest), names);
}

static bool read_area(struct line *line)
{
    static const char *const circle[] = {"lat", "lon", "radius", NULL};
    static const char *const rectangle[] = {"lat", "lon", "lat2", "lon2", NULL};
    struct slice word = take_word(&line->rest);
    size_t start = line->json->length;
    if (append_coordinates(line->json, word, circle))
        return true;
    line->json->length = start;
    return append_coordinates(line->json, word, rectangle);
}

static bool read_string(struct line *line);

static const struct type {
    const char *name;
    bool (*read)(struct line *line);
    const char *problem;
} types[] = {
    {"int", read_int, "an int is a whole number"},
    {"float", read_float, "a float is a number"},
    {"string", read_string, "a string is words, or text between double quotes"},
    {"char", read_char, "a char is one character"},
    {"time", read_time, "a time is like 2027-01-31T09:30:00Z, or an epoch"},
    {"duration", read_int, "a duration is a whole number of seconds"},
    {"pos", read_pos, "a pos is like 53.4\\-2.9"},
    {"area", read_area, "an area is three or four numbers, like 53.4\\-2.9\\0.5"},
};

static const struct type *find_type(struct slice word)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (slice_is(word, types[i].name))
            return &types[i];
    return NULL;
}

static bool read_quoted(struct line *line)
{
    struct slice inside = slice_after(line->rest, 1);
    struct slice text;
    slice_split(&inside, '"', &text);
    if (!inside.data || (inside.length > 0 && !isspace((unsigned char)inside.data[0])))
        return false;
    line->rest = inside;
    line->quoted_commas += count_commas(text);
    translation_append_text(line->json, text);
    return true;
}

/* Without quotes, it runs up to the next type. */
static bool read_string(struct line *line)
{
    line->rest = slice_trim(line->rest);
    if (slice_starts_with(line->rest, SLICE("\"")))
        return read_quoted(line);
    struct slice first = take_word(&line->rest);
    struct slice ahead = line->rest;
    for (struct slice word; (word = take_word(&ahead)).length > 0 && !find_type(word);)
        line->rest = ahead;
    translation_append_text(line->json, slice_between(first.data, line->rest.data));
    return first.length > 0;
}

/* Returns what is wrong with it, or NULL. */
static const char *read_line(struct line *line)
{
    if (!text_is_utf8(line->rest))
        return "it is not UTF-8";
    struct token number;
    bool is_numbered = scan_scalar(take_word(&line->rest), &number) && number.fits;
    struct slice name = take_word(&line->rest);
    if (!is_numbered || !is_name(name))
        return "it must begin with a number and a name, as in 1 Temp";
    buffer_printf(line->json, "{\"" DOLCE_EVENT_FIELD "\":\"%.*s\"", SLICE_ARGS(name));
    for (struct slice word; (word = take_word(&line->rest)).length > 0;) {
        const struct type *type = find_type(word);
        name = take_word(&line->rest);
        line->attribute = type && is_name(name) ? name : SLICE("");
        if (line->attribute.length == 0)
            return "an attribute is a type, a name and a value, as in float v 8.5";
        translation_append_key(line->json, name);
        if (!type->read(line))
            return type->problem;
    }
    buffer_append_byte(line->json, '}');
    return NULL;
}

static bool next_line(struct slice *rest, struct slice *text)
{
    while (slice_split(rest, '\n', text))
        if ((*text = slice_trim(*text)).length > 0)
            return true;
    return false;
}

bool dolce_lines_are_likely(struct slice text)
{
    if (text.length == 0 || !isdigit((unsigned char)text.data[0]))
        return false;
    struct buffer json = {0};
    struct buffer scratch = {0};
    bool is_sound = true;
    bool has_attribute = false;
    struct slice one;
    for (int i = 0; is_sound && !has_attribute && i < LINES_TRIED_MAX && next_line(&text, &one);
         i++) {
        struct line line = {one, &json, &scratch, .quoted_commas = 0};
        is_sound = !read_line(&line) && count_commas(one) == line.quoted_commas;
        has_attribute = line.attribute.length > 0;
    }
    buffer_free(&json);
    buffer_free(&scratch);
    return is_sound && has_attribute;
}

void dolce_lines_translate(struct translation *translation, struct slice text)
{
    struct buffer *json = &translation->json;
    for (struct slice one; translation_may_go_on(translation) && next_line(&text, &one);) {
        size_t start = json->length;
        struct line line = {.rest = one, .json = json, .scratch = &translation->scratch};
        const char *problem = read_line(&line);
        if (!problem) {
            translation_end_reading(translation, one);
            continue;
        }
        json->length = start;
        buffer_append_text(json, "the line is not a DOLCE event: ");
        if (line.attribute.length > 0)
            buffer_printf(json,
                          "\"%.*s\": ", SLICE_ARGS(text_shorten(line.attribute, NAME_SHOWN_MAX)));
        buffer_append_text(json, problem);
        translation_end_reject(translation, one);
    }
}
