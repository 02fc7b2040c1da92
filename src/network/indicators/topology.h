/* The hubs and links that a survey met. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* {"complete", "unreachable", "hubs": [{"id", "name", "kind", "answered"}], "links": [{"name",
 * "from", "to", "connected"}]}. Each link is there once, and both of its ends are among the hubs.
 */
json_t *topology_of(const json_t *survey);
/* The same as a directed graph, in GraphML 1.0. */
void topology_write_graphml(const json_t *topology, struct buffer *out);
