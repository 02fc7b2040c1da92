/* What the routes of documents leave to contracts: see struct resource. */
#pragma once

#include "api/request.h"

json_t *contracts_render(const struct request *request, const struct snapshot *snapshot,
                         const struct document *contract);
int contracts_put(struct request *request, json_t *body, struct error *err);
int contracts_delete(struct request *request, struct error *err);
