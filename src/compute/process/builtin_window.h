/* The mean of the values in a sliding window, at a constant amortised cost for each. */
#pragma once

#include "base/queue.h"
#include "base/reader.h"

/* Nothing is ever subtracted from a sum, so a huge value that has left leaves no error behind.
 * A zeroed window is empty. */
struct mean_window {
    struct queue samples;
    size_t summed;   /* each of the oldest so many holds its sum with the later ones among them */
    double rest_sum; /* of the others */
};

void mean_window_free(struct mean_window *window);
size_t mean_window_count(const struct mean_window *window);
size_t mean_window_memory(const struct mean_window *window);
/* Whether one more sample would take more memory. */
bool mean_window_is_full(const struct mean_window *window);

/* Times must not fall. */
void mean_window_add(struct mean_window *window, int64_t ts, double value);
/* Drops the samples from `ts` or before. */
void mean_window_drop_until(struct mean_window *window, int64_t ts);
void mean_window_keep_last(struct mean_window *window, size_t count);
/* It must not be empty. */
double mean_window_mean(const struct mean_window *window);

void mean_window_pack(const struct mean_window *window, struct buffer *out);
bool mean_window_unpack(struct mean_window *window, struct reader *reader);
