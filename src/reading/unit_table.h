/* The units that are known, for unit.c. */
#pragma once

#include <stddef.h>

struct unit_prefix {
    char letter;
    const char *symbol, *name;
    double numerator, denominator;
};

/* Spellings stand between spaces, and are written as unit.c simplifies them: in ASCII, with "deg"
 * for the degree sign and "u" for micro. */
struct unit_row {
    const char *symbol;
    const char *symbols;  /* these take a prefix's letter */
    const char *names;    /* these take a prefix's name, and a plural s */
    const char *prefixes; /* the letters of those that are in use */
    /* Whole numbers, which keeps conversions exact. See struct unit. */
    double numerator, denominator, zero;
};

struct unit_dimension {
    const char *name;
    const char *si;
    const struct unit_row *rows;
};

/* Each list, and each list of rows, ends with a zeroed item. */
extern const struct unit_prefix UNIT_PREFIXES[];
extern const struct unit_dimension UNIT_DIMENSIONS[];
