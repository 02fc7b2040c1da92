/* How much memory a sandbox holds. Control groups would tell, but few hubs may make one. */
#pragma once

#include <stdint.h>

/* Of all its processes and its /tmp, given its root directory. -1 if it cannot tell. */
int64_t usage_measure(int root);
