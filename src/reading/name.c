#include "reading/name.h"

#include "base/memory.h"
#include "base/text.h"

#include <utf8proc.h>

char *name_from_data(struct slice text)
{
    struct buffer name = {0};
    bool after_gap = false;
    while (text.length > 0) {
        int32_t code = 0;
        size_t length = text_decode_character(text, &code);
        text = slice_after(text, MAX(length, 1));
        if (length == 0 || !text_is_letter_or_digit(code)) {
            after_gap = true;
            continue;
        }
        if (after_gap && name.length > 0)
            buffer_append_byte(&name, '_');
        after_gap = false;
        text_encode_character(&name, utf8proc_tolower(code));
    }
    return buffer_text(&name);
}

char *name_for_field(struct slice text, name_is_taken *is_taken, const void *context)
{
    char *made = name_from_data(text_shorten(text, NAME_SOURCE_MAX));
    const char *base = *made ? made : "field";
    char *name = memory_copy_text(base);
    for (int number = 2;
         strcmp(name, "ts") == 0 || strcmp(name, "device") == 0 || is_taken(context, name);
         number++) {
        free(name);
        name = memory_printf("%s_%d", base, number);
    }
    free(made);
    return name;
}
