/* The second wall round a script, for the case that it finds a fault in Lua itself. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* From now on this process dies with the thread of `hub` that started it, and can do nothing but
 * compute, within bounded memory, and use its channel. */
int confine_self(pid_t hub, struct error *err);
