/* What all the cells of one column turn out to be, and so what type it has. */
#pragma once

#include "reading/schema.h"
#include "reading/unit.h"
#include "refine/file/sheet.h"

#define TALLY_EXAMPLE_SIZE 64

/* Zero it before use. Each count is of cells. */
struct tally {
    uint64_t present, doubtful; /* the second may be missing values */
    uint64_t numbers, fractions, padded;
    uint64_t bools, lists, texts;
    uint64_t codes;     /* such as 14A */
    uint64_t qualified; /* such as <0.5, 21.9* and ERR */
    uint64_t last_hash;
    bool has_repeats; /* from one cell to the next */

    /* Numbers that a word follows. */
    uint64_t suffixed, suffixed_codes;
    char suffix[UNIT_SYMBOL_SIZE];
    bool suffixes_differ;

    /* Numbers that only one decimal mark can read, and the first that both can, differently. */
    uint64_t by_point, by_comma;
    char ambiguous[TALLY_EXAMPLE_SIZE];
    uint64_t ambiguous_line;
    bool has_ambiguous_comma;
    bool has_ambiguous_units, has_hundreds; /* such as 1,234; such as 987 */

    char sentinel[TALLY_EXAMPLE_SIZE]; /* a number such as -9999, if there is one */
};

void tally_add(struct tally *tally, struct sheet_cell cell, uint64_t line, const char *missing);

/* The unit that follows every one of its numbers, or NULL. */
const char *tally_unit(const struct tally *tally);
/* COLUMN_FLOAT, COLUMN_BOOL or COLUMN_TEXT; COLUMN_JSON if it has only lists or nothing. */
enum column_type tally_type(const struct tally *tally, struct slice heading);
/* Whether the hub, which goes by the first value that it sees, might infer another type. */
bool tally_may_mislead(const struct tally *tally, enum column_type type);
