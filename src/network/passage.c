#include "network/passage.h"

#include "base/memory.h"
#include "mqtt/topic.h"

void passages_add(struct passages *passages, struct slice filter, struct slice from,
                  struct slice to)
{
    struct slice rest = slice_after(filter, from.length);
    struct passage passage = {slice_copy(filter),
                              memory_printf("%.*s%.*s", SLICE_ARGS(to), SLICE_ARGS(rest)),
                              from.length, to.length};
    ARRAY_PUSH(passages->each, passages->count, passages->capacity, passage);
}

void passages_free(struct passages *passages)
{
    for (size_t i = 0; i < passages->count; i++) {
        free(passages->each[i].filter);
        free(passages->each[i].image);
    }
    free(passages->each);
    *passages = (struct passages){0};
}

bool passage_carry(const struct passage *passage, struct slice filter, struct buffer *out)
{
    /* site/# also matches site, which has no name without its prefix. */
    if (!topic_filters_intersect(filter, slice_of(passage->filter), out) ||
        out->length < passage->from)
        return false;
    if (passage->from == 0 && passage->to == 0)
        return true;
    size_t rest = out->length - passage->from;
    buffer_reserve(out, passage->to);
    memmove(out->data + passage->to, out->data + passage->from, rest);
    memcpy(out->data, passage->image, passage->to);
    out->length = passage->to + rest;
    /* It may have grown too long; and site/$weir/x must not become one of the hub's own. */
    return !topic_filter_problem(buffer_slice(out)) &&
           topic_filters_overlap(buffer_slice(out), slice_of(passage->image));
}

bool passage_carry_back(const struct passage *passage, struct slice filter, struct buffer *out)
{
    struct passage reverse = {passage->image, passage->filter, passage->to, passage->from};
    return passage_carry(&reverse, filter, out);
}

bool passages_carry(const struct passages *passages, struct slice topic, struct buffer *out)
{
    for (size_t i = 0; i < passages->count; i++)
        if (passage_carry(&passages->each[i], topic, out))
            return true;
    return false;
}
