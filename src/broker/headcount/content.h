/* A message's values by name, as a condition sees them. The payload is read when they are first
 * wanted, and then serves every condition. */
#pragma once

#include "base/buffer.h"
#include "expr/expr.h"

/* Of one payload. Later ones are missing. */
#define CONTENT_VALUES_MAX 4096

/* A zeroed one is ready for content_begin. */
struct content {
    struct slice topic, client, payload;
    bool is_read;
    bool hides_client; /* from the condition that is being tried */
    struct content_value *values;
    size_t value_count, value_capacity;
    size_t *reading_ends; /* among the values */
    size_t reading_count, reading_capacity;
    struct buffer texts, name, scratch;
};

/* The slices must last while it is in use. */
static inline void content_begin(struct content *content, struct slice topic, struct slice client,
                                 struct slice payload)
{
    content->topic = topic;
    content->client = client;
    content->payload = payload;
    content->is_read = false;
}

/* Wipes what it has copied, and leaves it usable. */
void content_free(struct content *content);

/* At least one, which may have no values. */
size_t content_count_readings(struct content *content);
/* For a name as name_from_data makes them. Numbers are floats, where that is exact. */
struct expr_value content_find(const struct content *content, size_t reading, struct slice name);
