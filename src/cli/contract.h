#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* Ends a line that has a contract's name with where the hub's reply says that it stands, such as
 * " proposed, revision 2, awaiting estate". */
void contract_append_standing(struct buffer *line, const json_t *contract);
