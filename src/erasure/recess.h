/* The computations that write a footprint's streams stand still while it is erased. Or one could
 * make new outputs of readings that are about to go, or save a state that has just gone. Each call
 * blocks. */
#pragma once

#include "contract/personal/footprint.h"
#include "erasure/erasure.h"

struct recess {
    const struct eraser_options *hub;
    const struct footprint *footprint;
    size_t suspended;           /* so many of its first parts */
    struct foothold *footholds; /* by part */
};

/* Gives them a while to make the outputs that are due, so that those are counted. */
void recess_prepare(const struct recess *recess);
/* End it whatever the result. */
int recess_begin(struct recess *recess, struct error *err);
/* A computation that stands within a message knows its place by a count of that message's readings.
 * Call the first before a part's readings go and the second right after, or it would skip as many
 * of the others'. */
int recess_count_passed(struct recess *recess, const struct footprint_part *part,
                        struct error *err);
int recess_step_back(struct recess *recess, struct error *err);
/* Once the readings are gone: drops their devices' states, and the fits learnt from the streams. */
int recess_forget(const struct recess *recess, struct error *err);
/* It need not have begun. */
void recess_end(struct recess *recess);
