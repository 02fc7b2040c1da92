/* A checked reading as subscribers get it. */
#pragma once

#include "reading/batch.h"
#include "reading/schema.h"

#define RENDER_STREAM_PREFIX "$weir/stream/"

/* Appends flat JSON: ts, device, and each field that is not NULL. */
void render_reading(struct buffer *out, const struct schema *schema, const struct batch *batch,
                    size_t row);

/* Appends $weir/stream/<stream>/<device>, with + # % and NUL percent-encoded. */
void render_stream_topic(struct buffer *out, const char *stream, struct slice device);
