/* Tells readings from descriptions: the inventories, settings and log lines that gateways publish
 * among their sensors' messages, and from which no columns should be inferred. */
#pragma once

#include "base/slice.h"

/* Whether the levels of a topic that a stream's wildcards matched hint at descriptions. */
bool shape_topic_hints(struct slice levels);
/* False also if the text is not JSON. */
bool shape_is_description(struct slice json, bool topic_hints);
