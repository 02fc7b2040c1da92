/* /v1/sql. */
#pragma once

#include "api/request.h"

/* The first of the types that `Accept` names and that is on offer; JSON if none is. Makes it the
 * reply's. */
enum query_format sql_choose_format(struct request *request);
