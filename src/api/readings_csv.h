/* A posted body that is a table, read as `weir import` reads a file. */
#pragma once

#include "api/outcome.h"
#include "api/request.h"

/* Unless its sender has said that it `is_table`, it must have a time column to pass for one. */
int readings_post_csv(struct request *request, bool is_table, struct outcome *outcome,
                      struct error *err);
