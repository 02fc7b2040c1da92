#include "catalog/notation_slips.h"

#include "base/memory.h"
#include "base/text.h"

#include <utf8proc.h>

#define CURLY_QUOTE "it has a curly quote, as word processors make: use \" or '"
#define ODD_SPACE "it has a no-break or other unusual space, as web pages make: use a plain one"
#define FENCE "```"

static const char *slip_of_character(int32_t code)
{
    if (code >= 0x2018 && code <= 0x201f)
        return CURLY_QUOTE;
    bool is_invisible = code == 0x200b || code == 0xfeff;
    return is_invisible || (code > ' ' && utf8proc_category(code) == UTF8PROC_CATEGORY_ZS)
               ? ODD_SPACE
               : NULL;
}

/* Within text, an apostrophe or a no-break space is likely to be meant. */
const char *slip_in_scalar(const char *text)
{
    int32_t code = 0;
    text_decode_character(slice_of(text), &code);
    const char *slip = slip_of_character(code);
    for (struct slice rest = slice_of(text); rest.length > 0;) {
        size_t length = text_decode_character(rest, &code);
        rest = slice_after(rest, MAX(length, 1));
    }
    bool ends_in_space = slip_of_character(code) && utf8proc_category(code) == UTF8PROC_CATEGORY_ZS;
    return slip ? slip : ends_in_space ? ODD_SPACE : NULL;
}

/* Not the // of a URL. */
static bool has_foreign_comment(struct slice words)
{
    for (size_t i = 0; i + 1 < words.length; i++)
        if (words.data[i] == '/' && strchr("/*", words.data[i + 1]) &&
            (i == 0 || strchr(" \t,{[", words.data[i - 1])))
            return true;
    return false;
}

static const char *slip_in_line(struct slice line)
{
    struct slice words = slice_trim(line);
    if (words.length == 0 || words.data[0] == '#')
        return NULL;
    if (has_foreign_comment(words))
        return "neither JSON nor YAML has such comments: start one with #";
    if (slice_contains(slice_between(line.data, words.data), '\t') && words.data[0] != '"')
        return "it is indented with a tab: indent with spaces";
    const char *slip = NULL;
    while (!slip && words.length > 0) {
        int32_t code = 0;
        size_t length = text_decode_character(words, &code);
        slip = slip_of_character(code);
        words = slice_after(words, MAX(length, 1));
    }
    return slip;
}

const char *slip_near_line(struct slice text, size_t *line)
{
    char end = slice_contains(text, '\n') ? '\n' : '\r';
    const size_t failed = *line;
    const char *slip = NULL;
    struct slice each;
    for (size_t number = 1; number <= failed && slice_split(&text, end, &each); number++) {
        /* A comment is read as text, which can run on for several lines. */
        bool is_suspect = number + 1 >= failed || has_foreign_comment(each);
        if (is_suspect && slip_in_line(each)) {
            slip = slip_in_line(each);
            *line = number;
        }
    }
    return slip;
}

void slip_remove_fence(struct buffer *text)
{
    struct slice whole = slice_trim(buffer_slice(text));
    size_t width = strlen(FENCE);
    if (whole.length < 2 * width || !slice_starts_with(whole, SLICE(FENCE)) ||
        !slice_is(slice_after(whole, whole.length - width), FENCE))
        return;
    size_t start = (size_t)(whole.data - text->data);
    text->length = start + whole.length - width;
    for (size_t i = start; i < text->length && !strchr("\r\n", text->data[i]); i++)
        text->data[i] = ' ';
}
