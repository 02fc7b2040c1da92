/* What the text of a script shows of `process`, so that none of it has to be run. The function is
 * given only what this finds: a script that misleads it gets less, never more. */
#pragma once

#include "base/map.h"

enum parameter {
    PARAMETER_READING = 1,
    PARAMETER_STATE,
    PARAMETER_LATEST,
    PARAMETER_NEWEST,
};

struct signature {
    /* The most that any "function process(" or "process = function(" declares, where "..." stands
     * for all; or -1 if there is neither. */
    int parameters;
    bool reads_any_field;
    struct map fields; /* else the names of those that it reads */
};

struct signature signature_read(struct slice code);
void signature_free(struct signature *signature);

/* Building the table is most of the cost of a small function, so what it cannot see is left out. */
bool signature_may_read(const struct signature *signature, struct slice field);
