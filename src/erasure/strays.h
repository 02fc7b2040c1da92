/* What a device sent before its stream was declared went to an automatic stream, which knows the
 * device by the rest of its topic. */
#pragma once

#include "contract/personal/footprint.h"
#include "lake/lake.h"

/* Adds those readings to the footprint, where the declared stream takes the device from the topic.
 * Blocks. */
int strays_add(struct footprint *footprint, const struct snapshot *snapshot, struct lake *lake,
               struct error *err);
