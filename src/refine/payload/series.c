#include "refine/payload/series.h"

#include "base/text.h"
#include "refine/stream.h"

#include <inttypes.h>
#include <xxhash.h>

#define HASH_LENGTH 17

struct tag {
    struct slice key, value;
};

static int rank_of(const struct tag *tag)
{
    return slice_is(tag->key, "host") ? 0 : slice_is(tag->key, "device") ? 1 : 2;
}

static int compare_tags(const void *first, const void *second)
{
    const struct tag *a = first;
    const struct tag *b = second;
    int order = COMPARE(rank_of(a), rank_of(b));
    return order ? order : slice_compare(a->key, b->key);
}

void series_name(struct series *series, const struct point *point)
{
    struct buffer *name = &series->name;
    size_t count = 0;
    struct tag tag;
    name->length = series->tags.length = 0;
    for (struct slice rest = point->tags; line_protocol_next_tag(&rest, &tag.key, &tag.value);
         count++)
        buffer_append(&series->tags, &tag, sizeof tag);
    struct tag *tags = (struct tag *)series->tags.data;
    if (count > 1)
        qsort(tags, count, sizeof tag, compare_tags);
    if (count > 0 && slice_is(tags[0].key, "device") && tags[0].value.length <= STREAM_DEVICE_MAX)
        return;
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_append_byte(name, '/');
        buffer_append_slice(name, line_protocol_name(tags[i].value, &series->scratch));
    }
    if (name->length <= STREAM_DEVICE_MAX)
        return;
    uint64_t hash = XXH3_64bits(name->data, name->length);
    name->length = text_shorten(buffer_slice(name), STREAM_DEVICE_MAX - HASH_LENGTH).length;
    buffer_printf(name, "/%016" PRIx64, hash);
}

void series_free(struct series *series)
{
    buffer_free(&series->name);
    buffer_free(&series->tags);
    buffer_free(&series->scratch);
}
