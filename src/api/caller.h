/* Who sent a request, and whether its route is open to them. */
#pragma once

#include "api/routes.h"

/* Sets the request's `caller` from its token, unless the route is for anyone. */
int caller_authorise(struct request *request, enum audience audience, struct error *err);
