#include "contract/personal/descent.h"

const struct kind descent_kind = {.name = "descent", .plural = "descents", .internal = true};
