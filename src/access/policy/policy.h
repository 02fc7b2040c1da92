/* Documents that deny, or alert on, an access. */
#pragma once

#include "catalog/document.h"

extern const struct kind policy_kind;
