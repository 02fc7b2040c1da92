/* What the demo tells its user. */
#pragma once

#include "cli/demo/stage.h"

/* Issues the tokens of its links, and prints them with commands to paste. Blocks. */
int guide_print(struct stage *stage, struct error *err);
