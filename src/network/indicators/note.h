/* What an operator has pinned to a moment, or to a stretch of time. */
#pragma once

#include "catalog/document.h"

extern const struct kind note_kind;

struct note {
    int64_t at, until; /* the same for a moment */
};
