#include "compute/dolce/detection.h"

#include "base/memory.h"
#include "compute/rule/span.h"
#include "refine/payload/dolce_lines.h"

#include <inttypes.h>

struct declaration *detection_find(const struct detection *detection, const struct tree *name)
{
    struct declaration *found = map_find(detection->declarations, slice_of(name->word));
    if (name->kind != TREE_NAME || name->event)
        work_fail(detection->work, name->line, "an event's name was expected");
    else if (!found || found->kind == DECLARES_EXTERNAL)
        work_fail(detection->work, name->line, "no event \"%s\" is declared", name->word);
    return detection->work->has_failed ? NULL : found;
}

struct dolce_value detection_identify(const struct detection *detection,
                                      const struct declaration *event)
{
    struct work *work = detection->work;
    struct dolce_value is_it = {0};
    if (detection->has_several_streams)
        is_it = dolce_condition(GRIP_COMPARISON, work_print(work, "stream = '%s'", event->stream));
    if (!event->shares_stream) /* two such events in one stream differ only by this */
        return dolce_join(work, is_it, GRIP_AND, event->accepted);
    const char *is_named = work_print(work, DOLCE_EVENT_FIELD " = '%s'", event->name);
    return dolce_join(work, is_it, GRIP_AND, dolce_condition(GRIP_COMPARISON, is_named));
}

static struct dolce_value constant_of(const struct detection *detection, const struct tree *leaf)
{
    if (leaf->kind == TREE_CONSTANT)
        return leaf->constant;
    const struct declaration *found = map_find(detection->declarations, slice_of(leaf->word));
    if (found && found->kind == DECLARES_EXTERNAL && !leaf->event)
        return found->constant;
    work_fail(detection->work, leaf->line, "no external \"%s\" is declared", leaf->word);
    return leaf->constant;
}

const char *detection_duration(const struct detection *detection, const struct tree *leaf)
{
    static const struct {
        char letter;
        int64_t length;
    } units[] = {{'d', DAY}, {'h', HOUR}, {'m', MINUTE}, {'s', SECOND}};
    struct dolce_value value = constant_of(detection, leaf);
    if (value.type != DOLCE_DURATION || value.integer < 1 ||
        value.integer > SPAN_DURATION_MAX / SECOND) {
        work_fail(detection->work, leaf->line, "a duration from 1 second to 10 years was expected");
        return "";
    }
    size_t i = 0;
    while (i + 1 < COUNT_OF(units) && value.integer * SECOND % units[i].length != 0)
        i++;
    return work_print(detection->work, "%" PRId64 "%c", value.integer * SECOND / units[i].length,
                      units[i].letter);
}

void detection_open_window(struct detection *detection, const struct declaration *complex)
{
    struct work *work = detection->work;
    if (!complex->window)
        return;
    int line = complex->window->line;
    struct dolce_value size = constant_of(detection, complex->window);
    if (size.type != DOLCE_INT && !complex->counted) {
        detection->window = detection_duration(detection, complex->window);
        return;
    }
    if (size.type != DOLCE_INT || size.integer < 1 || size.integer > SPAN_COUNT_MAX)
        work_fail(work, line, "a window counts from 1 to %d events", SPAN_COUNT_MAX);
    if (!complex->counted && detection->detected_count > 1)
        work_fail(work, line, "the window must name the event that it counts, as in [10 %s]",
                  detection->events[0]->name);
    detection->window = size.parts[0];
    detection->counted =
        complex->counted ? detection_find(detection, complex->counted) : detection->events[0];
    for (size_t i = 0; i < detection->detected_count; i++)
        if (detection->events[i] == detection->counted)
            return;
    work_fail(work, line, "the window counts an event that \"detect\" does not name");
}
