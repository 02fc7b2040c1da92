#include "reading/name.h"

#include "base/memory.h"
#include "base/text.h"

#include <utf8proc.h>

/* Marks are part of their letters: many scripts write vowels with them. */
static bool belongs_in_name(utf8proc_int32_t code)
{
    utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND;
}

char *name_from_data(struct slice text)
{
    struct buffer name = {0};
    bool after_gap = false;
    while (text.length > 0) {
        int32_t code = 0;
        size_t length = text_decode_character(text, &code);
        text = slice_after(text, MAX(length, 1));
        if (length == 0 || !belongs_in_name(code)) {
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
