#include "objects/search/search.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define PAGE_BYTES_MAX (4 * MIB) /* a page ends with the item that passes this */

struct predicate *search_compile(const char *text, struct error *err)
{
    static const struct expr_variable fixed[] = {
        {"key", EXPR_TEXT},       {"bucket", EXPR_TEXT},      {"_bytes", EXPR_FLOAT},
        {"_modified", EXPR_TIME}, {"_media_type", EXPR_TEXT},
    };
    return predicate_compile(text, fixed, COUNT_OF(fixed), err);
}

bool search_goes_on(struct search *search)
{
    search->is_cut |= search->work_left <= 0 || clock_steady() > search->deadline;
    return !search->is_cut;
}

bool search_enter(struct search *search, bool is_stream, const char *name)
{
    if (search->is_cut)
        return false;
    struct buffer source = {0};
    buffer_printf(&source, "%c%s", is_stream ? 's' : 'b', name);
    int order = slice_compare(buffer_slice(&source), buffer_slice(&search->cursor.source));
    if (order <= 0) {
        buffer_free(&source);
        return order == 0;
    }
    search_cursor_free(&search->cursor);
    search->cursor.source = source;
    bool goes_on = search_goes_on(search);
    search->work_left -= SEARCH_OBJECT_WORK;
    return goes_on;
}

bool search_begin_item(struct search *search, const char *bucket, const char *key)
{
    struct buffer *out = search->out;
    search->is_cut |= search->count == search->limit || out->length > PAGE_BYTES_MAX;
    if (search->is_cut)
        return false;
    buffer_append_text(out, search->count++ > 0 ? ",{\"bucket\":" : "{\"bucket\":");
    text_append_json_string(out, slice_of(bucket));
    buffer_append_text(out, ",\"key\":");
    text_append_json_string(out, slice_of(key));
    buffer_append_text(out, ",\"meta\":{");
    return true;
}
