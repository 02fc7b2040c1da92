#include "compute/rule/timers.h"

#include "base/clock.h"
#include "base/memory.h"

struct timer_slot {
    int64_t due; /* the timer's, or earlier */
    struct timer *timer;
};

void timers_free(struct timers *timers)
{
    free(timers->slots);
}

static bool is_before(const struct timers *timers, struct timer_slot a, struct timer_slot b)
{
    if (a.due != b.due)
        return a.due < b.due;
    return slice_compare(timers->name(a.timer), timers->name(b.timer)) < 0;
}

static void put(struct timers *timers, size_t place, struct timer_slot slot)
{
    timers->slots[place] = slot;
    slot.timer->place = place;
}

/* Fills a vacant place, moving others up or down until the slot is where it belongs. */
static void settle(struct timers *timers, size_t place, struct timer_slot slot)
{
    const struct timer_slot *slots = timers->slots;
    for (; place > 1 && is_before(timers, slot, slots[place / 2]); place /= 2)
        put(timers, place, slots[place / 2]);
    for (size_t child; (child = 2 * place) <= timers->count; place = child) {
        child += child < timers->count && is_before(timers, slots[child + 1], slots[child]);
        if (!is_before(timers, slots[child], slot))
            break;
        put(timers, place, slots[child]);
    }
    put(timers, place, slot);
}

static void unset(struct timers *timers, struct timer *timer)
{
    struct timer_slot last = timers->slots[timers->count--];
    if (last.timer != timer)
        settle(timers, timer->place, last);
    timer->place = 0;
}

void timers_set(struct timers *timers, struct timer *timer, int64_t due)
{
    bool is_sooner = due < timer->due;
    timer->due = due;
    if (due == NEVER) {
        if (timer->place > 0)
            unset(timers, timer);
    } else if (timer->place == 0) {
        timers->slots =
            memory_grow(timers->slots, &timers->capacity, timers->count + 2, sizeof *timers->slots);
        settle(timers, ++timers->count, (struct timer_slot){due, timer});
    } else if (is_sooner) {
        settle(timers, timer->place, (struct timer_slot){due, timer});
    }
}

struct timer *timers_first(struct timers *timers)
{
    while (timers->count > 0) {
        struct timer *first = timers->slots[1].timer;
        if (timers->slots[1].due == first->due)
            return first;
        settle(timers, 1, (struct timer_slot){first->due, first});
    }
    return NULL;
}
