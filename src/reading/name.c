#include "reading/name.h"

#include "base/buffer.h"
#include "base/memory.h"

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
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)text.data, (utf8proc_ssize_t)text.length, &code);
        text = slice_after(text, (size_t)MAX(length, 1));
        if (length <= 0 || !belongs_in_name(code)) {
            after_gap = true;
            continue;
        }
        if (after_gap && name.length > 0)
            buffer_append_byte(&name, '_');
        after_gap = false;
        uint8_t *room = (uint8_t *)buffer_reserve(&name, 4);
        name.length += (size_t)utf8proc_encode_char(utf8proc_tolower(code), room);
    }
    return buffer_text(&name);
}
