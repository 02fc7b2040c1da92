/* The curves of which simulated readings are made. Each depends only on its arguments, so that
 * history, a gap that is filled later, and live readings all join up. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

/* From -1 to 1. It is highest at `peak`, and each `period` after. */
double shape_wave(int64_t time, int64_t period, int64_t peak);
/* The area under that, in hours. */
double shape_wave_area(int64_t time, int64_t period, int64_t peak);
/* From -1 to 1, smoothly, taking a new direction after each `stride`. */
double shape_drift(int64_t time, int64_t stride, uint64_t seed);
/* 0 up to `from`, and then rising evenly to 1 over `length`. */
double shape_ramp(int64_t time, int64_t from, int64_t length);
/* The temperature of the open air, in degC. */
double shape_outdoors(int64_t time, uint64_t place);

/* Begins a JSON object with `ts`. The caller closes it. */
void shape_begin_reading(struct buffer *out, int64_t time);
void shape_append_field(struct buffer *out, const char *name, double value, int decimals);
