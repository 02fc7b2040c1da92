/* A posted body that is SenML or XML, read as it would be in a message. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Returns 1, having appended its readings to `json` as an array; 0 if it is neither; or -1. */
int readings_translate(struct slice body, struct buffer *json, struct error *err);
