/* The stream that posted readings go to. */
#pragma once

#include "api/request.h"

/* The caller's stream of this name, which is made if it is absent. Release it. */
struct document *destination_open(const struct request *request, const char *name,
                                  struct error *err);
