/* Walks through the planned ranges of one bucket, and judges each object by the whole condition. */
#include "base/memory.h"
#include "base/text.h"
#include "objects/search/plan.h"
#include "objects/search/term.h"

#define BATCH_MAX 64 /* objects read in one turn at the index */

struct sighting {
    const struct search_bucket *bucket;
    const struct object *object;
};

static struct extent look_up(const void *context, const char *name)
{
    const struct sighting *sighting = context;
    const struct search_bucket *bucket = sighting->bucket;
    if (strcmp(name, "bucket") == 0)
        return (struct extent){.least = datum_of_text(bucket->name)};
    if (strcmp(name, "key") != 0 && !bucket->shows(bucket->context, name))
        return (struct extent){0};
    return (struct extent){.least = object_datum(sighting->object, name)};
}

static void write_meta(struct buffer *out, const struct search_bucket *bucket,
                       const struct meta *meta)
{
    const char *comma = "";
    for (size_t i = 0; i < meta->count; i++) {
        const struct meta_item *item = &meta->items[i];
        if (!bucket->shows(bucket->context, item->name))
            continue;
        buffer_printf(out, "%s\"%s\":", comma, item->name);
        if (item->type == META_NUMBER)
            text_append_number(out, item->number);
        else
            text_append_json_string(out, slice_of(item->text));
        comma = ",";
    }
    buffer_append_text(out, "}}");
}

static void pass(struct search_cursor *cursor, const char *name, const struct object *object)
{
    struct datum datum = object_datum(object, name);
    cursor->mark.term.length = cursor->mark.key.length = 0;
    term_append(&cursor->mark.term, &datum);
    buffer_append_text(&cursor->mark.key, object->key);
}

/* An object that lies in several ranges is given in the first. */
static void examine(struct search *search, const struct search_bucket *bucket,
                    const struct swath *swath, size_t range, const struct object *object)
{
    if (predicate_may_hold(search->predicate, look_up, &(struct sighting){bucket, object}) &&
        !swath_has(swath, range, object)) {
        if (!search_begin_item(search, bucket->name, object->key))
            return;
        write_meta(search->out, bucket, &object->meta);
    }
    pass(&search->cursor, swath->ranges[range].name, object);
}

/* Moves the cursor to the start of a range, unless it is in it. False if it is past it. */
static bool enter_range(struct search_cursor *cursor, const struct term_range *range)
{
    int order = slice_compare(buffer_slice(&cursor->name), slice_of(range->name));
    if (order < 0) {
        cursor->name.length = cursor->mark.term.length = cursor->mark.key.length = 0;
        buffer_append_text(&cursor->name, range->name);
    }
    return order <= 0 &&
           slice_compare(buffer_slice(&cursor->mark.term), buffer_slice(&range->high)) < 0;
}

static int walk_range(struct search *search, const struct search_bucket *bucket,
                      const struct swath *swath, size_t range, struct error *err)
{
    struct object batch[BATCH_MAX];
    int count = BATCH_MAX;
    while (count == BATCH_MAX && !search->is_cut) {
        count = object_index_scan(bucket->index, bucket->id, &swath->ranges[range],
                                  &search->cursor.mark, batch, BATCH_MAX, err);
        search->work_left -= SEARCH_OBJECT_WORK * (count + 1);
        for (int i = 0; i < count; i++) {
            if (!search->is_cut)
                examine(search, bucket, swath, range, &batch[i]);
            object_free(&batch[i]);
        }
        /* Only once the cursor has moved, or the next page would end at the same place. */
        if (count > 0)
            search_goes_on(search);
    }
    return count < 0 ? -1 : 0;
}

int search_objects(struct search *search, const struct search_bucket *bucket, struct error *err)
{
    struct swath swath = {0};
    int result = search_plan(search, bucket, &swath, err);
    for (size_t i = 0; result == 0 && !search->is_cut && i < swath.count; i++)
        if (enter_range(&search->cursor, &swath.ranges[i]))
            result = walk_range(search, bucket, &swath, i, err);
    swath_free(&swath);
    return result;
}
