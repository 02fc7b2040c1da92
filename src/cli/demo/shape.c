#include "cli/demo/shape.h"

#include "base/random.h"
#include "base/text.h"

#include <math.h>

static double angle_at(int64_t time, int64_t period, int64_t peak)
{
    return 2 * M_PI * (double)((time - peak) % period) / (double)period;
}

double shape_wave(int64_t time, int64_t period, int64_t peak)
{
    return cos(angle_at(time, period, peak));
}

double shape_wave_area(int64_t time, int64_t period, int64_t peak)
{
    return sin(angle_at(time, period, peak)) * (double)period / (double)HOUR / (2 * M_PI);
}

static double knot(int64_t index, uint64_t seed)
{
    uint64_t state = random_next(&seed) ^ (uint64_t)index;
    return random_below(&state, 2001) / 1000.0 - 1;
}

double shape_drift(int64_t time, int64_t stride, uint64_t seed)
{
    int64_t index = time / stride;
    double part = (1 - cos(M_PI * (double)(time % stride) / (double)stride)) / 2;
    return knot(index, seed) * (1 - part) + knot(index + 1, seed) * part;
}

double shape_ramp(int64_t time, int64_t from, int64_t length)
{
    return fmin(fmax((double)(time - from) / (double)length, 0), 1);
}

double shape_outdoors(int64_t time, uint64_t place)
{
    return 9 + 4.5 * shape_wave(time, DAY, 14 * HOUR) + 4 * shape_drift(time, 31 * HOUR, 0) +
           0.8 * shape_drift(time, 2 * HOUR, place) + 0.15 * shape_drift(time, MINUTE, place);
}

void shape_begin_reading(struct buffer *out, int64_t time)
{
    buffer_append_text(out, "{\"ts\":");
    text_append_integer(out, time / MILLISECOND);
}

void shape_append_field(struct buffer *out, const char *name, double value, int decimals)
{
    buffer_printf(out, ",\"%s\":", name);
    text_append_decimal(out, llround(value * pow(10, decimals)), decimals);
}
