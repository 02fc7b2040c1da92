/* A model's SQL, run as its owner would. */
#pragma once

#include "base/buffer.h"
#include "catalog/document.h"

/* The fitter's `query`. */
int models_query(void *hub, const struct document *model, const char *sql, struct buffer *result,
                 json_t *read, struct error *err);
