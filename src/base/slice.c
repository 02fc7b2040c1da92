#include "base/slice.h"

#include "base/memory.h"

#include <ctype.h>
#include <strings.h>

int slice_compare(struct slice a, struct slice b)
{
    size_t common = MIN(a.length, b.length);
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : COMPARE(a.length, b.length);
}

bool slice_is_any_case(struct slice slice, const char *text)
{
    return slice.length == strlen(text) &&
           (slice.length == 0 || strncasecmp(slice.data, text, slice.length) == 0);
}

struct slice slice_trim(struct slice slice)
{
    while (slice.length > 0 && isspace((unsigned char)slice.data[0]))
        slice = slice_after(slice, 1);
    while (slice.length > 0 && isspace((unsigned char)slice.data[slice.length - 1]))
        slice.length--;
    return slice;
}

char *slice_copy(struct slice slice)
{
    char *text = memory_new(slice.length + 1, 1);
    if (slice.length > 0)
        memcpy(text, slice.data, slice.length);
    return text;
}

bool slice_split(struct slice *rest, char separator, struct slice *part)
{
    if (!rest->data)
        return false;
    const char *found = memchr(rest->data, separator, rest->length);
    *part = found ? slice_between(rest->data, found) : *rest;
    *rest = found ? slice_after(*rest, part->length + 1) : (struct slice){0};
    return true;
}
