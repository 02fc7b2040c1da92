/* A checked reading as subscribers get it. */
#pragma once

#include "reading/batch.h"
#include "reading/schema.h"

#define RENDER_STREAM_PREFIX "$weir/stream/"

/* Appends flat JSON: ts, device, and each field that is not NULL. */
void render_reading(struct buffer *out, const struct schema *schema, const struct batch *batch,
                    size_t row);

/* The same, of these columns, the first of which must be ts. */
void render_columns(struct buffer *out, const struct schema *schema, const size_t *columns,
                    size_t count, const struct batch *batch, size_t row);

/* Sets how many bytes each of `count` values of a column takes there, or zero for NULL. Quicker
 * than rendering them. */
void render_value_sizes(struct buffer *scratch, enum column_type type, const struct batch *batch,
                        size_t column, size_t first_row, size_t count, uint32_t *sizes);

/* Appends $weir/stream/<stream>/<device>. */
void render_stream_topic(struct buffer *out, const char *stream, struct slice device);
/* Appends a device as the end of a topic, with + # % and NUL percent-encoded. */
void render_device_levels(struct buffer *out, struct slice device);
