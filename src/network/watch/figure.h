/* What is known of a watch's value, at one hub or over several. */
#pragma once

#include <stdbool.h>

struct figure {
    bool is_void; /* the minimum or maximum of no readings */
    double low, high;
};
