/* Who sent a request, and whether its route is open to them. */
#pragma once

#include "api/routes.h"

/* Sets who the request is from, by its token, unless the route is for anyone. That is also set if a
 * valid token is refused the route. */
int caller_authorise(struct request *request, enum audience audience, struct error *err);
