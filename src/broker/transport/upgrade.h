/* The HTTP exchange that opens a WebSocket for MQTT: RFC 6455, section 4.2. */
#pragma once

#include "base/buffer.h"

#define UPGRADE_REQUEST_MAX ((size_t)16 << 10)

/* Given all that has come so far, returns 0 if more is needed. Otherwise it appends the reply, and
 * returns the length of the request, or -1 for a refusal. */
int upgrade_answer(struct slice received, struct buffer *reply, struct error *err);
