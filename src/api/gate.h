/* The one place where a request is judged by policy and recorded in the audit trail. What it is
 * about comes from its `route`. Both calls may block. */
#pragma once

#include "api/request.h"

/* Comes once the caller is known, and before the handler. A long transfer may enter again. */
int gate_enter(struct request *request, struct error *err);

/* Comes once before the reply, also for a request that was refused before it could enter. `result`
 * and *err are the request's so far. Returns the same, unless its entries could not be kept. */
int gate_leave(struct request *request, int result, struct error *err);
