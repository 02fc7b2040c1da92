/* For routes that work for long, and stop when no one waits for the reply. */
#pragma once

#include <stdbool.h>

/* Is given a struct request. A hub that is stopping closes its connections too. */
bool hangup_has_happened(void *request);
