/* The operator of a Lua process. All that lasts is in the hub, so its worker can be killed at any
 * time. */
#pragma once

#include "compute/operator.h"

extern const struct operator_type caller_type;
