/* A question's expressions, fitted to one table and to what the asker may see of it. One thread. */
#pragma once

#include "access/lens.h"
#include "network/tally/catchment.h"

struct formula {
    struct view whole; /* stands for a contract's, where there is none */
    struct lens lens;
    struct expr *where, *value; /* either may be NULL */
};

/* The catchment's view and the schema must outlive it, and it must not move. Close it whatever the
 * result. An error tells nothing of what the view hides. */
int formula_open(struct formula *formula, const struct question *question,
                 const struct catchment *catchment, struct schema *table, struct error *err);
/* Takes a zeroed one. */
void formula_close(struct formula *formula);

/* Which of the table's columns it takes to judge a reading. For free(). */
bool *formula_columns(const struct formula *formula, const struct schema *table);

/* These two are for a reading that the lens admits. */
bool formula_holds(struct formula *formula, const struct batch *readings, size_t row);
/* False for NULL. What is no number is zero. */
bool formula_value(struct formula *formula, const struct batch *readings, size_t row,
                   double *value);
