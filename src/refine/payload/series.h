/* The device of a point in line protocol: its series, which its tags name. */
#pragma once

#include "refine/payload/line_protocol.h"

/* Zero it. */
struct series {
    struct buffer name;
    struct buffer tags, scratch;
};

/* Sets the name to the values of the tags `host` and `device`, and then of the others in the order
 * of their keys, joined by slashes. One too long for a device ends in a hash of all of it.
 * With a `device` and no `host` it is empty: that tag then names the device, as in any reading. */
void series_name(struct series *series, const struct point *point);
void series_free(struct series *series);
