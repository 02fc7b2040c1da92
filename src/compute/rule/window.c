#include "compute/rule/window.h"

#include "base/memory.h"

/* One value, or those of one pane. */
struct entry {
    int64_t time; /* of the newest */
    uint64_t count;
    double value;
    double onward; /* only in the older stack */
};

static struct entry *entry_at(const struct window *window, uint32_t index)
{
    return ring_at(&window->entries, sizeof(struct entry), index);
}

static double combine(enum fold fold, double a, double b)
{
    return fold == FOLD_SUM ? a + b : fold == FOLD_MIN ? MIN(a, b) : MAX(a, b);
}

static bool has_newer(const struct window *window)
{
    return window->entries.count > window->older_count;
}

static void stack_older(struct window *window, enum fold fold, uint32_t count)
{
    window->older_count = count;
    for (uint32_t i = count; i-- > 0;) {
        struct entry *entry = entry_at(window, i);
        entry->onward = i + 1 < count ? combine(fold, entry->value, entry_at(window, i + 1)->onward)
                                      : entry->value;
    }
}

static void drop_oldest(struct window *window, enum fold fold, struct states *states)
{
    if (window->older_count == 0)
        stack_older(window, fold, window->entries.count);
    window->count -= entry_at(window, 0)->count;
    window->older_count--;
    ring_pop(&window->entries, sizeof(struct entry), states);
}

void window_slide(struct window *window, enum fold fold, struct span span, int64_t now,
                  struct states *states)
{
    while (window->entries.count > 0 && span_has_passed(span, entry_at(window, 0)->time, now))
        drop_oldest(window, fold, states);
}

bool window_add(struct window *window, enum fold fold, struct span span, int64_t time, double value,
                struct states *states)
{
    struct ring *entries = &window->entries;
    if (span.is_count && entries->count >= span.length)
        drop_oldest(window, fold, states);
    struct entry *newest = entries->count > 0 ? entry_at(window, entries->count - 1) : NULL;
    time = newest ? MAX(time, newest->time) : time;
    bool had_newer = has_newer(window);
    if (newest && had_newer && span_merges(span, entries->count, newest->time, time))
        *newest = (struct entry){time, newest->count + 1, combine(fold, newest->value, value), 0};
    else if (ring_has_room(entries, sizeof *newest, states))
        *(struct entry *)ring_push(entries, sizeof *newest, states) =
            (struct entry){time, 1, value, 0};
    else
        return false;
    window->newer_result = had_newer ? combine(fold, window->newer_result, value) : value;
    window->count++;
    return true;
}

double window_result(const struct window *window, enum fold fold)
{
    if (window->older_count == 0)
        return window->newer_result;
    double older = entry_at(window, 0)->onward;
    return has_newer(window) ? combine(fold, older, window->newer_result) : older;
}

void window_clear(struct window *window, struct states *states)
{
    ring_clear(&window->entries, sizeof(struct entry), states);
    *window = (struct window){0};
}

/* varint  entries in the older stack      The stacks are kept as they are, so that a sum is
 * f64     the result of the newer         rounded after a restart as it would have been without.
 * then to the end, for each entry from the oldest:
 * varint  its time (see span_pack_time)
 * varint  its count of values
 * f64     their result */
void window_pack(const struct window *window, struct buffer *out)
{
    buffer_append_varint(out, window->older_count);
    buffer_append(out, &window->newer_result, sizeof window->newer_result);
    int64_t last = TIMESTAMP_MIN;
    for (uint32_t i = 0; i < window->entries.count; i++) {
        const struct entry *entry = entry_at(window, i);
        span_pack_time(out, &last, entry->time);
        buffer_append_varint(out, entry->count);
        buffer_append(out, &entry->value, sizeof entry->value);
    }
}

void window_unpack(struct window *window, enum fold fold, struct reader *reader,
                   struct states *states)
{
    uint64_t older_count = reader_varint(reader);
    reader_copy(reader, &window->newer_result, sizeof window->newer_result);
    int64_t last = TIMESTAMP_MIN;
    while (reader_has_more(reader)) {
        struct entry *entry = ring_push(&window->entries, sizeof *entry, states);
        entry->time = span_unpack_time(reader, &last);
        entry->count = reader_varint(reader);
        reader_copy(reader, &entry->value, sizeof entry->value);
        window->count += entry->count;
    }
    reader->failed |= older_count > window->entries.count;
    if (!reader->failed)
        stack_older(window, fold, (uint32_t)older_count);
}
