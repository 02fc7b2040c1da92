/* Reads from the text of a script how `process` is declared, so that none of it has to be run.
 * The function is given only what this finds: a script that misleads it gets less, never more. */
#pragma once

#include "base/slice.h"

enum parameter {
    PARAMETER_READING = 1,
    PARAMETER_STATE,
    PARAMETER_LATEST,
    PARAMETER_NEWEST,
};

/* The most that any "function process(" or "process = function(" declares, where "..." stands for
 * all; or -1 if there is neither. */
int signature_count_parameters(struct slice code);
