/* Units of measure, and conversions between them. Nothing here allocates or keeps state. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#define UNIT_SYMBOL_SIZE 24

struct unit {
    char symbol[UNIT_SYMBOL_SIZE]; /* as it is printed: °C for degC, Cel and celsius */
    const char *dimension;         /* what it measures, in words: "temperature" */
    const char *si;                /* how the dimension's SI unit is spelt; NULL if it has none */
    /* A value is (value + zero / 100) * numerator / denominator in the SI unit. */
    double numerator, denominator, zero;
};

/* Takes any of a unit's spellings, in any letter case that cannot change its meaning. The error
 * suggests the nearest spelling. This searches the table: call it for a field, not for a value. */
int unit_find(struct slice spelling, struct unit *unit, struct error *err);

struct unit_conversion {
    char symbol[UNIT_SYMBOL_SIZE];  /* of the unit converted to */
    double factor, offset, divisor; /* whole numbers: (value * factor + offset) / divisor */
};

/* `to` may be "si". Refuses units that measure different things. */
int unit_conversion_find(struct slice from, struct slice to, struct unit_conversion *conversion,
                         struct error *err);

/* Converts the decimal number that `value` was read from, so that 1.1 kW is 1100 W and not
 * 1100.0000000000002. The result is infinite if it is too large for a double. */
double unit_convert(const struct unit_conversion *conversion, double value);
