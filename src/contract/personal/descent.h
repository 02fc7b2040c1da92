/* Which streams a computed stream has ever been made from. */
#pragma once

#include "catalog/document.h"

extern const struct kind descent_kind;
