/* What the expressions of one declaration can see, and their translation. */
#pragma once

#include "compute/dolce/declaration.h"

#define DETECTION_EVENTS_MAX 16

struct detection {
    struct work *work;
    const struct map *declarations;
    /* Those that `detect` names, and then those that only end one of them. */
    struct declaration *events[DETECTION_EVENTS_MAX];
    size_t event_count, detected_count;
    bool is_accept; /* and not a complex event */
    bool has_several_streams;
    bool hears_silence; /* it may be judged when no event has just come */

    const char *window;                /* as a rule writes it; or NULL */
    const struct declaration *counted; /* the event that it counts, unless it is one of time */
};

/* The event or complex event with that name. NULL fails the work. */
struct declaration *detection_find(const struct detection *detection, const struct tree *name);
/* Holds if the reading, which has passed the rule's `where`, is that event. Zeroed if all are. */
struct dolce_value detection_identify(const struct detection *detection,
                                      const struct declaration *event);
/* The value of a constant or an external that is a length of time, as a rule writes it. */
const char *detection_duration(const struct detection *detection, const struct tree *leaf);
/* Sets the window and the counted event. */
void detection_open_window(struct detection *detection, const struct declaration *complex);

/* In formula.c. */
struct dolce_value detection_value(const struct detection *detection, const struct tree *tree,
                                   enum dolce_type type);
/* In pattern.c. Holds when the events have come as `detect` says; zeroed if any of them will do. */
struct dolce_value detection_pattern(struct detection *detection, const struct tree *detect);
